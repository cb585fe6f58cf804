//! The kinds of lookup that a program makes, where those change what a sampler's state means.

use std::collections::HashMap;

use rspirv::spirv::Op;

use crate::lower::Lowered;
use crate::lower::leaf::Class;
use crate::{Basic, Program};

/// Each instruction, with its operands.
fn instructions(stage: &Lowered) -> impl Iterator<Item = (Op, &[u32])> {
    const HEADER_WORDS: usize = 5;
    let mut rest = stage.words.get(HEADER_WORDS..).unwrap_or_default();
    let next = move || rest.split_off(..(*rest.first()? as usize >> 16).max(1))?.split_first();
    std::iter::from_fn(next).filter_map(|(head, operands)| Some((Op::from_u32(head & 0xffff)?, operands)))
}

impl Program {
    /// Whether any stage gathers texels.
    pub fn gathers(&self) -> bool {
        self.stages.iter().flat_map(instructions).any(|(op, _)| matches!(op, Op::ImageGather | Op::ImageDrefGather))
    }

    /// For each sampler slot, whether any stage fetches from it, or from another element of its array.
    pub fn fetched_slots(&self) -> Vec<bool> {
        let mut is_fetched = vec![false; self.reflection.sampler_slots.len()];
        for stage in &self.stages {
            let samplers = stage.leaves.iter().filter(|leaf| matches!(leaf.basic, Some(Basic::Sampler(_))));
            let mut origins: HashMap<_, _> = samplers.map(|leaf| (leaf.id, &leaf.name)).collect();
            for (op, operands) in instructions(stage) {
                let &[_, result, source, ..] = operands else { continue };
                match (op, origins.get(&source).copied()) {
                    (Op::AccessChain | Op::Load | Op::CopyObject | Op::Image, Some(name)) => {
                        origins.insert(result, name);
                    }
                    (Op::ImageFetch, Some(name)) => {
                        let Some(slots) = self.allocations.get(&(Class::Sampler, name.clone())) else { continue };
                        let elements = is_fetched.iter_mut().skip(slots.base as usize);
                        elements.take(slots.count.unwrap_or(1) as usize).for_each(|is_fetched| *is_fetched = true);
                    }
                    _ => {}
                }
            }
        }
        is_fetched
    }
}
