//! Feeds a [`Server`](mgpipe_server::Server) its records: from the receiving end of a link, or from a capture.
//!
//! # Threads
//!
//! The thread that calls [`serve`] runs the server. It starts one more, which sleeps until the client hangs up or, on a
//! stream, shows the client that the link is alive.

pub mod replay;
mod ring;
mod serve;
mod session;
mod stream;

pub use ring::serve_memory;
pub use serve::{Activity, Hosting, Opened, Opener, ServeError, serve};
