//! Surfaces, which are the buffers of a client's windows, and presenting to them.

use crate::{
    Session,
    fault::{Checked, Stop, decline_unless, ensure},
};
use mgpipe_core::{
    Format,
    calls::*,
    capabilities::{Features, FormatUsage},
    limits::BUFFER_BYTES,
    resource::{Aspects, Target, TextureShape},
};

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
