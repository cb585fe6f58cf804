//! Operations on fragments: multisample coverage, the stencil and depth tests, blending, and write masks.

use std::ops::Range;

use mgpipe_core::limits::COLOR_ATTACHMENTS;
use mgpipe_core::state::{BlendFactor, BlendOperation, ColorMask, Compare, LogicOperation, StencilOperation};
use mgpipe_glsl::BlendEquation as AdvancedEquation;

use crate::state::enable::Capability;
use crate::state::fragment::{Output, SAMPLE_SHADING, StencilSide, color_value, draw_buffer_count};
use crate::state::prelude::*;
use crate::state::raster::Faces;

const ADVANCED_BLEND: Features = ext::KHR_blend_equation_advanced.or(ES_3_2);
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
    impl AdvancedEquation ("unknown blend equation") {
        Multiply = MULTIPLY, Screen = SCREEN, Overlay = OVERLAY, Darken = DARKEN, Lighten = LIGHTEN,
        ColorDodge = COLORDODGE, ColorBurn = COLORBURN, HardLight = HARDLIGHT, SoftLight = SOFTLIGHT,
        Difference = DIFFERENCE, Exclusion = EXCLUSION,
        Hue = HSL_HUE, Saturation = HSL_SATURATION, Color = HSL_COLOR, Luminosity = HSL_LUMINOSITY,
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

pub fn clamp_name(control: Option<bool>) -> u32 {
    control.map_or(gl::FIXED_ONLY, u32::from)
}

#[doc(alias = "glClampColor")]
pub fn clamp_color(state: &mut GlState, target: u32, clamp: u32) -> Result {
    let control = [Some(false), Some(true), None].into_iter().find(|&control| clamp_name(control) == clamp);
    *match target {
        gl::CLAMP_READ_COLOR => &mut state.pixels.clamps_reads,
        gl::CLAMP_FRAGMENT_COLOR if state.has(COMPAT) => &mut state.color.clamp,
        gl::CLAMP_VERTEX_COLOR if state.has(COMPAT) => &mut state.compat.lighting.clamp,
        _ => return Err(InvalidEnum("unknown colour to clamp")),
    } = control.ok_or(InvalidEnum("unknown clamping"))?;
    state.dirty |= Dirty::PROGRAM;
    Ok(())
}

/// The sides that the commands and queries concern which name none.
fn active_sides(state: &GlState) -> Range<usize> {
    if state.stencil.is_back_active { 2..3 } else { 0..2 }
}

fn stencil_side(state: &GlState, side: usize) -> &StencilSide {
    &state.stencil.sides[if side == 0 { active_sides(state).start } else { side }]
}

state_table! {
    fn common_state(state) {
        BLEND_COLOR => color_value(state, state.color.blend_color),
        COLOR_CLEAR_VALUE => color_value(state, state.color.clear),
        CLAMP_READ_COLOR if DESKTOP => clamp_name(state.pixels.clamps_reads),
        CLAMP_FRAGMENT_COLOR if COMPAT => clamp_name(state.color.clamp),
        LOGIC_OP_MODE if DESKTOP => state.color.logic_operation,
        MAX_DUAL_SOURCE_DRAW_BUFFERS if DUAL_SOURCE => 1,
        DEPTH_FUNC => state.depth.compare,
        DEPTH_WRITEMASK => state.depth.write,
        DEPTH_CLEAR_VALUE => Value::normalized(&[state.depth.clear]),
        STENCIL_CLEAR_VALUE => state.stencil.clear,
        ACTIVE_STENCIL_FACE_EXT if ext::EXT_stencil_two_side => if state.stencil.is_back_active { gl::BACK } else { gl::FRONT },
        STENCIL_FUNC => stencil_side(state, 0).compare,
        STENCIL_REF => stencil_side(state, 0).reference.clamp(0, 255),
        STENCIL_VALUE_MASK => Value::mask(stencil_side(state, 0).compare_mask),
        STENCIL_WRITEMASK => Value::mask(stencil_side(state, 0).write_mask),
        STENCIL_FAIL => stencil_side(state, 0).operations[0],
        STENCIL_PASS_DEPTH_FAIL => stencil_side(state, 0).operations[1],
        STENCIL_PASS_DEPTH_PASS => stencil_side(state, 0).operations[2],
        STENCIL_BACK_FUNC => stencil_side(state, 1).compare,
        STENCIL_BACK_REF => stencil_side(state, 1).reference.clamp(0, 255),
        STENCIL_BACK_VALUE_MASK => Value::mask(stencil_side(state, 1).compare_mask),
        STENCIL_BACK_WRITEMASK => Value::mask(stencil_side(state, 1).write_mask),
        STENCIL_BACK_FAIL => stencil_side(state, 1).operations[0],
        STENCIL_BACK_PASS_DEPTH_FAIL => stencil_side(state, 1).operations[1],
        STENCIL_BACK_PASS_DEPTH_PASS => stencil_side(state, 1).operations[2],
        SAMPLE_COVERAGE_VALUE => state.multisample.coverage,
        SAMPLE_COVERAGE_INVERT => state.multisample.inverts_coverage,
        MIN_SAMPLE_SHADING_VALUE if SAMPLE_SHADING => state.multisample.shaded_share,
        MAX_SAMPLE_MASK_WORDS if GL_3_2.or(ES_3_1) => 1,
    }
}

fn output(state: &GlState, index: usize) -> Option<&Output> {
    state.color.outputs[..draw_buffer_count(state)].get(index)
}

state_table! {
    fn output_state(state, index) {
        BLEND => output(state, index).map(|_| state.enabled_mask(Capability::Blend) >> index & 1),
        COLOR_WRITEMASK => output(state, index).map(|output| [0, 1, 2, 3].map(|bit| output.write_mask.bits() >> bit & 1)),
        BLEND_EQUATION_RGB => output(state, index).map(|output| output.operation_name(0)),
        BLEND_EQUATION_ALPHA => output(state, index).map(|output| output.operation_name(1)),
        BLEND_SRC_RGB | BLEND_SRC => output(state, index).map(|output| output.equations[0].source),
        BLEND_DST_RGB | BLEND_DST => output(state, index).map(|output| output.equations[0].target),
        BLEND_SRC_ALPHA => output(state, index).map(|output| output.equations[1].source),
        BLEND_DST_ALPHA => output(state, index).map(|output| output.equations[1].target),
    }
}

pub fn get_value(state: &GlState, name: u32) -> Option<Value> {
    common_state(state, name).or_else(|| output_state(state, name, 0)?)
}

pub fn get_indexed_value(state: &GlState, name: u32, index: usize) -> Option<Option<Value>> {
    if name == gl::SAMPLE_MASK_VALUE && state.has(GL_3_2.or(ES_3_1)) {
        return Some((index == 0).then(|| Value::mask(state.multisample.mask)));
    }
    output_state(state, name, index).filter(|_| state.has(INDEXED_BLEND))
}

/// Changes one draw buffer's output, or all of them.
#[inline]
fn change_outputs(state: &mut GlState, index: Option<usize>, change: impl Fn(&mut Output)) -> Result {
    require(index.is_none_or(|index| index < draw_buffer_count(state)), InvalidValue("there is no such draw buffer"))?;
    for output in &mut state.color.outputs[index.map_or(0..COLOR_ATTACHMENTS, |index| index..index + 1)] {
        let mut changed = *output;
        change(&mut changed);
        state.dirty.update(Dirty::COLOR_OUTPUTS | Dirty::RENDER_STATE, output, changed);
    }
    Ok(())
}

/// `factors` are the source's and the target's, for colour and then for alpha.
fn set_factors(state: &mut GlState, index: Option<usize>, factors: [u32; 4]) -> Result {
    if index.is_none() && state.color.common_factors == Some(factors) {
        return Ok(());
    }
    let [source, target, source_alpha, target_alpha] = factors.map(|factor| state.parse::<BlendFactor>(factor));
    let pairs = [(source?, target?), (source_alpha?, target_alpha?)];
    let saturates_target = pairs.iter().any(|pair| pair.1 == BlendFactor::SourceAlphaSaturate);
    require(!saturates_target || state.has(DUAL_SOURCE.or(ES_3_0)), InvalidEnum("this factor is only for the source"))?;
    state.color.common_factors = index.is_none().then_some(factors);
    change_outputs(state, index, |Output { equations: [color, alpha], .. }| {
        [(color.source, color.target), (alpha.source, alpha.target)] = pairs;
    })
}

#[doc(alias = "glBlendFunc{,Separate}")]
#[inline]
pub fn blend_function(state: &mut GlState, factors: &[u32]) -> Result {
    set_factors(state, None, std::array::from_fn(|index| factors[index % factors.len()]))
}

#[doc(alias = "glBlendFunc{,Separate}i")]
pub fn blend_function_indexed(state: &mut GlState, buffer: usize, factors: &[u32]) -> Result {
    set_factors(state, Some(buffer), std::array::from_fn(|index| factors[index % factors.len()]))
}

fn set_operations(state: &mut GlState, index: Option<usize>, operations: &[u32]) -> Result {
    if let &[name] = operations
        && state.has(ADVANCED_BLEND)
        && let Ok(equation) = state.parse(name)
    {
        return change_outputs(state, index, |output| output.advanced = Some(equation));
    }
    let operations = [state.parse(operations[0])?, state.parse(operations[operations.len() - 1])?];
    change_outputs(state, index, |Output { equations: [color, alpha], advanced, .. }| {
        ([color.operation, alpha.operation], *advanced) = (operations, None);
    })
}

#[doc(alias = "glBlendEquation{,Separate}")]
pub fn blend_equation(state: &mut GlState, operations: &[u32]) -> Result {
    set_operations(state, None, operations)
}

#[doc(alias = "glBlendEquation{,Separate}i")]
pub fn blend_equation_indexed(state: &mut GlState, buffer: usize, operations: &[u32]) -> Result {
    set_operations(state, Some(buffer), operations)
}

fn channels(switches: &[u8]) -> ColorMask {
    ColorMask::from_bits_retain(switches.iter().rfold(0, |bits, &on| bits << 1 | u8::from(on != 0)))
}

#[doc(alias = "glColorMask")]
pub fn color_mask(state: &mut GlState, switches: &[u8]) -> Result {
    let mask = channels(switches);
    change_outputs(state, None, |output| output.write_mask = mask)
}

#[doc(alias = "glColorMaski")]
pub fn color_mask_indexed(state: &mut GlState, buffer: usize, switches: &[u8]) -> Result {
    change_outputs(state, Some(buffer), |output| output.write_mask = channels(switches))
}

#[doc(alias = "glBlendColor")]
pub fn blend_color(state: &mut GlState, red: f32, green: f32, blue: f32, alpha: f32) {
    state.dirty.update(Dirty::DYNAMIC | Dirty::BUILT_INS, &mut state.color.blend_color, [red, green, blue, alpha]);
}

/// Every draw makes its own copy, and so already sees those before it.
#[doc(alias = "glBlendBarrier")]
pub fn blend_barrier(_: &GlState) {}

#[doc(alias = "glLogicOp")]
pub fn logic_operation(state: &mut GlState, operation: LogicOperation) {
    state.dirty.update(Dirty::COLOR_OUTPUTS | Dirty::RENDER_STATE, &mut state.color.logic_operation, operation);
}

#[doc(alias = "glClearColor")]
pub fn clear_color(state: &mut GlState, red: f32, green: f32, blue: f32, alpha: f32) {
    state.color.clear = [red, green, blue, alpha];
}

#[doc(alias = "glClearDepth{,f}")]
pub fn clear_depth(state: &mut GlState, depth: f32) {
    state.depth.clear = depth.clamp(0.0, 1.0);
}

#[doc(alias = "glClearStencil")]
pub fn clear_stencil(state: &mut GlState, stencil: i32) {
    state.stencil.clear = stencil;
}

#[doc(alias = "glDepthFunc")]
pub fn depth_function(state: &mut GlState, compare: Compare) {
    state.dirty.update(Dirty::RENDER_STATE, &mut state.depth.compare, compare);
}

#[doc(alias = "glDepthMask")]
pub fn depth_mask(state: &mut GlState, write: bool) {
    state.dirty.update(Dirty::RENDER_STATE, &mut state.depth.write, write);
}

#[doc(alias = "glActiveStencilFaceEXT")]
pub fn active_stencil_face(state: &mut GlState, face: u32) -> Result {
    require(matches!(face, gl::FRONT | gl::BACK), InvalidEnum("the face is not GL_FRONT or GL_BACK"))?;
    state.stencil.is_back_active = face == gl::BACK;
    Ok(())
}

fn set_stencil_function(state: &mut GlState, sides: Range<usize>, compare: Compare, reference: i32, mask: u32) {
    for side in &mut state.stencil.sides[sides] {
        state.dirty.update(Dirty::RENDER_STATE, &mut side.compare, compare);
        state.dirty.update(Dirty::RENDER_STATE, &mut side.compare_mask, mask);
        state.dirty.update(Dirty::DYNAMIC, &mut side.reference, reference);
    }
}

#[doc(alias = "glStencilFuncSeparate")]
pub fn stencil_function_separate(state: &mut GlState, faces: Faces, compare: Compare, reference: i32, mask: u32) {
    set_stencil_function(state, faces.sides(), compare, reference, mask);
}

/// The registry calls this an alias of `glStencilFuncSeparate`, whose arguments differ.
#[doc(alias = "glStencilFuncSeparateATI")]
pub fn stencil_functions(state: &mut GlState, front: Compare, back: Compare, reference: i32, mask: u32) {
    set_stencil_function(state, Faces::Front.sides(), front, reference, mask);
    set_stencil_function(state, Faces::Back.sides(), back, reference, mask);
}

#[doc(alias = "glStencilFunc")]
pub fn stencil_function(state: &mut GlState, compare: Compare, reference: i32, mask: u32) {
    set_stencil_function(state, active_sides(state), compare, reference, mask);
}

fn set_stencil_operations(state: &mut GlState, sides: Range<usize>, operations: &[u32]) -> Result {
    let operations = [state.parse(operations[0])?, state.parse(operations[1])?, state.parse(operations[2])?];
    for side in &mut state.stencil.sides[sides] {
        state.dirty.update(Dirty::RENDER_STATE, &mut side.operations, operations);
    }
    Ok(())
}

#[doc(alias = "glStencilOpSeparate")]
pub fn stencil_operations_separate(state: &mut GlState, faces: Faces, operations: &[u32]) -> Result {
    set_stencil_operations(state, faces.sides(), operations)
}

#[doc(alias = "glStencilOp")]
pub fn stencil_operations(state: &mut GlState, operations: &[u32]) -> Result {
    set_stencil_operations(state, active_sides(state), operations)
}

fn set_stencil_mask(state: &mut GlState, sides: Range<usize>, mask: u32) {
    for side in &mut state.stencil.sides[sides] {
        state.dirty.update(Dirty::RENDER_STATE, &mut side.write_mask, mask);
    }
}

#[doc(alias = "glStencilMaskSeparate")]
pub fn stencil_mask_separate(state: &mut GlState, faces: Faces, mask: u32) {
    set_stencil_mask(state, faces.sides(), mask);
}

#[doc(alias = "glStencilMask")]
pub fn stencil_mask(state: &mut GlState, mask: u32) {
    set_stencil_mask(state, active_sides(state), mask);
}

#[doc(alias = "glSampleCoverage")]
pub fn sample_coverage(state: &mut GlState, coverage: f32, inverts: bool) {
    state.dirty.update(Dirty::RENDER_STATE, &mut state.multisample.coverage, coverage.clamp(0.0, 1.0));
    state.dirty.update(Dirty::RENDER_STATE, &mut state.multisample.inverts_coverage, inverts);
}

#[doc(alias = "glSampleMaski")]
pub fn sample_mask(state: &mut GlState, word: u32, mask: u32) -> Result {
    require(word == 0, InvalidValue("the mask has one word"))?;
    state.dirty.update(Dirty::RENDER_STATE, &mut state.multisample.mask, mask);
    Ok(())
}

#[doc(alias = "glMinSampleShading")]
pub fn sample_shading(state: &mut GlState, share: f32) {
    state.dirty.update(
        Dirty::PROGRAM | Dirty::RENDER_STATE,
        &mut state.multisample.shaded_share,
        share.clamp(0.0, 1.0),
    );
}
