//! Sends each of the server's calls to the module that does it.

use crate::{Gles, enums, feedback::Feedback, queries::Query};
use mgpipe_backend::{
    Backend, Blob, Compiled, Compiler, Counters, Dirty, Export, Framebuffer, Result, Robustness, State, Traits,
};
use mgpipe_core::{
    Bulk, Handle,
    calls::*,
    capabilities::Capabilities,
    kind,
    resource::{BufferRange, Region},
    state::{Barriers, DrawRange, VertexAttribute},
};
use std::time::Duration;

impl Backend for Gles {
    fn device_name(&self) -> &str {
        &self.device_name
    }

    fn capabilities(&self) -> &Capabilities {
        &self.capabilities
    }

    fn traits(&self) -> Traits {
        // Every OpenGL ES 3.1 ignores what lies outside an image.
        let robustness = if self.is_robust { Robustness::all() } else { Robustness::IMAGES };
        Traits { is_software: self.is_software(), robustness }
    }

    fn exporter(&mut self) -> Option<&mut dyn Export> {
        self.exports.is_some().then_some(self)
    }

    fn sharer(&mut self) -> Option<&mut dyn mgpipe_backend::Share> {
        Some(self)
    }

    fn counters(&mut self) -> &mut Counters {
        &mut self.counters
    }

    fn enter_thread(&mut self) -> Result {
        self.take_context()
    }

    fn leave_thread(&mut self) {
        self.release_context();
    }

    fn flush(&mut self, serial: u64) -> Result {
        self.send_gathered();
        self.progress.flush(&self.gl, serial);
        self.trim_mapped_pool();
        self.check_for_reset()
    }

    fn progress(&mut self, timeout: Duration) -> Result<u64> {
        self.progress.poll(&self.gl, timeout)
    }

    fn create_buffer(&mut self, call: &CreateBuffer) -> Result {
        self.make_buffer(call)
    }

    fn import_buffer(&mut self, call: &ImportBuffer, blob: Blob) -> Result {
        self.adopt_buffer(call, blob)
    }

    fn destroy_buffer(&mut self, buffer: Handle<kind::Buffer>) {
        self.delete_buffer(buffer);
    }

    fn write_buffer(&mut self, call: &WriteBuffer, bytes: Bulk<'_>) -> Result {
        self.upload_buffer(call, bytes);
        Ok(())
    }

    fn read_buffer(&mut self, range: &BufferRange, bytes: &mut [u8]) -> Result {
        self.download_buffer(range, bytes)
    }

    fn lend_buffer(&mut self, range: &BufferRange, reader: &mut dyn FnMut(Bulk<'_>)) -> Result {
        self.show_buffer(range, reader)
    }

    fn mirror_buffer(&mut self, call: &MirrorBuffer, _: &Blob) -> Result<bool> {
        // Now, since a view or a capture would keep the buffer where it is.
        if call.is_written {
            self.keep_mapped(call.buffer);
        }
        Ok(false)
    }

    fn copy_buffer(&mut self, call: &CopyBuffer) -> Result {
        self.copy_between_buffers(call);
        Ok(())
    }

    fn create_texture(&mut self, call: &CreateTexture) -> Result {
        self.make_texture(call)
    }

    fn destroy_texture(&mut self, texture: Handle<kind::Texture>) {
        self.delete_texture(texture);
    }

    fn write_texture(&mut self, region: &Region, bytes: Bulk<'_>) -> Result {
        self.upload_texture(region, bytes)
    }

    fn read_texture(&mut self, region: &Region, bytes: &mut [u8]) -> Result {
        self.download_texture(region, bytes)
    }

    fn copy_buffer_to_texture(&mut self, call: &CopyBufferToTexture) -> Result {
        self.unpack(call);
        Ok(())
    }

    fn copy_texture_to_buffer(&mut self, call: &CopyTextureToBuffer) -> Result {
        self.distrust_indices(call.target.buffer);
        self.pack(call)
    }

    fn copy_texture(&mut self, call: &CopyTexture) -> Result {
        self.copy_between_textures(call)
    }

    fn blit(&mut self, call: &Blit) -> Result {
        self.blit_images(call)
    }

    fn generate_mipmaps(&mut self, call: &GenerateMipmaps) -> Result {
        self.build_mipmaps(call)
    }

    fn invalidate_image(&mut self, call: &InvalidateImage) {
        self.invalidate(call);
    }

    fn create_texture_view(&mut self, call: &CreateTextureView) -> Result {
        self.make_texture_view(call)
    }

    fn create_buffer_view(&mut self, call: &CreateBufferView) -> Result {
        self.distrust_indices(call.range.buffer);
        self.make_buffer_view(call);
        Ok(())
    }

    fn destroy_view(&mut self, view: Handle<kind::View>) {
        self.delete_view(view);
    }

    fn create_sampler(&mut self, call: &CreateSampler) -> Result {
        self.make_sampler(call.sampler, call.state);
        Ok(())
    }

    fn destroy_sampler(&mut self, sampler: Handle<kind::Sampler>) {
        self.delete_sampler(sampler);
    }

    fn create_render_state(&mut self, call: &CreateRenderState) -> Result {
        self.render_states.insert(call.render_state, call.state);
        Ok(())
    }

    fn destroy_render_state(&mut self, render_state: Handle<kind::RenderState>) {
        self.render_states.remove(render_state);
    }

    fn create_vertex_layout(&mut self, layout: Handle<kind::VertexLayout>, attributes: &[VertexAttribute]) -> Result {
        self.vertex_layouts.insert(layout, attributes.into());
        Ok(())
    }

    fn destroy_vertex_layout(&mut self, layout: Handle<kind::VertexLayout>) {
        self.vertex_layouts.remove(layout);
    }

    fn compiler(&mut self, _: bool) -> Compiler {
        self.program_compiler()
    }

    fn create_program(&mut self, handle: Handle<kind::Program>, program: Compiled) -> Result {
        self.make_program(handle, program);
        Ok(())
    }

    fn destroy_program(&mut self, program: Handle<kind::Program>) {
        self.delete_program(program);
    }

    fn write_constants(&mut self, call: &WriteConstants, words: &[u32]) {
        self.programs[call.program].write_constants(call.first_word as usize, words);
    }

    fn create_query(&mut self, call: &CreateQuery) -> Result {
        self.queries.insert(call.query, Query::new(call.kind));
        Ok(())
    }

    fn destroy_query(&mut self, query: Handle<kind::Query>) {
        self.reset_query(query);
        self.queries.remove(query);
    }

    fn begin_query(&mut self, query: Handle<kind::Query>) -> Result {
        self.start_query(query);
        Ok(())
    }

    fn end_query(&mut self, query: Handle<kind::Query>) -> Result {
        self.finish_query(query);
        Ok(())
    }

    fn query_result(&mut self, query: Handle<kind::Query>) -> Result<u64> {
        self.read_query(query)
    }

    fn begin_condition(&mut self, condition: &SetCondition) -> Result<bool> {
        self.condition = self.host_condition(condition);
        Ok(self.condition.is_some())
    }

    fn end_condition(&mut self) {
        self.condition = None;
    }

    fn create_feedback(&mut self, call: &CreateFeedback, _: Handle<kind::Program>, to: &[BufferRange]) -> Result {
        to.iter().for_each(|range| self.distrust_indices(range.buffer));
        self.feedbacks.insert(call.feedback, Feedback::new(call.topology, to));
        Ok(())
    }

    fn destroy_feedback(&mut self, feedback: Handle<kind::Feedback>) {
        self.delete_feedback(feedback);
    }

    fn clear(&mut self, framebuffer: &Framebuffer, call: &Clear) -> Result {
        self.use_framebuffer(framebuffer)?;
        self.clear_bound(framebuffer, call);
        Ok(())
    }

    fn draw(&mut self, state: &State, dirty: Dirty, call: &Draw, ranges: &[DrawRange]) -> Result {
        if self.is_robust {
            self.draw_ranges(state, dirty, call, ranges)
        } else {
            self.draw_bounded(state, dirty, call, ranges)
        }
    }

    fn draw_indirect(&mut self, state: &State, dirty: Dirty, call: &DrawIndirect) -> Result {
        let call = &self.read_count(call)?;
        if self.is_robust {
            self.draw_commands(state, dirty, call)
        } else {
            self.draw_bounded_commands(state, dirty, call)
        }
    }

    fn dispatch(&mut self, state: &State, dirty: Dirty, call: &Dispatch) -> Result {
        if !self.is_robust {
            self.context.stale |= dirty;
            self.pad_blocks(state)?;
        }
        self.run_groups(state, dirty, call)
    }

    fn barrier(&mut self, barriers: Barriers) -> Result {
        self.gl.MemoryBarrier(enums::barrier_bits(barriers));
        if barriers == Barriers::FRAMEBUFFER | Barriers::TEXTURES {
            self.texture_barrier();
        }
        Ok(())
    }
}
