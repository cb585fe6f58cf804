//! Shader objects: their source or SPIR-V, compiling them, and their queries.

use std::rc::Rc;

use mgpipe_glsl::{Stage, Stages};
use mgpipe_workers::Job;

use super::{terminated_length, text};
use crate::emit::prelude::*;
use crate::state::program::PARALLEL_COMPILE;
use crate::state::program::shader::Shader;

pub fn named(state: &GlState, name: u32) -> Result<Object<Shader>> {
    let shared = &state.shared.programs;
    shared.shaders.get(name).ok_or_else(|| match shared.programs.get(name) {
        Some(_) => InvalidOperation("the name is a program's, not a shader's"),
        None => InvalidValue("no shader has this name"),
    })
}

#[doc(alias = "glCreateShader")]
pub fn create(state: &mut GlState, stage: Stage) -> u32 {
    let shared = &state.shared.programs;
    let shader = Shader { stage, source: None, binary: None, compiled: None, attachments: 0, is_deleted: false };
    shared.shaders.insert(shared.programs.reserve(), shader).name()
}

#[doc(alias = "glDeleteShader")]
pub fn delete(state: &mut GlState, name: u32) -> Result {
    if name != 0 {
        let shader = named(state, name)?;
        shader.borrow_mut().is_deleted = true;
        state.shared.programs.free_deleted_shader(&shader);
    }
    Ok(())
}

#[doc(alias = "glIsShader")]
pub fn is_shader(state: &GlState, name: u32) -> bool {
    state.shared.programs.shaders.get(name).is_some()
}

/// Joins the strings of a source.
pub fn join(count: usize, strings: Texts) -> Result<Vec<u8>> {
    let mut source = Vec::new();
    for string in strings.first(count)? {
        require(!string.is_null(), InvalidOperation("a string is null"))?;
        source.extend(string.bytes()?);
    }
    Ok(source)
}

#[doc(alias = "glShaderSource")]
pub fn set_source(state: &mut GlState, name: u32, count: usize, strings: Texts) -> Result {
    let shader = named(state, name)?;
    let shader = &mut *shader.borrow_mut();
    (shader.source, shader.binary) = (Some(join(count, strings)?), None);
    Ok(())
}

#[doc(alias = "glCompileShader")]
pub fn compile(state: &mut GlState, name: u32) -> Result {
    let shader = named(state, name)?;
    let shader = &mut *shader.borrow_mut();
    require(shader.binary.is_none(), InvalidOperation("the shader holds SPIR-V"))?;
    let (stage, source) = (shader.stage, shader.source.clone());
    shader.compiled = source.map(|source| state.programs.start(move |compiler| compiler.compile(stage, &source)));
    Ok(())
}

#[doc(alias = "glMaxShaderCompilerThreadsKHR")]
pub fn set_compiler_threads(state: &mut GlState, count: u32) {
    state.programs.compiler_threads = count;
}

/// The shader, once its last compile has finished. Other threads may draw meanwhile.
fn after_compiling(ctx: &mut Context, name: u32) -> Result<Object<Shader>> {
    let compiled = named(&ctx.state, name)?.borrow().compiled.clone();
    if let Some(compiled) = compiled {
        ctx.wait(|_| compiled.wait());
    }
    named(&ctx.state, name)
}

#[doc(alias = "glGetShaderiv")]
pub fn get_parameter(ctx: &mut Context, name: u32, parameter: u32, answer: Answer) -> Result {
    let needs_outcome = matches!(parameter, gl::COMPILE_STATUS | gl::INFO_LOG_LENGTH);
    let (shader, state) =
        (if needs_outcome { after_compiling(ctx, name) } else { named(&ctx.state, name) }?, &ctx.state);
    let shader = shader.borrow();
    let value: Value = match parameter {
        gl::SHADER_TYPE => shader.stage.into(),
        gl::DELETE_STATUS => shader.is_deleted.into(),
        gl::COMPILE_STATUS => shader.is_compiled().into(),
        gl::COMPLETION_STATUS_KHR if state.has(PARALLEL_COMPILE) => {
            (!shader.compiled.as_ref().is_some_and(Job::is_pending)).into()
        }
        gl::SPIR_V_BINARY if state.has(ext::ARB_gl_spirv) => shader.binary.is_some().into(),
        gl::INFO_LOG_LENGTH => terminated_length(shader.log()).into(),
        gl::SHADER_SOURCE_LENGTH => shader.source.as_ref().map_or(0, |source| source.len() + 1).into(),
        _ => return Err(InvalidEnum("unknown shader parameter")),
    };
    answer.put(value);
    Ok(())
}

#[doc(alias = "glGetShaderInfoLog")]
pub fn get_log(ctx: &mut Context, name: u32, capacity: usize, length: Out<i32>, log: Out<u8>) -> Result {
    log.string(capacity, &length, after_compiling(ctx, name)?.borrow().log());
    Ok(())
}

#[doc(alias = "glGetShaderSource")]
pub fn get_source(state: &GlState, name: u32, capacity: usize, length: Out<i32>, source: Out<u8>) -> Result {
    source.string(capacity, &length, named(state, name)?.borrow().source.as_deref().unwrap_or_default());
    Ok(())
}

/// Every precision is computed as single-precision floats and 32-bit integers.
#[doc(alias = "glGetShaderPrecisionFormat")]
pub fn get_precision(state: &GlState, stage: Stage, kind: u32, range: Out<i32>, precision: Out<i32>) -> Result {
    require(matches!(stage, Stage::Vertex | Stage::Fragment), InvalidEnum("only two stages have precision formats"))?;
    let (limits, bits) = match kind {
        // A device may compute these in 16 bits, so no more can be promised.
        gl::LOW_FLOAT | gl::MEDIUM_FLOAT if state.has(ES) => ([15, 15], 10),
        gl::LOW_INT | gl::MEDIUM_INT if state.has(ES) => ([15, 14], 0),
        gl::LOW_FLOAT | gl::MEDIUM_FLOAT | gl::HIGH_FLOAT => ([127, 127], 23),
        gl::LOW_INT | gl::MEDIUM_INT | gl::HIGH_INT => ([31, 30], 0),
        _ => return Err(InvalidEnum("unknown precision type")),
    };
    range.write(&limits);
    precision.set(bits);
    Ok(())
}

/// It is only a hint, and the compiler's tables serve the whole process.
#[doc(alias = "glReleaseShaderCompiler")]
pub fn release_compiler(_: &GlState) {}

#[doc(alias = "glShaderBinary")]
pub fn set_binary(
    state: &mut GlState,
    count: usize,
    names: In<u32>,
    format: u32,
    binary: In<u8>,
    length: usize,
) -> Result {
    const MAGIC_NUMBER: u32 = 0x0723_0203;
    let shaders = names.elements(count)?.iter().map(|&name| named(state, name)).collect::<Result<Vec<_>>>()?;
    require(
        format == gl::SHADER_BINARY_FORMAT_SPIR_V && state.has(ext::ARB_gl_spirv),
        InvalidEnum("unknown binary format"),
    )?;
    let stages: Stages = shaders.iter().map(|shader| shader.borrow().stage).collect();
    require(stages.iter().count() == count, InvalidOperation("two of the shaders are of one type"))?;
    let binary: Rc<[u8]> = binary.slice(length)?.into();
    require(
        length.is_multiple_of(4) && binary.starts_with(&MAGIC_NUMBER.to_ne_bytes()),
        InvalidValue("the binary is not SPIR-V"),
    )?;
    for shader in shaders {
        let shader = &mut *shader.borrow_mut();
        (shader.source, shader.binary, shader.compiled) = (None, Some(Rc::clone(&binary)), None);
    }
    Ok(())
}

#[doc(alias = "glSpecializeShader")]
pub fn specialize(
    state: &mut GlState,
    name: u32,
    entry_point: Text,
    count: usize,
    numbers: In<u32>,
    values: In<u32>,
) -> Result {
    let shader = named(state, name)?;
    let shader = &mut *shader.borrow_mut();
    let binary = shader.binary.as_ref().ok_or(InvalidOperation("the shader holds no SPIR-V"))?;
    require(!shader.is_compiled(), InvalidOperation("the shader is specialised already"))?;
    let constants: Vec<_> =
        numbers.elements(count)?.iter().copied().zip(values.elements(count)?.iter().copied()).collect();
    let compiled = state.programs.compiler.specialize(shader.stage, binary, &text(entry_point), &constants);
    shader.compiled = Some(Job::finished(compiled));
    require(shader.is_compiled(), InvalidValue("the module lacks the entry point or a constant, or is malformed"))
}
