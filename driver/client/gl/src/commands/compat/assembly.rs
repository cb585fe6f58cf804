//! The commands of `ARB_vertex_program`, `ARB_fragment_program` and `EXT_gpu_program_parameters`.

use std::ffi::CString;
use std::rc::Rc;

use mgpipe_glsl::LinkOptions;
use mgpipe_glsl::assembly::{self, Assembled, ENVIRONMENT_PARAMETERS, LOCAL_PARAMETERS, Usage};

use crate::state::compat::assembly::{EITHER, Loaded, Program, Target};
use crate::state::compat::math::Vector;
use crate::state::prelude::*;
use crate::state::program::executable::{Executable, numbered_unit};
use crate::state::vertex::convert::Component;

gl_enum! { pub enum Format ("unknown program format") { Ascii = PROGRAM_FORMAT_ASCII_ARB } }

/// The queries of a resource: what the program takes, and the limit; then the same again natively.
type Resource = ([u32; 4], Option<Target>, fn(&Usage) -> u32);

macro_rules! resources {
    ($($field:ident $only:expr => $($name:ident)*;)*) => {
        const RESOURCES: &[Resource] = &[$(([$(gl::$name),*], $only, |usage| usage.$field)),*];
    };
}

resources! {
    instructions None => PROGRAM_INSTRUCTIONS_ARB MAX_PROGRAM_INSTRUCTIONS_ARB
        PROGRAM_NATIVE_INSTRUCTIONS_ARB MAX_PROGRAM_NATIVE_INSTRUCTIONS_ARB;
    temporaries None => PROGRAM_TEMPORARIES_ARB MAX_PROGRAM_TEMPORARIES_ARB
        PROGRAM_NATIVE_TEMPORARIES_ARB MAX_PROGRAM_NATIVE_TEMPORARIES_ARB;
    parameters None => PROGRAM_PARAMETERS_ARB MAX_PROGRAM_PARAMETERS_ARB
        PROGRAM_NATIVE_PARAMETERS_ARB MAX_PROGRAM_NATIVE_PARAMETERS_ARB;
    attributes None => PROGRAM_ATTRIBS_ARB MAX_PROGRAM_ATTRIBS_ARB
        PROGRAM_NATIVE_ATTRIBS_ARB MAX_PROGRAM_NATIVE_ATTRIBS_ARB;
    address_registers None => PROGRAM_ADDRESS_REGISTERS_ARB MAX_PROGRAM_ADDRESS_REGISTERS_ARB
        PROGRAM_NATIVE_ADDRESS_REGISTERS_ARB MAX_PROGRAM_NATIVE_ADDRESS_REGISTERS_ARB;
    arithmetic_instructions Some(Target::Fragment) => PROGRAM_ALU_INSTRUCTIONS_ARB MAX_PROGRAM_ALU_INSTRUCTIONS_ARB
        PROGRAM_NATIVE_ALU_INSTRUCTIONS_ARB MAX_PROGRAM_NATIVE_ALU_INSTRUCTIONS_ARB;
    texture_instructions Some(Target::Fragment) => PROGRAM_TEX_INSTRUCTIONS_ARB MAX_PROGRAM_TEX_INSTRUCTIONS_ARB
        PROGRAM_NATIVE_TEX_INSTRUCTIONS_ARB MAX_PROGRAM_NATIVE_TEX_INSTRUCTIONS_ARB;
    indirections Some(Target::Fragment) => PROGRAM_TEX_INDIRECTIONS_ARB MAX_PROGRAM_TEX_INDIRECTIONS_ARB
        PROGRAM_NATIVE_TEX_INDIRECTIONS_ARB MAX_PROGRAM_NATIVE_TEX_INDIRECTIONS_ARB;
}

state_table! {
    pub fn get_value(state) {
        PROGRAM_ERROR_POSITION_ARB if EITHER => state.compat.assembly.error.as_ref().map_or(-1, |error| error.0 as i64),
        // These are NVIDIA's, but programs that never heard of its extensions ask for them.
        VERTEX_PROGRAM_BINDING_NV if EITHER => bound(state, Target::Vertex).name(),
        FRAGMENT_PROGRAM_BINDING_NV if EITHER => bound(state, Target::Fragment).name(),
    }
}

fn bound(state: &GlState, target: Target) -> &Object<Program> {
    &state.compat.assembly.bound[target as usize]
}

#[doc(alias = "glGenProgramsARB")]
pub fn generate(state: &mut GlState, names: &mut [u32]) {
    state.shared.assembly_programs.generate(names);
}

#[doc(alias = "glIsProgramARB")]
pub fn is_program(state: &GlState, name: u32) -> bool {
    state.shared.assembly_programs.get(name).is_some()
}

#[doc(alias = "glDeleteProgramsARB")]
pub fn delete(state: &mut GlState, names: &[u32]) -> Result {
    for &name in names {
        let Some(program) = state.shared.assembly_programs.remove(name) else { continue };
        let target = program.borrow().target;
        if *bound(state, target) == program {
            bind(state, target, 0)?;
        }
    }
    Ok(())
}

/// The program of a name, which is made if it is new.
pub fn named(state: &GlState, target: Target, name: u32) -> Result<Object<Program>> {
    let program = state.shared.assembly_programs.get_or_make(name, true, || Program::new(target));
    let program = program.unwrap_or_else(|| state.compat.assembly.defaults[target as usize].clone());
    require(program.borrow().target == target, InvalidOperation("the program is of the other target"))?;
    Ok(program)
}

/// Binding a program again is how a context sees what another has done to it.
#[doc(alias = "glBindProgramARB")]
pub fn bind(state: &mut GlState, target: Target, name: u32) -> Result {
    state.compat.assembly.bound[target as usize] = named(state, target, name)?;
    if target.is_enabled(state) {
        state.dirty |= Dirty::PROGRAM;
    }
    Ok(())
}

fn translate(state: &GlState, target: Target, text: &[u8]) -> std::result::Result<Loaded, assembly::Error> {
    let Assembled { source, parameters, attributes, varyings, usage } =
        assembly::assemble(target.stage(), text, state.programs.compiler.options())?;
    let options = LinkOptions { attributes, ..LinkOptions::default() };
    let executable = Executable::link(state, target.stage(), &source, options, numbered_unit)
        .map_err(|log| assembly::Error { position: text.len(), message: format!("the device cannot run it: {log}") })?;
    Ok(Loaded { text: text.into(), executable, parameters, varyings, usage })
}

#[doc(alias = "glProgramStringARB")]
pub fn load(state: &mut GlState, target: Target, _: Format, length: usize, text: In<u8>) -> Result {
    let text = text.slice(length)?;
    let loaded = translate(state, target, text).map_err(|error| {
        let description = error.describe(text);
        tracing::debug!("a {} program did not load: {description}", target.stage());
        state.compat.assembly.error = Some((error.position, CString::new(description).unwrap_or_default()));
        InvalidOperation("the program is not valid; GL_PROGRAM_ERROR_STRING_ARB says why")
    })?;
    bound(state, target).borrow_mut().loaded = Some(Rc::new(loaded));
    state.compat.assembly.error = None;
    state.dirty |= Dirty::PROGRAM;
    Ok(())
}

fn check_range(first: usize, count: usize, limit: usize) -> Result {
    require(first.saturating_add(count) <= limit, InvalidValue("the parameter's index is beyond the limit"))
}

fn vector<T: Component>(values: &[T]) -> Vector {
    std::array::from_fn(|index| values[index].real())
}

fn note_change(state: &mut GlState, target: Target) {
    if target.is_enabled(state) {
        state.dirty |= Dirty::BUILT_INS;
    }
}

#[doc(alias = "glProgramEnvParameters4fvEXT")]
pub fn set_environments(state: &mut GlState, target: Target, first: usize, values: &[f32]) -> Result {
    check_range(first, values.len() / 4, ENVIRONMENT_PARAMETERS)?;
    state.compat.assembly.environment[target as usize].set(first, values.as_chunks().0);
    note_change(state, target);
    Ok(())
}

#[doc(alias = "glProgramLocalParameters4fvEXT")]
pub fn set_locals(state: &mut GlState, target: Target, first: usize, values: &[f32]) -> Result {
    check_range(first, values.len() / 4, LOCAL_PARAMETERS)?;
    bound(state, target).borrow_mut().locals.set(first, values.as_chunks().0);
    note_change(state, target);
    Ok(())
}

#[doc(alias = "glProgramEnvParameter4{f,d}{,v}ARB")]
pub fn set_environment<T: Component>(state: &mut GlState, target: Target, index: usize, values: &[T]) -> Result {
    set_environments(state, target, index, &vector(values))
}

#[doc(alias = "glProgramLocalParameter4{f,d}{,v}ARB")]
pub fn set_local<T: Component>(state: &mut GlState, target: Target, index: usize, values: &[T]) -> Result {
    set_locals(state, target, index, &vector(values))
}

#[doc(alias = "glGetProgramEnvParameter{f,d}vARB")]
pub fn get_environment(state: &GlState, target: Target, index: usize, answer: Answer) -> Result {
    check_range(index, 1, ENVIRONMENT_PARAMETERS)?;
    answer.put(state.compat.assembly.environment[target as usize].get(index));
    Ok(())
}

#[doc(alias = "glGetProgramLocalParameter{f,d}vARB")]
pub fn get_local(state: &GlState, target: Target, index: usize, answer: Answer) -> Result {
    check_range(index, 1, LOCAL_PARAMETERS)?;
    answer.put(bound(state, target).borrow().locals.get(index));
    Ok(())
}

#[doc(alias = "glGetProgramivARB")]
pub fn get(state: &GlState, target: Target, name: u32, answer: Answer) -> Result {
    let loaded = bound(state, target).borrow().loaded.clone();
    let usage = loaded.as_ref().map(|loaded| loaded.usage).unwrap_or_default();
    let native = Usage { parameters: loaded.as_ref().map_or(0, |loaded| loaded.parameters.len() as u32), ..usage };
    let [limits, native_limits] =
        [Usage::limits, Usage::native_limits].map(|limits| limits(target.stage(), state.programs.compiler.options()));
    let resource = |&(names, only, amount): &Resource| {
        let place = names.iter().position(|&known| known == name).filter(|_| only.is_none_or(|only| only == target))?;
        Some(amount([&usage, &limits, &native, &native_limits][place]))
    };
    answer.put(match name {
        gl::PROGRAM_LENGTH_ARB => loaded.map_or(0, |loaded| loaded.text.len() as u32),
        gl::PROGRAM_FORMAT_ARB => Format::Ascii.to_gl(),
        gl::PROGRAM_BINDING_ARB => bound(state, target).name(),
        gl::PROGRAM_UNDER_NATIVE_LIMITS_ARB => 1,
        gl::MAX_PROGRAM_ENV_PARAMETERS_ARB => ENVIRONMENT_PARAMETERS as u32,
        gl::MAX_PROGRAM_LOCAL_PARAMETERS_ARB => LOCAL_PARAMETERS as u32,
        _ => RESOURCES.iter().find_map(resource).ok_or(InvalidEnum("unknown program parameter"))?,
    });
    Ok(())
}

#[doc(alias = "glGetProgramStringARB")]
pub fn get_text(state: &GlState, target: Target, name: u32, text: Out<u8>) -> Result {
    require(name == gl::PROGRAM_STRING_ARB, InvalidEnum("unknown program string"))?;
    if let Some(loaded) = &bound(state, target).borrow().loaded {
        // SAFETY: the command writes the `GL_PROGRAM_LENGTH_ARB` bytes that this text has.
        unsafe { text.with_length(loaded.text.len()) }.write(&loaded.text);
    }
    Ok(())
}
