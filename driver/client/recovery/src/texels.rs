//! The arithmetic of a texture's levels, whose texels are kept tightly packed, one aspect and one sample at a time.

use mgpipe_core::calls::Blit;
use mgpipe_core::resource::{Aspect, Aspects, BufferRange, IDENTITY, Image, Rectangle, Region, Target, TextureShape};
use mgpipe_core::{Format, Handle, kind};

/// The most that one read or write of ours carries, unless a row is longer.
pub const BAND_BYTES: usize = 2 << 20;

pub fn each(aspects: Aspects) -> impl Iterator<Item = Aspect> {
    Aspect::ALL.iter().copied().filter(move |&aspect| aspects.contains(aspect.into()))
}

pub fn bytes(format: Format, aspect: Aspect, size: [u32; 3]) -> usize {
    format.transfer_size(aspect, size).and_then(|bytes| bytes.try_into().ok()).unwrap_or(usize::MAX)
}

/// Cuts a range into pieces that each fit one call.
pub fn pieces(BufferRange { buffer, offset, size }: BufferRange) -> impl Iterator<Item = BufferRange> {
    let piece =
        move |done: u32| BufferRange { buffer, offset: offset + done, size: (size - done).min(BAND_BYTES as u32) };
    (0..size).step_by(BAND_BYTES).map(piece)
}

/// One whole layer of a level.
pub fn layer(texture: Handle<kind::Texture>, shape: &TextureShape, level: u8, aspect: Aspect, z: u32) -> Region {
    let [width, height, _] = shape.level_size(level);
    Region { texture, origin: [0, 0, z], size: [width, height, 1], level, aspect, ..Default::default() }
}

/// Cuts a whole layer into runs of rows that each fit one call.
pub fn bands(format: Format, layer: Region) -> impl Iterator<Item = Region> {
    let ([width, height, _], [_, block_rows]) = (layer.size, format.info().block);
    let rows = (BAND_BYTES / bytes(format, layer.aspect, [width, 1, 1]).max(1)).max(1) as u32 * block_rows;
    let band =
        move |row| Region { origin: [0, row, layer.origin[2]], size: [width, rows.min(height - row), 1], ..layer };
    (0..height).step_by(rows as usize).map(band)
}

/// Where a region's first texel lies among those of its level.
pub fn offset(shape: &TextureShape, &Region { origin: [x, y, z], level, aspect, .. }: &Region) -> usize {
    let [width, height, _] = shape.level_size(level);
    [[width, height, z], [width, y, 1], [x, 1, 1]].into_iter().map(|size| bytes(shape.format, aspect, size)).sum()
}

/// A single-sampled texture for a band of a multisampled one to pass through.
pub fn scratch_shape(format: Format, band: &Region) -> TextureShape {
    TextureShape { size: band.size, target: Target::Plane, format, levels: 1, samples: 1, ..Default::default() }
}

/// All of a scratch texture that has a band's size.
pub fn scratch_region(texture: Handle<kind::Texture>, band: &Region) -> Region {
    Region { texture, origin: [0; 3], level: 0, ..*band }
}

/// Copies one sample of each texel, between a multisampled region and a single-sampled one.
pub fn sample_blit(format: Format, source: &Region, target: &Region, sample: u8) -> Blit {
    let image = |&Region { texture, origin: [.., z], .. }| Image {
        texture,
        first_layer: z as u16,
        layers: 1,
        format: format.linear(),
        ..Default::default()
    };
    let corners = |&Region { origin: [x, y, _], size, .. }| [x, y, x + size[0], y + size[1]].map(|edge| edge as i32);
    Blit {
        source: image(source),
        target: image(target),
        source_corners: corners(source),
        target_corners: corners(target),
        scissor: Rectangle::EVERYTHING,
        swizzle: IDENTITY,
        aspects: source.aspect.into(),
        sample: sample + 1,
        ..Default::default()
    }
}
