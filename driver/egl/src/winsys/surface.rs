//! Surfaces: a default framebuffer, and the way from it to a window or a pixmap.
//!
//! A surface outlives a connection. Its storage is made when a context first needs it, and again after a loss.

use super::{
    Config, Display, Error, NativeDrawable,
    frame::{PendingFrame, Request},
    lock,
    presenter::Presenter,
};
use mgpipe_core::{Format, Handle, calls, capabilities::Features, kind};
use mgpipe_gl::{Connection, Device, Drawable, Fence, Owner, Side};
use mgpipe_pipe::{BiasedGuard, WaitReason};
use std::{
    collections::VecDeque,
    sync::{
        Arc, Mutex,
        atomic::{AtomicU8, AtomicUsize, Ordering},
    },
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

/// What a surface has on one connection.
struct Storage {
    route: Route,
    drawable: Arc<Drawable>,
    /// The frames that may be unfinished, oldest first.
    frames: VecDeque<Fence>,
}

/// How frames reach the target.
enum Route {
    Nowhere,
    /// The server presents them.
    Server(Handle<kind::Surface>),
    /// They come back, and a thread shows them.
    Client(Presenter),
    /// They come back while the program waits, as it may use a pixmap straight afterwards.
    Pixmap(Arc<dyn NativeDrawable>),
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
        state.storage.take_if(|storage| !Arc::ptr_eq(storage.drawable.device(), device));
        self.follow_size(&mut state)?;
        let storage = match state.storage.take() {
            Some(storage) => storage,
            None => self.new_storage(device, state.size)?,
        };
        Ok(Arc::clone(&state.storage.insert(storage).drawable))
    }

    fn new_storage(self: &Arc<Self>, device: &Arc<Device>, size: [u32; 2]) -> Result<Storage, Error> {
        let drawable = Drawable::new(device, self.config.buffers, size).ok_or(Error::OutOfMemory)?;
        let route = match &self.target {
            Target::Pbuffer(_) => Route::Nowhere,
            Target::Pixmap(pixmap) => Route::Pixmap(Arc::clone(pixmap)),
            Target::Window(window) if server_can_present(device, &**window) => {
                let mut connection = device.lock();
                let surface = connection.handles.mint().ok_or(Error::OutOfMemory)?;
                connection.pipe.create_surface(&calls::CreateSurface { surface, window: window.number() });
                await_server(device, connection);
                Route::Server(surface)
            }
            Target::Window(window) => {
                Route::Client(Presenter::start(&*self.display.native.os(), device, window).or(Err(Error::OutOfMemory))?)
            }
        };
        if !matches!(route, Route::Nowhere) {
            drawable.set_owner(Arc::<Self>::downgrade(self));
        }
        let storage = Storage { route, drawable: Arc::new(drawable), frames: VecDeque::new() };
        storage.load_pixmap();
        Ok(storage)
    }

    /// Shows the back buffer, takes the window's new size, and waits if the program is too far ahead of the device.
    /// On a surface with one buffer it only flushes.
    pub fn swap(&self) -> Result<(), Error> {
        self.show(if self.config.buffers.double_buffered { Show::Swap } else { Show::Front })
    }

    /// Shows what has been drawn, if the surface has no back buffer to hide it in.
    pub(super) fn show_visible_buffer(&self) -> Result<(), Error> {
        let is_visible = !self.config.buffers.double_buffered && !matches!(self.target, Target::Pbuffer(_));
        if is_visible { self.show(Show::Front) } else { Ok(()) }
    }

    fn show(&self, what: Show) -> Result<(), Error> {
        let mut state = lock(&self.state);
        let Some(storage) = &mut state.storage else { return Ok(()) };
        let device = Arc::clone(storage.drawable.device());
        if device.inbox.is_lost() {
            return Err(Error::Lost);
        }
        let overdue = storage.send_frame(self, what)?;
        // Asking the window system now overlaps its answer with the device's work.
        self.follow_size(&mut state)?;
        drop(state);
        if let Some(fence) = overdue {
            device.wait_for(fence, WaitReason::Present, None);
        }
        if device.inbox.is_lost() { Err(Error::Lost) } else { Ok(()) }
    }

    /// Takes in what the window system has done to the target: a window's size, or a pixmap's contents.
    pub(super) fn follow_native(&self) -> Result<(), Error> {
        let mut state = lock(&self.state);
        state.storage.iter().filter(|storage| storage.is_live()).for_each(Storage::load_pixmap);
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
}

#[derive(Clone, Copy)]
enum Show {
    Swap,
    Front,
}

impl Storage {
    fn is_live(&self) -> bool {
        !self.drawable.device().inbox.is_lost()
    }

    /// Sends a frame on its way, and gives the one that must finish before the program draws another.
    fn send_frame(&mut self, surface: &Surface, what: Show) -> Result<Option<Fence>, Error> {
        let (device, size) = (self.drawable.device(), self.drawable.size());
        let send = |connection: &mut Connection, texture| match (&self.route, &surface.target) {
            (&Route::Server(handle), Target::Window(window)) => {
                let interval = if matches!(what, Show::Swap) { surface.interval() } else { 0 };
                let rotation = window.rotation();
                connection.pipe.present(&calls::Present {
                    surface: handle,
                    texture,
                    interval,
                    rotation,
                    ..Default::default()
                });
                None
            }
            (Route::Client(_) | Route::Pixmap(_), _) => Some(Request::send(&self.drawable, connection, texture, size)),
            _ => None,
        };
        let (request, fence) = match what {
            Show::Swap => self.drawable.swap(send),
            Show::Front => self.drawable.show(Side::Front, send),
        };
        match (&self.route, request.map(|request| PendingFrame(request, fence))) {
            (&Route::Server(handle), _) if device.inbox.is_surface_lost(handle) => return Err(Error::Gone),
            (Route::Client(presenter), Some(frame)) => presenter.push(frame),
            (Route::Pixmap(pixmap), Some(frame)) => {
                surface.display.native.sync();
                frame.receive(device, WaitReason::RoundTrip).iter().try_for_each(|frame| pixmap.show(frame))?;
            }
            _ => {}
        }
        self.frames.push_back(fence);
        let excess = self.frames.len().saturating_sub(device.waiter.present_credit());
        Ok(self.frames.drain(..excess).next_back())
    }

    /// A pixmap is its surface's colour buffer, so that starts with whatever the pixmap holds.
    fn load_pixmap(&self) {
        if let Route::Pixmap(pixmap) = &self.route
            && let Some(frame) = pixmap.contents().filter(|frame| frame.size() == self.drawable.size())
        {
            self.drawable.show(Side::Front, |connection, texture| frame.write_to(connection, texture));
        }
    }
}

impl Drop for Storage {
    fn drop(&mut self) {
        let (&Route::Server(surface), true) = (&self.route, self.is_live()) else { return };
        let device = self.drawable.device();
        let mut connection = device.lock();
        connection.pipe.destroy_surface(&calls::DestroySurface { surface });
        connection.handles.release(surface);
        await_server(device, connection);
    }
}

/// Waits for the server to take up a window or let it go, since the program may destroy the window next or give it
/// another surface. Mesa crashes if a window goes while it is making a surface for it.
fn await_server(device: &Device, mut connection: BiasedGuard<'_, Connection>) {
    let fence = connection.flush();
    drop(connection);
    device.wait_for(fence, WaitReason::RoundTrip, None);
}

fn server_can_present(device: &Device, window: &dyn NativeDrawable) -> bool {
    device.capabilities.has(Features::PRESENT)
        && (!window.is_translucent() || device.capabilities.has(Features::PRESENT_TRANSLUCENT))
}
