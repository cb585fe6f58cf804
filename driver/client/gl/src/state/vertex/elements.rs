//! Moves a run of an array's elements. Each of the `places` is an offset in the target, and one in the source.

use mgpipe_core::state::VertexFormat;
use zerocopy::IntoBytes;

use super::convert::{self, Bits};

/// Copies `length` bytes for each place.
#[inline(always)]
pub fn copy(length: usize, source: &[u8], places: impl Iterator<Item = (usize, usize)>, target: &mut [u8]) {
    // The common lengths are constants, so that their copies are single moves.
    match length {
        4 => copy_each(4, source, places, target),
        8 => copy_each(8, source, places, target),
        12 => copy_each(12, source, places, target),
        16 => copy_each(16, source, places, target),
        _ => copy_each(length, source, places, target),
    }
}

#[inline(always)]
fn copy_each(length: usize, source: &[u8], places: impl Iterator<Item = (usize, usize)>, target: &mut [u8]) {
    let [last_place, last_element] = [&target[length..], &source[length..]].map(<[u8]>::len);
    for (to, from) in places {
        assert!(to <= last_place && from <= last_element, "a vertex lies outside its array");
        // SAFETY: both runs have just been found to lie inside their slices.
        unsafe { target.as_mut_ptr().add(to).copy_from_nonoverlapping(source.as_ptr().add(from), length) };
    }
}

/// Writes [`Bits`] for each place. Components beyond the source's end are missing.
#[inline(always)]
pub fn decode(format: VertexFormat, source: &[u8], places: impl Iterator<Item = (usize, usize)>, target: &mut [u8]) {
    for (to, from) in places {
        let bits = convert::decode(format, source.get(from..).unwrap_or(&[]));
        target[to..to + size_of::<Bits>()].copy_from_slice(bits.as_bytes());
    }
}
