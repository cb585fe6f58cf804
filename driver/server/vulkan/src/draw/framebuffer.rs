//! Opening a render pass on a framebuffer, and clearing it.

use crate::{
    Vulkan,
    error::Checked,
    program::Class,
    record::{Attachments, DEPTH, Load, PassShape, STENCIL, Usage},
    resource::{Contents, View},
    tally::Count,
    translate,
};
use ash::vk;
use mgpipe_backend::{Failure, Framebuffer, Result, State};
use mgpipe_core::{
    Format, Handle,
    calls::Clear,
    kind,
    resource::{Aspects, Image, Rectangle},
    state::ColorMask,
};

/// A program that cycles through more framebuffers than this makes them afresh.
const FRAMEBUFFERS: usize = 1024;

/// The images that are present, by their place among a pass's attachments.
fn images(framebuffer: &Framebuffer) -> impl Iterator<Item = (usize, &Image)> {
    framebuffer
        .colors
        .iter()
        .chain([&framebuffer.depth_stencil])
        .enumerate()
        .filter(|(_, image)| !image.texture.is_null())
}

fn channels(format: Format) -> ColorMask {
    let bits = format.info().color_bits;
    ColorMask::all().iter().zip(bits).filter(|&(_, bits)| bits != 0).map(|(channel, _)| channel).collect()
}

impl Vulkan {
    /// Makes sure that a pass is open on `framebuffer`.
    pub(super) fn enter_framebuffer(&mut self, framebuffer: &Framebuffer) -> Result {
        if self.recorder.pass.as_ref().is_some_and(|pass| pass.framebuffer == *framebuffer) {
            return Ok(());
        }
        self.recorder.end_pass()?;
        self.open_pass(framebuffer, Aspects::empty())
    }

    /// Opens a new pass for a draw that did not fit the last, perhaps because it samples what it draws to.
    pub(super) fn restart_pass(&mut self, state: &State) -> Result {
        self.recorder.split_pass()?;
        let slots = &self.programs[state.program].layout.slots;
        let stages = slots.iter().fold(vk::PipelineStageFlags::empty(), |all, slot| all | slot.stages);
        let mut copied = Aspects::empty();
        for slot in slots.iter().filter(|slot| slot.class == Class::Texture) {
            if let View::Texture(view) = &mut self.views[state.textures[slot.index].view]
                && view.sampled.0 != self.recorder.pass_number
                && images(&state.framebuffer)
                    .any(|(_, image)| image.texture == view.state.texture && view.levels().contains(&image.level))
            {
                view.take_snapshot(&self.device, &mut self.recorder, &mut self.textures[view.state.texture], stages)?;
                self.recorder.tally.add(Count::FeedbackLoops);
                copied |= view.state.aspect.into();
            }
        }
        self.open_pass(&state.framebuffer, copied)
    }

    fn open_pass(&mut self, framebuffer: &Framebuffer, copied: Aspects) -> Result {
        let mut shape = PassShape { samples: framebuffer.samples.max(1), ..PassShape::default() };
        images(framebuffer).for_each(|(index, image)| shape.formats[index] = Some(image.format));
        let attachments = self.attachments(framebuffer, &shape)?;
        let ([width, height], pass) = (framebuffer.size, self.recorder.pass_number);
        for (index, image) in images(framebuffer) {
            let texture = &mut self.textures[image.texture];
            let layers = framebuffer.layers.max(1).into();
            let covers = texture.is_covered(image.level, [width, height, layers], image.format.aspects());
            shape.loads[index] = match texture.levels[usize::from(image.level)].contents {
                Contents::Foreign if covers => Load::Clear,
                Contents::Unwanted if covers => Load::Discard,
                _ => {
                    texture.zero_if_foreign(&self.device, &mut self.recorder, image.level)?;
                    Load::Keep
                }
            };
            let (usage, optimal) = match index {
                DEPTH => (Usage::DEPTH_STENCIL, vk::ImageLayout::DEPTH_STENCIL_ATTACHMENT_OPTIMAL),
                _ => (Usage::COLOR, vk::ImageLayout::COLOR_ATTACHMENT_OPTIMAL),
            };
            let layout = texture.layout(optimal);
            shape.is_general[index] = layout != optimal;
            texture.note(&mut self.recorder, image.level, usage, layout, Some(pass));
        }
        shape.loads[STENCIL] = shape.loads[DEPTH];
        self.recorder.open_pass(framebuffer, attachments, shape)?.copied = copied;
        Ok(())
    }

    fn attachments(&mut self, framebuffer: &Framebuffer, shape: &PassShape) -> Result<Attachments> {
        if let Some(&known) = self.framebuffers.get(framebuffer) {
            return Ok(known);
        }
        if self.framebuffers.len() >= FRAMEBUFFERS {
            self.forget_framebuffers(|_| true);
        }
        let compatible = self.recorder.compatible_pass(shape)?.raw;
        let views =
            images(framebuffer).map(|(_, image)| self.textures[image.texture].attachment_view(&self.device, image));
        let views: Vec<_> = views.collect::<Result<_>>()?;
        let info = vk::FramebufferCreateInfo::default()
            .render_pass(compatible)
            .attachments(&views)
            .width(framebuffer.size[0])
            .height(framebuffer.size[1])
            .layers(framebuffer.layers.max(1).into());
        // SAFETY: the server has checked that each image is at least this large, with these samples.
        let made = unsafe { self.device.create_framebuffer(&info, None) }.checked()?;
        Ok(*self.framebuffers.entry(*framebuffer).or_insert(Attachments { framebuffer: made, compatible }))
    }

    pub(crate) fn forget_framebuffers_of(&mut self, texture: Handle<kind::Texture>) {
        self.forget_framebuffers(|framebuffer| images(framebuffer).any(|(_, image)| image.texture == texture));
    }

    pub(crate) fn forget_framebuffers(&mut self, is_doomed: impl Fn(&Framebuffer) -> bool) {
        for (_, attachments) in self.framebuffers.extract_if(|framebuffer, _| is_doomed(framebuffer)) {
            self.recorder.queue.retire(attachments.framebuffer);
        }
    }

    pub(crate) fn clear_framebuffer(&mut self, framebuffer: &Framebuffer, call: &Clear) -> Result {
        let colors = || images(framebuffer).filter(|&(index, _)| index < DEPTH && call.colors >> index & 1 != 0);
        let is_masked = colors().any(|(_, image)| !call.color_mask.contains(channels(image.format)));
        if is_masked || (call.aspects.contains(Aspects::STENCIL) && call.stencil_mask != u8::MAX) {
            return Err(Failure::unsupported("a masked clear"));
        }
        self.recorder.pace()?;
        let [width, height] = framebuffer.size;
        let is_whole = call.rectangle == Rectangle { x: 0, y: 0, width, height };
        if self.recorder.pass.as_ref().is_some_and(|pass| !pass.copied.is_empty()) {
            self.recorder.end_pass()?;
        }
        self.enter_framebuffer(framebuffer)?;
        let color = vk::ClearValue { color: vk::ClearColorValue { uint32: call.color } };
        let depth_stencil = vk::ClearDepthStencilValue { depth: call.depth, stencil: call.stencil.into() };

        if let Some(pass) = self.recorder.pass.as_mut().filter(|pass| is_whole && !pass.has_begun) {
            for (index, _) in colors() {
                (pass.shape.loads[index], pass.clear_values[index]) = (Load::Clear, color);
            }
            if call.aspects.contains(Aspects::DEPTH) {
                pass.shape.loads[DEPTH] = Load::Clear;
                pass.clear_values[DEPTH].depth_stencil.depth = depth_stencil.depth;
            }
            if call.aspects.contains(Aspects::STENCIL) {
                pass.shape.loads[STENCIL] = Load::Clear;
                pass.clear_values[DEPTH].depth_stencil.stencil = depth_stencil.stencil;
            }
            self.recorder.tally.add(Count::FoldedClears);
            return Ok(());
        }

        let commands = self.recorder.begin_pass()?;
        // Some drivers clear by drawing, which queries and transform feedback must not see.
        self.pause_counting_and_capture();
        let area = [vk::ClearRect {
            rect: translate::rectangle(call.rectangle),
            base_array_layer: 0,
            layer_count: framebuffer.layers.max(1).into(),
        }];
        let colors = colors().map(|(index, _)| (Aspects::COLOR, index as u32, color));
        let others = Some((call.aspects, 0, vk::ClearValue { depth_stencil })).filter(|_| !call.aspects.is_empty());
        for (aspects, color_attachment, clear_value) in colors.chain(others) {
            let cleared =
                [vk::ClearAttachment { aspect_mask: translate::aspects(aspects), color_attachment, clear_value }];
            // SAFETY: the pass has begun and has this attachment, and the rectangle lies inside it.
            unsafe { self.device.cmd_clear_attachments(commands, &cleared, &area) };
        }
        Ok(())
    }
}
