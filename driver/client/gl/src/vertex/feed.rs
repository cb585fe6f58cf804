//! Feeds a program's inputs from a vertex array.
//!
//! An array is resolved once into a layout and a list of buffers, and keeps the result until it, the program's inputs
//! or a buffer's handle changes. What the device cannot fetch in place is streamed at each draw.

use std::ops::Range;

use mgpipe_core::limits::VERTEX_ATTRIBUTES;
use mgpipe_core::state::{VertexAttribute, VertexBuffer, VertexFormat, VertexMode, VertexType};
use zerocopy::IntoBytes;

use super::convert::{self, Bits};
use super::stream::{self, Stream};
use super::{Arrays, Binding};
use crate::cache::Cache;
use crate::prelude::*;
use crate::{bits, buffer, tracker};

type Layout = heapless::Vec<VertexAttribute, VERTEX_ATTRIBUTES>;

/// An attribute's offset within its element must be below this.
const OFFSETS: usize = 2048;
/// Four doubles. An element may be longer than its stride.
const LARGEST_ELEMENT: usize = 32;

/// The locations that a program reads, and which of them are signed and unsigned integers.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Inputs {
    pub all: u32,
    pub signed: u32,
    pub unsigned: u32,
    /// By location, the attribute that feeds it. Conventional ones take locations that the generic ones leave free.
    pub attributes: [u8; super::attribute::GENERIC],
    /// The locations that take doubles, as unsigned words; and of those, the ones that take a third and a fourth.
    pub doubles: u16,
    pub upper_halves: u16,
}

impl Inputs {
    /// Which two of its attribute's doubles a location takes, if it takes doubles.
    fn half(&self, location: usize) -> Option<usize> {
        (self.doubles >> location & 1 != 0).then_some(usize::from(self.upper_halves >> location & 1))
    }
}

/// What fills a vertex buffer slot at each draw.
#[derive(Clone, Copy)]
enum Streamed {
    /// Elements of `width` bytes in the application's memory, which may interleave several attributes.
    Copied { address: usize, width: usize, stride: usize, divisor: u32 },
    /// An array that must be decoded: as `format`, from `skip` bytes into each element.
    Decoded { attribute: usize, format: VertexFormat, skip: usize },
}

/// What a resolution depends on, besides the array.
#[derive(Clone, Copy, PartialEq)]
struct Conditions {
    /// A display list's array is drawn by any context that shares it.
    context: Handle<kind::Context>,
    inputs: Inputs,
    buffer_epoch: u64,
    evictions: u64,
}

#[derive(Default)]
#[repr(C)]
pub struct Resolved {
    /// The array's own reference is several cache lines further on.
    pub(super) indices: Option<Object<buffer::Buffer>>,
    conditions: Option<Conditions>,
    layout: Handle<kind::VertexLayout>,
    /// The locations that take their current value. They share the last slot.
    constants: u32,
    streamed: Vec<(usize, Streamed)>,
    buffers: heapless::Vec<VertexBuffer, VERTEX_ATTRIBUTES>,
    /// The slots that advance by instance, and their divisors.
    instanced: Vec<(u8, u32)>,
}

impl Resolved {
    pub fn forget(&mut self) {
        (self.conditions, self.indices) = (None, None);
    }
}

#[derive(Default)]
pub struct Feed {
    pub layouts: Cache<Layout, kind::VertexLayout, 256>,
    stream: Stream,
    decoded: Vec<Bits>,
}

/// The elements that a draw reads.
pub struct Extent {
    pub vertices: Range<usize>,
    pub instances: Range<usize>,
}

impl Extent {
    /// Of an array with this divisor. The first instance is not divided.
    pub fn elements(&self, divisor: u32) -> Range<usize> {
        match divisor as usize {
            0 => self.vertices.clone(),
            divisor => self.instances.start..self.instances.start + self.instances.len().div_ceil(divisor),
        }
    }
}

/// Whether the device can fetch this format from this place.
fn is_fetchable(ctx: &Context, format: VertexFormat, binding: &Binding, offset: usize) -> bool {
    let unit = format.component.bytes() as usize;
    ctx.device.capabilities.vertex_formats.contains(format)
        && offset.is_multiple_of(unit)
        && (binding.stride as usize).is_multiple_of(unit)
        && binding.stride <= ctx.limits().vertex_stride
        && (binding.divisor <= 1 || ctx.can(Ability::VERTEX_DIVISOR))
}

/// The format in which a location of this type gets four 32-bit components.
fn wide_format(inputs: Inputs, location: usize) -> VertexFormat {
    let integers = |component| VertexFormat { component, count: 4, mode: VertexMode::Integer, bgra: false };
    match (inputs.signed >> location & 1, inputs.unsigned >> location & 1) {
        (1, _) => integers(VertexType::I32),
        (_, 1) => integers(VertexType::U32),
        _ => super::floats(4),
    }
}

impl Resolved {
    fn add_slot(&mut self, buffer: VertexBuffer, streamed: Option<Streamed>) -> u8 {
        let slot = self.buffers.len();
        self.streamed.extend(streamed.map(|streamed| (slot, streamed)));
        self.buffers.extend([buffer]);
        slot as u8
    }

    /// The slot and offset of an attribute in the application's memory. Those that interleave share a slot.
    fn add_client(&mut self, arrays: &Arrays, start: usize, bytes: usize, binding: &Binding) -> (u8, u16) {
        let (stride, divisor) = (binding.stride as usize, binding.divisor);
        let others = bits(arrays.enabled).map(|index| arrays.binding_of(index));
        let alike =
            others.filter(|other| other.buffer.is_none() && (other.stride, other.divisor) == (binding.stride, divisor));
        let reaches =
            |&address: &usize| address <= start && start - address + bytes <= OFFSETS.min(stride) && address % 4 == 0;
        let address = alike.map(|other| other.offset).filter(reaches).min().unwrap_or(start);
        let (offset, width) = (start - address, start - address + bytes);
        for (slot, streamed) in &mut self.streamed {
            if let Streamed::Copied { address: known, width: widest, stride: known_stride, divisor: known_divisor } =
                streamed
                && (*known, *known_stride, *known_divisor) == (address, stride, divisor)
            {
                *widest = width.max(*widest);
                return (*slot as u8, offset as u16);
            }
        }
        let buffer = VertexBuffer { stride: binding.stride, ..Default::default() };
        (self.add_slot(buffer, Some(Streamed::Copied { address, width, stride, divisor })), offset as u16)
    }

    /// Gives a slot to the array for `location`. `None` if there is no array, or no memory behind it.
    fn add_array(
        &mut self,
        ctx: &Context,
        arrays: &Arrays,
        inputs: Inputs,
        location: usize,
    ) -> Option<VertexAttribute> {
        let index = arrays.source_of(inputs.attributes[location].into())?;
        let (mut format, binding) = (arrays.attributes[index].format, arrays.binding_of(index));
        let mut start = binding.offset.checked_add(arrays.attributes[index].relative_offset.into())?;
        if let Some(half) = inputs.half(location) {
            let words = (2 * format.count)
                .checked_sub(4 * half as u8)
                .filter(|&words| words > 0 && format.component == VertexType::F64)?;
            format = VertexFormat { count: words.min(4), ..wide_format(inputs, location) };
            start = start.checked_add(half * size_of::<Bits>())?;
        }
        let stored = binding.buffer.as_ref().map(|buffer| buffer.borrow().range(start, 1).buffer);
        if stored.map_or(binding.offset == 0, Handle::is_null) {
            return None;
        }
        let mut attribute =
            VertexAttribute { format, divisor: binding.divisor, location: location as u8, ..Default::default() };
        // A type that differs from the shader's gives undefined values in GL, and is an error to the device.
        let wide = wide_format(inputs, location);
        if !is_fetchable(ctx, format, binding, start) || convert::decoded(format) != wide {
            (attribute.format, attribute.divisor) = (wide, binding.divisor.min(1));
            let buffer = VertexBuffer { stride: size_of::<Bits>() as u32, ..Default::default() };
            let skip = inputs.half(location).unwrap_or(0) * size_of::<Bits>();
            attribute.buffer_slot = self.add_slot(buffer, Some(Streamed::Decoded { attribute: index, format, skip }));
        } else if let Some(buffer) = stored {
            attribute.buffer_slot =
                self.add_slot(VertexBuffer { buffer, offset: start as u32, stride: binding.stride }, None);
        } else {
            (attribute.buffer_slot, attribute.offset) =
                self.add_client(arrays, start, format.bytes() as usize, binding);
        }
        Some(attribute)
    }

    fn resolve(&mut self, ctx: &mut Context, arrays: &Arrays, inputs: Inputs) -> Result {
        self.indices.clone_from(&arrays.indices);
        self.buffers.clear();
        self.streamed.clear();
        self.constants = inputs.all;
        let mut layout = Layout::new();
        for attribute in bits(inputs.all).filter_map(|location| self.add_array(ctx, arrays, inputs, location)) {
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
        self.layout = ctx.vertices.feed.layouts.find(&mut ctx.connection, &layout, |connection, handle| {
            connection.pipe.create_vertex_layout(&calls::CreateVertexLayout { layout: handle }, &layout);
        })?;
        self.conditions = Some(conditions(ctx, inputs));
        Ok(())
    }
}

#[inline]
fn conditions(ctx: &Context, inputs: Inputs) -> Conditions {
    let evictions = ctx.vertices.feed.layouts.evictions();
    Conditions { context: ctx.handle.handle(), inputs, buffer_epoch: ctx.shared.buffer_watch.epoch.get(), evictions }
}

/// Binds the layout and, unless it returns `false`, the buffers. Otherwise [`bind_streamed`] must follow.
#[inline]
pub fn bind(ctx: &mut Context, inputs: Inputs) -> Result<bool> {
    let object = ctx.vertices.bound.clone();
    let super::VertexArray { resolved, arrays } = &mut *object.borrow_mut();
    if resolved.conditions != Some(conditions(ctx, inputs)) {
        resolved.resolve(ctx, arrays, inputs)?;
    }
    tracker::bind_vertex_layout(ctx, resolved.layout);
    if !resolved.streamed.is_empty() {
        return Ok(false);
    }
    if resolved.constants != 0 {
        ctx.vertices.feed.stream.reserve(&mut ctx.connection, 0, size_of::<[Bits; VERTEX_ATTRIBUTES]>())?;
        send_constants(ctx, resolved);
    }
    tracker::set_vertex_buffers(ctx, &resolved.buffers);
    ctx.dirty -= Dirty::VERTICES;
    Ok(true)
}

/// Binds the buffers again, so that a draw's first instance reads the elements of a later one.
pub fn skip_instances(ctx: &mut Context, skipped: u32) {
    let object = ctx.vertices.bound.clone();
    let resolved = &object.borrow().resolved;
    let mut buffers = resolved.buffers.clone();
    for &(slot, divisor) in &resolved.instanced {
        let VertexBuffer { offset, stride, .. } = resolved.buffers[usize::from(slot)];
        buffers[usize::from(slot)].offset = offset.saturating_add((skipped / divisor).saturating_mul(stride));
    }
    tracker::set_vertex_buffers(ctx, &buffers);
    ctx.dirty |= Dirty::VERTICES;
}

/// Resolves the bound array afresh, and says how the remembered result differs. If the array is thought to be pushed
/// already, it is pushed again, for the caller to compare.
pub fn verify(ctx: &mut Context, inputs: Inputs, is_pushed: bool) -> Result<Option<String>> {
    let object = ctx.vertices.bound.clone();
    let super::VertexArray { resolved, arrays } = &*object.borrow();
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

fn send_constants(ctx: &mut Context, resolved: &mut Resolved) {
    let (inputs, current) =
        (resolved.conditions.map(|conditions| conditions.inputs).unwrap_or_default(), &ctx.vertices.current);
    let value = |location: usize| match (usize::from(inputs.attributes[location]), inputs.half(location)) {
        (index, Some(half)) => {
            zerocopy::transmute!([current.doubles[index][2 * half], current.doubles[index][2 * half + 1]])
        }
        (index, None) => current.bits[index],
    };
    let values: heapless::Vec<Bits, VERTEX_ATTRIBUTES> = bits(resolved.constants).map(value).collect();
    if let Some(slot) = resolved.buffers.last_mut().filter(|_| !values.is_empty()) {
        let stream = &mut ctx.vertices.feed.stream;
        slot.offset = stream.append(&mut ctx.connection, values.as_bytes());
        slot.buffer = stream.handle();
    }
}

/// Brings here the contents of the buffers behind these arrays, for [`element`]. It may wait.
pub fn fetch(ctx: &mut Context, attributes: u32) -> Result {
    for attribute in bits(attributes) {
        let buffer = ctx.vertices.bound.borrow().arrays().binding_of(attribute).buffer.clone();
        buffer.map(|buffer| buffer::storage::fetch(ctx, &buffer)).transpose()?;
    }
    Ok(())
}

/// One element of an array, which [`fetch`] has brought here.
pub fn element(arrays: &Arrays, attribute: usize, index: usize) -> Bits {
    decode(arrays, attribute, index, arrays.attributes[attribute].format, 0)
}

#[inline]
fn decode(arrays: &Arrays, attribute: usize, index: usize, format: VertexFormat, skip: usize) -> Bits {
    let binding = arrays.binding_of(attribute);
    let within =
        index.wrapping_mul(binding.stride as usize) + usize::from(arrays.attributes[attribute].relative_offset);
    let start = binding.offset.wrapping_add(within + skip);
    match &binding.buffer {
        Some(buffer) => {
            convert::decode(format, buffer.borrow().bytes().and_then(|all| all.get(start..)).unwrap_or(&[]))
        }
        None if binding.offset == 0 => convert::missing(format.mode),
        None => convert::decode(format, client_memory(start, format.bytes() as usize)),
    }
}

/// Bytes of a client array or of client indices.
pub fn client_memory<'a>(address: usize, length: usize) -> &'a [u8] {
    // SAFETY: the address came from the application, and GL obliges it to keep there all that a draw reads.
    unsafe { In::new(address) }.slice(length).unwrap_or(&[])
}

impl Streamed {
    /// The elements that go into the stream, and their stride there.
    fn span(self, arrays: &Arrays, extent: &Extent) -> (Range<usize>, usize) {
        match self {
            Self::Copied { stride, divisor, .. } => (extent.elements(divisor), stride),
            Self::Decoded { attribute, .. } => {
                (extent.elements(arrays.binding_of(attribute).divisor.min(1)), size_of::<Bits>())
            }
        }
    }
}

/// Streams what [`bind`] could not, and binds the buffers.
///
/// Elements keep their indices, and so `gl_VertexID` its meaning: the stream leaves room for those before the first.
pub fn bind_streamed(ctx: &mut Context, extent: &Extent) -> Result {
    let object = ctx.vertices.bound.clone();
    let decoded = |(_, streamed): &(usize, Streamed)| {
        if let Streamed::Decoded { attribute, .. } = streamed { 1 << attribute } else { 0 }
    };
    let decoded = object.borrow().resolved.streamed.iter().map(decoded).fold(0, |all, one| all | one);
    fetch(ctx, decoded)?;
    tracker::take_turn(ctx);
    let super::VertexArray { resolved, arrays } = &mut *object.borrow_mut();

    let (mut earliest, mut bytes) = (0, size_of::<[Bits; VERTEX_ATTRIBUTES]>());
    for (elements, stride) in resolved.streamed.iter().map(|(_, streamed)| streamed.span(arrays, extent)) {
        earliest = elements.start.saturating_mul(stride).clamp(earliest, isize::MAX as usize);
        bytes = bytes
            .saturating_add(elements.len().saturating_mul(stride))
            .saturating_add(LARGEST_ELEMENT + stream::ALIGNMENT);
    }
    let feed = &mut ctx.vertices.feed;
    feed.stream.reserve(&mut ctx.connection, earliest, bytes)?;
    for &(slot, streamed) in &resolved.streamed {
        let (elements, stride) = streamed.span(arrays, extent);
        let bytes = match streamed {
            Streamed::Copied { address, width, .. } => {
                client_memory(address + elements.start * stride, elements.len().saturating_sub(1) * stride + width)
            }
            Streamed::Decoded { attribute, format, skip } => {
                let divisor = arrays.binding_of(attribute).divisor.max(1) as usize;
                let indices = (0..elements.len()).map(|index| elements.start + index / divisor);
                feed.decoded.clear();
                feed.decoded.extend(indices.map(|index| decode(arrays, attribute, index, format, skip)));
                feed.decoded.as_bytes()
            }
        };
        let offset = feed.stream.append(&mut ctx.connection, bytes) - (elements.start * stride) as u32;
        resolved.buffers[slot] = VertexBuffer { buffer: feed.stream.handle(), offset, stride: stride as u32 };
    }
    send_constants(ctx, resolved);
    tracker::set_vertex_buffers(ctx, &resolved.buffers);
    Ok(())
}
