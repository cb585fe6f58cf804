//! Vertex array objects. [`current`] has the values that stand in for disabled arrays,
//! and [`feed`] turns both into the pipe's layouts and buffers.

pub mod convert;
pub mod current;
mod elements;
pub mod feed;
pub mod packing;
pub mod stream;

use mgpipe_core::limits::VERTEX_ATTRIBUTES;
use mgpipe_core::state::{VertexFormat, VertexMode, VertexType};

use crate::state::buffer::storage::Buffer;
use crate::state::convert::FromGl;
use crate::state::prelude::*;

/// The generic attributes come first. Each conventional one is also the location of its built-in shader input.
pub mod attribute {
    /// `GL_MAX_VERTEX_ATTRIBS`.
    pub const GENERIC: usize = 16;
    /// Only an array: it feeds location 0 unless generic array 0 does.
    pub const POSITION: usize = 16;
    pub const NORMAL: usize = 17;
    pub const COLOR: usize = 18;
    pub const SECONDARY_COLOR: usize = 19;
    pub const FOG: usize = 20;
    /// OpenGL ES 1 has this in place of a fog coordinate.
    pub const POINT_SIZE: usize = FOG;
    pub const INDEX: usize = 21;
    pub const EDGE_FLAG: usize = 22;
    /// The first of eight.
    pub const TEXTURE: usize = 24;
}

gl_enum! {
    impl VertexType ("unknown component type") {
        I8 = BYTE, U8 = UNSIGNED_BYTE, I16 = SHORT, U16 = UNSIGNED_SHORT, F32 = FLOAT,
        I32 = INT if NOT_ES_2, U32 = UNSIGNED_INT if NOT_ES_2, F16 = HALF_FLOAT if NOT_ES_2, F64 = DOUBLE if DESKTOP,
        Fixed = FIXED if ES.or(GL_4_1).or(ext::ARB_ES2_compatibility),
        I2_10_10_10 = INT_2_10_10_10_REV if NOT_ES_2, U2_10_10_10 = UNSIGNED_INT_2_10_10_10_REV if NOT_ES_2,
        F10_11_11 = UNSIGNED_INT_10F_11F_11F_REV if ext::ARB_vertex_type_10f_11f_11f_rev,
    }
}

pub const fn floats(count: u8) -> VertexFormat {
    VertexFormat { component: VertexType::F32, count, mode: VertexMode::Converted, bgra: false }
}

#[derive(Clone, Copy, PartialEq)]
pub struct Attribute {
    pub format: VertexFormat,
    /// The flags, the stride and the pointer as they were given, for queries.
    pub normalized: bool,
    pub long: bool,
    pub given_stride: u32,
    pub given_pointer: usize,
    pub relative_offset: u16,
    pub binding: u8,
}

#[derive(Clone, PartialEq)]
pub struct Binding {
    pub buffer: Option<Object<Buffer>>,
    /// With no buffer, an address in the application's memory.
    pub offset: usize,
    pub stride: u32,
    pub divisor: u32,
}

/// All that `glPushClientAttrib` saves of a vertex array.
#[derive(Clone)]
pub struct Arrays {
    pub enabled: u32,
    pub indices: Option<Object<Buffer>>,
    pub attributes: [Attribute; VERTEX_ATTRIBUTES],
    pub bindings: [Binding; VERTEX_ATTRIBUTES],
}

impl Default for Arrays {
    fn default() -> Self {
        let attribute = |index| {
            let format = match index {
                attribute::NORMAL | attribute::SECONDARY_COLOR => floats(3),
                attribute::FOG | attribute::INDEX => floats(1),
                attribute::EDGE_FLAG => VertexFormat { component: VertexType::U8, ..floats(1) },
                _ => floats(4),
            };
            Attribute {
                format,
                normalized: false,
                long: false,
                given_stride: 0,
                given_pointer: 0,
                relative_offset: 0,
                binding: index as u8,
            }
        };
        let bindings = std::array::from_fn(|_| Binding { buffer: None, offset: 0, stride: 16, divisor: 0 });
        Self { enabled: 0, indices: None, attributes: std::array::from_fn(attribute), bindings }
    }
}

impl Arrays {
    pub fn binding_of(&self, attribute: usize) -> &Binding {
        &self.bindings[usize::from(self.attributes[attribute].binding)]
    }

    /// Takes a deleted buffer out.
    pub fn unbind(&mut self, buffer: &Object<Buffer>) {
        self.indices.take_if(|bound| bound == buffer);
        for binding in &mut self.bindings {
            // Its offset must not pass for an address.
            if binding.buffer.take_if(|bound| bound == buffer).is_some() {
                binding.offset = 0;
            }
        }
    }

    /// The enabled array that feeds a shader's location.
    pub fn source_of(&self, location: usize) -> Option<usize> {
        let is_enabled = |index: &usize| self.enabled >> index & 1 != 0;
        Some(location).filter(is_enabled).or_else(|| (location == 0).then_some(attribute::POSITION).filter(is_enabled))
    }
}

/// What a draw reads comes first, so that it shares cache lines with the reference count.
#[derive(Default)]
#[repr(C)]
pub struct VertexArray {
    pub resolved: feed::Resolved,
    pub arrays: Arrays,
    /// Rises at each change, but for that of a client array's address.
    revision: u64,
}

impl VertexArray {
    pub fn arrays(&self) -> &Arrays {
        &self.arrays
    }

    /// Each draw looks its indices up afresh.
    pub fn set_indices(&mut self, buffer: Option<Object<Buffer>>) {
        self.resolved.indices.clone_from(&buffer);
        self.arrays.indices = buffer;
    }

    #[inline]
    pub fn indices(&self) -> Option<&Object<Buffer>> {
        self.resolved.indices.as_ref().or(self.arrays.indices.as_ref())
    }

    /// Whoever changes the bound array also marks [`Dirty::VERTICES`].
    pub fn arrays_mut(&mut self) -> &mut Arrays {
        self.resolved.forget();
        self.revision += 1;
        &mut self.arrays
    }

    /// Moves a client array to another address, if nothing else about it is to change. Says whether it did.
    #[inline]
    pub fn move_client_array(&mut self, index: usize, wanted: &Attribute, stride: u32) -> bool {
        let (attribute, binding) = (&mut self.arrays.attributes[index], &mut self.arrays.bindings[index]);
        let is_alike = Attribute { given_pointer: wanted.given_pointer, ..*attribute } == *wanted
            && binding.buffer.is_none()
            && binding.offset != 0
            && binding.stride == stride;
        if is_alike {
            (attribute.given_pointer, binding.offset) = (wanted.given_pointer, wanted.given_pointer);
            self.resolved.conditions = None;
        }
        is_alike
    }
}

pub struct State {
    pub names: Names<VertexArray>,
    pub bound: Object<VertexArray>,
    pub default: Object<VertexArray>,
    pub current: current::Current,
    pub feed: feed::Feed,
    /// Whether any array has ever pointed at the program's memory.
    pub has_had_client_arrays: bool,
}

impl State {
    pub fn new(features: Features) -> Self {
        let default = Object::new(0, VertexArray::default());
        let (names, mut current, feed): (_, current::Current, _) = Default::default();
        if features.meets(ext::OES_point_size_array) {
            current.bits[attribute::POINT_SIZE][0] = 1_f32.to_bits();
        }
        Self { names, bound: default.clone(), default, current, feed, has_had_client_arrays: false }
    }
}

impl FromGl<u32> for Object<VertexArray> {
    fn from_gl(state: &GlState, name: u32) -> Result<Self> {
        let default = || (name == 0 && state.has(COMPAT)).then(|| state.vertices.default.clone());
        state.vertices.names.get(name).or_else(default).ok_or(InvalidOperation("no vertex array has this name"))
    }
}

/// Fails where the core profile has no vertex array bound.
#[inline]
pub fn require_array(state: &GlState) -> Result {
    require(state.vertices.bound.name() != 0 || state.api != Api::Core, InvalidOperation("no vertex array is bound"))
}
