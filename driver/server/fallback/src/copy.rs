//! Copies of bits, between textures and to and from buffers.

use crate::{
    Direct, Fallback,
    blit::unscaled,
    objects::{image, plane},
    pass::{Canvas, Lookup},
    texels::{band_bytes, bands, whole},
};
use mgpipe_backend::{Failure, Result};
use mgpipe_core::{calls::*, capabilities::FormatUsage, resource::*};
use std::array;

fn overlaps(call: &CopyTexture) -> bool {
    let Region { texture, level, origin, size, .. } = call.source;
    (texture, level) == (call.target, call.target_level)
        && (0..3).all(|axis| origin[axis].abs_diff(call.target_origin[axis]) < size[axis])
}

/// The runs of a buffer that hold a band of `region`: one, or one a row if there are gaps between them.
fn runs(
    image: &BufferImage,
    region: &Region,
    band: &Region,
    texel_bytes: u32,
) -> impl Iterator<Item = BufferRange> + use<> {
    let BufferImage { buffer, offset, row_bytes, slice_bytes } = *image;
    let start =
        offset + (band.origin[2] - region.origin[2]) * slice_bytes + (band.origin[1] - region.origin[1]) * row_bytes;
    let (row, rows) = (band.size[0] * texel_bytes, band.size[1]);
    let (size, count) = if row == row_bytes { (row * rows, 1) } else { (row, rows) };
    (0..count).map(move |index| BufferRange { buffer, offset: start + index * row_bytes, size })
}

impl Fallback {
    pub(crate) fn copy_any(&mut self, call: &CopyTexture) -> Result {
        let (source, target) = (self.shapes[call.source.texture], self.shapes[call.target]);
        if overlaps(call) {
            return self.copy_through_scratch(call, &source);
        }
        // A shader cannot see a block's bits, so a back end offers only compressed formats that it can copy.
        if source.format.is_compressed() {
            return self.inner.copy_texture(call);
        }
        if self.try_direct(Direct::DIRECT_COPY, |inner| inner.copy_texture(call))? {
            return Ok(());
        }
        if source.format.linear() == target.format.linear() && self.supports(target.format, FormatUsage::ATTACHMENT) {
            self.copy_by_blits(call, &source)
        } else if source.format.aspects() != Aspects::COLOR {
            Err(Failure::unsupported(format!("{:?} can be neither copied nor drawn to", source.format)))
        } else if source.samples == 1 {
            self.copy_by_cpu(call, &source, &target)
        } else {
            self.copy_by_samples(call, &source, &target)
        }
    }

    fn copy_through_scratch(&mut self, call: &CopyTexture, shape: &TextureShape) -> Result {
        self.count("fallback.scratch");
        let size = call.source.size;
        let target = match shape.target {
            Target::Cube | Target::CubeArray => Target::PlaneArray,
            same => same,
        };
        self.with_scratch(TextureShape { size, target, levels: 1, ..*shape }, |layer, scratch| {
            layer.copy_any(&CopyTexture { target: scratch, target_origin: [0; 3], target_level: 0, ..*call })?;
            let source = Region { texture: scratch, origin: [0; 3], level: 0, ..call.source };
            layer.copy_any(&CopyTexture { source, ..*call })
        })
    }

    fn copy_by_blits(&mut self, call: &CopyTexture, shape: &TextureShape) -> Result {
        self.count("fallback.copy_by_blit");
        let Region { texture, origin: [x, y, z], size: [width, height, depth], level, .. } = call.source;
        let ([to_x, to_y, to_z], format) = (call.target_origin, shape.format.linear());
        (0..depth).try_for_each(|layer| {
            let (source, target) =
                (image(texture, format, level, z + layer), image(call.target, format, call.target_level, to_z + layer));
            self.blit_any(&unscaled(source, [x, y], target, [to_x, to_y], [width, height]))
        })
    }

    /// Between formats, each sample goes through a single-sampled image of either.
    fn copy_by_samples(&mut self, call: &CopyTexture, source: &TextureShape, target: &TextureShape) -> Result {
        self.count("fallback.copy_by_samples");
        let Region { texture, origin: [x, y, z], size: [width, height, depth], .. } = call.source;
        let ([to_x, to_y, to_z], size) = (call.target_origin, [width, height]);
        let [from, to] = [source.format.linear(), target.format.linear()];
        let canvas =
            |image, x, y| Canvas { image, aspect: Aspect::Color, rectangle: Rectangle { x, y, width, height } };
        self.with_scratch(plane(from, size, 1), |layer, read| {
            layer.with_scratch(plane(to, size, 1), |layer, written| {
                let (read, written) = (image(read, from, 0, 0), image(written, to, 0, 0));
                let between = CopyTexture { source: whole(read, size), target: written.texture, ..Default::default() };
                for (slice, sample) in (0..depth).flat_map(|slice| (0..source.samples).map(move |it| (slice, it))) {
                    let lookup = |image, origin| Lookup {
                        sample: Some(sample),
                        ..Lookup::unscaled(image, Aspect::Color, origin)
                    };
                    layer.paint(canvas(read, 0, 0), &lookup(image(texture, from, 0, z + slice), [x, y]))?;
                    layer.copy_any(&between)?;
                    layer
                        .paint(canvas(image(call.target, to, 0, to_z + slice), to_x, to_y), &lookup(written, [0, 0]))?;
                }
                Ok(())
            })
        })
    }

    fn copy_by_cpu(&mut self, call: &CopyTexture, source: &TextureShape, target: &TextureShape) -> Result {
        self.count("fallback.copy_by_cpu");
        let [block_width, block_height] = target.format.info().block;
        for band in bands(Region { aspect: Aspect::Color, ..call.source }) {
            let mut bytes = vec![0; band_bytes(source.format, &band)];
            self.read_texels(&band, &mut bytes)?;
            let moved =
                |axis: usize| (band.origin[axis] - call.source.origin[axis]) * [block_width, block_height, 1][axis];
            let part = CopyTexture {
                source: band,
                target_origin: array::from_fn(|axis| call.target_origin[axis] + moved(axis)),
                ..*call
            };
            self.inner.write_texture(&part.target_region(source.format, target), bytes.as_slice().into())?;
        }
        Ok(())
    }

    pub(crate) fn copy_from_buffer(&mut self, call: &CopyBufferToTexture) -> Result {
        if self.try_direct(Direct::DIRECT_BUFFER_COPY, |inner| inner.copy_buffer_to_texture(call))? {
            return Ok(());
        }
        self.count("fallback.buffer_copy");
        let format = self.shapes[call.target.texture].format;
        for band in bands(call.target) {
            let mut bytes = Vec::with_capacity(band_bytes(format, &band));
            for run in runs(&call.source, &call.target, &band, format.info().block_bytes) {
                let start = bytes.len();
                bytes.resize(start + run.size as usize, 0);
                self.inner.read_buffer(&run, &mut bytes[start..])?;
            }
            self.inner.write_texture(&band, bytes.as_slice().into())?;
        }
        Ok(())
    }

    pub(crate) fn copy_to_buffer(&mut self, call: &CopyTextureToBuffer) -> Result {
        if self.try_direct(Direct::DIRECT_BUFFER_COPY, |inner| inner.copy_texture_to_buffer(call))? {
            return Ok(());
        }
        self.count("fallback.buffer_copy");
        let format = self.shapes[call.source.texture].format;
        for band in bands(call.source) {
            let mut bytes = vec![0; band_bytes(format, &band)];
            self.read_texels(&band, &mut bytes)?;
            let mut rest = bytes.as_slice();
            for BufferRange { buffer, offset, size } in
                runs(&call.target, &call.source, &band, format.info().block_bytes)
            {
                let (run, after) = rest.split_at(size as usize);
                self.inner.write_buffer(&WriteBuffer { buffer, offset, ..WriteBuffer::default() }, run.into())?;
                rest = after;
            }
        }
        Ok(())
    }
}
