//! Views and samplers.
//!
//! Most views differ from their texture only in levels, swizzle or aspect, and are its own parameters, set when they
//! are bound. The others, and a second view of one texture in one draw, are host views: *aliases*.

use crate::{
    Gles,
    enums::{self, ToGl},
    formats, gl,
    host::{Extensions, Gl},
};
use mgpipe_backend::{Dirty, Failure, Result};
use mgpipe_core::{
    Format, Handle,
    calls::{CreateBufferView, CreateTextureView},
    capabilities::FormatUsage,
    kind,
    resource::{Aspect, Channel, Filter, IDENTITY, Target, TextureShape, TextureView},
    state::{self, MipFilter, TextureBinding, Wrap},
};

pub struct View {
    /// Its texture is null in a view of a buffer.
    pub state: TextureView,
    pub target: u32,
    /// The host texture that is this view alone, or 0.
    alias: u32,
    /// The host texture that stands in for it while it is drawn to, or 0.
    pub copy: u32,
    /// What to change in any sampler that reads it, without and with comparison.
    adjustments: [Adjustments; 2],
}

impl View {
    pub fn format(&self) -> Format {
        self.state.format
    }
}

/// The part of a view that a host texture holds as parameters.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Parameters {
    first_level: u8,
    levels: u8,
    swizzle: [Channel; 4],
    reads_stencil: bool,
}

bitflags::bitflags! {
    #[derive(Clone, Copy, PartialEq, Eq)]
    struct Adjustments: usize {
        /// ES reads black from a texture that a linear filter cannot read.
        const NEAREST = 1;
        const SKIP_DECODE = 2;
    }
}

pub struct Sampler {
    state: state::Sampler,
    /// The host's sampler for each set of adjustments, or 0.
    names: [u32; 4],
}

impl Parameters {
    /// Those of a new texture.
    pub fn whole(shape: &TextureShape) -> Self {
        Self { first_level: 0, levels: shape.levels, swizzle: IDENTITY, reads_stencil: false }
    }

    pub fn of(view: &TextureView) -> Self {
        let reads_stencil = view.aspect == Aspect::Stencil && view.format != Format::Stencil8;
        Self { first_level: view.first_level, levels: view.levels, swizzle: view.swizzle, reads_stencil }
    }

    /// Tells the bound texture what differs from `old`.
    pub fn send(self, gl: &Gl, target: u32, old: Self) {
        if (self.first_level, self.levels) != (old.first_level, old.levels) {
            gl.TexParameteri(target, gl::TEXTURE_BASE_LEVEL, self.first_level.into());
            gl.TexParameteri(target, gl::TEXTURE_MAX_LEVEL, (self.first_level + self.levels - 1).into());
        }
        for (name, (new, old)) in (gl::TEXTURE_SWIZZLE_R..).zip(self.swizzle.into_iter().zip(old.swizzle)) {
            if new != old {
                gl.TexParameteri(target, name, new.gl());
            }
        }
        if self.reads_stencil != old.reads_stencil {
            let aspect = if self.reads_stencil { gl::STENCIL_INDEX } else { gl::DEPTH_COMPONENT };
            gl.TexParameteri(target, gl::DEPTH_STENCIL_TEXTURE_MODE, aspect);
        }
    }
}

impl Gles {
    pub fn make_texture_view(&mut self, call: &CreateTextureView) -> Result {
        let (state, shape) = (call.state, self.textures[call.state.texture].shape);
        let skips_decode =
            shape.format.is_srgb() && state.format == shape.format.linear() && self.has(Extensions::SRGB_DECODE);
        let is_own_shape = state.target == shape.target
            && (shape.target == Target::Volume || u32::from(state.layers) == shape.size[2])
            && (state.format == shape.format || skips_decode);
        let filters = self.capabilities.supports(state.format, FormatUsage::FILTER);
        let adjustments = [false, true].map(|compares| {
            let mut adjustments = Adjustments::empty();
            let is_compared = compares && state.aspect == Aspect::Depth;
            adjustments.set(Adjustments::NEAREST, !filters && !is_compared);
            adjustments.set(Adjustments::SKIP_DECODE, skips_decode);
            adjustments
        });
        let alias = if is_own_shape || state.is_slice_of(&shape) { 0 } else { self.make_alias(&state)? };
        let target = enums::texture_target(state.target, shape.samples);
        self.views.insert(call.view, View { state, target, alias, copy: 0, adjustments });
        Ok(())
    }

    /// Makes a host texture that shows what `view` does.
    pub fn make_alias(&mut self, view: &TextureView) -> Result<u32> {
        if !self.has(Extensions::TEXTURE_VIEW) {
            return Err(Failure::unsupported("this view of a texture needs OES_texture_view"));
        }
        self.counters.add("gles.texture_aliases", 1);
        let (gl, texture) = (&self.gl, &self.textures[view.texture]);
        let target = enums::texture_target(view.target, texture.shape.samples);
        let alias = gl.generate(Gl::GenTextures);
        let [first_level, levels] = [view.first_level, view.levels].map(u32::from);
        let [first_layer, layers] = [view.first_layer, view.layers].map(u32::from);
        let format = formats::host(view.format).internal;
        let make = || gl.TextureView(alias, target, texture.name, format, first_level, levels, first_layer, layers);
        gl.checked("a view of this format", make).inspect_err(|_| gl.delete(Gl::DeleteTextures, alias))?;

        self.bind_own_texture(target, alias);
        let parameters = Parameters { first_level: 0, ..Parameters::of(view) };
        parameters.send(&self.gl, target, Parameters { swizzle: IDENTITY, reads_stencil: false, ..parameters });
        Ok(alias)
    }

    /// Binds to the scratch unit a host texture that has no handle.
    pub fn bind_own_texture(&mut self, target: u32, name: u32) {
        self.context.select_unit(&self.gl, self.scratch_unit);
        self.context.bindings.scratch_texture = Default::default();
        self.gl.BindTexture(target, name);
    }

    pub fn make_buffer_view(&mut self, call: &CreateBufferView) {
        let (alias, buffer) = (self.gl.generate(Gl::GenTextures), self.use_buffer(call.range.buffer));
        self.bind_own_texture(gl::TEXTURE_BUFFER, alias);
        let (offset, size) = (call.range.offset as usize, call.range.size as usize);
        if let Some(format) = formats::of_buffer_texture(call.format).filter(|_| size > 0) {
            self.gl.TexBufferRange(gl::TEXTURE_BUFFER, formats::host(format).internal, buffer, offset, size);
        }
        let state = TextureView { format: call.format, ..TextureView::default() };
        let view = View { state, target: gl::TEXTURE_BUFFER, alias, copy: 0, adjustments: [Adjustments::empty(); 2] };
        self.views.insert(call.view, view);
    }

    pub fn delete_view(&mut self, view: Handle<kind::View>) {
        let names = self.views.remove(view).into_iter().flat_map(|view| [view.alias, view.copy]);
        names.filter(|&name| name != 0).for_each(|name| self.gl.delete(Gl::DeleteTextures, name));
    }

    pub fn make_sampler(&mut self, handle: Handle<kind::Sampler>, state: state::Sampler) {
        self.biased_samplers += usize::from(state.lod_bias != 0.0);
        self.samplers.insert(handle, Sampler { state, names: [0; 4] });
    }

    pub fn delete_sampler(&mut self, sampler: Handle<kind::Sampler>) {
        self.biased_samplers -= usize::from(self.level_bias(sampler) != 0.0);
        for name in self.samplers.remove(sampler).into_iter().flat_map(|sampler| sampler.names) {
            self.gl.delete(Gl::DeleteSamplers, name);
        }
    }

    /// The values of the uniforms that [`sampling_name`](crate::shader::sampling_name) names.
    pub fn describe_sampling(&self, binding: TextureBinding) -> [[f32; 4]; 2] {
        let sampler = self.samplers.get(binding.sampler).map(|sampler| sampler.state).unwrap_or_default();
        let (bias, view) = (sampler.lod_bias, &self.views[binding.view].state);
        let samples = self.textures.get(view.texture).map_or(1, |texture| texture.shape.samples);
        let last = if sampler.mip_filter == MipFilter::None { 0 } else { view.levels.saturating_sub(1) };
        let [least, greatest] = [sampler.min_lod, sampler.max_lod].map(|level| level.clamp(0.0, last.into()));
        let rounds = f32::from(sampler.mip_filter == MipFilter::Nearest);
        [[bias, bias.exp2(), view.levels.into(), samples.into()], [least, greatest, rounds, 0.0]]
    }

    pub fn level_bias(&self, sampler: Handle<kind::Sampler>) -> f32 {
        self.samplers.get(sampler).map_or(0.0, |sampler| sampler.state.lod_bias)
    }

    /// Gives a texture the parameters for a transfer that reads these levels.
    pub fn expose_levels(&mut self, handle: Handle<kind::Texture>, first_level: u8, levels: u8) {
        let parameters = Parameters { first_level, levels, ..self.textures[handle].parameters };
        if parameters != self.textures[handle].parameters {
            self.set_parameters(handle, parameters);
            self.context.stale |= Dirty::TEXTURES;
        }
    }

    /// Gives a texture the parameters for a shader of the back end's own to read its stencil, or else its depth.
    pub fn expose_aspect(&mut self, handle: Handle<kind::Texture>, is_stencil: bool) {
        let shape = self.textures[handle].shape;
        let reads_stencil = is_stencil && shape.format != Format::Stencil8;
        self.set_parameters(handle, Parameters { reads_stencil, ..Parameters::whole(&shape) });
        self.context.stale |= Dirty::TEXTURES;
    }

    fn set_parameters(&mut self, handle: Handle<kind::Texture>, parameters: Parameters) {
        let target = self.bind_for_transfer(handle);
        parameters.send(&self.gl, target, std::mem::replace(&mut self.textures[handle].parameters, parameters));
    }

    /// Binds a view and its sampler to `unit`. All the units of one draw are bound in one `round`.
    #[inline]
    pub fn bind_texture(&mut self, unit: usize, binding: TextureBinding, round: u64) -> Result {
        let name = self.use_view(binding.view, round)?;
        let view = &self.views[binding.view];
        if self.context.bindings.textures[unit].change((binding.view, name)) {
            self.context.select_unit(&self.gl, unit as u32);
            self.gl.BindTexture(view.target, name);
        }
        if let Some(sampler) = self.samplers.get_mut(binding.sampler) {
            let adjustments = view.adjustments[usize::from(sampler.state.compare_enabled)];
            let name = &mut sampler.names[adjustments.bits()];
            if *name == 0 {
                *name = host_sampler(&self.gl, self.extensions, &sampler.state, adjustments);
            }
            if self.context.bindings.samplers[unit].change((binding.sampler, *name)) {
                self.gl.BindSampler(unit as u32, *name);
            }
        }
        Ok(())
    }

    /// The host texture that shows a view for this `round`.
    #[inline]
    fn use_view(&mut self, handle: Handle<kind::View>, round: u64) -> Result<u32> {
        let View { state, alias, .. } = self.views[handle];
        if state.texture.is_null() {
            return Ok(alias);
        }
        self.define_levels(state.texture, state.first_level..state.first_level + state.levels);
        if alias != 0 {
            return Ok(alias);
        }
        let (texture, parameters) = (&mut self.textures[state.texture], Parameters::of(&state));
        let (name, is_claimed) = (texture.name, std::mem::replace(&mut texture.claimed_in, round) == round);
        if texture.parameters != parameters {
            if is_claimed {
                self.views[handle].alias = self.make_alias(&state)?;
                return Ok(self.views[handle].alias);
            }
            self.set_parameters(state.texture, parameters);
        }
        Ok(name)
    }

    pub fn bind_image(&mut self, unit: usize, handle: Handle<kind::View>, round: u64) -> Result {
        let state = self.views[handle].state;
        let name = self.use_view(handle, round)?;
        let level = if self.views[handle].alias == 0 { state.first_level.into() } else { 0 };
        if self.context.bindings.images[unit].change((handle, name)) {
            let format = formats::host(state.format).internal;
            let is_slice = self.textures.get(state.texture).is_some_and(|texture| state.is_slice_of(&texture.shape));
            let layer = if is_slice { state.first_layer.into() } else { 0 };
            self.gl.BindImageTexture(unit as u32, name, level, !is_slice, layer, gl::READ_WRITE, format);
        }
        Ok(())
    }
}

#[cold]
fn host_sampler(gl: &Gl, extensions: Extensions, state: &state::Sampler, adjustments: Adjustments) -> u32 {
    let mut state = *state;
    if adjustments.contains(Adjustments::NEAREST) {
        (state.min_filter, state.mag_filter, state.max_anisotropy) = (Filter::Nearest, Filter::Nearest, 1.0);
        state.mip_filter = state.mip_filter.min(MipFilter::Nearest);
    }
    let name = gl.generate(Gl::GenSamplers);
    for (parameter, value) in [
        (gl::TEXTURE_WRAP_S, state.wrap[0].gl()),
        (gl::TEXTURE_WRAP_T, state.wrap[1].gl()),
        (gl::TEXTURE_WRAP_R, state.wrap[2].gl()),
        (gl::TEXTURE_MIN_FILTER, enums::minification(state.min_filter, state.mip_filter)),
        (gl::TEXTURE_MAG_FILTER, state.mag_filter.gl()),
        (gl::TEXTURE_COMPARE_MODE, if state.compare_enabled { gl::COMPARE_REF_TO_TEXTURE } else { gl::NONE }),
        (gl::TEXTURE_COMPARE_FUNC, state.compare.gl()),
    ] {
        gl.SamplerParameteri(name, parameter, value);
    }
    gl.SamplerParameterf(name, gl::TEXTURE_MIN_LOD, state.min_lod);
    gl.SamplerParameterf(name, gl::TEXTURE_MAX_LOD, state.max_lod);
    if state.max_anisotropy > 1.0 && extensions.contains(Extensions::ANISOTROPY) {
        gl.SamplerParameterf(name, gl::TEXTURE_MAX_ANISOTROPY, state.max_anisotropy);
    }
    if state.wrap.contains(&Wrap::ClampToBorder) && extensions.contains(Extensions::BORDER_CLAMP) {
        let set = if state.border_is_integer { Gl::SamplerParameterIuiv } else { Gl::SamplerParameterfv };
        set(gl, name, gl::TEXTURE_BORDER_COLOR, &state.border_color);
    }
    if adjustments.contains(Adjustments::SKIP_DECODE) {
        gl.SamplerParameteri(name, gl::TEXTURE_SRGB_DECODE_EXT, gl::SKIP_DECODE_EXT);
    }
    name
}
