//! Textures, buffers and fences that are shared with other processes.

use crate::{
    Event, Server, Session,
    buffers::Buffer,
    fault::{Checked, Stop, decline_unless, ensure},
};
use mgpipe_backend::Disabled;
use mgpipe_core::{
    Format, Handle,
    calls::*,
    capabilities::{Capabilities, FormatUsage},
    kind,
    limits::{BUFFER_BYTES, MODIFIERS},
    resource::{Aspect, Aspects, IMPLICIT_MODIFIER, ImageLayout, Target, TextureShape},
    sharing::{FenceKind, Handover, Modifier, Placement, Sharing, drm_code},
    zerocopy::IntoBytes,
};
use std::{
    fs::File,
    io::{Seek, SeekFrom},
    os::fd::OwnedFd,
};

/// Gives the next descriptor that the client has handed over, if it comes.
pub type DescriptorSource = Box<dyn FnMut() -> Option<OwnedFd> + Send>;

/// The way in for a client's descriptors.
pub(crate) struct Imports {
    source: Option<DescriptorSource>,
    /// What the device could share, if the link carried descriptors.
    withheld: Sharing,
    is_trusted: bool,
}

impl Imports {
    /// Takes all sharing out of `capabilities`.
    pub fn new(capabilities: &mut Capabilities, disabled: &Disabled) -> Self {
        let kinds = std::mem::take(&mut capabilities.limits.sharing.kinds);
        Self {
            source: None,
            withheld: if disabled.hides("sharing") { Sharing::empty() } else { kinds },
            is_trusted: false,
        }
    }
}

impl Server {
    /// Says that this server is its client's own, and can do nothing that the client cannot.
    pub fn trust_client(&mut self) {
        self.0.imports.is_trusted = true;
    }

    /// Says that the link can hand over descriptors, and hand them back, which adds what the device can share.
    pub fn accept_descriptors(&mut self, source: DescriptorSource) {
        let mut kinds = self.0.imports.withheld;
        // A software driver takes the address of opaque memory from that memory itself, which the client can write.
        if self.is_software() && !self.0.imports.is_trusted {
            kinds -= Sharing::OPAQUE_MEMORY;
        }
        (self.0.capabilities.limits.sharing.kinds, self.0.imports.source) = (kinds, Some(source));
    }
}

fn check_planes(call: &ImportTexture, dma_buf: OwnedFd) -> Checked<OwnedFd> {
    let mut file = File::from(dma_buf);
    let length = file.seek(SeekFrom::End(0)).map_err(|error| Stop::declined(format_args!("no dma-buf: {error}")))?;
    decline_unless!(call.layout.fits(call.format, call.size, length), "the image leaves a dma-buf of {length} bytes");
    Ok(file.into())
}

fn check_placement(&Placement { memory_bytes, offset, is_dedicated, .. }: &Placement, bytes: u64) -> Checked {
    let fits = memory_bytes.checked_sub(offset).is_some_and(|room| bytes <= room);
    decline_unless!(fits, "{bytes} bytes at {offset} leave memory of {memory_bytes}");
    decline_unless!(!is_dedicated || offset == 0, "dedicated memory has no offset");
    Ok(())
}

impl Session {
    fn need_sharing(&self, kind: Sharing) -> Checked {
        decline_unless!(self.capabilities.shares(kind), "the device or the link lacks {kind:?}");
        Ok(())
    }

    /// The next descriptor. It comes first in a call, since the next call must not get it if this one is refused.
    fn take_descriptor(&mut self, kind: Sharing) -> Checked<OwnedFd> {
        let descriptor = self.imports.source.as_mut().and_then(|next| next());
        self.need_sharing(kind)?;
        descriptor.ok_or_else(|| Stop::broken(format_args!("no descriptor was handed over")))
    }

    fn modifiers(&mut self, format: Format) -> Checked<Vec<Modifier>> {
        self.need_sharing(Sharing::DMA_BUF_IMPORT)?;
        let is_known = drm_code(format).is_some() && !format.is_srgb();
        decline_unless!(is_known, "no dma-buf has {format:?}");
        self.need_format(self.capabilities.imported_format(format), FormatUsage::TEXTURE)?;
        Ok(self.backend.share()?.modifiers(format))
    }

    pub(crate) fn list_modifiers(&mut self, &ListModifiers { reply, format, .. }: &ListModifiers) -> Checked {
        let mut modifiers = match self.modifiers(format) {
            Ok(modifiers) => modifiers,
            Err(stop) => return self.fail_quietly(reply, stop),
        };
        modifiers.resize(MODIFIERS, Modifier::default());
        self.outbox.push(Event::Reply { slot: reply, bytes: modifiers.as_bytes().into() });
        Ok(())
    }

    pub(crate) fn import_texture(&mut self, call: &ImportTexture) -> Checked {
        let (dma_buf, shape) = (self.take_descriptor(Sharing::DMA_BUF_IMPORT), self.backend.imported_shape(call));
        let ImageLayout { modifier, planes, .. } = call.layout;
        ensure!((1..=4).contains(&planes), "an image cannot have {planes} planes");
        let created = self.add_texture(call.texture, shape, false, |session| {
            let (dma_buf, offered) = (dma_buf?, session.modifiers(call.format)?);
            let is_offered = offered.iter().any(|it| (it.number, it.planes.into()) == (modifier, planes));
            decline_unless!(
                is_offered || (modifier, planes) == (IMPLICIT_MODIFIER, 1),
                "the device does not import {:?} in {planes} planes with the modifier {modifier:#x}",
                call.format
            );
            Ok(session.backend.import_texture(call, check_planes(call, dma_buf)?)?)
        });
        let created = created.map(|()| self.outbox.push(Event::Reply { slot: call.reply, bytes: vec![0] }));
        created.or_else(|stop| self.fail_quietly(call.reply, stop))
    }

    pub(crate) fn share_texture(&mut self, &ShareTexture { texture, reply }: &ShareTexture) -> Checked {
        let mut share = || {
            let TextureShape { format, levels, .. } = self.check_picture(texture)?;
            self.need_sharing(Sharing::DMA_BUF_EXPORT)?;
            decline_unless!(levels == 1 && drm_code(format).is_some(), "no dma-buf has {levels} levels of {format:?}");
            decline_unless!(!self.objects.textures.get(texture)?.is_placed, "{texture:?} must stay in its memory");
            Ok(self.backend.share()?.share_texture(texture)?)
        };
        match share() {
            Ok((descriptor, layout)) => self.hand_back(reply, descriptor, layout.bytes().into()),
            Err(stop) => self.fail_quietly(reply, stop),
        }
    }

    pub(crate) fn place_texture(&mut self, call: &PlaceTexture) -> Checked {
        let memory = self.take_descriptor(Sharing::OPAQUE_MEMORY);
        self.add_texture(call.texture, call.shape, true, |session| {
            let (memory, TextureShape { format, size, .. }) = (memory?, call.shape);
            // Depth and stencil may be packed more tightly than they travel.
            let bytes = format.transfer_size(Aspect::Color, size).filter(|_| format.aspects() == Aspects::COLOR);
            check_placement(&call.placement, bytes.unwrap_or(1))?;
            Ok(session.backend.place_texture(call, memory)?)
        })
    }

    pub(crate) fn place_buffer(&mut self, call: &PlaceBuffer) -> Checked {
        let (memory, size) = (self.take_descriptor(Sharing::OPAQUE_MEMORY), call.size);
        ensure!((1..=BUFFER_BYTES).contains(&size), "a size of {size} is outside 1 to {BUFFER_BYTES}");
        self.create(call.buffer, |session| {
            let memory = memory?;
            check_placement(&call.placement, size.into())?;
            session.with_memory(size.into(), |session| Ok(session.backend.share()?.place_buffer(call, memory)?))?;
            Ok(Buffer { size, dependents: 0, mirror: None })
        })
    }

    /// Those of the textures that lie in opaque memory. The layouts of others are the server's own business.
    fn placed(&self, textures: &[Handover]) -> Checked<Vec<Handover>> {
        let mut placed = Vec::new();
        for &handover in textures {
            let texture = self.objects.textures.find(handover.texture)?;
            placed.extend(texture.is_some_and(|texture| texture.is_placed).then_some(handover));
        }
        Ok(placed)
    }

    pub(crate) fn await_fence(&mut self, &AwaitFence { kind, .. }: &AwaitFence, textures: &[Handover]) -> Checked {
        let needed = if kind == FenceKind::SyncFile { Sharing::SYNC_FILES } else { Sharing::SEMAPHORES };
        let (fence, textures) = (self.take_descriptor(needed), self.placed(textures)?);
        fence.and_then(|fence| Ok(self.backend.share()?.await_fence(kind, fence, &textures)?))
    }

    pub(crate) fn signal_semaphore(&mut self, _: &SignalSemaphore, textures: &[Handover]) -> Checked {
        let (semaphore, textures) = (self.take_descriptor(Sharing::SEMAPHORES), self.placed(textures)?);
        semaphore.and_then(|semaphore| Ok(self.backend.share()?.signal_semaphore(semaphore, &textures)?))
    }

    pub(crate) fn convert_video(&mut self, call: &ConvertVideo) -> Checked {
        for component in &call.components {
            ensure!(component.texture != call.target, "{:?} is converted into itself", call.target);
            self.need_format(self.check_picture(component.texture)?.format, FormatUsage::FILTER)?;
        }
        self.need_format(self.check_picture(call.target)?.format, FormatUsage::ATTACHMENT)?;
        Ok(self.backend.convert_video(call)?)
    }

    /// Checks that a texture is a single-sampled plane of colours that are no integers, and gives its shape.
    fn check_picture(&self, texture: Handle<kind::Texture>) -> Checked<TextureShape> {
        let shape @ TextureShape { target, format, samples, .. } = self.objects.textures.get(texture)?.shape;
        let is_picture = target == Target::Plane && samples == 1 && format.aspects() == Aspects::COLOR;
        decline_unless!(
            is_picture && !format.is_integer(),
            "a {target:?} texture of {format:?} with {samples} samples is no picture"
        );
        Ok(shape)
    }
}
