//! The arrays of the conventional attributes.

use mgpipe_core::state::VertexType::*;
use mgpipe_core::state::{IndexType, VertexFormat, VertexMode, VertexType};

use super::immediate::{self, coordinate_set};
use crate::commands::enable;
use crate::commands::vertex::pointer;
use crate::emit::compat::arrays::{fetch_enabled, for_each_run};
use crate::emit::prelude::*;
use crate::state::compat::arrays::set_from_arrays;
use crate::state::draw::Draw;
use crate::state::draw::indices::restart_index;
use crate::state::vertex::attribute;

/// One conventional array.
struct Row {
    attribute: usize,
    /// The names of its switch, size, type, stride, buffer and pointer; zero for those that it lacks.
    names: [u32; 6],
    sizes: &'static [i32],
    types: &'static [VertexType],
    mode: VertexMode,
}

const BGRA: i32 = gl::BGRA as i32;
const COORDINATE_TYPES: &[VertexType] = &[I16, I32, F16, F32, F64, I2_10_10_10, U2_10_10_10];
const COLOR_TYPES: &[VertexType] = &[I8, U8, I16, U16, I32, U32, F16, F32, F64, I2_10_10_10, U2_10_10_10];

/// What the first five of [`Row::names`] ask of a generic array.
const GENERIC_NAMES: [u32; 5] = [
    gl::VERTEX_ATTRIB_ARRAY_ENABLED,
    gl::VERTEX_ATTRIB_ARRAY_SIZE,
    gl::VERTEX_ATTRIB_ARRAY_TYPE,
    gl::VERTEX_ATTRIB_ARRAY_STRIDE,
    gl::VERTEX_ATTRIB_ARRAY_BUFFER_BINDING,
];

macro_rules! rows {
    ($($row:ident $attribute:ident $mode:ident $sizes:tt $types:expr => $($name:ident)*;)*) => {
        $(const $row: Row = Row {
            attribute: attribute::$attribute,
            names: [$(gl::$name),*],
            sizes: &$sizes,
            types: $types,
            mode: VertexMode::$mode,
        };)*
        const ROWS: &[Row] = &[$($row),*];
    };
}

rows! {
    POSITIONS POSITION Converted [2, 3, 4] COORDINATE_TYPES =>
        VERTEX_ARRAY VERTEX_ARRAY_SIZE VERTEX_ARRAY_TYPE VERTEX_ARRAY_STRIDE VERTEX_ARRAY_BUFFER_BINDING VERTEX_ARRAY_POINTER;
    COORDINATES TEXTURE Converted [1, 2, 3, 4] COORDINATE_TYPES =>
        TEXTURE_COORD_ARRAY TEXTURE_COORD_ARRAY_SIZE TEXTURE_COORD_ARRAY_TYPE TEXTURE_COORD_ARRAY_STRIDE
        TEXTURE_COORD_ARRAY_BUFFER_BINDING TEXTURE_COORD_ARRAY_POINTER;
    COLORS COLOR Normalized [3, 4, BGRA] COLOR_TYPES =>
        COLOR_ARRAY COLOR_ARRAY_SIZE COLOR_ARRAY_TYPE COLOR_ARRAY_STRIDE COLOR_ARRAY_BUFFER_BINDING COLOR_ARRAY_POINTER;
    NORMALS NORMAL Normalized [3, 4] &[I8, I16, I32, F16, F32, F64, I2_10_10_10, U2_10_10_10] =>
        NORMAL_ARRAY NONE NORMAL_ARRAY_TYPE NORMAL_ARRAY_STRIDE NORMAL_ARRAY_BUFFER_BINDING NORMAL_ARRAY_POINTER;
    SECONDARY_COLORS SECONDARY_COLOR Normalized [3, 4, BGRA] COLOR_TYPES =>
        SECONDARY_COLOR_ARRAY SECONDARY_COLOR_ARRAY_SIZE SECONDARY_COLOR_ARRAY_TYPE SECONDARY_COLOR_ARRAY_STRIDE
        SECONDARY_COLOR_ARRAY_BUFFER_BINDING SECONDARY_COLOR_ARRAY_POINTER;
    FOG FOG Converted [1] &[F16, F32, F64] =>
        FOG_COORD_ARRAY NONE FOG_COORD_ARRAY_TYPE FOG_COORD_ARRAY_STRIDE FOG_COORD_ARRAY_BUFFER_BINDING FOG_COORD_ARRAY_POINTER;
    INDICES INDEX Converted [1] &[U8, I16, I32, F32, F64] =>
        INDEX_ARRAY NONE INDEX_ARRAY_TYPE INDEX_ARRAY_STRIDE INDEX_ARRAY_BUFFER_BINDING INDEX_ARRAY_POINTER;
    EDGE_FLAGS EDGE_FLAG Converted [1] &[U8] =>
        EDGE_FLAG_ARRAY NONE NONE EDGE_FLAG_ARRAY_STRIDE EDGE_FLAG_ARRAY_BUFFER_BINDING EDGE_FLAG_ARRAY_POINTER;
    POINT_SIZES POINT_SIZE Converted [1] &[Fixed, F32] =>
        POINT_SIZE_ARRAY_OES NONE POINT_SIZE_ARRAY_TYPE_OES POINT_SIZE_ARRAY_STRIDE_OES
        POINT_SIZE_ARRAY_BUFFER_BINDING_OES POINT_SIZE_ARRAY_POINTER_OES;
}

impl Row {
    fn index(&self, state: &GlState) -> usize {
        self.attribute + if self.attribute == attribute::TEXTURE { state.compat.client.active_set } else { 0 }
    }

    /// Inlined, so that each command has its own row as constants.
    #[inline(always)]
    fn point(&self, state: &mut GlState, size: i32, ty: u32, stride: u32, at: usize) -> Result {
        let component = state.parse(ty)?;
        let suits = self.types.contains(&component)
            || (state.has(ES_1) && self.sizes != [1] && matches!(component, I8 | Fixed));
        require(suits, InvalidEnum("this array cannot have this type"))?;
        require(self.sizes.contains(&size), InvalidValue("this array cannot have this size"))?;
        let format: VertexFormat = pointer::format(state, size, ty, self.mode)?;
        pointer::point(state, self.index(state), format, self.mode == VertexMode::Normalized, stride, at)
    }
}

fn rows(state: &GlState) -> impl Iterator<Item = &'static Row> {
    ROWS.iter().filter(|row| row.names[0] != gl::POINT_SIZE_ARRAY_OES || state.has(ext::OES_point_size_array))
}

/// The attribute whose array `glEnableClientState` knows by this name.
pub fn switch(state: &GlState, name: u32) -> Option<usize> {
    rows(state).find(|row| row.names[0] == name).map(|row| row.index(state))
}

pub fn get_value(state: &GlState, name: u32) -> Option<Value> {
    match name {
        gl::NONE => None,
        gl::CLIENT_ACTIVE_TEXTURE => Some((gl::TEXTURE0 + state.compat.client.active_set as u32).into()),
        gl::ARRAY_ELEMENT_LOCK_FIRST_EXT => Some(state.compat.client.locked[0].into()),
        gl::ARRAY_ELEMENT_LOCK_COUNT_EXT => Some(state.compat.client.locked[1].into()),
        _ => rows(state).find_map(|row| {
            let generic = GENERIC_NAMES.get(row.names.iter().position(|&known| known == name)?)?;
            pointer::array_state(state, row.index(state), *generic)
        }),
    }
}

/// The answers of `glGetPointerv`.
pub fn address(state: &GlState, name: u32) -> Option<usize> {
    rows(state).find(|row| row.names[5] == name).map(|row| pointer::address(state, row.index(state)))
}

#[doc(alias = "glVertexPointer")]
pub fn positions(state: &mut GlState, size: i32, ty: u32, stride: u32, at: usize) -> Result {
    POSITIONS.point(state, size, ty, stride, at)
}

#[doc(alias = "glTexCoordPointer")]
pub fn coordinates(state: &mut GlState, size: i32, ty: u32, stride: u32, at: usize) -> Result {
    COORDINATES.point(state, size, ty, stride, at)
}

#[doc(alias = "glColorPointer")]
pub fn colors(state: &mut GlState, size: i32, ty: u32, stride: u32, at: usize) -> Result {
    COLORS.point(state, size, ty, stride, at)
}

#[doc(alias = "glSecondaryColorPointer")]
pub fn secondary_colors(state: &mut GlState, size: i32, ty: u32, stride: u32, at: usize) -> Result {
    SECONDARY_COLORS.point(state, size, ty, stride, at)
}

#[doc(alias = "glNormalPointer")]
pub fn normals(state: &mut GlState, ty: u32, stride: u32, at: usize) -> Result {
    NORMALS.point(state, if state.parse::<VertexType>(ty)?.is_packed() { 4 } else { 3 }, ty, stride, at)
}

#[doc(alias = "glFogCoordPointer")]
pub fn fog_coordinates(state: &mut GlState, ty: u32, stride: u32, at: usize) -> Result {
    FOG.point(state, 1, ty, stride, at)
}

#[doc(alias = "glPointSizePointerOES")]
pub fn point_sizes(state: &mut GlState, ty: u32, stride: u32, at: usize) -> Result {
    POINT_SIZES.point(state, 1, ty, stride, at)
}

#[doc(alias = "glIndexPointer")]
pub fn indices(state: &mut GlState, ty: u32, stride: u32, at: usize) -> Result {
    INDICES.point(state, 1, ty, stride, at)
}

#[doc(alias = "glEdgeFlagPointer")]
pub fn edge_flags(state: &mut GlState, stride: u32, at: usize) -> Result {
    EDGE_FLAGS.point(state, 1, gl::UNSIGNED_BYTE, stride, at)
}

pub fn set_switch(state: &mut GlState, name: u32, on: bool) -> Result {
    match switch(state, name) {
        Some(index) => pointer::set_enabled(state, index, on),
        None if name == gl::PRIMITIVE_RESTART_NV => enable::set(state, gl::PRIMITIVE_RESTART, on),
        None => Err(InvalidEnum("unknown capability or array")),
    }
}

#[doc(alias = "glEnableClientState")]
pub fn enable(state: &mut GlState, name: u32) -> Result {
    set_switch(state, name, true)
}

#[doc(alias = "glDisableClientState")]
pub fn disable(state: &mut GlState, name: u32) -> Result {
    set_switch(state, name, false)
}

#[doc(alias = "glClientActiveTexture")]
pub fn set_active(state: &mut GlState, unit: u32) -> Result {
    state.compat.client.active_set = coordinate_set(unit)?;
    Ok(())
}

#[doc(alias = "glLockArraysEXT")]
pub fn lock(state: &mut GlState, first: u32, count: u32) -> Result {
    require(count > 0, InvalidValue("the range is empty"))?;
    require(state.compat.client.locked[1] == 0, InvalidOperation("the arrays are locked already"))?;
    state.compat.client.locked = [first, count];
    Ok(())
}

#[doc(alias = "glUnlockArraysEXT")]
pub fn unlock(state: &mut GlState) -> Result {
    require(std::mem::take(&mut state.compat.client.locked)[1] > 0, InvalidOperation("the arrays are not locked"))
}

#[doc(alias = "glInterleavedArrays")]
pub fn interleaved(state: &mut GlState, format: u32, stride: u32, at: usize) -> Result {
    /// From `GL_V2F` on: the sizes of the coordinates, colour, normal and position, and whether the colour is bytes.
    const FORMATS: [([i32; 4], bool); 14] = [
        ([0, 0, 0, 2], false),
        ([0, 0, 0, 3], false),
        ([0, 4, 0, 2], true),
        ([0, 4, 0, 3], true),
        ([0, 3, 0, 3], false),
        ([0, 0, 3, 3], false),
        ([0, 4, 3, 3], false),
        ([2, 0, 0, 3], false),
        ([4, 0, 0, 4], false),
        ([2, 4, 0, 3], true),
        ([2, 3, 0, 3], false),
        ([2, 0, 3, 3], false),
        ([2, 4, 3, 3], false),
        ([4, 4, 3, 4], false),
    ];
    let &(sizes, has_bytes) =
        FORMATS.get(format.wrapping_sub(gl::V2F) as usize).ok_or(InvalidEnum("unknown format"))?;
    let types = [
        (gl::FLOAT, 4),
        if has_bytes { (gl::UNSIGNED_BYTE, 1) } else { (gl::FLOAT, 4) },
        (gl::FLOAT, 4),
        (gl::FLOAT, 4),
    ];
    let bytes = |part: usize| sizes[part] as u32 * types[part].1;
    let stride = if stride == 0 { (0..4).map(bytes).sum() } else { stride };
    for row in [SECONDARY_COLORS, FOG, INDICES, EDGE_FLAGS] {
        pointer::set_enabled(state, row.attribute, false)?;
    }
    for (part, row) in [COORDINATES, COLORS, NORMALS, POSITIONS].iter().enumerate() {
        pointer::set_enabled(state, row.index(state), sizes[part] > 0)?;
        if sizes[part] > 0 {
            row.point(state, sizes[part], types[part].0, stride, at + (0..part).map(bytes).sum::<u32>() as usize)?;
        }
    }
    Ok(())
}

#[doc(alias = "glArrayElement")]
pub fn element(ctx: &mut Context, index: usize) -> Result {
    if restart_index(&ctx.state, IndexType::U32) == Some(index as u32) {
        return immediate::restart(ctx);
    }
    fetch_enabled(ctx)?;
    set_from_arrays(&mut ctx.state, index);
    Ok(())
}

/// Runs a draw as `glBegin`, `glArrayElement` and `glEnd`, which is how a display list keeps it.
pub fn as_vertices(ctx: &mut Context, draw: &Draw) -> Result {
    for_each_run(ctx, draw, |ctx, indices| {
        immediate::begin(ctx, draw.mode)?;
        indices.iter().for_each(|&index| set_from_arrays(&mut ctx.state, index as usize));
        immediate::end(ctx)
    })
}

// `EXT_vertex_array` also takes the number of elements, which was only ever a hint.

#[doc(alias = "glVertexPointerEXT")]
pub fn counted_positions(state: &mut GlState, size: i32, ty: u32, stride: u32, _count: u32, at: usize) -> Result {
    positions(state, size, ty, stride, at)
}

#[doc(alias = "glTexCoordPointerEXT")]
pub fn counted_coordinates(state: &mut GlState, size: i32, ty: u32, stride: u32, _count: u32, at: usize) -> Result {
    coordinates(state, size, ty, stride, at)
}

#[doc(alias = "glColorPointerEXT")]
pub fn counted_colors(state: &mut GlState, size: i32, ty: u32, stride: u32, _count: u32, at: usize) -> Result {
    colors(state, size, ty, stride, at)
}

#[doc(alias = "glNormalPointerEXT")]
pub fn counted_normals(state: &mut GlState, ty: u32, stride: u32, _count: u32, at: usize) -> Result {
    normals(state, ty, stride, at)
}

#[doc(alias = "glIndexPointerEXT")]
pub fn counted_indices(state: &mut GlState, ty: u32, stride: u32, _count: u32, at: usize) -> Result {
    indices(state, ty, stride, at)
}

#[doc(alias = "glEdgeFlagPointerEXT")]
pub fn counted_edge_flags(state: &mut GlState, stride: u32, _count: u32, at: usize) -> Result {
    edge_flags(state, stride, at)
}
