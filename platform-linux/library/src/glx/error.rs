//! GLX's errors, which reach a program as X errors.

use super::display;
use crate::x11::xlib::{Display, ErrorEvent};
use mgpipe_egl::winsys;
use mgpipe_glx_attributes as attributes;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Error {
    BadValue,
    BadWindow,
    BadPixmap,
    BadFont,
    BadMatch,
    BadAccess,
    BadAlloc,
    GlxBadContext,
    GlxBadDrawable,
    GlxBadPixmap,
    GlxBadConfig,
    GlxBadPbuffer,
    GlxBadWindow,
    GlxBadProfile,
    /// The call only returns its failure value. An X error would end most programs, which a lost server must not.
    Quiet,
}

pub type Result<T = ()> = std::result::Result<T, Error>;

impl From<winsys::Error> for Error {
    fn from(error: winsys::Error) -> Self {
        match error {
            winsys::Error::Version => Self::GlxBadConfig,
            winsys::Error::Mismatch => Self::BadMatch,
            winsys::Error::Busy => Self::BadAccess,
            winsys::Error::OutOfMemory => Self::BadAlloc,
            winsys::Error::Lost => Self::Quiet,
            winsys::Error::Gone => Self::GlxBadDrawable,
        }
    }
}

impl From<attributes::Error> for Error {
    fn from(error: attributes::Error) -> Self {
        match error {
            attributes::Error::BadValue => Self::BadValue,
            attributes::Error::BadMatch => Self::BadMatch,
            attributes::Error::BadProfile => Self::GlxBadProfile,
        }
    }
}

/// Fails with `error` unless `condition` holds.
pub fn require(condition: bool, error: Error) -> Result {
    if condition { Ok(()) } else { Err(error) }
}

impl Error {
    /// Its code in the protocol, where the extension's own begin at `first`.
    fn code(self, first: u8) -> Option<u8> {
        Some(match self {
            Self::BadValue => 2,
            Self::BadWindow => 3,
            Self::BadPixmap => 4,
            Self::BadFont => 7,
            Self::BadMatch => 8,
            Self::BadAccess => 10,
            Self::BadAlloc => 11,
            Self::GlxBadContext => first,
            Self::GlxBadDrawable => first + 2,
            Self::GlxBadPixmap => first + 3,
            Self::GlxBadConfig => first + 9,
            Self::GlxBadPbuffer => first + 10,
            Self::GlxBadWindow => first + 12,
            Self::GlxBadProfile => first + 13,
            Self::Quiet => return None,
        })
    }

    /// Tells the program's error handler, as if the X server had refused the GLX request with this opcode.
    pub fn raise(self, display: Display, request: u8) {
        if self != Self::Quiet
            && let Some(extension) = display::extension(display)
            && let Some(code) = self.code(extension.first_error)
        {
            display.raise(ErrorEvent::new(code, extension.major_opcode, request));
        }
    }
}
