//! Fixed state that every API has, in the groups that `glPushAttrib` saves.

pub mod blending;
pub mod color_outputs;
pub mod enable;
pub mod fragment;
pub mod raster;
pub mod render;
pub mod viewport;

use crate::features::Api;

#[derive(Clone)]
pub struct State {
    pub enables: enable::Enables,
    pub color: fragment::Color,
    pub depth: fragment::Depth,
    pub stencil: fragment::Stencil,
    pub multisample: fragment::Multisample,
    pub polygon: raster::Polygon,
    pub point: raster::Point,
    pub patch: raster::Patch,
    pub line_width: f32,
    pub provokes_first: bool,
    /// A hint, which nothing here has a use for.
    pub bounding_box: [f32; 8],
    pub hints: raster::Hints,
    pub view: viewport::View,
}

impl State {
    pub fn new(api: Api) -> Self {
        Self {
            enables: enable::Enables::new(api),
            color: Default::default(),
            depth: Default::default(),
            stencil: Default::default(),
            multisample: Default::default(),
            polygon: Default::default(),
            point: Default::default(),
            patch: Default::default(),
            line_width: 1.0,
            provokes_first: false,
            bounding_box: [-1.0, -1.0, -1.0, 1.0, 1.0, 1.0, 1.0, 1.0],
            hints: Default::default(),
            view: Default::default(),
        }
    }
}
