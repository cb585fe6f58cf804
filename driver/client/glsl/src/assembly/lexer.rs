//! Splits a program into tokens, as the parser asks for them. Whatever follows `END` is therefore never read.

use super::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Token<'a> {
    Word(&'a str),
    Number(&'a str),
    /// The two dots of a range.
    Through,
    /// Any other byte.
    Mark(u8),
    Nothing,
}

/// A place in the text. A copy of it looks ahead.
#[derive(Clone, Copy)]
pub struct Lexer<'a> {
    text: &'a [u8],
    pub token: Token<'a>,
    /// Where the token starts, and where it ends.
    pub position: usize,
    end: usize,
}

fn is_in_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$')
}

fn run(text: &[u8], belongs: impl Fn(u8) -> bool) -> usize {
    text.iter().take_while(|&&byte| belongs(byte)).count()
}

fn number_length(text: &[u8]) -> usize {
    let digits_from = |start: usize| start + run(&text[start..], |byte| byte.is_ascii_digit());
    let whole = digits_from(0);
    let mantissa = match text[whole..] {
        [b'.', b'.', ..] => return whole,
        [b'.', ..] => digits_from(whole + 1),
        _ => whole,
    };
    match text[mantissa..] {
        [b'e' | b'E', b'0'..=b'9', ..] | [b'e' | b'E', b'+' | b'-', b'0'..=b'9', ..] => digits_from(mantissa + 2),
        _ => mantissa,
    }
}

impl<'a> Lexer<'a> {
    pub fn new(text: &'a [u8], start: usize) -> Self {
        let mut lexer = Self { text, token: Token::Nothing, position: start, end: start };
        lexer.advance();
        lexer
    }

    pub fn advance(&mut self) {
        let mut rest = self.text[self.end..].trim_ascii_start();
        while rest.starts_with(b"#") {
            rest = rest[run(rest, |byte| !matches!(byte, b'\n' | b'\r'))..].trim_ascii_start();
        }
        let spelled = |length: usize, make: fn(&'a str) -> Token<'a>| {
            (make(std::str::from_utf8(&rest[..length]).unwrap_or_default()), length)
        };
        let (token, length) = match *rest {
            [] => (Token::Nothing, 0),
            [b'.', b'.', ..] => (Token::Through, 2),
            [b'1'..=b'3', b'D', ..] => spelled(run(rest, is_in_word), Token::Word),
            [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => spelled(number_length(rest), Token::Number),
            [first, ..] if is_in_word(first) => spelled(run(rest, is_in_word), Token::Word),
            [mark, ..] => (Token::Mark(mark), 1),
        };
        (self.token, self.position) = (token, self.text.len() - rest.len());
        self.end = self.position + length;
    }

    /// Fails at the present token.
    pub fn fail<T>(&self, message: impl Into<String>) -> Result<T> {
        Err(Error { position: self.position, message: message.into() })
    }

    pub fn expected<T>(&self, what: &str) -> Result<T> {
        match self.token {
            Token::Nothing => self.fail(format!("expected {what}, but the program ends")),
            _ => {
                let shown = &self.text[self.position..self.end.min(self.position + 64)];
                self.fail(format!("expected {what}, not '{}'", shown.escape_ascii()))
            }
        }
    }

    pub fn take(&mut self, token: Token) -> bool {
        let is_there = self.token == token;
        if is_there {
            self.advance();
        }
        is_there
    }

    pub fn take_mark(&mut self, mark: char) -> bool {
        self.take(Token::Mark(mark as u8))
    }

    pub fn mark(&mut self, mark: char) -> Result {
        if self.take_mark(mark) { Ok(()) } else { self.expected(&format!("'{mark}'")) }
    }

    /// Takes a word that `read` finds a meaning for.
    pub fn word<T>(&mut self, what: &str, read: impl FnOnce(&'a str) -> Option<T>) -> Result<T> {
        let meaning = if let Token::Word(word) = self.token { read(word) } else { None };
        let Some(meaning) = meaning else { return self.expected(what) };
        self.advance();
        Ok(meaning)
    }

    /// Takes a dot and one of these names, if they come next. Gives which it was.
    pub fn take_field(&mut self, names: &[&str]) -> Option<usize> {
        let mut ahead = *self;
        let found = ahead.take_mark('.').then(|| names.iter().position(|name| ahead.take(Token::Word(name))))??;
        *self = ahead;
        Some(found)
    }

    pub fn field(&mut self, names: &[&'static str]) -> Result<&'static str> {
        if let Some(found) = self.take_field(names) {
            return Ok(names[found]);
        }
        self.mark('.')?;
        self.expected(&format!("one of {}", names.join(", ")))
    }

    pub fn integer_below(&mut self, limit: u32) -> Result<u32> {
        let digits = match self.token {
            Token::Number(digits) if digits.bytes().all(|byte| byte.is_ascii_digit()) => digits,
            _ => return self.expected("an integer"),
        };
        let Some(value) = digits.parse().ok().filter(|&value| value < limit) else {
            return self.expected(&format!("an integer below {limit}"));
        };
        self.advance();
        Ok(value)
    }

    /// Takes any sign. Gives whether it negates.
    pub fn sign(&mut self) -> bool {
        !self.take_mark('+') && self.take_mark('-')
    }

    pub fn signed_number(&mut self) -> Result<f32> {
        let is_negative = self.sign();
        let value = if let Token::Number(digits) = self.token { digits.parse::<f32>().ok() } else { None };
        let Some(value) = value.map(|value| value.min(f32::MAX)) else { return self.expected("a number") };
        self.advance();
        Ok(if is_negative { -value } else { value })
    }
}
