//! Clipping one axis of a blit, exactly, for any 32-bit corners.

use std::ops::Range;

/// The map from target pixels to source texels along one axis.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Axis {
    source_start: i128,
    /// Negative for a mirror.
    source_span: i128,
    target_start: i128,
    /// Positive.
    target_span: i128,
    /// The pixels to write: those in the window whose centres map into the source.
    pub pixels: Range<u32>,
}

/// The first pixel for which `is_before` fails, given that it holds only for some at the start.
fn partition(Range { mut start, mut end }: Range<u32>, is_before: impl Fn(u32) -> bool) -> u32 {
    while start < end {
        let middle = start.midpoint(end);
        if is_before(middle) { start = middle + 1 } else { end = middle }
    }
    start
}

impl Axis {
    /// Clips a blit between two pairs of edges to a source of `texels`, and to the pixels in `window`. `None` if
    /// nothing is left.
    pub fn clip(mut source: [i32; 2], mut target: [i32; 2], texels: u32, window: Range<u32>) -> Option<Self> {
        if target[0] > target[1] {
            source.reverse();
            target.reverse();
        }
        let ([s0, s1], [t0, t1]) = (source.map(i128::from), target.map(i128::from));
        let [first, end] = target.map(|edge| (edge.max(0) as u32).clamp(window.start, window.end));
        let mut axis =
            Self { source_start: s0, source_span: s1 - s0, target_start: t0, target_span: t1 - t0, pixels: first..end };

        let centre = |pixel| axis.scaled(pixel) + axis.scaled(pixel + 1);
        let is_below = |pixel| centre(pixel) < 0;
        let is_beyond = |pixel| centre(pixel) >= 2 * axis.target_span * i128::from(texels);
        let is_forward = axis.source_span > 0;
        let first = partition(first..end, |pixel| if is_forward { is_below(pixel) } else { is_beyond(pixel) });
        let end = partition(first..end, |pixel| !is_below(pixel) && !is_beyond(pixel));
        axis.pixels = first..end;
        (first < end).then_some(axis)
    }

    /// The source position of a pixel's lower edge, times the target's span.
    fn scaled(&self, edge: u32) -> i128 {
        self.source_start * self.target_span + (i128::from(edge) - self.target_start) * self.source_span
    }

    /// The source positions of the two edges of the pixels.
    pub fn edges(&self) -> [f64; 2] {
        [self.pixels.start, self.pixels.end].map(|edge| self.scaled(edge) as f64 / self.target_span as f64)
    }

    /// Those positions, if both are whole numbers within a source of `texels`.
    pub fn whole_edges(&self, texels: u32) -> Option<[i32; 2]> {
        let [start, end] = [self.pixels.start, self.pixels.end].map(|edge| {
            let (position, rest) = (self.scaled(edge) / self.target_span, self.scaled(edge) % self.target_span);
            (rest == 0 && (0..=texels.into()).contains(&position)).then_some(position as i32)
        });
        Some([start?, end?])
    }

    /// The texels that filtering can touch, within a source of `texels`.
    pub fn reach(&self, texels: u32) -> Range<u32> {
        let [start, end] = self.edges();
        ((start.min(end) - 1.0) as u32).min(texels - 1)..((start.max(end) + 2.0) as u32).min(texels)
    }

    /// Texels to a pixel.
    pub fn step(&self) -> f32 {
        (self.source_span as f64 / self.target_span as f64) as f32
    }

    pub fn is_scaled(&self) -> bool {
        self.source_span.abs() != self.target_span
    }
}

#[cfg(test)]
mod tests {
    use super::Axis;

    #[test]
    fn keeps_exactly_the_pixels_whose_centres_map_inside() {
        let edges =
            || (-3..9).flat_map(|start| (-3..9).map(move |end| [start, end])).filter(|[start, end]| start != end);
        for (source, target) in edges().flat_map(|source| edges().map(move |target| (source, target))) {
            let is_kept = |&pixel: &u32| {
                let (travelled, span) =
                    (f64::from(pixel) + 0.5 - f64::from(target[0]), f64::from(target[1] - target[0]));
                let position = f64::from(source[0]) + travelled * f64::from(source[1] - source[0]) / span;
                (0.0..1.0).contains(&(travelled / span)) && (0.0..5.0).contains(&position)
            };
            let clipped = Axis::clip(source, target, 5, 1..7).map_or(0..0, |axis| axis.pixels);
            assert!(clipped.eq((1..7).filter(is_kept)), "{source:?} to {target:?}");
        }
    }

    #[test]
    fn takes_the_widest_corners() {
        let axis = Axis::clip([i32::MIN, i32::MAX], [i32::MIN, i32::MAX], 4, 0..9).unwrap();
        assert_eq!((axis.pixels.clone(), axis.whole_edges(4)), (0..4, Some([0, 4])));
    }
}
