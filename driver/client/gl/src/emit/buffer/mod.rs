//! TODO

pub mod data;
pub mod download;
pub mod map;
pub mod persistent;
pub mod storage;
