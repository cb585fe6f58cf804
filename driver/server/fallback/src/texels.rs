//! Texels on their way to and from the CPU.

use crate::{
    Direct, Fallback,
    objects::{image, plane},
    pass::{Canvas, Lookup},
};
use mgpipe_backend::{Result, Scalar};
use mgpipe_core::{Bulk, Format, calls::CopyTexture, resource::*};
use mgpipe_pixels::{Conversion, Layout, Rows};

/// The texels handled at once. At 16 bytes each, they stay well within one transfer's limit.
const BAND_TEXELS: u32 = 1 << 18;

/// A region as runs of whole rows within one layer, in the order that its texels travel.
pub(crate) fn bands(region: Region) -> impl Iterator<Item = Region> {
    bands_of(region, BAND_TEXELS)
}

/// The same, with about this many texels in each.
pub(crate) fn bands_of(region: Region, texels: u32) -> impl Iterator<Item = Region> {
    let ([x, y, z], [width, height, depth]) = (region.origin, region.size);
    // A multiple of the height of any compressed block.
    let rows = (texels / width).max(1).next_multiple_of(4);
    (z..z + depth).flat_map(move |z| {
        let band = move |row| Region { origin: [x, y + row, z], size: [width, rows.min(height - row), 1], ..region };
        (0..height).step_by(rows as usize).map(band)
    })
}

/// The bytes in a band's texels.
pub(crate) fn band_bytes(format: Format, band: &Region) -> usize {
    (band.size[0] * band.size[1] * format.transfer_bytes(band.aspect)) as usize
}

/// All of a scratch image of this size.
pub(crate) fn whole(scratch: Image, [width, height]: [u32; 2]) -> Region {
    Region { texture: scratch.texture, size: [width, height, 1], ..Region::default() }
}

/// Converts `count` tightly packed texels, where depth or stencil on one side is red on the other.
fn convert(from: (Format, Aspect), source: &[u8], to: (Format, Aspect), target: &mut [u8], count: usize) {
    // A conversion keeps stencil in its second channel.
    let swizzle = match (from.1, to.1) {
        (Aspect::Stencil, _) => [Channel::Green; 4],
        (_, Aspect::Stencil) => [Channel::Red; 4],
        _ => IDENTITY,
    };
    let rows = Rows { width: count, count: 1, strides: [source.len(), target.len()] };
    Conversion::new(Layout::of(from.0, from.1), Layout::of(to.0, to.1), swizzle).convert(source, target, rows);
}

/// The integer format whose texels are as large as those of a colour format that a shader sees as floats.
fn integer_twin(format: Format) -> Option<Format> {
    let twins = [Format::R8Uint, Format::R16Uint, Format::R32Uint, Format::Rg32Uint, Format::Rgba32Uint];
    let twin = twins.into_iter().find(|twin| twin.info().block_bytes == format.info().block_bytes);
    twin.filter(|_| format.aspects() == Aspects::COLOR && !format.is_integer())
}

impl Fallback {
    pub(crate) fn read_texels(&mut self, region: &Region, mut bytes: &mut [u8]) -> Result {
        if self.try_direct(Direct::DIRECT_READ, |inner| inner.read_texture(region, bytes))? {
            return Ok(());
        }
        self.count("fallback.read");
        let format = self.shapes[region.texture].format;
        for band in bands(*region) {
            let ([x, y, z], [width, height, _]) = (band.origin, band.size);
            let lookup = Lookup::unscaled(image(band.texture, format.linear(), band.level, z), band.aspect, [x, y]);
            let (part, rest) = bytes.split_at_mut(band_bytes(format, &band));
            if !self.read_as_integers(&band, part)? {
                self.look_up_texels(&lookup, [width, height], part)?;
            }
            bytes = rest;
        }
        Ok(())
    }

    /// Reads a band through a copy of its bits, if the device can make one. As floats, some would be lost: the least
    /// signed-normalised value, and a NaN's payload.
    fn read_as_integers(&mut self, band: &Region, bytes: &mut [u8]) -> Result<bool> {
        let Some(twin) = integer_twin(self.shapes[band.texture].format) else { return Ok(false) };
        let size = [band.size[0], band.size[1]];
        let mut is_copied = false;
        self.with_scratch(plane(twin, size, 1), |layer, target| {
            let call = CopyTexture { source: *band, target, ..Default::default() };
            is_copied = layer.try_direct(Direct::DIRECT_COPY, |inner| inner.copy_texture(&call))?;
            if is_copied { layer.read_texels(&whole(image(target, twin, 0, 0), size), bytes) } else { Ok(()) }
        })?;
        Ok(is_copied)
    }

    /// Fills `bytes` with what a draw of this size would look up, in the source's own format.
    pub(crate) fn look_up_texels(
        &mut self,
        lookup: &Lookup,
        size @ [width, height]: [u32; 2],
        bytes: &mut [u8],
    ) -> Result {
        let count = (width * height) as usize;
        let mut bits = vec![0; count * 16];
        self.with_scratch(plane(Format::Rgba32Uint, size, 1), |layer, scratch| {
            let image = image(scratch, Format::Rgba32Uint, 0, 0);
            layer.paint(
                Canvas { image, aspect: Aspect::Color, rectangle: Rectangle { x: 0, y: 0, width, height } },
                lookup,
            )?;
            layer.inner.read_texture(&whole(image, size), &mut bits)
        })?;
        let wide = match Scalar::of(lookup.image.format, lookup.aspect) {
            Scalar::Uint => Format::Rgba32Uint,
            Scalar::Sint => Format::Rgba32Sint,
            Scalar::Float | Scalar::Double => Format::Rgba32Float,
        };
        convert((wide, Aspect::Color), &bits, (lookup.image.format, lookup.aspect), bytes, count);
        Ok(())
    }

    pub(crate) fn write_texels(&mut self, region: &Region, bytes: Bulk<'_>) -> Result {
        if region.aspect == Aspect::Color {
            return self.inner.write_texture(region, bytes);
        }
        if self.try_direct(Direct::DIRECT_DEPTH_WRITE, |inner| inner.write_texture(region, bytes))? {
            return Ok(());
        }
        self.count("fallback.depth_write");
        let (format, aspect) = (self.shapes[region.texture].format, region.aspect);
        let carrier = if aspect == Aspect::Depth { Format::R32Float } else { Format::R8Uint };
        let bytes = bytes.to_vec();
        let mut rest = bytes.as_slice();
        for band in bands(*region) {
            let ([x, y, z], [width, height, _]) = (band.origin, band.size);
            let (part, after) = rest.split_at(band_bytes(format, &band));
            rest = after;
            let count = (width * height) as usize;
            let mut colors = vec![0; count * carrier.info().block_bytes as usize];
            convert((format, aspect), part, (carrier, Aspect::Color), &mut colors, count);
            self.with_scratch(plane(carrier, [width, height], 1), |layer, scratch| {
                let scratch = image(scratch, carrier, 0, 0);
                layer.inner.write_texture(&whole(scratch, [width, height]), colors.as_slice().into())?;
                let rectangle = Rectangle { x, y, width, height };
                let canvas = Canvas { image: image(band.texture, format, band.level, z), aspect, rectangle };
                layer.paint(canvas, &Lookup::unscaled(scratch, Aspect::Color, [0, 0]))
            })?;
        }
        Ok(())
    }
}
