//! Texture environments and coordinate generation.

use crate::emit::prelude::*;
use crate::state::compat::FIXED_FUNCTION;
use crate::state::compat::texturing::{Generation, TARGETS, Unit};
use crate::state::fragment::color_value;

gl_enum! {
    pub enum Coordinate ("unknown texture coordinate") {
        S = S, T = T, R = R, Q = Q, FirstThree = TEXTURE_GEN_STR_OES if ext::OES_texture_cube_map,
    }
}

const GENERATORS: [u32; 4] = [gl::TEXTURE_GEN_S, gl::TEXTURE_GEN_T, gl::TEXTURE_GEN_R, gl::TEXTURE_GEN_Q];

/// The bits in [`Unit::enables`] of a capability that each unit has for itself.
pub fn enable_bit(state: &GlState, capability: u32) -> Option<u16> {
    let one = TARGETS.iter().chain(&GENERATORS).position(|&name| name == capability).map(|index| 1 << index);
    let is_three = capability == gl::TEXTURE_GEN_STR_OES && state.has(ext::OES_texture_cube_map);
    one.or(is_three.then_some(0b111 << TARGETS.len()))
}

const NO_UNIT: Error = InvalidOperation("the active unit is beyond the fixed-function ones");

fn active_unit(state: &GlState) -> Result<&Unit> {
    state.compat.units.get(state.textures.active).ok_or(NO_UNIT)
}

pub fn active_unit_mut(state: &mut GlState) -> Result<&mut Unit> {
    state.compat.units.get_mut(state.textures.active).ok_or(NO_UNIT)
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
        (gl::TEXTURE_ENV, gl::SRC0_RGB..=gl::SOURCE3_RGB_NV) => Setting::Source(0, after(gl::SRC0_RGB)),
        (gl::TEXTURE_ENV, gl::SRC0_ALPHA..=gl::SOURCE3_ALPHA_NV) => Setting::Source(1, after(gl::SRC0_ALPHA)),
        (gl::TEXTURE_ENV, gl::OPERAND0_RGB..=gl::OPERAND3_RGB_NV) => Setting::Operand(0, after(gl::OPERAND0_RGB)),
        (gl::TEXTURE_ENV, gl::OPERAND0_ALPHA..=gl::OPERAND3_ALPHA_NV) => Setting::Operand(1, after(gl::OPERAND0_ALPHA)),
        _ => return Err(InvalidEnum("unknown texture environment parameter")),
    })
}

#[doc(alias = "glTexEnv{f,i}{,v}")]
pub fn set_environment(state: &mut GlState, target: u32, name: u32, value: Params) -> Result {
    let setting = setting(target, name)?;
    if let Setting::LodBias = setting {
        let unit = &mut state.textures.units[state.textures.active];
        state.dirty.update(Dirty::TEXTURES, &mut unit.lod_bias, value.float());
        return Ok(());
    }
    let (mut unit, raw) = (*active_unit(state)?, value.enumerant());
    let fits = |half: usize, for_color_only: bool| require(half == 0 || !for_color_only, InvalidEnum("not for alpha"));
    match setting {
        Setting::Function => unit.function = state.parse(raw)?,
        Setting::Color => unit.color = value.color()?,
        Setting::LodBias => {}
        Setting::ReplacesCoordinates => {
            require(raw <= 1, InvalidValue("the value is not a boolean"))?;
            unit.replaces_coordinates = raw == 1;
        }
        Setting::Operation(half) => {
            fits(half, matches!(raw, gl::DOT3_RGB | gl::DOT3_RGBA | gl::DOT3_RGB_EXT | gl::DOT3_RGBA_EXT))?;
            unit.combiners[half].operation = state.parse(raw)?;
        }
        Setting::Scale(half) => {
            require([1.0, 2.0, 4.0].contains(&value.float()), InvalidValue("the scale is not 1, 2 or 4"))?;
            unit.combiners[half].scale = raw as u8;
        }
        Setting::Source(half, index) => unit.combiners[half].sources[index] = state.parse(raw)?,
        Setting::Operand(half, index) => {
            fits(half, matches!(raw, gl::SRC_COLOR | gl::ONE_MINUS_SRC_COLOR))?;
            unit.combiners[half].operands[index] = state.parse(raw)?;
        }
    }
    store(state, unit)
}

fn store(state: &mut GlState, unit: Unit) -> Result {
    if std::mem::replace(active_unit_mut(state)?, unit) != unit {
        state.dirty |= FIXED_FUNCTION;
    }
    Ok(())
}

#[doc(alias = "glGetTexEnv{f,i}v")]
pub fn get_environment(state: &GlState, target: u32, name: u32, answer: Answer) -> Result {
    answer.put(match setting(target, name)? {
        Setting::Function => active_unit(state)?.function.into(),
        Setting::Color => color_value(state, active_unit(state)?.color),
        Setting::LodBias => state.textures.units[state.textures.active].lod_bias.into(),
        Setting::ReplacesCoordinates => active_unit(state)?.replaces_coordinates.into(),
        Setting::Operation(half) => active_unit(state)?.combiners[half].operation.into(),
        Setting::Scale(half) => active_unit(state)?.combiners[half].scale.into(),
        Setting::Source(half, index) => active_unit(state)?.combiners[half].sources[index].into(),
        Setting::Operand(half, index) => active_unit(state)?.combiners[half].operands[index].into(),
    });
    Ok(())
}

#[doc(alias = "glTexGen{d,f,i}{,v}")]
pub fn set_generation(state: &mut GlState, coordinate: Coordinate, name: u32, value: Params) -> Result {
    if coordinate == Coordinate::FirstThree {
        // The last takes the fewest modes, so it goes first.
        let mut each = [Coordinate::R, Coordinate::T, Coordinate::S].into_iter();
        return each.try_for_each(|coordinate| set_generation(state, coordinate, name, value));
    }
    let (mut unit, index) = (*active_unit(state)?, coordinate as usize);
    match name {
        gl::TEXTURE_GEN_MODE => {
            unit.generation[index] = state.parse(value.enumerant())?;
            let coordinates = match unit.generation[index] {
                Generation::SphereMap => 2,
                Generation::ReflectionMap | Generation::NormalMap => 3,
                Generation::ObjectLinear | Generation::EyeLinear => 4,
            };
            require(index < coordinates, InvalidEnum("the mode does not generate this coordinate"))?;
        }
        gl::OBJECT_PLANE => unit.object_planes[index] = value.floats()?,
        gl::EYE_PLANE => unit.eye_planes[index] = state.compat.matrices.model_view.top.transform_plane(value.floats()?),
        _ => return Err(InvalidEnum("unknown texture generation parameter")),
    }
    store(state, unit)
}

#[doc(alias = "glGetTexGen{d,f,i}v")]
pub fn get_generation(state: &GlState, coordinate: Coordinate, name: u32, answer: Answer) -> Result {
    let (unit, index) =
        (active_unit(state)?, if coordinate == Coordinate::FirstThree { 0 } else { coordinate as usize });
    answer.put(match name {
        gl::TEXTURE_GEN_MODE => Value::from(unit.generation[index]),
        gl::OBJECT_PLANE => unit.object_planes[index].into(),
        gl::EYE_PLANE => unit.eye_planes[index].into(),
        _ => return Err(InvalidEnum("unknown texture generation parameter")),
    });
    Ok(())
}
