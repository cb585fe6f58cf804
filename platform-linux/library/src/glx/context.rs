//! Contexts, and the calling thread's.

use super::{
    config,
    display::{self, Screen, objects},
    drawable::{self, Id},
    error::{Error::*, Result, require},
};
use crate::x11::xlib::{Display, VisualInfo};
use mgpipe_egl::{
    abi::{In, Name, Out},
    winsys::{self, Binding, Config},
};
use mgpipe_gl::{Api, Request};
use mgpipe_glx_attributes::{check_render_type, context_request};
use mgpipe_pipe::Priority;
use mgpipe_registry::glx;
use std::{
    cell::RefCell,
    ffi::{c_int, c_ulong},
    mem::ManuallyDrop,
    sync::Arc,
};

pub struct Context {
    name: Name,
    pub screen: Arc<Screen>,
    pub inner: Arc<winsys::Context>,
}

thread_local! {
    /// It has no destructor, which would run before the program's own and its exit handlers.
    static CURRENT: ManuallyDrop<RefCell<Option<Arc<Context>>>> = const { ManuallyDrop::new(RefCell::new(None)) };
}

/// The calling thread's context, unless it has none or has one of EGL's.
pub fn current() -> Option<Arc<Context>> {
    CURRENT.with(|current| current.borrow().clone())
}

pub fn binding() -> Option<Binding> {
    current().and_then(|_| winsys::current())
}

pub fn release() {
    winsys::release_current();
    forget_current();
}

fn forget_current() {
    CURRENT.with(|current| current.take());
}

/// A context that is destroyed keeps its name for as long as it is current.
fn find(name: Name) -> Result<Arc<Context>> {
    let known = objects().contexts.get(&name).cloned();
    known.or_else(|| current().filter(|context| context.name == name)).ok_or(GlxBadContext)
}

fn add(screen: Arc<Screen>, config: Option<Config>, request: Request, share: Name) -> Result<Name> {
    let share = share.non_null().map(find).transpose()?;
    let inner = winsys::Context::new(
        &screen.display,
        config,
        request,
        Priority::default(),
        share.as_ref().map(|other| &*other.inner),
    )?;
    let name = Name::unique();
    objects().contexts.insert(name, Arc::new(Context { name, screen, inner }));
    Ok(name)
}

// A program may ask for indirect rendering, and is free to be given direct.
pub fn create(xlib: Display, visual: In<VisualInfo>, share: Name, _direct: c_int) -> Result<Name> {
    let (screen, config) = config::of_visual(xlib, visual)?;
    add(screen, Some(config), Request::new(Api::Compatibility, (1, 0)), share)
}

pub fn create_new(_: Display, config: Name, render_type: c_int, share: Name, _direct: c_int) -> Result<Name> {
    let (screen, config) = display::config(config)?;
    check_render_type(render_type)?;
    add(screen, Some(config), Request::new(Api::Compatibility, (1, 0)), share)
}

pub fn create_with_attributes(
    xlib: Display,
    config: Name,
    share: Name,
    _direct: c_int,
    list: In<c_int>,
) -> Result<Name> {
    let (screen, config) = match (config.non_null(), list.pairs(0).find(|&(name, _)| name == glx::SCREEN)) {
        (None, Some((_, number))) => (display::screen(xlib, number)?, None),
        _ => display::config(config).map(|(screen, config)| (screen, Some(config)))?,
    };
    add(screen, config, context_request(list)?, share)
}

pub fn destroy(_: Display, context: Name) -> Result {
    let context = find(context)?;
    objects().contexts.remove(&context.name);
    Ok(())
}

pub fn copy(_: Display, source: Name, target: Name, groups: c_ulong) -> Result {
    let (source, target) = (find(source)?, find(target)?);
    Ok(source.inner.gl.copy_state(&target.inner.gl, groups as u32).map_err(winsys::Error::from)?)
}

pub fn is_direct(_: Display, context: Name) -> Result<bool> {
    find(context).map(|_| true)
}

pub fn query(_: Display, context: Name, name: c_int, value: Out<c_int>) -> Result<c_int> {
    let context = find(context)?;
    value.set(match name {
        glx::FBCONFIG_ID => context.inner.config.map_or(0, |config| config.id),
        glx::VISUAL_ID => context.inner.config.and_then(|config| config.visual).map_or(0, |visual| visual.id as c_int),
        glx::RENDER_TYPE => glx::RGBA_TYPE,
        glx::SCREEN => context.screen.x11.number as c_int,
        _ => return Ok(glx::BAD_ATTRIBUTE),
    });
    Ok(0)
}

pub fn make_current(xlib: Display, drawable: Id, context: Name) -> Result<bool> {
    make_current_with_read(xlib, drawable, drawable, context)
}

pub fn make_current_with_read(xlib: Display, draw: Id, read: Id, context: Name) -> Result<bool> {
    if context == Name::NULL {
        release();
        return Ok(true);
    }
    let context = find(context)?;
    require((draw == 0) == (read == 0), BadMatch)?;
    let surface =
        |id| (id != 0).then(|| Ok(Arc::clone(&drawable::find(xlib, id, context.inner.config)?.surface))).transpose();
    let (draw, read): (Result<_>, Result<_>) = (surface(draw), surface(read));
    winsys::make_current(Binding { context: Arc::clone(&context.inner), draw: draw?, read: read? })?;
    mgpipe_posix::at_thread_exit(forget_current);
    CURRENT.with(|current| current.replace(Some(context)));
    Ok(true)
}

pub fn wait_gl() -> Result {
    binding().map_or(Ok(()), |binding| binding.finish().or(Err(Quiet)))
}

pub fn wait_x() -> Result {
    binding().map_or(Ok(()), |binding| binding.finish_native().or(Err(Quiet)))
}
