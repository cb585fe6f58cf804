//! TODO

use std::collections::BTreeMap;
use std::rc::Rc;

use crate::api::Word;
use crate::state::draw::Run;
use crate::state::draw::primitive::Mode;
use crate::state::pixel::store::Store;
use crate::state::prelude::*;
use crate::state::vertex::VertexArray;
use crate::state::vertex::convert::Bits;

pub struct Geometry {
    pub array: Object<VertexArray>,
    pub mode: Mode,
    pub runs: Vec<Run>,
    /// The current values that it leaves behind.
    pub last_values: Vec<(usize, Bits)>,
}

/// `GL_MAX_LIST_NESTING`.
pub const NESTING: usize = 64;

pub enum Operation {
    Attribute(u8, Bits),
    Begin(Mode),
    End,
    Geometry(Box<Geometry>),
    Command(Box<Command>),
    /// A command that was wrong is so each time that the list runs.
    Error(&'static str, Error),
}

/// A share group's lists. A reserved name has an empty one.
#[derive(Default)]
pub struct Shared(pub std::cell::RefCell<BTreeMap<u32, Rc<[Operation]>>>);

pub struct Open {
    pub name: u32,
    pub mode: u32,
    pub operations: Vec<Operation>,
}

#[derive(Default)]
pub struct State {
    pub open: Option<Open>,
    /// While this is set, vertices and primitives go into the open list, and nowhere else.
    pub is_capturing: bool,
    pub base: u32,
    pub depth: usize,
}

pub fn append(state: &mut GlState, operation: Operation) {
    if let Some(open) = &mut state.compat.lists.open {
        open.operations.push(operation);
    }
}

pub struct Command {
    pub entry: usize,
    /// Its pointer, if it has one, points into `_data`.
    pub words: Box<[Word]>,
    pub _data: Box<[u64]>,
    /// How the data was laid out when it was copied, if there is any.
    pub store: Option<Store>,
}
