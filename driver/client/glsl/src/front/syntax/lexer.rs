//! From preprocessing tokens to the parser's: tells keywords from names, and reads numbers.

use super::keywords;
use super::tree::Words;
use crate::front::features::{Feature, Language};
use crate::front::place::{Place, fail, require};
use crate::front::preprocess::Unit;
use crate::front::preprocess::token::{self, Token};
use crate::front::typed::Value;
use crate::{Basic, Result};

const MAX_NAME_LENGTH: usize = 1024;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Name,
    Keyword,
    Reserved,
    Qualifier(Words),
    Type(Basic),
    Literal(Value),
    Punctuator,
    End,
}

#[derive(Clone, Copy)]
pub struct Lexeme<'a> {
    pub kind: Kind,
    pub text: &'a str,
    pub place: Place,
}

impl Lexeme<'_> {
    /// Whether it is this keyword or punctuator.
    pub fn is(&self, text: &str) -> bool {
        matches!(self.kind, Kind::Keyword | Kind::Punctuator) && self.text == text
    }
}

/// The last one is [`Kind::End`].
pub fn lex<'a>(unit: &Unit<'a>) -> Result<Vec<Lexeme<'a>>> {
    let mut lexemes = Vec::with_capacity(unit.tokens.len() + 1);
    for token in &unit.tokens {
        lexemes.push(Lexeme { kind: kind(token, &unit.language)?, text: token.text, place: token.place });
    }
    lexemes.push(Lexeme { kind: Kind::End, text: "", place: unit.end });
    Ok(lexemes)
}

fn kind(&Token { kind, text, place, .. }: &Token, language: &Language) -> Result<Kind> {
    require!(place, text.len() <= MAX_NAME_LENGTH, "a name or number is longer than {MAX_NAME_LENGTH} characters");
    Ok(match kind {
        token::Kind::Identifier if text == "true" || text == "false" => Kind::Literal(Value::Bool(text == "true")),
        token::Kind::Identifier => keywords::classify(text, language),
        token::Kind::Number => Kind::Literal(number(text, place, language)?),
        token::Kind::Punctuator if !text.starts_with('#') => Kind::Punctuator,
        _ => fail!(place, "unexpected character '{}'", text.escape_debug()),
    })
}

fn number(text: &str, place: Place, language: &Language) -> Result<Value> {
    let hexadecimal = text.strip_prefix("0x").or(text.strip_prefix("0X"));
    let value = match hexadecimal {
        None if text.contains(['.', 'e', 'E']) => real(text, place, language)?,
        None => integer(text, if text.starts_with('0') { 8 } else { 10 }, place, language)?,
        Some(digits) => integer(digits, 16, place, language)?,
    };
    value.ok_or_else(|| place.error(format_args!("'{text}' is not a number")))
}

fn real(text: &str, place: Place, language: &Language) -> Result<Option<Value>> {
    if let Some(digits) = text.strip_suffix("lf").or(text.strip_suffix("LF")) {
        language.require(Feature::Doubles, place, "the suffix 'lf'")?;
        return Ok(digits.parse().ok().map(Value::Double));
    }
    let digits = text.strip_suffix(['f', 'F']);
    // GLSL 1.10 lacks the suffix too, but old shaders have it and every driver lets it pass.
    if digits.is_some() && language.is_es() {
        language.require(Feature::Glsl130, place, "the suffix 'f'")?;
    }
    Ok(digits.unwrap_or(text).parse().ok().map(Value::Float))
}

fn integer(text: &str, radix: u32, place: Place, language: &Language) -> Result<Option<Value>> {
    let unsigned = text.strip_suffix(['u', 'U']);
    if unsigned.is_some() {
        language.require(Feature::Integers, place, "the suffix 'u'")?;
    }
    let digits = unsigned.unwrap_or(text);
    if digits.is_empty() || !digits.chars().all(|digit| digit.is_digit(radix)) {
        return Ok(None);
    }
    let value = u64::from_str_radix(digits, radix).unwrap_or(u64::MAX);
    require!(place, value <= u32::MAX.into() || !language.has(Feature::Glsl130), "an integer has more than 32 bits");
    Ok(Some(if unsigned.is_some() { Value::Uint(value as u32) } else { Value::Int(value as i32) }))
}
