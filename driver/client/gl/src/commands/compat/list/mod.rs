//! Making and deleting display lists. `entry::list` records commands into them, and runs them.

pub mod geometry;

use crate::api::gate;
use crate::emit::prelude::*;
use crate::state::compat::list::{NESTING, Open};

state_table! {
    pub fn get_value(state) {
        LIST_INDEX => state.compat.lists.open.as_ref().map_or(0, |open| open.name),
        LIST_MODE => state.compat.lists.open.as_ref().map_or(0, |open| open.mode),
        LIST_BASE => state.compat.lists.base,
        MAX_LIST_NESTING => NESTING,
    }
}

#[doc(alias = "glGenLists")]
pub fn generate(state: &GlState, count: u32) -> u32 {
    let mut names = state.shared.lists.names.borrow_mut();
    let after_last = names.last().map_or(Some(1), |last| last.checked_add(1));
    let mut starts = after_last.into_iter().chain([1]).chain(names.iter().filter_map(|name| name.checked_add(1)));
    let is_free = |&first: &u32| first.checked_add(count).is_some_and(|end| names.range(first..end).next().is_none());
    let Some(first) = starts.find(is_free).filter(|_| count > 0) else { return 0 };
    names.extend(first..first + count);
    first
}

#[doc(alias = "glIsList")]
pub fn is_list(state: &GlState, name: u32) -> bool {
    state.shared.lists.names.borrow().contains(&name)
}

#[doc(alias = "glDeleteLists")]
pub fn delete(state: &GlState, first: u32, count: u32) {
    let mut names = state.shared.lists.names.borrow_mut();
    while let Some(&name) = names.range(first..).next().filter(|&name| name - first < count) {
        names.remove(&name);
        state.shared.lists.operations.borrow_mut().remove(&name);
        state.shared.lists.labels.borrow_mut().remove(&name);
    }
}

#[doc(alias = "glNewList")]
pub fn open(state: &mut GlState, name: u32, mode: u32) -> Result {
    require(name != 0, InvalidValue("zero is no list's name"))?;
    require(matches!(mode, gl::COMPILE | gl::COMPILE_AND_EXECUTE), InvalidEnum("unknown list mode"))?;
    require(state.compat.lists.open.is_none(), InvalidOperation("a list is open already"))?;
    state.compat.lists.open = Some(Open { name, mode, operations: Vec::new() });
    state.open_gates |= gate::COMPILING;
    Ok(())
}

#[doc(alias = "glEndList")]
pub fn close(ctx: &mut Context) -> Result {
    let open = ctx.state.compat.lists.open.take().ok_or(InvalidOperation("no list is open"))?;
    ctx.state.open_gates &= !gate::COMPILING;
    let operations = geometry::compile(ctx, open.operations)?;
    ctx.state.shared.lists.names.borrow_mut().insert(open.name);
    ctx.state.shared.lists.operations.borrow_mut().insert(open.name, operations.into());
    Ok(())
}

#[doc(alias = "glListBase")]
pub fn set_base(state: &mut GlState, base: u32) {
    state.compat.lists.base = base;
}
