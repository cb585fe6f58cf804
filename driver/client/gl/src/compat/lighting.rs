//! Lights, materials and the light model.

use super::LIGHTS;
use super::math::{Vector, extend, xyz};
use crate::prelude::*;
use crate::state::enable::Capability;
use crate::state::raster::Faces;
use crate::vertex::attribute;

const BLACK: Vector = [0.0, 0.0, 0.0, 1.0];
const WHITE: Vector = [1.0; 4];
const DIM: Vector = [0.2, 0.2, 0.2, 1.0];
const MAX_EXPONENT: f32 = 128.0;

/// Position and direction are in eye coordinates.
#[derive(Clone, Copy)]
pub struct Light {
    pub ambient: Vector,
    pub diffuse: Vector,
    pub specular: Vector,
    pub position: Vector,
    pub spot_direction: [f32; 3],
    pub spot_exponent: f32,
    pub spot_cutoff: f32,
    /// Constant, linear and quadratic.
    pub attenuation: [f32; 3],
}

/// The parts of a [`Material`].
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Property {
    Emission,
    Ambient,
    Diffuse,
    Specular,
    Shininess,
    ColorIndexes,
}

/// Indexed by [`Property`].
pub type Material = [Vector; 6];

gl_enum! {
    pub enum Tracked ("the colour cannot track this property") {
        Emission = EMISSION, Ambient = AMBIENT, Diffuse = DIFFUSE, Specular = SPECULAR,
        AmbientAndDiffuse = AMBIENT_AND_DIFFUSE,
    }
}

impl Tracked {
    fn properties(self) -> &'static [Property] {
        match self {
            Self::Emission => &[Property::Emission],
            Self::Ambient => &[Property::Ambient],
            Self::Diffuse => &[Property::Diffuse],
            Self::Specular => &[Property::Specular],
            Self::AmbientAndDiffuse => &[Property::Ambient, Property::Diffuse],
        }
    }
}

gl_enum! { pub enum ShadeModel ("unknown shade model") { Flat = FLAT, Smooth = SMOOTH } }
gl_enum! {
    pub enum ColorControl ("unknown colour control") { Single = SINGLE_COLOR, Separate = SEPARATE_SPECULAR_COLOR }
}

#[derive(Clone)]
pub struct Lighting {
    pub lights: [Light; LIGHTS],
    /// Front and back. While the colour material is enabled, the tracked properties here are stale.
    pub(super) materials: [Material; 2],
    pub ambient: Vector,
    pub local_viewer: bool,
    pub two_sided: bool,
    pub color_control: ColorControl,
    pub shade_model: ShadeModel,
    /// `GL_CLAMP_VERTEX_COLOR`.
    pub clamp: Option<bool>,
    tracked: (Faces, Tracked),
    /// Set during a draw whose vertices [`super::material`] has lit.
    pub(super) vertices_are_lit: bool,
}

impl Default for Lighting {
    fn default() -> Self {
        let light = |color| Light {
            ambient: BLACK,
            diffuse: color,
            specular: color,
            position: [0.0, 0.0, 1.0, 0.0],
            spot_direction: [0.0, 0.0, -1.0],
            spot_exponent: 0.0,
            spot_cutoff: 180.0,
            attenuation: [1.0, 0.0, 0.0],
        };
        Self {
            lights: std::array::from_fn(|index| light(if index == 0 { WHITE } else { BLACK })),
            materials: [[BLACK, DIM, [0.8, 0.8, 0.8, 1.0], BLACK, [0.0; 4], [0.0, 1.0, 1.0, 0.0]]; 2],
            ambient: DIM,
            local_viewer: false,
            two_sided: false,
            color_control: ColorControl::Single,
            shade_model: ShadeModel::Smooth,
            clamp: Some(true),
            tracked: (Faces::Both, Tracked::AmbientAndDiffuse),
            vertices_are_lit: false,
        }
    }
}

/// Whether fixed function must light the vertices of the draw at hand.
pub fn applies(ctx: &Context) -> bool {
    ctx.enabled(Capability::Lighting) && !ctx.compat.lighting.vertices_are_lit
}

/// Whether the vertex's colour stands in for this property of side 0 (front) or 1 (back).
pub fn tracks_color(ctx: &Context, side: usize, property: Property) -> bool {
    let (faces, tracked) = ctx.compat.lighting.tracked;
    ctx.enabled(Capability::ColorMaterial) && faces.sides().contains(&side) && tracked.properties().contains(&property)
}

pub fn material(ctx: &Context, side: usize, property: Property) -> Vector {
    if tracks_color(ctx, side, property) {
        ctx.vertices.current.floats(attribute::COLOR)
    } else {
        ctx.compat.lighting.materials[side][property as usize]
    }
}

/// Copies the current colour into the properties that track it, before they stop doing so.
pub fn settle_tracked_color(ctx: &mut Context) {
    let (faces, tracked) = ctx.compat.lighting.tracked;
    for side in faces.sides() {
        for &property in tracked.properties() {
            ctx.compat.lighting.materials[side][property as usize] = material(ctx, side, property);
        }
    }
}

state_table! {
    pub fn state(ctx) {
        SHADE_MODEL => ctx.compat.lighting.shade_model,
        COLOR_MATERIAL_FACE => ctx.compat.lighting.tracked.0,
        COLOR_MATERIAL_PARAMETER => ctx.compat.lighting.tracked.1,
        LIGHT_MODEL_AMBIENT => Value::normalized(&ctx.compat.lighting.ambient),
        LIGHT_MODEL_LOCAL_VIEWER => ctx.compat.lighting.local_viewer,
        LIGHT_MODEL_TWO_SIDE => ctx.compat.lighting.two_sided,
        LIGHT_MODEL_COLOR_CONTROL => ctx.compat.lighting.color_control,
        CLAMP_VERTEX_COLOR => crate::state::fragment::clamp_name(ctx.compat.lighting.clamp),
        MAX_LIGHTS => LIGHTS,
    }
}

#[doc(alias = "glShadeModel")]
pub fn set_shade_model(ctx: &mut Context, model: ShadeModel) {
    ctx.dirty.update(Dirty::PROGRAM | Dirty::RENDER_STATE, &mut ctx.compat.lighting.shade_model, model);
}

#[doc(alias = "glColorMaterial")]
pub fn set_color_material(ctx: &mut Context, faces: Faces, tracked: Tracked) {
    settle_tracked_color(ctx);
    ctx.dirty.update(super::FIXED_FUNCTION, &mut ctx.compat.lighting.tracked, (faces, tracked));
}

fn light_index(light: u32) -> Result<usize> {
    Some(light.wrapping_sub(gl::LIGHT0) as usize).filter(|&index| index < LIGHTS).ok_or(InvalidEnum("unknown light"))
}

fn exponent(value: Params) -> Result<f32> {
    require((0.0..=MAX_EXPONENT).contains(&value.float()), InvalidValue("the exponent is outside 0 to 128"))?;
    Ok(value.float())
}

#[doc(alias = "glLight{f,i}{,v}")]
pub fn set_light(ctx: &mut Context, light: u32, name: u32, value: Params) -> Result {
    let model_view = &ctx.compat.matrices.model_view.top;
    let light = &mut ctx.compat.lighting.lights[light_index(light)?];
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
    ctx.dirty |= if matches!(name, gl::POSITION | gl::SPOT_CUTOFF) { super::FIXED_FUNCTION } else { Dirty::BUILT_INS };
    Ok(())
}

#[doc(alias = "glGetLight{f,i}v")]
pub fn get_light(ctx: &mut Context, light: u32, name: u32, answer: Answer) -> Result {
    let light = &ctx.compat.lighting.lights[light_index(light)?];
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
pub fn set_light_model(ctx: &mut Context, name: u32, value: Params) -> Result {
    match name {
        gl::LIGHT_MODEL_AMBIENT => ctx.compat.lighting.ambient = value.color()?,
        gl::LIGHT_MODEL_LOCAL_VIEWER => ctx.compat.lighting.local_viewer = value.float() != 0.0,
        gl::LIGHT_MODEL_TWO_SIDE => ctx.compat.lighting.two_sided = value.float() != 0.0,
        gl::LIGHT_MODEL_COLOR_CONTROL => ctx.compat.lighting.color_control = ctx.parse(value.enumerant())?,
        _ => return Err(InvalidEnum("unknown light model parameter")),
    }
    ctx.dirty |= super::FIXED_FUNCTION;
    Ok(())
}

#[doc(alias = "glMaterial{f,i}{,v}")]
pub fn set_material(ctx: &mut Context, faces: Faces, name: u32, value: Params) -> Result {
    let (properties, value): (&[Property], _) = match name {
        gl::SHININESS => (&[Property::Shininess], [exponent(value)?, 0.0, 0.0, 0.0]),
        gl::COLOR_INDEXES => (&[Property::ColorIndexes], extend(value.floats()?, 0.0)),
        _ => (ctx.parse::<Tracked>(name)?.properties(), value.color()?),
    };
    for side in faces.sides() {
        for &property in properties {
            set_property(ctx, side, property, value);
        }
    }
    Ok(())
}

fn set_property(ctx: &mut Context, side: usize, property: Property, value: Vector) {
    if ctx.compat.lighting.materials[side][property as usize] != value {
        super::immediate::before_material_change(ctx, side, property, value);
        ctx.compat.lighting.materials[side][property as usize] = value;
        ctx.dirty |= Dirty::BUILT_INS;
    }
}

#[doc(alias = "glGetMaterial{f,i}v")]
pub fn get_material(ctx: &mut Context, face: Faces, name: u32, answer: Answer) -> Result {
    require(face != Faces::Both, InvalidEnum("a query names one face"))?;
    let value = |property| material(ctx, face.sides().start, property);
    answer.put(match name {
        gl::SHININESS => value(Property::Shininess)[0].into(),
        gl::COLOR_INDEXES => xyz(value(Property::ColorIndexes)).into(),
        _ => match ctx.parse::<Tracked>(name)?.properties() {
            &[property] => Value::normalized(&value(property)),
            _ => return Err(InvalidEnum("a query names one property")),
        },
    });
    Ok(())
}
