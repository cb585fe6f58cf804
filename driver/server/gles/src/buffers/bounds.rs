//! Robust access to buffers, on a host that has none.
//!
//! The layer above has kept each shader inside its blocks as they are declared. What is left is a buffer that is shorter
//! than its block, and a draw that fetches vertices beyond the end of one. Such a buffer is padded with zeroes. Where
//! that would take too much, the draw is cut short, or its indices are replaced by one that exists.

use super::Buffer;
use crate::{
    Gles, gl,
    host::{Extensions, Gl},
};
use foldhash::HashMap;
use mgpipe_backend::{Dirty, Failure, INTERNAL_SLOTS, Result, State};
use mgpipe_core::{
    Handle,
    calls::{CreateBuffer, Draw, DrawIndirect},
    kind,
    resource::{BufferRange, BufferUsage},
    state::{Assembly, DrawRange, IndexType},
};
use std::ops::RangeInclusive;
use zerocopy::IntoBytes;

/// The most padding for one buffer: enough for any 16-bit index at a stride of 64.
const PADDING_BYTES: u64 = 4 << 20;
/// The most for all of a client's buffers.
const TOTAL_PADDING_BYTES: u64 = 64 << 20;
/// A buffer forgets its ranges of indices when it knows this many.
const KNOWN_RANGES: usize = 4096;
/// Holds a draw's indices once they have been checked.
const CHECKED_INDICES: Handle<kind::Buffer> = Handle::new(INTERNAL_SLOTS, 1);

/// The least and the greatest index of a draw, if it has any.
type Span = Option<RangeInclusive<u32>>;

/// By the type of index, whether one restarts, the first and the count.
#[derive(Default)]
struct KnownSpans(HashMap<(IndexType, bool, u32, u32), Span>);

/// What is kept for each buffer.
#[derive(Default)]
pub(super) struct Bounds {
    /// The host's buffer is longer by this much.
    pub padding: u32,
    /// Whether the device or the client can change its bytes with no call that says so.
    pub is_volatile: bool,
    /// The indices that have been drawn since it was last written.
    spans: Option<Box<KnownSpans>>,
}

impl Bounds {
    #[inline]
    pub fn forget_indices(&mut self) {
        self.spans = None;
    }
}

impl Buffer {
    fn padded_size(&self) -> u64 {
        u64::from(self.size) + u64::from(self.bounds.padding)
    }
}

/// How many vertices and instances the bound buffers hold.
struct Room {
    vertices: u64,
    instances: u32,
}

fn restart_index(assembly: &Assembly) -> Option<u32> {
    assembly.restart.then(|| u32::MAX >> (32 - 8 * assembly.index_type.bytes()))
}

fn span(assembly: &Assembly, indices: &[u32]) -> Span {
    let restart = restart_index(assembly);
    let vertices = || indices.iter().copied().filter(|&index| Some(index) != restart);
    Some(vertices().min()?..=vertices().max()?)
}

impl Gles {
    /// Notes that a buffer's bytes may change unseen from now on.
    pub fn distrust_indices(&mut self, buffer: Handle<kind::Buffer>) {
        if let Some(buffer) = self.buffers.get_mut(buffer) {
            buffer.bounds.is_volatile = true;
        }
    }

    pub fn draw_bounded(&mut self, state: &State, dirty: Dirty, call: &Draw, ranges: &[DrawRange]) -> Result {
        // There may be nothing left to draw.
        self.context.stale |= dirty;
        self.pad_blocks(state)?;
        for &range in ranges.iter().filter(|range| range.count != 0) {
            match call.assembly.index_type {
                IndexType::None => self.draw_bounded_vertices(state, call, range)?,
                _ => self.draw_bounded_indices(state, call, range)?,
            }
        }
        Ok(())
    }

    /// Reads the commands back, and draws each as if it had come in a call.
    pub fn draw_bounded_commands(&mut self, state: &State, dirty: Dirty, call: &DrawIndirect) -> Result {
        self.context.stale |= dirty;
        let DrawIndirect { assembly, buffer, .. } = *call;
        let (words, available) = match assembly.index_type {
            IndexType::None => (4, i32::MAX as u32),
            kind => (5, self.buffers[assembly.index_buffer].size / kind.bytes()),
        };
        for offset in (0..call.count).map(|index| call.offset + index * call.stride) {
            let mut command = [0_u32; 5];
            let range = BufferRange { buffer, offset, size: 4 * words as u32 };
            self.download_buffer(&range, command[..words].as_mut_bytes())?;
            let [count, instances, first, base_vertex, _] = command;
            let first_instance = if self.has(Extensions::BASE_INSTANCE) { command[words - 1] } else { 0 };
            let base_vertex = if assembly.index_type == IndexType::None { 0 } else { base_vertex as i32 };
            let range = DrawRange { first, count: count.min(available.saturating_sub(first)), base_vertex };
            let call = Draw { assembly, instances: instances.min(i32::MAX as u32), first_instance };
            self.draw_bounded(state, Dirty::empty(), &call, &[range])?;
        }
        Ok(())
    }

    /// Gives each of the program's blocks all the bytes that it declares.
    pub fn pad_blocks(&mut self, state: &State) -> Result {
        let interface = &self.programs[state.program].source.interface;
        let uniform = interface.uniform_buffers.iter().zip(&state.uniform_buffers).map(|it| (it, false));
        let storage = interface.storage_buffers.iter().zip(&state.storage_buffers).map(|it| (it, true));
        let mut short = Vec::new();
        for ((slot, range), is_written) in uniform.chain(storage) {
            let Some(slot) = slot else { continue };
            let (buffer, end) = (&mut self.buffers[range.buffer], u64::from(range.offset) + u64::from(slot.bytes));
            buffer.bounds.is_volatile |= is_written;
            short.extend((end > buffer.padded_size()).then_some((range.buffer, end)));
        }
        short.into_iter().try_for_each(|(buffer, end)| self.pad_to(buffer, end))
    }

    fn pad_to(&mut self, handle: Handle<kind::Buffer>, end: u64) -> Result {
        let buffer = &self.buffers[handle];
        if end <= buffer.padded_size() {
            return Ok(());
        }
        let padding = (end - u64::from(buffer.size)).next_power_of_two();
        let (size, usage) = (buffer.size, buffer.usage);
        let can_grow = padding <= PADDING_BYTES && buffer.blob.is_none();
        if !can_grow || padding + self.total_padding() > TOTAL_PADDING_BYTES {
            return Err(Failure::OutOfMemory);
        }
        self.counters.add("fallback.padded_buffers", 1);
        self.pause_feedback();
        self.use_buffer(handle);
        self.bind_for_writing(handle);
        // The buffer keeps its name, which views and bindings hold, so its bytes wait in another.
        let (gl, own, other) = (&self.gl, gl::COPY_WRITE_BUFFER, gl::COPY_READ_BUFFER);
        let (holder, padded) = (gl.generate(Gl::GenBuffers), size + padding as u32);
        gl.BindBuffer(other, holder);
        gl.MemoryBarrier(gl::BUFFER_UPDATE_BARRIER_BIT);
        let copy = |from, to, room| {
            gl.checked("padding for a buffer", || {
                gl.allocate_buffer(to, room, usage);
                gl.CopyBufferSubData(from, to, 0, 0, size as usize);
            })
        };
        let outcome = copy(own, other, size).and_then(|()| copy(other, own, padded));
        gl.delete(Gl::DeleteBuffers, holder);
        outcome?;
        let buffer = &mut self.buffers[handle];
        (buffer.defined, buffer.bounds.padding) = (size, padding as u32);
        self.zero_buffer(handle, padded);
        Ok(())
    }

    fn total_padding(&mut self) -> u64 {
        self.buffers.values_mut().map(|buffer| u64::from(buffer.bounds.padding)).sum()
    }

    /// Pads the vertex buffers for all the instances and for the vertices below `end`, as far as that can be done.
    fn make_room(&mut self, state: &State, call: &Draw, end: u64) -> Room {
        let mut room = Room { vertices: u64::MAX, instances: call.instances };
        for place in 0..self.vertex_layouts[state.vertex_layout].len() {
            let attribute = self.vertex_layouts[state.vertex_layout][place];
            let source = state.vertex_buffers[usize::from(attribute.buffer_slot)];
            if source.buffer.is_null() {
                continue;
            }
            let (stride, divisor) = (u64::from(source.stride), u64::from(attribute.divisor));
            let first_end =
                u64::from(source.offset) + u64::from(attribute.offset) + u64::from(attribute.format.bytes());
            let first_instance = u64::from(call.first_instance);
            let wanted = if divisor == 0 { end } else { first_instance + u64::from(call.instances).div_ceil(divisor) };
            if self.pad_to(source.buffer, first_end + wanted.saturating_sub(1) * stride).is_ok() {
                continue;
            }
            let rest = self.buffers[source.buffer].padded_size().checked_sub(first_end);
            let elements = rest.and_then(|rest| rest.checked_div(stride)).map_or(0, |more| more + 1);
            if divisor == 0 {
                room.vertices = room.vertices.min(elements);
            } else {
                let instances = elements.saturating_sub(first_instance) * divisor;
                room.instances = instances.min(room.instances.into()) as u32;
            }
        }
        room
    }

    fn draw_bounded_vertices(&mut self, state: &State, call: &Draw, range: DrawRange) -> Result {
        let end = u64::from(range.first) + u64::from(range.count);
        let Room { vertices, instances } = self.make_room(state, call, end);
        let count = end.min(vertices).saturating_sub(range.first.into()) as u32;
        self.draw_any(state, &Draw { instances, ..*call }, DrawRange { count, ..range })
    }

    fn draw_bounded_indices(&mut self, state: &State, call: &Draw, range: DrawRange) -> Result {
        let assembly = &call.assembly;
        // A draw could rewrite its own indices after they were checked, so it takes those of such a buffer from a copy.
        let is_steady = !self.buffers[assembly.index_buffer].bounds.is_volatile;
        let copy = if is_steady { None } else { Some(self.read_indices(assembly, range)?) };
        let span = match &copy {
            Some(indices) => span(assembly, indices),
            None => self.known_span(assembly, range)?,
        };
        let Some((least, greatest)) = span.map(RangeInclusive::into_inner) else { return Ok(()) };
        let base = i64::from(range.base_vertex);
        let end = (i64::from(greatest) + base + 1).max(1) as u64;
        let Room { vertices, instances } = self.make_room(state, call, end);
        let exists = |index: u32| u64::try_from(i64::from(index) + base).is_ok_and(|vertex| vertex < vertices);
        if is_steady && exists(least) && exists(greatest) {
            return self.draw_any(state, &Draw { instances, ..*call }, range);
        }

        let mut indices = copy.map_or_else(|| self.read_indices(assembly, range), Ok)?;
        let restart = restart_index(assembly);
        let Some(&stand_in) = indices.iter().find(|&&index| Some(index) != restart && exists(index)) else {
            return Ok(());
        };
        for index in &mut indices {
            *index = match *index {
                index if Some(index) == restart => u32::MAX,
                index if exists(index) => index,
                _ => stand_in,
            };
        }
        self.send_checked(&indices)?;
        let assembly = Assembly { index_buffer: CHECKED_INDICES, index_type: IndexType::U32, ..*assembly };
        self.draw_any(state, &Draw { assembly, instances, ..*call }, DrawRange { first: 0, ..range })
    }

    fn draw_any(&mut self, state: &State, call: &Draw, range: DrawRange) -> Result {
        if call.instances == 0 || range.count == 0 {
            return Ok(());
        }
        self.draw_ranges(state, Dirty::empty(), call, &[range])
    }

    fn known_span(&mut self, assembly: &Assembly, range: DrawRange) -> Result<Span> {
        let key = (assembly.index_type, assembly.restart, range.first, range.count);
        if let Some(span) =
            self.buffers[assembly.index_buffer].bounds.spans.as_ref().and_then(|known| known.0.get(&key))
        {
            return Ok(span.clone());
        }
        let span = span(assembly, &self.read_indices(assembly, range)?);
        let known = &mut self.buffers[assembly.index_buffer].bounds.spans.get_or_insert_default().0;
        if known.len() == KNOWN_RANGES {
            known.clear();
        }
        known.insert(key, span.clone());
        Ok(span)
    }

    fn read_indices(&mut self, assembly: &Assembly, range: DrawRange) -> Result<Vec<u32>> {
        self.counters.add("fallback.index_reads", 1);
        let width = assembly.index_type.bytes();
        let range =
            BufferRange { buffer: assembly.index_buffer, offset: range.first * width, size: range.count * width };
        let mut bytes = vec![0; range.size as usize];
        self.download_buffer(&range, &mut bytes)?;
        Ok(match assembly.index_type {
            IndexType::U32 => bytes.as_chunks().0.iter().map(|&index| u32::from_ne_bytes(index)).collect(),
            IndexType::U16 => bytes.as_chunks().0.iter().map(|&index| u16::from_ne_bytes(index).into()).collect(),
            _ => bytes.into_iter().map(u32::from).collect(),
        })
    }

    fn send_checked(&mut self, indices: &[u32]) -> Result {
        if self.buffers.get(CHECKED_INDICES).is_none() {
            let usage = BufferUsage::Stream;
            self.make_buffer(&CreateBuffer { buffer: CHECKED_INDICES, size: 0, usage, ..Default::default() })?;
        }
        self.bind_for_writing(CHECKED_INDICES);
        let fill = || self.gl.fill_buffer(gl::COPY_WRITE_BUFFER, indices.as_bytes(), gl::STREAM_DRAW);
        self.gl.checked("a buffer of indices", fill)
    }
}
