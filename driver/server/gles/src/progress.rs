//! Flush serials, as host fences.

use crate::{
    gl,
    host::{Fence, Gl},
};
use mgpipe_backend::{Failure, Result};
use std::{collections::VecDeque, time::Duration};

#[derive(Default)]
pub struct Progress {
    /// Oldest first.
    unfinished: VecDeque<(u64, Fence)>,
    pub submitted: u64,
    pub finished: u64,
}

impl Progress {
    pub fn flush(&mut self, gl: &Gl, serial: u64) {
        self.unfinished.push_back((serial, gl.FenceSync(gl::SYNC_GPU_COMMANDS_COMPLETE, 0)));
        self.submitted = serial;
        gl.Flush();
    }

    /// The serial of the latest finished flush, after waiting up to `timeout` for the oldest unfinished one.
    pub fn poll(&mut self, gl: &Gl, timeout: Duration) -> Result<u64> {
        let mut nanoseconds = timeout.as_nanos().try_into().unwrap_or(u64::MAX);
        while let Some(&(serial, fence)) = self.unfinished.front() {
            match gl.ClientWaitSync(fence, 0, std::mem::take(&mut nanoseconds)) {
                gl::ALREADY_SIGNALED | gl::CONDITION_SATISFIED => gl.DeleteSync(fence),
                gl::TIMEOUT_EXPIRED => break,
                _ => return Err(Failure::DeviceLost("waiting for a fence failed".into())),
            }
            self.finished = serial;
            self.unfinished.pop_front();
        }
        Ok(self.finished)
    }

    /// Makes the current context's later work wait for what any context has flushed.
    pub fn order_after_flushes(&self, gl: &Gl) {
        if let Some(&(_, fence)) = self.unfinished.back() {
            gl.WaitSync(fence, 0, gl::TIMEOUT_IGNORED);
        }
    }
}
