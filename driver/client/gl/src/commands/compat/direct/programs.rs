//! The one query of a named assembly program that must see the program which is really bound.

use super::select;
use crate::commands::compat::assembly;
use crate::emit::prelude::*;

#[doc(alias = "glGetNamedProgramivEXT")]
pub fn get(ctx: &mut Context, program: u32, target: u32, name: u32, answer: Answer) -> Result {
    let get = |ctx: &mut Context| assembly::get(&ctx.state, ctx.state.parse(target)?, name, answer);
    if name == gl::PROGRAM_BINDING_ARB { get(ctx) } else { select::program(ctx, program, target, get) }
}
