//! Batches in flight, and the memory that waits on them.

use super::{
    Allocation, Memory, Place, Segment, Storage,
    batch::{Batch, Garbage},
};
use crate::{device::Device, error::Checked};
use ash::vk;
use mgpipe_backend::Result;
use std::{
    collections::VecDeque,
    sync::Arc,
    time::{Duration, Instant},
};

/// Clients pace themselves with fences and present credit. This only bounds the memory of one that does not.
const BATCHES_IN_FLIGHT: usize = 16;
/// Small uploads and constants share buffers of this size.
const STAGING_BYTES: u32 = 256 << 10;
/// A discrete GPU finishes a small batch sooner than the kernel can wake a thread, so a wait spins for this long.
/// Other devices share their cores, or their power, with the host.
const SPIN: Duration = Duration::from_micros(200);
/// A caller that allows less than this has been polling, and now wants to sleep.
const BRIEF_WAIT: Duration = Duration::from_millis(1);

pub(crate) struct Queue {
    /// The batch being recorded.
    pub current: Batch,
    /// The number of the latest batch known to have finished.
    pub finished: u64,
    /// The latest flush known to have finished.
    pub finished_serial: u64,
    /// What finished batches' queries measured.
    pub measured: Vec<(Segment, u64)>,
    /// The memory that the current batch keeps from being reused.
    pub held_bytes: u64,
    /// The semaphores that the current batch waits for, and those that it signals.
    pub waits: Vec<vk::Semaphore>,
    pub signals: Vec<vk::Semaphore>,
    pub memory: Memory,
    in_flight: VecDeque<Batch>,
    spare: Vec<Batch>,
    /// The staging buffer, and how much of it is used.
    staging: Option<(Storage, u32)>,
    device: Arc<Device>,
}

impl Queue {
    pub fn new(device: Arc<Device>) -> Result<Self> {
        let memory = Memory::new(device.clone())?;
        let mut current = Batch::new(&device)?;
        current.number = 1;
        Ok(Self {
            current,
            finished: 0,
            finished_serial: 0,
            measured: Vec::new(),
            held_bytes: 0,
            waits: Vec::new(),
            signals: Vec::new(),
            memory,
            in_flight: VecDeque::new(),
            spare: Vec::new(),
            staging: None,
            device,
        })
    }

    /// Destroys an object once all work so far has finished.
    pub fn retire<H: vk::Handle>(&mut self, object: H) {
        self.current.garbage.push(Garbage::Object(H::TYPE, object.as_raw()));
    }

    /// Keeps the owner of some objects until all work so far has finished.
    pub fn retire_shared(&mut self, owner: Arc<dyn Send + Sync>) {
        self.current.garbage.push(Garbage::Shared(owner));
    }

    /// Whether all commands so far are known to have finished, apart from any in buffers that are still open.
    pub fn is_idle(&self) -> bool {
        self.in_flight.is_empty() && self.current.commands().is_empty()
    }

    /// Frees memory once all work so far has finished.
    pub fn retire_memory(&mut self, allocation: Allocation) {
        self.held_bytes += allocation.size();
        self.current.garbage.push(Garbage::Memory(allocation));
    }

    /// Idle storage of at least `size` bytes.
    pub fn take_storage(&mut self, size: u32, place: Place) -> Result<Storage> {
        self.memory.take(size, place, self.finished)
    }

    /// Gives storage back, for reuse once the last batch to use it has finished.
    pub fn release(&mut self, storage: Storage) {
        if storage.batch == self.current.number {
            self.held_bytes += u64::from(storage.capacity);
        }
        if storage.is_imported() {
            return self.current.garbage.push(Garbage::Storage(storage));
        }
        let batch = storage.batch.max(self.finished);
        self.memory.release(storage, batch);
    }

    /// The storage that was last staged to.
    pub fn staging(&mut self) -> Option<&mut Storage> {
        self.staging.as_mut().map(|(storage, _)| storage)
    }

    /// Room for `size` bytes that the host writes and the current batch reads, as mapped storage and an offset.
    pub fn stage(&mut self, size: u32, alignment: u32) -> Result<(&mut Storage, u32)> {
        let fits = |(storage, used): &mut (Storage, u32)| used.next_multiple_of(alignment) + size <= storage.capacity;
        if let Some((full, _)) = self.staging.take_if(|staging| !fits(staging)) {
            self.release(full);
        }
        let staging = match self.staging.take() {
            Some(staging) => staging,
            None => (self.take_storage(size.max(STAGING_BYTES), Place::Upload)?, 0),
        };
        let (storage, used) = self.staging.insert(staging);
        let offset = used.next_multiple_of(alignment);
        *used = offset + size;
        storage.batch = self.current.number;
        Ok((storage, offset))
    }

    /// Submits the current batch, whose command buffers have all ended, and starts another.
    pub fn submit(&mut self) -> Result {
        let mut next = self.spare.pop().map_or_else(|| Batch::new(&self.device), Ok)?;
        (next.number, next.serial) = (self.current.number + 1, 0);
        let batch = std::mem::replace(&mut self.current, next);
        let info = vk::SubmitInfo::default().command_buffers(batch.commands());
        let (waits, signals) = (std::mem::take(&mut self.waits), std::mem::take(&mut self.signals));
        let stages = vec![vk::PipelineStageFlags::ALL_COMMANDS; waits.len()];
        let info = info.wait_semaphores(&waits).wait_dst_stage_mask(&stages).signal_semaphores(&signals);
        self.memory.mirrors().for_each(|mirror| mirror.send());
        // SAFETY: the fence is unsignalled, and all that the commands use is kept until it is signalled.
        let submitted = unsafe { self.device.queue_submit(self.device.queue, &[info], batch.fence) };
        self.in_flight.push_back(batch);
        self.held_bytes = 0;
        // Work that was lost has left every resource in an unknown state.
        submitted.map_err(|_| vk::Result::ERROR_DEVICE_LOST).checked()?;
        // Now, while the device works, and not while a client waits for its answer.
        self.spare.iter_mut().chain([&mut self.current]).try_for_each(|batch| batch.reset(&self.device))?;
        if self.in_flight.len() > BATCHES_IN_FLIGHT {
            self.finish_oldest(Duration::MAX)?;
        }
        Ok(())
    }

    /// Makes progress reach `serial` once everything submitted has finished. The current batch must be empty.
    pub fn mark(&mut self, serial: u64) {
        match self.in_flight.back_mut() {
            Some(last) => {
                last.serial = serial;
                last.garbage.append(&mut self.current.garbage);
            }
            None => {
                self.finished_serial = serial;
                for garbage in self.current.garbage.drain(..) {
                    // SAFETY: nothing is recorded or in flight.
                    unsafe { garbage.destroy(&self.device, &mut self.memory) };
                }
            }
        }
    }

    /// Waits for all batches, and frees what they and the pool held. The current batch must be empty.
    pub fn reclaim(&mut self) -> Result {
        while self.finish_oldest(Duration::MAX)? {}
        self.mark(self.finished_serial);
        self.memory.free_pooled(self.finished);
        Ok(())
    }

    /// Collects the batches that have finished.
    pub fn poll(&mut self) -> Result {
        while self.finish_oldest(Duration::ZERO)? {}
        Ok(())
    }

    /// Waits up to `timeout` for each batch that the oldest unfinished flush needs.
    pub fn wait_for_flush(&mut self, timeout: Duration) -> Result {
        let serial = self.finished_serial;
        while self.finished_serial == serial && self.finish_oldest(timeout)? {}
        self.poll()
    }

    /// Waits for the submitted batch `number`.
    pub fn wait_for(&mut self, number: u64) -> Result {
        // There is time to spare now, and the next pass needs two.
        self.current.begin_ahead(&self.device, 2)?;
        while self.finished < number && self.finish_oldest(Duration::MAX)? {}
        Ok(())
    }

    fn finish_oldest(&mut self, timeout: Duration) -> Result<bool> {
        let Some(batch) = self.in_flight.front_mut() else { return Ok(false) };
        if !wait(&self.device, batch.fence, timeout)? {
            return Ok(false);
        }
        self.memory.mirrors().for_each(|mirror| mirror.receive(batch.number));
        // SAFETY: the fence covers this batch and all before it.
        unsafe {
            batch.collect(&self.device, &mut self.measured)?;
            batch.garbage.drain(..).for_each(|garbage| garbage.destroy(&self.device, &mut self.memory));
        }
        self.finished = batch.number;
        self.finished_serial = self.finished_serial.max(batch.serial);
        self.spare.extend(self.in_flight.pop_front());
        self.memory.trim(self.finished);
        Ok(true)
    }
}

/// Waits at most `timeout` for a submitted fence, and says whether it is signalled.
fn wait(device: &Device, fence: vk::Fence, timeout: Duration) -> Result<bool> {
    // SAFETY: the fence belongs to a batch in flight.
    let is_signalled = || unsafe { device.get_fence_status(fence) }.checked();
    if timeout.is_zero() {
        return is_signalled();
    }
    if device.properties.device_type == vk::PhysicalDeviceType::DISCRETE_GPU && timeout >= BRIEF_WAIT {
        let start = Instant::now();
        while start.elapsed() < SPIN {
            if is_signalled()? {
                return Ok(true);
            }
            std::hint::spin_loop();
        }
    }
    // SAFETY: as above.
    match unsafe { device.wait_for_fences(&[fence], true, timeout.as_nanos().try_into().unwrap_or(u64::MAX)) } {
        Err(vk::Result::TIMEOUT) => Ok(false),
        other => other.checked().map(|()| true),
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        if let Some((staging, _)) = self.staging.take() {
            self.release(staging);
        }
        // SAFETY: the device is idle or lost, so nothing is in use.
        unsafe {
            let _ = self.device.device_wait_idle();
            for batch in self.in_flight.iter_mut().chain(&mut self.spare).chain([&mut self.current]) {
                batch.destroy(&self.device);
                batch.garbage.drain(..).for_each(|garbage| garbage.destroy(&self.device, &mut self.memory));
            }
        }
    }
}
