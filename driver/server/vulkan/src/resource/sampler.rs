//! Samplers.

use crate::{Vulkan, error::Checked, translate};
use ash::vk::{self, BorderColor};
use mgpipe_backend::{Failure, Result};
use mgpipe_core::{
    Handle,
    calls::CreateSampler,
    kind,
    state::{self, MipFilter, Wrap},
};

pub(crate) struct Sampler {
    pub raw: vk::Sampler,
    has_custom_border: bool,
}

/// The border, if it is one that every device has.
fn standard_border(state: &state::Sampler) -> Option<BorderColor> {
    let one = if state.border_is_integer { 1 } else { 1f32.to_bits() };
    let standard = [
        ([0; 4], BorderColor::FLOAT_TRANSPARENT_BLACK, BorderColor::INT_TRANSPARENT_BLACK),
        ([0, 0, 0, one], BorderColor::FLOAT_OPAQUE_BLACK, BorderColor::INT_OPAQUE_BLACK),
        ([one; 4], BorderColor::FLOAT_OPAQUE_WHITE, BorderColor::INT_OPAQUE_WHITE),
    ];
    let (_, float, integer) = standard.into_iter().find(|row| row.0 == state.border_color)?;
    Some(if state.border_is_integer { integer } else { float })
}

/// Like `clamp`, but it makes NaN the lower bound.
fn bounded(value: f32, least: f32, most: f32) -> f32 {
    value.max(least).min(most)
}

impl Vulkan {
    pub(crate) fn add_sampler(&mut self, CreateSampler { sampler, state }: &CreateSampler) -> Result {
        let (limits, has) = (self.device.limits(), &self.device.has);
        // A level of detail up to a quarter still rounds to the first level, yet tells shrinking from enlarging.
        let highest_lod = if state.mip_filter == MipFilter::None { 0.25 } else { vk::LOD_CLAMP_NONE };
        let min_lod = bounded(state.min_lod, 0.0, highest_lod);
        let [u, v, w] = state.wrap.map(translate::wrap);
        let border = standard_border(state);
        let mut info = vk::SamplerCreateInfo::default()
            .mag_filter(translate::filter(state.mag_filter))
            .min_filter(translate::filter(state.min_filter))
            .mipmap_mode(translate::mip_filter(state.mip_filter))
            .address_mode_u(u)
            .address_mode_v(v)
            .address_mode_w(w)
            .mip_lod_bias(bounded(state.lod_bias, -limits.max_sampler_lod_bias, limits.max_sampler_lod_bias))
            .anisotropy_enable(state.max_anisotropy > 1.0 && has.core.sampler_anisotropy == vk::TRUE)
            .max_anisotropy(bounded(state.max_anisotropy, 1.0, limits.max_sampler_anisotropy))
            .compare_enable(state.compare_enabled)
            .compare_op(translate::compare(state.compare))
            .min_lod(min_lod)
            .max_lod(bounded(state.max_lod, min_lod, highest_lod))
            .border_color(border.unwrap_or_default());
        if state.non_seamless {
            info.flags |= vk::SamplerCreateFlags::NON_SEAMLESS_CUBE_MAP_EXT;
        }

        let has_custom_border = border.is_none() && state.wrap.contains(&Wrap::ClampToBorder);
        if has_custom_border && self.custom_borders == has.custom_borders {
            return Err(Failure::OutOfMemory);
        }
        let mut custom = vk::SamplerCustomBorderColorCreateInfoEXT::default()
            .custom_border_color(vk::ClearColorValue { uint32: state.border_color });
        if has_custom_border {
            let kind =
                if state.border_is_integer { BorderColor::INT_CUSTOM_EXT } else { BorderColor::FLOAT_CUSTOM_EXT };
            info = info.border_color(kind).push_next(&mut custom);
        }
        // SAFETY: every value is within the device's limits, and the server has checked the wrap modes.
        let raw = unsafe { self.device.create_sampler(&info, None) }.checked()?;
        self.custom_borders += u32::from(has_custom_border);
        self.samplers.insert(*sampler, Sampler { raw, has_custom_border });
        Ok(())
    }

    pub(crate) fn remove_sampler(&mut self, sampler: Handle<kind::Sampler>) {
        if let Some(sampler) = self.samplers.remove(sampler) {
            self.custom_borders -= u32::from(sampler.has_custom_border);
            self.recorder.queue.retire(sampler.raw);
        }
    }
}
