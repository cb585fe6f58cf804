//! The parameters of sampling, which a texture has and a sampler object replaces.

use mgpipe_core::resource::Filter;
use mgpipe_core::state::{Compare, MipFilter};

use super::target::TextureTarget;
use crate::api::value::Scalar;
use crate::state::prelude::*;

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
pub fn either(value: Params, names: [u32; 2]) -> Result<bool> {
    require(names.contains(&value.enumerant()), InvalidEnum("the parameter cannot have this value"))?;
    Ok(value.enumerant() == names[1])
}

const COMPARE_MODES: [u32; 2] = [gl::NONE, gl::COMPARE_REF_TO_TEXTURE];
const DECODE_MODES: [u32; 2] = [gl::SKIP_DECODE_EXT, gl::DECODE_EXT];
pub const UNKNOWN: Error = InvalidEnum("unknown texture or sampler parameter");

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
    pub fn with(mut self, state: &GlState, name: u32, value: Params, border: Border) -> Result<Self> {
        match name {
            gl::TEXTURE_MIN_FILTER => self.minification = state.parse(value.enumerant())?,
            gl::TEXTURE_MAG_FILTER => self.magnification = state.parse(value.enumerant())?,
            gl::TEXTURE_WRAP_S => self.wrap[0] = state.parse(value.enumerant())?,
            gl::TEXTURE_WRAP_T => self.wrap[1] = state.parse(value.enumerant())?,
            gl::TEXTURE_WRAP_R => self.wrap[2] = state.parse(value.enumerant())?,
            gl::TEXTURE_MIN_LOD if state.has(NOT_ES_2) => self.min_lod = value.float(),
            gl::TEXTURE_MAX_LOD if state.has(NOT_ES_2) => self.max_lod = value.float(),
            gl::TEXTURE_LOD_BIAS if state.has(DESKTOP) => self.lod_bias = value.float(),
            gl::TEXTURE_COMPARE_MODE if state.has(SHADOWS) => self.compares = either(value, COMPARE_MODES)?,
            gl::TEXTURE_COMPARE_FUNC if state.has(SHADOWS) => self.compare = state.parse(value.enumerant())?,
            gl::TEXTURE_SRGB_DECODE_EXT if state.has(DECODE) => self.decodes_srgb = either(value, DECODE_MODES)?,
            gl::TEXTURE_MAX_ANISOTROPY if state.has(ANISOTROPY) => {
                require(value.float() >= 1.0, InvalidValue("the anisotropy is below one"))?;
                self.anisotropy = value.float().min(state.limits().anisotropy);
            }
            gl::TEXTURE_BORDER_COLOR if state.has(BORDERS) => {
                self.border = match border {
                    Border::Float => value.color()?.map(f32::to_bits),
                    Border::Integer => value.numbers()?.map(|number| number.integer() as u32),
                }
            }
            _ => return Err(UNKNOWN),
        }
        Ok(self)
    }

    pub fn get(&self, state: &GlState, name: u32, border: Border, scalar: Scalar) -> Result<Value> {
        Ok(match name {
            gl::TEXTURE_MIN_FILTER => self.minification.into(),
            gl::TEXTURE_MAG_FILTER => self.magnification.into(),
            gl::TEXTURE_WRAP_S => self.wrap[0].into(),
            gl::TEXTURE_WRAP_T => self.wrap[1].into(),
            gl::TEXTURE_WRAP_R => self.wrap[2].into(),
            gl::TEXTURE_MIN_LOD if state.has(NOT_ES_2) => self.min_lod.into(),
            gl::TEXTURE_MAX_LOD if state.has(NOT_ES_2) => self.max_lod.into(),
            gl::TEXTURE_LOD_BIAS if state.has(DESKTOP) => self.lod_bias.into(),
            gl::TEXTURE_COMPARE_MODE if state.has(SHADOWS) => COMPARE_MODES[usize::from(self.compares)].into(),
            gl::TEXTURE_COMPARE_FUNC if state.has(SHADOWS) => self.compare.into(),
            gl::TEXTURE_SRGB_DECODE_EXT if state.has(DECODE) => DECODE_MODES[usize::from(self.decodes_srgb)].into(),
            gl::TEXTURE_MAX_ANISOTROPY if state.has(ANISOTROPY) => self.anisotropy.into(),
            gl::TEXTURE_BORDER_COLOR if state.has(BORDERS) => match (border, scalar) {
                (Border::Float, _) => crate::state::fragment::color_value(state, self.border.map(f32::from_bits)),
                (Border::Integer, Scalar::U32) => self.border.into(),
                (Border::Integer, _) => self.border.map(|bits| bits as i32).into(),
            },
            _ => return Err(UNKNOWN),
        })
    }
}
