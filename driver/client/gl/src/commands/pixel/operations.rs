//! `glPixelTransfer`, `glPixelZoom` and `glPixelMap`, and their queries.

use mgpipe_pixels::{Component, Encoding, Layout, Texel};

use crate::emit::prelude::*;
use crate::state::pixel::memory::Memory;
use crate::state::pixel::operations::{COLOR_TO_COLOR, INDEX_TO_COLOR, MAPS};

/// The longest map: enough for any eight-bit value.
const MAP_LENGTH: usize = 256;

fn scale_or_bias(name: u32) -> Option<(bool, usize)> {
    let scales = [gl::RED_SCALE, gl::GREEN_SCALE, gl::BLUE_SCALE, gl::ALPHA_SCALE, gl::DEPTH_SCALE];
    let biases = [gl::RED_BIAS, gl::GREEN_BIAS, gl::BLUE_BIAS, gl::ALPHA_BIAS, gl::DEPTH_BIAS];
    scales.iter().chain(&biases).position(|&each| each == name).map(|index| (index < 5, index % 5))
}

#[doc(alias = "glPixelTransfer{i,f}")]
pub fn pixel_transfer(state: &mut GlState, name: u32, value: Params) -> Result {
    let modes = &mut state.pixels.operations.modes;
    match (name, scale_or_bias(name)) {
        (_, Some((true, component))) => modes.scale[component] = value.float(),
        (_, Some((false, component))) => modes.bias[component] = value.float(),
        (gl::INDEX_SHIFT, _) => modes.index_shift = value.int(),
        (gl::INDEX_OFFSET, _) => modes.index_offset = value.int(),
        (gl::MAP_COLOR, _) => modes.map_color = value.float() != 0.0,
        (gl::MAP_STENCIL, _) => modes.map_stencil = value.float() != 0.0,
        _ => return Err(InvalidEnum("unknown pixel transfer parameter")),
    }
    Ok(())
}

#[doc(alias = "glPixelZoom")]
pub fn pixel_zoom(state: &mut GlState, x: f32, y: f32) {
    state.pixels.operations.modes.zoom = [x, y];
}

/// A type that maps are given in.
pub trait MapEntry: Copy {
    const ENCODING: Encoding;
}

impl MapEntry for f32 {
    const ENCODING: Encoding = Encoding::Float;
}

impl MapEntry for u32 {
    const ENCODING: Encoding = Encoding::Unorm;
}

impl MapEntry for u16 {
    const ENCODING: Encoding = Encoding::Unorm;
}

/// A map's number, and how its entries lie in memory.
fn map_named<T: MapEntry>(name: u32) -> Result<(usize, Component, Layout)> {
    let map = name.wrapping_sub(gl::PIXEL_MAP_I_TO_I) as usize;
    require(map < MAPS, InvalidEnum("unknown pixel map"))?;
    let component = if map < INDEX_TO_COLOR { Component::Index } else { Component::Red };
    Ok((map, component, Layout::array(&[component], T::ENCODING, size_of::<T>() as u8)))
}

#[doc(alias = "glPixelMap{f,ui,us}v")]
pub fn pixel_map<T: MapEntry>(ctx: &mut Context, name: u32, length: usize, values: In<T>) -> Result {
    let (map, component, layout) = map_named::<T>(name)?;
    require((1..=MAP_LENGTH).contains(&length), InvalidValue("a pixel map has from 1 to 256 entries"))?;
    require(map >= COLOR_TO_COLOR || length.is_power_of_two(), InvalidValue("the length is not a power of two"))?;
    let bytes = length * layout.bytes();
    // SAFETY: the call passes `length` entries of this type.
    let Some(memory) = unsafe { Memory::source(&ctx.state, values.bytes(), bytes, layout.bytes()) }? else {
        return Ok(());
    };
    let mut texels = vec![[0.0; 4]; length];
    layout.decode(&memory.read(ctx, 0, bytes)?, &mut texels);
    let entry = |texel: &Texel| if component == Component::Index { texel[1] } else { texel[0].clamp(0.0, 1.0) } as f32;
    ctx.state.pixels.operations.maps[map] = texels.iter().map(entry).collect();
    Ok(())
}

#[doc(alias = "glGetPixelMap{f,ui,us}v")]
pub fn get_pixel_map<T: MapEntry>(ctx: &mut Context, name: u32, values: Out<T>) -> Result {
    get_bounded_pixel_map(ctx, name, i32::MAX, values)
}

#[doc(alias = "glGetnPixelMap{f,ui,us}v{,ARB}")]
pub fn get_bounded_pixel_map<T: MapEntry>(ctx: &mut Context, name: u32, room: i32, values: Out<T>) -> Result {
    let (map, _, layout) = map_named::<T>(name)?;
    let texels: Vec<_> = ctx.state.pixels.operations.map(map).iter().map(|&entry| [entry.into(); 4]).collect();
    let bytes = texels.len() * layout.bytes();
    // SAFETY: the call returns the whole map, in this type.
    let memory = unsafe { Memory::target(&ctx.state, values.bytes(), bytes, layout.bytes(), room.max(0) as usize) }?;
    memory.map_or(Ok(()), |memory| memory.write(ctx, 0, bytes, true, |target| layout.encode(&texels, target)))
}

pub fn get_value(state: &GlState, name: u32) -> Option<Value> {
    let (operations, modes) = (&state.pixels.operations, &state.pixels.operations.modes);
    let value = match (name, scale_or_bias(name)) {
        (_, Some((true, component))) => modes.scale[component].into(),
        (_, Some((false, component))) => modes.bias[component].into(),
        (gl::INDEX_SHIFT, _) => modes.index_shift.into(),
        (gl::INDEX_OFFSET, _) => modes.index_offset.into(),
        (gl::MAP_COLOR, _) => modes.map_color.into(),
        (gl::MAP_STENCIL, _) => modes.map_stencil.into(),
        (gl::ZOOM_X, _) => modes.zoom[0].into(),
        (gl::ZOOM_Y, _) => modes.zoom[1].into(),
        (gl::MAX_PIXEL_MAP_TABLE, _) => MAP_LENGTH.into(),
        (gl::PIXEL_MAP_I_TO_I_SIZE..=gl::PIXEL_MAP_A_TO_A_SIZE, _) => {
            operations.map((name - gl::PIXEL_MAP_I_TO_I_SIZE) as usize).len().into()
        }
        _ => return None,
    };
    state.has(COMPAT).then_some(value)
}
