//! The matrix stacks, and the user's clip planes.

use super::math::{Matrix, Vector};
use super::{CLIP_PLANES, COORDINATE_SETS};
use crate::state::prelude::*;

gl_enum! {
    #[derive(Default)]
    pub enum Mode ("unknown matrix mode") { #[default] ModelView = MODELVIEW, Projection = PROJECTION, Texture = TEXTURE }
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
