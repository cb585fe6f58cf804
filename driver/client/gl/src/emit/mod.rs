//! All that writes records: the verbs, the lowering behind them, and the [`tracker`], which pushes changed state.

pub mod blending;
pub mod buffer;
pub mod color_outputs;
pub mod compat;
pub mod context;
pub mod draw;
pub mod feedback;
pub mod framebuffer;
pub mod pixel;
pub mod prelude;
pub mod program;
pub mod query;
pub mod render;
pub mod sharing;
pub mod sync;
pub mod texture;
pub mod tracker;
pub mod vertex;
pub mod viewport;
pub mod window;
