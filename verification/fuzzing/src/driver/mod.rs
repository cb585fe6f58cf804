//! Targets that need the front end, or a real back end.

pub mod backends;
pub mod client;
pub mod egl;
pub mod gl_calls;
pub mod gl_programs;
pub mod glx;
mod screen;
