//! Interleaves the vertices of merged draws. Each has every input of the program, whether or not that varies.

use std::ops::Range;

use mgpipe_core::capabilities::VertexFormats;
use mgpipe_core::state::{VertexAttribute, VertexFormat};
use mgpipe_core::{Handle, kind};
use zerocopy::IntoBytes;

use super::convert::{self, Bits};
use super::feed::{Inputs, Layout, wide_format};
use super::{VertexArray, attribute, elements, floats};
use crate::api::bits;
use crate::api::pointer::client_memory;
use crate::state::compat::immediate::Vertices;

/// One input's elements, from the first vertex on.
pub struct Column<'a> {
    bytes: &'a [u8],
    stride: usize,
}

/// How a source gives an attribute that varies.
#[derive(Clone, Copy, PartialEq)]
pub struct Supply {
    /// The source's own name for it.
    key: usize,
    given: VertexFormat,
    /// The format in which the device is to get it.
    packed: VertexFormat,
}

/// An attribute that cannot be packed.
pub struct Unpackable;

/// Where the attributes that vary come from.
pub trait Source {
    /// Sources of the same shape supply every attribute alike.
    fn shape(&self) -> Shape;

    /// `None` if the attribute has its current value. It is packed as `wide`, unless it has a smaller format.
    fn supply(&self, attribute: usize, wide: VertexFormat) -> Result<Option<Supply>, Unpackable>;

    /// The elements behind a supply's key, each of `length` bytes.
    fn column(&self, key: usize, length: usize) -> Column<'_>;
}

#[derive(Clone, Copy, PartialEq)]
pub enum Shape {
    /// The attributes that they have.
    Vertices(u32),
    /// The default vertex array's [`revision`](super::VertexArray::revision).
    ClientArrays(u64),
}

impl Source for Vertices {
    #[inline]
    fn shape(&self) -> Shape {
        Shape::Vertices(self.attributes())
    }

    fn supply(&self, attribute: usize, wide: VertexFormat) -> Result<Option<Supply>, Unpackable> {
        Ok(self.has(attribute).then(|| Supply { key: self.place(attribute), given: wide, packed: wide }))
    }

    #[inline]
    fn column(&self, key: usize, _: usize) -> Column<'_> {
        Column { bytes: self.values[key..].as_bytes(), stride: self.stride() }
    }
}

/// The default vertex array's arrays, in the program's memory.
pub struct ClientArrays<'a> {
    pub array: &'a VertexArray,
    /// Those that the device fetches.
    pub formats: VertexFormats,
    /// The elements that the draw in progress reads lie in this range, which is not empty.
    pub elements: Range<usize>,
}

impl Source for ClientArrays<'_> {
    #[inline]
    fn shape(&self) -> Shape {
        Shape::ClientArrays(self.array.revision)
    }

    fn supply(&self, attribute: usize, wide: VertexFormat) -> Result<Option<Supply>, Unpackable> {
        let arrays = self.array.arrays();
        let Some(key) = arrays.source_of(attribute) else { return Ok(None) };
        let (given, binding) = (arrays.attributes[key].format, arrays.binding_of(key));
        let packed = if self.formats.contains(given) && convert::decoded(given) == wide { given } else { wide };
        let is_plain = binding.buffer.is_none() && binding.offset != 0 && binding.divisor == 0;
        if is_plain { Ok(Some(Supply { key, given, packed })) } else { Err(Unpackable) }
    }

    #[inline(always)]
    fn column(&self, key: usize, length: usize) -> Column<'_> {
        let (given, binding) = (&self.array.arrays().attributes[key], self.array.arrays().binding_of(key));
        let (stride, Range { start, end }) = (binding.stride as usize, self.elements.clone());
        let first = start.wrapping_mul(stride).wrapping_add(given.relative_offset.into());
        // SAFETY: these are the elements of a client array that the draw in progress reads.
        let bytes = unsafe { client_memory(binding.offset.wrapping_add(first), (end - start - 1) * stride + length) };
        Column { bytes, stride }
    }
}

/// Where one input of a packed vertex comes from.
#[derive(Clone, Copy)]
enum Origin {
    Copied {
        key: usize,
    },
    Decoded {
        key: usize,
        given: VertexFormat,
    },
    Current {
        attribute: usize,
    },
    /// It says where in the palette the vertex's matrices are.
    Entry,
}

#[derive(Clone, Copy)]
struct Field {
    origin: Origin,
    offset: usize,
    length: usize,
}

/// The layout of a packed vertex, and how to fill one.
#[derive(Default)]
pub struct Packing {
    /// What the fields were planned for: the inputs, the source, and whether there is a palette.
    planned: Option<(Inputs, Shape, bool)>,
    fields: Vec<Field>,
    pub attributes: Layout,
    pub stride: usize,
    /// The pipe's object for it, and the cache's evictions when that was found. `None` once it has changed.
    pub layout: Option<(Handle<kind::VertexLayout>, u64)>,
}

impl Packing {
    /// Takes on the formats of a draw. Gives `false` if its vertices cannot be packed.
    #[inline(always)]
    pub fn adopt(&mut self, inputs: &Inputs, source: &impl Source, has_palette: bool) -> bool {
        let is_planned = |it: &(Inputs, _, _)| (it.1, it.2) == (source.shape(), has_palette) && it.0 == *inputs;
        self.planned.as_ref().is_some_and(is_planned) || self.plan(inputs, source, has_palette).is_ok()
    }

    #[inline(never)]
    fn plan(&mut self, inputs: &Inputs, source: &impl Source, has_palette: bool) -> Result<(), Unpackable> {
        let (mut attributes, mut offset) = (Layout::new(), 0);
        self.planned = None;
        self.fields.clear();
        for location in bits(inputs.all) {
            let (attribute, wide) = (usize::from(inputs.attributes[location]), wide_format(*inputs, location));
            // Fixed function reads no generic attribute but the position and the palette's entry.
            let (origin, format) = if has_palette && (1..attribute::GENERIC).contains(&attribute) {
                (Origin::Entry, floats(1))
            } else {
                match source.supply(attribute, wide)? {
                    None => (Origin::Current { attribute }, wide),
                    Some(Supply { key, given, packed }) if given == packed => (Origin::Copied { key }, packed),
                    Some(Supply { key, given, packed }) => (Origin::Decoded { key, given }, packed),
                }
            };
            let (length, location) = (format.bytes() as usize, location as u8);
            self.fields.push(Field { origin, offset, length });
            attributes.extend([VertexAttribute {
                format,
                divisor: 0,
                offset: offset as u16,
                location,
                buffer_slot: 0,
            }]);
            offset += length.next_multiple_of(4);
        }
        if attributes != self.attributes {
            (self.attributes, self.stride, self.layout) = (attributes, offset, None);
        }
        self.planned = Some((*inputs, source.shape(), has_palette)).filter(|_| offset != 0);
        self.planned.map(drop).ok_or(Unpackable)
    }

    /// Writes a vertex to `target` for each of `elements`. `entry` is their place in the palette, if there is one.
    #[inline(always)]
    pub fn pack(
        &self,
        (current, entry): (&[Bits], f32),
        source: &impl Source,
        elements: impl Iterator<Item = usize> + Clone,
        target: &mut [u8],
    ) {
        for &Field { origin, offset, length } in &self.fields {
            let Column { bytes, stride } = match origin {
                Origin::Copied { key } => source.column(key, length),
                Origin::Decoded { key, given } => source.column(key, given.bytes() as usize),
                Origin::Current { attribute } => Column { bytes: current[attribute].as_bytes(), stride: 0 },
                Origin::Entry => Column { bytes: entry.as_bytes(), stride: 0 },
            };
            let step = self.stride;
            let places = elements.clone().enumerate().map(|(index, element)| (offset + index * step, element * stride));
            match origin {
                Origin::Decoded { given, .. } => elements::decode(given, bytes, places, target),
                _ => elements::copy(length, bytes, places, target),
            }
        }
    }
}
