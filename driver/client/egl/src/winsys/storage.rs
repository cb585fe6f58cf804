//! What a surface has on one connection: a default framebuffer, and the way from it to a window or a pixmap.

use super::{
    Error, NativeDrawable, Surface, Target,
    frame::{PendingFrame, Request},
    pace::Pace,
    presenter::{Job, Presenter},
    swapchain::{FrameKind, Swapchain},
};
use mgpipe_core::resource::Rotation;
use mgpipe_gl::{Connection, Device, Drawable, Fence, Side};
use mgpipe_pipe::WaitReason;
use std::{
    collections::VecDeque,
    sync::{Arc, LazyLock},
    time::Instant,
};

/// Whether the user has turned off waiting for vertical blanks, in Mesa's way or in NVIDIA's.
static IS_UNTHROTTLED: LazyLock<bool> = LazyLock::new(|| {
    ["vblank_mode", "__GL_SYNC_TO_VBLANK"].iter().any(|name| std::env::var(name).is_ok_and(|value| value.trim() == "0"))
});

pub(super) struct Storage {
    route: Route,
    pub drawable: Arc<Drawable>,
    /// The frames that may be unfinished, oldest first.
    frames: VecDeque<Fence>,
    /// Present where nothing else keeps swaps to their interval.
    pace: Option<Pace>,
}

/// How frames reach the target.
enum Route {
    Nowhere,
    /// The server presents them.
    Server(Swapchain),
    /// They come back, and a thread shows them.
    Client(Presenter),
    /// They come back while the program waits. It may use a pixmap straight afterwards, and some windows can only be
    /// reached from its own threads.
    Immediate(Arc<dyn NativeDrawable>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Show {
    Swap,
    Front,
}

/// What a swap waits for, once it has let go of its surface.
pub(super) struct Throttle {
    /// The frame that must finish before the program draws another.
    overdue: Option<Fence>,
    /// Whether that must also be in its window.
    awaits_window: bool,
    until: Option<Instant>,
}

impl Throttle {
    pub fn wait(self, device: &Device) {
        if let Some(fence) = self.overdue {
            device.wait_for(fence, WaitReason::Present, None);
            if self.awaits_window {
                device.presents.wait_for(fence);
            }
        }
        if let Some(until) = self.until {
            std::thread::sleep(until.saturating_duration_since(Instant::now()));
        }
    }
}

impl Storage {
    pub fn new(surface: &Arc<Surface>, device: &Arc<Device>, size: [u32; 2]) -> Result<Self, Error> {
        let drawable = Arc::new(Drawable::new(device, surface.config.buffers, size).ok_or(Error::OutOfMemory)?);
        let mut storage = Self { route: Route::Nowhere, drawable, frames: VecDeque::new(), pace: None };
        match &surface.target {
            Target::Pbuffer(_) => return Ok(storage),
            Target::Pixmap(pixmap) => storage.route = Route::Immediate(Arc::clone(pixmap)),
            Target::Window(window) => storage.open_window(surface, window)?,
        }
        storage.drawable.set_owner(Arc::<Surface>::downgrade(surface));
        storage.load_pixmap(&surface.target);
        Ok(storage)
    }

    pub fn is_live(&self) -> bool {
        !self.drawable.device().inbox.is_lost()
    }

    fn open_window(&mut self, surface: &Surface, window: &Arc<dyn NativeDrawable>) -> Result<(), Error> {
        // A window has one swapchain at a time.
        self.route = Route::Nowhere;
        match Swapchain::new(&self.drawable, &**window)? {
            Some(swapchain) => self.route = Route::Server(swapchain),
            None => self.return_frames(surface, window),
        }
        Ok(())
    }

    fn return_frames(&mut self, surface: &Surface, window: &Arc<dyn NativeDrawable>) {
        let start = |show| Presenter::start(&*surface.display.native.os(), self.drawable.device(), show).ok();
        let presenter = Arc::clone(window).background().and_then(start);
        self.route = presenter.map_or_else(|| Route::Immediate(Arc::clone(window)), Route::Client);
        self.pace = window.refresh_period().map(|period| Pace::new(period, Instant::now()));
    }

    /// Sends a frame on its way.
    pub fn send_frame(&mut self, surface: &Surface, what: Show) -> Result<Throttle, Error> {
        let interval = if what == Show::Swap && !*IS_UNTHROTTLED { surface.interval() } else { 0 };
        let fence = self.deliver(surface, what, interval)?;
        self.frames.push_back(fence);
        let excess = self.frames.len().saturating_sub(self.drawable.device().waiter.present_credit());
        Ok(Throttle {
            overdue: self.frames.drain(..excess).next_back(),
            awaits_window: interval != 0 && matches!(self.route, Route::Client(_)),
            until: self.pace.as_mut().map(|pace| pace.swap(interval, Instant::now())),
        })
    }

    /// Shows the latest frame again if its window has since been resized, as a swapchain of the old size may drop it.
    pub fn repeat_after_resize(&mut self, surface: &Surface) -> Result<(), Error> {
        match self.route {
            Route::Server(Swapchain { kind: Some(kind), .. }) if kind.size != self.drawable.size() => {
                self.deliver(surface, Show::Front, kind.interval).map(drop)
            }
            _ => Ok(()),
        }
    }

    fn deliver(&mut self, surface: &Surface, what: Show, interval: u8) -> Result<Fence, Error> {
        let kind = FrameKind { size: self.drawable.size(), rotation: Rotation::None, interval };
        let Target::Window(window) = &surface.target else { return self.send(what, kind) };
        let kind = FrameKind { rotation: window.rotation(), ..kind };
        let is_lost = match &self.route {
            Route::Server(swapchain) if swapchain.is_lost() => true,
            Route::Server(swapchain) if swapchain.kind != Some(kind) || !swapchain.is_settled => false,
            _ => return self.send(what, kind),
        };

        // The server will make buffers for the window, so the program's request to destroy it must not be on its way.
        window.size()?;
        if is_lost {
            self.open_window(surface, window)?;
        }
        let fence = self.send(what, kind)?;
        let Route::Server(swapchain) = &mut self.route else { return Ok(fence) };
        swapchain.is_settled = swapchain.kind == Some(kind);
        let has_presented = swapchain.kind.replace(kind).is_some();
        self.drawable.device().wait_for(fence, WaitReason::Present, None);
        if !swapchain.is_lost() {
            return Ok(fence);
        }
        if has_presented {
            // It was out of date, and a new one may serve.
            return self.deliver(surface, Show::Front, interval);
        }
        window.size()?;
        tracing::info!("frames will return to the program: the device cannot present to its window");
        self.return_frames(surface, window);
        self.send(Show::Front, kind)
    }

    fn send(&self, what: Show, kind: FrameKind) -> Result<Fence, Error> {
        let (device, FrameKind { size, rotation, interval }) = (self.drawable.device(), kind);
        let send = |connection: &mut Connection, texture| match &self.route {
            Route::Server(swapchain) => {
                swapchain.present(connection, texture, kind);
                None
            }
            Route::Client(_) | Route::Immediate(_) => Some(Request::send(&self.drawable, connection, texture, size)),
            Route::Nowhere => None,
        };
        let (request, fence) = match what {
            Show::Swap => self.drawable.swap(send),
            Show::Front => self.drawable.show(Side::Front, send),
        };
        match (&self.route, request.map(|request| PendingFrame(request, fence))) {
            (Route::Client(presenter), Some(frame)) => {
                let times = if self.pace.is_some() { interval.min(1) } else { interval };
                presenter.push(Job { frame, rotation, times, pending: device.presents.begin(fence) });
            }
            (Route::Immediate(native), Some(frame)) => {
                let frame = frame.receive(device, WaitReason::RoundTrip);
                frame.into_iter().try_for_each(|frame| native.show(&frame.rotated(rotation)))?;
            }
            _ => {}
        }
        Ok(fence)
    }

    /// A pixmap is its surface's colour buffer, so that starts with whatever the pixmap holds.
    pub fn load_pixmap(&self, target: &Target) {
        if let Target::Pixmap(pixmap) = target
            && let Some(frame) = pixmap.contents().filter(|frame| frame.size() == self.drawable.size())
        {
            self.drawable.show(Side::Front, |connection, texture| frame.write_to(connection, texture));
        }
    }

    /// Gives the front buffer what a window shows, once it has every frame.
    pub fn load_front(&self, target: &Target) {
        let (Target::Window(window), device) = (target, self.drawable.device()) else { return };
        // A flush that follows a present's own finishes only when the window system has the frame.
        let fence = device.lock().flush();
        device.wait_for(fence, WaitReason::RoundTrip, None);
        device.presents.wait_for(fence);
        if let Some(frame) = window.contents().filter(|frame| frame.size() == self.drawable.size()) {
            self.drawable.load_front(|connection, texture| frame.write_to(connection, texture));
        }
    }
}
