//! Uniforms outside blocks: their agreement between stages, their homes, first values and locations.

use std::collections::BTreeMap;

use super::matching::{agree, same_element};
use super::names::{Resource, listed_name, resources};
use super::{Allocation, Linker};
use crate::front::declaration::{Field, Packing, Storage, Variable as Declaration};
use crate::front::subroutines;
use crate::front::version::Version;
use crate::lower::leaf::{Class, Leaf};
use crate::{
    Basic, Block, Location, Numeric, Place, Result, Scalar, Stages, StorageSlot, TextureSlot, Variable, ensure,
};

/// Folds another stage's declaration of a uniform into the first.
fn merge(first: &mut Declaration, other: &Declaration, version: Version) -> Result {
    let name = other.name();
    let (left, right) = (first.field.qualifiers, other.field.qualifiers);
    // ES 1.00 is silent on uniforms that one stage only declares, and applications depend on that.
    let precision_counts = version.at_least(0, 300) || (version.is_es() && first.used && other.used);
    let same_precision =
        |left: &Field, right: &Field| !precision_counts || left.qualifiers.precision == right.qualifiers.precision;
    let fits =
        |small: &Declaration, large: &Declaration| match (&small.field.dimensions[..], &large.field.dimensions[..]) {
            ([outer, inner @ ..], [other_outer, other_inner @ ..]) => {
                small.implicitly_sized && outer <= other_outer && inner == other_inner
            }
            _ => false,
        };
    let same_size = first.field.dimensions == other.field.dimensions || fits(first, other) || fits(other, first);
    let initial = |declaration: &Declaration| Some(declaration.initial.clone()).filter(|values| !values.is_empty());
    let rules = [
        (same_size && same_element(&first.field, &other.field, &same_precision), "types"),
        (same_precision(&first.field, &other.field), "precisions"),
        (agree(initial(first), initial(other)), "initialisers"),
        (agree(left.location, right.location), "locations"),
        (agree(left.binding, right.binding), "bindings"),
        (agree(left.offset, right.offset), "offsets"),
        ((left.format, left.memory) == (right.format, right.memory), "image qualifiers"),
    ];
    for (holds, what) in rules {
        ensure!(holds, "uniform '{name}' is declared with different {what}");
    }
    first.used |= other.used;
    first.reached_length = first.reached_length.max(other.reached_length);
    first.implicitly_sized &= other.implicitly_sized;
    first.initial = initial(first).or(initial(other)).unwrap_or_default();
    first.field.dimensions = first.field.dimensions.clone().max(other.field.dimensions.clone());
    first.field.qualifiers.location = left.location.or(right.location);
    first.field.qualifiers.binding = left.binding.or(right.binding);
    Ok(())
}

/// Ends an array at the last element that code reaches, unless the shader has given the others a meaning.
fn trim(declaration: &mut Declaration) {
    let Field { name, qualifiers, dimensions, .. } = &mut declaration.field;
    let is_fixed = qualifiers.location.or(qualifiers.binding).is_some() || subroutines::reveal(name).is_some();
    if let Some(length) = dimensions.first_mut().filter(|_| !is_fixed && declaration.initial.is_empty()) {
        *length = declaration.reached_length.clamp(1, *length);
    }
}

/// Programs expect to find a small uniform that has an initialiser, as they do on Mesa, even if no code reads it.
fn is_always_active(declaration: &Declaration) -> bool {
    (1..=4).contains(&declaration.initial.len())
}

/// The bytes that packing would save on an element of an array.
fn gap(basic: Basic) -> u32 {
    basic.numeric().filter(|numeric| numeric.can_be_packed()).map_or(0, |it| it.column_stride() - it.column_size())
}

impl Linker<'_> {
    pub(super) fn uniforms(&mut self) -> Result {
        let mut declarations: Vec<Declaration> = Vec::new();
        let mut positions = BTreeMap::new();
        let loose = self.stages.iter().flat_map(|stage| stage.variables(Storage::Uniform));
        for declaration in loose.filter(|declaration| declaration.field.block().is_none()) {
            match *positions.entry(declaration.name()).or_insert(declarations.len()) {
                new if new == declarations.len() => declarations.push(declaration.clone()),
                first => merge(&mut declarations[first], declaration, self.version)?,
            }
        }
        declarations.iter_mut().for_each(trim);
        let gaps = declarations
            .iter()
            .filter(|it| it.reached_length > 0)
            .map(|it| it.field.total(&gap))
            .fold(0, u32::saturating_add);
        self.reflection.has_packed_arrays = gaps > self.limits.constant_bytes / 8;
        let mut users: BTreeMap<&str, Stages> = BTreeMap::new();
        for stage in self.stages {
            for leaf in stage.used_leaves(Storage::Uniform).filter(|leaf| leaf.basic.is_some()) {
                *users.entry(&leaf.name).or_default() |= stage.stage;
            }
        }
        let is_kept = |it: &&Declaration| it.used || it.field.qualifiers.location.is_some() || is_always_active(it);
        for declaration in declarations.iter().filter(is_kept) {
            self.uniform(declaration, &users)?;
        }
        let padded = self.reflection.constants.len().next_multiple_of(16);
        self.reflection.constants.resize(padded, 0);
        self.check_counter_overlap()?;
        self.assign_free_locations()
    }

    fn uniform(&mut self, declaration: &Declaration, users: &BTreeMap<&str, Stages>) -> Result {
        let resources = resources(declaration)?;
        let qualifiers = declaration.field.qualifiers;
        // The last resource of each leaf tells its length.
        let counts: BTreeMap<_, _> =
            resources.iter().map(|resource| (&resource.leaf, resource.first + resource.elements())).collect();
        let (mut location, mut unit, mut initial) = (qualifiers.location, qualifiers.binding, &declaration.initial[..]);
        for resource in &resources {
            let elements = resource.elements();
            let scalars = resource.basic.numeric().map_or(0, Numeric::components) * elements;
            let values = initial.split_off(..scalars as usize).unwrap_or_default();
            let stages = users.get(&*resource.leaf).copied().or(is_always_active(declaration).then_some(Stages::NONE));
            let index = stages.map(|_| self.reflection.uniforms.len() as u32);
            if let Some(stages) = stages {
                let place = match resource.basic {
                    _ if resource.leaf.starts_with("gl_") => Place::State,
                    Basic::Numeric(numeric) => self.constant(resource, numeric, counts[&resource.leaf], values)?,
                    Basic::AtomicCounter => self.counter(resource, counts[&resource.leaf], stages)?,
                    _ => self.texture(resource, counts[&resource.leaf], unit)?,
                };
                let (name, ty, array_size) =
                    (listed_name(&resource.name, resource.size), resource.basic, resource.size);
                self.list(Variable { name, ty, array_size, stages, location, place });
            }
            if let Some(first) = location {
                self.occupy(first, elements, index, &resource.name)?;
            }
            location = location.map(|first| first + elements);
            unit = unit.map(|first| first + elements);
        }
        Ok(())
    }

    /// Lists a uniform, unless it is one that a rewrite added.
    fn list(&mut self, variable: Variable) {
        match subroutines::reveal(&variable.name) {
            Some((stage, name)) => self.add_subroutine_uniform(stage, Variable { name: name.to_owned(), ..variable }),
            None => self.reflection.uniforms.push(variable),
        }
    }

    /// The home of a resource's leaf, which `allocate` makes when the leaf is first met.
    fn home(
        &mut self,
        resource: &Resource,
        count: u32,
        allocate: impl FnOnce(&mut Self, &mut Allocation) -> Result,
    ) -> Result<u32> {
        let key = (Class::of(resource.basic), resource.leaf.clone());
        if let Some(allocation) = self.allocations.get(&key) {
            return Ok(allocation.base);
        }
        let count = (resource.size.is_some() || resource.name != resource.leaf).then_some(count);
        let mut allocation = Allocation { base: 0, count, numeric: resource.basic.numeric() };
        allocate(self, &mut allocation)?;
        self.allocations.insert(key, allocation);
        Ok(allocation.base)
    }

    fn constant(&mut self, resource: &Resource, numeric: Numeric, count: u32, values: &[u64]) -> Result<Place> {
        let stride = self.reflection.column_stride(numeric);
        let base = self.home(resource, count, |linker, home| {
            if home.count.is_some() && stride < numeric.column_stride() {
                (home.numeric, home.count) =
                    (Some(Numeric::vector(numeric.scalar, 4)), Some((count * stride).div_ceil(16)));
            }
            let (constants, limit) = (&mut linker.reflection.constants, linker.limits.constant_bytes);
            let (alignment, size) = home.numeric.unwrap_or(numeric).std140(home.count);
            home.base = (constants.len() as u32).next_multiple_of(alignment);
            ensure!(home.base.saturating_add(size) <= limit, "the uniforms need more than {limit} bytes");
            constants.resize((home.base + size) as usize, 0);
            Ok(())
        })?;
        let offset = base + resource.first * self.reflection.array_stride(numeric);
        for (column, values) in (0..).zip(values.chunks(numeric.rows.into())) {
            let bytes = values.iter().flat_map(|&bits| match numeric.scalar {
                Scalar::Double => bits.to_ne_bytes().to_vec(),
                Scalar::Float => (f64::from_bits(bits) as f32).to_ne_bytes().to_vec(),
                _ => (bits as u32).to_ne_bytes().to_vec(),
            });
            let target = &mut self.reflection.constants[(offset + column * stride) as usize..];
            target.iter_mut().zip(bytes).for_each(|(target, byte)| *target = byte);
        }
        Ok(Place::Constant { offset })
    }

    fn texture(&mut self, resource: &Resource, count: u32, unit: Option<u32>) -> Result<Place> {
        let (texture, units) = match resource.basic {
            Basic::Image(texture) => (texture, self.limits.image_units),
            Basic::Sampler(texture) => (texture, self.limits.combined.samplers),
            _ => unreachable!("the resource is a sampler or an image"),
        };
        let first = self.home(resource, count, |linker, home| {
            let slots = linker.texture_slots(resource.basic);
            home.base = slots.len() as u32;
            slots.extend((0..count).map(|_| TextureSlot { texture, unit: 0, has_binding: false }));
            Ok(())
        })? + resource.first;
        if let Some(unit) = unit {
            ensure!(unit + resource.elements() <= units, "the binding of '{}' is too large", resource.name);
            let slots = &mut self.texture_slots(resource.basic)[first as usize..];
            slots
                .iter_mut()
                .zip(unit..unit + resource.elements())
                .for_each(|(slot, unit)| (slot.unit, slot.has_binding) = (unit, true));
        }
        Ok(Place::Slot(first))
    }

    fn texture_slots(&mut self, basic: Basic) -> &mut Vec<TextureSlot> {
        match basic {
            Basic::Image(_) => &mut self.reflection.image_slots,
            _ => &mut self.reflection.sampler_slots,
        }
    }

    fn counter(&mut self, resource: &Resource, count: u32, stages: Stages) -> Result<Place> {
        let (binding, base) = (resource.qualifiers.binding.unwrap_or(0), resource.qualifiers.offset.unwrap_or(0));
        let (offset, end) = (base + 4 * resource.first, base + 4 * count);
        ensure!(end <= self.limits.atomic_buffer_size, "the offset of '{}' is too large", resource.name);
        let reflection = &mut self.reflection;
        let buffer =
            reflection.atomic_buffers.iter().position(|buffer| buffer.binding == binding).unwrap_or_else(|| {
                let empty = Block { name: String::new(), binding, size: 0, stages, variables: Vec::new() };
                reflection.storage_slots.push(StorageSlot::Counters(reflection.atomic_buffers.len() as u32));
                reflection.atomic_buffers.push(empty);
                reflection.atomic_buffers.len() - 1
            });
        let block = &mut reflection.atomic_buffers[buffer];
        block.size = block.size.max(end);
        block.stages |= stages;
        block.variables.push(reflection.uniforms.len() as u32);
        // Counters are linked before blocks, so a buffer's index is its slot.
        let allocation = Allocation { base: buffer as u32, count: None, numeric: None };
        self.allocations.insert((Class::Counter, resource.leaf.clone()), allocation);
        Ok(Place::Counter { buffer: buffer as u32, offset })
    }

    fn check_counter_overlap(&self) -> Result {
        let counters = self.reflection.uniforms.iter().filter_map(|uniform| match uniform.place {
            Place::Counter { buffer, offset } => {
                Some((buffer, offset, offset + 4 * uniform.array_size.unwrap_or(1), &uniform.name))
            }
            _ => None,
        });
        let mut counters: Vec<_> = counters.collect();
        counters.sort();
        for pair in counters.windows(2) {
            let ((buffer, _, end, name), (next_buffer, start, _, next_name)) = (pair[0], pair[1]);
            ensure!(buffer != next_buffer || end <= start, "atomic counters '{name}' and '{next_name}' overlap");
        }
        Ok(())
    }

    /// Gives locations to the elements of a uniform, or reserves them if it is not active.
    fn occupy(&mut self, first: u32, elements: u32, uniform: Option<u32>, name: &str) -> Result {
        let (locations, limit) = (&mut self.reflection.locations, self.limits.uniform_locations);
        ensure!(first + elements <= limit, "uniform '{name}' does not fit in the {limit} locations");
        locations.resize(locations.len().max((first + elements) as usize), Location::Unassigned);
        for (location, element) in locations[first as usize..].iter_mut().zip(0..elements) {
            ensure!(*location == Location::Unassigned, "uniform '{name}' shares its location with another");
            *location = uniform.map_or(Location::Inactive, |uniform| Location::Element { uniform, element });
        }
        Ok(())
    }

    fn assign_free_locations(&mut self) -> Result {
        let mut lowest_free = 0;
        for index in 0..self.reflection.uniforms.len() {
            let Variable {
                location: None, place: Place::Constant { .. } | Place::Slot(_), array_size, ref name, ..
            } = self.reflection.uniforms[index]
            else {
                continue;
            };
            let (name, elements) = (name.clone(), array_size.unwrap_or(1));
            let is_free = |location: u32| {
                self.reflection.locations.get(location as usize).is_none_or(|&at| at == Location::Unassigned)
            };
            lowest_free = (lowest_free..).find(|&location| is_free(location)).unwrap_or(0);
            let first = (lowest_free..).find(|&first| (first..first + elements).all(is_free)).unwrap_or(0);
            self.occupy(first, elements, Some(index as u32), &name)?;
            self.reflection.uniforms[index].location = Some(first);
        }
        Ok(())
    }

    /// Checks each stage's resources, and their sums, against the limits.
    pub(super) fn check_resource_limits(&self) -> Result {
        let mut totals = [0; 7];
        let list = |limits: &crate::StageLimits| {
            [
                ("uniform components", limits.uniform_components),
                ("uniform blocks", limits.uniform_blocks),
                ("samplers", limits.samplers),
                ("storage blocks", limits.storage_blocks),
                ("images", limits.images),
                ("atomic counters", limits.atomic_counters),
                ("atomic counter buffers", limits.atomic_buffers),
            ]
        };
        for stage in self.stages {
            // Indexed by class, with the buffers of counters last.
            let mut counts = [0u32; 7];
            // ES counts every block with a known layout as active. Desktop programs often declare more than they use.
            let is_active = |leaf: &&Leaf| {
                let mut declarations = stage.variables(leaf.storage);
                let is_kept = |block: &Declaration| {
                    block.name() == leaf.name && block.field.qualifiers.packing != Packing::Packed
                };
                leaf.is_used() || (self.version.is_es() && leaf.basic.is_none() && declarations.any(is_kept))
            };
            for leaf in stage.leaves.iter().filter(is_active) {
                let Some(class) = leaf.class() else { continue };
                let size = if class == Class::Constant { Leaf::words } else { Leaf::elements };
                counts[class as usize] = counts[class as usize].saturating_add(size(&leaf.trimmed()));
            }
            counts[6] =
                self.reflection.atomic_buffers.iter().filter(|buffer| buffer.stages.contains(stage.stage)).count()
                    as u32;
            for (((what, limit), count), total) in
                list(self.limits.stage(stage.stage)).into_iter().zip(counts).zip(&mut totals)
            {
                ensure!(count <= limit, "the {} shader uses {count} {what}; the limit is {limit}", stage.stage);
                *total += count;
            }
        }
        for ((what, limit), total) in list(&self.limits.combined).into_iter().zip(totals).skip(1) {
            ensure!(total <= limit, "the program uses {total} {what}; the limit is {limit}");
        }
        Ok(())
    }
}
