//! What a server held at the latest cut: its objects, their contents, and what each context had bound.
//!
//! It takes each call as a server would, except that what only the device could work out comes as [`Saved`] contents.

mod contents;
mod restore;

use std::collections::BTreeMap;
use std::io;
use std::mem::offset_of;
use std::sync::Arc;

use mgpipe_core::calls::*;
use mgpipe_core::record::{Header, Payload, TailOf};
use mgpipe_core::resource::*;
use mgpipe_core::state::*;
use mgpipe_core::{Bulk, Handle, kind, limits};
use mgpipe_transport::plane::{Aligned, own_bytes};

use crate::batch::{self, Batch, Place, Saved};
use crate::store::{Life, Piece, Store};
use crate::{Objects, objects, texels};
use contents::{Contents, Source};

/// The most memory that partly written pages keep to themselves.
const OWN_BYTES: usize = 4 << 20;

struct Buffer {
    call: CreateBuffer,
    contents: Contents,
    /// Whether a checkpoint has failed to read it.
    is_unread: bool,
}

struct Texture {
    shape: TextureShape,
    /// By level, aspect and sample.
    levels: BTreeMap<(u8, Aspect, u8), Contents>,
    is_unread: bool,
}

enum View {
    Texture(CreateTextureView),
    Buffer(CreateBufferView),
}

struct Program {
    call: CreateProgram,
    modules: Arc<Piece>,
    constants: Vec<u32>,
}

struct Query {
    call: CreateQuery,
    /// The context in which it is active.
    context: Handle<kind::Context>,
}

/// What one context has bound. A handle here may have been destroyed since, which unbinds it.
#[derive(Default)]
struct Bindings {
    program: Handle<kind::Program>,
    render_state: Handle<kind::RenderState>,
    layout: Handle<kind::VertexLayout>,
    framebuffer: Option<SetFramebuffer>,
    colors: Vec<Image>,
    dynamic: Option<Dynamic>,
    viewports: Vec<Viewport>,
    scissors: Vec<Rectangle>,
    vertex_buffers: Vec<VertexBuffer>,
    textures: Vec<TextureBinding>,
    uniform_buffers: Vec<BufferRange>,
    storage_buffers: Vec<BufferRange>,
    images: Vec<Handle<kind::View>>,
}

pub struct Archive {
    store: Arc<Store>,
    buffers: Objects<kind::Buffer, Buffer>,
    textures: Objects<kind::Texture, Texture>,
    views: Objects<kind::View, View>,
    samplers: Objects<kind::Sampler, CreateSampler>,
    render_states: Objects<kind::RenderState, CreateRenderState>,
    layouts: Objects<kind::VertexLayout, Vec<VertexAttribute>>,
    programs: Objects<kind::Program, Program>,
    queries: Objects<kind::Query, Query>,
    /// The current context's entry is blank, and `bound` has its bindings.
    contexts: Objects<kind::Context, Bindings>,
    current: Handle<kind::Context>,
    bound: Bindings,
    /// The tail of the call at hand, if that is apart from its record.
    tail: Option<Arc<Piece>>,
    copy: Aligned,
    /// The memory that pages have taken since it was last added up.
    grown: usize,
    has_failed_read: bool,
    /// Why it no longer tells the truth.
    failure: Option<io::Error>,
}

/// Stores `values` in `slots` from `first` on. Any before them that were never set hold `blank`.
#[inline]
pub fn set_slots<T: Copy>(slots: &mut Vec<T>, first: u32, values: &[T], blank: T) {
    let range = first as usize..(first as usize).saturating_add(values.len());
    if slots.len() < range.end {
        // Only a server that has written over the journal names so many.
        if range.end > limits::CONSTANT_BYTES as usize {
            return;
        }
        slots.resize(range.end, blank);
    }
    match values {
        &[value] => slots[range.start] = value,
        _ => slots[range].copy_from_slice(values),
    }
}

impl Archive {
    pub fn new(store: Arc<Store>) -> Self {
        Self {
            store,
            buffers: objects(),
            textures: objects(),
            views: objects(),
            samplers: objects(),
            render_states: objects(),
            layouts: objects(),
            programs: objects(),
            queries: objects(),
            contexts: objects(),
            current: Handle::NULL,
            bound: Bindings::default(),
            tail: None,
            copy: Aligned::default(),
            grown: 0,
            has_failed_read: false,
            failure: None,
        }
    }

    /// Moves on past a batch.
    pub fn absorb(&mut self, batch: &Batch) {
        let outcome = batch.preludes.iter().try_for_each(|prelude| prelude.deliver(self));
        self.note(outcome);
        let mut copy = std::mem::take(&mut self.copy);
        let outcome = batch.each(&mut copy, |record, tail| {
            // Draws are half of all records, and leave nothing here.
            if record[offset_of!(Header, opcode)..].starts_with(&Draw::INFO.opcode.to_le_bytes()) {
                return Ok(());
            }
            if tail.is_some() {
                self.tail = tail.cloned();
            }
            batch::decode(record, &[], self)
        });
        self.copy = copy;
        self.note(outcome);
        batch.ending.saved.iter().for_each(|saved| self.put_saved(saved));
        if self.grown > OWN_BYTES {
            self.shed();
        }
    }

    /// Why a server cannot be brought to where the archive stands, if so.
    pub fn flaw(&self) -> Option<String> {
        let is_unread = self.has_failed_read
            && (self.buffers.iter().any(|(_, it)| it.is_unread) || self.textures.iter().any(|(_, it)| it.is_unread));
        let unread = is_unread.then(|| "the device made contents that it could not read back".into());
        unread.or_else(|| self.failure.as_ref().map(|error| format!("what was kept cannot be read: {error}")))
    }

    fn note(&mut self, outcome: io::Result<()>) {
        if let Err(error) = outcome {
            self.failure.get_or_insert(error);
        }
    }

    fn all_contents(&mut self) -> impl Iterator<Item = &mut Contents> {
        let levels = self.textures.iter_mut().flat_map(|(_, texture)| texture.levels.values_mut());
        self.buffers.iter_mut().map(|(_, buffer)| &mut buffer.contents).chain(levels)
    }

    fn shed(&mut self) {
        self.grown = 0;
        if self.all_contents().map(|contents| contents.sheddable_bytes()).sum::<usize>() > OWN_BYTES {
            let store = Arc::clone(&self.store);
            self.all_contents().for_each(|contents| contents.shed(&store));
        }
    }

    fn put_saved(&mut self, saved: &Saved) {
        self.has_failed_read |= saved.bytes.get().is_none_or(Option::is_none);
        match (saved.place, saved.bytes.get().and_then(Option::as_ref).map(Source::Piece)) {
            (Place::Bytes(BufferRange { buffer, offset, .. }), Some(bytes)) => {
                self.put_bytes(&WriteBuffer { buffer, offset, ..Default::default() }, bytes);
            }
            (Place::Texels { region, sample, .. }, Some(bytes)) => self.put_texels(&region, sample.unwrap_or(0), bytes),
            (Place::Bytes(range), None) => _ = self.buffers.get_mut(range.buffer).map(|it| it.is_unread = true),
            (Place::Texels { region, .. }, None) => {
                _ = self.textures.get_mut(region.texture).map(|it| it.is_unread = true)
            }
        }
    }

    #[inline]
    fn put_bytes(&mut self, call: &WriteBuffer, bytes: Source<'_>) {
        let Ok(buffer) = self.buffers.get_mut(call.buffer) else { return };
        if call.mode == WriteMode::Discard {
            buffer.contents.discard();
        }
        let outcome = buffer.contents.write(call.offset as usize, bytes, &mut self.grown);
        self.note(outcome);
    }

    fn put_texels(&mut self, region: &Region, sample: u8, bytes: Source<'_>) {
        let Ok(Texture { shape, levels, .. }) = self.textures.get_mut(region.texture) else { return };
        let (contents, grown) = (levels.entry((region.level, region.aspect, sample)).or_default(), &mut self.grown);
        let ([width, height, depth], [level_width, level_height, _]) = (region.size, shape.level_size(region.level));
        let start = texels::offset(shape, region);
        let outcome = if bytes.len() == 0 || width == level_width && (depth == 1 || height == level_height) {
            contents.write(start, bytes, grown)
        } else {
            let [row, slice, level_row, level_slice] =
                [[width, 1, 1], [width, height, 1], [level_width, 1, 1], [level_width, level_height, 1]]
                    .map(|size| texels::bytes(shape.format, region.aspect, size));
            let write_rows = |bytes: &[u8]| {
                let mut slices = bytes.chunks(slice).zip((start..).step_by(level_slice));
                slices.try_for_each(|(slice, start)| contents.write_rows(start, (row, level_row), slice, grown))
            };
            bytes.view(write_rows).flatten()
        };
        self.note(outcome);
    }
}

impl Callee for Archive {
    type Outcome = ();
}

/// Calls that leave nothing here.
macro_rules! passed_over {
    ($($method:ident $call:ident $(+ $tail:ident)?;)*) => {$(
        #[inline]
        fn $method(&mut self, _: &$call $(, $tail: TailOf<'_, $call>)?) {}
    )*};
}

/// Calls that end an object in a table.
macro_rules! destroying {
    ($($method:ident $call:ident $table:ident $field:ident;)*) => {$(
        fn $method(&mut self, call: &$call) {
            let _ = self.$table.remove(call.$field);
        }
    )*};
}

/// Calls that set some of a context's slots.
macro_rules! binding {
    ($($method:ident $call:ident $slots:ident $blank:expr;)*) => {$(
        #[inline]
        fn $method(&mut self, call: &$call, values: TailOf<'_, $call>) {
            set_slots(&mut self.bound.$slots, call.first, values, $blank);
        }
    )*};
}

impl Screen for Archive {
    fn create_context(&mut self, call: &CreateContext) {
        let _ = self.contexts.insert(call.context, Bindings::default());
    }

    fn destroy_context(&mut self, &DestroyContext { context }: &DestroyContext) {
        let _ = self.contexts.remove(context);
        if self.current == context {
            (self.current, self.bound) = Default::default();
        }
    }

    fn create_buffer(&mut self, &call: &CreateBuffer) {
        let _ = self.buffers.insert(call.buffer, Buffer { call, contents: Contents::default(), is_unread: false });
    }

    #[inline]
    fn write_buffer(&mut self, call: &WriteBuffer, bytes: Bulk<'_>) {
        let apart = self.tail.take();
        self.put_bytes(call, apart.as_ref().map_or(Source::Bytes(own_bytes(bytes)), Source::Piece));
    }

    fn create_texture(&mut self, &CreateTexture { texture, shape }: &CreateTexture) {
        let _ = self.textures.insert(texture, Texture { shape, levels: BTreeMap::new(), is_unread: false });
    }

    fn write_texture(&mut self, call: &WriteTexture, bytes: Bulk<'_>) {
        let apart = self.tail.take();
        self.put_texels(&call.region, 0, apart.as_ref().map_or(Source::Bytes(own_bytes(bytes)), Source::Piece));
    }

    fn create_texture_view(&mut self, call: &CreateTextureView) {
        let _ = self.views.insert(call.view, View::Texture(*call));
    }

    fn create_buffer_view(&mut self, call: &CreateBufferView) {
        let _ = self.views.insert(call.view, View::Buffer(*call));
    }

    fn create_sampler(&mut self, call: &CreateSampler) {
        let _ = self.samplers.insert(call.sampler, *call);
    }

    fn create_render_state(&mut self, call: &CreateRenderState) {
        let _ = self.render_states.insert(call.render_state, *call);
    }

    fn create_vertex_layout(&mut self, call: &CreateVertexLayout, attributes: &[VertexAttribute]) {
        let _ = self.layouts.insert(call.layout, attributes.into());
    }

    fn create_program(&mut self, &call: &CreateProgram, modules: Bulk<'_>) {
        let modules = self.tail.take().unwrap_or_else(|| self.store.keep(modules.to_vec(), Life::Lasting));
        let _ = self.programs.insert(call.program, Program { call, modules, constants: Vec::new() });
    }

    fn prepare_program(&mut self, call: &PrepareProgram, modules: Bulk<'_>) {
        let PrepareProgram { program, stage_bytes, constant_bytes } = *call;
        self.create_program(&CreateProgram { program, stage_bytes, constant_bytes }, modules);
    }

    #[inline]
    fn write_constants(&mut self, call: &WriteConstants, words: &[u32]) {
        if let Ok(program) = self.programs.get_mut(call.program) {
            set_slots(&mut program.constants, call.first_word, words, 0);
        }
    }

    fn create_query(&mut self, &call: &CreateQuery) {
        let _ = self.queries.insert(call.query, Query { call, context: Handle::NULL });
    }

    destroying! {
        destroy_buffer DestroyBuffer buffers buffer;
        destroy_texture DestroyTexture textures texture;
        destroy_view DestroyView views view;
        destroy_sampler DestroySampler samplers sampler;
        destroy_render_state DestroyRenderState render_states render_state;
        destroy_vertex_layout DestroyVertexLayout layouts layout;
        destroy_program DestroyProgram programs program;
        destroy_query DestroyQuery queries query;
    }

    // What these write has been saved by the next cut, or is never used again.
    passed_over! {
        copy_buffer CopyBuffer;
        copy_buffer_to_texture CopyBufferToTexture;
        copy_texture_to_buffer CopyTextureToBuffer;
        copy_texture CopyTexture;
        blit Blit;
        generate_mipmaps GenerateMipmaps;
        invalidate_image InvalidateImage;
        write_query_result WriteQueryResult;
    }

    // The client has had what these bring by the next cut.
    passed_over! {
        flush Flush;
        read_buffer ReadBuffer;
        read_texture ReadTexture;
        present Present;
    }

    // What lies in shared memory or a dma-buf belongs to one server, and each line sees to its own.
    passed_over! {
        import_buffer ImportBuffer;
        mirror_buffer MirrorBuffer;
        load_mirror LoadMirror;
        store_mirror StoreMirror;
        create_surface CreateSurface;
        import_surface ImportSurface;
        export_surface ExportSurface + _modifiers;
        destroy_surface DestroySurface;
        export_fence ExportFence;
    }

    // Only the present server is told of what other processes share.
    passed_over! {
        list_modifiers ListModifiers;
        import_texture ImportTexture;
        share_texture ShareTexture;
        place_texture PlaceTexture;
        place_buffer PlaceBuffer;
        await_fence AwaitFence + _textures;
        signal_semaphore SignalSemaphore + _textures;
        convert_video ConvertVideo;
    }
}

impl Context for Archive {
    fn switch_context(&mut self, &SwitchContext { context }: &SwitchContext) {
        for context in [std::mem::replace(&mut self.current, context), context] {
            let _ = self.contexts.get_mut(context).map(|place| std::mem::swap(place, &mut self.bound));
        }
    }

    fn bind_program(&mut self, call: &BindProgram) {
        self.bound.program = call.program;
    }

    fn bind_render_state(&mut self, call: &BindRenderState) {
        self.bound.render_state = call.render_state;
    }

    fn bind_vertex_layout(&mut self, call: &BindVertexLayout) {
        self.bound.layout = call.layout;
    }

    fn set_framebuffer(&mut self, call: &SetFramebuffer, colors: &[Image]) {
        self.bound.framebuffer = Some(*call);
        colors.clone_into(&mut self.bound.colors);
    }

    fn set_dynamic(&mut self, call: &SetDynamic) {
        self.bound.dynamic = Some(call.state);
    }

    fn begin_query(&mut self, call: &BeginQuery) {
        let _ = self.queries.get_mut(call.query).map(|query| query.context = self.current);
    }

    fn end_query(&mut self, call: &EndQuery) {
        let _ = self.queries.get_mut(call.query).map(|query| query.context = Handle::NULL);
    }

    binding! {
        set_viewports SetViewports viewports Viewport::default();
        set_scissors SetScissors scissors Rectangle::EVERYTHING;
        set_vertex_buffers SetVertexBuffers vertex_buffers VertexBuffer::default();
        set_textures SetTextures textures TextureBinding::default();
        set_uniform_buffers SetUniformBuffers uniform_buffers BufferRange::default();
        set_storage_buffers SetStorageBuffers storage_buffers BufferRange::default();
        set_images SetImages images Handle::NULL;
    }

    // What these write has been saved by the next cut, or is never used again.
    passed_over! {
        clear Clear;
        draw Draw + _ranges;
        draw_indirect DrawIndirect;
        dispatch Dispatch;
        barrier Barrier;
    }

    // No cut falls within a capture or a condition.
    passed_over! {
        create_feedback CreateFeedback + _ranges;
        bind_feedback BindFeedback;
        destroy_feedback DestroyFeedback;
        set_condition SetCondition;
    }
}
