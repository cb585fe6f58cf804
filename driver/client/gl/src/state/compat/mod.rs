//! The state that only the compatibility profile has, and the shaders and uniforms that are derived from it.

pub mod arrays;
pub mod assembly;
pub mod built_in;
pub mod evaluator;
pub mod fragment;
pub mod generate;
pub mod immediate;
pub mod lighting;
pub mod list;
pub mod material;
pub mod math;
pub mod matrix;
pub mod palette;
pub mod raster;
pub mod render_mode;
pub mod software;
pub mod stack;
pub mod texturing;

use crate::state::prelude::*;

pub const LIGHTS: usize = 8;
pub const CLIP_PLANES: usize = 8;
/// Texture coordinate sets, and fixed-function texture units.
pub const COORDINATE_SETS: usize = 8;

/// For state that both chooses a generated shader and feeds it.
pub const FIXED_FUNCTION: Dirty = Dirty::PROGRAM.union(Dirty::BUILT_INS);

#[derive(Default)]
pub struct State {
    pub matrices: matrix::Matrices,
    pub transform: matrix::Transform,
    pub lighting: lighting::Lighting,
    pub units: texturing::Units,
    pub fog: fragment::Fog,
    pub alpha_test: fragment::AlphaTest,
    pub stipple: fragment::Stipple,
    pub client: arrays::Client,
    pub immediate: immediate::Immediate,
    pub lists: list::State,
    pub evaluators: evaluator::State,
    pub raster: raster::State,
    pub render_mode: render_mode::State,
    pub stacks: stack::Stacks,
    pub shaders: generate::State,
    pub assembly: assembly::State,
}
