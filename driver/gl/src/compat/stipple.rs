//! Stippled lines, which no device has. Fixed function's lines are cut into dashes here; a vertex shader's stay whole.

use std::array::from_fn;

use mgpipe_core::state::Topology;
use zerocopy::transmute;

use super::immediate::{self, Batch};
use super::lighting::ShadeModel;
use super::software::{self, Attributes};
use crate::draw::{Draw, Mode};
use crate::prelude::*;
use crate::state::enable::Capability;
use crate::vertex::{VertexArray, attribute};

/// A line that is longer than this on the screen is mostly off it, and stays whole.
const LONGEST: f32 = 65536.0;

pub fn applies(ctx: &Context, mode: Mode) -> bool {
    mode.row().list == Topology::Lines && ctx.compat.stipple.line.0 != u16::MAX && software::stands_in(ctx)
}

/// The point that lies `share` of the way along a line on the screen, whose ends have these clip-space w.
fn between([start, end]: &[Attributes; 2], [start_w, end_w]: [f32; 2], share: f32) -> Attributes {
    let share = share * start_w / (share * start_w + (1.0 - share) * end_w);
    from_fn(|index| {
        let [start, end]: [[f32; 4]; 2] = transmute!([start[index], end[index]]);
        from_fn(|part| (start[part] + (end[part] - start[part]) * share).to_bits())
    })
}

/// Adds a line's dashes. `counter` is the number of fragments since the pattern began.
fn add_dashes(ctx: &Context, batch: &mut Batch, ends: &[Attributes; 2], counter: &mut usize) {
    let [start, end] = ends.each_ref().map(|end| software::process_attributes(ctx, end).window(ctx));
    let length = (end[0] - start[0]).abs().max((end[1] - start[1]).abs());
    if !(start[3] > 0.0 && end[3] > 0.0 && length < LONGEST) {
        return ends.iter().for_each(|end| batch.push(end));
    }
    let ((pattern, factor), fragments) = (ctx.compat.stipple.line, length.round() as usize);
    let is_drawn = |at: usize| at < fragments && pattern >> ((*counter + at) / usize::from(factor) % 16) & 1 != 0;
    for edge in (0..=fragments).filter(|&at| is_drawn(at) != (at > 0 && is_drawn(at - 1))) {
        batch.push(&between(ends, [start[3], end[3]], edge as f32 / fragments as f32));
    }
    *counter += fragments;
}

pub fn draw(ctx: &mut Context, draw: &Draw) -> Result {
    let mut batch = Batch::new(Mode::Lines);
    batch.attributes |= ctx.vertices.bound.borrow().arrays().enabled & !(1 << attribute::POSITION);
    super::arrays::for_each_run(ctx, draw, |ctx, indices| {
        let mut counter = 0;
        draw.mode.split(indices, ctx.state.provokes_first, |line, provoking| {
            let mut ends = [0, 1].map(|end| software::element(ctx, line[end] as usize));
            if ctx.compat.lighting.shade_model == ShadeModel::Flat {
                for index in [attribute::COLOR, attribute::SECONDARY_COLOR, attribute::NORMAL] {
                    ends[1 - provoking][index] = ends[provoking][index];
                }
            }
            counter = if draw.mode.is_list() { 0 } else { counter };
            add_dashes(ctx, &mut batch, &ends, &mut counter);
        });
        Ok(())
    })?;
    batch.close_run();
    let mut array = VertexArray::default();
    batch.describe(&mut array, None, batch.values.as_ptr().expose_provenance());
    ctx.state.enables.set(Capability::LineStipple, false);
    let result = immediate::draw_from(ctx, &Object::new(0, array), batch.mode, &batch.runs);
    ctx.state.enables.set(Capability::LineStipple, true);
    result
}
