//! Draws that the device cannot take as they are: client arrays and indices, modes, restart indices and provoking
//! conventions that it lacks, polygons that are not filled, and those whose primitives must be counted.

use std::ops::Range;

use mgpipe_core::state::{Assembly, DrawRange, IndexType, PolygonMode};
use zerocopy::IntoBytes;

use super::{bring_up_to_date, coverage, outline, pieces, send};
use crate::emit;
use crate::emit::prelude::*;
use crate::emit::query::statistics;
use crate::emit::{buffer, tracker, vertex};
use crate::state::draw::indices::{RESTART, read_indices, restart_index, span};
use crate::state::draw::native::{native_assembly, native_range, restarts_natively};
use crate::state::draw::polygon::{self, PolygonPass};
use crate::state::draw::primitive::{Mode, append_filled};
use crate::state::draw::{Draw, Scratch, set_primitive};
use crate::state::raster::device_provokes_first;
use crate::state::vertex::attribute;
use crate::state::vertex::feed::Extent;
use crate::state::{feedback, program, query};

/// What becomes of a draw's indices.
#[derive(Clone, Copy, PartialEq)]
enum Rewrite {
    /// They are only widened to 32 bits.
    Widen,
    /// They become a list of points, lines or triangles.
    List,
    /// They become the lines or points of polygons' edges.
    Outline(PolygonMode),
}

/// Brings the index buffer's contents here, for [`read_indices`]. It may wait.
pub fn fetch_indices(ctx: &mut Context, draw: &Draw) -> Result {
    let indices =
        ctx.state.vertices.bound.borrow().arrays().indices.clone().filter(|_| draw.index_type != IndexType::None);
    indices.map_or(Ok(()), |indices| buffer::download::fetch(ctx, &indices))
}

/// Appends one run's indices, rewritten.
fn rewrite(state: &GlState, draw: &Draw, how: Rewrite, base_vertex: i32, read: &[u32], written: &mut Vec<u32>) {
    if how == Rewrite::Widen {
        return written.extend_from_slice(read);
    }
    let is_flagged = polygon::has_edge_flags(state, draw.mode);
    let starts_edge = |vertex: u32| !is_flagged || polygon::edge_flag(state, vertex.wrapping_add_signed(base_vertex));
    let (wants_first, device_first) = (state.provokes_first, device_provokes_first(state));
    // With no flat values to keep, vertices stay in the order that transform feedback expects.
    let turned_first = if state.draws.rules.turns { device_first } else { wants_first };
    for run in read.split(|&index| index == RESTART) {
        if how == Rewrite::List && draw.mode.is_simple() && !(wants_first || turned_first) {
            draw.mode.append_list(written, run.len(), |place| run[place]);
            continue;
        }
        if keeps_adjacency(state, draw.mode) {
            draw.mode.split(run, wants_first, |vertices, provoking| {
                let (before, after) = vertices.split_at(if wants_first && vertices.len() == 6 { provoking } else { 0 });
                written.extend(after.iter().chain(before));
            });
            continue;
        }
        draw.mode.split_without_adjacency(run, wants_first, |vertices, provoking| {
            let edges = (0..vertices.len()).map(|start| [vertices[start], vertices[(start + 1) % vertices.len()]]);
            let edges = edges.filter(|edge| starts_edge(edge[0]));
            match how {
                Rewrite::Outline(PolygonMode::Line) => written.extend(edges.flatten()),
                Rewrite::Outline(_) => written.extend(edges.map(|edge| edge[0])),
                _ => append_filled(written, vertices, provoking, turned_first),
            }
        });
    }
}

fn keeps_adjacency(state: &GlState, mode: Mode) -> bool {
    mode.has_adjacency() && state.draws.rules.geometry.is_some()
}

/// `None` if the device can read the draw's indices, or it has none, as they stand.
fn choose_rewrite(state: &GlState, draw: &Draw) -> Option<Rewrite> {
    let restarts = restart_index(state, draw.index_type).is_some();
    let has_mode = draw.mode.row().native.is_some_and(|(_, needs)| state.can(needs));
    let shares_corners = matches!(draw.mode, Mode::TriangleStrip | Mode::TriangleFan | Mode::TriangleStripAdjacency);
    let turns = state.draws.rules.turns && draw.mode != Mode::Points || state.draws.rules.reorders && shares_corners;
    let is_split = (restarts || !draw.mode.is_list()) && pieces::needs_lists(state);
    if !has_mode || turns || is_split || restarts && !restarts_natively(state, draw.mode) {
        return Some(Rewrite::List);
    }
    let is_aligned = |count| draw.runs.iter().all(|run| native_range(draw.index_type, count, run).is_some());
    (!native_assembly(state, draw).is_some_and(|(_, count)| is_aligned(count))).then_some(Rewrite::Widen)
}

/// What a draw's runs add up to.
struct Survey {
    vertices: Option<Range<usize>>,
    primitives: usize,
    /// The indices that rewritten ones stand for, without any restarts that those drop.
    given: usize,
}

/// Fills the scratch with the draw's ranges and any rewritten indices. Indices are read only if `reads`.
fn survey(state: &GlState, draw: &Draw, how: Option<Rewrite>, reads: bool, scratch: &mut Scratch) -> Result<Survey> {
    let Scratch { read, written, ranges, .. } = scratch;
    let (mut all, index_count) =
        (Survey { vertices: None, primitives: 0, given: 0 }, native_assembly(state, draw).map_or(0, |it| it.1));
    written.clear();
    ranges.clear();
    for run in draw.runs {
        let mut vertices = run.start..run.start.saturating_add(run.count as usize);
        if reads {
            read_indices(state, draw.index_type, run, read)?;
            vertices = span(read, run.base_vertex);
        }
        all.primitives += match restart_index(state, draw.index_type).filter(|_| reads) {
            Some(_) => read.split(|&index| index == RESTART).map(|part| draw.mode.basic_primitives(part.len())).sum(),
            None => draw.mode.basic_primitives(run.count as usize),
        };
        if !vertices.is_empty() {
            let so_far = all.vertices.take().unwrap_or(vertices.clone());
            all.vertices = Some(so_far.start.min(vertices.start)..so_far.end.max(vertices.end));
        }
        let Some(how) = how else {
            ranges.extend(native_range(draw.index_type, index_count, run));
            continue;
        };
        let first = written.len() as u32;
        all.given += if how == Rewrite::Widen { read.len() } else { read.iter().filter(|&&it| it != RESTART).count() };
        rewrite(state, draw, how, run.base_vertex, read, written);
        let count = written.len() as u32 - first;
        // A program may ask which run it is in, and which primitive of that.
        let joins = how != Rewrite::Widen && !(pieces::needs_lists(state) || program::is_in_use(state));
        match ranges.last_mut() {
            Some(last) if joins && last.base_vertex == run.base_vertex => last.count += count,
            _ => ranges.push(DrawRange { first, count, base_vertex: run.base_vertex }),
        }
    }
    Ok(all)
}

/// Sends rewritten indices, and says how to draw from them.
fn stream_indices(ctx: &mut Context, draw: &Draw, how: Rewrite, scratch: &mut Scratch) -> Result<Assembly> {
    let bytes = scratch.written.as_bytes();
    scratch.stream.reserve(&mut ctx.connection, 0, bytes.len().next_multiple_of(vertex::stream::ALIGNMENT))?;
    let first = scratch.stream.append(&mut ctx.connection, bytes) / IndexType::U32.bytes();
    scratch.ranges.iter_mut().for_each(|range| range.first += first);
    let topology = match (how, draw.mode.row().native) {
        (Rewrite::Widen, Some((topology, _))) => topology,
        (Rewrite::Outline(mode), _) => polygon::rasterized(mode),
        _ if !keeps_adjacency(&ctx.state, draw.mode) => draw.mode.row().basic,
        _ => draw.mode.row().list,
    };
    let restart = how == Rewrite::Widen && restart_index(&ctx.state, draw.index_type).is_some();
    let index_buffer = scratch.stream.handle();
    Ok(Assembly { index_buffer, topology, index_type: IndexType::U32, restart, ..Default::default() })
}

/// The vertices from the least to the greatest that an indexed draw names. It may wait.
pub fn indexed_vertices(ctx: &mut Context, draw: &Draw) -> Result<Range<usize>> {
    fetch_indices(ctx, draw)?;
    let mut scratch = std::mem::take(&mut ctx.state.draws.scratch);
    let survey = survey(&ctx.state, draw, None, true, &mut scratch);
    ctx.state.draws.scratch = scratch;
    Ok(survey?.vertices.unwrap_or_default())
}

fn draw_pass(ctx: &mut Context, draw: &Draw, outline: Option<PolygonMode>, scratch: &mut Scratch) -> Result {
    let Some(inputs) = ctx.state.draws.rules.inputs else { return Ok(()) };
    let is_fed = !ctx.state.dirty.contains(Dirty::VERTICES) || vertex::feed::bind(ctx, inputs)?;
    let how = outline.map(Rewrite::Outline).or_else(|| choose_rewrite(&ctx.state, draw));
    let counts = feedback::is_capturing(&ctx.state) || query::counts_primitives(&ctx.state);
    let scans = !is_fed
        || coverage::reads_indices(&ctx.state)
        || counts && restart_index(&ctx.state, draw.index_type).is_some();
    let reads = how.is_some() || scans && draw.index_type != IndexType::None;
    if reads {
        fetch_indices(ctx, draw)?;
        if outline.is_some() && polygon::has_edge_flags(&ctx.state, draw.mode) {
            vertex::feed::fetch(ctx, 1 << attribute::EDGE_FLAG)?;
        }
        tracker::activate(ctx);
    }
    let Survey { vertices: Some(vertices), primitives: primitives @ 1.., given } =
        survey(&ctx.state, draw, how, reads, scratch)?
    else {
        return Ok(());
    };
    let first_instance = draw.first_instance as usize;
    let extent = Extent { vertices, instances: first_instance..first_instance + draw.instances as usize };
    let primitives = primitives.saturating_mul(draw.instances as usize);
    emit::feedback::capture(ctx, draw, primitives, ctx.state.draws.rules.amplifies())?;
    if !ctx.state.draws.rules.amplifies() {
        query::count_primitives(&ctx.state, primitives);
    }
    if how.is_some() {
        statistics::discount_rewrite(&ctx.state, [given, scratch.written.len()], draw.instances);
    }
    if !is_fed {
        vertex::feed::bind_streamed(ctx, &extent)?;
    }
    let assembly = match how {
        Some(_) if scratch.written.is_empty() => None,
        Some(how) => Some(stream_indices(ctx, draw, how, scratch)?),
        None => native_assembly(&ctx.state, draw).map(|native| native.0),
    };
    if let Some(assembly) = assembly.filter(|_| ctx.state.draws.postprocess.is_recording()) {
        send(ctx, draw, assembly, &scratch.ranges)?;
    } else if let Some(assembly) = assembly {
        coverage::draw(ctx, draw, assembly, &scratch.ranges)?;
    }
    Ok(())
}

fn with_scratch(ctx: &mut Context, work: impl FnOnce(&mut Context, &mut Scratch) -> Result) -> Result {
    let mut scratch = std::mem::take(&mut ctx.state.draws.scratch);
    let result = work(ctx, &mut scratch);
    ctx.state.draws.scratch = scratch;
    result
}

/// Draws with whatever state the server has.
pub fn draw_as_bound(ctx: &mut Context, draw: &Draw) -> Result {
    with_scratch(ctx, |ctx, scratch| draw_pass(ctx, draw, None, scratch))
}

pub fn draw(ctx: &mut Context, draw: &Draw) -> Result {
    for pass in polygon::passes(&ctx.state, ctx.state.draws.rules.output_primitive(draw.mode)).into_iter().flatten() {
        let is_filled = pass.mode == PolygonMode::Fill;
        let by_indices = !is_filled && !outline::suits_device(&ctx.state, draw);
        // The render state must still know of patches.
        let keeps_primitive = is_filled || draw.mode == Mode::Patches;
        set_primitive(
            &mut ctx.state,
            if keeps_primitive { draw.mode.row().basic } else { polygon::rasterized(pass.mode) },
        );
        let device_pass = if by_indices { PolygonPass::default() } else { pass };
        ctx.state.dirty.update(Dirty::RENDER_STATE | Dirty::PROGRAM, &mut ctx.state.draws.polygon_pass, device_pass);
        bring_up_to_date(ctx)?;
        with_scratch(ctx, |ctx, scratch| draw_pass(ctx, draw, by_indices.then_some(pass.mode), scratch))?;
    }
    Ok(())
}
