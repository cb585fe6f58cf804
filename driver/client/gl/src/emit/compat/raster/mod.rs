//! TODO

pub mod accumulation;
pub mod fragments;
pub mod pixels;
