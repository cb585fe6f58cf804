//! The notation of the table of functions.
//!
//! A signature is `result: parameter ...`, where `>` marks an `out` parameter and `&` an `inout` one. A type is a
//! keyword, or one of these letters, which stand for each size in turn.
//!
//! | Letter | Type |
//! |---|---|
//! | `t`, `T`, `V` | Of the row's kind of number: a scalar; a scalar or vector; a vector |
//! | `F`, `I`, `U`, `B` | As large as `T` or `V`, and of floats, integers, unsigned integers or bools |
//! | `M`, `S`, `W` | A matrix; a square one; the transpose of `M` |
//! | `C`, `R` | A column of `M`; a row |

use super::{Form, Operation, Overload};
use crate::front::syntax::keywords;
use crate::front::typed::{Direction, Type};
use crate::{Basic, Numeric, Scalar};

fn words(signature: &str) -> impl Iterator<Item = (&str, Direction)> {
    signature.split([':', ' ']).filter(|word| !word.is_empty()).map(|word| match word.split_at(1) {
        (">", ty) => (ty, Direction::Out),
        ("&", ty) => (ty, Direction::InOut),
        _ => (word, Direction::In),
    })
}

/// None is `void`.
fn instantiate(word: &str, shape: Numeric) -> Option<Basic> {
    let Numeric { scalar, columns, rows } = shape;
    Some(Basic::Numeric(match word {
        "t" => Numeric::vector(scalar, 1),
        "T" | "V" | "C" => Numeric::vector(scalar, rows),
        "R" => Numeric::vector(scalar, columns),
        "F" => Numeric::vector(Scalar::Float, rows),
        "I" => Numeric::vector(Scalar::Int, rows),
        "U" => Numeric::vector(Scalar::Uint, rows),
        "B" => Numeric::vector(Scalar::Bool, rows),
        "M" | "S" => shape,
        "W" => Numeric { scalar, columns: rows, rows: columns },
        _ => return keywords::type_named(word),
    }))
}

/// Adds each form that the signature stands for, unless it is there already.
pub fn expand(signature: &str, scalar: Scalar, operation: Operation, overloads: &mut Vec<Overload>) {
    let mentions = |letter| words(signature).any(|(word, _)| word == letter);
    let (is_square, is_matrix) = (mentions("S"), mentions("S") || mentions("M"));
    for rows in if is_matrix || mentions("V") { 2..=4 } else { 1..=4 } {
        let columns = match (is_matrix, is_square) {
            (false, _) => 1..=1,
            (_, true) => rows..=rows,
            _ => 2..=4,
        };
        for shape in columns.map(|columns| Numeric { scalar, columns, rows }) {
            let mut types = words(signature).map(|(word, direction)| (instantiate(word, shape), direction));
            let result = types.next().and_then(|(result, _)| result).map_or(Type::Void, Type::from);
            let parameters = types.filter_map(|(basic, direction)| Some((Form::One(basic?), direction))).collect();
            if overloads.iter().all(|other| other.parameters != parameters) {
                overloads.push(Overload { result, parameters, operation });
            }
        }
    }
}
