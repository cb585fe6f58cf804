//! Texels on the CPU.
//!
//! A [`Layout`] says where a pixel's components lie in memory, whether a GL client or a pipe format arranged them. A
//! [`Conversion`] carries rows from one layout to another, and [`blocks`] has the compressed formats. Colour in the
//! sRGB encoding is never decoded on the way, just as GL's transfers leave it alone; [`srgb`] is for those who must.

#![forbid(unsafe_code)]
#![warn(missing_docs)]

pub mod blocks;
mod bptc;
mod conversion;
mod eac;
mod frame;
mod layout;
mod number;

pub use conversion::{Conversion, Rows};
pub use frame::flip_frame;
pub use layout::{Component, Layout, Texel};
pub use number::{Encoding, srgb};
