//! From a surface to a program's pixels. All but a copy into a pixel buffer wait for the GPU.

use mgpipe_core::capabilities::FormatUsage;
use mgpipe_core::format::Numeric;
use mgpipe_core::limits::BULK_BYTES;
use mgpipe_core::resource::{Aspect, Channel, IDENTITY};
use mgpipe_core::{Bulk, Format};
use mgpipe_pixels::{Component, Conversion, Layout, Rows, Texel, blocks};

use super::surface::each_aspect;
use super::{mirrored, read_ahead, upload};
use crate::emit::buffer::{mirror, persistent};
use crate::emit::context::Lock;
use crate::emit::prelude::*;
use crate::emit::sync;
use crate::state::pixel::client::{Class, Client};
use crate::state::pixel::format::Base;
use crate::state::pixel::memory::Memory;
use crate::state::pixel::placement::{Pixels, Placement};
use crate::state::pixel::store::Store;
use crate::state::pixel::surface::{Block, Storage, Surface, byte_size};

/// Which command reads, as each has rules of its own.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reader {
    /// Transfer operations apply, and luminance is the sum of the colours.
    Framebuffer {
        clamps: bool,
    },
    Texture,
    /// Gives what a shader would see, for an upload that follows.
    Copy,
}

impl Reader {
    fn swizzle(self, base: Base, aspect: Aspect) -> [Channel; 4] {
        let missing = [Channel::Zero, Channel::Zero, Channel::Zero, Channel::One];
        match (aspect, self) {
            (Aspect::Color, Self::Copy) => base.sampled(),
            (Aspect::Color, _) => {
                std::array::from_fn(|at| if base.channels()[at] { IDENTITY[at] } else { missing[at] })
            }
            _ => IDENTITY,
        }
    }
}

/// Reads the box at `origin` into `pixels`, which the caller has checked.
pub fn pixels(ctx: &mut Context, surface: &Surface, origin: [u32; 3], pixels: &Pixels, reader: Reader) -> Result {
    read(ctx, surface, origin, pixels, reader)?;
    let has_waited = reader != Reader::Copy && matches!(pixels.memory, Memory::Write(_));
    if has_waited { sync::update_maps(ctx) } else { Ok(()) }
}

fn read(ctx: &mut Context, surface: &Surface, origin: [u32; 3], pixels: &Pixels, reader: Reader) -> Result {
    let block = Block { origin, size: pixels.at.size };
    let (surface, block) = match surface.samples() {
        1 => (surface.clone(), block),
        _ => (surface.extract(ctx, block)?, Block::whole(block.size)),
    };
    let (at, client, base) = (pixels.at.tight(), pixels.at.client, surface.format.base);
    let reads_framebuffer = matches!(reader, Reader::Framebuffer { .. });
    let has_operations = reads_framebuffer && ctx.state.pixels.operations.affect(client.class);
    let sums = reads_framebuffer && client.layout.has(Component::Luminance);
    let is_in_range =
        matches!(surface.stored.info().numeric, Numeric::Unorm | Numeric::Srgb) && !has_operations && !sums;
    let clamps = reader == Reader::Framebuffer { clamps: true } && client.class == Class::Color && !is_in_range;
    let is_plain = !(has_operations || sums || clamps);
    if is_plain && client.class.aspects() == Aspect::Color.into() && into_buffer(ctx, &surface, block, pixels, reader)?
    {
        return Ok(());
    }

    // The surface keeps its storage alive, and only a copy goes on to use other objects.
    let lock = if reader == Reader::Copy { Lock::Keep } else { Lock::Release };
    let (start, length) = (pixels.at.start(), pixels.at.end() - pixels.at.start());
    if is_plain
        && client.class.aspects() == Aspect::Color.into()
        && pixels.at.is_tight()
        && !surface.stored.is_compressed()
    {
        let swizzle = surface.simplified(reader.swizzle(base, Aspect::Color));
        let copy =
            |ctx: &mut Context, texels: Bulk| pixels.memory.write(ctx, start, length, true, |to| texels.copy_to(to));
        if Conversion::new(Layout::of(surface.stored, Aspect::Color), client.layout, swizzle).is_copy()
            && let Some(outcome) = mirrored::read(ctx, &surface, block, lock, copy)
        {
            return outcome;
        }
    }
    let mut parts = [None, None];
    for (part, aspect) in parts.iter_mut().zip(each_aspect(client.class.aspects())) {
        let texels = match reads_framebuffer && client.class != Class::DepthStencil {
            true => read_ahead::texels(ctx, &surface, block, aspect)?,
            false => texels_with(ctx, &surface, block, aspect, lock)?,
        };
        *part = Some((aspect, texels));
    }
    let operations = has_operations.then(|| ctx.state.pixels.operations.clone());
    let adjust = |texels: &mut [Texel]| {
        for texel in texels {
            operations.iter().for_each(|operations| operations.apply(client.class, texel));
            if clamps {
                *texel = texel.map(|value| value.clamp(0.0, 1.0));
            }
            if sums {
                texel[0] = (texel[0] + texel[1] + texel[2]).min(if clamps { 1.0 } else { f64::INFINITY });
            }
        }
    };
    let convert = |target: &mut [u8], to: Placement| {
        let [width, count, _] = at.size.map(|side| side as usize);
        for (aspect, texels) in parts.iter().flatten() {
            let layout = Layout::of(surface.stored, *aspect);
            let conversion = Conversion::new(layout, client.layout, reader.swizzle(base, *aspect));
            let rows = Rows { width, count, strides: [width * layout.bytes(), to.row_bytes] };
            // Depth and stencil are adjusted once, when both are in place.
            let is_plain = is_plain || (*aspect, client.class) == (Aspect::Depth, Class::DepthStencil);
            for (slice, source) in texels.chunks_exact(rows.strides[0] * count).enumerate() {
                match is_plain {
                    true => conversion.convert(source, &mut target[slice * to.slice_bytes..], rows),
                    false => conversion.convert_with(source, &mut target[slice * to.slice_bytes..], rows, &adjust),
                }
            }
        }
    };
    pixels.memory.write(ctx, start, length, pixels.at.is_tight(), |target| {
        if !pixels.at.is_bitmap() {
            return convert(target, pixels.at);
        }
        let mut indices = vec![0; at.end()];
        convert(&mut indices, at);
        for ((byte, bit), index) in pixels.at.bits().zip(indices) {
            target[byte] = if index & 1 == 1 { target[byte] | bit } else { target[byte] & !bit };
        }
    })
}

/// Has the GPU write colour to a pixel buffer, if it can: directly, or through a blit to the usual 8-bit layouts.
fn into_buffer(ctx: &mut Context, surface: &Surface, block: Block, pixels: &Pixels, reader: Reader) -> Result<bool> {
    let Some((buffer, target)) = pixels.in_buffer().filter(|_| !surface.stored.is_compressed()) else {
        return Ok(false);
    };
    let swizzle = surface.simplified(reader.swizzle(surface.format.base, Aspect::Color));
    let is_copy = |format, swizzle| {
        Conversion::new(Layout::of(format, Aspect::Color), pixels.at.client.layout, swizzle).is_copy()
    };
    let orders = [IDENTITY, [Channel::Blue, Channel::Green, Channel::Red, Channel::Alpha]];
    let can_blit = block.size[2] == 1 && surface.can(&ctx.state, FormatUsage::ATTACHMENT);
    let scratch;
    let source = if is_copy(surface.stored, swizzle) {
        surface.region(block, Aspect::Color)
    } else if let Some(order) = orders.into_iter().find(|&order| can_blit && is_copy(Format::Rgba8Unorm, order)) {
        scratch = Surface::scratch(ctx, surface.format, Format::Rgba8Unorm, [block.size[0], block.size[1]])?;
        let blit = surface.clone().advanced(block.origin[2]).blit_to(block, &scratch, [0, 0], false);
        ctx.connection.pipe.blit(&calls::Blit { swizzle: order.map(|channel| swizzle[channel as usize]), ..blit });
        scratch.region(Block::whole(block.size), Aspect::Color)
    } else {
        return Ok(false);
    };
    let (mut buffer, range) = (buffer.borrow_mut(), pixels.range_from(&target));
    persistent::send_changes(&mut ctx.connection, &mut buffer, range.clone());
    ctx.connection.pipe.copy_texture_to_buffer(&calls::CopyTextureToBuffer { source, target });
    mirror::send_ahead(ctx, &mut buffer, range, true);
    Ok(true)
}

/// One aspect of a box of single-sampled texels, tightly packed in [`Layout::of`] the stored format.
pub fn texels(ctx: &mut Context, surface: &Surface, block: Block, aspect: Aspect) -> Result<Vec<u8>> {
    texels_with(ctx, surface, block, aspect, Lock::Keep)
}

/// As [`texels`], with a choice of what becomes of the lock during the wait.
pub fn texels_with(ctx: &mut Context, surface: &Surface, block: Block, aspect: Aspect, lock: Lock) -> Result<Vec<u8>> {
    if surface.stored.is_compressed() {
        return decompress(ctx, surface, block);
    }
    if aspect == Aspect::Color
        && let Some(texels) = mirrored::read(ctx, surface, block, lock, |_, texels| texels.to_vec())
    {
        return Ok(texels);
    }
    let mut texels = Vec::new();
    for piece in block.pieces(surface.stored, aspect, BULK_BYTES) {
        let reply = ctx.state.device.inbox.expect_reply(byte_size(surface.stored, aspect, piece.size));
        ctx.connection
            .pipe
            .read_texture(&calls::ReadTexture { region: surface.region(piece, aspect), reply: reply.slot() });
        match ctx.wait_for_reply(reply, lock)? {
            bytes if texels.is_empty() => texels = bytes,
            bytes => texels.extend(bytes),
        }
    }
    Ok(texels)
}

fn decompress(ctx: &mut Context, surface: &Surface, Block { origin: [x, y, z], size }: Block) -> Result<Vec<u8>> {
    let ([width, height, _], texel_bytes) = (surface.level_size(), Layout::of(surface.stored, Aspect::Color).bytes());
    let row_bytes = width as usize * texel_bytes;
    let (mut slice, mut texels) = (vec![0; row_bytes * height as usize], Vec::new());
    for z in z..z + size[2] {
        let encoded = compressed(ctx, surface, Block { origin: [0, 0, z], size: [width, height, 1] })?;
        blocks::decode(surface.stored, &encoded, [width as usize, height as usize], &mut slice);
        for row in slice.chunks_exact(row_bytes).skip(y as usize).take(size[1] as usize) {
            texels.extend(&row[x as usize * texel_bytes..][..size[0] as usize * texel_bytes]);
        }
    }
    Ok(texels)
}

/// The tightly packed blocks of a box in a compressed image.
pub fn compressed(ctx: &mut Context, surface: &Surface, block: Block) -> Result<Vec<u8>> {
    let format = surface.format.natural;
    if surface.stored != format {
        let kept = surface.blocks.as_ref().ok_or(InvalidOperation("the image's blocks were not kept"))?.borrow();
        return Ok(upload::block_rows(format, surface.level_size(), block)
            .flat_map(|row| &kept[row])
            .copied()
            .collect());
    }
    // The pipe reads no compressed texture, but copies its blocks to texels of their size.
    let plain = if format.info().block_bytes == 8 { Format::Rg32Uint } else { Format::Rgba32Uint };
    let [width, height] = [0, 1].map(|axis| block.size[axis].div_ceil(format.info().block[axis]));
    let scratch = Surface::new(Storage::plane(ctx, plain, [width, height], 1)?, 0, 0, surface.format);
    let (mut bytes, [x, y, z]) = (Vec::new(), block.origin);
    for z in z..z + block.size[2] {
        surface.copy_to(ctx, Block { origin: [x, y, z], size: [block.size[0], block.size[1], 1] }, &scratch, [0; 3]);
        bytes.extend(texels(ctx, &scratch, Block::whole([width, height, 1]), Aspect::Color)?);
    }
    Ok(bytes)
}

/// Pixels that the driver holds for a moment, in a form that loses nothing.
pub struct Held {
    bytes: Vec<u8>,
    at: Placement,
}

impl Held {
    /// Reads a box of `surface`, with colour as a shader would see it.
    pub fn read(ctx: &mut Context, surface: &Surface, block: Block, class: Class) -> Result<Self> {
        let (client_format, ty) = match class {
            Class::Color | Class::ColorIndex => (gl::RGBA, gl::FLOAT),
            Class::Integer => (gl::RGBA_INTEGER, surface.format.component_type()),
            Class::Depth => (gl::DEPTH_COMPONENT, gl::FLOAT),
            Class::Stencil => (gl::STENCIL_INDEX, gl::UNSIGNED_BYTE),
            Class::DepthStencil => (gl::DEPTH_STENCIL, gl::FLOAT_32_UNSIGNED_INT_24_8_REV),
        };
        let at = Placement::new(&Store::TIGHT, Client::parse(&ctx.state, client_format, ty)?, block.size, 3)?;
        let mut bytes = vec![0; at.end()];
        pixels(ctx, surface, block.origin, &Pixels { memory: Memory::writable(&mut bytes), at }, Reader::Copy)?;
        Ok(Self { bytes, at })
    }

    pub fn texels(&self) -> impl Iterator<Item = Texel> {
        let layout = self.at.client.layout;
        self.bytes.chunks_exact(layout.bytes()).map(move |pixel| {
            let mut texel = [Texel::default()];
            layout.decode(pixel, &mut texel);
            texel[0]
        })
    }

    pub fn pixels(&self) -> Pixels<'_> {
        Pixels { memory: Memory::Read(&self.bytes), at: self.at }
    }
}
