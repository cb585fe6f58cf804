//! Views of textures and buffers.

use crate::{
    Session,
    contexts::forget_all,
    fault::{Checked, decline_unless, ensure},
    textures::{check_run, fits_target},
};
use mgpipe_backend::{Backend, Dirty, Scalar, State, TextureSlot};
use mgpipe_core::{
    Handle,
    calls::*,
    capabilities::{Extras, Features, FormatUsage},
    kind,
    resource::*,
};

pub(crate) struct View {
    parent: Parent,
    /// `None` for a view of a buffer.
    pub target: Option<Target>,
    scalar: Scalar,
    is_multisampled: bool,
    is_depth: bool,
    /// Whether a texture slot may hold it.
    pub is_sampled: bool,
    /// Whether an image slot may hold it.
    pub is_storage: bool,
}

#[derive(Clone, Copy)]
enum Parent {
    Texture(Handle<kind::Texture>),
    Buffer(Handle<kind::Buffer>),
}

impl View {
    /// Whether this is the type of view that a shader has declared.
    #[inline]
    pub fn suits(&self, slot: &TextureSlot) -> bool {
        (self.target, self.scalar, self.is_multisampled) == (slot.target, slot.scalar, slot.is_multisampled)
            && (self.is_depth || !slot.is_shadow)
    }
}

/// Whether a texture of one target can be seen as another.
fn can_view(texture: Target, view: Target) -> bool {
    match view {
        Target::Volume => texture == Target::Volume,
        Target::Plane | Target::PlaneArray => texture != Target::Volume,
        Target::Cube | Target::CubeArray => matches!(texture, Target::PlaneArray | Target::Cube | Target::CubeArray),
    }
}

impl Session {
    pub(crate) fn create_texture_view(&mut self, call: &CreateTextureView) -> Checked {
        self.create(call.view, |session| {
            let TextureView { texture, target, format, aspect, levels, swizzle, .. } = call.state;
            let shape = session.check_view(&call.state)?;
            session.backend.create_texture_view(call)?;
            session.objects.textures.get_mut(texture)?.views += 1;
            Ok(View {
                parent: Parent::Texture(texture),
                target: Some(target),
                scalar: Scalar::of(format, aspect),
                is_multisampled: shape.samples > 1,
                is_sampled: !call.state.is_slice_of(&shape),
                is_depth: aspect == Aspect::Depth,
                is_storage: shape.usage.contains(TextureUsage::STORAGE)
                    && session.capabilities.supports(format, FormatUsage::STORAGE)
                    && (levels, swizzle) == (1, IDENTITY),
            })
        })
    }

    pub(crate) fn create_buffer_view(&mut self, call: &CreateBufferView) -> Checked {
        self.create(call.view, |session| {
            let CreateBufferView { range: BufferRange { buffer, offset, size }, format, .. } = *call;
            session.check_range(&call.range)?;
            session.need(Features::BUFFER_VIEW)?;
            session.need_format(format, FormatUsage::BUFFER_VIEW)?;
            let limits = &session.capabilities.limits;
            let (alignment, texel) = (limits.buffer_view_alignment, format.info().block_bytes);
            ensure!(offset.is_multiple_of(alignment), "offset {offset} is not a multiple of {alignment}");
            let (texels, most) = (size / texel, limits.buffer_view_texels);
            decline_unless!((1..=most).contains(&texels), "{texels} texels are outside the device's 1 to {most}");

            let range = BufferRange { buffer, offset, size: texels * texel };
            session.backend.create_buffer_view(&CreateBufferView { range, ..*call })?;
            session.objects.buffers.get_mut(buffer)?.dependents += 1;
            Ok(View {
                parent: Parent::Buffer(buffer),
                target: None,
                scalar: Scalar::of(format, Aspect::Color),
                is_multisampled: false,
                is_sampled: true,
                is_depth: false,
                is_storage: session.capabilities.supports(format, FormatUsage::STORAGE),
            })
        })
    }

    pub(crate) fn destroy_view(&mut self, &DestroyView { view }: &DestroyView) -> Checked {
        let Some(View { parent, .. }) = self.objects.remove(view)? else { return Ok(()) };
        match parent {
            Parent::Texture(texture) => self.objects.textures.get_mut(texture)?.views -= 1,
            Parent::Buffer(buffer) => self.objects.buffers.get_mut(buffer)?.dependents -= 1,
        }
        self.unbind(|context| {
            let State { textures, images, .. } = &mut context.state;
            forget_all(textures, |slot| slot.view == view, Dirty::TEXTURES)
                | forget_all(images, |&slot| slot == view, Dirty::IMAGES)
        });
        self.backend.destroy_view(view);
        Ok(())
    }

    fn check_view(&self, view: &TextureView) -> Checked<TextureShape> {
        let TextureView { texture, first_layer, layers, target, format, aspect, first_level, levels, .. } = *view;
        let shape = self.objects.textures.get(texture)?.shape;
        let [width, height, depth] = shape.size;
        check_run("levels", first_level, levels, shape.levels.into())?;
        let is_slice = view.is_slice_of(&shape) && shape.usage.contains(TextureUsage::STORAGE) && levels == 1;
        let all_layers = match shape.target {
            Target::Volume if is_slice => shape.level_size(first_level)[2],
            Target::Volume => 1,
            _ => depth,
        };
        check_run("layers", first_layer, layers, all_layers)?;
        ensure!(
            (is_slice || can_view(shape.target, target)) && fits_target(target, [width, height, layers.into()]),
            "{layers} layers of a {:?} texture of {:?} cannot be seen as a {target:?}",
            shape.target,
            shape.size
        );
        decline_unless!(
            !is_slice || self.capabilities.has_extras(Extras::SLICE_IMAGES),
            "the device has no views of slices"
        );
        ensure!(format.aspects().contains(aspect.into()), "{format:?} has no {aspect:?}");
        let is_cube = matches!(target, Target::Cube | Target::CubeArray);
        let may_be_cube = shape.target != Target::PlaneArray || shape.usage.contains(TextureUsage::REINTERPRET);
        decline_unless!(!is_cube || (shape.samples == 1 && may_be_cube), "this array cannot be seen as a cube");
        self.check_reinterpretation(&shape, format, Features::SRGB_DECODE_CONTROL)?;
        self.need_format(format, FormatUsage::TEXTURE)?;
        self.need_if(target == Target::CubeArray, Features::CUBE_ARRAY)?;
        self.need_if(target == Target::PlaneArray && shape.samples > 1, Features::MULTISAMPLE_ARRAY)?;
        // An image slot can take one layer on any device that has images.
        let is_whole = target == shape.target && u32::from(layers) == all_layers;
        self.need_if(!is_whole && !shape.usage.contains(TextureUsage::STORAGE), Features::TEXTURE_VIEW)?;
        Ok(shape)
    }
}
