//! EGL's platforms on Linux: Wayland, X11 through Xlib or XCB, GBM, surfaceless, and device.

use crate::{
    gbm,
    screen::{self, Screen, Sharing, WindowSystem},
    wayland::Compositor,
    x11::{XScreen, xlib::Display},
};
use mgpipe_egl::{DisplayName, Error, Platforms, abi::Name, gpu_of_device, winsys::NativeDisplay};
use mgpipe_registry::egl;
use mgpipe_transport::Gpu;
use std::ffi::{CStr, c_ulong, c_void};

// `EGL_EXT_platform_xcb` is newer than the registry that we build from.
const PLATFORM_XCB: i32 = 0x31DC;
const PLATFORM_XCB_SCREEN: i32 = 0x31DE;
/// Of `EGL_EXT_device_drm`. Nothing here sets a mode, so the descriptor is not used.
const DRM_MASTER_FD: i32 = 0x333C;

pub const PLATFORM_EXTENSIONS: &CStr = c"EGL_EXT_platform_device EGL_EXT_platform_wayland EGL_EXT_platform_x11 \
    EGL_EXT_platform_xcb EGL_KHR_platform_gbm EGL_KHR_platform_wayland EGL_KHR_platform_x11 EGL_MESA_platform_gbm \
    EGL_MESA_platform_surfaceless";

/// Why a platform, or a native display of one, is refused.
fn refusal(platform: i32) -> String {
    match platform {
        egl::PLATFORM_GBM_KHR => "the GBM platform is refused: it has no default display".into(),
        egl::PLATFORM_SURFACELESS_MESA => {
            "the surfaceless platform is refused: it takes only the default display".into()
        }
        egl::PLATFORM_DEVICE_EXT => "the device platform is refused: the device is not one of mgpipe's".into(),
        _ => format!(
            "the EGL platform {platform:#x} is refused: mgpipe has Wayland, X11, XCB, GBM, surfaceless and device"
        ),
    }
}

pub struct Linux;

impl Platforms for Linux {
    fn extensions(&self) -> &'static CStr {
        c"EGL_EXT_client_extensions EGL_EXT_device_base EGL_EXT_device_enumeration EGL_EXT_device_query \
          EGL_EXT_platform_base EGL_KHR_client_get_all_proc_addresses"
    }

    fn gpus(&self) -> Result<Vec<Gpu>, String> {
        screen::gpus()
    }

    fn default_platform(&self) -> i32 {
        // A program can have no window on a Wayland connection that it did not make, so X11 comes first.
        let named = [("DISPLAY", egl::PLATFORM_X11_KHR), ("WAYLAND_DISPLAY", egl::PLATFORM_WAYLAND_KHR)];
        let is_set = |&(variable, _): &(&str, i32)| std::env::var_os(variable).is_some_and(|name| !name.is_empty());
        named.into_iter().find(is_set).map_or(egl::PLATFORM_SURFACELESS_MESA, |(_, platform)| platform)
    }

    fn check(&self, name: &DisplayName) -> Result<(), Error> {
        let own_attribute = match (name.platform, name.native) {
            (egl::PLATFORM_X11_KHR, _) => Some(egl::PLATFORM_X11_SCREEN_KHR),
            (PLATFORM_XCB, _) => Some(PLATFORM_XCB_SCREEN),
            (egl::PLATFORM_WAYLAND_KHR, _) | (egl::PLATFORM_GBM_KHR, 1..) | (egl::PLATFORM_SURFACELESS_MESA, 0) => None,
            (egl::PLATFORM_DEVICE_EXT, device) if gpu_of_device(Name(device)).is_some() => Some(DRM_MASTER_FD),
            (platform, _) => {
                tracing::warn!("{}", refusal(platform));
                return Err(Error::BadParameter);
            }
        };
        let is_known = |&(attribute, value): &(i32, i32)| Some(attribute) == own_attribute && value >= 0;
        if name.attributes.iter().all(is_known) { Ok(()) } else { Err(Error::BadAttribute) }
    }

    unsafe fn open(&self, name: &DisplayName) -> Result<Box<dyn NativeDisplay>, String> {
        let (native, screen) = (name.native as *mut c_void, name.attributes.last().map(|&(_, screen)| screen as usize));
        let windows = match (name.platform, name.native) {
            (egl::PLATFORM_X11_KHR | PLATFORM_XCB, 0) => WindowSystem::X11(XScreen::open_default(screen)?),
            (egl::PLATFORM_X11_KHR, _) => {
                // SAFETY: passed on to the caller.
                WindowSystem::X11(unsafe { XScreen::from_xlib(Display::at(name.native), screen) }?)
            }
            // SAFETY: passed on to the caller.
            (PLATFORM_XCB, _) => WindowSystem::X11(unsafe { XScreen::from_xcb(native, screen.unwrap_or(0), None) }?),
            (egl::PLATFORM_WAYLAND_KHR, _) => {
                // SAFETY: passed on to the caller.
                WindowSystem::Wayland(Box::new(unsafe { Compositor::open(name.native) }?))
            }
            // SAFETY: passed on to the caller.
            (egl::PLATFORM_GBM_KHR, device) => WindowSystem::Gbm(unsafe { gbm::Device::open(device) }?),
            (egl::PLATFORM_DEVICE_EXT, device) => {
                return Screen::on_gpu(&gpu_of_device(Name(device)).ok_or("the device is not one of mgpipe's")?);
            }
            _ => WindowSystem::None,
        };
        Screen::open(windows, Sharing::Never)
    }

    unsafe fn drawable(&self, name: &DisplayName, argument: usize) -> usize {
        match name.platform {
            // SAFETY: on this platform the argument points at an XID, as Xlib declares it.
            egl::PLATFORM_X11_KHR => unsafe { (argument as *const c_ulong).read_unaligned() as usize },
            // SAFETY: on this one, as XCB does.
            PLATFORM_XCB => unsafe { (argument as *const u32).read_unaligned() as usize },
            egl::PLATFORM_WAYLAND_KHR | egl::PLATFORM_GBM_KHR => argument,
            _ => 0,
        }
    }
}
