//! A list's runs of `glBegin`, vertices and `glEnd`, which it keeps in buffers and draws from there.

use mgpipe_core::limits::VERTEX_ATTRIBUTES;

use crate::api::gate;
use crate::emit::compat::immediate;
use crate::emit::compat::list::upload;
use crate::emit::prelude::*;
use crate::state::compat::immediate::Batch;
use crate::state::compat::list::{Geometry, Operation};
use crate::state::draw::primitive::Mode;
use crate::state::vertex::convert::Bits;
use crate::state::vertex::current;

/// How many operations at the start are whole primitives of one mode, in which any attribute that is set at all is
/// set before the first vertex. Otherwise some vertices would take values from outside the list.
fn self_contained(operations: &[Operation]) -> Option<(Mode, usize)> {
    let (mut mode, mut whole) = (None, None);
    let (mut set, mut has_vertices, mut is_inside) = (1_u32, false, false);
    for (index, operation) in operations.iter().enumerate() {
        match *operation {
            Operation::Attribute(0, _) if is_inside => has_vertices = true,
            Operation::Attribute(attribute @ 1.., _) if !has_vertices || set >> attribute & 1 != 0 => {
                set |= 1 << attribute
            }
            Operation::Begin(next) if !is_inside && *mode.get_or_insert(next) == next => is_inside = true,
            Operation::End if is_inside => (is_inside, whole) = (false, mode.zip(Some(index + 1))),
            _ => break,
        }
    }
    whole.filter(|_| has_vertices)
}

/// The vertices of whole primitives, and the last value of each attribute.
fn gather(mode: Mode, operations: impl Iterator<Item = Operation>) -> (Batch, [Bits; VERTEX_ATTRIBUTES]) {
    let (mut batch, mut values) = (Batch::new(mode), [[0; 4]; VERTEX_ATTRIBUTES]);
    for operation in operations {
        match operation {
            Operation::Attribute(attribute, value) => {
                values[usize::from(attribute)] = value;
                batch.attributes |= 1 << attribute;
                if attribute == 0 {
                    batch.push(&values);
                }
            }
            Operation::End => batch.close_run(),
            _ => {}
        }
    }
    (batch, values)
}

/// Replaces each run of operations that is [`self_contained`] with its geometry.
pub fn compile(ctx: &mut Context, operations: Vec<Operation>) -> Result<Vec<Operation>> {
    let (mut compiled, mut rest) = (Vec::new(), operations.into_iter());
    while let Some(first) = rest.as_slice().first() {
        let is_attribute = |operation: &&Operation| matches!(operation, Operation::Attribute(..));
        let plain = if is_attribute(&first) { rest.as_slice().iter().take_while(is_attribute).count() } else { 1 };
        match self_contained(rest.as_slice()) {
            Some((mode, length)) => {
                let (batch, values) = gather(mode, rest.by_ref().take(length));
                let geometry = upload(ctx, batch, &values)?;
                compiled.push(Operation::Geometry(Box::new(geometry)));
            }
            None => compiled.extend(rest.by_ref().take(plain)),
        }
    }
    Ok(compiled)
}

/// Does what the operations that became this geometry would have done.
pub fn draw(ctx: &mut Context, geometry: &Geometry) -> Result {
    require(ctx.state.open_gates & gate::IN_PRIMITIVE == 0, InvalidOperation("glBegin is inside glBegin"))?;
    immediate::flush(ctx);
    let result = immediate::draw_from(ctx, &geometry.array, geometry.mode, &geometry.runs);
    geometry.last_values.iter().for_each(|&(attribute, value)| current::set(&mut ctx.state, attribute, value));
    result
}
