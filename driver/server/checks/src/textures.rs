//! Textures, and the checks on the regions and images that name their parts.

use crate::{
    Session,
    contexts::forget_all,
    fault::{Checked, decline_unless, ensure},
};
use mgpipe_backend::{Backend, Dirty};
use mgpipe_core::{
    Format, Handle,
    calls::*,
    capabilities::{Features, FormatUsage},
    kind,
    resource::*,
};
use std::slice;

pub(crate) struct Texture {
    pub shape: TextureShape,
    /// The views that must go first.
    pub views: u32,
    /// Whether it lies in opaque memory.
    pub is_placed: bool,
}

/// The bytes in all levels and samples of a texture whose sides are within a device's limits.
fn memory_bytes(shape: &TextureShape) -> u64 {
    let level_bytes = |level| shape.format.transfer_size(Aspect::Color, shape.level_size(level)).unwrap_or(u64::MAX);
    (0..shape.levels).map(level_bytes).fold(0, u64::saturating_add).saturating_mul(shape.samples.into())
}

/// Whether a texture or a view of this target may have this size.
pub(crate) fn fits_target(target: Target, [width, height, layers]: [u32; 3]) -> bool {
    match target {
        Target::Plane => layers == 1,
        Target::PlaneArray | Target::Volume => true,
        Target::Cube => width == height && layers == 6,
        Target::CubeArray => width == height && layers.is_multiple_of(6),
    }
}

/// Checks that `count` things from `first`, and at least one, lie among a texture's `total`.
pub(crate) fn check_run(things: &str, first: impl Into<u32>, count: impl Into<u32>, total: u32) -> Checked {
    let (first, count) = (first.into(), count.into());
    let fits = count > 0 && first.checked_add(count).is_some_and(|end| end <= total);
    ensure!(fits, "{count} {things} from {first} are not among the texture's {total}");
    Ok(())
}

fn check_shape(shape: &TextureShape) -> Checked {
    let TextureShape { size: size @ [width, height, depth], target, format, levels, samples, .. } = *shape;
    ensure!(!size.contains(&0) && fits_target(target, size), "a {target:?} texture cannot have the size {size:?}");
    let longest = width.max(height).max(if target == Target::Volume { depth } else { 1 });
    ensure!((1..=longest.ilog2() + 1).contains(&levels.into()), "the size {size:?} cannot have {levels} levels");
    let may_multisample =
        levels == 1 && matches!(target, Target::Plane | Target::PlaneArray) && !format.is_compressed();
    ensure!(
        samples == 1 || (samples.is_power_of_two() && may_multisample),
        "a {target:?} texture of {format:?} with {levels} levels cannot have {samples} samples"
    );
    Ok(())
}

impl Session {
    pub(crate) fn create_texture(&mut self, call: &CreateTexture) -> Checked {
        self.add_texture(call.texture, call.shape, false, |session| Ok(session.backend.create_texture(call)?))
    }

    /// Gives `texture` to what `make` has the back end make, once the shape is known to be possible.
    pub(crate) fn add_texture(
        &mut self,
        texture: Handle<kind::Texture>,
        shape: TextureShape,
        is_placed: bool,
        make: impl FnOnce(&mut Self) -> Checked,
    ) -> Checked {
        check_shape(&shape)?;
        self.create(texture, |session| {
            session.check_shape_support(&shape)?;
            session.with_memory(memory_bytes(&shape), make)?;
            Ok(Texture { shape, views: 0, is_placed })
        })
    }

    pub(crate) fn destroy_texture(&mut self, &DestroyTexture { texture }: &DestroyTexture) -> Checked {
        let views = self.objects.textures.find(texture)?.map_or(0, |texture| texture.views);
        ensure!(views == 0, "{texture:?} still has {views} views");
        let Some(Texture { shape, .. }) = self.objects.remove(texture)? else { return Ok(()) };
        self.unbind(|context| {
            let framebuffer = &mut context.state.framebuffer;
            let holds = |image: &Image| image.texture == texture;
            forget_all(&mut framebuffer.colors, holds, Dirty::FRAMEBUFFER)
                | forget_all(slice::from_mut(&mut framebuffer.depth_stencil), holds, Dirty::FRAMEBUFFER)
        });
        self.objects.release_memory(memory_bytes(&shape));
        self.backend.destroy_texture(texture);
        Ok(())
    }

    fn check_shape_support(&self, shape: &TextureShape) -> Checked {
        let TextureShape { size, target, format, samples, usage, .. } = *shape;
        let limits = &self.capabilities.limits;
        let largest = match target {
            Target::Plane | Target::PlaneArray => [limits.texture_size, limits.texture_size, limits.array_layers],
            Target::Cube | Target::CubeArray => [limits.cube_size, limits.cube_size, limits.array_layers],
            Target::Volume => [limits.volume_size; 3],
        };
        let fits = size.iter().zip(largest).all(|(&side, limit)| side <= limit);
        decline_unless!(fits, "a {target:?} texture of {size:?} is past the device's limit of {largest:?}");
        self.need_if(target == Target::CubeArray, Features::CUBE_ARRAY)?;
        self.need_if(target == Target::PlaneArray && samples > 1, Features::MULTISAMPLE_ARRAY)?;

        let support = self.capabilities.format(format);
        let is_storable = support.usage.intersects(FormatUsage::TEXTURE | FormatUsage::ATTACHMENT);
        decline_unless!(is_storable, "the device has no textures of {format:?}");
        decline_unless!(
            samples == 1 || support.sample_counts & samples != 0,
            "{format:?} cannot have {samples} samples"
        );
        if target == Target::Volume {
            self.need_format(format, FormatUsage::VOLUME)?;
        }
        self.need_if(usage.contains(TextureUsage::STORAGE), Features::COMPUTE)
    }

    /// Declines a use that the device cannot make of a format.
    pub(crate) fn need_format(&self, format: Format, usage: FormatUsage) -> Checked {
        decline_unless!(self.capabilities.supports(format, usage), "the device lacks {usage:?} for {format:?}");
        Ok(())
    }

    /// Checks that a view or an image may read a texture's bits as `format`. `twin` allows an sRGB format's linear twin.
    pub(crate) fn check_reinterpretation(&self, shape: &TextureShape, format: Format, twin: Features) -> Checked {
        let own = shape.format;
        if format == own || (format == own.linear() && self.capabilities.has(twin)) {
            return Ok(());
        }
        let layout = |format: Format| (format.aspects(), format.info().block_bytes, format.info().block);
        let is_alike = own.aspects() == Aspects::COLOR && layout(format) == layout(own);
        let is_allowed = format.linear() == own.linear() || shape.usage.contains(TextureUsage::REINTERPRET);
        ensure!(is_alike && is_allowed, "a texture of {own:?} cannot be seen as {format:?}");
        self.need_if(!shape.usage.contains(TextureUsage::STORAGE), Features::TEXTURE_VIEW)
    }

    /// Checks that a region lies inside its texture, on whole blocks. Gives the texture's shape.
    pub(crate) fn check_region(&self, region: &Region) -> Checked<TextureShape> {
        let Region { texture, origin, size, level, .. } = *region;
        let shape = self.objects.textures.get(texture)?.shape;
        check_run("levels", level, 1u32, shape.levels.into())?;
        let sides = shape.level_size(level);
        let [block_width, block_height] = shape.format.info().block;
        for (axis, block) in [block_width, block_height, 1].into_iter().enumerate() {
            let end = origin[axis].saturating_add(size[axis]);
            ensure!(
                end <= sides[axis],
                "{size:?} texels at {origin:?} leave level {level} of {texture:?}, of {sides:?}"
            );
            let is_whole = origin[axis].is_multiple_of(block) && (end.is_multiple_of(block) || end == sides[axis]);
            ensure!(is_whole, "{size:?} texels at {origin:?} split blocks of {:?}", shape.format);
        }
        Ok(shape)
    }

    /// Checks that an image lies inside its texture. Gives the texture's shape.
    pub(crate) fn check_image(&self, image: &Image, twin: Features) -> Checked<TextureShape> {
        let shape = self.objects.textures.get(image.texture)?.shape;
        check_run("levels", image.level, 1u32, shape.levels.into())?;
        check_run("layers", image.first_layer, image.layers, shape.level_size(image.level)[2])?;
        self.check_reinterpretation(&shape, image.format, twin)?;
        Ok(shape)
    }
}
