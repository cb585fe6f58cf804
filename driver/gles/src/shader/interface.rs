//! A stage's inputs, outputs and resources, as ESSL must spell them.
//!
//! Varyings lose their locations and match by name, which leaves the host free to pack them.

use super::{
    constants,
    module::{Module, Variable},
};
use crate::gl;
use mgpipe_backend::{Failure, Result};
use mgpipe_core::state::Stage;
use rspirv::spirv::{BuiltIn, Capability, Decoration, ExecutionMode, Op, StorageClass};
use std::ffi::CString;

/// The name of an output of `producer`, and of the input that it feeds.
fn varying_name(module: &Module, variable: &Variable, producer: Stage) -> Option<String> {
    let location = module.decoration(variable.id, Decoration::Location)?;
    let component = module.decoration(variable.id, Decoration::Component).unwrap_or(0);
    Some(format!("from{producer:?}{location}_{component}"))
}

/// Names all that the host links by name, so that stages share only what they mean to. `producer` is the stage before.
pub fn name_all(module: &mut Module, producer: Option<Stage>, constants_binding: u32) {
    let (stage, mut varyings) = (module.stage, Vec::new());
    for variable in module.variables() {
        let source = match variable.class {
            StorageClass::Input => producer,
            StorageClass::Output => Some(stage).filter(|&stage| stage < Stage::Fragment),
            _ => None,
        };
        if let Some(name) = source.and_then(|source| varying_name(module, &variable, source)) {
            module.name(variable.id, name);
            varyings.push(variable.id);
        } else if module.decoration(variable.id, Decoration::Binding).is_some() {
            module.name(variable.id, format!("resource{stage:?}{}", variable.id));
            let block = module.innermost(variable.ty);
            if !module.members(block).is_empty() {
                module.name(block, format!("Block{stage:?}{block}"));
            }
            if constants::is_block(module, &variable) {
                module.undecorate(|target, kind| (target, kind) == (variable.id, Decoration::Binding));
                module.decorate(variable.id, Decoration::Binding, constants_binding);
            }
        }
    }
    module.undecorate(|target, kind| match kind {
        Decoration::XfbBuffer | Decoration::XfbStride | Decoration::Stream => true,
        Decoration::Location | Decoration::Component | Decoration::Offset => varyings.contains(&target),
        _ => false,
    });
    module.code.execution_modes.retain(|mode| !mode.operands.contains(&ExecutionMode::Xfb.into()));
}

/// How many clip distances a stage writes.
pub fn clip_distances(module: &Module) -> u32 {
    let is_declared = |declaration: &rspirv::dr::Instruction| {
        declaration.class.opcode == Op::Capability && declaration.operands == [Capability::ClipDistance.into()]
    };
    let wanted = Some(BuiltIn::ClipDistance as u32);
    let array = |variable: Variable| {
        let mut members = (0..).zip(module.members(variable.ty));
        let member =
            members.find(|&(member, _)| module.member_decoration(variable.ty, member, Decoration::BuiltIn) == wanted);
        let own = (module.decoration(variable.id, Decoration::BuiltIn) == wanted).then_some(variable.ty);
        module.array(own.or(member.map(|(_, ty)| ty))?)
    };
    let mut outputs = module.variables().into_iter().filter(|variable| variable.class == StorageClass::Output);
    let length = outputs.find_map(array).map_or(0, |(_, length)| length);
    if module.code.capabilities.iter().any(is_declared) { length } else { 0 }
}

/// An output that feedback captures.
struct Capture {
    buffer: u32,
    offset: u32,
    bytes: u32,
    stride: u32,
    name: String,
}

fn capture(module: &Module, variable: &Variable) -> Option<Capture> {
    let decoration = |kind| module.decoration(variable.id, kind);
    let (element, elements) = module.array(variable.ty).unwrap_or((variable.ty, 1));
    let numeric = module.numeric(element)?;
    Some(Capture {
        buffer: decoration(Decoration::XfbBuffer)?,
        offset: decoration(Decoration::Offset)?,
        bytes: elements.saturating_mul(4 * numeric.rows * numeric.columns),
        stride: decoration(Decoration::XfbStride)?,
        name: varying_name(module, variable, module.stage)?,
    })
}

/// The outputs that feedback captures, in order, and the host's mode for them.
pub fn captures(module: &Module) -> Result<Option<(Vec<CString>, u32)>> {
    let mut captures: Vec<_> = module.variables().iter().filter_map(|variable| capture(module, variable)).collect();
    captures.sort_by_key(|capture| (capture.buffer, capture.offset));
    let Some(first) = captures.first() else { return Ok(None) };

    let follow =
        |end: u32, next: &Capture| (next.buffer == 0 && next.offset == end).then(|| end.saturating_add(next.bytes));
    let fills_own_buffer =
        |(index, one): (u32, &Capture)| (one.buffer, one.offset, one.bytes) == (index, 0, one.stride);
    let mode = if captures.iter().try_fold(0, follow) == Some(first.stride) {
        gl::INTERLEAVED_ATTRIBS
    } else if (0..).zip(&captures).all(fills_own_buffer) {
        gl::SEPARATE_ATTRIBS
    } else {
        return Err(Failure::unsupported("OpenGL ES cannot leave gaps in what feedback captures"));
    };
    let names = captures.into_iter().map(|capture| CString::new(capture.name).expect("the name has no NUL"));
    Ok(Some((names.collect(), mode)))
}
