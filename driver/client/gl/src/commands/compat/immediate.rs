//! `glBegin`, `glEnd`, and the commands between them.
//!
//! Vertices gather in one interleaved client array, which has the attributes that vary and no others. Primitives of
//! one mode form a batch, which the entry points' [`gate::BATCHING`] draws before any other command. Batches may
//! then be [`merge`]d with their neighbours.

use mgpipe_core::state::{VertexMode, VertexType};

use crate::api::gate;
use crate::commands::vertex::current::unpack;
use crate::emit::compat::immediate::flush;
use crate::emit::draw::merge;
use crate::emit::prelude::*;
use crate::state::compat::COORDINATE_SETS;
use crate::state::compat::immediate::Immediate;
use crate::state::compat::lighting::Property;
use crate::state::compat::list::Operation;
use crate::state::compat::material::{Change, Changes};
use crate::state::compat::math::Vector;
use crate::state::draw::primitive::Mode;
use crate::state::vertex::convert::{Component, gather};
use crate::state::vertex::{attribute, current};

/// A batch is drawn once it has this many vertices. One that can be merged stays small enough for that.
const BATCH_VERTICES: usize = 1 << 13;
const MERGED_BATCH_VERTICES: usize = merge::MOST_VERTICES / 2;

/// Draws what must not see a change of material, as far as that makes whole primitives. For the rest, notes the change.
pub fn before_material_change(ctx: &mut Context, side: usize, property: Property, value: Vector) {
    let Immediate { batch, material_changes, .. } = &mut ctx.state.compat.immediate;
    let open = batch.vertices.count - batch.open_run;
    let is_between_primitives = open == 0 || batch.mode.is_list() && open.is_multiple_of(batch.mode.row().first);
    let waits_for_end = ctx.state.open_gates & gate::IN_PRIMITIVE != 0 && !ctx.state.compat.shaders.has_fixed_vertices;
    let applies_now = is_between_primitives && material_changes.is_none() && !waits_for_end;
    if applies_now && open > 0 {
        batch.close_run();
        ctx.state.open_gates |= gate::BATCHING;
    }
    flush(ctx);
    if !applies_now {
        let (changes, first) = (&mut ctx.state.compat.immediate.material_changes, ctx.state.compat.lighting.materials);
        let change = Change { vertex: open, side, property, value };
        changes.get_or_insert_with(|| Box::new(Changes::new(first))).later.push(change);
    }
}

#[doc(alias = "glBegin")]
pub fn begin(ctx: &mut Context, mode: Mode) -> Result {
    if ctx.state.compat.lists.is_capturing {
        ctx.state.compat.lists.append(Operation::Begin(mode));
        return Ok(());
    }
    require(ctx.state.open_gates & gate::IN_PRIMITIVE == 0, InvalidOperation("glBegin is inside glBegin"))?;
    let most = if ctx.state.draws.rules.merges { MERGED_BATCH_VERTICES } else { BATCH_VERTICES };
    if ctx.state.compat.immediate.batch.mode != mode || ctx.state.compat.immediate.batch.vertices.count >= most {
        flush(ctx);
    }
    if ctx.state.open_gates & gate::BATCHING == 0 {
        merge::prepare(ctx, mode)?;
    }
    ctx.state.compat.immediate.batch.mode = mode;
    ctx.state.open_gates |= gate::IN_PRIMITIVE;
    Ok(())
}

#[doc(alias = "glEnd")]
pub fn end(ctx: &mut Context) -> Result {
    if ctx.state.compat.lists.is_capturing {
        ctx.state.compat.lists.append(Operation::End);
        return Ok(());
    }
    require(ctx.state.open_gates & gate::IN_PRIMITIVE != 0, InvalidOperation("glEnd has no glBegin"))?;
    ctx.state.compat.immediate.batch.close_run();
    ctx.state.open_gates = ctx.state.open_gates & !gate::IN_PRIMITIVE | gate::BATCHING;
    if ctx.state.compat.immediate.material_changes.is_some() {
        flush(ctx);
    }
    Ok(())
}

#[doc(alias = "glPrimitiveRestartNV")]
pub fn restart(ctx: &mut Context) -> Result {
    let mode = ctx.state.compat.lists.captured_mode().unwrap_or(ctx.state.compat.immediate.batch.mode);
    end(ctx)?;
    begin(ctx, mode)
}

#[doc(alias = "glRect{s,i,f,d}")]
pub fn rectangle(ctx: &mut Context, left: f32, bottom: f32, right: f32, top: f32) -> Result {
    begin(ctx, Mode::Polygon)?;
    [[left, bottom], [right, bottom], [right, top], [left, top]]
        .iter()
        .for_each(|corner| position(&mut ctx.state, corner));
    end(ctx)
}

#[doc(alias = "glRect{s,i,f,d}v")]
pub fn rectangle_between<T: Component>(ctx: &mut Context, first: &[T], second: &[T]) -> Result {
    rectangle(ctx, first[0].real(), first[1].real(), second[0].real(), second[1].real())
}

#[doc(alias = "glVertex{2,3,4}{s,i,f,d}{,v}")]
#[inline(always)]
pub fn position<T: Component>(state: &mut GlState, values: &[T]) {
    current::set(state, 0, gather(values, VertexMode::Converted));
}

#[doc(alias = "glNormal3{b,s,i,f,d}{,v}")]
#[inline(always)]
pub fn normal<T: Component>(state: &mut GlState, values: &[T]) {
    current::set(state, attribute::NORMAL, gather(values, VertexMode::Normalized));
}

#[doc(alias = "glColor{3,4}{b,s,i,f,d,ub,us,ui}{,v}")]
#[inline(always)]
pub fn color<T: Component>(state: &mut GlState, values: &[T]) {
    current::set(state, attribute::COLOR, gather(values, VertexMode::Normalized));
}

#[doc(alias = "glSecondaryColor3{b,s,i,f,d,ub,us,ui}{,v}")]
#[inline(always)]
pub fn secondary_color<T: Component>(state: &mut GlState, values: &[T]) {
    current::set(state, attribute::SECONDARY_COLOR, gather(values, VertexMode::Normalized));
}

#[doc(alias = "glFogCoord{f,d}{,v}")]
#[inline(always)]
pub fn fog_coordinate<T: Component>(state: &mut GlState, values: &[T]) {
    current::set(state, attribute::FOG, gather(values, VertexMode::Converted));
}

#[doc(alias = "glIndex{s,i,f,d,ub}{,v}")]
pub fn index<T: Component>(state: &mut GlState, values: &[T]) {
    current::set(state, attribute::INDEX, gather(values, VertexMode::Converted));
}

#[doc(alias = "glEdgeFlag{,v}")]
pub fn edge_flag(state: &mut GlState, values: &[u8]) {
    current::set(state, attribute::EDGE_FLAG, gather(values, VertexMode::Converted));
}

#[doc(alias = "glTexCoord{1,2,3,4}{s,i,f,d}{,v}")]
#[inline(always)]
pub fn coordinates<T: Component>(state: &mut GlState, values: &[T]) {
    current::set(state, attribute::TEXTURE, gather(values, VertexMode::Converted));
}

/// The coordinate set that `GL_TEXTUREi` names.
pub fn coordinate_set(unit: u32) -> Result<usize> {
    let index = unit.wrapping_sub(gl::TEXTURE0) as usize;
    require(index < COORDINATE_SETS, InvalidEnum("the unit has no texture coordinates")).map(|()| index)
}

#[doc(alias = "glMultiTexCoord{1,2,3,4}{s,i,f,d}{,v}")]
#[inline(always)]
pub fn unit_coordinates<T: Component>(state: &mut GlState, unit: u32, values: &[T]) -> Result {
    current::set(state, attribute::TEXTURE + coordinate_set(unit)?, gather(values, VertexMode::Converted));
    Ok(())
}

fn packed(state: &mut GlState, index: usize, ty: VertexType, shape: Shape, word: Params) -> Result {
    let normalized = matches!(index, attribute::NORMAL | attribute::COLOR | attribute::SECONDARY_COLOR);
    current::set(state, index, unpack(ty, shape.rows, normalized, word.enumerant())?);
    Ok(())
}

#[doc(alias = "glVertexP{2,3,4}ui{,v}")]
pub fn packed_position(state: &mut GlState, ty: VertexType, shape: Shape, word: Params) -> Result {
    packed(state, 0, ty, shape, word)
}

#[doc(alias = "glNormalP3ui{,v}")]
pub fn packed_normal(state: &mut GlState, ty: VertexType, shape: Shape, word: Params) -> Result {
    packed(state, attribute::NORMAL, ty, shape, word)
}

#[doc(alias = "glColorP{3,4}ui{,v}")]
pub fn packed_color(state: &mut GlState, ty: VertexType, shape: Shape, word: Params) -> Result {
    packed(state, attribute::COLOR, ty, shape, word)
}

#[doc(alias = "glSecondaryColorP3ui{,v}")]
pub fn packed_secondary_color(state: &mut GlState, ty: VertexType, shape: Shape, word: Params) -> Result {
    packed(state, attribute::SECONDARY_COLOR, ty, shape, word)
}

#[doc(alias = "glTexCoordP{1,2,3,4}ui{,v}")]
pub fn packed_coordinates(state: &mut GlState, ty: VertexType, shape: Shape, word: Params) -> Result {
    packed(state, attribute::TEXTURE, ty, shape, word)
}

#[doc(alias = "glMultiTexCoordP{1,2,3,4}ui{,v}")]
pub fn packed_unit_coordinates(state: &mut GlState, unit: u32, ty: VertexType, shape: Shape, word: Params) -> Result {
    packed(state, attribute::TEXTURE + coordinate_set(unit)?, ty, shape, word)
}
