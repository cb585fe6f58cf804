//! Program pipeline objects, which take each stage from a separable program.

use std::rc::Rc;

use mgpipe_glsl::{Stage, Stages};

use super::executable::sampler_conflict;
use super::link::{self, Program};
use super::variant::{as_parts, provider};
use super::{Part, terminated_length};
use crate::prelude::*;

/// By stage.
const STAGE_BITS: [(u32, Features); 6] = [
    (gl::VERTEX_SHADER_BIT, ALL),
    (gl::TESS_CONTROL_SHADER_BIT, super::TESSELLATION),
    (gl::TESS_EVALUATION_SHADER_BIT, super::TESSELLATION),
    (gl::GEOMETRY_SHADER_BIT, super::GEOMETRY),
    (gl::FRAGMENT_SHADER_BIT, ALL),
    (gl::COMPUTE_SHADER_BIT, super::COMPUTE),
];

#[derive(Default)]
pub struct Pipeline {
    /// By stage.
    programs: [Option<Object<Program>>; 6],
    /// The one that `glUniform*` sets.
    active: Option<Object<Program>>,
    validated: bool,
    log: String,
}

impl Pipeline {
    /// Lists the executables of the `wanted` stages, or says why they cannot run together.
    fn gather(&self, is_es: bool, wanted: Stages, parts: &mut Vec<Part>) -> std::result::Result<(), &'static str> {
        let check = |holds: bool, why| if holds { Ok(()) } else { Err(why) };
        for stage in wanted.iter() {
            let executable =
                self.programs[stage as usize].as_ref().and_then(|program| program.borrow().executable.clone());
            let Some(executable) = executable.filter(|executable| executable.reflection().stages.contains(stage))
            else {
                continue;
            };
            check(executable.program.separable, "a program of the pipeline is no longer separable")?;
            match parts.iter().position(|(other, _)| Rc::ptr_eq(other, &executable)) {
                Some(last) if last == parts.len() - 1 => parts[last].1 |= stage,
                Some(_) => return Err("a program's stages have another program's between them"),
                None => parts.push((executable, stage.into())),
            }
        }
        let is_whole = |(executable, stages): &Part| executable.reflection().stages == *stages;
        check(parts.iter().all(is_whole), "the pipeline uses only some of a program's stages")?;
        let has = |stage| provider(parts, stage).is_some();
        let follows_vertex = [Stage::TessControl, Stage::TessEvaluation, Stage::Geometry].into_iter().any(has);
        check(has(Stage::Vertex) || !follows_vertex, "the pipeline has no vertex stage")?;
        if is_es && wanted.contains(Stage::Vertex) {
            check(has(Stage::Vertex) == has(Stage::Fragment), "the pipeline needs a vertex and a fragment stage")?;
            check(has(Stage::TessControl) == has(Stage::TessEvaluation), "the pipeline has one tessellation stage")?;
            let mut pairs = as_parts(parts).zip(as_parts(parts).skip(1));
            check(
                pairs.all(|(producer, consumer)| producer.program.feeds_exactly(consumer.program)),
                "the stages' interfaces differ",
            )?;
        }
        Ok(())
    }
}

pub(super) fn gather(ctx: &Context, wanted: Stages, parts: &mut Vec<Part>) -> Result {
    let Some(pipeline) = &ctx.programs.pipeline else { return Ok(()) };
    pipeline.borrow().gather(ctx.has(ES), wanted, parts).map_err(InvalidOperation)
}

pub(super) fn active_program(ctx: &Context) -> Option<Object<Program>> {
    ctx.programs.pipeline.as_ref()?.borrow().active.clone()
}

fn named(ctx: &Context, name: u32) -> Result<Object<Pipeline>> {
    ctx.programs
        .pipelines
        .get_or_make(name, false, Pipeline::default)
        .ok_or(InvalidOperation("no pipeline has this name"))
}

#[doc(alias = "glGenProgramPipelines")]
pub fn generate(ctx: &mut Context, names: &mut [u32]) {
    ctx.programs.pipelines.generate(names);
}

#[doc(alias = "glCreateProgramPipelines")]
pub fn create(ctx: &mut Context, names: &mut [u32]) {
    names.fill_with(|| ctx.programs.pipelines.create(Pipeline::default()).name());
}

#[doc(alias = "glDeleteProgramPipelines")]
pub fn delete(ctx: &mut Context, names: &[u32]) {
    for &name in names {
        if ctx.programs.pipelines.remove(name) == ctx.programs.pipeline {
            ctx.dirty.update(Dirty::PROGRAM, &mut ctx.programs.pipeline, None);
        }
    }
}

#[doc(alias = "glIsProgramPipeline")]
pub fn is_pipeline(ctx: &mut Context, name: u32) -> bool {
    ctx.programs.pipelines.get(name).is_some()
}

#[doc(alias = "glBindProgramPipeline")]
pub fn bind(ctx: &mut Context, name: u32) -> Result {
    link::require_no_capture(ctx)?;
    let pipeline = if name == 0 { None } else { Some(named(ctx, name)?) };
    ctx.dirty.update(Dirty::PROGRAM, &mut ctx.programs.pipeline, pipeline);
    Ok(())
}

/// Zero is no program.
fn linked_program(ctx: &Context, name: u32) -> Result<Option<Object<Program>>> {
    let linked = || link::linked(ctx, name).and_then(|_| link::named(ctx, name));
    (name != 0).then(linked).transpose()
}

#[doc(alias = "glUseProgramStages")]
pub fn use_stages(ctx: &mut Context, pipeline: u32, bits: u32, program: u32) -> Result {
    let known: u32 = STAGE_BITS.iter().filter(|(_, features)| ctx.has(*features)).map(|(bit, _)| bit).sum();
    let pipeline = named(ctx, pipeline)?;
    require(bits == gl::ALL_SHADER_BITS || bits & !known == 0, InvalidValue("unknown stage bits"))?;
    if ctx.programs.pipeline.as_ref() == Some(&pipeline) {
        link::require_no_capture(ctx)?;
    }
    let program = linked_program(ctx, program)?;
    let executable = program.as_ref().and_then(|program| program.borrow().linked());
    require(
        executable.as_ref().is_none_or(|linked| linked.program.separable),
        InvalidOperation("the program is not separable"),
    )?;
    let pipeline = &mut *pipeline.borrow_mut();
    for stage in Stage::ALL.into_iter().filter(|&stage| bits & STAGE_BITS[stage as usize].0 != 0) {
        let has_stage = executable.as_ref().is_some_and(|linked| linked.reflection().stages.contains(stage));
        pipeline.programs[stage as usize] = program.clone().filter(|_| has_stage);
    }
    ctx.dirty |= Dirty::PROGRAM;
    Ok(())
}

#[doc(alias = "glActiveShaderProgram")]
pub fn set_active(ctx: &mut Context, pipeline: u32, program: u32) -> Result {
    let program = linked_program(ctx, program)?;
    named(ctx, pipeline)?.borrow_mut().active = program;
    Ok(())
}

#[doc(alias = "glValidateProgramPipeline")]
pub fn validate(ctx: &mut Context, name: u32) -> Result {
    let (pipeline, mut parts) = (named(ctx, name)?, Vec::new());
    let pipeline = &mut *pipeline.borrow_mut();
    let mut outcome = pipeline.gather(ctx.has(ES), Stages::ALL, &mut parts);
    if parts.is_empty() {
        outcome = outcome.and(Err("the pipeline has no program"));
    } else if sampler_conflict(parts.iter().map(|(executable, _)| &**executable), false).is_some() {
        outcome = Err("samplers of two types use one texture unit");
    }
    // Each program fits the device, but their uniforms and resources add up. A compute stage runs alone.
    let drawn: Vec<_> = as_parts(&parts).filter(|part| !part.has(Stage::Compute)).collect();
    let outcome = outcome.map_err(|why| format!("ERROR: {why}\n")).and_then(|()| link::check_on_device(ctx, &drawn));
    pipeline.validated = outcome.is_ok();
    pipeline.log = outcome.err().unwrap_or_default();
    Ok(())
}

#[doc(alias = "glGetProgramPipelineiv")]
pub fn get_parameter(ctx: &mut Context, name: u32, parameter: u32, answer: Answer) -> Result {
    let pipeline = named(ctx, name)?;
    let pipeline = pipeline.borrow();
    match parameter {
        gl::ACTIVE_PROGRAM => answer.put(name_of(&pipeline.active)),
        gl::VALIDATE_STATUS => answer.put(pipeline.validated),
        gl::INFO_LOG_LENGTH => answer.put(terminated_length(&pipeline.log)),
        _ => answer.put(name_of(&pipeline.programs[ctx.parse::<Stage>(parameter)? as usize])),
    }
    Ok(())
}

#[doc(alias = "glGetProgramPipelineInfoLog")]
pub fn get_log(ctx: &mut Context, name: u32, capacity: usize, length: Out<i32>, log: Out<u8>) -> Result {
    let pipeline = named(ctx, name).or(Err(InvalidValue("no pipeline has this name")))?;
    log.string(capacity, length, &pipeline.borrow().log);
    Ok(())
}
