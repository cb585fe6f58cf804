//! Draws that depend on a count of samples which the device has yet to make.

use crate::{
    Vulkan,
    query::Samples,
    record::{Place, Usage},
    tally::Count,
};
use ash::vk;
use mgpipe_backend::Result;
use mgpipe_core::calls::SetCondition;

/// The condition of the draw at hand.
pub(crate) enum Condition {
    Prepared(SetCondition),
    /// It has begun in this command buffer.
    Begun(vk::CommandBuffer),
}

impl Vulkan {
    /// Has the device copy a query's count to where draws can test it. Says whether it can.
    pub(crate) fn prepare_condition(&mut self, condition: &SetCondition) -> Result<bool> {
        let (query, recorder) = (&mut self.queries[condition.query], &mut self.recorder);
        let Samples::One(slot, pass) = query.samples else { return Ok(false) };
        let is_in_pass = pass == recorder.pass_number;
        // A finished batch's queries are used again.
        if !self.device.has.conditional_rendering || query.batch <= recorder.queue.finished {
            return Ok(false);
        }
        if query.predicate.is_none() {
            if is_in_pass && !condition.waits {
                return Ok(false);
            } else if is_in_pass {
                recorder.split_pass()?;
            }
            let mut predicate = recorder.queue.take_storage(size_of::<u32>() as u32, Place::Device)?;
            match recorder.copy_query(slot, &mut predicate) {
                Ok(()) => query.predicate = Some(predicate),
                Err(failure) => {
                    recorder.queue.release(predicate);
                    return Err(failure);
                }
            }
        }
        self.condition = Some(Condition::Prepared(*condition));
        self.bound.note_paused();
        Ok(true)
    }

    /// Comes last before the draw, in the pass that has begun.
    pub(crate) fn start_condition(&mut self, commands: vk::CommandBuffer) {
        let Some(Condition::Prepared(condition)) = self.condition else { return };
        let Some(predicate) = &mut self.queries[condition.query].predicate else { return };
        self.recorder.claim_storage(predicate, Usage::PREDICATE, true);
        self.recorder.tally.add(Count::ConditionalDraws);
        let flags = if condition.is_inverted { vk::ConditionalRenderingFlagsEXT::INVERTED } else { Default::default() };
        let info = vk::ConditionalRenderingBeginInfoEXT::default().buffer(predicate.raw).flags(flags);
        // SAFETY: the extension is enabled, no condition is active, and the pass has claimed the buffer.
        unsafe { (self.device.conditional.cmd_begin_conditional_rendering_ext)(commands, &info) };
        self.condition = Some(Condition::Begun(commands));
    }

    pub(crate) fn stop_condition(&mut self) {
        if let Some(Condition::Begun(commands)) = self.condition.take() {
            // SAFETY: only the draw has been recorded since the condition began.
            unsafe { (self.device.conditional.cmd_end_conditional_rendering_ext)(commands) };
        }
    }
}
