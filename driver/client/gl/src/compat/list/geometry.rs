//! Turns a list's runs of `glBegin`, vertices and `glEnd` into buffers on the device.

use mgpipe_core::limits::VERTEX_ATTRIBUTES;
use zerocopy::IntoBytes;

use super::Operation;
use crate::bits;
use crate::buffer::storage::{Buffer, Usage};
use crate::compat::immediate::{self, Batch};
use crate::draw::{Mode, Run};
use crate::entry::gate;
use crate::prelude::*;
use crate::vertex::convert::Bits;
use crate::vertex::{VertexArray, current};

pub struct Geometry {
    array: Object<VertexArray>,
    mode: Mode,
    runs: Vec<Run>,
    /// The current values that it leaves behind.
    last_values: Vec<(usize, Bits)>,
}

impl Geometry {
    pub fn draw(&self, ctx: &mut Context) -> Result {
        require(ctx.open_gates & gate::IN_PRIMITIVE == 0, InvalidOperation("glBegin is inside glBegin"))?;
        immediate::flush(ctx);
        let result = immediate::draw_from(ctx, &self.array, self.mode, &self.runs);
        self.last_values.iter().for_each(|&(attribute, value)| current::set(ctx, attribute, value));
        result
    }
}

/// Whole primitives, gathered.
struct Gathered {
    batch: Batch,
    values: [Bits; VERTEX_ATTRIBUTES],
}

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

fn gather(mode: Mode, operations: impl Iterator<Item = Operation>) -> Gathered {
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

fn upload(ctx: &mut Context, Gathered { batch, values }: Gathered) -> Result<Geometry> {
    let (mut buffer, mut array, bytes) = (Buffer::default(), VertexArray::default(), batch.values.as_bytes());
    buffer.specify(ctx, bytes.len(), Usage::StaticDraw)?;
    buffer.write(&mut ctx.connection, 0, bytes);
    batch.describe(&mut array, Some(&Object::new(0, buffer)), 0);
    let last_values = bits(batch.attributes & !1).map(|attribute| (attribute, values[attribute])).collect();
    Ok(Geometry { array: Object::new(0, array), mode: batch.mode, runs: batch.runs, last_values })
}

pub fn compile(ctx: &mut Context, operations: Vec<Operation>) -> Result<Vec<Operation>> {
    let (mut compiled, mut rest) = (Vec::new(), operations.into_iter());
    while let Some(first) = rest.as_slice().first() {
        let is_attribute = |operation: &&Operation| matches!(operation, Operation::Attribute(..));
        let plain = if is_attribute(&first) { rest.as_slice().iter().take_while(is_attribute).count() } else { 1 };
        match self_contained(rest.as_slice()) {
            Some((mode, length)) => {
                let geometry = upload(ctx, gather(mode, rest.by_ref().take(length)))?;
                compiled.push(Operation::Geometry(Box::new(geometry)));
            }
            None => compiled.extend(rest.by_ref().take(plain)),
        }
    }
    Ok(compiled)
}
