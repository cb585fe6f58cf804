//! Textures and buffers that other processes use too. `record::sharing` has the turns that they take.

use super::{
    Buffer, Contents, Texture, View,
    description::Description,
    export::{DMA_BUF, Tiling},
};
use crate::{
    Vulkan,
    device::Device,
    record::{History, Loan, Recorder, Storage, Usage},
};
use ash::vk::{self, ExternalMemoryFeatureFlags as Can, FormatFeatureFlags as Feature, ImageLayout as Vk};
use mgpipe_backend::{Failure, Result, Share};
use mgpipe_core::{
    Format, Handle,
    calls::{Blit, ImportTexture, PlaceBuffer, PlaceTexture},
    kind,
    resource::{Aspects, IMPLICIT_MODIFIER, ImageLayout, LINEAR_MODIFIER, TextureShape},
    sharing::{FenceKind, Handover, Layout, Modifier, Placement},
};
use mgpipe_posix::{Access, Fences};
use std::{
    fs::File,
    io::{Seek, SeekFrom},
    os::fd::{AsFd, OwnedFd},
    sync::Arc,
};

const OPAQUE: vk::ExternalMemoryHandleTypeFlags = vk::ExternalMemoryHandleTypeFlags::OPAQUE_FD;

/// How an image is while no batch has borrowed it.
pub(crate) struct Shared {
    family: u32,
    /// By level.
    layouts: Vec<Vk>,
    /// Present if it is a dma-buf.
    fences: Option<Arc<Fences>>,
}

impl Texture {
    /// Says that others use the image, and have left it in `layout`.
    fn shared(mut self, fences: Option<Fences>, layout: Vk) -> Self {
        let family = if fences.is_some() { vk::QUEUE_FAMILY_FOREIGN_EXT } else { vk::QUEUE_FAMILY_EXTERNAL };
        self.levels.iter_mut().for_each(|level| level.contents = Contents::Defined);
        let layouts = vec![layout; self.levels.len()];
        self.shared = Some(Box::new(Shared { family, layouts, fences: fences.map(Arc::new) }));
        self
    }

    /// The current batch's loan of a level. A new one has `layout`.
    fn loan<'a>(&mut self, recorder: &'a mut Recorder, level: u8, layout: Vk) -> &'a mut Loan {
        let (image, range) = (self.raw, self.range(level));
        let is_it = |loan: &Loan| (loan.image, loan.range.base_mip_level) == (image, range.base_mip_level);
        let index = recorder.loans.iter().rposition(is_it).unwrap_or_else(|| {
            let Shared { family, layouts, fences } = &mut **self.shared.as_mut().expect("only a shared image is lent");
            let found = layouts[usize::from(level)];
            let owner = (*family, if found == Vk::UNDEFINED { Vk::GENERAL } else { found });
            layouts[usize::from(level)] = owner.1;
            recorder.borrow(Loan { image, range, owner, layout, access: Access::Read, fences: fences.clone() }, found);
            self.levels[usize::from(level)].history = History::settled(layout);
            recorder.loans.len() - 1
        });
        &mut recorder.loans[index]
    }

    /// Comes before each use of a shared image is noted.
    #[cold]
    pub(super) fn note_shared(&mut self, recorder: &mut Recorder, level: u8, usage: Usage, layout: Vk) {
        let loan = self.loan(recorder, level, layout);
        (loan.layout, loan.access) = (layout, if usage.writes() { Access::Write } else { loan.access });
    }

    /// Says what layout every level has between batches.
    fn set_shared_layout(&mut self, layout: Vk) {
        self.shared.iter_mut().for_each(|shared| shared.layouts.fill(layout));
    }

    /// A layout in Vulkan's terms, or the general one if this image cannot have it.
    fn named_layout(&self, layout: Layout) -> Vk {
        let has_color = self.shape.format.aspects() == Aspects::COLOR;
        let is_depth = self.usage.contains(vk::ImageUsageFlags::DEPTH_STENCIL_ATTACHMENT) && !has_color;
        match layout {
            Layout::Undefined => Vk::UNDEFINED,
            Layout::ShaderReadOnly => Vk::SHADER_READ_ONLY_OPTIMAL,
            Layout::TransferSource => Vk::TRANSFER_SRC_OPTIMAL,
            Layout::TransferTarget => Vk::TRANSFER_DST_OPTIMAL,
            Layout::ColorAttachment if self.usage.contains(vk::ImageUsageFlags::COLOR_ATTACHMENT) => {
                Vk::COLOR_ATTACHMENT_OPTIMAL
            }
            Layout::DepthStencilAttachment if is_depth => Vk::DEPTH_STENCIL_ATTACHMENT_OPTIMAL,
            Layout::DepthStencilReadOnly if is_depth => Vk::DEPTH_STENCIL_READ_ONLY_OPTIMAL,
            Layout::DepthReadOnlyStencilAttachment if is_depth => Vk::DEPTH_READ_ONLY_STENCIL_ATTACHMENT_OPTIMAL,
            Layout::DepthAttachmentStencilReadOnly if is_depth => Vk::DEPTH_ATTACHMENT_STENCIL_READ_ONLY_OPTIMAL,
            _ => Vk::GENERAL,
        }
    }
}

impl Device {
    /// Whether a tiling with these features allows all that the back end does with the format, but for drawing.
    fn suffices(&self, format: Format, features: Feature) -> bool {
        let transfers = [Feature::TRANSFER_SRC, Feature::TRANSFER_DST, Feature::BLIT_SRC, Feature::BLIT_DST];
        let mut used = transfers.into_iter().chain([Feature::SAMPLED_IMAGE, Feature::SAMPLED_IMAGE_FILTER_LINEAR]);
        used.all(|feature| features.contains(feature) || !self.supports(format, feature))
    }

    /// Each modifier with which a texture of this shape `can` be in a dma-buf.
    fn dma_buf_tilings(
        &self,
        shape: &TextureShape,
        can: Can,
    ) -> Vec<(Description, vk::DrmFormatModifierPropertiesEXT)> {
        let Ok(plain) = Description::of(self, shape) else { return Vec::new() };
        // With a modifier, the formats of views must be listed.
        let is_possible = plain.twins.is_some() || !plain.info.flags.contains(vk::ImageCreateFlags::MUTABLE_FORMAT);
        let offers = self.layouts(plain.info.format).0.into_iter().filter(|_| is_possible);
        let usable = offers.filter_map(|offer| {
            let features = offer.drm_format_modifier_tiling_features;
            let description = plain.tiled(vk::ImageTiling::DRM_FORMAT_MODIFIER_EXT, features);
            let is_usable = self.suffices(shape.format, features)
                && description.sharing(self, DMA_BUF, Some(offer.drm_format_modifier)).contains(can);
            is_usable.then_some((description, offer))
        });
        usable.collect()
    }
}

fn can_be_drawn_to(description: &Description) -> bool {
    description.usage().contains(vk::ImageUsageFlags::COLOR_ATTACHMENT)
}

impl Vulkan {
    /// A resolve needs a target that could be drawn to, which a shared image may not be although its format can.
    pub(crate) fn check_resolve_target(&self, call: &Blit) -> Result {
        let [source, target] = [call.source, call.target].map(|image| &self.textures[image.texture]);
        let is_possible =
            source.shape.samples == 1 || target.usage.contains(self.device.image_usage(target.shape.format));
        is_possible.then_some(()).ok_or(Failure::unsupported("a resolve to an image that cannot be drawn to"))
    }

    /// Gives a texture another image, with the same texels.
    fn replace_image(&mut self, handle: Handle<kind::Texture>, mut new: Texture) -> Result {
        let (device, recorder) = (&*self.device, &mut self.recorder);
        let copied = recorder.end_pass().and_then(|()| self.textures[handle].copy_level(device, recorder, 0, &mut new));
        if let Err(failure) = copied {
            new.retire(&mut recorder.queue);
            return Err(failure);
        }
        self.remove_texture(handle);
        self.textures.insert(handle, new);
        let mut views = self.views.values_mut().filter_map(|view| match view {
            View::Texture(view) if view.state.texture == handle => Some(view),
            _ => None,
        });
        // A view that is left behind would name an image that has gone.
        let renewed = views.try_for_each(|it| it.renew(&self.device, &mut self.recorder.queue, &self.textures[handle]));
        renewed.map_err(|failure| Failure::DeviceLost(format!("a shared texture has lost a view: {failure}").into()))
    }
}

impl Share for Vulkan {
    fn modifiers(&mut self, format: Format) -> Vec<Modifier> {
        let shape = TextureShape { size: [1; 3], format, levels: 1, samples: 1, ..Default::default() };
        let listed =
            self.device.dma_buf_tilings(&shape, Can::IMPORTABLE).into_iter().map(|(description, offer)| Modifier {
                number: offer.drm_format_modifier,
                planes: offer.drm_format_modifier_plane_count as u8,
                can_be_drawn_to: can_be_drawn_to(&description),
                ..Default::default()
            });
        listed.collect()
    }

    fn import_texture(&mut self, call: &ImportTexture, shape: TextureShape, dma_buf: OwnedFd) -> Result {
        let (device, ImageLayout { modifier, planes, offsets, strides, .. }) = (&*self.device, call.layout);
        // Vulkan cannot ask the kernel for a buffer's layout. What comes with none, as from a camera, is linear.
        let modifier = if modifier == IMPLICIT_MODIFIER { LINEAR_MODIFIER } else { modifier };
        let mut tilings = device.dma_buf_tilings(&shape, Can::IMPORTABLE).into_iter();
        let found = tilings.find(|(_, offer)| offer.drm_format_modifier == modifier);
        let (description, _) = found.ok_or(Failure::unsupported("the modifier has no image of this size"))?;

        let plane = |(offset, stride): (u32, u32)| {
            vk::SubresourceLayout::default().offset(offset.into()).row_pitch(stride.into())
        };
        let layouts: Vec<_> = offsets.into_iter().zip(strides).take(planes as usize).map(plane).collect();
        let mut explicit = vk::ImageDrmFormatModifierExplicitCreateInfoEXT::default()
            .drm_format_modifier(modifier)
            .plane_layouts(&layouts);
        let (fences, mut file) = (Fences::of(dma_buf.as_fd()).or(Err(Failure::OutOfMemory))?, File::from(dma_buf));
        let memory_bytes = file.seek(SeekFrom::End(0)).unwrap_or(0);
        let (image, memory) =
            description.create_external(device, (DMA_BUF, 0), Some(&mut explicit), |image, needs| {
                let placement = Placement { memory_bytes, is_dedicated: true, ..Default::default() };
                let dedicated = vk::MemoryDedicatedAllocateInfo::default().image(image);
                device.import_memory(DMA_BUF, file.into(), &placement, needs, dedicated)
            })?;
        let texture = Texture::external(image, memory, shape, description.usage());
        self.textures.insert(call.texture, texture.shared(Some(fences), Vk::GENERAL));
        Ok(())
    }

    fn share_texture(&mut self, handle: Handle<kind::Texture>) -> Result<(OwnedFd, ImageLayout)> {
        let &Texture { shape, usage, ref shared, .. } = &self.textures[handle];
        let mut tilings = self.device.dma_buf_tilings(&shape, Can::EXPORTABLE);
        tilings.retain(|(description, _)| description.usage() == usage && shared.is_none());
        // Whoever takes the dma-buf may know no modifiers, or only those of one plane.
        let best = tilings.into_iter().min_by_key(|(_, offer)| {
            (offer.drm_format_modifier != LINEAR_MODIFIER, offer.drm_format_modifier_plane_count)
        });
        let (description, offer) = best.ok_or(Failure::unsupported("the texture cannot move to a dma-buf"))?;
        let (texture, descriptor, layout) =
            self.device.create_exported(shape, (description, Tiling::Modifiers(vec![offer])), false)?;
        let Ok(fences) = Fences::of(descriptor.as_fd()) else {
            texture.retire(&mut self.recorder.queue);
            return Err(Failure::OutOfMemory);
        };
        self.replace_image(handle, texture.shared(Some(fences), Vk::UNDEFINED))?;
        self.recorder.submit().map(|()| (descriptor, layout))
    }

    fn place_texture(
        &mut self,
        &PlaceTexture { placement, texture, shape, .. }: &PlaceTexture,
        memory: OwnedFd,
    ) -> Result {
        let (device, mut description) = (&*self.device, Description::of(&self.device, &shape)?);
        let features = device.layouts(description.info.format).1;
        if placement.is_linear {
            description = description.tiled(vk::ImageTiling::LINEAR, features);
        }
        let can = description.sharing(device, OPAQUE, None);
        if !can.contains(Can::IMPORTABLE) || placement.is_linear && !device.suffices(shape.format, features) {
            return Err(Failure::unsupported("the device imports no such texture with this tiling"));
        }
        let (image, memory) =
            description.create_external(device, (OPAQUE, placement.offset), None, |image, needs| {
                let dedicated = vk::MemoryDedicatedAllocateInfo::default().image(image);
                device.import_memory(OPAQUE, memory, &placement, needs, dedicated)
            })?;
        let made = Texture::external(image, memory, shape, description.usage());
        self.textures.insert(texture, made.shared(None, Vk::GENERAL));
        Ok(())
    }

    fn place_buffer(&mut self, call: &PlaceBuffer, memory: OwnedFd) -> Result {
        self.buffers.insert(call.buffer, Buffer::imported(Storage::place(&self.device, call, memory)?, call.size));
        self.recorder.has_imports = true;
        Ok(())
    }

    fn await_fence(&mut self, kind: FenceKind, fence: OwnedFd, textures: &[Handover]) -> Result {
        let kind = match kind {
            FenceKind::SyncFile => vk::ExternalSemaphoreHandleTypeFlags::SYNC_FD,
            FenceKind::Semaphore => vk::ExternalSemaphoreHandleTypeFlags::OPAQUE_FD,
        };
        self.recorder.await_fence(kind, fence)?;
        for &Handover { texture, layout, .. } in textures {
            let texture = &mut self.textures[texture];
            texture.set_shared_layout(texture.named_layout(layout));
        }
        Ok(())
    }

    fn signal_semaphore(&mut self, semaphore: OwnedFd, textures: &[Handover]) -> Result {
        for &Handover { texture, layout, .. } in textures.iter().filter(|it| it.layout != Layout::Undefined) {
            let texture = &mut self.textures[texture];
            let layout = texture.named_layout(layout);
            (0..texture.shape.levels)
                .for_each(|level| texture.loan(&mut self.recorder, level, layout).owner.1 = layout);
            texture.set_shared_layout(layout);
        }
        self.recorder.signal(semaphore)
    }

    fn export_fence(&mut self) -> Result<OwnedFd> {
        self.recorder.submit()?;
        self.recorder.export_fence()
    }
}
