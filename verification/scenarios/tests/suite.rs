//! Runs the one list of scenarios through `mgpipe run`, on every topology and back end.

use libtest_mimic::{Arguments, Failed, Trial};
use mgpipe_scenarios::{
    serve::{Serve, SystemDriver},
    xvfb::Xvfb,
};
use std::{path::Path, process::Command};

const BACKENDS: &[&str] = &["gles", "vulkan"];
const TOPOLOGIES: &[&str] = &["monolith", "inproc", "spawn", "msd"];
/// The topologies that reach a listening server.
const CONNECTIONS: &[&str] = &["unix", "tcp"];
/// Priorities and pre-emption are in play, and a loaded test machine has time for its slowest job.
const SYSTEM_DRIVER_OPTIONS: [&str; 3] = ["--scheduler=time-slice", "--trust-user=all", "--job-timeout=100"];

/// What Mali's Vulkan drivers commonly lack.
const MALI: &str = "logicOp,fillModeNonSolid,shaderClipDistance,shaderCullDistance,shaderFloat64,multiViewport,\
    shaderTessellationAndGeometryPointSize,textureCompressionBC,VK_EXT_robustness2,pipelineStatisticsQuery,\
    VK_EXT_multi_draw,dualSrcBlend";
/// Leaves the GLES back end nothing but OpenGL ES 3.1.
const PLAIN_ES_3_1: &str = "all,ES_VERSION_3_2";

/// One way to run the scenarios.
#[derive(Clone, Copy)]
struct Setup {
    backend: &'static str,
    topology: &'static str,
    /// The value of `MGPIPE_DISABLE`.
    disabled: &'static str,
    /// Whether every call that can be is deferred. Such a run leaves out `MGPIPE_VERIFY`, which also mends stale state.
    defers: bool,
}

impl Setup {
    fn spawn(backend: &'static str) -> Self {
        Self { backend, topology: "spawn", disabled: "", defers: false }
    }

    /// What is rightly not offered, so that the scenarios that need it are left out.
    fn lacks(self) -> String {
        let has_less = self.disabled.starts_with("all");
        let rows = [
            (has_less && self.backend == "gles", "GL_ARB_texture_barrier"),
            (has_less, "GL_OES_geometry_shader,GL_ARB_tessellation_shader,GL_ARB_gpu_shader5,GL_ARB_texture_gather"),
            (has_less && self.backend == "gles", "GL_ARB_texture_query_lod,GL_ARB_texture_query_levels"),
            (has_less && self.backend == "gles", "GL_EXT_texture_sRGB_decode"),
            (has_less && self.backend == "vulkan", "GL_ARB_shader_image_load_store"),
            (has_less || self.backend == "gles", "GL_ARB_post_depth_coverage"),
            (has_less || self.backend == "gles" || self.disabled == MALI, "MULTISAMPLE_IMAGES"),
            (has_less, "GL_VERSION_4_3,GL_VERSION_4_6"),
            (has_less || self.disabled == MALI, "GL_OES_viewport_array,GL_EXT_clip_cull_distance"),
            (has_less, "GL_ES_VERSION_3_1,GL_ES_VERSION_3_2,GL_OES_sample_shading,GL_OES_texture_view"),
            (has_less, "GL_EXT_depth_clamp,GL_EXT_disjoint_timer_query,GL_EXT_sRGB_write_control"),
            (self.disabled == PLAIN_ES_3_1, "GL_EXT_color_buffer_half_float,GL_EXT_gpu_shader4"),
            (self.disabled == PLAIN_ES_3_1, "Core,GL_VERSION_3_3,GL_EXT_color_buffer_float,GL_ARB_direct_state_access"),
        ];
        rows.iter().filter(|row| row.0).map(|row| row.1).collect::<Vec<_>>().join(",")
    }

    /// A link does not know its back end, so the two share the list on every link but the default one.
    fn half(self, filter: &str) -> Option<&'static str> {
        let is_whole =
            self.topology == "spawn" || !filter.is_empty() || std::env::var_os("MGPIPE_WHOLE_SUITE").is_some();
        (!is_whole).then_some(if self.backend == BACKENDS[0] { "--odd" } else { "--even" })
    }

    /// Runs the scenarios whose names contain `filter`, and gives the run's statistics.
    fn run(self, filter: &str) -> Result<serde_json::Value, Failed> {
        let scenarios = Path::new(env!("CARGO_BIN_EXE_scenarios"));
        let mgpipe = scenarios.with_file_name("mgpipe");
        if !mgpipe.exists() {
            return Err(format!("{} is missing: run `cargo build` first", mgpipe.display()).into());
        }
        let (x_server, folder) = (Xvfb::start(), tempfile::tempdir()?);
        let stats = folder.path().join("stats.json");
        let command = |subcommand| {
            let mut command = Command::new(&mgpipe);
            command.arg(subcommand).env("MGPIPE_VULKAN_VALIDATE", "1");
            command.env("XDG_CACHE_HOME", Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache"));
            command
        };
        let server = CONNECTIONS.contains(&self.topology).then(|| Serve::start(&mut command("serve"), folder.path()));
        let system_driver = || SystemDriver::start(command("serve").args(SYSTEM_DRIVER_OPTIONS), folder.path());
        let system_driver = (self.topology == "msd").then(system_driver);
        let mut run = command("run");
        match &server {
            None => run.args(
                system_driver.as_ref().map_or(["--topology", self.topology], |driver| ["--connect", &driver.address]),
            ),
            Some(server) if self.topology == "unix" => run.args(["--connect", &server.unix]),
            Some(server) => run.args(["--connect", &server.tcp, "--token-file"]).arg(&server.token_file),
        };
        let output = run
            .args(["--backend", self.backend, "--stats"])
            .args([stats.as_os_str(), "--".as_ref(), scenarios.as_os_str(), filter.as_ref()])
            .arg(format!("--lacks={}", self.lacks()))
            .args((self.disabled == MALI || filter == "doubles::").then_some("--ieee"))
            .args(self.half(filter))
            .env("DISPLAY", &x_server.display)
            .env("MGPIPE_DISABLE", self.disabled)
            .env("MGPIPE_VERIFY", if self.defers { "0" } else { "1" })
            .env("MGPIPE_DEPUTY", if self.defers { "always" } else { "auto" })
            .output()?;
        let report = String::from_utf8_lossy(&output.stdout);
        let renderer = format!("renderer: mgpipe ({}, {};", self.backend, self.topology);
        if !output.status.success() || !report.contains(&renderer) {
            let log = String::from_utf8_lossy(&output.stderr);
            let log: Vec<_> = log.lines().filter(|line| !line.ends_with(" ... ok")).collect();
            return Err(format!("{}\n{report}{}", log.join("\n"), output.status).into());
        }
        Ok(serde_json::from_slice(&std::fs::read(stats)?)?)
    }
}

/// A steady scenario waits only for the reads at its end, however many frames it draws.
fn steady_frames_make_no_round_trip(setup: Setup) -> Result<(), Failed> {
    let stats = setup.run("steady::")?;
    let total = |name: &str| stats[name].as_u64().ok_or_else(|| format!("the statistics have no {name}"));
    match (total("frames")?, total("round_trips")?) {
        (1100.., 3) => Ok(()),
        (frames, trips) => Err(format!("{trips} round trips in {frames} frames, not 3 in 1,100").into()),
    }
}

fn threaded_dispatch_changes_nothing(setup: Setup) -> Result<(), Failed> {
    let deferred = Setup { defers: true, ..setup }.run("")?["deferred_calls"].as_u64();
    assert!(deferred > Some(10_000), "{deferred:?} calls were deferred");
    Ok(())
}

/// Each scenario makes 256 small draws.
fn small_draws_are_merged(setup: Setup) -> Result<(), Failed> {
    let from_buffers = "strips_and_fans_keep_their_faces_and_colors";
    for scenario in ["lists_that_move_on_like_letters", "a_few_vertices_from_large_arrays", from_buffers] {
        let records = setup.run(scenario)?["records"].as_u64();
        assert!(records.is_some_and(|records| records < 200), "{scenario} took {records:?} records");
    }
    Ok(())
}

/// The scenario's arrays span 1,152 KiB, of which its elements are an eighth.
fn gaps_in_client_arrays_are_not_sent(setup: Setup) -> Result<(), Failed> {
    let bytes = setup.run("small_elements_lie_far_apart")?["bytes"].as_u64();
    assert!(bytes.is_some_and(|bytes| bytes < 256 << 10), "{bytes:?} bytes were sent");
    Ok(())
}

/// Of a map of 4 MiB, the scenario changes 32 bytes twice.
fn a_persistent_map_sends(setup: Setup, pushed: std::ops::Range<u64>, imports: u64) -> Result<(), Failed> {
    let stats = setup.run("a_large_map_changes_little")?;
    let total = |name: &str| stats[name].as_u64().unwrap_or(0);
    assert!(pushed.contains(&total("pushed_map_bytes")), "{} bytes were pushed", total("pushed_map_bytes"));
    assert_eq!(total("vulkan.imported_buffers"), imports);
    assert_eq!(total("bytes") < 64 << 10, imports != 0, "{} bytes were sent", total("bytes"));
    Ok(())
}

/// Scenarios that wait for nothing just asked for, but for the pixels that they check.
fn results_stay_off_the_programs_thread(setup: Setup) -> Result<(), Failed> {
    for (scenario, checks) in [("a_ring_of_pack_buffers_keeps_each_frame", 0), ("conditions_hold_each_draw", 2)] {
        assert_eq!(setup.run(scenario)?["round_trips"].as_u64().unwrap_or(0), checks, "round trips in {scenario}");
    }
    Ok(())
}

/// NVIDIA's OpenGL ES, for one, takes no more than a vector in each of several buffers.
fn wide_separate_captures_are_kept_from_the_host() -> Result<(), Failed> {
    let stats = Setup::spawn("gles").run("separate_buffers_capture_matrices")?;
    assert_eq!(stats["fallback.postprocessed_draws"].as_u64(), Some(1));
    Ok(())
}

fn main() {
    let mut trials = Vec::new();
    for &backend in BACKENDS {
        let spawn = Setup::spawn(backend);
        let plain = TOPOLOGIES.iter().chain(CONNECTIONS).map(|&topology| Setup { topology, ..spawn });
        let forced = ["spawn"].iter().chain(CONNECTIONS).map(|&topology| Setup { topology, disabled: "all", ..spawn });
        for setup in plain.chain(forced) {
            let hidden = if setup.disabled.is_empty() { "" } else { "::optional_features_hidden" };
            trials.push(Trial::test(format!("{backend}::{}{hidden}", setup.topology), move || setup.run("").map(drop)));
        }
        trials
            .push(Trial::test(format!("{backend}::spawn::glthread"), move || threaded_dispatch_changes_nothing(spawn)));
        trials.push(Trial::test(format!("{backend}::spawn::small_draws_are_merged"), move || {
            small_draws_are_merged(spawn)
        }));
        let name = format!("{backend}::spawn::gaps_in_client_arrays_are_not_sent");
        trials.push(Trial::test(name, move || gaps_in_client_arrays_are_not_sent(spawn)));
        let name = format!("{backend}::spawn::results_stay_off_the_programs_thread");
        trials.push(Trial::test(name, move || results_stay_off_the_programs_thread(spawn)));
        for setup in [spawn, Setup { topology: "tcp", ..spawn }] {
            let name = format!("{backend}::{}::steady_frames_make_no_round_trip", setup.topology);
            trials.push(Trial::test(name, move || steady_frames_make_no_round_trip(setup)));
        }
    }
    for (name, backend, disabled) in [("mali_features_hidden", "vulkan", MALI), ("plain_es_3_1", "gles", PLAIN_ES_3_1)]
    {
        let setup = Setup { disabled, ..Setup::spawn(backend) };
        trials.push(Trial::test(format!("{backend}::spawn::{name}"), move || setup.run("").map(drop)));
    }
    // The runs above that hide these also hide what the scenarios for their fallbacks need.
    for (name, backend, disabled, filter) in [
        ("late_point_size_hidden", "vulkan", "shaderTessellationAndGeometryPointSize", "primitives::"),
        ("generated_query_hidden", "vulkan", "VK_EXT_primitives_generated_query", "primitives::"),
        ("imports_hidden", "vulkan", "VK_EXT_external_memory_host", "persistent::"),
        (
            "imports_and_conditions_hidden",
            "vulkan",
            "VK_EXT_external_memory_host,VK_EXT_conditional_rendering",
            "readback::",
        ),
        ("doubles_are_exact", "gles", "", "doubles::"),
        ("feedback_hidden", "vulkan", "VK_EXT_transform_feedback", ""),
        ("conditions_hidden", "gles", "NV_conditional_render", "readback::"),
        ("copy_image_hidden", "gles", "OES_copy_image", "sample_counts::"),
    ] {
        let setup = Setup { disabled, ..Setup::spawn(backend) };
        trials.push(Trial::test(format!("{backend}::spawn::{name}"), move || setup.run(filter).map(drop)));
    }
    let name = "gles::spawn::wide_separate_captures_are_kept_from_the_host";
    trials.push(Trial::test(name, wide_separate_captures_are_kept_from_the_host));
    for (topology, pushed, imports) in [("spawn", 0..1, 1), ("monolith", 0..1, 1), ("tcp", 2..65, 0)] {
        let name = format!("vulkan::{topology}::a_persistent_map_sends_only_what_it_must");
        let setup = Setup { topology, ..Setup::spawn("vulkan") };
        trials.push(Trial::test(name, move || a_persistent_map_sends(setup, pushed, imports)));
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}
