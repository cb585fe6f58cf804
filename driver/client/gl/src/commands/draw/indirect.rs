//! TODO

use mgpipe_core::state::IndexType;

use super::Indices;
use crate::emit::draw::indirect::{Commands, indirect};
use crate::emit::prelude::*;
use crate::state::draw::primitive::Mode;

#[doc(alias = "glDrawArraysIndirect")]
pub fn arrays(ctx: &mut Context, mode: Mode, start: usize) -> Result {
    multiple_arrays(ctx, mode, start, 1, 0)
}

#[doc(alias = "glDrawElementsIndirect")]
pub fn elements(ctx: &mut Context, mode: Mode, indices: Indices, start: usize) -> Result {
    multiple_elements(ctx, mode, indices, start, 1, 0)
}

#[doc(alias = "glMultiDrawArraysIndirect")]
pub fn multiple_arrays(ctx: &mut Context, mode: Mode, start: usize, count: usize, stride: usize) -> Result {
    indirect(ctx, mode, IndexType::None, Commands { start, count, stride, count_offset: None })
}

#[doc(alias = "glMultiDrawElementsIndirect")]
pub fn multiple_elements(
    ctx: &mut Context,
    mode: Mode,
    indices: Indices,
    start: usize,
    count: usize,
    stride: usize,
) -> Result {
    indirect(ctx, mode, indices.into(), Commands { start, count, stride, count_offset: None })
}

#[doc(alias = "glMultiDrawArraysIndirectCount")]
pub fn counted_arrays(
    ctx: &mut Context,
    mode: Mode,
    start: usize,
    counter: usize,
    count: usize,
    stride: usize,
) -> Result {
    indirect(ctx, mode, IndexType::None, Commands { start, count, stride, count_offset: Some(counter) })
}

#[doc(alias = "glMultiDrawElementsIndirectCount")]
pub fn counted_elements(
    ctx: &mut Context,
    mode: Mode,
    indices: Indices,
    start: usize,
    counter: usize,
    count: usize,
    stride: usize,
) -> Result {
    indirect(ctx, mode, indices.into(), Commands { start, count, stride, count_offset: Some(counter) })
}
