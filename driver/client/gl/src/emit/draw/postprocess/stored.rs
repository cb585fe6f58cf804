//! Reads what geometry and tessellation shaders make from a storage buffer, on a device without transform feedback.

use std::rc::Rc;

use mgpipe_core::limits::BULK_BYTES;
use mgpipe_core::resource::{BufferRange, BufferUsage};
use mgpipe_core::state::Barriers;
use mgpipe_glsl::Record;

use super::assemble::Vertices;
use super::record::{as_words, send};
use crate::emit::buffer;
use crate::emit::context::Lock;
use crate::emit::draw::parameters;
use crate::emit::prelude::*;
use crate::emit::program::storage;
use crate::state::draw::Draw;
use crate::state::program::limits;

fn read(ctx: &mut Context, buffer: Handle<kind::Buffer>, first_word: usize, count: usize) -> Result<Vec<u32>> {
    let (mut words, end) = (Vec::with_capacity(count), 4 * (first_word + count));
    for offset in (4 * first_word..end).step_by(BULK_BYTES) {
        let size = BULK_BYTES.min(end - offset);
        let range = BufferRange { buffer, offset: offset as u32, size: size as u32 };
        let reply = ctx.state.device.inbox.expect_reply(size);
        ctx.connection.pipe.read_buffer(&calls::ReadBuffer { range, reply: reply.slot() });
        words.extend(as_words(&ctx.wait_for_reply(reply, Lock::Keep)?));
    }
    Ok(words)
}

/// Draws with `room` for so many entries of `width` words, and again if there are more. Gives them as they came.
fn entries(ctx: &mut Context, draw: &Draw, width: usize, mut room: usize) -> Result<Vec<u32>> {
    loop {
        let size = 4 * (Record::KEY_WORDS + room * width);
        let fits = size <= limits::of(&ctx.state).storage_block_size as usize;
        require(fits, OutOfMemory("a draw's processed vertices exceed the largest storage buffer"))?;
        let buffer = buffer::storage::create(&mut ctx.connection, size, BufferUsage::Readback)?;
        storage::bind(ctx, Some(BufferRange { buffer: buffer.handle(), offset: 0, size: size as u32 }))?;
        let sent = send(ctx, draw, [room as u32 - 1, 0, 0, 0], None);
        storage::bind(ctx, None).and(sent)?;
        storage::barrier(ctx, Barriers::TRANSFERS);
        let count = read(ctx, buffer.handle(), 0, 1)?.first().map_or(0, |&count| count as usize);
        if count <= room {
            return read(ctx, buffer.handle(), Record::KEY_WORDS, count * width);
        }
        room = count;
    }
}

/// The list of primitives of so many corners that a draw makes. `room` is the first guess at their vertices.
pub fn primitives(ctx: &mut Context, draw: &Draw, record: Rc<Record>, corners: usize, room: usize) -> Result<Vertices> {
    let (width, strip_place) = (Record::KEY_WORDS + record.words, record.find(Record::STRIP_PLACE));
    let mut vertices = Vertices::new(record, 0)?;
    // Primitives are numbered afresh in each run.
    parameters::each_run(ctx, draw, |ctx, draw| {
        let words = entries(ctx, draw, width, room.max(1))?;
        let mut sorted: Vec<_> = words.chunks_exact(width).map(|entry| entry.split_at(Record::KEY_WORDS)).collect();
        sorted.sort_by_key(|(key, _)| *key);
        for (end, window) in (corners..).zip(sorted.windows(corners)) {
            let is_primitive = match &strip_place {
                Some(place) => window[corners - 1].1[place.start] as usize >= corners - 1,
                None => end.is_multiple_of(corners),
            };
            vertices.words.extend(window.iter().filter(|_| is_primitive).flat_map(|(_, vertex)| *vertex));
        }
        Ok(())
    })?;
    Ok(vertices)
}
