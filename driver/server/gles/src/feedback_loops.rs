//! Draws that sample what they draw to. Without `NV_texture_barrier` those are undefined, so they sample a copy.
//!
//! Looking for them costs time at each draw, so it starts with a client's first texture barrier.

use crate::{
    Gles,
    host::{Extensions, Gl},
    views::Parameters,
};
use mgpipe_backend::{Dirty, Result, State};
use mgpipe_core::{
    resource::{Aspect, Image, Target, TextureShape, TextureView},
    state::{RenderState, Switches},
};

/// Whether a draw may write what `view` shows.
fn is_written(view: &TextureView, state: &State, render: &RenderState) -> bool {
    let is_shown = |image: &Image| {
        !view.texture.is_null()
            && image.texture == view.texture
            && (view.first_level..view.first_level + view.levels).contains(&image.level)
    };
    let mut colors = state.framebuffer.colors.iter().zip(render.blend);
    match view.aspect {
        Aspect::Color => colors.any(|(image, blend)| is_shown(image) && !blend.write_mask.is_empty()),
        Aspect::Depth => is_shown(&state.framebuffer.depth_stencil) && render.switches.contains(Switches::DEPTH_WRITE),
        _ => is_shown(&state.framebuffer.depth_stencil) && render.switches.contains(Switches::STENCIL_TEST),
    }
}

impl Gles {
    pub fn texture_barrier(&mut self) {
        if self.has(Extensions::TEXTURE_BARRIER) {
            self.gl.TextureBarrier();
        } else if self.has(Extensions::COPY_IMAGE) && !self.copies_feedback_loops {
            self.copies_feedback_loops = true;
            self.context.stale |= Dirty::TEXTURES;
        }
    }

    pub fn has_feedback_loop(&self, state: &State, render: &RenderState) -> bool {
        let mut units = self.programs[state.program].slots.textures.iter();
        units.any(|&unit| is_written(&self.views[state.textures[unit].view].state, state, render))
    }

    /// Binds a fresh copy in place of each view that the draw may write.
    pub fn sample_copies(&mut self, state: &State, render: &RenderState) -> Result {
        for place in 0..self.programs[state.program].slots.textures.len() {
            let unit = self.programs[state.program].slots.textures[place];
            let handle = state.textures[unit].view;
            let view = self.views[handle].state;
            if !is_written(&view, state, render) {
                continue;
            }
            self.counters.add("gles.feedback_loops", 1);
            let shape = self.shape_of(&view);
            if self.views[handle].copy == 0 {
                self.views[handle].copy = self.make_copy(&view, self.views[handle].target, &shape)?;
            }
            let (source, copy, target) =
                (&self.textures[view.texture], self.views[handle].copy, self.views[handle].target);
            for level in 0..view.levels {
                let ([width, height, depth], from) = (shape.level_size(level), u32::from(view.first_level + level));
                #[rustfmt::skip]
                self.gl.CopyImageSubData(
                    source.name, source.target, from, 0, 0, view.first_layer.into(),
                    copy, target, level.into(), 0, 0, 0, width, height, depth,
                );
            }
            if self.context.bindings.textures[unit].change((handle, copy)) {
                self.context.select_unit(&self.gl, unit as u32);
                self.gl.BindTexture(target, copy);
            }
            self.context.stale |= Dirty::TEXTURES;
        }
        Ok(())
    }

    /// The shape of a texture that holds just what `view` shows.
    fn shape_of(&self, view: &TextureView) -> TextureShape {
        let whole = self.textures[view.texture].shape;
        let [width, height, depth] = whole.level_size(view.first_level);
        let size = [width, height, if view.target == Target::Volume { depth } else { view.layers.into() }];
        TextureShape { size, target: view.target, format: view.format, levels: view.levels, ..whole }
    }

    fn make_copy(&mut self, view: &TextureView, target: u32, shape: &TextureShape) -> Result<u32> {
        let name = self.gl.generate(Gl::GenTextures);
        self.bind_own_texture(target, name);
        self.allocate(target, shape).inspect_err(|_| self.gl.delete(Gl::DeleteTextures, name))?;
        Parameters::of(&TextureView { first_level: 0, ..*view }).send(&self.gl, target, Parameters::whole(shape));
        Ok(name)
    }
}
