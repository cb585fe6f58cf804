//! GL's commands. Each validates its arguments, and then changes the state or calls a verb in `emit`.
//!
//! A function that is marked with a command's name becomes its entry point: `entry` says how.

pub mod buffer;
pub mod compat;
pub mod debug;
pub mod draw;
pub mod egl_image;
pub mod enable;
pub mod external;
pub mod feedback;
pub mod fragment;
pub mod framebuffer;
pub mod get;
pub mod pixel;
pub mod program;
pub mod query;
pub mod raster;
pub mod sync;
pub mod texture;
pub mod vertex;
pub mod viewport;
