//! What happens to pixels on their way: the compatibility profile's scales, biases, shifts and maps, and clamping.

use mgpipe_pixels::{Component, Encoding, Layout, Texel};

use super::client::Class;
use super::memory::Memory;
use crate::prelude::*;

/// The longest map: enough for any eight-bit value.
const MAP_LENGTH: usize = 256;
/// The maps in the order of their names: two from indices to indices, four from indices to colours, four of colours.
const MAPS: usize = 10;
const INDEX_TO_INDEX: usize = 0;
const STENCIL_TO_STENCIL: usize = 1;
const INDEX_TO_COLOR: usize = 2;
const COLOR_TO_COLOR: usize = 6;
const DEPTH: usize = 4;

/// The part of the state that `GL_PIXEL_MODE_BIT` saves.
#[derive(Clone, Copy, PartialEq)]
pub struct Modes {
    /// For red, green, blue, alpha and depth.
    scale: [f32; 5],
    bias: [f32; 5],
    index_shift: i32,
    index_offset: i32,
    map_color: bool,
    map_stencil: bool,
    pub zoom: [f32; 2],
}

#[derive(Clone)]
pub struct Operations {
    pub modes: Modes,
    /// An empty one stands for a single zero.
    maps: [Vec<f32>; MAPS],
}

impl Default for Operations {
    fn default() -> Self {
        let (scale, bias, zoom) = ([1.0; 5], [0.0; 5], [1.0; 2]);
        let modes = Modes { scale, bias, index_shift: 0, index_offset: 0, map_color: false, map_stencil: false, zoom };
        Self { modes, maps: Default::default() }
    }
}

impl Operations {
    /// Whether they change pixels of this class.
    #[inline]
    pub fn affect(&self, class: Class) -> bool {
        let modes = &self.modes;
        let scales = |index: usize| modes.scale[index] != 1.0 || modes.bias[index] != 0.0;
        let moves_stencil = modes.index_shift != 0 || modes.index_offset != 0 || modes.map_stencil;
        match class {
            Class::Color => modes.map_color || (0..4).any(scales),
            Class::Integer => false,
            Class::ColorIndex => true,
            Class::Depth => scales(DEPTH),
            Class::Stencil => moves_stencil,
            Class::DepthStencil => scales(DEPTH) || moves_stencil,
        }
    }

    fn map(&self, map: usize) -> &[f32] {
        if self.maps[map].is_empty() { &[0.0] } else { &self.maps[map] }
    }

    fn by_index(&self, map: usize, index: f64) -> f64 {
        self.map(map)[index as i64 as usize & (self.map(map).len() - 1)].into()
    }

    fn scaled(&self, component: usize, value: f64) -> f64 {
        value * f64::from(self.modes.scale[component]) + f64::from(self.modes.bias[component])
    }

    fn shifted(&self, index: f64, map: Option<usize>) -> f64 {
        let index = (index * 2f64.powi(self.modes.index_shift)).floor() + f64::from(self.modes.index_offset);
        map.map_or(index, |map| self.by_index(map, index))
    }

    pub fn apply(&self, class: Class, texel: &mut Texel) {
        match class {
            Class::Integer => {}
            Class::Color => {
                for (component, value) in texel.iter_mut().enumerate() {
                    *value = self.scaled(component, *value);
                    if self.modes.map_color {
                        let map = self.map(COLOR_TO_COLOR + component);
                        *value = map[(value.clamp(0.0, 1.0) * (map.len() - 1) as f64).round() as usize].into();
                    }
                }
            }
            Class::ColorIndex => {
                let index = self.shifted(texel[1], self.modes.map_color.then_some(INDEX_TO_INDEX));
                *texel = std::array::from_fn(|component| self.by_index(INDEX_TO_COLOR + component, index));
            }
            Class::Depth | Class::Stencil | Class::DepthStencil => {
                texel[0] = self.scaled(DEPTH, texel[0]).clamp(0.0, 1.0);
                texel[1] = self.shifted(texel[1], self.modes.map_stencil.then_some(STENCIL_TO_STENCIL));
            }
        }
    }
}

fn scale_or_bias(name: u32) -> Option<(bool, usize)> {
    let scales = [gl::RED_SCALE, gl::GREEN_SCALE, gl::BLUE_SCALE, gl::ALPHA_SCALE, gl::DEPTH_SCALE];
    let biases = [gl::RED_BIAS, gl::GREEN_BIAS, gl::BLUE_BIAS, gl::ALPHA_BIAS, gl::DEPTH_BIAS];
    scales.iter().chain(&biases).position(|&each| each == name).map(|index| (index < 5, index % 5))
}

#[doc(alias = "glPixelTransfer{i,f}")]
pub fn pixel_transfer(ctx: &mut Context, name: u32, value: Params) -> Result {
    let modes = &mut ctx.pixels.operations.modes;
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
pub fn pixel_zoom(ctx: &mut Context, x: f32, y: f32) {
    ctx.pixels.operations.modes.zoom = [x, y];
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
    let Some(memory) = Memory::source(ctx, values.bytes(), bytes, layout.bytes())? else { return Ok(()) };
    let mut texels = vec![[0.0; 4]; length];
    layout.decode(&memory.read(ctx, 0, bytes)?, &mut texels);
    let entry = |texel: &Texel| if component == Component::Index { texel[1] } else { texel[0].clamp(0.0, 1.0) } as f32;
    ctx.pixels.operations.maps[map] = texels.iter().map(entry).collect();
    Ok(())
}

#[doc(alias = "glGetPixelMap{f,ui,us}v")]
pub fn get_pixel_map<T: MapEntry>(ctx: &mut Context, name: u32, values: Out<T>) -> Result {
    get_bounded_pixel_map(ctx, name, i32::MAX, values)
}

#[doc(alias = "glGetnPixelMap{f,ui,us}v{,ARB}")]
pub fn get_bounded_pixel_map<T: MapEntry>(ctx: &mut Context, name: u32, room: i32, values: Out<T>) -> Result {
    let (map, _, layout) = map_named::<T>(name)?;
    let texels: Vec<_> = ctx.pixels.operations.map(map).iter().map(|&entry| [entry.into(); 4]).collect();
    let bytes = texels.len() * layout.bytes();
    let memory = Memory::target(ctx, values.bytes(), bytes, layout.bytes(), room.max(0) as usize)?;
    memory.map_or(Ok(()), |memory| memory.write(ctx, 0, bytes, true, |target| layout.encode(&texels, target)))
}

pub fn state(ctx: &Context, name: u32) -> Option<Value> {
    let (operations, modes) = (&ctx.pixels.operations, &ctx.pixels.operations.modes);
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
    ctx.has(COMPAT).then_some(value)
}

/// Runs a transfer of the driver's own pixels, which the program's operations must not touch.
pub fn without<T>(ctx: &mut Context, transfer: impl FnOnce(&mut Context) -> T) -> T {
    let operations = std::mem::take(&mut ctx.pixels.operations);
    let outcome = transfer(ctx);
    ctx.pixels.operations = operations;
    outcome
}
