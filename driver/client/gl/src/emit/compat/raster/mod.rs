//! Writes pixel rectangles to the draw framebuffer.

pub mod accumulation;
pub mod fragments;
pub mod pixels;
