//! Copies multisampled depth and stencil by drawing, for a host without `OES_copy_image`.
//!
//! Each draw writes one sample. A shader cannot give a stencil value, so that takes a draw for each bit.

use crate::{Gles, counting::header, gl, host::Extensions};
use mgpipe_backend::{ACTIVE_QUERIES, Dirty, Framebuffer, Result};
use mgpipe_core::{
    Handle,
    resource::{Image, Rectangle, Target, TextureShape},
    state::{Compare, Dynamic, RenderState, Stage, StencilOperation, Switches, Viewport},
};

impl Gles {
    /// Disturbs the framebuffer, the program, the textures and all fixed-function state.
    pub fn copy_samples(&mut self, source: &Image, copy: &Image, [width, height]: [u32; 2]) -> Result {
        let (shape, info) = (self.textures[source.texture].shape, source.format.info());
        self.pause_feedback();
        self.run_queries(&[Handle::NULL; ACTIVE_QUERIES]);
        (0..std::mem::take(&mut self.context.shadow.clip_distances))
            .for_each(|plane| self.gl.switch(gl::CLIP_DISTANCE0 + plane, false));
        self.context.bindings.program = Default::default();
        self.context.stale |= Dirty::FRAMEBUFFER | Dirty::RENDER_STATE | Dirty::VIEWPORTS | Dirty::SCISSORS;

        let depth = (info.depth_bits > 0).then_some(None);
        let passes: Vec<_> = depth.into_iter().chain((0..info.stencil_bits).map(Some)).collect();
        for layer in 0..copy.layers {
            let depth_stencil = Image { first_layer: layer, layers: 1, ..*copy };
            let framebuffer = Framebuffer { depth_stencil, ..Default::default() };
            self.use_framebuffer(&framebuffer)?;
            self.zero_image(&depth_stencil, [width, height]);
            self.set_viewport(Viewport { width: width as f32, height: height as f32, far: 1.0, ..Default::default() });
            self.set_scissor(Rectangle { x: 0, y: 0, width, height });
            for &stencil_bit in &passes {
                let sources =
                    sources(&shape, self.scratch_unit, self.has(Extensions::VERSION_3_2), stencil_bit.is_some());
                let program = self.own_program(sources)?;
                self.gl.UseProgram(program);
                self.expose_aspect(source.texture, stencil_bit.is_some());
                for sample in 0..shape.samples {
                    let render = render_state(sample, stencil_bit);
                    self.set_render_state(&render, &framebuffer);
                    self.set_dynamic(
                        &render,
                        &Dynamic { stencil_reference: [u8::MAX; 2], line_width: 1.0, ..Default::default() },
                    );
                    let (layer, bit) = (source.first_layer + layer, stencil_bit.unwrap_or(0));
                    self.gl.Uniform4f(0, layer.into(), sample.into(), bit.into(), 0.0);
                    self.gl.DrawArrays(gl::TRIANGLES, 0, 3);
                }
            }
        }
        Ok(())
    }
}

/// Writes one bit of a sample's stencil, or else its depth.
fn render_state(sample: u8, stencil_bit: Option<u8>) -> RenderState {
    let mut render =
        RenderState { masked_samples: !(1 << sample), depth_compare: Compare::Always, ..Default::default() };
    let Some(bit) = stencil_bit else {
        return RenderState { switches: Switches::DEPTH_TEST | Switches::DEPTH_WRITE, ..render };
    };
    for face in &mut render.stencil {
        (face.compare, face.pass, face.write_mask) = (Compare::Always, StencilOperation::Replace, 1 << bit);
    }
    RenderState { switches: Switches::STENCIL_TEST, ..render }
}

fn sources(shape: &TextureShape, unit: u32, is_3_2: bool, is_stencil: bool) -> Vec<(Stage, String)> {
    let header = header(shape, is_3_2);
    let (array, axes) = if shape.target == Target::PlaneArray { ("Array", "xyz") } else { ("", "xy") };
    let texel = format!("texelFetch(source, ivec3(gl_FragCoord.xy, part.x).{axes}, int(part.y)).r");
    let (sign, statement) = match is_stencil {
        true => ("u", format!("if (({texel} >> uint(part.z) & 1u) == 0u) discard;")),
        false => ("", format!("gl_FragDepth = {texel};")),
    };
    let vertex = format!(
        "{header}
        void main() {{ gl_Position = vec4(gl_VertexID == 1 ? 3 : -1, gl_VertexID == 2 ? 3 : -1, 0, 1); }}"
    );
    let fragment = format!(
        "{header}
        precision highp float;
        precision highp int;
        layout(binding = {unit}) uniform highp {sign}sampler2DMS{array} source;
        // The layer, the sample, and the bit of the stencil.
        layout(location = 0) uniform vec4 part;
        void main() {{ {statement} }}"
    );
    vec![(Stage::Vertex, vertex), (Stage::Fragment, fragment)]
}
