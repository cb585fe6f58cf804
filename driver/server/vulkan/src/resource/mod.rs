//! Buffers and textures, the views and samplers that read them, and transfers between them.

mod blit;
mod buffer;
mod description;
mod export;
mod resolve;
mod sampler;
mod sharing;
mod texture;
mod transfer;
mod view;

pub(crate) use buffer::Buffer;
pub(crate) use sampler::Sampler;
pub(crate) use texture::{Contents, Texture};
pub(crate) use view::View;
