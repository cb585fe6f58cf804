//! The matrix stacks, and the user's clip planes.

use mgpipe_glsl::assembly::PROGRAM_MATRICES;

use super::assembly::EITHER;
use super::math::{Matrix, Vector};
use super::{CLIP_PLANES, COORDINATE_SETS};
use crate::state::prelude::*;

gl_enum! {
    #[derive(Default)]
    pub enum Mode ("unknown matrix mode") {
        // The program matrices come first, so that each is its own number.
        Program0 = MATRIX0_ARB if EITHER, Program1 = MATRIX1_ARB if EITHER, Program2 = MATRIX2_ARB if EITHER,
        Program3 = MATRIX3_ARB if EITHER, Program4 = MATRIX4_ARB if EITHER, Program5 = MATRIX5_ARB if EITHER,
        Program6 = MATRIX6_ARB if EITHER, Program7 = MATRIX7_ARB if EITHER,
        #[default] ModelView = MODELVIEW, Projection = PROJECTION, Texture = TEXTURE,
    }
}

pub struct Stack {
    pub top: Matrix,
    pub saved: Vec<Matrix>,
}

impl Default for Stack {
    fn default() -> Self {
        Self { top: Matrix::IDENTITY, saved: Vec::new() }
    }
}

#[derive(Default)]
pub struct Matrices {
    pub model_view: Stack,
    pub projection: Stack,
    pub texture: [Stack; COORDINATE_SETS],
    pub program: [Stack; PROGRAM_MATRICES],
}

#[derive(Clone, Default)]
pub struct Transform {
    pub mode: Mode,
    /// In eye coordinates.
    pub clip_planes: [Vector; CLIP_PLANES],
}

impl From<Matrix> for Value {
    fn from(matrix: Matrix) -> Self {
        Self::Matrix(matrix.elements())
    }
}
