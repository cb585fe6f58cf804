//! Blits from one framebuffer's images to another's.

use mgpipe_core::limits::COLOR_ATTACHMENTS;
use mgpipe_core::resource::{Aspects, Filter, Rectangle};

use crate::emit::prelude::*;
use crate::emit::query::condition;
use crate::state::enable::Capability;
use crate::state::framebuffer::object::{DEPTH, aspect_at};
use crate::state::pixel::surface::{Block, Surface};
use crate::state::viewport::scissor;

/// The blits of one command: one for each draw buffer, and one for depth and stencil.
pub struct Blits {
    /// The source's, and the target's.
    corners: [[i32; 4]; 2],
    /// The draw framebuffer's.
    size: [u32; 2],
    filter: Filter,
    by_point: [Option<calls::Blit>; COLOR_ATTACHMENTS + 1],
}

impl Blits {
    pub fn new(corners: [[i32; 4]; 2], size: [u32; 2], filter: Filter) -> Self {
        Self { corners, size, filter, by_point: Default::default() }
    }

    /// `target` is at `point` of the draw framebuffer.
    pub fn add(&mut self, state: &GlState, source: &Surface, target: &Surface, point: usize) {
        // Depth and stencil are one image on each side, so they go together.
        let blit = self.by_point[point.min(DEPTH)].get_or_insert(calls::Blit {
            source_corners: self.corners[0],
            target_corners: self.corners[1],
            scissor: scissor(state, 0).clipped(self.size),
            filter: self.filter,
            aspects: Aspects::empty(),
            ..source.blit_to(Block::whole([0; 3]), target, [0, 0], state.enabled(Capability::FramebufferSrgb))
        });
        blit.aspects |= aspect_at(point);
        *blit = target.clamped(state, source, *blit);
    }

    pub fn send(&self, ctx: &mut Context) {
        condition::settle(ctx);
        if ctx.state.queries.discards {
            return;
        }
        for blit in self.by_point.iter().flatten().filter(|blit| !Rectangle::is_empty(blit.scissor)) {
            ctx.connection.pipe.blit(blit);
        }
    }
}
