//! GL's errors, each with the reason that `KHR_debug` reports.

use mgpipe_registry::enums as gl;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Error {
    InvalidEnum(&'static str),
    InvalidValue(&'static str),
    InvalidOperation(&'static str),
    InvalidFramebufferOperation(&'static str),
    OutOfMemory(&'static str),
    StackOverflow(&'static str),
    StackUnderflow(&'static str),
    ContextLost,
}

pub type Result<T = ()> = std::result::Result<T, Error>;

impl Error {
    /// The value for `glGetError`, its name, and the reason.
    pub fn parts(self) -> (u32, &'static str, &'static str) {
        match self {
            Self::InvalidEnum(why) => (gl::INVALID_ENUM, "GL_INVALID_ENUM", why),
            Self::InvalidValue(why) => (gl::INVALID_VALUE, "GL_INVALID_VALUE", why),
            Self::InvalidOperation(why) => (gl::INVALID_OPERATION, "GL_INVALID_OPERATION", why),
            Self::InvalidFramebufferOperation(why) => {
                (gl::INVALID_FRAMEBUFFER_OPERATION, "GL_INVALID_FRAMEBUFFER_OPERATION", why)
            }
            Self::OutOfMemory(why) => (gl::OUT_OF_MEMORY, "GL_OUT_OF_MEMORY", why),
            Self::StackOverflow(why) => (gl::STACK_OVERFLOW, "GL_STACK_OVERFLOW", why),
            Self::StackUnderflow(why) => (gl::STACK_UNDERFLOW, "GL_STACK_UNDERFLOW", why),
            Self::ContextLost => (gl::CONTEXT_LOST, "GL_CONTEXT_LOST", "the context is lost"),
        }
    }
}

/// Fails with `error` unless `condition` holds.
#[inline]
pub fn require(condition: bool, error: Error) -> Result {
    if condition { Ok(()) } else { Err(error) }
}
