//! EGL 1.5, for any shell.
//!
//! A shell [`install`]s its platforms, and hands out the C functions in [`entry`]. Each of those runs the safe function
//! of its name, which turns EGL's handles, attributes and errors into terms of [`winsys`], the part that GLX shares.

pub mod abi;
mod config;
mod context;
mod device;
mod display;
mod dma_buf;
pub mod entry;
mod error;
mod image;
mod surface;
mod sync;
pub mod winsys;

pub use device::gpu_of_device;
pub use display::{DisplayName, Platforms, install};
pub use error::Error;
