//! Fog, the alpha test, stipples, and what remains of colour index mode.

use mgpipe_core::state::Compare;

use crate::emit::prelude::*;
use crate::state::compat::FIXED_FUNCTION;
use crate::state::fragment::{clamped, color_value};
use crate::state::pixel::client::Client;
use crate::state::pixel::memory::Memory;
use crate::state::pixel::placement::{Pixels, Placement};

state_table! {
    pub fn get_value(state) {
        ALPHA_TEST_FUNC => state.compat.alpha_test.compare,
        ALPHA_TEST_REF => Value::normalized(&[clamped(state, state.compat.alpha_test.reference)]),
        INDEX_CLEAR_VALUE => state.compat.alpha_test.clear_index,
        INDEX_WRITEMASK => state.compat.alpha_test.index_mask as i32,
        FOG_MODE => state.compat.fog.mode,
        FOG_COORD_SRC => state.compat.fog.source,
        FOG_DISTANCE_MODE_NV => state.compat.fog.distance,
        FOG_COLOR => color_value(state, state.compat.fog.color),
        FOG_DENSITY => state.compat.fog.density,
        FOG_START => state.compat.fog.start,
        FOG_END => state.compat.fog.end,
        FOG_INDEX => state.compat.fog.index,
        LINE_STIPPLE_PATTERN => state.compat.stipple.line.0,
        LINE_STIPPLE_REPEAT => state.compat.stipple.line.1,
    }
}

#[doc(alias = "glFog{f,i}{,v}")]
pub fn set_fog(state: &mut GlState, name: u32, value: Params) -> Result {
    let mut fog = state.compat.fog;
    match name {
        gl::FOG_MODE => fog.mode = state.parse(value.enumerant())?,
        gl::FOG_COORD_SRC => fog.source = state.parse(value.enumerant())?,
        gl::FOG_DISTANCE_MODE_NV => fog.distance = state.parse(value.enumerant())?,
        gl::FOG_COLOR => fog.color = value.color()?,
        gl::FOG_DENSITY if value.float() < 0.0 => return Err(InvalidValue("the density is negative")),
        gl::FOG_DENSITY => fog.density = value.float(),
        gl::FOG_START => fog.start = value.float(),
        gl::FOG_END => fog.end = value.float(),
        gl::FOG_INDEX => fog.index = value.float(),
        _ => return Err(InvalidEnum("unknown fog parameter")),
    }
    state.dirty.update(FIXED_FUNCTION, &mut state.compat.fog, fog);
    Ok(())
}

#[doc(alias = "glAlphaFunc")]
pub fn set_alpha_test(state: &mut GlState, compare: Compare, reference: f32) {
    state.dirty.update(Dirty::PROGRAM, &mut state.compat.alpha_test.compare, compare);
    state.dirty.update(Dirty::BUILT_INS, &mut state.compat.alpha_test.reference, reference);
}

#[doc(alias = "glLineStipple")]
pub fn set_line_stipple(state: &mut GlState, factor: i32, pattern: u16) {
    state.compat.stipple.line = (pattern, factor.clamp(1, 256) as u16);
}

#[doc(alias = "glClearIndex")]
pub fn set_clear_index(state: &mut GlState, index: f32) {
    state.compat.alpha_test.clear_index = index;
}

#[doc(alias = "glIndexMask")]
pub fn set_index_mask(state: &mut GlState, mask: u32) {
    state.compat.alpha_test.index_mask = mask;
}

const STIPPLE_SIZE: [u32; 3] = [32, 32, 1];

/// Each pixel of the polygon stipple, as its row and its bit there.
fn stipple_bits() -> impl Iterator<Item = (usize, u32)> {
    (0..32).flat_map(|row| (0..32).map(move |column| (row, 1 << 31 >> column)))
}

#[doc(alias = "glPolygonStipple")]
pub fn set_polygon_stipple(ctx: &mut Context, pattern: In<u8>) -> Result {
    let client = Client::parse(&ctx.state, gl::COLOR_INDEX, gl::BITMAP)?;
    let Some(Pixels { memory, at }) = Pixels::unpack(&ctx.state, client, STIPPLE_SIZE, 2, pattern)? else {
        return Ok(());
    };
    let (bytes, mut rows) = (memory.read(ctx, at.start(), at.end() - at.start())?, [0; 32]);
    for ((row, bit), (byte, mask)) in stipple_bits().zip(at.bits()) {
        rows[row] |= if bytes[byte] & mask != 0 { bit } else { 0 };
    }
    ctx.state.dirty.update(Dirty::BUILT_INS, &mut ctx.state.compat.stipple.polygon, rows);
    Ok(())
}

#[doc(alias = "glGetnPolygonStipple{,ARB}")]
pub fn get_polygon_stipple_within(ctx: &mut Context, room: usize, pattern: Out<u8>) -> Result {
    let (client, rows) = (Client::parse(&ctx.state, gl::COLOR_INDEX, gl::BITMAP)?, ctx.state.compat.stipple.polygon);
    let at = Placement::new(&ctx.state.pixels.pack, client, STIPPLE_SIZE, 2)?;
    // SAFETY: `at` is where the pixel store puts the stipple.
    let Some(memory) = unsafe { Memory::target(&ctx.state, pattern, at.end(), 1, room) }? else { return Ok(()) };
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
