//! Which part of a draw is being made, where one record cannot make it all.

use mgpipe_core::state::{RenderState, Switches};

/// The part of a draw that is being made. The default is all of it.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Piece {
    pub instance: u32,
    /// Which of a multiple draw's ranges it is in, and which primitive of that.
    pub range: u32,
    pub primitive: u32,
    /// The only sample that it writes.
    pub sample: Option<u8>,
    /// It is made only for transform feedback and for the counts of primitives.
    pub is_discarded: bool,
}

impl Piece {
    #[cold]
    pub fn adjust(&self, state: &mut RenderState) {
        state.masked_samples |= self.sample.map_or(0, |sample| !(1 << sample));
        if self.is_discarded {
            state.switches |= Switches::RASTERIZER_DISCARD;
        }
    }
}
