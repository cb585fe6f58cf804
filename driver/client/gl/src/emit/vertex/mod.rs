//! Sends a draw's vertices.

mod decoded;
pub mod feed;
pub mod stream;
