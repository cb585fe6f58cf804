//! What a shell supplies: a connection to a server, and its own windows.

use super::Frame;
use mgpipe_core::resource::Rotation;
use mgpipe_gl::Device;
use mgpipe_transport::os::Os;
use std::{sync::Arc, time::Duration};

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
}

/// Does what [`NativeDrawable::show`] does, from a thread of the driver's.
pub type ShowFrame = Box<dyn Fn(&Frame) + Send>;

/// A native window or pixmap.
pub trait NativeDrawable: Send + Sync {
    /// The number by which a server's shell knows it.
    fn number(&self) -> u64;

    /// Its size now, as the program draws it. This is called only on the program's threads.
    fn size(&self) -> Result<[u32; 2], Gone>;

    /// Whether the window system blends it by an alpha channel.
    fn is_translucent(&self) -> bool {
        false
    }

    /// How far frames must turn on their way to it.
    fn rotation(&self) -> Rotation;

    /// Puts a frame in it, and returns once the window system has that. Only the program's threads call this.
    fn show(&self, frame: &Frame) -> Result<(), Gone>;

    /// A way to show frames that nothing the program does can hold up, if there is one.
    fn background(self: Arc<Self>) -> Option<ShowFrame>;

    /// The time between its screen's vertical blanks. `None` if showing a frame itself waits for one.
    fn refresh_period(&self) -> Option<Duration>;

    /// What it holds, if that can be read.
    fn contents(&self) -> Option<Frame>;
}
