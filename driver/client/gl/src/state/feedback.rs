//! Transform feedback objects, and how far their operations have got.

use mgpipe_core::limits::FEEDBACK_BUFFERS;
use mgpipe_core::resource::BufferRange;
use mgpipe_core::state::{IndexType, Topology};

use super::buffer::Indexed;
use super::buffer::storage::Buffer;
use super::convert::FromGl;
use super::draw::Draw;
use super::draw::primitive::Mode;
use super::query::object::Query;
use super::query::target::STREAMS;
use crate::state::prelude::*;

/// From a begin to its end.
pub struct Operation {
    pub mode: Mode,
    pub program_name: u32,
    pub strides: [u32; FEEDBACK_BUFFERS],
    pub paused: bool,
    pub written: Written,
    pub capture: Option<Capture>,
}

/// How much an operation has written.
#[derive(Clone)]
pub struct Written {
    /// The vertices of each primitive.
    pub corners: usize,
    /// By stream, those that were counted here.
    pub vertices: [usize; STREAMS],
    /// By stream, the device's counts of primitives, where shaders decide how many there are.
    pub tallies: Vec<Object<Query>>,
}

pub struct Capture {
    pub feedback: Owned<kind::Feedback>,
    pub program: Owned<kind::Program>,
    pub buffers: [Option<Owned<kind::Buffer>>; FEEDBACK_BUFFERS],
}

#[derive(Default)]
pub struct Feedback {
    pub points: [Indexed; FEEDBACK_BUFFERS],
    pub operation: Option<Operation>,
    /// By the last operation that ended.
    pub written: Option<Written>,
}

impl Feedback {
    /// Takes a deleted buffer out.
    pub fn unbind(&mut self, buffer: &Object<Buffer>) {
        for point in self.points.iter_mut().filter(|point| point.buffer.as_ref() == Some(buffer)) {
            *point = Indexed::default();
        }
    }
}

pub struct State {
    pub names: Names<Feedback>,
    pub bound: Object<Feedback>,
    pub default: Object<Feedback>,
    /// Every object whose operation has begun and not ended.
    pub active: Vec<Object<Feedback>>,
    pub capturing: bool,
}

impl Default for State {
    fn default() -> Self {
        let default = Object::new(0, Feedback::default());
        Self { names: Names::default(), bound: default.clone(), default, active: Vec::new(), capturing: false }
    }
}

impl State {
    /// Whether the bound object's operation has begun and not ended.
    pub fn is_active(&self) -> bool {
        self.bound.borrow().operation.is_some()
    }

    /// Whether a draw may give these primitives: none are being captured, or these are.
    pub fn accepts(&self, primitive: Topology) -> bool {
        self.bound.borrow().operation.as_ref().is_none_or(|it| it.paused || it.mode.row().basic == primitive)
    }
}

/// Whether an operation is active and not paused.
#[inline]
pub fn is_capturing(state: &GlState) -> bool {
    state.feedback.capturing
}

impl Operation {
    /// What is left of each buffer, given the stream that it takes. Also how many more vertices fit in all the buffers
    /// of a stream, for the stream with most room.
    pub fn room(
        &self,
        points: &[Indexed; FEEDBACK_BUFFERS],
        streams: [u8; FEEDBACK_BUFFERS],
    ) -> ([BufferRange; FEEDBACK_BUFFERS], usize) {
        let (mut ranges, mut vertices) = ([BufferRange::default(); FEEDBACK_BUFFERS], [None; STREAMS]);
        for (index, &stride) in self.strides.iter().enumerate().filter(|(_, stride)| **stride > 0) {
            let (whole, stream) = (points[index].range(), usize::from(streams[index]));
            let used = (self.written.vertices[stream] * stride as usize).min(whole.size as usize) as u32;
            ranges[index] = match (whole.size - used) & !3 {
                0 if whole.size == 0 => return (ranges, 0),
                // Another stream may go on, and the pipe takes no empty range. No vertex fits in this one.
                0 => BufferRange { size: 1, ..whole },
                size => BufferRange { offset: whole.offset + used, size, ..whole },
            };
            let fitting = (ranges[index].size / stride) as usize;
            vertices[stream] = Some(fitting.min(vertices[stream].unwrap_or(usize::MAX)));
        }
        (ranges, vertices.into_iter().flatten().max().unwrap_or(usize::MAX))
    }

    /// ES's errors, before it had geometry shaders. There is `room` for so many vertices.
    pub fn check(&self, state: &GlState, draw: &Draw, primitives: usize, room: usize) -> Result {
        if state.api == Api::Es && !state.has(ES_3_2) {
            let is_simple = draw.mode == self.mode && draw.index_type == IndexType::None;
            require(is_simple, InvalidOperation("ES captures only unindexed draws of the operation's own mode"))?;
            require(primitives <= room / self.written.corners, InvalidOperation("the feedback buffers are too small"))?;
        }
        Ok(())
    }
}

impl FromGl<u32> for Object<Feedback> {
    fn from_gl(state: &GlState, name: u32) -> Result<Self> {
        let default = || (name == 0).then(|| state.feedback.default.clone());
        state.feedback.names.get(name).or_else(default).ok_or(InvalidOperation("no transform feedback has this name"))
    }
}
