//! What the program's thread knows of a context while the dispatch thread has it.
//!
//! The shadow is taken when deferring begins, and deferred calls keep it up. It foresees no errors, so a call whose
//! failure would matter to it is not deferred. In particular no deferred call makes a draw read the program's memory.

use crate::api::{Word, bits, gate};
use crate::commands::sync;
use crate::emit::prelude::*;
use crate::state::buffer::{self, Target};
use crate::state::enable::Capability;
use crate::state::pixel::store::Store;
use crate::state::sync::Promised;
use crate::state::{framebuffer, texture};

/// A vertex array object.
#[derive(Clone, Copy, Default)]
pub struct Array {
    /// If not, the rest means nothing.
    is_known: bool,
    /// Whether its name is in [`Shadow::stale`].
    is_stale: bool,
    /// Whether an enabled array may be in the program's memory.
    pub reads_client: bool,
    /// A bit for each attribute, and each binding, that may point there.
    pub client: u32,
    /// The name of its element buffer.
    pub indices: u32,
}

impl Array {
    fn of(state: &GlState, name: u32) -> Self {
        let object = if name == 0 { Some(state.vertices.default.clone()) } else { state.vertices.names.get(name) };
        let Some(object) = object else { return Self::default() };
        let array = object.borrow();
        let arrays = array.arrays();
        let mut summary = Self { is_known: true, indices: name_of(&arrays.indices), ..Self::default() };
        if state.vertices.has_had_client_arrays {
            let is_client = |at: usize| arrays.bindings[at].buffer.is_none() && arrays.bindings[at].offset != 0;
            let reads_client = |at: usize| is_client(arrays.attributes[at].binding.into());
            summary.reads_client = bits(arrays.enabled).any(reads_client);
            let all = 0..arrays.bindings.len();
            summary.client = all.map(|at| u32::from(is_client(at) || reads_client(at)) << at).sum();
        }
        summary
    }
}

/// The names at the binding points that decide whether a pointer is an offset.
#[derive(Default)]
pub struct Buffers {
    pub array: u32,
    pub pack: u32,
    pub unpack: u32,
    pub indirect: u32,
    /// `None` if the context has no such binding point.
    pub query: Option<u32>,
}

/// The answers of `glGetIntegerv` that programs ask for in every frame. Each is `None` once a call that may have failed
/// has changed it.
#[derive(Default)]
pub struct Answers {
    pub program: Option<u32>,
    pub framebuffer: Option<u32>,
    pub active_texture: Option<u32>,
    pub array_buffer: Option<u32>,
}

/// The window that is drawn to, if the window system wants to hear of viewports and flushes.
pub struct Window {
    /// The sizes of viewport that tell it nothing new.
    pub known_sizes: [[u32; 2]; 2],
    pub is_bound: bool,
    pub may_draw_to_front: bool,
}

#[derive(Default)]
pub struct Shadow {
    /// By name.
    arrays: Vec<Array>,
    /// The arrays that calls on the program's thread may have changed. Only the bound one changes without being here.
    stale: Vec<u32>,
    /// The bound array's name, and a copy of it.
    array_name: u32,
    pub array: Array,
    pub buffers: Buffers,
    pub unpack: Store,
    pub answers: Answers,
    pub window: Option<Window>,
    /// Between `glBegin` and `glEnd`, the calls that the shadow follows would fail.
    pub may_be_in_primitive: bool,
    pub may_call_lists: bool,
    /// Whether other processes may rely on a flush.
    pub is_sharing: bool,
    pub has_callback: bool,
    /// Whether only generated names can be bound.
    pub is_core: bool,
    pub texture_units: u32,
    texture_size: u32,
    pub syncs: Promised,
}

impl Shadow {
    /// Takes the context's state. Gives `false` if its calls must run on the program's thread.
    pub fn follow(&mut self, ctx: &mut Context) -> bool {
        let debug = &ctx.state.debug;
        self.has_callback = debug.output && debug.has_callback();
        if self.has_callback && ctx.state.enabled(Capability::DebugSynchronous)
            || ctx.state.open_gates & gate::COMPILING != 0
            || ctx.state.device.inbox.is_lost()
        {
            return false;
        }
        ctx.lock();
        self.syncs = sync::promise(&mut ctx.state);
        self.follow_arrays(&ctx.state);
        self.follow_bindings(&ctx.state);
        ctx.unlock_uncounted();
        true
    }

    fn follow_arrays(&mut self, state: &GlState) {
        self.leave_array(state);
        for name in self.stale.drain(..) {
            self.arrays[name as usize] = Array::of(state, name);
        }
        self.array_name = state.vertices.bound.name();
        self.array = self.arrays[self.array_name as usize];
    }

    fn follow_bindings(&mut self, state: &GlState) {
        let bound = |target| name_of(&buffer::binding(state, target));
        self.buffers = Buffers {
            array: bound(Target::Array),
            pack: bound(Target::PixelPack),
            unpack: bound(Target::PixelUnpack),
            indirect: bound(Target::DrawIndirect),
            query: state.has(ext::ARB_query_buffer_object).then(|| bound(Target::Query)),
        };
        self.answers = Answers {
            program: Some(name_of(&state.programs.current)),
            framebuffer: Some(state.framebuffers.draw.name()),
            active_texture: Some(gl::TEXTURE0 + state.textures.active as u32),
            array_buffer: Some(self.buffers.array),
        };
        self.window = state.draw_window.as_ref().map(Object::borrow).and_then(|window| {
            Some(Window {
                known_sizes: [window.owned_size()?, window.probed],
                is_bound: state.framebuffers.draw.name() == 0,
                may_draw_to_front: !window.visual.double_buffered || framebuffer::draws_to_front(&state.framebuffers),
            })
        });
        self.unpack = state.pixels.unpack;
        self.may_be_in_primitive = state.open_gates & gate::IN_PRIMITIVE != 0;
        self.may_call_lists = !state.shared.lists_need_caller.get();
        self.is_sharing = state.device.is_sharing();
        self.is_core = state.has(CORE);
        (self.texture_units, self.texture_size) = (texture::unit_count(state) as u32, state.limits().texture_size);
    }

    /// For a call on the program's thread that may bind another array.
    #[inline]
    pub fn leave_array(&mut self, state: &GlState) {
        let name = state.vertices.bound.name();
        if self.arrays.len() <= name as usize {
            self.arrays.resize(name as usize + 1, Array::default());
        }
        self.doubt_array(name);
    }

    /// For a call that may change or delete the array of this name, in a way that the shadow does not follow.
    #[inline]
    pub fn doubt_array(&mut self, name: u32) {
        if let Some(array) = self.arrays.get_mut(name as usize).filter(|array| !array.is_stale) {
            (array.is_stale, array.is_known) = (true, false);
            self.stale.push(name);
        }
    }

    #[inline]
    pub fn known_array(&self, name: u32) -> Option<Array> {
        self.arrays.get(name as usize).copied().filter(|array| array.is_known)
    }

    pub fn array_name(&self) -> u32 {
        self.array_name
    }

    #[inline]
    pub fn bind_array(&mut self, name: u32) -> bool {
        self.known_array(name).map(|array| (self.array_name, self.array) = (name, array)).is_some()
    }

    #[inline]
    pub fn set_indices(&mut self, array: u32, buffer: u32) -> bool {
        let Some(known) = self.arrays.get_mut(array as usize).filter(|array| array.is_known) else { return false };
        known.indices = buffer;
        if array == self.array_name {
            self.array.indices = buffer;
        }
        true
    }

    #[inline]
    pub fn bind_buffer(&mut self, target: u32, name: u32) {
        match target {
            gl::ELEMENT_ARRAY_BUFFER => _ = self.set_indices(self.array_name, name),
            gl::ARRAY_BUFFER => {
                self.buffers.array = name;
                self.answers.array_buffer = self.answers.array_buffer.and((!self.is_core).then_some(name));
            }
            gl::PIXEL_PACK_BUFFER => self.buffers.pack = name,
            gl::PIXEL_UNPACK_BUFFER => self.buffers.unpack = name,
            gl::DRAW_INDIRECT_BUFFER => self.buffers.indirect = name,
            gl::QUERY_BUFFER => self.buffers.query = self.buffers.query.and(Some(name)),
            _ => {}
        }
    }

    /// Whether deleting this buffer could change a binding that the shadow has.
    pub fn has_bound(&self, name: u32) -> bool {
        let Buffers { array, pack, unpack, indirect, query } = self.buffers;
        name != 0 && [array, pack, unpack, indirect, query.unwrap_or(0), self.array.indices].contains(&name)
    }

    /// Follows `glPixelStorei`, or gives `false`.
    pub fn store(&mut self, name: u32, value: Word) -> bool {
        let field = match name {
            gl::UNPACK_ALIGNMENT if matches!(value, 1 | 2 | 4 | 8) => &mut self.unpack.alignment,
            gl::UNPACK_ROW_LENGTH => &mut self.unpack.row_length,
            gl::UNPACK_SKIP_PIXELS => &mut self.unpack.skip_pixels,
            gl::UNPACK_SKIP_ROWS => &mut self.unpack.skip_rows,
            _ => {
                return matches!(
                    name,
                    gl::PACK_ALIGNMENT | gl::PACK_ROW_LENGTH | gl::PACK_SKIP_PIXELS | gl::PACK_SKIP_ROWS
                );
            }
        };
        u32::try_from(value).map(|value| *field = value).is_ok()
    }

    /// For a display list or `glPopAttrib`, which may change any state but that of the client.
    #[inline]
    pub fn forget_server_state(&mut self) {
        self.answers = Answers::default();
        if let Some(window) = &mut self.window {
            window.may_draw_to_front = true;
        }
    }

    /// What `glGetIntegerv` would give, if that is sure.
    pub fn answer(&self, name: u32) -> Option<u32> {
        // It is forgotten at a display list, which may have left a primitive open.
        let active_texture = self.answers.active_texture.filter(|_| !self.may_be_in_primitive)?;
        match name {
            gl::ACTIVE_TEXTURE => Some(active_texture),
            gl::CURRENT_PROGRAM => self.answers.program,
            gl::FRAMEBUFFER_BINDING => self.answers.framebuffer,
            gl::ARRAY_BUFFER_BINDING => self.answers.array_buffer,
            gl::VERTEX_ARRAY_BINDING => Some(self.array_name),
            gl::UNPACK_ALIGNMENT => Some(self.unpack.alignment),
            gl::UNPACK_ROW_LENGTH => Some(self.unpack.row_length),
            gl::MAX_TEXTURE_SIZE => Some(self.texture_size),
            _ => None,
        }
    }
}
