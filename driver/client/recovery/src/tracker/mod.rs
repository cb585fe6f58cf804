//! Follows each call as it is made, to learn which contents it reads and writes.
//!
//! A draw is looked into only if something that it could depend on has changed, so most cost one test.

mod unsaved;
mod usage;

use mgpipe_core::calls::*;
use mgpipe_core::resource::*;
use mgpipe_core::state::{ColorMask, DrawRange, QueryKind, Switches, TextureBinding};
use mgpipe_core::{Bulk, Handle, kind};
use mgpipe_transport::plane::own_bytes;

use crate::archive::set_slots;
use crate::journal::Cut;
use crate::store::Life;
use crate::{Objects, objects};
pub use unsaved::Reads;
use unsaved::{Planes, Unsaved};
use usage::Usage;

/// The next draw has to mark its attachments.
const ATTACHMENTS: u8 = 1;
/// The next draw has to look at what its program reads and writes.
const SHADERS: u8 = 2;

enum View {
    Texels(Planes),
    Bytes(BufferRange),
}

#[derive(Default)]
struct Bindings {
    program: Handle<kind::Program>,
    /// The aspects that the render state lets draws use.
    aspects: Aspects,
    framebuffer: SetFramebuffer,
    colors: Vec<Image>,
    textures: Vec<TextureBinding>,
    images: Vec<Handle<kind::View>>,
    storage_buffers: Vec<BufferRange>,
}

/// Something under way whose state a new server could not be given, so that no cut may fall within it.
enum Span {
    Count(Handle<kind::Context>, Handle<kind::Query>),
    Condition(Handle<kind::Context>, Handle<kind::Query>),
    Capture(Handle<kind::Feedback>, Vec<BufferRange>),
}

struct Query {
    kind: QueryKind,
    /// The number of the first cut that falls after the start of its latest run.
    first_cut: u64,
}

pub struct Tracker {
    stale: u8,
    /// The bits of `stale` that matter now.
    heeded: u8,
    /// Whether the sender must [`take_news`](Self::take_news) before it passes the call on.
    pub has_news: bool,
    bound: Bindings,
    /// The aspects of the framebuffer that have been marked since it went stale.
    marked: Aspects,
    unsaved: Unsaved,
    views: Objects<kind::View, View>,
    render_states: Objects<kind::RenderState, Aspects>,
    programs: Objects<kind::Program, Usage>,
    queries: Objects<kind::Query, Query>,
    /// The current context's entry is blank.
    contexts: Objects<kind::Context, Bindings>,
    current: Handle<kind::Context>,
    spans: Vec<Span>,
    /// Whether any program has been able to write to buffers or images.
    shaders_write: bool,
    /// The buffers whose bytes the server takes straight from the program's memory.
    watched: Objects<kind::Buffer, ()>,
    contested: Vec<Handle<kind::Buffer>>,
}

fn planes_of(image: &Image, layers: u16, aspects: Aspects) -> Planes {
    let first = u32::from(image.first_layer);
    Planes {
        texture: image.texture,
        levels: image.level..=image.level,
        layers: first..first + u32::from(layers.max(1)),
        aspects,
    }
}

/// The lowest and highest edge along each axis.
fn extent([x0, y0, x1, y1]: [i32; 4]) -> [[i64; 2]; 2] {
    [[x0.min(x1), x0.max(x1)], [y0.min(y1), y0.max(y1)]].map(|edges| edges.map(i64::from))
}

impl Tracker {
    pub fn new() -> Self {
        Self {
            stale: 0,
            heeded: ATTACHMENTS,
            bound: Bindings::default(),
            marked: Aspects::empty(),
            unsaved: Unsaved::new(),
            views: objects(),
            render_states: objects(),
            programs: objects(),
            queries: objects(),
            contexts: objects(),
            current: Handle::NULL,
            spans: Vec::new(),
            shaders_write: false,
            has_news: false,
            watched: objects(),
            contested: Vec::new(),
        }
    }

    /// Comes after anything that may have made or ended an offer.
    fn review(&mut self) {
        self.heeded = ATTACHMENTS | if self.shaders_write || self.unsaved.has_offers() { SHADERS } else { 0 };
        self.has_news |= !self.unsaved.proved.is_empty();
    }

    fn mark_all_again(&mut self) {
        (self.stale, self.marked) = (ATTACHMENTS | SHADERS, Aspects::empty());
        self.review();
    }

    /// The cuts that have been proved, and the watched buffers that the call at hand is the first to write.
    pub fn take_news(&mut self) -> (Vec<Cut>, Vec<Handle<kind::Buffer>>) {
        self.has_news = false;
        (std::mem::take(&mut self.unsaved.proved), std::mem::take(&mut self.contested))
    }

    pub fn watch(&mut self, buffer: Handle<kind::Buffer>) {
        let _ = self.watched.insert(buffer, ());
    }

    #[inline]
    fn contest(&mut self, buffer: Handle<kind::Buffer>) {
        if !self.watched.is_empty() && self.watched.remove(buffer).is_ok() {
            self.contested.push(buffer);
            self.has_news = true;
        }
    }

    fn write_bytes(&mut self, range: BufferRange) {
        self.contest(range.buffer);
        self.unsaved.write_bytes(range);
    }

    /// Why no cut can fall here, if so.
    pub fn obstacle(&self) -> Option<&'static str> {
        self.spans.first().map(|span| match span {
            Span::Count(..) => "a query had been counting for longer than the journal reaches",
            Span::Condition(..) => "conditional rendering had lasted longer than the journal reaches",
            Span::Capture(..) => "transform feedback had lasted longer than the journal reaches",
        })
    }

    pub fn offer(&mut self, cut: Cut, is_checkpoint: bool) {
        self.unsaved.offer(cut, is_checkpoint);
        self.mark_all_again();
    }

    pub fn reads(&self, is_thorough: bool) -> Reads {
        self.unsaved.reads(is_thorough)
    }

    pub fn saved(&mut self, reads: &Reads) {
        self.unsaved.saved(reads);
        self.mark_all_again();
    }

    /// The first of the cuts that lie between the start of a query's latest run and now, if there are any.
    pub fn cuts_since(&self, query: Handle<kind::Query>) -> Option<u64> {
        self.queries.get(query).ok().map(|query| query.first_cut).filter(|&first| first < self.unsaved.next_cut)
    }

    pub fn spoil(&mut self, first: u64) {
        self.unsaved.spoil(first);
    }

    /// The device writes a rectangle of these planes, from the corner if `origin` is zero.
    fn write_planes(&mut self, planes: &Planes, origin: [u32; 2], size: [u32; 2]) {
        if self.covers(planes, origin, size) {
            self.unsaved.redraw(planes)
        } else {
            self.unsaved.modify(planes)
        }
        self.review();
    }

    fn covers(&self, planes: &Planes, origin: [u32; 2], size: [u32; 2]) -> bool {
        let level = self.unsaved.shape(planes.texture).map(|shape| shape.level_size(*planes.levels.start()));
        origin == [0, 0] && level.is_some_and(|[width, height, _]| size[0] >= width && size[1] >= height)
    }

    fn write_region(&mut self, region: &Region, aspects: Aspects) {
        let ([x, y, _], [width, height, _]) = (region.origin, region.size);
        self.write_planes(&Planes { aspects, ..Planes::of_region(region) }, [x, y], [width, height]);
    }

    #[cold]
    fn examine_draw(&mut self) {
        if self.stale & ATTACHMENTS != 0 {
            let Bindings { aspects, framebuffer, colors, .. } = &self.bound;
            let fresh = (*aspects | Aspects::COLOR) - self.marked;
            self.marked |= fresh;
            for image in
                colors.iter().chain([&framebuffer.depth_stencil]).filter(|it| it.format.aspects().intersects(fresh))
            {
                self.unsaved.modify(&planes_of(image, framebuffer.layers, fresh));
            }
        }
        self.examine_shaders();
        self.stale = 0;
    }

    fn examine_shaders(&mut self) {
        let Self { bound, unsaved, views, programs, .. } = self;
        let Ok(usage) = programs.get(bound.program) else { return };
        let image = |&slot: &usize| views.get(*bound.images.get(slot)?).ok();
        if unsaved.has_offers() {
            let textures = usage.textures.iter().filter_map(|&slot| views.get(bound.textures.get(slot)?.view).ok());
            for view in textures.chain(usage.images.iter().filter_map(image)) {
                if let View::Texels(planes) = view {
                    unsaved.read(planes);
                }
            }
        }
        if usage.writes() {
            let mut ranges: Vec<_> =
                usage.written_buffers.iter().filter_map(|&slot| bound.storage_buffers.get(slot).copied()).collect();
            for view in usage.written_images.iter().filter_map(image) {
                match view {
                    View::Texels(planes) => unsaved.modify(planes),
                    View::Bytes(range) => ranges.push(*range),
                }
            }
            ranges.into_iter().for_each(|range| self.write_bytes(range));
        }
        self.review();
    }
}

/// The calls that upload. Each gives how long its bytes are likely to be wanted.
impl Tracker {
    #[inline]
    pub fn write_buffer(&mut self, &WriteBuffer { buffer, offset, mode, .. }: &WriteBuffer, bytes: Bulk<'_>) -> Life {
        self.contest(buffer);
        let range = BufferRange { buffer, offset, size: bytes.len() as u32 };
        let (life, is_replaced) = self.unsaved.upload_bytes(range, mode == WriteMode::Discard);
        if is_replaced {
            self.stale |= SHADERS;
        }
        life
    }

    pub fn write_texture(&mut self, WriteTexture { region }: &WriteTexture, bytes: Bulk<'_>) -> Life {
        let (life, is_marked) = self.unsaved.upload_texels(region.texture, bytes.len());
        let ([x, y, _], [width, height, _], planes) = (region.origin, region.size, Planes::of_region(region));
        if is_marked && self.covers(&planes, [x, y], [width, height]) {
            self.unsaved.forget(&planes);
            self.mark_all_again();
        }
        life
    }

    pub fn create_program(&mut self, call: &CreateProgram, modules: Bulk<'_>) -> Life {
        let usage = Usage::of(call.stage_bytes, own_bytes(modules));
        self.shaders_write |= usage.writes();
        let _ = self.programs.insert(call.program, usage);
        self.review();
        Life::Lasting
    }

    pub fn prepare_program(&mut self, call: &PrepareProgram, modules: Bulk<'_>) -> Life {
        let PrepareProgram { program, stage_bytes, constant_bytes } = *call;
        self.create_program(&CreateProgram { program, stage_bytes, constant_bytes }, modules)
    }
}

/// The calls of `Screen`.
impl Tracker {
    pub fn create_context(&mut self, call: &CreateContext) {
        let _ = self.contexts.insert(call.context, Bindings::default());
    }

    pub fn destroy_context(&mut self, &DestroyContext { context }: &DestroyContext) {
        let _ = self.contexts.remove(context);
        if self.current == context {
            (self.current, self.bound) = Default::default();
        }
        self.spans.retain(|span| !matches!(*span, Span::Count(it, _) | Span::Condition(it, _) if it == context));
    }

    pub fn create_buffer(&mut self, call: &CreateBuffer) {
        self.unsaved.add_buffer(call.buffer, call.size);
    }

    pub fn destroy_buffer(&mut self, call: &DestroyBuffer) {
        self.unsaved.remove_buffer(call.buffer);
        let _ = self.watched.remove(call.buffer);
    }

    pub fn copy_buffer(&mut self, call: &CopyBuffer) {
        self.write_bytes(BufferRange { buffer: call.target, offset: call.target_offset, size: call.source.size });
    }

    pub fn write_query_result(&mut self, call: &WriteQueryResult) {
        self.write_bytes(call.range);
    }

    pub fn create_texture(&mut self, call: &CreateTexture) {
        self.unsaved.add_texture(call.texture, call.shape);
    }

    pub fn destroy_texture(&mut self, call: &DestroyTexture) {
        self.unsaved.remove_texture(call.texture);
        self.review();
    }

    pub fn read_texture(&mut self, call: &ReadTexture) {
        self.unsaved.read(&Planes::of_region(&call.region));
    }

    pub fn present(&mut self, &Present { texture, .. }: &Present) {
        self.unsaved.read(&planes_of(&Image { texture, ..Default::default() }, 1, Aspects::COLOR));
    }

    pub fn copy_buffer_to_texture(&mut self, call: &CopyBufferToTexture) {
        self.write_region(&call.target, Aspects::COLOR);
    }

    pub fn copy_texture_to_buffer(&mut self, CopyTextureToBuffer { source, target }: &CopyTextureToBuffer) {
        self.unsaved.read(&Planes::of_region(source));
        let Some(shape) = self.unsaved.shape(source.texture) else { return };
        let [width, height, depth] = source.size;
        let parts = [
            (depth.saturating_sub(1), target.slice_bytes),
            (height.saturating_sub(1), target.row_bytes),
            (width, shape.format.info().block_bytes),
        ];
        let size = parts.into_iter().map(|(count, bytes)| count.saturating_mul(bytes)).fold(0, u32::saturating_add);
        self.write_bytes(BufferRange { buffer: target.buffer, offset: target.offset, size });
    }

    pub fn copy_texture(&mut self, call: &CopyTexture) {
        self.unsaved.read(&Planes { aspects: Aspects::all(), ..Planes::of_region(&call.source) });
        if let Some((source, target)) = self.unsaved.shape(call.source.texture).zip(self.unsaved.shape(call.target)) {
            self.write_region(&call.target_region(source.format, &target), Aspects::all());
        }
    }

    pub fn blit(&mut self, call: &Blit) {
        self.unsaved.read(&planes_of(&call.source, 1, call.aspects));
        let Some(source) = self.unsaved.shape(call.source.texture) else { return };
        let (sides, from, to) =
            (source.level_size(call.source.level), extent(call.source_corners), extent(call.target_corners));
        // A pixel whose source lies outside the image stays as it is.
        let is_solid =
            |axis: usize| 0 <= from[axis][0] && from[axis][0] < from[axis][1] && from[axis][1] <= sides[axis].into();
        let Rectangle { x, y, width, height } = call.scissor;
        let reach = |axis: usize, side: u32| match call.sample == 0 && is_solid(axis) && to[axis][0] <= 0 {
            true => side.min(to[axis][1].max(0) as u32),
            false => 0,
        };
        self.write_planes(&planes_of(&call.target, 1, call.aspects), [x, y], [reach(0, width), reach(1, height)]);
    }

    pub fn generate_mipmaps(&mut self, call: &GenerateMipmaps) {
        let GenerateMipmaps { texture, first_layer, layers, base_level, last_level, .. } = *call;
        let layers = self.layers(texture, first_layer, layers);
        let planes = |levels| Planes { texture, levels, layers: layers.clone(), aspects: Aspects::all() };
        self.unsaved.read(&planes(base_level..=base_level));
        // Stencil may or may not be carried along.
        self.unsaved.modify(&Planes { aspects: Aspects::STENCIL, ..planes(base_level + 1..=last_level) });
        self.unsaved
            .redraw(&Planes { aspects: Aspects::COLOR | Aspects::DEPTH, ..planes(base_level + 1..=last_level) });
        self.review();
    }

    /// A volume's slices are never taken apart.
    fn layers(&self, texture: Handle<kind::Texture>, first: u16, count: u16) -> std::ops::Range<u32> {
        let is_volume = self.unsaved.shape(texture).is_some_and(|shape| shape.target == Target::Volume);
        if is_volume { 0..u32::MAX } else { first.into()..u32::from(first) + u32::from(count) }
    }

    pub fn invalidate_image(&mut self, InvalidateImage { image, aspects, .. }: &InvalidateImage) {
        self.unsaved.forget(&planes_of(image, image.layers, *aspects));
        self.mark_all_again();
    }

    pub fn create_texture_view(&mut self, CreateTextureView { view, state }: &CreateTextureView) {
        let levels = state.first_level..=(state.first_level + state.levels).saturating_sub(1);
        let layers = self.layers(state.texture, state.first_layer, state.layers);
        let planes = Planes { texture: state.texture, levels, layers, aspects: state.aspect.into() };
        let _ = self.views.insert(*view, View::Texels(planes));
    }

    pub fn create_buffer_view(&mut self, call: &CreateBufferView) {
        let _ = self.views.insert(call.view, View::Bytes(call.range));
    }

    pub fn destroy_view(&mut self, call: &DestroyView) {
        let _ = self.views.remove(call.view);
    }

    pub fn create_render_state(&mut self, CreateRenderState { render_state, state }: &CreateRenderState) {
        let mut aspects = Aspects::empty();
        aspects.set(Aspects::DEPTH, state.switches.contains(Switches::DEPTH_TEST));
        aspects.set(Aspects::STENCIL, state.switches.contains(Switches::STENCIL_TEST));
        let _ = self.render_states.insert(*render_state, aspects);
    }

    pub fn destroy_render_state(&mut self, call: &DestroyRenderState) {
        let _ = self.render_states.remove(call.render_state);
    }

    pub fn destroy_program(&mut self, call: &DestroyProgram) {
        let _ = self.programs.remove(call.program);
    }

    pub fn create_query(&mut self, call: &CreateQuery) {
        let _ = self.queries.insert(call.query, Query { kind: call.kind, first_cut: u64::MAX });
    }

    pub fn destroy_query(&mut self, &DestroyQuery { query }: &DestroyQuery) {
        let _ = self.queries.remove(query);
        self.spans.retain(|span| !matches!(*span, Span::Count(_, it) | Span::Condition(_, it) if it == query));
    }
}

/// The calls of `Context`.
impl Tracker {
    pub fn switch_context(&mut self, &SwitchContext { context }: &SwitchContext) {
        for context in [std::mem::replace(&mut self.current, context), context] {
            let _ = self.contexts.get_mut(context).map(|place| std::mem::swap(place, &mut self.bound));
        }
        self.mark_all_again();
    }

    #[inline]
    pub fn bind_program(&mut self, call: &BindProgram) {
        self.bound.program = call.program;
        self.stale |= SHADERS;
    }

    #[inline]
    pub fn bind_render_state(&mut self, call: &BindRenderState) {
        self.bound.aspects = self.render_states.get(call.render_state).copied().unwrap_or_default();
        if !self.marked.contains(self.bound.aspects) {
            self.stale |= ATTACHMENTS;
        }
    }

    pub fn set_framebuffer(&mut self, call: &SetFramebuffer, colors: &[Image]) {
        self.bound.framebuffer = *call;
        colors.clone_into(&mut self.bound.colors);
        (self.stale, self.marked) = (self.stale | ATTACHMENTS, Aspects::empty());
    }

    #[inline]
    pub fn set_textures(&mut self, call: &SetTextures, textures: &[TextureBinding]) {
        set_slots(&mut self.bound.textures, call.first, textures, TextureBinding::default());
        self.stale |= SHADERS;
    }

    pub fn set_storage_buffers(&mut self, call: &SetStorageBuffers, ranges: &[BufferRange]) {
        set_slots(&mut self.bound.storage_buffers, call.first, ranges, BufferRange::default());
        self.stale |= SHADERS;
    }

    pub fn set_images(&mut self, call: &SetImages, views: &[Handle<kind::View>]) {
        set_slots(&mut self.bound.images, call.first, views, Handle::NULL);
        self.stale |= SHADERS;
    }

    pub fn clear(&mut self, call: &Clear) {
        let SetFramebuffer { depth_stencil, size, layers, .. } = self.bound.framebuffer;
        let Rectangle { x, y, width, height } = call.rectangle.clipped(size);
        let fill = |tracker: &mut Self, image: &Image, aspects, is_unmasked: bool| {
            let size = if is_unmasked { [width, height] } else { [0, 0] };
            tracker.write_planes(&planes_of(image, layers, aspects), [x, y], size);
        };
        for index in (0..self.bound.colors.len()).filter(|index| call.colors >> index & 1 != 0) {
            let image = self.bound.colors[index];
            let channels =
                image.format.info().color_bits.iter().rfold(0, |mask, &bits| mask << 1 | u8::from(bits != 0));
            fill(self, &image, Aspects::COLOR, call.color_mask.contains(ColorMask::from_bits_truncate(channels)));
        }
        for (aspect, is_unmasked) in [(Aspects::DEPTH, true), (Aspects::STENCIL, call.stencil_mask == u8::MAX)] {
            if call.aspects.contains(aspect) {
                fill(self, &depth_stencil, aspect, is_unmasked);
            }
        }
    }

    #[inline]
    pub fn draw(&mut self, _: &Draw, _: &[DrawRange]) {
        if self.stale & self.heeded != 0 {
            self.examine_draw();
        }
    }

    pub fn draw_indirect(&mut self, _: &DrawIndirect) {
        self.draw(&Draw::default(), &[]);
    }

    pub fn dispatch(&mut self, _: &Dispatch) {
        self.examine_shaders();
    }

    pub fn begin_query(&mut self, &BeginQuery { query }: &BeginQuery) {
        let Ok(Query { kind, first_cut }) = self.queries.get_mut(query) else { return };
        *first_cut = self.unsaved.next_cut;
        // A new server starts a timer afresh. No time that includes a recovery means anything.
        if *kind != QueryKind::TimeElapsed {
            self.spans.push(Span::Count(self.current, query));
        }
    }

    pub fn end_query(&mut self, &EndQuery { query, .. }: &EndQuery) {
        if let Ok(Query { kind: QueryKind::Timestamp, first_cut }) = self.queries.get_mut(query) {
            *first_cut = self.unsaved.next_cut;
        }
        self.spans.retain(|span| !matches!(*span, Span::Count(_, it) if it == query));
    }

    pub fn set_condition(&mut self, call: &SetCondition) {
        self.spans.retain(|span| !matches!(*span, Span::Condition(it, _) if it == self.current));
        self.spans.extend(call.query.non_null().map(|query| Span::Condition(self.current, query)));
    }

    pub fn create_feedback(&mut self, call: &CreateFeedback, ranges: &[BufferRange]) {
        ranges.iter().for_each(|range| self.contest(range.buffer));
        self.spans.push(Span::Capture(call.feedback, ranges.into()));
    }

    pub fn destroy_feedback(&mut self, call: &DestroyFeedback) {
        let is_it = |span: &Span| matches!(span, Span::Capture(feedback, _) if *feedback == call.feedback);
        if let Some(Span::Capture(_, ranges)) = self.spans.iter().position(is_it).map(|index| self.spans.remove(index))
        {
            ranges.into_iter().for_each(|range| self.write_bytes(range));
        }
    }
}
