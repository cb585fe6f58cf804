//! The GL state that shaders read, by the names that the compiler gives it.

use mgpipe_glsl::StateConstant;

use super::storage;
use crate::state::draw::coverage;
use crate::state::prelude::*;
use crate::state::texture::sampling;
use crate::state::{compat, framebuffer, raster};

/// Up to four columns of four words. Floats, arrays of them and matrices convert with `into`.
pub struct Words([u32; 16]);

impl From<compat::math::Matrix> for Words {
    fn from(matrix: compat::math::Matrix) -> Self {
        Self(zerocopy::transmute!(matrix.0))
    }
}

impl From<f32> for Words {
    fn from(value: f32) -> Self {
        [value].into()
    }
}

impl From<u32> for Words {
    fn from(value: u32) -> Self {
        f32::from_bits(value).into()
    }
}

impl<const N: usize> From<[f32; N]> for Words {
    fn from(values: [f32; N]) -> Self {
        Self(std::array::from_fn(|index| values.get(index).map_or(0, |value| value.to_bits())))
    }
}

/// Gives one element of a state constant.
pub type Source = fn(&GlState, usize) -> Words;

macro_rules! sources {
    ($state:ident, $index:ident; $($name:literal => $value:expr,)*) => {
        fn source(name: &str) -> Option<Source> {
            match name {
                $($name => Some(|$state, $index| { let _ = ($state, $index); Words::from($value) }),)*
                _ => None,
            }
        }
    };
}

sources! {
    state, index;
    "gl_DepthRange.near" => state.view.viewports[0].near,
    "gl_DepthRange.far" => state.view.viewports[0].far,
    "gl_DepthRange.diff" => state.view.viewports[0].far - state.view.viewports[0].near,
    "gl_FixedPointSize" => raster::fixed_point_size(state),
    "gl_FramebufferHeight" => framebuffer::facts(state).size[1] as f32,
    "gl_CounterOffset" => storage::misalignment(state, &state.buffers.counters[index]) / 4,
    "gl_ShadowComponents" => sampling::shadow_components(state, index),
    "gl_RecordWindow" => state.draws.postprocess.window.map(f32::from_bits),
    "gl_ReplayedVectors" => state.draws.postprocess.replayed_vector(index).map(f32::from_bits),
    "gl_SamplerLevels" => state.textures.emulations.constants(index).levels,
    "gl_SamplerBorder" => state.textures.emulations.constants(index).border.map(f32::from_bits),
    "gl_NumSamples" => u32::from(framebuffer::facts(state).samples),
    "gl_BlendColor" => state.color.blend_color,
    "gl_PieceBaseInstance" => state.draws.bases[1],
    "gl_PieceBaseVertex" => state.draws.bases[0],
    "gl_PieceDraw" => state.draws.command + state.draws.piece.range,
    "gl_PieceInstance" => state.draws.piece.instance,
    "gl_PiecePrimitive" => state.draws.piece.primitive,
    "gl_PieceSample" => u32::from(state.draws.piece.sample.unwrap_or(0)),
    "gl_DefaultOuterLevel" => state.patch.outer_levels,
    "gl_DefaultInnerLevel" => state.patch.inner_levels,
    "gl_ViewportTransform" => coverage::viewport_transform(&state.view.viewports[state.draws.postprocess.viewport(index)]),
    "gl_PointLimits" => [state.limits().point_size[0], state.limits().point_size[1], state.point.fade_threshold],
    "gl_LineHalfWidths" => coverage::line_widths(state).map(|width| width / 2.0),
    "gl_SampleShift" => coverage::sample_location(state, state.draws.coverage.pass.sample.into()).map(|at| at - 0.5),
    "gl_SampleLocation" => coverage::sample_location(state, index),
    "gl_PartsOfPrimitive" => state.draws.coverage.pass.parts,
    "gl_Point.size" => state.point.size,
    "gl_Point.sizeMin" => state.point.minimum,
    "gl_Point.sizeMax" => raster::maximum_point_size(state),
    "gl_Point.fadeThresholdSize" => state.point.fade_threshold,
    "gl_Point.distanceConstantAttenuation" => state.point.attenuation[0],
    "gl_Point.distanceLinearAttenuation" => state.point.attenuation[1],
    "gl_Point.distanceQuadraticAttenuation" => state.point.attenuation[2],
}

/// One state constant of a variant.
pub struct BuiltIn {
    source: Source,
    /// The bits that may stand for a change to it.
    pub causes: Dirty,
    /// In words, counted from the first built-in.
    first: usize,
    stride: usize,
    length: usize,
    elements: usize,
}

impl BuiltIn {
    /// None for state that the context does not have, which reads as zero.
    pub fn new(state: &StateConstant, first_built_in: usize) -> Option<Self> {
        let stride = state.ty.array_stride() as usize / 4;
        Some(Self {
            source: source(&state.name).or_else(|| compat::built_in::resolve(&state.name))?,
            causes: Dirty::BUILT_INS | compat::built_in::causes(&state.name),
            first: state.offset as usize / 4 - first_built_in,
            stride,
            length: stride - 4 + usize::from(state.ty.rows),
            elements: state.elements as usize,
        })
    }

    /// Brings its part of `words` up to date, and widens `changed` over what differed.
    #[inline]
    pub fn refresh(&self, state: &GlState, words: &mut [u32], changed: &mut Option<std::ops::Range<usize>>) {
        for element in 0..self.elements {
            let (start, value) = (self.first + element * self.stride, (self.source)(state, element));
            let (stored, value) = (&mut words[start..start + self.length], &value.0[..self.length]);
            if stored != value {
                stored.copy_from_slice(value);
                *changed = Some(changed.as_ref().map_or(start, |changed| changed.start)..start + self.length);
            }
        }
    }
}
