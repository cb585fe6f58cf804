//! Cuts source text into lines of preprocessing tokens.

use std::fmt;
use std::rc::Rc;

use crate::Result;

/// A position as the info log shows it: source string number and line.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Place {
    pub source: i64,
    pub line: i64,
}

impl Place {
    pub fn error(self, message: impl fmt::Display) -> String {
        self.report("ERROR", message)
    }

    pub fn report(self, severity: &str, message: impl fmt::Display) -> String {
        format!("{severity}: {}:{}: {message}\n", self.source, self.line)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Identifier,
    Number,
    Punctuator,
    /// A character outside GLSL's set; harmless unless it reaches the parser.
    Stray,
    /// A whole directive that is passed on to glslang.
    Directive,
}

#[derive(Clone, Debug)]
pub struct Token {
    pub kind: Kind,
    pub text: Rc<str>,
    pub place: Place,
    pub after_space: bool,
    /// The token names a macro that was being expanded when it was met, so it never expands.
    pub frozen: bool,
}

impl Token {
    pub fn new(kind: Kind, text: &str, place: Place) -> Self {
        Self { kind, text: text.into(), place, after_space: true, frozen: false }
    }

    pub fn is(&self, text: &str) -> bool {
        *self.text == *text
    }
}

/// The tokens of one line, after continuations and comments are removed.
pub struct Line {
    pub tokens: Vec<Token>,
    /// The number of the line that follows.
    pub next: i64,
}

const OPERATORS: [&str; 22] = [
    "<<=", ">>=", "##", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||", "^^", "++", "--", "+=", "-=", "*=", "/=", "%=",
    "&=", "|=", "^=",
];

/// Gives every line ending as `\n` and removes continuations, noting where each one was.
fn splice(source: &[u8]) -> (Vec<u8>, Vec<usize>) {
    let mut rest = source.strip_prefix(b"\xef\xbb\xbf").unwrap_or(source);
    let (mut text, mut continuations) = (Vec::with_capacity(rest.len() + 1), Vec::new());
    loop {
        rest = match rest {
            [b'\\', b'\r', b'\n', rest @ ..] | [b'\\', b'\n' | b'\r', rest @ ..] => {
                continuations.push(text.len());
                rest
            }
            [b'\r', b'\n', rest @ ..] | [b'\n', b'\r', rest @ ..] => {
                text.push(b'\n');
                rest
            }
            [byte, rest @ ..] => {
                text.push(if *byte == b'\r' { b'\n' } else { *byte });
                rest
            }
            [] => break,
        };
    }
    text.push(b'\n');
    (text, continuations)
}

/// The kind and length of the token that starts `text`.
fn measure(text: &[u8]) -> (Kind, usize) {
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

pub fn lines(source: &[u8]) -> Result<Vec<Line>> {
    let (text, continuations) = splice(source);
    let (mut lines, mut tokens) = (Vec::new(), Vec::new());
    let (mut position, mut newlines, mut after_space) = (0, 0, true);
    while position < text.len() {
        let line = 1 + newlines + continuations.partition_point(|&at| at <= position) as i64;
        let place = Place { source: 0, line };
        let rest = &text[position..];
        let space = match rest {
            [b'\n', ..] => {
                lines.push(Line { tokens: std::mem::take(&mut tokens), next: line + 1 });
                1
            }
            // Applications often count a string's terminator in its length.
            [b' ' | b'\t' | 0x0b | 0x0c | 0, ..] => 1,
            [b'/', b'/', ..] => rest.iter().take_while(|&&byte| byte != b'\n').count(),
            [b'/', b'*', comment @ ..] => {
                4 + comment
                    .windows(2)
                    .position(|end| end == b"*/")
                    .ok_or_else(|| place.error("unterminated comment"))?
            }
            _ => 0,
        };
        newlines += rest[..space].iter().filter(|&&byte| byte == b'\n').count() as i64;
        position += space;
        if space == 0 {
            let (kind, length) = measure(rest);
            tokens.push(Token { after_space, ..Token::new(kind, &String::from_utf8_lossy(&rest[..length]), place) });
            position += length;
        }
        after_space = space != 0;
    }
    Ok(lines)
}

/// The tokens of a line of text that the compiler itself supplies.
pub fn tokens(text: &str, place: Place) -> Vec<Token> {
    let lines = lines(text.as_bytes()).unwrap_or_default();
    lines.into_iter().flat_map(|line| line.tokens).map(|token| Token { place, ..token }).collect()
}
