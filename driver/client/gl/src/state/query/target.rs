//! What queries measure, and where a context keeps each that is active.

use std::ops::Range;

use mgpipe_core::state::{QueryKind, Statistic};

use crate::state::prelude::*;

pub const STREAMS: usize = 4;
const TIMERS: Features = ext::ARB_timer_query.or(GL_3_3).or(ext::EXT_disjoint_timer_query);
const OVERFLOW: Features = ext::ARB_transform_feedback_overflow_query.or(GL_4_6);
const STATISTIC: Features = ext::ARB_pipeline_statistics_query.or(GL_4_6);

gl_enum! {
    /// The statistics come first, in the pipe's order.
    pub enum Target ("unknown query target") {
        Vertices = VERTICES_SUBMITTED if STATISTIC,
        Primitives = PRIMITIVES_SUBMITTED if STATISTIC,
        VertexInvocations = VERTEX_SHADER_INVOCATIONS if STATISTIC,
        GeometryInvocations = GEOMETRY_SHADER_INVOCATIONS if STATISTIC,
        GeometryPrimitives = GEOMETRY_SHADER_PRIMITIVES_EMITTED if STATISTIC,
        ClippingInputs = CLIPPING_INPUT_PRIMITIVES if STATISTIC,
        ClippingOutputs = CLIPPING_OUTPUT_PRIMITIVES if STATISTIC,
        FragmentInvocations = FRAGMENT_SHADER_INVOCATIONS if STATISTIC,
        ControlPatches = TESS_CONTROL_SHADER_PATCHES if STATISTIC,
        EvaluationInvocations = TESS_EVALUATION_SHADER_INVOCATIONS if STATISTIC,
        ComputeInvocations = COMPUTE_SHADER_INVOCATIONS if STATISTIC,
        Samples = SAMPLES_PASSED if DESKTOP,
        AnySamples = ANY_SAMPLES_PASSED,
        MaybeAnySamples = ANY_SAMPLES_PASSED_CONSERVATIVE if ES.or(ext::ARB_ES3_compatibility),
        PrimitivesGenerated = PRIMITIVES_GENERATED if GL_3_0.or(ES_3_2),
        PrimitivesWritten = TRANSFORM_FEEDBACK_PRIMITIVES_WRITTEN if GL_3_0.or(ES_3_0),
        StreamOverflow = TRANSFORM_FEEDBACK_STREAM_OVERFLOW if OVERFLOW,
        AnyOverflow = TRANSFORM_FEEDBACK_OVERFLOW if OVERFLOW,
        TimeElapsed = TIME_ELAPSED if TIMERS,
        Timestamp = TIMESTAMP if TIMERS,
    }
}

/// The places of active queries, after those of the statistics. All that count samples share one.
pub const SAMPLES: usize = Statistic::ALL.len();
const TIME: usize = SAMPLES + 1;
/// From here on, each has a place for each stream.
pub const GENERATED: usize = TIME + 1;
pub const WRITTEN: usize = GENERATED + STREAMS;
/// For transform feedback's own counts of what was written.
pub const TALLIES: usize = WRITTEN + STREAMS;
/// The streams' places are followed by one for any stream.
pub const OVERFLOWS: usize = TALLIES + STREAMS;
pub const PLACES: usize = OVERFLOWS + STREAMS + 1;

impl Target {
    /// Where its active queries are, by stream. A timestamp is never active.
    pub fn places(self) -> Range<usize> {
        let (first, streams) = match self {
            Self::Samples | Self::AnySamples | Self::MaybeAnySamples => (SAMPLES, 1),
            Self::TimeElapsed => (TIME, 1),
            Self::PrimitivesGenerated => (GENERATED, STREAMS),
            Self::PrimitivesWritten => (WRITTEN, STREAMS),
            Self::StreamOverflow => (OVERFLOWS, STREAMS),
            Self::AnyOverflow => (OVERFLOWS + STREAMS, 1),
            Self::Timestamp => (0, 0),
            statistic => (statistic as usize, 1),
        };
        first..first + streams
    }

    pub fn is_overflow(self) -> bool {
        matches!(self, Self::StreamOverflow | Self::AnyOverflow)
    }

    /// Whether the front end counts it where the device does not.
    pub fn can_be_counted_here(self) -> bool {
        !matches!(self, Self::FragmentInvocations | Self::EvaluationInvocations | Self::TimeElapsed | Self::Timestamp)
    }

    /// What the device measures for it, if it can.
    pub fn kind(self, state: &GlState) -> Option<QueryKind> {
        let (kind, needs) = match self {
            Self::Samples if state.can(Ability::SAMPLE_COUNT_QUERY) => (QueryKind::Samples, Ability::empty()),
            Self::Samples | Self::AnySamples | Self::MaybeAnySamples => (QueryKind::AnySamples, Ability::empty()),
            Self::PrimitivesGenerated | Self::StreamOverflow | Self::AnyOverflow => {
                (QueryKind::PrimitivesGenerated, Ability::PRIMITIVES_GENERATED_QUERY)
            }
            Self::PrimitivesWritten => (QueryKind::PrimitivesWritten, Ability::TRANSFORM_FEEDBACK),
            Self::TimeElapsed => (QueryKind::TimeElapsed, Ability::TIMER_QUERY),
            Self::Timestamp => (QueryKind::Timestamp, Ability::TIMER_QUERY),
            _ => (QueryKind::Statistic, Ability::STATISTICS_QUERY),
        };
        state.can(needs).then_some(kind)
    }
}
