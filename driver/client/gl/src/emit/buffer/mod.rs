//! Moves the contents of buffers between the program and the server.

pub mod download;
pub mod map;
pub mod mirror;
pub mod persistent;
pub mod storage;
