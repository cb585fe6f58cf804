//! The front end: OpenGL's errors, objects and state, lowered onto the pipe.
//!
//! A call arrives at a generated C function ([`entry`]), which runs the safe function that implements it on the
//! thread's [`context`]. Setters change only the context and its dirty bits; at a verb, the [`tracker`] pushes what
//! changed down the [`connection`]. A window system drives all this through the types exported here.

#![allow(clippy::too_many_arguments, reason = "an entry point's function takes what the GL command does")]

pub mod buffer;
pub mod cache;
pub mod compat;
pub mod connection;
pub mod context;
pub mod debug;
pub mod draw;
pub mod entry;
pub mod error;
pub mod extensions;
pub mod features;
pub mod feedback;
pub mod framebuffer;
pub mod get;
mod glthread;
pub mod names;
pub mod pixel;
pub mod program;
pub mod query;
mod shell;
pub mod state;
pub mod sync;
pub mod texture;
pub mod tracker;
pub mod versions;
pub mod vertex;

pub use connection::{Connection, Device, Fence, Settings};
pub use context::Request;
pub use entry::{c, proc_address};
pub use features::{Api, Version};
pub use glthread::Policy as GlthreadPolicy;
pub use shell::*;

/// The indices of a mask's set bits, lowest first.
#[inline]
fn bits(mut mask: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let index = (mask != 0).then(|| mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        index
    })
}

/// What nearly every module of commands needs.
mod prelude {
    pub use mgpipe_core::capabilities::Features as Ability;
    pub use mgpipe_core::{Handle, calls, kind};
    pub use mgpipe_registry::enums as gl;

    pub use crate::connection::Owned;
    pub use crate::context::Context;
    pub(crate) use crate::entry::gl_enum;
    pub use crate::entry::{Answer, In, Out, Params, Shape, ToGl, Value};
    pub use crate::error::Error::{self, *};
    pub use crate::error::{Result, require};
    pub use crate::extensions::ext;
    pub use crate::features::*;
    pub(crate) use crate::get::state_table;
    pub use crate::names::{Names, Object, name_of};
    pub use crate::tracker::Dirty;
}
