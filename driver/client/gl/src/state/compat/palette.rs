//! Lets draws that differ only in their matrices be one: fixed function reads those from an array, at a place that each
//! vertex gives. The arithmetic is the same as without it, so the same vertices give the same fragments either way.

use super::built_in::normal_scale;
use super::math::Matrix;

/// The array's length, within the 256 vectors that every vertex stage may have.
pub const VECTORS: usize = 240;

/// What an entry holds, after the four columns of the model-view-projection matrix.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Entry {
    Position,
    /// The model-view matrix too.
    Eye,
    /// That, and the normal matrix, with the scale of normals after its first column.
    Normal,
}

impl Entry {
    #[inline]
    pub fn vectors(self) -> usize {
        [4, 8, 11][self as usize]
    }

    #[inline]
    pub fn append(self, [model_view, projection]: &[Matrix; 2], words: &mut Vec<u32>) {
        let bits = |matrix: Matrix| -> [u32; 16] { zerocopy::transmute!(matrix.0) };
        words.extend_from_slice(&bits(projection * model_view));
        if self >= Self::Eye {
            words.extend_from_slice(&bits(*model_view));
        }
        if self == Self::Normal {
            let mut normals = model_view.for_normals();
            normals.0[0][3] = normal_scale(&normals);
            words.extend_from_slice(&bits(normals)[..12]);
        }
    }
}

/// What a shader declares to have a palette. The array is its only uniform, and so the first of its constants.
pub fn declarations() -> String {
    format!("uniform vec4 palette[{VECTORS}];\nattribute float entry;")
}

/// In GLSL: the model-view-projection matrix, the model-view matrix, the normal matrix and the scale of normals.
pub const EXPRESSIONS: [&str; 4] = [
    "mat4(palette[int(entry)], palette[int(entry) + 1], palette[int(entry) + 2], palette[int(entry) + 3])",
    "mat4(palette[int(entry) + 4], palette[int(entry) + 5], palette[int(entry) + 6], palette[int(entry) + 7])",
    "mat3(palette[int(entry) + 8].xyz, palette[int(entry) + 9].xyz, palette[int(entry) + 10].xyz)",
    "palette[int(entry) + 8].w",
];
