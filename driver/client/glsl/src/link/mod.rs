//! Linking: GL's checks across stages, a home for each resource, and the reflection.

mod blocks;
pub mod feedback;
mod locations;
mod matching;
mod names;
mod stages;
mod subroutines;
mod uniforms;
pub mod varyings;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use self::feedback::Capture;
use crate::compose::Sensitivity;
use crate::front::declaration::Storage;
use crate::front::version::Version;
use crate::lower::Lowered;
use crate::lower::leaf::Class;
use crate::{Lacks, Limits, Numeric, Options, Reflection, Result, Stage, binary};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum FeedbackMode {
    #[default]
    Interleaved,
    Separate,
}

/// What the application has set on a program object before linking it.
#[derive(Clone, Debug, Default)]
pub struct LinkOptions {
    /// Names and locations.
    pub attributes: Vec<(String, u32)>,
    /// Names of fragment outputs, each with its location and index.
    pub colors: Vec<(String, (u32, u32))>,
    pub feedback_varyings: Vec<String>,
    pub feedback_mode: FeedbackMode,
    pub separable: bool,
}

/// The home of a leaf that is a resource.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Allocation {
    /// A constant's byte offset, or else the first slot.
    pub base: u32,
    pub count: Option<u32>,
    /// A constant's type.
    pub numeric: Option<Numeric>,
}

/// A linked program. [`compose`](crate::compose) makes its modules.
#[derive(Debug, Serialize, Deserialize)]
pub struct Program {
    pub reflection: Reflection,
    pub separable: bool,
    pub feedback_mode: FeedbackMode,
    pub(crate) stages: Vec<Lowered>,
    pub(crate) allocations: BTreeMap<(Class, String), Allocation>,
    pub(crate) captures: Vec<Capture>,
    /// Indexed by stage.
    pub(crate) sensitivities: [Sensitivity; 6],
    pub(crate) varying_locations: u32,
    pub(crate) lacks: Lacks,
}

impl Program {
    /// Whether its last stage's outputs and the first inputs of `consumer` pair off, as ES asks of a pipeline.
    pub fn feeds_exactly(&self, consumer: &Program) -> bool {
        let ends = self.stages.last().zip(consumer.stages.first());
        ends.is_none_or(|(producer, consumer)| {
            consumer.stage == Stage::Compute || varyings::match_exactly(producer, consumer)
        })
    }

    /// The program as bytes that only this build of the compiler reads back.
    pub fn to_binary(&self) -> Vec<u8> {
        binary::seal(self)
    }

    pub fn from_binary(bytes: &[u8]) -> Option<Self> {
        binary::unseal(bytes)
    }
}

/// Gathers the program's resources.
struct Linker<'a> {
    stages: &'a [Lowered],
    version: Version,
    limits: &'a Limits,
    reflection: Reflection,
    allocations: BTreeMap<(Class, String), Allocation>,
}

/// `stages` are in pipeline order.
pub fn link(mut stages: Vec<Lowered>, link: &LinkOptions, options: &Options) -> Result<Program> {
    let limits = &options.limits;
    // In the compatibility profile an empty program links, and means fixed function.
    let version = match stages.is_empty() && options.compatibility {
        true => Version::implied(options),
        false => stages::check_combination(&stages, link.separable)?,
    };
    let (mut reflection, mut sensitivities) = (Reflection::default(), [Sensitivity::default(); 6]);
    for stage in &mut stages {
        stages::check(stage, limits)?;
        locations::check_varying_locations(stage, limits)?;
        match stage.stage {
            Stage::Vertex => reflection.attributes = locations::assign_attributes(stage, link, limits)?,
            Stage::Fragment => {
                reflection.colors_written = locations::assign_colors(stage, link, options)?;
                let per_sample = |leaf: &crate::lower::leaf::Leaf| {
                    leaf.qualifiers.sample || ["gl_SampleID", "gl_SamplePosition"].contains(&&*leaf.name)
                };
                reflection.blend_support = stage.interface.blend_support;
                reflection.per_sample = stage.used_leaves(Storage::Input).any(per_sample);
            }
            _ => {}
        }
        reflection.stages |= stage.stage;
        reflection.layouts[stage.stage as usize] = stage.layout;
        sensitivities[stage.stage as usize] = Sensitivity::of(stage, limits);
    }
    stages.windows(2).try_for_each(|pair| varyings::check(&pair[0], &pair[1], version, link.separable, limits))?;
    if let (Some(first), Some(last)) = (stages.first(), stages.last()) {
        reflection.inputs = locations::list(first, Storage::Input)?;
        reflection.outputs = locations::list(last, Storage::Output)?;
    }
    // Desktop GL lets a control shader name what to capture, though no draw can end with it.
    let feeds_back = |stage: &&Lowered| match stage.stage {
        Stage::Vertex | Stage::TessEvaluation | Stage::Geometry => true,
        Stage::TessControl => !version.is_es(),
        Stage::Fragment | Stage::Compute => false,
    };
    let plan = feedback::plan(stages.iter().rfind(feeds_back), link, options)?;
    reflection.feedback = plan.feedback;

    let mut linker = Linker { stages: &stages, version, limits, reflection, allocations: BTreeMap::new() };
    linker.uniforms()?;
    linker.subroutines()?;
    linker.blocks(Storage::Uniform)?;
    linker.blocks(Storage::Buffer)?;
    linker.check_resource_limits()?;
    let Linker { reflection, allocations, .. } = linker;
    Ok(Program {
        reflection,
        separable: link.separable,
        feedback_mode: link.feedback_mode,
        stages,
        allocations,
        captures: plan.captures,
        sensitivities,
        varying_locations: limits
            .stage(Stage::Vertex)
            .output_components
            .min(limits.stage(Stage::Fragment).input_components)
            / 4,
        lacks: options.lacks,
    })
}
