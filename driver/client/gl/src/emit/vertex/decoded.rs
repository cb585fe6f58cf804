//! Keeps decoded copies of buffers' arrays whose format the device lacks, so that static geometry is decoded once.

use mgpipe_core::resource::{BufferUsage, WriteMode};
use mgpipe_core::state::{VertexBuffer, VertexFormat};
use zerocopy::IntoBytes;

use crate::connection::Connection;
use crate::emit::buffer::storage;
use crate::state::prelude::*;
use crate::state::vertex::Arrays;
use crate::state::vertex::convert::{self, Bits};
use crate::state::vertex::feed::{Decoded, DecodedArray};

/// A buffer has copies of at most this many arrays, each of at most this many elements. The rest are streamed.
const MOST_ARRAYS: usize = 4;
const MOST_ELEMENTS: usize = 1 << 22;

/// The array of a whole buffer that an attribute is part of, and the element of that at which it starts.
fn locate(arrays: &Arrays, attribute: usize, format: VertexFormat, skip: usize) -> Option<(DecodedArray, usize)> {
    let binding = arrays.binding_of(attribute);
    let start = binding.offset.checked_add(usize::from(arrays.attributes[attribute].relative_offset) + skip)?;
    let stride = Some(binding.stride as usize).filter(|&stride| stride != 0 && binding.divisor <= 1)?;
    Some((DecodedArray { format, start: start % stride, stride }, start / stride))
}

/// The binding that serves an attribute, if there is a copy that is up to date.
pub fn find(arrays: &Arrays, attribute: usize, format: VertexFormat, skip: usize) -> Option<VertexBuffer> {
    let buffer = arrays.binding_of(attribute).buffer.as_ref()?.borrow();
    let (array, first) = locate(arrays, attribute, format, skip)?;
    let decoded = buffer.decoded.iter().find(|it| (it.array, it.version) == (array, buffer.version))?;
    let copy = decoded.copy.as_ref().filter(|_| first < array.elements(buffer.size()) && !buffer.is_persistent())?;
    let stride = size_of::<Bits>() as u32;
    Some(VertexBuffer { buffer: copy.handle(), offset: first as u32 * stride, stride })
}

/// Notes that `count` elements of an attribute have been streamed. Once unchanged contents have cost as much that way
/// as a copy of them all would, it makes one.
pub fn note_streamed(
    connection: &mut Connection,
    arrays: &Arrays,
    (attribute, format, skip): (usize, VertexFormat, usize),
    count: usize,
) -> Result {
    let (Some(buffer), Some((array, _))) =
        (&arrays.binding_of(attribute).buffer, locate(arrays, attribute, format, skip))
    else {
        return Ok(());
    };
    let buffer = &mut *buffer.borrow_mut();
    let (version, elements) = (buffer.version, array.elements(buffer.size()));
    buffer.decoded.retain(|it| it.version == version);
    let Some(place) = buffer.decoded.iter().position(|it| it.array == array) else {
        if buffer.decoded.len() < MOST_ARRAYS {
            buffer.decoded.push(Decoded { array, version, streamed: 0, copy: None });
        }
        return Ok(());
    };
    let decoded = &mut buffer.decoded[place];
    decoded.streamed = decoded.streamed.saturating_add(count);
    let is_due = decoded.copy.is_none() && (1..=decoded.streamed.min(MOST_ELEMENTS)).contains(&elements);
    let Some(bytes) = buffer.stable_bytes().filter(|_| is_due) else { return Ok(()) };
    let starts = (array.start..bytes.len()).step_by(array.stride);
    let values: Vec<Bits> = starts.map(|start| convert::decode(format, &bytes[start..])).collect();
    let copy = storage::create(connection, values.as_bytes().len(), BufferUsage::Static)?;
    storage::send(connection, copy.handle(), 0, WriteMode::Ordered, values.as_bytes().into());
    connection.pipe.count("fallback.decoded_arrays", 1);
    buffer.decoded[place].copy = Some(copy);
    Ok(())
}
