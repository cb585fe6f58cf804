//! Reads GLX's attribute lists. It stands apart from the rest of GLX so that it can be fuzzed with no X server.

#![forbid(unsafe_code)]

mod config;
mod context;
mod drawable;

pub use config::{config_request, visual_request};
pub use context::{check_render_type, context_request};
pub use drawable::{pbuffer, texture_format};

/// The X error for a list.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Error {
    BadValue,
    BadMatch,
    BadProfile,
}

pub type Result<T = ()> = std::result::Result<T, Error>;
