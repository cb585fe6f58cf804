//! `OES_compressed_paletted_texture`. The indices are looked up at once, and the texture is an ordinary one.

use std::ops::RangeInclusive;

use crate::commands::texture::definition::Definition;
use crate::emit::prelude::*;
use crate::state::pixel::client::Client;
use crate::state::pixel::memory::Memory;
use crate::state::pixel::placement::{Pixels, Placement};
use crate::state::pixel::store::Store;
use crate::state::pixel::surface::Image;
use crate::state::texture::target::ImageTarget;

const FORMATS: RangeInclusive<u32> = gl::PALETTE4_RGB8_OES..=gl::PALETTE8_RGB5_A1_OES;

/// The format and type of a palette's entries, in the order of the formats: first with indices of 4 bits, then of 8.
const ENTRIES: [(u32, u32); 5] = [
    (gl::RGB, gl::UNSIGNED_BYTE),
    (gl::RGBA, gl::UNSIGNED_BYTE),
    (gl::RGB, gl::UNSIGNED_SHORT_5_6_5),
    (gl::RGBA, gl::UNSIGNED_SHORT_4_4_4_4),
    (gl::RGBA, gl::UNSIGNED_SHORT_5_5_5_1),
];

/// Those that the context has.
pub fn formats(state: &GlState) -> impl Iterator<Item = u32> {
    FORMATS.filter(|_| state.has(ext::OES_compressed_paletted_texture))
}

pub fn is_format(state: &GlState, name: u32) -> bool {
    formats(state).any(|format| format == name)
}

/// `glCompressedTexImage2D`. The data has the palette, and then the levels from 0 to `-level`.
pub fn define(
    ctx: &mut Context,
    at: ImageTarget,
    level: i32,
    name: u32,
    size: [u32; 3],
    border: i32,
    length: usize,
    data: In<u8>,
) -> Result {
    at.face_or_proxy(2)?;
    let number = (name - FORMATS.start()) as usize;
    let ((format, ty), bits) = (ENTRIES[number % ENTRIES.len()], 4 << (number / ENTRIES.len()));
    let client = Client::parse(&ctx.state, format, ty)?;
    let stored = client.internal_format(&ctx.state, format)?;
    require(border == 0, InvalidOperation("a compressed image has no border"))?;
    let levels = level.checked_neg().and_then(|last| u8::try_from(last).ok());
    let last = levels.filter(|&last| last < at.target.chain_length(size));
    let last = last.ok_or(InvalidValue("the level is above zero, or asks for more levels than the size has"))?;
    let definition = |level: u8| {
        let size = if level == 0 { size } else { at.target.shrunk(size, level) };
        let definition = Definition::new(&ctx.state, at, level.into(), Image::new(size, format, stored), 0)?;
        definition.check_size(&ctx.state).map(|()| definition)
    };
    let definitions = (0..=last).map(definition).collect::<Result<Vec<_>>>()?;

    let texels = |definition: &Definition| definition.image.size[0] as usize * definition.image.size[1] as usize;
    let (entry, level_bytes) = (client.layout.bytes(), |it: &Definition| (texels(it) * bits).div_ceil(8));
    let needed = (entry << bits) + definitions.iter().map(level_bytes).sum::<usize>();
    require(length == needed, InvalidValue("the length is not that of the palette and the levels"))?;
    // SAFETY: the command reads `length` bytes.
    let memory = unsafe { Memory::source(&ctx.state, data, length, 1) }?;
    let bytes = memory.map(|memory| memory.read(ctx, 0, length)).transpose()?;

    let mut start = entry << bits;
    for definition in definitions {
        let look_up = |bytes: &[u8]| {
            let index = |texel: usize| match bits {
                8 => bytes[start + texel],
                _ => bytes[start + texel / 2] >> (4 - 4 * (texel % 2)) & 0xf,
            };
            let colors =
                (0..texels(&definition)).flat_map(|texel| &bytes[entry * usize::from(index(texel))..][..entry]);
            colors.copied().collect::<Vec<_>>()
        };
        let (colors, at) =
            (bytes.as_deref().map(look_up), Placement::new(&Store::TIGHT, client, definition.image.size, 2)?);
        start += level_bytes(&definition);
        if let Some((sub_image, ())) = definition.define(ctx, |_| Ok(()))? {
            sub_image.write_pixels(ctx, colors.as_deref().map(|colors| Pixels { memory: Memory::Read(colors), at }))?;
        }
    }
    Ok(())
}
