//! Declarations and definitions of functions, and subroutine types.

use super::Checker;
use super::layouts::Id;
use super::qualifiers::Declared;
use super::scopes::{Symbol, check_name};
use super::statements::Body;
use crate::Result;
use crate::front::declaration::Qualifiers;
use crate::front::features::Feature;
use crate::front::place::{fail, require};
use crate::front::syntax::tree::{self, Base, Name, Variables, Words};
use crate::front::typed::{
    Contents, Definition, Direction, Function, FunctionId, Home, Parameter, Signature, Type, Variable,
};

impl<'a> Checker<'a> {
    pub(super) fn function(&mut self, function: &tree::Function<'a>) -> Result {
        let (name, declared) = (function.name, self.qualifiers(&function.qualifiers)?);
        let may_be_local = self.language.version.number == 110 && function.body.is_none();
        require!(
            name.place,
            self.is_global() || may_be_local,
            "the function '{name}' cannot be declared inside another"
        );
        let layouts = if declared.subroutine.is_some() { &[Id::Index][..] } else { &[] };
        Declared { subroutine: None, ..declared }.allow(Words::PRECISION | Words::PRECISE, layouts, "a function")?;
        let signature = self.signature(function, &declared)?;
        if let Some([]) = declared.subroutine {
            require!(name.place, function.body.is_none(), "the subroutine type '{name}' cannot have a body");
            return self.subroutine_type(signature, name);
        }
        self.check_against_built_ins(&signature, name)?;
        let id = self.declare_function(signature, name, function.body.is_some())?;
        if let Some(types) = declared.subroutine {
            require!(name.place, function.body.is_some(), "the subroutine '{name}' needs a body");
            self.add_subroutine(id, types, &declared)?;
        }
        match function.body {
            Some(body) => self.define(id, signature, function, body),
            None => Ok(()),
        }
    }

    fn signature(&mut self, function: &tree::Function<'a>, declared: &Declared) -> Result<Signature<'a>> {
        let (name, place) = (function.name, function.name.place);
        let defines_type = matches!(function.result.base, Base::Struct(..));
        require!(
            place,
            !defines_type || !self.language.version.at_least(0, 300),
            "a function's result cannot define a structure"
        );
        let result = self.specified_type(&function.result)?;
        require!(
            place,
            !result.is_unsized() && !result.holds(Contents::OPAQUE),
            "a function cannot return a '{result}'"
        );
        self.require_whole_arrays(result, place, "returning an array")?;
        let parameters =
            function.parameters.iter().map(|parameter| self.parameter(parameter)).collect::<Result<Vec<_>>>()?;
        require!(
            place,
            name.text != "main" || (result == Type::Void && parameters.is_empty()),
            "'main' must be 'void main()'"
        );
        Ok(Signature {
            name: name.text,
            result,
            precision: self.precision(declared, result)?,
            parameters: self.keep_all(&parameters),
        })
    }

    fn parameter(&mut self, parameter: &Variables<'a>) -> Result<Parameter<'a>> {
        let (declared, specifier) = (self.qualifiers(&parameter.qualifiers)?, &parameter.ty);
        let place = specifier.place;
        require!(
            place,
            !matches!(specifier.base, Base::Struct(..)) || !self.language.is_es(),
            "a parameter cannot define a structure"
        );
        let ty = self.specified_type(specifier)?;
        let ty = self.with_dimensions(
            ty,
            parameter.declarators.first().map_or(&[], |declarator| declarator.dimensions),
            place,
        )?;
        require!(
            place,
            ty != Type::Void && !ty.is_unsized() && !ty.holds(Contents::SUBROUTINE),
            "a parameter cannot be a '{ty}'"
        );
        let memory = if ty.holds(Contents::IMAGE) { Words::MEMORY } else { Words::empty() };
        declared.allow(
            Words::CONST | Words::DIRECTION | Words::PRECISION | Words::PRECISE | memory,
            &[],
            "a parameter",
        )?;
        let direction = match declared.words & Words::DIRECTION {
            Words::OUT => Direction::Out,
            words if Words::IN.contains(words) => Direction::In,
            _ => Direction::InOut,
        };
        if direction != Direction::In {
            require!(place, !ty.holds(Contents::OPAQUE), "a '{ty}' cannot be an output of a function");
            if ty.array().is_some() && !self.language.is_es() {
                self.language.require(Feature::Glsl120, place, "an array as an output of a function")?;
            }
        }
        let (is_const, precision) = (declared.has(Words::CONST), self.precision(&declared, ty)?);
        Ok(Parameter { ty, direction, is_const, precision, memory: declared.memory() })
    }

    /// Desktop GLSL lets a shader replace built-in functions. ES 1.00 lets it only overload them, and later ES neither.
    fn check_against_built_ins(&mut self, signature: &Signature<'a>, name: Name<'a>) -> Result {
        let (version, built_ins) = (self.language.version, &mut self.shader.built_in_functions);
        if version.at_least(0, 300) {
            require!(
                name.place,
                !built_ins.exists(name.text),
                "the built-in function '{name}' cannot be declared again"
            );
        } else if version.is_es() {
            let overloads = built_ins.overloads(name.text, signature.parameters.first().map(|first| first.ty));
            let is_new = overloads.iter().all(|overload| !overload.signature.has_parameters_of(signature));
            require!(name.place, is_new, "the built-in function '{name}' cannot be replaced");
        }
        Ok(())
    }

    fn declare_function(&mut self, signature: Signature<'a>, name: Name<'a>, has_body: bool) -> Result<FunctionId> {
        // GLSL 1.10 keeps the names of functions apart from those of variables.
        match self.shader.symbols.get_in_innermost(name.text) {
            None | Some(Symbol::Variable(_)) if self.language.version.number == 110 => check_name(name)?,
            Some(Symbol::Function) => {}
            _ => self.declare(name, Symbol::Function)?,
        }
        self.spend(self.functions.get(name.text).map_or(0, Vec::len) * (1 + signature.parameters.len()), name.place)?;
        let (overloads, functions) = (self.functions.entry(name.text).or_default(), &mut self.module.functions);
        let earlier = overloads.iter().copied().find(|&id| functions[id].signature.has_parameters_of(&signature));
        let id = earlier.unwrap_or_else(|| {
            let (callees, dispatches, subroutine_types) = Default::default();
            functions.push(Function {
                signature,
                place: name.place,
                definition: None,
                callees,
                dispatches,
                subroutine_types,
                index: None,
            });
            overloads.push(functions.len() - 1);
            functions.len() - 1
        });
        let known = functions[id].signature;
        require!(
            name.place,
            (known.result, known.precision) == (signature.result, signature.precision),
            "'{name}' is redeclared with another result"
        );
        require!(
            name.place,
            known.parameters == signature.parameters,
            "'{name}' is redeclared with other qualifiers on its parameters"
        );
        require!(name.place, !has_body || functions[id].definition.is_none(), "'{name}' is defined twice");
        let is_subroutine = |&id: &FunctionId| !functions[id].subroutine_types.is_empty();
        require!(
            name.place,
            overloads.len() == 1 || !overloads.iter().any(is_subroutine),
            "the subroutine '{name}' cannot be overloaded"
        );
        let is_repeated = !has_body && !self.shader.prototypes.insert(id);
        require!(name.place, !is_repeated || self.language.version.at_least(110, 300), "'{name}' is declared twice");
        let visible = self.shader.functions.entry(name.text).or_default();
        visible.extend(Some(id).filter(|id| !visible.contains(id)));
        Ok(id)
    }

    fn define(
        &mut self,
        id: FunctionId,
        signature: Signature<'a>,
        function: &tree::Function<'a>,
        body: &[tree::Statement<'a>],
    ) -> Result {
        self.shader.body = Some(Body::new(id, signature));
        let definition = self.scoped(|checker| {
            let mut parameters = Vec::new();
            for (&Parameter { ty, is_const, precision, memory, .. }, written) in
                signature.parameters.iter().zip(function.parameters)
            {
                let name = written.declarators.first().map(|declarator| declarator.name);
                require!(written.ty.place, name.is_some() || checker.language.is_es(), "the parameter needs a name");
                let qualifiers = Qualifiers { precision, memory, ..Qualifiers::default() };
                let variable =
                    Variable::new(name.map_or("", |name| name.text), ty, Home::Local, qualifiers, written.ty.place);
                let variable = checker.add_variable(Variable { is_const, ..variable });
                name.map_or(Ok(()), |name| checker.declare(name, Symbol::Variable(variable)))?;
                parameters.push(variable);
            }
            // Only in ES 1.00 is the body a scope within that of the parameters.
            let body = match checker.language.version.at_least(110, 300) {
                true => checker.statements(body)?,
                false => checker.scoped(|checker| checker.statements(body))?,
            };
            Ok(Definition { parameters: checker.keep_all(&parameters), body })
        })?;
        let (has_return, name) = (self.shader.body.take().is_some_and(|body| body.has_return), function.name);
        require!(name.place, has_return || signature.result == Type::Void, "'{name}' returns no value");
        self.module.functions[id].definition = Some(definition);
        Ok(())
    }

    fn subroutine_type(&mut self, signature: Signature<'a>, name: Name<'a>) -> Result {
        let kept = self.keep(signature);
        let known = *self.subroutine_types.entry(name.text).or_insert(kept);
        self.declare(name, Symbol::Type(Type::Subroutine(known)))?;
        require!(
            name.place,
            is_compatible(known, kept),
            "two shaders declare the subroutine type '{name}' differently"
        );
        Ok(())
    }

    fn add_subroutine(&mut self, id: FunctionId, types: &[Name<'a>], declared: &Declared) -> Result {
        let Signature { name, .. } = self.module.functions[id].signature;
        require!(declared.place, self.functions[name].len() == 1, "the subroutine '{name}' cannot be overloaded");
        self.require_for(declared, Id::Index, Feature::UniformLocations)?;
        let (index, most) = (declared.layout[Id::Index], self.limits.subroutines);
        require!(declared.place, index < Some(most), "a subroutine's index must be below {most}");
        for ty in types {
            let Some(Type::Subroutine(wanted)) = self.named_type(ty.text) else {
                fail!(ty.place, "'{ty}' is not a subroutine type")
            };
            require!(
                ty.place,
                is_compatible(wanted, &self.module.functions[id].signature),
                "'{name}' does not match '{ty}'"
            );
            self.spend(wanted.parameters.len(), ty.place)?;
        }
        let function = &mut self.module.functions[id];
        (function.subroutine_types, function.index) = (types.iter().map(|ty| ty.text).collect(), index);
        Ok(())
    }
}

fn is_compatible<'a>(left: &Signature<'a>, right: &Signature<'a>) -> bool {
    let passing = |parameter: &Parameter<'a>| (parameter.ty, parameter.direction);
    left.result == right.result && left.parameters.iter().map(passing).eq(right.parameters.iter().map(passing))
}
