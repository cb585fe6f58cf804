//! The verbs that use a context's state.

use crate::{
    Session,
    bindings::within,
    fault::{Checked, decline_unless, ensure},
};
use mgpipe_backend::{Backend, Dirty};
use mgpipe_core::{calls::*, capabilities::Features, limits::DRAW_RANGES, resource::Aspects, state::*};
use mgpipe_spirv::Primitives;

/// Vertices and instances are numbered as GL numbers them, in 31 bits.
const NUMBERS: u64 = i32::MAX as u64;

/// The bytes in GL's indirect commands.
const ARRAYS_COMMAND: u32 = 16;
const ELEMENTS_COMMAND: u32 = 20;
const DISPATCH_COMMAND: u32 = 12;

/// The most commands in one indirect draw. A back end may have to issue each by itself.
const INDIRECT_DRAWS: u32 = 1 << 20;

/// The parts of the state that a dispatch uses.
const COMPUTE_STATE: Dirty = Dirty::PROGRAM
    .union(Dirty::TEXTURES)
    .union(Dirty::UNIFORM_BUFFERS)
    .union(Dirty::STORAGE_BUFFERS)
    .union(Dirty::IMAGES);

fn is_strip(topology: Topology) -> bool {
    use Topology::*;
    !matches!(topology, Points | Lines | Triangles | LinesAdjacency | TrianglesAdjacency | Patches)
}

impl Session {
    pub(crate) fn clear(&mut self, call: &Clear) -> Checked {
        self.current.ensure_present()?;
        ensure!(!call.aspects.contains(Aspects::COLOR), "the aspects include colour");
        let framebuffer = &self.current.context.state.framebuffer;
        let mut call = Clear {
            rectangle: call.rectangle.clipped(framebuffer.size),
            depth: within(call.depth, [0.0, 1.0]),
            ..*call
        };

        let images = framebuffer.colors.iter().rfold(0, |bits, image| bits << 1 | u8::from(!image.texture.is_null()));
        call.colors &= if call.color_mask.is_empty() { 0 } else { images };
        let depth_stencil = framebuffer.depth_stencil;
        call.aspects &= depth_stencil.texture.non_null().map_or(Aspects::empty(), |_| depth_stencil.format.aspects());
        if call.stencil_mask == 0 {
            call.aspects.remove(Aspects::STENCIL);
        }
        if !call.rectangle.is_empty() && (call.colors != 0 || !call.aspects.is_empty()) {
            self.backend.clear(framebuffer, &call)?;
        }
        Ok(())
    }

    #[inline]
    pub(crate) fn draw(&mut self, call: &Draw, ranges: &[DrawRange]) -> Checked {
        let Draw { assembly, instances, first_instance } = *call;
        ensure!(ranges.len() <= DRAW_RANGES, "{} ranges are past the limit of {DRAW_RANGES}", ranges.len());
        let available = self.check_assembly(&assembly)?;
        self.need_if(first_instance > 0, Features::FIRST_INSTANCE)?;
        decline_unless!(u64::from(instances) <= NUMBERS, "{instances} instances are too many");
        for &DrawRange { first, count, .. } in ranges {
            let fits = u64::from(first) + u64::from(count) <= available;
            decline_unless!(fits, "{count} vertices from {first} are past the {available} that there can be");
        }
        if instances == 0 || ranges.iter().all(|range| range.count == 0) {
            return Ok(());
        }
        if !(self.merger.follows_draw && self.hold_draw(call, ranges, available)?) {
            self.issue_draw(call, ranges)?;
            self.merger.follows_draw = self.merger.is_enabled;
        }
        Ok(())
    }

    #[inline]
    pub(crate) fn issue_draw(&mut self, call: &Draw, ranges: &[DrawRange]) -> Checked {
        self.conditionally(|session| {
            let dirty = session.take_dirty();
            session.backend.draw(&session.current.context.state, dirty, call, ranges)?;
            session.current.dirty = Dirty::empty();
            Ok(())
        })
    }

    pub(crate) fn draw_indirect(&mut self, call: &DrawIndirect) -> Checked {
        let DrawIndirect { assembly, buffer, offset, stride, count, count_buffer, count_offset } = *call;
        self.check_assembly(&assembly)?;
        self.need(Features::DRAW_INDIRECT)?;
        let command = if assembly.index_type == IndexType::None { ARRAYS_COMMAND } else { ELEMENTS_COMMAND };
        ensure!((offset | stride | count_offset).is_multiple_of(4), "an offset or the stride is not a multiple of 4");
        decline_unless!(count <= INDIRECT_DRAWS, "{count} commands are past the limit of {INDIRECT_DRAWS}");
        let is_lone = count <= 1 && count_buffer.is_null();
        decline_unless!(is_lone || stride >= command, "commands of {command} bytes overlap at a stride of {stride}");
        let Some(last) = count.checked_sub(1) else { return Ok(()) };
        self.check_span(buffer, offset, u64::from(last) * u64::from(stride) + u64::from(command))?;
        if !count_buffer.is_null() {
            self.check_span(count_buffer, count_offset, 4)?;
            self.need(Features::DRAW_INDIRECT_COUNT)?;
        }
        self.conditionally(|session| {
            let dirty = session.take_dirty();
            session.backend.draw_indirect(&session.current.context.state, dirty, call)?;
            session.current.dirty = Dirty::empty();
            Ok(())
        })
    }

    pub(crate) fn dispatch(&mut self, call: &Dispatch) -> Checked {
        let Dispatch { groups, buffer, offset } = *call;
        self.current.ensure_present()?;
        let program = self.bound_program()?;
        decline_unless!(program.primitives == Primitives::Compute, "the program is not a compute program");
        self.check_resources(&program.interface, COMPUTE_STATE)?;
        if buffer.is_null() {
            let most = self.capabilities.limits.work_group_count;
            let fits = groups.iter().zip(most).all(|(&count, most)| count <= most);
            decline_unless!(fits, "{groups:?} groups are past the device's {most:?}");
            if groups.contains(&0) {
                return Ok(());
            }
        } else {
            ensure!(offset.is_multiple_of(4), "offset {offset} is not a multiple of 4");
            self.check_span(buffer, offset, DISPATCH_COMMAND.into())?;
        }
        let dirty = self.take_dirty();
        self.backend.dispatch(&self.current.context.state, dirty, call)?;
        self.current.dirty = dirty.difference(COMPUTE_STATE);
        Ok(())
    }

    pub(crate) fn barrier(&mut self, call: &Barrier) -> Checked {
        self.need(Features::COMPUTE)?;
        Ok(self.backend.barrier(call.barriers)?)
    }

    /// Checks a draw's state and assembly. Gives the number of indices, or of vertices, that it can reach.
    #[inline]
    fn check_assembly(&mut self, assembly: &Assembly) -> Checked<u64> {
        let Assembly { index_buffer, topology, index_type, restart, .. } = *assembly;
        if !self.current.unchecked.is_empty() {
            self.check_draw_state()?;
        }
        decline_unless!(
            self.current.topologies.contains(topology),
            "the device, the program or the capture cannot take {topology:?}"
        );
        if index_type == IndexType::None {
            ensure!(index_buffer.is_null(), "{index_buffer:?} has no index type");
            return Ok(NUMBERS + 1);
        }
        self.need_if(index_type == IndexType::U8, Features::INDEX_U8)?;
        self.need_if(restart && !is_strip(topology), Features::LIST_RESTART)?;
        Ok((self.objects.buffers.get(index_buffer)?.size >> index_type.bytes().ilog2()).into())
    }

    /// The dirty bits for a verb. All are set until it has succeeded.
    #[inline]
    fn take_dirty(&mut self) -> Dirty {
        std::mem::replace(&mut self.current.dirty, Dirty::all())
    }
}
