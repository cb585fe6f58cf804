//! The matrix stacks, and the user's clip planes.

use super::math::{Matrix, Vector};
use super::{CLIP_PLANES, COORDINATE_SETS};
use crate::prelude::*;
use crate::vertex::convert::Component;

const STACK_DEPTH: usize = 32;

gl_enum! {
    #[derive(Default)]
    pub enum Mode ("unknown matrix mode") { #[default] ModelView = MODELVIEW, Projection = PROJECTION, Texture = TEXTURE }
}

pub struct Stack {
    pub top: Matrix,
    saved: Vec<Matrix>,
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

fn texture_stack(ctx: &Context) -> Option<&Stack> {
    ctx.compat.matrices.texture.get(super::active_unit(ctx))
}

state_table! {
    pub fn state(ctx) {
        MATRIX_MODE => ctx.compat.transform.mode,
        MODELVIEW_MATRIX => ctx.compat.matrices.model_view.top,
        PROJECTION_MATRIX => ctx.compat.matrices.projection.top,
        TEXTURE_MATRIX => texture_stack(ctx)?.top,
        TRANSPOSE_MODELVIEW_MATRIX => ctx.compat.matrices.model_view.top.transpose(),
        TRANSPOSE_PROJECTION_MATRIX => ctx.compat.matrices.projection.top.transpose(),
        TRANSPOSE_TEXTURE_MATRIX => texture_stack(ctx)?.top.transpose(),
        MODELVIEW_STACK_DEPTH => ctx.compat.matrices.model_view.saved.len() + 1,
        PROJECTION_STACK_DEPTH => ctx.compat.matrices.projection.saved.len() + 1,
        TEXTURE_STACK_DEPTH => texture_stack(ctx)?.saved.len() + 1,
        MAX_MODELVIEW_STACK_DEPTH | MAX_PROJECTION_STACK_DEPTH | MAX_TEXTURE_STACK_DEPTH => STACK_DEPTH,
    }
}

impl From<Matrix> for Value {
    fn from(matrix: Matrix) -> Self {
        Self::Matrix(matrix.elements())
    }
}

fn current_stack(ctx: &mut Context) -> Result<&mut Stack> {
    ctx.dirty |= Dirty::BUILT_INS;
    let unit = super::active_unit(ctx);
    let matrices = &mut ctx.compat.matrices;
    match ctx.compat.transform.mode {
        Mode::ModelView => Ok(&mut matrices.model_view),
        Mode::Projection => Ok(&mut matrices.projection),
        Mode::Texture => matrices.texture.get_mut(unit).ok_or(InvalidOperation("the active unit has no matrix")),
    }
}

fn replace(ctx: &mut Context, matrix: Matrix) -> Result {
    current_stack(ctx)?.top = matrix;
    Ok(())
}

fn apply(ctx: &mut Context, matrix: &Matrix) -> Result {
    let stack = current_stack(ctx)?;
    stack.top = &stack.top * matrix;
    Ok(())
}

fn from_slice<T: Component>(elements: &[T]) -> Matrix {
    Matrix::from_elements(|index| elements[index].real())
}

#[doc(alias = "glMatrixMode")]
pub fn set_mode(ctx: &mut Context, mode: Mode) {
    ctx.compat.transform.mode = mode;
}

#[doc(alias = "glPushMatrix")]
pub fn push(ctx: &mut Context) -> Result {
    let stack = current_stack(ctx)?;
    require(stack.saved.len() + 1 < STACK_DEPTH, StackOverflow("the matrix stack is full"))?;
    stack.saved.push(stack.top);
    Ok(())
}

#[doc(alias = "glPopMatrix")]
pub fn pop(ctx: &mut Context) -> Result {
    let stack = current_stack(ctx)?;
    stack.top = stack.saved.pop().ok_or(StackUnderflow("no matrix was pushed"))?;
    Ok(())
}

#[doc(alias = "glLoadIdentity")]
pub fn load_identity(ctx: &mut Context) -> Result {
    replace(ctx, Matrix::IDENTITY)
}

#[doc(alias = "glLoadMatrix{f,d}")]
pub fn load<T: Component>(ctx: &mut Context, elements: &[T]) -> Result {
    replace(ctx, from_slice(elements))
}

#[doc(alias = "glLoadTransposeMatrix{f,d}")]
pub fn load_transposed<T: Component>(ctx: &mut Context, elements: &[T]) -> Result {
    replace(ctx, from_slice(elements).transpose())
}

#[doc(alias = "glMultMatrix{f,d}")]
pub fn multiply<T: Component>(ctx: &mut Context, elements: &[T]) -> Result {
    apply(ctx, &from_slice(elements))
}

#[doc(alias = "glMultTransposeMatrix{f,d}")]
pub fn multiply_transposed<T: Component>(ctx: &mut Context, elements: &[T]) -> Result {
    apply(ctx, &from_slice(elements).transpose())
}

#[doc(alias = "glTranslate{f,d}")]
pub fn translate(ctx: &mut Context, x: f32, y: f32, z: f32) -> Result {
    apply(ctx, &Matrix::translation([x, y, z]))
}

#[doc(alias = "glScale{f,d}")]
pub fn scale(ctx: &mut Context, x: f32, y: f32, z: f32) -> Result {
    apply(ctx, &Matrix::scale([x, y, z]))
}

#[doc(alias = "glRotate{f,d}")]
pub fn rotate(ctx: &mut Context, degrees: f32, x: f32, y: f32, z: f32) -> Result {
    apply(ctx, &Matrix::rotation(degrees, [x, y, z]))
}

#[doc(alias = "glOrtho")]
pub fn orthographic(ctx: &mut Context, left: f64, right: f64, bottom: f64, top: f64, near: f64, far: f64) -> Result {
    require(left != right && bottom != top && near != far, InvalidValue("the view volume is empty"))?;
    let (width, height, depth) = (right - left, top - bottom, far - near);
    let columns = [
        [2.0 / width, 0.0, 0.0, 0.0],
        [0.0, 2.0 / height, 0.0, 0.0],
        [0.0, 0.0, -2.0 / depth, 0.0],
        [-(right + left) / width, -(top + bottom) / height, -(far + near) / depth, 1.0],
    ];
    multiply(ctx, columns.as_flattened())
}

#[doc(alias = "glFrustum")]
pub fn frustum(ctx: &mut Context, left: f64, right: f64, bottom: f64, top: f64, near: f64, far: f64) -> Result {
    require(left != right && bottom != top && near != far, InvalidValue("the view volume is empty"))?;
    require(near > 0.0 && far > 0.0, InvalidValue("the near and far planes must be in front of the eye"))?;
    let (width, height, depth) = (right - left, top - bottom, far - near);
    let columns = [
        [2.0 * near / width, 0.0, 0.0, 0.0],
        [0.0, 2.0 * near / height, 0.0, 0.0],
        [(right + left) / width, (top + bottom) / height, -(far + near) / depth, -1.0],
        [0.0, 0.0, -2.0 * far * near / depth, 0.0],
    ];
    multiply(ctx, columns.as_flattened())
}

fn clip_plane(ctx: &mut Context, plane: u32) -> Result<&mut Vector> {
    let index = plane.wrapping_sub(gl::CLIP_PLANE0) as usize;
    ctx.compat.transform.clip_planes.get_mut(index).ok_or(InvalidEnum("unknown clip plane"))
}

#[doc(alias = "glClipPlane")]
pub fn set_clip_plane(ctx: &mut Context, plane: u32, equation: &[f64]) -> Result {
    let equation = std::array::from_fn(|index| equation[index] as f32);
    *clip_plane(ctx, plane)? = ctx.compat.matrices.model_view.top.transform_plane(equation);
    ctx.dirty |= Dirty::BUILT_INS;
    Ok(())
}

#[doc(alias = "glGetClipPlane")]
pub fn get_clip_plane(ctx: &mut Context, plane: u32, equation: Answer) -> Result {
    equation.put(*clip_plane(ctx, plane)?);
    Ok(())
}
