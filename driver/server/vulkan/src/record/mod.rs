//! Recording commands in an order that keeps render passes whole.
//!
//! Each render pass starts a command buffer of its own, and the one before stays open. A barrier or a transfer that
//! does not disturb what the pass has used goes into that earlier buffer, *ahead* of the pass. Only one that does
//! ends the pass, whose buffer then takes the next transfers.

mod batch;
mod hazard;
mod heap;
mod import;
mod memory;
mod mirror;
mod pass;
mod place;
mod queue;
mod sharing;
mod uploads;

pub(crate) use batch::{QuerySlot, Segment};
pub(crate) use hazard::{History, Usage};
pub(crate) use heap::Allocation;
pub(crate) use memory::{Memory, Storage};
pub(crate) use pass::{Attachments, Capture, Counting, DEPTH, Load, Pass, PassShape, RenderPass, STENCIL};
pub(crate) use place::Place;
pub(crate) use queue::Queue;
pub(crate) use sharing::Loan;
pub(crate) use uploads::Upload;

use crate::{
    device::Device,
    tally::{Count, Tally},
};
use ash::vk;
use mgpipe_backend::Result;
use std::sync::Arc;

/// A batch that no flush ends is submitted at these sizes, so that its memory comes back and the device has work.
const BATCH_BYTES: u64 = 32 << 20;
const BATCH_VERBS: u32 = 16384;
const BATCH_COMMAND_BUFFERS: usize = 128;

pub(crate) struct Recorder {
    pub queue: Queue,
    pub tally: Tally,
    pub barriers: hazard::Barriers,
    pub pass: Option<Pass>,
    /// The number of the open pass, or of the next one if none is open. No resource has been used by that one.
    pub pass_number: u64,
    /// Takes everything that is not part of a pass.
    outside: Option<vk::CommandBuffer>,
    uploads: uploads::Uploads,
    render_passes: pass::RenderPasses,
    verbs: u32,
    /// Whether the client may read any buffer directly, once a batch has finished.
    pub has_imports: bool,
    pub loans: Vec<Loan>,
    /// What sync files are made of.
    exported_semaphore: Option<vk::Semaphore>,
    device: Arc<Device>,
}

impl Recorder {
    pub fn new(device: Arc<Device>) -> Result<Self> {
        Ok(Self {
            queue: Queue::new(device.clone())?,
            tally: Tally::default(),
            barriers: Default::default(),
            pass: None,
            pass_number: 1,
            outside: None,
            uploads: Default::default(),
            render_passes: Default::default(),
            verbs: 0,
            has_imports: false,
            loans: Vec::new(),
            exported_semaphore: None,
            device,
        })
    }

    /// The command buffer for work outside render passes, with every barrier so far recorded in it.
    pub fn outside(&mut self) -> Result<vk::CommandBuffer> {
        self.skip_needless_barriers();
        let commands = self.outside_unsettled()?;
        // SAFETY: this command buffer is recording, and holds no open pass. The uploads' barriers came before them.
        unsafe {
            if self.uploads.record(&self.device, commands) {
                self.tally.add(Count::UploadCommands);
            }
            if !self.barriers.is_empty() {
                self.barriers.record(&self.device, commands);
                self.tally.add(Count::Barriers);
            }
        }
        Ok(commands)
    }

    fn skip_needless_barriers(&mut self) {
        if self.outside.is_none() && self.queue.is_idle() {
            self.barriers.skip_finished();
        }
    }

    /// Ends the command buffer for work outside render passes, if there is any such work.
    fn end_outside(&mut self) -> Result {
        self.skip_needless_barriers();
        if self.outside.is_none() && self.barriers.is_empty() {
            return Ok(());
        }
        let commands = self.outside()?;
        self.outside = None;
        // SAFETY: the command buffer is recording, and holds no open pass.
        unsafe { self.queue.current.end_commands(&self.device, commands) }
    }

    fn outside_unsettled(&mut self) -> Result<vk::CommandBuffer> {
        match self.outside {
            Some(commands) => Ok(commands),
            None => Ok(*self.outside.insert(self.queue.current.begin_commands(&self.device)?)),
        }
    }

    /// The command buffer whose end comes after all work so far.
    pub fn latest(&mut self) -> Result<vk::CommandBuffer> {
        if self.pass.is_some() { self.begin_pass() } else { self.outside() }
    }

    /// Ends the open pass because something in it stands in the way.
    pub fn split_pass(&mut self) -> Result {
        self.tally.add(Count::PassSplits);
        self.end_pass()
    }

    /// Readies a buffer for a transfer or a dispatch.
    pub fn use_storage(&mut self, storage: &mut Storage, usage: Usage) -> Result {
        if storage.history.pins(self.pass_number, usage, vk::ImageLayout::UNDEFINED) {
            self.split_pass()?;
        }
        self.note_storage(storage, usage, None);
        Ok(())
    }

    /// Readies a buffer for a draw in the open pass. Gives `false` if the draw needs a new pass.
    #[inline]
    pub fn claim_storage(&mut self, storage: &mut Storage, usage: Usage, insist: bool) -> bool {
        let fits = insist || !storage.history.splits(self.pass_number, usage, vk::ImageLayout::UNDEFINED);
        if fits {
            self.note_storage(storage, usage, Some(self.pass_number));
        }
        fits
    }

    #[inline]
    fn note_storage(&mut self, storage: &mut Storage, usage: Usage, pass: Option<u64>) {
        storage.batch = self.queue.current.number;
        if let Some(dependency) = storage.history.record(usage, vk::ImageLayout::UNDEFINED, pass) {
            self.barriers.add(dependency);
        }
    }

    /// A query for `segment`, reset ahead of any open pass.
    pub fn fresh_query(&mut self, segment: Segment) -> Result<QuerySlot> {
        let commands = self.outside_unsettled()?;
        let slot = self.queue.current.allocate_query(&self.device, segment)?;
        // SAFETY: the command buffer is recording outside a pass, and runs before the one that uses the query.
        unsafe { self.device.cmd_reset_query_pool(commands, slot.pool, slot.index, 1) };
        Ok(slot)
    }

    /// Counts the draws of a verb that has several.
    pub fn note_draws(&mut self, count: usize) {
        self.verbs += count as u32;
    }

    /// Copies the count of a query that has ended, ahead of any open pass, to storage that is idle.
    pub fn copy_query(&mut self, slot: QuerySlot, target: &mut Storage) -> Result {
        // With no history there is no barrier, so that many copies can share the one that follows them.
        target.history = History::default();
        self.note_storage(target, Usage::TARGET, None);
        let (commands, flags) = (self.outside_unsettled()?, vk::QueryResultFlags::WAIT);
        // SAFETY: the command buffer is outside a pass, runs after the query's end, and the storage holds a word.
        unsafe { self.device.cmd_copy_query_pool_results(commands, slot.pool, slot.index, 1, target.raw, 0, 4, flags) };
        Ok(())
    }

    /// Comes before each verb, and submits a batch that has grown large.
    #[inline]
    pub fn pace(&mut self) -> Result {
        self.verbs += 1;
        let holds_much = self.queue.held_bytes > BATCH_BYTES;
        if holds_much || self.verbs > BATCH_VERBS || self.queue.current.commands().len() > BATCH_COMMAND_BUFFERS {
            let previous = self.queue.current.number - 1;
            self.submit()?;
            if holds_much { self.queue.wait_for(previous)? } else { self.queue.poll()? }
        }
        Ok(())
    }

    /// Submits everything recorded, if there is anything.
    pub fn submit(&mut self) -> Result {
        self.end_pass()?;
        self.verbs = 0;
        let has_semaphores = !self.queue.waits.is_empty() || !self.queue.signals.is_empty();
        if self.outside.is_none() && self.barriers.is_empty() && self.queue.held_bytes == 0 && !has_semaphores {
            return Ok(());
        }
        if self.loans.is_empty() { self.submit_recorded() } else { self.submit_loans() }
    }

    fn submit_recorded(&mut self) -> Result {
        if self.has_imports {
            // The uploads and barriers that are still gathered must come ahead of this one.
            self.outside()?;
            self.barriers.add(hazard::Dependency { before: Usage::ANY_WRITE, after: Usage::HOST });
        }
        self.end_outside()?;
        self.tally.add(Count::Submits);
        self.queue.submit()
    }

    /// Waits until the batch `number` has finished, submitting it if need be.
    pub fn wait_for(&mut self, number: u64) -> Result {
        if number == self.queue.current.number {
            self.submit()?;
        }
        self.queue.wait_for(number)?;
        self.device.instance.check_validation()
    }

    /// Frees all the memory that only waits for the device, or for reuse.
    pub fn reclaim(&mut self) -> Result {
        self.submit()?;
        self.queue.reclaim()
    }
}

impl Drop for Recorder {
    fn drop(&mut self) {
        self.exported_semaphore.into_iter().for_each(|semaphore| self.queue.retire(semaphore));
        self.render_passes.drain().for_each(|(_, render_pass)| self.queue.retire_shared(render_pass));
    }
}
