//! The operators.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Unary {
    Plus,
    Negate,
    Not,
    Complement,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Binary {
    LogicalOr,
    LogicalXor,
    LogicalAnd,
    Or,
    Xor,
    And,
    Equal,
    NotEqual,
    Less,
    Greater,
    LessOrEqual,
    GreaterOrEqual,
    ShiftLeft,
    ShiftRight,
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
}

/// Each operator's spelling, and how tightly it binds. In the order of [`Binary`].
pub const BINARY: [(Binary, &str, u8); 19] = [
    (Binary::LogicalOr, "||", 0),
    (Binary::LogicalXor, "^^", 1),
    (Binary::LogicalAnd, "&&", 2),
    (Binary::Or, "|", 3),
    (Binary::Xor, "^", 4),
    (Binary::And, "&", 5),
    (Binary::Equal, "==", 6),
    (Binary::NotEqual, "!=", 6),
    (Binary::Less, "<", 7),
    (Binary::Greater, ">", 7),
    (Binary::LessOrEqual, "<=", 7),
    (Binary::GreaterOrEqual, ">=", 7),
    (Binary::ShiftLeft, "<<", 8),
    (Binary::ShiftRight, ">>", 8),
    (Binary::Add, "+", 9),
    (Binary::Subtract, "-", 9),
    (Binary::Multiply, "*", 10),
    (Binary::Divide, "/", 10),
    (Binary::Remainder, "%", 10),
];

impl Binary {
    pub fn named(text: &str) -> Option<Self> {
        BINARY.iter().find(|row| row.1 == text).map(|row| row.0)
    }

    pub fn precedence(self) -> u8 {
        BINARY[self as usize].2
    }
}

impl fmt::Display for Binary {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(BINARY[*self as usize].1)
    }
}
