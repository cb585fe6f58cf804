//! The assertions on what a verb has bound.

use crate::{
    Null,
    objects::{Run, View},
};
use mgpipe_backend::{Dirty, Framebuffer, Result, Scalar, State, TextureSlot};
use mgpipe_core::{
    Handle,
    capabilities::{Features, FormatUsage},
    kind,
    resource::Aspects,
    state::{Assembly, IndexType, Topology},
};
use std::iter;
use zerocopy::IntoBytes;

/// The parts in which two states differ.
fn changes(old: &State, new: &State) -> Dirty {
    let parts = [
        (Dirty::PROGRAM, old.program == new.program),
        (Dirty::RENDER_STATE, old.render_state == new.render_state),
        (Dirty::VERTEX_LAYOUT, old.vertex_layout == new.vertex_layout),
        (Dirty::FRAMEBUFFER, old.framebuffer == new.framebuffer),
        (Dirty::VIEWPORTS, old.viewports == new.viewports),
        (Dirty::SCISSORS, old.scissors == new.scissors),
        (Dirty::DYNAMIC, old.dynamic.as_bytes() == new.dynamic.as_bytes()),
        (Dirty::VERTEX_BUFFERS, old.vertex_buffers == new.vertex_buffers),
        (Dirty::TEXTURES, old.textures == new.textures),
        (Dirty::UNIFORM_BUFFERS, old.uniform_buffers == new.uniform_buffers),
        (Dirty::STORAGE_BUFFERS, old.storage_buffers == new.storage_buffers),
        (Dirty::IMAGES, old.images == new.images),
        (Dirty::QUERIES, old.queries == new.queries),
        (Dirty::FEEDBACK, old.feedback == new.feedback),
    ];
    parts.into_iter().filter(|&(_, is_same)| !is_same).map(|(part, _)| part).collect()
}

impl Null {
    pub(crate) fn assert_framebuffer(&self, framebuffer: &Framebuffer) {
        assert!(!framebuffer.size.contains(&0) && framebuffer.samples.is_power_of_two(), "{framebuffer:?}");
        let colors = framebuffer.colors.iter().zip(iter::repeat(true));
        for (image, is_color) in colors.chain([(&framebuffer.depth_stencil, false)]) {
            if !image.texture.is_null() {
                let ([width, height], samples) = self.objects.assert_image(image);
                assert!(
                    framebuffer.size[0] <= width && framebuffer.size[1] <= height && framebuffer.layers <= image.layers
                );
                assert_eq!((samples, image.format.aspects() == Aspects::COLOR), (framebuffer.samples, is_color));
                assert!(self.capabilities.supports(image.format, FormatUsage::ATTACHMENT));
            }
        }
    }

    /// Asserts that the program's slots are filled, and that every other slot is live or null.
    pub(crate) fn assert_resources(&self, state: &State) {
        let interface = &self.objects.programs[state.program];
        for (index, binding) in state.textures.iter().enumerate() {
            let slot = interface.textures.get(index).copied().flatten();
            self.assert_view(binding.view, slot);
            let sampler = self.objects.samplers.optional(binding.sampler);
            assert!(sampler.is_some() || slot.is_none_or(|slot| slot.target.is_none()), "slot {index} has no sampler");
        }
        for (index, &view) in state.images.iter().enumerate() {
            self.assert_view(view, interface.images.get(index).copied().flatten());
        }
        let blocks = [
            (&interface.uniform_buffers, &state.uniform_buffers[..], self.capabilities.limits.uniform_buffer_alignment),
            (&interface.storage_buffers, &state.storage_buffers[..], self.capabilities.limits.storage_buffer_alignment),
        ];
        for (slots, ranges, alignment) in blocks {
            for (index, range) in ranges.iter().enumerate() {
                if slots.get(index).is_some_and(Option::is_some) || !range.buffer.is_null() {
                    self.objects.assert_range(range);
                    assert_eq!(range.offset % alignment, 0);
                }
            }
        }
    }

    fn assert_view(&self, view: Handle<kind::View>, slot: Option<TextureSlot>) {
        match (self.objects.views.optional(view), slot) {
            (_, None) => {}
            (None, Some(slot)) => panic!("{slot:?} is empty"),
            (Some(View::Buffer(_)), Some(slot)) => assert_eq!(slot.target, None),
            (Some(View::Texture(view)), Some(slot)) => assert_eq!(
                (
                    Some(view.target),
                    Scalar::of(view.format, view.aspect),
                    self.objects.textures[view.texture].samples > 1
                ),
                (slot.target, slot.scalar, slot.is_multisampled)
            ),
        }
    }

    /// Asserts everything about a draw but its ranges, and then lets it succeed or fail.
    pub(crate) fn attempt_draw(&mut self, state: &State, dirty: Dirty, assembly: &Assembly) -> Result {
        let changed = self.drawn.take().map_or(Dirty::empty(), |drawn| changes(&drawn, state));
        assert!(dirty.contains(changed), "{changed:?} changed, but only {dirty:?} is dirty");
        self.assert_framebuffer(&state.framebuffer);
        self.assert_resources(state);
        self.assert_vertices(state);
        let render_state = self.objects.render_states[state.render_state];
        assert!(assembly.topology != Topology::Patches || render_state.patch_vertices > 0);
        assert_eq!(
            self.objects.buffers.optional(assembly.index_buffer).is_some(),
            assembly.index_type != IndexType::None
        );
        self.assert_has(assembly.index_type == IndexType::U8, Features::INDEX_U8);
        self.assert_has(assembly.topology == Topology::LineLoop, Features::LINE_LOOP);
        self.assert_has(assembly.topology == Topology::TriangleFan, Features::TRIANGLE_FAN);
        for &query in &state.queries {
            assert!(self.objects.queries.optional(query).is_none_or(|&run| run == Run::Active), "{query:?} is idle");
        }
        assert!(self.objects.feedbacks.optional(state.feedback).is_none_or(|capture| capture.program == state.program));
        let longest = self.capabilities.limits.viewport_size as f32;
        for viewport in &state.viewports {
            assert!(
                [viewport.width, viewport.height].iter().all(|side| (0.0..=longest).contains(side)),
                "{viewport:?}"
            );
        }
        self.allocation()?;
        self.counters.add("null.draws", 1);
        self.drawn = Some(Box::new(state.clone()));
        Ok(())
    }

    fn assert_vertices(&self, state: &State) {
        let attributes = &self.objects.layouts[state.vertex_layout];
        for (location, input) in (0..).zip(&self.objects.programs[state.program].vertex_inputs) {
            assert!(input.is_none() || attributes.iter().any(|attribute| attribute.location == location));
        }
        for source in state.vertex_buffers.iter().filter(|source| !source.buffer.is_null()) {
            self.objects.assert_span(source.buffer, source.offset, 1u32);
        }
        for attribute in attributes {
            let source = state.vertex_buffers[usize::from(attribute.buffer_slot)];
            let misalignment =
                (source.offset | source.stride | u32::from(attribute.offset)) % attribute.format.component.bytes();
            assert!(!source.buffer.is_null() && misalignment == 0, "{attribute:?} reads {source:?}");
        }
    }
}
