//! Texture environments and coordinate generation.

use super::COORDINATE_SETS;
use super::math::Vector;
use crate::prelude::*;

gl_enum! {
    #[derive(Hash)]
    pub enum Function ("unknown texture function") {
        Modulate = MODULATE, Replace = REPLACE, Decal = DECAL, Blend = BLEND, Add = ADD, Combine = COMBINE,
    }
}

gl_enum! {
    #[derive(Hash)]
    pub enum Operation ("unknown combiner function") {
        Replace = REPLACE, Modulate = MODULATE, Add = ADD, AddSigned = ADD_SIGNED, Interpolate = INTERPOLATE,
        Subtract = SUBTRACT, Dot3Rgb = DOT3_RGB, Dot3Rgba = DOT3_RGBA,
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
    }
}

gl_enum! {
    #[derive(Hash)]
    pub enum Generation ("unknown texture generation mode") {
        ObjectLinear = OBJECT_LINEAR, EyeLinear = EYE_LINEAR, SphereMap = SPHERE_MAP,
        ReflectionMap = REFLECTION_MAP, NormalMap = NORMAL_MAP,
    }
}

gl_enum! { pub enum Coordinate ("unknown texture coordinate") { S = S, T = T, R = R, Q = Q } }

/// How `GL_COMBINE` computes either the colour or the alpha.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Combiner {
    pub operation: Operation,
    pub sources: [Source; 3],
    pub operands: [Operand; 3],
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
const GENERATORS: [u32; 4] = [gl::TEXTURE_GEN_S, gl::TEXTURE_GEN_T, gl::TEXTURE_GEN_R, gl::TEXTURE_GEN_Q];

impl Default for Unit {
    fn default() -> Self {
        let combiner = |operand| Combiner {
            operation: Operation::Modulate,
            sources: [Source::Texture, Source::Previous, Source::Constant],
            operands: [operand, operand, Operand::Alpha],
            scale: 1,
        };
        let planes = [[1.0, 0.0, 0.0, 0.0], [0.0, 1.0, 0.0, 0.0], [0.0; 4], [0.0; 4]];
        Self {
            enables: 0,
            function: Function::Modulate,
            combiners: [combiner(Operand::Color), combiner(Operand::Alpha)],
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

/// The bit in [`Unit::enables`] of a capability that each unit has for itself.
pub fn enable_bit(capability: u32) -> Option<u16> {
    TARGETS.iter().chain(&GENERATORS).position(|&name| name == capability).map(|index| 1 << index)
}

pub fn active_unit(ctx: &mut Context) -> Result<&mut Unit> {
    let index = super::active_unit(ctx);
    ctx.compat.units.get_mut(index).ok_or(InvalidOperation("the active unit is beyond the fixed-function ones"))
}

/// The parameters of `glTexEnv`.
enum Setting {
    Function,
    Color,
    LodBias,
    ReplacesCoordinates,
    Operation(usize),
    Scale(usize),
    Source(usize, usize),
    Operand(usize, usize),
}

fn setting(target: u32, name: u32) -> Result<Setting> {
    let after = |first: u32| (name - first) as usize;
    Ok(match (target, name) {
        (gl::TEXTURE_FILTER_CONTROL, gl::TEXTURE_LOD_BIAS) => Setting::LodBias,
        (gl::POINT_SPRITE, gl::COORD_REPLACE) => Setting::ReplacesCoordinates,
        (gl::TEXTURE_ENV, gl::TEXTURE_ENV_MODE) => Setting::Function,
        (gl::TEXTURE_ENV, gl::TEXTURE_ENV_COLOR) => Setting::Color,
        (gl::TEXTURE_ENV, gl::COMBINE_RGB | gl::COMBINE_ALPHA) => Setting::Operation(after(gl::COMBINE_RGB)),
        (gl::TEXTURE_ENV, gl::RGB_SCALE) => Setting::Scale(0),
        (gl::TEXTURE_ENV, gl::ALPHA_SCALE) => Setting::Scale(1),
        (gl::TEXTURE_ENV, gl::SRC0_RGB..=gl::SRC2_RGB) => Setting::Source(0, after(gl::SRC0_RGB)),
        (gl::TEXTURE_ENV, gl::SRC0_ALPHA..=gl::SRC2_ALPHA) => Setting::Source(1, after(gl::SRC0_ALPHA)),
        (gl::TEXTURE_ENV, gl::OPERAND0_RGB..=gl::OPERAND2_RGB) => Setting::Operand(0, after(gl::OPERAND0_RGB)),
        (gl::TEXTURE_ENV, gl::OPERAND0_ALPHA..=gl::OPERAND2_ALPHA) => Setting::Operand(1, after(gl::OPERAND0_ALPHA)),
        _ => return Err(InvalidEnum("unknown texture environment parameter")),
    })
}

#[doc(alias = "glTexEnv{f,i}{,v}")]
pub fn set_environment(ctx: &mut Context, target: u32, name: u32, value: Params) -> Result {
    let setting = setting(target, name)?;
    if let Setting::LodBias = setting {
        let unit = &mut ctx.textures.units[ctx.textures.active];
        ctx.dirty.update(Dirty::TEXTURES, &mut unit.lod_bias, value.float());
        return Ok(());
    }
    let (mut unit, raw) = (*active_unit(ctx)?, value.enumerant());
    let fits = |half: usize, for_color_only: bool| require(half == 0 || !for_color_only, InvalidEnum("not for alpha"));
    match setting {
        Setting::Function => unit.function = ctx.parse(raw)?,
        Setting::Color => unit.color = value.color()?,
        Setting::LodBias => {}
        Setting::ReplacesCoordinates => {
            require(raw <= 1, InvalidValue("the value is not a boolean"))?;
            unit.replaces_coordinates = raw == 1;
        }
        Setting::Operation(half) => {
            fits(half, matches!(raw, gl::DOT3_RGB | gl::DOT3_RGBA))?;
            unit.combiners[half].operation = ctx.parse(raw)?;
        }
        Setting::Scale(half) => {
            require([1.0, 2.0, 4.0].contains(&value.float()), InvalidValue("the scale is not 1, 2 or 4"))?;
            unit.combiners[half].scale = raw as u8;
        }
        Setting::Source(half, index) => unit.combiners[half].sources[index] = ctx.parse(raw)?,
        Setting::Operand(half, index) => {
            fits(half, matches!(raw, gl::SRC_COLOR | gl::ONE_MINUS_SRC_COLOR))?;
            unit.combiners[half].operands[index] = ctx.parse(raw)?;
        }
    }
    store(ctx, unit)
}

fn store(ctx: &mut Context, unit: Unit) -> Result {
    if std::mem::replace(active_unit(ctx)?, unit) != unit {
        ctx.dirty |= super::FIXED_FUNCTION;
    }
    Ok(())
}

#[doc(alias = "glGetTexEnv{f,i}v")]
pub fn get_environment(ctx: &mut Context, target: u32, name: u32, answer: Answer) -> Result {
    answer.put(match setting(target, name)? {
        Setting::Function => active_unit(ctx)?.function.into(),
        Setting::Color => {
            active_unit(ctx).map(|unit| unit.color).map(|it| crate::state::fragment::color_value(ctx, it))?
        }
        Setting::LodBias => ctx.textures.units[ctx.textures.active].lod_bias.into(),
        Setting::ReplacesCoordinates => active_unit(ctx)?.replaces_coordinates.into(),
        Setting::Operation(half) => active_unit(ctx)?.combiners[half].operation.into(),
        Setting::Scale(half) => active_unit(ctx)?.combiners[half].scale.into(),
        Setting::Source(half, index) => active_unit(ctx)?.combiners[half].sources[index].into(),
        Setting::Operand(half, index) => active_unit(ctx)?.combiners[half].operands[index].into(),
    });
    Ok(())
}

#[doc(alias = "glTexGen{d,f,i}{,v}")]
pub fn set_generation(ctx: &mut Context, coordinate: Coordinate, name: u32, value: Params) -> Result {
    let (mut unit, index) = (*active_unit(ctx)?, coordinate as usize);
    match name {
        gl::TEXTURE_GEN_MODE => {
            unit.generation[index] = ctx.parse(value.enumerant())?;
            let coordinates = match unit.generation[index] {
                Generation::SphereMap => 2,
                Generation::ReflectionMap | Generation::NormalMap => 3,
                Generation::ObjectLinear | Generation::EyeLinear => 4,
            };
            require(index < coordinates, InvalidEnum("the mode does not generate this coordinate"))?;
        }
        gl::OBJECT_PLANE => unit.object_planes[index] = value.floats()?,
        gl::EYE_PLANE => unit.eye_planes[index] = ctx.compat.matrices.model_view.top.transform_plane(value.floats()?),
        _ => return Err(InvalidEnum("unknown texture generation parameter")),
    }
    store(ctx, unit)
}

#[doc(alias = "glGetTexGen{d,f,i}v")]
pub fn get_generation(ctx: &mut Context, coordinate: Coordinate, name: u32, answer: Answer) -> Result {
    let (unit, index) = (active_unit(ctx)?, coordinate as usize);
    answer.put(match name {
        gl::TEXTURE_GEN_MODE => Value::from(unit.generation[index]),
        gl::OBJECT_PLANE => unit.object_planes[index].into(),
        gl::EYE_PLANE => unit.eye_planes[index].into(),
        _ => return Err(InvalidEnum("unknown texture generation parameter")),
    });
    Ok(())
}
