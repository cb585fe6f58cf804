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
mod textures;
mod framebuffers;
mod desktop_images;
mod blits;
mod steady;

modules! {
    emulated,
    textures,
    framebuffers,
    desktop_images,
    blits,
    steady,
}
