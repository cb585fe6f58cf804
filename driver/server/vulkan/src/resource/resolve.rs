//! Resolving depth and stencil to sample zero, with a render pass that draws nothing.

use super::transfer::Side;
use crate::{Vulkan, error::Checked, record::Usage, tally::Count, translate};
use ash::vk;
use mgpipe_backend::{Failure, Result};
use mgpipe_core::{
    calls::Blit,
    resource::{Aspects, Image, Rectangle, TextureShape},
};

const LAYOUT: vk::ImageLayout = vk::ImageLayout::DEPTH_STENCIL_ATTACHMENT_OPTIMAL;

impl Vulkan {
    pub(super) fn resolve_depth_stencil(&mut self, call: &Blit, from: Side, to: Side) -> Result {
        let shape = self.textures[from.texture].shape;
        let has = &self.device.has;
        if !has.depth_resolve || (call.aspects != shape.format.aspects() && !has.separate_resolve) {
            return Err(Failure::unsupported("a resolve of these aspects by render pass"));
        }
        // Drivers may resolve more than the render area, so only whole images are safe.
        let is_whole = |side: Side| side.size[..2] == self.textures[side.texture].shape.level_size(side.level)[..2];
        if !is_whole(from) || !is_whole(to) {
            return Err(Failure::unsupported("a resolve of part of a depth or stencil image"));
        }
        self.recorder.end_pass()?;
        let render_pass = self.resolve_pass(&shape, call.aspects)?;
        self.recorder.queue.retire(render_pass);
        let views = [self.ready_for_resolve(&call.source)?, self.ready_for_resolve(&call.target)?];
        let [width, height, _] = to.size;
        let info = vk::FramebufferCreateInfo::default().render_pass(render_pass).attachments(&views);
        // SAFETY: the views match the render pass, and have this size.
        let framebuffer =
            unsafe { self.device.create_framebuffer(&info.width(width).height(height).layers(1), None) }.checked()?;
        self.recorder.queue.retire(framebuffer);

        let commands = self.recorder.outside()?;
        let area = translate::rectangle(Rectangle { x: 0, y: 0, width, height });
        let begin =
            vk::RenderPassBeginInfo::default().render_pass(render_pass).framebuffer(framebuffer).render_area(area);
        // SAFETY: no other pass is open, and both images are in the layout.
        unsafe {
            self.device.cmd_begin_render_pass(commands, &begin, vk::SubpassContents::INLINE);
            self.device.cmd_end_render_pass(commands);
        }
        self.recorder.tally.add(Count::PassResolves);
        Ok(())
    }

    fn ready_for_resolve(&mut self, image: &Image) -> Result<vk::ImageView> {
        let texture = &mut self.textures[image.texture];
        texture.zero_if_foreign(&self.device, &mut self.recorder, image.level)?;
        // Vulkan counts every resolve as colour output, even of depth.
        texture.note(&mut self.recorder, image.level, Usage::DEPTH_STENCIL.and(Usage::COLOR), LAYOUT, None);
        texture.attachment_view(&self.device, image)
    }

    fn resolve_pass(&self, source: &TextureShape, aspects: Aspects) -> Result<vk::RenderPass> {
        let attachments = [source.samples, 1].map(|samples| {
            vk::AttachmentDescription2::default()
                .format(translate::format(source.format))
                .samples(translate::samples(samples))
                .initial_layout(LAYOUT)
                .final_layout(LAYOUT)
        });
        let [from, to] = [0, 1].map(|index| vk::AttachmentReference2::default().attachment(index).layout(LAYOUT));
        // An aspect that the format lacks takes the other's mode, since a device may need them equal.
        let mode = |aspect| match source.format.aspects().difference(aspects).contains(aspect) {
            true => vk::ResolveModeFlags::NONE,
            false => vk::ResolveModeFlags::SAMPLE_ZERO,
        };
        let mut resolve = vk::SubpassDescriptionDepthStencilResolve::default()
            .depth_resolve_mode(mode(Aspects::DEPTH))
            .stencil_resolve_mode(mode(Aspects::STENCIL))
            .depth_stencil_resolve_attachment(&to);
        let subpass = [vk::SubpassDescription2::default().depth_stencil_attachment(&from).push_next(&mut resolve)];
        let info = vk::RenderPassCreateInfo2::default().attachments(&attachments).subpasses(&subpass);
        // SAFETY: both extensions are enabled, and every device that has them resolves to sample zero.
        unsafe { self.device.render_pass2.create_render_pass2(&info, None) }.checked()
    }
}
