//! The C ABI. Entry points are generated from `gl.xml`, and are all alike: each packs its arguments into words and
//! passes them to `call`, or to `offer` if a dispatch thread could run it.
//!
//! # Adding one
//!
//! Mark a `pub fn` in `commands` with the command's name. The registry's aliases come with it, and it exists in just
//! those contexts whose version or extensions have one of its names. Braces make a family; marks may be repeated.
//!
//! ```text
//! #[doc(alias = "glUniform{1,2,3,4}{f,i,ui}{,v}")]
//! pub fn uniform<T: Component>(ctx: &mut Context, location: i32, shape: Shape, values: &[T]) -> Result
//! ```
//!
//! Parameters follow the C ones by position, and their types choose the conversion:
//!
//! | Type | Takes |
//! |---|---|
//! | the C type's own, `bool`, `f32`, `f64` | the value. `GLsync` and other opaque pointers are `usize` |
//! | `u32`, `u64`, `usize` for a signed type | the value; a negative one is `GL_INVALID_VALUE` |
//! | a `gl_enum!` type | a `GLenum`; an unknown one is `GL_INVALID_ENUM` |
//! | [`In`], [`Out`] | a pointer, with the registry's length, or none yet if that is computed. It is checked when used |
//! | [`Text`], [`Texts`] | a string or an array of them, together with any `length` argument |
//! | `&[T]`, `&mut [T]` | a pointer whose length the registry gives, with or without its count; or a run of scalars |
//! | [`Params`] | the values of a `pname`, in the type that the command's name ends in |
//! | [`Answer`] | where a query leaves its result, which the entry point then writes in that type |
//! | [`Shape`] | nothing: it is read from the command's name |
//!
//! No pointer outlives its call. If the registry lacks a length, the build fails until `generator/lengths.rs` has it.

pub mod data;
pub mod es1;
pub mod list;
pub mod lost;

use std::ffi::c_void;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::LazyLock;

use foldhash::HashMap;

use crate::api::error::{Error, Result, require};
use crate::api::features::Features;
use crate::api::{Word, gate};
use crate::emit::compat;
use crate::emit::context::{Context, Gates};
use crate::glthread::CURRENT;
use crate::glthread::rules::{self, Rule};
use crate::state::debug::Delivery;
use data::{Data, Listing};
pub use generated::{COUNT, ENTRIES, c};
use list::record;

#[doc(hidden)]
#[allow(unsafe_op_in_unsafe_fn, unused, non_snake_case, clippy::all, reason = "generated from the registry")]
mod generated {
    use super::data::{PixelLayout, Sides};
    use super::*;
    use crate::api::pointer::{In, Out, Text, Texts, length, slice, slice_mut};
    use crate::api::value::{Params, Reply, Scalar, Shape, clear_values_of, values_of};
    use crate::commands::compat::direct::select;
    use crate::glthread::rules::{Arrays, Deferral};
    use crate::state::convert::{FromGl, finish};
    use mgpipe_registry::enums as gl;
    include!(concat!(env!("OUT_DIR"), "/entry_points.rs"));
}

struct Address(*const c_void);

// SAFETY: it is the address of a function.
unsafe impl Sync for Address {}

pub struct Entry {
    pub name: &'static str,
    address: Address,
    run: unsafe fn(&mut Context, &[Word]) -> Result<Word>,
    /// The versions and extensions that have any of its names, with spaces between.
    providers: &'static str,
    gates: u8,
    /// What it returns when it is refused.
    failure: Word,
    pub data: Data,
    pub listing: Listing,
}

impl Entry {
    /// Runs the command under the lock, whatever the gates say.
    ///
    /// # Safety
    /// As for `call`.
    #[inline(always)]
    pub(crate) unsafe fn run(&self, ctx: &mut Context, words: &[Word]) -> Result<Word> {
        // SAFETY: passed on to the caller.
        unsafe { (self.run)(ctx, words) }
    }
}

/// The function for any name of an implemented command.
pub fn proc_address(name: &str) -> Option<*const c_void> {
    let Ok(found) = generated::NAMES.binary_search_by_key(&name, |row| row.0) else {
        return es1::proc_address(name);
    };
    Some(ENTRIES[usize::from(generated::NAMES[found].1)].address.0)
}

/// The gates of each command, in a context with these features.
pub fn gates(features: Features) -> Gates {
    const { assert!(COUNT <= size_of::<Gates>()) };
    static PROVIDERS: LazyLock<Vec<Features>> = LazyLock::new(|| {
        let by_name: HashMap<_, _> = Features::each_named().collect();
        let providers = |entry: &Entry| entry.providers.split(' ').filter_map(|name| by_name.get(name).copied());
        ENTRIES.iter().map(|entry| providers(entry).fold(Features::NONE, Features::or)).collect()
    });
    let mut gates = [0; _];
    for ((gates, entry), &providers) in gates.iter_mut().zip(&ENTRIES).zip(&*PROVIDERS) {
        *gates = entry.gates | if features.meets(providers) { 0 } else { gate::ABSENT };
    }
    gates
}

/// Runs a command on the calling thread's context.
///
/// # Safety
/// `words` are the command's arguments, and its pointers are what GL's specification demands.
#[inline(never)]
pub unsafe fn call(index: usize, words: &[Word]) -> Word {
    // SAFETY: see `CURRENT`. No GL call is in progress on this thread, as callbacks run only once one is over.
    unsafe {
        CURRENT.get().as_ref().map_or(ENTRIES[index].failure, |threaded| run_now(threaded.catch_up(), index, words))
    }
}

/// As [`call`], but the command may run later, by its rule.
#[inline(never)]
unsafe fn offer<R: Rule, const N: usize>(index: usize, words: &[Word; N]) -> Word {
    // SAFETY: as in `call`.
    unsafe { CURRENT.get().as_ref().map_or(0, |threaded| threaded.offer::<R, N>(index, words)) }
}

/// As [`offer`], for a command that only sets a current value. Between `glBegin` and `glEnd` that touches nothing that
/// is shared, and so needs no lock.
#[inline(always)]
unsafe fn offer_attribute<R: Rule, const N: usize>(
    index: usize,
    words: &[Word; N],
    run: unsafe fn(&mut Context, &[Word]) -> Result<Word>,
) -> Word {
    // SAFETY: as in `call`.
    unsafe {
        let Some(threaded) = CURRENT.get().as_ref() else { return 0 };
        let Some(ctx) = threaded.unless_deferring() else { return threaded.defer::<R, N>(index, words) };
        let is_set = ctx.state.open_gates & (gate::IN_PRIMITIVE | gate::COMPILING) == gate::IN_PRIMITIVE
            && ctx.gates[index] & gate::ABSENT == 0
            && run(ctx, words).is_ok();
        if is_set { 0 } else { offer::<R, N>(index, words) }
    }
}

const PANICKED: Error = Error::OutOfMemory("an internal error interrupted the command");

/// Runs a command from start to end: takes the lock, records any error, and delivers debug messages.
///
/// # Safety
/// As for [`call`].
#[inline(never)]
pub unsafe fn run_now(ctx: &mut Context, index: usize, words: &[Word]) -> Word {
    // SAFETY: passed on to the caller.
    let result = answer(ctx, index, |ctx| unsafe {
        let device = &ctx.state.device;
        if device.inbox.is_lost() || device.flushes.are_pending() || ctx.state.is_too_wide() {
            run_with_care(ctx, index, words)
        } else {
            run_locked(ctx, index, words)
        }
    });
    ctx.unlock();
    if ctx.state.debug.has_undelivered() {
        deliver_messages(ctx);
    }
    result
}

/// Runs deferred commands, all under one lock. Debug messages are left for the next command that is not deferred.
///
/// # Safety
/// As for [`call`], of each command and its arguments.
#[inline]
pub unsafe fn run_deferred<'a>(ctx: &mut Context, calls: impl Iterator<Item = (usize, &'a [Word])>) {
    if ctx.state.device.inbox.is_lost() {
        return calls.for_each(|(index, words)| {
            // SAFETY: passed on to the caller.
            answer(ctx, index, |ctx| unsafe { lost::run(ctx, index, words) });
            ctx.unlock();
        });
    }
    if ctx.state.is_too_wide() {
        ctx.state.narrow();
    }
    ctx.lock();
    for (index, words) in calls {
        ctx.count_deferred_call();
        // SAFETY: passed on to the caller.
        answer(ctx, index, |ctx| unsafe { run(ctx, index, words) });
    }
    ctx.unlock_uncounted();
}

/// What the program gets from a command that may fail, or panic.
#[inline(always)]
fn answer(ctx: &mut Context, index: usize, command: impl FnOnce(&mut Context) -> Result<Word>) -> Word {
    catch_unwind(AssertUnwindSafe(|| match &command(ctx) {
        Ok(answer) => *answer,
        Err(error) => refuse(ctx, index, error),
    }))
    .unwrap_or_else(|_| refuse(ctx, index, &PANICKED))
}

#[cold]
unsafe fn run_with_care(ctx: &mut Context, index: usize, words: &[Word]) -> Result<Word> {
    ctx.state.device.wait_for_deferred_flushes();
    if ctx.state.is_too_wide() {
        ctx.state.narrow();
    }
    // SAFETY: passed on to the caller.
    unsafe {
        if ctx.state.device.inbox.is_lost() { lost::run(ctx, index, words) } else { run_locked(ctx, index, words) }
    }
}

#[cold]
fn deliver_messages(ctx: &mut Context) {
    ctx.state.debug.take_undelivered().into_iter().for_each(Delivery::run);
}

#[cold]
fn refuse(ctx: &mut Context, index: usize, error: &Error) -> Word {
    ctx.state.debug.record_error(ENTRIES[index].name, *error);
    ENTRIES[index].failure
}

#[inline(always)]
pub unsafe fn run_locked(ctx: &mut Context, index: usize, words: &[Word]) -> Result<Word> {
    ctx.lock();
    // SAFETY: passed on to the caller.
    unsafe { run(ctx, index, words) }
}

/// Runs a command under the lock, for the application or for a display list.
///
/// # Safety
/// As for `call`.
#[inline(always)]
pub unsafe fn run(ctx: &mut Context, index: usize, words: &[Word]) -> Result<Word> {
    let gates = ctx.gates[index] & ctx.state.open_gates;
    // SAFETY: passed on to the caller.
    unsafe { if gates == 0 { ENTRIES[index].run(ctx, words) } else { run_gated(ctx, index, words, gates) } }
}

#[inline(never)]
unsafe fn run_gated(ctx: &mut Context, index: usize, words: &[Word], gates: u8) -> Result<Word> {
    use Error::InvalidOperation;
    require(gates & gate::ABSENT == 0, InvalidOperation("this context's version and extensions lack the command"))?;
    if gates & gate::COMPILING != 0 && rules::needs_caller(ENTRIES[index].name, words) {
        ctx.state.shared.lists_need_caller.set(true);
    }
    // SAFETY: passed on to the caller.
    if gates & gate::COMPILING != 0 && !unsafe { record::record(ctx, index, words) }? {
        return Ok(0);
    }
    require(gates & gate::IN_PRIMITIVE == 0, InvalidOperation("the command cannot come between glBegin and glEnd"))?;
    if gates & gate::BATCHING != 0 {
        compat::immediate::flush(ctx);
    }
    // SAFETY: passed on to the caller.
    unsafe { ENTRIES[index].run(ctx, words) }
}
