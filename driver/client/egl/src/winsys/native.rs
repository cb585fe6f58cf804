//! What a shell supplies: a connection to a server, and its own windows.

use super::{DmaBuf, DmaBufNeeds, Frame, FrameMemory, Surface};
use mgpipe_core::{
    Format,
    resource::{Rectangle, Rotation},
};
use mgpipe_gl::Device;
use mgpipe_transport::os::Os;
use std::{os::fd::BorrowedFd, sync::Arc, time::Duration};

/// A native window or pixmap no longer exists, or never did.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Gone;

/// A kind of native window: an X visual, or an Android pixel format.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NativeVisual {
    pub id: u32,
    /// X's visual class.
    pub class: i32,
    /// Whether the window system blends such a window by its alpha.
    pub is_translucent: bool,
}

/// What sets a window system's windows apart.
#[derive(Clone, Copy, Debug)]
pub struct DisplayTraits {
    /// Whether a window is translucent just when its config has alpha. If not, that is a matter of its visual.
    pub blends_any_alpha: bool,
    pub longest_interval: u8,
}

impl Default for DisplayTraits {
    fn default() -> Self {
        Self { blends_any_alpha: false, longest_interval: Surface::MAX_INTERVAL }
    }
}

/// One screen of a window system, or no window system at all.
pub trait NativeDisplay: Send + Sync {
    /// The operating system.
    fn os(&self) -> Arc<dyn Os>;

    /// Has `hook` called as the calling thread ends, after the program's own destructors.
    fn at_thread_exit(&self, hook: fn());

    /// Opens a new connection to a server. The error is one line for the user.
    fn connect(&self) -> Result<Arc<Device>, String>;

    /// The kinds of window that frames can be shown in, the usual one first. It is empty where there are no windows.
    fn visuals(&self) -> Vec<NativeVisual>;

    /// The window that the API's native window type names.
    fn window(&self, name: usize) -> Result<Arc<dyn NativeDrawable>, Gone>;

    /// Whether there are pixmaps to draw to.
    fn has_pixmaps(&self) -> bool;

    /// The pixmap that the API's native pixmap type names.
    fn pixmap(&self, name: usize) -> Result<Arc<dyn NativeDrawable>, Gone>;

    /// Waits for the window system to act on all that the program has asked of it.
    fn sync(&self);

    fn traits(&self) -> DisplayTraits {
        DisplayTraits::default()
    }

    /// Says that the program may now close its native display, although surfaces may outlive that.
    fn terminate(&self) {}
}

/// Reads what a pixmap holds, from any thread.
pub type ContentsWatcher = Box<dyn Fn() -> Option<Frame> + Send>;

/// A native window or pixmap. Only the program's threads use it.
pub trait NativeDrawable: Send + Sync {
    /// The number that the program knows it by.
    fn number(&self) -> u64;

    /// Its size now, as the program draws it.
    fn size(&self) -> Result<[u32; 2], Gone>;

    /// Where it is the program that sets its size, has `follow` called after each change, and gives `true`.
    fn watch_size(&self, _follow: Box<dyn Fn() + Send + Sync>) -> bool {
        false
    }

    /// How far frames must turn on their way to it.
    fn rotation(&self) -> Rotation {
        Rotation::None
    }

    /// Opens the way for frames to reach it. They are to be blended by their alpha if the config `is_translucent`.
    fn open(self: Arc<Self>, is_translucent: bool) -> Result<Arc<dyn Output>, Gone>;

    /// What it holds, if that can be read.
    fn contents(&self) -> Option<Frame> {
        None
    }

    /// The means to go on reading it, even after the program has closed its display, if there are any.
    fn watch_contents(&self) -> Option<ContentsWatcher> {
        None
    }
}

/// The way for frames to reach one window or pixmap.
pub trait Output: Send + Sync {
    /// The layout of its buffers' pixels: `Rgba8Unorm` or `Bgra8Unorm`.
    fn format(&self) -> Format;

    /// Whether a thread of the driver's may show a frame after its swap has returned. If not, the swap shows it.
    fn allows_thread(&self) -> bool;

    /// The time between its screen's vertical blanks. `None` while showing a buffer itself keeps to them.
    fn refresh_period(&self) -> Option<Duration>;

    /// The dma-bufs that it would like now, if it takes any.
    fn dma_buf_needs(&self) -> Option<Arc<DmaBufNeeds>> {
        None
    }

    /// Makes a buffer of a dma-buf, unless the window system refuses it.
    fn wrap_dma_buf(self: Arc<Self>, _dma_buf: &DmaBuf) -> Option<Box<dyn NativeBuffer>> {
        None
    }

    /// Makes a buffer that shows whatever `memory` holds.
    fn wrap_memory(self: Arc<Self>, memory: &FrameMemory) -> Result<Box<dyn NativeBuffer>, Gone>;

    /// Learns which buffers the window system has let go of. If it `waits`, it allows a little time for one.
    fn collect_releases(&self, _waits: bool) -> Result<(), Gone> {
        Ok(())
    }
}

/// A buffer that the window system knows of.
pub trait NativeBuffer: Send + Sync {
    /// Shows it for `interval` vertical blanks, and returns once the window system has been given it.
    ///
    /// `damage` is what differs from the buffer shown before, with rows counted from the top. None means everything.
    fn show(&self, interval: u8, damage: &[Rectangle]) -> Result<(), Gone>;

    /// Makes the window system wait for a sync file before it next reads the buffer, and says whether it will.
    fn add_fence(&self, _fence: BorrowedFd<'_>) -> bool {
        false
    }

    /// Whether the window system may still read it.
    fn is_held(&self) -> bool {
        false
    }

    /// Whether showing it copies its pixels, because the window system cannot read them where they are.
    fn is_copied(&self) -> bool;
}
