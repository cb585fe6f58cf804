//! Textures: their names, and the units that they are bound to.
//!
//! [`define`] and [`write`](mod@write) fill a texture's images, [`object`] finds those a place in the pipe's immutable
//! textures, and [`sampling`] turns the bound ones into views and samplers at a draw.

pub mod alias;
mod border;
pub mod buffer;
pub mod clear;
pub mod copy;
pub mod define;
pub mod direct;
pub mod emulation;
pub mod image_unit;
pub mod mipmap;
pub mod object;
pub mod parameter;
pub mod read;
pub mod sampler;
pub mod sampling;
mod target;
pub mod write;

use std::cell::RefCell;

use mgpipe_core::limits::{IMAGES, TEXTURES};
use mgpipe_core::state::TextureBinding;
pub use object::Texture;
pub use sampler::Sampler;
pub use sampling::{Slot, emit};
pub use target::{ImageTarget, TextureTarget};

use crate::framebuffer;
pub use crate::pixel::Scalar;
use crate::pixel::{Image, InternalFormat};
use crate::prelude::*;

/// A share group's textures and samplers.
#[derive(Default)]
pub struct Shared {
    pub textures: Names<Texture>,
    pub samplers: Names<Sampler>,
    objects: RefCell<sampling::Objects>,
}

#[derive(Clone)]
pub struct Unit {
    /// By target.
    pub textures: [Object<Texture>; TextureTarget::ALL.len()],
    pub sampler: Option<Object<Sampler>>,
    /// The compatibility profile adds this to the sampler's own.
    pub lod_bias: f32,
}

/// A context's texture units.
pub struct State {
    pub units: Vec<Unit>,
    pub active: usize,
    image_units: Vec<image_unit::Unit>,
    /// Counts changes of storage, so that the emitter can tell when it has caused one.
    moves: u64,
    /// What the program in use samples, by the pipe's slot.
    pub slots: Vec<Slot>,
    /// What a change of texture makes stale. Fixed function adds the program, which depends on the formats.
    pub stale: Dirty,
    /// What the program in use must do for its textures.
    pub emulations: emulation::Emulations,
    /// The textures named zero.
    defaults: Unit,
    /// By target and level, the images that proxies were last asked about.
    proxies: Vec<((TextureTarget, u8), Image)>,
    /// The emitter's list, kept so that a draw allocates nothing.
    bindings: Vec<TextureBinding>,
}

impl State {
    pub fn new(features: Features) -> Self {
        let textures = TextureTarget::ALL.map(|target| Object::new(0, Texture::new(target, features)));
        let defaults = Unit { textures, sampler: None, lod_bias: 0.0 };
        Self {
            units: vec![defaults.clone(); TEXTURES],
            active: 0,
            image_units: vec![image_unit::Unit::default(); IMAGES],
            moves: 0,
            slots: Vec::new(),
            stale: Dirty::TEXTURES,
            emulations: Default::default(),
            defaults,
            proxies: Vec::new(),
            bindings: Vec::new(),
        }
    }

    /// The texture named zero.
    pub fn default_texture(&self, target: TextureTarget) -> Object<Texture> {
        self.defaults.textures[target as usize].clone()
    }
}

/// `GL_MAX_COMBINED_TEXTURE_IMAGE_UNITS`.
pub fn unit_count(ctx: &Context) -> usize {
    (ctx.limits().combined_textures as usize).min(TEXTURES)
}

/// The active unit's texture.
#[inline]
pub fn bound(ctx: &Context, target: TextureTarget) -> Object<Texture> {
    ctx.textures.units[ctx.textures.active].textures[target as usize].clone()
}

/// The texture that a command names directly.
pub fn named(ctx: &Context, name: u32) -> Result<Object<Texture>> {
    ctx.shared.textures.textures.get(name).ok_or(InvalidOperation("no texture has this name"))
}

/// Call this when a texture or a sampler has changed in a way that a shader could see.
fn sampling_changed(ctx: &mut Context) {
    ctx.dirty |= ctx.textures.stale;
    ctx.connection.invalidate(Dirty::TEXTURES);
}

/// Call this when an image has been defined, or has moved.
pub fn storage_changed(ctx: &mut Context, texture: &mut Texture) {
    ctx.textures.moves += 1;
    texture.sampled.forget_views();
    sampling_changed(ctx);
    framebuffer::images_changed(ctx);
}

fn bound_name(ctx: &Context, target: TextureTarget) -> u32 {
    ctx.textures.units[ctx.textures.active].textures[target as usize].name()
}

/// The compressed formats that GL counts as fit for general use.
fn general_compressed_formats(ctx: &Context) -> Vec<u32> {
    let is_listed = |format: &&InternalFormat| {
        let is_special =
            format.natural.is_srgb() || format.natural.is_astc() || format.base.channels()[..3].contains(&false);
        format.is_compressed() && ctx.has(format.textures) && (ctx.has(ES) || !is_special)
    };
    InternalFormat::all().filter(is_listed).map(|format| format.name).collect()
}

state_table! {
    pub fn state(ctx) {
        TEXTURE_BINDING_2D => bound_name(ctx, TextureTarget::Plane),
        ACTIVE_TEXTURE => gl::TEXTURE0 + ctx.textures.active as u32,
        TEXTURE_BINDING_CUBE_MAP => bound_name(ctx, TextureTarget::Cube),
        TEXTURE_BINDING_3D if target::VOLUMES => bound_name(ctx, TextureTarget::Volume),
        TEXTURE_BINDING_2D_ARRAY if NOT_ES_2 => bound_name(ctx, TextureTarget::PlaneArray),
        TEXTURE_BINDING_1D if DESKTOP => bound_name(ctx, TextureTarget::Line),
        TEXTURE_BINDING_1D_ARRAY if DESKTOP => bound_name(ctx, TextureTarget::LineArray),
        TEXTURE_BINDING_RECTANGLE if DESKTOP => bound_name(ctx, TextureTarget::Rectangle),
        TEXTURE_BINDING_2D_MULTISAMPLE if target::MULTISAMPLE => bound_name(ctx, TextureTarget::Multisample),
        TEXTURE_BINDING_2D_MULTISAMPLE_ARRAY if target::MULTISAMPLE_ARRAYS => {
            bound_name(ctx, TextureTarget::MultisampleArray)
        },
        TEXTURE_BINDING_CUBE_MAP_ARRAY if target::CUBE_ARRAYS => bound_name(ctx, TextureTarget::CubeArray),
        TEXTURE_BINDING_BUFFER if target::BUFFERS => bound_name(ctx, TextureTarget::Buffer),
        TEXTURE_BUFFER_DATA_STORE_BINDING if ext::ARB_texture_buffer_object => {
            bound(ctx, TextureTarget::Buffer).borrow().buffer.buffer_name()
        },
        TEXTURE_BUFFER_FORMAT_ARB if ext::ARB_texture_buffer_object => {
            bound(ctx, TextureTarget::Buffer).borrow().buffer.format_name(ctx.api)
        },
        TEXTURE_BINDING_EXTERNAL_OES if target::EXTERNAL => bound_name(ctx, TextureTarget::External),
        SAMPLER_BINDING if NOT_ES_2 => name_of(&ctx.textures.units[ctx.textures.active].sampler),
        MAX_COMBINED_TEXTURE_IMAGE_UNITS => unit_count(ctx),
        MAX_TEXTURE_SIZE => ctx.limits().texture_size,
        MAX_RECTANGLE_TEXTURE_SIZE if DESKTOP => ctx.limits().texture_size,
        MAX_CUBE_MAP_TEXTURE_SIZE => ctx.limits().cube_size,
        MAX_3D_TEXTURE_SIZE if target::VOLUMES => ctx.limits().volume_size,
        MAX_ARRAY_TEXTURE_LAYERS if NOT_ES_2 => ctx.limits().array_layers,
        MAX_TEXTURE_BUFFER_SIZE if target::BUFFERS => ctx.limits().buffer_view_texels,
        TEXTURE_BUFFER_OFFSET_ALIGNMENT if target::BUFFERS => ctx.limits().buffer_view_alignment,
        MAX_TEXTURE_LOD_BIAS if NOT_ES_2 => ctx.limits().lod_bias,
        MAX_TEXTURE_MAX_ANISOTROPY if ext::EXT_texture_filter_anisotropic => ctx.limits().anisotropy,
        NUM_COMPRESSED_TEXTURE_FORMATS => general_compressed_formats(ctx).len(),
        COMPRESSED_TEXTURE_FORMATS => general_compressed_formats(ctx),
    }
}

#[doc(alias = "glGenTextures")]
pub fn generate(ctx: &mut Context, names: &mut [u32]) {
    ctx.shared.textures.textures.generate(names);
}

#[doc(alias = "glIsTexture")]
pub fn is_texture(ctx: &mut Context, name: u32) -> bool {
    ctx.shared.textures.textures.get(name).is_some()
}

#[doc(alias = "glDeleteTextures")]
pub fn delete(ctx: &mut Context, names: &[u32]) {
    for &name in names {
        let Some(texture) = ctx.shared.textures.textures.remove(name) else { continue };
        let target = texture.borrow().target;
        let default = ctx.textures.default_texture(target);
        for unit in ctx.textures.units.iter_mut().filter(|unit| unit.textures[target as usize] == texture) {
            unit.textures[target as usize] = default.clone();
            ctx.dirty |= ctx.textures.stale;
        }
        for unit in ctx.textures.image_units.iter_mut().filter(|unit| unit.holds(&texture)) {
            *unit = image_unit::Unit::default();
            ctx.dirty |= Dirty::TEXTURES;
        }
        framebuffer::detach(ctx, |attachment| attachment.is_of(&texture));
    }
}

#[doc(alias = "glActiveTexture")]
pub fn set_active(ctx: &mut Context, unit: u32) -> Result {
    let unit = unit.wrapping_sub(gl::TEXTURE0) as usize;
    require(unit < unit_count(ctx), InvalidEnum("there is no such texture unit"))?;
    ctx.textures.active = unit;
    Ok(())
}

#[doc(alias = "glBindTexture")]
pub fn bind(ctx: &mut Context, target: TextureTarget, name: u32) -> Result {
    let unit = ctx.textures.active;
    if ctx.textures.units[unit].textures[target as usize].answers_to(name) {
        return Ok(());
    }
    let texture =
        match ctx.shared.textures.textures.get_or_make(name, !ctx.has(CORE), || Texture::new(target, ctx.features)) {
            Some(texture) => texture,
            None if name == 0 => ctx.textures.default_texture(target),
            None => return Err(InvalidOperation("the name is not from glGenTextures")),
        };
    require(texture.borrow().target == target, InvalidOperation("the texture has another target"))?;
    ctx.textures.units[unit].textures[target as usize] = texture;
    ctx.dirty |= ctx.textures.stale;
    Ok(())
}

#[doc(alias = "glPrioritizeTextures")]
pub fn prioritize(ctx: &mut Context, count: usize, names: In<u32>, priorities: In<f32>) -> Result {
    for (&name, priority) in names.slice(count)?.iter().zip(priorities.slice(count)?) {
        if let Some(texture) = ctx.shared.textures.textures.get(name) {
            texture.borrow_mut().parameters.priority = priority.clamp(0.0, 1.0);
        }
    }
    Ok(())
}

/// Every texture is resident, so the list of those that are not is left alone.
#[doc(alias = "glAreTexturesResident")]
pub fn are_resident(ctx: &mut Context, count: usize, names: In<u32>, _residences: Out<u8>) -> Result<bool> {
    let are_textures = names.slice(count)?.iter().all(|&name| ctx.shared.textures.textures.is_taken(name));
    require(are_textures, InvalidValue("no texture has this name")).map(|()| true)
}
