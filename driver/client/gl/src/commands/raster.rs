//! How points, lines and polygons become fragments, and hints.

use mgpipe_core::state::PolygonMode;

use crate::state::prelude::*;
use crate::state::raster::{Faces, HINTS, PATCHES, Preference, Winding, fixed_point_size, maximum_point_size};
use crate::state::vertex::{attribute, current};

const OFFSET_CLAMP: Features = ext::EXT_polygon_offset_clamp;

gl_enum! { impl PolygonMode ("unknown polygon mode") { Fill = FILL, Line = LINE, Point = POINT } }

gl_enum! {
    pub enum Provoking ("unknown convention") { First = FIRST_VERTEX_CONVENTION, Last = LAST_VERTEX_CONVENTION }
}

fn hint_index(state: &GlState, name: u32) -> Option<usize> {
    HINTS.iter().position(|&(hint, features)| hint == name && state.has(features))
}

state_table! {
    fn raster_state(state) {
        CULL_FACE_MODE => state.polygon.culled,
        FRONT_FACE => state.polygon.front,
        POLYGON_MODE if DESKTOP => state.polygon.modes.map(ToGl::to_gl),
        POLYGON_OFFSET_UNITS => state.polygon.offset[0],
        POLYGON_OFFSET_FACTOR => state.polygon.offset[1],
        POLYGON_OFFSET_CLAMP if OFFSET_CLAMP => state.polygon.offset[2],
        PROVOKING_VERTEX if DESKTOP => if state.provokes_first { Provoking::First } else { Provoking::Last },
        QUADS_FOLLOW_PROVOKING_VERTEX_CONVENTION if COMPAT => true,
        LINE_WIDTH => state.line_width,
        ALIASED_LINE_WIDTH_RANGE => state.limits().line_width,
        SMOOTH_LINE_WIDTH_RANGE if DESKTOP => state.limits().line_width,
        ALIASED_POINT_SIZE_RANGE => state.limits().point_size,
        POINT_SIZE_RANGE if DESKTOP => state.limits().point_size,
        POINT_SIZE_GRANULARITY | SMOOTH_LINE_WIDTH_GRANULARITY if DESKTOP => 0.125,
        POINT_SIZE if DESKTOP => state.point.size,
        POINT_FADE_THRESHOLD_SIZE if DESKTOP => state.point.fade_threshold,
        POINT_SPRITE_COORD_ORIGIN if DESKTOP => state.point.origin,
        POINT_SIZE_MIN if COMPAT => state.point.minimum,
        POINT_SIZE_MAX if COMPAT => maximum_point_size(state),
        POINT_DISTANCE_ATTENUATION if COMPAT => state.point.attenuation,
        PATCH_VERTICES if PATCHES => state.patch.vertices,
        PATCH_DEFAULT_OUTER_LEVEL if PATCHES => state.patch.outer_levels,
        PATCH_DEFAULT_INNER_LEVEL if PATCHES => state.patch.inner_levels,
        PRIMITIVE_RESTART_FOR_PATCHES_SUPPORTED if PATCHES => false,
        PRIMITIVE_BOUNDING_BOX if ES_3_2 => Value::Box(state.bounding_box),
        MULTISAMPLE_LINE_WIDTH_RANGE if ES_3_2 => state.limits().line_width,
        MULTISAMPLE_LINE_WIDTH_GRANULARITY if ES_3_2 => 0.125,
        SUBPIXEL_BITS => state.limits().subpixel_bits,
    }
}

pub fn get_value(state: &GlState, name: u32) -> Option<Value> {
    raster_state(state, name).or_else(|| Some(state.hints[hint_index(state, name)?].into()))
}

#[doc(alias = "glHint")]
pub fn hint(state: &mut GlState, name: u32, preference: Preference) -> Result {
    state.hints[hint_index(state, name).ok_or(InvalidEnum("unknown hint"))?] = preference;
    Ok(())
}

#[doc(alias = "glCullFace")]
pub fn cull_face(state: &mut GlState, faces: Faces) {
    state.dirty.update(Dirty::RENDER_STATE, &mut state.polygon.culled, faces);
}

#[doc(alias = "glFrontFace")]
pub fn front_face(state: &mut GlState, winding: Winding) {
    state.dirty.update(Dirty::RENDER_STATE, &mut state.polygon.front, winding);
}

#[doc(alias = "glPolygonMode")]
pub fn polygon_mode(state: &mut GlState, faces: Faces, mode: PolygonMode) -> Result {
    require(faces == Faces::Both || state.has(COMPAT), InvalidEnum("the core profile has one mode for both faces"))?;
    for side in faces.sides() {
        state.dirty.update(Dirty::PROGRAM | Dirty::RENDER_STATE, &mut state.polygon.modes[side], mode);
    }
    Ok(())
}

#[doc(alias = "glPolygonOffsetClamp")]
pub fn polygon_offset_clamp(state: &mut GlState, factor: f32, units: f32, clamp: f32) {
    state.dirty.update(Dirty::DYNAMIC, &mut state.polygon.offset, [units, factor, clamp]);
}

#[doc(alias = "glPolygonOffset")]
pub fn polygon_offset(state: &mut GlState, factor: f32, units: f32) {
    polygon_offset_clamp(state, factor, units, 0.0);
}

#[doc(alias = "glProvokingVertex")]
pub fn provoking_vertex(state: &mut GlState, convention: Provoking) {
    state.dirty.update(Dirty::RENDER_STATE | Dirty::PROGRAM, &mut state.provokes_first, convention == Provoking::First);
}

#[doc(alias = "glLineWidth")]
pub fn line_width(state: &mut GlState, width: f32) -> Result {
    require(width > 0.0, InvalidValue("the width is not positive"))?;
    let only_thin = state.has(CORE) && state.request.forward_compatible;
    require(width <= 1.0 || !only_thin, InvalidValue("a forward-compatible context has no wide lines"))?;
    state.dirty.update(Dirty::DYNAMIC, &mut state.line_width, width);
    Ok(())
}

#[doc(alias = "glPointSize")]
pub fn point_size(state: &mut GlState, size: f32) -> Result {
    require(size > 0.0, InvalidValue("the size is not positive"))?;
    let was_unit = fixed_point_size(state) == 1.0;
    state.dirty.update(Dirty::BUILT_INS, &mut state.point.size, size);
    if was_unit != (fixed_point_size(state) == 1.0) {
        state.dirty |= Dirty::PROGRAM;
    }
    if state.has(ext::OES_point_size_array) {
        current::set(state, attribute::POINT_SIZE, [size, 0.0, 0.0, 1.0].map(f32::to_bits));
    }
    Ok(())
}

#[doc(alias = "glPointParameter{f,i}{,v}")]
pub fn point_parameter(state: &mut GlState, name: u32, value: Params) -> Result {
    let size = || Some(value.float()).filter(|&size| size >= 0.0).ok_or(InvalidValue("the size is negative"));
    match name {
        gl::POINT_FADE_THRESHOLD_SIZE => state.point.fade_threshold = size()?,
        gl::POINT_SPRITE_COORD_ORIGIN => state.point.origin = state.parse(value.enumerant())?,
        gl::POINT_SIZE_MIN if state.has(COMPAT) => state.point.minimum = size()?,
        gl::POINT_SIZE_MAX if state.has(COMPAT) => state.point.maximum = Some(size()?),
        gl::POINT_DISTANCE_ATTENUATION if state.has(COMPAT) => state.point.attenuation = value.floats()?,
        _ => return Err(InvalidEnum("unknown point parameter")),
    }
    state.dirty |= Dirty::PROGRAM | Dirty::BUILT_INS;
    Ok(())
}

#[doc(alias = "glPatchParameter{i,fv}")]
pub fn patch_parameter(state: &mut GlState, name: u32, value: Params) -> Result {
    match name {
        gl::PATCH_VERTICES if !value.is_vector() => {
            let most = state.limits().patch_vertices.min(32) as i32;
            require((1..=most).contains(&value.int()), InvalidValue("a patch cannot have so many vertices"))?;
            state.patch.vertices = value.int() as u8;
        }
        gl::PATCH_DEFAULT_OUTER_LEVEL => state.patch.outer_levels = value.floats()?,
        gl::PATCH_DEFAULT_INNER_LEVEL => state.patch.inner_levels = value.floats()?,
        _ => return Err(InvalidEnum("unknown patch parameter")),
    }
    state.dirty |= Dirty::PROGRAM | Dirty::RENDER_STATE;
    Ok(())
}

#[doc(alias = "glPrimitiveBoundingBox")]
pub fn set_bounding_box(state: &mut GlState, corners: &[f32]) {
    state.bounding_box.copy_from_slice(corners);
}
