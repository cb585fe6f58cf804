//! Whether the system's EGL drivers could reach a GPU, found without starting one.

use crate::glvnd;
use std::{env, fs, path::Path};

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
