//! Finds what a program has changed in memory that it writes with no call to say so.

use crate::Bulk;
use core::ops::Range;

/// Small enough that the bytes found follow the bytes changed, and large enough to compare at the speed of memory.
const BLOCK: usize = 256;
/// The least that a shader or a capture writes.
const WORD: usize = 4;

crate::choice! {
    /// The smallest unchanged stretch that parts two runs of changes.
    pub enum Grain {
        /// An aligned 256 bytes.
        Block,
        /// An aligned 4 bytes, for when another writer may have changed the words between.
        Word,
    }
}

/// The first run of `range` in which `now` differs from `known`.
///
/// # Panics
/// If the range leaves either.
pub fn next_change(now: Bulk<'_>, known: &[u8], range: Range<usize>, grain: Grain) -> Option<Range<usize>> {
    let part = |range: &Range<usize>| now.get(range.clone()).expect("the range lies inside the memory");
    let differs = |block: &Range<usize>| !part(block).equals(&known[block.clone()]);
    let changed_at = |&at: &usize| part(&(at..at + 1)).first() != Some(known[at]);
    let start = blocks(range.clone()).filter(differs).find_map(|mut block| block.find(changed_at))?;

    let mut end = start;
    for block in blocks(start / WORD * WORD..range.end) {
        let changed = match grain {
            Grain::Block => {
                if differs(&block) {
                    block.len()
                } else {
                    0
                }
            }
            Grain::Word => changed_words(part(&block), &known[block.clone()]),
        };
        end = block.start + changed;
        if changed < block.len() {
            break;
        }
    }
    // Another thread may have changed the bytes back.
    Some(start..(start..end).rfind(changed_at).unwrap_or(start) + 1)
}

/// Cuts `range` at the multiples of a block.
fn blocks(mut range: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    core::iter::from_fn(move || {
        let block = (!range.is_empty()).then(|| range.start..range.end.min((range.start | (BLOCK - 1)) + 1))?;
        range.start = block.end;
        Some(block)
    })
}

/// The bytes in the changed words with which a block starts.
fn changed_words(now: Bulk<'_>, known: &[u8]) -> usize {
    let copy = &mut [0; BLOCK][..now.len()];
    now.copy_to(copy);
    let mut words = copy.as_chunks::<WORD>().0.iter().zip(known.as_chunks::<WORD>().0);
    words.position(|(now, known)| now == known).map_or(copy.len(), |index| index * WORD)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The runs found in 1,001 bytes of which these have changed.
    fn runs(changed: &[usize], grain: Grain) -> std::vec::Vec<(usize, usize)> {
        let (mut now, known, mut start) = ([0; 1001], [0; 1001], 0);
        changed.iter().for_each(|&at| now[at] = 1);
        let next = || next_change(now[..].into(), &known, start..now.len(), grain).inspect(|run| start = run.end);
        core::iter::from_fn(next).map(|run| (run.start, run.end)).collect()
    }

    #[test]
    fn only_an_unchanged_grain_parts_runs() {
        let changed = [1, 4, 13, 255, 256, 1000];
        assert_eq!(runs(&changed, Grain::Block), [(1, 257), (1000, 1001)]);
        assert_eq!(runs(&changed, Grain::Word), [(1, 5), (13, 14), (255, 257), (1000, 1001)]);
        assert_eq!(runs(&[], Grain::Word), []);
    }
}
