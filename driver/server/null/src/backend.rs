//! Each call's assertions.

use crate::{
    Null,
    objects::{Feedback, Run, View},
};
use mgpipe_backend::{
    Backend, Compiled, Compiler, Counters, Dirty, Export, Framebuffer, Program, Result, Robustness, Share, State,
    Traits,
};
use mgpipe_core::{
    Bulk, Format, Handle,
    calls::*,
    capabilities::{Capabilities, Features, FormatUsage},
    kind,
    limits::BULK_BYTES,
    resource::*,
    state::*,
};
use std::time::Duration;

impl Backend for Null {
    fn device_name(&self) -> &str {
        "null"
    }

    fn capabilities(&self) -> &Capabilities {
        &self.capabilities
    }

    fn traits(&self) -> Traits {
        Traits { is_software: true, robustness: Robustness::empty() }
    }

    fn exporter(&mut self) -> Option<&mut dyn Export> {
        self.capabilities.has(Features::EXPORTED_SURFACES).then_some(self)
    }

    fn sharer(&mut self) -> Option<&mut dyn Share> {
        (!self.capabilities.limits.sharing.kinds.is_empty()).then_some(self)
    }

    fn counters(&mut self) -> &mut Counters {
        &mut self.counters
    }

    fn enter_thread(&mut self) -> Result {
        Ok(())
    }

    fn leave_thread(&mut self) {}

    fn flush(&mut self, serial: u64) -> Result {
        assert!(serial > self.submitted);
        self.submitted = serial;
        Ok(())
    }

    fn progress(&mut self, _: Duration) -> Result<u64> {
        self.finished = self.submitted;
        Ok(self.finished)
    }

    fn create_buffer(&mut self, call: &CreateBuffer) -> Result {
        assert!(call.size > 0);
        self.allocation().map(|()| self.objects.buffers.insert(call.buffer, vec![0; call.size as usize]))
    }

    fn import_buffer(&mut self, call: &ImportBuffer, blob: mgpipe_backend::Blob) -> Result {
        self.assert_has(true, Features::IMPORTED_BUFFERS);
        assert!(blob.bytes().len() >= call.size as usize);
        self.create_buffer(&CreateBuffer { buffer: call.buffer, size: call.size, ..Default::default() })
    }

    fn destroy_buffer(&mut self, buffer: Handle<kind::Buffer>) {
        self.objects.buffers.remove(buffer);
        assert!(!self.objects.views.values().any(|view| matches!(*view, View::Buffer(parent) if parent == buffer)));
        assert!(
            self.objects.feedbacks.values().flat_map(|capture| &capture.ranges).all(|range| range.buffer != buffer)
        );
    }

    fn write_buffer(&mut self, call: &WriteBuffer, bytes: Bulk<'_>) -> Result {
        assert!(bytes.len() <= BULK_BYTES);
        self.objects.assert_span(call.buffer, call.offset, bytes.len() as u64);
        self.allocation()?;
        let mut contents = self.objects.buffers.remove(call.buffer);
        bytes.copy_to(&mut contents[call.offset as usize..][..bytes.len()]);
        self.objects.buffers.insert(call.buffer, contents);
        Ok(())
    }

    fn read_buffer(&mut self, range: &BufferRange, bytes: &mut [u8]) -> Result {
        self.objects.assert_range(range);
        assert_eq!(bytes.len(), range.size as usize);
        self.allocation().map(|()| {
            bytes.copy_from_slice(&self.objects.buffers[range.buffer][range.offset as usize..][..bytes.len()])
        })
    }

    fn copy_buffer(&mut self, &CopyBuffer { source, target, target_offset }: &CopyBuffer) -> Result {
        self.objects.assert_range(&source);
        self.objects.assert_span(target, target_offset, source.size);
        let is_apart = source.offset + source.size <= target_offset || target_offset + source.size <= source.offset;
        assert!(source.buffer != target || is_apart);
        Ok(())
    }

    fn create_texture(&mut self, &CreateTexture { texture, shape }: &CreateTexture) -> Result {
        let support = self.capabilities.format(shape.format);
        assert!(support.usage.contains(FormatUsage::TEXTURE) && (support.sample_counts | 1) & shape.samples != 0);
        assert!(shape.size.iter().all(|side| (1..=self.capabilities.limits.texture_size).contains(side)));
        assert!(shape.levels > 0 && shape.size.iter().any(|side| side >> (shape.levels - 1) > 0));
        self.assert_has(shape.target == Target::CubeArray, Features::CUBE_ARRAY);
        self.allocation().map(|()| self.objects.textures.insert(texture, shape))
    }

    fn destroy_texture(&mut self, texture: Handle<kind::Texture>) {
        self.objects.textures.remove(texture);
        self.objects.placed.retain(|&other| other != texture);
        assert!(
            !self.objects.views.values().any(|view| matches!(view, View::Texture(view) if view.texture == texture))
        );
    }

    fn write_texture(&mut self, region: &Region, bytes: Bulk<'_>) -> Result {
        assert_eq!(self.objects.assert_texels(region), bytes.len());
        if region.aspect == Aspect::Color { self.allocation() } else { self.transfer() }
    }

    fn read_texture(&mut self, region: &Region, bytes: &mut [u8]) -> Result {
        assert_eq!(self.objects.assert_texels(region), bytes.len());
        let format = self.objects.textures[region.texture].format;
        assert!(!format.is_compressed());
        let is_basic = matches!(format, Format::Rgba8Unorm | Format::Rgba32Uint);
        if is_basic { self.allocation() } else { self.transfer() }.map(|()| bytes.fill(0))
    }

    fn copy_buffer_to_texture(&mut self, call: &CopyBufferToTexture) -> Result {
        self.objects.assert_buffer_image(&call.source, &call.target);
        self.transfer()
    }

    fn copy_texture_to_buffer(&mut self, call: &CopyTextureToBuffer) -> Result {
        self.objects.assert_buffer_image(&call.target, &call.source);
        self.transfer()
    }

    fn copy_texture(&mut self, call: &CopyTexture) -> Result {
        let (from, source) = (call.source, self.objects.assert_region(&call.source));
        let to = call.target_region(source.format, &self.objects.textures[call.target]);
        let target = self.objects.assert_region(&to);
        assert_eq!(
            (source.samples, source.format.info().block_bytes),
            (target.samples, target.format.info().block_bytes)
        );
        let is_apart = |axis: usize| from.origin[axis].abs_diff(to.origin[axis]) >= from.size[axis];
        assert!((from.texture, from.level) != (to.texture, to.level) || (0..3).any(is_apart), "{call:?} overlaps");
        self.transfer()
    }

    fn blit(&mut self, call: &Blit) -> Result {
        for (image, [x0, y0, x1, y1]) in [(call.source, call.source_corners), (call.target, call.target_corners)] {
            let ([width, height], _) = self.objects.assert_image(&image);
            let is_inside =
                |edges: [i32; 2], side| edges.iter().all(|&edge| u32::try_from(edge).is_ok_and(|edge| edge <= side));
            assert!(x0 != x1 && y0 != y1 && is_inside([x0, x1], width) && is_inside([y0, y1], height), "{call:?}");
            assert!(!call.aspects.is_empty() && image.format.aspects().contains(call.aspects));
        }
        let ([x0, y0, x1, y1], scissor) = (call.target_corners.map(|edge| edge as u32), call.scissor);
        assert!(scissor.x <= x0 && x0 < x1 && x1 - scissor.x <= scissor.width, "{call:?}");
        assert!(scissor.y <= y0 && y0 < y1 && y1 - scissor.y <= scissor.height, "{call:?}");
        assert_ne!(call.source, call.target);
        self.transfer()
    }

    fn generate_mipmaps(&mut self, call: &GenerateMipmaps) -> Result {
        let GenerateMipmaps { texture, first_layer, layers, base_level, last_level, format, .. } = *call;
        self.objects.assert_image(&Image {
            texture,
            first_layer,
            layers,
            level: last_level,
            format,
            ..Image::default()
        });
        assert!(base_level < last_level && !format.is_compressed());
        self.transfer()
    }

    fn invalidate_image(&mut self, call: &InvalidateImage) {
        self.objects.assert_image(&call.image);
    }

    fn create_texture_view(&mut self, &CreateTextureView { view, state }: &CreateTextureView) -> Result {
        let shape = self.objects.textures[state.texture];
        assert!(state.levels > 0 && u32::from(state.first_level) + u32::from(state.levels) <= shape.levels.into());
        assert!(state.layers > 0 && u32::from(state.first_layer) + u32::from(state.layers) <= shape.size[2]);
        assert!(state.format.aspects().contains(state.aspect.into()));
        let is_plain = state.target == shape.target && state.format.linear() == shape.format.linear();
        self.assert_has(!is_plain && !shape.usage.contains(TextureUsage::STORAGE), Features::TEXTURE_VIEW);
        self.allocation().map(|()| self.objects.views.insert(view, View::Texture(state)))
    }

    fn create_buffer_view(&mut self, call: &CreateBufferView) -> Result {
        self.objects.assert_range(&call.range);
        self.assert_has(true, Features::BUFFER_VIEW);
        assert_eq!(call.range.size % call.format.info().block_bytes, 0);
        self.allocation().map(|()| self.objects.views.insert(call.view, View::Buffer(call.range.buffer)))
    }

    fn destroy_view(&mut self, view: Handle<kind::View>) {
        self.objects.views.remove(view);
    }

    fn create_sampler(&mut self, &CreateSampler { sampler, state }: &CreateSampler) -> Result {
        assert!(state.min_lod <= state.max_lod && state.max_anisotropy <= self.capabilities.limits.anisotropy);
        self.assert_has(state.wrap.contains(&Wrap::ClampToBorder), Features::CLAMP_TO_BORDER);
        self.allocation().map(|()| self.objects.samplers.insert(sampler, ()))
    }

    fn destroy_sampler(&mut self, sampler: Handle<kind::Sampler>) {
        self.objects.samplers.remove(sampler);
    }

    fn create_render_state(&mut self, &CreateRenderState { render_state, state }: &CreateRenderState) -> Result {
        self.assert_has(state.switches.contains(Switches::LOGIC_OPERATION), Features::LOGIC_OPERATION);
        self.assert_has(state.polygon_mode != PolygonMode::Fill, Features::POLYGON_MODE);
        self.allocation().map(|()| self.objects.render_states.insert(render_state, state))
    }

    fn destroy_render_state(&mut self, render_state: Handle<kind::RenderState>) {
        self.objects.render_states.remove(render_state);
    }

    fn create_vertex_layout(&mut self, layout: Handle<kind::VertexLayout>, attributes: &[VertexAttribute]) -> Result {
        assert!(attributes.is_sorted_by(|first, second| first.location < second.location));
        assert!(attributes.iter().all(|attribute| self.capabilities.vertex_formats.contains(attribute.format)));
        self.allocation().map(|()| self.objects.layouts.insert(layout, attributes.to_vec()))
    }

    fn destroy_vertex_layout(&mut self, layout: Handle<kind::VertexLayout>) {
        self.objects.layouts.remove(layout);
    }

    fn compiler(&mut self, _: bool) -> Compiler {
        Box::new(|program, _| Ok(Compiled::new(program)))
    }

    fn create_program(&mut self, handle: Handle<kind::Program>, program: Compiled) -> Result {
        let program: Program = program.into_inner();
        assert!(program.modules.is_sorted_by(|first, second| first.stage < second.stage));
        assert_eq!(program.interface.constant_bytes % 16, 0);
        self.allocation().map(|()| self.objects.programs.insert(handle, program.interface))
    }

    fn destroy_program(&mut self, program: Handle<kind::Program>) {
        self.objects.programs.remove(program);
        assert!(self.objects.feedbacks.values().all(|capture| capture.program != program));
    }

    fn write_constants(&mut self, call: &WriteConstants, words: &[u32]) {
        assert!(
            4 * (call.first_word as usize + words.len()) <= self.objects.programs[call.program].constant_bytes as usize
        );
    }

    fn create_query(&mut self, call: &CreateQuery) -> Result {
        self.assert_has(matches!(call.kind, QueryKind::TimeElapsed | QueryKind::Timestamp), Features::TIMER_QUERY);
        self.assert_has(call.kind == QueryKind::Statistic, Features::STATISTICS_QUERY);
        self.allocation().map(|()| self.objects.queries.insert(call.query, Run::Idle))
    }

    fn destroy_query(&mut self, query: Handle<kind::Query>) {
        assert_ne!(self.objects.queries.remove(query), Run::Active);
    }

    fn begin_query(&mut self, query: Handle<kind::Query>) -> Result {
        self.allocation().map(|()| assert_ne!(self.objects.queries.replace(query, Run::Active), Run::Active))
    }

    fn end_query(&mut self, query: Handle<kind::Query>) -> Result {
        self.objects.queries.replace(query, Run::Ended(self.submitted));
        self.allocation()
    }

    fn query_result(&mut self, query: Handle<kind::Query>) -> Result<u64> {
        assert!(matches!(self.objects.queries[query], Run::Ended(_)));
        Ok(query.slot().into())
    }

    fn create_feedback(&mut self, call: &CreateFeedback, program: Handle<kind::Program>, to: &[BufferRange]) -> Result {
        for (index, stride) in self.objects.programs[program].feedback_strides.into_iter().enumerate() {
            if stride > 0 {
                self.objects.assert_range(&to[index]);
            }
        }
        self.allocation()
            .map(|()| self.objects.feedbacks.insert(call.feedback, Feedback { program, ranges: to.to_vec() }))
    }

    fn destroy_feedback(&mut self, feedback: Handle<kind::Feedback>) {
        self.objects.feedbacks.remove(feedback);
    }

    fn clear(&mut self, framebuffer: &Framebuffer, call: &Clear) -> Result {
        self.assert_framebuffer(framebuffer);
        assert!(!call.rectangle.is_empty() && call.rectangle.clipped(framebuffer.size) == call.rectangle);
        for (index, image) in framebuffer.colors.iter().enumerate() {
            assert!(call.colors >> index & 1 == 0 || !image.texture.is_null());
        }
        let depth_stencil = framebuffer.depth_stencil;
        assert!(
            call.aspects.is_empty()
                || (!depth_stencil.texture.is_null() && depth_stencil.format.aspects().contains(call.aspects))
        );
        let is_masked = (call.colors != 0 && !call.color_mask.is_all())
            || (call.aspects.contains(Aspects::STENCIL) && call.stencil_mask != u8::MAX);
        if is_masked { self.transfer() } else { Ok(()) }
    }

    fn draw(&mut self, state: &State, dirty: Dirty, call: &Draw, ranges: &[DrawRange]) -> Result {
        let Assembly { index_buffer, index_type, .. } = call.assembly;
        for range in ranges.iter().filter(|_| index_type != IndexType::None) {
            let end = u64::from(range.first) + u64::from(range.count);
            self.objects.assert_span(index_buffer, 0, end * u64::from(index_type.bytes()));
        }
        self.assert_has(call.first_instance > 0, Features::FIRST_INSTANCE);
        self.attempt_draw(state, dirty, &call.assembly)
    }

    fn draw_indirect(&mut self, state: &State, dirty: Dirty, call: &DrawIndirect) -> Result {
        self.assert_has(true, Features::DRAW_INDIRECT);
        let words = if call.assembly.index_type == IndexType::None { 4 } else { 5 };
        self.objects.assert_span(
            call.buffer,
            call.offset,
            u64::from(call.count - 1) * u64::from(call.stride) + 4 * words,
        );
        if !call.count_buffer.is_null() {
            self.objects.assert_span(call.count_buffer, call.count_offset, 4u32);
        }
        self.attempt_draw(state, dirty, &call.assembly)
    }

    fn dispatch(&mut self, state: &State, _: Dirty, call: &Dispatch) -> Result {
        self.assert_has(true, Features::COMPUTE);
        self.assert_resources(state);
        if !call.buffer.is_null() {
            self.objects.assert_span(call.buffer, call.offset, 12u32);
        }
        self.drawn = None;
        self.allocation()
    }

    fn barrier(&mut self, _: Barriers) -> Result {
        self.assert_has(true, Features::COMPUTE);
        Ok(())
    }
}
