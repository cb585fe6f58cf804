//! Transform feedback. A capture stops with its pass or its pipeline, and resumes from saved positions.

use crate::{
    Vulkan,
    record::{Capture, Place, Storage, Usage},
};
use ash::vk;
use mgpipe_backend::Result;
use mgpipe_core::{Handle, kind, limits::FEEDBACK_BUFFERS, resource::BufferRange};

pub(crate) struct Feedback {
    ranges: [BufferRange; FEEDBACK_BUFFERS],
    /// Holds how far each range is filled.
    pub counters: Storage,
    has_started: bool,
}

impl Vulkan {
    pub(crate) fn add_feedback(&mut self, handle: Handle<kind::Feedback>, to: &[BufferRange]) -> Result {
        let ranges = std::array::from_fn(|index| to.get(index).copied().unwrap_or_default());
        let counters = self.recorder.queue.take_storage(4 * FEEDBACK_BUFFERS as u32, Place::Device)?;
        self.feedbacks.insert(handle, Feedback { ranges, counters, has_started: false });
        Ok(())
    }

    pub(crate) fn remove_feedback(&mut self, handle: Handle<kind::Feedback>) {
        if let Some(feedback) = self.feedbacks.remove(handle) {
            self.recorder.queue.release(feedback.counters);
        }
    }

    /// Readies a capture's buffers for the open pass. Gives `false` if the draw needs a new one.
    pub(super) fn claim_feedback(&mut self, handle: Handle<kind::Feedback>, insist: bool) -> bool {
        let ranges = self.feedbacks[handle].ranges;
        let mut used = ranges.iter().enumerate().filter(|(_, range)| !range.buffer.is_null());
        self.recorder.claim_storage(&mut self.feedbacks[handle].counters, Usage::FEEDBACK_COUNTER, insist)
            && used.all(|(index, &range)| {
                let is_repeat = ranges[..index].iter().any(|earlier| earlier.buffer == range.buffer);
                self.claim_range(range, Usage::FEEDBACK, insist || is_repeat).is_some()
            })
    }

    /// Starts or resumes a claimed capture, once the pipeline is bound.
    pub(super) fn start_capture(&mut self, commands: vk::CommandBuffer, handle: Handle<kind::Feedback>) {
        let (feedback, functions) = (&mut self.feedbacks[handle], &self.device.feedback);
        let mut counters = [vk::Buffer::null(); FEEDBACK_BUFFERS];
        let mut count = 0;
        for (index, range) in (0..).zip(feedback.ranges).filter(|(_, range)| !range.buffer.is_null()) {
            let (buffer, offset, size) =
                (self.buffers[range.buffer].storage.raw, range.offset.into(), range.size.into());
            // SAFETY: feedback is not active, and the server has checked the range.
            unsafe { (functions.cmd_bind_transform_feedback_buffers_ext)(commands, index, 1, &buffer, &offset, &size) };
            counters[index as usize] = feedback.counters.raw;
            count = index + 1;
        }
        let resumed = if std::mem::replace(&mut feedback.has_started, true) { count } else { 0 };
        // SAFETY: the pass has begun with the capture's program bound, and both arrays are long enough.
        unsafe {
            (functions.cmd_begin_transform_feedback_ext)(
                commands,
                0,
                resumed,
                counters.as_ptr(),
                Capture::COUNTER_OFFSETS.as_ptr(),
            );
        }
        if let Some(pass) = &mut self.recorder.pass {
            pass.capture = Some(Capture { feedback: handle, counters });
        }
    }
}
