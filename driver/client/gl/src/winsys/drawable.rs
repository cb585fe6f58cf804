//! TODO

use std::mem::ManuallyDrop;
use std::sync::{Arc, Weak};

use mgpipe_pipe::SharedBlock;

use super::with_current;
use crate::connection::{Connection, Device, Fence};
use crate::emit::prelude::*;
use crate::glthread::CURRENT;
use crate::state::window::{Owner, Side, Visual, Window};

/// One for the frame being shown, one for the frame on its way, and one to spare.
const TRANSFER_BUFFERS: usize = 3;

/// Calls the owner of the drawable that the context draws to.
pub fn tell_owner(ctx: &mut Context, call: impl FnOnce(&dyn Owner) + Send) {
    // A forked child shares its parent's connection to the window system, and a request would corrupt that.
    if ctx.state.device.inbox.is_inherited() {
        return;
    }
    if let Some(owner) = ctx.state.draw_window.as_ref().and_then(|window| window.borrow().owner.as_ref()?.upgrade()) {
        // The window system calls back in, and must not find this call's context.
        let current = CURRENT.replace(std::ptr::null());
        ctx.wait(move |_| call(&*owner));
        CURRENT.set(current);
    }
}

/// A new viewport from the corner is how a program answers a resize. One that draws only when something changes would
/// otherwise be left with a last frame of the old size.
pub fn notice_viewport(ctx: &mut Context, size: [u32; 2]) {
    let is_news = |window: &Object<Window>| {
        let mut window = window.borrow_mut();
        window.size != size && std::mem::replace(&mut window.probed, size) != size
    };
    // A dispatch thread has no current context, and may not call the window system.
    if ctx.state.framebuffers.draw.name() == 0
        && !CURRENT.get().is_null()
        && ctx.state.draw_window.as_ref().is_some_and(is_news)
    {
        tell_owner(ctx, |owner| owner.follow_window());
    }
}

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

    /// Changes its size, and keeps what still fits. If there is no room for new buffers, it keeps the old ones.
    pub fn resize(&self, size: [u32; 2]) {
        with_current(crate::emit::sync::settle);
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

    /// A shared buffer with room for a picture of four bytes a pixel. It is the caller's until the block is dropped.
    pub fn transfer_buffer(&self, connection: &mut Connection) -> Option<(Handle<kind::Buffer>, SharedBlock)> {
        let Window { transfer_buffers, size: [width, height], .. } = &mut *self.window(connection).borrow_mut();
        if transfer_buffers.len() < TRANSFER_BUFFERS && !transfer_buffers.iter().any(|(_, block)| block.is_unique()) {
            transfer_buffers.extend(connection.share_buffer(&self.device, 4 * *width as usize * *height as usize));
        }
        transfer_buffers
            .iter()
            .find(|(_, block)| block.is_unique())
            .map(|(buffer, block)| (buffer.handle(), block.clone()))
    }

    /// Hands `send` a single-sampled texture of one side, to present or read, and then flushes.
    pub fn show<T>(&self, side: Side, send: impl FnOnce(&mut Connection, Handle<kind::Texture>) -> T) -> (T, Fence) {
        with_current(crate::emit::sync::settle);
        let mut connection = self.device.lock();
        let picture = self.window(&connection).borrow().picture(&mut connection, side);
        (send(&mut connection, picture), connection.flush())
    }

    /// Ends a frame: shows the back buffer, which keeps its contents and becomes the front one too.
    pub fn swap<T>(&self, send: impl FnOnce(&mut Connection, Handle<kind::Texture>) -> T) -> (T, Fence) {
        with_current(crate::emit::tracker::report_statistics);
        let shown = self.show(Side::Back, |connection, picture| {
            let mut window = self.window(connection).borrow_mut();
            window.swaps = true;
            if let Some(front) = &window.front {
                window.copy(connection, &window.back, front);
            }
            drop(window);
            send(connection, picture)
        });
        self.device.lock().pipe.end_frame();
        shown
    }
}

impl Drop for Drawable {
    fn drop(&mut self) {
        let mut connection = self.device.lock();
        // SAFETY: the field is not used again.
        unsafe { ManuallyDrop::drop(&mut self.window) };
        connection.bury();
    }
}
