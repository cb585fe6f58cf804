//! Which of the system's drivers could reach a GPU, found without starting one.

use crate::glvnd;
use std::{env, ffi::OsString, fs, path::Path};

/// Mesa's ways to a GPU outside DRM: WSL's device, and Qualcomm's.
const OTHER_DEVICES: [&str; 2] = ["/dev/dxg", "/dev/kgsl-3d0"];
/// Each can name a driver of Mesa's that needs no device here, as virgl does through a socket.
const DRIVER_VARIABLES: [&str; 3] = ["GALLIUM_DRIVER", "MESA_LOADER_DRIVER_OVERRIDE", "LIBGL_DRIVERS_PATH"];

pub fn may_exist() -> bool {
    let mut nodes = fs::read_dir("/dev/dri").into_iter().flatten().flatten();
    nodes.any(|node| node.file_name().to_string_lossy().starts_with("render"))
        || OTHER_DEVICES.iter().any(|device| Path::new(device).exists())
        || DRIVER_VARIABLES.iter().any(|name| env::var_os(name).is_some())
        || glvnd::vendor_libraries().iter().any(|library| !library.to_string_lossy().contains("libEGL_mesa"))
}

/// The kernel's drivers whose devices are known, and the manifests of the Vulkan drivers that need them.
const KERNEL_DRIVERS: [(&[&str], Option<&str>); 4] = [
    (&["amdgpu"], Some("radeon_icd*")),
    (&["i915", "xe"], Some("intel_*")),
    (&["nouveau"], Some("nouveau_icd*")),
    (&["nvidia"], None),
];

const EXCLUDED: &str = "VK_LOADER_DRIVERS_DISABLE";
/// With any of these, the user has chosen.
const VULKAN_CHOICES: [&str; 5] =
    [EXCLUDED, "VK_LOADER_DRIVERS_SELECT", "VK_DRIVER_FILES", "VK_ADD_DRIVER_FILES", "VK_ICD_FILENAMES"];

/// The variable that keeps Vulkan's loader from the drivers that could find no device. It loads all that are installed,
/// and each costs a server milliseconds and megabytes.
pub fn vulkan_exclusion() -> Option<(OsString, OsString)> {
    if VULKAN_CHOICES.iter().any(|name| env::var_os(name).is_some()) {
        return None;
    }
    let nodes = fs::read_dir("/dev/dri").into_iter().flatten().flatten().map(|node| node.file_name());
    let kernel_driver = |node| {
        let link = fs::read_link(Path::new("/sys/class/drm").join(node).join("device/driver")).ok()?;
        Some(link.file_name()?.to_str()?.to_owned())
    };
    let present: Option<Vec<_>> =
        nodes.filter(|node| node.to_string_lossy().starts_with("render")).map(kernel_driver).collect();
    Some((EXCLUDED.into(), idle_manifests(&present?)?.into()))
}

/// `None` if a device is of a kind, such as virtio's, that any of them might drive.
fn idle_manifests(present: &[String]) -> Option<String> {
    let is_known = |name: &String| KERNEL_DRIVERS.iter().any(|(names, _)| names.contains(&name.as_str()));
    let idle = KERNEL_DRIVERS.iter().filter(|(names, _)| !present.iter().any(|name| names.contains(&name.as_str())));
    present.iter().all(is_known).then(|| idle.filter_map(|&(_, manifests)| manifests).collect::<Vec<_>>().join(","))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_drivers_that_are_sure_to_have_no_device_are_left_out() {
        let idle = |present: &[&str]| idle_manifests(&present.iter().map(|&name| name.into()).collect::<Vec<_>>());
        assert_eq!(idle(&[]).unwrap(), "radeon_icd*,intel_*,nouveau_icd*");
        assert_eq!(idle(&["xe", "nvidia"]).unwrap(), "radeon_icd*,nouveau_icd*");
        assert_eq!(idle(&["amdgpu", "virtio-pci"]), None);
    }
}
