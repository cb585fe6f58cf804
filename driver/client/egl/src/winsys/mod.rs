//! What every window-system API does, whatever it calls it. EGL and GLX add only handles, attributes and error codes.
//!
//! A window's frames go through a `swapchain` of `buffer`s, which the server writes and the shell's [`Output`] shows.
//!
//! # Locks
//!
//! An API's tables come first, then a [`Display`]'s device, then a [`Surface`]'s state, then the connection. None is
//! held while a thread waits for present credit, or for its turn on the screen.

mod buffer;
mod config;
mod context;
mod display;
mod export;
mod frame;
mod native;
mod pace;
mod pixmap;
mod presenter;
mod surface;
mod swapchain;

pub use buffer::FrameMemory;
pub use config::{Config, ConfigRequest, Criterion, Matching};
pub use context::{Binding, Context, current, is_version, make_current, release_current};
pub use display::Display;
pub use export::{DmaBuf, DmaBufNeeds};
pub use frame::Frame;
pub use native::{
    ContentsWatcher, DisplayTraits, Gone, NativeBuffer, NativeDisplay, NativeDrawable, NativeVisual, Output,
};
pub use pace::USUAL_REFRESH;
pub use pixmap::{pixmap_image, reload_pixmap};
pub use surface::{Surface, Target};

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Why an operation did nothing. Each API has its own code for each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Error {
    /// The device lacks the version that was asked for.
    Version,
    /// The objects cannot be used together.
    Mismatch,
    /// Another thread is using the object.
    Busy,
    OutOfMemory,
    /// The connection has ended, or there is no server.
    Lost,
    /// The native window or pixmap no longer exists.
    Gone,
}

impl From<Gone> for Error {
    fn from(Gone: Gone) -> Self {
        Self::Gone
    }
}

/// Locks a mutex even after a panic, which is reported where it is caught and must not end the program's GL.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
