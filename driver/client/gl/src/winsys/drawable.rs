//! A default framebuffer as a window system sees it: made, resized, shown and swapped.

use std::mem::ManuallyDrop;
use std::sync::{Arc, Weak};

use super::with_current;
use crate::connection::{Connection, Device, Fence};
use crate::emit::prelude::*;
use crate::emit::{sync, tracker, window};
use crate::state::window::{Owner, Side, Visual, Window};

/// A default framebuffer, as a window system holds it. A context that has it current keeps its storage alive.
pub struct Drawable {
    window: ManuallyDrop<Object<Window>>,
    device: Arc<Device>,
}

// SAFETY: the window is only reached under the lock.
unsafe impl Send for Drawable {}

// SAFETY: as above.
unsafe impl Sync for Drawable {}

impl Drawable {
    /// `None` if the connection has too many textures.
    pub fn new(device: &Arc<Device>, visual: Visual, size: [u32; 2]) -> Option<Self> {
        let mut connection = device.lock();
        let window = Object::new(0, Window::new(device, &mut connection, visual, size).ok()?);
        Some(Self { window: ManuallyDrop::new(window), device: Arc::clone(device) })
    }

    pub fn device(&self) -> &Arc<Device> {
        &self.device
    }

    /// The connection is the proof that the lock is held.
    pub(crate) fn window(&self, _: &Connection) -> &Object<Window> {
        &self.window
    }

    /// Its size, which the device's largest texture bounds.
    pub fn size(&self) -> [u32; 2] {
        self.window(&self.device.lock()).borrow().size
    }

    /// Whether its back buffer has been used since a swap.
    pub fn is_mid_frame(&self) -> bool {
        with_current(sync::settle);
        let connection = self.device.lock();
        let window = self.window(&connection).borrow();
        window.swaps && !window.back_is_shown
    }

    /// Changes its size, and keeps what still fits. If there is no room for new buffers, it keeps the old ones.
    pub fn resize(&self, size: [u32; 2]) {
        with_current(sync::settle);
        let mut connection = self.device.lock();
        let mut window = self.window(&connection).borrow_mut();
        if window.size != size
            && let Ok(mut resized) = Window::new(&self.device, &mut connection, window.visual, size)
        {
            resized.inherit(&mut connection, &mut window);
            *window = resized;
            connection.invalidate(Dirty::FRAMEBUFFER);
        }
    }

    pub fn set_owner(&self, owner: Weak<dyn Owner>) {
        self.window(&self.device.lock()).borrow_mut().owner = Some(owner);
    }

    /// Hands `send` a single-sampled texture of one side, to present or read, and then flushes.
    pub fn show<T>(&self, side: Side, send: impl FnOnce(&mut Connection, Handle<kind::Texture>) -> T) -> (T, Fence) {
        with_current(sync::settle);
        let mut connection = self.device.lock();
        let picture = self.window(&connection).borrow().picture(&mut connection, side);
        (send(&mut connection, picture), connection.flush())
    }

    /// Has swaps keep a front buffer from now on. If there is no room for one, its first use fails.
    pub fn keep_front(&self) {
        let mut connection = self.device.lock();
        let _ = self.window(&connection).borrow_mut().color(&mut connection, Side::Front);
    }

    /// Gives the front buffer the picture that `write` puts in a texture of eight-bit RGBA. If there is no room for
    /// that, its first use fails for the same reason.
    pub fn load_front(&self, write: impl FnOnce(&mut Connection, Handle<kind::Texture>)) {
        let mut connection = self.device.lock();
        let _ = self.window(&connection).borrow_mut().load_front(&mut connection, write);
    }

    /// Ends a frame: shows the back buffer, which keeps its contents and becomes the front one too.
    pub fn swap<T>(&self, send: impl FnOnce(&mut Connection, Handle<kind::Texture>) -> T) -> (T, Fence) {
        with_current(tracker::report_statistics);
        let shown = self.show(Side::Back, |connection, picture| {
            self.window(connection).borrow_mut().swap(connection);
            send(connection, picture)
        });
        with_current(window::notice_swap);
        window::end_frame(&mut self.device.lock());
        shown
    }
}

impl Drop for Drawable {
    fn drop(&mut self) {
        let mut connection = self.device.lock();
        // SAFETY: the field is not used again.
        unsafe { ManuallyDrop::drop(&mut self.window) };
        connection.destroy_queued();
    }
}
