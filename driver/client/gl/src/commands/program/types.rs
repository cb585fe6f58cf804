//! GL's names for the types of shader variables.

use mgpipe_glsl::{Basic, Numeric, Scalar, Texture, TextureShape};
use mgpipe_registry::enums::*;

/// By rows.
const VECTORS: [(Scalar, [u32; 4]); 5] = [
    (Scalar::Float, [FLOAT, FLOAT_VEC2, FLOAT_VEC3, FLOAT_VEC4]),
    (Scalar::Int, [INT, INT_VEC2, INT_VEC3, INT_VEC4]),
    (Scalar::Uint, [UNSIGNED_INT, UNSIGNED_INT_VEC2, UNSIGNED_INT_VEC3, UNSIGNED_INT_VEC4]),
    (Scalar::Bool, [BOOL, BOOL_VEC2, BOOL_VEC3, BOOL_VEC4]),
    (Scalar::Double, [DOUBLE, DOUBLE_VEC2, DOUBLE_VEC3, DOUBLE_VEC4]),
];

/// By columns, then rows, each from 2.
const FLOAT_MATRICES: [[u32; 3]; 3] = [
    [FLOAT_MAT2, FLOAT_MAT2x3, FLOAT_MAT2x4],
    [FLOAT_MAT3x2, FLOAT_MAT3, FLOAT_MAT3x4],
    [FLOAT_MAT4x2, FLOAT_MAT4x3, FLOAT_MAT4],
];
const DOUBLE_MATRICES: [[u32; 3]; 3] = [
    [DOUBLE_MAT2, DOUBLE_MAT2x3, DOUBLE_MAT2x4],
    [DOUBLE_MAT3x2, DOUBLE_MAT3, DOUBLE_MAT3x4],
    [DOUBLE_MAT4x2, DOUBLE_MAT4x3, DOUBLE_MAT4],
];

/// The float, signed, unsigned and shadow samplers of a kind of texture, then its float, signed and unsigned images.
#[rustfmt::skip]
fn opaque_types(Texture { shape, arrayed, multisampled, .. }: Texture) -> ([u32; 4], [u32; 3]) {
    use TextureShape::*;
    match (shape, arrayed, multisampled) {
        (Line, false, _) => (
            [SAMPLER_1D, INT_SAMPLER_1D, UNSIGNED_INT_SAMPLER_1D, SAMPLER_1D_SHADOW],
            [IMAGE_1D, INT_IMAGE_1D, UNSIGNED_INT_IMAGE_1D]),
        (Line, true, _) => (
            [SAMPLER_1D_ARRAY, INT_SAMPLER_1D_ARRAY, UNSIGNED_INT_SAMPLER_1D_ARRAY, SAMPLER_1D_ARRAY_SHADOW],
            [IMAGE_1D_ARRAY, INT_IMAGE_1D_ARRAY, UNSIGNED_INT_IMAGE_1D_ARRAY]),
        (Plane, false, false) => (
            [SAMPLER_2D, INT_SAMPLER_2D, UNSIGNED_INT_SAMPLER_2D, SAMPLER_2D_SHADOW],
            [IMAGE_2D, INT_IMAGE_2D, UNSIGNED_INT_IMAGE_2D]),
        (Plane, true, false) => (
            [SAMPLER_2D_ARRAY, INT_SAMPLER_2D_ARRAY, UNSIGNED_INT_SAMPLER_2D_ARRAY, SAMPLER_2D_ARRAY_SHADOW],
            [IMAGE_2D_ARRAY, INT_IMAGE_2D_ARRAY, UNSIGNED_INT_IMAGE_2D_ARRAY]),
        (Plane, false, true) => (
            [SAMPLER_2D_MULTISAMPLE, INT_SAMPLER_2D_MULTISAMPLE, UNSIGNED_INT_SAMPLER_2D_MULTISAMPLE, NONE],
            [IMAGE_2D_MULTISAMPLE, INT_IMAGE_2D_MULTISAMPLE, UNSIGNED_INT_IMAGE_2D_MULTISAMPLE]),
        (Plane, true, true) => (
            [SAMPLER_2D_MULTISAMPLE_ARRAY, INT_SAMPLER_2D_MULTISAMPLE_ARRAY, UNSIGNED_INT_SAMPLER_2D_MULTISAMPLE_ARRAY, NONE],
            [IMAGE_2D_MULTISAMPLE_ARRAY, INT_IMAGE_2D_MULTISAMPLE_ARRAY, UNSIGNED_INT_IMAGE_2D_MULTISAMPLE_ARRAY]),
        (Volume, ..) => (
            [SAMPLER_3D, INT_SAMPLER_3D, UNSIGNED_INT_SAMPLER_3D, NONE],
            [IMAGE_3D, INT_IMAGE_3D, UNSIGNED_INT_IMAGE_3D]),
        (Cube, false, _) => (
            [SAMPLER_CUBE, INT_SAMPLER_CUBE, UNSIGNED_INT_SAMPLER_CUBE, SAMPLER_CUBE_SHADOW],
            [IMAGE_CUBE, INT_IMAGE_CUBE, UNSIGNED_INT_IMAGE_CUBE]),
        (Cube, true, _) => (
            [SAMPLER_CUBE_MAP_ARRAY, INT_SAMPLER_CUBE_MAP_ARRAY, UNSIGNED_INT_SAMPLER_CUBE_MAP_ARRAY, SAMPLER_CUBE_MAP_ARRAY_SHADOW],
            [IMAGE_CUBE_MAP_ARRAY, INT_IMAGE_CUBE_MAP_ARRAY, UNSIGNED_INT_IMAGE_CUBE_MAP_ARRAY]),
        (Rectangle, ..) => (
            [SAMPLER_2D_RECT, INT_SAMPLER_2D_RECT, UNSIGNED_INT_SAMPLER_2D_RECT, SAMPLER_2D_RECT_SHADOW],
            [IMAGE_2D_RECT, INT_IMAGE_2D_RECT, UNSIGNED_INT_IMAGE_2D_RECT]),
        (Buffer, ..) => (
            [SAMPLER_BUFFER, INT_SAMPLER_BUFFER, UNSIGNED_INT_SAMPLER_BUFFER, NONE],
            [IMAGE_BUFFER, INT_IMAGE_BUFFER, UNSIGNED_INT_IMAGE_BUFFER]),
        (External, ..) => ([SAMPLER_EXTERNAL_OES; 4], [NONE; 3]),
    }
}

pub fn enumerant(ty: Basic) -> u32 {
    let by_scalar = |texture: Texture| {
        [Scalar::Int, Scalar::Uint].iter().position(|&scalar| scalar == texture.scalar).map_or(0, |at| at + 1)
    };
    match ty {
        Basic::Numeric(Numeric { scalar, columns: 1, rows }) => {
            VECTORS.iter().find(|row| row.0 == scalar).map_or(NONE, |row| row.1[usize::from(rows) - 1])
        }
        Basic::Numeric(Numeric { scalar, columns, rows }) => {
            let matrices = if scalar == Scalar::Double { DOUBLE_MATRICES } else { FLOAT_MATRICES };
            matrices[usize::from(columns) - 2][usize::from(rows) - 2]
        }
        Basic::Sampler(texture) => opaque_types(texture).0[if texture.shadow { 3 } else { by_scalar(texture) }],
        Basic::Image(texture) => opaque_types(texture).1[by_scalar(texture)],
        Basic::AtomicCounter => UNSIGNED_INT_ATOMIC_COUNTER,
    }
}
