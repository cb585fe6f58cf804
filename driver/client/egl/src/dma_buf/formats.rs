//! DRM's formats, as images of the pipe's own.

use mgpipe_core::{
    Format::{self, *},
    resource::Channel::{self, Alpha, Blue, Green, Red},
    sharing::drm_formats,
};

/// One way of reading a plane. Packed video is read in two, since its chroma changes with every other pixel.
#[derive(Clone, Copy)]
pub struct Reading {
    pub plane: usize,
    pub format: Format,
    /// The pixels to a texel, across and down.
    pub subsampling: [u32; 2],
}

#[derive(Clone)]
pub struct DrmFormat {
    pub code: u32,
    pub readings: Vec<Reading>,
    pub kind: Kind,
}

#[derive(Clone, Copy)]
pub enum Kind {
    Color {
        is_opaque: bool,
    },
    /// The reading and the channel of each of Y, Cb and Cr, and how many of each sample's highest bits count.
    Video {
        components: [(usize, Channel); 3],
        bits: u32,
    },
}

/// How the planes of video are arranged.
#[derive(Clone, Copy)]
enum Planes {
    /// Luma, and then both of the chroma components.
    Two,
    Three,
    /// Each four bytes hold two pixels. These are the channels of luma, and of the first and second chroma.
    Pairs([Channel; 3]),
    /// Each four bytes hold one.
    One([Channel; 3]),
}

/// The code with Cb first, any with Cr first, the planes, the subsampling of chroma, and the bits in a sample.
type VideoRow = (&'static [u8; 4], Option<&'static [u8; 4]>, Planes, [u32; 2], u32);

const VIDEO: [VideoRow; 13] = [
    (b"NV12", Some(b"NV21"), Planes::Two, [2, 2], 8),
    (b"NV16", Some(b"NV61"), Planes::Two, [2, 1], 8),
    (b"NV24", Some(b"NV42"), Planes::Two, [1, 1], 8),
    (b"P010", None, Planes::Two, [2, 2], 10),
    (b"P012", None, Planes::Two, [2, 2], 12),
    (b"P016", None, Planes::Two, [2, 2], 16),
    (b"P210", None, Planes::Two, [2, 1], 10),
    (b"YU12", Some(b"YV12"), Planes::Three, [2, 2], 8),
    (b"YU16", Some(b"YV16"), Planes::Three, [2, 1], 8),
    (b"YU24", Some(b"YV24"), Planes::Three, [1, 1], 8),
    (b"YUYV", Some(b"YVYU"), Planes::Pairs([Red, Green, Alpha]), [2, 1], 8),
    (b"UYVY", Some(b"VYUY"), Planes::Pairs([Green, Red, Blue]), [2, 1], 8),
    (b"XYUV", None, Planes::One([Blue, Green, Red]), [1, 1], 8),
];

fn video((code, swapped, planes, subsampling, bits): VideoRow) -> impl Iterator<Item = DrmFormat> {
    let (single, double) = if bits == 8 { (R8Unorm, Rg8Unorm) } else { (R16Unorm, Rg16Unorm) };
    let full = |format| Reading { plane: 0, format, subsampling: [1, 1] };
    let chroma = |plane, format| Reading { plane, format, subsampling };
    let (readings, [luma, first, second]) = match planes {
        Planes::Two => (vec![full(single), chroma(1, double)], [(0, Red), (1, Red), (1, Green)]),
        Planes::Three => (vec![full(single), chroma(1, single), chroma(2, single)], [(0, Red), (1, Red), (2, Red)]),
        Planes::Pairs([y, u, v]) => (vec![full(Rg8Unorm), chroma(0, Rgba8Unorm)], [(0, y), (1, u), (1, v)]),
        Planes::One(channels) => (vec![full(Rgba8Unorm)], channels.map(|channel| (0, channel))),
    };
    let orders = [(Some(code), [luma, first, second]), (swapped, [luma, second, first])];
    orders.into_iter().filter_map(move |(code, components)| {
        let (code, kind) = (u32::from_le_bytes(*code?), Kind::Video { components, bits });
        Some(DrmFormat { code, readings: readings.clone(), kind })
    })
}

impl DrmFormat {
    pub fn all() -> impl Iterator<Item = Self> {
        let colors = drm_formats().map(|(code, format, is_opaque)| {
            let readings = vec![Reading { plane: 0, format, subsampling: [1, 1] }];
            Self { code, readings, kind: Kind::Color { is_opaque } }
        });
        colors.chain(VIDEO.into_iter().flat_map(video))
    }

    /// The planes that it has, before any that a modifier adds.
    pub fn planes(&self) -> usize {
        self.readings.iter().map(|reading| reading.plane + 1).max().unwrap_or(0)
    }
}
