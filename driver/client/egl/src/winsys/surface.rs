//! Surfaces: windows, pixmaps and pbuffers, as a program holds them.
//!
//! A surface outlives a connection. Its storage is made when a context first needs it, and again after a loss.

use super::{
    Config, Display, Error, NativeDrawable, context,
    frame::{PendingFrame, Request},
    lock,
    storage::{Show, Storage},
};
use mgpipe_core::Format;
use mgpipe_gl::{Device, Drawable, Owner, Side};
use mgpipe_pipe::WaitReason;
use std::sync::{
    Arc, Mutex,
    atomic::{AtomicU8, AtomicUsize, Ordering},
};

/// What a surface draws for.
pub enum Target {
    Window(Arc<dyn NativeDrawable>),
    Pixmap(Arc<dyn NativeDrawable>),
    /// Nothing native, at this size.
    Pbuffer([u32; 2]),
}

/// Something that a context can draw to.
pub struct Surface {
    /// First, so that the server has let go of the window before the target does.
    state: Mutex<State>,
    pub display: Arc<Display>,
    pub config: Config,
    pub target: Target,
    interval: AtomicU8,
    /// How many times it appears in threads' bindings.
    users: AtomicUsize,
}

struct State {
    size: [u32; 2],
    storage: Option<Storage>,
}

impl Surface {
    /// The longest swap interval.
    pub const MAX_INTERVAL: u8 = 8;

    pub fn new(display: &Arc<Display>, config: Config, target: Target) -> Result<Arc<Self>, Error> {
        let size = match &target {
            Target::Window(native) | Target::Pixmap(native) => native.size()?,
            Target::Pbuffer(size) => *size,
        };
        let state = Mutex::new(State { size, storage: None });
        Ok(Arc::new(Self { display: Arc::clone(display), config, target, interval: 1.into(), users: 0.into(), state }))
    }

    /// The number of vertical blanks that a frame is shown for.
    pub fn interval(&self) -> u8 {
        self.interval.load(Ordering::Relaxed)
    }

    pub fn set_interval(&self, interval: i32) {
        self.interval.store(interval.clamp(0, Self::MAX_INTERVAL.into()) as u8, Ordering::Relaxed);
    }

    /// Whether any thread has it current.
    pub fn is_in_use(&self) -> bool {
        self.users.load(Ordering::Relaxed) > 0
    }

    pub(super) fn attach(&self) {
        self.users.fetch_add(1, Ordering::Relaxed);
    }

    pub(super) fn detach(&self) {
        self.users.fetch_sub(1, Ordering::Relaxed);
    }

    /// Its size, which follows its window's for as long as that exists.
    pub fn size(&self) -> [u32; 2] {
        let mut state = lock(&self.state);
        let _ = self.follow_size(&mut state);
        state.size
    }

    fn follow_size(&self, state: &mut State) -> Result<(), Error> {
        let Target::Window(window) = &self.target else { return Ok(()) };
        let size = window.size()?;
        if std::mem::replace(&mut state.size, size) != size
            && let Some(storage) = state.storage.as_ref().filter(|storage| storage.is_live())
        {
            storage.drawable.resize(size);
        }
        Ok(())
    }

    /// Its default framebuffer on `device`, at its window's present size.
    pub fn prepare(self: &Arc<Self>, device: &Arc<Device>) -> Result<Arc<Drawable>, Error> {
        let mut state = lock(&self.state);
        if device.inbox.is_lost() {
            // The storage may be a new connection's by now, and must stay so.
            return Drawable::new(device, self.config.buffers, state.size).map(Arc::new).ok_or(Error::OutOfMemory);
        }
        state.storage.take_if(|storage| !Arc::ptr_eq(storage.drawable.device(), device));
        self.follow_size(&mut state)?;
        let storage = match state.storage.take() {
            Some(storage) => storage,
            None => Storage::new(self, device, state.size)?,
        };
        Ok(Arc::clone(&state.storage.insert(storage).drawable))
    }

    /// Shows the back buffer, takes the window's new size, and waits if the program is too far ahead of the device.
    /// On a surface with one buffer it only flushes.
    pub fn swap(&self) -> Result<(), Error> {
        self.show(if self.config.buffers.double_buffered { Show::Swap } else { Show::Front })
    }

    /// Has swaps keep a front buffer from now on. A pbuffer has no window to read one from later.
    pub fn keep_front(&self) {
        lock(&self.state).storage.iter().for_each(|storage| storage.drawable.keep_front());
    }

    /// Shows what has been drawn, if the surface has no back buffer to hide it in.
    pub(super) fn show_visible_buffer(&self) -> Result<(), Error> {
        let is_visible = !self.config.buffers.double_buffered && !matches!(self.target, Target::Pbuffer(_));
        if !is_visible {
            return Ok(());
        }
        // Programs often destroy a window before they leave it.
        self.follow_size(&mut lock(&self.state))?;
        self.show(Show::Front)
    }

    fn show(&self, what: Show) -> Result<(), Error> {
        if context::is_lost_on(self) {
            return Err(Error::Lost);
        }
        let mut state = lock(&self.state);
        let Some(storage) = &mut state.storage else { return Ok(()) };
        let device = Arc::clone(storage.drawable.device());
        if device.inbox.is_lost() {
            return Err(Error::Lost);
        }
        let throttle = storage.send_frame(self, what)?;
        // Asking the window system now overlaps its answer with the device's work.
        self.follow_size(&mut state)?;
        state.storage.iter_mut().try_for_each(|storage| storage.repeat_after_resize(self))?;
        drop(state);
        throttle.wait(&device);
        if device.inbox.is_lost() { Err(Error::Lost) } else { Ok(()) }
    }

    /// Takes in what the window system has done to the target: a window's size, or a pixmap's contents.
    pub fn follow_native(&self) -> Result<(), Error> {
        let mut state = lock(&self.state);
        state.storage.iter().filter(|storage| storage.is_live()).for_each(|storage| storage.load_pixmap(&self.target));
        self.follow_size(&mut state)
    }

    /// Copies the colour buffer to a native pixmap of the same size.
    pub fn copy_to(self: &Arc<Self>, pixmap: &dyn NativeDrawable) -> Result<(), Error> {
        let device = self.display.device();
        if device.inbox.is_lost() {
            return Err(Error::Lost);
        }
        let drawable = self.prepare(&device)?;
        let size = drawable.size();
        if self.config.buffers.color.linear() != Format::Rgba8Unorm || pixmap.size()? != size {
            return Err(Error::Mismatch);
        }
        let (request, fence) =
            drawable.show(Side::Back, |connection, texture| Request::send(&drawable, connection, texture, size));
        Ok(pixmap.show(&PendingFrame(request, fence).receive(&device, WaitReason::RoundTrip).ok_or(Error::Lost)?)?)
    }
}

// GL has no way to report that a window is gone, which the next swap does.
impl Owner for Surface {
    fn show_front(&self) {
        let _ = self.show(Show::Front);
    }

    fn follow_window(&self) {
        self.size();
    }

    fn load_front(&self) {
        lock(&self.state).storage.iter().filter(|it| it.is_live()).for_each(|storage| storage.load_front(&self.target));
    }
}
