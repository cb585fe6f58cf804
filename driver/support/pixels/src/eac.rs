//! EAC's 11-bit channels. The decoders on crates.io keep only eight of the bits, which the format forbids.

/// The negative half of each table of modifiers. Entry `n + 4` is `-1 - entry[n]`.
const MODIFIERS: [[i8; 4]; 16] = [
    [-3, -6, -9, -15],
    [-3, -7, -10, -13],
    [-2, -5, -8, -13],
    [-2, -4, -6, -13],
    [-3, -6, -8, -12],
    [-3, -7, -9, -11],
    [-4, -7, -8, -11],
    [-3, -5, -8, -11],
    [-2, -6, -8, -10],
    [-2, -5, -8, -10],
    [-2, -4, -8, -10],
    [-2, -5, -7, -10],
    [-3, -4, -7, -10],
    [-1, -2, -3, -10],
    [-4, -6, -8, -9],
    [-3, -5, -7, -9],
];

/// One channel of a block's texels, row by row.
pub fn decode(block: &[u8], signed: bool) -> [f32; 16] {
    let indices = block[2..8].iter().fold(0u64, |bits, &byte| bits << 8 | u64::from(byte));
    let (table, multiplier) = (MODIFIERS[usize::from(block[1] & 15)], (i32::from(block[1] >> 4) * 8).max(1));
    let (base, least, greatest) = match signed {
        true => (i32::from(block[0] as i8).max(-127) * 8, -1023, 1023),
        false => (i32::from(block[0]) * 8 + 4, 0, 2047),
    };
    std::array::from_fn(|texel| {
        // Indices run down the columns, from the highest bits.
        let index = (indices >> (45 - 3 * (texel % 4 * 4 + texel / 4))) as usize & 7;
        let modifier = if index < 4 { table[index] } else { -1 - table[index - 4] };
        (base + i32::from(modifier) * multiplier).clamp(least, greatest) as f32 / greatest as f32
    })
}
