//! Compressed formats: all can be decoded, and all but ETC2, EAC and ASTC encoded.
//!
//! Blocks and texels are tightly packed, and an image's last blocks may overhang it.

mod astc;

use half::f16;
use mgpipe_core::Format::{self, *};

use crate::{bptc, eac};

const SIDE: usize = 4;
const TEXELS: usize = SIDE * SIDE;
/// The largest decoded texel: four halves.
const TEXEL_BYTES: usize = 8;

/// The uncompressed format that holds all of `format`'s precision, and that every device can filter.
pub const fn decoded(format: Format) -> Format {
    match format {
        _ if !format.is_compressed() => format,
        Bc4Unorm => R8Unorm,
        Bc4Snorm => R8Snorm,
        Bc5Unorm => Rg8Unorm,
        Bc5Snorm => Rg8Snorm,
        Bc6UnsignedFloat | Bc6SignedFloat => Rgba16Float,
        EacR11Unorm | EacR11Snorm => R16Float,
        EacRg11Unorm | EacRg11Snorm => Rg16Float,
        _ if format.is_srgb() => Rgba8Srgb,
        _ => Rgba8Unorm,
    }
}

/// The pieces of one block's rows that lie inside an image: each as a range of the image's texels, and its row.
fn rows_of_block(
    block: usize,
    [across, down]: [usize; 2],
    [width, height]: [usize; 2],
) -> impl Iterator<Item = (std::ops::Range<usize>, usize)> {
    let columns = width.div_ceil(across);
    let (x, y) = (block % columns * across, block / columns * down);
    (y..height.min(y + down)).map(move |row| (row * width + x..row * width + width.min(x + across), row - y))
}

/// Decodes one image of this width and height into texels of the [`decoded`] format.
pub fn decode(format: Format, blocks: &[u8], size: [usize; 2], texels: &mut [u8]) {
    if format.is_astc() {
        return decode_astc(format, blocks, size, texels);
    }
    let bytes = decoded(format).info().block_bytes as usize;
    for (index, block) in blocks.chunks_exact(format.info().block_bytes as usize).enumerate() {
        let mut square = [0; TEXELS * TEXEL_BYTES];
        decode_block(format.linear(), block, &mut square[..TEXELS * bytes]);
        for (range, row) in rows_of_block(index, [SIDE; 2], size) {
            let length = range.len() * bytes;
            texels[range.start * bytes..][..length].copy_from_slice(&square[row * SIDE * bytes..][..length]);
        }
    }
}

fn decode_astc(format: Format, blocks: &[u8], size: [usize; 2], texels: &mut [u8]) {
    let footprint @ [across, down] = format.info().block.map(|side| side as usize);
    let (mut decoded, texels) = ([[0; 4]; astc::MOST_TEXELS], texels.as_chunks_mut().0);
    for (index, &block) in blocks.as_chunks().0.iter().enumerate() {
        astc::decode(block, format.info().block, format.is_srgb(), &mut decoded[..across * down]);
        for (range, row) in rows_of_block(index, footprint, size) {
            texels[range.clone()].copy_from_slice(&decoded[row * across..][..range.len()]);
        }
    }
}

fn decode_block(format: Format, block: &[u8], texels: &mut [u8]) {
    let pitch = texels.len() / SIDE;
    match format {
        Bc1RgbUnorm => {
            bcdec_rs::bc1(block, texels, pitch);
            texels.chunks_exact_mut(4).for_each(|texel| texel[3] = u8::MAX);
        }
        Bc1RgbaUnorm => bcdec_rs::bc1(block, texels, pitch),
        Bc2Unorm => bcdec_rs::bc2(block, texels, pitch),
        Bc3Unorm => bcdec_rs::bc3(block, texels, pitch),
        Bc4Unorm | Bc4Snorm => bcdec_rs::bc4(block, texels, pitch, format == Bc4Snorm),
        Bc5Unorm | Bc5Snorm => bcdec_rs::bc5(block, texels, pitch, format == Bc5Snorm),
        Bc6UnsignedFloat | Bc6SignedFloat => {
            let mut halves = [0; TEXELS * 3];
            bcdec_rs::bc6h_half(block, &mut halves, SIDE * 3, format == Bc6SignedFloat);
            let opaque = halves.chunks_exact(3).flat_map(|color| [color[0], color[1], color[2], f16::ONE.to_bits()]);
            texels.iter_mut().zip(opaque.flat_map(u16::to_le_bytes)).for_each(|(byte, value)| *byte = value);
        }
        Bc7Unorm => bcdec_rs::bc7(block, texels, pitch),
        Etc2Rgb8Unorm | Etc2Rgb8A1Unorm | Etc2Rgba8Unorm => decode_etc2(format, block, texels),
        _ => {
            let channels = block.len() / 8;
            for (channel, block) in block.chunks_exact(8).enumerate() {
                let values = eac::decode(block, matches!(format, EacR11Snorm | EacRg11Snorm));
                for (half, value) in texels.chunks_exact_mut(2).skip(channel).step_by(channels).zip(values) {
                    half.copy_from_slice(&f16::from_f32(value).to_le_bytes());
                }
            }
        }
    }
}

fn decode_etc2(format: Format, block: &[u8], texels: &mut [u8]) {
    let mut colors = [0; TEXELS];
    match format {
        Etc2Rgb8Unorm => texture2ddecoder::decode_etc2_rgb_block(block, &mut colors),
        Etc2Rgb8A1Unorm => texture2ddecoder::decode_etc2_rgba1_block(block, &mut colors),
        _ => texture2ddecoder::decode_etc2_rgba8_block(block, &mut colors),
    }
    for (texel, color) in texels.chunks_exact_mut(4).zip(colors) {
        let [blue, green, red, alpha] = color.to_le_bytes();
        // A punched-through texel is black as well as clear.
        let is_punched = format == Etc2Rgb8A1Unorm && alpha == 0;
        texel.copy_from_slice(&if is_punched { [0; 4] } else { [red, green, blue, alpha] });
    }
}

fn encoder(format: Format) -> Option<texpresso::Format> {
    Some(match format.linear() {
        Bc1RgbUnorm | Bc1RgbaUnorm => texpresso::Format::Bc1,
        Bc2Unorm => texpresso::Format::Bc2,
        Bc3Unorm => texpresso::Format::Bc3,
        Bc4Unorm | Bc4Snorm => texpresso::Format::Bc4,
        Bc5Unorm | Bc5Snorm => texpresso::Format::Bc5,
        _ => return None,
    })
}

fn is_bptc(format: Format) -> bool {
    (Bc6UnsignedFloat..=Bc7Srgb).contains(&format)
}

fn encode_bptc(format: Format, texels: &[u8], size: [usize; 2], blocks: &mut [u8]) {
    let bytes = decoded(format).info().block_bytes as usize;
    for (index, block) in blocks.chunks_exact_mut(16).enumerate() {
        let inside = rows_of_block(index, [SIDE; 2], size).flat_map(|(range, row)| (row * SIDE..).zip(range));
        let mut square = [None; TEXELS];
        inside.for_each(|(place, texel)| square[place] = Some(&texels[texel * bytes..][..bytes]));
        let square = square.map(|texel| texel.or(square[0]).unwrap_or(&[0; TEXEL_BYTES]));
        block.copy_from_slice(&if format.linear() == Bc7Unorm {
            bptc::encode_unorm(square.map(|texel| std::array::from_fn(|at| texel[at])))
        } else {
            let halves =
                |texel: &[u8]| std::array::from_fn(|at| u16::from_le_bytes([texel[2 * at], texel[2 * at + 1]]));
            bptc::encode_float(square.map(halves), format == Bc6SignedFloat)
        });
    }
}

/// Whether [`encode`] can make blocks of this format.
pub fn can_encode(format: Format) -> bool {
    encoder(format).is_some() || is_bptc(format)
}

/// Encodes one image from texels of the [`decoded`] format. Gives `None` for a format that has no encoder.
pub fn encode(format: Format, texels: &[u8], size: [usize; 2], blocks: &mut [u8]) -> Option<()> {
    if is_bptc(format) {
        encode_bptc(format, texels, size, blocks);
        return Some(());
    }
    let encoder = encoder(format)?;
    let bytes = decoded(format).info().block_bytes as usize;
    // Signed channels are encoded as unsigned ones 128 higher, which keeps their order.
    let bias = if matches!(format, Bc4Snorm | Bc5Snorm) { 0x80 } else { 0 };
    let channels = if format.linear() == Bc1RgbUnorm { 3 } else { bytes };
    // The program waits for this, so speed matters more than the last decibel.
    let parameters = texpresso::Params { algorithm: texpresso::Algorithm::RangeFit, ..Default::default() };
    for (index, block) in blocks.chunks_exact_mut(encoder.block_size()).enumerate() {
        let (mut square, mut present) = ([[0, 0, 0, u8::MAX]; TEXELS], 0);
        for (range, row) in rows_of_block(index, [SIDE; 2], size) {
            for (place, texel) in (row * SIDE..).zip(range) {
                let source = &texels[texel * bytes..][..channels];
                square[place].iter_mut().zip(source).for_each(|(channel, value)| *channel = value ^ bias);
                present |= 1 << place;
            }
        }
        encoder.compress_block_masked(square, present, parameters, block);
        for channel in block.chunks_exact_mut(8) {
            channel[..2].iter_mut().for_each(|endpoint| *endpoint ^= bias);
        }
    }
    Some(())
}
