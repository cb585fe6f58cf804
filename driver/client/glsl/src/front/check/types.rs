//! Resolves the types that declarations spell, and defines structures.

use std::cell::Cell;

use foldhash::HashSet;

use super::Checker;
use super::scopes::{Symbol, check_name};
use crate::front::declaration::Qualifiers;
use crate::front::features::Feature;
use crate::front::place::{Place, fail, require};
use crate::front::syntax::tree::{Base, Child, Declarator, Dimensions, Form, Name, Specifier, Variables, Words};
use crate::front::typed::{Contents, Length, Member, Structure, Type};
use crate::{Result, Scalar};

/// The server's limits on how deeply a type may nest, and on its parts.
const MAX_DEPTH: u32 = 128;
const MAX_PARTS: u32 = 1 << 16;

impl<'a> Checker<'a> {
    /// The type without the sizes that follow it.
    pub(super) fn base_type(&mut self, specifier: &Specifier<'a>) -> Result<Type<'a>> {
        Ok(match specifier.base {
            Base::Void => Type::Void,
            Base::Basic(basic) => basic.into(),
            Base::Named(name) => match self.named_type(name) {
                Some(ty) => ty,
                None => return Err(self.unknown(name, specifier.place, "is not a type")),
            },
            Base::Struct(name, members) => self.structure(name, members, specifier.place)?,
        })
    }

    pub(super) fn named_type(&mut self, name: &'a str) -> Option<Type<'a>> {
        match self.shader.symbols.get(name) {
            Some(Symbol::Type(ty)) => Some(ty),
            None if name.starts_with("gl_") => self.built_in_structure(name),
            _ => None,
        }
    }

    pub(super) fn specified_type(&mut self, specifier: &Specifier<'a>) -> Result<Type<'a>> {
        let base = self.base_type(specifier)?;
        self.with_dimensions(base, specifier.dimensions, specifier.place)
    }

    /// `base` is the specifier's.
    pub(super) fn declared_type(
        &mut self,
        base: Type<'a>,
        specifier: &Specifier<'a>,
        declarator: &Declarator<'a>,
    ) -> Result<Type<'a>> {
        let name = declarator.name;
        require!(name.place, base != Type::Void, "'{name}' cannot be void");
        let element = self.with_dimensions(base, specifier.dimensions, specifier.place)?;
        self.with_dimensions(element, declarator.dimensions, name.place)
    }

    pub(super) fn with_dimensions(
        &mut self,
        mut ty: Type<'a>,
        dimensions: Dimensions<'a>,
        place: Place,
    ) -> Result<Type<'a>> {
        for size in dimensions.iter().rev() {
            require!(place, ty != Type::Void, "an array cannot be of void");
            if ty.array().is_some() {
                self.language.require(Feature::ArraysOfArrays, place, "an array of arrays")?;
            }
            let length = match size {
                Some(size) => Length::Declared(self.array_size(size)?),
                None => Length::Implicit(0),
            };
            ty = ty.array_of(self.arena, length);
            check_size(ty, place)?;
            self.spend(ty.depth() as usize, place)?;
        }
        Ok(ty)
    }

    fn array_size(&mut self, size: Child<'a>) -> Result<u32> {
        let is_sequence = matches!(size.form, Form::Sequence(..)) && self.language.has(Feature::Glsl120);
        require!(size.place, !is_sequence, "an array's size cannot be a sequence");
        let value = self.integer_constant(size, "an array's size")?;
        require!(size.place, (1..=i32::MAX.into()).contains(&value), "an array cannot have {value} elements");
        Ok(value as u32)
    }

    pub(super) fn integer_constant(&mut self, expression: Child<'a>, what: &str) -> Result<i64> {
        let value = self.value(expression)?;
        match (value.ty, value.constant()) {
            (Type::Numeric(_), Some([only])) if matches!(only.scalar(), Scalar::Int | Scalar::Uint) => {
                Ok(only.integer())
            }
            _ => fail!(expression.place, "{what} must be a constant integer"),
        }
    }

    fn structure(&mut self, name: Option<Name<'a>>, declarations: &[Variables<'a>], place: Place) -> Result<Type<'a>> {
        let mut members = Vec::new();
        for Variables { qualifiers, ty: specifier, declarators } in declarations {
            let declared = self.qualifiers(qualifiers)?;
            declared.allow(Words::PRECISION, &[], "a member of a structure")?;
            let may_nest = self.language.version.number == 110 || !matches!(specifier.base, Base::Struct(..));
            require!(specifier.place, may_nest, "a structure cannot be defined inside another");
            let base = self.base_type(specifier)?;
            for declarator in *declarators {
                let (ty, name) = (self.declared_type(base, specifier, declarator)?, declarator.name);
                check_name(name)?;
                require!(name.place, !ty.is_unsized(), "member '{name}' needs a size");
                require!(
                    name.place,
                    !ty.holds(Contents::COUNTER | Contents::SUBROUTINE),
                    "a structure cannot hold a '{base}'"
                );
                let qualifiers = Qualifiers { precision: self.precision(&declared, ty)?, ..Qualifiers::default() };
                members.push(Member { name: name.text, ty, qualifiers: Cell::new(qualifiers) });
            }
        }
        let mut structure = self.aggregate(name.map_or("", |name| name.text), &members, false, place)?;
        let Some(name) = name else { return Ok(Type::Struct(structure)) };
        if self.is_global() {
            require!(name.place, !self.shader.functions.contains_key(name.text), "'{name}' is already declared");
            let earlier = *self.structures.entry(name.text).or_insert(structure);
            if same_members(earlier, structure, |left, right| left == right) {
                structure = earlier;
            }
        }
        self.declare(name, Symbol::Type(Type::Struct(structure)))?;
        Ok(Type::Struct(structure))
    }

    pub(super) fn aggregate(
        &self,
        name: &'a str,
        members: &[Member<'a>],
        is_block: bool,
        place: Place,
    ) -> Result<&'a Structure<'a>> {
        let mut names = HashSet::default();
        if let Some(repeated) = members.iter().find(|member| !names.insert(member.name)) {
            fail!(place, "two members are named '{}'", repeated.name);
        }
        let structure = self.keep(Structure::new(name, self.arena.alloc_slice_clone(members), is_block));
        check_size(Type::Struct(structure), place).map(|()| structure)
    }

    /// `declared` with the sizes that it lacks taken from `actual`.
    pub(super) fn sized_like(&self, declared: Type<'a>, actual: Type<'a>) -> Type<'a> {
        match (declared, actual) {
            (Type::Array(own), Type::Array(other)) if declared.is_unsized() => {
                let length = Length::Declared(own.declared().unwrap_or(other.count()));
                self.sized_like(own.element, other.element).array_of(self.arena, length)
            }
            _ => declared,
        }
    }
}

fn check_size(ty: Type, place: Place) -> Result {
    require!(place, ty.depth() <= MAX_DEPTH, "a structure or array nests more than {MAX_DEPTH} deep");
    require!(place, ty.parts() <= MAX_PARTS, "a structure has more than {MAX_PARTS} parts");
    Ok(())
}

pub fn same_members<'a>(
    left: &Structure<'a>,
    right: &Structure<'a>,
    same_type: impl Fn(Type<'a>, Type<'a>) -> bool,
) -> bool {
    let same = |(left, right): (&Member<'a>, &Member<'a>)| {
        left.name == right.name && left.qualifiers == right.qualifiers && same_type(left.ty, right.ty)
    };
    left.members.len() == right.members.len() && left.members.iter().zip(right.members).all(same)
}
