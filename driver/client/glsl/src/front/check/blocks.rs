//! Interface blocks.

use std::cell::Cell;

use super::interfaces::{self, VARYING};
use super::layouts::{Id, Layout};
use super::qualifiers::Declared;
use super::scopes::{Symbol, check_name};
use super::{Checker, feedback};
use crate::front::declaration::{Packing, Precision, Qualifiers, Storage};
use crate::front::describe;
use crate::front::features::Feature;
use crate::front::layout::Rules;
use crate::front::place::{Place, fail, require};
use crate::front::syntax::tree::{Base, Block, Declarator, Name, Variables, Words};
use crate::front::typed::{Contents, Home, Length, Member, Type, Variable};
use crate::{Result, Stage};

/// What a block of inputs or outputs says for each of its members.
const PASSED_DOWN: Words = Words::AUXILIARY.union(Words::INTERPOLATION).union(Words::INVARIANT);

impl<'a> Checker<'a> {
    pub(super) fn block(&mut self, block: &Block<'a>) -> Result {
        let (name, mut declared) = (block.name, self.qualifiers(&block.qualifiers)?);
        let storage = match self.storage(&declared)? {
            Some(storage) if declared.has(Words::UNIFORM | Words::BUFFER | Words::IN | Words::OUT) => storage,
            _ => fail!(name.place, "the block '{name}' must be 'in', 'out', 'uniform' or 'buffer'"),
        };
        let is_buffer = matches!(storage, Storage::Uniform | Storage::Buffer);
        if is_buffer {
            self.buffer_block(storage, &mut declared)?
        } else {
            self.varying_block(storage, &mut declared)?
        }
        let mut members = Vec::new();
        for declaration in block.members {
            self.members(storage, &declared, declaration, &mut members)?;
        }
        if is_buffer {
            self.finish_buffer(storage, &members, name)?
        } else {
            finish_varyings(&declared, &members, name)?
        }
        if name.text.starts_with("gl_") {
            return self.redeclare_block(storage, block, &members);
        }
        members.iter().try_for_each(|member| check_name(Name { text: member.name, ..name }))?;
        let structure = Type::Struct(self.aggregate(name.text, &members, true, name.place)?);
        let mut qualifiers = Declared { words: declared.words - (PASSED_DOWN - Words::PATCH), ..declared }
            .resolve(Precision::Unspecified);
        (qualifiers.align, qualifiers.feedback_offset) = (None, None);
        if is_buffer {
            check_offsets(structure, qualifiers, name.place)?;
        }
        self.declare_block(storage, structure, qualifiers, block)
    }

    fn buffer_block(&mut self, storage: Storage, declared: &mut Declared) -> Result {
        let is_uniform = storage == Storage::Uniform;
        if is_uniform {
            self.language.require(Feature::UniformBlocks, declared.place, "a uniform block")?;
        }
        let words = if is_uniform { Words::STORAGE } else { Words::STORAGE | Words::MEMORY };
        declared.allow(words, &[Id::Packing, Id::RowMajor, Id::Binding, Id::Align], "this block")?;
        check_packing(storage, declared)?;
        declared
            .layout
            .inherit(self.shader.defaults.get(&storage).unwrap_or(&Layout::default()), &[Id::Packing, Id::RowMajor]);
        declared.layout[Id::Packing].get_or_insert(Packing::Shared as u32);
        check_placement(declared, declared)
    }

    fn varying_block(&mut self, storage: Storage, declared: &mut Declared) -> Result {
        let place = declared.place;
        self.language.require(Feature::InOutBlocks, place, "a block of inputs or outputs")?;
        let is_at_end =
            matches!((storage, self.stage), (Storage::Input, Stage::Vertex) | (Storage::Output, Stage::Fragment));
        require!(place, !is_at_end, "vertex inputs and fragment outputs cannot be in a block");
        declared.allow(VARYING - Words::PRECISION, self.varying_layouts(storage), "this block")?;
        require!(place, declared.layout[Id::Component].is_none(), "a block cannot have a component");
        self.require_for(declared, Id::Location, Feature::VaryingLocations)?;
        self.complete_output(storage, declared, Type::FLOAT)
    }

    fn members(
        &mut self,
        storage: Storage,
        block: &Declared<'a>,
        declaration: &Variables<'a>,
        members: &mut Vec<Member<'a>>,
    ) -> Result {
        let (own, specifier) = (self.qualifiers(&declaration.qualifiers)?, &declaration.ty);
        let foreign = (own.words & Words::STORAGE) - block.words;
        require!(own.place, foreign.is_empty(), "'{foreign}' cannot qualify a member of this block");
        // GLSL 1.10 lets definitions of structures nest.
        require!(
            own.place,
            !matches!(specifier.base, Base::Struct(..)) || self.language.version.number == 110,
            "a structure cannot be defined inside a block"
        );
        let base = self.base_type(specifier)?;
        require!(own.place, !base.holds(Contents::OPAQUE), "a block cannot hold a '{base}'");
        for declarator in declaration.declarators {
            let (ty, name, mut declared) = (self.declared_type(base, specifier, declarator)?, declarator.name, own);
            require!(
                name.place,
                ty.array().is_none_or(|array| !array.element.is_unsized()),
                "the array '{name}' needs a size"
            );
            match storage {
                Storage::Uniform | Storage::Buffer => {
                    let memory = if storage == Storage::Buffer { Words::MEMORY } else { Words::empty() };
                    let words = Words::STORAGE | Words::PRECISION | Words::PRECISE | memory;
                    declared.allow(words, &[Id::RowMajor, Id::Offset, Id::Align], "a member of this block")?;
                    self.require_for(&declared, Id::Offset, Feature::EnhancedLayouts)?;
                    check_placement(&declared, block)?;
                    declared.layout.inherit(&block.layout, &[Id::Align]);
                }
                _ => self.varying_member(storage, block, &mut declared, ty, name)?,
            }
            members.push(Member {
                name: name.text,
                ty,
                qualifiers: Cell::new(declared.resolve(self.precision(&declared, ty)?)),
            });
        }
        Ok(())
    }

    fn varying_member(
        &mut self,
        storage: Storage,
        block: &Declared,
        declared: &mut Declared,
        ty: Type,
        name: Name,
    ) -> Result {
        declared.allow(VARYING, self.varying_layouts(storage), "a member of this block")?;
        if !self.language.is_es() {
            self.require_for(declared, Id::Location, Feature::EnhancedLayouts)?;
        }
        require!(
            name.place,
            !self.language.is_es() || !ty.is_unsized() || name.text.starts_with("gl_"),
            "the array '{name}' needs a size"
        );
        for group in [Words::AUXILIARY, Words::INTERPOLATION, Words::INVARIANT] {
            if !declared.has(group) {
                declared.words |= block.words & group;
            }
        }
        for id in [Id::Stream, Id::FeedbackBuffer] {
            let agrees = declared.layout[id].is_none_or(|own| own == block.layout[id].unwrap_or(0));
            require!(name.place, agrees, "'{name}' must have the {} of its block", declared.layout.name(id));
        }
        self.module.interface.has_feedback_layout |= declared.layout.has_any(&feedback::FEEDBACK);
        declared.layout.inherit(&block.layout, &[Id::Stream, Id::FeedbackBuffer]);
        self.check_varying(storage, declared, ty, name, true)?;
        interfaces::check_component(
            declared,
            ty,
            declared.layout[Id::Location].or(block.layout[Id::Location]).is_some(),
        )?;
        self.complete_output(storage, declared, ty)
    }

    fn finish_buffer(&self, storage: Storage, members: &[Member], name: Name) -> Result {
        for (index, member) in members.iter().enumerate() {
            match member.ty.array().filter(|array| array.declared().is_none()) {
                Some(array) if storage == Storage::Buffer && index == members.len() - 1 => {
                    array.length.set(Length::Runtime)
                }
                Some(_) => require!(name.place, !self.language.is_es(), "the array '{}' needs a size", member.name),
                None => {}
            }
        }
        Ok(())
    }

    fn declare_block(
        &mut self,
        storage: Storage,
        structure: Type<'a>,
        qualifiers: Qualifiers,
        block: &Block<'a>,
    ) -> Result {
        let (name, bit) = (block.name, 1 << storage as u8);
        match self.shader.symbols.get(name.text) {
            Some(Symbol::Block(others)) if others & bit == 0 => {
                self.shader.symbols.set(name.text, Symbol::Block(others | bit))
            }
            _ => self.declare(name, Symbol::Block(bit))?,
        }
        let (instance, ty) = match block.instance {
            Some(Declarator { name, dimensions, .. }) => {
                self.language.require(Feature::Glsl150, name.place, "an instance name")?;
                (name.text, self.with_dimensions(structure, dimensions, name.place)?)
            }
            None => ("", structure),
        };
        let bindings = if storage == Storage::Uniform {
            self.limits.uniform_buffer_bindings
        } else {
            self.limits.storage_buffer_bindings
        };
        interfaces::check_binding(qualifiers.binding, ty.elements(), bindings, name.place)?;
        let variable = Variable::new(instance, ty, Home::Interface(storage), qualifiers, name.place);
        self.check_sizes(&variable)?;
        let most_arrays = 1 + usize::from(self.is_per_vertex(storage, &qualifiers));
        let is_buffer = matches!(storage, Storage::Uniform | Storage::Buffer);
        let is_flat = !self.language.is_es() || ty.arrays().count() <= most_arrays;
        require!(name.place, is_flat, "the block '{name}' cannot be an array of arrays");
        require!(name.place, !is_buffer || !ty.is_unsized(), "the array of blocks '{name}' needs a size");
        let has_located_members = ty
            .block()
            .is_some_and(|block| block.members.iter().any(|member| member.qualifiers.get().location.is_some()));
        require!(
            name.place,
            !has_located_members || ty.arrays().count() < most_arrays,
            "the members of an array of blocks cannot have locations"
        );
        let id = self.add_global((Some(storage), name.text), variable)?;
        match (block.instance, structure) {
            (None, Type::Struct(structure)) => (0..).zip(structure.members).try_for_each(|(index, member)| {
                self.declare(Name { text: member.name, ..name }, Symbol::Member(id, index))
            }),
            (instance, _) => instance.map_or(Ok(()), |instance| self.declare(instance.name, Symbol::Variable(id))),
        }
    }
}

pub fn check_packing(storage: Storage, declared: &Declared) -> Result {
    let is_tight = declared.layout[Id::Packing] == Some(Packing::Std430 as u32);
    require!(declared.place, !is_tight || storage == Storage::Buffer, "'std430' is only for storage blocks");
    Ok(())
}

fn check_placement(declared: &Declared, block: &Declared) -> Result {
    let (layout, place) = (&declared.layout, declared.place);
    let is_standard = block.layout[Id::Packing] >= Some(Packing::Std140 as u32);
    require!(
        place,
        is_standard || !layout.has_any(&[Id::Offset, Id::Align]),
        "'offset' and 'align' need 'std140' or 'std430'"
    );
    require!(place, layout[Id::Align].is_none_or(u32::is_power_of_two), "'align' must be a power of two");
    Ok(())
}

fn check_offsets(block: Type, qualifiers: Qualifiers, place: Place) -> Result {
    if block.block().is_some_and(|block| block.members.iter().all(|member| member.qualifiers.get().offset.is_none())) {
        return Ok(());
    }
    let field = describe::field("", block, qualifiers);
    let (rules, mut end) = (Rules::of_block(&field), 0);
    for (member, offset) in field.members().iter().zip(rules.members(&field).2) {
        let ((alignment, size), name) = (rules.of(member).measure(member, &member.dimensions), &member.name);
        if let Some(declared) = member.qualifiers.offset.map(u64::from) {
            require!(
                place,
                declared.is_multiple_of(alignment),
                "the offset of '{name}' must be a multiple of {alignment}"
            );
            require!(place, declared >= end, "the offset of '{name}' must be at least {end}");
        }
        end = offset + size;
    }
    Ok(())
}

/// Checks the members' locations, and passes the block's place in a feedback buffer on to them.
fn finish_varyings(block: &Declared, members: &[Member], name: Name) -> Result {
    let located = members.iter().filter(|member| member.qualifiers.get().location.is_some()).count();
    let is_whole = block.layout[Id::Location].is_some() || [0, members.len()].contains(&located);
    require!(name.place, is_whole, "'{name}' has no location, so all of its members or none must have one");
    let Some(mut next) = block.layout[Id::FeedbackOffset] else { return Ok(()) };
    let alignment = members.iter().map(|member| feedback::alignment(member.ty)).max().unwrap_or(4);
    require!(name.place, next.is_multiple_of(alignment), "xfb_offset must be a multiple of {alignment}");
    for member in members {
        require!(name.place, !member.ty.is_unsized(), "an array that is captured needs a size");
        let own = member.qualifiers.get();
        let offset = own
            .feedback_offset
            .unwrap_or(next.min(i32::MAX.cast_unsigned()).next_multiple_of(feedback::alignment(member.ty)));
        member.qualifiers.set(Qualifiers { feedback_offset: Some(offset), ..own });
        next = offset.saturating_add(feedback::size(member.ty));
    }
    Ok(())
}
