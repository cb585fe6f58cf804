//! Which calls this layer takes over. The rest go straight through.

use crate::{Fallback, robust};
use mgpipe_backend::{Backend, Blob, Compiled, Compiler, Counters, Dirty, Export, Framebuffer, Result, State};
use mgpipe_core::{
    Bulk, Handle,
    calls::*,
    capabilities::Capabilities,
    kind,
    resource::{BufferRange, Region},
    state::{Barriers, DrawRange, VertexAttribute},
};
use std::{mem, time::Duration};

macro_rules! forward {
    ($($method:ident($($argument:ident: $type:ty),*) $(-> $outcome:ty)?;)*) => {$(
        #[inline]
        fn $method(&mut self, $($argument: $type),*) $(-> $outcome)? {
            self.inner.$method($($argument),*)
        }
    )*};
}

impl Fallback {
    #[inline]
    fn dirty_for_draw(&mut self, dirty: Dirty) -> Dirty {
        if mem::take(&mut self.has_drawn) { Dirty::all() } else { dirty }
    }
}

impl Backend for Fallback {
    fn device_name(&self) -> &str {
        self.inner.device_name()
    }

    fn capabilities(&self) -> &Capabilities {
        self.inner.capabilities()
    }

    fn traits(&self) -> mgpipe_backend::Traits {
        self.inner.traits()
    }

    fn compiler(&mut self, is_early: bool) -> Compiler {
        let (robustness, compile) = (self.inner.traits().robustness, self.inner.compiler(is_early));
        Box::new(move |mut program, counters| {
            if robust::bound_accesses(&mut program, robustness)? {
                counters.add("fallback.bounded_programs", 1);
            }
            compile(program, counters)
        })
    }

    fn create_texture(&mut self, call: &CreateTexture) -> Result {
        self.inner.create_texture(call)?;
        self.shapes.insert(call.texture, call.shape);
        Ok(())
    }

    fn destroy_texture(&mut self, texture: Handle<kind::Texture>) {
        self.shapes.remove(texture);
        self.inner.destroy_texture(texture);
    }

    fn write_texture(&mut self, region: &Region, bytes: Bulk<'_>) -> Result {
        self.write_texels(region, bytes)
    }

    fn read_texture(&mut self, region: &Region, bytes: &mut [u8]) -> Result {
        self.read_texels(region, bytes)
    }

    fn copy_buffer_to_texture(&mut self, call: &CopyBufferToTexture) -> Result {
        self.copy_from_buffer(call)
    }

    fn copy_texture_to_buffer(&mut self, call: &CopyTextureToBuffer) -> Result {
        self.copy_to_buffer(call)
    }

    /// The boxes may overlap.
    fn copy_texture(&mut self, call: &CopyTexture) -> Result {
        self.copy_any(call)
    }

    /// The rectangles need only be non-empty.
    fn blit(&mut self, call: &Blit) -> Result {
        self.blit_any(call)
    }

    fn generate_mipmaps(&mut self, call: &GenerateMipmaps) -> Result {
        self.generate_any(call)
    }

    fn flush(&mut self, serial: u64) -> Result {
        self.surfaces.flushed = serial;
        self.inner.flush(serial)
    }

    fn progress(&mut self, timeout: Duration) -> Result<u64> {
        self.inner.progress(timeout).inspect(|&serial| self.surfaces.finish(serial))
    }

    fn clear(&mut self, framebuffer: &Framebuffer, call: &Clear) -> Result {
        self.clear_masked(framebuffer, call)
    }

    #[inline]
    fn draw(&mut self, state: &State, dirty: Dirty, call: &Draw, ranges: &[DrawRange]) -> Result {
        let dirty = self.dirty_for_draw(dirty);
        self.inner.draw(state, dirty, call, ranges)
    }

    fn draw_indirect(&mut self, state: &State, dirty: Dirty, call: &DrawIndirect) -> Result {
        let dirty = self.dirty_for_draw(dirty);
        self.inner.draw_indirect(state, dirty, call)
    }

    fn dispatch(&mut self, state: &State, dirty: Dirty, call: &Dispatch) -> Result {
        self.inner.dispatch(state, if self.has_drawn { Dirty::all() } else { dirty }, call)
    }

    forward! {
        counters() -> &mut Counters;
        exporter() -> Option<&mut dyn Export>;
        enter_thread() -> Result;
        leave_thread();
        create_buffer(call: &CreateBuffer) -> Result;
        import_buffer(call: &ImportBuffer, blob: Blob) -> Result;
        destroy_buffer(buffer: Handle<kind::Buffer>);
        write_buffer(call: &WriteBuffer, bytes: Bulk<'_>) -> Result;
        read_buffer(range: &BufferRange, bytes: &mut [u8]) -> Result;
        lend_buffer(range: &BufferRange, reader: &mut dyn FnMut(Bulk<'_>)) -> Result;
        copy_buffer(call: &CopyBuffer) -> Result;
        mirror_buffer(call: &MirrorBuffer, blob: &Blob) -> Result<bool>;
        invalidate_image(call: &InvalidateImage);
        create_texture_view(call: &CreateTextureView) -> Result;
        create_buffer_view(call: &CreateBufferView) -> Result;
        destroy_view(view: Handle<kind::View>);
        create_sampler(call: &CreateSampler) -> Result;
        destroy_sampler(sampler: Handle<kind::Sampler>);
        create_render_state(call: &CreateRenderState) -> Result;
        destroy_render_state(render_state: Handle<kind::RenderState>);
        create_vertex_layout(layout: Handle<kind::VertexLayout>, attributes: &[VertexAttribute]) -> Result;
        destroy_vertex_layout(layout: Handle<kind::VertexLayout>);
        create_program(handle: Handle<kind::Program>, program: Compiled) -> Result;
        destroy_program(program: Handle<kind::Program>);
        write_constants(call: &WriteConstants, words: &[u32]);
        create_query(call: &CreateQuery) -> Result;
        destroy_query(query: Handle<kind::Query>);
        begin_query(query: Handle<kind::Query>) -> Result;
        end_query(query: Handle<kind::Query>) -> Result;
        query_result(query: Handle<kind::Query>) -> Result<u64>;
        begin_condition(condition: &SetCondition) -> Result<bool>;
        end_condition();
        create_feedback(call: &CreateFeedback, program: Handle<kind::Program>, to: &[BufferRange]) -> Result;
        destroy_feedback(feedback: Handle<kind::Feedback>);
        barrier(barriers: Barriers) -> Result;
    }
}
