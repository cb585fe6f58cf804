//! Small uploads to one image, merged where they touch: a host charges far more for a call than for its texels.
//!
//! Texels wait in a mirror of some of the image's rows. Only rectangles that were wholly written are sent.

use mgpipe_core::{Bulk, resource::Region};

/// The largest upload that waits. Copying more than this twice costs more than a call.
const UPLOAD_BYTES: usize = 8 << 10;
/// The size of the mirror. Pages that no upload touches take no memory.
const MIRROR_BYTES: usize = 4 << 20;
/// The most rectangles that wait.
const RECTANGLES: usize = 1024;

#[derive(Default)]
pub struct Gathering {
    /// In one layer of one level.
    regions: Vec<Region>,
    mirror: Vec<u8>,
    /// The row that the mirror starts at.
    first_row: u32,
    pub layout: Layout,
}

/// The shape of an image's rows.
#[derive(Clone, Copy, Default)]
pub struct Layout {
    pub width: u32,
    pub texel_bytes: u32,
}

impl Layout {
    fn row_bytes(self) -> usize {
        self.width as usize * self.texel_bytes as usize
    }

    /// Whether an upload is small enough to wait.
    pub fn suits(self, region: &Region, bytes: usize) -> bool {
        bytes <= UPLOAD_BYTES && region.size[2] == 1 && region.size[1] as usize * self.row_bytes() <= MIRROR_BYTES
    }
}

impl Gathering {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.regions.is_empty()
    }

    /// Whether `region` can wait beside those that already do.
    pub fn admits(&self, region: &Region) -> bool {
        let image = |region: &Region| (region.texture, region.level, region.origin[2]);
        let rows = region.origin[1].checked_sub(self.first_row).map(|row| (row + region.size[1]) as usize);
        self.regions.first().is_some_and(|first| image(first) == image(region))
            && self.regions.len() < RECTANGLES
            && rows.is_some_and(|rows| rows * self.layout.row_bytes() <= MIRROR_BYTES)
    }

    /// Takes an upload that `layout` suits, and that is admitted unless nothing waits.
    pub fn add(&mut self, region: &Region, layout: Layout, bytes: Bulk<'_>) {
        if self.is_empty() {
            (self.first_row, self.layout) = (region.origin[1], layout);
        }
        if self.mirror.is_empty() {
            self.mirror = vec![0; MIRROR_BYTES];
        }
        let (start, length) = (self.offset(region), (region.size[0] * layout.texel_bytes) as usize);
        for (row, target) in
            self.mirror[start..].chunks_mut(layout.row_bytes()).take(region.size[1] as usize).enumerate()
        {
            bytes
                .get(row * length..(row + 1) * length)
                .expect("the server checks an upload's size")
                .copy_to(&mut target[..length]);
        }
        let mut region = *region;
        while let Some(joined) = self.regions.last().and_then(|last| join(last, &region)) {
            self.regions.pop();
            region = joined;
        }
        self.regions.push(region);
    }

    fn offset(&self, region: &Region) -> usize {
        let [x, y, _] = region.origin;
        (y - self.first_row) as usize * self.layout.row_bytes() + (x * self.layout.texel_bytes) as usize
    }

    /// Takes out each rectangle, with its texels in rows of the layout's width.
    pub fn drain(&mut self, mut send: impl FnMut(&Region, &[u8])) {
        for region in &self.regions {
            send(region, &self.mirror[self.offset(region)..]);
        }
        self.regions.clear();
    }
}

/// The rectangle that two make together, if the second lies exactly to the right of the first, or above it.
fn join(first: &Region, second: &Region) -> Option<Region> {
    [(0, 1), (1, 0)].into_iter().find_map(|(along, across)| {
        let is_aligned = (first.origin[across], first.size[across]) == (second.origin[across], second.size[across]);
        let mut joined = *first;
        joined.size[along] += second.size[along];
        (is_aligned && first.origin[along] + first.size[along] == second.origin[along]).then_some(joined)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Writes two-texel squares to a 6 by 6 image of nines, and gives the image and the number of rectangles sent.
    fn upload(squares: &[[u32; 2]]) -> ([[u8; 6]; 6], usize) {
        let mut gathering = Gathering::default();
        for (value, &[x, y]) in (0..).zip(squares) {
            let region = Region { origin: [x, y, 0], size: [2, 2, 1], ..Region::default() };
            assert!(gathering.is_empty() || gathering.admits(&region));
            gathering.add(&region, Layout { width: 6, texel_bytes: 1 }, [value; 4][..].into());
        }
        let (mut image, mut sent) = ([[9; 6]; 6], 0);
        gathering.drain(|region, texels| {
            let ([x, y, _], [width, height, _]) =
                (region.origin.map(|at| at as usize), region.size.map(|side| side as usize));
            (0..height).for_each(|row| image[y + row][x..x + width].copy_from_slice(&texels[6 * row..][..width]));
            sent += 1;
        });
        (image, sent)
    }

    #[test]
    fn whole_rows_of_tiles_become_one_rectangle() {
        let (image, sent) = upload(&[[0, 0], [2, 0], [0, 2], [2, 2], [0, 4]]);
        assert_eq!([image[1], image[2], image[5]], [[0, 0, 1, 1, 9, 9], [2, 2, 3, 3, 9, 9], [4, 4, 9, 9, 9, 9]]);
        assert_eq!(sent, 2);
    }

    #[test]
    fn gaps_are_untouched_and_the_later_write_wins() {
        let (image, sent) = upload(&[[0, 1], [3, 1], [1, 2]]);
        assert_eq!(image[..4], [[9; 6], [0, 0, 9, 1, 1, 9], [0, 2, 2, 1, 1, 9], [9, 2, 2, 9, 9, 9]]);
        assert_eq!(sent, 3);
    }
}
