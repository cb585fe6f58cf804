//! Sends a draw's vertices.

pub mod feed;
pub mod stream;
