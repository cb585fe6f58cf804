//! Mirrors: memory that the client shares, and that the server keeps in step with a buffer where it is told to.

use crate::{
    Session,
    fault::{Checked, Stop, decline_unless, ensure},
};
use mgpipe_backend::{Backend, Blob, Result, copying};
use mgpipe_core::{
    Bulk,
    calls::{LoadMirror, MirrorBuffer, StoreMirror, WriteBuffer},
    capabilities::Features,
    changes::{Grain, next_change},
    limits::BULK_BYTES,
    resource::{BufferRange, WriteMode},
};
use std::ops::Range;

/// With this many stores waiting for a flush, the oldest is done at once.
const WAITING_STORES: usize = 1024;

pub(crate) enum Mirror {
    /// The client only reads it, and the device has made it the buffer's storage. So there is nothing to copy.
    Storage,
    /// The client only reads it.
    Read(Blob),
    /// Each side writes, so only what differs from the bytes that they last `agreed` on is copied.
    Written { blob: Blob, agreed: Box<[u8]> },
}

impl Mirror {
    /// What it counts for in the quota, as the mirror of a buffer of `size`.
    pub fn bytes(&self, size: u32) -> u64 {
        quota_bytes(matches!(self, Self::Written { .. }), size)
    }

    fn store(&mut self, offset: usize, fresh: Bulk<'_>) {
        match self {
            Self::Storage => {}
            Self::Read(blob) => blob.write(offset, fresh),
            Self::Written { blob, agreed } => {
                let agreed = &mut agreed[offset..][..fresh.len()];
                let mut start = 0;
                while let Some(run) = take_change(fresh, agreed, start..fresh.len(), Grain::Word) {
                    blob.write(offset + run.start, agreed[run.clone()].into());
                    start = run.end;
                }
            }
        }
    }
}

fn quota_bytes(is_written: bool, size: u32) -> u64 {
    u64::from(size) << u32::from(is_written)
}

/// Copies the next run of changes to `agreed`, and gives it.
fn take_change(now: Bulk<'_>, agreed: &mut [u8], range: Range<usize>, grain: Grain) -> Option<Range<usize>> {
    let run = next_change(now, agreed, range, grain)?;
    copying::copy_to_slice(now.get(run.clone())?, &mut agreed[run.clone()]);
    Some(run)
}

impl Session {
    pub(crate) fn mirror_buffer(&mut self, call: &MirrorBuffer) -> Checked {
        // The blob is taken even if the call is refused, since the next must not get it.
        let blob = self.blobs.as_mut().and_then(|next| next());
        self.need(Features::MIRRORED_BUFFERS)?;
        let buffer = self.objects.buffers.get(call.buffer)?;
        let size = buffer.size;
        ensure!(buffer.mirror.is_none(), "{:?} has a mirror already", call.buffer);
        let blob = blob.filter(|blob| blob.bytes().len() >= size as usize);
        let blob = blob.ok_or_else(|| Stop::broken(format_args!("no blob of {size} bytes was handed over")))?;
        self.with_memory(quota_bytes(call.is_written, size), |session| {
            let mirror = match (session.backend.mirror_buffer(call, &blob)?, call.is_written) {
                (true, false) => Mirror::Storage,
                (false, false) => Mirror::Read(blob),
                (_, true) => Mirror::Written { blob, agreed: vec![0; size as usize].into() },
            };
            let buffer = session.objects.buffers.get_mut(call.buffer)?;
            buffer.mirror = Some(Box::new(mirror));
            Ok(())
        })
    }

    pub(crate) fn load_mirror(&mut self, &LoadMirror { range, grain, .. }: &LoadMirror) -> Checked {
        self.check_mirrored(&range)?;
        let mirror = self.objects.buffers.get_mut(range.buffer)?.mirror.as_deref_mut();
        let Some(Mirror::Written { blob, agreed }) = mirror else { return Ok(()) };
        let (mut start, end) = (range.offset as usize, (range.offset + range.size) as usize);
        while let Some(run) = take_change(blob.bulk(), agreed, start..end, grain) {
            for (piece, offset) in agreed[run.clone()].chunks(BULK_BYTES).zip(run.clone().step_by(BULK_BYTES)) {
                let (buffer, offset, mode) = (range.buffer, offset as u32, WriteMode::Unsynchronized);
                self.backend.write_buffer(&WriteBuffer { buffer, offset, mode, ..Default::default() }, piece.into())?;
            }
            start = run.end;
        }
        Ok(())
    }

    pub(crate) fn store_mirror(&mut self, &StoreMirror { range }: &StoreMirror) -> Checked {
        self.check_mirrored(&range)?;
        if self.progress.await_store(range) > WAITING_STORES
            && let Some(oldest) = self.progress.take_store(u64::MAX)
        {
            self.store_now(&oldest)?;
        }
        Ok(())
    }

    /// Copies a range to its mirror, unless the buffer has gone. It waits for any work that writes there.
    pub(crate) fn store_now(&mut self, range: &BufferRange) -> Result {
        let buffer = self.objects.buffers.get_mut(range.buffer).ok();
        match buffer.and_then(|buffer| buffer.mirror.as_deref_mut()).filter(|_| range.size > 0) {
            None | Some(Mirror::Storage) => Ok(()),
            Some(mirror) => self.backend.lend_buffer(range, &mut |fresh| mirror.store(range.offset as usize, fresh)),
        }
    }

    fn check_mirrored(&self, range: &BufferRange) -> Checked {
        self.check_range(range)?;
        decline_unless!(self.objects.buffers.get(range.buffer)?.mirror.is_some(), "the buffer has no mirror");
        Ok(())
    }
}
