//! `GLX_MESA_query_renderer`. Each screen has one renderer.

use super::{
    context,
    display::{self, Screen},
    error::{Error::*, Result, require},
};
use crate::x11::xlib::Display;
use mgpipe_egl::abi::Out;
use mgpipe_gl::Api;
use mgpipe_registry::glx;
use std::{
    ffi::{c_char, c_int},
    sync::Arc,
};

/// The device is in a server, which may be on another machine, so it has no PCI identity here.
const NO_PCI_ID: u32 = u32::MAX;
const SOFTWARE_DEVICES: [&str; 3] = ["llvmpipe", "softpipe", "SwiftShader"];

fn system_megabytes() -> u32 {
    // SAFETY: the calls take no pointer.
    let [pages, page_bytes] =
        [libc::_SC_PHYS_PAGES, libc::_SC_PAGESIZE].map(|name| unsafe { libc::sysconf(name) } as u64);
    (pages.saturating_mul(page_bytes) >> 20) as u32
}

fn integers(screen: &Screen, name: c_int, values: Out<u32>) -> Result<bool> {
    let device = screen.display.device();
    let version = |api| device.version(api).map_or([0, 0], |(major, minor)| [major, minor].map(u32::from)).to_vec();
    let is_software = SOFTWARE_DEVICES.iter().any(|software| device.renderer.contains(software));
    values.fill(match name {
        glx::RENDERER_VENDOR_ID_MESA | glx::RENDERER_DEVICE_ID_MESA => vec![NO_PCI_ID],
        glx::RENDERER_VERSION_MESA => {
            env!("CARGO_PKG_VERSION").split('.').take(3).map(|part| part.parse().unwrap_or(0)).collect()
        }
        glx::RENDERER_ACCELERATED_MESA => vec![(!is_software).into()],
        glx::RENDERER_VIDEO_MEMORY_MESA => vec![system_megabytes()],
        glx::RENDERER_UNIFIED_MEMORY_ARCHITECTURE_MESA => vec![is_software.into()],
        glx::RENDERER_PREFERRED_PROFILE_MESA => vec![glx::CONTEXT_CORE_PROFILE_BIT_ARB as u32],
        glx::RENDERER_OPENGL_CORE_PROFILE_VERSION_MESA => version(Api::Core),
        glx::RENDERER_OPENGL_COMPATIBILITY_PROFILE_VERSION_MESA => version(Api::Compatibility),
        glx::RENDERER_OPENGL_ES_PROFILE_VERSION_MESA => vec![device.version(Api::Compatibility).is_some().into(); 2],
        glx::RENDERER_OPENGL_ES2_PROFILE_VERSION_MESA => version(Api::Es),
        _ => return Err(Quiet),
    });
    Ok(true)
}

/// The text lasts for as long as the display is open.
fn string(screen: &Screen, name: c_int) -> Result<*const c_char> {
    match name {
        glx::RENDERER_VENDOR_ID_MESA => Ok(c"mgpipe".as_ptr()),
        glx::RENDERER_DEVICE_ID_MESA => Ok(screen.renderer.as_ptr()),
        _ => Err(Quiet),
    }
}

fn of_screen(xlib: Display, screen: c_int, index: c_int) -> Result<Arc<Screen>> {
    require(index == 0, Quiet).and_then(|()| display::screen(xlib, screen))
}

pub fn query_integers(xlib: Display, screen: c_int, index: c_int, name: c_int, values: Out<u32>) -> Result<bool> {
    integers(&*of_screen(xlib, screen, index)?, name, values)
}

pub fn query_string(xlib: Display, screen: c_int, index: c_int, name: c_int) -> Result<*const c_char> {
    string(&*of_screen(xlib, screen, index)?, name)
}

pub fn query_current_integers(name: c_int, values: Out<u32>) -> Result<bool> {
    integers(&context::current().ok_or(Quiet)?.screen, name, values)
}

pub fn query_current_string(name: c_int) -> Result<*const c_char> {
    string(&context::current().ok_or(Quiet)?.screen, name)
}
