//! Every transfer, through the pipe's traits, on both back ends, natively and by each fallback.
//!
//! Each case compares whole textures with a model on the CPU, so every setup must give the same pixels.

mod blits;
mod copies;
mod model;
mod picture;

use libtest_mimic::{Arguments, Trial};
use mgpipe_backend::Disabled;
use mgpipe_rig::Rig;
use mgpipe_server::Settings;
use picture::Bench;

/// The runs: a back end, a name, what is hidden, and words that pick the cases to which that makes a difference.
const SETUPS: &[(&str, &str, &str, &[&str])] = &[
    ("gles", "native", "", EVERY_CASE),
    ("gles", "bare", "all", &["copies", "formats"]),
    ("gles", "drawn", "direct_transfers", &["copies", "formats"]),
    ("gles", "bare_drawn", "all,direct_transfers", EVERY_CASE),
    ("vulkan", "native", "", EVERY_CASE),
    ("vulkan", "bare", "all", &["resolves", "stencil", "samples", "formats", "round_trip"]),
    ("vulkan", "no_depth_resolve", "VK_KHR_depth_stencil_resolve", &["resolves_leave", "stencil"]),
    ("vulkan", "drawn", "direct_transfers", &["stencil", "formats"]),
    ("vulkan", "bare_drawn", "all,direct_transfers", EVERY_CASE),
];
const EVERY_CASE: &[&str] = &[""];

macro_rules! cases {
    ($($module:ident::$case:ident,)*) => { [$((stringify!($case), $module::$case as fn(&mut Bench))),*] };
}

fn main() {
    // A software device would spend most of the run optimising shaders that each draw a few pixels.
    for (name, value) in [("MGPIPE_VULKAN_VALIDATE", "1"), ("GALLIVM_PERF", "nopt")] {
        // SAFETY: no other thread exists yet.
        unsafe { std::env::set_var(name, value) };
    }
    let cases = cases![
        copies::every_format_survives_a_round_trip,
        copies::new_textures_read_as_zero,
        copies::copies_may_overlap,
        copies::copies_keep_bits_across_formats,
        copies::copies_keep_the_samples_of_other_formats,
        copies::reads_keep_the_least_signed_value,
        copies::buffers_keep_the_bytes_between_rows,
        copies::mipmaps_of_every_kind,
        copies::masked_clears_keep_the_rest,
        blits::resolves_mirror_every_aspect,
        blits::resolves_leave_other_aspects_alone,
        blits::stencil_goes_by_export_or_by_bits,
        blits::multisample_colour_is_resolved_then_scaled,
        blits::forbidden_shapes_write_nothing,
        blits::samples_are_replicated_or_copied,
        blits::overhangs_and_scissors_clip,
        blits::formats_convert_and_swizzle,
        blits::any_layer_is_a_source_or_a_target,
        blits::a_blit_may_overlap_itself,
    ];
    let mut trials = Vec::new();
    for &(backend, setup, hidden, words) in SETUPS {
        let picked = cases.into_iter().filter(|(name, _)| words.iter().any(|word| name.contains(word)));
        trials.extend(picked.map(|(name, case)| {
            Trial::test(format!("{backend}::{setup}::{name}"), move || {
                let disabled = Disabled::parse(hidden);
                let is_drawn = disabled.names("direct_transfers");
                let device = mgpipe_rig::open(backend, &disabled);
                let mut bench = Bench::new(Rig::new(device, Settings { disabled, ..Settings::default() }), is_drawn);
                case(&mut bench);
                // The validation layer's messages make a flush fail.
                assert_eq!(bench.rig.finish(), []);
                Ok(())
            })
        }));
    }
    // The validation layer can crash if one thread makes or destroys a device while another uses one.
    let arguments = Arguments { test_threads: Some(1), ..Arguments::from_args() };
    libtest_mimic::run(&arguments, trials).exit();
}
