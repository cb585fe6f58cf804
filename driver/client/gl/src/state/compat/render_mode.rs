//! Selection and feedback: the program's arrays, and what is written to them.

use super::math::Vector;
use crate::state::prelude::*;

gl_enum! {
    #[derive(Default)]
    pub enum RenderMode ("unknown render mode") { #[default] Render = RENDER, Select = SELECT, Feedback = FEEDBACK }
}

gl_enum! {
    #[derive(Default, PartialOrd)]
    pub enum Detail ("unknown feedback type") {
        #[default] Flat = GL_2D, Deep = GL_3D, Colored = GL_3D_COLOR, Textured = GL_3D_COLOR_TEXTURE, Full = GL_4D_COLOR_TEXTURE,
    }
}

/// An array of the application's, which it must keep for as long as the mode lasts.
pub struct Report<T: 'static> {
    pub memory: Option<Out<'static, T>>,
    pub capacity: usize,
    /// It goes on counting past the capacity.
    pub length: usize,
}

impl<T> Default for Report<T> {
    fn default() -> Self {
        Self { memory: None, capacity: 0, length: 0 }
    }
}

impl<T: Copy> Report<T> {
    pub fn extend(&mut self, values: &[T]) {
        for &value in values {
            if let Some(memory) = &self.memory {
                memory.set_at(self.length, value);
            }
            self.length += 1;
        }
    }

    /// Starts again, and returns `count` unless the array overflowed.
    pub fn finish(&mut self, count: usize) -> i32 {
        if std::mem::take(&mut self.length) > self.capacity { -1 } else { count as i32 }
    }
}

#[derive(Default)]
pub struct State {
    pub mode: RenderMode,
    pub selection: Report<u32>,
    pub names: Vec<u32>,
    /// The least and greatest depth hit since the names last changed.
    hit: Option<[f32; 2]>,
    pub hits: usize,
    pub feedback: Report<f32>,
    pub detail: Detail,
}

impl State {
    #[inline]
    pub fn is_active(&self) -> bool {
        self.mode != RenderMode::Render
    }

    pub fn selects(&self) -> bool {
        self.mode == RenderMode::Select
    }

    pub fn record_hit(&mut self) {
        let Some(depths) = self.hit.take() else { return };
        self.selection.extend(&[self.names.len() as u32]);
        self.selection.extend(&depths.map(|depth| (f64::from(depth) * f64::from(u32::MAX)).round() as u32));
        self.selection.extend(&self.names);
        self.hits += 1;
    }

    /// Reports a token, or a polygon's number of vertices.
    pub fn token(&mut self, token: u32) {
        if self.mode == RenderMode::Feedback {
            self.feedback.extend(&[token as f32]);
        }
    }

    pub fn vertex(&mut self, window: Vector, color: Vector, coordinates: Vector) {
        if self.mode == RenderMode::Select {
            let [least, greatest] = self.hit.unwrap_or([window[2]; 2]);
            self.hit = Some([least.min(window[2]), greatest.max(window[2])]);
            return;
        }
        let dimensions = 2 + usize::from(self.detail > Detail::Flat) + usize::from(self.detail == Detail::Full);
        self.feedback.extend(&window[..dimensions]);
        self.feedback.extend(if self.detail >= Detail::Colored { &color } else { &[] });
        self.feedback.extend(if self.detail >= Detail::Textured { &coordinates } else { &[] });
    }
}
