//! Lays the resources of several programs end to end, followed by the GL state that the stages read.

use std::collections::{BTreeMap, HashMap};

use super::draft::Draft;
use super::{Part, StateConstant};
use crate::lower::leaf::{Class, Leaf};
use crate::{Numeric, Reflection};

/// A member of the constants block.
pub struct Constant {
    pub numeric: Numeric,
    pub count: Option<u32>,
    pub offset: u32,
}

pub struct Resources<'a> {
    pub parts: &'a [Part<'a>],
    pub constants: Vec<Constant>,
    pub constants_size: u32,
    pub states: Vec<StateConstant>,
    /// By part, or none for state, and name.
    members: HashMap<(Option<usize>, String), u32>,
}

impl<'a> Resources<'a> {
    pub fn new(parts: &'a [Part<'a>], drafts: &[Draft]) -> Self {
        let mut resources =
            Self { parts, constants: Vec::new(), constants_size: 0, states: Vec::new(), members: HashMap::new() };
        for (index, part) in parts.iter().enumerate() {
            let mut constants: Vec<_> = part
                .program
                .allocations
                .iter()
                .filter_map(|((_, name), home)| Some((home, home.numeric?, name)))
                .collect();
            constants.sort_by_key(|(home, ..)| home.base);
            for (home, numeric, name) in constants {
                resources.append(Some((Some(index), name)), numeric, home.count);
            }
            // Explicit padding keeps the block plain std140 when the next part starts.
            while !resources.constants_size.is_multiple_of(16) {
                resources.append(None, Numeric::UINT, None);
            }
        }
        let mut states = BTreeMap::new();
        for leaf in drafts
            .iter()
            .flat_map(|draft| &draft.leaves)
            .filter(|leaf| leaf.class() == Some(Class::Constant) && leaf.is_reserved())
        {
            let (_, count) = states.entry(&leaf.name).or_insert((leaf.numeric(), None));
            *count = leaf.count.max(*count);
        }
        for (name, (numeric, count)) in states {
            let offset = resources.append(Some((None, name)), numeric, count);
            resources.states.push(StateConstant {
                name: name.clone(),
                ty: numeric,
                elements: count.unwrap_or(1),
                offset,
            });
        }
        resources
    }

    fn append(&mut self, key: Option<(Option<usize>, &String)>, numeric: Numeric, count: Option<u32>) -> u32 {
        let (alignment, size) = numeric.std140(count);
        let offset = self.constants_size.next_multiple_of(alignment);
        self.members.extend(key.map(|(part, name)| ((part, name.clone()), self.constants.len() as u32)));
        self.constants.push(Constant { numeric, count, offset });
        self.constants_size = offset + size;
        offset
    }

    pub fn member(&self, part: usize, leaf: &Leaf) -> u32 {
        self.members[&((!leaf.is_reserved()).then_some(part), leaf.name.clone())]
    }
}

/// A resource's first slot, and its length if it is an array. Counters are in storage slots.
pub fn slots(parts: &[Part], part: usize, class: Class, leaf: &Leaf) -> (u32, Option<u32>) {
    let taken = |reflection: &Reflection| match class {
        Class::UniformBlock => reflection.uniform_block_slots.len(),
        Class::Sampler => reflection.sampler_slots.len(),
        Class::Image => reflection.image_slots.len(),
        _ => reflection.storage_slots.len(),
    };
    let before: usize = parts[..part].iter().map(|part| taken(&part.program.reflection)).sum();
    let allocation = parts[part].program.allocations[&(class, leaf.name.clone())];
    (before as u32 + allocation.base, allocation.count)
}
