//! Which calls can run later without the program being able to tell.

use super::thread::{COPIED_BYTES, Copied};
use crate::api::{Word, gate};
use crate::commands::sync;
use crate::connection::settings::Policy;
use crate::emit::prelude::*;
use crate::entry::Entry;
use crate::entry::data::Data;
use crate::state::buffer::{self, Target};
use crate::state::sync::Promised;

/// No system maps memory this low, so a pointer below it is an offset in a buffer.
const LOWEST_ADDRESS: Word = 64 << 10;

/// What it takes to defer a command. `generator/classes.rs` gives each its own, and fields index its arguments.
#[derive(Clone, Copy)]
pub enum Deferral {
    Never,
    /// It has no pointer.
    Always,
    /// Its [`Data`] is an array.
    Array,
    /// Its pointer is null, or has `size` bytes.
    Bytes {
        size: u8,
        pointer: u8,
    },
    /// Its pointer must be an offset.
    Offset(u8),
    /// It must read no vertices from the program's memory, and its pointer to indices must be an offset.
    Draw(Option<u8>),
    BindBuffer,
    DrawBuffer,
    DrawBuffers,
    SubImage,
    Viewport,
    Flush,
    Fence,
}

/// How to defer one call.
#[derive(Default)]
pub struct Plan {
    pub copied: Option<Copied>,
    /// Whether the program may now wait for its effects.
    pub is_urgent: bool,
    pub answer: Word,
}

/// What the rules need to know of the context. No deferred call can make it untrue.
pub struct Snapshot {
    has_client_arrays: bool,
    /// The alignment of rows, unless uploads come from a buffer or have a layout of their own.
    plain_rows: Option<u32>,
    /// The size of the window, if the window system wants to hear of viewports and flushes.
    window: Option<[u32; 2]>,
    syncs: Promised,
}

impl Snapshot {
    /// `None` if the context's calls must run on the program's thread.
    pub fn of(ctx: &mut Context) -> Option<Self> {
        let is_possible = ctx.state.device.settings.glthread != Policy::Off
            && ctx.state.device.contexts.has_one_context()
            && ctx.state.open_gates & (gate::IN_PRIMITIVE | gate::COMPILING) == 0
            && !ctx.state.debug.has_callback()
            && !ctx.state.device.inbox.is_lost();
        if !is_possible {
            return None;
        }
        ctx.lock();
        let unpack = ctx.state.pixels.unpack;
        let is_plain = unpack.is_plain() && buffer::binding(&ctx.state, Target::PixelUnpack).is_none();
        let snapshot = Self {
            has_client_arrays: ctx.state.vertices.has_had_client_arrays,
            plain_rows: is_plain.then_some(unpack.alignment),
            window: ctx.state.draw_window.as_ref().and_then(|window| window.borrow().owned_size()),
            syncs: sync::promise(&mut ctx.state),
        };
        ctx.unlock_uncounted();
        Some(snapshot)
    }

    /// `None` if this call must run now.
    ///
    /// # Safety
    /// `words` are the arguments of a call to the command.
    #[inline(always)]
    pub unsafe fn plan(&mut self, entry: &Entry, words: &[Word]) -> Option<Plan> {
        let word = |index: u8| words.get(usize::from(index)).copied();
        let is_offset = |index| word(index).is_some_and(|pointer| pointer < LOWEST_ADDRESS);
        let copying = |pointer: u8, bytes: Word| {
            let copied = (word(pointer)? != 0).then_some(Copied { pointer: pointer.into(), bytes: bytes as usize });
            (copied.is_none() || bytes <= COPIED_BYTES as Word).then_some(Plan { copied, ..Plan::default() })
        };
        let plain_if = |condition: bool| condition.then(Plan::default);
        match entry.deferral {
            Deferral::Never => None,
            Deferral::Always => plain_if(true),
            Deferral::Array => {
                let Data::Array { pointer, count, size } = entry.data else { return None };
                copying(pointer, count.map_or(Some(1), word)?.saturating_mul(size.into()))
            }
            Deferral::Bytes { size, pointer } => copying(pointer, word(size)?),
            Deferral::Offset(pointer) => plain_if(is_offset(pointer)),
            Deferral::Draw(indices) => plain_if(!self.has_client_arrays && indices.is_none_or(is_offset)),
            Deferral::BindBuffer => plain_if(word(0)? as u32 != gl::PIXEL_UNPACK_BUFFER),
            Deferral::DrawBuffer => plain_if(!may_be_front(word(0)? as u32)),
            Deferral::DrawBuffers => {
                let (count, names) = (word(0)?, std::ptr::with_exposed_provenance::<u32>(word(1)? as usize));
                let plan = copying(1, count.saturating_mul(size_of::<u32>() as Word))?;
                // SAFETY: the caller vouches for `count` names, which the plan has found to be few.
                let name = |index| unsafe { names.add(index).read_unaligned() };
                (!names.is_null() && !(0..count as usize).map(name).any(may_be_front)).then_some(plan)
            }
            Deferral::SubImage => {
                copying(8, image_bytes([word(4)?, word(5)?], [word(6)?, word(7)?], self.plain_rows?)?)
            }
            Deferral::Viewport => {
                let size = [word(2)? as u32, word(3)? as u32];
                plain_if(self.window.is_none_or(|window| window == size))
            }
            Deferral::Flush => self.window.is_none().then_some(Plan { is_urgent: true, ..Plan::default() }),
            Deferral::Fence => {
                let is_valid = [word(0)?, word(1)?] == [gl::SYNC_GPU_COMMANDS_COMPLETE.into(), 0];
                let name = is_valid.then(|| self.syncs.pop())??;
                Some(Plan { copied: None, is_urgent: true, answer: name.into() })
            }
        }
    }
}

/// Choosing a front buffer may call the window system, which only the program's thread can.
fn may_be_front(buffer: u32) -> bool {
    matches!(buffer, gl::FRONT | gl::FRONT_LEFT | gl::LEFT | gl::FRONT_AND_BACK)
}

/// The bytes of an image in one of the common formats.
#[inline]
fn image_bytes([width, height]: [Word; 2], [format, ty]: [Word; 2], alignment: u32) -> Option<Word> {
    let pixel = match (format as u32, ty as u32) {
        (gl::RGBA | gl::BGRA, gl::UNSIGNED_BYTE | gl::UNSIGNED_INT_8_8_8_8_REV) => 4,
        (gl::RGB, gl::UNSIGNED_BYTE) => 3,
        (gl::RG | gl::LUMINANCE_ALPHA, gl::UNSIGNED_BYTE) => 2,
        (gl::RED | gl::ALPHA | gl::LUMINANCE, gl::UNSIGNED_BYTE) => 1,
        _ => return None,
    };
    let [width, height] = [u16::try_from(width).ok()?, u16::try_from(height).ok()?].map(Word::from);
    let row = width * pixel;
    Some(height.checked_sub(1)? * row.next_multiple_of(alignment.into()) + row)
}
