//! GL's internal formats, and the pipe formats that stand in for them on the device at hand.

use mgpipe_core::Format;
use mgpipe_core::capabilities::{Capabilities, FormatUsage};
use mgpipe_core::format::Numeric;
use mgpipe_core::resource::{Aspects, Channel, Target};
use mgpipe_pixels::blocks;

use super::table;
use crate::state::prelude::*;
use crate::state::texture::target::TextureTarget;

gl_enum! {
    /// The components that a format has. Each is stored in its own channel, and luminance and intensity in red.
    pub enum Base ("unknown base format") {
        Red = RED, Rg = RG, Rgb = RGB, Rgba = RGBA,
        Alpha = ALPHA, Luminance = LUMINANCE, LuminanceAlpha = LUMINANCE_ALPHA, Intensity = INTENSITY,
        Depth = DEPTH_COMPONENT, DepthStencil = DEPTH_STENCIL, Stencil = STENCIL_INDEX,
    }
}

impl Base {
    /// From the stored channels to what a shader sees.
    pub fn sampled(self) -> [Channel; 4] {
        use Channel::*;
        match self {
            Self::Red | Self::Depth | Self::DepthStencil | Self::Stencil => [Red, Zero, Zero, One],
            Self::Rg => [Red, Green, Zero, One],
            Self::Rgb => [Red, Green, Blue, One],
            Self::Rgba => [Red, Green, Blue, Alpha],
            Self::Alpha => [Zero, Zero, Zero, Alpha],
            Self::Luminance => [Red, Red, Red, One],
            Self::LuminanceAlpha => [Red, Red, Red, Alpha],
            Self::Intensity => [Red; 4],
        }
    }

    /// Whether each stored channel means anything.
    pub fn channels(self) -> [bool; 4] {
        std::array::from_fn(|index| self.sampled()[index] as usize == index)
    }

    pub fn aspects(self) -> Aspects {
        match self {
            Self::Depth => Aspects::DEPTH,
            Self::DepthStencil => Aspects::DEPTH | Aspects::STENCIL,
            Self::Stencil => Aspects::STENCIL,
            _ => Aspects::COLOR,
        }
    }

    pub fn is_color(self) -> bool {
        self.aspects() == Aspects::COLOR
    }
}

/// The type of number that a shader gets from a texture.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Scalar {
    Float,
    Sint,
    Uint,
}

/// A component that the size and type queries name.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Part {
    Red,
    Green,
    Blue,
    Alpha,
    Luminance,
    Intensity,
    Depth,
    Stencil,
}

/// One row of the table.
#[derive(Debug)]
pub struct InternalFormat {
    pub name: u32,
    pub base: Base,
    /// The pipe format that suits it best, which queries describe whatever the device stores.
    pub natural: Format,
    pub is_sized: bool,
    /// The contexts in which textures may have it.
    pub textures: Features,
    /// The contexts in which framebuffers may have it.
    pub attachments: Features,
}

impl PartialEq for InternalFormat {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl InternalFormat {
    pub fn all() -> impl Iterator<Item = &'static Self> {
        table::SIZED.iter().chain(table::UNSIZED)
    }

    /// The row for a name, whichever contexts have it.
    pub fn named(name: u32) -> Option<&'static Self> {
        Self::all().find(|format| format.name == name)
    }

    /// The format of this name, if the context's textures may have it.
    pub fn of_textures(state: &GlState, name: u32) -> Option<&'static Self> {
        // The first versions of GL took a count of components.
        let name = match name {
            1..=4 if state.has(COMPAT) => [gl::LUMINANCE, gl::LUMINANCE_ALPHA, gl::RGB, gl::RGBA][name as usize - 1],
            gl::BGRA if state.has(ES_1) => gl::RGBA,
            _ => name,
        };
        Self::named(name).filter(|format| state.has(format.textures))
    }

    /// The format of this name, if the context can draw to it.
    pub fn of_attachments(state: &GlState, name: u32) -> Option<&'static Self> {
        Self::named(name).filter(|format| state.has(format.attachments))
    }

    pub fn is_compressed(&self) -> bool {
        self.natural.is_compressed()
    }

    pub fn is_integer(&self) -> bool {
        self.base.is_color() && self.natural.is_integer()
    }

    pub fn numeric(&self) -> Numeric {
        self.natural.info().numeric
    }

    pub fn scalar(&self) -> Scalar {
        match self.numeric() {
            Numeric::Uint => Scalar::Uint,
            Numeric::Sint => Scalar::Sint,
            _ => Scalar::Float,
        }
    }

    /// The least and the greatest value of a fixed-point format.
    pub fn range(&self) -> Option<[f32; 2]> {
        match self.numeric() {
            Numeric::Unorm | Numeric::Srgb => Some([0.0, 1.0]),
            Numeric::Snorm => Some([-1.0, 1.0]),
            Numeric::Float | Numeric::Uint | Numeric::Sint => None,
        }
    }

    pub fn bits(&self, part: Part) -> u8 {
        let info = self.natural.info();
        match (part, self.base) {
            (Part::Depth, _) => info.depth_bits,
            (Part::Stencil, _) => info.stencil_bits,
            (Part::Luminance, Base::Luminance | Base::LuminanceAlpha) | (Part::Intensity, Base::Intensity) => {
                info.color_bits[0]
            }
            (Part::Red | Part::Green | Part::Blue, Base::Red | Base::Rg | Base::Rgb | Base::Rgba)
            | (Part::Alpha, _)
                if self.base.channels()[part as usize] =>
            {
                info.color_bits[part as usize]
            }
            _ => 0,
        }
    }

    /// The answer to a query of a component's type.
    pub fn component_type(&self) -> u32 {
        match self.numeric() {
            Numeric::Unorm | Numeric::Srgb => gl::UNSIGNED_NORMALIZED,
            Numeric::Snorm => gl::SIGNED_NORMALIZED,
            Numeric::Float => gl::FLOAT,
            Numeric::Uint => gl::UNSIGNED_INT,
            Numeric::Sint => gl::INT,
        }
    }

    /// The pipe format to keep it in: the first substitute that can do all that GL promises of it, or else the most.
    /// A renderbuffer has no target.
    pub fn storage(&self, state: &GlState, target: Option<TextureTarget>) -> Format {
        let mut needed = FormatUsage::TEXTURE;
        needed.set(FormatUsage::VOLUME, target.is_some_and(|target| target.pipe_target() == Target::Volume));
        let mut wanted = needed;
        // GL allows drawing to RGB9_E5 but does not promise it, so only what has no other use takes a larger substitute.
        let is_drawn_to = self.natural != Format::Rgb9E5Float || target.is_none_or(TextureTarget::is_multisampled);
        wanted.set(FormatUsage::ATTACHMENT, is_drawn_to && state.has(self.attachments));
        wanted.set(FormatUsage::FILTER, self.base.is_color() && !self.is_integer());
        let first = |usage| first_with(&state.capabilities, self.natural, usage);
        let best = first(wanted).or_else(|| first(wanted - FormatUsage::ATTACHMENT));
        best.or_else(|| first(wanted - FormatUsage::FILTER)).or_else(|| first(needed)).unwrap_or(self.natural)
    }

    /// The sample counts above one that it may have, from the greatest down.
    pub fn sample_counts(&self, state: &GlState) -> impl DoubleEndedIterator<Item = u8> + use<> {
        let counts = state.capabilities.format(self.storage(state, None)).sample_counts;
        (1..u8::BITS).rev().map(|power| 1 << power).filter(move |count| counts & count != 0)
    }

    /// The sample count that a request for `samples`, above zero, gets.
    pub fn samples(&self, state: &GlState, samples: u32) -> Result<u8> {
        let enough = self.sample_counts(state).rfind(|&count| u32::from(count) >= samples);
        enough.ok_or(InvalidOperation("the format cannot have so many samples"))
    }
}

/// The first of `format` and its substitutes that the device can use in this way.
/// `GL_MAX_SAMPLES`: the most that both colour and depth may have.
pub fn max_samples(capabilities: &Capabilities) -> u8 {
    let most = |format| {
        let stored = first_with(capabilities, format, FormatUsage::TEXTURE | FormatUsage::ATTACHMENT).unwrap_or(format);
        (capabilities.format(stored).sample_counts & !1).checked_ilog2().map_or(0, |power| 1 << power)
    };
    most(Format::Rgba8Unorm).min(most(Format::Depth24Stencil8))
}

fn first_with(capabilities: &Capabilities, format: Format, usage: FormatUsage) -> Option<Format> {
    let mut substitutes = std::iter::successors(Some(format), |&format| substitute(format));
    substitutes.find(|&format| capabilities.supports(format, usage))
}

/// The next format to try: one that holds all that `format` does.
fn substitute(format: Format) -> Option<Format> {
    use Format::*;
    Some(match format {
        _ if format.is_compressed() => blocks::decoded(format),
        Rgb565Unorm | Rgba4Unorm | Rgb5A1Unorm | Bgra8Unorm => Rgba8Unorm,
        Rg11B10Float | Rgb9E5Float | Rgba8Snorm => Rgba16Float,
        R8Snorm => R16Float,
        Rg8Snorm => Rg16Float,
        R16Unorm | R16Snorm => R32Float,
        Rg16Unorm | Rg16Snorm => Rg32Float,
        Rgba16Unorm | Rgba16Snorm => Rgba32Float,
        Rgb10A2Uint => Rgba16Uint,
        Depth16 => Depth24,
        Depth24 => Depth32Float,
        Stencil8 => Depth24Stencil8,
        Depth32Float | Depth24Stencil8 => Depth32FloatStencil8,
        _ => return None,
    })
}
