//! What the hints on a frame of video say of its colours.

use super::formats::Reading;
use crate::error::{Error::BadAttribute, Result, one_of};
use mgpipe_core::{Format, calls::ConvertVideo, resource::Channel, sharing::Component};
use mgpipe_gl::Picture;
use mgpipe_registry::egl;

/// Each standard, with the weights of red and of blue in its luma.
const STANDARDS: [(i32, [f32; 2]); 3] = [
    (egl::ITU_REC601_EXT, [0.299, 0.114]),
    (egl::ITU_REC709_EXT, [0.2126, 0.0722]),
    (egl::ITU_REC2020_EXT, [0.2627, 0.0593]),
];

pub struct Hints {
    weights: [f32; 2],
    is_full_range: bool,
    /// Across and down, whether chroma lies on the first of its pixels and not amid them.
    is_cosited: [bool; 2],
}

impl Default for Hints {
    /// What other drivers take a frame with no hints to be.
    fn default() -> Self {
        Self { weights: STANDARDS[0].1, is_full_range: false, is_cosited: [false; 2] }
    }
}

impl Hints {
    /// Takes in an attribute, and says whether it was a hint.
    pub fn take(&mut self, name: i32, value: i32) -> Result<bool> {
        let is_first = |values: [i32; 2]| one_of(value, &values).map(|value| value == values[0]);
        let is_cosited = || is_first([egl::YUV_CHROMA_SITING_0_EXT, egl::YUV_CHROMA_SITING_0_5_EXT]);
        match name {
            egl::YUV_COLOR_SPACE_HINT_EXT => {
                self.weights = STANDARDS.iter().find(|standard| standard.0 == value).ok_or(BadAttribute)?.1
            }
            egl::SAMPLE_RANGE_HINT_EXT => {
                self.is_full_range = is_first([egl::YUV_FULL_RANGE_EXT, egl::YUV_NARROW_RANGE_EXT])?
            }
            egl::YUV_CHROMA_HORIZONTAL_SITING_HINT_EXT => self.is_cosited[0] = is_cosited()?,
            egl::YUV_CHROMA_VERTICAL_SITING_HINT_EXT => self.is_cosited[1] = is_cosited()?,
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// From samples as they are read, of which the highest `bits` count, to red, green and blue.
    fn matrix(&self, bits: u32) -> [[f32; 4]; 3] {
        // Each is in steps of an eight-bit code.
        let steps = |bits: u32| 256.0 - 256.0 / (1u32 << bits) as f32;
        let (whole, full) = (steps(bits.next_multiple_of(8)), steps(bits));
        let (black, luma_range, chroma_range) =
            if self.is_full_range { (0.0, full, full) } else { (16.0, 219.0, 224.0) };
        let ([red, blue], green) = (self.weights, 1.0 - self.weights[0] - self.weights[1]);
        let (to_red, to_blue) = (2.0 * (1.0 - red), 2.0 * (1.0 - blue));
        [[0.0, to_red], [-to_blue * blue / green, -to_red * red / green], [to_blue, 0.0]].map(|[cb, cr]| {
            let (y, cb, cr) = (1.0 / luma_range, cb / chroma_range, cr / chroma_range);
            [y * whole, cb * whole, cr * whole, -(y * black + (cb + cr) * 128.0)]
        })
    }

    /// The picture that these readings of a frame make.
    pub fn picture(
        &self,
        size: [u32; 2],
        readings: &[Reading],
        components: [(usize, Channel); 3],
        bits: u32,
    ) -> Picture {
        let place = |(reading, channel): (usize, Channel)| {
            let mut component = Component { channel, ..Default::default() };
            for (axis, step) in readings[reading].subsampling.into_iter().enumerate() {
                let (texels, step) = (size[axis].div_ceil(step) as f32, step as f32);
                component.scale[axis] = 1.0 / (step * texels);
                component.offset[axis] = if self.is_cosited[axis] { (0.5 - 0.5 / step) / texels } else { 0.0 };
            }
            component
        };
        let call = ConvertVideo { components: components.map(place), matrix: self.matrix(bits), ..Default::default() };
        let format = if bits > 8 { Format::Rgb10A2Unorm } else { Format::Rgba8Unorm };
        Picture::Video { size, format, planes: components.map(|(reading, _)| reading), call }
    }
}
