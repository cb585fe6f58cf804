//! Constructors.

use super::Checker;
use super::expressions::{constants, highest_precision};
use crate::front::declaration::Precision;
use crate::front::features::Feature;
use crate::front::fold;
use crate::front::place::{Place, fail, require};
use crate::front::syntax::tree::{Child, Form};
use crate::front::typed::{Contents, Expression, Kind, Length, Type};
use crate::{Numeric, Result, Scalar};

impl<'a> Checker<'a> {
    /// The type that a call constructs, if that is what it does.
    pub(super) fn constructed_type(&mut self, mut callee: Child<'a>) -> Result<Option<Type<'a>>> {
        let (place, mut dimensions) = (callee.place, Vec::new());
        while let Form::Index(base, size) = callee.form {
            dimensions.push(size);
            callee = base;
        }
        let base = match callee.form {
            Form::Type(basic) => Some(basic.into()),
            Form::Name(name) => self.named_type(name),
            _ => None,
        };
        dimensions.reverse();
        base.map(|base| self.with_dimensions(base, self.keep_all(&dimensions), place)).transpose()
    }

    pub(super) fn construct(
        &mut self,
        mut ty: Type<'a>,
        mut arguments: Vec<Expression<'a>>,
        place: Place,
    ) -> Result<Expression<'a>> {
        require!(place, !ty.holds(Contents::OPAQUE), "a '{ty}' cannot be constructed");
        let Some(first) = arguments.first() else { fail!(place, "a '{ty}' cannot be constructed from nothing") };
        if let Type::Numeric(target) = ty {
            self.check_components(target, &arguments, place)?;
            return self.construction(ty, &arguments, place);
        }
        if let Type::Array(array) = ty {
            self.language.require(Feature::Glsl120, place, "an array's constructor")?;
            let length = Length::Declared(array.declared().unwrap_or(arguments.len() as u32));
            ty = self.sized_like(array.element, first.ty).array_of(self.arena, length);
        }
        let (needed, given) = (ty.part_count(), arguments.len());
        require!(place, given == needed as usize, "a '{ty}' is made of {needed} values, not {given}");
        for (index, argument) in (0..).zip(&mut arguments) {
            *argument = self.convert(*argument, ty.part(index), place)?;
        }
        self.construction(ty, &arguments, place)
    }

    fn check_components(&self, target: Numeric, arguments: &[Expression], place: Place) -> Result {
        let (ty, mut given) = (Type::Numeric(target), 0);
        for argument in arguments {
            let Type::Numeric(numeric) = argument.ty else {
                fail!(place, "a '{ty}' cannot be made from a '{}'", argument.ty)
            };
            require!(place, given < target.components(), "a '{ty}' is given too many values");
            given += numeric.components();
            if numeric.columns > 1 && target.columns > 1 {
                require!(place, arguments.len() == 1, "a matrix that is made from a matrix takes nothing else");
                return self.language.require(Feature::MatrixFromMatrix, place, "making a matrix from a matrix");
            }
        }
        require!(place, given == 1 || given >= target.components(), "a '{ty}' is given too few values");
        Ok(())
    }

    /// Of arguments that are known to fit.
    pub(super) fn construction(
        &mut self,
        ty: Type<'a>,
        arguments: &[Expression<'a>],
        place: Place,
    ) -> Result<Expression<'a>> {
        let has_precision = ty.innermost().numeric().is_some_and(|numeric| numeric.scalar != Scalar::Bool);
        let precision = if has_precision { highest_precision(arguments) } else { Precision::Unspecified };
        match constants(arguments) {
            Some(constants) => {
                self.spend(ty.components() as usize, place)?;
                Ok(Expression { ty, precision, kind: Kind::Constant(self.keep_all(&fold::construct(ty, &constants))) })
            }
            None => Ok(Expression { ty, precision, kind: Kind::Construct(self.keep_all(arguments)) }),
        }
    }
}
