//! Where a pixel's components lie.

use mgpipe_core::{Format, format::Numeric, resource::Aspect};

use crate::number::{Encoding, mask, share_exponent, shared_unit};

/// Red, green, blue and alpha; or depth, then an index. An `f64` holds every component of every layout exactly enough.
pub type Texel = [f64; 4];

/// What one number in a pixel means.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the colours need no words")]
pub enum Component {
    Red,
    Green,
    Blue,
    Alpha,
    /// Read into red, green and blue; written from red.
    Luminance,
    Depth,
    /// A stencil value or a colour index: an integer that wraps where a colour would be clamped.
    Index,
}

impl Component {
    /// Its place in a [`Texel`].
    pub const fn slot(self) -> usize {
        match self {
            Self::Red | Self::Luminance | Self::Depth => 0,
            Self::Green | Self::Index => 1,
            Self::Blue => 2,
            Self::Alpha => 3,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Field {
    pub component: Component,
    pub encoding: Encoding,
    /// In bits, from the least significant of the little-endian pixel.
    pub offset: u8,
    pub bits: u8,
}

/// The arrangement of one uncompressed pixel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layout {
    fields: [Field; 4],
    count: u8,
    bytes: u8,
    /// The size of the words that byte order applies to.
    word_bytes: u8,
    swapped: bool,
}

const RGBA: &[Component] = &[Component::Red, Component::Green, Component::Blue, Component::Alpha];
const BGRA: &[Component] = &[Component::Blue, Component::Green, Component::Red, Component::Alpha];

impl Layout {
    /// A float of depth, then a word with stencil in its low byte.
    pub const FLOAT_DEPTH_STENCIL: Self = {
        let mut layout = Self::array(&[Component::Depth, Component::Index], Encoding::Float, 4);
        layout.fields[1] = Field { component: Component::Index, encoding: Encoding::Uint, offset: 32, bits: 8 };
        layout
    };

    /// Up to four components one after another, each `word_bytes` long.
    pub const fn array(components: &[Component], encoding: Encoding, word_bytes: u8) -> Self {
        let mut layout = Self::packed_upwards(components, encoding, [word_bytes * 8; 4]);
        layout.word_bytes = word_bytes;
        layout
    }

    /// Up to four components in one word, the first in its lowest bits.
    pub const fn packed_upwards(components: &[Component], encoding: Encoding, bits: [u8; 4]) -> Self {
        let mut fields = [Field { component: Component::Red, encoding: Encoding::Uint, offset: 0, bits: 0 }; 4];
        let (mut index, mut offset) = (0, 0);
        while index < components.len() {
            let encoding = match (components[index], encoding) {
                (Component::Index, Encoding::Unorm) => Encoding::Uint,
                (Component::Index, Encoding::Snorm) => Encoding::Sint,
                _ => encoding,
            };
            fields[index] = Field { component: components[index], encoding, offset, bits: bits[index] };
            offset += bits[index];
            index += 1;
        }
        let bytes = if matches!(encoding, Encoding::SharedExponent) { 4 } else { offset / 8 };
        Self { fields, count: index as u8, bytes, word_bytes: bytes, swapped: false }
    }

    /// Up to four components in one word, the first in its highest bits.
    pub const fn packed_downwards(components: &[Component], encoding: Encoding, bits: [u8; 4]) -> Self {
        let mut layout = Self::packed_upwards(components, encoding, bits);
        let mut index = 0;
        while index < components.len() {
            layout.fields[index].offset = layout.bytes * 8 - layout.fields[index].offset - bits[index];
            index += 1;
        }
        layout
    }

    /// How the pipe's uploads and reads lay out one aspect of a format. A compressed one gives what it decodes to.
    pub fn of(format: Format, aspect: Aspect) -> Self {
        let format = crate::blocks::decoded(format);
        let info = format.info();
        let encoding = match info.numeric {
            Numeric::Unorm | Numeric::Srgb => Encoding::Unorm,
            Numeric::Snorm => Encoding::Snorm,
            Numeric::Float => Encoding::Float,
            Numeric::Uint => Encoding::Uint,
            Numeric::Sint => Encoding::Sint,
        };
        let bits = info.color_bits;
        let colors = &RGBA[..bits.iter().filter(|&&bits| bits > 0).count()];
        match (aspect, format) {
            (Aspect::Stencil, _) => Self::array(&[Component::Index], Encoding::Uint, 1),
            (Aspect::Depth, _) => {
                let mut layout = Self::array(&[Component::Depth], encoding, format.transfer_bytes(aspect) as u8);
                layout.fields[0].bits = info.depth_bits;
                layout
            }
            (_, Format::Bgra8Unorm | Format::Bgra8Srgb) => Self::array(BGRA, encoding, 1),
            (_, Format::Rgb9E5Float) => Self::packed_upwards(colors, Encoding::SharedExponent, bits),
            _ if bits[0].is_multiple_of(8) => Self::array(colors, encoding, bits[0] / 8),
            _ if info.block_bytes == 2 => Self::packed_downwards(colors, encoding, bits),
            _ => Self::packed_upwards(colors, encoding, bits),
        }
    }

    /// The same, with the bytes of each word reversed if `swapped`.
    pub const fn with_swapped_bytes(mut self, swapped: bool) -> Self {
        self.swapped = swapped && self.word_bytes > 1;
        self
    }

    /// The size of a pixel.
    pub const fn bytes(&self) -> usize {
        self.bytes as usize
    }

    /// The size of one component, or of the word that they are packed in.
    pub const fn word_bytes(&self) -> usize {
        self.word_bytes as usize
    }

    /// Whether a pixel holds `component`.
    pub fn has(&self, component: Component) -> bool {
        self.fields().iter().any(|field| field.component == component)
    }

    pub(crate) fn fields(&self) -> &[Field] {
        &self.fields[..self.count.into()]
    }

    /// The byte of the pixel that holds this byte of its little-endian form.
    pub(crate) fn byte_at(&self, index: u8) -> u8 {
        if self.swapped { index ^ (self.word_bytes - 1) } else { index }
    }

    fn shares_exponent(&self) -> bool {
        self.fields[0].encoding == Encoding::SharedExponent
    }

    /// A pixel's bits, as four words. No field straddles two.
    #[inline]
    fn load(&self, pixel: &[u8]) -> [u32; 4] {
        let mut words = [0; 4];
        for index in 0..self.bytes {
            words[usize::from(index / 4)] |= u32::from(pixel[usize::from(self.byte_at(index))]) << (index % 4 * 8);
        }
        words
    }

    #[inline]
    fn store(&self, words: [u32; 4], pixel: &mut [u8]) {
        for index in 0..self.bytes {
            pixel[usize::from(self.byte_at(index))] = (words[usize::from(index / 4)] >> (index % 4 * 8)) as u8;
        }
    }

    /// Reads a pixel into each texel. Components that the layout lacks keep their values.
    pub fn decode(&self, pixels: &[u8], texels: &mut [Texel]) {
        for (pixel, texel) in pixels.chunks_exact(self.bytes()).zip(texels) {
            let words = self.load(pixel);
            let unit = if self.shares_exponent() { shared_unit(words[0] >> 27) } else { 1.0 };
            for field in self.fields() {
                let raw = words[usize::from(field.offset / 32)] >> (field.offset % 32) & mask(field.bits);
                let value = field.encoding.decode(raw, field.bits) * unit;
                match field.component {
                    Component::Luminance => texel[..3].fill(value),
                    component => texel[component.slot()] = value,
                }
            }
        }
    }

    /// Writes each texel as a pixel.
    pub fn encode(&self, texels: &[Texel], pixels: &mut [u8]) {
        for (pixel, &(mut texel)) in pixels.chunks_exact_mut(self.bytes()).zip(texels) {
            let mut words = [0; 4];
            if self.shares_exponent() {
                let ([red, green, blue], exponent) = share_exponent([texel[0], texel[1], texel[2]]);
                (texel, words[0]) = ([red, green, blue, 1.0], exponent << 27);
            }
            for field in self.fields() {
                let value = texel[field.component.slot()];
                let raw = match (field.component, field.encoding) {
                    (Component::Index, Encoding::Uint) => value as i64 as u32 & mask(field.bits),
                    (Component::Index, Encoding::Sint) => value as i64 as u32 & mask(field.bits - 1),
                    _ => field.encoding.encode(value, field.bits),
                };
                words[usize::from(field.offset / 32)] |= raw << (field.offset % 32);
            }
            self.store(words, pixel);
        }
    }
}
