//! Display lists. [`record`] turns commands into operations, and [`geometry`] puts runs of vertices into buffers.

mod extent;
mod geometry;
pub mod record;

use std::collections::BTreeMap;
use std::rc::Rc;

use mgpipe_core::state::VertexType;

use super::immediate;
use crate::draw::Mode;
use crate::entry::gate;
use crate::prelude::*;
use crate::vertex::convert::Bits;
use crate::vertex::current;

/// `GL_MAX_LIST_NESTING`.
const NESTING: usize = 64;

pub enum Operation {
    Attribute(u8, Bits),
    Begin(Mode),
    End,
    Geometry(Box<geometry::Geometry>),
    Command(Box<record::Command>),
    /// A command that was wrong is so each time that the list runs.
    Error(&'static str, Error),
}

/// A share group's lists. A reserved name has an empty one.
#[derive(Default)]
pub struct Shared(std::cell::RefCell<BTreeMap<u32, Rc<[Operation]>>>);

struct Open {
    name: u32,
    mode: u32,
    operations: Vec<Operation>,
}

#[derive(Default)]
pub struct State {
    open: Option<Open>,
    /// While this is set, vertices and primitives go into the open list, and nowhere else.
    pub is_capturing: bool,
    pub base: u32,
    depth: usize,
}

pub fn append(ctx: &mut Context, operation: Operation) {
    if let Some(open) = &mut ctx.compat.lists.open {
        open.operations.push(operation);
    }
}

/// While the open list is taking vertices, the mode of its last `glBegin`.
pub fn captured_mode(ctx: &Context) -> Option<Mode> {
    let open = ctx.compat.lists.open.as_ref().filter(|_| ctx.compat.lists.is_capturing)?;
    open.operations.iter().rev().find_map(|it| if let Operation::Begin(mode) = it { Some(*mode) } else { None })
}

/// Whether commands that go into the open list also run at once.
pub fn also_executes(ctx: &Context) -> bool {
    ctx.compat.lists.open.as_ref().is_some_and(|open| open.mode == gl::COMPILE_AND_EXECUTE)
}

state_table! {
    pub fn state(ctx) {
        LIST_INDEX => ctx.compat.lists.open.as_ref().map_or(0, |open| open.name),
        LIST_MODE => ctx.compat.lists.open.as_ref().map_or(0, |open| open.mode),
        LIST_BASE => ctx.compat.lists.base,
        MAX_LIST_NESTING => NESTING,
    }
}

#[doc(alias = "glGenLists")]
pub fn generate(ctx: &mut Context, count: u32) -> u32 {
    let mut lists = ctx.shared.lists.0.borrow_mut();
    let after_last = lists.last_key_value().map_or(Some(1), |(&last, _)| last.checked_add(1));
    let mut starts = after_last.into_iter().chain([1]).chain(lists.keys().filter_map(|name| name.checked_add(1)));
    let is_free = |&first: &u32| first.checked_add(count).is_some_and(|end| lists.range(first..end).next().is_none());
    let Some(first) = starts.find(is_free).filter(|_| count > 0) else { return 0 };
    let empty: Rc<[Operation]> = Rc::new([]);
    lists.extend((first..first + count).map(|name| (name, Rc::clone(&empty))));
    first
}

#[doc(alias = "glIsList")]
pub fn is_list(ctx: &mut Context, name: u32) -> bool {
    ctx.shared.lists.0.borrow().contains_key(&name)
}

#[doc(alias = "glDeleteLists")]
pub fn delete(ctx: &mut Context, first: u32, count: u32) {
    let mut lists = ctx.shared.lists.0.borrow_mut();
    while let Some((&name, _)) = lists.range(first..).next().filter(|(name, _)| **name - first < count) {
        lists.remove(&name);
    }
}

#[doc(alias = "glNewList")]
pub fn open(ctx: &mut Context, name: u32, mode: u32) -> Result {
    require(name != 0, InvalidValue("zero is no list's name"))?;
    require(matches!(mode, gl::COMPILE | gl::COMPILE_AND_EXECUTE), InvalidEnum("unknown list mode"))?;
    require(ctx.compat.lists.open.is_none(), InvalidOperation("a list is open already"))?;
    ctx.compat.lists.open = Some(Open { name, mode, operations: Vec::new() });
    ctx.open_gates |= gate::COMPILING;
    Ok(())
}

#[doc(alias = "glEndList")]
pub fn close(ctx: &mut Context) -> Result {
    let open = ctx.compat.lists.open.take().ok_or(InvalidOperation("no list is open"))?;
    ctx.open_gates &= !gate::COMPILING;
    let operations = geometry::compile(ctx, open.operations)?;
    ctx.shared.lists.0.borrow_mut().insert(open.name, operations.into());
    Ok(())
}

#[doc(alias = "glListBase")]
pub fn set_base(ctx: &mut Context, base: u32) {
    ctx.compat.lists.base = base;
}

fn execute(ctx: &mut Context, operation: &Operation) {
    let (name, result) = match operation {
        Operation::Attribute(index, value) => return current::set(ctx, (*index).into(), *value),
        Operation::Begin(mode) => ("glBegin", immediate::begin(ctx, *mode)),
        Operation::End => ("glEnd", immediate::end(ctx)),
        Operation::Geometry(geometry) => ("glBegin", geometry.draw(ctx)),
        Operation::Command(command) => (command.name(), command.run(ctx)),
        Operation::Error(name, error) => (*name, Err(*error)),
    };
    if let Err(error) = result {
        ctx.debug.record_error(name, error);
    }
}

#[doc(alias = "glCallList")]
pub fn call(ctx: &mut Context, name: u32) {
    let list = ctx.shared.lists.0.borrow().get(&name).cloned();
    let Some(list) = list.filter(|_| ctx.compat.lists.depth < NESTING) else { return };
    // An open list has taken this call, and must not take what it runs as well.
    let compiling = ctx.open_gates & gate::COMPILING;
    ctx.open_gates &= !gate::COMPILING;
    ctx.compat.lists.depth += 1;
    list.iter().for_each(|operation| execute(ctx, operation));
    ctx.compat.lists.depth -= 1;
    ctx.open_gates |= compiling;
}

/// The size of one of `glCallLists`'s offsets.
fn offset_bytes(ctx: &Context, ty: u32) -> Result<usize> {
    match ty {
        gl::GL_2_BYTES..=gl::GL_4_BYTES => Ok((ty - gl::GL_2_BYTES) as usize + 2),
        gl::BYTE..=gl::FLOAT => Ok(ctx.parse::<VertexType>(ty)?.bytes() as usize),
        _ => Err(InvalidEnum("unknown type of list offset")),
    }
}

#[doc(alias = "glCallLists")]
pub fn call_each(ctx: &mut Context, count: usize, ty: u32, offsets: In<u8>) -> Result {
    let (size, base) = (offset_bytes(ctx, ty)?, ctx.compat.lists.base);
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
