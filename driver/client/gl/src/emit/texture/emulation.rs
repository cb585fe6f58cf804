//! Divides the work of sampling between the device's sampler and the shader.
//!
//! The shader's part is compiled into a variant of the program. Most samplers leave it nothing.

use mgpipe_core::capabilities::{Capabilities, FormatUsage};
use mgpipe_core::resource::{Channel, Filter, IDENTITY};
use mgpipe_core::state;
use mgpipe_core::state::MipFilter;
use mgpipe_glsl::{DeviceSampler, Emulation, Filtering, Mipmaps, Reduction, Wrap};

use crate::emit::prelude::*;
use crate::state::pixel::format::Scalar;
use crate::state::pixel::surface::Surface;
use crate::state::texture::emulation::{Constants, Emulated};
use crate::state::texture::sampler::{Sampler, Wrapping};
use crate::state::texture::sampling::Slot;
use crate::state::texture::target::TextureTarget;

/// A complete texture, as one slot sees it.
pub struct Subject<'a> {
    pub slot: Slot,
    pub sampler: &'a Sampler,
    pub first: &'a Surface,
    pub levels: u8,
    /// From the stored channels to the result.
    pub swizzle: [Channel; 4],
    pub has_border_texels: bool,
    pub is_seamless: bool,
}

/// The device's sampler, and what that leaves to the shader.
pub fn divide(device: &Capabilities, subject: &Subject) -> (state::Sampler, Option<Emulated>) {
    let Subject { slot, first, levels, .. } = *subject;
    if slot.target.is_multisampled() {
        return (state::Sampler { wrap: [state::Wrap::ClampToEdge; 3], ..Default::default() }, None);
    }
    let (asked, wrap) = (subject.filters(device), subject.wrap(device));
    let linear = [asked.min_filter, asked.mag_filter].map(|filter| filter == Filter::Linear);
    let mipmaps = match asked.mip_filter {
        _ if levels == 1 => Mipmaps::None,
        MipFilter::None => Mipmaps::None,
        MipFilter::Nearest => Mipmaps::Nearest,
        MipFilter::Linear => Mipmaps::Linear,
    };
    // Every device filters comparisons, in a way that GL leaves to it.
    let can_average =
        slot.shadow || (slot.scalar == Scalar::Float && device.supports(first.stored, FormatUsage::FILTER));
    let can_filter = can_average && subject.sampler.reduction == Reduction::Average;
    let is_filtered = linear.contains(&true) || mipmaps == Mipmaps::Linear;
    let is_one_face = subject.is_cube() && wrap[0] != Wrap::Seamless;
    let border = if wrap.iter().any(|wrap| wrap.has_border()) { subject.device_border(device) } else { Some([0; 4]) };
    let device_suffices = (can_filter || !is_filtered)
        && (!is_one_face || device.has(Ability::NON_SEAMLESS_CUBE))
        && !subject.has_border_texels;

    let mut whole = state::Sampler { wrap: wrap.map(device_wrap), non_seamless: is_one_face, ..asked };
    if !can_filter {
        (whole.mip_filter, whole.max_anisotropy) = (asked.mip_filter.min(MipFilter::Nearest), 1.0);
    }
    if let Some(border) = border.filter(|_| whole.wrap.contains(&state::Wrap::ClampToBorder)) {
        (whole.border_color, whole.border_is_integer) = (border, slot.scalar != Scalar::Float);
    }
    if device_suffices && border.is_some() && !wrap.contains(&Wrap::Clamp) {
        return (whole, None);
    }

    let last_level = f32::from(levels - 1);
    let reaches_every_level = asked.lod_bias == 0.0 && asked.min_lod <= 0.0 && asked.max_lod >= last_level;
    let only_clamps = device_suffices && border.is_some() && linear == [true; 2] && !is_one_face && reaches_every_level;
    let (kind, state) = if only_clamps {
        (DeviceSampler::Complete, whole)
    } else {
        let is_linear = can_filter && linear.contains(&true);
        let filter = if is_linear { Filter::Linear } else { Filter::Nearest };
        let kept = |wrap: Wrap| if wrap.has_border() || is_one_face { Wrap::ClampToEdge } else { wrap };
        let state = state::Sampler {
            min_lod: 0.0,
            max_lod: LOD_LIMIT,
            wrap: wrap.map(kept).map(device_wrap),
            min_filter: filter,
            mag_filter: filter,
            mip_filter: asked.mip_filter.min(MipFilter::Nearest),
            compare_enabled: asked.compare_enabled,
            compare: asked.compare,
            max_anisotropy: 1.0,
            ..Default::default()
        };
        (if is_linear { DeviceSampler::Linear } else { DeviceSampler::Nearest }, state)
    };
    let filtering = Filtering {
        device: kind,
        wrap,
        minifies_linearly: linear[0],
        magnifies_linearly: linear[1],
        mipmaps,
        reduction: subject.sampler.reduction,
        // The pipe numbers the comparisons with a bit for each of these.
        passes: [1, 2, 4].map(|bit| asked.compare as u8 & bit != 0),
        border_texels: None,
    };
    let bias = asked.lod_bias.clamp(-device.limits.lod_bias, device.limits.lod_bias);
    let constants =
        Constants { levels: [bias, asked.min_lod, asked.max_lod, last_level], border: subject.shader_border() };
    (state, Some(Emulated { how: Emulation::Filtering(filtering), constants, border_texels: None }))
}

/// GL's initial bound on the level of detail, which no texture comes near.
const LOD_LIMIT: f32 = 1000.0;

fn device_wrap(wrap: Wrap) -> state::Wrap {
    match wrap {
        Wrap::Repeat => state::Wrap::Repeat,
        Wrap::MirroredRepeat => state::Wrap::MirroredRepeat,
        Wrap::MirrorClampToEdge => state::Wrap::MirrorClampToEdge,
        Wrap::ClampToEdge | Wrap::Seamless => state::Wrap::ClampToEdge,
        Wrap::ClampToBorder | Wrap::Clamp => state::Wrap::ClampToBorder,
    }
}

impl Subject<'_> {
    fn is_cube(&self) -> bool {
        matches!(self.slot.target, TextureTarget::Cube | TextureTarget::CubeArray)
    }

    /// All that GL asks for, but the wrap modes and the border.
    fn filters(&self, device: &Capabilities) -> state::Sampler {
        let (sampler, (min_filter, mip_filter)) = (self.sampler, self.sampler.minification.filters());
        let number = |value: f32| if value.is_nan() { 0.0 } else { value.clamp(-LOD_LIMIT, LOD_LIMIT) };
        state::Sampler {
            min_lod: number(sampler.min_lod.min(sampler.max_lod)),
            max_lod: number(sampler.max_lod.max(sampler.min_lod)),
            lod_bias: if device.has(Ability::LOD_BIAS) { number(sampler.lod_bias) } else { 0.0 },
            max_anisotropy: sampler.anisotropy,
            min_filter,
            mag_filter: sampler.magnification,
            mip_filter,
            compare_enabled: self.slot.shadow,
            compare: if self.slot.shadow { sampler.compare } else { Default::default() },
            ..Default::default()
        }
    }

    /// The wrap modes, each as the simplest that gives the same result.
    fn wrap(&self, device: &Capabilities) -> [Wrap; 3] {
        let Self { slot, sampler, .. } = *self;
        let reads_neighbours =
            slot.gathers || [sampler.minification.filters().0, sampler.magnification].contains(&Filter::Linear);
        // ESSL cannot compare at a chosen level of an array of cubes, and GL does not say which texels a filtered
        // comparison reads.
        let may_cross = slot.target == TextureTarget::CubeArray
            && slot.shadow
            && self.levels > 1
            && !device.has(Ability::NON_SEAMLESS_CUBE);
        if self.is_cube() && (self.is_seamless || !reads_neighbours || may_cross) {
            return [Wrap::Seamless, Wrap::Seamless, Wrap::ClampToEdge];
        }
        std::array::from_fn(|axis| match sampler.wrap[axis] {
            // A line is a plane of one row, which must not be filtered with the border above it.
            _ if axis >= slot.target.spatial_axes() => Wrap::ClampToEdge,
            // A direction reaches no further than half a texel beyond its face.
            Wrapping::MirroredRepeat | Wrapping::MirrorClampToEdge if self.is_cube() => Wrap::ClampToEdge,
            Wrapping::Clamp if reads_neighbours => Wrap::Clamp,
            Wrapping::Clamp | Wrapping::ClampToEdge => Wrap::ClampToEdge,
            Wrapping::Repeat => Wrap::Repeat,
            Wrapping::MirroredRepeat => Wrap::MirroredRepeat,
            Wrapping::MirrorClampToEdge => Wrap::MirrorClampToEdge,
            Wrapping::ClampToBorder => Wrap::ClampToBorder,
        })
    }

    /// The border colour, within the format's range.
    fn border(&self) -> [u32; 4] {
        let clamp = |[least, greatest]: [f32; 2], bits| f32::from_bits(bits).max(least).min(greatest).to_bits();
        let range = self.first.format.range().filter(|_| self.slot.scalar == Scalar::Float);
        self.sampler.border.map(|bits| range.map_or(bits, |range| clamp(range, bits)))
    }

    fn one(&self) -> u32 {
        if self.slot.scalar == Scalar::Float { 1f32.to_bits() } else { 1 }
    }

    fn swizzled(&self, color: [u32; 4]) -> [u32; 4] {
        let [red, green, blue, alpha] = color;
        self.swizzle.map(|channel| [red, green, blue, alpha, 0, self.one()][channel as usize])
    }

    /// A border colour that the device has, and that looks like GL's.
    fn device_border(&self, device: &Capabilities) -> Option<[u32; 4]> {
        // Vulkan alone does not define opaque black under a swizzle.
        let black = (self.first.simplified(self.swizzle) == IDENTITY).then_some([0, 0, 0, self.one()]);
        let custom = device.has(Ability::CUSTOM_BORDER_COLOR).then(|| self.border());
        let mut colors = [[0; 4], [self.one(); 4]].into_iter().chain(black).chain(custom);
        let is_alike = |&color: &[u32; 4]| self.swizzled(color) == self.swizzled(self.border());
        colors.find(is_alike).filter(|_| device.has(Ability::CLAMP_TO_BORDER))
    }

    fn shader_border(&self) -> [u32; 4] {
        if !self.slot.shadow {
            return self.swizzled(self.border());
        }
        let [least, greatest] = self.first.format.range().unwrap_or([f32::MIN, f32::MAX]).map(f32::to_bits);
        [self.border()[0], least, greatest, 0]
    }
}
