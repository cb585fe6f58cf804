//! `glTexParameter`, and the queries of textures and their levels.

use mgpipe_core::Format;
use mgpipe_core::resource::{Aspect, Channel};

use super::sampler::{Border, UNKNOWN, either};
use super::{bound, image_unit, sampler};
use crate::emit::framebuffer::images_changed;
use crate::emit::prelude::*;
use crate::emit::texture::sampling_changed;
use crate::state::pixel::client::uncompressed_name;
use crate::state::pixel::format::{Base, Part};
use crate::state::pixel::surface::{Image, byte_size};
use crate::state::texture::object::{Parameters, Texture};
use crate::state::texture::sampler::{Sampler, Wrapping};
use crate::state::texture::target;
use crate::state::texture::target::{ImageTarget, TextureTarget};

const STENCIL_TEXTURING: Features = ext::ARB_stencil_texturing.or(ES_3_1);
const VIEWS: Features = ext::ARB_texture_view.or(ext::OES_texture_view).or(ext::EXT_texture_view);
pub const NO_SAMPLER: Error = InvalidEnum("a multisample texture has no sampler state");
const TILINGS: [u32; 2] = [gl::OPTIMAL_TILING_EXT, gl::LINEAR_TILING_EXT];
const STENCIL_MODES: [u32; 2] = [gl::DEPTH_COMPONENT, gl::STENCIL_INDEX];

gl_enum! {
    impl Channel ("unknown swizzle") { Red = RED, Green = GREEN, Blue = BLUE, Alpha = ALPHA, Zero = ZERO, One = ONE }
}

/// A texture's own parameters with one changed. None if `name` is not among them.
fn validate_parameter(state: &GlState, texture: &Texture, name: u32, value: Params) -> Result<Option<Parameters>> {
    let mut parameters = texture.parameters;
    let level = || u32::try_from(value.int()).or(Err(InvalidValue("the level is negative")));
    match name {
        gl::TEXTURE_BASE_LEVEL if state.has(NOT_ES_2) => {
            require(texture.target.has_mipmaps() || value.int() == 0, InvalidOperation("the target has only level 0"))?;
            parameters.base_level = level()?;
        }
        gl::TEXTURE_MAX_LEVEL => parameters.max_level = level()?,
        gl::TEXTURE_SWIZZLE_R..=gl::TEXTURE_SWIZZLE_A if state.has(NOT_ES_2) => {
            parameters.swizzle[(name - gl::TEXTURE_SWIZZLE_R) as usize] = state.parse(value.enumerant())?;
        }
        gl::TEXTURE_SWIZZLE_RGBA if state.has(DESKTOP) => {
            for (channel, number) in parameters.swizzle.iter_mut().zip(value.numbers::<4>()?) {
                *channel = state.parse(number.integer() as u32)?;
            }
        }
        gl::DEPTH_STENCIL_TEXTURE_MODE if state.has(STENCIL_TEXTURING) => {
            parameters.reads_stencil = either(value, STENCIL_MODES)?;
        }
        gl::DEPTH_TEXTURE_MODE if state.has(COMPAT) => {
            parameters.depth_mode = state.parse(value.enumerant())?;
            let is_single =
                matches!(parameters.depth_mode, Base::Red | Base::Alpha | Base::Luminance | Base::Intensity);
            require(is_single, InvalidEnum("unknown depth texture mode"))?;
        }
        gl::GENERATE_MIPMAP if state.has(COMPAT) => parameters.generates_mipmaps = value.float() != 0.0,
        gl::TEXTURE_CROP_RECT_OES if state.has(ext::OES_draw_texture) => {
            parameters.crop = value.numbers()?.map(|number| number.integer() as i32);
        }
        gl::TEXTURE_TILING_EXT if state.has(ext::EXT_memory_object) => {
            require(texture.immutable_levels == 0, InvalidOperation("the texture has its storage already"))?;
            require(TILINGS.contains(&value.enumerant()), InvalidEnum("unknown tiling"))?;
            parameters.is_linear = value.enumerant() == gl::LINEAR_TILING_EXT;
        }
        gl::TEXTURE_PRIORITY if state.has(COMPAT) => parameters.priority = value.float().clamp(0.0, 1.0),
        _ => return Ok(None),
    }
    Ok(Some(parameters))
}

fn check_sampler(target: TextureTarget, sampler: &Sampler) -> Result {
    let clamps = |&wrap: &Wrapping| {
        wrap == Wrapping::ClampToEdge
            || (target == TextureTarget::Rectangle && matches!(wrap, Wrapping::Clamp | Wrapping::ClampToBorder))
    };
    let suits = target.has_mipmaps() || (!sampler.uses_mipmaps() && sampler.wrap.iter().all(clamps));
    require(suits, InvalidEnum("this target neither repeats nor has mipmaps"))
}

pub fn set(ctx: &mut Context, texture: &Object<Texture>, name: u32, value: Params, border: Border) -> Result {
    let mut texture = texture.borrow_mut();
    require(texture.target != TextureTarget::Buffer, ImageTarget::UNSUITED)?;
    let (parameters, sampler) = match validate_parameter(&ctx.state, &texture, name, value)? {
        Some(parameters) => (parameters, texture.sampler),
        None => {
            let sampler = sampler::validate_parameter(&ctx.state, texture.sampler, name, value, border);
            require(!texture.target.is_multisampled() || sampler == Err(UNKNOWN), NO_SAMPLER)?;
            let sampler = sampler?;
            check_sampler(texture.target, &sampler)?;
            (texture.parameters, sampler)
        }
    };
    restore(ctx, &mut texture, parameters, sampler);
    Ok(())
}

/// Replaces all of a texture's parameters.
pub fn restore(ctx: &mut Context, texture: &mut Texture, parameters: Parameters, sampler: Sampler) {
    if (parameters.base_level, parameters.max_level) != (texture.parameters.base_level, texture.parameters.max_level) {
        images_changed(ctx);
    }
    if (parameters, sampler) != (texture.parameters, texture.sampler) {
        (texture.parameters, texture.sampler) = (parameters, sampler);
        texture.sampled.forget_binding();
        sampling_changed(ctx);
    }
}

pub fn get(state: &GlState, texture: &Object<Texture>, name: u32, answer: Answer, border: Border) -> Result {
    let texture = texture.borrow();
    require(texture.target != TextureTarget::Buffer, ImageTarget::UNSUITED)?;
    let parameters = &texture.parameters;
    let layers = |image: &Image| {
        if texture.target == TextureTarget::Volume { 1 } else { texture.target.pipe_size(image.size)[2] }
    };
    let first = texture.surface(0, 0).zip(texture.image(0, 0).map(layers)).filter(|_| texture.immutable_levels > 0);
    let is_clamped = state.has(DESKTOP) && texture.immutable_levels > 0;
    answer.put(match name {
        // Desktop drivers report an immutable texture's levels as they are clamped, and ES asks for them as they were set.
        gl::TEXTURE_BASE_LEVEL if is_clamped => texture.base_level().into(),
        gl::TEXTURE_MAX_LEVEL if is_clamped && parameters.max_level != Parameters::MAX_LEVEL => {
            texture.max_level().into()
        }
        gl::TEXTURE_BASE_LEVEL if state.has(NOT_ES_2) => parameters.base_level.into(),
        gl::TEXTURE_MAX_LEVEL => parameters.max_level.into(),
        gl::TEXTURE_SWIZZLE_R..=gl::TEXTURE_SWIZZLE_A if state.has(NOT_ES_2) => {
            parameters.swizzle[(name - gl::TEXTURE_SWIZZLE_R) as usize].into()
        }
        gl::TEXTURE_SWIZZLE_RGBA if state.has(DESKTOP) => parameters.swizzle.map(ToGl::to_gl).into(),
        gl::DEPTH_STENCIL_TEXTURE_MODE if state.has(STENCIL_TEXTURING) => {
            STENCIL_MODES[usize::from(parameters.reads_stencil)].into()
        }
        gl::DEPTH_TEXTURE_MODE if state.has(COMPAT) => parameters.depth_mode.into(),
        gl::GENERATE_MIPMAP if state.has(COMPAT) => parameters.generates_mipmaps.into(),
        gl::TEXTURE_PRIORITY if state.has(COMPAT) => Value::normalized(&[parameters.priority]),
        gl::TEXTURE_CROP_RECT_OES if state.has(ext::OES_draw_texture) => parameters.crop.into(),
        gl::TEXTURE_TILING_EXT if state.has(ext::EXT_memory_object) => {
            TILINGS[usize::from(parameters.is_linear)].into()
        }
        gl::TEXTURE_RESIDENT if state.has(COMPAT) => true.into(),
        gl::TEXTURE_IMMUTABLE_FORMAT => (texture.immutable_levels > 0).into(),
        gl::TEXTURE_IMMUTABLE_LEVELS if state.has(NOT_ES_2) => {
            texture.viewed_levels.unwrap_or(texture.immutable_levels).into()
        }
        gl::TEXTURE_VIEW_MIN_LEVEL if state.has(VIEWS) => first.map_or(0, |first| first.0.level).into(),
        gl::TEXTURE_VIEW_NUM_LEVELS if state.has(VIEWS) => texture.immutable_levels.into(),
        gl::TEXTURE_VIEW_MIN_LAYER if state.has(VIEWS) => first.map_or(0, |first| first.0.layer).into(),
        gl::TEXTURE_VIEW_NUM_LAYERS if state.has(VIEWS) => first.map_or(0, |first| first.1).into(),
        gl::IMAGE_FORMAT_COMPATIBILITY_TYPE if state.has(image_unit::FEATURE) => {
            gl::IMAGE_FORMAT_COMPATIBILITY_BY_SIZE.into()
        }
        gl::TEXTURE_TARGET if state.has(DESKTOP) => texture.target.into(),
        gl::REQUIRED_TEXTURE_IMAGE_UNITS_OES if texture.target == TextureTarget::External => 1.into(),
        _ => sampler::parameter_value(state, &texture.sampler, name, border, answer.scalar)?,
    });
    Ok(())
}

#[doc(alias = "glTexParameter{i,f}{,v}")]
pub fn parameter(ctx: &mut Context, target: TextureTarget, name: u32, value: Params) -> Result {
    set(ctx, &bound(&ctx.state, target), name, value, Border::Float)
}

#[doc(alias = "glTexParameterI{i,ui}v")]
pub fn integer_parameter(ctx: &mut Context, target: TextureTarget, name: u32, value: Params) -> Result {
    set(ctx, &bound(&ctx.state, target), name, value, Border::Integer)
}

#[doc(alias = "glGetTexParameter{i,f}v")]
pub fn get_parameter(state: &GlState, target: TextureTarget, name: u32, answer: Answer) -> Result {
    get(state, &bound(state, target), name, answer, Border::Float)
}

#[doc(alias = "glGetTexParameterI{i,ui}v")]
pub fn get_integer_parameter(state: &GlState, target: TextureTarget, name: u32, answer: Answer) -> Result {
    get(state, &bound(state, target), name, answer, Border::Integer)
}

/// The queries of each component's size and type.
const PARTS: [(Part, u32, Option<u32>, Features); 8] = [
    (Part::Red, gl::TEXTURE_RED_SIZE, Some(gl::TEXTURE_RED_TYPE), ALL),
    (Part::Green, gl::TEXTURE_GREEN_SIZE, Some(gl::TEXTURE_GREEN_TYPE), ALL),
    (Part::Blue, gl::TEXTURE_BLUE_SIZE, Some(gl::TEXTURE_BLUE_TYPE), ALL),
    (Part::Alpha, gl::TEXTURE_ALPHA_SIZE, Some(gl::TEXTURE_ALPHA_TYPE), ALL),
    (Part::Luminance, gl::TEXTURE_LUMINANCE_SIZE, Some(gl::TEXTURE_LUMINANCE_TYPE), COMPAT),
    (Part::Intensity, gl::TEXTURE_INTENSITY_SIZE, Some(gl::TEXTURE_INTENSITY_TYPE), COMPAT),
    (Part::Depth, gl::TEXTURE_DEPTH_SIZE, Some(gl::TEXTURE_DEPTH_TYPE), ALL),
    (Part::Stencil, gl::TEXTURE_STENCIL_SIZE, None, ALL),
];

fn describe(state: &GlState, image: Option<&Image>, is_proxy: bool, name: u32) -> Result<Value> {
    let of = |value: &dyn Fn(&Image) -> u32| image.map_or(0, value);
    if let Some(&(part, size, ..)) = PARTS.iter().find(|row| (row.1 == name || row.2 == Some(name)) && state.has(row.3))
    {
        let has_type = |image: &Image| name != size && image.format.bits(part) > 0;
        return Ok(of(&|image| {
            if has_type(image) { image.format.component_type() } else { image.format.bits(part).into() }
        })
        .into());
    }
    Ok(match name {
        gl::TEXTURE_WIDTH => of(&|image| image.size_with_border()[0]).into(),
        gl::TEXTURE_HEIGHT => of(&|image| image.size_with_border()[1]).into(),
        gl::TEXTURE_DEPTH => of(&|image| image.size_with_border()[2]).into(),
        gl::TEXTURE_BORDER if state.has(COMPAT) => of(&|image| image.border[0]).into(),
        gl::TEXTURE_INTERNAL_FORMAT => {
            let is_generic = |image: &Image| uncompressed_name(state, image.requested) != image.requested;
            image
                .map_or(gl::RGBA, |image| if is_generic(image) { image.format.base.to_gl() } else { image.requested })
                .into()
        }
        gl::TEXTURE_SHARED_SIZE => of(&|image| if image.format.natural == Format::Rgb9E5Float { 5 } else { 0 }).into(),
        gl::TEXTURE_SAMPLES if state.has(target::MULTISAMPLE) => of(&|image| image.samples.into()).into(),
        gl::TEXTURE_FIXED_SAMPLE_LOCATIONS if state.has(target::MULTISAMPLE) => {
            image.is_none_or(|image| image.fixed_sample_locations).into()
        }
        gl::TEXTURE_COMPRESSED => image.is_some_and(|image| image.format.is_compressed()).into(),
        gl::TEXTURE_COMPRESSED_IMAGE_SIZE if state.has(DESKTOP) => {
            let image = image.filter(|image| image.format.is_compressed() && !is_proxy);
            let image = image.ok_or(InvalidOperation("the image is not compressed"))?;
            byte_size(image.format.natural, Aspect::Color, image.size).into()
        }
        _ => return Err(UNKNOWN),
    })
}

pub fn get_level(state: &GlState, texture: &Texture, at: ImageTarget, level: i32, name: u32) -> Result<Value> {
    let (face, level) = (at.face.ok_or(ImageTarget::UNSUITED)?, at.target.level(state, level)?);
    if let Some(value) = texture.buffer.parameter(name).filter(|_| state.has(target::BUFFERS)) {
        return Ok(value);
    }
    if (at.target, name) == (TextureTarget::Buffer, gl::TEXTURE_INTERNAL_FORMAT) {
        return Ok(texture.buffer.format_name(state.api).into());
    }
    let of_buffer = (at.target == TextureTarget::Buffer).then(|| texture.buffer.image(state)).flatten();
    let image = match at.is_proxy {
        true => state.textures.proxies.iter().find(|proxy| proxy.0 == (at.target, level)).map(|proxy| &proxy.1),
        false => of_buffer.as_ref().or(texture.image(level, face)),
    };
    describe(state, image, at.is_proxy, name)
}

#[doc(alias = "glGetTexLevelParameter{i,f}v")]
pub fn get_level_parameter(state: &GlState, at: ImageTarget, level: i32, name: u32, answer: Answer) -> Result {
    get_level(state, &bound(state, at.target).borrow(), at, level, name).map(|value| answer.put(value))
}
