//! Feeds a [`Server`](mgpipe_server::Server) its records: from the receiving end of a link, or from a capture.

pub mod replay;
mod serve;
mod service;

pub use mgpipe_transport::server::{Activity, Hosting, ServeError};
pub use serve::{Opened, Opener, serve, serve_memory};
