//! The integer expressions of `#if` and `#line`.

use super::token::{Kind, Token};
use crate::Result;
use crate::front::place::Place;

const MAX_DEPTH: usize = 500;

/// Binary operators, loosest first.
const PRECEDENCE: [&[&str]; 10] = [
    &["||"],
    &["&&"],
    &["|"],
    &["^"],
    &["&"],
    &["==", "!="],
    &["<", ">", "<=", ">="],
    &["<<", ">>"],
    &["+", "-"],
    &["*", "/", "%"],
];

fn integer(text: &str) -> Option<i64> {
    let digits = text.trim_end_matches(['u', 'U']);
    let value = match digits.as_bytes() {
        [b'0', b'x' | b'X', ..] => u64::from_str_radix(&digits[2..], 16),
        [b'0', ..] => u64::from_str_radix(digits, 8),
        _ => digits.parse(),
    };
    value.ok().map(u64::cast_signed)
}

pub struct Expressions<'a> {
    tokens: &'a [Token<'a>],
    place: Place,
    /// ES refuses an undefined name, where desktop GLSL reads it as 0.
    names_are_errors: bool,
}

impl<'a> Expressions<'a> {
    pub fn new(tokens: &'a [Token<'a>], place: Place, names_are_errors: bool) -> Self {
        Self { tokens, place, names_are_errors }
    }

    pub fn is_empty(&self) -> bool {
        self.tokens.is_empty()
    }

    pub fn next(&mut self) -> Result<i64> {
        self.binary(0, true, 0)
    }

    /// The value of the one expression that is left.
    pub fn last(mut self) -> Result<i64> {
        let value = self.next()?;
        match self.tokens.first() {
            None => Ok(value),
            Some(token) => Err(self.place.error(format_args!("unexpected '{}' after the expression", token.text))),
        }
    }

    /// `live` is false on the side of `&&` or `||` that is not evaluated.
    fn binary(&mut self, loosest: usize, live: bool, depth: usize) -> Result<i64> {
        let mut left = self.unary(live, depth)?;
        while let Some(operator) = self.tokens.first().map(|token| token.text)
            && let Some(level) = PRECEDENCE.iter().position(|operators| operators.contains(&operator))
            && level >= loosest
        {
            self.tokens = &self.tokens[1..];
            let decided = (operator == "||" && left != 0) || (operator == "&&" && left == 0);
            let right = self.binary(level + 1, live && !decided, depth + 1)?;
            left = match operator {
                "||" => (left != 0 || right != 0).into(),
                "&&" => (left != 0 && right != 0).into(),
                "|" => left | right,
                "^" => left ^ right,
                "&" => left & right,
                "==" => (left == right).into(),
                "!=" => (left != right).into(),
                "<" => (left < right).into(),
                ">" => (left > right).into(),
                "<=" => (left <= right).into(),
                ">=" => (left >= right).into(),
                "<<" => left.wrapping_shl(right as u32),
                ">>" => left.wrapping_shr(right as u32),
                "+" => left.wrapping_add(right),
                "-" => left.wrapping_sub(right),
                "*" => left.wrapping_mul(right),
                _ if right == 0 && live => return Err(self.place.error("division by zero")),
                _ if right == 0 => 0,
                "/" => left.wrapping_div(right),
                _ => left.wrapping_rem(right),
            };
        }
        Ok(left)
    }

    fn unary(&mut self, live: bool, depth: usize) -> Result<i64> {
        let place = self.place;
        if depth > MAX_DEPTH {
            return Err(place.error("the expression is nested too deeply"));
        }
        let token = self.tokens.split_off_first().ok_or_else(|| place.error("an expression is missing"))?;
        let unexpected = || place.error(format_args!("unexpected '{}' in a preprocessor expression", token.text));
        match (token.kind, token.text) {
            (Kind::Number, text) => integer(text).ok_or_else(unexpected),
            (Kind::Identifier, name) if live && self.names_are_errors => {
                Err(place.error(format_args!("'{name}' is not a defined macro")))
            }
            (Kind::Identifier, _) => Ok(0),
            (_, "+") => self.unary(live, depth + 1),
            (_, "-") => Ok(self.unary(live, depth + 1)?.wrapping_neg()),
            (_, "~") => Ok(!self.unary(live, depth + 1)?),
            (_, "!") => Ok((self.unary(live, depth + 1)? == 0).into()),
            (_, "(") => {
                let value = self.binary(0, live, depth + 1)?;
                let close = self.tokens.split_off_first().filter(|token| token.is(")"));
                close.map(|_| value).ok_or_else(|| place.error("')' is missing"))
            }
            _ => Err(unexpected()),
        }
    }
}
