//! Fog, the alpha test, stipples, and what remains of colour index mode.

use mgpipe_core::state::Compare;

use super::FIXED_FUNCTION;
use super::math::Vector;
use crate::pixel::memory::{Memory, Placement};
use crate::pixel::{Client, Pixels};
use crate::prelude::*;

gl_enum! {
    #[derive(Hash)]
    pub enum FogMode ("unknown fog mode") { Linear = LINEAR, Exponential = EXP, ExponentialSquared = EXP2 }
}
gl_enum! { pub enum FogSource ("unknown fog source") { Coordinate = FOG_COORD, Depth = FRAGMENT_DEPTH } }

gl_enum! {
    #[derive(Hash)]
    pub enum FogDistance ("unknown fog distance") {
        Radial = EYE_RADIAL_NV, Planar = EYE_PLANE, AbsolutePlanar = EYE_PLANE_ABSOLUTE_NV,
    }
}

#[derive(Clone, Copy, PartialEq)]
pub struct Fog {
    pub mode: FogMode,
    pub source: FogSource,
    pub distance: FogDistance,
    pub color: Vector,
    pub density: f32,
    pub start: f32,
    pub end: f32,
    index: f32,
}

impl Default for Fog {
    fn default() -> Self {
        let (mode, source, distance) = (FogMode::Exponential, FogSource::Depth, FogDistance::AbsolutePlanar);
        Self { mode, source, distance, color: [0.0; 4], density: 1.0, start: 0.0, end: 1.0, index: 0.0 }
    }
}

/// With the two values of colour index mode that `GL_COLOR_BUFFER_BIT` also saves.
#[derive(Clone)]
pub struct AlphaTest {
    pub compare: Compare,
    pub reference: f32,
    clear_index: f32,
    index_mask: u32,
}

impl Default for AlphaTest {
    fn default() -> Self {
        Self { compare: Compare::Always, reference: 0.0, clear_index: 0.0, index_mask: !0 }
    }
}

#[derive(Clone)]
pub struct Stipple {
    /// A word for each row from the bottom, whose highest bit is the leftmost pixel.
    pub polygon: [u32; 32],
    /// The pattern, and how many pixels each of its bits covers.
    pub line: (u16, u16),
}

impl Default for Stipple {
    fn default() -> Self {
        Self { polygon: [!0; 32], line: (!0, 1) }
    }
}

state_table! {
    pub fn state(ctx) {
        ALPHA_TEST_FUNC => ctx.compat.alpha_test.compare,
        ALPHA_TEST_REF => Value::normalized(&[crate::state::fragment::clamped(ctx, ctx.compat.alpha_test.reference)]),
        INDEX_CLEAR_VALUE => ctx.compat.alpha_test.clear_index,
        INDEX_WRITEMASK => ctx.compat.alpha_test.index_mask as i32,
        FOG_MODE => ctx.compat.fog.mode,
        FOG_COORD_SRC => ctx.compat.fog.source,
        FOG_DISTANCE_MODE_NV => ctx.compat.fog.distance,
        FOG_COLOR => crate::state::fragment::color_value(ctx, ctx.compat.fog.color),
        FOG_DENSITY => ctx.compat.fog.density,
        FOG_START => ctx.compat.fog.start,
        FOG_END => ctx.compat.fog.end,
        FOG_INDEX => ctx.compat.fog.index,
        LINE_STIPPLE_PATTERN => ctx.compat.stipple.line.0,
        LINE_STIPPLE_REPEAT => ctx.compat.stipple.line.1,
    }
}

#[doc(alias = "glFog{f,i}{,v}")]
pub fn set_fog(ctx: &mut Context, name: u32, value: Params) -> Result {
    let mut fog = ctx.compat.fog;
    match name {
        gl::FOG_MODE => fog.mode = ctx.parse(value.enumerant())?,
        gl::FOG_COORD_SRC => fog.source = ctx.parse(value.enumerant())?,
        gl::FOG_DISTANCE_MODE_NV => fog.distance = ctx.parse(value.enumerant())?,
        gl::FOG_COLOR => fog.color = value.color()?,
        gl::FOG_DENSITY if value.float() < 0.0 => return Err(InvalidValue("the density is negative")),
        gl::FOG_DENSITY => fog.density = value.float(),
        gl::FOG_START => fog.start = value.float(),
        gl::FOG_END => fog.end = value.float(),
        gl::FOG_INDEX => fog.index = value.float(),
        _ => return Err(InvalidEnum("unknown fog parameter")),
    }
    ctx.dirty.update(FIXED_FUNCTION, &mut ctx.compat.fog, fog);
    Ok(())
}

#[doc(alias = "glAlphaFunc")]
pub fn set_alpha_test(ctx: &mut Context, compare: Compare, reference: f32) {
    ctx.dirty.update(Dirty::PROGRAM, &mut ctx.compat.alpha_test.compare, compare);
    ctx.dirty.update(Dirty::BUILT_INS, &mut ctx.compat.alpha_test.reference, reference);
}

#[doc(alias = "glLineStipple")]
pub fn set_line_stipple(ctx: &mut Context, factor: i32, pattern: u16) {
    ctx.compat.stipple.line = (pattern, factor.clamp(1, 256) as u16);
}

#[doc(alias = "glClearIndex")]
pub fn set_clear_index(ctx: &mut Context, index: f32) {
    ctx.compat.alpha_test.clear_index = index;
}

#[doc(alias = "glIndexMask")]
pub fn set_index_mask(ctx: &mut Context, mask: u32) {
    ctx.compat.alpha_test.index_mask = mask;
}

const STIPPLE_SIZE: [u32; 3] = [32, 32, 1];

/// Each pixel of the polygon stipple, as its row and its bit there.
fn stipple_bits() -> impl Iterator<Item = (usize, u32)> {
    (0..32).flat_map(|row| (0..32).map(move |column| (row, 1 << 31 >> column)))
}

#[doc(alias = "glPolygonStipple")]
pub fn set_polygon_stipple(ctx: &mut Context, pattern: In<u8>) -> Result {
    let client = Client::parse(ctx, gl::COLOR_INDEX, gl::BITMAP)?;
    let Some(Pixels { memory, at }) = Pixels::unpack(ctx, client, STIPPLE_SIZE, 2, pattern)? else { return Ok(()) };
    let (bytes, mut rows) = (memory.read(ctx, at.start(), at.end() - at.start())?, [0; 32]);
    for ((row, bit), (byte, mask)) in stipple_bits().zip(at.bits()) {
        rows[row] |= if bytes[byte] & mask != 0 { bit } else { 0 };
    }
    ctx.dirty.update(Dirty::BUILT_INS, &mut ctx.compat.stipple.polygon, rows);
    Ok(())
}

#[doc(alias = "glGetnPolygonStipple{,ARB}")]
pub fn get_polygon_stipple_within(ctx: &mut Context, room: usize, pattern: Out<u8>) -> Result {
    let (client, rows) = (Client::parse(ctx, gl::COLOR_INDEX, gl::BITMAP)?, ctx.compat.stipple.polygon);
    let at = Placement::new(&ctx.pixels.pack, client, STIPPLE_SIZE, 2)?;
    let Some(memory) = Memory::target(ctx, pattern, at.end(), 1, room)? else { return Ok(()) };
    memory.write(ctx, at.start(), at.end() - at.start(), false, |bytes| {
        for ((row, bit), (byte, mask)) in stipple_bits().zip(at.bits()) {
            bytes[byte] = if rows[row] & bit != 0 { bytes[byte] | mask } else { bytes[byte] & !mask };
        }
    })
}

#[doc(alias = "glGetPolygonStipple")]
pub fn get_polygon_stipple(ctx: &mut Context, pattern: Out<u8>) -> Result {
    get_polygon_stipple_within(ctx, usize::MAX, pattern)
}
