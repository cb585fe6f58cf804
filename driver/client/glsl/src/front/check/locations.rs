//! Checks that the places which a stage gives its variables do not clash.

use foldhash::HashMap;

use super::Checker;
use crate::front::declaration::{Interpolation, Qualifiers, Storage};
use crate::front::typed::{Type, Variable};
use crate::{Numeric, Result, Scalar, Stage, ensure};

/// No device has a location as high as this, and linking refuses what reaches it.
const END: u32 = 256;

/// What the variables that share a location must agree on.
#[derive(Clone, Copy, PartialEq)]
struct Kind {
    scalar: Scalar,
    interpolation: (Interpolation, bool, bool),
}

struct Occupant<'a> {
    name: &'a str,
    kind: Kind,
    components: u8,
}

/// The inputs or the outputs of a stage.
#[derive(Default)]
struct Side<'a> {
    /// By whether it is a patch's, by index and by location.
    occupants: HashMap<(bool, u32, u32), Occupant<'a>>,
}

impl<'a> Side<'a> {
    /// Places a value at `location`, and moves that past it.
    fn place(&mut self, name: &'a str, ty: Type<'a>, qualifiers: Qualifiers, location: &mut Option<u32>) -> Result {
        match ty {
            Type::Struct(structure) => structure.members.iter().try_for_each(|member| {
                let own = member.qualifiers.get();
                *location = own.location.or(*location);
                self.place(member.name, member.ty, own.within(qualifiers), location)
            }),
            Type::Numeric(vector @ Numeric { columns: 1, .. }) => self.place_vector(name, vector, qualifiers, location),
            _ => {
                for _ in 0..ty.part_count() {
                    self.place(name, ty.part(0), qualifiers, location)?;
                    if location.is_none_or(|location| location >= END) {
                        break;
                    }
                }
                Ok(())
            }
        }
    }

    fn place_vector(
        &mut self,
        name: &'a str,
        vector: Numeric,
        qualifiers: Qualifiers,
        location: &mut Option<u32>,
    ) -> Result {
        let Some(location) = location else { return Ok(()) };
        let scalar = if vector.scalar == Scalar::Uint { Scalar::Int } else { vector.scalar };
        let interpolation =
            (qualifiers.interpolation.max(Interpolation::Smooth), qualifiers.centroid, qualifiers.sample);
        let kind = Kind { scalar, interpolation };
        let mut remaining = ((1u32 << vector.words()) - 1) << qualifiers.component.unwrap_or(0);
        while remaining != 0 {
            let (key, components) =
                ((qualifiers.patch, qualifiers.index.unwrap_or(0), *location), remaining as u8 & 0xf);
            let other = self.occupants.entry(key).or_insert(Occupant { name, kind, components: 0 });
            ensure!(other.components & components == 0, "'{}' and '{name}' overlap at location {location}", other.name);
            ensure!(
                other.kind == kind,
                "'{}' and '{name}' share location {location}, but differ in type or interpolation",
                other.name
            );
            other.components |= components;
            (remaining, *location) = (remaining >> 4, location.saturating_add(1));
        }
        Ok(())
    }
}

impl Checker<'_> {
    pub(super) fn check_locations(&self) -> Result {
        for storage in [Storage::Input, Storage::Output] {
            // Attributes may alias.
            if (self.stage, storage) == (Stage::Vertex, Storage::Input) {
                continue;
            }
            let mut side = Side::default();
            for &Variable { name, ty, qualifiers, place, .. } in
                self.module.variables.iter().filter(|variable| variable.is(storage))
            {
                let ty = if self.is_per_vertex(storage, &qualifiers) && ty.array().is_some() { ty.part(0) } else { ty };
                side.place(name, ty, qualifiers, &mut qualifiers.location.clone()).map_err(|why| place.error(why))?;
            }
        }
        Ok(())
    }

    pub(super) fn check_counters(&self) -> Result {
        let counters = self
            .module
            .variables
            .iter()
            .filter(|variable| variable.is(Storage::Uniform) && variable.ty.innermost() == Type::Counter);
        let mut counters: Vec<_> = counters.collect();
        counters.sort_by_key(|counter| (counter.qualifiers.binding, counter.qualifiers.offset));
        for [first, next] in counters.windows(2).map(|pair| [pair[0], pair[1]]) {
            let end = first.qualifiers.offset.map(|offset| offset + 4 * first.ty.elements());
            if first.qualifiers.binding == next.qualifiers.binding && end > next.qualifiers.offset {
                return Err(next
                    .place
                    .error(format_args!("the counters '{}' and '{}' overlap", first.name, next.name)));
            }
        }
        Ok(())
    }
}
