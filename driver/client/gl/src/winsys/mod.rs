//! What a window system (EGL, GLX) asks of the front end: contexts, their default framebuffers, and fences.

pub mod drawable;
pub mod external;
pub mod image;

use std::cell::RefCell;
use std::mem::ManuallyDrop;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::api::extensions;
use crate::commands::compat::stack;
use crate::commands::{self, viewport};
use crate::connection::{ContextLock, Device, Fence};
use crate::emit::buffer::persistent;
use crate::emit::prelude::*;
use crate::emit::sync;
use crate::emit::window::WindowSystem;
use crate::entry;
use crate::glthread::{self, CURRENT, ThreadedContext};
use crate::state::compat::stack::Saved;
use crate::state::{Request, Shared, framebuffer, versions};
use drawable::Drawable;

/// Why a context could not be made, or made current.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ContextError {
    /// The device lacks the version that was asked for.
    Version,
    /// The context to share with, or a drawable, belongs to another device.
    Mismatch,
    /// The context is current in another thread.
    Busy,
    OutOfMemory,
}

/// A context, as a window system holds it. It lives for as long as it is current, whoever else lets go.
pub struct GlContext {
    threaded: ManuallyDrop<Box<ThreadedContext>>,
    /// Another thread may ask to share this while the context runs.
    shared: ManuallyDrop<Rc<Shared>>,
    device: Arc<Device>,
    is_current: AtomicBool,
    /// What any later server must honour.
    _promise: Arc<mgpipe_pipe::Promise>,
}

// SAFETY: only the thread that set `is_current` reaches the context, and it takes the lock to touch what is shared.
unsafe impl Send for GlContext {}

// SAFETY: as above.
unsafe impl Sync for GlContext {}

impl Device {
    /// The highest version of `api` that works on this device.
    pub fn version(&self, api: Api) -> Option<Version> {
        versions::on_device(self, api)
    }
}

impl GlContext {
    pub fn new(
        device: &Arc<Device>,
        request: Request,
        share: Option<&Self>,
    ) -> std::result::Result<Arc<Self>, ContextError> {
        let version =
            device.version(request.api).filter(|&most| most >= request.version).ok_or(ContextError::Version)?;
        if share.is_some_and(|other| !Arc::ptr_eq(&other.device, device)) {
            return Err(ContextError::Mismatch);
        }
        glthread::catch_up();
        let mut connection = ContextLock::new(Arc::clone(device));
        connection.acquire();
        let shared = share.map_or_else(Rc::default, |other| Rc::clone(&other.shared));
        let context = Context::new(device, connection, request, version, shared, entry::gates, &CurrentThread);
        let mut context = context.or(Err(ContextError::OutOfMemory))?;
        let shared = ManuallyDrop::new(Rc::clone(&context.state.shared));
        context.unlock();
        let threaded = ManuallyDrop::new(Box::new(ThreadedContext::new(context)));
        let api = request.api;
        let lack = Box::new(move |other: &_| {
            let name = if api == Api::Es { "OpenGL ES" } else { "OpenGL" };
            (versions::with_capabilities(other, api) < version).then(|| format!("{name} {}.{}", version.0, version.1))
        });
        let listed = versions::features(device, api, version);
        let lost_extensions = Box::new(move |other: &_| {
            let kept = extensions::features_with(other, &[], api, version);
            listed.without(kept).extension_names().collect()
        });
        let promise = mgpipe_pipe::Promise { hears_of_resets: request.lose_on_reset, lack, lost_extensions };
        let _promise = device.inbox.promise(promise);
        let is_current = AtomicBool::new(false);
        Ok(Arc::new(Self { threaded, shared, device: Arc::clone(device), is_current, _promise }))
    }

    pub fn device(&self) -> &Arc<Device> {
        &self.device
    }

    /// Runs `action` on the context under the lock, unless a thread has it current.
    fn while_idle<T>(&self, action: impl FnOnce(&mut Context) -> T) -> Option<T> {
        (!self.is_current.swap(true, Ordering::Acquire)).then_some(())?;
        // SAFETY: setting `is_current` gave this thread the context.
        let ctx = unsafe { self.threaded.catch_up() };
        ctx.enter_thread();
        ctx.lock();
        let outcome = action(Locked(ctx).0);
        self.is_current.store(false, Ordering::Release);
        Some(outcome)
    }

    /// Gives `target` this context's state in the groups of `glPushAttrib`. No other thread may have either current,
    /// and nor may this one have `target`.
    pub fn copy_state(&self, target: &Self, groups: u32) -> std::result::Result<(), ContextError> {
        /// State on its way between two holdings of the lock.
        struct Parcel(Saved);

        // SAFETY: it stays on this thread, and its shared objects are reached only under the lock.
        unsafe impl Send for Parcel {}

        if !Arc::ptr_eq(&self.device, &target.device) || self.device.inbox.is_inherited() {
            return Err(ContextError::Mismatch);
        }
        glthread::catch_up();
        let shares_textures = Rc::ptr_eq(&self.shared, &target.shared);
        let save = |ctx: &mut Context| {
            sync::submit(ctx);
            Parcel(stack::save(&mut ctx.state, groups))
        };
        let is_ours = std::ptr::eq(CURRENT.get(), &**self.threaded);
        let mut parcel =
            Some(if is_ours { with_current(save) } else { self.while_idle(save) }.ok_or(ContextError::Busy)?);
        let copied = target.while_idle(|ctx| {
            let Some(Parcel(mut saved)) = parcel.take() else { return };
            saved.textures.take_if(|_| !shares_textures);
            // The target's framebuffer may lack the source's buffers, and then keeps its own.
            let _ = stack::restore(ctx, saved);
        });
        let _lock = self.device.lock();
        drop(parcel);
        copied.ok_or(ContextError::Busy)
    }
}

impl Drop for GlContext {
    fn drop(&mut self) {
        glthread::catch_up();
        // SAFETY: neither field is used again.
        let (threaded, shared) =
            unsafe { (ManuallyDrop::take(&mut self.threaded), ManuallyDrop::take(&mut self.shared)) };
        // SAFETY: no thread has the context current.
        let ctx = unsafe { threaded.catch_up() };
        ctx.enter_thread();
        ctx.lock();
        drop((shared, threaded));
        self.device.lock().flush();
    }
}

/// Reaches the window system from whichever thread runs a command.
struct CurrentThread;

impl WindowSystem for CurrentThread {
    fn is_reachable(&self) -> bool {
        !CURRENT.get().is_null()
    }

    fn call_out(&self, call: &mut dyn FnMut()) {
        let current = CURRENT.replace(std::ptr::null());
        call();
        CURRENT.set(current);
    }
}

/// Keeps a thread's context alive, and releases it when dropped.
struct Current(Arc<GlContext>);

impl Drop for Current {
    fn drop(&mut self) {
        with_current(|ctx| {
            sync::publish(ctx);
            (ctx.state.draw_window, ctx.state.read_window) = (None, None);
            ctx.leave_thread();
        });
        CURRENT.set(std::ptr::null());
        self.0.is_current.store(false, Ordering::Release);
    }
}

thread_local! {
    /// It has no destructor, which would run before the program's own and its exit handlers.
    static OWNER: ManuallyDrop<RefCell<Option<Current>>> = const { ManuallyDrop::new(RefCell::new(None)) };
}

/// Unlocks a context, even after a panic.
struct Locked<'a>(&'a mut Context);

impl Drop for Locked<'_> {
    fn drop(&mut self) {
        self.0.unlock();
    }
}

/// Runs `action` on the calling thread's context, under the lock. Nothing happens if there is none, or if it is a
/// parent process's. `Send` keeps references to shared objects from leaving the lock.
pub fn with_current<T: Send>(action: impl FnOnce(&mut Context) -> T + Send) -> Option<T> {
    // SAFETY: see `CURRENT`. A window system's calls are never inside a GL call.
    let ctx = unsafe { CURRENT.get().as_ref().map(|threaded| threaded.catch_up()) }
        .filter(|ctx| !ctx.state.device.inbox.is_inherited())?;
    ctx.state.device.wait_for_deferred_flushes();
    ctx.lock();
    let locked = Locked(ctx);
    Some(action(locked.0))
}

/// Flushes the calling thread's context, if it has one, and leaves the thread with none.
pub fn release_current() {
    drop(OWNER.with(|owner| owner.take()));
}

/// Makes `context` the calling thread's, with these default framebuffers. A failure changes nothing.
///
/// The context stays the thread's until [`release_current`], which a shell calls as the thread ends.
pub fn make_current(
    context: &Arc<GlContext>,
    draw: Option<&Drawable>,
    read: Option<&Drawable>,
) -> std::result::Result<(), ContextError> {
    if draw.iter().chain(&read).any(|drawable| !Arc::ptr_eq(drawable.device(), &context.device)) {
        return Err(ContextError::Mismatch);
    }
    if !std::ptr::eq(CURRENT.get(), &**context.threaded) {
        if context.is_current.swap(true, Ordering::Acquire) {
            return Err(ContextError::Busy);
        }
        release_current();
        // SAFETY: setting `is_current` gave this thread the context.
        unsafe { context.threaded.catch_up() }.enter_thread();
        CURRENT.set(&**context.threaded);
        let current = Current(Arc::clone(context));
        OWNER.with(|owner| owner.replace(Some(current)));
    }
    with_current(|ctx| {
        let windows = [draw, read].map(|drawable| drawable.map(|drawable| drawable.window(ctx.connection()).clone()));
        if [&ctx.state.draw_window, &ctx.state.read_window] != windows.each_ref() {
            sync::settle(ctx);
            [ctx.state.draw_window, ctx.state.read_window] = windows;
            viewport::adopt_window_size(&mut ctx.state);
            framebuffer::windows_changed(&mut ctx.state);
        }
    });
    Ok(())
}

/// Submits the work of the calling thread's context. Returns a fence after it, unless there is no context.
pub fn flush_current() -> Option<Fence> {
    with_current(sync::publish)
}

/// Waits for the work of the calling thread's context. Says whether there is one, and it is live.
pub fn finish_current() -> bool {
    with_current(|ctx| commands::sync::finish(ctx).is_ok()) == Some(true)
}

/// Brings the device's writes to the persistent maps of the calling thread's context, after a fence has passed.
pub fn refresh_current_maps() {
    with_current(|ctx| {
        persistent::receive_all(ctx).unwrap_or_else(|error| ctx.state.debug.record_error("a fence", error))
    });
}
