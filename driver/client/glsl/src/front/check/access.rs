//! Names, and the parts of what they name: members, elements and components. What may be read, and what written.

use super::Checker;
use super::scopes::Symbol;
use crate::front::declaration::{Precision, Storage};
use crate::front::features::Feature;
use crate::front::fold::{self, Constant};
use crate::front::place::{Place, fail, require};
use crate::front::syntax::keywords;
use crate::front::syntax::tree::{Child, Name, Words};
use crate::front::typed::{
    Array, Contents, Expression, Home, Kind, Length, Swizzle, Type, Value, Variable, VariableId,
};
use crate::{Numeric, Result, Stage};

const COMPONENT_NAMES: [&str; 3] = ["xyzw", "rgba", "stpq"];

impl<'a> Checker<'a> {
    /// The error for a name that means nothing here.
    pub(super) fn unknown(&self, name: &str, place: Place, complaint: &str) -> String {
        let lacks = keywords::missing_feature(name, &self.language);
        let hint = lacks.and_then(|feature| self.language.require(feature, place, format_args!("'{name}'")).err());
        hint.unwrap_or_else(|| place.error(format_args!("'{name}' {complaint}")))
    }

    pub(super) fn name(&mut self, name: Name<'a>) -> Result<Expression<'a>> {
        match self.shader.symbols.get(name.text) {
            Some(Symbol::Variable(id)) => Ok(self.mention(id)),
            Some(Symbol::Member(id, index)) => {
                let block = self.mention(id);
                Ok(self.member(block, index))
            }
            Some(_) => fail!(name.place, "'{name}' is not a variable"),
            None if name.text.starts_with("gl_") => self.built_in(name).map(|id| self.mention(id)),
            None => Err(self.unknown(name.text, name.place, "is not declared")),
        }
    }

    fn mention(&mut self, id: VariableId) -> Expression<'a> {
        let variable = &mut self.module.variables[id];
        variable.named = true;
        if variable.home != Home::Local {
            self.shader.named.insert(id);
        }
        let kind = variable.initializer.filter(|_| variable.is_const).map_or(Kind::Variable(id), |value| value.kind);
        Expression { ty: variable.ty, precision: variable.qualifiers.precision, kind }
    }

    fn member(&self, base: Expression<'a>, index: u32) -> Expression<'a> {
        let member = &base.ty.structure().expect("only structures have members").members[index as usize];
        let kind = match base.constant() {
            Some(values) => Kind::Constant(fold::part(Constant { ty: base.ty, values }, index)),
            None => Kind::Member(self.keep(base), index),
        };
        Expression { ty: member.ty, precision: member.qualifiers.get().precision, kind }
    }

    pub(super) fn field(&mut self, base: Child<'a>, name: Name<'a>) -> Result<Expression<'a>> {
        let base = self.expression(base)?;
        match base.ty {
            Type::Struct(structure) => {
                let Some(index) = structure.members.iter().position(|member| member.name == name.text) else {
                    fail!(name.place, "'{}' has no member '{name}'", base.ty);
                };
                self.spend(index / 8, name.place)?;
                if let Some(variable) = base.root().filter(|_| structure.name == "gl_PerVertex") {
                    self.check_vertex_member(variable, index, name)?;
                }
                Ok(self.member(base, index as u32))
            }
            Type::Numeric(vector @ Numeric { columns: 1, .. }) => self.swizzle(base, vector, name),
            other => fail!(name.place, "'{other}' has no member '{name}'"),
        }
    }

    fn swizzle(&mut self, base: Expression<'a>, vector: Numeric, name: Name) -> Result<Expression<'a>> {
        if vector.rows == 1 {
            self.language.require(Feature::Pack420, name.place, "a swizzle of a scalar")?;
        }
        let pick = |names: &&str| name.text.chars().map(|letter| names[..vector.rows.into()].find(letter)).collect();
        let Some(picked): Option<Vec<_>> = COMPONENT_NAMES.iter().find_map(pick).filter(|_| name.text.len() <= 4)
        else {
            fail!(name.place, "'{name}' does not select components of a '{}'", base.ty);
        };
        let ty = Type::vector(vector.scalar, picked.len() as u8);
        match base.constant() {
            Some(values) => {
                self.constant(ty, base.precision, &Vec::from_iter(picked.iter().map(|&at| values[at])), name.place)
            }
            None => Ok(Expression {
                ty,
                kind: Kind::Swizzle(self.keep(base), Swizzle::new(picked.iter().map(|&at| at as u8))),
                ..base
            }),
        }
    }

    pub(super) fn index(&mut self, base: Child<'a>, index: Child<'a>, place: Place) -> Result<Expression<'a>> {
        let (base, index) = (self.expression(base)?, self.value(index)?);
        let is_indexed = base.ty.array().is_some() || base.ty.numeric().is_some_and(|numeric| numeric.rows > 1);
        require!(place, is_indexed, "a '{}' cannot be indexed", base.ty);
        require!(
            place,
            [Type::INT, Type::UINT].contains(&index.ty),
            "an index must be an integer, not a '{}'",
            index.ty
        );
        let ty = base.ty.part(0);
        match index.constant().map(|values| values[0].integer()) {
            Some(number) => {
                check_range(base.ty, number, place)?;
                if let Some(values) = base.constant() {
                    return Ok(Expression {
                        ty,
                        kind: Kind::Constant(fold::part(Constant { ty: base.ty, values }, number as u32)),
                        ..base
                    });
                }
            }
            None => self.check_variable_index(&base, place)?,
        }
        Ok(Expression { ty, kind: Kind::Index(self.keep(base), self.keep(index)), ..base })
    }

    fn check_variable_index(&mut self, base: &Expression<'a>, place: Place) -> Result {
        self.spend(base.path().count(), place)?;
        let root = base.root().map(|id| &mut self.module.variables[id]);
        let home = root.as_ref().map(|variable| variable.home);
        let is_built_in = root.as_ref().is_some_and(|variable| variable.name.starts_with("gl_"));
        if let Some(variable) = root.filter(|_| base.ty.holds(Contents::ARRAY | Contents::MATRIX)) {
            variable.needs_memory = true;
        }
        let Some(array) = base.ty.array() else { return Ok(()) };
        // The sizes of these are checked when they are linked.
        let may_wait = self.is_vertex_array(base, array) || home == Some(Home::Interface(Storage::Buffer));
        let is_sized = !matches!(array.length.get(), Length::Implicit(_)) || may_wait;
        require!(place, is_sized, "an array without a size needs a constant index");
        let (language, is_es) = (&self.language, self.language.is_es());
        let is_free = match (base.ty.innermost(), home) {
            // The first versions leave it to the driver, and shaders index samplers in loops.
            (Type::Sampler(_), _) => language.has(Feature::DynamicIndexing) || !language.has(Feature::Glsl130),
            (Type::Image(_), _) => !is_es,
            (Type::Struct(block), Some(Home::Interface(Storage::Uniform))) if block.is_block => {
                language.has(Feature::DynamicIndexing)
            }
            (Type::Struct(block), Some(Home::Interface(Storage::Buffer))) if block.is_block => !is_es,
            (_, Some(Home::Interface(Storage::Output))) if !is_built_in => {
                self.stage != Stage::Fragment || !language.version.at_least(0, 300)
            }
            _ => true,
        };
        require!(
            place,
            is_free,
            "this array of '{}' needs a constant index in {}",
            base.ty.innermost(),
            language.version
        );
        Ok(())
    }

    /// Whether it is the whole of an output that has an element for each vertex.
    fn is_vertex_array(&self, base: &Expression, array: &Array) -> bool {
        let Kind::Variable(id) = base.kind else { return false };
        let variable = &self.module.variables[id];
        let is_patch_block = array.element.block().is_some_and(|block| block.members[0].qualifiers.get().patch);
        variable.is(Storage::Output) && self.is_per_vertex(Storage::Output, &variable.qualifiers) && !is_patch_block
    }

    /// `base.length()`.
    pub(super) fn length(&mut self, base: Child<'a>, place: Place) -> Result<Expression<'a>> {
        self.language.require(Feature::Glsl120, place, "'length()'")?;
        let (effects, base) = (self.effects, self.expression(base)?);
        let computed =
            Expression { ty: Type::INT, precision: Precision::Unspecified, kind: Kind::Length(self.keep(base)) };
        match base.ty {
            Type::Array(array) if array.declared().is_some() => {}
            Type::Array(array) => {
                let is_per_vertex =
                    matches!(base.kind, Kind::Variable(id) if self.awaits_primitive(&self.module.variables[id]));
                let is_known_at_link = !is_per_vertex && self.language.has(Feature::StorageBlocks);
                require!(place, array.length.get() == Length::Runtime || is_known_at_link, "the array has no size yet");
                return Ok(Expression {
                    precision: if self.language.is_es() { Precision::Highp } else { computed.precision },
                    ..computed
                });
            }
            Type::Numeric(Numeric { rows: 2.., .. }) => {
                self.language.require(Feature::VectorLength, place, "the length of a vector or matrix")?
            }
            other => fail!(place, "a '{other}' has no length"),
        }
        if self.effects != effects {
            return Ok(computed);
        }
        self.constant(Type::INT, Precision::Unspecified, &[Value::Int(base.ty.part_count().cast_signed())], place)
    }

    fn awaits_primitive(&self, variable: &Variable) -> bool {
        matches!(variable.home, Home::Interface(storage) if self.is_per_vertex(storage, &variable.qualifiers))
    }

    /// The memory qualifiers of a variable, and of the members on the way to this part of it.
    pub(super) fn memory(&self, part: &Expression) -> Words {
        let own = |part: &Expression| match (part.kind, part.base().and_then(|base| base.ty.structure())) {
            (Kind::Variable(id), _) => self.module.variables[id].qualifiers.memory,
            (Kind::Member(_, index), Some(structure)) => structure.members[index as usize].qualifiers.get().memory,
            _ => 0,
        };
        Words::from_bits_retain(part.path().map(own).fold(0, |all, own| all | own).into())
    }

    fn check_whole(&self, part: &Expression, place: Place) -> Result {
        require!(place, !part.ty.is_unsized(), "an array without a size can only be indexed");
        require!(place, part.ty.block().is_none(), "a block cannot be used whole");
        Ok(())
    }

    pub(super) fn check_readable(&self, part: &Expression, place: Place) -> Result {
        if !matches!(part.ty, Type::Numeric(_)) {
            self.check_whole(part, place)?;
        }
        let is_hidden = self.language.has(Feature::StorageBlocks) && self.memory(part).contains(Words::WRITEONLY);
        require!(place, !is_hidden || part.ty.holds(Contents::IMAGE), "a writeonly variable cannot be read");
        Ok(())
    }

    /// Also notes that it is written.
    pub(super) fn check_writable(&mut self, part: &Expression, place: Place) -> Result {
        let Some(id) = part.root() else { fail!(place, "only a variable that is not constant can be written") };
        let (variable, name) = (&self.module.variables[id], self.module.variables[id].title());
        let is_read_only = variable.is_const
            || variable.is(Storage::Input)
            || variable.is(Storage::Uniform)
            || variable.ty.holds(Contents::OPAQUE);
        require!(place, !is_read_only && !self.memory(part).contains(Words::READONLY), "'{name}' cannot be written");
        self.check_whole(part, place)?;
        for step in part.path() {
            match (step.kind, step.base().and_then(|base| base.ty.array())) {
                (Kind::Swizzle(_, swizzle), _) => {
                    let mask = swizzle.components().iter().fold(0u8, |mask, at| mask | 1 << at);
                    require!(
                        place,
                        mask.count_ones() as usize == swizzle.components().len(),
                        "a component cannot be written twice"
                    );
                }
                (Kind::Index(base, index), Some(array)) if self.is_vertex_array(base, array) => {
                    let is_own =
                        matches!(index.kind, Kind::Variable(id) if self.module.variables[id].name == "gl_InvocationID");
                    require!(place, is_own, "only element gl_InvocationID of '{name}' can be written");
                }
                _ => {}
            }
        }
        require!(
            place,
            !part.ty.array().is_some_and(|array| self.is_vertex_array(part, array)),
            "'{name}' cannot be written whole"
        );
        self.module.variables[id].written = true;
        self.effects += 1;
        Ok(())
    }
}

/// An array without a size grows to hold the element.
fn check_range(ty: Type, index: i64, place: Place) -> Result {
    let end = match ty.array().map(|array| (array, array.length.get())) {
        Some((array, Length::Implicit(used))) => {
            array.length.set(Length::Implicit(used.max(index.clamp(0, i32::MAX.into()) as u32 + 1)));
            i32::MAX.into()
        }
        Some((_, Length::Runtime)) => i32::MAX.into(),
        _ => i64::from(ty.part_count()),
    };
    require!(place, (0..end).contains(&index), "the index {index} is outside a '{ty}'");
    Ok(())
}
