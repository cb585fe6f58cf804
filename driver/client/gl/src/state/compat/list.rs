//! Display lists, and the operations that they hold.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use crate::api::Word;
use crate::state::draw::Run;
use crate::state::draw::primitive::Mode;
use crate::state::pixel::store::Store;
use crate::state::prelude::*;
use crate::state::vertex::VertexArray;
use crate::state::vertex::convert::Bits;

/// `GL_MAX_LIST_NESTING`.
pub const NESTING: usize = 64;

/// Whole primitives, in a buffer on the device.
pub struct Geometry {
    pub array: Object<VertexArray>,
    pub mode: Mode,
    pub runs: Vec<Run>,
    /// The current values that it leaves behind.
    pub last_values: Vec<(usize, Bits)>,
}

/// A call that is kept as it was made.
pub struct Command {
    pub entry: usize,
    /// Its pointer, if it has one, points into `_data`.
    pub words: Box<[Word]>,
    pub _data: Box<[u64]>,
    /// How the data was laid out when it was copied, if there is any.
    pub store: Option<Store>,
}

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
pub struct Shared(pub RefCell<BTreeMap<u32, Rc<[Operation]>>>);

/// The list between `glNewList` and `glEndList`.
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

impl State {
    /// Adds to the open list, if there is one.
    pub fn append(&mut self, operation: Operation) {
        if let Some(open) = &mut self.open {
            open.operations.push(operation);
        }
    }

    /// While the open list is taking vertices, the mode of its last `glBegin`.
    pub fn captured_mode(&self) -> Option<Mode> {
        let open = self.open.as_ref().filter(|_| self.is_capturing)?;
        open.operations.iter().rev().find_map(|it| if let Operation::Begin(mode) = it { Some(*mode) } else { None })
    }

    /// Whether commands that go into the open list also run at once.
    pub fn also_executes(&self) -> bool {
        self.open.as_ref().is_some_and(|open| open.mode == gl::COMPILE_AND_EXECUTE)
    }
}
