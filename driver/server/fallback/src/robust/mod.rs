//! Robust access, for whatever the device does not give: code that keeps a shader inside its arrays and textures.
//!
//! No Vulkan device bounds a shader's own arrays, or the arrays of its blocks and samplers, so those are bounded on
//! all devices. SPIRV-Tools has a pass for indices, but it clamps a tessellation shader's own output,
//! which ESSL forbids, and it does not make a fetch give zero.

mod code;
mod indices;
mod texels;

use code::Code;
use mgpipe_backend::{Failure, Interface, Module, Program, Result, Robustness};
use rspirv::{binary::Assemble, dr};

/// Bounds every access of an accepted program that a device with this `robustness` would not. Says if there were any.
pub(crate) fn bound_accesses(program: &mut Program, robustness: Robustness) -> Result<bool> {
    let mut has_changed = false;
    for module in &mut program.modules {
        has_changed |= bound_module(module, &mut program.interface, robustness)?;
    }
    Ok(has_changed)
}

fn bound_module(module: &mut Module, interface: &mut Interface, robustness: Robustness) -> Result<bool> {
    let parsed = dr::load_words(&module.words);
    let parsed = parsed.map_err(|error| Failure::unsupported(format!("a shader cannot be read: {error}")))?;
    let mut indices = indices::Indices::new(&parsed, module.stage, robustness);
    let mut texels = texels::Texels::new(robustness);
    let (mut code, mut functions) = Code::new(parsed);
    if !robustness.contains(Robustness::BLOCKS) {
        indices::count_first_elements(&code, &mut interface.storage_buffers);
    }
    for block in functions.iter_mut().flat_map(|function| &mut function.blocks) {
        for mut instruction in std::mem::take(&mut block.instructions) {
            indices.bound(&mut code, &mut instruction);
            texels.bound(&mut code, &mut instruction);
            block.instructions.append(&mut code.emitted);
            block.instructions.push(instruction);
        }
    }
    if code.has_changed {
        module.words = dr::Module { functions, ..code.module }.assemble();
    }
    Ok(code.has_changed)
}
