//! The parser. It needs no symbols: two names in a row can only start a declaration.

mod declarations;
mod expressions;
pub mod keywords;
mod lexer;
mod statements;
pub mod tree;

use bumpalo::Bump;

use self::lexer::{Kind, Lexeme};
use self::tree::{Declaration, Name};
use super::features::Language;
use super::place::{fail, require};
use super::preprocess::Unit;
use crate::Result;

/// How deeply expressions, statements and structures may nest, in proportion to the compiler's stack.
const MAX_DEPTH: u32 = if usize::BITS < 64 { 2_500 } else { 20_000 };

struct Parser<'a, 'u> {
    arena: &'a Bump,
    language: &'u Language,
    lexemes: Vec<Lexeme<'a>>,
    position: usize,
    depth: u32,
}

pub fn parse<'a>(arena: &'a Bump, unit: &Unit<'a>) -> Result<Vec<Declaration<'a>>> {
    let mut parser = Parser { arena, language: &unit.language, lexemes: lexer::lex(unit)?, position: 0, depth: 0 };
    let mut declarations = Vec::new();
    while parser.peek().kind != Kind::End {
        // Only GLSL 4.60 has empty declarations, but many older shaders end a function with a semicolon.
        if !parser.take(";") {
            declarations.push(parser.declaration()?);
        }
    }
    Ok(declarations)
}

impl<'a> Parser<'a, '_> {
    fn ahead(&self, count: usize) -> &Lexeme<'a> {
        &self.lexemes[(self.position + count).min(self.lexemes.len() - 1)]
    }

    fn peek(&self) -> &Lexeme<'a> {
        self.ahead(0)
    }

    fn next(&mut self) -> Lexeme<'a> {
        let lexeme = *self.peek();
        self.position += 1;
        lexeme
    }

    /// Passes this keyword or punctuator, if it comes next.
    fn take(&mut self, text: &str) -> bool {
        let found = self.peek().is(text);
        self.position += usize::from(found);
        found
    }

    fn expect(&mut self, text: &str) -> Result {
        if self.take(text) { Ok(()) } else { self.unexpected(&format!("'{text}'")) }
    }

    #[cold]
    fn unexpected<T>(&self, wanted: &str) -> Result<T> {
        let Lexeme { kind, text, place } = *self.peek();
        // The cause is often a word just before, which only a later version knows.
        for lexeme in self.lexemes[..=self.position.min(self.lexemes.len() - 1)].iter().rev().take(3) {
            if let Some(feature) = keywords::missing_feature(lexeme.text, self.language) {
                self.language.require(feature, lexeme.place, format_args!("'{}'", lexeme.text))?;
            }
        }
        match kind {
            Kind::Reserved => fail!(place, "'{text}' is a reserved word"),
            Kind::End => fail!(place, "expected {wanted}, but the shader ends"),
            _ => fail!(place, "expected {wanted}, but found '{text}'"),
        }
    }

    fn optional_name(&mut self) -> Option<Name<'a>> {
        let Lexeme { text, place, .. } = (self.peek().kind == Kind::Name).then(|| self.next())?;
        Some(Name { text, place })
    }

    fn name(&mut self) -> Result<Name<'a>> {
        self.optional_name().map_or_else(|| self.unexpected("a name"), Ok)
    }

    /// One item or more, with commas between.
    fn list<T: Copy>(&mut self, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<&'a [T]> {
        let mut items = vec![item(self)?];
        while self.take(",") {
            items.push(item(self)?);
        }
        Ok(self.arena.alloc_slice_copy(&items))
    }

    /// Items up to a closing brace.
    fn until_brace<T: Copy>(&mut self, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<&'a [T]> {
        let mut items = Vec::new();
        while !self.take("}") {
            items.push(item(self)?);
        }
        Ok(self.arena.alloc_slice_copy(&items))
    }

    /// Every recursion of the grammar passes through here.
    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        require!(self.peek().place, self.depth < MAX_DEPTH, "the code is nested too deeply");
        self.depth += 1;
        let parsed = parse(self);
        self.depth -= 1;
        parsed
    }
}
