//! Program objects: what is attached and bound to them, linking, and putting them to use.

use std::rc::Rc;

use mgpipe_glsl::{FeedbackMode, LinkOptions, Stage, Stages};

use super::{SEPARABLE, shader, subroutine, text};
use crate::commands::feedback::uses_program;
use crate::emit::prelude::*;
use crate::emit::program::link::{install, start, wait};
use crate::state::feedback;
use crate::state::program::executable::{Executable, sampler_conflict};
use crate::state::program::limits;
use crate::state::program::link::Program;

/// The one format of program binaries: "MGPB". Each binary also names the build that can read it.
pub const BINARY_FORMAT: u32 = 0x4d47_5042;

gl_enum! { impl FeedbackMode ("unknown buffer mode") { Interleaved = INTERLEAVED_ATTRIBS, Separate = SEPARATE_ATTRIBS } }

/// The program, with the outcome of its last link.
#[inline]
pub fn named(state: &GlState, name: u32) -> Result<Object<Program>> {
    let program = find(state, name)?;
    if program.borrow().linking.is_some() {
        program.borrow_mut().finish_linking(state);
    }
    Ok(program)
}

/// The program, which may still be linking.
#[inline]
pub fn find(state: &GlState, name: u32) -> Result<Object<Program>> {
    let shared = &state.shared.programs;
    // Its last user may have been a context or a pipeline that has since been destroyed.
    let program = shared.programs.get(name).and_then(|program| shared.free_deleted_program(program));
    program.ok_or_else(|| match shared.shaders.get(name) {
        Some(_) => InvalidOperation("the name is a shader's, not a program's"),
        None => InvalidValue("no program has this name"),
    })
}

pub fn linked(state: &GlState, name: u32) -> Result<Rc<Executable>> {
    named(state, name)?.borrow().linked().ok_or(InvalidOperation("the program is not linked"))
}

#[doc(alias = "glCreateProgram")]
pub fn create(state: &mut GlState) -> u32 {
    state.shared.programs.programs.create(Program::default()).name()
}

#[doc(alias = "glDeleteProgram")]
pub fn delete(state: &mut GlState, name: u32) -> Result {
    if name != 0 {
        let program = find(state, name)?;
        program.borrow_mut().is_deleted = true;
        state.shared.programs.free_deleted_program(program);
    }
    Ok(())
}

#[doc(alias = "glIsProgram")]
pub fn is_program(state: &GlState, name: u32) -> bool {
    find(state, name).is_ok()
}

#[doc(alias = "glAttachShader")]
pub fn attach(state: &mut GlState, program: u32, shader: u32) -> Result {
    let (program, shader) = (named(state, program)?, shader::named(state, shader)?);
    let shaders = &mut program.borrow_mut().shaders;
    require(!shaders.contains(&shader), InvalidOperation("the shader is attached already"))?;
    let is_second = shaders.iter().any(|other| other.borrow().stage == shader.borrow().stage);
    require(!is_second || state.has(DESKTOP), InvalidOperation("a shader of this type is attached already"))?;
    shader.borrow_mut().attachments += 1;
    shaders.push(shader);
    Ok(())
}

#[doc(alias = "glDetachShader")]
pub fn detach(state: &mut GlState, program: u32, shader: u32) -> Result {
    let (program, shader) = (find(state, program)?, shader::named(state, shader)?);
    let shaders = &mut program.borrow_mut().shaders;
    shaders.remove(
        shaders.iter().position(|other| *other == shader).ok_or(InvalidOperation("the shader is not attached"))?,
    );
    shader.borrow_mut().attachments -= 1;
    state.shared.programs.free_deleted_shader(&shader);
    Ok(())
}

#[doc(alias = "glGetAttachedShaders")]
pub fn get_attached(state: &GlState, name: u32, capacity: usize, count: Out<i32>, shaders: Out<u32>) -> Result {
    let names: Vec<_> = find(state, name)?.borrow().shaders.iter().take(capacity).map(Object::name).collect();
    shaders.write(&names);
    count.set(names.len() as i32);
    Ok(())
}

fn bind<T>(bindings: &mut Vec<(String, T)>, name: Text, value: T) -> Result {
    let name = text(name);
    require(!name.starts_with("gl_"), InvalidOperation("names that begin with gl_ are reserved"))?;
    bindings.retain(|(earlier, _)| *earlier != name);
    bindings.push((name.into_owned(), value));
    Ok(())
}

#[doc(alias = "glBindAttribLocation")]
pub fn bind_attribute(state: &mut GlState, program: u32, index: u32, name: Text) -> Result {
    let program = named(state, program)?;
    require(index < limits::of(state).vertex_attributes, InvalidValue("the index exceeds GL_MAX_VERTEX_ATTRIBS"))?;
    bind(&mut program.borrow_mut().options.attributes, name, index)
}

#[doc(alias = "glBindFragDataLocation")]
pub fn bind_color(state: &mut GlState, program: u32, color: u32, name: Text) -> Result {
    bind_indexed_color(state, program, color, 0, name)
}

#[doc(alias = "glBindFragDataLocationIndexed")]
pub fn bind_indexed_color(state: &mut GlState, program: u32, color: u32, index: u32, name: Text) -> Result {
    let (program, limits) = (named(state, program)?, limits::of(state));
    let colors = [limits.draw_buffers, limits.dual_source_draw_buffers].get(index as usize).copied();
    require(colors.is_some_and(|colors| color < colors), InvalidValue("the colour number or its index is too large"))?;
    bind(&mut program.borrow_mut().options.colors, name, (color, index))
}

#[doc(alias = "glTransformFeedbackVaryings")]
pub fn set_feedback_varyings(
    state: &mut GlState,
    program: u32,
    count: usize,
    names: Texts,
    mode: FeedbackMode,
) -> Result {
    let (program, buffers) = (named(state, program)?, limits::of(state).feedback_buffers as usize);
    let separate = mode == FeedbackMode::Separate;
    require(!separate || count <= buffers, InvalidValue("there are more varyings than buffers"))?;
    let names: Vec<_> = names.first(count)?.map(|name| text(name).into_owned()).collect();
    if state.has(ext::ARB_transform_feedback3) {
        let breaks = names.iter().filter(|name| *name == "gl_NextBuffer").count();
        let skips = names.iter().any(|name| name.starts_with("gl_SkipComponents"));
        require(!separate || (breaks == 0 && !skips), InvalidOperation("only interleaved feedback can skip"))?;
        require(breaks < buffers, InvalidOperation("gl_NextBuffer is used too often"))?;
    }
    let options = &mut program.borrow_mut().options;
    (options.feedback_varyings, options.feedback_mode) = (names, mode);
    Ok(())
}

#[doc(alias = "glProgramParameteri")]
pub fn set_parameter(state: &mut GlState, program: u32, parameter: u32, value: i32) -> Result {
    let program = named(state, program)?;
    let program = &mut *program.borrow_mut();
    let flag = match parameter {
        gl::PROGRAM_BINARY_RETRIEVABLE_HINT => &mut program.next_retrievable,
        gl::PROGRAM_SEPARABLE if state.has(SEPARABLE) => &mut program.options.separable,
        _ => return Err(InvalidEnum("unknown program parameter")),
    };
    require(matches!(value, 0 | 1), InvalidValue("the value is neither GL_TRUE nor GL_FALSE"))?;
    *flag = value == 1;
    Ok(())
}

fn relinkable(state: &GlState, name: u32) -> Result<Object<Program>> {
    let program = named(state, name)?;
    require(!uses_program(state, name), InvalidOperation("transform feedback is using the program")).map(|()| program)
}

/// For the commands that change which programs are in use.
#[inline]
pub fn require_no_capture(state: &GlState) -> Result {
    require(!feedback::is_capturing(state), InvalidOperation("transform feedback is active"))
}

#[doc(alias = "glLinkProgram")]
pub fn link(ctx: &mut Context, name: u32) -> Result {
    let program = relinkable(&ctx.state, name)?;
    start(ctx, &program);
    Ok(())
}

#[doc(alias = "glCreateShaderProgramv")]
pub fn create_from_source(ctx: &mut Context, stage: Stage, count: usize, strings: Texts) -> Result<u32> {
    let shader = ctx.state.programs.compiler.compile(stage, &shader::join(count, strings)?);
    let options = LinkOptions { separable: true, ..LinkOptions::default() };
    let outcome = ctx.state.programs.compiler.link(std::slice::from_ref(&shader), &options);
    let program = ctx.state.shared.programs.programs.create(Program { options, ..Program::default() });
    install(ctx, &program, outcome);
    program.borrow_mut().log.insert_str(0, shader.log());
    Ok(program.name())
}

#[doc(alias = "glGetProgramBinary")]
pub fn get_binary(
    state: &GlState,
    name: u32,
    capacity: usize,
    length: Out<i32>,
    format: Out<u32>,
    binary: Out<u8>,
) -> Result {
    let bytes = linked(state, name)?.program.to_binary();
    require(bytes.len() <= capacity, InvalidOperation("the binary does not fit the buffer"))?;
    binary.write(&bytes);
    length.set(bytes.len() as i32);
    format.set(BINARY_FORMAT);
    Ok(())
}

#[doc(alias = "glProgramBinary")]
pub fn set_binary(ctx: &mut Context, name: u32, format: u32, binary: In<u8>, length: usize) -> Result {
    let program = relinkable(&ctx.state, name)?;
    let loaded = mgpipe_glsl::Program::from_binary(binary.slice(length)?).filter(|_| format == BINARY_FORMAT);
    loaded.iter().for_each(|loaded| program.borrow_mut().options.separable = loaded.separable);
    install(ctx, &program, loaded.ok_or_else(|| "ERROR: the binary is damaged, or comes from another build\n".into()));
    // The program is left unlinked even so, as both GL and ES ask.
    require(format == BINARY_FORMAT, InvalidEnum("unknown binary format"))
}

#[doc(alias = "glUseProgram")]
#[inline]
pub fn use_program(state: &mut GlState, name: u32) -> Result {
    require_no_capture(state)?;
    let program = if name == 0 { None } else { Some(named(state, name)?) };
    require(
        program.as_ref().is_none_or(|program| program.borrow().linked),
        InvalidOperation("the program is not linked"),
    )?;
    subroutine::reset(state, Stages::ALL);
    // Using a program again is how a context comes to see values that another has set.
    state.dirty |= if program == state.programs.current { Dirty::CONSTANTS } else { Dirty::PROGRAM_SWITCH };
    if let Some(previous) = std::mem::replace(&mut state.programs.current, program) {
        state.shared.programs.free_deleted_program(previous);
    }
    Ok(())
}

#[doc(alias = "glValidateProgram")]
pub fn validate(state: &mut GlState, name: u32) -> Result {
    let program = named(state, name)?;
    let program = &mut *program.borrow_mut();
    let Some(executable) = program.linked() else {
        program.validated = false;
        return Ok(());
    };
    let conflict = sampler_conflict([&*executable].into_iter(), true);
    program.validated = conflict.is_none();
    program.log =
        conflict.map_or_else(String::new, |unit| format!("ERROR: samplers of two types use texture unit {unit}\n"));
    Ok(())
}

#[doc(alias = "glGetProgramInfoLog")]
pub fn get_log(ctx: &mut Context, name: u32, capacity: usize, length: Out<i32>, log: Out<u8>) -> Result {
    wait(ctx, &find(&ctx.state, name)?);
    log.string(capacity, &length, &named(&ctx.state, name)?.borrow().log);
    Ok(())
}
