//! Sampler objects, and the parameters that they have in common with textures.

use mgpipe_core::resource::Filter;
use mgpipe_glsl::Reduction;

use crate::api::value::Scalar;
use crate::emit::prelude::*;
use crate::emit::texture::sampling_changed;
use crate::state::fragment::color_value;
use crate::state::texture::sampler::{BORDERS, Sampler};
use crate::state::texture::unit_count;

const SHADOWS: Features = NOT_ES_2;
const ANISOTROPY: Features = ext::EXT_texture_filter_anisotropic;
const DECODE: Features = ext::EXT_texture_sRGB_decode;
const REDUCTIONS: Features = ext::ARB_texture_filter_minmax.or(ext::EXT_texture_filter_minmax);
const COMPARE_MODES: [u32; 2] = [gl::NONE, gl::COMPARE_REF_TO_TEXTURE];
const DECODE_MODES: [u32; 2] = [gl::SKIP_DECODE_EXT, gl::DECODE_EXT];
pub const UNKNOWN: Error = InvalidEnum("unknown texture or sampler parameter");

gl_enum! {
    impl Filter ("unknown filter") { Nearest = NEAREST, Linear = LINEAR }
}

gl_enum! {
    impl Reduction ("unknown reduction mode") { Average = WEIGHTED_AVERAGE_ARB, Least = MIN, Greatest = MAX }
}

/// Whether a command takes a border colour as floats, or (`glTexParameterI*`) as plain integers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Border {
    Float,
    Integer,
}

/// Reads a parameter that has two values, off and on.
pub fn either(value: Params, names: [u32; 2]) -> Result<bool> {
    require(names.contains(&value.enumerant()), InvalidEnum("the parameter cannot have this value"))?;
    Ok(value.enumerant() == names[1])
}

/// `sampler` with one parameter changed.
pub fn validate_parameter(
    state: &GlState,
    mut sampler: Sampler,
    name: u32,
    value: Params,
    border: Border,
) -> Result<Sampler> {
    match name {
        gl::TEXTURE_MIN_FILTER => sampler.minification = state.parse(value.enumerant())?,
        gl::TEXTURE_MAG_FILTER => sampler.magnification = state.parse(value.enumerant())?,
        gl::TEXTURE_WRAP_S => sampler.wrap[0] = state.parse(value.enumerant())?,
        gl::TEXTURE_WRAP_T => sampler.wrap[1] = state.parse(value.enumerant())?,
        gl::TEXTURE_WRAP_R => sampler.wrap[2] = state.parse(value.enumerant())?,
        gl::TEXTURE_MIN_LOD if state.has(NOT_ES_2) => sampler.min_lod = value.float(),
        gl::TEXTURE_MAX_LOD if state.has(NOT_ES_2) => sampler.max_lod = value.float(),
        gl::TEXTURE_LOD_BIAS if state.has(DESKTOP) => sampler.lod_bias = value.float(),
        gl::TEXTURE_COMPARE_MODE if state.has(SHADOWS) => sampler.compares = either(value, COMPARE_MODES)?,
        gl::TEXTURE_COMPARE_FUNC if state.has(SHADOWS) => sampler.compare = state.parse(value.enumerant())?,
        gl::TEXTURE_SRGB_DECODE_EXT if state.has(DECODE) => sampler.decodes_srgb = either(value, DECODE_MODES)?,
        gl::TEXTURE_REDUCTION_MODE_ARB if state.has(REDUCTIONS) => {
            sampler.reduction = state.parse(value.enumerant())?
        }
        gl::TEXTURE_MAX_ANISOTROPY if state.has(ANISOTROPY) => {
            require(value.float() >= 1.0, InvalidValue("the anisotropy is below one"))?;
            sampler.anisotropy = value.float().min(state.limits().anisotropy);
        }
        gl::TEXTURE_BORDER_COLOR if state.has(BORDERS) => {
            sampler.border = match border {
                Border::Float => value.color()?.map(f32::to_bits),
                Border::Integer => value.numbers()?.map(|number| number.integer() as u32),
            }
        }
        _ => return Err(UNKNOWN),
    }
    Ok(sampler)
}

pub fn parameter_value(state: &GlState, sampler: &Sampler, name: u32, border: Border, scalar: Scalar) -> Result<Value> {
    Ok(match name {
        gl::TEXTURE_MIN_FILTER => sampler.minification.into(),
        gl::TEXTURE_MAG_FILTER => sampler.magnification.into(),
        gl::TEXTURE_WRAP_S => sampler.wrap[0].into(),
        gl::TEXTURE_WRAP_T => sampler.wrap[1].into(),
        gl::TEXTURE_WRAP_R => sampler.wrap[2].into(),
        gl::TEXTURE_MIN_LOD if state.has(NOT_ES_2) => sampler.min_lod.into(),
        gl::TEXTURE_MAX_LOD if state.has(NOT_ES_2) => sampler.max_lod.into(),
        gl::TEXTURE_LOD_BIAS if state.has(DESKTOP) => sampler.lod_bias.into(),
        gl::TEXTURE_COMPARE_MODE if state.has(SHADOWS) => COMPARE_MODES[usize::from(sampler.compares)].into(),
        gl::TEXTURE_COMPARE_FUNC if state.has(SHADOWS) => sampler.compare.into(),
        gl::TEXTURE_SRGB_DECODE_EXT if state.has(DECODE) => DECODE_MODES[usize::from(sampler.decodes_srgb)].into(),
        gl::TEXTURE_REDUCTION_MODE_ARB if state.has(REDUCTIONS) => sampler.reduction.into(),
        gl::TEXTURE_MAX_ANISOTROPY if state.has(ANISOTROPY) => sampler.anisotropy.into(),
        gl::TEXTURE_BORDER_COLOR if state.has(BORDERS) => match (border, scalar) {
            (Border::Float, _) => color_value(state, sampler.border.map(f32::from_bits)),
            (Border::Integer, Scalar::U32) => sampler.border.into(),
            (Border::Integer, _) => sampler.border.map(|bits| bits as i32).into(),
        },
        _ => return Err(UNKNOWN),
    })
}

fn named(state: &GlState, name: u32) -> Result<Object<Sampler>> {
    state.shared.textures.samplers.get(name).ok_or(InvalidOperation("no sampler has this name"))
}

#[doc(alias = "gl{Gen,Create}Samplers")]
pub fn generate(state: &mut GlState, names: &mut [u32]) {
    names.fill_with(|| state.shared.textures.samplers.create(Sampler::default()).name());
}

#[doc(alias = "glIsSampler")]
pub fn is_sampler(state: &GlState, name: u32) -> bool {
    named(state, name).is_ok()
}

#[doc(alias = "glDeleteSamplers")]
pub fn delete(state: &mut GlState, names: &[u32]) {
    for &name in names {
        let Some(sampler) = state.shared.textures.samplers.remove(name) else { continue };
        for unit in state.textures.units.iter_mut().filter(|unit| unit.sampler.as_ref() == Some(&sampler)) {
            unit.sampler = None;
            state.dirty |= state.textures.stale;
        }
    }
}

#[doc(alias = "glBindSampler")]
pub fn bind(state: &mut GlState, unit: usize, name: u32) -> Result {
    require(unit < unit_count(state), InvalidValue("there is no such texture unit"))?;
    let sampler = (name != 0).then(|| named(state, name)).transpose()?;
    state.dirty.update(state.textures.stale, &mut state.textures.units[unit].sampler, sampler);
    Ok(())
}

fn set(ctx: &mut Context, sampler: u32, name: u32, value: Params, border: Border) -> Result {
    let sampler = named(&ctx.state, sampler)?;
    let changed = validate_parameter(&ctx.state, *sampler.borrow(), name, value, border)?;
    if std::mem::replace(&mut *sampler.borrow_mut(), changed) != changed {
        sampling_changed(ctx);
    }
    Ok(())
}

#[doc(alias = "glSamplerParameter{i,f}{,v}")]
pub fn parameter(ctx: &mut Context, sampler: u32, name: u32, value: Params) -> Result {
    set(ctx, sampler, name, value, Border::Float)
}

#[doc(alias = "glSamplerParameterI{i,ui}v")]
pub fn integer_parameter(ctx: &mut Context, sampler: u32, name: u32, value: Params) -> Result {
    set(ctx, sampler, name, value, Border::Integer)
}

#[doc(alias = "glGetSamplerParameter{i,f}v")]
pub fn get_parameter(state: &GlState, sampler: u32, name: u32, answer: Answer) -> Result {
    parameter_value(state, &named(state, sampler)?.borrow(), name, Border::Float, answer.scalar)
        .map(|value| answer.put(value))
}

#[doc(alias = "glGetSamplerParameterI{i,ui}v")]
pub fn get_integer_parameter(state: &GlState, sampler: u32, name: u32, answer: Answer) -> Result {
    parameter_value(state, &named(state, sampler)?.borrow(), name, Border::Integer, answer.scalar)
        .map(|value| answer.put(value))
}
