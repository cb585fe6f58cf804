//! Operators, and implicit conversions.

use super::Checker;
use crate::front::declaration::Precision;
use crate::front::features::Feature;
use crate::front::fold::{self, Constant};
use crate::front::place::{Place, fail, require};
use crate::front::syntax::tree::{Child, Form, Name};
use crate::front::typed::{Binary, Contents, Expression, Kind, Type, Unary, Value};
use crate::{Numeric, Result, Scalar};

pub fn highest_precision(operands: &[Expression]) -> Precision {
    operands.iter().map(|operand| operand.precision).max().unwrap_or_default()
}

/// The operands, if all are constant.
pub fn constants<'a>(operands: &[Expression<'a>]) -> Option<Vec<Constant<'a>>> {
    operands.iter().map(|operand| Some(Constant { ty: operand.ty, values: operand.constant()? })).collect()
}

/// The type of an operation on numbers of one kind, or on any integers for a shift.
fn result_of(operator: Binary, left: Numeric, right: Numeric) -> Option<Numeric> {
    use Binary::*;
    let is_integer = |numeric: Numeric| matches!(numeric.scalar, Scalar::Int | Scalar::Uint);
    let (left_is_scalar, right_is_scalar) = (left.rows == 1, right.rows == 1);
    match operator {
        LogicalAnd | LogicalOr | LogicalXor => (left == Numeric::BOOL && left == right).then_some(left),
        ShiftLeft | ShiftRight => {
            (is_integer(left) && is_integer(right) && (right_is_scalar || left.rows == right.rows)).then_some(left)
        }
        _ if left.scalar != right.scalar || left.scalar == Scalar::Bool => None,
        Less | Greater | LessOrEqual | GreaterOrEqual => (left_is_scalar && right_is_scalar).then_some(Numeric::BOOL),
        And | Or | Xor | Remainder if !is_integer(left) => None,
        Multiply if fold::is_algebraic(left, right) => match left.columns {
            1 => (left.rows == right.rows).then_some(Numeric::vector(left.scalar, right.columns)),
            inner => (inner == right.rows).then_some(Numeric { columns: right.columns, ..left }),
        },
        _ if left_is_scalar => Some(right),
        _ => (right_is_scalar || left == right).then_some(left),
    }
}

impl<'a> Checker<'a> {
    /// An expression whose value is read.
    pub(super) fn value(&mut self, expression: Child<'a>) -> Result<Expression<'a>> {
        let value = self.expression(expression)?;
        self.check_readable(&value, expression.place).map(|()| value)
    }

    pub(super) fn expression(&mut self, expression: Child<'a>) -> Result<Expression<'a>> {
        let place = expression.place;
        self.spend(1, place)?;
        match expression.form {
            Form::Name(text) => self.name(Name { text, place }),
            Form::Literal(value) => {
                self.constant(Type::vector(value.scalar(), 1), Precision::Unspecified, &[value], place)
            }
            Form::Unary(operator, operand) => self.unary(operator, operand, place),
            Form::Step { operator, target, is_postfix } => self.step(operator, target, is_postfix, place),
            Form::Binary(operator, left, right) => self.operation(operator, left, right, place),
            Form::Assign(operator, target, value) => self.assign(operator, target, value, place),
            Form::Conditional(parts) => self.conditional(parts, place),
            Form::Sequence(first, second) => self.sequence(first, second),
            Form::Index(base, Some(index)) => self.index(base, index, place),
            Form::Field(base, text) => self.field(base, Name { text, place }),
            Form::Call(callee, arguments) => self.call(callee, arguments),
            Form::Type(_) | Form::Index(_, None) | Form::List(_) => fail!(place, "a value is needed here"),
        }
    }

    pub(super) fn constant(
        &mut self,
        ty: Type<'a>,
        precision: Precision,
        values: &[Value],
        place: Place,
    ) -> Result<Expression<'a>> {
        self.spend(values.len(), place)?;
        Ok(Expression { ty, precision, kind: Kind::Constant(self.keep_all(values)) })
    }

    pub(super) fn converts(&self, from: Scalar, to: Scalar) -> bool {
        match (from, to) {
            (Scalar::Int, Scalar::Uint) => self.language.has(Feature::SignConversions),
            (Scalar::Int | Scalar::Uint, Scalar::Float) => self.language.has(Feature::Conversions),
            (Scalar::Int | Scalar::Uint | Scalar::Float, Scalar::Double) => true,
            _ => false,
        }
    }

    /// The two kinds of number, if the one type converts implicitly to the other.
    pub(super) fn conversion(&self, from: Type, to: Type) -> Option<(Scalar, Scalar)> {
        let (from, to) = (from.numeric()?, to.numeric()?);
        let fits = (from.columns, from.rows) == (to.columns, to.rows) && self.converts(from.scalar, to.scalar);
        fits.then_some((from.scalar, to.scalar))
    }

    pub(super) fn convert(&mut self, value: Expression<'a>, to: Type<'a>, place: Place) -> Result<Expression<'a>> {
        if value.ty == to {
            return Ok(value);
        }
        require!(place, self.conversion(value.ty, to).is_some(), "a '{}' cannot be converted to a '{to}'", value.ty);
        self.construction(to, &[value], place)
    }

    /// Converts one operand to the other's kind of number, if either can be.
    fn balance(&mut self, operands: &mut [Expression<'a>; 2], place: Place) -> Result {
        for (own, other) in [(0, 1), (1, 0)] {
            if let (Type::Numeric(from), Type::Numeric(Numeric { scalar, .. })) = (operands[own].ty, operands[other].ty)
                && self.converts(from.scalar, scalar)
            {
                operands[own] =
                    self.construction(Type::Numeric(Numeric { scalar, ..from }), &operands[own..=own], place)?;
            }
        }
        Ok(())
    }

    fn unary(&mut self, operator: Unary, operand: Child<'a>, place: Place) -> Result<Expression<'a>> {
        let operand = self.value(operand)?;
        let fits = operand.ty.numeric().is_some_and(|numeric| match operator {
            Unary::Not => numeric == Numeric::BOOL,
            Unary::Complement => matches!(numeric.scalar, Scalar::Int | Scalar::Uint),
            _ => numeric.scalar != Scalar::Bool,
        });
        require!(place, fits, "the operator does not take a '{}'", operand.ty);
        if operator == Unary::Complement {
            self.language.require(Feature::Integers, place, "the operator '~'")?;
        }
        match operand.constant() {
            Some(values) => {
                let values: Vec<_> = values.iter().map(|&value| fold::unary(operator, value)).collect();
                self.constant(operand.ty, operand.precision, &values, place)
            }
            None => Ok(Expression { kind: Kind::Unary(operator, self.keep(operand)), ..operand }),
        }
    }

    fn operation(
        &mut self,
        operator: Binary,
        left: Child<'a>,
        right: Child<'a>,
        place: Place,
    ) -> Result<Expression<'a>> {
        let operands = [self.value(left)?, self.value(right)?];
        self.binary(operator, operands, place)
    }

    pub(super) fn binary(
        &mut self,
        operator: Binary,
        mut operands: [Expression<'a>; 2],
        place: Place,
    ) -> Result<Expression<'a>> {
        let (ty, precision) = self.binary_result(operator, &mut operands, place)?;
        let [left, right] = operands;
        match (left.constant(), right.constant()) {
            (Some(first), Some(second)) => {
                self.spend(first.len(), place)?;
                let values = fold::binary(
                    operator,
                    Constant { ty: left.ty, values: first },
                    Constant { ty: right.ty, values: second },
                );
                self.constant(ty, precision, &values, place)
            }
            _ => Ok(Expression { ty, precision, kind: Kind::Binary(operator, self.keep(left), self.keep(right)) }),
        }
    }

    /// Converts the operands as needed.
    fn binary_result(
        &mut self,
        operator: Binary,
        operands: &mut [Expression<'a>; 2],
        place: Place,
    ) -> Result<(Type<'a>, Precision)> {
        use Binary::*;
        let (written, is_shift) = (operands.map(|operand| operand.ty), matches!(operator, ShiftLeft | ShiftRight));
        if is_shift || matches!(operator, And | Or | Xor | Remainder) {
            self.language.require(Feature::Integers, place, format_args!("the operator '{operator}'"))?;
        }
        if !is_shift {
            self.balance(operands, place)?;
        }
        let [left, right] = operands.map(|operand| operand.ty);
        let result = if matches!(operator, Equal | NotEqual) {
            self.require_whole_arrays(left, place, "comparing arrays")?;
            (left == right && left != Type::Void && !left.holds(Contents::OPAQUE)).then_some(Numeric::BOOL)
        } else {
            left.numeric().zip(right.numeric()).and_then(|(left, right)| result_of(operator, left, right))
        };
        let Some(result) = result else {
            fail!(place, "'{operator}' does not take a '{}' and a '{}'", written[0], written[1])
        };
        let counted = if result.scalar == Scalar::Bool { 0 } else { 2 - usize::from(is_shift) };
        Ok((Type::Numeric(result), highest_precision(&operands[..counted])))
    }

    fn assign(
        &mut self,
        operator: Option<Binary>,
        target: Child<'a>,
        value: Child<'a>,
        place: Place,
    ) -> Result<Expression<'a>> {
        let (target, value) = (self.expression(target)?, self.value(value)?);
        if let Some(operator) = operator {
            return self.update(operator, [target, value], false, place);
        }
        self.check_writable(&target, place)?;
        self.require_whole_arrays(target.ty, place, "assigning an array")?;
        let value = self.convert(value, target.ty, place)?;
        Ok(Expression { kind: Kind::Assign(self.keep(target), self.keep(value)), ..target })
    }

    fn step(&mut self, operator: Binary, target: Child<'a>, is_postfix: bool, place: Place) -> Result<Expression<'a>> {
        let target = self.expression(target)?;
        let scalar = target.ty.numeric().map_or(Scalar::Int, |numeric| numeric.scalar);
        let one = self.constant(Type::vector(scalar, 1), Precision::Unspecified, &[Value::Int(1).to(scalar)], place)?;
        self.update(operator, [target, one], is_postfix, place)
    }

    fn update(
        &mut self,
        operator: Binary,
        mut operands: [Expression<'a>; 2],
        is_postfix: bool,
        place: Place,
    ) -> Result<Expression<'a>> {
        let target = operands[0];
        self.check_readable(&target, place)?;
        self.check_writable(&target, place)?;
        let (ty, precision) = self.binary_result(operator, &mut operands, place)?;
        require!(place, ty == target.ty, "a '{ty}' cannot be assigned to a '{}'", target.ty);
        let kind = Kind::Update { operator, target: self.keep(target), operand: self.keep(operands[1]), is_postfix };
        Ok(Expression { ty, precision, kind })
    }

    fn conditional(&mut self, [condition, first, second]: [Child<'a>; 3], place: Place) -> Result<Expression<'a>> {
        let (condition, mut choices) = (self.condition(condition)?, [self.value(first)?, self.value(second)?]);
        self.balance(&mut choices, place)?;
        let ([first, second], precision) = (choices, highest_precision(&choices));
        require!(
            place,
            first.ty == second.ty && !first.ty.holds(Contents::OPAQUE),
            "'?:' cannot choose between a '{}' and a '{}'",
            first.ty,
            second.ty
        );
        self.require_whole_arrays(first.ty, place, "choosing an array")?;
        let kind = match condition.constant() {
            Some([truth]) if constants(&choices).is_some() => choices[usize::from(!truth.is_true())].kind,
            _ => Kind::Conditional(self.keep([condition, first, second])),
        };
        Ok(Expression { ty: first.ty, precision, kind })
    }

    fn sequence(&mut self, first: Child<'a>, second: Child<'a>) -> Result<Expression<'a>> {
        let (place, first, second) = (second.place, self.expression(first)?, self.value(second)?);
        require!(place, !second.ty.holds(Contents::OPAQUE), "a sequence cannot give a '{}'", second.ty);
        if constants(&[first, second]).is_some() && !self.language.version.at_least(430, 300) {
            return Ok(second);
        }
        Ok(Expression { kind: Kind::Sequence(self.keep(first), self.keep(second)), ..second })
    }
}
