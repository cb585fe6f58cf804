//! What nearly every module needs, from this layer up.

pub use mgpipe_core::capabilities::Features as Ability;
pub use mgpipe_core::{Handle, calls, kind};
pub use mgpipe_registry::enums as gl;

pub use super::GlState;
pub use super::convert::ToGl;
pub(crate) use super::convert::gl_enum;
pub(crate) use super::get::state_table;
pub use super::names::{Names, Object, name_of};
pub use crate::api::dirty::Dirty;
pub use crate::api::error::Error::{self, *};
pub use crate::api::error::{Result, require};
pub use crate::api::extensions::ext;
pub use crate::api::features::*;
pub use crate::api::pointer::{In, Out, Text, Texts};
pub use crate::api::value::{Answer, Params, Shape, Value};
pub use crate::connection::Owned;
