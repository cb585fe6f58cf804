//! Shows frames as they arrive in their buffers.
//!
//! It is a thread, so that a swap need not wait for its frame, and the last frame appears even if no swap follows.

use super::{
    Gone,
    buffer::{Arrival, Buffer},
};
use mgpipe_core::resource::Rectangle;
use mgpipe_gl::{Device, Fence, PendingPresent};
use mgpipe_transport::os::Os;
use std::{
    io,
    sync::{
        Arc,
        mpsc::{Receiver, Sender, channel},
    },
    thread::JoinHandle,
};

/// One frame in this many is shown however quickly newer ones come.
const MOST_OVERTAKEN: usize = 8;

/// A frame on its way to the window system.
pub(super) struct Job {
    pub buffer: Arc<Buffer>,
    pub arrival: Arrival,
    /// The flush that follows it.
    pub fence: Fence,
    /// With 0 it is passed over if a newer frame has arrived.
    pub interval: u8,
    pub damage: Vec<Rectangle>,
}

impl Job {
    /// Waits for the frame, and shows it.
    pub fn run(self, device: &Device) -> Result<(), Gone> {
        let has_arrived = self.buffer.receive(device, self.arrival, self.fence);
        if has_arrived { self.buffer.native.show(self.interval, &self.damage) } else { Ok(()) }
    }
}

/// A job, with its marks among the pending frames of its window and of its connection.
type Entry = (Job, [PendingPresent; 2]);

pub(super) struct Presenter(Option<(Sender<Entry>, JoinHandle<()>)>);

impl Presenter {
    pub fn start(os: &dyn Os, device: &Arc<Device>) -> io::Result<Self> {
        let ((sender, receiver), device) = (channel(), Arc::clone(device));
        let thread = os.spawn_thread("mgpipe-present", Box::new(move || run(&device, &receiver)))?;
        Ok(Self(Some((sender, thread))))
    }

    /// Each job holds a buffer, so the number of those bounds the queue.
    pub fn push(&self, job: Job, pending: [PendingPresent; 2]) {
        if let Some((sender, _)) = &self.0 {
            // The thread ends only by a panic, which has been reported.
            let _ = sender.send((job, pending));
        }
    }
}

fn run(device: &Device, entries: &Receiver<Entry>) {
    // A frame that is passed over stays pending until the newer one is shown.
    let (mut next, mut unshown) = (None, Vec::new());
    while let Some((job, pending)) = next.take().or_else(|| entries.recv().ok()) {
        let Job { buffer, arrival, fence, interval, damage } = job;
        let has_arrived = buffer.receive(device, arrival, fence);
        // A frame's damage says how it differs from the one before, which the window may never have had.
        let damage = if unshown.is_empty() { &damage[..] } else { &[] };
        unshown.push(pending);
        next = entries.try_recv().ok();
        let is_overtaken = next.as_ref().is_some_and(|(newer, _)| newer.arrival.is_complete(device, newer.fence));
        if interval == 0 && is_overtaken && unshown.len() < MOST_OVERTAKEN {
            continue;
        }
        if has_arrived {
            // The program's next swap finds out for itself that the window is gone.
            let _ = buffer.native.show(interval, damage);
        }
        // Whoever waited for the frame must find its buffer free.
        drop(buffer);
        unshown.clear();
    }
}

impl Drop for Presenter {
    /// Waits for the last frame to be shown, since the program may destroy the window next.
    fn drop(&mut self) {
        if let Some((sender, thread)) = self.0.take() {
            drop(sender);
            let _ = thread.join();
        }
    }
}
