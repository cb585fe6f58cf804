//! Transform feedback.

use crate::{
    Session,
    contexts::forget,
    fault::{Checked, decline_unless, ensure},
};
use mgpipe_backend::{Backend, Dirty};
use mgpipe_core::{
    Handle, calls::*, capabilities::Features, kind, limits::FEEDBACK_BUFFERS, resource::BufferRange, state::Topology,
};

pub(crate) struct Feedback {
    pub program: Handle<kind::Program>,
    pub topology: Topology,
    buffers: Vec<Handle<kind::Buffer>>,
}

impl Session {
    pub(crate) fn create_feedback(&mut self, call: &CreateFeedback, ranges: &[BufferRange]) -> Checked {
        let CreateFeedback { feedback, topology, .. } = *call;
        self.current.ensure_present()?;
        ensure!(
            matches!(topology, Topology::Points | Topology::Lines | Topology::Triangles),
            "{topology:?} cannot be captured"
        );
        ensure!(ranges.len() <= FEEDBACK_BUFFERS, "{} ranges are past the limit of {FEEDBACK_BUFFERS}", ranges.len());
        self.create(feedback, |session| {
            let program = session.current.context.state.program;
            session.check_capture(ranges)?;
            session.backend.create_feedback(call, program, ranges)?;
            let buffers: Vec<_> = ranges.iter().filter_map(|range| range.buffer.non_null()).collect();
            for &buffer in &buffers {
                session.objects.buffers.get_mut(buffer)?.dependents += 1;
            }
            session.objects.programs.get_mut(program)?.dependents += 1;
            Ok(Box::new(Feedback { program, topology, buffers }))
        })
    }

    pub(crate) fn bind_feedback(&mut self, call: &BindFeedback) -> Checked {
        self.current.change(Dirty::FEEDBACK)?.feedback = self.objects.feedbacks.bindable(call.feedback)?;
        Ok(())
    }

    pub(crate) fn destroy_feedback(&mut self, &DestroyFeedback { feedback: handle }: &DestroyFeedback) -> Checked {
        let Some(feedback) = self.objects.remove(handle)? else { return Ok(()) };
        for &buffer in &feedback.buffers {
            self.objects.buffers.get_mut(buffer)?.dependents -= 1;
        }
        self.objects.programs.get_mut(feedback.program)?.dependents -= 1;
        self.unbind(|context| forget(&mut context.state.feedback, handle, Dirty::FEEDBACK));
        self.backend.destroy_feedback(handle);
        Ok(())
    }

    fn check_capture(&self, ranges: &[BufferRange]) -> Checked {
        self.need(Features::TRANSFORM_FEEDBACK)?;
        let most = self.capabilities.limits.feedback_buffers;
        for (index, range) in (0..).zip(ranges).filter(|(_, range)| !range.buffer.is_null()) {
            self.check_range(range)?;
            ensure!(range.offset.is_multiple_of(4), "{range:?} does not start on a word");
            decline_unless!(range.size > 0, "range {index} is empty");
            decline_unless!(index < most, "range {index} is past the device's {most}");
        }
        let strides = self.bound_program()?.interface.feedback_strides;
        decline_unless!(strides != [0; FEEDBACK_BUFFERS], "the program captures nothing");
        for (index, stride) in strides.into_iter().enumerate() {
            let is_bound = ranges.get(index).is_some_and(|range| !range.buffer.is_null());
            decline_unless!(stride == 0 || is_bound, "the program captures to range {index}, which is missing");
        }
        Ok(())
    }
}
