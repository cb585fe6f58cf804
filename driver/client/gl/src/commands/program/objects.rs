//! The commands of `ARB_shader_objects` that take either a shader or a program.

use super::{link, query, shader};
use crate::emit::prelude::*;

#[doc(alias = "glDeleteObjectARB")]
pub fn delete(state: &mut GlState, name: u32) -> Result {
    if shader::is_shader(state, name) { shader::delete(state, name) } else { link::delete(state, name) }
}

#[doc(alias = "glGetHandleARB")]
pub fn get_handle(state: &GlState, kind: u32) -> Result<u32> {
    require(kind == gl::PROGRAM_OBJECT_ARB, InvalidEnum("unknown kind of handle"))
        .map(|()| name_of(&state.programs.current))
}

#[doc(alias = "glGetObjectParameter{i,f}vARB")]
pub fn get_parameter(ctx: &mut Context, name: u32, parameter: u32, answer: Answer) -> Result {
    match (shader::is_shader(&ctx.state, name), parameter) {
        (true, gl::OBJECT_TYPE_ARB) => answer.put(gl::SHADER_OBJECT_ARB),
        (false, gl::OBJECT_TYPE_ARB) => answer.put(link::find(&ctx.state, name).map(|_| gl::PROGRAM_OBJECT_ARB)?),
        (true, _) => shader::get_parameter(ctx, name, parameter, answer)?,
        (false, _) => query::get_parameter(ctx, name, parameter, answer)?,
    }
    Ok(())
}

#[doc(alias = "glGetInfoLogARB")]
pub fn get_log(ctx: &mut Context, name: u32, capacity: usize, length: Out<i32>, log: Out<u8>) -> Result {
    let get = if shader::is_shader(&ctx.state, name) { shader::get_log } else { link::get_log };
    get(ctx, name, capacity, length, log)
}

#[doc(alias = "glGetAttachedObjectsARB")]
pub fn get_attached(state: &GlState, name: u32, capacity: usize, count: Out<i32>, shaders: Out<u32>) -> Result {
    link::get_attached(state, name, capacity, count, shaders)
}
