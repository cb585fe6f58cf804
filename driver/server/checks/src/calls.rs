//! The catalogue's two traits. Each call goes to the [`Session`](crate::Session) method of its name.

use crate::{Fault, Server};
use mgpipe_core::{calls::*, record::TailOf};

impl Callee for Server {
    type Outcome = Result<(), Fault>;
}

macro_rules! serve {
    ($($method:ident $call:ident $(+ $tail:ident)?;)*) => {$(
        #[inline]
        fn $method(&mut self, call: &$call $(, $tail: TailOf<'_, $call>)?) -> Self::Outcome {
            self.0.end_merging()?;
            self.0.$method(call $(, $tail)?).or_else(|stop| self.0.outbox.settle(stringify!($method), *stop))
        }
    )*};
}

impl Screen for Server {
    serve! {
        create_context CreateContext;
        destroy_context DestroyContext;
        flush Flush;
        create_buffer CreateBuffer;
        destroy_buffer DestroyBuffer;
        write_buffer WriteBuffer + bytes;
        read_buffer ReadBuffer;
        copy_buffer CopyBuffer;
        create_texture CreateTexture;
        destroy_texture DestroyTexture;
        write_texture WriteTexture + bytes;
        read_texture ReadTexture;
        copy_buffer_to_texture CopyBufferToTexture;
        copy_texture_to_buffer CopyTextureToBuffer;
        copy_texture CopyTexture;
        blit Blit;
        generate_mipmaps GenerateMipmaps;
        invalidate_image InvalidateImage;
        create_texture_view CreateTextureView;
        create_buffer_view CreateBufferView;
        destroy_view DestroyView;
        create_sampler CreateSampler;
        destroy_sampler DestroySampler;
        create_render_state CreateRenderState;
        destroy_render_state DestroyRenderState;
        create_vertex_layout CreateVertexLayout + attributes;
        destroy_vertex_layout DestroyVertexLayout;
        create_program CreateProgram + modules;
        destroy_program DestroyProgram;
        write_constants WriteConstants + words;
        create_query CreateQuery;
        destroy_query DestroyQuery;
        create_surface CreateSurface;
        destroy_surface DestroySurface;
        present Present;
        export_surface ExportSurface + modifiers;
        export_fence ExportFence;
        list_modifiers ListModifiers;
        import_texture ImportTexture;
        share_texture ShareTexture;
        place_texture PlaceTexture;
        place_buffer PlaceBuffer;
        await_fence AwaitFence + textures;
        signal_semaphore SignalSemaphore + textures;
        convert_video ConvertVideo;
        import_surface ImportSurface;
        import_buffer ImportBuffer;
        mirror_buffer MirrorBuffer;
        load_mirror LoadMirror;
        store_mirror StoreMirror;
        write_query_result WriteQueryResult;
        prepare_program PrepareProgram + modules;
    }
}

impl Context for Server {
    #[inline]
    fn draw(&mut self, call: &Draw, ranges: TailOf<'_, Draw>) -> Self::Outcome {
        if self.0.merger.extend(call, ranges) {
            return Ok(());
        }
        self.0.release_draws()?;
        self.0.draw(call, ranges).or_else(|stop| self.0.outbox.settle("draw", *stop))
    }

    serve! {
        switch_context SwitchContext;
        bind_program BindProgram;
        bind_render_state BindRenderState;
        bind_vertex_layout BindVertexLayout;
        set_framebuffer SetFramebuffer + colors;
        set_viewports SetViewports + viewports;
        set_scissors SetScissors + scissors;
        set_dynamic SetDynamic;
        set_vertex_buffers SetVertexBuffers + buffers;
        set_textures SetTextures + textures;
        set_uniform_buffers SetUniformBuffers + ranges;
        set_storage_buffers SetStorageBuffers + ranges;
        set_images SetImages + views;
        clear Clear;
        draw_indirect DrawIndirect;
        dispatch Dispatch;
        barrier Barrier;
        begin_query BeginQuery;
        end_query EndQuery;
        create_feedback CreateFeedback + ranges;
        bind_feedback BindFeedback;
        destroy_feedback DestroyFeedback;
        set_condition SetCondition;
    }
}
