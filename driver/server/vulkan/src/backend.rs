//! The server's calls, each handed to the module that does it.

use crate::{Vulkan, query::Query};
use mgpipe_backend::{Backend, Blob, Compiled, Compiler, Counters, Dirty, Export, Framebuffer, Result, State};
use mgpipe_core::{
    Bulk, Handle,
    calls::*,
    capabilities::Capabilities,
    kind,
    resource::{BufferRange, Region},
    state::{Barriers, DrawRange, VertexAttribute},
};
use std::time::Duration;

impl Backend for Vulkan {
    fn device_name(&self) -> &str {
        &self.name
    }

    fn capabilities(&self) -> &Capabilities {
        &self.capabilities
    }

    fn traits(&self) -> mgpipe_backend::Traits {
        let is_software = self.device.properties.device_type == ash::vk::PhysicalDeviceType::CPU;
        mgpipe_backend::Traits { is_software, robustness: self.device.has.robustness }
    }

    fn exporter(&mut self) -> Option<&mut dyn Export> {
        self.device.has.dma_buf_export.then_some(self)
    }

    fn sharer(&mut self) -> Option<&mut dyn mgpipe_backend::Share> {
        Some(self)
    }

    fn counters(&mut self) -> &mut Counters {
        self.recorder.tally.drain_into(&mut self.counters);
        &mut self.counters
    }

    /// Vulkan ties nothing to a thread.
    fn enter_thread(&mut self) -> Result {
        Ok(())
    }

    fn leave_thread(&mut self) {}

    fn flush(&mut self, serial: u64) -> Result {
        self.recorder.submit()?;
        self.recorder.queue.mark(serial);
        self.unsaved.save();
        self.device.instance.check_validation()
    }

    fn progress(&mut self, timeout: Duration) -> Result<u64> {
        self.recorder.queue.wait_for_flush(timeout)?;
        self.collect_segments();
        Ok(self.recorder.queue.finished_serial)
    }

    fn create_buffer(&mut self, call: &CreateBuffer) -> Result {
        self.with_room(|this| this.add_buffer(call))
    }

    fn import_buffer(&mut self, call: &ImportBuffer, blob: Blob) -> Result {
        self.add_imported_buffer(call, blob)
    }

    fn destroy_buffer(&mut self, buffer: Handle<kind::Buffer>) {
        self.remove_buffer(buffer);
    }

    fn write_buffer(&mut self, call: &WriteBuffer, bytes: Bulk<'_>) -> Result {
        self.write_to_buffer(call, bytes)
    }

    fn read_buffer(&mut self, range: &BufferRange, bytes: &mut [u8]) -> Result {
        self.read_from_buffer(range, bytes)
    }

    fn copy_buffer(&mut self, call: &CopyBuffer) -> Result {
        self.copy_between_buffers(call)
    }

    fn mirror_buffer(&mut self, call: &MirrorBuffer, blob: &Blob) -> Result<bool> {
        self.move_to_mirror(call, blob)
    }

    fn create_texture(&mut self, call: &CreateTexture) -> Result {
        self.with_room(|this| this.add_texture(call))
    }

    fn destroy_texture(&mut self, texture: Handle<kind::Texture>) {
        self.remove_texture(texture);
    }

    fn write_texture(&mut self, region: &Region, bytes: Bulk<'_>) -> Result {
        self.write_to_texture(region, bytes)
    }

    fn read_texture(&mut self, region: &Region, bytes: &mut [u8]) -> Result {
        self.read_from_texture(region, bytes)
    }

    fn copy_buffer_to_texture(&mut self, call: &CopyBufferToTexture) -> Result {
        self.copy_from_buffer(call)
    }

    fn copy_texture_to_buffer(&mut self, call: &CopyTextureToBuffer) -> Result {
        self.copy_to_buffer(call)
    }

    fn copy_texture(&mut self, call: &CopyTexture) -> Result {
        self.copy_between_textures(call)
    }

    fn blit(&mut self, call: &Blit) -> Result {
        self.check_resolve_target(call)?;
        self.blit_directly(call)
    }

    fn generate_mipmaps(&mut self, call: &GenerateMipmaps) -> Result {
        self.blit_mipmaps(call)
    }

    fn invalidate_image(&mut self, call: &InvalidateImage) {
        self.invalidate(call);
    }

    fn create_texture_view(&mut self, call: &CreateTextureView) -> Result {
        self.add_texture_view(call)
    }

    fn create_buffer_view(&mut self, call: &CreateBufferView) -> Result {
        self.add_buffer_view(call);
        Ok(())
    }

    fn destroy_view(&mut self, view: Handle<kind::View>) {
        if let Some(view) = self.views.remove(view) {
            view.retire(&mut self.recorder.queue);
        }
    }

    fn create_sampler(&mut self, call: &CreateSampler) -> Result {
        self.add_sampler(call)
    }

    fn destroy_sampler(&mut self, sampler: Handle<kind::Sampler>) {
        self.remove_sampler(sampler);
    }

    fn create_render_state(&mut self, call: &CreateRenderState) -> Result {
        self.add_render_state(call);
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

    fn compiler(&mut self, is_early: bool) -> Compiler {
        self.program_compiler(is_early)
    }

    fn create_program(&mut self, handle: Handle<kind::Program>, program: Compiled) -> Result {
        self.programs.insert(handle, program.into_inner());
        Ok(())
    }

    fn destroy_program(&mut self, program: Handle<kind::Program>) {
        self.remove_program(program);
    }

    fn write_constants(&mut self, call: &WriteConstants, words: &[u32]) {
        self.set_constants(call, words);
    }

    fn create_query(&mut self, call: &CreateQuery) -> Result {
        self.queries.insert(call.query, Query::new(call.query, call.kind, call.stream));
        Ok(())
    }

    fn destroy_query(&mut self, query: Handle<kind::Query>) {
        self.stop_counting(query);
        if let Some(mut query) = self.queries.remove(query) {
            query.restart(&mut self.recorder);
        }
    }

    fn begin_query(&mut self, query: Handle<kind::Query>) -> Result {
        self.start_run(query)
    }

    fn end_query(&mut self, query: Handle<kind::Query>) -> Result {
        self.end_run(query)
    }

    fn query_result(&mut self, query: Handle<kind::Query>) -> Result<u64> {
        self.result_of(query)
    }

    fn begin_condition(&mut self, condition: &SetCondition) -> Result<bool> {
        self.prepare_condition(condition)
    }

    fn end_condition(&mut self) {
        self.stop_condition();
    }

    fn create_feedback(&mut self, call: &CreateFeedback, _: Handle<kind::Program>, to: &[BufferRange]) -> Result {
        self.add_feedback(call.feedback, to)
    }

    fn destroy_feedback(&mut self, feedback: Handle<kind::Feedback>) {
        self.remove_feedback(feedback);
    }

    fn clear(&mut self, framebuffer: &Framebuffer, call: &Clear) -> Result {
        self.clear_framebuffer(framebuffer, call)
    }

    fn draw(&mut self, state: &State, dirty: Dirty, call: &Draw, ranges: &[DrawRange]) -> Result {
        self.draw_ranges(state, dirty, call, ranges)
    }

    fn draw_indirect(&mut self, state: &State, dirty: Dirty, call: &DrawIndirect) -> Result {
        self.draw_from_buffer(state, dirty, call)
    }

    fn dispatch(&mut self, state: &State, _: Dirty, call: &Dispatch) -> Result {
        self.dispatch_groups(state, call)
    }

    /// Each resource remembers shaders' stores, and its next use waits for them unless it is in the same pass.
    fn barrier(&mut self, _: Barriers) -> Result {
        self.recorder.end_pass()
    }
}
