//! The state of the operations on fragments: blending, the depth and stencil tests, and multisample coverage.

use mgpipe_core::limits::COLOR_ATTACHMENTS;
use mgpipe_core::state::{BlendEquation, BlendFactor, ColorMask, Compare, LogicOperation, StencilOperation};

use super::enable::Capability;
use super::framebuffer;
use crate::state::prelude::*;

pub const SAMPLE_SHADING: Features = ext::ARB_sample_shading.or(ES_3_2);

/// How one draw buffer is written.
#[derive(Clone, Copy, PartialEq)]
pub struct Output {
    /// For colour, and for alpha.
    pub equations: [BlendEquation; 2],
    /// Takes the place of both equations.
    pub advanced: Option<mgpipe_glsl::BlendEquation>,
    pub write_mask: ColorMask,
}

impl Output {
    pub fn operation_name(&self, equation: usize) -> u32 {
        self.advanced.map_or(self.equations[equation].operation.to_gl(), ToGl::to_gl)
    }

    pub fn uses_second_color(&self) -> bool {
        self.equations.iter().any(|equation| equation.source.max(equation.target) >= BlendFactor::SecondColor)
    }
}

#[derive(Clone)]
pub struct Color {
    pub outputs: [Output; COLOR_ATTACHMENTS],
    /// The arguments that gave all outputs their blend factors. Programs repeat them before each draw.
    pub common_factors: Option<[u32; 4]>,
    pub blend_color: [f32; 4],
    pub logic_operation: LogicOperation,
    pub clear: [f32; 4],
    /// `GL_CLAMP_FRAGMENT_COLOR`.
    pub clamp: Option<bool>,
}

impl Default for Color {
    fn default() -> Self {
        let replace = BlendEquation { source: BlendFactor::One, ..Default::default() };
        Self {
            outputs: [Output { equations: [replace; 2], advanced: None, write_mask: ColorMask::all() };
                COLOR_ATTACHMENTS],
            common_factors: None,
            blend_color: [0.0; 4],
            logic_operation: LogicOperation::Copy,
            clear: [0.0; 4],
            clamp: None,
        }
    }
}

#[derive(Clone)]
pub struct Depth {
    pub compare: Compare,
    pub write: bool,
    pub clear: f32,
}

impl Default for Depth {
    fn default() -> Self {
        Self { compare: Compare::Less, write: true, clear: 1.0 }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub struct StencilSide {
    pub compare: Compare,
    pub reference: i32,
    pub compare_mask: u32,
    pub write_mask: u32,
    /// When the stencil test fails, when the depth test fails, and when both pass.
    pub operations: [StencilOperation; 3],
}

#[derive(Clone)]
pub struct Stencil {
    /// Front, back, and the back that `EXT_stencil_two_side` has for itself. [`stencil_sides`] gives those in effect.
    pub sides: [StencilSide; 3],
    /// Whether that extension's back is the one that `glStencilFunc` and its like set.
    pub is_back_active: bool,
    pub clear: i32,
}

impl Default for Stencil {
    fn default() -> Self {
        let operations = [StencilOperation::Keep; 3];
        let side = StencilSide { compare: Compare::Always, reference: 0, compare_mask: !0, write_mask: !0, operations };
        Self { sides: [side; 3], is_back_active: false, clear: 0 }
    }
}

/// For front faces, and for back faces.
#[inline]
pub fn stencil_sides(state: &GlState) -> [&StencilSide; 2] {
    [0, 1 + usize::from(state.enabled(Capability::TwoSidedStencil))].map(|side| &state.stencil.sides[side])
}

#[derive(Clone)]
pub struct Multisample {
    pub coverage: f32,
    pub inverts_coverage: bool,
    pub mask: u32,
    /// `GL_MIN_SAMPLE_SHADING_VALUE`.
    pub shaded_share: f32,
}

impl Default for Multisample {
    fn default() -> Self {
        Self { coverage: 1.0, inverts_coverage: false, mask: !0, shaded_share: 0.0 }
    }
}

/// `GL_MAX_DRAW_BUFFERS`.
pub fn draw_buffer_count(state: &GlState) -> usize {
    (state.limits().color_attachments as usize).min(COLOR_ATTACHMENTS)
}

/// A colour as `glGet*` reports it.
pub fn color_value(state: &GlState, color: [f32; 4]) -> Value {
    Value::normalized(&color.map(|channel| clamped(state, channel)))
}

/// Whether a control of `glClampColor` is on. `None` is `GL_FIXED_ONLY`.
pub fn clamps(state: &GlState, control: Option<bool>) -> bool {
    control.unwrap_or_else(|| match state.dirty.contains(Dirty::FRAMEBUFFER) {
        true => !framebuffer::has_unbounded_color(state),
        false => framebuffer::facts(state).float == framebuffer::facts(state).signed,
    })
}

pub fn clamps_fragments(state: &GlState) -> bool {
    state.api == Api::Compatibility && clamps(state, state.color.clamp)
}

/// A channel of a colour that fragments are combined or compared with.
pub fn clamped(state: &GlState, channel: f32) -> f32 {
    let is_inside = (0.0..=1.0).contains(&channel);
    if is_inside || !clamps_fragments(state) { channel } else { channel.clamp(0.0, 1.0) }
}
