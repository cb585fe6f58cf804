//! What OpenGL ES 1.1 has and the compatibility profile lacks. `entry::es1` has the commands that only convert numbers.

pub mod draw_texture;
pub mod paletted;

use super::matrix;
use crate::api::value::Number;
use crate::emit::prelude::*;

/// The value of 1 in fixed point.
pub const FIXED_ONE: f32 = 65536.0;

fn bits_of(state: &GlState, name: u32) -> Option<Value> {
    let matrix = matrix::get_value(state, name)?;
    let elements = (0..).map_while(|index| matrix.get(index));
    Some(Value::Many(elements.map(|element| Number::Mask((element.float() as f32).to_bits())).collect()))
}

state_table! {
    pub fn get_value(state) {
        MODELVIEW_MATRIX_FLOAT_AS_INT_BITS_OES if ext::OES_matrix_get => bits_of(state, gl::MODELVIEW_MATRIX)?,
        PROJECTION_MATRIX_FLOAT_AS_INT_BITS_OES if ext::OES_matrix_get => bits_of(state, gl::PROJECTION_MATRIX)?,
        TEXTURE_MATRIX_FLOAT_AS_INT_BITS_OES if ext::OES_matrix_get => bits_of(state, gl::TEXTURE_MATRIX)?,
    }
}

/// Gives a bit for each element that is not finite.
#[doc(alias = "glQueryMatrixxOES")]
pub fn query_matrix(state: &GlState, mantissas: &mut [i32], exponents: &mut [i32]) -> Result<u32> {
    let stack = matrix::chosen_stack(state).ok_or(InvalidOperation("the active unit has no matrix"))?;
    let mut invalid = 0;
    for (index, element) in stack.top.elements().into_iter().map(f64::from).enumerate() {
        // The mantissa's top bit is the one below the sign, so that it keeps all of a float's.
        let exponent = if element.is_normal() { element.abs().log2().floor() as i32 - 14 } else { 0 };
        mantissas[index] = (element * 2_f64.powi(-exponent) * f64::from(FIXED_ONE)) as i32;
        exponents[index] = exponent;
        invalid |= u32::from(!element.is_finite()) << index;
    }
    Ok(invalid)
}
