//! The part of SPIR-V that the pipe carries, and the features that each piece needs.

use crate::{Rejection, Result, module::Parsed, require};
use mgpipe_core::capabilities::{Capabilities, Extras, Features};
use spirv::{Capability, Decoration, Op, StorageClass};

const EXTENSIONS: [&str; 5] = [
    "SPV_KHR_post_depth_coverage",
    "SPV_KHR_storage_buffer_storage_class",
    "SPV_KHR_shader_draw_parameters",
    "SPV_EXT_shader_stencil_export",
    "SPV_EXT_shader_viewport_index_layer",
];

/// What a capability needs, or `None` if it is outside the dialect.
fn features_for(capability: Capability) -> Option<Features> {
    use Capability::*;
    Some(match capability {
        Matrix | Shader | ImageQuery | DerivativeControl => Features::empty(),
        UniformBufferArrayDynamicIndexing | SampledImageArrayDynamicIndexing => Features::empty(),
        Geometry | GeometryPointSize | GeometryStreams | MultiViewport => Features::GEOMETRY_SHADER,
        Tessellation | TessellationPointSize => Features::TESSELLATION,
        Float64 => Features::DOUBLES,
        ImageGatherExtended => Features::EXTENDED_GATHER,
        ClipDistance => Features::CLIP_DISTANCE,
        CullDistance => Features::CULL_DISTANCE,
        SampledCubeArray | ImageCubeArray => Features::CUBE_ARRAY,
        SampledBuffer | ImageBuffer => Features::BUFFER_VIEW,
        SampleRateShading | InterpolationFunction => Features::SAMPLE_SHADING,
        TransformFeedback => Features::TRANSFORM_FEEDBACK,
        DrawParameters => Features::DRAW_PARAMETERS,
        StencilExportEXT => Features::STENCIL_EXPORT,
        ShaderViewportIndexLayerEXT => Features::VERTEX_LAYER,
        StorageBufferArrayDynamicIndexing
        | StorageImageArrayDynamicIndexing
        | StorageImageExtendedFormats
        | StorageImageReadWithoutFormat
        | StorageImageWriteWithoutFormat
        | StorageImageMultisample
        | ImageMSArray => Features::COMPUTE,
        _ => return None,
    })
}

pub(crate) fn check(module: &Parsed<'_>, capabilities: &Capabilities) -> Result {
    let outside = |what: &dyn std::fmt::Debug| Err(Rejection(format!("{what:?} is outside the pipe's dialect")));
    let mut needed = Features::empty();
    for instruction in &module.instructions {
        match instruction.op {
            Op::Capability => match Capability::from_u32(instruction.word(0)) {
                Some(Capability::SampleMaskPostDepthCoverage) => {
                    let is_offered = capabilities.has_extras(Extras::POST_DEPTH_COVERAGE);
                    require!(is_offered, "the device lacks POST_DEPTH_COVERAGE");
                }
                Some(capability) => match features_for(capability) {
                    Some(features) => needed |= features,
                    None => return outside(&capability),
                },
                None => return outside(&format_args!("capability {}", instruction.word(0))),
            },
            Op::Extension if !EXTENSIONS.contains(&&*instruction.text(0)) => return outside(&instruction.text(0)),
            Op::ExtInstImport if instruction.text(1) != "GLSL.std.450" => return outside(&instruction.text(1)),
            Op::ImageQueryLevels | Op::ImageQuerySamples | Op::ImageQueryLod => needed |= Features::TEXTURE_QUERIES,
            // Each would let a size or a binding differ from what reflection reads.
            Op::SpecConstant | Op::SpecConstantTrue | Op::SpecConstantFalse | Op::SpecConstantComposite => {
                return outside(&instruction.op);
            }
            Op::SpecConstantOp
            | Op::DecorationGroup
            | Op::DecorateId
            | Op::ExecutionModeId
            | Op::TypeForwardPointer => {
                return outside(&instruction.op);
            }
            _ => {}
        }
    }
    for variable in &module.variables {
        use StorageClass::*;
        if !matches!(
            variable.class,
            UniformConstant | Input | Uniform | Output | Workgroup | Private | Function | StorageBuffer
        ) {
            return outside(&variable.class);
        }
    }
    needed.set(Features::NO_PERSPECTIVE, module.decorations.includes(Decoration::NoPerspective));
    let lacking = needed.difference(capabilities.features);
    require!(lacking.is_empty(), "the device lacks {lacking:?}");
    Ok(())
}
