//! The rows that the last small read fetched, from which the next may be answered.

use mgpipe_core::resource::Region;

/// The last read, which is good until anything else takes the connection's lock.
#[derive(Default)]
pub struct Band {
    /// The connection's lock count at which the next read directly follows.
    pub next_lock_count: u64,
    pub region: Region,
    pub texels: Vec<u8>,
}

impl Band {
    pub fn covers(&self, wanted: &Region) -> bool {
        let held = &self.region;
        let spans = |axis: usize| {
            held.origin[axis] <= wanted.origin[axis]
                && wanted.origin[axis] + wanted.size[axis] <= held.origin[axis] + held.size[axis]
        };
        (held.texture, held.level, held.aspect) == (wanted.texture, wanted.level, wanted.aspect) && (0..3).all(spans)
    }

    pub fn part(&self, wanted: &Region, texel_bytes: usize) -> Vec<u8> {
        let [x, y] = [0, 1].map(|axis| (wanted.origin[axis] - self.region.origin[axis]) as usize);
        let rows = self.texels.chunks(self.region.size[0] as usize * texel_bytes).skip(y).take(wanted.size[1] as usize);
        rows.flat_map(|row| &row[x * texel_bytes..][..wanted.size[0] as usize * texel_bytes]).copied().collect()
    }
}
