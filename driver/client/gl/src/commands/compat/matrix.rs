//! The matrix stacks, and the user's clip planes.

use mgpipe_glsl::assembly::PROGRAM_MATRICES;

use crate::emit::prelude::*;
use crate::state::compat::CLIP_PLANES;
use crate::state::compat::assembly::EITHER;
use crate::state::compat::math::Matrix;
use crate::state::compat::matrix::{Mode, Stack};
use crate::state::vertex::convert::Component;

const STACK_DEPTH: usize = 32;

fn texture_stack(state: &GlState) -> Option<&Stack> {
    state.compat.matrices.texture.get(super::active_unit(state))
}

pub fn chosen_stack(state: &GlState) -> Option<&Stack> {
    match state.compat.transform.mode {
        Mode::ModelView => Some(&state.compat.matrices.model_view),
        Mode::Projection => Some(&state.compat.matrices.projection),
        Mode::Texture => texture_stack(state),
        program => Some(&state.compat.matrices.program[program as usize]),
    }
}

state_table! {
    pub fn get_value(state) {
        MATRIX_MODE => state.compat.transform.mode,
        MODELVIEW_MATRIX => state.compat.matrices.model_view.top,
        PROJECTION_MATRIX => state.compat.matrices.projection.top,
        TEXTURE_MATRIX => texture_stack(state)?.top,
        TRANSPOSE_MODELVIEW_MATRIX => state.compat.matrices.model_view.top.transpose(),
        TRANSPOSE_PROJECTION_MATRIX => state.compat.matrices.projection.top.transpose(),
        TRANSPOSE_TEXTURE_MATRIX => texture_stack(state)?.top.transpose(),
        MODELVIEW_STACK_DEPTH => state.compat.matrices.model_view.saved.len() + 1,
        PROJECTION_STACK_DEPTH => state.compat.matrices.projection.saved.len() + 1,
        TEXTURE_STACK_DEPTH => texture_stack(state)?.saved.len() + 1,
        MAX_MODELVIEW_STACK_DEPTH | MAX_PROJECTION_STACK_DEPTH | MAX_TEXTURE_STACK_DEPTH => STACK_DEPTH,
        CURRENT_MATRIX_ARB if EITHER => chosen_stack(state)?.top,
        TRANSPOSE_CURRENT_MATRIX_ARB if EITHER => chosen_stack(state)?.top.transpose(),
        CURRENT_MATRIX_STACK_DEPTH_ARB if EITHER => chosen_stack(state)?.saved.len() + 1,
        MAX_PROGRAM_MATRIX_STACK_DEPTH_ARB if EITHER => STACK_DEPTH,
        MAX_PROGRAM_MATRICES_ARB if EITHER => PROGRAM_MATRICES,
    }
}

#[inline]
fn current_stack(state: &mut GlState, changes_top: bool) -> Result<&mut Stack> {
    let (unit, matrices) = (super::active_unit(state), &mut state.compat.matrices);
    let (stack, dirty) = match state.compat.transform.mode {
        Mode::ModelView => (Some(&mut matrices.model_view), Dirty::MODEL_VIEW),
        Mode::Projection => (Some(&mut matrices.projection), Dirty::BUILT_INS),
        Mode::Texture => (matrices.texture.get_mut(unit), Dirty::BUILT_INS),
        program => (Some(&mut matrices.program[program as usize]), Dirty::BUILT_INS),
    };
    if changes_top {
        state.dirty |= dirty;
    }
    stack.ok_or(InvalidOperation("the active unit has no matrix"))
}

/// Programs reset their texture matrices and projections far more often than they change them.
#[inline]
fn replace(state: &mut GlState, matrix: Matrix) -> Result {
    if current_stack(state, false)?.top != matrix {
        current_stack(state, true)?.top = matrix;
    }
    Ok(())
}

#[inline]
fn apply(state: &mut GlState, matrix: &Matrix) -> Result {
    let stack = current_stack(state, true)?;
    stack.top = &stack.top * matrix;
    Ok(())
}

fn from_slice<T: Component>(elements: &[T]) -> Matrix {
    Matrix::from_elements(|index| elements[index].real())
}

#[doc(alias = "glMatrixMode")]
pub fn set_mode(state: &mut GlState, mode: Mode) {
    state.compat.transform.mode = mode;
}

#[doc(alias = "glPushMatrix")]
pub fn push(state: &mut GlState) -> Result {
    let stack = current_stack(state, false)?;
    require(stack.saved.len() + 1 < STACK_DEPTH, StackOverflow("the matrix stack is full"))?;
    stack.saved.push(stack.top);
    Ok(())
}

#[doc(alias = "glPopMatrix")]
pub fn pop(state: &mut GlState) -> Result {
    let stack = current_stack(state, true)?;
    stack.top = stack.saved.pop().ok_or(StackUnderflow("no matrix was pushed"))?;
    Ok(())
}

#[doc(alias = "glLoadIdentity")]
pub fn load_identity(state: &mut GlState) -> Result {
    replace(state, Matrix::IDENTITY)
}

#[doc(alias = "glLoadMatrix{f,d}")]
pub fn load<T: Component>(state: &mut GlState, elements: &[T]) -> Result {
    replace(state, from_slice(elements))
}

#[doc(alias = "glLoadTransposeMatrix{f,d}")]
pub fn load_transposed<T: Component>(state: &mut GlState, elements: &[T]) -> Result {
    replace(state, from_slice(elements).transpose())
}

#[doc(alias = "glMultMatrix{f,d}")]
pub fn multiply<T: Component>(state: &mut GlState, elements: &[T]) -> Result {
    apply(state, &from_slice(elements))
}

#[doc(alias = "glMultTransposeMatrix{f,d}")]
pub fn multiply_transposed<T: Component>(state: &mut GlState, elements: &[T]) -> Result {
    apply(state, &from_slice(elements).transpose())
}

#[doc(alias = "glTranslate{f,d}")]
pub fn translate(state: &mut GlState, x: f32, y: f32, z: f32) -> Result {
    let top = &mut current_stack(state, true)?.top;
    top.0[3] = &*top * [x, y, z, 1.0];
    Ok(())
}

#[doc(alias = "glScale{f,d}")]
pub fn scale(state: &mut GlState, x: f32, y: f32, z: f32) -> Result {
    apply(state, &Matrix::scale([x, y, z]))
}

#[doc(alias = "glRotate{f,d}")]
pub fn rotate(state: &mut GlState, degrees: f32, x: f32, y: f32, z: f32) -> Result {
    apply(state, &Matrix::rotation(degrees, [x, y, z]))
}

#[doc(alias = "glOrtho")]
pub fn orthographic(state: &mut GlState, left: f64, right: f64, bottom: f64, top: f64, near: f64, far: f64) -> Result {
    require(left != right && bottom != top && near != far, InvalidValue("the view volume is empty"))?;
    let (width, height, depth) = (right - left, top - bottom, far - near);
    let columns = [
        [2.0 / width, 0.0, 0.0, 0.0],
        [0.0, 2.0 / height, 0.0, 0.0],
        [0.0, 0.0, -2.0 / depth, 0.0],
        [-(right + left) / width, -(top + bottom) / height, -(far + near) / depth, 1.0],
    ];
    multiply(state, columns.as_flattened())
}

#[doc(alias = "glFrustum")]
pub fn frustum(state: &mut GlState, left: f64, right: f64, bottom: f64, top: f64, near: f64, far: f64) -> Result {
    require(left != right && bottom != top && near != far, InvalidValue("the view volume is empty"))?;
    require(near > 0.0 && far > 0.0, InvalidValue("the near and far planes must be in front of the eye"))?;
    let (width, height, depth) = (right - left, top - bottom, far - near);
    let columns = [
        [2.0 * near / width, 0.0, 0.0, 0.0],
        [0.0, 2.0 * near / height, 0.0, 0.0],
        [(right + left) / width, (top + bottom) / height, -(far + near) / depth, -1.0],
        [0.0, 0.0, -2.0 * far * near / depth, 0.0],
    ];
    multiply(state, columns.as_flattened())
}

fn clip_plane(plane: u32) -> Result<usize> {
    let index = plane.wrapping_sub(gl::CLIP_PLANE0) as usize;
    require(index < CLIP_PLANES, InvalidEnum("unknown clip plane")).map(|()| index)
}

#[doc(alias = "glClipPlane")]
pub fn set_clip_plane(state: &mut GlState, plane: u32, equation: &[f64]) -> Result {
    let equation = std::array::from_fn(|index| equation[index] as f32);
    state.compat.transform.clip_planes[clip_plane(plane)?] =
        state.compat.matrices.model_view.top.transform_plane(equation);
    state.dirty |= Dirty::BUILT_INS;
    Ok(())
}

#[doc(alias = "glGetClipPlane")]
pub fn get_clip_plane(state: &GlState, plane: u32, equation: Answer) -> Result {
    equation.put(state.compat.transform.clip_planes[clip_plane(plane)?]);
    Ok(())
}
