//! Which back end a program gets unless it names one: hardware first, then the higher version, then one whose
//! device does transform feedback, then Vulkan.

use crate::BackendName::{self, Gles, Vulkan};
use mgpipe_backend::Backend;
use mgpipe_core::capabilities::Features;
use mgpipe_gl::{Api, Version, versions};
use std::fmt;

/// The most that the GLES back end gives on any device.
const GLES_AT_BEST: Versions = Versions { desktop: (4, 6), es: (3, 2) };

/// What a device is worth. The greater is preferred.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Rank {
    is_hardware: bool,
    versions: Versions,
    /// Without it, each captured draw waits for the device.
    has_feedback: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Versions {
    desktop: Version,
    es: Version,
}

impl fmt::Display for Versions {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "GL {}.{} and ES {}.{}", self.desktop.0, self.desktop.1, self.es.0, self.es.1)
    }
}

impl Rank {
    pub fn of(backend: &dyn Backend) -> Self {
        let [desktop, es] =
            [Api::Compatibility, Api::Es].map(|api| versions::with_capabilities(backend.capabilities(), api));
        let has_feedback = backend.capabilities().has(Features::TRANSFORM_FEEDBACK);
        Self { is_hardware: !backend.traits().is_software, versions: Versions { desktop, es }, has_feedback }
    }
}

/// Why Vulkan wins whatever OpenGL ES has, if it does. That saves starting a second driver.
pub(crate) fn vulkan_wins_outright(vulkan: Rank, may_have_gpu: impl FnOnce() -> bool) -> Option<&'static str> {
    if vulkan.versions < GLES_AT_BEST || !vulkan.has_feedback {
        None
    } else if vulkan.is_hardware {
        Some("its device is hardware, and gles could give no higher version")
    } else {
        (!may_have_gpu()).then_some("the machine has no GPU, and gles could give no higher version")
    }
}

/// The better of the two, and why.
pub(crate) fn compare(vulkan: Rank, gles: Rank) -> (BackendName, String) {
    let ((name, best), (other, worse)) =
        if gles > vulkan { ((Gles, gles), (Vulkan, vulkan)) } else { ((Vulkan, vulkan), (Gles, gles)) };
    let reason = if best.is_hardware != worse.is_hardware {
        format!("its device is hardware, and that of {other} is software")
    } else if best.versions != worse.versions {
        format!("it gives {}, and {other} only {}", best.versions, worse.versions)
    } else if best.has_feedback != worse.has_feedback {
        format!("the device of {other} has no transform feedback")
    } else {
        format!("{other} gives no higher version")
    };
    (name, reason)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rank(is_hardware: bool, desktop: Version, es: Version) -> Rank {
        Rank { is_hardware, versions: Versions { desktop, es }, has_feedback: true }
    }

    #[test]
    fn hardware_comes_first_and_then_the_version() {
        let (lavapipe, old_gpu) = (rank(false, (4, 6), (3, 2)), rank(true, (2, 1), (2, 0)));
        assert_eq!(compare(lavapipe, rank(true, (3, 1), (3, 1))).0, Gles);
        assert_eq!(compare(old_gpu, rank(false, (3, 3), (3, 2))).0, Vulkan);
        assert_eq!(compare(old_gpu, rank(true, (2, 1), (3, 1))).0, Gles);
        assert_eq!(compare(old_gpu, old_gpu).0, Vulkan);
        assert_eq!(compare(Rank { has_feedback: false, ..old_gpu }, old_gpu).0, Gles);
    }

    #[test]
    fn gles_is_started_only_if_it_could_win() {
        let is_outright = |vulkan, may_have_gpu| vulkan_wins_outright(vulkan, || may_have_gpu).is_some();
        assert!(is_outright(rank(true, (4, 6), (3, 2)), true));
        assert!(is_outright(rank(false, (4, 6), (3, 2)), false));
        assert!(!is_outright(rank(false, (4, 6), (3, 2)), true));
        assert!(!is_outright(rank(true, (3, 3), (3, 2)), true));
    }
}
