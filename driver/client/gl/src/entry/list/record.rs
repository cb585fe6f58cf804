//! Keeps a command for later: its arguments, and a copy of the memory that they point at.

use zerocopy::IntoBytes;

use super::extent::{Extent, extents};
use crate::api::Word;
use crate::commands;
use crate::emit::prelude::*;
use crate::entry::data::Listing;
use crate::entry::{self, ENTRIES};
use crate::state::buffer::{self, Target};
use crate::state::compat::list::{Command, Operation};
use crate::state::pixel::memory::Memory;

impl Command {
    pub fn name(&self) -> &'static str {
        ENTRIES[self.entry].name
    }

    pub fn run(&self, ctx: &mut Context) -> Result {
        // SAFETY: these were the arguments of a call, and its pointer now leads to a copy of all that it reads.
        let run = |ctx: &mut Context| unsafe { entry::run(ctx, self.entry, &self.words) }.map(drop);
        let Some(store) = self.store else { return run(ctx) };
        let (store, bound) =
            (std::mem::replace(&mut ctx.state.pixels.unpack, store), buffer::binding(&ctx.state, Target::PixelUnpack));
        commands::buffer::set_binding(&mut ctx.state, Target::PixelUnpack, None);
        let result = run(ctx);
        commands::buffer::set_binding(&mut ctx.state, Target::PixelUnpack, bound);
        ctx.state.pixels.unpack = store;
        result
    }
}

/// `None` for a command that no list keeps: one on a proxy, or whose memory cannot be told.
///
/// # Safety
/// As for [`record`].
unsafe fn keep(ctx: &mut Context, entry: usize, words: &[Word]) -> Result<Option<Command>> {
    let Some(extents) = extents(&ctx.state, ENTRIES[entry].data, words) else { return Ok(None) };
    let (mut data, mut starts, mut store) = (Vec::<u64>::new(), Vec::new(), None);
    for Extent { pointer, bytes: length, is_pixels } in extents {
        // SAFETY: the program passed this pointer to a command that reads so many bytes, unless it is an offset.
        let address = unsafe { In::new(&words[pointer], if is_pixels { 0 } else { length }) };
        let bytes = if is_pixels {
            store = Some(ctx.state.pixels.unpack);
            // SAFETY: `length` is the extent of the call's pixels.
            let memory = unsafe { Memory::source(&ctx.state, address, length, 1) }?;
            memory.map(|memory| memory.read(ctx, 0, length)).transpose()?.unwrap_or_default()
        } else {
            address.slice(length)?.into()
        };
        let start = data.len();
        data.resize(start + bytes.len().div_ceil(size_of::<u64>()), 0);
        data[start..].as_mut_bytes()[..bytes.len()].copy_from_slice(&bytes);
        starts.push((pointer, (!bytes.is_empty()).then_some(start)));
    }
    let (data, mut words) = (data.into_boxed_slice(), Box::<[Word]>::from(words));
    for (pointer, start) in starts {
        words[pointer] = start.map_or(0, |start| data[start..].as_ptr().expose_provenance() as Word);
    }
    let sets_attributes = matches!(ENTRIES[entry].name, "glCallList" | "glCallLists" | "glPopAttrib");
    Ok(Some(Command { entry, words, _data: data, store, sets_attributes }))
}

/// Adds a command to the open list. Returns whether it must run at once as well.
///
/// # Safety
/// `words` are the arguments of a call to the command.
pub unsafe fn record(ctx: &mut Context, index: usize, words: &[Word]) -> Result<bool> {
    let entry = &ENTRIES[index];
    let result = match entry.listing {
        Listing::Instanced => return Err(InvalidOperation("a display list cannot hold an instanced draw")),
        Listing::Indirect => return Err(InvalidOperation("a display list cannot hold an indirect command")),
        Listing::Geometry => {
            ctx.state.compat.lists.is_capturing = true;
            // SAFETY: passed on to the caller.
            let result = unsafe { entry.run(ctx, words) };
            ctx.state.compat.lists.is_capturing = false;
            result.map(drop)
        }
        Listing::Command => {
            // SAFETY: passed on to the caller.
            let Some(command) = unsafe { keep(ctx, index, words) }.transpose() else { return Ok(true) };
            command.map(|command| ctx.state.compat.lists.append(Operation::Command(Box::new(command))))
        }
    };
    if let Err(error) = result {
        ctx.state.compat.lists.append(Operation::Error(entry.name, error));
    }
    Ok(ctx.state.compat.lists.also_executes())
}
