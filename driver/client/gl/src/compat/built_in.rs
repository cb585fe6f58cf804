//! The values of GLSL's built-in uniforms.

use super::lighting::{Light, Property, material};
use super::math::{Matrix, Vector, dot, extend, normalize, xyz};
use crate::prelude::*;
use crate::program::built_ins::{Source, Words};
use crate::state::fragment::clamped;

fn vector(value: Vector) -> Words {
    value.into()
}

fn scalar(value: f32) -> Words {
    value.into()
}

fn light(ctx: &Context, index: usize) -> &Light {
    &ctx.compat.lighting.lights[index]
}

fn model_view(ctx: &Context, _: usize) -> Matrix {
    ctx.compat.matrices.model_view.top
}

fn projection(ctx: &Context, _: usize) -> Matrix {
    ctx.compat.matrices.projection.top
}

fn model_view_projection(ctx: &Context, _: usize) -> Matrix {
    &ctx.compat.matrices.projection.top * &ctx.compat.matrices.model_view.top
}

fn texture_matrix(ctx: &Context, unit: usize) -> Matrix {
    ctx.compat.matrices.texture[unit].top
}

/// What `GL_RESCALE_NORMAL` multiplies by.
pub fn normal_scale(ctx: &Context) -> f32 {
    let row = xyz(model_view(ctx, 0).for_normals().0[2]);
    dot(row, row).sqrt().recip()
}

fn product(a: Vector, b: Vector) -> Vector {
    std::array::from_fn(|index| a[index] * b[index])
}

fn light_product(ctx: &Context, side: usize, property: Property, color: Vector) -> Words {
    let material = material(ctx, side, property);
    vector(extend(xyz(product(material, color)), material[3]))
}

pub fn scene_color(ctx: &Context, material: impl Fn(Property) -> Vector) -> Vector {
    let (emission, ambient) =
        (material(Property::Emission), product(material(Property::Ambient), ctx.compat.lighting.ambient));
    extend(std::array::from_fn(|index| emission[index] + ambient[index]), material(Property::Diffuse)[3])
}

fn half_vector(light: &Light) -> Vector {
    let [x, y, z] = normalize(xyz(light.position));
    extend(normalize([x, y, z + 1.0]), 1.0)
}

/// Where the uniform of this name, which has no indices, gets its value.
pub fn resolve(name: &str) -> Option<Source> {
    let name = name.strip_prefix("gl_")?;
    macro_rules! matrices {
        ($($name:literal $matrix:ident),*) => {
            match name {
                $($name => return Some(|ctx, index| $matrix(ctx, index).into()),
                concat!($name, "Inverse") => return Some(|ctx, index| $matrix(ctx, index).inverse().into()),
                concat!($name, "Transpose") => return Some(|ctx, index| $matrix(ctx, index).transpose().into()),
                concat!($name, "InverseTranspose") => return Some(|ctx, index| $matrix(ctx, index).inverse().transpose().into()),)*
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
        "Material.emission" => |ctx, _| vector(material(ctx, SIDE, Emission)),
        "Material.ambient" => |ctx, _| vector(material(ctx, SIDE, Ambient)),
        "Material.diffuse" => |ctx, _| vector(material(ctx, SIDE, Diffuse)),
        "Material.specular" => |ctx, _| vector(material(ctx, SIDE, Specular)),
        "Material.shininess" => |ctx, _| vector(material(ctx, SIDE, Shininess)),
        "LightModelProduct.sceneColor" => |ctx, _| vector(scene_color(ctx, |property| material(ctx, SIDE, property))),
        "LightProduct.ambient" => |ctx, index| light_product(ctx, SIDE, Ambient, light(ctx, index).ambient),
        "LightProduct.diffuse" => |ctx, index| light_product(ctx, SIDE, Diffuse, light(ctx, index).diffuse),
        "LightProduct.specular" => |ctx, index| light_product(ctx, SIDE, Specular, light(ctx, index).specular),
        _ => return None,
    })
}

fn of_light(name: &str) -> Option<Source> {
    Some(match name.strip_prefix("LightSource.")? {
        "ambient" => |ctx, index| vector(light(ctx, index).ambient),
        "diffuse" => |ctx, index| vector(light(ctx, index).diffuse),
        "specular" => |ctx, index| vector(light(ctx, index).specular),
        "position" => |ctx, index| vector(light(ctx, index).position),
        "halfVector" => |ctx, index| vector(half_vector(light(ctx, index))),
        "spotDirection" => |ctx, index| vector(extend(light(ctx, index).spot_direction, 0.0)),
        "spotExponent" => |ctx, index| scalar(light(ctx, index).spot_exponent),
        "spotCutoff" => |ctx, index| scalar(light(ctx, index).spot_cutoff),
        "spotCosCutoff" => |ctx, index| scalar(light(ctx, index).spot_cutoff.to_radians().cos()),
        "constantAttenuation" => |ctx, index| scalar(light(ctx, index).attenuation[0]),
        "linearAttenuation" => |ctx, index| scalar(light(ctx, index).attenuation[1]),
        "quadraticAttenuation" => |ctx, index| scalar(light(ctx, index).attenuation[2]),
        _ => return None,
    })
}

fn of_unit(name: &str) -> Option<Source> {
    Some(match name {
        "TextureEnvColor" => |ctx, unit| vector(ctx.compat.units[unit].color.map(|value| clamped(ctx, value))),
        "EyePlaneS" => |ctx, unit| vector(ctx.compat.units[unit].eye_planes[0]),
        "EyePlaneT" => |ctx, unit| vector(ctx.compat.units[unit].eye_planes[1]),
        "EyePlaneR" => |ctx, unit| vector(ctx.compat.units[unit].eye_planes[2]),
        "EyePlaneQ" => |ctx, unit| vector(ctx.compat.units[unit].eye_planes[3]),
        "ObjectPlaneS" => |ctx, unit| vector(ctx.compat.units[unit].object_planes[0]),
        "ObjectPlaneT" => |ctx, unit| vector(ctx.compat.units[unit].object_planes[1]),
        "ObjectPlaneR" => |ctx, unit| vector(ctx.compat.units[unit].object_planes[2]),
        "ObjectPlaneQ" => |ctx, unit| vector(ctx.compat.units[unit].object_planes[3]),
        _ => return None,
    })
}

fn other(name: &str) -> Option<Source> {
    Some(match name {
        "NormalMatrix" => |ctx, _| model_view(ctx, 0).for_normals().into(),
        "NormalScale" => |ctx, _| scalar(normal_scale(ctx)),
        "ClipPlane" => |ctx, index| vector(ctx.compat.transform.clip_planes[index]),
        "ClipSpacePlane" => {
            |ctx, index| vector(projection(ctx, 0).transform_plane(ctx.compat.transform.clip_planes[index]))
        }
        "LightModel.ambient" => |ctx, _| vector(ctx.compat.lighting.ambient),
        "AlphaReference" => |ctx, _| scalar(clamped(ctx, ctx.compat.alpha_test.reference)),
        "PolygonStipple" => |ctx, row| ctx.compat.stipple.polygon[row].into(),
        "Fog.color" => |ctx, _| vector(ctx.compat.fog.color.map(|value| clamped(ctx, value))),
        "Fog.density" => |ctx, _| scalar(ctx.compat.fog.density),
        "Fog.start" => |ctx, _| scalar(ctx.compat.fog.start),
        "Fog.end" => |ctx, _| scalar(ctx.compat.fog.end),
        "Fog.scale" => |ctx, _| scalar((ctx.compat.fog.end - ctx.compat.fog.start).recip()),
        _ => return None,
    })
}
