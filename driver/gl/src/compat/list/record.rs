//! Keeps a command for later: its arguments, and a copy of the memory that they point at.

use zerocopy::IntoBytes;

use super::{Operation, append, offset_bytes};
use crate::buffer::{self, Target};
use crate::compat::evaluator;
use crate::entry::{self, Data, ENTRIES, Word, gate};
use crate::pixel::Client;
use crate::pixel::memory::{Memory, Placement};
use crate::pixel::store::Store;
use crate::pixel::{InternalFormat, blocks};
use crate::prelude::*;
use crate::texture::ImageTarget;

pub struct Command {
    entry: usize,
    /// Its pointer, if it has one, points into `_data`.
    words: Box<[Word]>,
    _data: Box<[u64]>,
    /// How the data was laid out when it was copied, if there is any.
    store: Option<Store>,
}

impl Command {
    pub fn name(&self) -> &'static str {
        ENTRIES[self.entry].name
    }

    pub fn run(&self, ctx: &mut Context) -> Result {
        // SAFETY: these were the arguments of a call, and its pointer now leads to a copy of all that it reads.
        let run = |ctx: &mut Context| unsafe { entry::run(ctx, self.entry, &self.words) }.map(drop);
        let Some(store) = self.store else { return run(ctx) };
        let (store, bound) =
            (std::mem::replace(&mut ctx.pixels.unpack, store), buffer::binding(ctx, Target::PixelUnpack));
        buffer::set_binding(ctx, Target::PixelUnpack, None);
        let result = run(ctx);
        buffer::set_binding(ctx, Target::PixelUnpack, bound);
        ctx.pixels.unpack = store;
        result
    }
}

/// How many values a `pname` has.
fn values_of(name: u32) -> usize {
    match name {
        gl::AMBIENT | gl::DIFFUSE | gl::SPECULAR | gl::EMISSION | gl::AMBIENT_AND_DIFFUSE | gl::POSITION => 4,
        gl::LIGHT_MODEL_AMBIENT | gl::FOG_COLOR | gl::TEXTURE_ENV_COLOR | gl::OBJECT_PLANE | gl::EYE_PLANE => 4,
        gl::TEXTURE_BORDER_COLOR | gl::TEXTURE_SWIZZLE_RGBA | gl::PATCH_DEFAULT_OUTER_LEVEL => 4,
        gl::SPOT_DIRECTION | gl::COLOR_INDEXES | gl::POINT_DISTANCE_ATTENUATION => 3,
        gl::PATCH_DEFAULT_INNER_LEVEL => 2,
        _ => 1,
    }
}

/// A count, of which a negative one reads nothing: the command fails on it each time that it runs.
fn count(word: Word) -> usize {
    (word as i32).max(0) as usize
}

/// The bytes that a command reads, where its arguments do not simply say.
fn opaque_bytes(ctx: &Context, name: &str, words: &[Word]) -> Option<usize> {
    let element = if name.ends_with('d') { size_of::<f64>() } else { size_of::<f32>() };
    let reach = |stride, order| count(stride) * count(order).saturating_sub(1);
    let points = |reach: usize| evaluator::components(words[0] as u32).map_or(0, |last| (reach + last) * element);
    Some(match name {
        "glCallLists" => count(words[0]) * offset_bytes(ctx, words[1] as u32).unwrap_or(0),
        "glMap1f" | "glMap1d" => points(reach(words[3], words[4])),
        "glMap2f" | "glMap2d" => points(reach(words[3], words[4]) + reach(words[7], words[8])),
        _ if name.starts_with("glClearBuffer") => 4 * if words[0] as u32 == gl::COLOR { 4 } else { 1 },
        _ => return None,
    })
}

/// The bytes of a command's pixels, which may be in the unpack buffer. `None` if it has none.
fn pixel_bytes(ctx: &Context, name: &str, words: &[Word]) -> Option<usize> {
    let dimensions = name.chars().find_map(|letter| letter.to_digit(10)).map_or(2, |digit| digit as usize);
    let before_pointer = |back: usize| words[words.len() - 1 - back];
    let bitmap = (gl::COLOR_INDEX, gl::BITMAP);
    let (sides, (format, ty)) = match name {
        "glPolygonStipple" => (&[32, 32][..], bitmap),
        "glBitmap" => (words, bitmap),
        "glPixelMapusv" => return Some(count(words[1]) * size_of::<u16>()),
        "glPixelMapfv" | "glPixelMapuiv" => return Some(count(words[1]) * size_of::<u32>()),
        _ if name.starts_with("glCompressedTex") => {
            let (first_side, format) =
                if name.contains("Sub") { (2 + dimensions, before_pointer(2)) } else { (3, words[2]) };
            let size =
                std::array::from_fn(|axis| if axis < dimensions { count(words[first_side + axis]) as u32 } else { 1 });
            let format = InternalFormat::named(format as u32).filter(|format| format.is_compressed());
            let at =
                format.and_then(|it| blocks::Placement::new(&ctx.pixels.unpack, it.natural, size, dimensions).ok());
            return Some(at.filter(|at| at.length() <= count(before_pointer(1))).map_or(0, |at| at.end()));
        }
        _ => {
            let first_side = [("glDrawPixels", 0), ("glTexImage", 3), ("glTexSubImage", 2 + dimensions)];
            let (_, first_side) = first_side.into_iter().find(|(prefix, _)| name.starts_with(prefix))?;
            (&words[first_side..], (before_pointer(2) as u32, before_pointer(1) as u32))
        }
    };
    let size = std::array::from_fn(|axis| if axis < dimensions { count(sides[axis]) as u32 } else { 1 });
    let placement =
        Client::parse(ctx, format, ty).and_then(|client| Placement::new(&ctx.pixels.unpack, client, size, dimensions));
    Some(placement.map_or(0, |placement| placement.end()))
}

/// `None` for a command that no list keeps: one on a proxy, or whose memory cannot be told.
fn keep(ctx: &mut Context, entry: usize, words: &[Word]) -> Result<Option<Command>> {
    let (name, word) = (ENTRIES[entry].name, |index: u8| words[usize::from(index)]);
    let (pointer, bytes) = match ENTRIES[entry].data {
        Data::None => return Ok(Some(Command { entry, words: words.into(), _data: Box::default(), store: None })),
        Data::Array { pointer, count: times, size } => {
            (pointer, Some(times.map_or(1, |it| count(word(it))) * usize::from(size)))
        }
        Data::Named { pointer, name, size } => (pointer, Some(values_of(word(name) as u32) * usize::from(size))),
        Data::Opaque { pointer } => (pointer, opaque_bytes(ctx, name, words)),
    };
    // SAFETY: the application passed this pointer to a command that reads so many bytes.
    let address = unsafe { In::new(word(pointer) as usize) };
    let is_proxy = |target| ctx.parse::<ImageTarget>(target).is_ok_and(|target| target.is_proxy);
    let (bytes, store) = match (pixel_bytes(ctx, name, words), bytes) {
        (Some(_), _) if name.contains("TexImage") && is_proxy(words[0] as u32) => return Ok(None),
        (Some(length), _) => {
            let bytes = Memory::source(ctx, address, length, 1)?.map(|memory| memory.read(ctx, 0, length));
            (bytes.transpose()?.unwrap_or_default(), Some(ctx.pixels.unpack))
        }
        (None, Some(length)) => (address.slice(length)?.into(), None),
        (None, None) => return Ok(None),
    };
    let mut data = vec![0_u64; bytes.len().div_ceil(size_of::<u64>())].into_boxed_slice();
    data.as_mut_bytes()[..bytes.len()].copy_from_slice(&bytes);
    let mut words = Box::<[Word]>::from(words);
    words[usize::from(pointer)] = if bytes.is_empty() { 0 } else { data.as_ptr().expose_provenance() as Word };
    Ok(Some(Command { entry, words, _data: data, store }))
}

/// Whether all that a command does is to begin and end primitives and set attributes.
fn is_geometry(entry: &entry::Entry) -> bool {
    let starts = |prefixes: &[&str]| prefixes.iter().any(|prefix| entry.name.starts_with(prefix));
    let is_attribute =
        !entry.is_gated_by(gate::IN_PRIMITIVE) && !starts(&["glMaterial", "glCallList", "glEval", "glPrimitive"]);
    is_attribute
        || entry.name == "glBegin"
        || starts(&["glRect", "glDrawArrays", "glDrawElements", "glDrawRangeElements", "glMultiDraw"])
}

/// Adds a command to the open list. Returns whether it must run at once as well.
///
/// # Safety
/// `words` are the arguments of a call to the command.
pub unsafe fn record(ctx: &mut Context, index: usize, words: &[Word]) -> Result<bool> {
    let entry = &ENTRIES[index];
    require(!entry.name.contains("Instanced"), InvalidOperation("a display list cannot hold an instanced draw"))?;
    require(!entry.name.contains("Indirect"), InvalidOperation("a display list cannot hold an indirect command"))?;
    let result = if is_geometry(entry) {
        ctx.compat.lists.is_capturing = true;
        // SAFETY: passed on to the caller.
        let result = unsafe { entry.run(ctx, words) };
        ctx.compat.lists.is_capturing = false;
        result.map(drop)
    } else {
        let Some(command) = keep(ctx, index, words).transpose() else { return Ok(true) };
        command.map(|command| append(ctx, Operation::Command(Box::new(command))))
    };
    if let Err(error) = result {
        append(ctx, Operation::Error(entry.name, error));
    }
    Ok(super::also_executes(ctx))
}
