//! TODO

pub mod geometry;
