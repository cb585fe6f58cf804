//! The one list of scenarios.

macro_rules! modules {
    ($($module:ident),* $(,)?) => {
        /// Every scenario.
        pub fn all() -> impl Iterator<Item = &'static crate::Scenario> {
            [$($module::SCENARIOS),*].into_iter().flatten()
        }
    };
}

mod emulated;
mod steady;

modules! {
    emulated,
    steady,
}
