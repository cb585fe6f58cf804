//! What a program asks of a context.

use crate::{Error::*, Result};
use mgpipe_egl::{abi::In, winsys};
use mgpipe_gl::{Api, Request};
use mgpipe_registry::glx;
use std::ffi::c_int;

/// Only RGBA is rendered.
pub fn check_render_type(render_type: c_int) -> Result {
    match render_type {
        glx::RGBA_TYPE => Ok(()),
        glx::COLOR_INDEX_TYPE => Err(BadMatch),
        _ => Err(BadValue),
    }
}

/// The list of `glXCreateContextAttribsARB`.
pub fn context_request(list: In<c_int>) -> Result<Request> {
    const DEBUG: i32 = glx::CONTEXT_DEBUG_BIT_ARB;
    const FORWARD: i32 = glx::CONTEXT_FORWARD_COMPATIBLE_BIT_ARB;
    const ROBUST: i32 = glx::CONTEXT_ROBUST_ACCESS_BIT_ARB;

    let mut request = Request::new(Api::Core, (1, 0));
    let (mut major, mut minor) = (1, 0);
    for pair in list.pairs(0) {
        match pair {
            (glx::CONTEXT_MAJOR_VERSION_ARB, value) => major = value,
            (glx::CONTEXT_MINOR_VERSION_ARB, value) => minor = value,
            (glx::CONTEXT_PROFILE_MASK_ARB, glx::CONTEXT_CORE_PROFILE_BIT_ARB) => request.api = Api::Core,
            (glx::CONTEXT_PROFILE_MASK_ARB, glx::CONTEXT_COMPATIBILITY_PROFILE_BIT_ARB) => {
                request.api = Api::Compatibility
            }
            (glx::CONTEXT_PROFILE_MASK_ARB, glx::CONTEXT_ES_PROFILE_BIT_EXT) => request.api = Api::Es,
            (glx::CONTEXT_PROFILE_MASK_ARB, _) => return Err(BadProfile),
            (glx::CONTEXT_FLAGS_ARB, flags) if flags & !(DEBUG | FORWARD | ROBUST) == 0 => {
                [request.debug, request.forward_compatible, request.robust_access] =
                    [DEBUG, FORWARD, ROBUST].map(|bit| flags & bit != 0);
            }
            (glx::CONTEXT_RESET_NOTIFICATION_STRATEGY_ARB, glx::NO_RESET_NOTIFICATION_ARB) => {
                request.lose_on_reset = false
            }
            (glx::CONTEXT_RESET_NOTIFICATION_STRATEGY_ARB, glx::LOSE_CONTEXT_ON_RESET_ARB) => {
                request.lose_on_reset = true
            }
            (glx::CONTEXT_OPENGL_NO_ERROR_ARB, value) => request.no_error = value != 0,
            (glx::RENDER_TYPE, value) => check_render_type(value)?,
            (glx::SCREEN, _) => {}
            _ => return Err(BadValue),
        }
    }
    let is_es = request.api == Api::Es;
    request.version = winsys::is_version(is_es, major, minor).ok_or(if is_es { BadProfile } else { BadMatch })?;
    Ok(request)
}
