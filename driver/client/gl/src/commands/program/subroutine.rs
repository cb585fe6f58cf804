//! Choosing subroutines, and the older queries about them.
//!
//! A choice is kept with the program's uniforms, until the stage is next put to use.

use std::rc::Rc;

use mgpipe_glsl::{Numeric, Place, Stage, Stages, SubroutineUniform};

use super::interface::{Interface, List, Property};
use super::{link, text};
use crate::state::prelude::*;
use crate::state::program;
use crate::state::program::executable::Executable;

fn in_use(state: &GlState, stage: Stage) -> Result<Rc<Executable>> {
    let mut parts = Vec::new();
    program::gather(state, if stage == Stage::Compute { stage.into() } else { Stages::GRAPHICS }, &mut parts)?;
    let mut executables = parts.into_iter().map(|part| part.0);
    executables
        .find(|executable| executable.reflection().stages.contains(stage))
        .ok_or(InvalidOperation("no program is in use for the stage"))
}

/// Each location that is in use, with its uniform and the word of the constants that holds its choice.
fn locations(executable: &Executable, stage: Stage) -> impl Iterator<Item = (usize, &SubroutineUniform, usize)> {
    let stride = executable.reflection().array_stride(Numeric::UINT) as usize / 4;
    executable.reflection().subroutines[stage as usize].uniforms.iter().flat_map(move |uniform| {
        let (first, elements) =
            (uniform.variable.location.unwrap_or(0) as usize, uniform.variable.array_size.unwrap_or(1) as usize);
        let word = if let Place::Constant { offset } = uniform.variable.place { offset as usize / 4 } else { 0 };
        (0..elements).map(move |element| (first + element, uniform, word + element * stride))
    })
}

fn location_count(executable: &Executable, stage: Stage) -> usize {
    locations(executable, stage).map(|(location, ..)| location + 1).max().unwrap_or(0)
}

fn validate_choice(state: &GlState, stage: Stage, indices: &[u32]) -> Result<Rc<Executable>> {
    let executable = in_use(state, stage)?;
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
    Ok(executable)
}

#[doc(alias = "glUniformSubroutinesuiv")]
pub fn choose(state: &mut GlState, stage: Stage, indices: &[u32]) -> Result {
    let executable = validate_choice(state, stage, indices)?;
    for (location, _, word) in locations(&executable, stage) {
        executable.values.borrow_mut().write(word, &[indices[location]]);
    }
    let choices = &mut state.programs.subroutine_choices;
    if !choices.iter().any(|choice| Rc::ptr_eq(&choice.0, &executable) && choice.1 == stage) {
        choices.push((executable, stage));
    }
    state.dirty |= Dirty::CONSTANTS;
    Ok(())
}

/// Gives these stages' subroutine uniforms their first values again.
#[inline]
pub fn reset(state: &mut GlState, stages: Stages) {
    #[cold]
    fn reset_chosen(state: &mut GlState, stages: Stages) {
        for (executable, stage) in state.programs.subroutine_choices.extract_if(.., |choice| stages.contains(choice.1))
        {
            for (_, uniform, word) in locations(&executable, stage) {
                executable.values.borrow_mut().write(word, &[uniform.compatible.first().copied().unwrap_or(0)]);
            }
        }
        state.dirty |= Dirty::CONSTANTS;
    }
    if !state.programs.subroutine_choices.is_empty() {
        reset_chosen(state, stages);
    }
}

#[doc(alias = "glGetUniformSubroutineuiv")]
pub fn get_choice(state: &GlState, stage: Stage, location: usize, index: Out<u32>) -> Result {
    let executable = in_use(state, stage)?;
    require(location < location_count(&executable, stage), InvalidValue("there is no such location"))?;
    let word = locations(&executable, stage).find(|found| found.0 == location).map(|found| found.2);
    index.set(word.map_or(0, |word| executable.values.borrow().constants[word]));
    Ok(())
}

fn functions(state: &GlState, program: u32, stage: Stage) -> Result<List> {
    List::of(state, program, Interface::SUBROUTINES[stage as usize])
}

fn uniforms(state: &GlState, program: u32, stage: Stage) -> Result<List> {
    List::of(state, program, Interface::SUBROUTINE_UNIFORMS[stage as usize])
}

#[doc(alias = "glGetSubroutineUniformLocation")]
pub fn get_location(state: &GlState, program: u32, stage: Stage, name: Text) -> Result<i32> {
    Ok(List::of_linked(state, program, Interface::SUBROUTINE_UNIFORMS[stage as usize])?.location(&text(name)))
}

#[doc(alias = "glGetSubroutineIndex")]
pub fn get_index(state: &GlState, program: u32, stage: Stage, name: Text) -> Result<u32> {
    Ok(functions(state, program, stage)?.index(&text(name)))
}

#[doc(alias = "glGetActiveSubroutineName")]
pub fn get_name(
    state: &GlState,
    program: u32,
    stage: Stage,
    index: usize,
    capacity: usize,
    length: Out<i32>,
    name: Out<u8>,
) -> Result {
    functions(state, program, stage)?.name(index).map(|found| name.string(capacity, &length, found))
}

#[doc(alias = "glGetActiveSubroutineUniformName")]
pub fn get_uniform_name(
    state: &GlState,
    program: u32,
    stage: Stage,
    index: usize,
    capacity: usize,
    length: Out<i32>,
    name: Out<u8>,
) -> Result {
    uniforms(state, program, stage)?.name(index).map(|found| name.string(capacity, &length, found))
}

#[doc(alias = "glGetActiveSubroutineUniformiv")]
pub fn get_uniform_parameter(
    state: &GlState,
    program: u32,
    stage: Stage,
    index: usize,
    parameter: u32,
    answer: Answer,
) -> Result {
    let property = match parameter {
        gl::NUM_COMPATIBLE_SUBROUTINES => Property::CompatibleCount,
        gl::COMPATIBLE_SUBROUTINES => Property::Compatible,
        gl::UNIFORM_SIZE => Property::ArraySize,
        gl::UNIFORM_NAME_LENGTH => Property::NameLength,
        _ => return Err(InvalidEnum("unknown parameter")),
    };
    uniforms(state, program, stage)?.values(index, property).map(|values| answer.put_all(values))
}

#[doc(alias = "glGetProgramStageiv")]
pub fn get_stage_parameter(state: &GlState, program: u32, stage: Stage, parameter: u32, answer: Answer) -> Result {
    answer.put(match parameter {
        gl::ACTIVE_SUBROUTINES => functions(state, program, stage)?.count(),
        gl::ACTIVE_SUBROUTINE_MAX_LENGTH => functions(state, program, stage)?.longest_name(),
        gl::ACTIVE_SUBROUTINE_UNIFORMS => uniforms(state, program, stage)?.count(),
        gl::ACTIVE_SUBROUTINE_UNIFORM_MAX_LENGTH => uniforms(state, program, stage)?.longest_name(),
        gl::ACTIVE_SUBROUTINE_UNIFORM_LOCATIONS => location_count(&*link::linked(state, program)?, stage),
        _ => return Err(InvalidEnum("unknown parameter")),
    });
    Ok(())
}
