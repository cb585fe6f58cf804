//! View classes: which formats may share their bits, in texture views, image copies and image units.

use mgpipe_core::Format;

use crate::state::pixel::format::{Base, InternalFormat};
use crate::state::prelude::*;

/// What formats must share for one's bits to be read as the other's.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ViewClass {
    Bits(u32),
    /// A compression scheme, by its first format.
    Blocks(Format),
    /// A format that goes only with itself.
    Alone(u32),
}

impl ViewClass {
    pub fn of(format: &InternalFormat) -> Self {
        use Format::*;
        let (info, channels) =
            (format.natural.info(), format.base.channels().iter().filter(|&&is_used| is_used).count());
        let is_modern = matches!(format.base, Base::Red | Base::Rg | Base::Rgb | Base::Rgba);
        match format.natural {
            Bc4Snorm | Bc5Snorm | Bc6SignedFloat | EacR11Snorm | EacRg11Snorm => {
                Self::Blocks(Format::ALL[format.natural as usize - 1])
            }
            natural if natural.is_compressed() => Self::Blocks(natural.linear()),
            _ if !is_modern || (format.is_sized && !format.textures.meets(ES.or(ext::EXT_texture_norm16))) => {
                Self::Alone(format.name)
            }
            Rgb10A2Unorm | Rgb10A2Uint | Rg11B10Float | Rgb9E5Float if format.name != gl::RGB10 => Self::Bits(32),
            _ if info.color_bits[0].is_multiple_of(8) => Self::Bits(u32::from(info.color_bits[0]) * channels as u32),
            _ => Self::Alone(format.name),
        }
    }
}
