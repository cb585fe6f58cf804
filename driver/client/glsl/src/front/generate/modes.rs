//! The entry point's execution modes.

use rspirv::spirv::Capability;
use rspirv::spirv::ExecutionMode::{self, *};

use super::Generator;
use crate::front::declaration::Storage;
use crate::{Primitive, Spacing, Stage};

fn input_mode(primitive: Primitive) -> ExecutionMode {
    match primitive {
        Primitive::Points => InputPoints,
        Primitive::Lines => InputLines,
        Primitive::LinesAdjacency => InputLinesAdjacency,
        Primitive::Triangles => Triangles,
        Primitive::TrianglesAdjacency => InputTrianglesAdjacency,
        Primitive::Quads => Quads,
        Primitive::Isolines => Isolines,
    }
}

fn output_mode(primitive: Primitive) -> ExecutionMode {
    match primitive {
        Primitive::Points => OutputPoints,
        Primitive::Lines => OutputLineStrip,
        _ => OutputTriangleStrip,
    }
}

impl Generator<'_> {
    pub(super) fn declare_modes(&mut self) {
        let (modes, layout) = (&self.module.modes, self.module.modes.layout);
        let is_reached = |name| {
            let mut variables = self.module.variables.iter().zip(&self.bindings);
            variables
                .any(|(variable, binding)| variable.name == name && variable.is(Storage::Output) && binding.is_some())
        };
        let (writes_depth, writes_stencil) = (is_reached("gl_FragDepth"), is_reached("gl_FragStencilRefARB"));
        let is_evaluation = self.stage == Stage::TessEvaluation;
        let spacing = match layout.spacing {
            Spacing::Equal => SpacingEqual,
            Spacing::FractionalEven => SpacingFractionalEven,
            Spacing::FractionalOdd => SpacingFractionalOdd,
        };
        let flags = [
            layout.input.map(input_mode),
            layout.output.map(output_mode),
            is_evaluation.then_some(spacing),
            is_evaluation.then_some(if layout.clockwise { VertexOrderCw } else { VertexOrderCcw }),
            modes.point_mode.then_some(PointMode),
            modes.origin_upper_left.then_some(OriginUpperLeft),
            modes.pixel_center_integer.then_some(PixelCenterInteger),
            modes.early_tests.then_some(EarlyFragmentTests),
            modes.post_depth_coverage.then_some(PostDepthCoverage),
            writes_depth.then_some(DepthReplacing),
            modes.depth.filter(|&mode| writes_depth && mode != DepthReplacing),
            writes_stencil.then_some(StencilRefReplacingEXT),
        ];
        flags.into_iter().flatten().for_each(|mode| self.editor.add_mode(mode, None));
        if modes.post_depth_coverage {
            self.editor.require(Capability::SampleMaskPostDepthCoverage);
            self.editor.require_extension("SPV_KHR_post_depth_coverage");
        }
        if matches!(self.stage, Stage::TessControl | Stage::Geometry) {
            self.editor.add_mode(OutputVertices, Some(layout.output_vertices));
        }
        match self.stage {
            Stage::Geometry => self.editor.add_mode(Invocations, Some(layout.invocations)),
            Stage::Compute => self.editor.add_mode(LocalSize, layout.local_size),
            _ => {}
        }
    }
}
