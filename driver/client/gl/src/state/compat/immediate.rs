//! The vertices that gather between `glBegin` and `glEnd`.

use super::list::Operation;
use super::material::Changes;
use crate::api::{bits, gate};
use crate::state::buffer::storage::Buffer;
use crate::state::draw::Run;
use crate::state::draw::primitive::Mode;
use crate::state::prelude::*;
use crate::state::vertex::convert::Bits;
use crate::state::vertex::{self, VertexArray};

/// Interleaved vertices, in runs of one mode.
#[derive(Clone)]
pub struct Batch {
    pub mode: Mode,
    /// The attributes that each vertex has, the position always among them.
    pub attributes: u32,
    pub values: Vec<Bits>,
    pub runs: Vec<Run>,
    /// The first vertex of the run being gathered.
    pub open_run: usize,
}

impl Batch {
    pub fn new(mode: Mode) -> Self {
        Self { mode, attributes: 1, values: Vec::new(), runs: Vec::new(), open_run: 0 }
    }

    pub fn width(&self) -> usize {
        self.attributes.count_ones() as usize
    }

    pub fn vertices(&self) -> usize {
        self.values.len() / self.width()
    }

    /// Where in a vertex an attribute is, or would be.
    pub fn place(&self, attribute: usize) -> usize {
        (self.attributes & ((1 << attribute) - 1)).count_ones() as usize
    }

    /// Adds an attribute, with this value for the vertices so far.
    pub fn widen(&mut self, attribute: usize, value: Bits) {
        let (width, vertices, place) = (self.width(), self.vertices(), self.place(attribute));
        self.attributes |= 1 << attribute;
        self.values.resize(vertices * (width + 1), value);
        for vertex in (0..vertices).rev() {
            let (from, to) = (vertex * width, vertex * (width + 1));
            self.values.copy_within(from + place..from + width, to + place + 1);
            self.values[to + place] = value;
            self.values.copy_within(from..from + place, to);
        }
    }

    #[inline]
    pub fn push(&mut self, current: &[Bits]) {
        self.values.extend(bits(self.attributes).map(|attribute| current[attribute]));
    }

    /// Ends a run. One that continues a whole list joins it.
    pub fn close_run(&mut self) {
        let (start, end) = (self.open_run, self.vertices());
        let joins = |run: &&mut Run| self.mode.is_list() && (run.count as usize).is_multiple_of(self.mode.row().first);
        match self.runs.last_mut().filter(joins) {
            Some(run) => run.count += (end - start) as u32,
            None => self.runs.push(Run { start, count: (end - start) as u32, base_vertex: 0 }),
        }
        self.open_run = end;
    }

    /// Points a vertex array at the values, which start at `offset` in `buffer` or at that address.
    pub fn describe(&self, array: &mut VertexArray, buffer: Option<&Object<Buffer>>, offset: usize) {
        let arrays = array.arrays_mut();
        arrays.enabled = self.attributes;
        for (place, attribute) in bits(self.attributes).enumerate() {
            let (offset, stride) = (offset + place * size_of::<Bits>(), (self.width() * size_of::<Bits>()) as u32);
            arrays.attributes[attribute].format = vertex::floats(4);
            arrays.bindings[attribute] = vertex::Binding { buffer: buffer.cloned(), offset, stride, divisor: 0 };
        }
    }
}

pub struct Immediate {
    pub batch: Batch,
    pub array: Object<VertexArray>,
    /// While there are any, the batch holds only the open primitive.
    pub material_changes: Option<Box<Changes>>,
}

impl Default for Immediate {
    fn default() -> Self {
        Self { batch: Batch::new(Mode::Points), array: Object::new(0, VertexArray::default()), material_changes: None }
    }
}

/// Sets a current value while vertices are being gathered or a list is taking them.
pub fn set_attribute(state: &mut GlState, attribute: usize, value: Bits) {
    if state.compat.lists.is_capturing {
        return state.compat.lists.append(Operation::Attribute(attribute as u8, value));
    }
    let (batch, current) = (&mut state.compat.immediate.batch, &mut state.vertices.current.bits);
    if batch.attributes >> attribute & 1 == 0 && current[attribute] != value {
        batch.widen(attribute, current[attribute]);
    }
    current[attribute] = value;
    if attribute == 0 && state.open_gates & gate::IN_PRIMITIVE != 0 {
        batch.push(current);
    }
}
