//! Mipmaps of formats that a device cannot filter, blit or draw to.

use crate::{
    Direct, Fallback,
    blit::each,
    objects::image,
    pass::{Canvas, Lookup},
    texels::{band_bytes, bands},
};
use mgpipe_backend::Result;
use mgpipe_core::{
    calls::GenerateMipmaps,
    capabilities::{Features, FormatUsage},
    resource::*,
};

impl Fallback {
    pub(crate) fn generate_any(&mut self, call: &GenerateMipmaps) -> Result {
        let shape = self.shapes[call.texture];
        let has_format =
            call.format == shape.format || self.has(Features::SRGB_DECODE_CONTROL | Features::SRGB_WRITE_CONTROL);
        if has_format && self.try_direct(Direct::DIRECT_MIPMAPS, |inner| inner.generate_mipmaps(call))? {
            return Ok(());
        }
        self.count("fallback.mipmaps");
        for level in call.base_level + 1..=call.last_level {
            let (larger, size) = (shape.level_size(level - 1), shape.level_size(level));
            let scale = [0, 1, 2].map(|axis| larger[axis] as f32 / size[axis] as f32);
            let (first, layers) = if shape.target == Target::Volume {
                (0, size[2])
            } else {
                (call.first_layer.into(), call.layers.into())
            };
            for aspect in each(call.format.aspects()) {
                let (origin, size) = ([0, 0, first], [size[0], size[1], layers]);
                let region = Region { texture: call.texture, origin, size, level, aspect, ..Region::default() };
                bands(region).try_for_each(|band| self.shrink(call, &band, scale))?;
            }
        }
        Ok(())
    }

    /// Fills a band from the level before, which is `scale` times as large.
    fn shrink(&mut self, call: &GenerateMipmaps, band: &Region, scale: [f32; 3]) -> Result {
        let Region { texture, origin: [x, y, z], size: [width, height, _], level, aspect, .. } = *band;
        let lookup = Lookup {
            start: [x as f32 * scale[0], y as f32 * scale[1]],
            axes: [[scale[0], 0.0], [0.0, scale[1]]],
            depth: (z as f32 + 0.5) * scale[2],
            filter: Filter::Linear,
            ..Lookup::unscaled(image(texture, call.format, level - 1, z), aspect, [0, 0])
        };
        if self.supports(call.format, FormatUsage::ATTACHMENT) {
            let rectangle = Rectangle { x, y, width, height };
            return self.paint(Canvas { image: image(texture, call.format, level, z), aspect, rectangle }, &lookup);
        }
        let mut bytes = vec![0; band_bytes(call.format, band)];
        self.look_up_texels(&lookup, [width, height], &mut bytes)?;
        self.write_texels(band, bytes.as_slice().into())
    }
}
