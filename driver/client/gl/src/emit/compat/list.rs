//! Puts a display list's geometry in buffers on the device, and draws it.

use mgpipe_core::state::IndexType;
use zerocopy::IntoBytes;

use super::immediate::draw_from;
use crate::emit::draw::{self, merge};
use crate::emit::prelude::*;
use crate::state::buffer::storage::{Buffer, Usage};
use crate::state::compat::immediate::Vertices;
use crate::state::compat::list::{Chunk, Geometry, Part};
use crate::state::draw::indices::restart_index;
use crate::state::draw::merge::{Kind, note_small_draw, takes_lists};
use crate::state::draw::{Draw, Run};
use crate::state::vertex::VertexArray;

/// Small geometry shares buffers of this size, so that drawing one after another changes no binding. A list that
/// outlives its neighbours keeps no more than this alive.
const CHUNK_BYTES: usize = 64 << 10;
/// Up to this many, copying the vertices into a merged draw costs less than a draw of their own.
const MERGED_VERTICES: usize = 64;

fn new_chunk(ctx: &mut Context, vertices: &Vertices, size: usize) -> Result<Chunk> {
    let (mut buffer, mut array) = (Buffer::default(), VertexArray::default());
    buffer.specify(ctx, size, Usage::StaticDraw)?;
    let buffer = Object::new(0, buffer);
    vertices.describe(&mut array, Some(&buffer), 0);
    array.set_indices(Some(buffer.clone()));
    Ok(Chunk { attributes: vertices.attributes(), array: Object::new(0, array), buffer, used: 0 })
}

/// The parts are of one mode, or of simple ones that make the same primitives.
pub fn upload(ctx: &mut Context, vertices: Vertices, mut parts: Vec<Part>) -> Result<Geometry> {
    let mut indices = Vec::new();
    for Part { mode, runs } in parts.iter().filter(|part| part.mode.is_simple()) {
        runs.iter().for_each(|run| mode.append_list(&mut indices, run.count as usize, |at| (run.start + at) as u32));
    }
    let vertex_bytes = vertices.values.as_bytes();
    let length = (vertex_bytes.len() + indices.as_bytes().len()).next_multiple_of(vertices.stride());
    let is_shared = length <= CHUNK_BYTES / 4;
    let open = is_shared.then(|| ctx.state.shared.lists.take_chunk(vertices.attributes())).flatten();
    let mut chunk = match open.filter(|chunk| chunk.used + length <= CHUNK_BYTES) {
        Some(chunk) => chunk,
        None => new_chunk(ctx, &vertices, if is_shared { CHUNK_BYTES } else { length })?,
    };

    let first = chunk.used / vertices.stride();
    let mut bytes = Vec::with_capacity(length);
    bytes.extend_from_slice(vertex_bytes);
    bytes.extend(indices.iter().flat_map(|index| (index + first as u32).to_ne_bytes()));
    bytes.resize(length, 0);
    chunk.buffer.borrow_mut().write(&mut ctx.connection, chunk.used, &bytes);
    parts.iter_mut().flat_map(|part| &mut part.runs).for_each(|run| run.start += first);
    let listed = Run { start: chunk.used + vertex_bytes.len(), count: indices.len() as u32, base_vertex: 0 };

    let array = chunk.array.clone();
    if is_shared {
        chunk.used += length;
        ctx.state.shared.lists.chunks.borrow_mut().push(chunk);
    }
    let basic = parts.first().and_then(|part| part.mode.basic());
    let copy = (vertices.count <= MERGED_VERTICES).then_some((vertices, indices));
    Ok(Geometry { array, parts, basic, listed, copy })
}

pub fn draw(ctx: &mut Context, geometry: &Geometry) -> Result {
    let (Some(mode), Some((vertices, indices))) = (geometry.basic, &geometry.copy) else {
        return draw_stored(ctx, geometry);
    };
    if note_small_draw(&mut ctx.state) && merge::list(ctx, mode, vertices, indices)? {
        return Ok(());
    }
    let result = draw_stored(ctx, geometry);
    ctx.state.draws.merge.kind = Kind::Small;
    result
}

fn draw_stored(ctx: &mut Context, geometry: &Geometry) -> Result {
    if let Some(mode) = geometry.basic {
        draw::prepare(ctx, mode)?;
        if takes_lists(&ctx.state, mode) && restart_index(&ctx.state, IndexType::U32).is_none() {
            let listed = Draw::arrays(mode, std::slice::from_ref(&geometry.listed));
            return draw_from(ctx, &geometry.array, &Draw { index_type: IndexType::U32, ..listed });
        }
    }
    let outcomes =
        geometry.parts.iter().map(|part| draw_from(ctx, &geometry.array, &Draw::arrays(part.mode, &part.runs)));
    outcomes.fold(Ok(()), Result::and)
}
