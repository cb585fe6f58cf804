//! Interleaves the vertices of merged draws. Each has every input of the program, whether or not that varies.

use std::ops::Range;

use mgpipe_core::capabilities::VertexFormats;
use mgpipe_core::state::{VertexAttribute, VertexFormat};
use zerocopy::IntoBytes;

use super::convert::{self, Bits};
use super::feed::{Inputs, Layout, wide_format};
use super::{Arrays, attribute, floats};
use crate::api::bits;
use crate::api::pointer::client_memory;
use crate::state::compat::immediate::Vertices;
use crate::state::prelude::*;

/// One input's elements, from the first vertex on.
pub struct Column<'a> {
    bytes: &'a [u8],
    stride: usize,
    /// Their format, if the device cannot fetch that.
    encoding: Option<VertexFormat>,
}

impl<'a> Column<'a> {
    #[inline]
    fn repeating(bytes: &'a [u8]) -> Self {
        Self { bytes, stride: 0, encoding: None }
    }
}

/// Where the attributes that vary come from.
pub trait Source {
    /// The format in which the device is to get an attribute: `wide`, unless it has a smaller one. `None` if it cannot
    /// be packed.
    fn format(&self, attribute: usize, wide: VertexFormat) -> Option<VertexFormat>;

    /// `None` if the attribute has its current value. `format` is what [`Self::format`] gave.
    fn column(&self, attribute: usize, format: VertexFormat) -> Option<Column<'_>>;
}

impl Source for Vertices {
    #[inline]
    fn format(&self, _: usize, wide: VertexFormat) -> Option<VertexFormat> {
        Some(wide)
    }

    #[inline]
    fn column(&self, attribute: usize, _: VertexFormat) -> Option<Column<'_>> {
        let bytes = self.has(attribute).then(|| self.values[self.place(attribute)..].as_bytes())?;
        Some(Column { bytes, stride: self.stride(), encoding: None })
    }
}

/// Arrays in the program's memory.
pub struct ClientArrays<'a> {
    pub arrays: &'a Arrays,
    /// Those that the device fetches.
    pub formats: VertexFormats,
    /// The elements that the draw in progress reads lie in this range, which is not empty.
    pub elements: Range<usize>,
}

impl Source for ClientArrays<'_> {
    #[inline]
    fn format(&self, attribute: usize, wide: VertexFormat) -> Option<VertexFormat> {
        let Some(index) = self.arrays.source_of(attribute) else { return Some(wide) };
        let (format, binding) = (self.arrays.attributes[index].format, self.arrays.binding_of(index));
        let is_fetchable = self.formats.contains(format) && convert::decoded(format) == wide;
        let is_plain = binding.buffer.is_none() && binding.offset != 0 && binding.divisor == 0;
        is_plain.then_some(if is_fetchable { format } else { wide })
    }

    #[inline]
    fn column(&self, attribute: usize, format: VertexFormat) -> Option<Column<'_>> {
        let index = self.arrays.source_of(attribute)?;
        let (given, binding) = (&self.arrays.attributes[index], self.arrays.binding_of(index));
        let stride = binding.stride as usize;
        let first = self.elements.start.wrapping_mul(stride).wrapping_add(given.relative_offset.into());
        let length = (self.elements.len() - 1) * stride + given.format.bytes() as usize;
        // SAFETY: these are the elements of a client array that the draw in progress reads.
        let bytes = unsafe { client_memory(binding.offset.wrapping_add(first), length) };
        Some(Column { bytes, stride, encoding: (given.format != format).then_some(given.format) })
    }
}

/// The layout of a packed vertex.
#[derive(Default)]
pub struct Packing {
    locations: u32,
    /// By location.
    formats: [VertexFormat; attribute::GENERIC],
    pub stride: usize,
    /// The pipe's object for it, and the cache's evictions when that was found. `None` once it has changed.
    pub layout: Option<(Handle<kind::VertexLayout>, u64)>,
}

/// The room that an attribute takes, which keeps the next one aligned.
#[inline]
fn padded(format: VertexFormat) -> usize {
    (format.bytes() as usize).next_multiple_of(4)
}

/// Whether an attribute is the one that says where in the palette a vertex's matrices are. Fixed function reads no
/// other generic one.
#[inline]
fn is_entry(attribute: usize) -> bool {
    (1..attribute::GENERIC).contains(&attribute)
}

impl Packing {
    /// Takes on the formats of a draw. Gives `false` if its vertices cannot be packed.
    #[inline]
    pub fn adopt(&mut self, inputs: &Inputs, source: &impl Source, has_palette: bool) -> bool {
        if std::mem::replace(&mut self.locations, inputs.all) != inputs.all {
            self.layout = None;
        }
        for location in bits(inputs.all) {
            let attribute = usize::from(inputs.attributes[location]);
            let format = match has_palette && is_entry(attribute) {
                true => Some(floats(1)),
                false => source.format(attribute, wide_format(*inputs, location)),
            };
            let Some(format) = format else { return false };
            if std::mem::replace(&mut self.formats[location], format) != format {
                self.layout = None;
            }
        }
        if self.layout.is_none() {
            self.stride = bits(inputs.all).map(|location| padded(self.formats[location])).sum();
        }
        self.stride != 0
    }

    pub fn attributes(&self) -> Layout {
        let describe = |end: &mut usize, location: usize| {
            let (format, offset) = (self.formats[location], *end as u16);
            *end += padded(format);
            Some(VertexAttribute { format, divisor: 0, offset, location: location as u8, buffer_slot: 0 })
        };
        bits(self.locations).scan(0, describe).collect()
    }

    /// Writes a vertex to `target` for each of `elements`. `entry` is their place in the palette, if there is one.
    #[inline]
    pub fn pack(
        &self,
        (inputs, current, entry): (&Inputs, &[Bits], Option<f32>),
        source: &impl Source,
        elements: impl Iterator<Item = usize> + Clone,
        target: &mut [u8],
    ) {
        let mut offset = 0;
        for location in bits(self.locations) {
            let (attribute, format) = (usize::from(inputs.attributes[location]), self.formats[location]);
            let Column { bytes, stride, encoding } = match &entry {
                Some(entry) if is_entry(attribute) => Column::repeating(entry.as_bytes()),
                _ => source.column(attribute, format).unwrap_or(Column::repeating(current[attribute].as_bytes())),
            };
            let step = self.stride;
            let places = elements.clone().enumerate().map(|(index, element)| (offset + index * step, element * stride));
            // The common lengths are constants, so that their copies are single moves.
            match (encoding, format.bytes()) {
                (None, 4) => copy(4, bytes, places, target),
                (None, 8) => copy(8, bytes, places, target),
                (None, 12) => copy(12, bytes, places, target),
                (None, 16) => copy(16, bytes, places, target),
                (None, length) => copy(length as usize, bytes, places, target),
                (Some(encoding), _) => places.for_each(|(to, from)| {
                    let decoded = convert::decode(encoding, &bytes[from..]);
                    target[to..to + size_of::<Bits>()].copy_from_slice(decoded.as_bytes());
                }),
            }
            offset += padded(format);
        }
    }
}

/// Copies `length` bytes for each pair of offsets, in the target and in the source.
#[inline(always)]
fn copy(length: usize, source: &[u8], places: impl Iterator<Item = (usize, usize)>, target: &mut [u8]) {
    for (to, from) in places {
        target[to..to + length].copy_from_slice(&source[from..from + length]);
    }
}
