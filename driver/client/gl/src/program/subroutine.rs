//! Choosing subroutines, and the older queries about them.
//!
//! A choice is kept with the program's uniforms. GL would have it reset to some compatible function whenever the
//! program is put to use, and keeping it is one way to do that.

use std::rc::Rc;

use mgpipe_glsl::{Place, Stage, SubroutineUniform};

use super::resource::{Interface, List, Property};
use super::{Executable, emit, text};
use crate::prelude::*;

/// Words from one element of an array of integers to the next.
const STRIDE: usize = 4;

fn in_use(ctx: &Context, stage: Stage) -> Result<Rc<Executable>> {
    let mut parts = Vec::new();
    emit::gather(ctx, if stage == Stage::Compute { stage.into() } else { mgpipe_glsl::Stages::GRAPHICS }, &mut parts)?;
    let mut executables = parts.into_iter().map(|part| part.0);
    executables
        .find(|executable| executable.reflection().stages.contains(stage))
        .ok_or(InvalidOperation("no program is in use for the stage"))
}

/// Each location that is in use, with its uniform and the word of the constants that holds its choice.
fn locations(executable: &Executable, stage: Stage) -> impl Iterator<Item = (usize, &SubroutineUniform, usize)> {
    executable.reflection().subroutines[stage as usize].uniforms.iter().flat_map(|uniform| {
        let (first, elements) =
            (uniform.variable.location.unwrap_or(0) as usize, uniform.variable.array_size.unwrap_or(1) as usize);
        let word = if let Place::Constant { offset } = uniform.variable.place { offset as usize / 4 } else { 0 };
        (0..elements).map(move |element| (first + element, uniform, word + element * STRIDE))
    })
}

fn location_count(executable: &Executable, stage: Stage) -> usize {
    locations(executable, stage).map(|(location, ..)| location + 1).max().unwrap_or(0)
}

#[doc(alias = "glUniformSubroutinesuiv")]
pub fn choose(ctx: &mut Context, stage: Stage, indices: &[u32]) -> Result {
    let executable = in_use(ctx, stage)?;
    require(
        indices.len() == location_count(&executable, stage),
        InvalidValue("the count is not the number of locations"),
    )?;
    let functions = executable.reflection().subroutines[stage as usize].functions.len();
    for (location, uniform, _) in locations(&executable, stage) {
        require((indices[location] as usize) < functions, InvalidValue("there is no subroutine of this index"))?;
        require(
            uniform.compatible.contains(&indices[location]),
            InvalidOperation("the subroutine is of another type"),
        )?;
    }
    for (location, _, word) in locations(&executable, stage) {
        executable.values.borrow_mut().write(word, &[indices[location]]);
    }
    ctx.dirty |= Dirty::CONSTANTS;
    Ok(())
}

#[doc(alias = "glGetUniformSubroutineuiv")]
pub fn get_choice(ctx: &mut Context, stage: Stage, location: usize, index: Out<u32>) -> Result {
    let executable = in_use(ctx, stage)?;
    require(location < location_count(&executable, stage), InvalidValue("there is no such location"))?;
    let word = locations(&executable, stage).find(|found| found.0 == location).map(|found| found.2);
    index.set(word.map_or(0, |word| executable.values.borrow().constants[word]));
    Ok(())
}

fn functions(ctx: &Context, program: u32, stage: Stage) -> Result<List> {
    List::of(ctx, program, Interface::SUBROUTINES[stage as usize])
}

fn uniforms(ctx: &Context, program: u32, stage: Stage) -> Result<List> {
    List::of(ctx, program, Interface::SUBROUTINE_UNIFORMS[stage as usize])
}

#[doc(alias = "glGetSubroutineUniformLocation")]
pub fn get_location(ctx: &mut Context, program: u32, stage: Stage, name: In<u8>) -> Result<i32> {
    Ok(uniforms(ctx, program, stage)?.location(&text(name)))
}

#[doc(alias = "glGetSubroutineIndex")]
pub fn get_index(ctx: &mut Context, program: u32, stage: Stage, name: In<u8>) -> Result<u32> {
    Ok(functions(ctx, program, stage)?.index(&text(name)))
}

#[doc(alias = "glGetActiveSubroutineName")]
pub fn get_name(
    ctx: &mut Context,
    program: u32,
    stage: Stage,
    index: usize,
    capacity: usize,
    length: Out<i32>,
    name: Out<u8>,
) -> Result {
    functions(ctx, program, stage)?.name(index).map(|found| name.string(capacity, length, found))
}

#[doc(alias = "glGetActiveSubroutineUniformName")]
pub fn get_uniform_name(
    ctx: &mut Context,
    program: u32,
    stage: Stage,
    index: usize,
    capacity: usize,
    length: Out<i32>,
    name: Out<u8>,
) -> Result {
    uniforms(ctx, program, stage)?.name(index).map(|found| name.string(capacity, length, found))
}

#[doc(alias = "glGetActiveSubroutineUniformiv")]
pub fn get_uniform_parameter(
    ctx: &mut Context,
    program: u32,
    stage: Stage,
    index: usize,
    parameter: u32,
    answer: Out<i32>,
) -> Result {
    let property = match parameter {
        gl::NUM_COMPATIBLE_SUBROUTINES => Property::CompatibleCount,
        gl::COMPATIBLE_SUBROUTINES => Property::Compatible,
        gl::UNIFORM_SIZE => Property::ArraySize,
        gl::UNIFORM_NAME_LENGTH => Property::NameLength,
        _ => return Err(InvalidEnum("unknown parameter")),
    };
    uniforms(ctx, program, stage)?.values(index, property).map(|values| answer.write(&values))
}

#[doc(alias = "glGetProgramStageiv")]
pub fn get_stage_parameter(ctx: &mut Context, program: u32, stage: Stage, parameter: u32, answer: Answer) -> Result {
    answer.put(match parameter {
        gl::ACTIVE_SUBROUTINES => functions(ctx, program, stage)?.count(),
        gl::ACTIVE_SUBROUTINE_MAX_LENGTH => functions(ctx, program, stage)?.longest_name(),
        gl::ACTIVE_SUBROUTINE_UNIFORMS => uniforms(ctx, program, stage)?.count(),
        gl::ACTIVE_SUBROUTINE_UNIFORM_MAX_LENGTH => uniforms(ctx, program, stage)?.longest_name(),
        gl::ACTIVE_SUBROUTINE_UNIFORM_LOCATIONS => location_count(&*super::link::linked(ctx, program)?, stage),
        _ => return Err(InvalidEnum("unknown parameter")),
    });
    Ok(())
}
