//! The bytes that a call reads through its pointers, which a display list must copy.

use super::offset_bytes;
use crate::api::Word;
use crate::api::value::{clear_values_of, values_of};
use crate::commands::compat::evaluator;
use crate::emit::prelude::*;
use crate::entry::data::{Data, PixelLayout, Sides};
use crate::state::pixel::blocks;
use crate::state::pixel::client::Client;
use crate::state::pixel::format::InternalFormat;
use crate::state::pixel::placement::Placement;
use crate::state::texture::target::ImageTarget;

const STIPPLE_SIDE: u32 = 32;

/// What a call reads through one pointer.
pub struct Extent {
    /// The index of the argument.
    pub pointer: usize,
    pub bytes: usize,
    /// Whether the unpack state and the unpack buffer apply.
    pub is_pixels: bool,
}

#[derive(Clone, Copy)]
struct Arguments<'a>(&'a [Word]);

impl Arguments<'_> {
    fn enumerant(self, index: u8) -> u32 {
        self.0[usize::from(index)] as u32
    }

    /// A negative count reads nothing: the command fails on it each time that it runs.
    fn count(self, index: u8) -> usize {
        (self.0[usize::from(index)] as i32).max(0) as usize
    }

    /// The size, and the number of dimensions.
    fn size(self, sides: Sides) -> ([u32; 3], usize) {
        (sides.map(|side| side.map_or(1, |side| self.count(side) as u32)), sides.iter().flatten().count())
    }
}

/// `None` for a call that is on a proxy, or whose memory cannot be told.
pub fn extents(state: &GlState, data: Data, words: &[Word]) -> Option<Vec<Extent>> {
    let arguments = Arguments(words);
    let (pointer, bytes) = match data {
        Data::None => return Some(Vec::new()),
        Data::Opaque => return None,
        Data::Pair { pointers, count, sizes } => {
            let extent = |(pointer, size): (u8, u8)| Extent {
                pointer: pointer.into(),
                bytes: arguments.count(count) * usize::from(size),
                is_pixels: false,
            };
            return Some(pointers.into_iter().zip(sizes).map(extent).collect());
        }
        Data::Texel { pointer, .. } if words[usize::from(pointer)] == 0 => (pointer, 0),
        Data::Texel { pointer, format, ty } => {
            let client = Client::parse(state, arguments.enumerant(format), arguments.enumerant(ty));
            (pointer, client.map_or(0, |client| client.layout.bytes()))
        }
        Data::Array { pointer, count, size } => {
            (pointer, count.map_or(1, |count| arguments.count(count)) * usize::from(size))
        }
        Data::Named { pointer, name, size } => (pointer, values_of(arguments.enumerant(name)) * usize::from(size)),
        Data::ListOffsets { pointer, count, ty } => {
            (pointer, arguments.count(count) * offset_bytes(state, arguments.enumerant(ty)).unwrap_or(0))
        }
        Data::ClearValue { pointer, buffer } => {
            (pointer, size_of::<u32>() * clear_values_of(arguments.enumerant(buffer)))
        }
        Data::ControlPoints { pointer, target, u, v, size } => {
            let reach = |[stride, order]: [u8; 2]| arguments.count(stride) * arguments.count(order).saturating_sub(1);
            let last_point = reach(u) + v.map_or(0, reach);
            let components = evaluator::components(arguments.enumerant(target));
            (pointer, components.map_or(0, |components| (last_point + components) * usize::from(size)))
        }
        Data::Pixels { pointer, proxy_target, layout } => {
            let target = proxy_target.and_then(|target| state.parse::<ImageTarget>(arguments.enumerant(target)).ok());
            if target.is_some_and(|target| target.is_proxy) {
                return None;
            }
            (pointer, pixel_bytes(state, layout, arguments))
        }
    };
    Some(vec![Extent { pointer: pointer.into(), bytes, is_pixels: matches!(data, Data::Pixels { .. }) }])
}

/// Zero where the arguments are wrong.
fn pixel_bytes(state: &GlState, layout: PixelLayout, arguments: Arguments) -> usize {
    let unpack = &state.pixels.unpack;
    let image = |(size, dimensions), format, ty| {
        let client = Client::parse(state, format, ty);
        client.and_then(|client| Placement::new(unpack, client, size, dimensions)).map_or(0, |at| at.end())
    };
    match layout {
        PixelLayout::Image { sides, format, ty } => {
            image(arguments.size(sides), arguments.enumerant(format), arguments.enumerant(ty))
        }
        PixelLayout::Bitmap { sides } => image(arguments.size(sides), gl::COLOR_INDEX, gl::BITMAP),
        PixelLayout::Stipple => image(([STIPPLE_SIDE, STIPPLE_SIDE, 1], 2), gl::COLOR_INDEX, gl::BITMAP),
        PixelLayout::Map { count, size } => arguments.count(count) * usize::from(size),
        PixelLayout::Compressed { sides, format, length } => {
            let (size, dimensions) = arguments.size(sides);
            let format = InternalFormat::named(arguments.enumerant(format)).filter(|format| format.is_compressed());
            let at = format.and_then(|format| blocks::Placement::new(unpack, format.natural, size, dimensions).ok());
            at.filter(|at| at.length() <= arguments.count(length)).map_or(0, |at| at.end())
        }
    }
}
