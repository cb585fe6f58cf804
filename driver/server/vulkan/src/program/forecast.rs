//! Compiling a program before its first draw, for the state that it is likeliest to be drawn with.
//!
//! That is the state of the newest pipeline whose program had as many outputs. If the draw's is another, the driver
//! still finds most of its work in the program's pipeline cache.

use super::{PipelineKey, Recipe, Shaders, ShadingKey};
use crate::{
    Vulkan,
    draw::StaticInput,
    record::{DEPTH, PassShape, RenderPass},
};
use ash::vk;
use mgpipe_backend::{Result, Scalar};
use mgpipe_core::{
    Format,
    limits::COLOR_ATTACHMENTS,
    state::{Blend, ColorMask, RenderState, Stage, Topology},
};
use std::sync::Arc;

/// An earlier pipeline's state.
struct Precedent {
    shading: ShadingKey,
    state: RenderState,
    shape: PassShape,
    /// Keeps the one that the key names.
    _render_pass: Arc<RenderPass>,
}

/// By the number of a program's outputs.
#[derive(Clone, Default)]
pub(crate) struct Forecast([Option<Arc<Precedent>>; COLOR_ATTACHMENTS + 1]);

impl Forecast {
    pub(super) fn learn(&mut self, shaders: &Shaders, render_pass: &Arc<RenderPass>, recipe: Recipe) {
        let Recipe { key, state, shape, .. } = recipe;
        let precedent = Precedent { shading: key.shading, state, shape, _render_pass: render_pass.clone() };
        self.0[shaders.interface.fragment_outputs.len()] = Some(Arc::new(precedent));
    }

    /// A failure is left for the first draw to meet.
    pub(super) fn compile(&self, shaders: &Shaders) {
        if self.try_compiling(shaders).is_some_and(|outcome| outcome.is_ok()) {
            shaders.save();
        }
    }

    fn try_compiling(&self, shaders: &Shaders) -> Option<Result> {
        let has = |stage| shaders.modules.iter().any(|&(own, _)| own == stage);
        if has(Stage::Compute) {
            return Some(shaders.compute_pipeline().map(drop));
        }
        let has_libraries = shaders.device.has.pipeline_libraries;
        // These need a size of patch, or a topology, that suits them.
        if has(Stage::TessellationEvaluation) || (has(Stage::Geometry) && !has_libraries) {
            return None;
        }
        let Precedent { shading, state, shape, .. } = **self.0[shaders.interface.fragment_outputs.len()].as_ref()?;
        let shading = ShadingKey { is_indexed: shading.is_indexed && shaders.reads_base_vertex, ..shading };
        let recipe = Recipe {
            key: PipelineKey { shading, topology: Topology::Triangles, ..PipelineKey::default() },
            state: RenderState { blend: [Blend { write_mask: ColorMask::all(), ..Blend::default() }; _], ..state },
            shape,
            vertex_input: plain_input(&shaders.interface.vertex_inputs)?,
        };
        if has_libraries {
            return Some(shaders.library(&recipe).map(drop));
        }
        // SAFETY: the pipeline was wanted only for what it leaves in the cache, and nothing has used it.
        Some(shaders.whole_pipeline(&recipe).map(|pipeline| unsafe { shaders.device.destroy_pipeline(pipeline, None) }))
    }
}

/// Feeds each input a vector of its own type.
fn plain_input(inputs: &[Option<Scalar>]) -> Option<StaticInput> {
    let attribute = |(location, scalar)| {
        let format = match scalar {
            Scalar::Float => vk::Format::R32G32B32A32_SFLOAT,
            Scalar::Sint => vk::Format::R32G32B32A32_SINT,
            Scalar::Uint => vk::Format::R32G32B32A32_UINT,
            Scalar::Double => return None,
        };
        Some(vk::VertexInputAttributeDescription { location, binding: 0, format, offset: 16 * location })
    };
    let used = (0..).zip(inputs).filter_map(|(location, &input)| Some((location, input?)));
    let binding = vk::VertexInputBindingDescription::default().stride(16 * inputs.len() as u32);
    Some(StaticInput {
        bindings: vec![binding],
        attributes: used.map(attribute).collect::<Option<_>>()?,
        divisors: vec![],
    })
}

impl Vulkan {
    /// Many programs are linked before anything is drawn. For those, a window's usual formats stand in.
    pub(super) fn forecast(&mut self) -> Forecast {
        // A software device compiles as it draws, and on processors that the program needs.
        if self.forecast.0[1].is_none() && self.device.properties.device_type != vk::PhysicalDeviceType::CPU {
            let is_attachable =
                |&format: &Format| self.device.supports(format, vk::FormatFeatureFlags::DEPTH_STENCIL_ATTACHMENT);
            let mut shape = PassShape { samples: 1, ..PassShape::default() };
            shape.formats[0] = Some(Format::Rgba8Unorm);
            shape.formats[DEPTH] =
                [Format::Depth24Stencil8, Format::Depth32FloatStencil8].into_iter().find(is_attachable);
            let state = RenderState::default();
            let name = self.state_names.of(state);
            self.forecast.0[1] = self.recorder.compatible_pass(&shape).ok().map(|render_pass| {
                let shading = ShadingKey { render_pass: render_pass.raw, state: name, is_indexed: false };
                Arc::new(Precedent { shading, state, shape, _render_pass: render_pass.clone() })
            });
        }
        self.forecast.clone()
    }
}
