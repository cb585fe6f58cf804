//! The framebuffers that a display offers, and how a program's request selects among them.

use super::NativeVisual;
use mgpipe_core::Format;
use mgpipe_gl::{Device, Visual};

/// Each format, and whether its alpha counts.
const COLORS: [(Format, bool); 3] =
    [(Format::Rgba8Unorm, true), (Format::Rgba8Unorm, false), (Format::Rgb565Unorm, false)];
const DEPTHS_AND_STENCILS: [(u8, u8); 4] = [(24, 8), (24, 0), (16, 0), (0, 0)];
const SAMPLES: [u8; 5] = [1, 4, 2, 8, 16];

/// A kind of default framebuffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Config {
    /// From 1.
    pub id: i32,
    pub buffers: Visual,
    /// The kind of window that it can be shown in. Without one, it serves only pbuffers.
    pub visual: Option<NativeVisual>,
}

impl Config {
    /// The linear, double-buffered framebuffers that a device can draw to, those that programs most want first.
    pub fn candidates(device: &Device) -> impl Iterator<Item = Visual> {
        let all = SAMPLES.into_iter().flat_map(|samples| {
            DEPTHS_AND_STENCILS.into_iter().flat_map(move |(depth_bits, stencil_bits)| {
                COLORS.map(|(color, has_alpha)| Visual {
                    color,
                    has_alpha,
                    depth_bits,
                    stencil_bits,
                    samples,
                    double_buffered: true,
                })
            })
        });
        all.filter(|buffers| buffers.is_supported(device))
    }

    /// Whether frames of `buffers` can be shown in windows of this kind.
    pub fn suits(buffers: &Visual, visual: &NativeVisual) -> bool {
        buffers.color.linear() == Format::Rgba8Unorm && (buffers.has_alpha || !visual.is_translucent)
    }

    /// The bits of red, green, blue and alpha.
    pub fn color_bits(&self) -> [i32; 4] {
        let [red, green, blue, alpha] = self.buffers.color.info().color_bits.map(i32::from);
        [red, green, blue, if self.buffers.has_alpha { alpha } else { 0 }]
    }

    /// The number of samples, which the APIs give as 0 where there is one.
    pub fn samples(&self) -> i32 {
        if self.buffers.samples > 1 { self.buffers.samples.into() } else { 0 }
    }

    pub fn is_translucent(&self) -> bool {
        self.visual.is_some_and(|visual| visual.is_translucent)
    }
}

/// How a config's attribute must compare with the value asked for.
#[derive(Clone, Copy, Debug)]
pub enum Matching {
    AtLeast,
    Exact,
    /// It has every bit asked for.
    Mask,
    /// The attribute may be named, to no effect.
    Ignored,
}

/// An attribute, how it is matched, and the value that is asked for when a program names none.
pub type Criterion = (i32, Matching, i32);

/// What a program asks of a config.
#[derive(Clone, Debug)]
pub struct ConfigRequest(Vec<Criterion>);

impl ConfigRequest {
    /// `EGL_DONT_CARE` and `GLX_DONT_CARE`.
    pub const ANY: i32 = -1;

    /// Overrides the defaults in `criteria`. Fails with the first attribute that is not among them.
    pub fn new(criteria: &[Criterion], asked: impl IntoIterator<Item = (i32, i32)>) -> Result<Self, i32> {
        let mut request = criteria.to_vec();
        for (name, value) in asked {
            request.iter_mut().find(|criterion| criterion.0 == name).ok_or(name)?.2 = value;
        }
        Ok(Self(request))
    }

    /// The value asked for an attribute.
    pub fn get(&self, name: i32) -> i32 {
        self.0.iter().find(|criterion| criterion.0 == name).map_or(Self::ANY, |criterion| criterion.2)
    }

    /// Whether a config with these attributes will do.
    pub fn accept(&self, attribute: impl Fn(i32) -> Option<i32>) -> bool {
        self.0.iter().filter(|criterion| criterion.2 != Self::ANY).all(|&(name, matching, wanted)| match matching {
            Matching::AtLeast => attribute(name).is_some_and(|value| value >= wanted),
            Matching::Exact => attribute(name) == Some(wanted),
            Matching::Mask => attribute(name).is_some_and(|value| value & wanted == wanted),
            Matching::Ignored => true,
        })
    }

    /// The bits that a config has in those of these channels that were asked for. Both APIs put more first.
    pub fn bits_in(&self, channels: [i32; 4], bits: [i32; 4]) -> i32 {
        channels.into_iter().zip(bits).filter(|&(name, _)| self.get(name) > 0).map(|(_, bits)| bits).sum()
    }
}
