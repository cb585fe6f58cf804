//! A minter and a table together: live handles resolve, and stale ones never do.

use mgpipe_core::{
    Handle,
    handle::{Minter, Problem, Slot, Table},
    kind::Buffer,
};
use proptest::prelude::*;

const SLOTS: usize = 8;

fn minter() -> Minter<Buffer, heapless::Vec<Handle<Buffer>, SLOTS>> {
    Minter::new(SLOTS as u32)
}

fn table() -> Table<Buffer, usize, heapless::Vec<Slot<usize>, SLOTS>> {
    Table::new(SLOTS as u32)
}

proptest! {
    #[test]
    fn only_live_handles_resolve(steps in prop::collection::vec(any::<Option<prop::sample::Index>>(), 0..200)) {
        let (mut minter, mut table) = (minter(), table());
        let (mut live, mut stale) = (Vec::new(), Vec::new());
        for (object, step) in steps.into_iter().enumerate() {
            match step {
                Some(index) if !live.is_empty() => {
                    let (handle, object) = live.swap_remove(index.index(live.len()));
                    prop_assert_eq!(table.remove(handle), Ok(object));
                    minter.release(handle);
                    stale.push(handle);
                }
                _ => match minter.mint() {
                    Some(handle) => {
                        prop_assert_eq!(table.insert(handle, object), Ok(()));
                        live.push((handle, object));
                    }
                    None => prop_assert_eq!(live.len(), SLOTS),
                },
            }
            prop_assert_eq!(table.len(), live.len());
            for (handle, object) in &live {
                prop_assert_eq!(table.get(*handle), Ok(object));
            }
            for &handle in &stale {
                prop_assert!(table.get(handle).is_err() && table.remove(handle).is_err());
                prop_assert!(table.insert(handle, 0).is_err());
            }
        }
    }
}

#[test]
fn a_slot_retires_before_its_generation_wraps() {
    let mut minter = minter();
    minter.mint();
    minter.release(Handle::new(0, u32::MAX - 1));
    assert_eq!(minter.mint(), Some(Handle::new(0, u32::MAX)));
    minter.release(Handle::new(0, u32::MAX));
    assert_eq!(minter.mint(), Some(Handle::new(1, 1)));
}

#[test]
fn each_refusal_names_its_cause() {
    let mut table = table();
    table.insert(Handle::new(2, 5), 0).unwrap();
    table.insert(Handle::new(3, 5), 0).unwrap();
    table.remove(Handle::new(3, 5)).unwrap();
    for (handle, problem) in [
        (Handle::NULL, Problem::Null),
        (Handle::new(2, 6), Problem::Occupied),
        (Handle::new(3, 5), Problem::Reused),
        (Handle::new(SLOTS as u32, 1), Problem::PastLimit),
    ] {
        assert_eq!(table.insert(handle, 0).unwrap_err().problem, problem);
    }
    assert_eq!(table.get(Handle::new(2, 4)).unwrap_err().to_string(), "Buffer handle 2.4 names no live object");
}
