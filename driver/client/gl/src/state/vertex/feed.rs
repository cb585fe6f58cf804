//! Works out how a vertex array feeds a program's inputs.
//!
//! An array is resolved once into a layout and a list of buffers, and keeps the result until it, the program's inputs
//! or a buffer's handle changes. What the device cannot fetch in place is streamed at each draw.

use std::ops::Range;

use mgpipe_core::limits::VERTEX_ATTRIBUTES;
use mgpipe_core::state::{VertexAttribute, VertexBuffer, VertexFormat, VertexMode, VertexType};

use super::convert::Bits;
use super::stream::Stream;
use super::{Arrays, Binding, attribute, convert, elements, floats};
use crate::api::bits;
use crate::api::pointer::client_memory;
use crate::connection::cache::Cache;
use crate::state::buffer::storage::Buffer;
use crate::state::prelude::*;

pub type Layout = heapless::Vec<VertexAttribute, VERTEX_ATTRIBUTES>;

/// An attribute's offset within its element must be below this.
const OFFSETS: usize = 2048;
/// Four doubles. An element may be longer than its stride.
pub const LARGEST_ELEMENT: usize = 32;

/// The locations that a program reads, and which of them are signed and unsigned integers.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Inputs {
    pub all: u32,
    pub signed: u32,
    pub unsigned: u32,
    /// By location, the attribute that feeds it. Conventional ones take locations that the generic ones leave free.
    pub attributes: [u8; attribute::GENERIC],
    /// The locations that take doubles, as unsigned words; and of those, the ones that take a third and a fourth.
    pub doubles: u16,
    pub upper_halves: u16,
}

impl Inputs {
    /// Which two of its attribute's doubles a location takes, if it takes doubles.
    pub fn half(&self, location: usize) -> Option<usize> {
        (self.doubles >> location & 1 != 0).then_some(usize::from(self.upper_halves >> location & 1))
    }
}

/// What fills a vertex buffer slot at each draw.
#[derive(Clone, Copy)]
pub enum Streamed {
    /// Elements of `width` bytes in the application's memory, which may interleave several attributes.
    Copied { address: usize, width: usize, stride: usize, divisor: u32 },
    /// An array that must be decoded: as `format`, from `skip` bytes into each element.
    Decoded { attribute: usize, format: VertexFormat, skip: usize },
}

/// Elements all through a buffer, the first of which is within a stride of its start.
#[derive(Clone, Copy, PartialEq)]
pub struct DecodedArray {
    pub format: VertexFormat,
    pub start: usize,
    pub stride: usize,
}

impl DecodedArray {
    /// How many start inside a buffer of this size.
    pub fn elements(&self, size: usize) -> usize {
        size.saturating_sub(self.start).div_ceil(self.stride)
    }
}

/// An array of a buffer's that draws have had to decode.
pub struct Decoded {
    pub array: DecodedArray,
    /// The buffer's, and how many elements have been streamed since the first draw that saw it.
    pub version: u64,
    pub streamed: usize,
    /// All its elements, decoded.
    pub copy: Option<Owned<kind::Buffer>>,
}

/// What a resolution depends on, besides the array.
#[derive(Clone, Copy, PartialEq)]
pub struct Conditions {
    /// A display list's array is drawn by any context that shares it.
    pub context: Handle<kind::Context>,
    pub inputs: Inputs,
    pub buffer_epoch: u64,
    pub evictions: u64,
}

#[derive(Default)]
#[repr(C)]
pub struct Resolved {
    /// The array's own reference is several cache lines further on.
    pub indices: Option<Object<Buffer>>,
    pub conditions: Option<Conditions>,
    pub layout: Handle<kind::VertexLayout>,
    /// The locations that take their current value. They share the last slot.
    pub constants: u32,
    /// The slots with a buffer of the program's and no divisor, which interleaved attributes share.
    pub shared: u32,
    pub streamed: Vec<(usize, Streamed)>,
    pub buffers: heapless::Vec<VertexBuffer, VERTEX_ATTRIBUTES>,
    /// The slots that advance by instance, and their divisors.
    pub instanced: Vec<(u8, u32)>,
}

impl Resolved {
    pub fn forget(&mut self) {
        (self.conditions, self.indices) = (None, None);
    }
}

#[derive(Default)]
pub struct Feed {
    pub layouts: Cache<Layout, kind::VertexLayout, 256>,
    pub stream: Stream,
    pub scratch: Vec<u8>,
    pub constants: SentConstants,
}

/// The current values that were last put in the stream, and where.
#[derive(Default)]
pub struct SentConstants {
    pub values: Vec<Bits>,
    pub offset: u32,
    pub generation: u64,
}

/// The elements that a draw reads.
pub struct Extent {
    pub vertices: Range<usize>,
    pub instances: Range<usize>,
}

impl Extent {
    /// For a draw whose extent is not known here.
    pub const ALL: Self = Self { vertices: 0..usize::MAX, instances: 0..usize::MAX };

    #[inline]
    pub fn contains(&self, other: &Self) -> bool {
        let contains = |one: &Range<usize>, other: &Range<usize>| one.start <= other.start && other.end <= one.end;
        contains(&self.vertices, &other.vertices) && contains(&self.instances, &other.instances)
    }

    /// Of an array with this divisor. The first instance is not divided.
    pub fn elements(&self, divisor: u32) -> Range<usize> {
        match divisor as usize {
            0 => self.vertices.clone(),
            divisor => self.instances.start..self.instances.start + self.instances.len().div_ceil(divisor),
        }
    }
}

/// Whether the device can fetch this format from this place.
fn is_fetchable(state: &GlState, format: VertexFormat, binding: &Binding, offset: usize) -> bool {
    let unit = format.component.bytes() as usize;
    state.capabilities.vertex_formats.contains(format)
        && offset.is_multiple_of(unit)
        && (binding.stride as usize).is_multiple_of(unit)
        && binding.stride <= state.limits().vertex_stride
        && (binding.divisor <= 1 || state.can(Ability::VERTEX_DIVISOR))
}

/// The format in which a location of this type gets four 32-bit components.
pub fn wide_format(inputs: Inputs, location: usize) -> VertexFormat {
    let integers = |component| VertexFormat { component, count: 4, mode: VertexMode::Integer, bgra: false };
    match (inputs.signed >> location & 1, inputs.unsigned >> location & 1) {
        (1, _) => integers(VertexType::I32),
        (_, 1) => integers(VertexType::U32),
        _ => floats(4),
    }
}

impl Resolved {
    pub fn add_slot(&mut self, buffer: VertexBuffer, streamed: Option<Streamed>) -> u8 {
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

    /// The same for an attribute of `format` in a buffer.
    fn add_stored(&mut self, wanted: VertexBuffer, format: VertexFormat, divisor: u32) -> (u8, u16) {
        let within = |slot: usize| {
            let known = self.buffers[slot];
            let offset = wanted.offset.checked_sub(known.offset)?;
            let fits = offset + format.bytes() <= wanted.stride.min(OFFSETS as u32) && offset.is_multiple_of(4);
            (fits && (known.buffer, known.stride) == (wanted.buffer, wanted.stride))
                .then_some((slot as u8, offset as u16))
        };
        if divisor != 0 {
            return (self.add_slot(wanted, None), 0);
        }
        bits(self.shared).find_map(within).unwrap_or_else(|| {
            self.shared |= 1 << self.buffers.len();
            (self.add_slot(wanted, None), 0)
        })
    }

    /// Gives a slot to the array for `location`. `None` if there is no array, or no memory behind it.
    pub fn add_array(
        &mut self,
        state: &GlState,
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
        if !is_fetchable(state, format, binding, start) || convert::decoded(format) != wide {
            (attribute.format, attribute.divisor) = (wide, binding.divisor.min(1));
            let buffer = VertexBuffer { stride: size_of::<Bits>() as u32, ..Default::default() };
            let skip = inputs.half(location).unwrap_or(0) * size_of::<Bits>();
            attribute.buffer_slot = self.add_slot(buffer, Some(Streamed::Decoded { attribute: index, format, skip }));
        } else if let Some(buffer) = stored {
            let wanted = VertexBuffer { buffer, offset: start as u32, stride: binding.stride };
            (attribute.buffer_slot, attribute.offset) = self.add_stored(wanted, format, binding.divisor);
        } else {
            (attribute.buffer_slot, attribute.offset) =
                self.add_client(arrays, start, format.bytes() as usize, binding);
        }
        Some(attribute)
    }
}

/// Where an element of an attribute starts, in its buffer or in the application's memory.
#[inline]
fn start_of(arrays: &Arrays, attribute: usize, index: usize) -> usize {
    let binding = arrays.binding_of(attribute);
    let element = binding.offset.wrapping_add(index.wrapping_mul(binding.stride as usize));
    element.wrapping_add(arrays.attributes[attribute].relative_offset.into())
}

/// One element of an array, whose buffer, if it has one, has its contents here.
pub fn element(arrays: &Arrays, attribute: usize, index: usize) -> Bits {
    let (format, start) = (arrays.attributes[attribute].format, start_of(arrays, attribute, index));
    let (binding, length) = (arrays.binding_of(attribute), format.bytes() as usize);
    match &binding.buffer {
        Some(buffer) => convert::decode(format, buffer.borrow().copy_out(start, &mut [0; LARGEST_ELEMENT][..length])),
        None if binding.offset == 0 => convert::missing(format.mode),
        // SAFETY: this is an element of a client array that the draw in progress reads.
        None => convert::decode(format, unsafe { client_memory(start, length) }),
    }
}

/// The bytes from the start of the first of `count` elements to the end of the last.
fn length_of(count: usize, stride: usize, width: usize) -> usize {
    (count - 1).saturating_mul(stride).saturating_add(width)
}

impl Streamed {
    /// The elements that go into the stream, and their stride there.
    pub fn span(self, arrays: &Arrays, extent: &Extent) -> (Range<usize>, usize) {
        match self {
            // To gather elements costs more than one copy, but each byte that is sent is copied several times.
            Self::Copied { width, stride, divisor, .. } => {
                let gathered = width.next_multiple_of(4);
                (extent.elements(divisor), if 2 * gathered <= stride { gathered } else { stride })
            }
            Self::Decoded { attribute, .. } => {
                (extent.elements(arrays.binding_of(attribute).divisor.min(1)), size_of::<Bits>())
            }
        }
    }

    /// The bytes of the [`span`](Self::span), which are made in `scratch` unless the application has them as they are.
    /// An array's buffer, if it has one, has its contents here.
    pub fn bytes<'a>(self, arrays: &Arrays, extent: &Extent, scratch: &'a mut Vec<u8>) -> &'a [u8] {
        let (Range { start: first, end }, step) = self.span(arrays, extent);
        let count = end.saturating_sub(first);
        if count == 0 {
            return &[];
        }
        match self {
            Self::Copied { address, width, stride, .. } => {
                let start = address.wrapping_add(first.wrapping_mul(stride));
                // SAFETY: these are the elements of a client array that the draw in progress reads.
                let source = unsafe { client_memory(start, length_of(count, stride, width)) };
                if step == stride || source.is_empty() {
                    return source;
                }
                let places = (0..count).map(|index| (index * step, index * stride));
                elements::copy(width, source, places, room(scratch, count * step));
            }
            Self::Decoded { attribute, format, skip } => {
                let binding = arrays.binding_of(attribute);
                let (stride, divisor) = (binding.stride as usize, binding.divisor as usize);
                let start = start_of(arrays, attribute, first).wrapping_add(skip);
                let length = length_of(count.div_ceil(divisor.max(1)), stride, format.bytes() as usize);
                let buffer = binding.buffer.as_ref().map(|buffer| buffer.borrow());
                let source = match &buffer {
                    Some(buffer) => buffer.bytes_at(start, length),
                    // SAFETY: as above.
                    None => unsafe { client_memory(start, length) }.into(),
                };
                let from = |index: usize| index.checked_div(divisor).unwrap_or(index).saturating_mul(stride);
                let places = (0..count).map(|index| (index * step, from(index)));
                elements::decode(format, &source, places, room(scratch, count * step));
            }
        }
        &scratch[..count * step]
    }
}

fn room(scratch: &mut Vec<u8>, length: usize) -> &mut [u8] {
    scratch.resize(length.max(scratch.len()), 0);
    &mut scratch[..length]
}
