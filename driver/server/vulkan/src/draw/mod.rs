//! Draws, dispatches and clears.

mod descriptors;
mod feedback;
mod framebuffer;
mod prepare;
mod render_state;
mod vertices;

pub(crate) use feedback::Feedback;
pub(crate) use prepare::Bound;
pub(crate) use render_state::{Names, RenderState};
pub(crate) use vertices::StaticInput;

use crate::{Vulkan, tally::Count};
use ash::vk;
use mgpipe_backend::{Dirty, Result, State};
use mgpipe_core::{
    Handle,
    calls::{Dispatch, Draw, DrawIndirect},
    state::{DrawRange, IndexType},
};
use std::mem::offset_of;

// Ranges are handed to the driver as they are.
const _: () = assert!(
    offset_of!(DrawRange, first) == offset_of!(vk::MultiDrawIndexedInfoEXT, first_index)
        && offset_of!(DrawRange, count) == offset_of!(vk::MultiDrawIndexedInfoEXT, index_count)
        && offset_of!(DrawRange, base_vertex) == offset_of!(vk::MultiDrawIndexedInfoEXT, vertex_offset)
        && offset_of!(DrawRange, first) == offset_of!(vk::MultiDrawInfoEXT, first_vertex)
        && offset_of!(DrawRange, count) == offset_of!(vk::MultiDrawInfoEXT, vertex_count)
);

impl Vulkan {
    #[inline]
    pub(crate) fn draw_ranges(&mut self, state: &State, dirty: Dirty, call: &Draw, ranges: &[DrawRange]) -> Result {
        let commands = self.prepare_draw(state, dirty, &call.assembly, None)?;
        let (device, Draw { instances, first_instance, .. }) = (&self.device, *call);
        let is_indexed = call.assembly.index_type != IndexType::None;
        if ranges.len() > 1 {
            self.recorder.note_draws(ranges.len());
        }
        if ranges.len() > 1 && device.has.multi_draw != 0 {
            for ranges in ranges.chunks(device.has.multi_draw as usize) {
                let (count, start, stride) = (ranges.len() as u32, ranges.as_ptr(), size_of::<DrawRange>() as u32);
                let functions = &device.multi_draw;
                // SAFETY: the draw is prepared, and a range has the layout of both of Vulkan's structures.
                unsafe {
                    if is_indexed {
                        let draw = functions.cmd_draw_multi_indexed_ext;
                        draw(commands, count, start.cast(), instances, first_instance, stride, std::ptr::null());
                    } else {
                        (functions.cmd_draw_multi_ext)(
                            commands,
                            count,
                            start.cast(),
                            instances,
                            first_instance,
                            stride,
                        );
                    }
                }
            }
            return Ok(());
        }
        if ranges.len() > 1 {
            self.recorder.tally.add(Count::DrawLoops);
        }
        for &DrawRange { first, count, base_vertex } in ranges {
            // SAFETY: the draw is prepared, and the server has checked index ranges.
            unsafe {
                match is_indexed {
                    true => device.cmd_draw_indexed(commands, count, instances, first, base_vertex, first_instance),
                    false => device.cmd_draw(commands, count, instances, first, first_instance),
                }
            }
        }
        Ok(())
    }

    pub(crate) fn draw_from_buffer(&mut self, state: &State, dirty: Dirty, call: &DrawIndirect) -> Result {
        let commands = self.prepare_draw(state, dirty, &call.assembly, Some([call.buffer, call.count_buffer]))?;
        let (device, DrawIndirect { stride, count, .. }) = (&self.device, *call);
        let (buffer, offset) = (self.buffers[call.buffer].storage.raw, u64::from(call.offset));
        let is_indexed = call.assembly.index_type != IndexType::None;
        if let Some(counter) = self.buffers.get(call.count_buffer) {
            let (functions, counter, at) = (&device.indirect_count, counter.storage.raw, call.count_offset.into());
            // SAFETY: the draw is prepared, and the server has checked that the buffers hold the commands and the count.
            unsafe {
                match is_indexed {
                    true => {
                        functions.cmd_draw_indexed_indirect_count(commands, buffer, offset, counter, at, count, stride)
                    }
                    false => functions.cmd_draw_indirect_count(commands, buffer, offset, counter, at, count, stride),
                }
            }
            return Ok(());
        }
        let most =
            if device.has.core.multi_draw_indirect == vk::TRUE { device.limits().max_draw_indirect_count } else { 1 };
        if count > most {
            self.recorder.tally.add(Count::DrawLoops);
        }
        for first in (0..count).step_by(most as usize) {
            let (offset, count) = (offset + u64::from(first) * u64::from(stride), most.min(count - first));
            // SAFETY: the draw is prepared, and the server has checked that the buffer holds the commands.
            unsafe {
                match is_indexed {
                    true => device.cmd_draw_indexed_indirect(commands, buffer, offset, count, stride),
                    false => device.cmd_draw_indirect(commands, buffer, offset, count, stride),
                }
            }
        }
        Ok(())
    }

    /// A dispatch claims its resources as a render pass of its own would.
    pub(crate) fn dispatch_groups(&mut self, state: &State, call: &Dispatch) -> Result {
        self.recorder.pace()?;
        self.recorder.end_pass()?;
        let pipeline = self.compute_pipeline(state.program)?;
        self.claim_indirect([call.buffer, Handle::NULL], true);
        let claimed = self.claim_descriptors(state, Dirty::all(), true);
        self.recorder.pass_number += 1;
        claimed?;
        let commands = self.recorder.outside()?;
        // SAFETY: the command buffer is recording, outside a pass.
        unsafe { self.device.cmd_bind_pipeline(commands, vk::PipelineBindPoint::COMPUTE, pipeline) };
        self.bind_resources(commands, state.program, 0..u32::MAX)?;
        let ([x, y, z], statistics) = (call.groups, self.start_statistics(commands, state)?);
        // SAFETY: everything is bound, and the server has checked the numbers of groups or the buffer's range.
        unsafe {
            match self.buffers.get(call.buffer) {
                Some(buffer) => self.device.cmd_dispatch_indirect(commands, buffer.storage.raw, call.offset.into()),
                None => self.device.cmd_dispatch(commands, x, y, z),
            }
            statistics.into_iter().for_each(|slot| self.device.cmd_end_query(commands, slot.pool, slot.index));
        }
        Ok(())
    }
}
