//! loom's atomics, with orderings that the mutation check can weaken.

use std::sync::atomic::Ordering;

use crate::mutation::ordering_here;

macro_rules! atomics {
    ($($name:ident($value:ty): $($update:ident)*;)*) => {$(
        #[derive(Debug, Default)]
        pub struct $name(loom::sync::atomic::$name);

        impl $name {
            pub fn new(value: $value) -> Self {
                Self(loom::sync::atomic::$name::new(value))
            }

            #[track_caller]
            pub fn load(&self, ordering: Ordering) -> $value {
                self.0.load(ordering_here(ordering, Ordering::Relaxed))
            }

            #[track_caller]
            pub fn store(&self, value: $value, ordering: Ordering) {
                // A guard that unwinds from a failed model must not enter loom again.
                if !std::thread::panicking() {
                    self.0.store(value, ordering_here(ordering, Ordering::Relaxed));
                }
            }

            #[track_caller]
            pub fn compare_exchange(
                &self,
                old: $value,
                new: $value,
                success: Ordering,
                failure: Ordering,
            ) -> Result<$value, $value> {
                self.0.compare_exchange(old, new, ordering_here(success, Ordering::Relaxed), failure)
            }

            $(#[track_caller]
            pub fn $update(&self, operand: $value, ordering: Ordering) -> $value {
                self.0.$update(operand, ordering_here(ordering, Ordering::Relaxed))
            })*
        }
    )*};
}

atomics! {
    AtomicBool(bool): ;
    AtomicU32(u32): fetch_or fetch_add;
    AtomicU64(u64): fetch_add;
    AtomicUsize(usize): fetch_add fetch_sub;
}

#[track_caller]
pub fn fence(ordering: Ordering) {
    loom::sync::atomic::fence(ordering_here(ordering, Ordering::AcqRel));
}
