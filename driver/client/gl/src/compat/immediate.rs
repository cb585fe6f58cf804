//! `glBegin`, `glEnd`, and the commands between them.
//!
//! Vertices gather in one interleaved client array, which has the attributes that vary and no others. Primitives of
//! one mode share a draw, which the entry points' [`gate::BATCHING`] sends before any other command.

use mgpipe_core::state::{VertexMode, VertexType};

use super::lighting::Property;
use super::list::Operation;
use super::material::{Change, Changes};
use super::math::Vector;
use super::{COORDINATE_SETS, list};
use crate::draw::{self, Draw, Mode, Run};
use crate::entry::gate;
use crate::prelude::*;
use crate::vertex::convert::{Bits, Component, gather};
use crate::vertex::current::{self, unpack};
use crate::vertex::{VertexArray, attribute};
use crate::{bits, buffer, vertex};

/// A batch is sent once it has this many values, so that the device can start on a long one.
const BATCH_VALUES: usize = 1 << 15;

/// Interleaved vertices, in runs of one mode.
#[derive(Clone)]
pub struct Batch {
    pub mode: Mode,
    /// The attributes that each vertex has, the position always among them.
    pub attributes: u32,
    pub values: Vec<Bits>,
    pub runs: Vec<Run>,
    /// The first vertex of the run being gathered.
    open_run: usize,
}

impl Batch {
    pub fn new(mode: Mode) -> Self {
        Self { mode, attributes: 1, values: Vec::new(), runs: Vec::new(), open_run: 0 }
    }

    pub fn width(&self) -> usize {
        self.attributes.count_ones() as usize
    }

    fn vertices(&self) -> usize {
        self.values.len() / self.width()
    }

    /// Where in a vertex an attribute is, or would be.
    pub fn place(&self, attribute: usize) -> usize {
        (self.attributes & ((1 << attribute) - 1)).count_ones() as usize
    }

    /// Adds an attribute, with this value for the vertices so far.
    pub fn widen(&mut self, attribute: usize, value: Bits) {
        let (width, vertices, place) = (self.width(), self.vertices(), self.place(attribute));
        self.attributes |= 1 << attribute;
        self.values.resize(vertices * (width + 1), value);
        for vertex in (0..vertices).rev() {
            let (from, to) = (vertex * width, vertex * (width + 1));
            self.values.copy_within(from + place..from + width, to + place + 1);
            self.values[to + place] = value;
            self.values.copy_within(from..from + place, to);
        }
    }

    #[inline]
    pub fn push(&mut self, current: &[Bits]) {
        self.values.extend(bits(self.attributes).map(|attribute| current[attribute]));
    }

    /// Ends a run. One that continues a whole list joins it.
    pub fn close_run(&mut self) {
        let (start, end) = (self.open_run, self.vertices());
        let joins = |run: &&mut Run| self.mode.is_list() && (run.count as usize).is_multiple_of(self.mode.row().first);
        match self.runs.last_mut().filter(joins) {
            Some(run) => run.count += (end - start) as u32,
            None => self.runs.push(Run { start, count: (end - start) as u32, base_vertex: 0 }),
        }
        self.open_run = end;
    }

    /// Points a vertex array at the values, which start at `offset` in `buffer` or at that address.
    pub fn describe(&self, array: &mut VertexArray, buffer: Option<&Object<buffer::Buffer>>, offset: usize) {
        let arrays = array.arrays_mut();
        arrays.enabled = self.attributes;
        for (place, attribute) in bits(self.attributes).enumerate() {
            let (offset, stride) = (offset + place * size_of::<Bits>(), (self.width() * size_of::<Bits>()) as u32);
            arrays.attributes[attribute].format = vertex::floats(4);
            arrays.bindings[attribute] = vertex::Binding { buffer: buffer.cloned(), offset, stride, divisor: 0 };
        }
    }
}

pub struct Immediate {
    batch: Batch,
    array: Object<VertexArray>,
    /// While there are any, the batch holds only the open primitive.
    material_changes: Option<Box<Changes>>,
}

impl Default for Immediate {
    fn default() -> Self {
        Self { batch: Batch::new(Mode::Points), array: Object::new(0, VertexArray::default()), material_changes: None }
    }
}

/// Draws from a vertex array of the driver's own.
pub fn draw_from(ctx: &mut Context, array: &Object<VertexArray>, mode: Mode, runs: &[Run]) -> Result {
    let bound = std::mem::replace(&mut ctx.vertices.bound, array.clone());
    ctx.dirty |= Dirty::VERTICES;
    let result = draw::draw(ctx, &Draw::arrays(mode, runs));
    ctx.vertices.bound = bound;
    ctx.dirty |= Dirty::VERTICES;
    result
}

fn draw_batch(ctx: &mut Context, batch: &Batch) {
    let array = ctx.compat.immediate.array.clone();
    batch.describe(&mut array.borrow_mut(), None, batch.values.as_ptr().expose_provenance());
    if let Err(error) = draw_from(ctx, &array, batch.mode, &batch.runs) {
        ctx.debug.record_error("glEnd", error);
    }
}

/// Draws the finished primitives.
pub fn flush(ctx: &mut Context) {
    if ctx.open_gates & gate::BATCHING == 0 {
        return;
    }
    ctx.open_gates &= !gate::BATCHING;
    let mut batch = std::mem::replace(&mut ctx.compat.immediate.batch, Batch::new(Mode::Points));
    match ctx.compat.immediate.material_changes.take() {
        Some(changes) => changes.draw(ctx, &mut batch, draw_batch),
        None => draw_batch(ctx, &batch),
    }
    batch.values.drain(..batch.open_run * batch.width());
    batch.runs.clear();
    batch.open_run = 0;
    if batch.values.is_empty() {
        batch.attributes = 1;
    }
    ctx.compat.immediate.batch = batch;
}

/// Draws what must not see a change of material, as far as that makes whole primitives. For the rest, notes the change.
pub fn before_material_change(ctx: &mut Context, side: usize, property: Property, value: Vector) {
    let Immediate { batch, material_changes, .. } = &mut ctx.compat.immediate;
    let open = batch.vertices() - batch.open_run;
    let is_between_primitives = open == 0 || batch.mode.is_list() && open.is_multiple_of(batch.mode.row().first);
    let waits_for_end = ctx.open_gates & gate::IN_PRIMITIVE != 0 && !ctx.compat.shaders.has_fixed_vertices;
    let applies_now = is_between_primitives && material_changes.is_none() && !waits_for_end;
    if applies_now && open > 0 {
        batch.close_run();
        ctx.open_gates |= gate::BATCHING;
    }
    flush(ctx);
    if !applies_now {
        let (changes, first) = (&mut ctx.compat.immediate.material_changes, ctx.compat.lighting.materials);
        let change = Change { vertex: open, side, property, value };
        changes.get_or_insert_with(|| Box::new(Changes::new(first))).later.push(change);
    }
}

/// Sets a current value while vertices are being gathered or a list is taking them.
pub fn set_attribute(ctx: &mut Context, attribute: usize, value: Bits) {
    if ctx.compat.lists.is_capturing {
        return list::append(ctx, Operation::Attribute(attribute as u8, value));
    }
    let (batch, current) = (&mut ctx.compat.immediate.batch, &mut ctx.vertices.current.bits);
    if batch.attributes >> attribute & 1 == 0 && current[attribute] != value {
        batch.widen(attribute, current[attribute]);
    }
    current[attribute] = value;
    if attribute == 0 && ctx.open_gates & gate::IN_PRIMITIVE != 0 {
        batch.push(current);
    }
}

#[doc(alias = "glBegin")]
pub fn begin(ctx: &mut Context, mode: Mode) -> Result {
    if ctx.compat.lists.is_capturing {
        list::append(ctx, Operation::Begin(mode));
        return Ok(());
    }
    require(ctx.open_gates & gate::IN_PRIMITIVE == 0, InvalidOperation("glBegin is inside glBegin"))?;
    if ctx.compat.immediate.batch.mode != mode || ctx.compat.immediate.batch.values.len() >= BATCH_VALUES {
        flush(ctx);
    }
    if ctx.open_gates & gate::BATCHING == 0 {
        draw::prepare(ctx, mode)?;
    }
    ctx.compat.immediate.batch.mode = mode;
    ctx.open_gates |= gate::IN_PRIMITIVE;
    Ok(())
}

#[doc(alias = "glEnd")]
pub fn end(ctx: &mut Context) -> Result {
    if ctx.compat.lists.is_capturing {
        list::append(ctx, Operation::End);
        return Ok(());
    }
    require(ctx.open_gates & gate::IN_PRIMITIVE != 0, InvalidOperation("glEnd has no glBegin"))?;
    ctx.compat.immediate.batch.close_run();
    ctx.open_gates = ctx.open_gates & !gate::IN_PRIMITIVE | gate::BATCHING;
    if ctx.compat.immediate.material_changes.is_some() {
        flush(ctx);
    }
    Ok(())
}

#[doc(alias = "glPrimitiveRestartNV")]
pub fn restart(ctx: &mut Context) -> Result {
    let mode = list::captured_mode(ctx).unwrap_or(ctx.compat.immediate.batch.mode);
    end(ctx)?;
    begin(ctx, mode)
}

#[doc(alias = "glRect{s,i,f,d}")]
pub fn rectangle(ctx: &mut Context, left: f32, bottom: f32, right: f32, top: f32) -> Result {
    begin(ctx, Mode::Polygon)?;
    [[left, bottom], [right, bottom], [right, top], [left, top]].iter().for_each(|corner| position(ctx, corner));
    end(ctx)
}

#[doc(alias = "glRect{s,i,f,d}v")]
pub fn rectangle_between<T: Component>(ctx: &mut Context, first: &[T], second: &[T]) -> Result {
    rectangle(ctx, first[0].real(), first[1].real(), second[0].real(), second[1].real())
}

#[doc(alias = "glVertex{2,3,4}{s,i,f,d}{,v}")]
pub fn position<T: Component>(ctx: &mut Context, values: &[T]) {
    current::set(ctx, 0, gather(values, VertexMode::Converted));
}

#[doc(alias = "glNormal3{b,s,i,f,d}{,v}")]
pub fn normal<T: Component>(ctx: &mut Context, values: &[T]) {
    current::set(ctx, attribute::NORMAL, gather(values, VertexMode::Normalized));
}

#[doc(alias = "glColor{3,4}{b,s,i,f,d,ub,us,ui}{,v}")]
pub fn color<T: Component>(ctx: &mut Context, values: &[T]) {
    current::set(ctx, attribute::COLOR, gather(values, VertexMode::Normalized));
}

#[doc(alias = "glSecondaryColor3{b,s,i,f,d,ub,us,ui}{,v}")]
pub fn secondary_color<T: Component>(ctx: &mut Context, values: &[T]) {
    current::set(ctx, attribute::SECONDARY_COLOR, gather(values, VertexMode::Normalized));
}

#[doc(alias = "glFogCoord{f,d}{,v}")]
pub fn fog_coordinate<T: Component>(ctx: &mut Context, values: &[T]) {
    current::set(ctx, attribute::FOG, gather(values, VertexMode::Converted));
}

#[doc(alias = "glIndex{s,i,f,d,ub}{,v}")]
pub fn index<T: Component>(ctx: &mut Context, values: &[T]) {
    current::set(ctx, attribute::INDEX, gather(values, VertexMode::Converted));
}

#[doc(alias = "glEdgeFlag{,v}")]
pub fn edge_flag(ctx: &mut Context, values: &[u8]) {
    current::set(ctx, attribute::EDGE_FLAG, gather(values, VertexMode::Converted));
}

#[doc(alias = "glTexCoord{1,2,3,4}{s,i,f,d}{,v}")]
pub fn coordinates<T: Component>(ctx: &mut Context, values: &[T]) {
    current::set(ctx, attribute::TEXTURE, gather(values, VertexMode::Converted));
}

/// The coordinate set that `GL_TEXTUREi` names.
pub fn coordinate_set(unit: u32) -> Result<usize> {
    let index = unit.wrapping_sub(gl::TEXTURE0) as usize;
    require(index < COORDINATE_SETS, InvalidEnum("the unit has no texture coordinates")).map(|()| index)
}

#[doc(alias = "glMultiTexCoord{1,2,3,4}{s,i,f,d}{,v}")]
pub fn unit_coordinates<T: Component>(ctx: &mut Context, unit: u32, values: &[T]) -> Result {
    current::set(ctx, attribute::TEXTURE + coordinate_set(unit)?, gather(values, VertexMode::Converted));
    Ok(())
}

fn packed(ctx: &mut Context, index: usize, ty: VertexType, shape: Shape, word: Params) -> Result {
    let normalized = matches!(index, attribute::NORMAL | attribute::COLOR | attribute::SECONDARY_COLOR);
    current::set(ctx, index, unpack(ty, shape.rows, normalized, word.enumerant())?);
    Ok(())
}

#[doc(alias = "glVertexP{2,3,4}ui{,v}")]
pub fn packed_position(ctx: &mut Context, ty: VertexType, shape: Shape, word: Params) -> Result {
    packed(ctx, 0, ty, shape, word)
}

#[doc(alias = "glNormalP3ui{,v}")]
pub fn packed_normal(ctx: &mut Context, ty: VertexType, shape: Shape, word: Params) -> Result {
    packed(ctx, attribute::NORMAL, ty, shape, word)
}

#[doc(alias = "glColorP{3,4}ui{,v}")]
pub fn packed_color(ctx: &mut Context, ty: VertexType, shape: Shape, word: Params) -> Result {
    packed(ctx, attribute::COLOR, ty, shape, word)
}

#[doc(alias = "glSecondaryColorP3ui{,v}")]
pub fn packed_secondary_color(ctx: &mut Context, ty: VertexType, shape: Shape, word: Params) -> Result {
    packed(ctx, attribute::SECONDARY_COLOR, ty, shape, word)
}

#[doc(alias = "glTexCoordP{1,2,3,4}ui{,v}")]
pub fn packed_coordinates(ctx: &mut Context, ty: VertexType, shape: Shape, word: Params) -> Result {
    packed(ctx, attribute::TEXTURE, ty, shape, word)
}

#[doc(alias = "glMultiTexCoordP{1,2,3,4}ui{,v}")]
pub fn packed_unit_coordinates(ctx: &mut Context, unit: u32, ty: VertexType, shape: Shape, word: Params) -> Result {
    packed(ctx, attribute::TEXTURE + coordinate_set(unit)?, ty, shape, word)
}
