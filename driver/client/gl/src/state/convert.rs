//! From `GLenum`s and signed sizes to Rust's types, and from results to C's.

use super::GlState;
use crate::api::Word;
use crate::api::error::Error::InvalidValue;
use crate::api::error::Result;

/// A type that an entry point's function can take in place of the C type `Raw`.
pub trait FromGl<Raw>: Sized {
    fn from_gl(state: &GlState, raw: Raw) -> Result<Self>;
}

/// The way back, for queries.
pub trait ToGl {
    fn to_gl(self) -> u32;
}

macro_rules! integers {
    ($($raw:ty => $($wanted:ty)*;)*) => {$($(
        impl FromGl<$raw> for $wanted {
            #[inline]
            fn from_gl(_: &GlState, raw: $raw) -> Result<Self> {
                Self::try_from(raw).or(Err(InvalidValue("a size, count, index or offset is negative")))
            }
        }
    )*)*};
}

integers! {
    i32 => u32 u64 usize i64;
    isize => u64 usize i64;
    u32 => u64 usize;
}

/// Ties a Rust enum to its `GLenum`s, either declaring it or (with `impl`) for one of the pipe's.
/// A variant with an `if` is accepted only by contexts that have one of those features.
///
/// ```text
/// gl_enum! {
///     pub enum Face ("unknown face") { Front = FRONT, Back = BACK if GL_2_0.or(ES) }
/// }
/// ```
macro_rules! gl_enum {
    ($(#[$attribute:meta])* $visibility:vis enum $name:ident ($why:literal) {
        $($(#[$mark:meta])* $variant:ident = $value:ident $(if $features:expr)?),* $(,)?
    }) => {
        $(#[$attribute])*
        #[derive(Clone, Copy, PartialEq, Eq, Debug)]
        $visibility enum $name { $($(#[$mark])* $variant),* }

        gl_enum! { impl $name ($why) { $($variant = $value $(if $features)?),* } }
    };
    (impl $name:ident $($rest:tt)*) => { gl_enum! { @ $name, $($rest)* } };
    (@ $name:ty, ($why:literal) { $($variant:ident = $value:ident $(if $features:expr)?),* $(,)? }) => {
        impl $crate::state::convert::FromGl<u32> for $name {
            #[inline]
            fn from_gl(_state: &$crate::state::GlState, raw: u32) -> $crate::api::error::Result<Self> {
                match raw {
                    $(mgpipe_registry::enums::$value $(if _state.has(const { $features }))? => Ok(Self::$variant),)*
                    _ => Err($crate::api::error::Error::InvalidEnum($why)),
                }
            }
        }

        impl $crate::state::convert::ToGl for $name {
            fn to_gl(self) -> u32 {
                match self { $(Self::$variant => mgpipe_registry::enums::$value),* }
            }
        }

        impl From<$name> for $crate::api::value::Value {
            fn from(value: $name) -> Self {
                $crate::state::convert::ToGl::to_gl(value).into()
            }
        }
    };
}

/// A type that an entry point's function can return.
pub trait Returned {
    fn word(self) -> Word;
}

impl Returned for () {
    fn word(self) -> Word {
        0
    }
}

macro_rules! returned {
    ($($ty:ty),*) => {$(
        impl Returned for $ty {
            fn word(self) -> Word {
                self as Word
            }
        }
    )*};
}

returned!(bool, i32, u32, u64, usize, *const u8, *mut u8);

#[inline]
pub fn finish(result: Result<impl Returned>) -> Result<Word> {
    result.map(Returned::word)
}

pub(crate) use gl_enum;
