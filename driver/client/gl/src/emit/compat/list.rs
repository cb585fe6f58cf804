//! Puts a display list's vertices in a buffer on the device.

use zerocopy::IntoBytes;

use crate::api::bits;
use crate::emit::prelude::*;
use crate::state::buffer::storage::{Buffer, Usage};
use crate::state::compat::immediate::Batch;
use crate::state::compat::list::Geometry;
use crate::state::vertex::VertexArray;
use crate::state::vertex::convert::Bits;

/// `values` are those that the attributes have after the last vertex.
pub fn upload(ctx: &mut Context, batch: Batch, values: &[Bits]) -> Result<Geometry> {
    let (mut buffer, mut array, bytes) = (Buffer::default(), VertexArray::default(), batch.values.as_bytes());
    buffer.specify(ctx, bytes.len(), Usage::StaticDraw)?;
    buffer.write(&mut ctx.connection, 0, bytes);
    batch.describe(&mut array, Some(&Object::new(0, buffer)), 0);
    let last_values = bits(batch.attributes & !1).map(|attribute| (attribute, values[attribute])).collect();
    Ok(Geometry { array: Object::new(0, array), mode: batch.mode, runs: batch.runs, last_values })
}
