//! Computes constant expressions, rounding after each step as the device would.

mod bits;
mod functions;
mod matrices;

pub use self::functions::call;
use super::typed::{Binary, Type, Unary, Value};
use crate::{Numeric, Scalar};

#[derive(Clone, Copy)]
pub struct Constant<'a> {
    pub ty: Type<'a>,
    pub values: &'a [Value],
}

impl Constant<'_> {
    /// A scalar stands for each component.
    fn at(&self, index: usize) -> Value {
        self.values[if self.values.len() == 1 { 0 } else { index }]
    }
}

pub fn unary(operator: Unary, value: Value) -> Value {
    match operator {
        Unary::Plus => value,
        Unary::Negate => -value,
        Unary::Not => Value::Bool(!value.is_true()),
        Unary::Complement => Value::from_bits(value.scalar(), !value.bits()),
    }
}

/// What GLSL leaves undefined, such as a division by zero, gives some value.
pub fn scalar(operator: Binary, left: Value, right: Value) -> Value {
    let bits = |bits| Value::from_bits(left.scalar(), bits);
    match operator {
        Binary::Add => left + right,
        Binary::Subtract => left - right,
        Binary::Multiply => left * right,
        Binary::Divide => left / right,
        Binary::Remainder => bits(left.integer().checked_rem(right.integer()).unwrap_or(0) as u32),
        Binary::ShiftLeft => bits(left.bits().wrapping_shl(right.bits())),
        Binary::ShiftRight => bits((left.integer() >> (right.bits() % 32)) as u32),
        Binary::And | Binary::LogicalAnd => bits(left.bits() & right.bits()),
        Binary::Or | Binary::LogicalOr => bits(left.bits() | right.bits()),
        Binary::Xor | Binary::LogicalXor => bits(left.bits() ^ right.bits()),
        Binary::Equal => Value::Bool(left == right),
        Binary::NotEqual => Value::Bool(left != right),
        Binary::Less => Value::Bool(left < right),
        Binary::Greater => Value::Bool(left > right),
        Binary::LessOrEqual => Value::Bool(left <= right),
        Binary::GreaterOrEqual => Value::Bool(left >= right),
    }
}

pub fn binary(operator: Binary, left: Constant, right: Constant) -> Vec<Value> {
    match (operator, left.ty, right.ty) {
        (Binary::Equal | Binary::NotEqual, ..) => {
            vec![Value::Bool((left.values == right.values) == (operator == Binary::Equal))]
        }
        (Binary::Multiply, Type::Numeric(first), Type::Numeric(second)) if is_algebraic(first, second) => {
            matrices::product(left.values, right.values, second.rows.into())
        }
        _ => {
            let count = left.values.len().max(right.values.len());
            (0..count).map(|index| scalar(operator, left.at(index), right.at(index))).collect()
        }
    }
}

/// Whether their product is that of linear algebra, and not one of components.
pub fn is_algebraic(left: Numeric, right: Numeric) -> bool {
    left.columns.max(right.columns) > 1 && left.rows.min(right.rows) > 1
}

pub fn construct(ty: Type, arguments: &[Constant]) -> Vec<Value> {
    let values = arguments.iter().flat_map(|argument| argument.values).copied();
    let Type::Numeric(target) = ty else { return values.collect() };
    let (scalar, count) = (target.scalar, target.components() as usize);
    let cells = (0..target.columns).flat_map(|column| (0..target.rows).map(move |row| (column, row)));
    match *arguments {
        [Constant { values: &[value], .. }] if target.columns == 1 => vec![value.to(scalar); count],
        [Constant { values: &[value], .. }] => {
            cells.map(|(column, row)| if column == row { value } else { Value::Int(0) }.to(scalar)).collect()
        }
        [Constant { ty: Type::Numeric(source @ Numeric { columns: 2.., .. }), values }] if target.columns > 1 => {
            let cell = |(column, row)| match column < source.columns && row < source.rows {
                true => values[usize::from(column * source.rows + row)].to(scalar),
                false => identity(scalar, column, row),
            };
            cells.map(cell).collect()
        }
        _ => values.take(count).map(|value| value.to(scalar)).collect(),
    }
}

/// A component of the identity matrix.
pub fn identity(scalar: Scalar, column: u8, row: u8) -> Value {
    Value::Bool(column == row).to(scalar)
}

/// An element, a member, a column or a component.
pub fn part<'a>(whole: Constant<'a>, index: u32) -> &'a [Value] {
    let size = whole.ty.part(index).components() as usize;
    let start = match whole.ty {
        Type::Struct(_) => (0..index).map(|member| whole.ty.part(member).components() as usize).sum(),
        _ => index as usize * size,
    };
    &whole.values[start..start + size]
}
