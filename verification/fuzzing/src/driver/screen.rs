//! A window system for EGL that shows nothing, on the null back end.

use crate::server::{open_null, system};
use mgpipe_core::{Format, resource::Rectangle};
use mgpipe_egl::{
    DisplayName, Error, Platforms,
    winsys::{FrameMemory, Gone, NativeBuffer, NativeDisplay, NativeDrawable, NativeVisual, Output},
};
use mgpipe_gl::{Device, Settings};
use mgpipe_pipe::link::Options;
use mgpipe_registry::egl;
use mgpipe_shell::link::Route;
use mgpipe_transport::{Gpu, os::Os};
use std::{ffi::CStr, sync::Arc, time::Duration};

/// The platforms: X11's, with windows and pixmaps, and the surfaceless one.
pub struct Shell;

impl Platforms for Shell {
    fn extensions(&self) -> &'static CStr {
        c"EGL_EXT_platform_base"
    }

    fn gpus(&self) -> Result<Vec<Gpu>, String> {
        Ok(vec![Gpu { name: "null".into(), kind: Gpu::SOFTWARE, ..Gpu::default() }])
    }

    fn default_platform(&self) -> i32 {
        egl::PLATFORM_X11_KHR
    }

    /// A display is never freed, so there are only the two.
    fn check(&self, name: &DisplayName) -> Result<(), Error> {
        match (name.platform, name.native, &name.attributes[..]) {
            (egl::PLATFORM_X11_KHR | egl::PLATFORM_SURFACELESS_MESA, 0, []) => Ok(()),
            _ => Err(Error::BadParameter),
        }
    }

    unsafe fn open(&self, name: &DisplayName) -> Result<Box<dyn NativeDisplay>, String> {
        Ok(Box::new(Screen { has_windows: name.platform == egl::PLATFORM_X11_KHR }))
    }

    unsafe fn drawable(&self, _: &DisplayName, argument: usize) -> usize {
        argument
    }
}

struct Screen {
    has_windows: bool,
}

impl NativeDisplay for Screen {
    fn os(&self) -> Arc<dyn Os> {
        system()
    }

    fn at_thread_exit(&self, _: fn()) {}

    fn connect(&self) -> Result<Arc<Device>, String> {
        let link = mgpipe_shell::link::connect(system(), Route::Monolith(Box::new(open_null)), &Options::default());
        Ok(Device::new(link.unwrap(), Settings::default(), None))
    }

    fn visuals(&self) -> Vec<NativeVisual> {
        let visual = |id| NativeVisual { id, class: 4, is_translucent: id == 2 };
        if self.has_windows { vec![visual(1), visual(2)] } else { Vec::new() }
    }

    fn window(&self, name: usize) -> Result<Arc<dyn NativeDrawable>, Gone> {
        if self.has_windows && (1..=8).contains(&name) { Ok(Arc::new(Window(name as u32))) } else { Err(Gone) }
    }

    fn has_pixmaps(&self) -> bool {
        self.has_windows
    }

    fn pixmap(&self, name: usize) -> Result<Arc<dyn NativeDrawable>, Gone> {
        self.window(name)
    }

    fn sync(&self) {}
}

/// A window or a pixmap, and each of its buffers.
struct Window(u32);

impl NativeDrawable for Window {
    fn number(&self) -> u64 {
        self.0.into()
    }

    fn size(&self) -> Result<[u32; 2], Gone> {
        Ok([self.0, 2 * self.0])
    }

    fn open(self: Arc<Self>, _: bool) -> Result<Arc<dyn Output>, Gone> {
        Ok(self)
    }
}

impl Output for Window {
    fn format(&self) -> Format {
        Format::Bgra8Unorm
    }

    fn allows_thread(&self) -> bool {
        false
    }

    fn refresh_period(&self) -> Option<Duration> {
        None
    }

    fn wrap_memory(self: Arc<Self>, _: &FrameMemory) -> Result<Box<dyn NativeBuffer>, Gone> {
        Ok(Box::new(Self(self.0)))
    }
}

impl NativeBuffer for Window {
    fn show(&self, _: u8, _: &[Rectangle]) -> Result<(), Gone> {
        Ok(())
    }

    fn is_copied(&self) -> bool {
        false
    }
}
