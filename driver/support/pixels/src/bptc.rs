//! A plain BPTC encoder, for the few programs that leave compression to the driver. Each block is one line through
//! colour space, in sixteen steps: BC7's mode 6, or BC6H's mode 11.

type Square = [[i32; 4]; 16];

/// The two texels furthest apart, and each texel's step between them. The first texel's is below eight.
fn fit(texels: &Square) -> ([[i32; 4]; 2], [u32; 16]) {
    let along = |[from, to]: [[i32; 4]; 2], texel: [i32; 4]| -> i64 {
        (0..4).map(|at| i64::from(texel[at] - from[at]) * i64::from(to[at] - from[at])).sum()
    };
    let pairs = texels.iter().flat_map(|&from| texels.iter().map(move |&to| [from, to]));
    let ends = pairs.max_by_key(|&ends| along(ends, ends[1])).unwrap_or_default();
    let length = along(ends, ends[1]).max(1);
    let steps = texels.map(|texel| ((along(ends, texel) * 15 + length / 2) / length).clamp(0, 15) as u32);
    if steps[0] < 8 { (ends, steps) } else { ([ends[1], ends[0]], steps.map(|step| 15 - step)) }
}

/// Packs `(value, bits)` fields from the lowest bit up, and then the steps.
fn pack(fields: impl Iterator<Item = (i32, u32)>, steps: [u32; 16]) -> [u8; 16] {
    let steps = (0..16).map(|at| (steps[at] as i32, if at == 0 { 3 } else { 4 }));
    let append = |(block, used): (u128, u32), (value, bits): (i32, u32)| {
        (block | (value as u128 & ((1 << bits) - 1)) << used, used + bits)
    };
    fields.chain(steps).fold((0, 0), append).0.to_le_bytes()
}

pub fn encode_unorm(texels: [[u8; 4]; 16]) -> [u8; 16] {
    let (ends, steps) = fit(&texels.map(|texel| texel.map(i32::from)));
    let channels = (0..4).flat_map(|channel| ends.map(|end| (end[channel] >> 1, 7)));
    // An end's channels share their last bit. Alpha's is taken, so that opaque stays opaque.
    pack([(1 << 6, 7)].into_iter().chain(channels).chain(ends.map(|end| (end[3] & 1, 1))), steps)
}

/// The texels are the bits of halves, among which the format interpolates.
pub fn encode_float(texels: [[u16; 4]; 16], signed: bool) -> [u8; 16] {
    const GREATEST_FINITE: u16 = 0x7bff;
    let number = |half: u16| match (i32::from((half & 0x7fff).min(GREATEST_FINITE)), half >> 15) {
        (magnitude, 0) => magnitude,
        (magnitude, _) => -magnitude * i32::from(signed),
    };
    let (ends, steps) = fit(&texels.map(|[red, green, blue, _]| [red, green, blue, 0].map(number)));
    let unit = if signed { 62 } else { 31 };
    let channels = ends.into_iter().flat_map(|end| (0..3).map(move |channel| (end[channel] / unit, 10)));
    pack([(0b00011, 5)].into_iter().chain(channels), steps)
}
