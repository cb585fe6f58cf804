//! The cache against the simplest model of one: a list in order of use.

use mgpipe_core::cso::{AllBound, Cache};
use proptest::prelude::*;

const CAPACITY: usize = 5;

proptest! {
    #[test]
    fn the_cache_behaves_as_a_list_in_order_of_use(steps in prop::collection::vec((0..12u32, any::<u16>()), 0..300)) {
        let mut cache = Cache::<u32, (u32, usize), CAPACITY>::new();
        let mut model: Vec<(u32, usize)> = Vec::new();
        let mut evictions = 0;
        for (serial, (key, bound_keys)) in steps.into_iter().enumerate() {
            let is_bound = |&(key, _): &(u32, usize)| bound_keys >> key & 1 == 1;
            let hit = model.iter().position(|value| value.0 == key).map(|index| model.remove(index));
            prop_assert_eq!(cache.get(&key), hit);
            if let Some(value) = hit {
                model.push(value);
                continue;
            }
            let expected = match model.iter().position(|value| !is_bound(value)) {
                _ if model.len() < CAPACITY => Ok(None),
                Some(oldest) => Ok(Some(model.remove(oldest))),
                None => Err(AllBound),
            };
            prop_assert_eq!(cache.insert(key, (key, serial), is_bound), expected);
            model.extend(expected.map(|_| (key, serial)));
            evictions += u64::from(matches!(expected, Ok(Some(_))));
            prop_assert_eq!(cache.evictions(), evictions);
            prop_assert_eq!(cache.values().count(), model.len());
        }
    }
}

#[test]
fn a_list_differs_from_its_own_prefix() {
    let mut cache = Cache::<heapless::Vec<u32, 4>, char, 1>::new();
    cache.insert([7, 0].into(), 'a', |_| false).unwrap();
    assert_eq!(cache.get(&[7].into()), None);
    assert_eq!(cache.get(&[7, 0].into()), Some('a'));
}
