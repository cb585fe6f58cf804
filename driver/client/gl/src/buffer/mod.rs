//! Buffer objects: their names and binding points. [`storage`] has their contents, and [`map`] their maps.

pub mod data;
mod download;
pub mod map;
mod memory;
pub mod persistent;
pub mod storage;
pub mod transfer;

use std::cell::{Cell, RefCell};

use mgpipe_core::limits::{BUFFER_BYTES, FEEDBACK_BUFFERS, STORAGE_BUFFERS, UNIFORM_BUFFERS};
use mgpipe_core::resource::BufferRange;
pub use storage::{Buffer, read, write};

use crate::entry::FromGl;
use crate::prelude::*;
use crate::program::{ATOMIC_COUNTERS, COMPUTE, STORAGE_BLOCKS};
use crate::{feedback, vertex};

pub const COUNTER_BINDINGS: usize = 8;

const INDIRECT: Features = ext::ARB_draw_indirect.or(ES_3_1);
const FEEDBACK: Features = GL_3_0.or(ES_3_0);
const UNIFORM_BLOCKS: Features = ext::ARB_uniform_buffer_object.or(ES_3_0);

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
    /// Those that are mapped persistently.
    persistent: RefCell<Vec<Object<Buffer>>>,
    /// Advances whenever one of them gets another handle.
    pub epoch: Cell<u64>,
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
    general: [Option<Object<Buffer>>; Target::ElementArray as usize],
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
pub fn binding(ctx: &Context, target: Target) -> Option<Object<Buffer>> {
    match target {
        Target::ElementArray => ctx.vertices.bound.borrow().arrays().indices.clone(),
        _ => ctx.buffers.general[target as usize].clone(),
    }
}

impl Bindings {
    /// Unlike [`binding`], it touches no object, and so needs no lock.
    pub fn has_query_buffer(&self) -> bool {
        self.general[Target::Query as usize].is_some()
    }
}

pub fn set_binding(ctx: &mut Context, target: Target, buffer: Option<Object<Buffer>>) {
    use Target::*;
    if let (Texture | Storage | AtomicCounter | DispatchIndirect, Some(buffer)) = (target, &buffer) {
        buffer.borrow_mut().is_read_anywhere = true;
    }
    match target {
        Target::ElementArray => ctx.vertices.bound.borrow_mut().set_indices(buffer),
        _ => ctx.buffers.general[target as usize] = buffer,
    }
}

/// The buffer that a command on `target` acts on.
#[inline]
fn bound(ctx: &Context, target: Target) -> Result<Object<Buffer>> {
    binding(ctx, target).ok_or(InvalidOperation("no buffer is bound to the target"))
}

/// The buffer that a command names directly.
pub fn named(ctx: &Context, name: u32) -> Result<Object<Buffer>> {
    ctx.shared.buffers.get(name).ok_or(InvalidOperation("no buffer has this name"))
}

impl FromGl<u32> for Object<Buffer> {
    fn from_gl(ctx: &Context, name: u32) -> Result<Self> {
        named(ctx, name)
    }
}

/// What binding `name` binds, which is made on first use.
#[inline]
pub fn to_bind(ctx: &Context, name: u32) -> Result<Option<Object<Buffer>>> {
    let buffer = ctx.shared.buffers.get_or_make(name, !ctx.has(CORE), Buffer::default);
    require(name == 0 || buffer.is_some(), InvalidOperation("the name is not from glGenBuffers"))?;
    Ok(buffer)
}

fn bound_name(ctx: &Context, target: Target) -> u32 {
    name_of(&binding(ctx, target))
}

state_table! {
    pub fn state(ctx) {
        ARRAY_BUFFER_BINDING => bound_name(ctx, Target::Array),
        ELEMENT_ARRAY_BUFFER_BINDING => bound_name(ctx, Target::ElementArray),
        PIXEL_PACK_BUFFER_BINDING => bound_name(ctx, Target::PixelPack),
        PIXEL_UNPACK_BUFFER_BINDING => bound_name(ctx, Target::PixelUnpack),
        COPY_READ_BUFFER_BINDING if NOT_ES_2 => bound_name(ctx, Target::CopyRead),
        COPY_WRITE_BUFFER_BINDING if NOT_ES_2 => bound_name(ctx, Target::CopyWrite),
        TEXTURE_BUFFER_BINDING if GL_3_1.or(ES_3_2) => bound_name(ctx, Target::Texture),
        TRANSFORM_FEEDBACK_BUFFER_BINDING if FEEDBACK => bound_name(ctx, Target::Feedback),
        UNIFORM_BUFFER_BINDING if UNIFORM_BLOCKS => bound_name(ctx, Target::Uniform),
        DRAW_INDIRECT_BUFFER_BINDING if INDIRECT => bound_name(ctx, Target::DrawIndirect),
        PARAMETER_BUFFER_BINDING if ext::ARB_indirect_parameters => bound_name(ctx, Target::Parameter),
        SHADER_STORAGE_BUFFER_BINDING if STORAGE_BLOCKS => bound_name(ctx, Target::Storage),
        ATOMIC_COUNTER_BUFFER_BINDING if ATOMIC_COUNTERS => bound_name(ctx, Target::AtomicCounter),
        DISPATCH_INDIRECT_BUFFER_BINDING if COMPUTE => bound_name(ctx, Target::DispatchIndirect),
        QUERY_BUFFER_BINDING if ext::ARB_query_buffer_object => bound_name(ctx, Target::Query),
        MAX_UNIFORM_BUFFER_BINDINGS if UNIFORM_BLOCKS => UNIFORM_BUFFERS,
        UNIFORM_BUFFER_OFFSET_ALIGNMENT if UNIFORM_BLOCKS => ctx.limits().uniform_buffer_alignment,
        MIN_MAP_BUFFER_ALIGNMENT if DESKTOP => storage::ALIGNMENT,
    }
}

state_table! {
    pub fn indexed_state(ctx, index) {
        UNIFORM_BUFFER_BINDING if UNIFORM_BLOCKS => ctx.buffers.uniform.get(index).map(|point| name_of(&point.buffer)),
        UNIFORM_BUFFER_START if UNIFORM_BLOCKS => ctx.buffers.uniform.get(index).map(|point| point.offset),
        UNIFORM_BUFFER_SIZE if UNIFORM_BLOCKS => ctx.buffers.uniform.get(index).map(|point| point.size),
        SHADER_STORAGE_BUFFER_BINDING if STORAGE_BLOCKS => ctx.buffers.storage.get(index).map(|point| name_of(&point.buffer)),
        SHADER_STORAGE_BUFFER_START if STORAGE_BLOCKS => ctx.buffers.storage.get(index).map(|point| point.offset),
        SHADER_STORAGE_BUFFER_SIZE if STORAGE_BLOCKS => ctx.buffers.storage.get(index).map(|point| point.size),
        ATOMIC_COUNTER_BUFFER_BINDING if ATOMIC_COUNTERS => ctx.buffers.counters.get(index).map(|point| name_of(&point.buffer)),
        ATOMIC_COUNTER_BUFFER_START if ATOMIC_COUNTERS => ctx.buffers.counters.get(index).map(|point| point.offset),
        ATOMIC_COUNTER_BUFFER_SIZE if ATOMIC_COUNTERS => ctx.buffers.counters.get(index).map(|point| point.size),
    }
}

#[doc(alias = "glGenBuffers")]
pub fn generate(ctx: &mut Context, names: &mut [u32]) {
    ctx.shared.buffers.generate(names);
}

#[doc(alias = "glCreateBuffers")]
pub fn create(ctx: &mut Context, names: &mut [u32]) {
    names.fill_with(|| ctx.shared.buffers.create(Buffer::default()).name());
}

#[doc(alias = "glIsBuffer")]
pub fn is_buffer(ctx: &mut Context, name: u32) -> bool {
    ctx.shared.buffers.get(name).is_some()
}

#[doc(alias = "glDeleteBuffers")]
pub fn delete(ctx: &mut Context, names: &[u32]) {
    for &name in names {
        let Some(buffer) = ctx.shared.buffers.remove(name) else { continue };
        map::abandon(ctx, &buffer);
        if buffer.references() == 1 {
            continue;
        }
        vertex::unbind_buffer(ctx, &buffer);
        feedback::unbind_buffer(ctx, &buffer);
        let is_it = |binding: &Option<Object<Buffer>>| binding.as_ref() == Some(&buffer);
        ctx.buffers.general.iter_mut().filter(|binding| is_it(binding)).for_each(|binding| *binding = None);
        let Bindings { uniform, storage, counters, .. } = &mut ctx.buffers;
        for point in [uniform, storage, counters].into_iter().flatten().filter(|point| is_it(&point.buffer)) {
            *point = Indexed::default();
            ctx.dirty |= Dirty::BUFFER_BLOCKS;
        }
    }
}

#[doc(alias = "glBindBuffer")]
pub fn bind(ctx: &mut Context, target: Target, name: u32) -> Result {
    let buffer = to_bind(ctx, name)?;
    set_binding(ctx, target, buffer);
    Ok(())
}

/// How many binding points a target has, and what their offsets and sizes are multiples of.
fn indexed_limits(ctx: &Context, target: Target) -> Result<(usize, usize, usize)> {
    Ok(match target {
        Target::Uniform => (UNIFORM_BUFFERS, ctx.limits().uniform_buffer_alignment as usize, 1),
        Target::Storage => (STORAGE_BUFFERS, ctx.limits().storage_buffer_alignment as usize, 1),
        Target::AtomicCounter => (COUNTER_BINDINGS, 4, 1),
        Target::Feedback => feedback::require_inactive(ctx).map(|()| (FEEDBACK_BUFFERS, 4, 4))?,
        _ => return Err(InvalidEnum("the target has no indexed binding points")),
    })
}

/// Binds a range, or with `None` all, of a buffer to an indexed binding point and to the general one.
fn bind_indexed(ctx: &mut Context, target: Target, index: usize, name: u32, range: Option<(isize, isize)>) -> Result {
    let (points, offset_unit, size_unit) = indexed_limits(ctx, target)?;
    require(index < points, InvalidValue("the target has no such binding point"))?;
    let range = range.filter(|_| name != 0);
    require(
        range.is_none_or(|(offset, size)| offset >= 0 && size > 0),
        InvalidValue("the range is negative or empty"),
    )?;
    let (offset, size) = range.map_or((0, 0), |(offset, size)| (offset as usize, size as usize));
    let aligned = offset.is_multiple_of(offset_unit) && size.is_multiple_of(size_unit);
    require(aligned, InvalidValue("the range is not aligned for this target"))?;
    let point = Indexed { buffer: to_bind(ctx, name)?, offset, size };
    set_binding(ctx, target, point.buffer.clone());
    match target {
        Target::Feedback => feedback::set_point(ctx, index, point),
        Target::Storage => ctx.dirty.update(Dirty::BUFFER_BLOCKS, &mut ctx.buffers.storage[index], point),
        Target::AtomicCounter => {
            ctx.dirty.update(Dirty::BUFFER_BLOCKS | Dirty::BUILT_INS, &mut ctx.buffers.counters[index], point)
        }
        _ => ctx.dirty.update(Dirty::BUFFER_BLOCKS, &mut ctx.buffers.uniform[index], point),
    }
    Ok(())
}

#[doc(alias = "glBindBufferBase")]
pub fn bind_base(ctx: &mut Context, target: Target, index: usize, name: u32) -> Result {
    bind_indexed(ctx, target, index, name, None)
}

#[doc(alias = "glBindBufferOffsetEXT")]
pub fn bind_from(ctx: &mut Context, target: Target, index: usize, name: u32, offset: isize) -> Result {
    bind_indexed(ctx, target, index, name, Some((offset, BUFFER_BYTES as isize)))
}

#[doc(alias = "glBindBufferRange")]
pub fn bind_range(ctx: &mut Context, target: Target, index: usize, name: u32, offset: isize, size: isize) -> Result {
    bind_indexed(ctx, target, index, name, Some((offset, size)))
}

/// Binds each of `names`, or with none unbinds as many. One that fails does not stop the others.
pub fn bind_each(
    ctx: &mut Context,
    count: usize,
    names: In<u32>,
    bind: impl Fn(&mut Context, usize, u32) -> Result,
) -> Result {
    let mut outcome = Ok(());
    for index in 0..count {
        let name = names.slice(count).map_or(0, |names| names[index]);
        let exists = if name == 0 { Ok(()) } else { named(ctx, name).map(drop) };
        outcome = outcome.and(exists.and_then(|()| bind(ctx, index, name)));
    }
    outcome
}

#[doc(alias = "glBindBuffersRange")]
pub fn bind_ranges(
    ctx: &mut Context,
    target: Target,
    first: usize,
    count: usize,
    names: In<u32>,
    offsets: In<isize>,
    sizes: In<isize>,
) -> Result {
    require(first + count <= indexed_limits(ctx, target)?.0, InvalidOperation("there are fewer binding points"))?;
    let general = binding(ctx, target);
    let outcome = bind_each(ctx, count, names, |ctx, index, name| {
        let range = offsets.slice(count).ok().zip(sizes.slice(count).ok()).map(|(at, sizes)| (at[index], sizes[index]));
        bind_indexed(ctx, target, first + index, name, range)
    });
    set_binding(ctx, target, general);
    outcome
}

#[doc(alias = "glBindBuffersBase")]
pub fn bind_bases(ctx: &mut Context, target: Target, first: usize, count: usize, names: In<u32>) -> Result {
    bind_ranges(ctx, target, first, count, names, In::NULL, In::NULL)
}
