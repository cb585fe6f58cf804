//! Entry points and execution modes.

use crate::{
    Module, Moment, Primitives, Result, Stages,
    module::{Parsed, Variable},
    require,
};
use mgpipe_core::{
    capabilities::{Capabilities, Features, Limits},
    state::{Stage, Topology},
};
use spirv::{BuiltIn, Decoration, ExecutionMode, ExecutionModel, Op, StorageClass};

pub(crate) fn check_combination(modules: &[Module], capabilities: &Capabilities) -> Result {
    let stages: Stages = modules.iter().map(|module| Stages::from(module.stage)).collect();
    let tessellation = Stages::TESSELLATION_CONTROL | Stages::TESSELLATION_EVALUATION;
    let is_drawn = stages.contains(Stages::VERTEX | Stages::FRAGMENT)
        && !stages.contains(Stages::COMPUTE)
        && (stages.contains(tessellation) || !stages.intersects(tessellation));
    require!(is_drawn || stages == Stages::COMPUTE, "{stages:?} do not make a program");
    require!(is_drawn || capabilities.has(Features::COMPUTE), "the device lacks COMPUTE");
    Ok(())
}

fn model(stage: Stage) -> ExecutionModel {
    match stage {
        Stage::Vertex => ExecutionModel::Vertex,
        Stage::TessellationControl => ExecutionModel::TessellationControl,
        Stage::TessellationEvaluation => ExecutionModel::TessellationEvaluation,
        Stage::Geometry => ExecutionModel::Geometry,
        Stage::Fragment => ExecutionModel::Fragment,
        Stage::Compute => ExecutionModel::GLCompute,
    }
}

/// Checks a stage's modes against the device's limits, and adds what they demand of a draw to `primitives`.
pub(crate) fn reflect(module: &Parsed<'_>, limits: &Limits, primitives: &mut Primitives) -> Result {
    let stage = module.stage;
    let entries: Vec<_> = module.all(Op::EntryPoint).map(|entry| (entry.word(0), entry.text(2))).collect();
    require!(entries == [(model(stage) as u32, "main".into())], "its one entry point is not this stage's `main`");

    let (mut takes, mut gives) = (None, None);
    for instruction in module.all(Op::ExecutionMode) {
        let count = instruction.word(2);
        let at_most = |things, most| {
            require!(count <= most, "{count} {things} are past the device's {most}");
            Ok(())
        };
        use ExecutionMode::*;
        match (stage, ExecutionMode::from_u32(instruction.word(1))) {
            (Stage::Geometry, Some(InputPoints)) => takes = Some(Topology::Points),
            (Stage::Geometry, Some(InputLines)) => takes = Some(Topology::Lines),
            (Stage::Geometry, Some(InputLinesAdjacency)) => takes = Some(Topology::LinesAdjacency),
            (Stage::Geometry, Some(Triangles)) => takes = Some(Topology::Triangles),
            (Stage::Geometry, Some(InputTrianglesAdjacency)) => takes = Some(Topology::TrianglesAdjacency),
            (Stage::Geometry, Some(OutputVertices)) => {
                at_most("vertices", limits.geometry_vertices)?;
                check_geometry_outputs(module, count, limits)?;
            }
            (Stage::Geometry, Some(Invocations)) => at_most("invocations", limits.geometry_invocations.max(1))?,
            (_, Some(OutputVertices)) => at_most("vertices", limits.patch_vertices)?,
            (_, Some(OutputPoints | PointMode)) => gives = Some(Topology::Points),
            (_, Some(OutputLineStrip | Isolines)) => gives = gives.or(Some(Topology::Lines)),
            (_, Some(OutputTriangleStrip | Triangles | Quads)) => gives = gives.or(Some(Topology::Triangles)),
            (_, Some(LocalSize)) => check_work_group([2, 3, 4].map(|index| instruction.word(index)), limits)?,
            _ => {}
        }
    }

    match (stage, &mut *primitives) {
        (Stage::Compute, _) => {
            check_compute(module, limits)?;
            *primitives = Primitives::Compute;
        }
        (Stage::TessellationControl | Stage::TessellationEvaluation, Primitives::Drawn { input, output }) => {
            (*input, *output) = (Some(Topology::Patches), gives.or(*output));
        }
        (Stage::Geometry, Primitives::Drawn { input, output }) => {
            // GL lets such stages link, and makes each draw an error.
            let fits = output.is_none() || *output == takes || module.moment == Moment::Link;
            require!(fits, "it takes {takes:?}, but tessellation gives {output:?}");
            (*input, *output) = (input.or(takes), gives);
        }
        _ => {}
    }
    Ok(())
}

/// NVIDIA's GPU hangs past this limit. A block of built-ins counts as its position, since it also declares unused ones.
fn check_geometry_outputs(module: &Parsed<'_>, vertices: u32, limits: &Limits) -> Result {
    let components = |variable: Variable| match module.decorations.of_member(variable.content, 0, Decoration::BuiltIn) {
        Some(_) => 4,
        None => u64::from(module.types.get(variable.content).words),
    };
    let each: u64 = module.variables_in(StorageClass::Output).filter(|&it| module.uses(it)).map(components).sum();
    let most = limits.geometry_total_components;
    let fits = each.saturating_mul(vertices.into()) <= most.into();
    require!(fits, "{vertices} vertices of {each} components are past the device's {most} in all");
    Ok(())
}

fn check_compute(module: &Parsed<'_>, limits: &Limits) -> Result {
    // This constant overrides the execution mode.
    let is_size = |id| module.decorations.of(id, Decoration::BuiltIn) == Some(BuiltIn::WorkgroupSize as u32);
    for size in module.all(Op::ConstantComposite).filter(|constant| is_size(constant.word(1))) {
        check_work_group([2, 3, 4].map(|index| module.types.constant(size.word(index))), limits)?;
    }
    let shared = module.variables_in(StorageClass::Workgroup);
    let bytes: u64 = shared.map(|variable| 4 * u64::from(module.types.get(variable.content).words)).sum();
    let most = limits.shared_memory_bytes;
    require!(bytes <= most.into(), "{bytes} bytes of shared memory are past the device's {most}");
    Ok(())
}

fn check_work_group(size: [u32; 3], limits: &Limits) -> Result {
    let fits = size.iter().zip(limits.work_group_size).all(|(side, most)| (1..=most).contains(side))
        && size.into_iter().fold(1, u32::saturating_mul) <= limits.work_group_invocations;
    require!(fits, "a work group of {size:?} is outside the device's limits");
    Ok(())
}
