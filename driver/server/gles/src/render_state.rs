//! Fixed-function state: only what differs from the shadow reaches the host.

use crate::{
    Gles,
    enums::ToGl,
    gl,
    host::{Extensions, Gl},
};
use mgpipe_backend::{Framebuffer, State};
use mgpipe_core::{
    limits::COLOR_ATTACHMENTS,
    resource::Rectangle,
    state::{Blend, BlendFactor, ColorMask, Cull, Dynamic, RenderState, Switches, Viewport},
};

type Blends = [Blend; COLOR_ATTACHMENTS];

const FACES: [u32; 2] = [gl::FRONT, gl::BACK];

/// The switches that are plain host enables, and what each needs.
const ENABLES: [(Switches, u32, Extensions); 10] = [
    (Switches::DEPTH_TEST, gl::DEPTH_TEST, Extensions::empty()),
    (Switches::STENCIL_TEST, gl::STENCIL_TEST, Extensions::empty()),
    (Switches::DEPTH_BIAS, gl::POLYGON_OFFSET_FILL, Extensions::empty()),
    (Switches::DEPTH_BIAS, gl::POLYGON_OFFSET_LINE, Extensions::POLYGON_MODE),
    (Switches::DEPTH_BIAS, gl::POLYGON_OFFSET_POINT, Extensions::POLYGON_MODE),
    (Switches::DEPTH_CLAMP, gl::DEPTH_CLAMP, Extensions::DEPTH_CLAMP),
    (Switches::RASTERIZER_DISCARD, gl::RASTERIZER_DISCARD, Extensions::empty()),
    (Switches::ALPHA_TO_COVERAGE, gl::SAMPLE_ALPHA_TO_COVERAGE, Extensions::empty()),
    (Switches::ALPHA_TO_ONE, gl::SAMPLE_ALPHA_TO_ONE, Extensions::MULTISAMPLE_CONTROL),
    (Switches::DITHER, gl::DITHER, Extensions::empty()),
];

impl Gles {
    pub fn set_render_state(&mut self, new: &RenderState, framebuffer: &Framebuffer) {
        let mut new = *new;
        blend_alike(&mut new.blend, self.context.shadow.render_state.as_ref().map(|old| &old.blend), framebuffer);
        let old = self.context.shadow.render_state.replace(new);
        let (gl, old, new) = (&self.gl, old.as_ref(), &new);

        if old.is_none_or(|old| old.switches != new.switches) {
            self.set_switches(new.switches, old.map_or(Switches::all(), |old| old.switches ^ new.switches));
        }
        if old.is_none_or(|old| old.cull != new.cull) {
            gl.switch(gl::CULL_FACE, new.cull != Cull::None);
            gl.CullFace(new.cull.gl());
        }
        if old.is_none_or(|old| old.depth_compare != new.depth_compare) {
            gl.DepthFunc(new.depth_compare.gl());
        }
        if old.is_none_or(|old| old.stencil != new.stencil) {
            for (face, test) in FACES.into_iter().zip(new.stencil) {
                gl.StencilOpSeparate(face, test.fail.gl(), test.depth_fail.gl(), test.pass.gl());
                gl.StencilMaskSeparate(face, test.write_mask.into());
            }
        }
        if old.is_none_or(|old| old.masked_samples != new.masked_samples) {
            gl.switch(gl::SAMPLE_MASK, new.masked_samples != 0);
            gl.SampleMaski(0, !new.masked_samples);
        }
        if old.is_none_or(|old| old.polygon_mode != new.polygon_mode) && self.has(Extensions::POLYGON_MODE) {
            gl.PolygonMode(gl::FRONT_AND_BACK, new.polygon_mode.gl());
        }
        if old.is_none_or(|old| old.sample_shading != new.sample_shading) && self.has(Extensions::SAMPLE_SHADING) {
            gl.switch(gl::SAMPLE_SHADING, new.sample_shading > 0);
            gl.MinSampleShading(f32::from(new.sample_shading) / 255.0);
        }
        if old.is_none_or(|old| old.patch_vertices != new.patch_vertices)
            && new.patch_vertices > 0
            && self.has(Extensions::TESSELLATION)
        {
            gl.PatchParameteri(gl::PATCH_VERTICES, new.patch_vertices.into());
        }
        if old.is_none_or(|old| old.blend != new.blend) {
            let count = self.capabilities.limits.color_attachments as usize;
            self.set_blends(&new.blend[..count], old.map(|old| &old.blend[..count]));
        }
    }

    fn set_switches(&self, switches: Switches, changed: Switches) {
        for (switch, name, needs) in ENABLES {
            if changed.contains(switch) && self.has(needs) {
                self.gl.switch(name, switches.contains(switch));
            }
        }
        let choose = |switch, on, off| if switches.contains(switch) { on } else { off };
        if changed.contains(Switches::DEPTH_WRITE) {
            self.gl.DepthMask(switches.contains(Switches::DEPTH_WRITE));
        }
        if changed.contains(Switches::MULTISAMPLE_OFF) && self.has(Extensions::MULTISAMPLE_CONTROL) {
            self.gl.switch(gl::MULTISAMPLE, !switches.contains(Switches::MULTISAMPLE_OFF));
        }
        if changed.contains(Switches::FRONT_CLOCKWISE) {
            self.gl.FrontFace(choose(Switches::FRONT_CLOCKWISE, gl::CW, gl::CCW));
        }
        if changed.contains(Switches::DEPTH_ZERO_TO_ONE) && self.has(Extensions::CLIP_CONTROL) {
            let depth = choose(Switches::DEPTH_ZERO_TO_ONE, gl::ZERO_TO_ONE, gl::NEGATIVE_ONE_TO_ONE);
            self.gl.ClipControl(gl::LOWER_LEFT, depth);
        }
    }

    fn set_blends(&self, new: &[Blend], old: Option<&[Blend]>) {
        let is_uniform =
            |blends: &[Blend]| !self.has(Extensions::INDEXED_BLEND) || blends.iter().all(|blend| *blend == blends[0]);
        if is_uniform(new) {
            // Without indexed state, the attachments that are written agree.
            let chosen =
                |blends: &[Blend]| *blends.iter().find(|blend| !blend.write_mask.is_empty()).unwrap_or(&blends[0]);
            set_blend(&self.gl, None, &chosen(new), old.filter(|old| is_uniform(old)).map(chosen).as_ref());
        } else {
            for (index, blend) in new.iter().enumerate() {
                set_blend(&self.gl, Some(index as u32), blend, old.map(|old| &old[index]));
            }
        }
    }

    /// Sets the values outside the render state, and the stencil tests, which take their references.
    pub fn set_dynamic(&mut self, state: &RenderState, dynamic: &Dynamic) {
        let (gl, shadow) = (&self.gl, &mut self.context.shadow);
        if state.switches.contains(Switches::STENCIL_TEST) {
            for (side, (face, test)) in FACES.into_iter().zip(state.stencil).enumerate() {
                let [compare, reference, mask] =
                    [test.compare.gl(), dynamic.stencil_reference[side].into(), test.compare_mask.into()];
                if shadow.stencil_tests[side].change([compare, reference, mask]) {
                    gl.StencilFuncSeparate(face, compare, reference, mask);
                }
            }
        }
        if shadow.blend_color.change(dynamic.blend_color) {
            let [red, green, blue, alpha] = dynamic.blend_color;
            gl.BlendColor(red, green, blue, alpha);
        }
        if shadow.depth_bias.change(dynamic.depth_bias) {
            let [units, factor, clamp] = dynamic.depth_bias;
            if self.extensions.contains(Extensions::OFFSET_CLAMP) {
                gl.PolygonOffsetClamp(factor, units, clamp);
            } else {
                gl.PolygonOffset(factor, units);
            }
        }
        if shadow.line_width.change(dynamic.line_width) {
            gl.LineWidth(dynamic.line_width);
        }
    }

    pub fn set_viewport(&mut self, viewport: Viewport) {
        if !self.context.shadow.viewport.change(viewport) {
            return;
        }
        if self.has(Extensions::VIEWPORT_ARRAY) {
            self.set_indexed_viewport(0, viewport);
        } else {
            self.gl.Viewport(viewport.x as i32, viewport.y as i32, viewport.width as u32, viewport.height as u32);
            self.gl.DepthRangef(viewport.near, viewport.far);
        }
    }

    fn set_indexed_viewport(&self, index: u32, Viewport { x, y, width, height, near, far }: Viewport) {
        self.gl.ViewportIndexedf(index, x, y, width, height);
        self.gl.DepthRangeIndexedf(index, near, far);
    }

    /// Sets the viewports and scissors after the first. They have no shadow: few programs choose among them.
    pub fn set_other_viewports(&self, state: &State) {
        for index in 1..self.capabilities.limits.viewports {
            let Rectangle { x, y, width, height } = state.scissors[index as usize].clipped(state.framebuffer.size);
            self.set_indexed_viewport(index, state.viewports[index as usize]);
            self.gl.ScissorIndexed(index, x, y, width, height);
        }
    }

    pub fn set_scissor(&mut self, scissor: Rectangle) {
        if self.context.shadow.scissor.change(scissor) {
            self.gl.Scissor(scissor.x, scissor.y, scissor.width, scissor.height);
        }
    }
}

/// Makes what has no effect match the host's state or the first attachment's, so that fewer calls are needed. A factor
/// of the second colour is never spread or kept, as hosts refuse it beside other attachments even when it is unused.
#[inline]
fn blend_alike(blends: &mut Blends, old: Option<&Blends>, framebuffer: &Framebuffer) {
    let is_plain = |blend: &Blend| {
        [blend.color, blend.alpha]
            .iter()
            .all(|equation| equation.source.max(equation.target) < BlendFactor::SecondColor)
    };
    let mut first = None;
    for (index, blend) in blends.iter_mut().enumerate() {
        if let Some(first) = first.filter(|_| framebuffer.colors[index].texture.is_null()) {
            *blend = first;
            continue;
        }
        if let Some(old) = old.map(|old| &old[index]).filter(|old| !blend.enabled && is_plain(old)) {
            (blend.color, blend.alpha) = (old.color, old.alpha);
        }
        first = first.or(Some(*blend).filter(is_plain).filter(|_| index == 0));
    }
}

/// Sets the blend state of one attachment, or of all.
fn set_blend(gl: &Gl, index: Option<u32>, new: &Blend, old: Option<&Blend>) {
    if old.is_none_or(|old| old.enabled != new.enabled) {
        match index {
            Some(index) if new.enabled => gl.Enablei(gl::BLEND, index),
            Some(index) => gl.Disablei(gl::BLEND, index),
            None => gl.switch(gl::BLEND, new.enabled),
        }
    }
    if old.is_none_or(|old| (old.color, old.alpha) != (new.color, new.alpha)) {
        let [color, alpha] = [new.color.operation.gl(), new.alpha.operation.gl()];
        let [source, target, source_alpha, target_alpha] =
            [new.color.source, new.color.target, new.alpha.source, new.alpha.target].map(ToGl::gl);
        if let Some(index) = index {
            gl.BlendEquationSeparatei(index, color, alpha);
            gl.BlendFuncSeparatei(index, source, target, source_alpha, target_alpha);
        } else {
            gl.BlendEquationSeparate(color, alpha);
            gl.BlendFuncSeparate(source, target, source_alpha, target_alpha);
        }
    }
    if old.is_none_or(|old| old.write_mask != new.write_mask) {
        let [red, green, blue, alpha] = [ColorMask::RED, ColorMask::GREEN, ColorMask::BLUE, ColorMask::ALPHA]
            .map(|channel| new.write_mask.contains(channel));
        match index {
            Some(index) => gl.ColorMaski(index, red, green, blue, alpha),
            None => gl.ColorMask(red, green, blue, alpha),
        }
    }
}
