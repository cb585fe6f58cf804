//! The two colours between which a partition's texels lie.

type Color = [i32; 4];

/// The numbers that an endpoint mode reads.
pub fn value_count(mode: u32) -> usize {
    2 * (mode as usize / 4 + 1)
}

/// The endpoints that a mode makes of its values. None for the modes of high dynamic range.
pub fn decode(mode: u32, values: &[u32]) -> Option<[[u32; 4]; 2]> {
    // Each channel has a pair of values, and alpha is opaque where there is none for it.
    let of =
        |at: usize| -> Color { std::array::from_fn(|pair| values.get(2 * pair + at).map_or(255, |&it| it as i32)) };
    let (even, odd) = (of(0), of(1));
    let grey = |[luminance, alpha, ..]: Color| [luminance, luminance, luminance, alpha];
    let with_offsets = || {
        let base: Color = std::array::from_fn(|at| even[at] >> 1 | odd[at] & 0x80);
        let offset = |at: usize| if 2 * at < values.len() { odd[at] << 25 >> 26 } else { 0 };
        [base, std::array::from_fn(|at| base[at] + offset(at))]
    };
    let endpoints = match mode {
        0 | 4 => [even, odd].map(grey),
        1 => {
            let base = even[0] >> 2 | odd[0] & 0xc0;
            [base, base + (odd[0] & 0x3f)].map(|luminance| grey([luminance, 255, 0, 0]))
        }
        5 => with_offsets().map(grey),
        6 | 10 => {
            let scaled = |channel: i32| (channel * odd[1]) >> 8;
            [[scaled(even[0]), scaled(odd[0]), scaled(even[1]), even[2]], [even[0], odd[0], even[1], odd[2]]]
        }
        8 | 12 => ordered([even, odd]),
        9 | 13 => ordered(with_offsets()),
        _ => return None,
    };
    Some(endpoints.map(|color| color.map(|channel| channel.clamp(0, 255) as u32)))
}

/// Endpoints that come with the brighter first are swapped, and have their red and green drawn towards blue.
fn ordered([first, second]: [Color; 2]) -> [Color; 2] {
    let brightness = |color: Color| color[0] + color[1] + color[2];
    let contracted = |[red, green, blue, alpha]: Color| [(red + blue) >> 1, (green + blue) >> 1, blue, alpha];
    if brightness(second) >= brightness(first) { [first, second] } else { [second, first].map(contracted) }
}
