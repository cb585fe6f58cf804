//! What a texture should hold, and the transfers on it, written plainly from GL's rules.

use mgpipe_core::{Format, calls::Blit, format::Numeric, resource::*};
use mgpipe_pixels::{Texel, srgb};
use std::collections::BTreeMap;

/// One sample of one aspect of a texel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    pub aspect: Aspect,
    pub level: u8,
    pub sample: u8,
    /// Layer, row and column, so that places sort as their texels travel.
    pub at: [u32; 3],
}

#[derive(Clone)]
pub struct Model {
    pub shape: TextureShape,
    pub texels: BTreeMap<Place, Texel>,
}

pub fn aspects(format: Format) -> impl Iterator<Item = Aspect> {
    Aspect::ALL.iter().copied().filter(move |&aspect| format.aspects().contains(aspect.into()))
}

/// Each layer, row and column of a box.
pub fn positions([x, y, z]: [u32; 3], [width, height, depth]: [u32; 3]) -> impl Iterator<Item = [u32; 3]> {
    (z..z + depth).flat_map(move |z| (y..y + height).flat_map(move |y| (x..x + width).map(move |x| [z, y, x])))
}

fn convert(format: Format, [red, green, blue, alpha]: Texel, curve: fn(f64) -> f64) -> Texel {
    if format.is_srgb() { [curve(red), curve(green), curve(blue), alpha] } else { [red, green, blue, alpha] }
}

fn weighted_sum(terms: impl Iterator<Item = (f64, Texel)>) -> Texel {
    terms.fold([0.0; 4], |sum, (weight, texel)| std::array::from_fn(|channel| sum[channel] + weight * texel[channel]))
}

/// Whether two values of a format are as close as `steps` of its precision.
pub fn agrees(format: Format, aspect: Aspect, [found, wanted]: [Texel; 2], steps: f64) -> bool {
    let info = format.info();
    let bits = match aspect {
        Aspect::Color if !format.is_integer() => info.color_bits,
        // Each trip through a 32-bit float may cost 24-bit depth its last bits.
        Aspect::Depth => [info.depth_bits.min(19), 0, 0, 0],
        _ => return found == wanted,
    };
    (0..4).filter(|&channel| bits[channel] > 0).all(|channel| {
        let precision = match (info.numeric, bits[channel]) {
            (Numeric::Float, 32) => 16,
            (Numeric::Float, 16) => 10,
            (Numeric::Float, 9..=11) => 5,
            (Numeric::Snorm, bits) => bits - 1,
            (_, bits) => bits,
        };
        (found[channel] - wanted[channel]).abs() <= steps / f64::from((1u32 << precision) - 1)
    })
}

impl Model {
    /// The value that a shader would see, with edges clamped. `None` resolves the samples.
    fn fetch(&self, image: &Image, aspect: Aspect, sample: Option<u8>, at: [f64; 3]) -> Texel {
        let [width, height, depth] = self.shape.level_size(image.level);
        let at = [(at[0] as u32).min(depth - 1), (at[1] as u32).min(height - 1), (at[2] as u32).min(width - 1)];
        let one = |sample| {
            convert(image.format, self.texels[&Place { aspect, level: image.level, sample, at }], srgb::to_linear)
        };
        match sample {
            None if aspect == Aspect::Color && !image.format.is_integer() => {
                weighted_sum((0..self.shape.samples).map(|sample| (1.0 / f64::from(self.shape.samples), one(sample))))
            }
            _ => one(sample.unwrap_or(0)),
        }
    }

    fn filter(&self, image: &Image, aspect: Aspect, at: [f64; 3]) -> Texel {
        let below = at.map(|position| (position - 0.5).floor());
        weighted_sum(positions([0; 3], [2; 3]).map(|corner| {
            let corner: [f64; 3] = std::array::from_fn(|axis| below[axis] + f64::from(corner[axis]));
            let weight = (0..3).map(|axis| 1.0 - (at[axis] - 0.5 - corner[axis]).abs()).product();
            (weight, self.fetch(image, aspect, None, corner))
        }))
    }

    fn store(&mut self, place: Place, format: Format, mut texel: Texel) {
        if place.aspect == Aspect::Color {
            texel = convert(format, texel, srgb::from_linear);
            for channel in (0..4).filter(|&channel| format.info().color_bits[channel] == 0) {
                texel[channel] = if channel == 3 { 1.0 } else { 0.0 };
            }
        }
        self.texels.insert(place, texel);
    }

    pub fn blit(&mut self, source: &Self, call: &Blit, filter: Filter) {
        let Blit { source: from, target: to, scissor, .. } = *call;
        let sides = source.shape.level_size(from.level);
        // Where a pixel's centre falls in the source, if it is written at all.
        let map = |pixel: u32, axis: usize| {
            let edge = |corners: [i32; 4], end: usize| f64::from(corners[axis + 2 * end]);
            let (travelled, span) = (
                f64::from(pixel) + 0.5 - edge(call.target_corners, 0),
                edge(call.target_corners, 1) - edge(call.target_corners, 0),
            );
            let position = edge(call.source_corners, 0)
                + travelled * (edge(call.source_corners, 1) - edge(call.source_corners, 0)) / span;
            let (start, length) = [(scissor.x, scissor.width), (scissor.y, scissor.height)][axis];
            let is_written = (0.0..1.0).contains(&(travelled / span)) && (start..start + length).contains(&pixel);
            (is_written && (0.0..f64::from(sides[axis])).contains(&position)).then_some(position)
        };
        for place in self.texels.keys().copied().collect::<Vec<_>>() {
            let is_named = call.aspects.contains(place.aspect.into())
                && (place.level, place.at[0]) == (to.level, to.first_layer.into());
            let (true, Some(y), Some(x)) = (is_named, map(place.at[1], 1), map(place.at[2], 0)) else { continue };
            let at = [f64::from(from.first_layer) + 0.5, y, x];
            let sample = (source.shape.samples == self.shape.samples).then_some(place.sample);
            let texel = match filter {
                Filter::Nearest => source.fetch(&from, place.aspect, sample, at),
                Filter::Linear => source.filter(&from, place.aspect, at),
            };
            let channels = [texel[0], texel[1], texel[2], texel[3], 0.0, 1.0];
            self.store(place, to.format, call.swizzle.map(|channel| channels[channel as usize]));
        }
    }

    /// Rebuilds a level from the one before.
    pub fn shrink(&mut self, level: u8) {
        let format = self.shape.format;
        let (larger, size) = (self.shape.level_size(level - 1), self.shape.level_size(level));
        let image = Image { level: level - 1, format, ..Image::default() };
        for (aspect, at) in aspects(format).flat_map(|aspect| positions([0; 3], size).map(move |at| (aspect, at))) {
            let centre = [0, 1, 2]
                .map(|axis| (f64::from(at[axis]) + 0.5) * f64::from(larger[2 - axis]) / f64::from(size[2 - axis]));
            self.store(Place { aspect, level, sample: 0, at }, format, self.filter(&image, aspect, centre));
        }
    }

    pub fn copy(&mut self, source: &Self, region: &Region, origin: [u32; 3], level: u8) {
        for (from, to) in positions(region.origin, region.size).zip(positions(origin, region.size)) {
            for (aspect, sample) in aspects(self.shape.format)
                .flat_map(|aspect| (0..source.shape.samples).map(move |sample| (aspect, sample)))
            {
                let texel = source.texels[&Place { aspect, level: region.level, sample, at: from }];
                self.texels.insert(Place { aspect, level, sample, at: to }, texel);
            }
        }
    }
}
