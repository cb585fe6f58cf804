//! The compatibility profile's pixel transfer operations: scales, biases, shifts and maps.

use mgpipe_pixels::Texel;

use super::client::Class;

/// The maps in the order of their names: two from indices to indices, four from indices to colours, four of colours.
pub const MAPS: usize = 10;
const INDEX_TO_INDEX: usize = 0;
const STENCIL_TO_STENCIL: usize = 1;
pub const INDEX_TO_COLOR: usize = 2;
pub const COLOR_TO_COLOR: usize = 6;
const DEPTH: usize = 4;

/// The part of the state that `GL_PIXEL_MODE_BIT` saves.
#[derive(Clone, Copy, PartialEq)]
pub struct Modes {
    /// For red, green, blue, alpha and depth.
    pub scale: [f32; 5],
    pub bias: [f32; 5],
    pub index_shift: i32,
    pub index_offset: i32,
    pub map_color: bool,
    pub map_stencil: bool,
    pub zoom: [f32; 2],
}

#[derive(Clone)]
pub struct Operations {
    pub modes: Modes,
    /// An empty one stands for a single zero.
    pub maps: [Vec<f32>; MAPS],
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

    pub fn map(&self, map: usize) -> &[f32] {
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
