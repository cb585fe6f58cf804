//! Windows, and presenting to them.

use crate::{
    Event, Session,
    fault::{Checked, decline_unless, ensure},
};
use mgpipe_backend::{Backend, Failure, NativeWindow};
use mgpipe_core::{
    Format, Handle,
    calls::*,
    capabilities::{Features, FormatUsage},
    kind,
    resource::{Aspects, Rotation, Target, TextureShape},
};

/// The back end holds a surface only while its window is there.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Surface {
    Open { window: u64, latest: Option<FrameKind> },
    Lost,
}

/// What a driver makes a window's buffers for: a frame's size and format, its rotation and its swap interval.
type FrameKind = ([u32; 3], Format, Rotation, u8);

/// The presents that the window system may not have taken in.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Unsynced {
    Nothing,
    /// One has come since the last flush.
    Fresh,
    Flushed,
}

impl Session {
    /// A flush that ends a frame does not wait for the window system. The next that ends none does, for `glFinish`.
    pub(crate) fn sync_windows(&mut self) {
        if self.unsynced == Unsynced::Flushed {
            self.windows.iter_mut().for_each(|windows| windows.sync());
        }
        self.unsynced = if self.unsynced == Unsynced::Fresh { Unsynced::Flushed } else { Unsynced::Nothing };
    }

    pub(crate) fn create_surface(&mut self, &CreateSurface { surface, window }: &CreateSurface) -> Checked {
        self.create(surface, |session| {
            session.need(Features::PRESENT)?;
            let created = session.find_window(window).and_then(|found| session.backend.create_surface(surface, found));
            let is_open = session.survives(surface, created)?;
            Ok(if is_open { Surface::Open { window, latest: None } } else { Surface::Lost })
        })
    }

    fn find_window(&mut self, number: u64) -> mgpipe_backend::Result<NativeWindow> {
        self.windows.as_mut().and_then(|windows| windows.find(number)).ok_or(Failure::SurfaceLost)
    }

    pub(crate) fn destroy_surface(&mut self, &DestroySurface { surface }: &DestroySurface) -> Checked {
        if let Some(Surface::Open { .. }) = self.objects.remove(surface)? {
            self.backend.destroy_surface(surface);
        }
        Ok(())
    }

    pub(crate) fn present(&mut self, call: &Present) -> Checked {
        let surface = *self.objects.surfaces.get(call.surface)?;
        let TextureShape { target, size, format, samples, .. } = self.objects.textures.get(call.texture)?.shape;
        let is_frame = target == Target::Plane && samples == 1 && format.aspects() == Aspects::COLOR;
        ensure!(is_frame, "a {target:?} texture of {format:?} with {samples} samples is no frame");
        decline_unless!(!format.is_integer(), "a window cannot show {format:?}");
        self.need_format(format, FormatUsage::ATTACHMENT)?;
        let Surface::Open { window, latest } = surface else { return Ok(()) };
        let kind = Some((size, format, call.rotation, call.interval));
        *self.objects.surfaces.get_mut(call.surface)? = Surface::Open { window, latest: kind };
        self.unsynced = Unsynced::Fresh;
        // Drivers crash if they make buffers for a window that has gone.
        let found = if kind == latest { Ok(()) } else { self.find_window(window).map(drop) };
        let presented = found.and_then(|()| self.backend.present(call));
        if !self.survives(call.surface, presented)? {
            *self.objects.surfaces.get_mut(call.surface)? = Surface::Lost;
            self.backend.destroy_surface(call.surface);
        }
        Ok(())
    }

    /// A window that has gone is no refusal: it has an event of its own.
    fn survives(&mut self, surface: Handle<kind::Surface>, outcome: mgpipe_backend::Result) -> Checked<bool> {
        if outcome == Err(Failure::SurfaceLost) {
            self.outbox.push(Event::SurfaceLost { surface });
            return Ok(false);
        }
        outcome?;
        Ok(true)
    }
}
