//! How points, lines and polygons become fragments, and hints.

use std::ops::Range;

use mgpipe_core::state::PolygonMode;

use crate::prelude::*;

pub const PATCHES: Features = ext::ARB_tessellation_shader.or(ES_3_2);
const OFFSET_CLAMP: Features = ext::EXT_polygon_offset_clamp;

gl_enum! { pub enum Faces ("unknown face") { Front = FRONT, Back = BACK, Both = FRONT_AND_BACK } }
gl_enum! { pub enum Winding ("unknown winding") { Clockwise = CW, CounterClockwise = CCW } }
gl_enum! { pub enum Origin ("unknown origin") { LowerLeft = LOWER_LEFT, UpperLeft = UPPER_LEFT } }
gl_enum! { impl PolygonMode ("unknown polygon mode") { Fill = FILL, Line = LINE, Point = POINT } }
gl_enum! {
    pub enum Provoking ("unknown convention") { First = FIRST_VERTEX_CONVENTION, Last = LAST_VERTEX_CONVENTION }
}
gl_enum! {
    #[derive(Default)]
    pub enum Preference ("unknown hint") { Fastest = FASTEST, Nicest = NICEST, #[default] None = DONT_CARE }
}

impl Faces {
    /// As indices: 0 for the front, 1 for the back.
    pub fn sides(self) -> Range<usize> {
        match self {
            Self::Front => 0..1,
            Self::Back => 1..2,
            Self::Both => 0..2,
        }
    }
}

#[derive(Clone)]
pub struct Polygon {
    pub culled: Faces,
    pub front: Winding,
    /// Front, then back.
    pub modes: [PolygonMode; 2],
    /// Constant units, slope factor and clamp.
    pub offset: [f32; 3],
}

impl Default for Polygon {
    fn default() -> Self {
        Self { culled: Faces::Back, front: Winding::CounterClockwise, modes: [PolygonMode::Fill; 2], offset: [0.0; 3] }
    }
}

#[derive(Clone)]
pub struct Point {
    pub size: f32,
    pub minimum: f32,
    /// `None` for the device's own.
    pub maximum: Option<f32>,
    pub fade_threshold: f32,
    /// Constant, linear and quadratic.
    pub attenuation: [f32; 3],
    pub origin: Origin,
}

impl Default for Point {
    fn default() -> Self {
        let attenuation = [1.0, 0.0, 0.0];
        Self { size: 1.0, minimum: 0.0, maximum: None, fade_threshold: 1.0, attenuation, origin: Origin::UpperLeft }
    }
}

#[derive(Clone)]
pub struct Patch {
    pub vertices: u8,
    /// The levels for a program that has no control stage.
    pub outer_levels: [f32; 4],
    pub inner_levels: [f32; 2],
}

impl Default for Patch {
    fn default() -> Self {
        Self { vertices: 3, outer_levels: [1.0; 4], inner_levels: [1.0; 2] }
    }
}

/// `GL_POINT_SIZE_MAX`.
pub fn maximum_point_size(ctx: &Context) -> f32 {
    ctx.state.point.maximum.unwrap_or(ctx.limits().point_size[1])
}

const HINTS: [(u32, Features); 8] = [
    (gl::GENERATE_MIPMAP_HINT, COMPAT.or(ES)),
    (gl::FRAGMENT_SHADER_DERIVATIVE_HINT, ALL),
    (gl::LINE_SMOOTH_HINT, DESKTOP),
    (gl::POLYGON_SMOOTH_HINT, DESKTOP),
    (gl::TEXTURE_COMPRESSION_HINT, DESKTOP),
    (gl::PERSPECTIVE_CORRECTION_HINT, COMPAT),
    (gl::POINT_SMOOTH_HINT, COMPAT),
    (gl::FOG_HINT, COMPAT),
];

/// They are kept for queries, and change nothing.
pub type Hints = [Preference; HINTS.len()];

fn hint_index(ctx: &Context, name: u32) -> Option<usize> {
    HINTS.iter().position(|&(hint, features)| hint == name && ctx.has(features))
}

state_table! {
    fn raster_state(ctx) {
        CULL_FACE_MODE => ctx.state.polygon.culled,
        FRONT_FACE => ctx.state.polygon.front,
        POLYGON_MODE if DESKTOP => ctx.state.polygon.modes.map(ToGl::to_gl),
        POLYGON_OFFSET_UNITS => ctx.state.polygon.offset[0],
        POLYGON_OFFSET_FACTOR => ctx.state.polygon.offset[1],
        POLYGON_OFFSET_CLAMP if OFFSET_CLAMP => ctx.state.polygon.offset[2],
        PROVOKING_VERTEX if DESKTOP => if ctx.state.provokes_first { Provoking::First } else { Provoking::Last },
        QUADS_FOLLOW_PROVOKING_VERTEX_CONVENTION if COMPAT => true,
        LINE_WIDTH => ctx.state.line_width,
        ALIASED_LINE_WIDTH_RANGE => ctx.limits().line_width,
        SMOOTH_LINE_WIDTH_RANGE if DESKTOP => ctx.limits().line_width,
        ALIASED_POINT_SIZE_RANGE => ctx.limits().point_size,
        POINT_SIZE_RANGE if DESKTOP => ctx.limits().point_size,
        POINT_SIZE_GRANULARITY | SMOOTH_LINE_WIDTH_GRANULARITY if DESKTOP => 0.125,
        POINT_SIZE if DESKTOP => ctx.state.point.size,
        POINT_FADE_THRESHOLD_SIZE if DESKTOP => ctx.state.point.fade_threshold,
        POINT_SPRITE_COORD_ORIGIN if DESKTOP => ctx.state.point.origin,
        POINT_SIZE_MIN if COMPAT => ctx.state.point.minimum,
        POINT_SIZE_MAX if COMPAT => maximum_point_size(ctx),
        POINT_DISTANCE_ATTENUATION if COMPAT => ctx.state.point.attenuation,
        PATCH_VERTICES if PATCHES => ctx.state.patch.vertices,
        PATCH_DEFAULT_OUTER_LEVEL if PATCHES => ctx.state.patch.outer_levels,
        PATCH_DEFAULT_INNER_LEVEL if PATCHES => ctx.state.patch.inner_levels,
        PRIMITIVE_RESTART_FOR_PATCHES_SUPPORTED if PATCHES => false,
        PRIMITIVE_BOUNDING_BOX if ES_3_2 => Value::Box(ctx.state.bounding_box),
        MULTISAMPLE_LINE_WIDTH_RANGE if ES_3_2 => ctx.limits().line_width,
        MULTISAMPLE_LINE_WIDTH_GRANULARITY if ES_3_2 => 0.125,
        SUBPIXEL_BITS => ctx.limits().subpixel_bits,
    }
}

pub fn state(ctx: &Context, name: u32) -> Option<Value> {
    raster_state(ctx, name).or_else(|| Some(ctx.state.hints[hint_index(ctx, name)?].into()))
}

#[doc(alias = "glHint")]
pub fn hint(ctx: &mut Context, name: u32, preference: Preference) -> Result {
    ctx.state.hints[hint_index(ctx, name).ok_or(InvalidEnum("unknown hint"))?] = preference;
    Ok(())
}

#[doc(alias = "glCullFace")]
pub fn cull_face(ctx: &mut Context, faces: Faces) {
    ctx.dirty.update(Dirty::RENDER_STATE, &mut ctx.state.polygon.culled, faces);
}

#[doc(alias = "glFrontFace")]
pub fn front_face(ctx: &mut Context, winding: Winding) {
    ctx.dirty.update(Dirty::RENDER_STATE, &mut ctx.state.polygon.front, winding);
}

#[doc(alias = "glPolygonMode")]
pub fn polygon_mode(ctx: &mut Context, faces: Faces, mode: PolygonMode) -> Result {
    require(faces == Faces::Both || ctx.has(COMPAT), InvalidEnum("the core profile has one mode for both faces"))?;
    for side in faces.sides() {
        ctx.dirty.update(Dirty::RENDER_STATE, &mut ctx.state.polygon.modes[side], mode);
    }
    Ok(())
}

#[doc(alias = "glPolygonOffsetClamp")]
pub fn polygon_offset_clamp(ctx: &mut Context, factor: f32, units: f32, clamp: f32) {
    ctx.dirty.update(Dirty::DYNAMIC, &mut ctx.state.polygon.offset, [units, factor, clamp]);
}

#[doc(alias = "glPolygonOffset")]
pub fn polygon_offset(ctx: &mut Context, factor: f32, units: f32) {
    polygon_offset_clamp(ctx, factor, units, 0.0);
}

#[doc(alias = "glProvokingVertex")]
pub fn provoking_vertex(ctx: &mut Context, convention: Provoking) {
    ctx.dirty.update(
        Dirty::RENDER_STATE | Dirty::PROGRAM,
        &mut ctx.state.provokes_first,
        convention == Provoking::First,
    );
}

#[doc(alias = "glLineWidth")]
pub fn line_width(ctx: &mut Context, width: f32) -> Result {
    require(width > 0.0, InvalidValue("the width is not positive"))?;
    let only_thin = ctx.has(CORE) && ctx.request.forward_compatible;
    require(width <= 1.0 || !only_thin, InvalidValue("a forward-compatible context has no wide lines"))?;
    ctx.dirty.update(Dirty::DYNAMIC, &mut ctx.state.line_width, width);
    Ok(())
}

#[doc(alias = "glPointSize")]
pub fn point_size(ctx: &mut Context, size: f32) -> Result {
    require(size > 0.0, InvalidValue("the size is not positive"))?;
    ctx.dirty.update(Dirty::BUILT_INS, &mut ctx.state.point.size, size);
    Ok(())
}

#[doc(alias = "glPointParameter{f,i}{,v}")]
pub fn point_parameter(ctx: &mut Context, name: u32, value: Params) -> Result {
    let size = || Some(value.float()).filter(|&size| size >= 0.0).ok_or(InvalidValue("the size is negative"));
    match name {
        gl::POINT_FADE_THRESHOLD_SIZE => ctx.state.point.fade_threshold = size()?,
        gl::POINT_SPRITE_COORD_ORIGIN => ctx.state.point.origin = ctx.parse(value.enumerant())?,
        gl::POINT_SIZE_MIN if ctx.has(COMPAT) => ctx.state.point.minimum = size()?,
        gl::POINT_SIZE_MAX if ctx.has(COMPAT) => ctx.state.point.maximum = Some(size()?),
        gl::POINT_DISTANCE_ATTENUATION if ctx.has(COMPAT) => ctx.state.point.attenuation = value.floats()?,
        _ => return Err(InvalidEnum("unknown point parameter")),
    }
    ctx.dirty |= Dirty::PROGRAM | Dirty::BUILT_INS;
    Ok(())
}

#[doc(alias = "glPatchParameter{i,fv}")]
pub fn patch_parameter(ctx: &mut Context, name: u32, value: Params) -> Result {
    match name {
        gl::PATCH_VERTICES if !value.is_vector() => {
            let most = ctx.limits().patch_vertices.min(32) as i32;
            require((1..=most).contains(&value.int()), InvalidValue("a patch cannot have so many vertices"))?;
            ctx.state.patch.vertices = value.int() as u8;
        }
        gl::PATCH_DEFAULT_OUTER_LEVEL => ctx.state.patch.outer_levels = value.floats()?,
        gl::PATCH_DEFAULT_INNER_LEVEL => ctx.state.patch.inner_levels = value.floats()?,
        _ => return Err(InvalidEnum("unknown patch parameter")),
    }
    ctx.dirty |= Dirty::PROGRAM | Dirty::RENDER_STATE;
    Ok(())
}

#[doc(alias = "glPrimitiveBoundingBox")]
pub fn set_bounding_box(ctx: &mut Context, corners: &[f32]) {
    ctx.state.bounding_box.copy_from_slice(corners);
}
