//! Calls, and the choice among overloads.

use super::Checker;
use super::scopes::Symbol;
use crate::front::features::Feature;
use crate::front::place::{Place, fail, require};
use crate::front::syntax::tree::{Child, Form, Name, Words};
use crate::front::typed::{Callee, Contents, Direction, Expression, Home, Kind, Parameter, Target, Type};
use crate::{Result, Scalar};

/// How an argument reaches its parameter.
#[derive(Clone, Copy, PartialEq)]
enum Fit {
    Exact,
    FloatToDouble,
    IntegerToFloat,
    IntegerToDouble,
    IntegerToUnsigned,
}

impl Fit {
    fn is_better_than(self, other: Self) -> bool {
        match self {
            Self::Exact => other != self,
            Self::FloatToDouble => other != self && other != Self::Exact,
            _ => (self, other) == (Self::IntegerToFloat, Self::IntegerToDouble),
        }
    }
}

fn spell(name: Name, arguments: &[Expression]) -> String {
    let types: Vec<_> = arguments.iter().take(16).map(|argument| argument.ty.to_string()).collect();
    format!("{name}({})", types.join(", "))
}

impl<'a> Checker<'a> {
    pub(super) fn call(&mut self, callee: Child<'a>, written: &[Child<'a>]) -> Result<Expression<'a>> {
        let place = callee.place;
        if let Form::Field(base, method) = callee.form {
            require!(place, method == "length" && written.is_empty(), "the only method is 'length()'");
            return self.length(base, place);
        }
        if let Some(ty) = self.constructed_type(callee)? {
            let arguments = written.iter().map(|argument| self.value(argument)).collect::<Result<_>>()?;
            return self.construct(ty, arguments, place);
        }
        let mut arguments = written.iter().map(|argument| self.expression(argument)).collect::<Result<Vec<_>>>()?;
        let callee = match callee.form {
            Form::Name(text) if !self.hides_functions(text) => self.overload(Name { text, place }, &arguments)?,
            _ => self.subroutine(callee, &arguments)?,
        };
        for ((argument, parameter), written) in arguments.iter_mut().zip(callee.signature.parameters).zip(written) {
            self.pass(argument, parameter, callee.target, written.place)?;
        }
        let caller = self.shader.body.map(|body| &mut self.module.functions[body.function]);
        match (callee.target, caller) {
            (Target::BuiltIn(operation), _) => return self.built_in_call(callee, operation, &arguments, place),
            (Target::Function(id), Some(caller)) => caller.callees.push(id),
            (_, Some(caller)) => caller.dispatches.push(callee.signature.name),
            (_, None) => {}
        }
        self.effects += 1;
        let kind = Kind::Call(self.keep(callee), self.keep_all(&arguments));
        Ok(Expression { ty: callee.signature.result, precision: callee.signature.precision, kind })
    }

    fn hides_functions(&self, name: &'a str) -> bool {
        let Some(Symbol::Variable(id) | Symbol::Member(id, _)) = self.shader.symbols.get(name) else { return false };
        let (variable, version) = (&self.module.variables[id], self.language.version);
        // Shader packs call `texture` beside a sampler of that name, and NVIDIA's driver lets them.
        let is_tolerated = !version.is_es() && variable.home != Home::Local && matches!(variable.ty, Type::Sampler(_));
        variable.ty.holds(Contents::SUBROUTINE) || (version.number != 110 && !is_tolerated)
    }

    fn subroutine(&mut self, written: Child<'a>, arguments: &[Expression<'a>]) -> Result<Callee<'a>> {
        let (uniform, place) = (self.expression(written)?, written.place);
        let Type::Subroutine(&signature) = uniform.ty else { fail!(place, "a '{}' cannot be called", uniform.ty) };
        let (callee, name) = (
            Callee { signature, target: Target::Subroutine(self.keep(uniform)) },
            Name { text: signature.name, place },
        );
        require!(
            place,
            self.fits(&callee, arguments).is_some(),
            "the subroutine does not suit '{}'",
            spell(name, arguments)
        );
        Ok(callee)
    }

    /// The shader's own functions come first. Before GLSL 1.30 they hide the built-in ones of their name.
    fn overload(&mut self, name: Name<'a>, arguments: &[Expression<'a>]) -> Result<Callee<'a>> {
        let own = self.shader.functions.get(name.text).into_iter().flatten();
        let own: Vec<_> = own
            .map(|&id| Callee { signature: self.module.functions[id].signature, target: Target::Function(id) })
            .collect();
        self.spend(own.len() * (1 + arguments.len()), name.place)?;
        let is_exact = |callee: &&Callee<'a>| {
            callee.signature.parameters.iter().map(|it| it.ty).eq(arguments.iter().map(|it| it.ty))
        };
        if let Some(&callee) = own.iter().find(is_exact) {
            return Ok(callee);
        }
        let is_hidden = !own.is_empty() && !self.language.version.at_least(130, 100);
        let first = arguments.first().map(|first| first.ty);
        let built_in = if is_hidden { &[] } else { self.shader.built_in_functions.overloads(name.text, first) };
        if let Some(&callee) = built_in.iter().find(is_exact) {
            return Ok(callee);
        }
        for (candidates, is_ranked) in [(&own[..], self.language.has(Feature::RankedOverloads)), (built_in, true)] {
            if let Some(callee) = self.best(candidates, arguments, is_ranked, name)? {
                return Ok(callee);
            }
        }
        if own.is_empty() && !self.shader.built_in_functions.exists(name.text) {
            let complaint = format!("is not a function of this {} shader in {}", self.stage, self.language.version);
            return Err(self.unknown(name.text, name.place, &complaint));
        }
        fail!(name.place, "no function suits '{}'", spell(name, arguments))
    }

    fn best(
        &self,
        candidates: &[Callee<'a>],
        arguments: &[Expression<'a>],
        is_ranked: bool,
        name: Name,
    ) -> Result<Option<Callee<'a>>> {
        let suited: Vec<_> =
            candidates.iter().filter_map(|callee| Some((*callee, self.fits(callee, arguments)?))).collect();
        let any_better =
            |left: &[Fit], right: &[Fit]| left.iter().zip(right).any(|(left, &right)| left.is_better_than(right));
        let beats = |left: usize, right: usize| {
            let (left, right) = (&suited[left].1, &suited[right].1);
            is_ranked && any_better(left, right) && !any_better(right, left)
        };
        let Some(best) = (0..suited.len()).reduce(|best, next| if beats(next, best) { next } else { best }) else {
            return Ok(None);
        };
        let is_clear = (0..suited.len()).all(|other| other == best || beats(best, other));
        require!(name.place, is_clear, "several functions suit '{}'", spell(name, arguments));
        Ok(Some(suited[best].0))
    }

    fn fits(&self, callee: &Callee<'a>, arguments: &[Expression<'a>]) -> Option<Vec<Fit>> {
        let fit = |(parameter, argument): (&Parameter<'a>, &Expression<'a>)| {
            let conversion = match parameter.direction {
                _ if parameter.ty == argument.ty => return Some(Fit::Exact),
                Direction::In => self.conversion(argument.ty, parameter.ty),
                Direction::Out => self.conversion(parameter.ty, argument.ty),
                Direction::InOut => None,
            };
            Some(match conversion? {
                (Scalar::Float, _) => Fit::FloatToDouble,
                (_, Scalar::Float) => Fit::IntegerToFloat,
                (_, Scalar::Double) => Fit::IntegerToDouble,
                _ => Fit::IntegerToUnsigned,
            })
        };
        let parameters = Some(callee.signature.parameters).filter(|parameters| parameters.len() == arguments.len())?;
        parameters.iter().zip(arguments).map(fit).collect()
    }

    fn pass(
        &mut self,
        argument: &mut Expression<'a>,
        parameter: &Parameter<'a>,
        target: Target,
        place: Place,
    ) -> Result {
        if parameter.direction != Direction::Out {
            self.check_readable(argument, place)?;
        }
        if parameter.direction != Direction::In {
            return self.check_writable(argument, place);
        }
        if argument.ty.holds(Contents::IMAGE) && !matches!(target, Target::BuiltIn(_)) {
            let lost = self.memory(argument) - Words::RESTRICT - Words::from_bits_retain(parameter.memory.into());
            require!(place, lost.is_empty(), "the parameter must be '{lost}' too");
        }
        *argument = self.convert(*argument, parameter.ty, place)?;
        Ok(())
    }
}
