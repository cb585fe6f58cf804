//! TODO

use mgpipe_core::resource::Filter;

use crate::emit::prelude::*;
use crate::emit::texture::sampling_changed;
use crate::state::texture::sampler::{Border, Sampler};
use crate::state::texture::unit_count;

gl_enum! {
    impl Filter ("unknown filter") { Nearest = NEAREST, Linear = LINEAR }
}

fn named(state: &GlState, name: u32) -> Result<Object<Sampler>> {
    state.shared.textures.samplers.get(name).ok_or(InvalidOperation("no sampler has this name"))
}

#[doc(alias = "gl{Gen,Create}Samplers")]
pub fn generate(state: &mut GlState, names: &mut [u32]) {
    names.fill_with(|| state.shared.textures.samplers.create(Sampler::default()).name());
}

#[doc(alias = "glIsSampler")]
pub fn is_sampler(state: &mut GlState, name: u32) -> bool {
    named(state, name).is_ok()
}

#[doc(alias = "glDeleteSamplers")]
pub fn delete(state: &mut GlState, names: &[u32]) {
    for &name in names {
        let Some(sampler) = state.shared.textures.samplers.remove(name) else { continue };
        for unit in state.textures.units.iter_mut().filter(|unit| unit.sampler.as_ref() == Some(&sampler)) {
            unit.sampler = None;
            state.dirty |= state.textures.stale;
        }
    }
}

#[doc(alias = "glBindSampler")]
pub fn bind(ctx: &mut Context, unit: usize, name: u32) -> Result {
    require(unit < unit_count(&ctx.state), InvalidValue("there is no such texture unit"))?;
    let sampler = (name != 0).then(|| named(&ctx.state, name)).transpose()?;
    ctx.state.dirty.update(ctx.state.textures.stale, &mut ctx.state.textures.units[unit].sampler, sampler);
    Ok(())
}

fn set(ctx: &mut Context, sampler: u32, name: u32, value: Params, border: Border) -> Result {
    let sampler = named(&ctx.state, sampler)?;
    let changed = sampler.borrow().with(&ctx.state, name, value, border)?;
    if std::mem::replace(&mut *sampler.borrow_mut(), changed) != changed {
        sampling_changed(ctx);
    }
    Ok(())
}

#[doc(alias = "glSamplerParameter{i,f}{,v}")]
pub fn parameter(ctx: &mut Context, sampler: u32, name: u32, value: Params) -> Result {
    set(ctx, sampler, name, value, Border::Float)
}

#[doc(alias = "glSamplerParameterI{i,ui}v")]
pub fn integer_parameter(ctx: &mut Context, sampler: u32, name: u32, value: Params) -> Result {
    set(ctx, sampler, name, value, Border::Integer)
}

#[doc(alias = "glGetSamplerParameter{i,f}v")]
pub fn get_parameter(state: &mut GlState, sampler: u32, name: u32, answer: Answer) -> Result {
    named(state, sampler)?.borrow().get(state, name, Border::Float, answer.scalar).map(|value| answer.put(value))
}

#[doc(alias = "glGetSamplerParameterI{i,ui}v")]
pub fn get_integer_parameter(state: &mut GlState, sampler: u32, name: u32, answer: Answer) -> Result {
    named(state, sampler)?.borrow().get(state, name, Border::Integer, answer.scalar).map(|value| answer.put(value))
}
