//! Declarations of variables: their initialisers, and their redeclarations.

use super::Checker;
use super::layouts::Id;
use super::qualifiers::Declared;
use super::scopes::Symbol;
use crate::Result;
use crate::front::declaration::{Precision, Qualifiers, Storage};
use crate::front::features::Feature;
use crate::front::place::{Place, fail, require};
use crate::front::syntax::tree::{self, Base, Child, Declarator, Form, Name, Variables, Words};
use crate::front::typed::{Contents, Expression, Home, Kind, Length, Statement, Type, Variable, VariableId};

impl<'a> Checker<'a> {
    pub(super) fn variables(&mut self, declaration: &Variables<'a>, code: &mut Vec<Statement<'a>>) -> Result {
        let (declared, base) = (self.qualifiers(&declaration.qualifiers)?, self.base_type(&declaration.ty)?);
        if declaration.declarators.is_empty() {
            return self.empty_declaration(&declared, base, &declaration.ty);
        }
        for declarator in declaration.declarators {
            let ty = self.declared_type(base, &declaration.ty, declarator)?;
            if declarator.name.text.starts_with("gl_") && self.is_global() {
                self.redeclare_built_in(&declared, ty, declarator)?;
            } else if !self.resize(&declared, ty, declarator, code)? {
                self.variable(&declared, ty, declarator, code)?;
            }
        }
        Ok(())
    }

    fn empty_declaration(
        &mut self,
        declared: &Declared<'a>,
        base: Type<'a>,
        specifier: &tree::Specifier<'a>,
    ) -> Result {
        let ty = self.with_dimensions(base, specifier.dimensions, specifier.place)?;
        require!(specifier.place, !self.language.is_es() || !ty.is_unsized(), "the array needs a size");
        require!(specifier.place, !declared.has(Words::BUFFER), "'buffer' needs a block with a name");
        if declared.has(Words::PRECISION) || matches!(specifier.base, Base::Struct(..)) {
            self.precision(declared, ty)?;
        }
        // This is how a shader says where the next counter goes.
        if base == Type::Counter && declared.layout[Id::Binding].is_some() {
            self.place_counters(&mut declared.resolve(Precision::Highp), 0, declared.place)?;
        }
        Ok(())
    }

    fn variable(
        &mut self,
        declared: &Declared<'a>,
        mut ty: Type<'a>,
        declarator: &Declarator<'a>,
        code: &mut Vec<Statement<'a>>,
    ) -> Result {
        let Name { text: name, place } = declarator.name;
        let effects = self.effects;
        let initializer = declarator.initializer.map(|initializer| self.initializer(ty, initializer)).transpose()?;
        if let Some(initializer) = initializer {
            self.require_whole_arrays(ty, place, "initialising an array")?;
            ty = initializer.ty;
        }
        let (home, qualifiers) = match self.storage(declared)? {
            Some(storage) => {
                (Home::Interface(storage), self.interface_variable(storage, declared, ty, declarator.name)?)
            }
            None => (if self.is_global() { Home::Global } else { Home::Local }, self.plain_variable(declared, ty)?),
        };
        let mut variable = Variable::new(name, ty, home, qualifiers, place);
        (variable.initializer, variable.has_effects) = (initializer, self.effects != effects);
        variable.is_const = declared.has(Words::CONST);
        self.check_initializer(&variable)?;
        self.check_sizes(&variable)?;
        let id = match home {
            Home::Local if variable.is_const && initializer.is_some_and(|value| value.constant().is_some()) => {
                self.add_variable(variable)
            }
            Home::Local => {
                variable.initializer = None;
                // A later case may jump over the declaration. A name for a value would have the value's precision.
                variable.needs_memory = self.is_among_cases()
                    || initializer
                        .is_some_and(|value| value.precision.is_relaxed() && !qualifiers.precision.is_relaxed());
                let id = self.add_variable(variable);
                code.push(Statement::Declare(id, initializer));
                id
            }
            _ => self.add_global((None, name), variable)?,
        };
        self.declare(declarator.name, Symbol::Variable(id))
    }

    pub(super) fn add_variable(&mut self, variable: Variable<'a>) -> VariableId {
        self.module.variables.push(variable);
        self.module.variables.len() - 1
    }

    fn plain_variable(&self, declared: &Declared, ty: Type) -> Result<Qualifiers> {
        declared.allow(Words::CONST | Words::PRECISION | Words::PRECISE, &[], "this variable")?;
        require!(declared.place, !ty.holds(Contents::OPAQUE), "a '{ty}' can only be a uniform or a parameter");
        Ok(Qualifiers { precision: self.precision(declared, ty)?, ..Qualifiers::default() })
    }

    fn check_initializer(&self, variable: &Variable) -> Result {
        let Variable { name, place, .. } = *variable;
        let Some(initializer) = variable.initializer else {
            require!(place, !variable.is_const, "the constant '{name}' needs a value");
            return Ok(());
        };
        let must_be_constant = match variable.home {
            Home::Local => variable.is_const && !self.language.has(Feature::Pack420),
            Home::Global => variable.is_const || self.language.is_es(),
            Home::Interface(Storage::Uniform) => {
                self.language.require(Feature::UniformInitializers, place, "initialising a uniform")?;
                true
            }
            Home::Interface(_) => fail!(place, "'{name}' cannot be initialised"),
        };
        require!(
            place,
            !must_be_constant || initializer.constant().is_some(),
            "the value of '{name}' must be constant"
        );
        Ok(())
    }

    /// Desktop GLSL lets use decide an array's outermost size.
    pub(super) fn check_sizes(&self, variable: &Variable) -> Result {
        let Some(array) = variable.ty.array() else { return Ok(()) };
        let is_per_vertex =
            matches!(variable.home, Home::Interface(storage) if self.is_per_vertex(storage, &variable.qualifiers));
        let may_wait = array.declared().is_some() || is_per_vertex || !self.language.is_es();
        require!(variable.place, may_wait && !array.element.is_unsized(), "the array '{}' needs a size", variable.name);
        Ok(())
    }

    /// Gives a size to an array that this scope has declared without one. Says whether there was such an array.
    fn resize(
        &mut self,
        declared: &Declared<'a>,
        mut ty: Type<'a>,
        declarator: &Declarator<'a>,
        code: &mut Vec<Statement<'a>>,
    ) -> Result<bool> {
        let name = declarator.name;
        let Some(Symbol::Variable(id)) = self.shader.symbols.get_in_innermost(name.text) else { return Ok(false) };
        let (storage, earlier) = (self.storage(declared)?, &self.module.variables[id]);
        let same_home = match earlier.home {
            Home::Interface(own) => storage == Some(own),
            _ => storage.is_none(),
        };
        let is_open = earlier.ty.array().is_some_and(|array| array.declared().is_none());
        if !is_open || !same_home || declared.has(Words::CONST) {
            return Ok(false);
        }
        let (earlier, qualifiers) = (earlier.ty, earlier.qualifiers);
        if let Some(initializer) = declarator.initializer {
            let value = self.initializer(ty, initializer)?;
            self.require_whole_arrays(ty, name.place, "initialising an array")?;
            self.initialize_later(id, value, code)?;
            ty = value.ty;
        }
        give_size(earlier, ty, name)?;
        storage.map_or(Ok(()), |storage| self.note_per_vertex(storage, &qualifiers, earlier, name)).map(|()| true)
    }

    fn initialize_later(&mut self, id: VariableId, value: Expression<'a>, code: &mut Vec<Statement<'a>>) -> Result {
        let variable = &mut self.module.variables[id];
        if variable.home != Home::Local {
            variable.initializer = Some(value);
            return self.check_initializer(&self.module.variables[id]);
        }
        variable.written = true;
        let target = Expression { kind: Kind::Variable(id), ..value };
        code.push(Statement::Evaluate(Expression { kind: Kind::Assign(self.keep(target), self.keep(value)), ..value }));
        Ok(())
    }

    /// Converts to `ty`, which may leave its sizes to the initialiser.
    fn initializer(&mut self, ty: Type<'a>, initializer: Child<'a>) -> Result<Expression<'a>> {
        let place = initializer.place;
        let Form::List(list) = initializer.form else {
            let value = self.value(initializer)?;
            return self.convert(value, self.sized_like(ty, value.ty), place);
        };
        let is_open = ty.array().is_some_and(|array| array.declared().is_none());
        let has_parts = matches!(ty, Type::Array(_) | Type::Struct(_)) || ty.part_count() > 1;
        require!(
            place,
            has_parts && (is_open || list.len() == ty.part_count() as usize),
            "the list does not fit a '{ty}'"
        );
        let parts =
            (0..).zip(list).map(|(index, part)| self.initializer(ty.part(index), part)).collect::<Result<Vec<_>>>()?;
        self.construct(ty, parts, place)
    }

    /// `invariant name;` and `precise name;`.
    pub(super) fn requalify(&mut self, qualifiers: &tree::Qualifiers<'a>, names: &[Name<'a>]) -> Result {
        let declared = self.qualifiers(qualifiers)?;
        if matches!(names, [only] if self.named_type(only.text).is_some()) {
            return Ok(());
        }
        declared.allow(Words::INVARIANT | Words::PRECISE, &[], "a variable that is already declared")?;
        for &name in names {
            let (id, member) = match self.shader.symbols.get_in_innermost(name.text) {
                Some(Symbol::Variable(id)) => (id, None),
                Some(Symbol::Member(id, member)) => (id, Some(member)),
                _ if name.text.starts_with("gl_") && self.is_global() => (self.built_in(name)?, None),
                _ => fail!(name.place, "'{name}' is not a variable of this scope"),
            };
            let variable = &self.module.variables[id];
            let is_used = if variable.home == Home::Local { variable.named } else { self.shader.named.contains(&id) };
            require!(name.place, !is_used || member.is_some(), "'{name}' is qualified after it is used");
            if declared.has(Words::INVARIANT) {
                self.check_invariance(variable.home, name)?;
                match member.zip(variable.ty.block()) {
                    Some((index, block)) => {
                        block.members[index as usize].qualifiers.update(|own| Qualifiers { invariant: true, ..own })
                    }
                    None => self.module.variables[id].qualifiers.invariant = true,
                }
            }
        }
        Ok(())
    }

    /// GLSL 1.10 and ES 1.00 can only index arrays.
    pub(super) fn require_whole_arrays(&self, ty: Type, place: Place, what: &str) -> Result {
        let counts = if self.language.is_es() { ty.holds(Contents::ARRAY) } else { ty.array().is_some() };
        if counts { self.language.require(Feature::Glsl120, place, what) } else { Ok(()) }
    }
}

/// Makes `earlier` as long as its redeclaration says, if that is an array with a size.
pub fn give_size<'a>(earlier: Type<'a>, later: Type<'a>, name: Name) -> Result {
    let (Type::Array(own), Type::Array(other)) = (earlier, later) else {
        require!(name.place, earlier == later, "'{name}' is redeclared with another type");
        return Ok(());
    };
    require!(name.place, own.element == other.element, "'{name}' is redeclared with another type");
    match (own.length.get(), other.declared()) {
        (Length::Implicit(used), Some(size)) => {
            require!(
                name.place,
                used <= size,
                "element {} of '{name}' has been used, so it cannot have {size}",
                used - 1
            );
            own.length.set(Length::Declared(size));
        }
        (_, Some(size)) => require!(name.place, size == own.count(), "'{name}' is redeclared with another size"),
        (_, None) => {}
    }
    Ok(())
}
