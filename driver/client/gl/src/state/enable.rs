//! The capabilities that `glEnable` switches: one table of their names, their dirty bits and their attribute groups.

use super::fragment::SAMPLE_SHADING;
use crate::state::prelude::*;

pub struct Row {
    /// What a change makes stale.
    pub dirty: Dirty,
    /// The bit of `glPushAttrib` that saves it, besides `GL_ENABLE_BIT`. Zero if neither does.
    group: u32,
}

const FEEDBACK: Features = GL_3_0.or(ES_3_0);
const COHERENT_BLENDING: Features = ext::KHR_blend_equation_advanced_coherent;
const SAMPLE_MASKS: Features = GL_3_2.or(ES_3_1);

/// A row is `variant[consecutive names] = name if features => dirty bits, group`.
macro_rules! capabilities {
    (@count) => { 1 };
    (@count $count:literal) => { $count };
    ($($variant:ident $([$count:literal])? = $name:ident if $features:expr => [$($dirty:ident),*] $($group:ident)?;)*) => {
        #[derive(Clone, Copy, PartialEq, Eq, Debug)]
        pub enum Capability { $($variant),* }

        pub const ROWS: &[Row] = &[$(Row { dirty: Dirty::empty()$(.union(Dirty::$dirty))*, group: 0 $(| gl::$group)? }),*];

        /// The capability that `name` means, and which of its bits.
        #[inline]
        pub fn find(state: &GlState, name: u32) -> Result<(Capability, u16)> {
            $(
                let (index, count) = (name.wrapping_sub(gl::$name), capabilities!(@count $($count)?));
                if index < count && state.has(const { $features }) {
                    return Ok((Capability::$variant, if count == 1 { u16::MAX } else { 1 << index }));
                }
            )*
            Err(InvalidEnum("unknown capability"))
        }
    };
}

// Those that programs switch most often come first.
capabilities! {
    Blend = BLEND if ALL => [COLOR_OUTPUTS, RENDER_STATE] COLOR_BUFFER_BIT;
    DepthTest = DEPTH_TEST if ALL => [RENDER_STATE] DEPTH_BUFFER_BIT;
    CullFace = CULL_FACE if ALL => [RENDER_STATE] POLYGON_BIT;
    ScissorTest = SCISSOR_TEST if ALL => [SCISSORS] SCISSOR_BIT;
    StencilTest = STENCIL_TEST if ALL => [RENDER_STATE] STENCIL_BUFFER_BIT;
    PolygonOffsetFill = POLYGON_OFFSET_FILL if ALL => [RENDER_STATE] POLYGON_BIT;
    AlphaTest = ALPHA_TEST if COMPAT => [PROGRAM] COLOR_BUFFER_BIT;
    Lighting = LIGHTING if COMPAT => [PROGRAM] LIGHTING_BIT;
    Light[8] = LIGHT0 if COMPAT => [PROGRAM] LIGHTING_BIT;
    ColorMaterial = COLOR_MATERIAL if COMPAT => [PROGRAM, BUILT_INS] LIGHTING_BIT;
    Fog = FOG if COMPAT => [PROGRAM] FOG_BIT;
    ColorSum = COLOR_SUM if COMPAT => [PROGRAM] FOG_BIT;
    Normalize = NORMALIZE if COMPAT => [PROGRAM] TRANSFORM_BIT;
    RescaleNormal = RESCALE_NORMAL if COMPAT => [PROGRAM] TRANSFORM_BIT;
    ClipDistance[8] = CLIP_DISTANCE0 if DESKTOP => [PROGRAM] TRANSFORM_BIT;
    DepthClamp = DEPTH_CLAMP if GL_3_2.or(ext::ARB_depth_clamp).or(ext::EXT_depth_clamp) => [RENDER_STATE] TRANSFORM_BIT;
    CoherentBlending = BLEND_ADVANCED_COHERENT_KHR if COHERENT_BLENDING => [COLOR_OUTPUTS] COLOR_BUFFER_BIT;
    TwoSidedStencil = STENCIL_TEST_TWO_SIDE_EXT if ext::EXT_stencil_two_side => [RENDER_STATE, DYNAMIC, CHECKS] STENCIL_BUFFER_BIT;
    Dither = DITHER if ALL => [] COLOR_BUFFER_BIT;
    ColorLogicOperation = COLOR_LOGIC_OP if DESKTOP => [COLOR_OUTPUTS, RENDER_STATE] COLOR_BUFFER_BIT;
    IndexLogicOperation = INDEX_LOGIC_OP if COMPAT => [] COLOR_BUFFER_BIT;
    FramebufferSrgb = FRAMEBUFFER_SRGB if DESKTOP.or(ext::EXT_sRGB_write_control) => [FRAMEBUFFER] COLOR_BUFFER_BIT;
    PolygonOffsetLine = POLYGON_OFFSET_LINE if DESKTOP => [RENDER_STATE] POLYGON_BIT;
    PolygonOffsetPoint = POLYGON_OFFSET_POINT if DESKTOP => [RENDER_STATE] POLYGON_BIT;
    PolygonSmooth = POLYGON_SMOOTH if DESKTOP => [CHECKS] POLYGON_BIT;
    PolygonStipple = POLYGON_STIPPLE if COMPAT => [PROGRAM] POLYGON_BIT;
    LineSmooth = LINE_SMOOTH if DESKTOP => [CHECKS] LINE_BIT;
    LineStipple = LINE_STIPPLE if COMPAT => [PROGRAM] LINE_BIT;
    PointSmooth = POINT_SMOOTH if COMPAT => [CHECKS] POINT_BIT;
    PointSprite = POINT_SPRITE if COMPAT => [PROGRAM] POINT_BIT;
    VertexProgram = VERTEX_PROGRAM_ARB if ext::ARB_vertex_program => [PROGRAM] ENABLE_BIT;
    FragmentProgram = FRAGMENT_PROGRAM_ARB if ext::ARB_fragment_program => [PROGRAM] ENABLE_BIT;
    ProgramPointSize = PROGRAM_POINT_SIZE if DESKTOP => [PROGRAM] ENABLE_BIT;
    ProgramTwoSide = VERTEX_PROGRAM_TWO_SIDE if COMPAT => [PROGRAM] ENABLE_BIT;
    Multisample = MULTISAMPLE if DESKTOP => [COLOR_OUTPUTS, PROGRAM, RENDER_STATE] MULTISAMPLE_BIT;
    AlphaToCoverage = SAMPLE_ALPHA_TO_COVERAGE if ALL => [COLOR_OUTPUTS, RENDER_STATE] MULTISAMPLE_BIT;
    AlphaToOne = SAMPLE_ALPHA_TO_ONE if DESKTOP => [COLOR_OUTPUTS, RENDER_STATE] MULTISAMPLE_BIT;
    SampleCoverage = SAMPLE_COVERAGE if ALL => [RENDER_STATE] MULTISAMPLE_BIT;
    SampleShading = SAMPLE_SHADING if SAMPLE_SHADING => [PROGRAM, RENDER_STATE] MULTISAMPLE_BIT;
    SampleMask = SAMPLE_MASK if SAMPLE_MASKS => [RENDER_STATE] MULTISAMPLE_BIT;
    SeamlessCubeMaps = TEXTURE_CUBE_MAP_SEAMLESS if DESKTOP => [TEXTURES] ENABLE_BIT;
    RasterizerDiscard = RASTERIZER_DISCARD if FEEDBACK => [COLOR_OUTPUTS, RENDER_STATE, CHECKS];
    PrimitiveRestart = PRIMITIVE_RESTART if DESKTOP => [CHECKS];
    FixedPrimitiveRestart = PRIMITIVE_RESTART_FIXED_INDEX if ext::ARB_ES3_compatibility.or(ES_3_0) => [CHECKS];
    Map1[9] = MAP1_COLOR_4 if COMPAT => [] EVAL_BIT;
    Map2[9] = MAP2_COLOR_4 if COMPAT => [] EVAL_BIT;
    AutoNormal = AUTO_NORMAL if COMPAT => [] EVAL_BIT;
    DebugOutput = DEBUG_OUTPUT if ALL => [];
    DebugSynchronous = DEBUG_OUTPUT_SYNCHRONOUS if ALL => [];
}

/// For each capability, a bit for each of its names, draw buffers or viewports.
#[derive(Clone)]
pub struct Enables(pub [u16; ROWS.len()]);

impl Enables {
    pub fn new(features: Features) -> Self {
        let mut enables = Self([0; ROWS.len()]);
        enables.set(Capability::Dither, true);
        enables.set(Capability::Multisample, true);
        enables.set(Capability::CoherentBlending, features.meets(COHERENT_BLENDING));
        // ES starts with these, and has no name of its own for them.
        for capability in [Capability::ProgramPointSize, Capability::FramebufferSrgb, Capability::SeamlessCubeMaps] {
            enables.set(capability, features.meets(ES));
        }
        enables
    }

    /// Sets all of a capability's bits, and marks nothing as dirty.
    pub fn set(&mut self, capability: Capability, on: bool) {
        self.0[capability as usize] = if on { u16::MAX } else { 0 };
    }

    /// Takes from `saved` the capabilities that this `glPushAttrib` mask covers.
    pub fn restore(&mut self, saved: &Self, mask: u32) {
        for (index, row) in ROWS.iter().enumerate() {
            if row.group != 0 && mask & (row.group | gl::ENABLE_BIT) != 0 {
                self.0[index] = saved.0[index];
            }
        }
    }
}

impl GlState {
    /// Whether any of a capability's bits is set.
    #[inline]
    pub fn enabled(&self, capability: Capability) -> bool {
        self.enabled_mask(capability) != 0
    }

    /// Which lights, clip distances, draw buffers or viewports have a capability.
    #[inline]
    pub fn enabled_mask(&self, capability: Capability) -> u16 {
        self.enables.0[capability as usize]
    }
}
