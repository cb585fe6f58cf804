//! Program pipeline objects, which take each stage from a separable program.

use mgpipe_glsl::{Stage, Stages};

use super::{link, subroutine, terminated_length};
use crate::state::prelude::*;
use crate::state::program::COMPUTE;
use crate::state::program::executable::sampler_conflict;
use crate::state::program::link::{Program, check_on_device};
use crate::state::program::pipeline::Pipeline;
use crate::state::program::variant::{as_parts, provider};

/// By stage.
const STAGE_BITS: [(u32, Features); 6] = [
    (gl::VERTEX_SHADER_BIT, ALL),
    (gl::TESS_CONTROL_SHADER_BIT, super::TESSELLATION),
    (gl::TESS_EVALUATION_SHADER_BIT, super::TESSELLATION),
    (gl::GEOMETRY_SHADER_BIT, super::GEOMETRY),
    (gl::FRAGMENT_SHADER_BIT, ALL),
    (gl::COMPUTE_SHADER_BIT, COMPUTE),
];

pub fn active_program(state: &GlState) -> Option<Object<Program>> {
    state.programs.pipeline.as_ref()?.borrow().active.clone()
}

fn named(state: &GlState, name: u32) -> Result<Object<Pipeline>> {
    state
        .programs
        .pipelines
        .get_or_make(name, false, Pipeline::default)
        .ok_or(InvalidOperation("no pipeline has this name"))
}

#[doc(alias = "glGenProgramPipelines")]
pub fn generate(state: &mut GlState, names: &mut [u32]) {
    state.programs.pipelines.generate(names);
}

#[doc(alias = "glCreateProgramPipelines")]
pub fn create(state: &mut GlState, names: &mut [u32]) {
    names.fill_with(|| state.programs.pipelines.create(Pipeline::default()).name());
}

#[doc(alias = "glDeleteProgramPipelines")]
pub fn delete(state: &mut GlState, names: &[u32]) {
    for &name in names {
        if state.programs.pipelines.remove(name) == state.programs.pipeline {
            state.dirty.update(Dirty::PROGRAM, &mut state.programs.pipeline, None);
        }
    }
}

#[doc(alias = "glIsProgramPipeline")]
pub fn is_pipeline(state: &GlState, name: u32) -> bool {
    state.programs.pipelines.get(name).is_some()
}

#[doc(alias = "glBindProgramPipeline")]
pub fn bind(state: &mut GlState, name: u32) -> Result {
    link::require_no_capture(state)?;
    let pipeline = if name == 0 { None } else { Some(named(state, name)?) };
    state.dirty.update(Dirty::PROGRAM, &mut state.programs.pipeline, pipeline);
    if state.programs.current.is_none() {
        subroutine::reset(state, Stages::ALL);
    }
    Ok(())
}

/// Zero is no program.
fn linked_program(state: &GlState, name: u32) -> Result<Option<Object<Program>>> {
    let linked = || link::linked(state, name).and_then(|_| link::named(state, name));
    (name != 0).then(linked).transpose()
}

fn validate_use_stages(
    state: &GlState,
    pipeline: u32,
    bits: u32,
    program: u32,
) -> Result<(Object<Pipeline>, Option<Object<Program>>)> {
    let known: u32 = STAGE_BITS.iter().filter(|(_, features)| state.has(*features)).map(|(bit, _)| bit).sum();
    let pipeline = named(state, pipeline)?;
    require(bits == gl::ALL_SHADER_BITS || bits & !known == 0, InvalidValue("unknown stage bits"))?;
    if state.programs.pipeline.as_ref() == Some(&pipeline) {
        link::require_no_capture(state)?;
    }
    let program = linked_program(state, program)?;
    let executable = program.as_ref().and_then(|program| program.borrow().linked());
    require(
        executable.as_ref().is_none_or(|linked| linked.program.separable),
        InvalidOperation("the program is not separable"),
    )?;
    Ok((pipeline, program))
}

#[doc(alias = "glUseProgramStages")]
pub fn use_stages(state: &mut GlState, pipeline: u32, bits: u32, program: u32) -> Result {
    let (pipeline, program) = validate_use_stages(state, pipeline, bits, program)?;
    let executable = program.as_ref().and_then(|program| program.borrow().linked());
    let is_in_use = state.programs.current.is_none() && state.programs.pipeline.as_ref() == Some(&pipeline);
    let pipeline = &mut *pipeline.borrow_mut();
    for stage in Stage::ALL.into_iter().filter(|&stage| bits & STAGE_BITS[stage as usize].0 != 0) {
        let has_stage = executable.as_ref().is_some_and(|linked| linked.reflection().stages.contains(stage));
        pipeline.programs[stage as usize] = program.clone().filter(|_| has_stage);
        if is_in_use {
            subroutine::reset(state, stage.into());
        }
    }
    state.dirty |= Dirty::PROGRAM;
    Ok(())
}

#[doc(alias = "glActiveShaderProgram")]
pub fn set_active(state: &mut GlState, pipeline: u32, program: u32) -> Result {
    let program = linked_program(state, program)?;
    named(state, pipeline)?.borrow_mut().active = program;
    Ok(())
}

#[doc(alias = "glValidateProgramPipeline")]
pub fn validate(state: &mut GlState, name: u32) -> Result {
    let (pipeline, mut parts) = (named(state, name)?, Vec::new());
    let pipeline = &mut *pipeline.borrow_mut();
    let mut outcome = pipeline.gather(state.has(ES), Stages::ALL, &mut parts);
    if parts.is_empty() {
        outcome = outcome.and(Err("the pipeline has no program"));
    } else if state.has(ES) && provider(&parts, Stage::Vertex).is_some() != provider(&parts, Stage::Fragment).is_some()
    {
        // A draw is no error then, though its results are undefined.
        outcome = outcome.and(Err("the pipeline needs a vertex and a fragment stage"));
    } else if sampler_conflict(parts.iter().map(|(executable, _)| &**executable), false).is_some() {
        outcome = Err("samplers of two types use one texture unit");
    }
    // Each program fits the device, but their uniforms and resources add up. A compute stage runs alone.
    let drawn: Vec<_> = as_parts(&parts).filter(|part| !part.has(Stage::Compute)).collect();
    let outcome = outcome.map_err(|why| format!("ERROR: {why}\n")).and_then(|()| check_on_device(state, &drawn));
    pipeline.validated = outcome.is_ok();
    pipeline.log = outcome.err().unwrap_or_default();
    Ok(())
}

#[doc(alias = "glGetProgramPipelineiv")]
pub fn get_parameter(state: &GlState, name: u32, parameter: u32, answer: Answer) -> Result {
    let pipeline = named(state, name)?;
    let pipeline = pipeline.borrow();
    match parameter {
        gl::ACTIVE_PROGRAM => answer.put(name_of(&pipeline.active)),
        gl::VALIDATE_STATUS => answer.put(pipeline.validated),
        gl::INFO_LOG_LENGTH => answer.put(terminated_length(&pipeline.log)),
        _ => answer.put(name_of(&pipeline.programs[state.parse::<Stage>(parameter)? as usize])),
    }
    Ok(())
}

#[doc(alias = "glGetProgramPipelineInfoLog")]
pub fn get_log(state: &GlState, name: u32, capacity: usize, length: Out<i32>, log: Out<u8>) -> Result {
    let pipeline = named(state, name).or(Err(InvalidValue("no pipeline has this name")))?;
    log.string(capacity, &length, &pipeline.borrow().log);
    Ok(())
}
