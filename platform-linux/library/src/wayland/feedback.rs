//! What a compositor says of the dma-bufs that it would like for a surface.

use mgpipe_egl::winsys::DmaBufNeeds;
use std::{fs::File, mem, os::unix::fs::FileExt, sync::Arc};
use wayland_protocols::wp::linux_dmabuf::zv1::client::zwp_linux_dmabuf_feedback_v1::Event;

/// A format, four bytes of padding, and a modifier.
const ENTRY_BYTES: usize = 16;
/// Indices have 16 bits.
const TABLE_BYTES: usize = ENTRY_BYTES << 16;

/// It is sent in pieces, and whole again at each change.
#[derive(Default)]
pub struct Feedback {
    /// The format of the surface's buffers.
    pub format: u32,
    table: Vec<u8>,
    device: u64,
    tranche: Vec<u64>,
    tranches: Vec<Vec<u64>>,
    /// The latest that is whole, unless it has nothing for the format.
    pub needs: Option<Arc<DmaBufNeeds>>,
}

impl Feedback {
    pub fn hear(&mut self, event: Event) {
        match event {
            Event::FormatTable { fd, size } => {
                self.table = vec![0; TABLE_BYTES.min(size as usize)];
                // Reading at an offset leaves alone the position, which every client shares.
                if File::from(fd).read_exact_at(&mut self.table, 0).is_err() {
                    self.table.clear();
                }
            }
            Event::MainDevice { device } => self.device = device.try_into().map_or(0, u64::from_ne_bytes),
            Event::TrancheFormats { indices } => {
                let entries = self.table.as_chunks::<ENTRY_BYTES>().0;
                let listed =
                    indices.as_chunks().0.iter().filter_map(|&it| entries.get(usize::from(u16::from_ne_bytes(it))));
                let suitable = listed.filter(|entry| entry.starts_with(&self.format.to_ne_bytes()));
                self.tranche.extend(suitable.filter_map(|entry| entry.last_chunk().copied().map(u64::from_ne_bytes)));
            }
            Event::TrancheDone => self.tranches.push(mem::take(&mut self.tranche)),
            Event::Done => self.needs = DmaBufNeeds::new(self.device, mem::take(&mut self.tranches)),
            // Any tranche's buffers must suit the main device too, and no API here allocates for another's scan-out.
            _ => {}
        }
    }
}
