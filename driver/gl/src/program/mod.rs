//! Shaders, programs and uniforms.

use mgpipe_core::limits::FEEDBACK_BUFFERS;
use mgpipe_core::state::Topology;

use crate::prelude::*;

/// A share group's shaders and programs.
#[derive(Default)]
pub struct Shared {}

/// A context's program in use.
#[derive(Default)]
pub struct State {
    interface: Interface,
}

/// What a draw needs to know of the program.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Interface {
    /// The vertex attribute locations that it reads.
    pub inputs: u32,
    /// Of those, the signed and the unsigned integers.
    pub signed_inputs: u32,
    pub unsigned_inputs: u32,
    /// Whether the provoking vertex matters.
    pub has_flat_varyings: bool,
    /// The list topologies that a geometry shader takes and gives.
    pub geometry: Option<(Topology, Topology)>,
}

/// As of the last [`emit_program`]. `None` if there is no program, so that a draw does nothing.
#[inline]
pub fn interface(ctx: &Context) -> Option<&Interface> {
    (!ctx.tracker.pushed.program.is_null()).then_some(&ctx.programs.interface)
}

/// The variant that the last [`emit_program`] bound.
pub fn bound(_ctx: &Context) -> Option<Owned<kind::Program>> {
    None
}

pub fn current_name(_ctx: &Context) -> u32 {
    0
}

/// The bytes that the program in use captures of a vertex, in each feedback buffer.
pub fn feedback_strides(_ctx: &Context) -> [u32; FEEDBACK_BUFFERS] {
    [0; FEEDBACK_BUFFERS]
}

pub fn state(_ctx: &Context, _name: u32) -> Option<Value> {
    None
}

/// Binds the program's variant with [`crate::tracker::bind_program`], and marks dirty what depends on it.
pub fn emit_program(_ctx: &mut Context) -> Result {
    Ok(())
}

/// Copies GL state, such as the depth range, into the constants that mirror it.
pub fn emit_built_ins(_ctx: &mut Context) -> Result {
    Ok(())
}

/// Sends the constants that have changed.
pub fn emit_constants(_ctx: &mut Context) -> Result {
    Ok(())
}

/// Binds the ranges of `ctx.buffers.uniform` that the program's blocks use.
pub fn emit_blocks(_ctx: &mut Context) -> Result {
    Ok(())
}
