//! ASTC of low dynamic range. Its sRGB formats widen their endpoints in a way of their own, which the crates leave out.

mod endpoints;
mod sequence;

use sequence::Range;

/// The texels of the largest block.
pub const MOST_TEXELS: usize = 12 * 12;
const MOST_WEIGHTS: usize = 64;
const MOST_COLOR_VALUES: usize = 18;
/// What a block that is illegal, or of high dynamic range, decodes to.
const ERROR_COLOR: [u8; 4] = [255, 0, 255, 255];

fn field(block: u128, first: u32, count: u32) -> u32 {
    (block >> first) as u32 & ((1 << count) - 1)
}

/// Decodes a block of this width and height into its rows of texels.
pub fn decode(block: [u8; 16], footprint: [u32; 2], is_srgb: bool, texels: &mut [[u8; 4]]) {
    let block = u128::from_le_bytes(block);
    let narrow = |channel: u32| if is_srgb { channel >> 8 } else { (channel * 255 + 0x8000) >> 16 } as u8;
    if field(block, 0, 9) == 0x1fc {
        return texels.fill(constant_color(block).map_or(ERROR_COLOR, |color| color.map(narrow)));
    }
    let Some((grid, colors)) =
        Grid::read(block, footprint).and_then(|grid| Colors::read(block, &grid).map(|it| (grid, it)))
    else {
        return texels.fill(ERROR_COLOR);
    };
    let widen = |channel: u32| channel << 8 | if is_srgb { 0x80 } else { channel };
    // Small blocks take every other texel of the partitions' pattern.
    let step = if texels.len() < 31 { 2 } else { 1 };
    for (index, texel) in (0..).zip(texels) {
        let place = [index % footprint[0], index / footprint[0]];
        let weights = grid.weights_at(place, footprint);
        *texel = colors.at(place.map(|coordinate| coordinate * step)).map_or(ERROR_COLOR, |[low, high]| {
            std::array::from_fn(|channel| {
                let weight = weights[usize::from(colors.second_plane == Some(channel))];
                narrow((widen(low[channel]) * (64 - weight) + widen(high[channel]) * weight + 32) / 64)
            })
        });
    }
}

/// The colour of a void-extent block.
fn constant_color(block: u128) -> Option<[u32; 4]> {
    let [left, right, bottom, top] = [12, 25, 38, 51].map(|first| field(block, first, 13));
    let is_legal = (left < right && bottom < top) || left & right & bottom & top == 0x1fff;
    (is_legal && field(block, 9, 1) == 0).then(|| [64, 80, 96, 112].map(|first| field(block, first, 16)))
}

/// A block's weights, which are spread evenly over its texels.
struct Grid {
    size: [u32; 2],
    planes: u32,
    weights: [u32; MOST_WEIGHTS],
    /// The bits that they take, at the top of the block.
    length: u32,
}

impl Grid {
    fn read(block: u128, footprint: [u32; 2]) -> Option<Self> {
        let [first, second, third, fourth] = [0, 2, 5, 7].map(|at| field(block, at, 2));
        let mut flags = field(block, 9, 2);
        let size = match (first, second, fourth, third) {
            (0, 0, ..) | (0, _, 3, 2..) => return None,
            (0, _, 0, _) => [12, third + 2],
            (0, _, 1, _) => [third + 2, 12],
            (0, _, 2, _) => [third + 6, std::mem::take(&mut flags) + 6],
            (0, _, _, 0) => [6, 10],
            (0, ..) => [10, 6],
            (_, 0 | 1, ..) => [fourth + 4 + 4 * second, third + 2],
            (_, 2, ..) => [third + 2, fourth + 8],
            (_, _, 0 | 1, _) => [third + 2, fourth + 6],
            _ => [fourth, third + 2],
        };
        let precision = 2 * if first == 0 { second } else { first } + field(block, 4, 1);
        let (range, planes) = (Range::numbered(precision - 2 + 6 * (flags & 1)), 1 + flags / 2);
        let count = size[0] * size[1] * planes;
        let (length, mut weights) = (range.length(count), [0; MOST_WEIGHTS]);
        if size[0] > footprint[0] || size[1] > footprint[1] || !(24..=96).contains(&length) {
            return None;
        }
        range.read_weights(block.reverse_bits(), weights.get_mut(..count as usize)?);
        Some(Self { size, planes, weights, length })
    }

    /// A texel's weight in each plane, from the four that surround it.
    fn weights_at(&self, place: [u32; 2], footprint: [u32; 2]) -> [u32; 2] {
        let [x, y] = [0, 1].map(|axis| {
            let scale = (1024 + footprint[axis] / 2) / (footprint[axis] - 1);
            (scale * place[axis] * (self.size[axis] - 1) + 32) >> 6
        });
        let (first, across, up) = (x / 16 + y / 16 * self.size[0], x % 16, y % 16);
        let both = (across * up + 8) >> 4;
        let corners =
            [(0, 16 + both - across - up), (1, across - both), (self.size[0], up - both), (self.size[0] + 1, both)];
        [0, 1].map(|plane| {
            let weight = |corner: u32| self.weights.get(((first + corner) * self.planes + plane) as usize);
            (corners.iter().map(|&(corner, share)| weight(corner).unwrap_or(&0) * share).sum::<u32>() + 8) >> 4
        })
    }
}

/// A block's partitions, and the endpoints of each.
struct Colors {
    endpoints: [Option<[[u32; 4]; 2]>; 4],
    /// For each partition, a ramp's slopes and start. A texel belongs to the ramp that is highest there.
    ramps: [[u32; 3]; 4],
    /// The channel that has weights of its own.
    second_plane: Option<usize>,
}

impl Colors {
    fn read(block: u128, grid: &Grid) -> Option<Self> {
        let partitions = field(block, 11, 2) + 1;
        // What does not fit at the bottom of the block lies just below the weights.
        let mut end = 128 - grid.length;
        let mut take_from_end = |count| {
            end -= count;
            field(block, end, count)
        };
        let (start, modes) = match (partitions, field(block, 23, 2)) {
            (4, _) if grid.planes == 2 => return None,
            (1, _) => (17, [field(block, 13, 4); 4]),
            (_, 0) => (29, [field(block, 25, 4); 4]),
            (_, class) => {
                let bits = field(block, 25, 4) | take_from_end(3 * partitions - 4) << 4;
                (29, [0, 1, 2, 3].map(|at| (class - 1 + (bits >> at & 1)) << 2 | bits >> (partitions + 2 * at) & 3))
            }
        };
        let second_plane = (grid.planes == 2).then(|| take_from_end(2) as usize);
        let (modes, mut values) = (&modes[..partitions as usize], [0; MOST_COLOR_VALUES]);
        let values = values.get_mut(..modes.iter().map(|&mode| endpoints::value_count(mode)).sum())?;
        let mut ranges = (Range::FIRST_FOR_COLORS..Range::COUNT).map(Range::numbered);
        ranges.rfind(|range| start + range.length(values.len() as u32) <= end)?.read_colors(block >> start, values);

        let mut values = &*values;
        let endpoints = std::array::from_fn(|partition| {
            let &mode = modes.get(partition)?;
            endpoints::decode(mode, values.split_off(..endpoints::value_count(mode))?)
        });
        Some(Self { endpoints, ramps: ramps(field(block, 13, 10), partitions), second_plane })
    }

    fn at(&self, [x, y]: [u32; 2]) -> Option<[[u32; 4]; 2]> {
        let heights = self.ramps.map(|[across, up, start]| (across * x + up * y + start) % 64);
        self.endpoints[(0..4).rev().max_by_key(|&partition| heights[partition])?]
    }
}

/// The ramps of a pattern. Those of the partitions that it lacks are flat.
fn ramps(pattern: u32, partitions: u32) -> [[u32; 3]; 4] {
    let random = hash(pattern + (partitions - 1) * 1024);
    let mut shifts = [if partitions == 3 { 6 } else { 5 }, if pattern & 2 == 0 { 5 } else { 4 }];
    shifts.rotate_left(pattern as usize & 1);
    [0, 1, 2, 3].map(|partition| {
        let slope = |axis: usize| (random >> (8 * partition + 4 * axis as u32) & 15).pow(2) >> shifts[axis];
        if partition < partitions { [slope(0), slope(1), random >> (14 - 4 * partition)] } else { [0; 3] }
    })
}

fn hash(mut value: u32) -> u32 {
    value ^= value >> 15;
    value = value.wrapping_mul(0xeede_0891);
    value ^= value >> 5;
    value = value.wrapping_add(value << 16);
    value ^= value >> 7;
    value ^= value >> 3;
    value ^= value << 6;
    value ^ value >> 17
}
