//! `EGL_EXT_device_base`. Each of the server's GPUs is a device.

use crate::{
    abi::{Name, Out},
    display::{platforms, session},
    error::{Error::*, Result, require},
    winsys::lock,
};
use mgpipe_registry::egl;
use mgpipe_transport::Gpu;
use std::{
    ffi::{CStr, CString},
    sync::{Mutex, OnceLock},
};

// These are newer than the registry that we build from.
const RENDERER: i32 = 0x335F;
const DRM_RENDER_NODE_FILE: i32 = 0x3377;

/// An `EGLDeviceEXT`. It and its strings last as long as the process.
struct Device {
    handle: Name,
    gpu: Gpu,
    /// What `eglQueryDeviceStringEXT` answers.
    strings: Vec<(i32, CString)>,
}

/// Each that the program has been told of.
static DEVICES: Mutex<Vec<&'static Device>> = Mutex::new(Vec::new());

impl Device {
    fn new(gpu: &Gpu) -> Self {
        let (primary, render) = (gpu.primary_file(), gpu.render_file());
        let extensions = [
            (primary.is_some(), "EGL_EXT_device_drm"),
            (render.is_some(), "EGL_EXT_device_drm_render_node"),
            (true, "EGL_EXT_device_query_name"),
            (gpu.is_software(), "EGL_MESA_device_software"),
        ];
        let extensions: Vec<_> = extensions.into_iter().filter_map(|(has, name)| has.then_some(name)).collect();
        let strings = [
            (egl::EXTENSIONS, Some(extensions.join(" "))),
            (egl::VENDOR, Some("mgpipe".into())),
            (RENDERER, Some(gpu.name.clone())),
            (egl::DRM_DEVICE_FILE_EXT, primary),
            (DRM_RENDER_NODE_FILE, render),
        ];
        let strings = strings.into_iter().filter_map(|(name, text)| Some((name, CString::new(text?).ok()?))).collect();
        Self { handle: Name::unique(), gpu: gpu.clone(), strings }
    }
}

/// The one device of a GPU, whether it is met in the list or behind a display.
fn device_of(gpu: &Gpu) -> Name {
    let mut devices = lock(&DEVICES);
    devices.iter().find(|known| known.gpu.is_same(gpu)).map(|known| known.handle).unwrap_or_else(|| {
        let device = Box::leak(Box::new(Device::new(gpu)));
        devices.push(device);
        device.handle
    })
}

fn find(handle: Name) -> Result<&'static Device> {
    lock(&DEVICES).iter().copied().find(|device| device.handle == handle).ok_or(BadDevice)
}

/// The GPU that an `EGLDeviceEXT` stands for, if it is one of ours.
pub fn gpu_of_device(device: Name) -> Option<Gpu> {
    find(device).ok().map(|device| device.gpu.clone())
}

/// The GPU that the user's settings choose comes first, since many programs take the first.
fn listed() -> &'static [Name] {
    static LISTED: OnceLock<Vec<Name>> = OnceLock::new();
    if let Some(listed) = LISTED.get() {
        return listed;
    }
    // A failure is not kept, as the server may yet be started.
    let Ok(mut gpus) = platforms().gpus().inspect_err(|reason| tracing::error!("{reason}")) else { return &[] };
    gpus.sort_by_key(|gpu| !gpu.is_chosen);
    LISTED.get_or_init(|| gpus.iter().map(device_of).collect())
}

pub fn query_devices(room: i32, devices: Out<Name>, count: Out<i32>) -> Result {
    require(!count.is_null() && (devices.is_null() || room > 0), BadParameter)?;
    let all = listed();
    count.set(if devices.is_null() { all.len() } else { devices.fill(all.iter().copied().take(room as usize)) } as i32);
    Ok(())
}

pub fn query_attribute(device: Name, _name: i32, _value: Out<isize>) -> Result {
    // Only extensions define attributes of a device, and none of ours does.
    find(device).and(Err(BadAttribute))
}

pub fn query_string(device: Name, name: i32) -> Result<&'static CStr> {
    find(device)?.strings.iter().find(|(known, _)| *known == name).map(|(_, text)| &**text).ok_or(BadParameter)
}

pub fn query_display_attribute(display: Name, name: i32, value: Out<Name>) -> Result {
    let session = session(display)?;
    require(name == egl::DEVICE_EXT, BadAttribute).map(|()| value.set(device_of(&session.display.device().gpu)))
}
