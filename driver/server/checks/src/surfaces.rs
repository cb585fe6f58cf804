//! Surfaces, which are the buffers of a client's windows, and presenting to them.

use crate::{
    Event, Session,
    fault::{Checked, Stop, decline_unless, ensure},
};
use mgpipe_core::{
    Format,
    calls::*,
    capabilities::{Features, FormatUsage},
    events::Severity,
    limits::{BUFFER_BYTES, MODIFIERS},
    resource::{Aspects, Target, TextureShape},
};
use std::os::fd::OwnedFd;

pub(crate) struct Surface {
    size: [u32; 2],
    bytes: u64,
}

impl Surface {
    fn new(size @ [width, height]: [u32; 2], format: Format) -> Checked<Self> {
        ensure!(matches!(format, Format::Rgba8Unorm | Format::Bgra8Unorm), "a surface cannot have {format:?}");
        let bytes = (u64::from(width) * u64::from(height)).saturating_mul(format.info().block_bytes.into());
        ensure!(
            (1..=BUFFER_BYTES.into()).contains(&bytes),
            "a surface of {size:?} is outside 1 to {BUFFER_BYTES} bytes"
        );
        Ok(Self { size, bytes })
    }
}

impl Session {
    pub(crate) fn create_surface(&mut self, call: &CreateSurface) -> Checked {
        self.create(call.surface, |_| Err(Stop::declined("a server reaches no window by itself")))
    }

    pub(crate) fn import_surface(&mut self, call: &ImportSurface) -> Checked {
        let surface @ Surface { bytes, .. } = Surface::new(call.size, call.format)?;
        // The blob is taken even if the surface is refused, since the next import must not get it.
        let blob = self.blobs.as_mut().and_then(|next| next()).filter(|blob| blob.bytes().len() as u64 >= bytes);
        self.create(call.surface, |session| {
            session.need(Features::SHARED_SURFACES)?;
            let blob = blob.ok_or_else(|| Stop::broken(format_args!("no blob of {bytes} bytes was handed over")))?;
            session.with_memory(bytes, |session| {
                session.backend.import_surface(call, blob);
                Ok(())
            })?;
            Ok(surface)
        })
    }

    pub(crate) fn export_surface(&mut self, call: &ExportSurface, modifiers: &[u64]) -> Checked {
        let surface @ Surface { bytes, size } = Surface::new(call.size, call.format)?;
        ensure!(modifiers.len() <= MODIFIERS, "{} modifiers are past the limit of {MODIFIERS}", modifiers.len());
        let mut exported = None;
        let created = self.create(call.surface, |session| {
            session.need(Features::EXPORTED_SURFACES)?;
            let largest = session.capabilities.limits.texture_size;
            decline_unless!(
                size.iter().all(|&side| side <= largest),
                "{size:?} is past the device's limit of {largest}"
            );
            session.with_memory(bytes, |session| {
                exported = Some(session.backend.export_surface(call, modifiers)?);
                Ok(())
            })?;
            Ok(surface)
        });
        match created.map(|()| exported.expect("a surface that was made was exported")) {
            Ok((descriptor, layout)) => self.hand_back(call.reply, descriptor, layout.bytes().into()),
            Err(stop) => self.fail_quietly(call.reply, stop),
        }
    }

    pub(crate) fn export_fence(&mut self, &ExportFence { reply }: &ExportFence) -> Checked {
        match self.backend.share().and_then(|share| share.export_fence()) {
            Ok(descriptor) => self.hand_back(reply, descriptor, Vec::new()),
            Err(failure) => self.fail_quietly(reply, failure.into()),
        }
    }

    pub(crate) fn hand_back(&mut self, slot: u32, descriptor: OwnedFd, bytes: Vec<u8>) -> Checked {
        if !self.descriptors.as_mut().is_some_and(|sink| sink(slot, descriptor)) {
            return self.fail_quietly(slot, Stop::declined("the link could not carry a descriptor"));
        }
        // With no bytes to wait for, the client may have freed the slot already.
        if !bytes.is_empty() {
            self.outbox.push(Event::Reply { slot, bytes });
        }
        Ok(())
    }

    /// Fails a reply. The client has another way or an error of its own, so this is no refusal for its program.
    pub(crate) fn fail_quietly(&mut self, slot: u32, stop: Box<Stop>) -> Checked {
        let Stop::Refused(_, reason) = *stop else { return Err(stop) };
        self.outbox.push(Event::Log { severity: Severity::Debug, message: format!("nothing is shared: {reason}") });
        self.outbox.push(Event::ReplyFailed { slot });
        Ok(())
    }

    pub(crate) fn destroy_surface(&mut self, &DestroySurface { surface }: &DestroySurface) -> Checked {
        if let Some(Surface { bytes, .. }) = self.objects.remove(surface)? {
            self.objects.release_memory(bytes);
            self.backend.destroy_surface(surface);
        }
        Ok(())
    }

    pub(crate) fn present(&mut self, call: &Present) -> Checked {
        let room = self.objects.surfaces.get(call.surface)?.size;
        let TextureShape { target, size, format, samples, .. } = self.objects.textures.get(call.texture)?.shape;
        let is_frame = target == Target::Plane && samples == 1 && format.aspects() == Aspects::COLOR;
        ensure!(is_frame, "a {target:?} texture of {format:?} with {samples} samples is no frame");
        let size = call.rotation.turn([size[0], size[1]]);
        ensure!(size == room, "a frame of {size:?} does not fit a surface of {room:?}");
        decline_unless!(!format.is_integer(), "a window cannot show {format:?}");
        self.need_format(format, FormatUsage::ATTACHMENT)?;
        Ok(self.backend.present(call)?)
    }
}
