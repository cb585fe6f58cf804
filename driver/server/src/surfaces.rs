//! Windows, and presenting to them.

use crate::{
    Event, Session,
    fault::{Checked, decline_unless, ensure},
};
use mgpipe_backend::{Backend, Failure};
use mgpipe_core::{
    Handle,
    calls::*,
    capabilities::{Features, FormatUsage},
    kind,
    resource::{Aspects, Target, TextureShape},
};

/// The back end holds a surface only while its window is there.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Surface {
    Open,
    Lost,
}

impl Session {
    pub(crate) fn create_surface(&mut self, &CreateSurface { surface, window }: &CreateSurface) -> Checked {
        self.create(surface, |session| {
            session.need(Features::PRESENT)?;
            let window = session.windows.as_mut().and_then(|resolve| resolve(window)).ok_or(Failure::SurfaceLost);
            let created = window.and_then(|window| session.backend.create_surface(surface, window));
            session.surface_after(surface, created)
        })
    }

    pub(crate) fn destroy_surface(&mut self, &DestroySurface { surface }: &DestroySurface) -> Checked {
        if self.objects.remove(surface)? == Some(Surface::Open) {
            self.backend.destroy_surface(surface);
        }
        Ok(())
    }

    pub(crate) fn present(&mut self, call: &Present) -> Checked {
        let surface = *self.objects.surfaces.get(call.surface)?;
        let TextureShape { target, format, samples, .. } = self.objects.textures.get(call.texture)?.shape;
        let is_frame = target == Target::Plane && samples == 1 && format.aspects() == Aspects::COLOR;
        ensure!(is_frame, "a {target:?} texture of {format:?} with {samples} samples is no frame");
        decline_unless!(!format.is_integer(), "a window cannot show {format:?}");
        self.need_format(format, FormatUsage::ATTACHMENT)?;
        if surface == Surface::Open {
            let presented = self.backend.present(call);
            if self.surface_after(call.surface, presented)? == Surface::Lost {
                *self.objects.surfaces.get_mut(call.surface)? = Surface::Lost;
                self.backend.destroy_surface(call.surface);
            }
        }
        Ok(())
    }

    /// A window that has gone is no refusal: it has an event of its own.
    fn surface_after(&mut self, surface: Handle<kind::Surface>, outcome: mgpipe_backend::Result) -> Checked<Surface> {
        if outcome == Err(Failure::SurfaceLost) {
            self.outbox.push(Event::SurfaceLost { surface });
            return Ok(Surface::Lost);
        }
        outcome?;
        Ok(Surface::Open)
    }
}
