//! Transfer buffers: imported memory that a large map hands out, and that the device then copies from by itself.

use std::collections::VecDeque;
use std::sync::Arc;

use mgpipe_core::capabilities::Features as Ability;
use mgpipe_core::resource::BufferRange;
use mgpipe_core::{Handle, calls, kind};
use mgpipe_pipe::SharedBlock;

use super::{Connection, Device, Fence, Owned};

/// Below this, the server's own copy costs less than a command and its barriers.
const SMALLEST: usize = 256 << 10;
/// A video player's three frames, which recovery keeps here, and those in flight.
const FRAMES: usize = 8;
/// The pool has room for those frames of a program that streams 8 MiB in each, or for as many of its largest buffer.
const TOTAL_BYTES: usize = FRAMES * (8 << 20);
/// A frame of 4K video.
const LARGEST: usize = 32 << 20;

pub struct TransferBuffer {
    buffer: Owned<kind::Buffer>,
    pub block: Arc<SharedBlock>,
}

/// A connection's transfer buffers that no map has, each with the fence after its last copy. The oldest is first.
#[derive(Default)]
pub struct TransferPool {
    idle: VecDeque<(Fence, TransferBuffer)>,
    /// The size of all that exist.
    bytes: usize,
    /// The buffer through which large reads of pixels come, and its mirror. A read takes it while it waits.
    pub for_reads: Option<(Owned<kind::Buffer>, SharedBlock)>,
}

/// A transfer buffer of at least `length` bytes, if that pays and there is one to spare. It never waits.
pub fn take(connection: &mut Connection, device: &Device, length: usize) -> Option<TransferBuffer> {
    let size = length.next_power_of_two();
    if !device.capabilities.has(Ability::IMPORTED_BUFFERS | Ability::QUICK_BUFFER_COPIES)
        || !(SMALLEST..=LARGEST).contains(&size)
    {
        return None;
    }
    let TransferPool { idle, bytes, .. } = &mut connection.transfer_buffers;
    let is_free = |(fence, transfer): &mut (Fence, TransferBuffer)| {
        transfer.size() == size && Arc::get_mut(&mut transfer.block).is_some() && device.has_passed(*fence)
    };
    // The latest to have been used is the likeliest to be in the cache.
    if let Some(position) = idle.iter_mut().rposition(is_free) {
        return idle.remove(position).map(|(_, transfer)| transfer);
    }
    while *bytes + size > TOTAL_BYTES.max(FRAMES * size) {
        *bytes -= idle.pop_front_if(|(fence, _)| device.has_passed(*fence))?.1.size();
    }
    let (buffer, block) = connection.share_buffer(device, size)?;
    connection.transfer_buffers.bytes += size;
    Some(TransferBuffer { buffer, block: Arc::new(block) })
}

impl TransferBuffer {
    fn size(&self) -> usize {
        self.block.bytes().len()
    }

    /// Replaces all of a buffer of `length` bytes.
    pub fn copy_to(&self, connection: &mut Connection, target: Handle<kind::Buffer>, length: usize) {
        let source = BufferRange { buffer: self.buffer.handle(), offset: 0, size: length as u32 };
        connection.pipe.write_from_import(&calls::CopyBuffer { source, target, target_offset: 0 }, &self.block);
    }

    pub fn give_back(self, connection: &mut Connection) {
        let fence = connection.next_fence();
        connection.transfer_buffers.idle.push_back((fence, self));
    }
}
