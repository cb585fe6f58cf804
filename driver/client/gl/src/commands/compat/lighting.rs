//! Lights, materials and the light model.

use super::immediate;
use crate::commands::fragment::clamp_name;
use crate::emit::prelude::*;
use crate::state::compat::lighting::{Property, ShadeModel, Tracked, material, store_tracked_color};
use crate::state::compat::math::{Vector, extend, xyz};
use crate::state::compat::{FIXED_FUNCTION, LIGHTS};
use crate::state::raster::Faces;

const MAX_EXPONENT: f32 = 128.0;

state_table! {
    pub fn get_value(state) {
        SHADE_MODEL => state.compat.lighting.shade_model,
        COLOR_MATERIAL_FACE => state.compat.lighting.tracked.0,
        COLOR_MATERIAL_PARAMETER => state.compat.lighting.tracked.1,
        LIGHT_MODEL_AMBIENT => Value::normalized(&state.compat.lighting.ambient),
        LIGHT_MODEL_LOCAL_VIEWER => state.compat.lighting.local_viewer,
        LIGHT_MODEL_TWO_SIDE => state.compat.lighting.two_sided,
        LIGHT_MODEL_COLOR_CONTROL => state.compat.lighting.color_control,
        CLAMP_VERTEX_COLOR => clamp_name(state.compat.lighting.clamp),
        MAX_LIGHTS => LIGHTS,
    }
}

#[doc(alias = "glShadeModel")]
pub fn set_shade_model(state: &mut GlState, model: ShadeModel) {
    state.dirty.update(Dirty::PROGRAM | Dirty::RENDER_STATE, &mut state.compat.lighting.shade_model, model);
}

#[doc(alias = "glColorMaterial")]
pub fn set_color_material(state: &mut GlState, faces: Faces, tracked: Tracked) {
    store_tracked_color(state);
    state.dirty.update(FIXED_FUNCTION, &mut state.compat.lighting.tracked, (faces, tracked));
}

fn light_index(light: u32) -> Result<usize> {
    Some(light.wrapping_sub(gl::LIGHT0) as usize).filter(|&index| index < LIGHTS).ok_or(InvalidEnum("unknown light"))
}

fn exponent(value: Params) -> Result<f32> {
    require((0.0..=MAX_EXPONENT).contains(&value.float()), InvalidValue("the exponent is outside 0 to 128"))?;
    Ok(value.float())
}

#[doc(alias = "glLight{f,i}{,v}")]
pub fn set_light(state: &mut GlState, light: u32, name: u32, value: Params) -> Result {
    let model_view = &state.compat.matrices.model_view.top;
    let light = &mut state.compat.lighting.lights[light_index(light)?];
    match name {
        gl::AMBIENT => light.ambient = value.color()?,
        gl::DIFFUSE => light.diffuse = value.color()?,
        gl::SPECULAR => light.specular = value.color()?,
        gl::POSITION => light.position = model_view * value.floats::<4>()?,
        gl::SPOT_DIRECTION => light.spot_direction = xyz(model_view * extend(value.floats()?, 0.0)),
        gl::SPOT_EXPONENT => light.spot_exponent = exponent(value)?,
        gl::SPOT_CUTOFF => {
            let cutoff = value.float();
            require((0.0..=90.0).contains(&cutoff) || cutoff == 180.0, InvalidValue("the cutoff is out of range"))?;
            light.spot_cutoff = cutoff;
        }
        gl::CONSTANT_ATTENUATION..=gl::QUADRATIC_ATTENUATION => {
            require(value.float() >= 0.0, InvalidValue("the attenuation is negative"))?;
            light.attenuation[(name - gl::CONSTANT_ATTENUATION) as usize] = value.float();
        }
        _ => return Err(InvalidEnum("unknown light parameter")),
    }
    state.dirty |= if matches!(name, gl::POSITION | gl::SPOT_CUTOFF) { FIXED_FUNCTION } else { Dirty::BUILT_INS };
    Ok(())
}

#[doc(alias = "glGetLight{f,i}v")]
pub fn get_light(state: &GlState, light: u32, name: u32, answer: Answer) -> Result {
    let light = &state.compat.lighting.lights[light_index(light)?];
    answer.put(match name {
        gl::AMBIENT => Value::normalized(&light.ambient),
        gl::DIFFUSE => Value::normalized(&light.diffuse),
        gl::SPECULAR => Value::normalized(&light.specular),
        gl::POSITION => light.position.into(),
        gl::SPOT_DIRECTION => light.spot_direction.into(),
        gl::SPOT_EXPONENT => light.spot_exponent.into(),
        gl::SPOT_CUTOFF => light.spot_cutoff.into(),
        gl::CONSTANT_ATTENUATION..=gl::QUADRATIC_ATTENUATION => {
            light.attenuation[(name - gl::CONSTANT_ATTENUATION) as usize].into()
        }
        _ => return Err(InvalidEnum("unknown light parameter")),
    });
    Ok(())
}

#[doc(alias = "glLightModel{f,i}{,v}")]
pub fn set_light_model(state: &mut GlState, name: u32, value: Params) -> Result {
    match name {
        gl::LIGHT_MODEL_AMBIENT => state.compat.lighting.ambient = value.color()?,
        gl::LIGHT_MODEL_LOCAL_VIEWER => state.compat.lighting.local_viewer = value.float() != 0.0,
        gl::LIGHT_MODEL_TWO_SIDE => state.compat.lighting.two_sided = value.float() != 0.0,
        gl::LIGHT_MODEL_COLOR_CONTROL => state.compat.lighting.color_control = state.parse(value.enumerant())?,
        _ => return Err(InvalidEnum("unknown light model parameter")),
    }
    state.dirty |= FIXED_FUNCTION;
    Ok(())
}

/// The properties that a name stands for, and their new value.
fn validate_material(state: &GlState, name: u32, value: Params) -> Result<(&'static [Property], Vector)> {
    Ok(match name {
        gl::SHININESS => (&[Property::Shininess], [exponent(value)?, 0.0, 0.0, 0.0]),
        gl::COLOR_INDEXES => (&[Property::ColorIndexes], extend(value.floats()?, 0.0)),
        _ => (state.parse::<Tracked>(name)?.properties(), value.color()?),
    })
}

#[doc(alias = "glMaterial{f,i}{,v}")]
pub fn set_material(ctx: &mut Context, faces: Faces, name: u32, value: Params) -> Result {
    let (properties, value) = validate_material(&ctx.state, name, value)?;
    for side in faces.sides() {
        for &property in properties {
            set_property(ctx, side, property, value);
        }
    }
    Ok(())
}

fn set_property(ctx: &mut Context, side: usize, property: Property, value: Vector) {
    if ctx.state.compat.lighting.materials[side][property as usize] != value {
        immediate::before_material_change(ctx, side, property, value);
        ctx.state.compat.lighting.materials[side][property as usize] = value;
        ctx.state.dirty |= Dirty::MATERIAL;
    }
}

#[doc(alias = "glGetMaterial{f,i}v")]
pub fn get_material(state: &GlState, face: Faces, name: u32, answer: Answer) -> Result {
    require(face != Faces::Both, InvalidEnum("a query names one face"))?;
    let value = |property| material(state, face.sides().start, property);
    answer.put(match name {
        gl::SHININESS => value(Property::Shininess)[0].into(),
        gl::COLOR_INDEXES => xyz(value(Property::ColorIndexes)).into(),
        _ => match state.parse::<Tracked>(name)?.properties() {
            &[property] => Value::normalized(&value(property)),
            _ => return Err(InvalidEnum("a query names one property")),
        },
    });
    Ok(())
}
