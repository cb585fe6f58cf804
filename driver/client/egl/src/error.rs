//! EGL's errors, and each thread's latest.

use crate::winsys;
use mgpipe_registry::egl;
use std::cell::Cell;

/// An EGL error.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(i32)]
pub enum Error {
    NotInitialized = egl::NOT_INITIALIZED,
    BadAccess = egl::BAD_ACCESS,
    BadAlloc = egl::BAD_ALLOC,
    BadAttribute = egl::BAD_ATTRIBUTE,
    BadConfig = egl::BAD_CONFIG,
    BadContext = egl::BAD_CONTEXT,
    BadCurrentSurface = egl::BAD_CURRENT_SURFACE,
    BadDevice = egl::BAD_DEVICE_EXT,
    BadDisplay = egl::BAD_DISPLAY,
    BadMatch = egl::BAD_MATCH,
    BadNativePixmap = egl::BAD_NATIVE_PIXMAP,
    BadNativeWindow = egl::BAD_NATIVE_WINDOW,
    BadParameter = egl::BAD_PARAMETER,
    BadSurface = egl::BAD_SURFACE,
    ContextLost = egl::CONTEXT_LOST,
}

pub type Result<T = ()> = std::result::Result<T, Error>;

impl From<winsys::Error> for Error {
    fn from(error: winsys::Error) -> Self {
        match error {
            winsys::Error::Version | winsys::Error::Mismatch => Self::BadMatch,
            winsys::Error::Busy => Self::BadAccess,
            winsys::Error::OutOfMemory => Self::BadAlloc,
            winsys::Error::Lost => Self::ContextLost,
            winsys::Error::Gone => Self::BadNativeWindow,
        }
    }
}

/// Fails with `error` unless `condition` holds.
pub fn require(condition: bool, error: Error) -> Result {
    if condition { Ok(()) } else { Err(error) }
}

/// An attribute's value that must be `EGL_TRUE` or `EGL_FALSE`.
pub fn boolean(value: i32) -> Result<bool> {
    one_of(value, &[egl::FALSE, egl::TRUE]).map(|value| value == egl::TRUE)
}

/// An attribute's value that must be in a list.
pub fn one_of(value: i32, allowed: &[i32]) -> Result<i32> {
    require(allowed.contains(&value), Error::BadAttribute).map(|()| value)
}

thread_local!(static LATEST: Cell<Option<Error>> = const { Cell::new(None) });

/// Records the outcome of the calling thread's latest call, and gives that of the one before.
pub fn replace_latest(error: Option<Error>) -> Option<Error> {
    LATEST.replace(error)
}

pub fn get_error() -> Result<i32> {
    Ok(replace_latest(None).map_or(egl::SUCCESS, |error| error as i32))
}
