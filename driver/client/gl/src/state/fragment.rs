//! Operations on fragments: multisample coverage, the stencil and depth tests, blending, and write masks.

use mgpipe_core::limits::COLOR_ATTACHMENTS;
use mgpipe_core::state::StencilOperation;
use mgpipe_core::state::{BlendEquation, BlendFactor, BlendOperation, ColorMask, Compare, LogicOperation};

use super::blending;
use super::enable::Capability;
use super::raster::Faces;
use crate::framebuffer;
use crate::prelude::*;

pub const SAMPLE_SHADING: Features = ext::ARB_sample_shading.or(ES_3_2);
const DUAL_SOURCE: Features = ext::ARB_blend_func_extended.or(ext::EXT_blend_func_extended);
/// The blend equations of each draw buffer can be set.
const INDEXED_EQUATIONS: Features = ext::ARB_draw_buffers_blend.or(ext::OES_draw_buffers_indexed);
/// The blend switch and the write mask of each draw buffer can be set.
pub const INDEXED_BLEND: Features = ext::EXT_draw_buffers2.or(INDEXED_EQUATIONS);

gl_enum! {
    impl Compare ("unknown comparison") {
        Never = NEVER, Less = LESS, Equal = EQUAL, LessOrEqual = LEQUAL,
        Greater = GREATER, NotEqual = NOTEQUAL, GreaterOrEqual = GEQUAL, Always = ALWAYS,
    }
}

gl_enum! {
    impl StencilOperation ("unknown stencil operation") {
        Keep = KEEP, Zero = ZERO, Replace = REPLACE, Increment = INCR, Decrement = DECR, Invert = INVERT,
        IncrementWrap = INCR_WRAP, DecrementWrap = DECR_WRAP,
    }
}

gl_enum! {
    impl BlendOperation ("unknown blend equation") {
        Add = FUNC_ADD, Subtract = FUNC_SUBTRACT, ReverseSubtract = FUNC_REVERSE_SUBTRACT, Minimum = MIN, Maximum = MAX,
    }
}

gl_enum! {
    impl BlendFactor ("unknown blend factor") {
        Zero = ZERO, One = ONE,
        SourceColor = SRC_COLOR, OneMinusSourceColor = ONE_MINUS_SRC_COLOR,
        TargetColor = DST_COLOR, OneMinusTargetColor = ONE_MINUS_DST_COLOR,
        SourceAlpha = SRC_ALPHA, OneMinusSourceAlpha = ONE_MINUS_SRC_ALPHA,
        TargetAlpha = DST_ALPHA, OneMinusTargetAlpha = ONE_MINUS_DST_ALPHA,
        ConstantColor = CONSTANT_COLOR, OneMinusConstantColor = ONE_MINUS_CONSTANT_COLOR,
        ConstantAlpha = CONSTANT_ALPHA, OneMinusConstantAlpha = ONE_MINUS_CONSTANT_ALPHA,
        SourceAlphaSaturate = SRC_ALPHA_SATURATE,
        SecondColor = SRC1_COLOR if DUAL_SOURCE, OneMinusSecondColor = ONE_MINUS_SRC1_COLOR if DUAL_SOURCE,
        SecondAlpha = SRC1_ALPHA if DUAL_SOURCE, OneMinusSecondAlpha = ONE_MINUS_SRC1_ALPHA if DUAL_SOURCE,
    }
}

gl_enum! {
    impl LogicOperation ("unknown logical operation") {
        Clear = CLEAR, And = AND, AndReverse = AND_REVERSE, Copy = COPY, AndInverted = AND_INVERTED, Keep = NOOP,
        Xor = XOR, Or = OR, Nor = NOR, Equivalent = EQUIV, Invert = INVERT, OrReverse = OR_REVERSE,
        CopyInverted = COPY_INVERTED, OrInverted = OR_INVERTED, Nand = NAND, Set = SET,
    }
}

/// How one draw buffer is written.
#[derive(Clone, Copy, PartialEq)]
pub struct Output {
    /// For colour, and for alpha.
    pub equations: [BlendEquation; 2],
    /// Takes the place of both equations.
    pub advanced: Option<blending::Equation>,
    pub write_mask: ColorMask,
}

impl Output {
    fn operation_name(&self, equation: usize) -> u32 {
        self.advanced.map_or(self.equations[equation].operation.to_gl(), ToGl::to_gl)
    }

    pub fn uses_second_color(&self) -> bool {
        self.equations.iter().any(|equation| equation.source.max(equation.target) >= BlendFactor::SecondColor)
    }
}

#[derive(Clone)]
pub struct Color {
    pub outputs: [Output; COLOR_ATTACHMENTS],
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
    /// Front, then back.
    pub sides: [StencilSide; 2],
    pub clear: i32,
}

impl Default for Stencil {
    fn default() -> Self {
        let operations = [StencilOperation::Keep; 3];
        let side = StencilSide { compare: Compare::Always, reference: 0, compare_mask: !0, write_mask: !0, operations };
        Self { sides: [side; 2], clear: 0 }
    }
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
pub fn draw_buffer_count(ctx: &Context) -> usize {
    (ctx.limits().color_attachments as usize).min(COLOR_ATTACHMENTS)
}

/// A colour as `glGet*` reports it.
pub fn color_value(ctx: &Context, color: [f32; 4]) -> Value {
    Value::normalized(&color.map(|channel| clamped(ctx, channel)))
}

/// Whether a control of `glClampColor` is on. `None` is `GL_FIXED_ONLY`.
pub fn clamps(ctx: &Context, control: Option<bool>) -> bool {
    control.unwrap_or_else(|| match ctx.dirty.contains(Dirty::FRAMEBUFFER) {
        true => !framebuffer::has_unbounded_color(ctx),
        false => framebuffer::facts(ctx).float == framebuffer::facts(ctx).signed,
    })
}

pub fn clamps_fragments(ctx: &Context) -> bool {
    ctx.api == Api::Compatibility && clamps(ctx, ctx.state.color.clamp)
}

/// A channel of a colour that fragments are combined or compared with.
pub fn clamped(ctx: &Context, channel: f32) -> f32 {
    let is_inside = (0.0..=1.0).contains(&channel);
    if is_inside || !clamps_fragments(ctx) { channel } else { channel.clamp(0.0, 1.0) }
}

pub fn clamp_name(control: Option<bool>) -> u32 {
    control.map_or(gl::FIXED_ONLY, u32::from)
}

#[doc(alias = "glClampColor")]
pub fn clamp_color(ctx: &mut Context, target: u32, clamp: u32) -> Result {
    let control = [Some(false), Some(true), None].into_iter().find(|&control| clamp_name(control) == clamp);
    *match target {
        gl::CLAMP_READ_COLOR => &mut ctx.pixels.clamps_reads,
        gl::CLAMP_FRAGMENT_COLOR if ctx.has(COMPAT) => &mut ctx.state.color.clamp,
        gl::CLAMP_VERTEX_COLOR if ctx.has(COMPAT) => &mut ctx.compat.lighting.clamp,
        _ => return Err(InvalidEnum("unknown colour to clamp")),
    } = control.ok_or(InvalidEnum("unknown clamping"))?;
    ctx.dirty |= Dirty::PROGRAM;
    Ok(())
}

fn stencil_side(ctx: &Context, side: usize) -> &StencilSide {
    &ctx.state.stencil.sides[side]
}

state_table! {
    fn common_state(ctx) {
        BLEND_COLOR => color_value(ctx, ctx.state.color.blend_color),
        COLOR_CLEAR_VALUE => color_value(ctx, ctx.state.color.clear),
        CLAMP_READ_COLOR if DESKTOP => clamp_name(ctx.pixels.clamps_reads),
        CLAMP_FRAGMENT_COLOR if COMPAT => clamp_name(ctx.state.color.clamp),
        LOGIC_OP_MODE if DESKTOP => ctx.state.color.logic_operation,
        MAX_DUAL_SOURCE_DRAW_BUFFERS if DUAL_SOURCE => 1,
        DEPTH_FUNC => ctx.state.depth.compare,
        DEPTH_WRITEMASK => ctx.state.depth.write,
        DEPTH_CLEAR_VALUE => Value::normalized(&[ctx.state.depth.clear]),
        STENCIL_CLEAR_VALUE => ctx.state.stencil.clear,
        STENCIL_FUNC => stencil_side(ctx, 0).compare,
        STENCIL_REF => stencil_side(ctx, 0).reference.clamp(0, 255),
        STENCIL_VALUE_MASK => stencil_side(ctx, 0).compare_mask as i32,
        STENCIL_WRITEMASK => stencil_side(ctx, 0).write_mask as i32,
        STENCIL_FAIL => stencil_side(ctx, 0).operations[0],
        STENCIL_PASS_DEPTH_FAIL => stencil_side(ctx, 0).operations[1],
        STENCIL_PASS_DEPTH_PASS => stencil_side(ctx, 0).operations[2],
        STENCIL_BACK_FUNC => stencil_side(ctx, 1).compare,
        STENCIL_BACK_REF => stencil_side(ctx, 1).reference.clamp(0, 255),
        STENCIL_BACK_VALUE_MASK => stencil_side(ctx, 1).compare_mask as i32,
        STENCIL_BACK_WRITEMASK => stencil_side(ctx, 1).write_mask as i32,
        STENCIL_BACK_FAIL => stencil_side(ctx, 1).operations[0],
        STENCIL_BACK_PASS_DEPTH_FAIL => stencil_side(ctx, 1).operations[1],
        STENCIL_BACK_PASS_DEPTH_PASS => stencil_side(ctx, 1).operations[2],
        SAMPLE_COVERAGE_VALUE => ctx.state.multisample.coverage,
        SAMPLE_COVERAGE_INVERT => ctx.state.multisample.inverts_coverage,
        MIN_SAMPLE_SHADING_VALUE if SAMPLE_SHADING => ctx.state.multisample.shaded_share,
        MAX_SAMPLE_MASK_WORDS if GL_3_2.or(ES_3_1) => 1,
    }
}

fn output(ctx: &Context, index: usize) -> Option<&Output> {
    ctx.state.color.outputs[..draw_buffer_count(ctx)].get(index)
}

state_table! {
    fn output_state(ctx, index) {
        BLEND => output(ctx, index).map(|_| ctx.enabled_mask(Capability::Blend) >> index & 1),
        COLOR_WRITEMASK => output(ctx, index).map(|output| [0, 1, 2, 3].map(|bit| output.write_mask.bits() >> bit & 1)),
        BLEND_EQUATION_RGB => output(ctx, index).map(|output| output.operation_name(0)),
        BLEND_EQUATION_ALPHA => output(ctx, index).map(|output| output.operation_name(1)),
        BLEND_SRC_RGB | BLEND_SRC => output(ctx, index).map(|output| output.equations[0].source),
        BLEND_DST_RGB | BLEND_DST => output(ctx, index).map(|output| output.equations[0].target),
        BLEND_SRC_ALPHA => output(ctx, index).map(|output| output.equations[1].source),
        BLEND_DST_ALPHA => output(ctx, index).map(|output| output.equations[1].target),
    }
}

pub fn state(ctx: &Context, name: u32) -> Option<Value> {
    common_state(ctx, name).or_else(|| output_state(ctx, name, 0)?)
}

pub fn indexed_state(ctx: &Context, name: u32, index: usize) -> Option<Option<Value>> {
    if name == gl::SAMPLE_MASK_VALUE && ctx.has(GL_3_2.or(ES_3_1)) {
        return Some((index == 0).then(|| (ctx.state.multisample.mask as i32).into()));
    }
    output_state(ctx, name, index).filter(|_| ctx.has(INDEXED_BLEND))
}

/// Changes one draw buffer's output, or all of them.
#[inline]
fn change_outputs(ctx: &mut Context, index: Option<usize>, change: impl Fn(&mut Output)) -> Result {
    require(index.is_none_or(|index| index < draw_buffer_count(ctx)), InvalidValue("there is no such draw buffer"))?;
    for output in &mut ctx.state.color.outputs[index.map_or(0..COLOR_ATTACHMENTS, |index| index..index + 1)] {
        let mut changed = *output;
        change(&mut changed);
        ctx.dirty.update(Dirty::COLOR_OUTPUTS | Dirty::RENDER_STATE, output, changed);
    }
    Ok(())
}

/// `factors` are the source's and the target's, for colour and then for alpha.
fn set_factors(ctx: &mut Context, index: Option<usize>, factors: [u32; 4]) -> Result {
    let [source, target, source_alpha, target_alpha] = factors.map(|factor| ctx.parse::<BlendFactor>(factor));
    let pairs = [(source?, target?), (source_alpha?, target_alpha?)];
    let saturates_target = pairs.iter().any(|pair| pair.1 == BlendFactor::SourceAlphaSaturate);
    require(!saturates_target || ctx.has(DUAL_SOURCE.or(ES_3_0)), InvalidEnum("this factor is only for the source"))?;
    change_outputs(ctx, index, |Output { equations: [color, alpha], .. }| {
        [(color.source, color.target), (alpha.source, alpha.target)] = pairs;
    })
}

#[doc(alias = "glBlendFunc{,Separate}")]
pub fn blend_function(ctx: &mut Context, factors: &[u32]) -> Result {
    set_factors(ctx, None, std::array::from_fn(|index| factors[index % factors.len()]))
}

#[doc(alias = "glBlendFunc{,Separate}i")]
pub fn blend_function_indexed(ctx: &mut Context, buffer: usize, factors: &[u32]) -> Result {
    set_factors(ctx, Some(buffer), std::array::from_fn(|index| factors[index % factors.len()]))
}

fn set_operations(ctx: &mut Context, index: Option<usize>, operations: &[u32]) -> Result {
    if let &[name] = operations
        && ctx.has(blending::FEATURE)
        && let Ok(equation) = ctx.parse(name)
    {
        return change_outputs(ctx, index, |output| output.advanced = Some(equation));
    }
    let operations = [ctx.parse(operations[0])?, ctx.parse(operations[operations.len() - 1])?];
    change_outputs(ctx, index, |Output { equations: [color, alpha], advanced, .. }| {
        ([color.operation, alpha.operation], *advanced) = (operations, None);
    })
}

#[doc(alias = "glBlendEquation{,Separate}")]
pub fn blend_equation(ctx: &mut Context, operations: &[u32]) -> Result {
    set_operations(ctx, None, operations)
}

#[doc(alias = "glBlendEquation{,Separate}i")]
pub fn blend_equation_indexed(ctx: &mut Context, buffer: usize, operations: &[u32]) -> Result {
    set_operations(ctx, Some(buffer), operations)
}

fn channels(switches: &[u8]) -> ColorMask {
    ColorMask::from_bits_retain(switches.iter().rfold(0, |bits, &on| bits << 1 | u8::from(on != 0)))
}

#[doc(alias = "glColorMask")]
pub fn color_mask(ctx: &mut Context, switches: &[u8]) -> Result {
    let mask = channels(switches);
    change_outputs(ctx, None, |output| output.write_mask = mask)
}

#[doc(alias = "glColorMaski")]
pub fn color_mask_indexed(ctx: &mut Context, buffer: usize, switches: &[u8]) -> Result {
    change_outputs(ctx, Some(buffer), |output| output.write_mask = channels(switches))
}

#[doc(alias = "glBlendColor")]
pub fn blend_color(ctx: &mut Context, red: f32, green: f32, blue: f32, alpha: f32) {
    ctx.dirty.update(Dirty::DYNAMIC | Dirty::BUILT_INS, &mut ctx.state.color.blend_color, [red, green, blue, alpha]);
}

#[doc(alias = "glLogicOp")]
pub fn logic_operation(ctx: &mut Context, operation: LogicOperation) {
    ctx.dirty.update(Dirty::COLOR_OUTPUTS | Dirty::RENDER_STATE, &mut ctx.state.color.logic_operation, operation);
}

#[doc(alias = "glClearColor")]
pub fn clear_color(ctx: &mut Context, red: f32, green: f32, blue: f32, alpha: f32) {
    ctx.state.color.clear = [red, green, blue, alpha];
}

#[doc(alias = "glClearDepth{,f}")]
pub fn clear_depth(ctx: &mut Context, depth: f32) {
    ctx.state.depth.clear = depth.clamp(0.0, 1.0);
}

#[doc(alias = "glClearStencil")]
pub fn clear_stencil(ctx: &mut Context, stencil: i32) {
    ctx.state.stencil.clear = stencil;
}

#[doc(alias = "glDepthFunc")]
pub fn depth_function(ctx: &mut Context, compare: Compare) {
    ctx.dirty.update(Dirty::RENDER_STATE, &mut ctx.state.depth.compare, compare);
}

#[doc(alias = "glDepthMask")]
pub fn depth_mask(ctx: &mut Context, write: bool) {
    ctx.dirty.update(Dirty::RENDER_STATE, &mut ctx.state.depth.write, write);
}

#[doc(alias = "glStencilFuncSeparate")]
pub fn stencil_function_separate(ctx: &mut Context, faces: Faces, compare: Compare, reference: i32, mask: u32) {
    for side in &mut ctx.state.stencil.sides[faces.sides()] {
        ctx.dirty.update(Dirty::RENDER_STATE, &mut side.compare, compare);
        ctx.dirty.update(Dirty::RENDER_STATE, &mut side.compare_mask, mask);
        ctx.dirty.update(Dirty::DYNAMIC, &mut side.reference, reference);
    }
}

#[doc(alias = "glStencilFunc")]
pub fn stencil_function(ctx: &mut Context, compare: Compare, reference: i32, mask: u32) {
    stencil_function_separate(ctx, Faces::Both, compare, reference, mask);
}

#[doc(alias = "glStencilOpSeparate")]
pub fn stencil_operations_separate(ctx: &mut Context, faces: Faces, operations: &[u32]) -> Result {
    let operations = [ctx.parse(operations[0])?, ctx.parse(operations[1])?, ctx.parse(operations[2])?];
    for side in &mut ctx.state.stencil.sides[faces.sides()] {
        ctx.dirty.update(Dirty::RENDER_STATE, &mut side.operations, operations);
    }
    Ok(())
}

#[doc(alias = "glStencilOp")]
pub fn stencil_operations(ctx: &mut Context, operations: &[u32]) -> Result {
    stencil_operations_separate(ctx, Faces::Both, operations)
}

#[doc(alias = "glStencilMaskSeparate")]
pub fn stencil_mask_separate(ctx: &mut Context, faces: Faces, mask: u32) {
    for side in &mut ctx.state.stencil.sides[faces.sides()] {
        ctx.dirty.update(Dirty::RENDER_STATE, &mut side.write_mask, mask);
    }
}

#[doc(alias = "glStencilMask")]
pub fn stencil_mask(ctx: &mut Context, mask: u32) {
    stencil_mask_separate(ctx, Faces::Both, mask);
}

#[doc(alias = "glSampleCoverage")]
pub fn sample_coverage(ctx: &mut Context, coverage: f32, inverts: bool) {
    ctx.dirty.update(Dirty::RENDER_STATE, &mut ctx.state.multisample.coverage, coverage.clamp(0.0, 1.0));
    ctx.dirty.update(Dirty::RENDER_STATE, &mut ctx.state.multisample.inverts_coverage, inverts);
}

#[doc(alias = "glSampleMaski")]
pub fn sample_mask(ctx: &mut Context, word: u32, mask: u32) -> Result {
    require(word == 0, InvalidValue("the mask has one word"))?;
    ctx.dirty.update(Dirty::RENDER_STATE, &mut ctx.state.multisample.mask, mask);
    Ok(())
}

#[doc(alias = "glMinSampleShading")]
pub fn sample_shading(ctx: &mut Context, share: f32) {
    ctx.dirty.update(Dirty::RENDER_STATE, &mut ctx.state.multisample.shaded_share, share.clamp(0.0, 1.0));
}
