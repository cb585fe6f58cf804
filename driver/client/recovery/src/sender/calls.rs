//! What becomes of each call. No call has a default, so a new one does not compile until it is listed here.

use mgpipe_core::Bulk;
use mgpipe_core::calls::*;
use mgpipe_core::record::TailOf;
use mgpipe_core::resource::WriteMode;
use mgpipe_transport::lock;

use super::Sender;
use crate::batch::Ending;

impl Callee for Sender {
    type Outcome = ();
}

/// Calls that neither read nor write an image, and write no buffer.
macro_rules! plain {
    ($($method:ident $call:ident $(+ $tail:ident)?;)*) => {$(
        fn $method(&mut self, call: &$call $(, $tail: TailOf<'_, $call>)?) {
            self.keep(call, ($($tail)?));
        }
    )*};
}

/// Calls that the tracker follows, each with a method of its name.
macro_rules! tracked {
    ($($method:ident $call:ident $(+ $tail:ident)?;)*) => {$(
        fn $method(&mut self, call: &$call $(, $tail: TailOf<'_, $call>)?) {
            self.tracker.$method(call $(, $tail)?);
            self.heed_any_news();
            self.keep(call, ($($tail)?));
        }
    )*};
}

/// Tracked calls that may end what has kept a checkpoint waiting.
macro_rules! ending {
    ($($method:ident $call:ident;)*) => {$(
        fn $method(&mut self, call: &$call) {
            self.tracker.$method(call);
            self.keep(call, ());
            if self.cuts.is_overdue {
                self.checkpoint_if_due(true);
            }
        }
    )*};
}

/// Tracked calls with bulk data.
macro_rules! uploading {
    ($($method:ident $call:ident;)*) => {$(
        fn $method(&mut self, call: &$call, bytes: Bulk<'_>) {
            let life = self.tracker.$method(call, bytes);
            self.heed_any_news();
            self.upload(call, bytes, life);
        }
    )*};
}

/// Calls that no front end makes: it is not offered what they need, or has a method of the pipe's make them.
macro_rules! unoffered {
    ($($method:ident $call:ident;)*) => {$(
        fn $method(&mut self, _: &$call) {
            self.connection.lose(true, concat!(stringify!($method), " needs MGPIPE_RECOVER=off").into());
        }
    )*};
}

/// Calls on memory that another process uses too. To run them again would change what is that process's by now.
macro_rules! sharing {
    ($($method:ident $call:ident $(+ $tail:ident)?;)*) => {$(
        fn $method(&mut self, call: &$call $(, $tail: TailOf<'_, $call>)?) {
            if !self.connection.is_over() {
                self.connection.home.spoil_for_good("the program has shared memory with another process or with Vulkan");
                self.pass_on(call, ($($tail)?));
            }
        }
    )*};
}

#[allow(unused_parens, reason = "with no tail, they are the unit")]
impl Screen for Sender {
    plain! {
        create_sampler CreateSampler;
        destroy_sampler DestroySampler;
        create_vertex_layout CreateVertexLayout + attributes;
        destroy_vertex_layout DestroyVertexLayout;
        write_constants WriteConstants + words;
    }

    tracked! {
        create_context CreateContext;
        destroy_context DestroyContext;
        create_buffer CreateBuffer;
        copy_buffer CopyBuffer;
        create_texture CreateTexture;
        destroy_texture DestroyTexture;
        copy_buffer_to_texture CopyBufferToTexture;
        copy_texture_to_buffer CopyTextureToBuffer;
        copy_texture CopyTexture;
        blit Blit;
        generate_mipmaps GenerateMipmaps;
        invalidate_image InvalidateImage;
        create_texture_view CreateTextureView;
        create_buffer_view CreateBufferView;
        destroy_view DestroyView;
        create_render_state CreateRenderState;
        destroy_render_state DestroyRenderState;
        destroy_program DestroyProgram;
        create_query CreateQuery;
        destroy_query DestroyQuery;
    }

    uploading! {
        write_texture WriteTexture;
        create_program CreateProgram;
        prepare_program PrepareProgram;
    }

    unoffered! {
        import_buffer ImportBuffer;
        mirror_buffer MirrorBuffer;
        create_surface CreateSurface;
    }

    sharing! {
        import_texture ImportTexture;
        share_texture ShareTexture;
        place_texture PlaceTexture;
        place_buffer PlaceBuffer;
        signal_semaphore SignalSemaphore + textures;
        convert_video ConvertVideo;
    }

    fn await_fence(&mut self, call: &AwaitFence, textures: TailOf<'_, AwaitFence>) {
        self.pass_on(call, textures);
    }

    fn list_modifiers(&mut self, call: &ListModifiers) {
        self.ask(call, call.reply);
    }

    fn flush(&mut self, call: &Flush) {
        self.serial = call.serial;
        if let Some(cut) = self.flush_saving(Vec::new()).filter(|_| self.tracker.obstacle().is_none()) {
            self.tracker.offer(cut, false);
            self.heed();
        }
        self.maps.note_flush();
        self.connection.store.note_flush();
        self.connection.absorb_if_light();
        self.checkpoint_if_due(true);
    }

    fn write_buffer(&mut self, call: &WriteBuffer, bytes: Bulk<'_>) {
        let life = self.tracker.write_buffer(call, bytes);
        self.heed_any_news();
        self.is_unsynchronized |= call.mode == WriteMode::Unsynchronized;
        self.upload(call, bytes, life);
    }

    fn read_buffer(&mut self, call: &ReadBuffer) {
        self.ask(call, call.reply);
    }

    fn read_texture(&mut self, call: &ReadTexture) {
        self.tracker.read_texture(call);
        self.ask(call, call.reply);
    }

    fn write_query_result(&mut self, call: &WriteQueryResult) {
        self.need_result(call.query);
        self.tracker.write_query_result(call);
        self.heed_any_news();
        self.keep(call, ());
    }

    fn destroy_buffer(&mut self, call: &DestroyBuffer) {
        if !self.connection.is_inherited() {
            if self.maps.has(call.buffer) {
                self.publish(Ending::default());
                self.maps.remove(call.buffer);
            }
            lock(&self.connection.blobs.mirrors).remove(&call.buffer);
            self.tracker.destroy_buffer(call);
            self.note(call);
            self.line.destroy_buffer(call);
            self.publish_if_full();
        }
    }

    fn load_mirror(&mut self, call: &LoadMirror) {
        self.load_map(call);
    }

    fn store_mirror(&mut self, call: &StoreMirror) {
        if !self.maps.store(&call.range) && !self.connection.is_over() {
            self.note(call);
            self.line.store_mirror(call);
            self.publish_if_full();
        }
    }

    fn import_surface(&mut self, call: &ImportSurface) {
        if let Some(blob) = self.blob.take() {
            lock(&self.connection.blobs.surfaces).insert(call.surface, (*call, blob));
        }
    }

    fn export_surface(&mut self, call: &ExportSurface, modifiers: &[u64]) {
        if self.publish_question(call.reply, false).is_some() {
            self.line.export_surface(call, modifiers);
        }
    }

    fn export_fence(&mut self, call: &ExportFence) {
        if self.publish_question(call.reply, false).is_some() {
            self.line.pipe.export_fence(call);
        }
    }

    fn present(&mut self, call: &Present) {
        if !self.connection.is_over() {
            self.tracker.present(call);
            self.note(call);
            self.line.present(call);
        }
    }

    fn destroy_surface(&mut self, call: &DestroySurface) {
        if !self.connection.is_inherited() {
            lock(&self.connection.blobs.surfaces).remove(&call.surface);
            self.note(call);
            self.line.destroy_surface(call);
        }
    }
}

#[allow(unused_parens, reason = "with no tail, they are the unit")]
impl Context for Sender {
    plain! {
        bind_vertex_layout BindVertexLayout;
        set_viewports SetViewports + viewports;
        set_scissors SetScissors + scissors;
        set_dynamic SetDynamic;
        set_vertex_buffers SetVertexBuffers + buffers;
        set_uniform_buffers SetUniformBuffers + ranges;
        barrier Barrier;
        bind_feedback BindFeedback;
    }

    tracked! {
        switch_context SwitchContext;
        bind_program BindProgram;
        bind_render_state BindRenderState;
        set_framebuffer SetFramebuffer + colors;
        set_textures SetTextures + textures;
        set_storage_buffers SetStorageBuffers + ranges;
        set_images SetImages + views;
        clear Clear;
        draw Draw + ranges;
        draw_indirect DrawIndirect;
        dispatch Dispatch;
        begin_query BeginQuery;
        create_feedback CreateFeedback + ranges;
    }

    ending! {
        end_query EndQuery;
        destroy_feedback DestroyFeedback;
    }

    fn set_condition(&mut self, call: &SetCondition) {
        self.need_result(call.query);
        self.tracker.set_condition(call);
        self.keep(call, ());
    }
}
