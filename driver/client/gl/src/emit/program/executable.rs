//! TODO

use crate::state::program::executable::Executable;

/// A texture unit that samplers of two types use.
///
/// Other drivers optimise more samplers away, so programs draw with unused ones left on unit 0. Only a `strict`
/// check counts those.
pub fn sampler_conflict<'a>(executables: impl Iterator<Item = &'a Executable> + Clone, strict: bool) -> Option<u16> {
    let samplers = executables.flat_map(|executable| {
        let slots = executable.reflection().sampler_slots.iter().enumerate();
        slots.map(|(slot, sampler)| (executable.values.borrow().sampler_units[slot], sampler.texture))
    });
    let mut rest = samplers.filter(|(unit, _)| strict || unit.chosen);
    while let Some((unit, texture)) = rest.next() {
        if rest.clone().any(|(other_unit, other)| other_unit.index == unit.index && other != texture) {
            return Some(unit.index);
        }
    }
    None
}
