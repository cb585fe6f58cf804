//! The pipe: every call that a client can make.
//!
//! Calls are one-way, and take effect in order. A call that breaks a rule given here is a *fault*, which ends the
//! connection. One that the device cannot do is *declined* with an [event](crate::events), and changes nothing.
//!
//! New buffers, textures and constants read as zero. Destroying an object unbinds it from every context, and work in
//! flight keeps what it needs; but a view goes before its texture or buffer. Opcodes are only ever appended.

use crate::{
    Format, Handle,
    changes::Grain,
    field::Reserved,
    kind::{self, Buffer, Feedback, Program, Query, Surface, Texture, VertexLayout, View},
    record::Bytes,
    resource::*,
    sharing::*,
    state::*,
};

crate::catalogue! {
    /// What a connection's contexts share: objects, their contents, and the order of work.
    pub trait Screen {
        /// Makes a context with nothing bound, scissors that cover everything, and line width 1.
        1 Create Never create_context CreateContext { context: Handle<kind::Context> };
        /// Ends a context, with its active queries.
        2 Destroy Never destroy_context DestroyContext { context: Handle<kind::Context> };
        /// Submits all earlier work. Progress reaches `serial`, which only grows, once the device has finished it.
        3 Verb Progress flush Flush { serial: u64 };

        /// Makes a buffer of one byte or more, fit for any use.
        4 Create Never create_buffer CreateBuffer { buffer: Handle<Buffer>, size: u32, usage: BufferUsage, reserved: Reserved<3> };
        /// Ends a buffer.
        5 Destroy Never destroy_buffer DestroyBuffer { buffer: Handle<Buffer> };
        /// Replaces bytes of a buffer. With no bytes, `Discard` only makes the contents undefined.
        6 Verb Never write_buffer WriteBuffer { buffer: Handle<Buffer>, offset: u32, mode: WriteMode, reserved: Reserved<3> } + bytes: Bytes;
        /// Sends bytes of a buffer to a reply slot: at most [`BULK_BYTES`](crate::limits::BULK_BYTES).
        7 Verb Reply read_buffer ReadBuffer { range: BufferRange, reply: u32 };
        /// Copies between buffers, or between ranges of one that do not overlap.
        8 Verb Never copy_buffer CopyBuffer { source: BufferRange, target: Handle<Buffer>, target_offset: u32 };

        /// Makes a texture.
        9 Create Never create_texture CreateTexture { texture: Handle<Texture>, shape: TextureShape };
        /// Ends a texture.
        10 Destroy Never destroy_texture DestroyTexture { texture: Handle<Texture> };
        /// Replaces single-sampled texels, given tightly packed as [`Format::transfer_size`] counts them.
        11 Verb Never write_texture WriteTexture { region: Region } + bytes: Bytes;
        /// Sends single-sampled, uncompressed texels to a reply slot, tightly packed: at most [`BULK_BYTES`](crate::limits::BULK_BYTES).
        12 Verb Reply read_texture ReadTexture { region: Region, reply: u32 };
        /// Replaces single-sampled, uncompressed colour texels from a buffer.
        13 Verb Never copy_buffer_to_texture CopyBufferToTexture { source: BufferImage, target: Region };
        /// Writes single-sampled, uncompressed colour texels to a buffer. Bytes between rows are untouched.
        14 Verb Never copy_texture_to_buffer CopyTextureToBuffer { source: Region, target: BufferImage };
        /// Copies the bits of every aspect between textures of one sample count and block size; depth and stencil need one format.
        /// The boxes may overlap.
        15 Verb Never copy_texture CopyTexture {
            source: Region, target: Handle<Texture>, target_origin: [u32; 3], target_level: u8, reserved: Reserved<3>,
        };
        /// Copies one layer's pixels as GL's blit does: scaling, mirroring, converting, resolving and clipping.
        ///
        /// Depth, stencil and integers resolve to sample zero. A multisample source scales only colour, and onto a
        /// single-sampled target; a multisample target takes, unscaled, a source of one sample or as many.
        16 Verb Never blit Blit {
            source: Image,
            target: Image,
            /// x0, y0, x1, y1. They may run backwards, and overhang the image.
            source_corners: [i32; 4],
            target_corners: [i32; 4],
            scissor: Rectangle,
            /// Applied to colour on its way.
            swizzle: [Channel; 4],
            /// Colour, or any of depth and stencil.
            aspects: Aspects,
            filter: Filter,
            /// For a target whose floats stand in for normalised numbers.
            clamp: Clamp,
            /// If not 0, one more than the only sample that is read or written. Just one side has several, and nothing is scaled.
            sample: u8,
        };
        /// Rebuilds each level after `base_level`, up to `last_level`, from the one before. The format is not compressed.
        17 Verb Never generate_mipmaps GenerateMipmaps {
            texture: Handle<Texture>, first_layer: u16, layers: u16, base_level: u8, last_level: u8, format: Format, reserved: Reserved<1>,
        };
        /// Says that an image's contents are no longer needed.
        18 Verb Never invalidate_image InvalidateImage { image: Image, aspects: Aspects, reserved: Reserved<3> };

        /// Makes a view of a texture.
        19 Create Never create_texture_view CreateTextureView { view: Handle<View>, state: TextureView };
        /// Makes a view of a buffer's bytes as texels.
        20 Create Never create_buffer_view CreateBufferView { view: Handle<View>, range: BufferRange, format: Format, reserved: Reserved<3> };
        /// Ends a view.
        21 Destroy Never destroy_view DestroyView { view: Handle<View> };
        /// Makes a sampler.
        22 Create Never create_sampler CreateSampler { sampler: Handle<kind::Sampler>, state: Sampler };
        /// Ends a sampler.
        23 Destroy Never destroy_sampler DestroySampler { sampler: Handle<kind::Sampler> };
        /// Makes a render state.
        24 Create Never create_render_state CreateRenderState { render_state: Handle<kind::RenderState>, state: RenderState };
        /// Ends a render state.
        25 Destroy Never destroy_render_state DestroyRenderState { render_state: Handle<kind::RenderState> };
        /// Makes a vertex layout, from attributes in rising order of location.
        26 Create Never create_vertex_layout CreateVertexLayout { layout: Handle<VertexLayout> } + attributes: [VertexAttribute];
        /// Ends a vertex layout.
        27 Destroy Never destroy_vertex_layout DestroyVertexLayout { layout: Handle<VertexLayout> };

        /// Makes a program from SPIR-V modules, one after another. `stage_bytes` is indexed by [`Stage`], with 0 for an absent one.
        28 Create Never create_program CreateProgram { program: Handle<Program>, stage_bytes: [u32; 6], constant_bytes: u32 } + modules: Bytes;
        /// Ends a program.
        29 Destroy Never destroy_program DestroyProgram { program: Handle<Program> };
        /// Replaces part of a program's constants, from the word `first_word`. They keep their values while it is unbound.
        30 State Never write_constants WriteConstants { program: Handle<Program>, first_word: u32 } + words: [u32];

        /// Makes a query. `stream` chooses a geometry shader's output for the primitive counts, and is the [`Statistic`] for that kind.
        31 Create Never create_query CreateQuery { query: Handle<Query>, kind: QueryKind, stream: u8, reserved: Reserved<2> };
        /// Ends a query, and drops any result still to come.
        32 Destroy Never destroy_query DestroyQuery { query: Handle<Query> };

        /// Makes a surface for a window that the server reaches by itself. It is declined: only release 0.1 had `PRESENT`.
        33 Create Never create_surface CreateSurface { surface: Handle<Surface>, window: u64 };
        /// Ends a surface.
        34 Destroy Never destroy_surface DestroySurface { surface: Handle<Surface> };
        /// Writes level 0 of a single-sampled colour texture to a surface, the top row first, with its bits unconverted by
        /// sRGB. Once rotated, it has the surface's size. It is there when the next flush has finished. Only the surface
        /// of a window heeds `interval`.
        35 Verb Never present Present { surface: Handle<Surface>, texture: Handle<Texture>, interval: u8, rotation: Rotation, reserved: Reserved<2> };

        /// Makes a buffer whose bytes are those of the next *blob*: memory that the link has handed over, and that the client
        /// keeps mapped. What the client writes there, later verbs see; what verbs write is there once a flush has finished.
        59 Create Never import_buffer ImportBuffer { buffer: Handle<Buffer>, size: u32 };
        /// As `create_program`, for a program that is not needed yet. The server compiles it beside later calls, and any
        /// refusal of its modules comes only when it is bound or written to.
        60 Create Never prepare_program PrepareProgram { program: Handle<Program>, stage_bytes: [u32; 6], constant_bytes: u32 } + modules: Bytes;
        /// Makes a surface whose pixels are the bytes of the next blob, in rows with nothing between them. The format is
        /// `Rgba8Unorm` or `Bgra8Unorm`.
        61 Create Never import_surface ImportSurface { surface: Handle<Surface>, size: [u32; 2], format: Format, reserved: Reserved<3> };

        /// Makes the next blob, which is zeroed and at least as large, the *mirror* of a buffer that has none. The client
        /// may write there only if `is_written`, which needs a buffer that nothing has written.
        62 Create Never mirror_buffer MirrorBuffer { buffer: Handle<Buffer>, is_written: bool, reserved: Reserved<3> };
        /// Writes to a buffer, unsynchronised, what the client has changed in this range of its mirror.
        63 Verb Never load_mirror LoadMirror { range: BufferRange, grain: Grain, reserved: Reserved<3> };
        /// Writes to a buffer's mirror what verbs have changed in this range, by the time that the next flush has finished.
        /// Later verbs' writes may show too.
        64 Verb Never store_mirror StoreMirror { range: BufferRange };
        /// Writes the result of a query that has ended to a buffer: in 4 or 8 bytes, and no greater than `largest`.
        65 Verb Never write_query_result WriteQueryResult { query: Handle<Query>, range: BufferRange, largest: u64 };
        /// Makes a surface in the device's own memory, laid out by one of the DRM format modifiers, for the GPU whose node has
        /// the number `device` (0 if unknown) to read. The answer is an [`ImageLayout`], with a dma-buf handed back beside it.
        /// If the device has no such layout the reply fails, and the handle is as one whose creation was refused.
        67 Create Reply export_surface ExportSurface {
            surface: Handle<Surface>, device: u64, size: [u32; 2], reply: u32, format: Format, reserved: Reserved<3>,
        } + modifiers: [u64];
        /// Submits all earlier work. The answer has no bytes, and a sync file for that work is handed back beside it. The
        /// reply fails if the device has none to give, as it may when it has finished.
        68 Verb Reply export_fence ExportFence { reply: u32 };

        /// Sends the [`Modifier`]s that the device imports `format` with to a reply slot, in [`Modifier::LIST_BYTES`].
        69 Verb Reply list_modifiers ListModifiers { reply: u32, format: Format, reserved: Reserved<3> };
        /// Makes a plane of one level whose texels are those of the next descriptor, a dma-buf. Its format is the
        /// [imported one](crate::capabilities::Capabilities::imported_format). The answer is one byte; if the reply fails,
        /// the handle is as one whose creation was refused. Verbs that use it wait for the dma-buf's fences, and add their own.
        70 Create Reply import_texture ImportTexture {
            layout: ImageLayout, texture: Handle<Texture>, size: [u32; 2], reply: u32, format: Format, reserved: Reserved<3>,
        };
        /// Moves a single-sampled plane of one level to a dma-buf, as if it had been imported from that. The answer is as
        /// for `export_surface`. If the reply fails, nothing has changed.
        71 Verb Reply share_texture ShareTexture { texture: Handle<Texture>, reply: u32 };
        /// Makes a texture in the next descriptor, which is opaque memory. It keeps the texels that are there.
        72 Create Never place_texture PlaceTexture { placement: Placement, texture: Handle<Texture>, shape: TextureShape, reserved: Reserved<4> };
        /// The same for a buffer.
        73 Create Never place_buffer PlaceBuffer { placement: Placement, buffer: Handle<Buffer>, size: u32, reserved: Reserved<4> };
        /// Makes later work wait for the next descriptor, after which these textures have these layouts.
        74 Verb Never await_fence AwaitFence { kind: FenceKind, reserved: Reserved<3> } + textures: [Handover];
        /// Submits all earlier work, which leaves these textures in these layouts and signals the next descriptor.
        75 Verb Never signal_semaphore SignalSemaphore { reserved: Reserved<4> } + textures: [Handover];
        /// Fills a texture with a video frame: each of red, green and blue is its row of `matrix` times (Y, Cb, Cr, 1).
        /// Every texture is a single-sampled plane of colour, whose level 0 is used, and the target is none of the others.
        76 Verb Never convert_video ConvertVideo { target: Handle<Texture>, components: [Component; 3], matrix: [[f32; 4]; 3] };
    }

    /// What each context has of its own: bindings, and the verbs that use them.
    ///
    /// A call with `first` sets that many slots from there on, and leaves the others.
    pub trait Context {
        /// Makes `context` the one that later calls use.
        36 State Never switch_context SwitchContext { context: Handle<kind::Context> };

        /// Chooses the program for draws and dispatches.
        37 State Never bind_program BindProgram { program: Handle<Program> };
        /// Chooses the render state.
        38 State Never bind_render_state BindRenderState { render_state: Handle<kind::RenderState> };
        /// Chooses the vertex layout, which must feed every input of the program.
        39 State Never bind_vertex_layout BindVertexLayout { layout: Handle<VertexLayout> };
        /// Chooses the images drawn to. `colors[n]` takes fragment output `n`. Each image is at least this large, with these samples.
        40 State Never set_framebuffer SetFramebuffer {
            depth_stencil: Image,
            size: [u32; 2],
            /// 0 unless the framebuffer is layered.
            layers: u16,
            samples: u8,
            reserved: Reserved<1>,
        } + colors: [Image];
        /// Sets viewports.
        41 State Never set_viewports SetViewports { first: u32 } + viewports: [Viewport];
        /// Sets scissor rectangles, which are always in force.
        42 State Never set_scissors SetScissors { first: u32 } + scissors: [Rectangle];
        /// Sets the values that are outside the render state.
        43 State Never set_dynamic SetDynamic { state: Dynamic };
        /// Binds vertex buffers.
        44 State Never set_vertex_buffers SetVertexBuffers { first: u32 } + buffers: [VertexBuffer];
        /// Binds views and samplers to the program's texture slots.
        45 State Never set_textures SetTextures { first: u32 } + textures: [TextureBinding];
        /// Binds ranges to the program's uniform buffer slots.
        46 State Never set_uniform_buffers SetUniformBuffers { first: u32 } + ranges: [BufferRange];
        /// Binds ranges to the program's storage buffer slots.
        47 State Never set_storage_buffers SetStorageBuffers { first: u32 } + ranges: [BufferRange];
        /// Binds views of one level to the program's image slots.
        48 State Never set_images SetImages { first: u32 } + views: [Handle<View>];

        /// Fills a rectangle in every layer of the framebuffer's images. No other state applies.
        49 Verb Never clear Clear {
            rectangle: Rectangle,
            /// The bits of four floats or integers, as each image's format reads them.
            color: [u32; 4],
            depth: f32,
            /// One bit a colour attachment.
            colors: u8,
            color_mask: ColorMask,
            /// Any of depth and stencil.
            aspects: Aspects,
            stencil: u8,
            stencil_mask: u8,
            reserved: Reserved<3>,
        };
        /// Draws each range. It is declined if a slot that the program uses is empty, or holds the wrong type.
        50 Verb Never draw Draw { assembly: Assembly, instances: u32, first_instance: u32 } + ranges: [DrawRange];
        /// Draws from GL's indirect commands: `count` of them, or fewer if `count_buffer` is not null and holds a lower number.
        51 Verb Never draw_indirect DrawIndirect {
            assembly: Assembly, buffer: Handle<Buffer>, offset: u32, stride: u32, count: u32, count_buffer: Handle<Buffer>, count_offset: u32,
        };
        /// Runs a compute program. If `buffer` is not null, the numbers of groups come from it.
        52 Verb Never dispatch Dispatch { groups: [u32; 3], buffer: Handle<Buffer>, offset: u32 };
        /// Orders shaders' earlier writes before later uses. All other hazards are the server's to resolve.
        53 Verb Never barrier Barrier { barriers: Barriers };

        /// Starts counting this context's draws, from zero. One query of a kind and stream is active at a time.
        54 Verb Never begin_query BeginQuery { query: Handle<Query> };
        /// Stops counting, or takes a timestamp. The result comes with `ticket`, no later than the next flush's progress.
        55 Verb Never end_query EndQuery { query: Handle<Query>, ticket: u32 };

        /// Prepares to capture the bound program's outputs, from the start of each range. `topology` is points, lines or triangles.
        56 Create Never create_feedback CreateFeedback { feedback: Handle<Feedback>, topology: Topology, reserved: Reserved<3> } + ranges: [BufferRange];
        /// Makes draws append to `feedback`, which needs the program that it was made with; null pauses.
        57 State Never bind_feedback BindFeedback { feedback: Handle<Feedback> };
        /// Ends a capture. It goes before its buffers and its program.
        58 Destroy Never destroy_feedback DestroyFeedback { feedback: Handle<Feedback> };

        /// Makes draws do nothing if the result of a query that has ended is zero, or if `is_inverted` is not. Unless
        /// `waits`, they may be drawn while the result is unknown. Null ends the condition.
        66 State Never set_condition SetCondition { query: Handle<Query>, is_inverted: bool, waits: bool, reserved: Reserved<2> };
    }
}

impl CopyTexture {
    /// The box that the copy writes: as many blocks as it reads, the last of which may overhang the level.
    pub fn target_region(&self, source_format: Format, target: &TextureShape) -> Region {
        let (origin, level, mut size) = (self.target_origin, self.target_level, self.source.size);
        for axis in 0..2 {
            let block = target.format.info().block[axis];
            let texels = size[axis].div_ceil(source_format.info().block[axis]).saturating_mul(block);
            let room = target.level_size(level)[axis].saturating_sub(origin[axis]);
            size[axis] = if texels.saturating_sub(room) < block { texels.min(room) } else { texels };
        }
        Region { texture: self.target, origin, size, level, ..self.source }
    }
}
