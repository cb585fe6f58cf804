//! Draws and dispatches, and the binding that comes before them.

use crate::{
    Gles, emulation,
    enums::ToGl,
    gl,
    host::{Extensions, Gl},
};
use mgpipe_backend::{Dirty, Result, State};
use mgpipe_core::{
    Handle,
    calls::{Dispatch, Draw, DrawIndirect},
    kind,
    resource::BufferRange,
    state::{Assembly, DrawRange, IndexType, VertexAttribute, VertexMode},
};
use std::mem;
use zerocopy::IntoBytes;

/// What both draws and dispatches use.
const RESOURCES: Dirty = Dirty::PROGRAM
    .union(Dirty::TEXTURES)
    .union(Dirty::UNIFORM_BUFFERS)
    .union(Dirty::STORAGE_BUFFERS)
    .union(Dirty::IMAGES);

/// The host takes each field of the ranges as a list, and those are built on the stack.
const RANGES_IN_A_CALL: usize = 64;

/// The set bits of `mask`, from the lowest.
pub fn bits(mut mask: u32) -> impl Iterator<Item = u32> {
    std::iter::from_fn(move || {
        let bit = (mask != 0).then(|| mask.trailing_zeros())?;
        mask &= mask - 1;
        Some(bit)
    })
}

impl Gles {
    pub fn draw_ranges(&mut self, state: &State, dirty: Dirty, call: &Draw, ranges: &[DrawRange]) -> Result {
        self.draw_with(state, dirty, &call.assembly, |this| {
            if ranges.len() > 1 && this.draw_together(call, ranges) {
                return;
            }
            for range in ranges {
                if call.assembly.index_type == IndexType::None {
                    this.draw_vertices(call, range);
                } else {
                    this.draw_indices(call, range);
                }
            }
        })
    }

    /// Draws the ranges with few calls, if the host has one that takes them.
    fn draw_together(&self, call: &Draw, ranges: &[DrawRange]) -> bool {
        let (gl, mode, index_type) = (&self.gl, call.assembly.topology.gl(), call.assembly.index_type);
        let is_possible = self.has(Extensions::MULTI_DRAW)
            && (call.instances, call.first_instance) == (1, 0)
            && ranges.iter().all(|range| range.base_vertex == 0);
        for ranges in ranges.chunks(RANGES_IN_A_CALL).filter(|_| is_possible) {
            let list = |field: fn(&DrawRange) -> u32| -> [u32; RANGES_IN_A_CALL] {
                std::array::from_fn(|index| ranges.get(index).map_or(0, field))
            };
            let (firsts, counts, length) = (list(|range| range.first), list(|range| range.count), ranges.len() as u32);
            // SAFETY: each list has that many entries, and with indices a buffer is bound, so the offsets are no addresses.
            unsafe {
                if index_type == IndexType::None {
                    gl.MultiDrawArrays(mode, firsts.as_ptr(), counts.as_ptr(), length);
                } else {
                    let offsets = firsts.map(|first| first as usize * index_type.bytes() as usize);
                    gl.MultiDrawElements(mode, counts.as_ptr(), index_type.gl(), offsets.as_ptr(), length);
                }
            }
        }
        is_possible
    }

    #[inline]
    fn draw_vertices(&self, call: &Draw, &DrawRange { first, count, .. }: &DrawRange) {
        let mode = call.assembly.topology.gl();
        match (call.instances, call.first_instance) {
            (1, 0) => self.gl.DrawArrays(mode, first, count),
            (instances, 0) => self.gl.DrawArraysInstanced(mode, first, count, instances),
            (instances, first_instance) => {
                self.gl.DrawArraysInstancedBaseInstance(mode, first, count, instances, first_instance)
            }
        }
    }

    #[inline]
    fn draw_indices(&mut self, call: &Draw, &DrawRange { first, count, base_vertex }: &DrawRange) {
        let (gl, mode, kind) = (&self.gl, call.assembly.topology.gl(), call.assembly.index_type.gl());
        let offset = first as usize * call.assembly.index_type.bytes() as usize;
        // SAFETY: an index buffer is bound, so the offset is no address.
        unsafe {
            match (call.instances, base_vertex, call.first_instance) {
                (1, 0, 0) => gl.DrawElements(mode, count, kind, offset),
                (instances, 0, 0) => gl.DrawElementsInstanced(mode, count, kind, offset, instances),
                (instances, _, 0) if self.has(Extensions::BASE_VERTEX) => {
                    gl.DrawElementsInstancedBaseVertex(mode, count, kind, offset, instances, base_vertex);
                }
                (instances, _, 0) => self.draw_by_command(mode, kind, [count, instances, first, base_vertex as u32, 0]),
                (instances, _, first_instance) => {
                    gl.DrawElementsInstancedBaseVertexBaseInstance(
                        mode,
                        count,
                        kind,
                        offset,
                        instances,
                        base_vertex,
                        first_instance,
                    );
                }
            }
        }
    }

    /// Plain ES 3.1 takes a base vertex only in an indirect command.
    #[cold]
    fn draw_by_command(&mut self, mode: u32, kind: u32, command: [u32; 5]) {
        self.counters.add("fallback.base_vertex_by_indirect_draw", 1);
        if self.context.command_buffer == 0 {
            self.context.command_buffer = self.gl.generate(Gl::GenBuffers);
        }
        self.gl.BindBuffer(gl::DRAW_INDIRECT_BUFFER, self.context.command_buffer);
        self.gl.fill_buffer(gl::DRAW_INDIRECT_BUFFER, command.as_bytes(), gl::STREAM_DRAW);
        self.gl.DrawElementsIndirect(mode, kind, 0);
    }

    /// OpenGL ES cannot take the number of commands from a buffer, so this waits for it.
    pub fn read_count(&mut self, call: &DrawIndirect) -> Result<DrawIndirect> {
        let mut count = call.count;
        if let Some(buffer) = call.count_buffer.non_null() {
            self.counters.add("fallback.draw_count_reads", 1);
            self.download_buffer(&BufferRange { buffer, offset: call.count_offset, size: 4 }, count.as_mut_bytes())?;
        }
        Ok(DrawIndirect { count: count.min(call.count), count_buffer: Handle::NULL, ..*call })
    }

    pub fn draw_commands(&mut self, state: &State, dirty: Dirty, call: &DrawIndirect) -> Result {
        let DrawIndirect { assembly, offset, stride, count, .. } = *call;
        let (commands, mode) = (self.use_buffer(call.buffer), assembly.topology.gl());
        let has_multiple = self.has(Extensions::MULTI_DRAW_INDIRECT) && count > 1;
        self.draw_with(state, dirty, &assembly, |Self { gl, .. }| {
            gl.BindBuffer(gl::DRAW_INDIRECT_BUFFER, commands);
            let offsets = (0..count as usize).map(|index| offset as usize + index * stride as usize);
            match (assembly.index_type, has_multiple) {
                (IndexType::None, true) => gl.MultiDrawArraysIndirect(mode, offset as usize, count, stride),
                (kind, true) => gl.MultiDrawElementsIndirect(mode, kind.gl(), offset as usize, count, stride),
                (IndexType::None, false) => offsets.for_each(|offset| gl.DrawArraysIndirect(mode, offset)),
                (kind, false) => offsets.for_each(|offset| gl.DrawElementsIndirect(mode, kind.gl(), offset)),
            }
        })
    }

    pub fn run_groups(&mut self, state: &State, dirty: Dirty, call: &Dispatch) -> Result {
        self.pause_feedback();
        self.send_gathered();
        self.context.stale |= dirty;
        self.bind_resources(state)?;
        self.context.stale -= RESOURCES;
        let place = self.find_variant(state.program, &self.image_variant(state))?;
        self.use_program(state.program, place);
        self.feed_sampling(state, place);
        if call.buffer.is_null() {
            self.gl.DispatchCompute(call.groups[0], call.groups[1], call.groups[2]);
        } else {
            let command = self.use_buffer(call.buffer);
            self.gl.BindBuffer(gl::DISPATCH_INDIRECT_BUFFER, command);
            self.gl.DispatchComputeIndirect(call.offset as usize);
        }
        Ok(())
    }

    /// Binds `state`, and runs `issue`, which makes the host's draw calls.
    #[inline]
    fn draw_with(&mut self, state: &State, dirty: Dirty, assembly: &Assembly, issue: impl Fn(&mut Self)) -> Result {
        if self.condition.is_some() {
            return self.draw_on_condition(state, dirty, assembly, &issue);
        }
        self.send_gathered();
        self.context.stale |= dirty;
        // Resources come first: zeroing a new texture disturbs the rest.
        if self.context.stale.intersects(RESOURCES) {
            self.bind_resources(state)?;
        }
        if self.context.stale.contains(Dirty::FRAMEBUFFER) {
            self.use_framebuffer(&state.framebuffer)?;
        }
        let dirty = mem::replace(&mut self.context.stale, Dirty::empty());
        if dirty.intersects(Dirty::RENDER_STATE | Dirty::DYNAMIC | Dirty::FRAMEBUFFER) {
            let render_state = self.render_states[state.render_state];
            self.set_render_state(&render_state, &state.framebuffer);
            self.set_dynamic(&render_state, &state.dynamic);
        }
        if dirty.contains(Dirty::VIEWPORTS) {
            self.set_viewport(state.viewports[0]);
        }
        if dirty.intersects(Dirty::SCISSORS | Dirty::FRAMEBUFFER) {
            self.set_scissor(state.scissors[0].clipped(state.framebuffer.size));
        }
        if dirty.intersects(Dirty::VERTEX_LAYOUT | Dirty::VERTEX_BUFFERS) {
            self.bind_vertices(state, dirty.contains(Dirty::VERTEX_LAYOUT));
        }
        if assembly.index_type != IndexType::None {
            self.bind_indices(assembly);
        }
        if dirty.intersects(emulation::CAUSES) {
            self.context.shadow.may_need_variant = self.may_need_variant(state);
        }
        if self.context.shadow.may_need_variant {
            return self.draw_emulating(state, assembly.topology, &issue);
        }
        if dirty.contains(Dirty::QUERIES) {
            self.run_queries(&state.queries);
        }
        self.begin_pass(state.program, 0, state.feedback)?;
        issue(self);
        Ok(())
    }

    /// The condition covers only the draw calls, and not the clears and blits that binding may need.
    #[cold]
    fn draw_on_condition(
        &mut self,
        state: &State,
        dirty: Dirty,
        assembly: &Assembly,
        issue: &dyn Fn(&mut Self),
    ) -> Result {
        let condition @ Some((query, mode)) = self.condition.take() else { return Ok(()) };
        self.counters.add("gles.conditional_draws", 1);
        let outcome = self.draw_with(state, dirty, assembly, |this| {
            this.gl.BeginConditionalRender(query, mode);
            issue(this);
            this.gl.EndConditionalRender();
        });
        self.condition = condition;
        outcome
    }

    /// Puts a program's variant in use, and runs `feedback` if it is not null.
    #[inline]
    pub fn begin_pass(
        &mut self,
        program: Handle<kind::Program>,
        variant: usize,
        feedback: Handle<kind::Feedback>,
    ) -> Result {
        if self.context.shadow.feedback != feedback {
            self.pause_feedback();
        }
        self.use_program(program, variant);
        if self.context.shadow.feedback != feedback { self.resume_feedback(feedback) } else { Ok(()) }
    }

    /// Binds what the program's slots hold, where that may have changed.
    pub fn bind_resources(&mut self, state: &State) -> Result {
        let dirty = self.context.stale;
        if dirty.contains(Dirty::PROGRAM) {
            self.await_link(state.program)?;
        }
        let is_dirty = |bits| dirty.intersects(bits | Dirty::PROGRAM);
        // The slots are lent to this function, so that it can call the rest of the back end.
        let slots = mem::take(&mut self.programs[state.program].slots);
        if is_dirty(Dirty::UNIFORM_BUFFERS) {
            for &slot in &slots.uniform_buffers {
                if self.context.bindings.uniform_buffers[slot].change(state.uniform_buffers[slot]) {
                    self.bind_range(gl::UNIFORM_BUFFER, slot, state.uniform_buffers[slot]);
                }
            }
        }
        if is_dirty(Dirty::STORAGE_BUFFERS) {
            for &slot in &slots.storage_buffers {
                if self.context.bindings.storage_buffers[slot].change(state.storage_buffers[slot]) {
                    self.bind_range(gl::SHADER_STORAGE_BUFFER, slot, state.storage_buffers[slot]);
                }
            }
        }
        let mut outcome = Ok(());
        if is_dirty(Dirty::TEXTURES | Dirty::IMAGES) {
            self.binding_round += 1;
            let round = self.binding_round;
            outcome = (slots
                .textures
                .iter()
                .try_for_each(|&slot| self.bind_texture(slot, state.textures[slot], round)))
            .and_then(|()| slots.images.iter().try_for_each(|&slot| self.bind_image(slot, state.images[slot], round)));
        }
        self.programs[state.program].slots = slots;
        outcome
    }

    #[inline]
    fn bind_vertices(&mut self, state: &State, is_new_layout: bool) {
        if is_new_layout {
            let attributes = self.vertex_layouts.get(state.vertex_layout).map_or(&[][..], |layout| layout);
            set_layout(&self.gl, &mut self.context.shadow, attributes);
        }
        for slot in bits(self.context.shadow.vertex_slots) {
            let source = state.vertex_buffers[slot as usize];
            if self.context.bindings.vertex_buffers[slot as usize].change(source) {
                let name = self.use_buffer(source.buffer);
                self.gl.BindVertexBuffer(slot, name, source.offset as usize, source.stride);
            }
        }
    }

    #[inline]
    fn bind_indices(&mut self, assembly: &Assembly) {
        if self.context.bindings.index_buffer.change(assembly.index_buffer) {
            let name = self.use_buffer(assembly.index_buffer);
            self.gl.BindBuffer(gl::ELEMENT_ARRAY_BUFFER, name);
        }
        if self.context.shadow.restarts.change(assembly.restart) {
            self.gl.switch(gl::PRIMITIVE_RESTART_FIXED_INDEX, assembly.restart);
        }
    }
}

fn set_layout(gl: &Gl, shadow: &mut crate::context::Shadow, attributes: &[VertexAttribute]) {
    let mut enabled = 0;
    shadow.vertex_slots = 0;
    for &VertexAttribute { format, divisor, offset, location, buffer_slot } in attributes {
        enabled |= 1 << location;
        shadow.vertex_slots |= 1 << buffer_slot;
        if shadow.attribute_formats[usize::from(location)].change((format, offset)) {
            let (location, count, kind) = (location.into(), format.count.into(), format.component.gl());
            match format.mode {
                VertexMode::Integer => gl.VertexAttribIFormat(location, count, kind, offset.into()),
                mode => gl.VertexAttribFormat(location, count, kind, mode == VertexMode::Normalized, offset.into()),
            }
        }
        if shadow.attribute_slots[usize::from(location)].change(buffer_slot) {
            gl.VertexAttribBinding(location.into(), buffer_slot.into());
        }
        if shadow.divisors[usize::from(buffer_slot)].change(divisor) {
            gl.VertexBindingDivisor(buffer_slot.into(), divisor);
        }
    }
    let was_enabled = mem::replace(&mut shadow.enabled_attributes, enabled);
    bits(enabled & !was_enabled).for_each(|location| gl.EnableVertexAttribArray(location));
    bits(was_enabled & !enabled).for_each(|location| gl.DisableVertexAttribArray(location));
}
