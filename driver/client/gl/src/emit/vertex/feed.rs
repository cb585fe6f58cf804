//! Binds a vertex array's layout and buffers, and streams at each draw what the device cannot fetch in place.

use mgpipe_core::limits::VERTEX_ATTRIBUTES;
use mgpipe_core::state::{VertexAttribute, VertexBuffer};
use zerocopy::IntoBytes;

use super::{decoded, stream};
use crate::api::bits;
use crate::emit::buffer::download;
use crate::emit::prelude::*;
use crate::emit::tracker;
use crate::state::vertex::convert::Bits;
use crate::state::vertex::feed::{
    Conditions, Extent, Feed, Inputs, LARGEST_ELEMENT, Layout, Resolved, Streamed, wide_format,
};
use crate::state::vertex::{Arrays, VertexArray};

impl Resolved {
    fn resolve(&mut self, ctx: &mut Context, arrays: &Arrays, inputs: Inputs) -> Result {
        self.indices.clone_from(&arrays.indices);
        self.buffers.clear();
        self.streamed.clear();
        (self.constants, self.shared) = (inputs.all, 0);
        let mut layout = Layout::new();
        for attribute in bits(inputs.all).filter_map(|location| self.add_array(&ctx.state, arrays, inputs, location)) {
            layout.extend([attribute]);
        }
        self.instanced.clear();
        self.instanced.extend(layout.iter().filter(|it| it.divisor > 0).map(|it| (it.buffer_slot, it.divisor)));
        layout.iter().for_each(|attribute| self.constants &= !(1 << attribute.location));
        if self.constants != 0 {
            let buffer_slot = self.add_slot(VertexBuffer::default(), None);
            layout.extend(bits(self.constants).enumerate().map(|(place, location)| {
                let (format, offset) = (wide_format(inputs, location), (place * size_of::<Bits>()) as u16);
                VertexAttribute { format, divisor: 0, offset, location: location as u8, buffer_slot }
            }));
            layout.sort_unstable_by_key(|attribute| attribute.location);
        }
        self.layout = find_layout(ctx, &layout)?;
        self.conditions = Some(conditions(ctx, inputs));
        Ok(())
    }
}

pub fn find_layout(ctx: &mut Context, attributes: &Layout) -> Result<Handle<kind::VertexLayout>> {
    ctx.state.vertices.feed.layouts.find(&mut ctx.connection, attributes, |connection, layout| {
        connection.pipe.create_vertex_layout(&calls::CreateVertexLayout { layout }, attributes);
    })
}

#[inline]
fn conditions(ctx: &Context, inputs: Inputs) -> Conditions {
    let evictions = ctx.state.vertices.feed.layouts.evictions();
    Conditions {
        context: ctx.handle.handle(),
        inputs,
        buffer_epoch: ctx.state.shared.buffer_watch.epoch.get(),
        evictions,
    }
}

/// Binds the layout and, unless it returns `false`, the buffers. Otherwise [`bind_streamed`] must follow.
#[inline]
pub fn bind(ctx: &mut Context, inputs: Inputs) -> Result<bool> {
    ctx.state.draws.loaded = None;
    let object = ctx.state.vertices.bound.clone();
    let VertexArray { resolved, arrays, .. } = &mut *object.borrow_mut();
    if resolved.conditions != Some(conditions(ctx, inputs)) {
        resolved.resolve(ctx, arrays, inputs)?;
    }
    tracker::bind_vertex_layout(ctx, resolved.layout);
    if !resolved.streamed.is_empty() && !find_decoded(resolved, arrays) {
        return Ok(false);
    }
    if resolved.constants != 0 {
        send_constants(ctx, resolved)?;
    }
    tracker::set_vertex_buffers(ctx, &resolved.buffers);
    // A decoded copy goes stale without notice.
    ctx.state.dirty.set(Dirty::VERTICES, !resolved.streamed.is_empty());
    Ok(true)
}

/// Points the slots that would be streamed at decoded copies. Says whether each has one.
#[inline(never)]
fn find_decoded(Resolved { streamed, buffers, .. }: &mut Resolved, arrays: &Arrays) -> bool {
    streamed.iter().all(|&(slot, streamed)| {
        let Streamed::Decoded { attribute, format, skip } = streamed else { return false };
        decoded::find(arrays, attribute, format, skip).map(|copy| buffers[slot] = copy).is_some()
    })
}

/// Binds the buffers again, so that a draw's first instance reads the elements of a later one.
pub fn skip_instances(ctx: &mut Context, skipped: u32) {
    let object = ctx.state.vertices.bound.clone();
    let resolved = &object.borrow().resolved;
    let mut buffers = resolved.buffers.clone();
    for &(slot, divisor) in &resolved.instanced {
        let VertexBuffer { offset, stride, .. } = resolved.buffers[usize::from(slot)];
        buffers[usize::from(slot)].offset = offset.saturating_add((skipped / divisor).saturating_mul(stride));
    }
    tracker::set_vertex_buffers(ctx, &buffers);
    ctx.state.dirty |= Dirty::VERTICES;
}

/// Resolves the bound array afresh, and says how the remembered result differs. If the array is thought to be pushed
/// already, it is pushed again, for the caller to compare.
pub fn verify(ctx: &mut Context, inputs: Inputs, is_pushed: bool) -> Result<Option<String>> {
    let object = ctx.state.vertices.bound.clone();
    let VertexArray { resolved, arrays, .. } = &*object.borrow();
    let mut fresh = Resolved::default();
    fresh.resolve(ctx, arrays, inputs)?;
    // Constants are somewhere new in the stream each time.
    let stored = |it: &Resolved| it.buffers[..it.buffers.len() - usize::from(it.constants != 0)].to_vec();
    if is_pushed && fresh.conditions == resolved.conditions {
        tracker::bind_vertex_layout(ctx, fresh.layout);
        tracker::set_vertex_buffers(ctx, &stored(&fresh));
    }
    let differs = fresh.layout != resolved.layout || fresh.streamed.is_empty() && stored(&fresh) != stored(resolved);
    Ok((fresh.conditions == resolved.conditions && differs).then(|| format!("vertex array {}", object.name())))
}

/// Points the last slot at the current values, which are sent only if they differ from the last.
fn send_constants(ctx: &mut Context, resolved: &mut Resolved) -> Result {
    let (inputs, current) =
        (resolved.conditions.map(|conditions| conditions.inputs).unwrap_or_default(), &ctx.state.vertices.current);
    let value = |location: usize| match (usize::from(inputs.attributes[location]), inputs.half(location)) {
        (index, Some(half)) => {
            zerocopy::transmute!([current.doubles[index][2 * half], current.doubles[index][2 * half + 1]])
        }
        (index, None) => current.bits[index],
    };
    let Some(slot) = resolved.buffers.last_mut().filter(|_| resolved.constants != 0) else { return Ok(()) };
    let Feed { stream, constants: sent, .. } = &mut ctx.state.vertices.feed;
    let values = || bits(resolved.constants).map(value);
    if sent.generation != stream.generation || !values().eq(sent.values.iter().copied()) {
        stream.reserve(&mut ctx.connection, 0, size_of::<[Bits; VERTEX_ATTRIBUTES]>())?;
        sent.values.clear();
        sent.values.extend(values());
        (sent.offset, sent.generation) =
            (stream.append(&mut ctx.connection, sent.values.as_bytes()), stream.generation);
    }
    (slot.buffer, slot.offset) = (stream.handle(), sent.offset);
    Ok(())
}

/// Brings here the contents of the buffers behind these arrays, so that they can be decoded. It may wait.
pub fn fetch(ctx: &mut Context, attributes: u32) -> Result {
    for attribute in bits(attributes) {
        let buffer = ctx.state.vertices.bound.borrow().arrays().binding_of(attribute).buffer.clone();
        buffer.map(|buffer| download::fetch(ctx, &buffer)).transpose()?;
    }
    Ok(())
}

/// Streams what [`bind`] could not, and binds the buffers.
///
/// Elements keep their indices, and so `gl_VertexID` its meaning: the stream leaves room for those before the first.
pub fn bind_streamed(ctx: &mut Context, extent: &Extent) -> Result {
    let object = ctx.state.vertices.bound.clone();
    let bit = |(_, streamed): &(usize, Streamed)| {
        if let Streamed::Decoded { attribute, .. } = streamed { 1 << attribute } else { 0 }
    };
    let attributes = object.borrow().resolved.streamed.iter().map(bit).fold(0, |all, one| all | one);
    fetch(ctx, attributes)?;
    tracker::activate(ctx);
    let VertexArray { resolved, arrays, .. } = &mut *object.borrow_mut();

    let (mut earliest, mut bytes) = (0, size_of::<[Bits; VERTEX_ATTRIBUTES]>());
    for (elements, stride) in resolved.streamed.iter().map(|(_, streamed)| streamed.span(arrays, extent)) {
        earliest = elements.start.saturating_mul(stride).clamp(earliest, isize::MAX as usize);
        bytes = bytes
            .saturating_add(elements.len().saturating_mul(stride))
            .saturating_add(LARGEST_ELEMENT + stream::ALIGNMENT);
    }
    let feed = &mut ctx.state.vertices.feed;
    feed.stream.reserve(&mut ctx.connection, earliest, bytes)?;
    for &(slot, streamed) in &resolved.streamed {
        let (elements, stride) = streamed.span(arrays, extent);
        if let Streamed::Decoded { attribute, format, skip } = streamed {
            decoded::note_streamed(&mut ctx.connection, arrays, (attribute, format, skip), elements.len())?;
        }
        let bytes = streamed.bytes(arrays, extent, &mut feed.scratch);
        let offset = feed.stream.append(&mut ctx.connection, bytes) - (elements.start * stride) as u32;
        resolved.buffers[slot] = VertexBuffer { buffer: feed.stream.handle(), offset, stride: stride as u32 };
    }
    send_constants(ctx, resolved)?;
    tracker::set_vertex_buffers(ctx, &resolved.buffers);
    Ok(())
}
