//! Shows from the statistics which path the Vulkan back end takes. The scenarios check the pixels on each.

use serde_json::Value;
use std::{path::Path, process::Command};

/// Runs the scenario `ordering::{name}` under the validation layer, and gives the reader of its counters.
fn run_with_cache(name: &str, disabled: &str, cache: &Path) -> impl Fn(&str) -> u64 + use<> {
    let scenarios = Path::new(env!("CARGO_BIN_EXE_scenarios"));
    let stats = tempfile::NamedTempFile::new().unwrap().into_temp_path();
    let output = Command::new(scenarios.with_file_name("mgpipe"))
        .args(["run", "--backend", "vulkan", "--stats"])
        .args([stats.as_os_str(), "--".as_ref(), scenarios.as_os_str(), format!("ordering::{name}").as_ref()])
        .env("MGPIPE_DISABLE", disabled)
        .env("MGPIPE_VULKAN_VALIDATE", "1")
        .env("XDG_CACHE_HOME", cache)
        .output()
        .expect("`cargo build` has made mgpipe");
    assert!(output.status.success(), "{name} without {disabled:?}: {}", String::from_utf8_lossy(&output.stderr));
    let stats: Value = serde_json::from_slice(&std::fs::read(stats).unwrap()).unwrap();
    move |counter| stats[counter].as_u64().unwrap_or(0)
}

fn run(name: &str, disabled: &str) -> impl Fn(&str) -> u64 + use<> {
    run_with_cache(name, disabled, &Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache"))
}

#[test]
fn hiding_an_extension_takes_its_fallback() {
    for (extension, scenario, counter) in [
        ("VK_EXT_extended_dynamic_state", "state_changes", "fallback.static_render_state"),
        ("VK_EXT_vertex_input_dynamic_state", "state_changes", "fallback.static_vertex_input"),
        ("VK_EXT_graphics_pipeline_library", "state_changes", "fallback.whole_pipelines"),
        ("VK_KHR_push_descriptor", "streaming", "fallback.descriptor_sets"),
        ("VK_EXT_multi_draw", "several_ranges", "fallback.draw_loops"),
        ("VK_EXT_depth_clip_control", "built_ins", "fallback.depth_range_in_shader"),
        ("shaderClipDistance", "distances_clip", "fallback.clip_distances_in_shader"),
    ] {
        assert_eq!(run(scenario, "")(counter), 0, "{counter} with {extension}");
        assert_ne!(run(scenario, extension)(counter), 0, "{counter} without {extension}");
    }
}

#[test]
fn depth_resolves_by_render_pass_only_with_the_extension() {
    assert_eq!(run("depth_and_stencil_resolve", "")("vulkan.resolves_by_render_pass"), 1);
    assert_eq!(run("depth_and_stencil_resolve", "VK_KHR_depth_stencil_resolve")("vulkan.resolves_by_render_pass"), 0);
}

#[test]
fn streaming_stays_in_one_render_pass() {
    let count = run("streaming", "");
    assert_eq!(count("vulkan.render_passes"), 1);
    assert!(count("vulkan.buffer_renames") >= 3);
}

#[test]
fn a_real_hazard_splits_the_render_pass() {
    assert_eq!(run("an_upload_between", "")("vulkan.render_passes"), 4);
    assert_eq!(run("depth_is_sampled", "")("vulkan.feedback_loops"), 4);
}

#[test]
fn only_uploads_that_overlap_need_another_command() {
    assert_eq!(run("small_uploads", "")("vulkan.texture_upload_commands"), 2);
}

#[test]
fn clears_fold_and_state_changes_compile_nothing() {
    let count = run("state_changes", "");
    assert_eq!((count("vulkan.clears_by_load"), count("vulkan.render_passes")), (2, 1));
    assert_eq!((count("vulkan.pipelines"), count("vulkan.shader_libraries")), (2, 1));
}

#[test]
fn a_linked_program_reaches_the_server_ahead_of_its_draws() {
    assert_ne!(run("state_changes", "")("prepared_programs"), 0);
    assert_eq!(run("state_changes", "prepared_programs")("prepared_programs"), 0);
}

#[test]
fn a_second_run_finds_its_pipelines_on_disk() {
    let cache = tempfile::tempdir().unwrap();
    let loads = [(); 2].map(|()| run_with_cache("built_ins", "", cache.path())("vulkan.pipeline_cache_loads"));
    assert_eq!(loads, [0, 1]);
}
