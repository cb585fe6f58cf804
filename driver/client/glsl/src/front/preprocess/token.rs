//! Cuts source text into lines of preprocessing tokens.

use bumpalo::Bump;

use crate::Result;
use crate::front::place::Place;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Identifier,
    Number,
    Punctuator,
    /// A character outside GLSL's set; harmless unless it reaches the parser.
    Stray,
}

#[derive(Clone, Copy, Debug)]
pub struct Token<'a> {
    pub kind: Kind,
    pub text: &'a str,
    pub place: Place,
    pub after_space: bool,
    /// The token names a macro that was being expanded when it was met, so it never expands.
    pub frozen: bool,
}

impl<'a> Token<'a> {
    pub fn number(text: &'a str, place: Place) -> Self {
        Self { kind: Kind::Number, text, place, after_space: true, frozen: false }
    }

    pub fn is(&self, text: &str) -> bool {
        self.text == text
    }
}

const OPERATORS: [&str; 22] = [
    "<<=", ">>=", "##", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||", "^^", "++", "--", "+=", "-=", "*=", "/=", "%=",
    "&=", "|=", "^=",
];

/// Stands for each byte that is not ASCII. Only comments and skipped groups may hold those.
const FOREIGN: char = '\x7f';

/// Gives every line ending as `\n` and removes continuations, noting where each one was.
fn splice(source: &[u8]) -> (String, Vec<usize>) {
    let mut rest = source.strip_prefix(b"\xef\xbb\xbf").unwrap_or(source);
    let (mut text, mut continuations) = (String::with_capacity(rest.len() + 1), Vec::new());
    loop {
        rest = match rest {
            [b'\\', b'\r', b'\n', rest @ ..] | [b'\\', b'\n' | b'\r', rest @ ..] => {
                continuations.push(text.len());
                rest
            }
            [b'\r', b'\n', rest @ ..] | [b'\n', b'\r', rest @ ..] | [b'\r', rest @ ..] => {
                text.push('\n');
                rest
            }
            [byte, rest @ ..] => {
                text.push(if byte.is_ascii() { char::from(*byte) } else { FOREIGN });
                rest
            }
            [] => break,
        };
    }
    text.push('\n');
    (text, continuations)
}

/// The kind and length of the token that starts `text`.
pub fn measure(text: &[u8]) -> (Kind, usize) {
    let is_word = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'_';
    match text {
        [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => {
            let hexadecimal = matches!(text, [b'0', b'x' | b'X', ..]);
            let continues = |pair: &[u8]| match *pair {
                [b'e' | b'E', b'+' | b'-'] => !hexadecimal,
                _ => is_word(pair[1]) || pair[1] == b'.',
            };
            (Kind::Number, 1 + text.windows(2).take_while(|pair| continues(pair)).count())
        }
        [first, ..] if is_word(*first) => (Kind::Identifier, text.iter().take_while(|&&byte| is_word(byte)).count()),
        [first, ..] if b"()[]{}.,;:?~".contains(first) => (Kind::Punctuator, 1),
        [first, ..] if b"+-*/%<>=!&|^#".contains(first) => {
            let operator = OPERATORS.iter().find(|operator| text.starts_with(operator.as_bytes()));
            (Kind::Punctuator, operator.map_or(1, |operator| operator.len()))
        }
        _ => (Kind::Stray, 1),
    }
}

/// Reads the source line by line, without its continuations and comments.
pub struct Lines<'a> {
    text: &'a str,
    position: usize,
    /// Those that are still ahead, last first.
    continuations: Vec<usize>,
    line_start: usize,
    /// Of the text that comes next. `#line` changes them.
    pub source: i32,
    pub line: i32,
}

impl<'a> Lines<'a> {
    pub fn new(arena: &'a Bump, source: &[u8]) -> Self {
        let (text, mut continuations) = splice(source);
        continuations.reverse();
        Self { text: arena.alloc_str(&text), position: 0, continuations, line_start: 0, source: 0, line: 1 }
    }

    fn start_line(&mut self, position: usize) {
        (self.line, self.line_start) = (self.line.wrapping_add(1), self.line_start.max(position));
    }

    pub fn place(&mut self) -> Place {
        while let Some(continuation) = self.continuations.pop_if(|at| *at <= self.position) {
            self.start_line(continuation);
        }
        Place { source: self.source, line: self.line, column: (self.position - self.line_start + 1) as u32 }
    }

    /// Replaces `tokens` with those of the next line that has any. Gives whether there was one.
    pub fn read(&mut self, tokens: &mut Vec<Token<'a>>) -> Result<bool> {
        tokens.clear();
        let mut after_space = true;
        while self.position < self.text.len() {
            let (place, start) = (self.place(), self.position);
            let rest = &self.text[start..];
            match rest.as_bytes() {
                [b'\n', ..] => {
                    self.position += 1;
                    self.start_line(self.position);
                    if !tokens.is_empty() {
                        break;
                    }
                }
                // Applications often count a string's terminator in its length.
                [b' ' | b'\t' | 0x0b | 0x0c | 0, ..] => self.position += 1,
                [b'/', b'/', ..] => self.position += rest.find('\n').unwrap_or(rest.len()),
                [b'/', b'*', ..] => {
                    let length = rest[2..].find("*/").ok_or_else(|| place.error("unterminated comment"))? + 4;
                    rest[..length].match_indices('\n').for_each(|(at, _)| self.start_line(start + at + 1));
                    self.position += length;
                }
                bytes => {
                    let (kind, length) = measure(bytes);
                    tokens.push(Token { kind, text: &rest[..length], place, after_space, frozen: false });
                    self.position += length;
                    after_space = false;
                    continue;
                }
            }
            after_space = true;
        }
        Ok(!tokens.is_empty())
    }
}
