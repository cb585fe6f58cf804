//! Frames, whose pixels have four bytes. GL keeps the bottom row first, and window systems the top one.

/// Reverses the order of the rows in place, and exchanges red with blue if asked to.
pub fn flip_frame(pixels: &mut [u8], row_bytes: usize, swaps_red_and_blue: bool) {
    let mut rows = pixels.chunks_exact_mut(row_bytes);
    while let Some(first) = rows.next() {
        match (rows.next_back(), swaps_red_and_blue) {
            (Some(last), true) => {
                for (upper, lower) in first.as_chunks_mut().0.iter_mut().zip(last.as_chunks_mut().0) {
                    (*upper, *lower) = (swapped(*lower), swapped(*upper));
                }
            }
            (Some(last), false) => first.swap_with_slice(last),
            (None, true) => first.as_chunks_mut().0.iter_mut().for_each(|pixel| *pixel = swapped(*pixel)),
            (None, false) => {}
        }
    }
}

/// Arithmetic on words, which compilers vectorise on any processor.
#[inline]
fn swapped(pixel: [u8; 4]) -> [u8; 4] {
    const GREEN_AND_ALPHA: u32 = 0xff00_ff00;
    let word = u32::from_le_bytes(pixel);
    (word & GREEN_AND_ALPHA | (word & !GREEN_AND_ALPHA).rotate_left(16)).to_le_bytes()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_row_is_turned_even_the_middle_one() {
        for (swaps, wanted) in [(false, b"ijklefghabcd"), (true, b"kjilgfehcbad")] {
            let mut pixels = *b"abcdefghijkl";
            flip_frame(&mut pixels, 4, swaps);
            assert_eq!(&pixels, wanted);
        }
    }
}
