//! TODO

pub mod fragments;

use super::COORDINATE_SETS;
use super::math::Vector;

/// The part of the state that `GL_CURRENT_BIT` saves.
#[derive(Clone, Copy)]
pub struct Position {
    /// Window coordinates, and the clip-space w.
    pub window: Vector,
    pub is_valid: bool,
    pub distance: f32,
    pub index: f32,
    /// Primary and secondary.
    pub colors: [Vector; 2],
    pub coordinates: [Vector; COORDINATE_SETS],
}

impl Default for Position {
    fn default() -> Self {
        let origin = [0.0, 0.0, 0.0, 1.0];
        let (colors, coordinates) = ([[1.0; 4], origin], [origin; COORDINATE_SETS]);
        Self { window: origin, is_valid: true, distance: 0.0, index: 1.0, colors, coordinates }
    }
}

#[derive(Default)]
pub struct State {
    pub position: Position,
    pub accumulation_clear: Vector,
    pub painter: fragments::Painter,
}
