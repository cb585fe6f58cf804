//! Draws whose fragment shader reads copies of the draw buffers.
//!
//! A copy knows nothing of what a draw has written so far. So where the order matters, each primitive is a draw of its
//! own, after a fresh copy. Those that shaders make are first brought here by [`postprocess`](super::postprocess).
//! A device that cannot shade samples one by one also draws once for each sample.

use mgpipe_core::limits::DRAW_RANGES;
use mgpipe_core::resource::Rectangle;
use mgpipe_core::state::{DrawRange, Topology};
use mgpipe_glsl::ColorOutputs;

use super::target_copy;
use crate::emit::prelude::*;
use crate::emit::vertex::feed;
use crate::emit::{query, tracker};
use crate::state::draw::pieces::Piece;
use crate::state::{feedback, program};

/// What the shader does, if that keeps a draw from being one record.
#[inline]
pub fn outputs(state: &GlState) -> Option<ColorOutputs> {
    let outputs = &state.draws.color_outputs.as_ref()?.shader;
    let is_needed = outputs.targets_read().next().is_some() || outputs.sample_passes() > 1;
    (is_needed && !state.draws.postprocess.is_recording()).then_some(*outputs)
}

/// Whether draws must be lists without restarts, to be taken apart.
pub fn needs_lists(state: &GlState) -> bool {
    outputs(state).is_some_and(|outputs| outputs.is_ordered())
}

fn choose(ctx: &mut Context, piece: Piece) -> Result {
    const AFFECTED: Dirty = Dirty::BUILT_INS.union(Dirty::RENDER_STATE);
    ctx.state.dirty.update(AFFECTED, &mut ctx.state.draws.piece, piece);
    tracker::push(ctx, AFFECTED)
}

fn send_whole(ctx: &mut Context, call: &calls::Draw, ranges: &[DrawRange]) {
    ranges.chunks(DRAW_RANGES).for_each(|ranges| ctx.connection.pipe.draw(call, ranges));
}

/// Sends a draw whose state has been pushed, and whose vertices are those of the bound array.
pub fn send(ctx: &mut Context, call: &calls::Draw, ranges: &[DrawRange]) -> Result {
    send_within(ctx, call, ranges, None)
}

/// As [`send`]. `disjoint` holds the whole draw, if it is known that none of its primitives overlap.
pub fn send_within(ctx: &mut Context, call: &calls::Draw, ranges: &[DrawRange], disjoint: Option<Rectangle>) -> Result {
    let Some(outputs) = outputs(&ctx.state) else {
        send_whole(ctx, call, ranges);
        return Ok(());
    };
    let Some(&program) = program::interface(&ctx.state) else { return Ok(()) };
    let (is_split, bounds) = (outputs.is_ordered() && disjoint.is_none(), disjoint.unwrap_or(Rectangle::EVERYTHING));
    let passes = Passes {
        updates: target_copy::bind(ctx, &outputs, program.first_copy_slot.into(), bounds)?,
        samples: outputs.sample_passes(),
    };
    let draw = |ctx: &mut Context| match is_split {
        true => send_each_primitive(ctx, call, ranges, &passes),
        false => passes.send(ctx, Piece::default(), call, ranges),
    };
    let outcome =
        if passes.samples > 1 && (feedback::is_capturing(&ctx.state) || ctx.state.queries.device_counts_primitives()) {
            choose(ctx, Piece { is_discarded: true, ..Piece::default() }).and_then(|()| {
                send_whole(ctx, call, ranges);
                tracker::bind_feedback(ctx, Handle::NULL);
                query::without_counting_primitives(ctx, draw)
            })
        } else {
            draw(ctx)
        };
    choose(ctx, Piece::default()).and(outcome)
}

/// What it takes to draw primitives that do not overlap.
struct Passes {
    updates: Vec<calls::CopyTexture>,
    samples: u8,
}

impl Passes {
    fn send(&self, ctx: &mut Context, piece: Piece, call: &calls::Draw, ranges: &[DrawRange]) -> Result {
        self.updates.iter().for_each(|update| ctx.connection.pipe.copy_texture(update));
        ctx.connection.pipe.count("fallback.draw_buffer_copies", self.updates.len() as u64);
        for sample in 0..self.samples {
            choose(ctx, Piece { sample: (self.samples > 1).then_some(sample), ..piece })?;
            send_whole(ctx, call, ranges);
        }
        Ok(())
    }
}

fn send_each_primitive(ctx: &mut Context, call: &calls::Draw, ranges: &[DrawRange], passes: &Passes) -> Result {
    let corners = match call.assembly.topology {
        Topology::Points => 1,
        Topology::Lines => 2,
        Topology::LinesAdjacency => 4,
        Topology::TrianglesAdjacency => 6,
        _ => 3,
    };
    let single = calls::Draw { instances: 1, ..*call };
    for (range, whole) in (0..).zip(ranges) {
        for instance in 0..call.instances {
            if call.instances > 1 {
                feed::skip_instances(ctx, instance);
            }
            for primitive in 0..whole.count / corners {
                let part = DrawRange { first: whole.first + primitive * corners, count: corners, ..*whole };
                passes.send(ctx, Piece { instance, range, primitive, ..Piece::default() }, &single, &[part])?;
            }
        }
    }
    Ok(())
}
