//! Surfaces: windows, pixmaps and pbuffers, as a program holds them.
//!
//! A surface outlives a connection. Its storage is made when a context first needs it, and again after a loss.

use super::{
    Config, Display, Error, NativeDrawable, context, lock,
    swapchain::{Credit, Show, Swapchain, Throttle},
};
use mgpipe_core::Format;
use mgpipe_gl::{Device, Drawable, Owner, Side};
use mgpipe_pipe::WaitReason;
use std::sync::{
    Arc, LazyLock, Mutex, Weak,
    atomic::{AtomicU8, AtomicUsize, Ordering},
};

/// Whether the user has turned off waiting for vertical blanks, in Mesa's way or in NVIDIA's.
static IS_UNTHROTTLED: LazyLock<bool> = LazyLock::new(|| {
    ["vblank_mode", "__GL_SYNC_TO_VBLANK"].iter().any(|name| std::env::var(name).is_ok_and(|value| value.trim() == "0"))
});

/// What a surface draws for.
pub enum Target {
    Window(Arc<dyn NativeDrawable>),
    Pixmap(Arc<dyn NativeDrawable>),
    /// Nothing native, at this size.
    Pbuffer([u32; 2]),
}

/// Something that a context can draw to.
pub struct Surface {
    /// First, so that the last frame is shown before the target lets go of the window.
    state: Mutex<State>,
    pub display: Arc<Display>,
    pub config: Config,
    pub target: Target,
    /// If so, a frame that has been begun keeps its size, as the program has promised that to the window system.
    is_sized_by_program: bool,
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
    /// Made for the first frame, as many windows never have one.
    swapchain: Option<Swapchain>,
    /// For a pbuffer, which has no swapchain.
    credit: Credit,
    drawable: Arc<Drawable>,
    /// Whether a frame has been swapped at the present size.
    has_swapped: bool,
}

impl State {
    /// The storage, unless its connection is lost.
    fn live(&mut self) -> Option<&mut Storage> {
        self.storage.as_mut().filter(|storage| !storage.drawable.device().inbox.is_lost())
    }
}

impl Surface {
    /// The longest swap interval.
    pub const MAX_INTERVAL: u8 = 8;

    pub fn new(display: &Arc<Display>, config: Config, target: Target) -> Result<Arc<Self>, Error> {
        let size = match &target {
            Target::Window(native) | Target::Pixmap(native) => native.size()?,
            Target::Pbuffer(size) => *size,
        };
        Ok(Arc::new_cyclic(|this: &Weak<Self>| {
            let this = this.clone();
            let follow = Box::new(move || _ = this.upgrade().map(|surface| surface.size()));
            let is_sized_by_program = matches!(&target, Target::Window(window) if window.watch_size(follow));
            let (state, display) = (Mutex::new(State { size, storage: None }), Arc::clone(display));
            Self { display, config, target, is_sized_by_program, interval: 1.into(), users: 0.into(), state }
        }))
    }

    /// The number of vertical blanks that a frame is shown for.
    pub fn interval(&self) -> u8 {
        self.interval.load(Ordering::Relaxed)
    }

    pub fn set_interval(&self, interval: i32) {
        let longest = self.display.native.traits().longest_interval;
        self.interval.store(interval.clamp(0, longest.into()) as u8, Ordering::Relaxed);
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
        let is_kept = self.is_sized_by_program && state.live().is_some_and(|storage| storage.drawable.is_mid_frame());
        if is_kept { Ok(()) } else { self.take_size(state) }
    }

    fn take_size(&self, state: &mut State) -> Result<(), Error> {
        let Target::Window(window) = &self.target else { return Ok(()) };
        let size = window.size()?;
        if std::mem::replace(&mut state.size, size) != size
            && let Some(storage) = state.live()
        {
            storage.drawable.resize(size);
            storage.has_swapped = false;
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
            None => self.create_storage(device, state.size)?,
        };
        Ok(Arc::clone(&state.storage.insert(storage).drawable))
    }

    fn create_storage(self: &Arc<Self>, device: &Arc<Device>, size: [u32; 2]) -> Result<Storage, Error> {
        let drawable = Arc::new(Drawable::new(device, self.config.buffers, size).ok_or(Error::OutOfMemory)?);
        if !matches!(self.target, Target::Pbuffer(_)) {
            drawable.set_owner(Arc::<Self>::downgrade(self));
        }
        self.load_pixmap(&drawable);
        Ok(Storage { swapchain: None, credit: Credit::default(), drawable, has_swapped: false })
    }

    /// A pixmap is its surface's colour buffer, so that starts with whatever the pixmap holds.
    fn load_pixmap(&self, drawable: &Drawable) {
        if let Target::Pixmap(pixmap) = &self.target
            && let Some(frame) = pixmap.contents().filter(|frame| frame.size() == drawable.size())
        {
            drawable.show(Side::Front, |connection, texture| frame.write_to(connection, texture));
        }
    }

    /// How many swaps ago the back buffer's contents were shown, or 0 if they never were. Swaps preserve them.
    pub fn buffer_age(&self) -> u32 {
        let mut state = lock(&self.state);
        let _ = self.follow_size(&mut state);
        let has_frame = state.live().is_some_and(|storage| storage.has_swapped);
        (has_frame && matches!(self.target, Target::Window(_))).into()
    }

    /// Shows the back buffer, takes the window's new size, and waits if the program is too far ahead of the device.
    /// On a surface with one buffer it only flushes.
    ///
    /// `damage` is what has changed since the last swap: left, bottom, width and height. None means everything.
    pub fn swap(&self, damage: &[[i32; 4]]) -> Result<(), Error> {
        let interval = if *IS_UNTHROTTLED { 0 } else { self.interval() };
        let is_swapped = self.config.buffers.double_buffered;
        self.show(if is_swapped { Show::Swap { interval, damage } } else { Show::Side(Side::Front) })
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
        self.show(Show::Side(Side::Front))
    }

    fn show(&self, what: Show<'_>) -> Result<(), Error> {
        if context::is_lost_on(self) {
            return Err(Error::Lost);
        }
        let mut state = lock(&self.state);
        let Some(storage) = &mut state.storage else { return Ok(()) };
        let device = Arc::clone(storage.drawable.device());
        if device.inbox.is_lost() {
            return Err(Error::Lost);
        }
        let throttle = self.send(storage, what)?;
        storage.has_swapped |= matches!(what, Show::Swap { .. });
        // Asking the window system now overlaps its answer with the device's work.
        let followed = self.follow_size(&mut state);
        drop(state);
        device.await_submission();
        throttle.wait(&device).and(followed)
    }

    fn send(&self, storage: &mut Storage, what: Show<'_>) -> Result<Throttle, Error> {
        let device = storage.drawable.device();
        let (Target::Window(native) | Target::Pixmap(native)) = &self.target else {
            let ((), fence) = what.send(&storage.drawable, |_, _| ());
            return Ok(Throttle::behind(storage.credit.spend(device, fence)));
        };
        let swapchain = match &mut storage.swapchain {
            Some(swapchain) => swapchain,
            absent => {
                absent.insert(Swapchain::new(self.display.native.os(), device, native, self.config.is_translucent())?)
            }
        };
        swapchain.send(&storage.drawable, what)
    }

    /// Takes in what the window system has done to the target: a window's size, or a pixmap's contents.
    pub fn follow_native(&self) -> Result<(), Error> {
        let mut state = lock(&self.state);
        state.live().into_iter().for_each(|storage| self.load_pixmap(&storage.drawable));
        self.follow_size(&mut state)
    }

    /// Copies the colour buffer to a native pixmap of the same size.
    pub fn copy_to(self: &Arc<Self>, pixmap: &Arc<dyn NativeDrawable>) -> Result<(), Error> {
        let device = self.display.device();
        if device.inbox.is_lost() {
            return Err(Error::Lost);
        }
        let drawable = self.prepare(&device)?;
        if self.config.buffers.color.linear() != Format::Rgba8Unorm || pixmap.size()? != drawable.size() {
            return Err(Error::Mismatch);
        }
        let mut swapchain = Swapchain::new(self.display.native.os(), &device, pixmap, false)?;
        swapchain.send(&drawable, Show::Side(Side::Back))?.wait(&device)
    }
}

// GL has no way to report that a window is gone, which the next swap does.
impl Owner for Surface {
    fn show_front(&self) {
        let _ = self.show(Show::Side(Side::Front));
    }

    fn follow_window(&self) {
        let _ = self.take_size(&mut lock(&self.state));
    }

    fn load_front(&self) {
        let mut state = lock(&self.state);
        let (Target::Window(window), Some(Storage { drawable, .. })) = (&self.target, state.live()) else { return };
        let device = drawable.device();
        let fence = device.lock().flush();
        device.wait_for(fence, WaitReason::RoundTrip, None);
        device.presents.wait_for(fence);
        if let Some(frame) = window.contents().filter(|frame| frame.size() == drawable.size()) {
            drawable.load_front(|connection, texture| frame.write_to(connection, texture));
        }
    }
}
