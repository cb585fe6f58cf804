//! The one list of scenarios.

macro_rules! modules {
    ($($module:ident),* $(,)?) => {
        /// Every scenario.
        pub fn all() -> impl Iterator<Item = &'static crate::Scenario> {
            [$($module::SCENARIOS),*].into_iter().flatten()
        }
    };
}

mod assembly;
mod blending;
mod blits;
mod buffers;
mod compatibility;
mod compute;
mod contexts;
mod coverage;
mod desktop_images;
mod direct_state;
mod doubles;
mod draws;
mod emulated;
mod es1;
mod es_rules;
mod extensions;
mod framebuffers;
mod glx;
mod joining;
mod language;
mod linking;
mod memory;
mod merging;
mod modern;
mod old_extensions;
mod ordering;
mod parallel_compile;
mod persistent;
mod primitives;
mod priority;
mod programs;
mod raster;
mod readback;
mod repeats;
mod robust;
mod runs;
mod sample_counts;
mod sampling;
mod state;
mod steady;
mod streaming;
mod supplied;
mod textures;
mod windows;

modules! {
    state,
    buffers,
    draws,
    compatibility,
    assembly,
    direct_state,
    old_extensions,
    es1,
    merging,
    joining,
    streaming,
    emulated,
    primitives,
    textures,
    sampling,
    framebuffers,
    desktop_images,
    blits,
    blending,
    raster,
    coverage,
    sample_counts,
    ordering,
    runs,
    repeats,
    persistent,
    readback,
    memory,
    robust,
    compute,
    modern,
    doubles,
    supplied,
    extensions,
    es_rules,
    priority,
    programs,
    language,
    linking,
    parallel_compile,
    contexts,
    windows,
    glx,
    steady,
}
