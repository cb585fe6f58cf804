//! Which calls can run later without the program being able to tell.

use std::borrow::Cow;

use super::batch::{Call, Copied};
use super::shadow::Shadow;
use crate::api::Word;
use crate::api::pointer::{Out, Text, slice};
use crate::api::value::{clear_values_of, values_of};
use crate::emit::prelude::*;
use crate::entry::data::Data;
use crate::state::pixel::store::Store;
use crate::state::vertex::attribute;

/// A [`Deferral`] as a type, so that each is compiled to its own few instructions.
pub trait Rule {
    const DEFERRAL: Deferral;
}

/// What it takes to defer a command. `generator/classes.rs` gives each its own, and fields index its arguments.
#[derive(Clone, Copy)]
pub enum Deferral {
    /// It has no pointer.
    Always,
    /// Its one pointer's memory is copied.
    Copies(Data),
    /// Its pointer is null, or has `size` bytes.
    Bytes {
        size: u8,
        pointer: u8,
    },
    Text {
        length: u8,
        pointer: u8,
    },
    Arrays(Arrays),

    /// It must read no vertices from the program's memory.
    Draw,
    /// Likewise, and its indices are copied unless they are in a buffer. Their type comes just before their pointer.
    DrawElements {
        pointer: u8,
    },
    MultiDraw {
        is_indexed: bool,
        arrays: Arrays,
    },
    DrawIndirect {
        is_indexed: bool,
    },
    Begin,
    End,
    CallList,
    CallLists,
    PopAttributes,

    /// Its pointer must be an offset in the array buffer.
    Pointer(u8),
    /// Its first arguments are a vertex array and a buffer, which must not be zero.
    NamedPointer,
    BindArray,
    DeleteArrays,
    /// It is never deferred, and may bind another vertex array.
    PopClientAttributes,
    /// These must not bring a client array into use. `is_named` says that the first argument is the vertex array.
    EnableAttribute,
    Rebind {
        is_named: bool,
    },
    Enable,
    ElementBuffer,
    BindBuffer,
    DeleteBuffers,

    PixelStore,
    /// Its pixels must be in the unpack buffer.
    Unpack,
    /// Likewise, or they are copied.
    SubImage,
    CompressedSubImage,
    /// Its pixels must go to the pack buffer.
    Pack,
    /// Its answer must go to the query buffer.
    QueryResult,

    UseProgram,
    ActiveTexture,
    BindFramebuffer,
    DeleteFramebuffers,
    GetInteger,

    /// These must not need the window system.
    ChooseBuffer(u8),
    ChooseBuffers {
        count: u8,
    },
    Viewport,
    Flush,
    Fence,
}

/// Several arrays of one length: each one's pointer, and the size of its elements.
#[derive(Clone, Copy)]
pub struct Arrays {
    pub count: u8,
    pub arrays: &'static [(u8, usize)],
}

pub enum Outcome {
    /// The call is in the batch, or has been answered.
    Deferred,
    /// It is in the batch and has this answer, and the program or another context may now wait for its effects.
    Flushed(Word),
    /// It must run now, and the shadow be taken again before another call is deferred.
    Declined,
}

impl Deferral {
    /// # Safety
    /// `call` has the arguments of a command that has this rule.
    #[inline(always)]
    pub unsafe fn defer<const N: usize>(self, shadow: &mut Shadow, call: Call<N>) -> Outcome {
        let words: &[Word] = call.words;
        let (word, name) = (|index: u8| words[usize::from(index)], |index: u8| words[usize::from(index)] as u32);
        let elements =
            |pointer, count: Word, size: usize| Copied { pointer, bytes: count.saturating_mul(size as Word) };
        let (can_follow, array) = (!shadow.may_be_in_primitive, shadow.array);
        let reads_buffers = |is_indexed: bool| !array.reads_client && (!is_indexed || array.indices != 0);
        // SAFETY: each arm copies or reads only what the specification has the command read.
        let is_deferred = unsafe {
            match self {
                Self::Always => call.push(&[]),
                Self::Copies(data) => copied(data, words).is_some_and(|copied| call.push(&[copied])),
                Self::Bytes { size, pointer } => call.push(&[Copied { pointer, bytes: word(size) }]),
                Self::Text { length, pointer } => {
                    let text = Text::new(&words[usize::from(pointer)], word(length) as i32);
                    let terminator = Word::from((word(length) as i32) < 0);
                    text.bytes().is_ok_and(|it| call.push(&[Copied { pointer, bytes: it.len() as Word + terminator }]))
                }
                Self::Arrays(arrays) => arrays.push(call),

                Self::Draw => reads_buffers(false) && call.push(&[]),
                Self::DrawElements { .. } if reads_buffers(true) => call.push(&[]),
                Self::DrawElements { pointer } => {
                    let size =
                        index_bytes(name(pointer - 1)).filter(|_| reads_buffers(false) && is_address(word(pointer)));
                    size.is_some_and(|size| call.push(&[elements(pointer, word(pointer - 2), size)]))
                }
                Self::MultiDraw { is_indexed, arrays } => reads_buffers(is_indexed) && arrays.push(call),
                Self::DrawIndirect { is_indexed } => {
                    reads_buffers(is_indexed) && shadow.buffers.indirect != 0 && call.push(&[])
                }
                Self::Begin | Self::End => {
                    shadow.may_be_in_primitive = matches!(self, Self::Begin);
                    call.push(&[])
                }
                Self::CallList | Self::PopAttributes => {
                    shadow.forget_server_state();
                    (shadow.may_call_lists || matches!(self, Self::PopAttributes)) && call.push(&[])
                }
                Self::CallLists => {
                    shadow.forget_server_state();
                    let size = index_bytes(name(1)).filter(|_| shadow.may_call_lists);
                    size.is_some_and(|size| call.push(&[elements(2, word(0), size)]))
                }

                Self::Pointer(pointer) => (shadow.buffers.array != 0 || word(pointer) == 0) && call.push(&[]),
                Self::NamedPointer => {
                    name(1) != 0 && shadow.known_array(name(0)).is_some_and(|it| it.client == 0) && call.push(&[])
                }
                Self::BindArray => can_follow && shadow.bind_array(name(0)) && call.push(&[]),
                Self::DeleteArrays => names(words, 0).is_some_and(|names| {
                    let spares_bound = !names.contains(&shadow.array_name());
                    names.iter().for_each(|&name| shadow.doubt_array(name));
                    spares_bound && call.push(&[elements(1, word(0), size_of::<u32>())])
                }),
                Self::PopClientAttributes => false,
                Self::EnableAttribute => array.client.checked_shr(name(0)).unwrap_or(0) & 1 == 0 && call.push(&[]),
                Self::Rebind { is_named } => {
                    let array = if is_named { shadow.known_array(name(0)) } else { Some(array) };
                    array.is_some_and(|array| array.client == 0) && call.push(&[])
                }
                Self::Enable => {
                    !switches_on_messages(name(0))
                        && (array.client == 0 || array.client & switched_arrays(name(0)) == 0)
                        && call.push(&[])
                }
                Self::ElementBuffer => can_follow && shadow.set_indices(name(0), name(1)) && call.push(&[]),
                Self::BindBuffer if !can_follow => false,
                Self::BindBuffer => {
                    shadow.bind_buffer(name(0), name(1));
                    call.push(&[])
                }
                Self::DeleteBuffers => {
                    names(words, 0).is_some_and(|names| !names.iter().any(|&name| shadow.has_bound(name)))
                        && call.push(&[elements(1, word(0), size_of::<u32>())])
                }

                Self::PixelStore => can_follow && shadow.store(name(0), word(1)) && call.push(&[]),
                Self::Unpack | Self::SubImage | Self::CompressedSubImage if shadow.buffers.unpack != 0 => {
                    call.push(&[])
                }
                Self::Unpack => false,
                Self::SubImage | Self::CompressedSubImage if !is_address(word(8)) => false,
                Self::SubImage => image_bytes([word(4), word(5)], [name(6), name(7)], &shadow.unpack)
                    .is_some_and(|bytes| call.push(&[Copied { pointer: 8, bytes }])),
                Self::CompressedSubImage => {
                    shadow.unpack.is_plain() && call.push(&[Copied { pointer: 8, bytes: word(7) }])
                }
                Self::Pack => shadow.buffers.pack != 0 && call.push(&[]),
                Self::QueryResult => shadow.buffers.query.unwrap_or(0) != 0 && call.push(&[]),

                Self::UseProgram => {
                    shadow.answers.program.take_if(|program| *program != name(0));
                    call.push(&[])
                }
                Self::ActiveTexture => {
                    let is_valid = can_follow && name(0).wrapping_sub(gl::TEXTURE0) < shadow.texture_units;
                    shadow.answers.active_texture = shadow.answers.active_texture.and(is_valid.then_some(name(0)));
                    call.push(&[])
                }
                Self::BindFramebuffer => {
                    if name(0) != gl::READ_FRAMEBUFFER {
                        shadow.answers.framebuffer.take_if(|framebuffer| *framebuffer != name(1));
                        shadow.window.iter_mut().for_each(|window| window.is_bound = name(1) == 0);
                    }
                    call.push(&[])
                }
                Self::DeleteFramebuffers => {
                    shadow.answers.framebuffer = None;
                    shadow.window.iter_mut().for_each(|window| window.is_bound = true);
                    call.push(&[elements(1, word(0), size_of::<u32>())])
                }
                Self::GetInteger => {
                    let answer = shadow.answer(name(0)).filter(|&answer| answer <= i32::MAX as u32);
                    answer.map(|answer| Out::new(&words[1], 1).set(answer)).is_some()
                }

                Self::ChooseBuffer(buffer) => !may_be_front(name(buffer)) && call.push(&[]),
                Self::ChooseBuffers { count } => {
                    names(words, count).is_some_and(|names| !names.iter().copied().any(may_be_front))
                        && call.push(&[elements(count + 1, word(count), size_of::<u32>())])
                }
                Self::Viewport => {
                    let window =
                        shadow.window.as_ref().filter(|window| window.is_bound && [name(0), name(1)] == [0; 2]);
                    window.is_none_or(|window| window.known_sizes.contains(&[name(2), name(3)])) && call.push(&[])
                }
                Self::Flush | Self::Fence if shadow.is_sharing => false,
                Self::Flush => {
                    let may_show = shadow.window.as_ref().is_some_and(|window| window.may_draw_to_front);
                    return if !may_show && call.push(&[]) { Outcome::Flushed(0) } else { Outcome::Declined };
                }
                Self::Fence => {
                    let is_valid = can_follow && [name(0), name(1)] == [gl::SYNC_GPU_COMMANDS_COMPLETE, 0];
                    let sync = shadow.syncs.pop().filter(|_| is_valid && call.push(&[]));
                    return sync.map_or(Outcome::Declined, |sync| Outcome::Flushed(sync.into()));
                }
            }
        };
        if is_deferred { Outcome::Deferred } else { Outcome::Declined }
    }

    /// Notes which vertex arrays the shadow must look at again, for a call that is about to run on the program's thread.
    ///
    /// # Safety
    /// `words` are the arguments of a command that has this rule.
    #[inline(always)]
    pub unsafe fn before_running(self, shadow: &mut Shadow, state: &GlState, words: &[Word]) {
        match self {
            Self::BindArray | Self::PopClientAttributes => shadow.leave_array(state),
            Self::ElementBuffer | Self::NamedPointer | Self::Rebind { is_named: true } => {
                shadow.doubt_array(words[0] as u32)
            }
            Self::DeleteArrays => {
                // SAFETY: passed on to the caller.
                unsafe { names(words, 0) }.unwrap_or_default().iter().for_each(|&name| shadow.doubt_array(name))
            }
            _ => {}
        }
    }
}

impl Arrays {
    /// # Safety
    /// Unless one of the call's pointers is null, each has the count's elements.
    unsafe fn push<const N: usize>(self, call: Call<N>) -> bool {
        let count = call.words[usize::from(self.count)];
        let copy = |&(pointer, size): &(u8, usize)| Copied { pointer, bytes: count.saturating_mul(size as Word) };
        let copies: heapless::Vec<_, 3> = self.arrays.iter().map(copy).collect();
        // SAFETY: passed on to the caller.
        copies.iter().all(|copied| call.words[usize::from(copied.pointer)] != 0) && unsafe { call.push(&copies) }
    }
}

/// Whether a display list that has this call could do what no deferred call may.
pub fn needs_caller(command: &str, words: &[Word]) -> bool {
    match command {
        "glEnable" => switches_on_messages(words[0] as u32) || switched_arrays(words[0] as u32) != 0,
        "glDrawBuffer" | "glReadBuffer" => may_be_front(words[0] as u32),
        _ => matches!(command, "glDrawBuffers" | "glViewport"),
    }
}

#[inline(always)]
fn copied(data: Data, words: &[Word]) -> Option<Copied> {
    let word = |index: u8| words[usize::from(index)];
    let (pointer, count, size) = match data {
        Data::Array { pointer, count, size } => (pointer, count.map_or(1, word), size),
        Data::Named { pointer, name, size } => (pointer, values_of(word(name) as u32) as Word, size),
        Data::ClearValue { pointer, buffer } => (pointer, clear_values_of(word(buffer) as u32) as Word, 4),
        _ => return None,
    };
    Some(Copied { pointer, bytes: count.saturating_mul(size.into()) })
}

/// # Safety
/// The argument after `count` points at that many names.
unsafe fn names(words: &[Word], count: u8) -> Option<Cow<'_, [u32]>> {
    // SAFETY: passed on to the caller.
    unsafe { slice(&words[usize::from(count) + 1], words[usize::from(count)], 1) }.ok()
}

/// No system maps memory this low. What a program means by such a pointer is left for the command to find.
#[inline]
fn is_address(pointer: Word) -> bool {
    pointer >= 64 << 10
}

#[inline]
fn index_bytes(ty: u32) -> Option<usize> {
    match ty {
        gl::UNSIGNED_BYTE => Some(1),
        gl::UNSIGNED_SHORT => Some(2),
        gl::UNSIGNED_INT => Some(4),
        _ => None,
    }
}

#[inline]
fn switches_on_messages(capability: u32) -> bool {
    matches!(capability, gl::DEBUG_OUTPUT | gl::DEBUG_OUTPUT_SYNCHRONOUS)
}

/// A bit for each attribute whose array a capability may switch.
fn switched_arrays(capability: u32) -> u32 {
    match capability {
        gl::VERTEX_ARRAY => 1 << attribute::POSITION,
        gl::NORMAL_ARRAY => 1 << attribute::NORMAL,
        gl::COLOR_ARRAY => 1 << attribute::COLOR,
        gl::SECONDARY_COLOR_ARRAY => 1 << attribute::SECONDARY_COLOR,
        gl::FOG_COORD_ARRAY => 1 << attribute::FOG,
        gl::INDEX_ARRAY => 1 << attribute::INDEX,
        gl::EDGE_FLAG_ARRAY => 1 << attribute::EDGE_FLAG,
        gl::TEXTURE_COORD_ARRAY => u32::MAX << attribute::TEXTURE,
        _ => 0,
    }
}

/// Choosing a front buffer may call the window system, which only the program's thread can.
fn may_be_front(buffer: u32) -> bool {
    matches!(buffer, gl::FRONT | gl::FRONT_LEFT | gl::LEFT | gl::FRONT_AND_BACK)
}

/// The bytes of an image in one of the common formats, if they start at its pointer.
#[inline]
fn image_bytes([width, height]: [Word; 2], [format, ty]: [u32; 2], store: &Store) -> Option<Word> {
    let components = match format {
        gl::RGBA | gl::BGRA => 4,
        gl::RGB | gl::BGR => 3,
        gl::RG | gl::LUMINANCE_ALPHA => 2,
        gl::RED | gl::ALPHA | gl::LUMINANCE => 1,
        _ => return None,
    };
    let pixel = match (ty, components) {
        (gl::UNSIGNED_BYTE, _) | (gl::UNSIGNED_INT_8_8_8_8_REV, 4) => components,
        (gl::UNSIGNED_SHORT | gl::HALF_FLOAT, _) => 2 * components,
        (gl::FLOAT, _) => 4 * components,
        _ => return None,
    };
    let [width, height] = [u16::try_from(width).ok()?, u16::try_from(height).ok()?].map(Word::from);
    let row_length = if store.row_length == 0 { width } else { store.row_length.into() };
    let stride = (row_length * pixel).next_multiple_of(store.alignment.into());
    let rows_before_last = height.checked_sub(1).filter(|_| width != 0 && store.skip_pixels | store.skip_rows == 0)?;
    Some(rows_before_last * stride + width * pixel)
}
