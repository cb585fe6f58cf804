//! Android's one display, and its windows.

use mgpipe_android::{AndroidHost, ndk, variable};
use mgpipe_core::{
    Format,
    resource::{Rectangle, Rotation},
};
use mgpipe_egl::{
    DisplayName, Error, Platforms,
    winsys::{FrameMemory, Gone, NativeBuffer, NativeDisplay, NativeDrawable, NativeVisual, Output},
};
use mgpipe_gl::{Device, Settings};
use mgpipe_registry::egl;
use mgpipe_shell::Host;
use mgpipe_transport::os::Os;
use std::{
    ffi::{CStr, c_void},
    ptr::NonNull,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
    time::Duration,
};

/// An index of `Rotation::ALL`.
static QUARTER_TURNS: AtomicUsize = AtomicUsize::new(0);

pub fn set_rotation(degrees: i32) -> bool {
    let turns = [0, 90, 180, 270].iter().position(|&known| known == degrees);
    turns.inspect(|&turns| QUARTER_TURNS.store(turns, Ordering::Relaxed)).is_some()
}

pub struct Android;

impl Platforms for Android {
    fn extensions(&self) -> &'static CStr {
        c"EGL_EXT_client_extensions EGL_EXT_platform_base EGL_KHR_client_get_all_proc_addresses \
          EGL_KHR_platform_android EGL_MESA_platform_surfaceless"
    }

    fn default_platform(&self) -> i32 {
        egl::PLATFORM_ANDROID_KHR
    }

    fn check(&self, name: &DisplayName) -> Result<(), Error> {
        match (name.platform, name.native, name.attributes.is_empty()) {
            (egl::PLATFORM_ANDROID_KHR | egl::PLATFORM_SURFACELESS_MESA, 0, true) => Ok(()),
            (_, _, true) => Err(Error::BadParameter),
            (_, _, false) => Err(Error::BadAttribute),
        }
    }

    unsafe fn open(&self, name: &DisplayName) -> Result<Box<dyn NativeDisplay>, String> {
        Ok(Box::new(Display {
            host: AndroidHost::start()?,
            has_windows: name.platform != egl::PLATFORM_SURFACELESS_MESA,
        }))
    }

    unsafe fn drawable(&self, _: &DisplayName, window: usize) -> usize {
        window
    }
}

struct Display {
    host: Arc<AndroidHost>,
    has_windows: bool,
}

impl NativeDisplay for Display {
    fn os(&self) -> Arc<dyn Os> {
        self.host.os()
    }

    fn at_thread_exit(&self, hook: fn()) {
        mgpipe_posix::at_thread_exit(hook);
    }

    fn connect(&self) -> Result<Arc<Device>, String> {
        let link = mgpipe_shell::connect(self.host.clone())?;
        let settings = Settings::read(|name| variable(name)?.into_string().ok());
        Ok(Device::new(link, Settings { cache_folder: self.host.cache_folder(), ..settings }, self.host.barrier()))
    }

    fn visuals(&self) -> Vec<NativeVisual> {
        let formats = [(ndk::FORMAT_RGBX, false), (ndk::FORMAT_RGBA, true)].into_iter().filter(|_| self.has_windows);
        formats
            .map(|(format, is_translucent)| NativeVisual { id: format as u32, class: egl::NONE, is_translucent })
            .collect()
    }

    fn window(&self, address: usize) -> Result<Arc<dyn NativeDrawable>, Gone> {
        let raw = NonNull::new(address as *mut c_void).ok_or(Gone)?;
        // SAFETY: the app has passed it to EGL as a native window.
        Ok(Arc::new(Window(unsafe { ndk::Window::acquire(self.host.ndk, raw) })))
    }

    fn has_pixmaps(&self) -> bool {
        false
    }

    fn pixmap(&self, _: usize) -> Result<Arc<dyn NativeDrawable>, Gone> {
        Err(Gone)
    }

    /// Android has no native drawing to wait for.
    fn sync(&self) {}
}

struct Window(ndk::Window);

impl NativeDrawable for Window {
    fn number(&self) -> u64 {
        self.0.raw().as_ptr() as u64
    }

    fn size(&self) -> Result<[u32; 2], Gone> {
        Ok(self.rotation().turn(self.0.size().ok_or(Gone)?))
    }

    fn rotation(&self) -> Rotation {
        Rotation::ALL[QUARTER_TURNS.load(Ordering::Relaxed)]
    }

    fn open(self: Arc<Self>, _is_translucent: bool) -> Result<Arc<dyn Output>, Gone> {
        Ok(self)
    }
}

impl Output for Window {
    fn format(&self) -> Format {
        Format::Rgba8Unorm
    }

    fn allows_thread(&self) -> bool {
        true
    }

    /// The compositor takes one buffer from a window's queue at each blank, and locking the next waits for room.
    fn refresh_period(&self) -> Option<Duration> {
        None
    }

    fn wrap_memory(self: Arc<Self>, memory: &FrameMemory) -> Result<Box<dyn NativeBuffer>, Gone> {
        Ok(Box::new(Buffer { window: self, memory: memory.clone() }))
    }
}

/// A frame that is copied into the window's next buffer.
struct Buffer {
    window: Arc<Window>,
    memory: FrameMemory,
}

impl NativeBuffer for Buffer {
    fn show(&self, interval: u8, _damage: &[Rectangle]) -> Result<(), Gone> {
        let rows = || self.memory.bytes().as_chunks().0.chunks_exact(self.memory.size()[0] as usize);
        (0..interval.max(1)).try_for_each(|_| self.window.0.post(rows())).ok_or(Gone)
    }

    fn is_copied(&self) -> bool {
        true
    }
}
