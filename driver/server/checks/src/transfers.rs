//! The verbs that move texels.

use crate::{
    Session,
    buffers::check_bulk,
    fault::{Checked, decline_unless, ensure},
    textures::check_run,
};
use mgpipe_backend::Backend;
use mgpipe_core::{
    Bulk,
    calls::*,
    capabilities::{Features, FormatUsage},
    format::Numeric,
    resource::*,
};

/// Blits and mipmaps can always take an sRGB texture's linear twin: a shader does what the device cannot.
const ANY_TWIN: Features = Features::empty();

fn is_empty(region: &Region) -> bool {
    region.size.contains(&0)
}

fn spans([x0, y0, x1, y1]: [i32; 4]) -> [u32; 2] {
    [x0.abs_diff(x1), y0.abs_diff(y1)]
}

impl Session {
    pub(crate) fn write_texture(&mut self, WriteTexture { region }: &WriteTexture, bytes: Bulk<'_>) -> Checked {
        let (_, size) = self.check_texels(region)?;
        check_bulk(size)?;
        ensure!(bytes.len() as u64 == size, "{:?} texels take {size} bytes, not {}", region.size, bytes.len());
        if !is_empty(region) {
            self.backend.write_texture(region, bytes)?;
        }
        Ok(())
    }

    pub(crate) fn read_texture(&mut self, ReadTexture { region, reply }: &ReadTexture) -> Checked {
        let bytes = self.check_texels(region).and_then(|(shape, size)| {
            check_bulk(size)?;
            ensure!(!shape.format.is_compressed(), "{:?} is compressed", shape.format);
            let mut bytes = vec![0; size as usize];
            if !is_empty(region) {
                self.backend.read_texture(region, &mut bytes)?;
            }
            Ok(bytes)
        });
        self.outbox.answer("read_texture", *reply, bytes)
    }

    pub(crate) fn copy_buffer_to_texture(&mut self, call: &CopyBufferToTexture) -> Checked {
        self.check_buffer_image(&call.source, &call.target)?;
        if !is_empty(&call.target) {
            self.backend.copy_buffer_to_texture(call)?;
        }
        Ok(())
    }

    pub(crate) fn copy_texture_to_buffer(&mut self, call: &CopyTextureToBuffer) -> Checked {
        self.check_buffer_image(&call.target, &call.source)?;
        if !is_empty(&call.source) {
            self.backend.copy_texture_to_buffer(call)?;
        }
        Ok(())
    }

    pub(crate) fn copy_texture(&mut self, call: &CopyTexture) -> Checked {
        let source = self.check_region(&call.source)?;
        let target = self.objects.textures.get(call.target)?.shape;
        let (from, to) = (source.format, target.format);
        let are_colors = (from.aspects() | to.aspects()) == Aspects::COLOR;
        let is_alike = from == to || (are_colors && from.info().block_bytes == to.info().block_bytes);
        ensure!(is_alike, "{from:?} cannot be copied to {to:?}");
        ensure!(source.samples == target.samples, "{} samples cannot be copied to {}", source.samples, target.samples);
        self.check_region(&call.target_region(from, &target))?;
        if !is_empty(&call.source) {
            self.backend.copy_texture(call)?;
        }
        Ok(())
    }

    pub(crate) fn blit(&mut self, call: &Blit) -> Checked {
        let Blit { source, target, aspects, .. } = *call;
        let source_samples = self.check_image(&source, ANY_TWIN)?.samples;
        let target_samples = self.check_image(&target, ANY_TWIN)?.samples;
        ensure!(source.layers == 1 && target.layers == 1, "an image has several layers");
        let (from, to) = (source.format, target.format);
        ensure!((from.aspects() & to.aspects()).contains(aspects), "{from:?} and {to:?} do not share {aspects:?}");
        if aspects == Aspects::COLOR {
            let class = |numeric| matches!(numeric, Numeric::Uint | Numeric::Sint).then_some(numeric);
            ensure!(class(from.info().numeric) == class(to.info().numeric), "{from:?} does not convert to {to:?}");
        }

        let (source_spans, target_spans) = (spans(call.source_corners), spans(call.target_corners));
        let may_scale = target_samples == 1 && (source_samples == 1 || aspects == Aspects::COLOR);
        decline_unless!(
            may_scale || source_spans == target_spans,
            "{aspects:?} cannot be scaled from {source_samples} samples to {target_samples}"
        );
        decline_unless!(
            source_samples == 1 || target_samples == 1 || source_samples == target_samples,
            "{source_samples} samples cannot become {target_samples}"
        );
        if call.sample != 0 {
            self.need_if(true, Features::SAMPLE_BLIT)?;
            let (fewer, more) = (source_samples.min(target_samples), source_samples.max(target_samples));
            let is_plain = source_spans == target_spans && source.texture != target.texture;
            ensure!(
                is_plain && fewer == 1 && more > 1 && call.sample <= more,
                "sample {} cannot be copied",
                call.sample - 1
            );
        }
        self.need_format(to, FormatUsage::ATTACHMENT)?;
        self.need_if(call.clamp != Clamp::None, Features::CLAMPED_BLIT)?;
        if !aspects.is_empty() && !source_spans.contains(&0) && !target_spans.contains(&0) {
            self.backend.blit(call)?;
        }
        Ok(())
    }

    pub(crate) fn generate_mipmaps(&mut self, call: &GenerateMipmaps) -> Checked {
        let GenerateMipmaps { texture, first_layer, layers, base_level, last_level, format, .. } = *call;
        let shape = self.objects.textures.get(texture)?.shape;
        ensure!(base_level <= last_level, "level {base_level} comes after {last_level}");
        check_run("levels", last_level, 1u32, shape.levels.into())?;
        ensure!(!format.is_compressed(), "{format:?} is compressed");
        self.check_reinterpretation(&shape, format, ANY_TWIN)?;
        // A volume's slices blend with one another, so its levels are rebuilt whole.
        let (first_layer, layers) = if shape.target == Target::Volume { (0, 1) } else { (first_layer, layers) };
        check_run("layers", first_layer, layers, shape.size[2])?;
        if base_level < last_level {
            self.backend.generate_mipmaps(&GenerateMipmaps { first_layer, layers, ..*call })?;
        }
        Ok(())
    }

    pub(crate) fn invalidate_image(&mut self, call: &InvalidateImage) -> Checked {
        self.check_image(&call.image, ANY_TWIN)?;
        let aspects = call.aspects & call.image.format.aspects();
        if !aspects.is_empty() {
            self.backend.invalidate_image(&InvalidateImage { aspects, ..*call });
        }
        Ok(())
    }

    /// Checks a region whose texels travel as bytes. Gives its texture's shape, and its size when tightly packed.
    fn check_texels(&self, region: &Region) -> Checked<(TextureShape, u64)> {
        let shape @ TextureShape { format, samples, .. } = self.check_region(region)?;
        ensure!(samples == 1, "{:?} has {samples} samples", region.texture);
        ensure!(format.aspects().contains(region.aspect.into()), "{format:?} has no {:?}", region.aspect);
        Ok((shape, format.transfer_size(region.aspect, region.size).unwrap_or(u64::MAX)))
    }

    fn check_buffer_image(&self, image: &BufferImage, region: &Region) -> Checked {
        let BufferImage { buffer, offset, row_bytes, slice_bytes } = *image;
        let format = self.check_texels(region)?.0.format;
        ensure!(region.aspect == Aspect::Color && !format.is_compressed(), "{format:?} is not uncompressed colour");
        let texel = format.info().block_bytes;
        let is_aligned = [offset, row_bytes, slice_bytes].iter().all(|bytes| bytes.is_multiple_of(texel));
        ensure!(is_aligned, "{image:?} is not aligned to texels of {texel} bytes");
        if is_empty(region) {
            return self.check_span(buffer, offset, 0);
        }
        let [width, height, depth] = region.size.map(u64::from);
        let row = width * u64::from(texel);
        let slice = (height - 1) * u64::from(row_bytes) + row;
        let are_apart = (height == 1 || row <= row_bytes.into()) && (depth == 1 || slice <= slice_bytes.into());
        ensure!(are_apart, "{:?} texels overlap one another in {image:?}", region.size);
        self.check_span(buffer, offset, (depth - 1) * u64::from(slice_bytes) + slice)
    }
}
