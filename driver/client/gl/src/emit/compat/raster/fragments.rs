//! Pixels as fragments: each run of equal pixels is one instance of a rectangle, which carries their colour and depth.

use mgpipe_core::resource::Rectangle;
use mgpipe_core::state::{Assembly, DrawRange, Topology, VertexAttribute, VertexBuffer, Viewport};
use mgpipe_glsl::Stage;
use zerocopy::IntoBytes;

use crate::connection::pending;
use crate::emit::draw::pieces;
use crate::emit::prelude::*;
use crate::emit::tracker;
use crate::emit::vertex::stream;
use crate::state::compat::COORDINATE_SETS;
use crate::state::compat::math::Vector;
use crate::state::compat::raster::{Common, Fragments, Run};
use crate::state::enable::Capability;
use crate::state::framebuffer;
use crate::state::program::executable::Executable;
use crate::state::vertex::floats;

/// Runs in one draw, which bounds the memory that a large image takes.
const BATCH: usize = 1 << 14;
/// What concerns polygons and not pixels.
const IGNORED: [Capability; 4] =
    [Capability::CullFace, Capability::PolygonOffsetFill, Capability::PolygonStipple, Capability::ClipDistance];
const OVERRIDDEN: Dirty = Dirty::PROGRAM.union(Dirty::RENDER_STATE).union(Dirty::VIEWPORTS).union(Dirty::VERTICES);

const SHADER: &str = "#version 120
attribute vec4 corner, rectangle, color, depth, secondary, fog;
attribute mat4 low_coordinates, high_coordinates;
// With `fog.y`, the coordinates are those of two corners.
vec4 here(vec4 given) { return fog.y > 0.0 ? vec4(mix(given.xy, given.zw, corner.xy), 0.0, 1.0) : given; }
void main() {
    gl_Position = vec4(mix(rectangle.xy, rectangle.zw, corner.xy), depth.x * 2.0 - 1.0, 1.0);
    gl_FrontColor = color;
    gl_FrontSecondaryColor = secondary;
    gl_FogFragCoord = fog.x;
    gl_TexCoord[0] = here(low_coordinates[0]);
    gl_TexCoord[1] = here(low_coordinates[1]);
    gl_TexCoord[2] = here(low_coordinates[2]);
    gl_TexCoord[3] = here(low_coordinates[3]);
    gl_TexCoord[4] = here(high_coordinates[0]);
    gl_TexCoord[5] = here(high_coordinates[1]);
    gl_TexCoord[6] = here(high_coordinates[2]);
    gl_TexCoord[7] = here(high_coordinates[3]);
}";

/// The buffer slots: of a rectangle's corners, of the runs, and of what all fragments have from the raster position.
const CORNERS: u8 = 0;
const RUNS: u8 = 1;
const COMMON: u8 = 2;

const SQUARE: [[f32; 2]; 4] = [[0.0, 0.0], [1.0, 0.0], [0.0, 1.0], [1.0, 1.0]];

/// Each input's slot, offset, columns and rows.
const INPUTS: [(&str, u8, u16, u16, u8); 8] = [
    ("corner", CORNERS, 0, 1, 2),
    ("rectangle", RUNS, 0, 1, 4),
    ("color", RUNS, 16, 1, 4),
    ("depth", RUNS, 32, 1, 1),
    ("secondary", COMMON, 0, 1, 4),
    ("fog", COMMON, 16, 1, 2),
    ("low_coordinates", COMMON, 32, 4, 4),
    ("high_coordinates", COMMON, 96, 4, 4),
];

fn layout(ctx: &mut Context) -> Result<Handle<kind::VertexLayout>> {
    if let Some((_, layout)) = &ctx.state.compat.raster.fragments.shader {
        return Ok(layout.handle());
    }
    let executable = Executable::build(&ctx.state, Stage::Vertex, SHADER, |_| 0)?;
    let mut attributes = Vec::new();
    for (name, buffer_slot, offset, columns, rows) in INPUTS {
        let input = executable.reflection().inputs.iter().find(|input| input.name == name);
        let Some(first) = input.and_then(|input| input.location) else { continue };
        attributes.extend((0..columns).map(|column| VertexAttribute {
            format: floats(rows),
            divisor: u32::from(buffer_slot == RUNS),
            offset: offset + 16 * column,
            location: first as u8 + column as u8,
            buffer_slot,
        }));
    }
    attributes.sort_by_key(|attribute| attribute.location);
    let layout = ctx.connection.mint()?;
    ctx.connection.pipe.create_vertex_layout(&calls::CreateVertexLayout { layout: layout.handle() }, &attributes);
    Ok(ctx.state.compat.raster.fragments.shader.insert((executable, layout)).1.handle())
}

fn common(secondary_color: Vector, fog: [f32; 2], coordinates: &[Vector; COORDINATE_SETS]) -> Common {
    let mut common = [[fog[0], fog[1], 0.0, 0.0]; 2 + COORDINATE_SETS];
    common[0] = secondary_color;
    common[2..].copy_from_slice(coordinates);
    common
}

/// Draws runs, given in window coordinates. They take all else from the raster position.
pub fn draw(ctx: &mut Context, runs: impl Iterator<Item = Run>) -> Result {
    let position = &ctx.state.compat.raster.position;
    draw_with(ctx, common(position.colors[1], [position.distance, 0.0], &position.coordinates), runs)
}

/// Draws one run within the framebuffer, given each unit's coordinates at its two corners.
pub fn draw_textured(ctx: &mut Context, run: Run, corners: [Vector; COORDINATE_SETS]) -> Result {
    draw_with(ctx, common(Vector::default(), [0.0, 1.0], &corners), std::iter::once(run))
}

fn draw_with(ctx: &mut Context, common: Common, runs: impl Iterator<Item = Run>) -> Result {
    let (layout, size) = (layout(ctx)?, framebuffer::facts(&ctx.state).size.map(|side| side as f32));
    let (enables, viewport) = (ctx.state.enables.clone(), ctx.state.view.viewports[0]);
    let (pass, primitive) = (std::mem::take(&mut ctx.state.draws.polygon_pass), ctx.state.draws.primitive);
    IGNORED.into_iter().for_each(|capability| ctx.state.enables.set(capability, false));
    ctx.state.view.viewports[0] = Viewport { x: 0.0, y: 0.0, width: size[0], height: size[1], near: 0.0, far: 1.0 };
    (ctx.state.draws.primitive, ctx.state.compat.raster.fragments.is_drawing) = (Topology::Triangles, true);
    ctx.state.dirty |= OVERRIDDEN;

    let to_clip_space = |run: Run| Run {
        rectangle: std::array::from_fn(|at| (run.rectangle[at] / size[at % 2] * 2.0 - 1.0).clamp(-1.0, 1.0)),
        ..run
    };
    let outcome = send(ctx, layout, common, runs.map(to_clip_space));

    (ctx.state.enables, ctx.state.view.viewports[0]) = (enables, viewport);
    (ctx.state.draws.polygon_pass, ctx.state.draws.primitive, ctx.state.compat.raster.fragments.is_drawing) =
        (pass, primitive, false);
    ctx.state.dirty |= OVERRIDDEN;
    outcome
}

/// The pixels that some runs lie within, given their rectangles in clip space.
fn bounds(runs: &[Run], size: [u32; 2]) -> Rectangle {
    let [[x, right], [y, top]] = [0, 1].map(|axis| {
        let edges = runs.iter().flat_map(|run| [run.rectangle[axis], run.rectangle[axis + 2]]);
        let (low, high) = edges.fold((1.0_f32, -1.0_f32), |(low, high), edge| (low.min(edge), high.max(edge)));
        [low, high].map(|edge| ((edge + 1.0) / 2.0 * size[axis] as f32).round() as u32)
    });
    Rectangle { x, y, width: right.saturating_sub(x), height: top.saturating_sub(y) }
}

/// Adds a small batch to the pending draw, so that a line of `glBitmap`'s letters is one draw.
fn merge(ctx: &mut Context, common: &Common) -> Result {
    let (fragments, pending) = (&mut ctx.state.compat.raster.fragments, &ctx.connection.pipe.pending);
    // No other pending draw is a strip.
    let is_alike = pending.is_open && pending.topology == Topology::TriangleStrip && fragments.common == *common;
    if !(is_alike && pending.has_room(fragments.batch.as_bytes().len())) {
        ctx.connection.pipe.send_pending();
        fragments.stream.reserve(&mut ctx.connection, 0, pending::BYTES)?;
        fragments.common = *common;
        let write = fragments.stream.next_write();
        let slot = |skipped: usize, stride: usize| VertexBuffer {
            buffer: write.buffer,
            offset: write.offset + skipped as u32,
            stride: stride as u32,
        };
        let (after_square, after_common) = (size_of_val(&SQUARE), size_of_val(&SQUARE) + size_of::<Common>());
        let buffers = [slot(0, size_of::<[f32; 2]>()), slot(after_common, size_of::<Run>()), slot(after_square, 0)];
        tracker::set_vertex_buffers(ctx, &buffers);
        let pending = &mut ctx.connection.pipe.pending;
        pending.open(Topology::TriangleStrip, write);
        pending.instances = 0;
        pending.indices.extend(0..SQUARE.len() as u32);
        [SQUARE.as_bytes(), common.as_bytes()].iter().for_each(|it| pending.extend(it.len()).copy_from_slice(it));
    }
    let (Fragments { stream, batch, .. }, pending) =
        (&mut ctx.state.compat.raster.fragments, &mut ctx.connection.pipe.pending);
    pending.extend(batch.as_bytes().len()).copy_from_slice(batch.as_bytes());
    pending.instances += batch.len() as u32;
    stream.cursor = pending.end();
    Ok(())
}

fn send(
    ctx: &mut Context,
    layout: Handle<kind::VertexLayout>,
    common: Common,
    mut runs: impl Iterator<Item = Run>,
) -> Result {
    tracker::push(ctx, Dirty::all() - Dirty::VERTICES - Dirty::CHECKS)?;
    tracker::bind_vertex_layout(ctx, layout);
    let (size, reads_target) = (framebuffer::facts(&ctx.state).size, pieces::outputs(&ctx.state).is_some());
    loop {
        let Fragments { stream, batch, .. } = &mut ctx.state.compat.raster.fragments;
        batch.clear();
        batch.extend(runs.by_ref().take(BATCH));
        if batch.is_empty() {
            return Ok(());
        }
        if !reads_target && batch.as_bytes().len() <= pending::BYTES / 2 {
            return merge(ctx, &common);
        }
        let slots =
            [(SQUARE.as_bytes(), size_of::<[f32; 2]>()), (batch.as_bytes(), size_of::<Run>()), (common.as_bytes(), 0)];
        stream.reserve(&mut ctx.connection, 0, slots.iter().map(|slot| slot.0.len() + stream::ALIGNMENT).sum())?;
        let buffers = slots.map(|(bytes, stride)| {
            let offset = stream.append(&mut ctx.connection, bytes);
            VertexBuffer { buffer: stream.handle(), offset, stride: stride as u32 }
        });
        let (assembly, instances) =
            (Assembly { topology: Topology::TriangleStrip, ..Default::default() }, batch.len() as u32);
        let bounds = reads_target.then(|| bounds(batch, size));
        tracker::set_vertex_buffers(ctx, &buffers);
        let range = DrawRange { count: SQUARE.len() as u32, ..Default::default() };
        pieces::send_within(ctx, &calls::Draw { assembly, instances, first_instance: 0 }, &[range], bounds)?;
    }
}
