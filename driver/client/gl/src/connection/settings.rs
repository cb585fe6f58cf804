//! The settings that a user chooses for a connection.

use crate::api::features::Version;

/// What a user may choose. Each shell reads these from its own environment, and docs/gl.md lists them.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// Rebuild the state from scratch at each draw, and name any difference from what was pushed.
    pub verify: bool,
    /// The highest desktop GL version to report.
    pub version_cap: Option<Version>,
    /// Let `glBlitFramebuffer` scale a multisampled source with the plain filters.
    pub scaled_resolves: bool,
    /// When a second thread runs a context's calls.
    pub glthread: Policy,
    /// Extensions not to advertise, with or without their `GL_`.
    pub hidden: Vec<String>,
    /// Where compiled shaders are kept. The shell chooses it.
    pub cache_folder: Option<std::path::PathBuf>,
}

impl Settings {
    /// Reads the settings through `variable`, which looks up names such as `MGPIPE_VERIFY`.
    pub fn read(variable: impl Fn(&str) -> Option<String>) -> Self {
        let is_on = |name| {
            let value = variable(name).unwrap_or_default();
            ["1", "true", "yes", "on"].iter().any(|yes| value.trim().eq_ignore_ascii_case(yes))
        };
        let version_cap = variable("MGPIPE_GL_VERSION").and_then(|text| {
            let parse = |(major, minor): (&str, &str)| Some((major.parse().ok()?, minor.parse().ok()?));
            let version = text.trim().split_once('.').and_then(parse);
            if version.is_none() {
                tracing::warn!("MGPIPE_GL_VERSION is ignored: {text:?} is not a version such as 3.3");
            }
            version
        });
        let glthread = match variable("MGPIPE_DEPUTY").unwrap_or_default().trim().to_ascii_lowercase().as_str() {
            "" | "auto" => Policy::Auto,
            "off" => Policy::Off,
            "always" => Policy::Always,
            other => {
                tracing::warn!("MGPIPE_DEPUTY is ignored: {other:?} is not one of auto, off, always");
                Policy::Auto
            }
        };
        let hidden = variable("MGPIPE_DISABLE").unwrap_or_default().split(',').map(|name| name.trim().into()).collect();
        Self {
            verify: is_on("MGPIPE_VERIFY"),
            version_cap,
            glthread,
            scaled_resolves: is_on("MGPIPE_SCALED_RESOLVES"),
            hidden,
            cache_folder: None,
        }
    }
}

/// With fewer, the dispatch thread would take its time from the server or from a software GPU.
const PROCESSORS: usize = 4;

/// When to use a dispatch thread.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Policy {
    /// For long runs of calls, on a machine with processors to spare.
    #[default]
    Auto,
    Off,
    /// For every call that can be deferred, in tiny batches.
    Always,
}

impl Policy {
    /// What it comes to on this machine.
    pub(crate) fn resolve(self) -> Self {
        let has_room = || std::thread::available_parallelism().is_ok_and(|count| count.get() >= PROCESSORS);
        if self == Self::Auto && !has_room() { Self::Off } else { self }
    }
}
