//! Buffer objects and their binding points.

pub mod map;
pub mod memory;
pub mod mirror;
pub mod storage;

use std::cell::{Cell, RefCell};

use mgpipe_core::limits::{STORAGE_BUFFERS, UNIFORM_BUFFERS};
use mgpipe_core::resource::BufferRange;

use super::convert::FromGl;
use super::program::{ATOMIC_COUNTERS, COMPUTE, STORAGE_BLOCKS};
use crate::state::prelude::*;
use storage::Buffer;

pub const COUNTER_BINDINGS: usize = 8;

pub const INDIRECT: Features = ext::ARB_draw_indirect.or(ES_3_1);
pub const FEEDBACK: Features = GL_3_0.or(ES_3_0);
pub const UNIFORM_BLOCKS: Features = ext::ARB_uniform_buffer_object.or(ES_3_0);

gl_enum! {
    pub enum Target ("unknown buffer target") {
        Array = ARRAY_BUFFER,
        PixelPack = PIXEL_PACK_BUFFER,
        PixelUnpack = PIXEL_UNPACK_BUFFER,
        CopyRead = COPY_READ_BUFFER if NOT_ES_2,
        CopyWrite = COPY_WRITE_BUFFER if NOT_ES_2,
        Uniform = UNIFORM_BUFFER if UNIFORM_BLOCKS,
        Texture = TEXTURE_BUFFER if GL_3_1.or(ES_3_2),
        Feedback = TRANSFORM_FEEDBACK_BUFFER if FEEDBACK,
        DrawIndirect = DRAW_INDIRECT_BUFFER if INDIRECT,
        DispatchIndirect = DISPATCH_INDIRECT_BUFFER if COMPUTE,
        AtomicCounter = ATOMIC_COUNTER_BUFFER if ATOMIC_COUNTERS,
        Storage = SHADER_STORAGE_BUFFER if STORAGE_BLOCKS,
        Query = QUERY_BUFFER if ext::ARB_query_buffer_object,
        Parameter = PARAMETER_BUFFER if ext::ARB_indirect_parameters,
        /// Last, as its binding is the vertex array's.
        ElementArray = ELEMENT_ARRAY_BUFFER,
    }
}

/// What lets a draw skip looking at each of its buffers.
#[derive(Default)]
pub struct Watch {
    /// How many of the share group's buffers are mapped in a way that forbids their use.
    pub mapped: Cell<usize>,
    /// Those that are mapped persistently, in memory that the device has not imported.
    pub persistent: RefCell<Vec<Object<Buffer>>>,
    /// Advances whenever one of them gets another handle.
    pub epoch: Cell<u64>,
    /// The memory of the last small map, for the next.
    pub spare_map: Cell<memory::Memory>,
}

impl Watch {
    /// Whether any buffer of the share group [is watched](Buffer::is_watched).
    #[inline]
    pub fn has_watched(&self) -> bool {
        self.persistent.borrow().iter().any(|buffer| buffer.borrow().is_watched())
    }

    pub fn has_pushed(&self) -> bool {
        self.persistent.borrow().iter().any(|buffer| buffer.borrow().is_pushed())
    }
}

/// One of an indexed target's binding points.
#[derive(Clone, Default, PartialEq)]
pub struct Indexed {
    pub buffer: Option<Object<Buffer>>,
    pub offset: usize,
    /// Zero for the whole buffer, whatever its size becomes.
    pub size: usize,
}

impl Indexed {
    /// The part of the range that exists now. Its buffer is null if that is nothing.
    pub fn range(&self) -> BufferRange {
        let size = if self.size == 0 { usize::MAX } else { self.size };
        self.buffer.as_ref().map_or_else(BufferRange::default, |buffer| buffer.borrow().range(self.offset, size))
    }
}

pub struct Bindings {
    pub general: [Option<Object<Buffer>>; Target::ElementArray as usize],
    pub uniform: Vec<Indexed>,
    pub storage: Vec<Indexed>,
    pub counters: Vec<Indexed>,
}

impl Default for Bindings {
    fn default() -> Self {
        Self {
            general: Default::default(),
            uniform: vec![Indexed::default(); UNIFORM_BUFFERS],
            storage: vec![Indexed::default(); STORAGE_BUFFERS],
            counters: vec![Indexed::default(); COUNTER_BINDINGS],
        }
    }
}

/// The buffer bound to a target.
#[inline]
pub fn binding(state: &GlState, target: Target) -> Option<Object<Buffer>> {
    match target {
        Target::ElementArray => state.vertices.bound.borrow().arrays().indices.clone(),
        _ => state.buffers.general[target as usize].clone(),
    }
}

impl Bindings {
    /// Unlike [`binding`], it touches no object, and so needs no lock.
    pub fn has_query_buffer(&self) -> bool {
        self.general[Target::Query as usize].is_some()
    }

    /// Takes a deleted buffer out of every binding point, and gives what that makes dirty.
    pub fn unbind(&mut self, buffer: &Object<Buffer>) -> Dirty {
        let Self { general, uniform, storage, counters } = self;
        for binding in general {
            binding.take_if(|bound| bound == buffer);
        }
        let mut dirty = Dirty::empty();
        for point in [uniform, storage, counters].into_iter().flatten().filter(|it| it.buffer.as_ref() == Some(buffer))
        {
            *point = Indexed::default();
            dirty = Dirty::BUFFER_BLOCKS;
        }
        dirty
    }
}

/// The buffer that a command names directly.
pub fn named(state: &GlState, name: u32) -> Result<Object<Buffer>> {
    state.shared.buffers.get(name).ok_or(InvalidOperation("no buffer has this name"))
}

impl FromGl<u32> for Object<Buffer> {
    fn from_gl(state: &GlState, name: u32) -> Result<Self> {
        named(state, name)
    }
}
