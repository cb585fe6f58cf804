//! The blits and mipmaps that Vulkan's transfer commands do exactly. The layer above draws the rest.

use super::transfer::Side;
use crate::{Vulkan, translate};
use ash::vk::{self, FormatFeatureFlags as Feature};
use mgpipe_backend::{Failure, Result};
use mgpipe_core::{
    Format,
    calls::{Blit, GenerateMipmaps},
    format::Numeric,
    resource::{Aspects, Filter, IDENTITY, Image, Target},
};

fn require(condition: bool, otherwise: &'static str) -> Result {
    if condition { Ok(()) } else { Err(Failure::unsupported(otherwise)) }
}

fn side(image: &Image, [x0, y0, x1, y1]: [i32; 4]) -> Side {
    Side {
        texture: image.texture,
        level: image.level,
        origin: [x0.min(x1) as u32, y0.min(y1) as u32, image.first_layer.into()],
        size: [x0.abs_diff(x1), y0.abs_diff(y1), 1],
    }
}

impl Vulkan {
    pub(crate) fn blit_directly(&mut self, call: &Blit) -> Result {
        let (source, target) = (self.textures[call.source.texture].shape, self.textures[call.target.texture].shape);
        let (from, to) = (side(&call.source, call.source_corners), side(&call.target, call.target_corners));
        let [x0, y0, x1, y1] = call.source_corners;
        let mirrors = [x1 < x0, y1 < y0];
        let is_scaled = from.size != to.size;
        let is_plain = !is_scaled && mirrors == [false; 2] && call.source.format == call.target.format;
        let is_whole = call.aspects == source.format.aspects() && call.aspects == target.format.aspects();
        require(call.aspects != Aspects::COLOR || call.swizzle == IDENTITY, "a blit that swizzles")?;
        self.recorder.pace()?;

        if is_plain && is_whole && source.samples == target.samples {
            return self.copy_texels(from, to, call.aspects);
        }
        require((source.format, target.format) == (call.source.format, call.target.format), "a blit between views")?;
        require(target.samples == 1, "a blit onto a multisample image")?;
        if source.samples > 1 {
            require(is_plain, "a resolve that mirrors, scales or converts")?;
            return match call.aspects {
                Aspects::COLOR => self.resolve_color(from, to),
                _ => self.resolve_depth_stencil(call, from, to),
            };
        }
        // lavapipe 22 writes such a blit to the wrong slice.
        require(target.target != Target::Volume, "a blit into a volume")?;
        require(is_whole, "a blit of only depth or only stencil")?;
        let filter = if is_scaled && call.aspects == Aspects::COLOR { call.filter } else { Filter::Nearest };
        self.check_blit(source.format, target.format, filter)?;
        self.record_blit(from, to, call.aspects, mirrors, filter)
    }

    fn check_blit(&self, source: Format, target: Format, filter: Filter) -> Result {
        let integer_kind = |format: Format| Some(format.info().numeric).filter(|_| format.is_integer());
        let filtering = if filter == Filter::Linear { Feature::SAMPLED_IMAGE_FILTER_LINEAR } else { Feature::empty() };
        require(self.device.supports(source, Feature::BLIT_SRC | filtering), "a blit from this format")?;
        require(self.device.supports(target, Feature::BLIT_DST), "a blit to this format")?;
        let kinds: [Option<Numeric>; 2] = [source, target].map(integer_kind);
        require(kinds[0] == kinds[1], "a blit between kinds of number")?;
        require(source.aspects() == Aspects::COLOR || source == target, "a blit between depth formats")
    }

    fn record_blit(&mut self, from: Side, to: Side, aspects: Aspects, mirrors: [bool; 2], filter: Filter) -> Result {
        let (commands, source, target) = self.ready_pair(from, to, aspects)?;
        let [mut start, mut end] = source.place.corners();
        if mirrors[0] {
            std::mem::swap(&mut start.x, &mut end.x);
        }
        if mirrors[1] {
            std::mem::swap(&mut start.y, &mut end.y);
        }
        let region = [vk::ImageBlit {
            src_subresource: source.place.layers,
            src_offsets: [start, end],
            dst_subresource: target.place.layers,
            dst_offsets: target.place.corners(),
        }];
        let filter = translate::filter(filter);
        // SAFETY: the command buffer is outside a pass, both sides are ready, and their formats can be blitted.
        unsafe {
            self.device.cmd_blit_image(
                commands,
                source.image,
                source.layout,
                target.image,
                target.layout,
                &region,
                filter,
            )
        };
        Ok(())
    }

    fn resolve_color(&mut self, from: Side, to: Side) -> Result {
        let target = self.textures[to.texture].shape;
        require(!target.format.is_integer(), "a resolve of integers, for which Vulkan may pick any sample")?;
        require(target.target != Target::Volume, "a resolve into a volume")?;
        let (commands, source, target) = self.ready_pair(from, to, Aspects::COLOR)?;
        let region = [vk::ImageResolve {
            src_subresource: source.place.layers,
            src_offset: source.place.offset,
            dst_subresource: target.place.layers,
            dst_offset: target.place.offset,
            extent: source.place.extent,
        }];
        // SAFETY: the command buffer is outside a pass, both sides are ready, and they have one format.
        unsafe {
            self.device.cmd_resolve_image(commands, source.image, source.layout, target.image, target.layout, &region)
        };
        Ok(())
    }

    pub(crate) fn blit_mipmaps(&mut self, call: &GenerateMipmaps) -> Result {
        let shape = self.textures[call.texture].shape;
        require(call.format == shape.format, "mipmaps of a view")?;
        require(shape.format.aspects() == Aspects::COLOR, "mipmaps of depth")?;
        self.check_blit(shape.format, shape.format, Filter::Linear)?;
        self.recorder.pace()?;
        let side = |level| {
            let [width, height, depth] = shape.level_size(level);
            let (z, depth) =
                if shape.target == Target::Volume { (0, depth) } else { (call.first_layer.into(), call.layers.into()) };
            Side { texture: call.texture, level, origin: [0, 0, z], size: [width, height, depth] }
        };
        (call.base_level..call.last_level).try_for_each(|level| {
            self.record_blit(side(level), side(level + 1), Aspects::COLOR, [false; 2], Filter::Linear)
        })
    }
}
