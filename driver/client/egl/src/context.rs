//! Contexts, and the calling thread's state.

use crate::{
    abi::{In, Name, Out},
    display::{self, session},
    error::{Error::*, Result, boolean, one_of, require},
    winsys::{self, Binding, Config},
};
use mgpipe_gl::{Api, Request};
use mgpipe_pipe::Priority;
use mgpipe_registry::egl;
use std::{cell::Cell, sync::Arc};

const PRIORITIES: [(i32, Priority); 3] = [
    (egl::CONTEXT_PRIORITY_LOW_IMG, Priority::Low),
    (egl::CONTEXT_PRIORITY_MEDIUM_IMG, Priority::Medium),
    (egl::CONTEXT_PRIORITY_HIGH_IMG, Priority::High),
];

/// The names of what a thread has current, which stay its own after they are destroyed.
#[derive(Clone, Copy, Default)]
struct Names {
    display: Name,
    context: Name,
    draw: Name,
    read: Name,
}

thread_local! {
    static API: Cell<i32> = const { Cell::new(egl::OPENGL_ES_API) };
    static CURRENT: Cell<Option<Names>> = const { Cell::new(None) };
}

/// The calling thread's binding, unless it has none or has one of GLX's.
pub fn current() -> Option<Binding> {
    CURRENT.get().and_then(|_| winsys::current())
}

pub fn bind_api(api: i32) -> Result {
    require([egl::OPENGL_ES_API, egl::OPENGL_API].contains(&api), BadParameter).map(|()| API.set(api))
}

pub fn query_api() -> Result<i32> {
    Ok(API.get())
}

fn parse_request(is_es: bool, attributes: In<i32>) -> Result<(Request, Priority)> {
    const DEBUG: i32 = egl::CONTEXT_OPENGL_DEBUG_BIT_KHR;
    const FORWARD: i32 = egl::CONTEXT_OPENGL_FORWARD_COMPATIBLE_BIT_KHR;
    const ROBUST: i32 = egl::CONTEXT_OPENGL_ROBUST_ACCESS_BIT_KHR;
    let known_flags = if is_es { DEBUG } else { DEBUG | FORWARD | ROBUST };

    let (mut request, mut priority) = (Request::new(Api::Es, (1, 0)), Priority::default());
    let (mut major, mut minor, mut profile) = (1, 0, egl::CONTEXT_OPENGL_CORE_PROFILE_BIT);
    for (name, value) in attributes.pairs(egl::NONE) {
        match name {
            egl::CONTEXT_MAJOR_VERSION => major = value,
            egl::CONTEXT_MINOR_VERSION => minor = value,
            egl::CONTEXT_OPENGL_PROFILE_MASK if !is_es => profile = value,
            egl::CONTEXT_FLAGS_KHR if value & !known_flags == 0 => {
                request.debug |= value & DEBUG != 0;
                request.forward_compatible |= value & FORWARD != 0;
                request.robust_access |= value & ROBUST != 0;
            }
            egl::CONTEXT_OPENGL_DEBUG => request.debug = boolean(value)?,
            egl::CONTEXT_OPENGL_FORWARD_COMPATIBLE if !is_es => request.forward_compatible = boolean(value)?,
            egl::CONTEXT_OPENGL_ROBUST_ACCESS | egl::CONTEXT_OPENGL_ROBUST_ACCESS_EXT => {
                request.robust_access = boolean(value)?
            }
            egl::CONTEXT_OPENGL_RESET_NOTIFICATION_STRATEGY | egl::CONTEXT_OPENGL_RESET_NOTIFICATION_STRATEGY_EXT => {
                let strategy = one_of(value, &[egl::NO_RESET_NOTIFICATION, egl::LOSE_CONTEXT_ON_RESET])?;
                request.lose_on_reset = strategy == egl::LOSE_CONTEXT_ON_RESET;
            }
            egl::CONTEXT_OPENGL_NO_ERROR_KHR => request.no_error = boolean(value)?,
            egl::CONTEXT_PRIORITY_LEVEL_IMG => {
                priority = PRIORITIES.iter().find(|(level, _)| *level == value).ok_or(BadAttribute)?.1;
            }
            _ => return Err(BadAttribute),
        }
    }
    request.version = winsys::is_version(is_es, major, minor).ok_or(BadMatch)?;
    request.api = match profile {
        _ if is_es => Api::Es,
        egl::CONTEXT_OPENGL_CORE_PROFILE_BIT => Api::Core,
        egl::CONTEXT_OPENGL_COMPATIBILITY_PROFILE_BIT => Api::Compatibility,
        _ if request.version < (3, 2) => Api::Compatibility,
        _ => return Err(BadMatch),
    };
    Ok((request, priority))
}

pub fn create(display: Name, config: Name, share: Name, attributes: In<i32>) -> Result<Name> {
    let session = session(display)?;
    let config = config.non_null().map(|config| session.config(config)).transpose()?;
    let share = session.contexts.optional(share)?;
    let (mut request, priority) = parse_request(API.get() == egl::OPENGL_ES_API, attributes)?;
    // Of the versions after 3.1, only the core profile may answer a request for it.
    if (request.api, request.version) == (Api::Core, (3, 1))
        && session.display.device().version(Api::Core) > Some((3, 1))
    {
        request.version = (3, 2);
    }
    let context = winsys::Context::new(&session.display, config, request, priority, share.as_deref())?;
    Ok(session.contexts.add(context))
}

pub fn destroy(display: Name, context: Name) -> Result {
    session(display)?.contexts.remove(context)
}

pub fn query(display: Name, context: Name, name: i32, value: Out<i32>) -> Result {
    let context = session(display)?.contexts.get(context)?;
    let answer = match name {
        egl::CONFIG_ID => context.config.map_or(0, |config| config.id),
        egl::CONTEXT_CLIENT_TYPE if context.request.api == Api::Es || context.request.is_es1 => egl::OPENGL_ES_API,
        egl::CONTEXT_CLIENT_TYPE => egl::OPENGL_API,
        egl::CONTEXT_CLIENT_VERSION => context.request.version.0.into(),
        egl::CONTEXT_PRIORITY_LEVEL_IMG => {
            PRIORITIES.iter().find(|(_, priority)| *priority == context.priority).ok_or(BadAttribute)?.0
        }
        egl::RENDER_BUFFER => {
            let draw =
                current().filter(|binding| Arc::ptr_eq(&binding.context, &context)).and_then(|binding| binding.draw);
            draw.map_or(egl::NONE, |surface| crate::surface::render_buffer(&surface))
        }
        _ => return Err(BadAttribute),
    };
    require(!value.is_null(), BadParameter).map(|()| value.set(answer))
}

/// Whether a context made for one config can draw to a surface made for the other.
fn are_compatible(first: &Config, second: &Config) -> bool {
    let depths = |config: &Config| {
        (config.color_bits(), config.buffers.depth_bits, config.buffers.stencil_bits, config.samples())
    };
    depths(first) == depths(second)
}

pub fn make_current(display: Name, draw: Name, read: Name, context: Name) -> Result {
    display::find(display)?;
    if context == Name::NULL {
        return require((draw, read) == (Name::NULL, Name::NULL), BadMatch).map(|()| release());
    }
    let (session, names) = (session(display)?, Names { display, context, draw, read });
    let surface = |name| session.surfaces.optional(name).map(|found| found.map(|found| Arc::clone(&found.inner)));
    let binding = Binding { context: session.contexts.get(context)?, draw: surface(draw)?, read: surface(read)? };
    require(binding.draw.is_some() == binding.read.is_some(), BadMatch)?;
    let own = current();
    for surface in binding.surfaces() {
        let is_ours = own.iter().flat_map(Binding::surfaces).any(|ours| Arc::ptr_eq(ours, surface));
        require(is_ours || !surface.is_in_use(), BadAccess)?;
        require(binding.context.config.is_none_or(|config| are_compatible(&config, &surface.config)), BadMatch)?;
    }
    winsys::make_current(binding)?;
    CURRENT.set(Some(names));
    Ok(())
}

fn release() {
    if CURRENT.take().is_some() {
        winsys::release_current();
    }
}

pub fn release_thread() -> Result {
    release();
    bind_api(egl::OPENGL_ES_API)
}

pub fn current_display() -> Result<Name> {
    Ok(CURRENT.get().unwrap_or_default().display)
}

pub fn current_context() -> Result<Name> {
    Ok(CURRENT.get().unwrap_or_default().context)
}

pub fn current_surface(which: i32) -> Result<Name> {
    let names = CURRENT.get().unwrap_or_default();
    match which {
        egl::DRAW => Ok(names.draw),
        egl::READ => Ok(names.read),
        _ => Err(BadParameter),
    }
}

fn wait(finish: fn(&Binding) -> std::result::Result<(), winsys::Error>) -> Result {
    match current().as_ref().map(finish) {
        Some(Err(winsys::Error::Gone)) => Err(BadCurrentSurface),
        outcome => Ok(outcome.unwrap_or(Ok(()))?),
    }
}

pub fn wait_client() -> Result {
    wait(Binding::finish)
}

pub fn wait_native(engine: i32) -> Result {
    require(engine == egl::CORE_NATIVE_ENGINE, BadParameter)?;
    wait(Binding::finish_native)
}
