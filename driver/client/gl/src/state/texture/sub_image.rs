//! A box in one of a texture's images, and the surfaces that hold its texels.

use super::object::Texture;
use super::target::TextureTarget;
use crate::state::pixel::format::InternalFormat;
use crate::state::pixel::placement::Pixels;
use crate::state::pixel::surface::{Block, Surface};
use crate::state::prelude::*;

/// A box that has been checked to lie in one of a texture's images, to write or to read.
pub struct SubImage {
    pub texture: Object<Texture>,
    pub level: u8,
    pub target: TextureTarget,
    pub format: &'static InternalFormat,
    pub inside: Option<Place>,
    /// The whole box, if it covers border texels.
    pub with_border: Option<Box<Place>>,
}

/// Where texels are, which of them lie in a box, and where in the box those start.
pub type Place = (Surface, Block, [u32; 3]);

impl SubImage {
    /// The inside comes last, so that a read ends with the texels that are valid.
    pub fn places(&self) -> impl Iterator<Item = &Place> {
        self.with_border.as_deref().into_iter().chain(&self.inside)
    }

    /// Each of its surfaces, its origin there, and the part of `pixels` that goes with those.
    pub fn paired<'a>(&self, pixels: Option<Pixels<'a>>) -> impl Iterator<Item = (&Surface, [u32; 3], Pixels<'a>)> {
        self.places().filter_map(move |(surface, block, skipped)| {
            let mut pixels = pixels.as_ref()?.part(*skipped, block.size);
            if self.target == TextureTarget::LineArray {
                pixels.at = pixels.at.rows_as_slices();
            }
            Some((surface, self.target.pipe_block(*block).origin, pixels))
        })
    }
}
