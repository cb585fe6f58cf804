//! Contexts, and which of them each thread has current.

use super::{Config, Display, Error, Surface};
use mgpipe_gl::{Api, ContextError, Device, GlContext, Request, Version};
use mgpipe_pipe::Priority;
use std::{cell::RefCell, mem::ManuallyDrop, sync::Arc};

/// By major version from 1, the last minor one that exists.
const DESKTOP_MINORS: [u8; 4] = [5, 1, 3, 6];
const ES_MINORS: [u8; 3] = [1, 0, 2];

/// The version with these numbers, if the API has ever had one.
pub fn is_version(is_es: bool, major: i32, minor: i32) -> Option<Version> {
    let (major, minor) = (u8::try_from(major).ok()?, u8::try_from(minor).ok()?);
    let last_minors: &[u8] = if is_es { &ES_MINORS } else { &DESKTOP_MINORS };
    (minor <= *last_minors.get(usize::from(major.checked_sub(1)?))?).then_some((major, minor))
}

impl From<ContextError> for Error {
    fn from(error: ContextError) -> Self {
        match error {
            ContextError::Version => Self::Version,
            ContextError::Mismatch => Self::Mismatch,
            ContextError::Busy => Self::Busy,
            ContextError::OutOfMemory => Self::OutOfMemory,
        }
    }
}

/// A GL context of a display.
pub struct Context {
    pub display: Arc<Display>,
    /// `None` for one that suits any surface.
    pub config: Option<Config>,
    pub request: Request,
    /// What the server granted.
    pub priority: Priority,
    pub gl: Arc<GlContext>,
}

impl Context {
    /// Makes a context, on a new connection if the display's is lost.
    pub fn new(
        display: &Arc<Display>,
        config: Option<Config>,
        mut request: Request,
        priority: Priority,
        share: Option<&Self>,
    ) -> Result<Arc<Self>, Error> {
        let device = display.live_device()?;
        if share.is_some_and(|other| other.device().inbox.is_lost()) {
            return Err(Error::Lost);
        }
        request.is_es1 = request.api == Api::Es && request.version.0 == 1;
        request.api = profile(&device, &request)?;
        let differs = |other: &Self| {
            (other.request.lose_on_reset, other.request.no_error) != (request.lose_on_reset, request.no_error)
        };
        if share.is_some_and(differs) || (request.no_error && (request.debug || request.robust_access)) {
            return Err(Error::Mismatch);
        }
        let gl = GlContext::new(&device, request, share.map(|other| &*other.gl))?;
        let priority = device.lock().pipe.set_priority(priority);
        // The connection goes on at the priority of the context that is in use.
        if let Some(current) = current().filter(|current| Arc::ptr_eq(current.context.device(), &device)) {
            device.lock().pipe.set_priority(current.context.priority);
        }
        Ok(Arc::new(Self { display: Arc::clone(display), config, request, priority, gl }))
    }

    pub fn device(&self) -> &Arc<Device> {
        self.gl.device()
    }
}

/// The API that answers a request. Profiles began with 3.2, so an earlier request's is ignored.
fn profile(device: &Device, request: &Request) -> Result<Api, Error> {
    let has_compatibility = || device.version(Api::Compatibility) >= Some(request.version);
    match (request.api, request.version) {
        // ES 1 is fixed function, which later versions of ES lack.
        (Api::Es, (1, _)) => Ok(Api::Compatibility),
        (api @ Api::Es, _) | (api, (3, 2..) | (4.., _)) => Ok(api),
        (_, (..3, _)) if request.forward_compatible => Err(Error::Mismatch),
        _ if request.forward_compatible => Ok(Api::Core),
        (_, (3, 1)) if !has_compatibility() => Ok(Api::Core),
        _ => Ok(Api::Compatibility),
    }
}

/// A context with the surfaces that it draws to and reads from.
#[derive(Clone)]
pub struct Binding {
    pub context: Arc<Context>,
    pub draw: Option<Arc<Surface>>,
    pub read: Option<Arc<Surface>>,
}

impl Binding {
    /// Its surfaces, of which the two may be one.
    pub fn surfaces(&self) -> impl Iterator<Item = &Arc<Surface>> {
        self.draw.iter().chain(&self.read)
    }

    /// Finishes the context's work, so that the window system's own drawing comes after it.
    pub fn finish(&self) -> Result<(), Error> {
        if mgpipe_gl::finish_current() { Ok(()) } else { Err(Error::Lost) }
    }

    /// Finishes the window system's own drawing, so that the context's comes after it.
    pub fn finish_native(&self) -> Result<(), Error> {
        self.context.display.native.sync();
        self.draw.iter().try_for_each(|surface| surface.follow_native())
    }
}

/// A thread's binding, whose surfaces count as in use for as long as it exists.
struct Current(Binding);

impl Drop for Current {
    fn drop(&mut self) {
        self.0.surfaces().for_each(|surface| surface.detach());
    }
}

thread_local! {
    /// It has no destructor, which would run before the program's own and its exit handlers.
    static CURRENT: ManuallyDrop<RefCell<Option<Current>>> = const { ManuallyDrop::new(RefCell::new(None)) };
}

/// The calling thread's binding.
pub fn current() -> Option<Binding> {
    CURRENT.with(|current| current.borrow().as_ref().map(|current| current.0.clone()))
}

/// Whether the calling thread draws to `surface` with a context that is lost.
pub(super) fn is_lost_on(surface: &Surface) -> bool {
    current().is_some_and(|binding| {
        binding.context.device().inbox.is_lost() && binding.draw.is_some_and(|draw| std::ptr::eq(&*draw, surface))
    })
}

/// Makes `binding` the calling thread's. A failure leaves the thread with what it had.
///
/// A lost context is taken too. Its program may not check for failure, and needs it current to learn of the loss.
pub fn make_current(binding: Binding) -> Result<(), Error> {
    let device = binding.context.device();
    if device.inbox.is_inherited() {
        return Err(Error::Lost);
    }
    let drawable = |surface: &Option<Arc<Surface>>| surface.as_ref().map(|surface| surface.prepare(device)).transpose();
    let (draw, read) = (drawable(&binding.draw)?, drawable(&binding.read)?);
    show_before_leaving();
    mgpipe_gl::make_current(&binding.context.gl, draw.as_deref(), read.as_deref())?;
    device.lock().pipe.set_priority(binding.context.priority);
    binding.surfaces().for_each(|surface| surface.attach());
    binding.context.display.native.at_thread_exit(unbind);
    CURRENT.with(|current| current.replace(Some(Current(binding))));
    Ok(())
}

/// Flushes the calling thread's context, and leaves the thread with none.
pub fn release_current() {
    show_before_leaving();
    unbind();
}

/// It leaves the window system alone, as a thread may end after its display has been closed.
fn unbind() {
    mgpipe_gl::release_current();
    CURRENT.with(|current| current.take());
}

/// Leaving a context flushes it, which makes what it drew to a visible buffer appear.
fn show_before_leaving() {
    if let Some(surface) = current().and_then(|binding| binding.draw) {
        // A drawable that is gone has nothing to show, which is no reason to stay with it.
        let _ = surface.show_visible_buffer();
    }
}
