//! Uniform and storage blocks: their agreement between stages, their layout and their slots.

use std::collections::BTreeMap;

use super::matching::{agree, same_element};
use super::names::{listed_name, member_name};
use super::{Allocation, Linker};
use crate::front::declaration::{Element, Field, Packing, Storage, Variable as Declaration, element_count};
use crate::front::layout::Rules;
use crate::lower::Lowered;
use crate::lower::leaf::Class;
use crate::{Basic, Block, Member, Numeric, Place, Result, Stages, StorageSlot, Variable, ensure};

/// Lists the members of one block.
struct Lister<'a> {
    variables: &'a mut Vec<Variable>,
    stages: Stages,
}

impl Lister<'_> {
    fn list(&mut self, field: &Field, dimensions: &[u32], name: String, rules: Rules, at: Member) {
        let stride = rules.stride(field, dimensions);
        match (&field.element, dimensions) {
            (&Element::Basic(ty), [] | [_]) => {
                let matrix_stride = rules.matrix_stride(field);
                let place = Place::Block(Member {
                    array_stride: stride,
                    matrix_stride: matrix_stride.unwrap_or(0),
                    row_major: matrix_stride.is_some() && rules.row_major,
                    ..at
                });
                let array_size = dimensions.first().copied();
                let name = listed_name(&name, array_size);
                self.variables.push(Variable { name, ty, array_size, stages: self.stages, location: None, place });
            }
            (_, [length, inner @ ..]) => {
                for element in 0..*length.max(&1) {
                    let at = Member { offset: at.offset + element * stride, ..at };
                    self.list(field, inner, format!("{name}[{element}]"), rules, at);
                }
            }
            _ => {
                for (member, offset) in field.members().iter().zip(rules.members(field).2) {
                    let at = Member { offset: at.offset + offset as u32, ..at };
                    self.list(member, &member.dimensions, member_name(&name, &member.name), rules.of(member), at);
                }
            }
        }
    }

    /// A storage block lists only the first element of each member that is an array of aggregates.
    fn list_storage(&mut self, block: &Field, name: &str, rules: Rules, at: Member) {
        for (member, offset) in block.members().iter().zip(rules.members(block).2) {
            let (name, rules, dimensions) = (member_name(name, &member.name), rules.of(member), &member.dimensions[..]);
            let at = Member { offset: offset as u32, top_level_size: 1, ..at };
            match dimensions {
                [length, inner @ ..] if !inner.is_empty() || !member.members().is_empty() => {
                    let at =
                        Member { top_level_size: *length, top_level_stride: rules.stride(member, dimensions), ..at };
                    self.list(member, inner, format!("{name}[0]"), rules, at);
                }
                _ => self.list(member, dimensions, name, rules, at),
            }
        }
    }
}

/// Only ES minds the matrix order of members that are no matrices.
fn check_agreement(first: &Field, other: &Field, name: &str, is_es: bool) -> Result {
    let layout = |field: &Field, block: &Field| {
        let qualifiers = field.qualifiers.within(block.qualifiers);
        let has_matrix =
            field.any(&|field| matches!(field.element, Element::Basic(Basic::Numeric(Numeric { columns: 2.., .. }))));
        let is_row_major = (has_matrix || is_es) && qualifiers.row_major == Some(true);
        (is_row_major, qualifiers.offset, qualifiers.align, qualifiers.memory)
    };
    let same_layout =
        first.members().iter().zip(other.members()).all(|(left, right)| layout(left, first) == layout(right, other));
    ensure!(
        same_element(first, other, &|_, _| true)
            && same_layout
            && first.dimensions == other.dimensions
            && first.name.is_empty() == other.name.is_empty()
            && first.qualifiers.packing == other.qualifiers.packing
            && agree(first.qualifiers.binding, other.qualifiers.binding),
        "block '{name}' is declared differently in two stages"
    );
    Ok(())
}

/// The members of blocks that have no instance name are globals, which all stages share.
fn check_global_names<'a>(blocks: impl Iterator<Item = &'a Declaration>, stages: &[Lowered]) -> Result {
    let mut owners = BTreeMap::new();
    for block in blocks.filter(|block| block.field.name.is_empty()) {
        for Field { name, .. } in block.field.members().iter().filter(|member| !member.name.is_empty()) {
            if let Some(other) = owners.insert(name, block.name()) {
                return Err(format!("'{name}' is a member of both block '{other}' and block '{}'", block.name()));
            }
        }
    }
    let uniforms = stages.iter().flat_map(|stage| stage.variables(Storage::Uniform));
    for Field { name, .. } in uniforms.map(|uniform| &uniform.field).filter(|field| field.block().is_none()) {
        if let Some(block) = owners.get(name) {
            return Err(format!("'{name}' is both a uniform and a member of block '{block}'"));
        }
    }
    Ok(())
}

/// `[0][0]`, `[0][1]` and so on; one empty string if there are no dimensions.
fn subscripts(dimensions: &[u32]) -> Vec<String> {
    dimensions.iter().fold(vec![String::new()], |outer, &length| {
        outer.iter().flat_map(|outer| (0..length).map(move |element| format!("{outer}[{element}]"))).collect()
    })
}

impl Linker<'_> {
    pub(super) fn blocks(&mut self, storage: Storage) -> Result {
        let mut blocks: Vec<(Declaration, Stages)> = Vec::new();
        for stage in self.stages {
            for declaration in stage.variables(storage).filter(|declaration| declaration.field.block().is_some()) {
                let name = declaration.name();
                let used = stage.used_leaves(storage).any(|leaf| leaf.basic.is_none() && leaf.name == name);
                let users = if used { stage.stage.into() } else { Stages::NONE };
                match blocks.iter_mut().find(|(first, _)| first.name() == name) {
                    Some((first, stages)) => {
                        check_agreement(&first.field, &declaration.field, name, self.version.is_es())?;
                        let binding = &mut first.field.qualifiers.binding;
                        *binding = binding.or(declaration.field.qualifiers.binding);
                        *stages |= users;
                    }
                    None => blocks.push((declaration.clone(), users)),
                }
            }
        }
        check_global_names(blocks.iter().map(|(block, _)| block), self.stages)?;
        // A block with a known layout is active even if no code uses it.
        blocks.retain(|(block, stages)| !stages.is_empty() || block.field.qualifiers.packing != Packing::Packed);
        blocks.iter().try_for_each(|(block, stages)| self.block(block, *stages))
    }

    fn block(&mut self, declaration: &Declaration, stages: Stages) -> Result {
        let (name, field, limits, reflection) =
            (declaration.name(), &declaration.field, self.limits, &mut self.reflection);
        let is_storage = declaration.storage == Storage::Buffer;
        let (blocks, variables, max_size, bindings) = match is_storage {
            true => (
                &mut reflection.storage_blocks,
                &mut reflection.buffer_variables,
                limits.storage_block_size,
                limits.storage_buffer_bindings,
            ),
            false => (
                &mut reflection.uniform_blocks,
                &mut reflection.uniforms,
                limits.uniform_block_size,
                limits.uniform_buffer_bindings,
            ),
        };
        let rules = Rules::of_block(field);
        let size = (rules.members(field).1 - rules.trailing_padding(field)).next_multiple_of(16);
        let count = element_count(&field.dimensions);
        ensure!(size <= max_size.into(), "block '{name}' has {size} bytes; the limit is {max_size}");
        ensure!(
            field.qualifiers.binding.unwrap_or(0).saturating_add(count) <= bindings,
            "block '{name}' needs too many bindings"
        );

        let (first_variable, first_block) = (variables.len() as u32, blocks.len() as u32);
        let prefix = if field.name.is_empty() { "" } else { name };
        let (mut lister, at) = (Lister { variables, stages }, Member { block: first_block, ..Member::default() });
        match is_storage {
            true => lister.list_storage(field, prefix, rules, at),
            false => lister.list(field, &[], prefix.to_owned(), rules, at),
        }
        for (element, subscript) in (0..).zip(subscripts(&field.dimensions)) {
            let binding = field.qualifiers.binding.map_or(0, |first| first + element);
            let variables = (first_variable..variables.len() as u32).collect();
            let reaches = |stage: &&Lowered| {
                let mut leaves = stage.used_leaves(declaration.storage);
                leaves.any(|leaf| leaf.basic.is_none() && leaf.name == name && element < leaf.extent.max(1))
            };
            let stages = self.stages.iter().filter(reaches).map(|stage| stage.stage).collect();
            blocks.push(Block { name: format!("{name}{subscript}"), binding, size: size as u32, stages, variables });
        }
        if stages.is_empty() {
            return Ok(());
        }
        let indices = first_block..first_block + count;
        let written =
            self.stages.iter().any(|stage| stage.leaf(Storage::Buffer, name).is_some_and(|leaf| leaf.written));
        let (class, end) = if is_storage {
            reflection.storage_slots.extend(indices.map(|index| StorageSlot::Block { index, written }));
            (Class::StorageBlock, reflection.storage_slots.len())
        } else {
            reflection.uniform_block_slots.extend(indices);
            (Class::UniformBlock, reflection.uniform_block_slots.len())
        };
        let count_if_array = (!field.dimensions.is_empty()).then_some(count);
        let allocation = Allocation { base: end as u32 - count, count: count_if_array, numeric: None };
        self.allocations.insert((class, name.to_owned()), allocation);
        Ok(())
    }
}
