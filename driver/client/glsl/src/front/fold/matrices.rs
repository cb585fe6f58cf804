//! Linear algebra on constants. Matrices are held column by column.

use crate::front::typed::Value;

pub fn sum(terms: impl Iterator<Item = Value>) -> Value {
    terms.reduce(|sum, term| sum + term).expect("a vector has a component")
}

pub fn dot(left: &[Value], right: &[Value]) -> Value {
    sum(left.iter().zip(right).map(|(&left, &right)| left * right))
}

/// `inner` is the columns of `left` and the rows of `right`. A vector is a row on the left, and a column on the right.
pub fn product(left: &[Value], right: &[Value], inner: usize) -> Vec<Value> {
    let rows = left.len() / inner;
    let cell = |column: &[Value], row: usize| sum((0..inner).map(|at| left[at * rows + row] * column[at]));
    right.chunks(inner).flat_map(|column| (0..rows).map(move |row| cell(column, row))).collect()
}

pub fn transpose(matrix: &[Value], rows: usize) -> Vec<Value> {
    (0..rows).flat_map(|row| matrix.iter().skip(row).step_by(rows).copied()).collect()
}

/// The signed determinant of what is left without one column and one row.
fn cofactor(matrix: &[Value], column: usize, row: usize) -> Value {
    let size = matrix.len().isqrt();
    let rest = (0..matrix.len()).filter(|at| at / size != column && at % size != row);
    let minor = determinant(&rest.map(|at| matrix[at]).collect::<Vec<_>>());
    if (column + row).is_multiple_of(2) { minor } else { -minor }
}

pub fn determinant(matrix: &[Value]) -> Value {
    match *matrix {
        [only] => only,
        _ => sum((0..matrix.len().isqrt()).map(|row| matrix[row] * cofactor(matrix, 0, row))),
    }
}

pub fn inverse(matrix: &[Value]) -> Vec<Value> {
    let (size, determinant) = (matrix.len().isqrt(), determinant(matrix));
    (0..matrix.len()).map(|at| cofactor(matrix, at % size, at / size) / determinant).collect()
}
