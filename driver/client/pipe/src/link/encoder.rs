//! The [`Pipe`] of every split topology: a link's sender, and the blobs that go beside it.

use std::collections::VecDeque;
use std::os::fd::OwnedFd;
use std::sync::Arc;
use std::time::Duration;

use mgpipe_core::Bulk;
use mgpipe_core::calls::{Call, ImportBuffer, MirrorBuffer, Sink};
use mgpipe_core::record::TailOf;
use mgpipe_transport::client::Sender;
use mgpipe_transport::os::Os;
use mgpipe_transport::plane::blobs;

use super::{Blobs, ClientEnd, Waiting};
use crate::{Device, Link, Pipe, Priority, Segment, SharedBlock, StagedBlock, StagedRecords};

pub struct Encoder {
    sender: Sender<ClientEnd>,
    /// Present if the server shares memory, and can be handed more.
    blobs: Option<Blobs>,
    /// Where in the ring each import starts that the server may not have reached.
    imports: VecDeque<u64>,
    waiting: Arc<Waiting>,
}

impl Encoder {
    /// `round_trip` is that of a stream.
    pub fn link(sender: Sender<ClientEnd>, blobs: Option<Blobs>, round_trip: Option<Duration>, device: Device) -> Link {
        let receiver = sender.receiver().clone();
        let waiting = Waiting::new(receiver.clone(), round_trip);
        let encoder = Self { sender, blobs, imports: VecDeque::new(), waiting: waiting.clone() };
        let threads = Some(super::threads(receiver.memory.os.clone()));
        Link { threads, ..receiver.listener.link(encoder, waiting, device) }
    }

    #[inline]
    fn end(&self) -> &ClientEnd {
        &self.sender.receiver().listener
    }

    /// Hands the server a blob, and sends the call that takes it.
    fn send_with_blob<C: Call<Tail = ()>>(&mut self, call: &C, size: u32) -> Option<SharedBlock> {
        let block = self.with_blobs(|blobs, os| blobs.share(os, size))?;
        self.send(call, ());
        self.sender.publish();
        Some(block)
    }

    /// Lets `give` hand over a blob for the next record to import, if the server has room for one.
    fn with_blobs<T>(&mut self, give: impl FnOnce(&Blobs, &dyn Os) -> Option<T>) -> Option<T> {
        let blobs = self.blobs.as_ref().filter(|_| !self.end().is_inherited())?;
        let released = self.sender.released()?;
        self.imports.retain(|&start| start >= released);
        let given = (self.imports.len() < blobs::PENDING).then(|| give(blobs, &*self.end().memory.os))??;
        self.imports.push_back(self.sender.position());
        Some(given)
    }
}

impl Sink for Encoder {
    #[inline]
    fn send<C: Call>(&mut self, call: &C, tail: TailOf<'_, C>) {
        self.sender.send(call, tail);
    }
}

impl StagedRecords for Encoder {
    fn send_records(&mut self, records: Bulk<'_>, count: u64) {
        self.sender.send_records(records, count);
    }
}

impl Pipe for Encoder {
    fn staged_records(&mut self) -> Option<&mut dyn StagedRecords> {
        if self.sender.sends_staged_records { Some(self) } else { None }
    }

    fn stage(&mut self, length: usize) -> Option<StagedBlock> {
        self.sender.stage(length)
    }

    fn unstage(&mut self, block: StagedBlock) {
        self.sender.unstage(block);
    }

    fn share(&mut self, call: &ImportBuffer) -> Option<SharedBlock> {
        self.send_with_blob(call, call.size)
    }

    fn mirror(&mut self, call: &MirrorBuffer, size: u32) -> Option<SharedBlock> {
        self.send_with_blob(call, size)
    }

    fn unpublished_batch(&self) -> Option<u64> {
        Some(self.sender.batches())
    }

    fn hand_over(&mut self, blob: &Arc<dyn Segment>) -> bool {
        self.with_blobs(|blobs, _| blobs.hand_over(blob).then_some(())).is_some()
    }

    fn hand_over_descriptor(&mut self, descriptor: OwnedFd) -> bool {
        // A blob that finds no room has a stand-in. A descriptor has none, so it waits.
        if let Some(&oldest) = self.imports.front().filter(|_| self.imports.len() == blobs::PENDING)
            && !self.end().is_inherited()
        {
            self.sender.await_release(oldest);
        }
        self.with_blobs(|blobs, _| blobs.hand_over_descriptor(Box::new(descriptor)).then_some(())).is_some()
    }

    fn count(&mut self, name: &'static str, amount: u64) {
        if !self.end().is_inherited() {
            self.end().meter.add(name, amount);
        }
    }

    fn end_frame(&mut self) {
        if !self.end().is_inherited() {
            self.sender.mark_frame();
            self.waiting.end_frame();
        }
    }

    fn set_priority(&mut self, _: Priority) -> Priority {
        Priority::Medium
    }

    fn leave_thread(&mut self) {}
}
