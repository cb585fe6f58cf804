//! The immutable state objects: samplers, render states and vertex layouts.

use crate::{
    Session,
    bindings::within,
    contexts::{forget, forget_all},
    fault::{Checked, decline_unless, ensure},
};
use mgpipe_backend::{Backend, Dirty};
use mgpipe_core::{
    calls::*,
    capabilities::Features,
    limits::VERTEX_ATTRIBUTES,
    state::{self, *},
};

/// An attribute starts less than this far into its element.
const ATTRIBUTE_OFFSETS: u16 = 2048;

/// Beyond every level of every texture, as GL's default range is.
const LOD_RANGE: [f32; 2] = [-1000.0, 1000.0];

const SWITCH_FEATURES: [(Switches, Features); 5] = [
    (Switches::DEPTH_CLAMP, Features::DEPTH_CLAMP),
    (Switches::DEPTH_ZERO_TO_ONE, Features::DEPTH_ZERO_TO_ONE),
    (Switches::ALPHA_TO_ONE, Features::ALPHA_TO_ONE),
    (Switches::LOGIC_OPERATION, Features::LOGIC_OPERATION),
    (Switches::MULTISAMPLE_OFF, Features::MULTISAMPLE_CONTROL),
];

pub(crate) struct RenderState {
    pub patch_vertices: u8,
}

#[derive(Default)]
pub(crate) struct VertexLayout {
    /// One bit for each location that it feeds.
    pub locations: u32,
    /// The buffer slots that it reads.
    pub sources: Vec<Source>,
}

pub(crate) struct Source {
    pub slot: u8,
    /// What the slot's offset and stride must be multiples of: a power of two.
    pub alignment: u32,
    divisor: u32,
}

fn reads_second_color(blend: &Blend) -> bool {
    let factors = [blend.color.source, blend.color.target, blend.alpha.source, blend.alpha.target];
    blend.enabled && factors.iter().any(|&factor| factor >= BlendFactor::SecondColor)
}

fn has_custom_border(sampler: &Sampler) -> bool {
    let one = if sampler.border_is_integer { 1 } else { 1f32.to_bits() };
    ![[0; 4], [0, 0, 0, one], [one; 4]].contains(&sampler.border_color)
}

impl Session {
    pub(crate) fn create_sampler(&mut self, call: &CreateSampler) -> Checked {
        self.create(call.sampler, |session| {
            let mut state = call.state;
            let has_border = state.wrap.contains(&Wrap::ClampToBorder);
            session.need_if(has_border, Features::CLAMP_TO_BORDER)?;
            session.need_if(has_border && has_custom_border(&state), Features::CUSTOM_BORDER_COLOR)?;
            session.need_if(state.wrap.contains(&Wrap::MirrorClampToEdge), Features::MIRROR_CLAMP_TO_EDGE)?;
            session.need_if(state.non_seamless, Features::NON_SEAMLESS_CUBE)?;

            let limits = &session.capabilities.limits;
            let bias = if session.capabilities.has(Features::LOD_BIAS) { limits.lod_bias } else { 0.0 };
            state.min_lod = within(state.min_lod, LOD_RANGE);
            state.max_lod = within(state.max_lod, [state.min_lod, LOD_RANGE[1]]);
            state.lod_bias = within(state.lod_bias, [-bias, bias]);
            state.max_anisotropy = within(state.max_anisotropy, [1.0, limits.anisotropy]);
            Ok(session.backend.create_sampler(&CreateSampler { state, ..*call })?)
        })
    }

    pub(crate) fn destroy_sampler(&mut self, &DestroySampler { sampler }: &DestroySampler) -> Checked {
        if self.objects.remove(sampler)?.is_some() {
            self.unbind(|context| {
                forget_all(&mut context.state.textures, |slot| slot.sampler == sampler, Dirty::TEXTURES)
            });
            self.backend.destroy_sampler(sampler);
        }
        Ok(())
    }

    pub(crate) fn create_render_state(&mut self, call: &CreateRenderState) -> Checked {
        self.create(call.render_state, |session| {
            session.check_render_state(&call.state)?;
            session.backend.create_render_state(call)?;
            Ok(RenderState { patch_vertices: call.state.patch_vertices })
        })
    }

    pub(crate) fn destroy_render_state(
        &mut self,
        &DestroyRenderState { render_state }: &DestroyRenderState,
    ) -> Checked {
        if self.objects.remove(render_state)?.is_some() {
            self.unbind(|context| forget(&mut context.state.render_state, render_state, Dirty::RENDER_STATE));
            self.backend.destroy_render_state(render_state);
        }
        Ok(())
    }

    pub(crate) fn create_vertex_layout(
        &mut self,
        call: &CreateVertexLayout,
        attributes: &[VertexAttribute],
    ) -> Checked {
        self.create(call.layout, |session| {
            let mut layout = Box::<VertexLayout>::default();
            for attribute in attributes {
                layout.add(attribute)?;
                session.check_attribute_support(attribute)?;
            }
            session.backend.create_vertex_layout(call.layout, attributes)?;
            Ok(layout)
        })
    }

    pub(crate) fn destroy_vertex_layout(&mut self, &DestroyVertexLayout { layout }: &DestroyVertexLayout) -> Checked {
        if self.objects.remove(layout)?.is_some() {
            self.unbind(|context| forget(&mut context.state.vertex_layout, layout, Dirty::VERTEX_LAYOUT));
            self.backend.destroy_vertex_layout(layout);
        }
        Ok(())
    }

    fn check_render_state(&self, state: &state::RenderState) -> Checked {
        for (switch, feature) in SWITCH_FEATURES {
            self.need_if(state.switches.contains(switch), feature)?;
        }
        self.need_if(state.polygon_mode != PolygonMode::Fill, Features::POLYGON_MODE)?;
        self.need_if(state.sample_shading > 0, Features::SAMPLE_SHADING)?;
        self.need_if(state.blend.iter().any(reads_second_color), Features::DUAL_SOURCE_BLEND)?;
        let mut written = state.blend.iter().filter(|blend| !blend.write_mask.is_empty());
        let first = written.next();
        self.need_if(written.any(|blend| Some(blend) != first), Features::INDEPENDENT_BLEND)
    }

    fn check_attribute_support(&self, attribute: &VertexAttribute) -> Checked {
        let VertexAttribute { format, divisor, location, buffer_slot, .. } = *attribute;
        let most = self.capabilities.limits.vertex_attributes;
        decline_unless!(
            u32::from(location.max(buffer_slot)) < most,
            "location {location} or buffer slot {buffer_slot} is past the device's {most}"
        );
        decline_unless!(self.capabilities.vertex_formats.contains(format), "the device cannot fetch {format:?}");
        self.need_if(divisor > 1, Features::VERTEX_DIVISOR)
    }
}

impl VertexLayout {
    fn add(&mut self, attribute: &VertexAttribute) -> Checked {
        let VertexAttribute { format, divisor, offset, location, buffer_slot: slot } = *attribute;
        let is_in_range = usize::from(location.max(slot)) < VERTEX_ATTRIBUTES && offset < ATTRIBUTE_OFFSETS;
        ensure!(is_in_range, "{attribute:?} is past the protocol's limits");
        ensure!(self.locations >> location == 0, "location {location} is not in rising order");
        let alignment = format.component.bytes();
        decline_unless!(
            u32::from(offset).is_multiple_of(alignment),
            "offset {offset} is not a multiple of {alignment}"
        );
        self.locations |= 1 << location;
        match self.sources.iter_mut().find(|source| source.slot == slot) {
            Some(source) => {
                ensure!(source.divisor == divisor, "buffer slot {slot} has divisors {} and {divisor}", source.divisor);
                source.alignment = source.alignment.max(alignment);
            }
            None => self.sources.push(Source { slot, alignment, divisor }),
        }
        Ok(())
    }
}
