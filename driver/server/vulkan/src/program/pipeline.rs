//! Pipelines: linked from libraries where the device can, so that new blend or vertex state compiles no shader.

use super::{Shaders, patch};
use crate::{device::Device, draw::StaticInput, error::Checked, record::PassShape, translate};
use ash::vk::{self, GraphicsPipelineLibraryFlagsEXT as Parts};
use mgpipe_backend::Result;
use mgpipe_core::{
    Format, Handle, kind,
    limits::VERTEX_ATTRIBUTES,
    state::{Blend, RenderState, StencilFace, Switches, Topology},
};
use std::collections::hash_map::Entry;

const SHADERS: Parts = Parts::from_raw(Parts::PRE_RASTERIZATION_SHADERS.as_raw() | Parts::FRAGMENT_SHADER.as_raw());

/// All that a program's compiled shaders depend on.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(crate) struct ShadingKey {
    pub render_pass: vk::RenderPass,
    /// Names the render state, less what is dynamic and less blending.
    pub state: u64,
    /// Set only for a program that must know.
    pub is_indexed: bool,
}

/// All that a program's pipeline depends on. What the device can set dynamically is left at its default.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(crate) struct PipelineKey {
    pub shading: ShadingKey,
    /// Names the render state, less what is dynamic.
    pub state: u64,
    pub topology: Topology,
    pub restart: bool,
    pub vertex_layout: Handle<kind::VertexLayout>,
    pub strides: [u16; VERTEX_ATTRIBUTES],
}

/// The state that a key stands for.
pub(crate) struct Recipe {
    pub key: PipelineKey,
    pub state: RenderState,
    pub shape: PassShape,
    pub vertex_input: StaticInput,
}

impl Shaders {
    pub(super) fn whole_pipeline(&self, recipe: &Recipe) -> Result<vk::Pipeline> {
        let _turn = self.compiled();
        self.compile(recipe, None)
    }

    /// The compiled shaders that the pipeline for `recipe` is linked from.
    pub(super) fn library(&self, recipe: &Recipe) -> Result<vk::Pipeline> {
        self.compile_once(recipe.key.shading, || self.compile(recipe, Some(SHADERS)))
    }

    pub(super) fn compute_pipeline(&self) -> Result<vk::Pipeline> {
        self.compile_once(ShadingKey::default(), || {
            let specialization = vk::SpecializationInfo::default();
            let info =
                vk::ComputePipelineCreateInfo::default().stage(self.stages(&specialization)[0]).layout(self.layout.raw);
            // SAFETY: the server has held the program to the device's limits.
            let made = unsafe { self.device.create_compute_pipelines(self.cache.raw, &[info], None) };
            made.map(|pipelines| pipelines[0]).map_err(|(_, error)| error).checked()
        })
    }

    fn compile_once(&self, key: ShadingKey, compile: impl FnOnce() -> Result<vk::Pipeline>) -> Result<vk::Pipeline> {
        Ok(match self.compiled().entry(key) {
            Entry::Occupied(known) => *known.get(),
            Entry::Vacant(place) => *place.insert(compile()?),
        })
    }

    /// The libraries of inputs and outputs that it makes are added to `interfaces`.
    pub(super) fn link(&self, recipe: &Recipe, interfaces: &mut Vec<vk::Pipeline>) -> Result<vk::Pipeline> {
        let mut interface = |part| self.compile(recipe, Some(part)).inspect(|&library| interfaces.push(library));
        let libraries = [
            interface(Parts::VERTEX_INPUT_INTERFACE)?,
            self.library(recipe)?,
            interface(Parts::FRAGMENT_OUTPUT_INTERFACE)?,
        ];
        let mut libraries = vk::PipelineLibraryCreateInfoKHR::default().libraries(&libraries);
        self.create(vk::GraphicsPipelineCreateInfo::default().layout(self.layout.raw).push_next(&mut libraries))
    }

    fn create(&self, info: vk::GraphicsPipelineCreateInfo<'_>) -> Result<vk::Pipeline> {
        // SAFETY: the server has held the program and the state to the device's features.
        let made = unsafe { self.device.create_graphics_pipelines(self.cache.raw, &[info], None) };
        made.map(|pipelines| pipelines[0]).map_err(|(_, error)| error).checked()
    }

    fn stages<'a>(&self, specialization: &'a vk::SpecializationInfo<'a>) -> Vec<vk::PipelineShaderStageCreateInfo<'a>> {
        let stage = vk::PipelineShaderStageCreateInfo::default().name(c"main").specialization_info(specialization);
        self.modules
            .iter()
            .map(|&(kind, module)| stage.stage(translate::shader_stages(kind.into())).module(module))
            .collect()
    }

    /// Makes a library of `parts`, or else a whole pipeline.
    fn compile(&self, recipe: &Recipe, parts: Option<Parts>) -> Result<vk::Pipeline> {
        let (device, Recipe { key, state, shape, vertex_input }) = (&*self.device, recipe);
        let (has, on) = (&device.has, |switch| state.switches.contains(switch));
        let wants = |part| parts.is_none_or(|parts| parts.contains(part));

        let switches = [on(Switches::DEPTH_ZERO_TO_ONE), key.shading.is_indexed].map(|on| u32::from(on).to_ne_bytes());
        let entries = [patch::DEPTH_IS_ZERO_TO_ONE, patch::DRAW_IS_INDEXED].map(|number| vk::SpecializationMapEntry {
            constant_id: number,
            offset: 4 * number,
            size: 4,
        });
        let specialization = vk::SpecializationInfo::default().map_entries(&entries).data(switches.as_flattened());
        let stages = self.stages(&specialization);

        let StaticInput { bindings, attributes, divisors } = vertex_input;
        let mut divisor_state =
            vk::PipelineVertexInputDivisorStateCreateInfoEXT::default().vertex_binding_divisors(divisors);
        let mut input = vk::PipelineVertexInputStateCreateInfo::default();
        if !has.dynamic_vertex_input {
            input = input.vertex_binding_descriptions(bindings).vertex_attribute_descriptions(attributes);
            if !divisors.is_empty() {
                input = input.push_next(&mut divisor_state);
            }
        }
        let assembly = vk::PipelineInputAssemblyStateCreateInfo::default()
            .topology(translate::topology(key.topology))
            .primitive_restart_enable(key.restart);
        // Vulkan's own origin would wind each tessellated triangle the other way.
        let mut domain = vk::PipelineTessellationDomainOriginStateCreateInfo::default()
            .domain_origin(vk::TessellationDomainOrigin::LOWER_LEFT);
        let tessellation = vk::PipelineTessellationStateCreateInfo::default()
            .patch_control_points(state.patch_vertices.max(1).into())
            .push_next(&mut domain);

        let mut clip = vk::PipelineViewportDepthClipControlCreateInfoEXT::default()
            .negative_one_to_one(!on(Switches::DEPTH_ZERO_TO_ONE));
        let mut viewport =
            vk::PipelineViewportStateCreateInfo::default().viewport_count(self.viewports).scissor_count(self.viewports);
        if has.depth_clip_control {
            viewport = viewport.push_next(&mut clip);
        }
        let mut lines = vk::PipelineRasterizationLineStateCreateInfoEXT::default()
            .line_rasterization_mode(vk::LineRasterizationModeEXT::BRESENHAM);
        let mut provoking = vk::PipelineRasterizationProvokingVertexStateCreateInfoEXT::default()
            .provoking_vertex_mode(vk::ProvokingVertexModeEXT::LAST_VERTEX);
        let mut rasterization = rasterization(state);
        if has.bresenham_lines && shape.samples == 1 {
            rasterization = rasterization.push_next(&mut lines);
        }
        if has.provoking_last && !on(Switches::PROVOKING_FIRST) {
            rasterization = rasterization.push_next(&mut provoking);
        }
        let sample_mask = [if shape.samples > 1 { !state.masked_samples } else { !0 }];
        let multisample = multisample(state, shape.samples).sample_mask(&sample_mask);
        let depth_stencil = depth_stencil(state);
        let blends = self.blends(device, state, shape);
        let blend = vk::PipelineColorBlendStateCreateInfo::default()
            .logic_op_enable(on(Switches::LOGIC_OPERATION))
            .logic_op(translate::logic_operation(state.logic_operation))
            .attachments(&blends);
        let dynamic_states = dynamic_states(device, wants);
        let dynamic = vk::PipelineDynamicStateCreateInfo::default().dynamic_states(&dynamic_states);

        let mut info =
            vk::GraphicsPipelineCreateInfo::default().dynamic_state(&dynamic).render_pass(key.shading.render_pass);
        if wants(Parts::VERTEX_INPUT_INTERFACE) {
            info = info.vertex_input_state(&input).input_assembly_state(&assembly);
        }
        if wants(SHADERS) {
            info = info
                .stages(&stages)
                .layout(self.layout.raw)
                .tessellation_state(&tessellation)
                .viewport_state(&viewport);
            info = info
                .rasterization_state(&rasterization)
                .depth_stencil_state(&depth_stencil)
                .multisample_state(&multisample);
        }
        if wants(Parts::FRAGMENT_OUTPUT_INTERFACE) {
            info = info.color_blend_state(&blend).multisample_state(&multisample);
        }
        let mut library = vk::GraphicsPipelineLibraryCreateInfoEXT::default().flags(parts.unwrap_or_default());
        if parts.is_some() {
            info = info.flags(vk::PipelineCreateFlags::LIBRARY_KHR).push_next(&mut library);
        }
        self.create(info)
    }

    fn blends(
        &self,
        device: &Device,
        state: &RenderState,
        shape: &PassShape,
    ) -> Vec<vk::PipelineColorBlendAttachmentState> {
        let can_blend = |format: &Format| device.supports(*format, vk::FormatFeatureFlags::COLOR_ATTACHMENT_BLEND);
        let colors = shape.colors();
        let is_written = |index: usize| {
            colors[index].is_some() && matches!(self.interface.fragment_outputs.get(index), Some(Some(_)))
        };
        let attachment = |index: usize| {
            // Without independent blending every attachment takes the state of the first that is written.
            let is_shared = device.has.core.independent_blend == vk::FALSE;
            let group = if is_shared { 0..colors.len() } else { index..index + 1 };
            let blends = colors[group.clone()].iter().flatten().all(can_blend);
            // Vulkan would fill an attachment that the shader ignores with undefined values, where programs expect none.
            group
                .into_iter()
                .find(|&index| is_written(index))
                .map(|index| blend(&state.blend[index], blends))
                .unwrap_or_default()
        };
        (0..colors.len()).map(attachment).collect()
    }
}

fn blend(blend: &Blend, can_blend: bool) -> vk::PipelineColorBlendAttachmentState {
    let written = vk::PipelineColorBlendAttachmentState::default()
        .color_write_mask(vk::ColorComponentFlags::from_raw(blend.write_mask.bits().into()));
    if !(blend.enabled && can_blend) {
        return written;
    }
    written
        .blend_enable(true)
        .color_blend_op(translate::blend_operation(blend.color.operation))
        .src_color_blend_factor(translate::blend_factor(blend.color.source))
        .dst_color_blend_factor(translate::blend_factor(blend.color.target))
        .alpha_blend_op(translate::blend_operation(blend.alpha.operation))
        .src_alpha_blend_factor(translate::blend_factor(blend.alpha.source))
        .dst_alpha_blend_factor(translate::blend_factor(blend.alpha.target))
}

fn rasterization<'a>(state: &RenderState) -> vk::PipelineRasterizationStateCreateInfo<'a> {
    vk::PipelineRasterizationStateCreateInfo::default()
        .depth_clamp_enable(state.switches.contains(Switches::DEPTH_CLAMP))
        .rasterizer_discard_enable(state.switches.contains(Switches::RASTERIZER_DISCARD))
        .depth_bias_enable(state.switches.contains(Switches::DEPTH_BIAS))
        .polygon_mode(translate::polygon_mode(state.polygon_mode))
        .cull_mode(translate::cull(state.cull))
        .front_face(translate::front_face(state.switches))
}

/// GL applies none of this to a framebuffer of one sample.
fn multisample<'a>(state: &RenderState, samples: u8) -> vk::PipelineMultisampleStateCreateInfo<'a> {
    vk::PipelineMultisampleStateCreateInfo::default()
        .rasterization_samples(translate::samples(samples))
        .sample_shading_enable(samples > 1 && state.sample_shading != 0)
        .min_sample_shading(f32::from(state.sample_shading) / 255.0)
        .alpha_to_coverage_enable(samples > 1 && state.switches.contains(Switches::ALPHA_TO_COVERAGE))
        .alpha_to_one_enable(samples > 1 && state.switches.contains(Switches::ALPHA_TO_ONE))
}

fn depth_stencil<'a>(state: &RenderState) -> vk::PipelineDepthStencilStateCreateInfo<'a> {
    let face = |face: StencilFace| {
        vk::StencilOpState::default()
            .compare_op(translate::compare(face.compare))
            .fail_op(translate::stencil_operation(face.fail))
            .depth_fail_op(translate::stencil_operation(face.depth_fail))
            .pass_op(translate::stencil_operation(face.pass))
    };
    vk::PipelineDepthStencilStateCreateInfo::default()
        .depth_test_enable(state.switches.contains(Switches::DEPTH_TEST))
        .depth_write_enable(state.switches.contains(Switches::DEPTH_WRITE))
        .depth_compare_op(translate::compare(state.depth_compare))
        .stencil_test_enable(state.switches.contains(Switches::STENCIL_TEST))
        .front(face(state.stencil[0]))
        .back(face(state.stencil[1]))
}

fn dynamic_states(device: &Device, wants: impl Fn(Parts) -> bool) -> Vec<vk::DynamicState> {
    use vk::DynamicState as State;
    let (input, output, extended) =
        (Parts::VERTEX_INPUT_INTERFACE, Parts::FRAGMENT_OUTPUT_INTERFACE, device.has.dynamic_state);
    let groups: [(Parts, bool, &[State]); 8] = [
        (input, device.has.dynamic_vertex_input, &[State::VERTEX_INPUT_EXT]),
        (input, extended, &[State::PRIMITIVE_TOPOLOGY, State::PRIMITIVE_RESTART_ENABLE]),
        (SHADERS, true, &[State::VIEWPORT, State::SCISSOR, State::LINE_WIDTH, State::DEPTH_BIAS]),
        (SHADERS, true, &[State::STENCIL_COMPARE_MASK, State::STENCIL_WRITE_MASK, State::STENCIL_REFERENCE]),
        (
            SHADERS,
            extended,
            &[State::CULL_MODE, State::FRONT_FACE, State::RASTERIZER_DISCARD_ENABLE, State::DEPTH_BIAS_ENABLE],
        ),
        (SHADERS, extended, &[State::DEPTH_TEST_ENABLE, State::DEPTH_WRITE_ENABLE, State::DEPTH_COMPARE_OP]),
        (SHADERS, extended, &[State::STENCIL_TEST_ENABLE, State::STENCIL_OP]),
        (output, true, &[State::BLEND_CONSTANTS]),
    ];
    groups
        .into_iter()
        .filter(|&(part, exists, _)| exists && wants(part))
        .flat_map(|(.., states)| states)
        .copied()
        .collect()
}
