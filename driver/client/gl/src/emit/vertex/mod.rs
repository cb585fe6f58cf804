//! TODO

pub mod feed;
pub mod stream;
