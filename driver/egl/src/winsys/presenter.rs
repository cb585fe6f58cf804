//! Shows frames that come back from a server with no access to the window.
//!
//! It is a thread, so that a swap need not wait for its frame, and the last frame appears even if no swap follows.

use super::{NativeDrawable, frame::PendingFrame};
use mgpipe_gl::Device;
use mgpipe_link::os::Os;
use mgpipe_pipe::WaitReason;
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

pub(super) struct Presenter {
    running: Option<(SyncSender<PendingFrame>, JoinHandle<()>)>,
    /// The thread stays with the process that started it.
    process: u32,
}

impl Presenter {
    pub fn start(os: &dyn Os, device: &Arc<Device>, window: &Arc<dyn NativeDrawable>) -> io::Result<Self> {
        let (sender, receiver) = sync_channel(QUEUE);
        let (device, window) = (Arc::clone(device), Arc::clone(window));
        let thread = os.spawn_thread("mgpipe-present", Box::new(move || run(&device, &*window, &receiver)))?;
        Ok(Self { running: Some((sender, thread)), process: std::process::id() })
    }

    pub fn push(&self, frame: PendingFrame) {
        if let Some((sender, _)) = &self.running {
            // The thread ends only by a panic, which has been reported.
            let _ = sender.send(frame);
        }
    }
}

fn run(device: &Device, window: &dyn NativeDrawable, frames: &Receiver<PendingFrame>) {
    let mut next = None;
    while let Some(pending) = next.take().or_else(|| frames.recv().ok()) {
        let frame = pending.receive(device, WaitReason::Present);
        next = frames.try_recv().ok();
        let is_stale = next.as_ref().is_some_and(|newer| newer.has_arrived(device));
        if let Some(frame) = frame.filter(|_| !is_stale) {
            // The program's next swap finds out for itself that the window is gone.
            let _ = window.show(&frame.rotated(window.rotation()));
        }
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
