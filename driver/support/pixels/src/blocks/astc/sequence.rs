//! Integer sequences: values of a trit or a quint and some bits each, and the numbers that they stand for.

use super::field;

/// The values that a number may take: a digit of this base, above some plain bits.
#[derive(Clone, Copy)]
pub struct Range {
    base: u32,
    bits: u32,
}

impl Range {
    /// The ranges are numbered upwards from that of 2 values, through 3, 4, 5, 6, 8, 10, 12, to 256.
    pub const COUNT: u32 = 21;
    /// Colours have at least 6 values.
    pub const FIRST_FOR_COLORS: u32 = 4;

    pub fn numbered(number: u32) -> Self {
        match (number, number % 3) {
            (0, _) => Self { base: 1, bits: 1 },
            (_, 0) => Self { base: 5, bits: number / 3 - 1 },
            (_, 1) => Self { base: 3, bits: number / 3 },
            _ => Self { base: 1, bits: number / 3 + 2 },
        }
    }

    /// The bits that `count` values take.
    pub fn length(self, count: u32) -> u32 {
        let digits = match self.base {
            3 => (8 * count).div_ceil(5),
            5 => (7 * count).div_ceil(3),
            _ => 0,
        };
        digits + count * self.bits
    }

    /// Reads `values` from the low end of `stream`, each as `meaning` takes its digit and its bits.
    fn read(self, stream: u128, values: &mut [u32], meaning: impl Fn(u32, u32) -> u32) {
        let mut stream = stream & ((1 << self.length(values.len() as u32)) - 1);
        let mut take = |count| {
            let taken = field(stream, 0, count);
            stream >>= count;
            taken
        };
        // A group's digits are packed together, and a few bits of the result follow each value's own.
        let shares: &[u32] = match self.base {
            3 => &[2, 2, 1, 2, 1],
            5 => &[3, 2, 2],
            _ => &[0],
        };
        for group in values.chunks_mut(shares.len()) {
            let (mut packed, mut filled) = (0, 0);
            for (value, &share) in group.iter_mut().zip(shares) {
                *value = take(self.bits);
                packed |= take(share) << filled;
                filled += share;
            }
            let digits = if self.base == 3 { trits(packed) } else { quints(packed) };
            group.iter_mut().zip(digits).for_each(|(value, digit)| *value = meaning(digit, *value));
        }
    }

    /// Reads the parts of endpoints, from 0 to 255.
    pub fn read_colors(self, stream: u128, values: &mut [u32]) {
        self.read(stream, values, |digit, bits| {
            let high = bits >> 1;
            let (spread, scale) = match (self.base, self.bits) {
                (1, _) => return replicate(bits, self.bits, 8),
                (3, 1) => (0, 204),
                (3, 2) => (high * 0b1_0001_0110, 93),
                (3, 3) => (high * 0b1000_0101, 44),
                (3, 4) => (high * 0b100_0001, 22),
                (3, 5) => (high << 5 | high >> 2, 11),
                (3, _) => (high << 4 | high >> 4, 5),
                (_, 1) => (0, 113),
                (_, 2) => (high * 0b1_0000_1100, 54),
                (_, 3) => (high << 7 | high << 1 | high >> 1, 26),
                (_, 4) => (high << 6 | high >> 1, 13),
                _ => (high << 5 | high >> 3, 6),
            };
            mirror(digit * scale + spread, bits, 8)
        });
    }

    /// Reads weights, from 0 to 64.
    pub fn read_weights(self, stream: u128, values: &mut [u32]) {
        self.read(stream, values, |digit, bits| {
            let high = bits >> 1;
            let weight = match (self.base, self.bits) {
                (1, _) => replicate(bits, self.bits, 6),
                (base, 0) => return digit * 64 / (base - 1),
                (3, 1) => mirror(digit * 50, bits, 6),
                (3, 2) => mirror(digit * 23 + high * 0b100_0101, bits, 6),
                (3, _) => mirror(digit * 11 + high * 0b10_0001, bits, 6),
                (_, 1) => mirror(digit * 28, bits, 6),
                _ => mirror(digit * 13 + high * 0b100_0010, bits, 6),
            };
            weight + u32::from(weight > 32)
        });
    }
}

/// Repeats a value's bits until there are `width`.
fn replicate(value: u32, bits: u32, width: u32) -> u32 {
    let copies = width.div_ceil(bits);
    (0..copies).fold(0, |repeated, _| repeated << bits | value) >> (copies * bits - width)
}

/// A quarter of `distance`, from the top of a range of `width` bits if `bits` is odd, and otherwise from the bottom.
fn mirror(distance: u32, bits: u32, width: u32) -> u32 {
    if bits & 1 == 0 { distance >> 2 } else { (1 << width) - 1 - (distance >> 2) }
}

fn trits(packed: u32) -> [u32; 5] {
    let (rest, fourth, fifth) = match (packed >> 2 & 7, packed >> 5 & 3) {
        (7, _) => (packed >> 5 << 2 | packed & 3, 2, 2),
        (_, 3) => (packed & 31, packed >> 7, 2),
        (_, fourth) => (packed & 31, fourth, packed >> 7),
    };
    let [first, second, third] = match (rest & 3, rest >> 2 & 3) {
        (3, first) => [first.min(2), rest >> 4, 2],
        (first, 3) => [first, 2, 2],
        (first, second) => [first, second, rest >> 4],
    };
    [first, second, third, fourth, fifth]
}

fn quints(packed: u32) -> [u32; 5] {
    let (rest, third) = match (packed >> 1 & 3, packed >> 5) {
        (3, 0) => return [4, 4, if packed & 1 == 1 { 4 } else { packed >> 3 }, 0, 0],
        (3, high) => (packed & 0b1_1001 | (!high & 3) << 1, 4),
        (_, high) => (packed & 31, high),
    };
    if rest & 7 == 5 { [rest >> 3, 4, third, 0, 0] } else { [rest & 7, rest >> 3, third, 0, 0] }
}
