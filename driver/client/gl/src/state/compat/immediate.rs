//! The vertices that gather between `glBegin` and `glEnd`.

use mgpipe_core::limits::VERTEX_ATTRIBUTES;

use super::material::Changes;
use crate::api::{bits, gate};
use crate::state::buffer::storage::Buffer;
use crate::state::draw::Run;
use crate::state::draw::primitive::Mode;
use crate::state::prelude::*;
use crate::state::vertex::convert::Bits;
use crate::state::vertex::{self, VertexArray};

/// Interleaved vertices, with the attributes that vary and no others.
pub struct Vertices {
    /// The position is always among them.
    attributes: u32,
    width: usize,
    pub count: usize,
    pub values: Vec<Bits>,
}

impl Default for Vertices {
    fn default() -> Self {
        Self { attributes: 1, width: 1, count: 0, values: Vec::new() }
    }
}

impl Vertices {
    pub fn attributes(&self) -> u32 {
        self.attributes
    }

    #[inline]
    pub fn has(&self, attribute: usize) -> bool {
        self.attributes >> attribute & 1 != 0
    }

    /// The values in a vertex.
    pub fn width(&self) -> usize {
        self.width
    }

    #[inline]
    pub fn stride(&self) -> usize {
        self.width * size_of::<Bits>()
    }

    /// Where in a vertex an attribute is, or would be.
    #[inline]
    pub fn place(&self, attribute: usize) -> usize {
        (self.attributes & ((1 << attribute) - 1)).count_ones() as usize
    }

    /// Adds an attribute, with this value for the vertices so far.
    #[inline(never)]
    pub fn widen(&mut self, attribute: usize, value: Bits) {
        let (width, place) = (self.width, self.place(attribute));
        (self.attributes, self.width) = (self.attributes | 1 << attribute, width + 1);
        self.values.resize(self.count * (width + 1), value);
        for vertex in (0..self.count).rev() {
            let (from, to) = (vertex * width, vertex * (width + 1));
            self.values.copy_within(from + place..from + width, to + place + 1);
            self.values[to + place] = value;
            self.values.copy_within(from..from + place, to);
        }
    }

    #[inline(always)]
    pub fn push(&mut self, position: Bits, current: &[Bits; VERTEX_ATTRIBUTES]) {
        self.values.push(position);
        bits(self.attributes & !1).for_each(|attribute| self.values.push(current[attribute]));
        self.count += 1;
    }

    /// Drops the first `count`.
    pub fn discard(&mut self, count: usize) {
        self.values.drain(..count * self.width);
        self.count -= count;
        if self.count == 0 {
            (self.attributes, self.width) = (1, 1);
        }
    }

    /// Points a vertex array at vertices like these, which start at `offset` in `buffer` or at that address.
    pub fn describe(&self, array: &mut VertexArray, buffer: Option<&Object<Buffer>>, offset: usize) {
        let arrays = array.arrays_mut();
        arrays.enabled = self.attributes;
        for (place, attribute) in bits(self.attributes).enumerate() {
            let (offset, stride) = (offset + place * size_of::<Bits>(), self.stride() as u32);
            arrays.attributes[attribute].format = vertex::floats(4);
            arrays.bindings[attribute] = vertex::Binding { buffer: buffer.cloned(), offset, stride, divisor: 0 };
        }
    }
}

/// Vertices in runs of one mode.
pub struct Batch {
    pub mode: Mode,
    pub vertices: Vertices,
    pub runs: Vec<Run>,
    /// The first vertex of the run being gathered.
    pub open_run: usize,
}

impl Batch {
    pub fn new(mode: Mode) -> Self {
        Self { mode, vertices: Vertices::default(), runs: Vec::new(), open_run: 0 }
    }

    /// Ends a run. One that continues a whole list joins it.
    #[inline]
    pub fn close_run(&mut self) {
        let (start, end) = (self.open_run, self.vertices.count);
        let joins = |run: &&mut Run| self.mode.is_list() && run.count.is_multiple_of(self.mode.row().first as u32);
        match self.runs.last_mut().filter(joins) {
            Some(run) => run.count += (end - start) as u32,
            None => self.runs.push(Run { start, count: (end - start) as u32, base_vertex: 0 }),
        }
        self.open_run = end;
    }

    /// Drops all but the open run.
    pub fn discard_finished(&mut self) {
        self.vertices.discard(std::mem::take(&mut self.open_run));
        self.runs.clear();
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

/// Sets a current value while vertices are being gathered.
#[inline(always)]
pub fn set_attribute(state: &mut GlState, attribute: usize, value: Bits) {
    let (vertices, current) = (&mut state.compat.immediate.batch.vertices, &mut state.vertices.current.bits);
    if attribute == 0 {
        if state.open_gates & gate::IN_PRIMITIVE != 0 {
            vertices.push(value, current);
        }
    } else if !vertices.has(attribute) && current[attribute] != value {
        vertices.widen(attribute, current[attribute]);
    }
    current[attribute] = value;
}
