//! The parameters of sampling, which a texture has and a sampler object replaces.

use mgpipe_core::resource::Filter;
use mgpipe_core::state::{Compare, MipFilter};

use super::{TextureTarget, sampling_changed, unit_count};
use crate::entry::Scalar;
use crate::prelude::*;

const BORDERS: Features = DESKTOP.or(ES_3_2).or(ext::OES_texture_border_clamp);
const SHADOWS: Features = NOT_ES_2;
const ANISOTROPY: Features = ext::EXT_texture_filter_anisotropic;
const DECODE: Features = ext::EXT_texture_sRGB_decode;

gl_enum! {
    pub enum Minification ("unknown minification filter") {
        Nearest = NEAREST, Linear = LINEAR,
        NearestMipmapNearest = NEAREST_MIPMAP_NEAREST, LinearMipmapNearest = LINEAR_MIPMAP_NEAREST,
        NearestMipmapLinear = NEAREST_MIPMAP_LINEAR, LinearMipmapLinear = LINEAR_MIPMAP_LINEAR,
    }
}

gl_enum! {
    impl Filter ("unknown filter") { Nearest = NEAREST, Linear = LINEAR }
}

gl_enum! {
    pub enum Wrapping ("unknown wrap mode") {
        Repeat = REPEAT,
        MirroredRepeat = MIRRORED_REPEAT,
        ClampToEdge = CLAMP_TO_EDGE,
        ClampToBorder = CLAMP_TO_BORDER if BORDERS,
        MirrorClampToEdge = MIRROR_CLAMP_TO_EDGE if ext::ARB_texture_mirror_clamp_to_edge,
        Clamp = CLAMP if COMPAT,
    }
}

impl Minification {
    pub fn filters(self) -> (Filter, MipFilter) {
        (Filter::ALL[self as usize % 2], MipFilter::ALL[self as usize / 2])
    }
}

#[derive(Clone, Copy, PartialEq)]
pub struct Sampler {
    pub minification: Minification,
    pub magnification: Filter,
    pub wrap: [Wrapping; 3],
    pub compares: bool,
    pub compare: Compare,
    pub decodes_srgb: bool,
    pub min_lod: f32,
    pub max_lod: f32,
    pub lod_bias: f32,
    pub anisotropy: f32,
    /// The bits of four floats, or of four integers.
    pub border: [u32; 4],
}

impl Default for Sampler {
    fn default() -> Self {
        Self {
            minification: Minification::NearestMipmapLinear,
            magnification: Filter::Linear,
            wrap: [Wrapping::Repeat; 3],
            compares: false,
            compare: Compare::LessOrEqual,
            decodes_srgb: true,
            min_lod: -1000.0,
            max_lod: 1000.0,
            lod_bias: 0.0,
            anisotropy: 1.0,
            border: [0; 4],
        }
    }
}

/// Whether a command takes a border colour as floats, or (`glTexParameterI*`) as plain integers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Border {
    Float,
    Integer,
}

/// Reads a parameter that has two values, off and on.
pub(super) fn either(value: Params, names: [u32; 2]) -> Result<bool> {
    require(names.contains(&value.enumerant()), InvalidEnum("the parameter cannot have this value"))?;
    Ok(value.enumerant() == names[1])
}

const COMPARE_MODES: [u32; 2] = [gl::NONE, gl::COMPARE_REF_TO_TEXTURE];
const DECODE_MODES: [u32; 2] = [gl::SKIP_DECODE_EXT, gl::DECODE_EXT];
pub(super) const UNKNOWN: Error = InvalidEnum("unknown texture or sampler parameter");

impl Sampler {
    /// What a new texture has.
    pub fn of(target: TextureTarget) -> Self {
        let (wrap, minification) = ([Wrapping::ClampToEdge; 3], Minification::Linear);
        match target {
            TextureTarget::Rectangle | TextureTarget::External => Self { wrap, minification, ..Self::default() },
            _ => Self::default(),
        }
    }

    pub fn uses_mipmaps(&self) -> bool {
        self.minification.filters().1 != MipFilter::None
    }

    /// Whether the program has asked for mipmaps, as the first filter does without its asking.
    pub fn has_chosen_mipmaps(&self) -> bool {
        self.uses_mipmaps() && self.minification != Self::default().minification
    }

    pub fn is_nearest(&self) -> bool {
        self.magnification == Filter::Nearest
            && matches!(self.minification, Minification::Nearest | Minification::NearestMipmapNearest)
    }

    /// The same with one parameter changed.
    pub(super) fn with(mut self, ctx: &Context, name: u32, value: Params, border: Border) -> Result<Self> {
        match name {
            gl::TEXTURE_MIN_FILTER => self.minification = ctx.parse(value.enumerant())?,
            gl::TEXTURE_MAG_FILTER => self.magnification = ctx.parse(value.enumerant())?,
            gl::TEXTURE_WRAP_S => self.wrap[0] = ctx.parse(value.enumerant())?,
            gl::TEXTURE_WRAP_T => self.wrap[1] = ctx.parse(value.enumerant())?,
            gl::TEXTURE_WRAP_R => self.wrap[2] = ctx.parse(value.enumerant())?,
            gl::TEXTURE_MIN_LOD if ctx.has(NOT_ES_2) => self.min_lod = value.float(),
            gl::TEXTURE_MAX_LOD if ctx.has(NOT_ES_2) => self.max_lod = value.float(),
            gl::TEXTURE_LOD_BIAS if ctx.has(DESKTOP) => self.lod_bias = value.float(),
            gl::TEXTURE_COMPARE_MODE if ctx.has(SHADOWS) => self.compares = either(value, COMPARE_MODES)?,
            gl::TEXTURE_COMPARE_FUNC if ctx.has(SHADOWS) => self.compare = ctx.parse(value.enumerant())?,
            gl::TEXTURE_SRGB_DECODE_EXT if ctx.has(DECODE) => self.decodes_srgb = either(value, DECODE_MODES)?,
            gl::TEXTURE_MAX_ANISOTROPY if ctx.has(ANISOTROPY) => {
                require(value.float() >= 1.0, InvalidValue("the anisotropy is below one"))?;
                self.anisotropy = value.float().min(ctx.limits().anisotropy);
            }
            gl::TEXTURE_BORDER_COLOR if ctx.has(BORDERS) => {
                self.border = match border {
                    Border::Float => value.color()?.map(f32::to_bits),
                    Border::Integer => value.numbers()?.map(|number| number.integer() as u32),
                }
            }
            _ => return Err(UNKNOWN),
        }
        Ok(self)
    }

    pub(super) fn get(&self, ctx: &Context, name: u32, border: Border, scalar: Scalar) -> Result<Value> {
        Ok(match name {
            gl::TEXTURE_MIN_FILTER => self.minification.into(),
            gl::TEXTURE_MAG_FILTER => self.magnification.into(),
            gl::TEXTURE_WRAP_S => self.wrap[0].into(),
            gl::TEXTURE_WRAP_T => self.wrap[1].into(),
            gl::TEXTURE_WRAP_R => self.wrap[2].into(),
            gl::TEXTURE_MIN_LOD if ctx.has(NOT_ES_2) => self.min_lod.into(),
            gl::TEXTURE_MAX_LOD if ctx.has(NOT_ES_2) => self.max_lod.into(),
            gl::TEXTURE_LOD_BIAS if ctx.has(DESKTOP) => self.lod_bias.into(),
            gl::TEXTURE_COMPARE_MODE if ctx.has(SHADOWS) => COMPARE_MODES[usize::from(self.compares)].into(),
            gl::TEXTURE_COMPARE_FUNC if ctx.has(SHADOWS) => self.compare.into(),
            gl::TEXTURE_SRGB_DECODE_EXT if ctx.has(DECODE) => DECODE_MODES[usize::from(self.decodes_srgb)].into(),
            gl::TEXTURE_MAX_ANISOTROPY if ctx.has(ANISOTROPY) => self.anisotropy.into(),
            gl::TEXTURE_BORDER_COLOR if ctx.has(BORDERS) => match (border, scalar) {
                (Border::Float, _) => crate::state::fragment::color_value(ctx, self.border.map(f32::from_bits)),
                (Border::Integer, Scalar::U32) => self.border.into(),
                (Border::Integer, _) => self.border.map(|bits| bits as i32).into(),
            },
            _ => return Err(UNKNOWN),
        })
    }
}

fn named(ctx: &Context, name: u32) -> Result<Object<Sampler>> {
    ctx.shared.textures.samplers.get(name).ok_or(InvalidOperation("no sampler has this name"))
}

#[doc(alias = "gl{Gen,Create}Samplers")]
pub fn generate(ctx: &mut Context, names: &mut [u32]) {
    names.fill_with(|| ctx.shared.textures.samplers.create(Sampler::default()).name());
}

#[doc(alias = "glIsSampler")]
pub fn is_sampler(ctx: &mut Context, name: u32) -> bool {
    named(ctx, name).is_ok()
}

#[doc(alias = "glDeleteSamplers")]
pub fn delete(ctx: &mut Context, names: &[u32]) {
    for &name in names {
        let Some(sampler) = ctx.shared.textures.samplers.remove(name) else { continue };
        for unit in ctx.textures.units.iter_mut().filter(|unit| unit.sampler.as_ref() == Some(&sampler)) {
            unit.sampler = None;
            ctx.dirty |= ctx.textures.stale;
        }
    }
}

#[doc(alias = "glBindSampler")]
pub fn bind(ctx: &mut Context, unit: usize, name: u32) -> Result {
    require(unit < unit_count(ctx), InvalidValue("there is no such texture unit"))?;
    let sampler = (name != 0).then(|| named(ctx, name)).transpose()?;
    ctx.dirty.update(ctx.textures.stale, &mut ctx.textures.units[unit].sampler, sampler);
    Ok(())
}

fn set(ctx: &mut Context, sampler: u32, name: u32, value: Params, border: Border) -> Result {
    let sampler = named(ctx, sampler)?;
    let changed = sampler.borrow().with(ctx, name, value, border)?;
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
pub fn get_parameter(ctx: &mut Context, sampler: u32, name: u32, answer: Answer) -> Result {
    named(ctx, sampler)?.borrow().get(ctx, name, Border::Float, answer.scalar).map(|value| answer.put(value))
}

#[doc(alias = "glGetSamplerParameterI{i,ui}v")]
pub fn get_integer_parameter(ctx: &mut Context, sampler: u32, name: u32, answer: Answer) -> Result {
    named(ctx, sampler)?.borrow().get(ctx, name, Border::Integer, answer.scalar).map(|value| answer.put(value))
}
