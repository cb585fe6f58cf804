//! Frames that must be turned on their way to the window, or that a device would decode from sRGB.

use crate::{
    Fallback,
    objects::{image, plane},
    pass::{Canvas, Lookup},
};
use mgpipe_backend::{Failure, Result};
use mgpipe_core::{calls::Present, resource::*};
use std::mem;

impl Fallback {
    pub(crate) fn present_rotated(&mut self, call: &Present) -> Result {
        let TextureShape { size: [across, up, _], format, .. } = self.shapes[call.texture];
        let (right, top) = (across as f32, up as f32);
        // The frame's corner that lands at the window's bottom left, and its directions along the window's edges.
        let ([width, height], start, axes) = match call.rotation {
            Rotation::None => match self.inner.present(call) {
                Err(Failure::Unsupported(_)) if format.is_srgb() => {
                    ([across, up], [0.0, 0.0], [[1.0, 0.0], [0.0, 1.0]])
                }
                outcome => return outcome,
            },
            Rotation::Quarter => ([up, across], [right, 0.0], [[0.0, 1.0], [-1.0, 0.0]]),
            Rotation::Half => ([across, up], [right, top], [[-1.0, 0.0], [0.0, -1.0]]),
            Rotation::ThreeQuarters => ([up, across], [0.0, top], [[0.0, -1.0], [1.0, 0.0]]),
        };
        self.count("fallback.present");
        let format = format.linear();
        let shape = plane(format, [width, height], 1);
        if self.shapes.get(self.own.frame) != Some(&shape) {
            if let Some(old) = mem::take(&mut self.own.frame).non_null() {
                self.destroy_scratch(old);
            }
            self.own.frame = self.create_scratch(shape)?;
        }
        let (texture, aspect) = (self.own.frame, Aspect::Color);
        let lookup = Lookup { start, axes, ..Lookup::unscaled(image(call.texture, format, 0, 0), aspect, [0, 0]) };
        let rectangle = Rectangle { x: 0, y: 0, width, height };
        self.paint(Canvas { image: image(texture, format, 0, 0), aspect, rectangle }, &lookup)?;
        self.inner.present(&Present { texture, rotation: Rotation::None, ..*call })
    }
}
