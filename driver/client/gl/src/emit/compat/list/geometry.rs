//! Turns a list's runs of `glBegin`, vertices and `glEnd` into buffers on the device.

use mgpipe_core::limits::VERTEX_ATTRIBUTES;
use zerocopy::IntoBytes;

use crate::api::{bits, gate};
use crate::emit::compat::immediate;
use crate::emit::prelude::*;
use crate::state::buffer::storage::{Buffer, Usage};
use crate::state::compat::immediate::Batch;
use crate::state::compat::list::{Geometry, Operation};
use crate::state::draw::primitive::Mode;
use crate::state::vertex::convert::Bits;
use crate::state::vertex::{VertexArray, current};

impl Geometry {
    pub fn draw(&self, ctx: &mut Context) -> Result {
        require(ctx.state.open_gates & gate::IN_PRIMITIVE == 0, InvalidOperation("glBegin is inside glBegin"))?;
        immediate::flush(ctx);
        let result = immediate::draw_from(ctx, &self.array, self.mode, &self.runs);
        self.last_values.iter().for_each(|&(attribute, value)| current::set(&mut ctx.state, attribute, value));
        result
    }
}

/// Whole primitives, gathered.
pub struct Gathered {
    batch: Batch,
    values: [Bits; VERTEX_ATTRIBUTES],
}

/// How many operations at the start are whole primitives of one mode, in which any attribute that is set at all is
/// set before the first vertex. Otherwise some vertices would take values from outside the list.
pub fn self_contained(operations: &[Operation]) -> Option<(Mode, usize)> {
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

pub fn gather(mode: Mode, operations: impl Iterator<Item = Operation>) -> Gathered {
    let Gathered { mut batch, mut values } = Gathered { batch: Batch::new(mode), values: [[0; 4]; VERTEX_ATTRIBUTES] };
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
    Gathered { batch, values }
}

pub fn upload(ctx: &mut Context, Gathered { batch, values }: Gathered) -> Result<Geometry> {
    let (mut buffer, mut array, bytes) = (Buffer::default(), VertexArray::default(), batch.values.as_bytes());
    buffer.specify(ctx, bytes.len(), Usage::StaticDraw)?;
    buffer.write(&mut ctx.connection, 0, bytes);
    batch.describe(&mut array, Some(&Object::new(0, buffer)), 0);
    let last_values = bits(batch.attributes & !1).map(|attribute| (attribute, values[attribute])).collect();
    Ok(Geometry { array: Object::new(0, array), mode: batch.mode, runs: batch.runs, last_values })
}
