//! Draws that the device cannot take as they are: client arrays and indices, modes, restart indices and provoking
//! conventions that it lacks, polygons that are not filled, and those whose primitives must be counted.

use std::ops::Range;

use mgpipe_core::limits::BUFFER_BYTES;
use mgpipe_core::state::{Assembly, DrawRange, IndexType, PolygonMode, Topology};
use zerocopy::IntoBytes;

use super::primitive::append_filled;
use super::{Draw, Mode, Run, bring_up_to_date, coverage, native_assembly, native_range, restart_index, set_primitive};
use crate::buffer::{Buffer, persistent};
use crate::compat::{self, software};
use crate::prelude::*;
use crate::state::enable::Capability;
use crate::state::raster::Faces;
use crate::state::render::{PolygonPass, device_provokes_first};
use crate::vertex::feed::{self, Extent};
use crate::vertex::stream::Stream;
use crate::vertex::{self, attribute};
use crate::{buffer, feedback, query, tracker};

/// Among indices that have been read, the one that ends a primitive.
pub const RESTART: u32 = u32::MAX;

/// Kept between draws, so that a steady frame allocates nothing.
#[derive(Default)]
pub struct Scratch {
    /// One run's indices.
    read: Vec<u32>,
    /// All runs' indices, as the device will get them.
    written: Vec<u32>,
    ranges: Vec<DrawRange>,
    stream: Stream,
}

/// What becomes of a draw's indices.
#[derive(Clone, Copy, PartialEq)]
enum Rewrite {
    /// They are only widened to 32 bits.
    Widen,
    /// They become a list of points, lines or triangles.
    List,
    /// They become the lines or points of polygons' edges.
    Outline(PolygonPass),
}

/// Brings the index buffer's contents here, for [`read_indices`]. It may wait.
pub fn fetch_indices(ctx: &mut Context, draw: &Draw) -> Result {
    let indices = ctx.vertices.bound.borrow().arrays().indices.clone().filter(|_| draw.index_type != IndexType::None);
    indices.map_or(Ok(()), |indices| buffer::storage::fetch(ctx, &indices))
}

/// Replaces `indices` with a run's, of which some may be [`RESTART`]. The base vertex is not added.
pub fn read_indices(ctx: &Context, index_type: IndexType, run: &Run, indices: &mut Vec<u32>) -> Result {
    indices.clear();
    let fits = run.count <= BUFFER_BYTES / 16 && indices.try_reserve(run.count as usize).is_ok();
    require(fits, OutOfMemory("the draw has too many vertices to rewrite"))?;
    let (array, length) = (ctx.vertices.bound.borrow(), (run.count * index_type.bytes()) as usize);
    let buffer = array.arrays().indices.as_ref().map(Object::borrow);
    let bytes = match buffer.as_ref().map(|buffer| buffer.bytes().and_then(|all| all.get(run.start..)).unwrap_or(&[])) {
        Some(rest) => &rest[..length.min(rest.len())],
        None => feed::client_memory(run.start, length),
    };
    match index_type {
        IndexType::None => indices.extend(run.start as u32..run.start as u32 + run.count),
        IndexType::U8 => indices.extend(bytes.iter().map(|&index| u32::from(index))),
        IndexType::U16 => indices.extend(bytes.as_chunks().0.iter().map(|&index| u32::from(u16::from_ne_bytes(index)))),
        IndexType::U32 => indices.extend(bytes.as_chunks().0.iter().map(|&index| u32::from_ne_bytes(index))),
    }
    if let Some(restart) = restart_index(ctx, index_type) {
        indices.iter_mut().filter(|index| **index == restart).for_each(|index| *index = RESTART);
    }
    Ok(())
}

/// The vertices from the least to the greatest that these indices name.
fn span(indices: &[u32], base_vertex: i32) -> Range<usize> {
    // Adding one takes the restart index out of the way of the maximum, and keeps the loop free of branches.
    let (least, end) =
        indices.iter().fold((RESTART, 0), |(least, end), &it| (it.min(least), it.wrapping_add(1).max(end)));
    let shift = |index: u32| (i64::from(index) + i64::from(base_vertex)).max(0) as usize;
    shift(least)..shift(end)
}

fn has_edge_flags(ctx: &Context, mode: Mode) -> bool {
    let has_array = ctx.vertices.bound.borrow().arrays().enabled >> attribute::EDGE_FLAG & 1 != 0;
    let hides_edges = has_array || ctx.vertices.current.floats(attribute::EDGE_FLAG)[0] == 0.0;
    hides_edges && matches!(mode, Mode::Triangles | Mode::Quads | Mode::Polygon)
}

fn depends_on_facing(ctx: &Context, pass: PolygonPass) -> bool {
    pass.skipped.is_some() || ctx.enabled(Capability::CullFace)
}

/// Whether a polygon faces the way that a pass draws.
fn is_in_pass(ctx: &Context, pass: PolygonPass, vertices: &[u32], base_vertex: i32) -> bool {
    if !depends_on_facing(ctx, pass) {
        return true;
    }
    let process = |index: &u32| software::process_element(ctx, index.wrapping_add_signed(base_vertex) as usize);
    let side = software::visible_side(ctx, &software::clip(ctx, vertices.iter().map(process).collect()));
    side.is_some_and(|side| pass.skipped.is_none_or(|skipped| !skipped.sides().contains(&side)))
}

/// Appends one run's indices, rewritten.
fn rewrite(ctx: &Context, draw: &Draw, how: Rewrite, base_vertex: i32, read: &[u32], written: &mut Vec<u32>) {
    if how == Rewrite::Widen {
        return written.extend_from_slice(read);
    }
    let (array, flagged) = (ctx.vertices.bound.borrow(), has_edge_flags(ctx, draw.mode));
    let starts_edge = |vertex: u32| {
        let array = array.arrays().source_of(attribute::EDGE_FLAG).map(|source| (array.arrays(), source));
        let index = vertex.wrapping_add_signed(base_vertex) as usize;
        !flagged || array.is_some_and(|(arrays, source)| feed::element(arrays, source, index)[0] != 0)
    };
    let (wants_first, device_first) = (ctx.state.provokes_first, device_provokes_first(ctx));
    // With no flat values to keep, vertices stay in the order that transform feedback expects.
    let turned_first = if ctx.draws.rules.turns { device_first } else { wants_first };
    for run in read.split(|&index| index == RESTART) {
        draw.mode.split(run, wants_first, |vertices, provoking| {
            if matches!(how, Rewrite::Outline(pass) if !is_in_pass(ctx, pass, vertices, base_vertex)) {
                return;
            }
            let edges = (0..vertices.len()).map(|start| [vertices[start], vertices[(start + 1) % vertices.len()]]);
            let edges = edges.filter(|edge| starts_edge(edge[0]));
            match how {
                Rewrite::Outline(PolygonPass { mode: PolygonMode::Line, .. }) => written.extend(edges.flatten()),
                Rewrite::Outline(_) => written.extend(edges.map(|edge| edge[0])),
                _ if draw.mode.has_adjacency() => written.extend_from_slice(vertices),
                _ => append_filled(written, vertices, provoking, turned_first),
            }
        });
    }
}

/// `None` if the device can read the draw's indices, or it has none, as they stand.
fn choose_rewrite(ctx: &Context, draw: &Draw) -> Option<Rewrite> {
    let restarts = restart_index(ctx, draw.index_type).is_some();
    let has_mode = draw.mode.row().native.is_some_and(|(_, needs)| ctx.can(needs));
    let turns = ctx.draws.rules.turns && draw.mode != Mode::Points && !draw.mode.has_adjacency();
    if !has_mode || turns || restarts && !super::restarts_natively(ctx, draw.mode) {
        return Some(Rewrite::List);
    }
    let is_aligned = |count| draw.runs.iter().all(|run| native_range(draw.index_type, count, run).is_some());
    (!native_assembly(ctx, draw).is_some_and(|(_, count)| is_aligned(count))).then_some(Rewrite::Widen)
}

/// What a draw's runs add up to.
struct Survey {
    vertices: Option<Range<usize>>,
    primitives: usize,
}

/// Fills the scratch with the draw's ranges and any rewritten indices. Indices are read only if `reads`.
fn survey(ctx: &Context, draw: &Draw, how: Option<Rewrite>, reads: bool, scratch: &mut Scratch) -> Result<Survey> {
    let Scratch { read, written, ranges, .. } = scratch;
    let (mut all, index_count) =
        (Survey { vertices: None, primitives: 0 }, native_assembly(ctx, draw).map_or(0, |it| it.1));
    written.clear();
    ranges.clear();
    for run in draw.runs {
        let mut vertices = run.start..run.start.saturating_add(run.count as usize);
        if reads {
            read_indices(ctx, draw.index_type, run, read)?;
            vertices = span(read, run.base_vertex);
        }
        all.primitives += match restart_index(ctx, draw.index_type).filter(|_| reads) {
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
        rewrite(ctx, draw, how, run.base_vertex, read, written);
        let count = written.len() as u32 - first;
        match ranges.last_mut() {
            Some(last) if how != Rewrite::Widen && last.base_vertex == run.base_vertex => last.count += count,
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
        (Rewrite::Outline(pass), _) => rasterized(pass.mode),
        _ => draw.mode.row().list,
    };
    let restart = how == Rewrite::Widen && restart_index(ctx, draw.index_type).is_some();
    let index_buffer = scratch.stream.handle();
    Ok(Assembly { index_buffer, topology, index_type: IndexType::U32, restart, ..Default::default() })
}

/// Sends what the application has changed, through persistent maps, of all that a draw reads.
fn send_mapped_changes(ctx: &mut Context, draw: &Draw, extent: &Extent) {
    persistent::send_to_shaders(ctx);
    let array = ctx.vertices.bound.borrow();
    let mut send = |buffer: &Option<Object<Buffer>>, start: usize, length: usize| {
        let range = start..start.saturating_add(length);
        buffer.iter().for_each(|it| persistent::send_changes(&mut ctx.connection, &mut it.borrow_mut(), range.clone()));
    };
    for run in draw.runs {
        send(&array.arrays().indices, run.start, run.count as usize * draw.index_type.bytes() as usize);
    }
    for index in crate::bits(array.arrays().enabled) {
        let (attribute, binding) = (array.arrays().attributes[index], array.arrays().binding_of(index));
        let (elements, stride) = (extent.elements(binding.divisor), binding.stride as usize);
        let start = binding.offset.saturating_add(elements.start * stride + usize::from(attribute.relative_offset));
        send(&binding.buffer, start, elements.len().saturating_sub(1) * stride + attribute.format.bytes() as usize);
    }
}

fn draw_pass(ctx: &mut Context, draw: &Draw, outline: Option<PolygonPass>, scratch: &mut Scratch) -> Result {
    let Some(inputs) = ctx.draws.rules.inputs else { return Ok(()) };
    let is_fed = !ctx.dirty.contains(Dirty::VERTICES) || feed::bind(ctx, inputs)?;
    let how = outline.map(Rewrite::Outline).or_else(|| choose_rewrite(ctx, draw));
    let counts = feedback::is_capturing(ctx) || query::counts_primitives(ctx);
    let watches = persistent::exist(ctx);
    let scans =
        !is_fed || watches || coverage::reads_indices(ctx) || counts && restart_index(ctx, draw.index_type).is_some();
    let reads = how.is_some() || scans && draw.index_type != IndexType::None;
    if reads {
        fetch_indices(ctx, draw)?;
        if outline.is_some() && ctx.has(COMPAT) {
            compat::arrays::fetch_enabled(ctx)?;
        }
        tracker::take_turn(ctx);
    }
    let Survey { vertices: Some(vertices), primitives: primitives @ 1.. } = survey(ctx, draw, how, reads, scratch)?
    else {
        return Ok(());
    };
    let first_instance = draw.first_instance as usize;
    let extent = Extent { vertices, instances: first_instance..first_instance + draw.instances as usize };
    if watches {
        send_mapped_changes(ctx, draw, &extent);
    }
    let primitives = primitives.saturating_mul(draw.instances as usize);
    feedback::capture(ctx, draw, primitives, ctx.draws.rules.amplifies())?;
    query::count_primitives(ctx, primitives);
    if !is_fed {
        feed::bind_streamed(ctx, &extent)?;
    }
    let assembly = match how {
        Some(_) if scratch.written.is_empty() => None,
        Some(how) => Some(stream_indices(ctx, draw, how, scratch)?),
        None => native_assembly(ctx, draw).map(|native| native.0),
    };
    if let Some(assembly) = assembly {
        crate::state::blending::copy_target(ctx)?;
        coverage::draw(ctx, draw, assembly, &scratch.ranges)?;
    }
    Ok(())
}

fn rasterized(mode: PolygonMode) -> Topology {
    match mode {
        PolygonMode::Fill => Topology::Triangles,
        PolygonMode::Line => Topology::Lines,
        PolygonMode::Point => Topology::Points,
    }
}

/// One pass, or one for each facing where they are drawn differently.
fn passes(ctx: &Context, primitive: Topology) -> [Option<PolygonPass>; 2] {
    let pass = |mode, skipped| Some(PolygonPass { mode, skipped });
    let culled = ctx.enabled(Capability::CullFace).then_some(ctx.state.polygon.culled);
    match (ctx.state.polygon.modes, culled) {
        _ if primitive != Topology::Triangles => [pass(PolygonMode::Fill, None), None],
        // A capture takes each triangle once, so there can be only one pass.
        ([front, back], _) if feedback::is_capturing(ctx) => {
            [pass(if front == back { front } else { PolygonMode::Fill }, None), None]
        }
        (_, Some(Faces::Both)) => [pass(PolygonMode::Fill, None), None],
        ([mode, _], Some(Faces::Back)) | ([_, mode], Some(Faces::Front)) => [pass(mode, None), None],
        ([front, back], None) if front == back => [pass(front, None), None],
        ([front, back], None) => [pass(front, Some(Faces::Back)), pass(back, Some(Faces::Front))],
    }
}

/// Edges that are found here become lines, which have no facing and are no triangles to capture or to a shader.
fn can_outline_here(ctx: &Context, draw: &Draw, pass: PolygonPass) -> bool {
    let needs_facing = ctx.draws.rules.reads_facing || depends_on_facing(ctx, pass) && !software::stands_in(ctx);
    !(needs_facing || ctx.draws.rules.amplifies() || draw.mode.has_adjacency() || feedback::is_capturing(ctx))
}

/// Whether a pass's edges are best found here: the device would show a quad's diagonal, and knows no edge flags.
fn outlines_here(ctx: &Context, draw: &Draw, pass: PolygonPass) -> bool {
    let has_inner_edges = draw.mode.row().native.is_none() || has_edge_flags(ctx, draw.mode);
    pass.mode != PolygonMode::Fill
        && (!ctx.can(Ability::POLYGON_MODE) || has_inner_edges && can_outline_here(ctx, draw, pass))
}

pub fn draw(ctx: &mut Context, draw: &Draw) -> Result {
    let primitive = super::output_primitive(ctx, draw.mode);
    let mut scratch = std::mem::take(&mut ctx.draws.scratch);
    let result = passes(ctx, primitive).into_iter().flatten().try_for_each(|pass| {
        let outline = outlines_here(ctx, draw, pass).then_some(pass);
        require(
            outline.is_none() || can_outline_here(ctx, draw, pass),
            InvalidOperation("the device cannot outline these polygons"),
        )?;
        set_primitive(ctx, if pass.mode == PolygonMode::Fill { draw.mode.row().basic } else { rasterized(pass.mode) });
        let device_pass = if outline.is_some() { PolygonPass::default() } else { pass };
        ctx.dirty.update(Dirty::RENDER_STATE, &mut ctx.tracker.polygon_pass, device_pass);
        bring_up_to_date(ctx)?;
        draw_pass(ctx, draw, outline, &mut scratch)
    });
    ctx.draws.scratch = scratch;
    result
}
