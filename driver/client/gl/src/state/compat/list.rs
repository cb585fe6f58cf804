//! Display lists, and the operations that they hold.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::rc::Rc;

use foldhash::HashMap;

use super::immediate::Vertices;
use crate::api::Word;
use crate::state::buffer::storage::Buffer;
use crate::state::draw::Run;
use crate::state::draw::primitive::Mode;
use crate::state::pixel::store::Store;
use crate::state::prelude::*;
use crate::state::vertex::VertexArray;
use crate::state::vertex::convert::Bits;

/// `GL_MAX_LIST_NESTING`.
pub const NESTING: usize = 64;
/// Programs use a few sets of attributes.
const OPEN_CHUNKS: usize = 8;

/// Runs of one mode.
pub struct Part {
    pub mode: Mode,
    pub runs: Vec<Run>,
}

/// Whole primitives, in a buffer on the device.
pub struct Geometry {
    pub array: Object<VertexArray>,
    pub parts: Vec<Part>,
    /// If all the parts make one list of points, lines or triangles: its mode, and its 32-bit indices in the buffer.
    pub basic: Option<Mode>,
    pub listed: Run,
    /// The vertices and that list again, if they are few enough to be merged with other draws.
    pub copy: Option<(Vertices, Vec<u32>)>,
}

/// A buffer that takes geometry with these attributes.
pub struct Chunk {
    pub attributes: u32,
    pub array: Object<VertexArray>,
    pub buffer: Object<Buffer>,
    /// A multiple of the stride.
    pub used: usize,
}

/// A call that is kept as it was made.
pub struct Command {
    pub entry: usize,
    /// Its pointer, if it has one, points into `_data`.
    pub words: Box<[Word]>,
    pub _data: Box<[u64]>,
    /// How the data was laid out when it was copied, if there is any.
    pub store: Option<Store>,
    /// Whether it may change the current values of attributes.
    pub sets_attributes: bool,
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

/// A share group's lists.
#[derive(Default)]
pub struct Shared {
    /// The names in use, in order, since they are reserved in ranges. Not all have operations.
    pub names: RefCell<BTreeSet<u32>>,
    pub operations: RefCell<HashMap<u32, Rc<[Operation]>>>,
    pub labels: RefCell<HashMap<u32, RefCell<Box<[u8]>>>>,
    /// Those with room left, the most recently used last.
    pub chunks: RefCell<Vec<Chunk>>,
}

impl Shared {
    /// Takes out the chunk for these attributes, and leaves room for it to come back.
    pub fn take_chunk(&self, attributes: u32) -> Option<Chunk> {
        let mut chunks = self.chunks.borrow_mut();
        let found = chunks.iter().position(|chunk| chunk.attributes == attributes).map(|place| chunks.remove(place));
        if chunks.len() == OPEN_CHUNKS {
            chunks.remove(0);
        }
        found
    }
}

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
    #[inline(never)]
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
