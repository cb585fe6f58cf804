//! Image units: the levels of textures that shaders load from and store to.

use mgpipe_core::Format;
use mgpipe_core::capabilities::FormatUsage;
use mgpipe_core::format::Numeric;
use mgpipe_core::limits::IMAGES;
use mgpipe_core::resource::{IDENTITY, Target, TextureUsage, TextureView};

use super::alias::ViewClass;
use super::sampling::{self, Slot};
use super::{Texture, TextureTarget, direct};
use crate::pixel::{Base, InternalFormat};
use crate::prelude::*;
use crate::tracker;

pub const FEATURE: Features = ext::ARB_shader_image_load_store.or(ES_3_1);

gl_enum! {
    pub enum Access ("unknown access") { Read = READ_ONLY, Write = WRITE_ONLY, Both = READ_WRITE }
}

#[derive(Clone)]
pub struct Unit {
    texture: Option<Object<Texture>>,
    level: u32,
    is_layered: bool,
    layer: u32,
    access: Access,
    format: u32,
}

impl Default for Unit {
    fn default() -> Self {
        Self { texture: None, level: 0, is_layered: false, layer: 0, access: Access::Read, format: gl::R8 }
    }
}

impl Unit {
    pub(super) fn holds(&self, texture: &Object<Texture>) -> bool {
        self.texture.as_ref() == Some(texture)
    }
}

state_table! {
    pub fn indexed_state(ctx, index) {
        IMAGE_BINDING_NAME if FEATURE => unit(ctx, index).map(|unit| name_of(&unit.texture)),
        IMAGE_BINDING_LEVEL if FEATURE => unit(ctx, index).map(|unit| unit.level),
        IMAGE_BINDING_LAYERED if FEATURE => unit(ctx, index).map(|unit| unit.is_layered),
        IMAGE_BINDING_LAYER if FEATURE => unit(ctx, index).map(|unit| unit.layer),
        IMAGE_BINDING_ACCESS if FEATURE => unit(ctx, index).map(|unit| unit.access),
        IMAGE_BINDING_FORMAT if FEATURE => unit(ctx, index).map(|unit| unit.format),
    }
}

fn count(ctx: &Context) -> usize {
    (ctx.limits().combined_images as usize).min(IMAGES)
}

fn unit(ctx: &Context, index: usize) -> Option<&Unit> {
    ctx.textures.image_units[..count(ctx)].get(index)
}

/// The format of this name, if images may have it.
pub fn image_format(name: u32) -> Option<&'static InternalFormat> {
    InternalFormat::named(name).filter(|format| {
        let is_plain = format.base != Base::Rgb && format.numeric() != Numeric::Srgb && name != gl::BGRA8_EXT;
        format.is_sized
            && matches!(ViewClass::of(format), ViewClass::Bits(_))
            && (is_plain || name == gl::R11F_G11F_B10F)
    })
}

#[doc(alias = "glBindImageTexture")]
pub fn bind(
    ctx: &mut Context,
    index: usize,
    name: u32,
    level: u32,
    is_layered: bool,
    layer: u32,
    access: u32,
    format: u32,
) -> Result {
    require(index < count(ctx), InvalidValue("there is no such image unit"))?;
    let access = ctx.parse(access).or(Err(InvalidValue("unknown access")))?;
    image_format(format).ok_or(InvalidValue("images cannot have this format"))?;
    let texture = ctx.shared.textures.textures.get(name);
    require(name == 0 || texture.is_some(), InvalidValue("no texture has this name"))?;
    let is_fixed = |texture: &Object<Texture>| {
        texture.borrow().immutable_levels > 0 || texture.borrow().target == TextureTarget::Buffer
    };
    require(
        !ctx.has(ES) || texture.as_ref().is_none_or(is_fixed),
        InvalidOperation("the texture's format is not immutable"),
    )?;
    ctx.textures.image_units[index] = Unit { texture, level, is_layered, layer, access, format };
    ctx.dirty |= Dirty::TEXTURES;
    Ok(())
}

#[doc(alias = "glBindImageTextures")]
pub fn bind_many(ctx: &mut Context, first: usize, length: usize, names: In<u32>) -> Result {
    direct::bind_each(ctx, [first, length, count(ctx)], names, |ctx, index, name| {
        if name == 0 {
            return bind(ctx, index, 0, 0, false, 0, gl::READ_ONLY, gl::R8);
        }
        let texture = super::named(ctx, name)?;
        let texture = texture.borrow();
        let first = if texture.target == TextureTarget::Buffer {
            texture.buffer.image(ctx)
        } else {
            texture.image(0, 0).cloned()
        };
        let format = first.filter(|image| !image.size.contains(&0)).and_then(|image| image_format(image.format.name));
        let format = format.ok_or(InvalidOperation("the texture's first level cannot be an image"))?;
        bind(ctx, index, name, 0, texture.target.pipe() != Target::Plane, 0, gl::READ_WRITE, format.name)
    })
}

/// None if the unit holds nothing that suits the slot.
fn view(ctx: &mut Context, unit: &Unit, slot: Slot) -> Result<Option<Handle<kind::View>>> {
    let is_usable = |format: &&InternalFormat| {
        format.scalar() == slot.scalar && ctx.device.capabilities.supports(format.natural, FormatUsage::STORAGE)
    };
    let Some((texture, format)) = unit.texture.as_ref().zip(image_format(unit.format).filter(is_usable)) else {
        return Ok(None);
    };
    let (mut texture, format): (_, Format) = (texture.borrow_mut(), format.natural);
    if texture.target == TextureTarget::Buffer || slot.target == TextureTarget::Buffer {
        return if texture.target == slot.target { texture.buffer.image_view(ctx, format) } else { Ok(None) };
    }
    let level = unit.level.min(u8::MAX.into()) as u8;
    let suits = |image: &&crate::pixel::Image| {
        let stored = image.surface.as_ref().map(|surface| surface.stored);
        let is_alike =
            |stored: Format| stored.info().block_bytes == format.info().block_bytes && !stored.is_compressed();
        image.samples == 0 && image.format.base.is_color() && stored.is_some_and(is_alike)
    };
    let Some(image) = texture.image(level, 0).filter(suits).filter(|_| texture.is_level_whole(level)) else {
        return Ok(None);
    };
    let (own, all_layers) = (texture.target.pipe(), texture.target.pipe_size(image.size)[2]);
    let (target, layer, layers) = match own {
        Target::Plane => (own, 0, 1),
        Target::Volume => (own, 0, 1),
        _ if unit.is_layered => (own, 0, all_layers),
        _ => (Target::Plane, unit.layer, 1),
    };
    if target != slot.target.pipe() || layer >= all_layers {
        return Ok(None);
    }
    let reinterprets = if image.format.natural == format { TextureUsage::empty() } else { TextureUsage::REINTERPRET };
    texture.require_usage(ctx, TextureUsage::STORAGE | reinterprets)?;
    let first = texture.gather(ctx, level..=level)?;
    if !first.storage.shape.usage.contains(TextureUsage::STORAGE | reinterprets) {
        return Ok(None);
    }
    let view = TextureView {
        texture: first.storage.handle(),
        first_layer: (first.layer + layer) as u16,
        layers: layers as u16,
        swizzle: IDENTITY,
        target,
        format,
        first_level: first.level,
        levels: 1,
        ..Default::default()
    };
    texture.sampled.view(ctx, &first.storage, view).map(Some)
}

/// Binds the program's images.
pub(super) fn emit(ctx: &mut Context) -> Result {
    let (mut views, length) = ([Handle::NULL; IMAGES], ctx.programs.images.len().min(IMAGES));
    for (index, bound) in views[..length].iter_mut().enumerate() {
        let slot = Slot::new(ctx.programs.images[index].unit, ctx.programs.images[index].texture);
        let unit = unit(ctx, slot.unit.into()).cloned().unwrap_or_default();
        *bound = match view(ctx, &unit, slot)? {
            Some(view) => view,
            None => sampling::stand_in_view(ctx, slot, TextureUsage::STORAGE)?,
        };
    }
    tracker::set_images(ctx, &views[..length]);
    Ok(())
}

/// Records the buffers that the verb just sent may have written through images.
pub fn note_writes(ctx: &Context) {
    let units = ctx.programs.images.iter().filter_map(|slot| unit(ctx, slot.unit.into()));
    for texture in units.filter(|unit| unit.access != Access::Read).filter_map(|unit| unit.texture.as_ref()) {
        texture.borrow().buffer.written_by_device();
    }
}
