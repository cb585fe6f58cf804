//! What the emitters must know while a draw is post-processed on the CPU.

use std::cell::OnceCell;
use std::rc::Rc;

use mgpipe_glsl::{Record, Split};

use crate::state::prelude::*;

/// The layer and the viewport that some replayed primitives chose. Both exist.
#[derive(Clone, Copy, PartialEq)]
pub struct Destination {
    pub layer: u16,
    pub viewport: usize,
}

#[derive(Default)]
pub struct State {
    /// Which half of the program the draw at hand runs.
    pub split: Split,
    /// What is bound in place of all layers and viewports, for a replay that cannot choose among them.
    pub destination: Option<Destination>,
    /// The value of `gl_RecordWindow`.
    pub window: [u32; 4],
    /// The value of `gl_ReplayedVectors`.
    pub replayed_vectors: Vec<[u32; 4]>,
    pub fixed_function: OnceCell<Rc<Record>>,
    /// Where the device records, and its size.
    pub buffer: Option<(Owned<kind::Buffer>, usize)>,
}

impl State {
    #[inline]
    pub fn is_recording(&self) -> bool {
        matches!(self.split, Split::Record(_))
    }

    /// Which of GL's viewports the device has at this index.
    pub fn viewport(&self, index: usize) -> usize {
        self.destination.map_or(index, |destination| destination.viewport)
    }

    pub fn replayed_vector(&self, index: usize) -> [u32; 4] {
        self.replayed_vectors.get(index).copied().unwrap_or_default()
    }
}

pub fn set_split(state: &mut GlState, split: Split) {
    state.dirty.update(Dirty::PROGRAM | Dirty::CHECKS, &mut state.draws.postprocess.split, split);
}

pub fn set_destination(state: &mut GlState, destination: Option<Destination>) {
    let dependents = Dirty::FRAMEBUFFER | Dirty::VIEWPORTS | Dirty::SCISSORS | Dirty::BUILT_INS;
    state.dirty.update(dependents, &mut state.draws.postprocess.destination, destination);
}
