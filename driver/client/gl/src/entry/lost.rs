//! What commands do once the connection is lost.
//!
//! A context that asked to be told of resets refuses them, as section 2.3.2 of GL 4.6 demands. Any other program does
//! not expect that, and would crash on a null string or map. So its commands run as ever, over a pipe that does nothing.

use mgpipe_registry::enums as gl;

use super::ENTRIES;
use crate::api::Word;
use crate::api::error::{Error, Result};
use crate::api::pointer::Out;
use crate::emit::context::Context;

/// # Safety
/// As for [`call`](super::call).
#[cold]
pub unsafe fn run(ctx: &mut Context, index: usize, words: &[Word]) -> Result<Word> {
    let refuses = ctx.state.request.lose_on_reset || ctx.state.device.is_lock_abandoned();
    // SAFETY: passed on to the caller.
    let result = unsafe { if refuses { refuse(ctx, index, words) } else { super::run_locked(ctx, index, words) } }?;
    // The program hears of the loss at least once, whatever else it has called.
    let may_report = ENTRIES[index].name == "glGetError" && matches!(result as u32, gl::NO_ERROR | gl::CONTEXT_LOST);
    let is_news = may_report && !std::mem::replace(&mut ctx.state.syncs.has_reported_loss, true);
    Ok(if is_news { gl::CONTEXT_LOST.into() } else { result })
}

/// Only commands that tell of the loss, or that a program may poll, answer. None of them needs the lock.
unsafe fn refuse(ctx: &mut Context, index: usize, words: &[Word]) -> Result<Word> {
    let entry = &ENTRIES[index];
    // SAFETY: each arm has its command's own arguments, whose pointers the caller vouches for.
    let answer = unsafe {
        match (entry.name, words) {
            ("glGetError" | "glGetGraphicsResetStatus", _) => return entry.run(ctx, words),
            // A report of the loss is likely to print these.
            ("glGetString" | "glGetStringi", _) => entry.run(ctx, words).unwrap_or(0),
            ("glClientWaitSync", _) => gl::ALREADY_SIGNALED.into(),
            ("glGetSynciv", &[_, name, room, _, values]) if name as u32 == gl::SYNC_STATUS && room as i32 > 0 => {
                Out::new(&values, 1).set(gl::SIGNALED);
                0
            }
            ("glGetShaderiv" | "glGetProgramiv", &[_, name, value]) if name as u32 == gl::COMPLETION_STATUS_KHR => {
                Out::new(&value, 1).set(1_u32);
                0
            }
            ("glGetQueryObjectiv" | "glGetQueryObjectuiv", &[_, name, value]) if polls_query(ctx, name) => {
                Out::new(&value, 1).set(1_u32);
                0
            }
            ("glGetQueryObjecti64v" | "glGetQueryObjectui64v", &[_, name, value]) if polls_query(ctx, name) => {
                Out::new(&value, 1).set(1_u64);
                0
            }
            _ => entry.failure,
        }
    };
    ctx.state.debug.record_error(entry.name, Error::ContextLost);
    Ok(answer)
}

/// With a query buffer bound, the command's pointer is an offset in that.
fn polls_query(ctx: &Context, name: Word) -> bool {
    name as u32 == gl::QUERY_RESULT_AVAILABLE && !ctx.state.buffers.has_query_buffer()
}
