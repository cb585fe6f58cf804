//! Each fixed-function unit's texture environment and coordinate generation.

use super::COORDINATE_SETS;
use super::math::Vector;
use crate::state::prelude::*;

gl_enum! {
    #[derive(Hash)]
    pub enum Function ("unknown texture function") {
        Modulate = MODULATE, Replace = REPLACE, Decal = DECAL, Blend = BLEND, Add = ADD, Combine = COMBINE,
        CombineFour = COMBINE4_NV if ext::NV_texture_env_combine4,
    }
}

gl_enum! {
    #[derive(Hash)]
    pub enum Operation ("unknown combiner function") {
        Replace = REPLACE, Modulate = MODULATE, Add = ADD, AddSigned = ADD_SIGNED, Interpolate = INTERPOLATE,
        Subtract = SUBTRACT, Dot3Rgb = DOT3_RGB, Dot3Rgba = DOT3_RGBA,
        UnscaledDot3Rgb = DOT3_RGB_EXT if ext::EXT_texture_env_dot3,
        UnscaledDot3Rgba = DOT3_RGBA_EXT if ext::EXT_texture_env_dot3,
        ModulateAdd = MODULATE_ADD_ATI if ext::ATI_texture_env_combine3,
        ModulateSignedAdd = MODULATE_SIGNED_ADD_ATI if ext::ATI_texture_env_combine3,
        ModulateSubtract = MODULATE_SUBTRACT_ATI if ext::ATI_texture_env_combine3,
    }
}

gl_enum! {
    #[derive(Hash)]
    pub enum Operand ("unknown combiner operand") {
        Color = SRC_COLOR, OneMinusColor = ONE_MINUS_SRC_COLOR, Alpha = SRC_ALPHA, OneMinusAlpha = ONE_MINUS_SRC_ALPHA,
    }
}

gl_enum! {
    #[derive(Hash)]
    pub enum Source ("unknown combiner source") {
        // The units come first, so that each is its own number.
        Unit0 = TEXTURE0, Unit1 = TEXTURE1, Unit2 = TEXTURE2, Unit3 = TEXTURE3,
        Unit4 = TEXTURE4, Unit5 = TEXTURE5, Unit6 = TEXTURE6, Unit7 = TEXTURE7,
        Texture = TEXTURE, Constant = CONSTANT, Primary = PRIMARY_COLOR, Previous = PREVIOUS,
        Zero = ZERO if ext::ATI_texture_env_combine3.or(ext::NV_texture_env_combine4),
        One = ONE if ext::ATI_texture_env_combine3,
    }
}

gl_enum! {
    #[derive(Hash)]
    pub enum Generation ("unknown texture generation mode") {
        ObjectLinear = OBJECT_LINEAR, EyeLinear = EYE_LINEAR, SphereMap = SPHERE_MAP,
        ReflectionMap = REFLECTION_MAP, NormalMap = NORMAL_MAP,
    }
}

/// How `GL_COMBINE` computes either the colour or the alpha.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Combiner {
    pub operation: Operation,
    pub sources: [Source; 4],
    pub operands: [Operand; 4],
    pub scale: u8,
}

#[derive(Clone, Copy, PartialEq)]
pub struct Unit {
    /// A bit for each of [`TARGETS`], then one for the generation of each coordinate.
    pub enables: u16,
    pub function: Function,
    /// For the colour, and for the alpha.
    pub combiners: [Combiner; 2],
    pub color: Vector,
    pub replaces_coordinates: bool,
    pub generation: [Generation; 4],
    pub object_planes: [Vector; 4],
    pub eye_planes: [Vector; 4],
}

/// The targets that a unit can enable. A later one overrides an earlier one.
pub const TARGETS: [u32; 5] =
    [gl::TEXTURE_1D, gl::TEXTURE_2D, gl::TEXTURE_RECTANGLE, gl::TEXTURE_3D, gl::TEXTURE_CUBE_MAP];

impl Default for Unit {
    fn default() -> Self {
        let combiner = |operand, inverse| Combiner {
            operation: Operation::Modulate,
            sources: [Source::Texture, Source::Previous, Source::Constant, Source::Zero],
            operands: [operand, operand, Operand::Alpha, inverse],
            scale: 1,
        };
        let planes = [[1.0, 0.0, 0.0, 0.0], [0.0, 1.0, 0.0, 0.0], [0.0; 4], [0.0; 4]];
        Self {
            enables: 0,
            function: Function::Modulate,
            combiners: [
                combiner(Operand::Color, Operand::OneMinusColor),
                combiner(Operand::Alpha, Operand::OneMinusAlpha),
            ],
            color: [0.0; 4],
            replaces_coordinates: false,
            generation: [Generation::EyeLinear; 4],
            object_planes: planes,
            eye_planes: planes,
        }
    }
}

impl Unit {
    /// The enabled targets, strongest first.
    pub fn targets(&self) -> impl Iterator<Item = u32> {
        let enables = self.enables;
        (0..TARGETS.len()).rev().filter(move |index| enables >> index & 1 != 0).map(|index| TARGETS[index])
    }

    /// How each coordinate is generated, if it is.
    pub fn generated(&self) -> [Option<Generation>; 4] {
        std::array::from_fn(|index| {
            (self.enables >> (TARGETS.len() + index) & 1 != 0).then_some(self.generation[index])
        })
    }
}

pub type Units = [Unit; COORDINATE_SETS];
