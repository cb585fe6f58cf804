//! Program pipeline objects, and the rules for which programs may run together.

use std::rc::Rc;

use mgpipe_glsl::{Stage, Stages};

use super::Part;
use super::link::Program;
use super::variant::{as_parts, provider};
use crate::state::prelude::*;

#[derive(Default)]
pub struct Pipeline {
    /// By stage.
    pub programs: [Option<Object<Program>>; 6],
    /// The one that `glUniform*` sets.
    pub active: Option<Object<Program>>,
    pub validated: bool,
    pub log: String,
}

impl Pipeline {
    /// Lists the executables of the `wanted` stages, or says why they cannot run together.
    pub fn gather(&self, is_es: bool, wanted: Stages, parts: &mut Vec<Part>) -> std::result::Result<(), &'static str> {
        let check = |holds: bool, why| if holds { Ok(()) } else { Err(why) };
        for stage in wanted.iter() {
            let executable =
                self.programs[stage as usize].as_ref().and_then(|program| program.borrow().executable.clone());
            let Some(executable) = executable.filter(|executable| executable.reflection().stages.contains(stage))
            else {
                continue;
            };
            check(executable.program.separable, "a program of the pipeline is no longer separable")?;
            match parts.iter().position(|(other, _)| Rc::ptr_eq(other, &executable)) {
                Some(last) if last == parts.len() - 1 => parts[last].1 |= stage,
                Some(_) => return Err("a program's stages have another program's between them"),
                None => parts.push((executable, stage.into())),
            }
        }
        let is_whole = |(executable, stages): &Part| executable.reflection().stages == *stages;
        check(parts.iter().all(is_whole), "the pipeline uses only some of a program's stages")?;
        let has = |stage| provider(parts, stage).is_some();
        let follows_vertex = [Stage::TessControl, Stage::TessEvaluation, Stage::Geometry].into_iter().any(has);
        check(has(Stage::Vertex) || !follows_vertex, "the pipeline has no vertex stage")?;
        if is_es && wanted.contains(Stage::Vertex) {
            check(has(Stage::TessControl) == has(Stage::TessEvaluation), "the pipeline has one tessellation stage")?;
            let mut pairs = as_parts(parts).zip(as_parts(parts).skip(1));
            check(
                pairs.all(|(producer, consumer)| producer.program.feeds_exactly(consumer.program)),
                "the stages' interfaces differ",
            )?;
        }
        Ok(())
    }
}

pub fn gather(state: &GlState, wanted: Stages, parts: &mut Vec<Part>) -> Result {
    let Some(pipeline) = &state.programs.pipeline else { return Ok(()) };
    pipeline.borrow().gather(state.has(ES), wanted, parts).map_err(InvalidOperation)
}
