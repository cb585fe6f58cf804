//! What the kernel says of the GPUs, and so which of the system's drivers could reach one, found without starting any.

use crate::glvnd;
use mgpipe_transport::{
    Gpu,
    control::{device_number, split_device_number},
};
use std::{
    env,
    ffi::OsString,
    fs,
    path::{Path, PathBuf},
};

pub const SYSFS: &str = "/sys";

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

fn read_line(file: PathBuf) -> Option<String> {
    Some(fs::read_to_string(file).ok()?.trim().into())
}

/// The entries of `folder` whose names start with `stem`.
fn entries(folder: PathBuf, stem: &str) -> impl Iterator<Item = PathBuf> {
    let all = fs::read_dir(folder).into_iter().flatten().flatten();
    all.filter(move |entry| entry.file_name().to_string_lossy().starts_with(stem)).map(|entry| entry.path())
}

/// The render node of a GPU that lights a screen. Among several, or with no screen lit, it is the firmware's choice.
pub fn driving_a_screen(sysfs: &Path) -> Option<u64> {
    let rank = |node: PathBuf| {
        let mut connectors = entries(node.join("device/drm"), "card").flat_map(|card| entries(card, "card"));
        let is_lit = connectors.any(|connector| read_line(connector.join("enabled")).is_some_and(|it| it == "enabled"));
        let has_booted = read_line(node.join("device/boot_vga")).is_some_and(|it| it == "1");
        let number = read_line(node.join("dev")).filter(|_| is_lit || has_booted)?;
        let (major, minor) = number.split_once(':')?;
        Some((!is_lit, !has_booted, device_number(major.parse().ok()?, minor.parse().ok()?)))
    };
    entries(sysfs.join("class/drm"), "renderD").filter_map(rank).min().map(|(.., node)| node)
}

/// Adds a GPU's place on its bus, as `DRI_PRIME` spells that, and its PCI ids.
pub fn locate(sysfs: &Path, mut gpu: Gpu) -> Gpu {
    let events = gpu
        .nodes()
        .map(split_device_number)
        .find_map(|(major, minor)| read_line(sysfs.join(format!("dev/char/{major}:{minor}/device/uevent"))));
    for (key, value) in events.iter().flat_map(|text| text.lines()).filter_map(|line| line.split_once('=')) {
        match key {
            "PCI_SLOT_NAME" => gpu.bus = format!("pci-{}", value.replace([':', '.'], "_")),
            "PCI_ID" => gpu.ids = value.to_lowercase(),
            "OF_FULLNAME" if gpu.bus.is_empty() => {
                let parts: Vec<_> = value.rsplit('/').next().unwrap_or(value).rsplit('@').collect();
                gpu.bus = format!("platform-{}", parts.join("_"));
            }
            _ => {}
        }
    }
    gpu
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

    fn write(sysfs: &Path, file: &str, text: &str) {
        let path = sysfs.join(file);
        fs::create_dir_all(path.parent().unwrap()).and_then(|()| fs::write(path, format!("{text}\n"))).unwrap();
    }

    #[test]
    fn the_kernel_says_which_gpu_has_a_screen_and_where_each_is() {
        let sysfs = &env::temp_dir().join(format!("mgpipe-sysfs-{}", std::process::id()));
        let minor = || driving_a_screen(sysfs).map(|node| split_device_number(node).1);
        write(sysfs, "class/drm/renderD128/dev", "226:128");
        write(sysfs, "class/drm/renderD129/dev", "226:129");
        write(sysfs, "class/drm/renderD128/device/drm/card1/card1-DP-1/enabled", "disabled");
        assert_eq!(minor(), None);
        write(sysfs, "class/drm/renderD129/device/boot_vga", "1");
        assert_eq!(minor(), Some(129));
        write(sysfs, "class/drm/renderD128/device/drm/card1/card1-DP-2/enabled", "enabled");
        assert_eq!(minor(), Some(128));

        write(sysfs, "dev/char/226:128/device/uevent", "DRIVER=amdgpu\nPCI_ID=1002:73BF\nPCI_SLOT_NAME=0000:0a:00.0");
        write(sysfs, "dev/char/226:129/device/uevent", "DRIVER=panfrost\nOF_FULLNAME=/soc/gpu@ff9a0000");
        let [card, chip] =
            [128, 129].map(|minor| locate(sysfs, Gpu { render_node: device_number(226, minor), ..Gpu::default() }));
        assert_eq!([card.bus, card.ids, chip.bus], ["pci-0000_0a_00_0", "1002:73bf", "platform-ff9a0000_gpu"]);
        fs::remove_dir_all(sysfs).unwrap();
    }

    #[test]
    fn only_drivers_that_are_sure_to_have_no_device_are_left_out() {
        let idle = |present: &[&str]| idle_manifests(&present.iter().map(|&name| name.into()).collect::<Vec<_>>());
        assert_eq!(idle(&[]).unwrap(), "radeon_icd*,intel_*,nouveau_icd*");
        assert_eq!(idle(&["xe", "nvidia"]).unwrap(), "radeon_icd*,nouveau_icd*");
        assert_eq!(idle(&["amdgpu", "virtio-pci"]), None);
    }
}
