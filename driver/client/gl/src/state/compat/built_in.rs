//! The values of GLSL's built-in uniforms.

use super::lighting::{Light, Lighting, Property, material};
use super::math::{Matrix, Vector, dot, extend, normalize, xyz};
use crate::state::fragment::clamped;
use crate::state::prelude::*;
use crate::state::program::built_ins::{Source, Words};

fn vector(value: Vector) -> Words {
    value.into()
}

fn scalar(value: f32) -> Words {
    value.into()
}

fn light(state: &GlState, index: usize) -> &Light {
    &state.compat.lighting.lights[index]
}

fn model_view(state: &GlState, _: usize) -> Matrix {
    state.compat.matrices.model_view.top
}

fn projection(state: &GlState, _: usize) -> Matrix {
    state.compat.matrices.projection.top
}

pub fn model_view_projection(state: &GlState, _: usize) -> Matrix {
    &state.compat.matrices.projection.top * &state.compat.matrices.model_view.top
}

fn texture_matrix(state: &GlState, unit: usize) -> Matrix {
    state.compat.matrices.texture[unit].top
}

/// What `GL_RESCALE_NORMAL` multiplies by, given the matrix that transforms normals.
pub fn normal_scale(normals: &Matrix) -> f32 {
    let row = xyz(normals.0[2]);
    dot(row, row).sqrt().recip()
}

fn product(a: Vector, b: Vector) -> Vector {
    std::array::from_fn(|index| a[index] * b[index])
}

pub fn light_product(state: &GlState, side: usize, property: Property, color: Vector) -> Vector {
    let material = material(state, side, property);
    extend(xyz(product(material, color)), material[3])
}

pub fn scene_color(lighting: &Lighting, material: impl Fn(Property) -> Vector) -> Vector {
    let (emission, ambient) = (material(Property::Emission), product(material(Property::Ambient), lighting.ambient));
    extend(std::array::from_fn(|index| emission[index] + ambient[index]), material(Property::Diffuse)[3])
}

pub fn half_vector(light: &Light) -> Vector {
    let [x, y, z] = normalize(xyz(light.position));
    extend(normalize([x, y, z + 1.0]), 1.0)
}

/// Which of the bits that stand for a few built-ins concern the uniform of this name.
pub fn causes(name: &str) -> Dirty {
    if name.starts_with("gl_ModelView") || name.starts_with("gl_Normal") {
        Dirty::MODEL_VIEW
    } else if name.contains("Material.") || name.contains("Product.") {
        Dirty::MATERIAL
    } else {
        Dirty::empty()
    }
}

/// Where the uniform of this name, which has no indices, gets its value.
pub fn resolve(name: &str) -> Option<Source> {
    let name = name.strip_prefix("gl_")?;
    macro_rules! matrices {
        ($($name:literal $matrix:ident),*) => {
            match name {
                $($name => return Some(|state, index| $matrix(state, index).into()),
                concat!($name, "Inverse") => return Some(|state, index| $matrix(state, index).inverse().into()),
                concat!($name, "Transpose") => return Some(|state, index| $matrix(state, index).transpose().into()),
                concat!($name, "InverseTranspose") => return Some(|state, index| $matrix(state, index).inverse().transpose().into()),)*
                _ => {}
            }
        };
    }
    matrices! {
        "ModelViewMatrix" model_view, "ProjectionMatrix" projection,
        "ModelViewProjectionMatrix" model_view_projection, "TextureMatrix" texture_matrix
    }
    if let Some(rest) = name.strip_prefix("Front") {
        return of_side::<0>(rest);
    }
    name.strip_prefix("Back")
        .map_or_else(|| of_light(name).or_else(|| of_unit(name)).or_else(|| other(name)), of_side::<1>)
}

fn of_side<const SIDE: usize>(name: &str) -> Option<Source> {
    use Property::*;
    Some(match name {
        "Material.emission" => |state, _| vector(material(state, SIDE, Emission)),
        "Material.ambient" => |state, _| vector(material(state, SIDE, Ambient)),
        "Material.diffuse" => |state, _| vector(material(state, SIDE, Diffuse)),
        "Material.specular" => |state, _| vector(material(state, SIDE, Specular)),
        "Material.shininess" => |state, _| vector(material(state, SIDE, Shininess)),
        "LightModelProduct.sceneColor" => {
            |state, _| vector(scene_color(&state.compat.lighting, |property| material(state, SIDE, property)))
        }
        "LightProduct.ambient" => {
            |state, index| vector(light_product(state, SIDE, Ambient, light(state, index).ambient))
        }
        "LightProduct.diffuse" => {
            |state, index| vector(light_product(state, SIDE, Diffuse, light(state, index).diffuse))
        }
        "LightProduct.specular" => {
            |state, index| vector(light_product(state, SIDE, Specular, light(state, index).specular))
        }
        _ => return None,
    })
}

fn of_light(name: &str) -> Option<Source> {
    Some(match name.strip_prefix("LightSource.")? {
        "ambient" => |state, index| vector(light(state, index).ambient),
        "diffuse" => |state, index| vector(light(state, index).diffuse),
        "specular" => |state, index| vector(light(state, index).specular),
        "position" => |state, index| vector(light(state, index).position),
        "halfVector" => |state, index| vector(half_vector(light(state, index))),
        "spotDirection" => |state, index| vector(extend(light(state, index).spot_direction, 0.0)),
        "spotExponent" => |state, index| scalar(light(state, index).spot_exponent),
        "spotCutoff" => |state, index| scalar(light(state, index).spot_cutoff),
        "spotCosCutoff" => |state, index| scalar(light(state, index).spot_cutoff.to_radians().cos()),
        "constantAttenuation" => |state, index| scalar(light(state, index).attenuation[0]),
        "linearAttenuation" => |state, index| scalar(light(state, index).attenuation[1]),
        "quadraticAttenuation" => |state, index| scalar(light(state, index).attenuation[2]),
        _ => return None,
    })
}

fn of_unit(name: &str) -> Option<Source> {
    Some(match name {
        "TextureEnvColor" => |state, unit| vector(state.compat.units[unit].color.map(|value| clamped(state, value))),
        "EyePlaneS" => |state, unit| vector(state.compat.units[unit].eye_planes[0]),
        "EyePlaneT" => |state, unit| vector(state.compat.units[unit].eye_planes[1]),
        "EyePlaneR" => |state, unit| vector(state.compat.units[unit].eye_planes[2]),
        "EyePlaneQ" => |state, unit| vector(state.compat.units[unit].eye_planes[3]),
        "ObjectPlaneS" => |state, unit| vector(state.compat.units[unit].object_planes[0]),
        "ObjectPlaneT" => |state, unit| vector(state.compat.units[unit].object_planes[1]),
        "ObjectPlaneR" => |state, unit| vector(state.compat.units[unit].object_planes[2]),
        "ObjectPlaneQ" => |state, unit| vector(state.compat.units[unit].object_planes[3]),
        _ => return None,
    })
}

fn other(name: &str) -> Option<Source> {
    Some(match name {
        "NormalMatrix" => |state, _| model_view(state, 0).for_normals().into(),
        "NormalScale" => |state, _| scalar(normal_scale(&model_view(state, 0).for_normals())),
        "ClipPlane" => |state, index| vector(state.compat.transform.clip_planes[index]),
        "ClipSpacePlane" => {
            |state, index| vector(projection(state, 0).transform_plane(state.compat.transform.clip_planes[index]))
        }
        "LightModel.ambient" => |state, _| vector(state.compat.lighting.ambient),
        "AlphaReference" => |state, _| scalar(clamped(state, state.compat.alpha_test.reference)),
        "PolygonStipple" => |state, row| state.compat.stipple.polygon[row].into(),
        "Fog.color" => |state, _| vector(state.compat.fog.color.map(|value| clamped(state, value))),
        "Fog.density" => |state, _| scalar(state.compat.fog.density),
        "Fog.start" => |state, _| scalar(state.compat.fog.start),
        "Fog.end" => |state, _| scalar(state.compat.fog.end),
        "Fog.scale" => |state, _| scalar((state.compat.fog.end - state.compat.fog.start).recip()),
        _ => return None,
    })
}
