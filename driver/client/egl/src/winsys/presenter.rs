//! Shows frames that come back from a server with no access to the window.
//!
//! It is a thread, so that a swap need not wait for its frame, and the last frame appears even if no swap follows.

use super::{ShowFrame, frame::PendingFrame};
use mgpipe_core::resource::Rotation;
use mgpipe_gl::{Device, PendingPresent};
use mgpipe_pipe::WaitReason;
use mgpipe_transport::os::Os;
use std::{
    io,
    sync::{
        Arc,
        mpsc::{Receiver, SyncSender, sync_channel},
    },
    thread::JoinHandle,
};

/// Frames that may await the thread. Present credit holds a program back sooner, unless the window system stalls.
const QUEUE: usize = 32;

pub(super) struct Job {
    pub frame: PendingFrame,
    pub rotation: Rotation,
    /// How often to show it. With 0 it is shown once, unless a newer frame has arrived.
    pub times: u8,
    pub pending: PendingPresent,
}

pub(super) struct Presenter {
    running: Option<(SyncSender<Job>, JoinHandle<()>)>,
    /// The thread stays with the process that started it.
    process: u32,
}

impl Presenter {
    pub fn start(os: &dyn Os, device: &Arc<Device>, show: ShowFrame) -> io::Result<Self> {
        let (sender, receiver) = sync_channel(QUEUE);
        let device = Arc::clone(device);
        let thread = os.spawn_thread("mgpipe-present", Box::new(move || run(&device, &show, &receiver)))?;
        Ok(Self { running: Some((sender, thread)), process: std::process::id() })
    }

    pub fn push(&self, job: Job) {
        if let Some((sender, _)) = &self.running {
            // The thread ends only by a panic, which has been reported.
            let _ = sender.send(job);
        }
    }
}

fn run(device: &Device, show: &ShowFrame, jobs: &Receiver<Job>) {
    // A frame that is passed over stays pending until the newer one is shown.
    let (mut next, mut unshown) = (None, Vec::new());
    while let Some(Job { frame, rotation, times, pending }) = next.take().or_else(|| jobs.recv().ok()) {
        let frame = frame.receive(device, WaitReason::Present);
        unshown.push(pending);
        next = jobs.try_recv().ok();
        if times == 0 && next.as_ref().is_some_and(|newer| newer.frame.has_arrived(device)) {
            continue;
        }
        if let Some(frame) = frame.map(|frame| frame.rotated(rotation)) {
            (0..times.max(1)).for_each(|_| show(&frame));
        }
        unshown.clear();
    }
}

impl Drop for Presenter {
    /// Waits for the last frame to be shown, since the program may destroy the window next.
    fn drop(&mut self) {
        let Some((sender, thread)) = self.running.take() else { return };
        if self.process != std::process::id() {
            return std::mem::forget((sender, thread));
        }
        drop(sender);
        let _ = thread.join();
    }
}
