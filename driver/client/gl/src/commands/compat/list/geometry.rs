//! A list's runs of `glBegin`, vertices and `glEnd`, which it keeps in buffers and draws from there.

use mgpipe_core::limits::VERTEX_ATTRIBUTES;

use crate::api::{bits, gate};
use crate::emit::compat::{immediate, list};
use crate::emit::prelude::*;
use crate::state::compat::immediate::{Batch, Vertices};
use crate::state::compat::list::{Geometry, Operation, Part};
use crate::state::draw::primitive::Mode;
use crate::state::vertex::convert::Bits;

/// The current values that the list itself has set, up to some operation.
#[derive(Default)]
struct Known {
    attributes: u32,
    values: [Bits; VERTEX_ATTRIBUTES],
}

impl Known {
    fn follow(&mut self, operation: &Operation) {
        match operation {
            &Operation::Attribute(attribute, value) => {
                self.values[usize::from(attribute)] = value;
                self.attributes |= 1 << attribute;
            }
            Operation::Command(command) if command.sets_attributes => self.attributes = 0,
            _ => {}
        }
    }
}

/// How many operations at the start are whole primitives of one kind, in which any attribute that is set at all is
/// `known` before the first vertex. Otherwise some vertices would take values from outside the list.
fn self_contained(operations: &[Operation], mut known: u32) -> Option<usize> {
    let (mut first_mode, mut whole) = (None, None);
    let (mut has_vertices, mut is_inside) = (false, false);
    let is_alike = |a: Mode, b: Mode| a == b || a.basic().is_some() && a.basic() == b.basic();
    for (index, operation) in operations.iter().enumerate() {
        match *operation {
            Operation::Attribute(0, _) if is_inside => has_vertices = true,
            Operation::Attribute(attribute @ 1.., _) if !has_vertices || known >> attribute & 1 != 0 => {
                known |= 1 << attribute
            }
            Operation::Begin(mode) if !is_inside && is_alike(*first_mode.get_or_insert(mode), mode) => is_inside = true,
            Operation::End if is_inside => (is_inside, whole) = (false, has_vertices.then_some(index + 1)),
            _ => break,
        }
    }
    whole
}

/// The vertices of operations that are [`self_contained`], and their runs.
fn gather(operations: impl Iterator<Item = Operation>, known: &mut Known) -> (Vertices, Vec<Part>) {
    let (mut batch, mut parts) = (Batch::new(Mode::Points), Vec::new());
    for operation in operations {
        match operation {
            Operation::Attribute(0, position) => batch.vertices.push(position, &known.values),
            Operation::Attribute(attribute, _) if !batch.vertices.has(attribute.into()) => {
                batch.vertices.widen(attribute.into(), known.values[usize::from(attribute)])
            }
            Operation::Begin(mode) if mode != batch.mode => parts
                .push(Part { mode: std::mem::replace(&mut batch.mode, mode), runs: std::mem::take(&mut batch.runs) }),
            Operation::End => batch.close_run(),
            _ => {}
        }
        known.follow(&operation);
    }
    parts.push(Part { mode: batch.mode, runs: batch.runs });
    parts.retain(|part| !part.runs.is_empty());
    (batch.vertices, parts)
}

/// Replaces each run of operations that is [`self_contained`] with its geometry, and the values that it leaves behind.
pub fn compile(ctx: &mut Context, operations: Vec<Operation>) -> Result<Vec<Operation>> {
    let (mut compiled, mut rest, mut known) = (Vec::new(), operations.into_iter(), Known::default());
    while !rest.as_slice().is_empty() {
        if let Some(length) = self_contained(rest.as_slice(), known.attributes) {
            let (vertices, parts) = gather(rest.by_ref().take(length), &mut known);
            let left =
                bits(vertices.attributes() & !1).map(|index| Operation::Attribute(index as u8, known.values[index]));
            compiled.push(Operation::Geometry(Box::new(list::upload(ctx, vertices, parts)?)));
            compiled.extend(left);
        } else {
            let attributes = rest.as_slice().iter().take_while(|it| matches!(it, Operation::Attribute(..))).count();
            compiled.extend(rest.by_ref().take(attributes.max(1)).inspect(|operation| known.follow(operation)));
        }
    }
    Ok(compiled)
}

/// Draws what the operations that became this geometry would have drawn.
#[inline]
pub fn draw(ctx: &mut Context, geometry: &Geometry) -> Result {
    require(ctx.state.open_gates & gate::IN_PRIMITIVE == 0, InvalidOperation("glBegin is inside glBegin"))?;
    immediate::flush(ctx);
    list::draw(ctx, geometry)
}
