//! A window that the server presents to.
//!
//! Drivers crash if a window goes while they make a surface or buffers for it. So the program waits for each call that
//! may do that, and cannot destroy its window meanwhile. A frame like the two before needs no wait.

use super::{Error, NativeDrawable};
use mgpipe_core::{Handle, calls, capabilities::Features, kind, resource::Rotation};
use mgpipe_gl::{Connection, Device, Drawable};
use mgpipe_pipe::{BiasedGuard, WaitReason};
use std::sync::Arc;

/// What a window's buffers are made for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct FrameKind {
    pub size: [u32; 2],
    pub rotation: Rotation,
    pub interval: u8,
}

pub(super) struct Swapchain {
    device: Arc<Device>,
    surface: Handle<kind::Surface>,
    /// That of the latest frame.
    pub kind: Option<FrameKind>,
    /// Whether a second frame of that kind has been shown. The first may have met its window at a passing size.
    pub is_settled: bool,
}

impl Swapchain {
    /// `None` if the server cannot present to this window.
    pub fn new(drawable: &Drawable, window: &dyn NativeDrawable) -> Result<Option<Self>, Error> {
        let device = drawable.device();
        let translucency = if window.is_translucent() { Features::PRESENT_TRANSLUCENT } else { Features::empty() };
        if !device.capabilities.features.contains(Features::PRESENT | translucency) {
            return Ok(None);
        }
        let mut connection = device.lock();
        let surface = connection.handles.mint().ok_or(Error::OutOfMemory)?;
        connection.pipe.create_surface(&calls::CreateSurface { surface, window: window.number() });
        await_server(device, connection);
        let swapchain = Self { device: Arc::clone(device), surface, kind: None, is_settled: false };
        Ok((!swapchain.is_lost()).then_some(swapchain))
    }

    pub fn is_lost(&self) -> bool {
        self.device.inbox.is_surface_lost(self.surface)
    }

    pub fn present(&self, connection: &mut Connection, texture: Handle<kind::Texture>, kind: FrameKind) {
        let (surface, FrameKind { rotation, interval, .. }) = (self.surface, kind);
        connection.pipe.present(&calls::Present { surface, texture, interval, rotation, ..Default::default() });
    }
}

/// The program may go on to destroy the window, or give it another surface.
impl Drop for Swapchain {
    fn drop(&mut self) {
        if !self.device.inbox.is_lost() {
            let mut connection = self.device.lock();
            connection.pipe.destroy_surface(&calls::DestroySurface { surface: self.surface });
            connection.handles.release(self.surface);
            await_server(&self.device, connection);
        }
    }
}

fn await_server(device: &Device, mut connection: BiasedGuard<'_, Connection>) {
    let fence = connection.flush();
    drop(connection);
    device.wait_for(fence, WaitReason::RoundTrip, None);
}
