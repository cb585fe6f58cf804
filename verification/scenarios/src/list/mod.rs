//! The one list of scenarios.

macro_rules! modules {
    ($($module:ident),* $(,)?) => {
        /// Every scenario.
        pub fn all() -> impl Iterator<Item = &'static crate::Scenario> {
            [$($module::SCENARIOS),*].into_iter().flatten()
        }
    };
}

mod blits;
mod desktop_images;
mod emulated;
mod framebuffers;
mod raster;
mod ordering;
mod steady;
mod textures;

modules! {
    emulated,
    textures,
    framebuffers,
    desktop_images,
    blits,
    raster,
    ordering,
    steady,
}
