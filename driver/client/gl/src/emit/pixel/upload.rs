//! From a program's pixels to a surface.

use std::ops::Range;

use mgpipe_core::Format;
use mgpipe_core::capabilities::FormatUsage;
use mgpipe_core::format::Numeric;
use mgpipe_core::limits::BULK_BYTES;
use mgpipe_core::resource::{Aspect, Channel, IDENTITY};
use mgpipe_pixels::{Conversion, Layout, Rows, Texel, blocks};

use super::surface::each_aspect;
use crate::emit::buffer::persistent;
use crate::emit::prelude::*;
use crate::state::buffer;
use crate::state::pixel::Verbatim;
use crate::state::pixel::placement::{Pixels, Placement};
use crate::state::pixel::surface::{Block, Surface, byte_size};

/// Pixels are converted this many bytes at a time, so that the scratch memory stays small and in the cache.
const PIECE_BYTES: usize = 1 << 20;
/// Less than this is converted here sooner than a scratch image is made.
const SMALLEST_BLITTED: usize = 256 << 10;

/// Writes `pixels` at `origin`, which the caller has checked. It may wait, if they are in a buffer.
pub fn pixels(ctx: &mut Context, surface: &Surface, origin: [u32; 3], pixels: &Pixels) -> Result {
    let block = Block { origin, size: pixels.at.size };
    if surface.format.base.is_color() && !surface.format.is_compressed() && from_buffer(ctx, surface, block, pixels)? {
        return Ok(());
    }
    let (bytes, at) = pixels.read(ctx)?;
    if surface.format.is_compressed() {
        return compress(ctx, surface, block, &bytes, at);
    }
    for aspect in each_aspect(at.client.class.aspects() & surface.format.base.aspects()) {
        let converter = Converter::new(&ctx.state, surface, aspect, &at);
        if converter.is_copy() && at.is_tight() {
            texels(ctx, surface, block, aspect, &bytes);
            continue;
        }
        let mut scratch = std::mem::take(&mut ctx.state.pixels.scratch);
        for piece in block.pieces(surface.stored, aspect, PIECE_BYTES) {
            let part = at.part(std::array::from_fn(|axis| piece.origin[axis] - origin[axis]), piece.size);
            scratch.resize(byte_size(surface.stored, aspect, piece.size), 0);
            converter.convert(&ctx.state, &bytes, part, &mut scratch);
            texels(ctx, surface, piece, aspect, &scratch);
        }
        ctx.state.pixels.scratch = scratch;
    }
    Ok(())
}

/// Has the GPU take colour from a pixel buffer, if it can: directly, or through a blit that swaps red and blue.
fn from_buffer(ctx: &mut Context, surface: &Surface, block: Block, pixels: &Pixels) -> Result<bool> {
    const SWAPPED: [Channel; 4] = [Channel::Blue, Channel::Green, Channel::Red, Channel::Alpha];
    let Some((buffer, source)) = pixels.in_buffer() else { return Ok(false) };
    let converter = Converter::new(&ctx.state, surface, Aspect::Color, &pixels.at);
    let (range, [width, height, depth]) = (pixels.range_from(&source), block.size);
    let swaps = || {
        converter.is_plain()
            && range.len() >= SMALLEST_BLITTED
            && depth == 1
            && surface.stored.linear() == Format::Rgba8Unorm
            && surface.can(&ctx.state, FormatUsage::ATTACHMENT)
            && Conversion::new(pixels.at.client.layout, Layout::of(Format::Rgba8Unorm, Aspect::Color), SWAPPED)
                .is_copy()
    };
    let scratch = match converter.is_copy() {
        true => None,
        false if swaps() => Some(Surface::scratch(ctx, surface.format, Format::Rgba8Unorm, [width, height])?),
        false => return Ok(false),
    };
    persistent::send_changes(&mut ctx.connection, &mut buffer.borrow_mut(), range);
    let whole = Block::whole(block.size);
    let target = scratch.as_ref().map_or(surface.region(block, Aspect::Color), |it| it.region(whole, Aspect::Color));
    ctx.connection.pipe.copy_buffer_to_texture(&calls::CopyBufferToTexture { source, target });
    if let Some(scratch) = scratch {
        let [x, y, z] = block.origin;
        let blit = scratch.blit_to(whole, &surface.clone().advanced(z), [x, y], false);
        ctx.connection.pipe.blit(&calls::Blit { swizzle: SWAPPED, ..blit });
    }
    Ok(true)
}

/// Notes pixels that suit a surface, for [`verbatim`].
pub fn remember(state: &mut GlState, surface: &Surface, at: &Placement) {
    let is_plain = surface.format.base.is_color() && !surface.format.is_compressed() && !state.pixels.unpack.swap_bytes;
    if is_plain && !at.is_bitmap() && Converter::new(state, surface, Aspect::Color, at).is_copy() {
        state.pixels.verbatim = Some(Verbatim { client: at.client, format: surface.format, stored: surface.stored });
    }
}

/// The texels of a box, if they lie tightly in the program's memory in the format that was last remembered.
#[inline]
pub fn verbatim<'a>(
    state: &GlState,
    surface: &Surface,
    block: Block,
    names: [u32; 2],
    data: In<'a, u8>,
) -> Option<&'a [u8]> {
    let (Verbatim { client, format, stored }, store) = (state.pixels.verbatim.as_ref()?, &state.pixels.unpack);
    let [width, height, depth] = block.size.map(|side| side as usize);
    let row_bytes = width * client.layout.bytes();
    let is_alike =
        [client.format, client.ty] == names && std::ptr::eq(*format, surface.format) && *stored == surface.stored;
    let is_tight = store.is_plain() && row_bytes & (store.alignment as usize - 1) == 0;
    let is_own = !data.is_null() && buffer::binding(state, buffer::Target::PixelUnpack).is_none();
    let is_verbatim = is_alike && is_tight && is_own && !state.pixels.operations.affect(client.class);
    let length = row_bytes * height * depth;
    if !is_verbatim || !(1..=BULK_BYTES).contains(&length) {
        return None;
    }
    // SAFETY: no buffer is bound, and the rows are tight, so the box takes `length` bytes.
    unsafe { data.with_length(length) }.slice(length).ok()
}

/// Turns a program's pixels into one aspect of a surface's texels; or, if it is compressed, of its decoded texels.
struct Converter {
    conversion: Conversion,
    texel_bytes: usize,
    has_operations: bool,
    /// The range to keep values in, where the stored format would not.
    range: Option<[f32; 2]>,
}

impl Converter {
    fn new(state: &GlState, surface: &Surface, aspect: Aspect, at: &Placement) -> Self {
        let format = if surface.format.is_compressed() { surface.format.natural } else { surface.stored };
        let layout = Layout::of(format, aspect);
        let range = match aspect {
            _ if format.info().numeric != Numeric::Float => None,
            Aspect::Color => surface.format.range(),
            Aspect::Depth => Some([0.0, 1.0]),
            Aspect::Stencil => None,
        };
        let has_operations = state.pixels.operations.affect(at.client.class);
        let conversion = Conversion::new(at.client.layout, layout, IDENTITY);
        Self { conversion, texel_bytes: layout.bytes(), has_operations, range }
    }

    fn is_plain(&self) -> bool {
        !self.has_operations && self.range.is_none()
    }

    fn is_copy(&self) -> bool {
        self.is_plain() && self.conversion.is_copy()
    }

    /// Fills `texels`, tightly packed.
    fn convert(&self, state: &GlState, bytes: &[u8], at: Placement, texels: &mut [u8]) {
        let [width, count, _] = at.size.map(|side| side as usize);
        let rows = Rows { width, count, strides: [at.row_bytes, width * self.texel_bytes] };
        let adjust = |texels: &mut [Texel]| {
            for texel in texels {
                if self.has_operations {
                    state.pixels.operations.apply(at.client.class, texel);
                }
                if let Some([least, greatest]) = self.range {
                    *texel = texel.map(|value| value.clamp(least.into(), greatest.into()));
                }
            }
        };
        for (slice, target) in texels.chunks_exact_mut(rows.strides[1] * count).enumerate() {
            let source = &bytes[at.start() + slice * at.slice_bytes..];
            match self.is_plain() {
                true => self.conversion.convert(source, target, rows),
                false => self.conversion.convert_with(source, target, rows, &adjust),
            }
        }
    }
}

/// Writes tightly packed texels of the stored format.
pub fn texels(ctx: &mut Context, surface: &Surface, block: Block, aspect: Aspect, mut bytes: &[u8]) {
    for piece in block.pieces(surface.stored, aspect, BULK_BYTES) {
        let sent;
        (sent, bytes) = bytes.split_at(byte_size(surface.stored, aspect, piece.size));
        send(ctx, surface, piece, aspect, sent);
    }
}

/// As [`texels`], for exactly the bytes of a box that one call can carry.
#[inline]
pub fn send(ctx: &mut Context, surface: &Surface, block: Block, aspect: Aspect, bytes: &[u8]) {
    ctx.connection.pipe.write_texture(&calls::WriteTexture { region: surface.region(block, aspect) }, bytes.into());
}

fn compress(ctx: &mut Context, surface: &Surface, block: Block, bytes: &[u8], at: Placement) -> Result {
    let (format, [width, height, depth]) = (surface.format.natural, block.size);
    let converter = Converter::new(&ctx.state, surface, Aspect::Color, &at);
    let mut texels = vec![0; byte_size(blocks::decoded(format), Aspect::Color, [width, height, 1])];
    let mut encoded = vec![0; byte_size(format, Aspect::Color, block.size)];
    for (slice, encoded) in
        (0..depth).zip(encoded.chunks_exact_mut(byte_size(format, Aspect::Color, [width, height, 1])))
    {
        converter.convert(&ctx.state, bytes, at.part([0, 0, slice], [width, height, 1]), &mut texels);
        blocks::encode(format, &texels, [width as usize, height as usize], encoded)
            .ok_or(InvalidOperation("the format takes only blocks"))?;
    }
    compressed(ctx, surface, block, &encoded);
    Ok(())
}

/// The byte ranges, in a whole level's blocks, of each row of blocks in a box.
pub fn block_rows(format: Format, level: [u32; 3], block: Block) -> impl Iterator<Item = Range<usize>> {
    let bytes = move |size| byte_size(format, Aspect::Color, size);
    block.pieces(format, Aspect::Color, 0).map(move |Block { origin: [x, y, z], size }| {
        let start = bytes([level[0], level[1], z]) + bytes([level[0], y, 1]) + bytes([x, 1, 1]);
        start..start + bytes(size)
    })
}

/// Writes the tightly packed blocks of a compressed image, decoding them if the device cannot.
pub fn compressed(ctx: &mut Context, surface: &Surface, block: Block, mut bytes: &[u8]) {
    let format = surface.format.natural;
    if surface.stored == format {
        return texels(ctx, surface, block, Aspect::Color, bytes);
    }
    if let Some(kept) = &surface.blocks {
        let (mut kept, mut rest) = (kept.borrow_mut(), bytes);
        for range in block_rows(format, surface.level_size(), block) {
            kept[range.clone()].copy_from_slice(&rest[..range.len()]);
            rest = &rest[range.len()..];
        }
    }
    let decoded = Layout::of(format, Aspect::Color);
    let conversion = Conversion::new(decoded, Layout::of(surface.stored, Aspect::Color), IDENTITY);
    for slice in 0..block.size[2] {
        let ([x, y, z], [width, height, _]) = (block.origin, block.size);
        // Blocks grow up to eight times as they are decoded.
        for piece in (Block { origin: [x, y, z + slice], size: [width, height, 1] }).pieces(
            format,
            Aspect::Color,
            PIECE_BYTES / 8,
        ) {
            let (encoded, size) = (
                byte_size(format, Aspect::Color, piece.size),
                [piece.size[0], piece.size[1]].map(|side| side as usize),
            );
            let mut plain = vec![0; size[0] * size[1] * decoded.bytes()];
            blocks::decode(format, &bytes[..encoded], size, &mut plain);
            bytes = &bytes[encoded..];
            if !conversion.is_copy() {
                let mut wider = vec![0; byte_size(surface.stored, Aspect::Color, piece.size)];
                conversion.convert(&plain, &mut wider, Rows { width: size[0] * size[1], count: 1, strides: [0; 2] });
                plain = wider;
            }
            texels(ctx, surface, piece, Aspect::Color, &plain);
        }
    }
}
