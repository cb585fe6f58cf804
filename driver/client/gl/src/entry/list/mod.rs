//! Runs display lists. A list keeps most commands as calls of their entry points, so this stands above `commands`.

mod extent;
pub mod record;

use mgpipe_core::state::VertexType;

use crate::api::gate;
use crate::commands::compat::immediate;
use crate::commands::compat::list::geometry;
use crate::emit::prelude::*;
use crate::state::compat::list::{NESTING, Operation};
use crate::state::vertex::current;

fn execute(ctx: &mut Context, operation: &Operation) {
    let (name, result) = match operation {
        Operation::Attribute(index, value) => return current::set(&mut ctx.state, (*index).into(), *value),
        Operation::Begin(mode) => ("glBegin", immediate::begin(ctx, *mode)),
        Operation::End => ("glEnd", immediate::end(ctx)),
        Operation::Geometry(primitives) => ("glBegin", geometry::draw(ctx, primitives)),
        Operation::Command(command) => (command.name(), command.run(ctx)),
        Operation::Error(name, error) => (*name, Err(*error)),
    };
    if let Err(error) = result {
        ctx.state.debug.record_error(name, error);
    }
}

#[doc(alias = "glCallList")]
pub fn call(ctx: &mut Context, name: u32) {
    let list = ctx.state.shared.lists.operations.borrow().get(&name).cloned();
    let Some(list) = list.filter(|_| ctx.state.compat.lists.depth < NESTING) else { return };
    // An open list has taken this call, and must not take what it runs as well.
    let compiling = ctx.state.open_gates & gate::COMPILING;
    ctx.state.open_gates &= !gate::COMPILING;
    ctx.state.compat.lists.depth += 1;
    list.iter().for_each(|operation| execute(ctx, operation));
    ctx.state.compat.lists.depth -= 1;
    ctx.state.open_gates |= compiling;
}

/// The size of one of `glCallLists`'s offsets.
fn offset_bytes(state: &GlState, ty: u32) -> Result<usize> {
    match ty {
        gl::GL_2_BYTES..=gl::GL_4_BYTES => Ok((ty - gl::GL_2_BYTES) as usize + 2),
        gl::BYTE..=gl::FLOAT => Ok(state.parse::<VertexType>(ty)?.bytes() as usize),
        _ => Err(InvalidEnum("unknown type of list offset")),
    }
}

#[doc(alias = "glCallLists")]
pub fn call_each(ctx: &mut Context, count: usize, ty: u32, offsets: In<u8>) -> Result {
    let (size, base) = (offset_bytes(&ctx.state, ty)?, ctx.state.compat.lists.base);
    // SAFETY: `glCallLists` reads `count` offsets of this type.
    let offsets = unsafe { offsets.with_length(count * size) };
    for bytes in offsets.slice(count * size).unwrap_or(&[]).chunks(size) {
        let offset = match (ty, bytes) {
            (gl::BYTE, &[byte]) => byte as i8 as u32,
            (gl::SHORT, &[a, b]) => i16::from_ne_bytes([a, b]) as u32,
            (gl::UNSIGNED_SHORT, &[a, b]) => u16::from_ne_bytes([a, b]).into(),
            (gl::INT | gl::UNSIGNED_INT, &[a, b, c, d]) => u32::from_ne_bytes([a, b, c, d]),
            (gl::FLOAT, &[a, b, c, d]) => f32::from_ne_bytes([a, b, c, d]).floor() as i32 as u32,
            _ => bytes.iter().fold(0, |offset, &byte| offset << 8 | u32::from(byte)),
        };
        call(ctx, base.wrapping_add(offset));
    }
    Ok(())
}
