//! Conversions and codecs, against values worked out from the specifications.

use mgpipe_core::Format;
use mgpipe_core::resource::{Aspect, Channel, IDENTITY};
use mgpipe_pixels::Component::{Alpha, Blue, Depth, Green, Index, Luminance, Red};
use mgpipe_pixels::{Conversion, Encoding, Layout, Rows, blocks, srgb};

const FLOATS: Layout = Layout::array(&[Red, Green, Blue, Alpha], Encoding::Float, 4);

fn color(format: Format) -> Layout {
    Layout::of(format, Aspect::Color)
}

fn convert(source: Layout, target: Layout, pixels: &[u8]) -> Vec<u8> {
    let width = pixels.len() / source.bytes();
    let mut converted = vec![0; width * target.bytes()];
    Conversion::new(source, target, IDENTITY).convert(
        pixels,
        &mut converted,
        Rows { width, count: 1, strides: [0; 2] },
    );
    converted
}

fn word_from(format: Format, values: [f32; 4]) -> u32 {
    let bytes = convert(FLOATS, color(format), values.map(f32::to_le_bytes).as_flattened());
    bytes.iter().rev().fold(0, |word, &byte| word << 8 | u32::from(byte))
}

fn uncompressed_colors() -> impl Iterator<Item = Format> {
    Format::ALL.iter().copied().filter(|format| !format.is_compressed() && format.info().color_bits[0] > 0)
}

#[test]
fn packed_formats_put_channels_where_gl_does() {
    assert_eq!(word_from(Format::Rgb565Unorm, [1.0, 0.0, 0.5, 0.0]), 0xf810);
    assert_eq!(word_from(Format::Rgba4Unorm, [1.0, 0.0, 0.2, 0.4]), 0xf036);
    assert_eq!(word_from(Format::Rgb5A1Unorm, [0.0, 1.0, 0.0, 1.0]), 0x07c1);
    assert_eq!(word_from(Format::Rgb10A2Unorm, [1.0, 0.0, 0.0, 1.0]), 0xc000_03ff);
    assert_eq!(word_from(Format::Bgra8Unorm, [1.0, 0.0, 0.2, 0.0]), 0x00ff_0033);
    assert_eq!(word_from(Format::Rg11B10Float, [1.0, -1.0, 1e9, 0.0]), 0x3df << 22 | 0x3c0);
    assert_eq!(word_from(Format::Rgb9E5Float, [1.0, 0.5, 0.0, 0.0]), 16 << 27 | 128 << 9 | 256);
}

#[test]
fn values_out_of_range_are_clamped() {
    assert_eq!(word_from(Format::Rgba8Unorm, [-1.0, 2.0, f32::NAN, 0.5]), 0x8000_ff00);
    assert_eq!(word_from(Format::Rgba8Snorm, [-2.0, 2.0, 0.0, -0.5]), 0xc000_7f81);
    assert_eq!(word_from(Format::Rgba8Sint, [-300.0, 300.0, -1.0, 5.0]), 0x05ff_7f80);
}

#[test]
fn every_format_keeps_zero_and_one() {
    for format in uncompressed_colors() {
        let layout = color(format);
        assert_eq!(layout.bytes() as u32, format.info().block_bytes, "{format:?}");
        let (mut pixel, mut texel) = (vec![0; layout.bytes()], [[0.0, 0.0, 0.0, 1.0]]);
        layout.encode(&[[1.0, 0.0, 0.0, 1.0]], &mut pixel);
        layout.decode(&pixel, &mut texel);
        assert_eq!(texel, [[1.0, 0.0, 0.0, 1.0]], "{format:?}");
    }
}

#[test]
fn quick_routes_agree_with_the_general_one() {
    let clients = [
        Layout::array(&[Luminance, Alpha], Encoding::Unorm, 1),
        Layout::array(&[Blue, Green, Red], Encoding::Unorm, 2).with_swapped_bytes(true),
        Layout::packed_downwards(&[Blue, Green, Red, Alpha], Encoding::Unorm, [8; 4]),
    ];
    let pixels: Vec<u8> = (1..=48).collect();
    let rows = Rows { width: 3, count: 1, strides: [0; 2] };
    let swizzles = [IDENTITY, [Channel::Red, Channel::Zero, Channel::Alpha, Channel::One]];
    for source in uncompressed_colors().map(color).chain(clients) {
        for (target, swizzle) in uncompressed_colors().map(color).flat_map(|target| swizzles.map(|s| (target, s))) {
            let conversion = Conversion::new(source, target, swizzle);
            let (mut quick, mut general) = ([0; 48], [0; 48]);
            conversion.convert(&pixels, &mut quick, rows);
            conversion.convert_with(&pixels, &mut general, rows, &|_| ());
            // One colour has several spellings under a shared exponent.
            assert_eq!(convert(target, FLOATS, &quick), convert(target, FLOATS, &general), "{conversion:?}");
        }
    }
}

#[test]
fn depth_and_stencil_part_and_join() {
    let packed = Layout::packed_downwards(&[Depth, Index], Encoding::Unorm, [24, 8, 0, 0]);
    let pixel = 0x1234_5678u32.to_le_bytes();
    for format in [Format::Depth24Stencil8, Format::Depth32FloatStencil8] {
        let mut joined = [0; 4];
        for layout in [Aspect::Depth, Aspect::Stencil].map(|aspect| Layout::of(format, aspect)) {
            let (part, rows) = (convert(packed, layout, &pixel), Rows { width: 1, count: 1, strides: [0; 2] });
            Conversion::new(layout, packed, IDENTITY).convert(&part, &mut joined, rows);
        }
        assert_eq!(joined, pixel, "{format:?}");
    }
}

#[test]
fn encoded_blocks_decode_to_their_image() {
    for format in Format::ALL.iter().copied().filter(|&format| blocks::can_encode(format)) {
        let layout = color(format);
        let low = if matches!(format, Format::Bc4Snorm | Format::Bc5Snorm) { -1.0 } else { 0.0 };
        let image: Vec<_> =
            (0..30).map(|at| if at % 4 == 0 { [1.0, low, 0.0, 1.0] } else { [low, 1.0, 1.0, 1.0] }).collect();
        let (mut texels, mut decoded) = (vec![0; 30 * layout.bytes()], vec![0; 30 * layout.bytes()]);
        layout.encode(&image, &mut texels);
        let mut encoded = vec![0; 4 * format.info().block_bytes as usize];
        blocks::encode(format, &texels, [6, 5], &mut encoded).unwrap();
        blocks::decode(format, &encoded, [6, 5], &mut decoded);
        let [mut seen, mut wanted] = [[[0.0; 4]; 30]; 2];
        layout.decode(&decoded, &mut seen);
        layout.decode(&texels, &mut wanted);
        let is_near = seen.as_flattened().iter().zip(wanted.as_flattened()).all(|(a, b)| (a - b).abs() < 0.02);
        assert!(is_near, "{format:?} gives {seen:?}");
    }
}

#[test]
fn eac_keeps_eleven_bits_and_runs_down_columns() {
    // Base 1, no multiplier, the first table; the second index (x 0, y 1) is 7 and the rest are 0.
    let (mut halves, mut texels) = ([0; 32], [[0.0; 4]; 16]);
    blocks::decode(Format::EacR11Unorm, &[1, 0, 0b0001_1100, 0, 0, 0, 0, 0], [4, 4], &mut halves);
    color(Format::EacR11Unorm).decode(&halves, &mut texels);
    assert_eq!([0, 1, 4].map(|at| (texels[at][0] * 2047.0).round()), [9.0, 9.0, 26.0]);
}

#[test]
fn srgb_half_light_is_188() {
    assert_eq!((srgb::from_linear(0.5) * 255.0).round(), 188.0);
    assert!((srgb::to_linear(srgb::from_linear(0.25)) - 0.25).abs() < 1e-9);
}
