//! The link checks on which stages a program has, and on each stage by itself.

use crate::front::declaration::Storage;
use crate::front::version::Version;
use crate::lower::Lowered;
use crate::{Limits, Numeric, Result, Stage, Stages, ensure};

/// Gives the version whose link rules apply: the highest.
pub fn check_combination(stages: &[Lowered], separable: bool) -> Result<Version> {
    let version =
        stages.iter().map(|stage| stage.version).max_by_key(|version| version.number).ok_or("no shader is attached")?;
    for stage in stages {
        let mixes = stage.version != version && (stage.version.is_es() || version.is_es());
        ensure!(!mixes, "{} cannot be linked with {version}", stage.version);
    }
    let present: Stages = stages.iter().map(|stage| stage.stage).collect();
    ensure!(
        !present.contains(Stage::Compute) || stages.len() == 1,
        "a compute shader cannot be linked with other stages"
    );
    let es = version.is_es();
    let needs = [
        (Stage::TessControl, Stage::Vertex, true),
        (Stage::TessEvaluation, Stage::Vertex, true),
        (Stage::Geometry, Stage::Vertex, true),
        (Stage::TessControl, Stage::TessEvaluation, true),
        (Stage::TessEvaluation, Stage::TessControl, es),
        (Stage::Vertex, Stage::Fragment, es),
        (Stage::Fragment, Stage::Vertex, es),
    ];
    for (stage, needed, applies) in needs {
        ensure!(
            separable || !applies || !present.contains(stage) || present.contains(needed),
            "a {stage} shader needs a {needed} shader"
        );
    }
    let has_position = |stage: &Lowered| stage.leaf(Storage::Output, "gl_Position").is_some_and(|leaf| leaf.written);
    ensure!(
        version.at_least(140, 100) || stages.iter().filter(|stage| stage.stage == Stage::Vertex).all(has_position),
        "the vertex shader does not write gl_Position"
    );
    Ok(version)
}

pub fn check(lowered: &Lowered, limits: &Limits) -> Result {
    let Lowered { stage, layout, .. } = *lowered;
    // An array with no size that is never used is lowered to one element.
    let declared = |name| lowered.leaf(Storage::Output, name).filter(|leaf| leaf.written || leaf.elements() > 1);
    let distances =
        ["gl_ClipDistance", "gl_CullDistance"].into_iter().filter_map(declared).map(|leaf| leaf.elements()).sum();
    let bound = |what, value: u32, limit: u32| {
        ensure!(value <= limit, "the {stage} shader has {value} {what}; the limit is {limit}");
        Ok(())
    };
    bound("clip and cull distances", distances, limits.clip_distances.max(limits.cull_distances))?;
    match stage {
        Stage::Geometry => {
            bound("invocations", layout.invocations, limits.geometry_invocations)?;
            let streams = lowered.leaves.iter().filter_map(|leaf| leaf.qualifiers.stream).max().unwrap_or(0) + 1;
            bound("streams", streams, limits.vertex_streams.max(1))?;
        }
        Stage::Compute => {
            ensure!(lowered.interface.has_local_size, "the compute shader does not declare its local size");
            let invocations = layout.local_size.into_iter().fold(1, u32::saturating_mul);
            bound("invocations in a work group", invocations, limits.work_group_invocations)?;
            let words = lowered
                .variables(Storage::Shared)
                .map(|shared| shared.field.total(&|basic| basic.numeric().map_or(0, Numeric::words)));
            bound(
                "bytes of shared memory",
                words.fold(0, u32::saturating_add).saturating_mul(4),
                limits.shared_memory_size,
            )?;
        }
        _ => {}
    }
    Ok(())
}
