//! Transform feedback. A capture begins on the host at its first draw, and is paused for any draw without it.

use crate::{
    Gles,
    enums::ToGl,
    gl,
    host::{Gl, HostContext},
};
use mgpipe_backend::{Failure, Result};
use mgpipe_core::{Handle, kind, resource::BufferRange, state::Topology};

pub struct Feedback {
    topology: Topology,
    ranges: Box<[BufferRange]>,
    /// The host's object, and the context that owns it.
    begun: Option<(HostContext, u32)>,
}

impl Feedback {
    pub fn new(topology: Topology, ranges: &[BufferRange]) -> Self {
        Self { topology, ranges: ranges.into(), begun: None }
    }
}

impl Gles {
    #[inline]
    pub fn pause_feedback(&mut self) {
        if !std::mem::take(&mut self.context.shadow.feedback).is_null() {
            self.gl.PauseTransformFeedback();
            // Even a paused capture, while it is bound, stops a new program from naming what it captures.
            self.gl.BindTransformFeedback(gl::TRANSFORM_FEEDBACK, 0);
        }
    }

    /// Starts or resumes a capture. Its program is in use, and no other capture is running.
    pub fn resume_feedback(&mut self, handle: Handle<kind::Feedback>) -> Result {
        match self.feedbacks[handle].begun {
            Some((owner, _)) if owner != self.context.host => {
                return Err(Failure::unsupported("resuming a capture that another thread began"));
            }
            Some((_, name)) => {
                self.gl.BindTransformFeedback(gl::TRANSFORM_FEEDBACK, name);
                self.gl.ResumeTransformFeedback();
            }
            None => self.begin_feedback(handle)?,
        }
        self.context.shadow.feedback = handle;
        Ok(())
    }

    fn begin_feedback(&mut self, handle: Handle<kind::Feedback>) -> Result {
        let name = self.gl.generate(Gl::GenTransformFeedbacks);
        self.gl.BindTransformFeedback(gl::TRANSFORM_FEEDBACK, name);
        for (index, range) in self.feedbacks[handle].ranges.clone().into_iter().enumerate() {
            // The host takes only whole words.
            self.bind_range(gl::TRANSFORM_FEEDBACK_BUFFER, index, BufferRange { size: range.size & !3, ..range });
        }
        let begin = || self.gl.BeginTransformFeedback(self.feedbacks[handle].topology.gl());
        let outcome = self.gl.checked("a capture to these buffers", begin);
        outcome.inspect_err(|_| self.gl.delete(Gl::DeleteTransformFeedbacks, name))?;
        self.feedbacks[handle].begun = Some((self.context.host, name));
        Ok(())
    }

    pub fn delete_feedback(&mut self, handle: Handle<kind::Feedback>) {
        let begun = self.feedbacks.remove(handle).and_then(|feedback| feedback.begun);
        // One that another thread began goes with that thread's context.
        if let Some((_, name)) = begun.filter(|&(owner, _)| owner == self.context.host) {
            self.pause_feedback();
            self.gl.BindTransformFeedback(gl::TRANSFORM_FEEDBACK, name);
            self.gl.EndTransformFeedback();
            self.gl.delete(Gl::DeleteTransformFeedbacks, name);
        }
    }
}
