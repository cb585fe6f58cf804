//! Parses statements.

use super::Parser;
use super::lexer::{Kind, Lexeme};
use super::tree::{Child, Condition, Statement, Variables};
use crate::Result;

impl<'a> Parser<'a, '_> {
    /// The statements between braces.
    pub(super) fn compound(&mut self) -> Result<&'a [Statement<'a>]> {
        self.expect("{")?;
        self.until_brace(|parser| parser.nested(Self::statement))
    }

    fn inner(&mut self) -> Result<&'a Statement<'a>> {
        Ok(self.arena.alloc(self.nested(Self::statement)?))
    }

    fn statement(&mut self) -> Result<Statement<'a>> {
        let Lexeme { kind, text, place } = *self.peek();
        if self.peek().is("{") {
            return self.compound().map(Statement::Compound);
        }
        if kind != Kind::Keyword || self.starts_declaration() || text == "unsigned" {
            return self.simple_statement();
        }
        self.position += 1;
        let (statement, end) = match text {
            "if" => {
                let (condition, then) = (self.parenthesized()?, self.inner()?);
                let otherwise = if self.take("else") { Some(self.inner()?) } else { None };
                return Ok(Statement::If(condition, then, otherwise));
            }
            "switch" => return Ok(Statement::Switch(self.parenthesized()?, self.compound()?)),
            "for" | "while" => return self.loop_statement(text == "for"),
            "do" => {
                let body = self.inner()?;
                self.expect("while")?;
                (Statement::DoWhile(body, self.parenthesized()?), ";")
            }
            "case" => (Statement::Label(place, Some(self.expression()?)), ":"),
            "default" => (Statement::Label(place, None), ":"),
            "break" => (Statement::Break(place), ";"),
            "continue" => (Statement::Continue(place), ";"),
            "discard" => (Statement::Discard(place), ";"),
            "return" => (Statement::Return(place, self.expression_before(";")?), ";"),
            _ => {
                self.position -= 1;
                return self.unexpected("a statement");
            }
        };
        self.expect(end).map(|()| statement)
    }

    fn simple_statement(&mut self) -> Result<Statement<'a>> {
        if self.starts_declaration() {
            return self.declaration().map(Statement::Declaration);
        }
        let statement = self.expression_before(";")?.map_or(Statement::Empty, Statement::Expression);
        self.expect(";").map(|()| statement)
    }

    fn expression_before(&mut self, end: &str) -> Result<Option<Child<'a>>> {
        if self.peek().is(end) { Ok(None) } else { self.expression().map(Some) }
    }

    fn parenthesized(&mut self) -> Result<Child<'a>> {
        self.expect("(")?;
        let inner = self.expression()?;
        self.expect(")").map(|()| inner)
    }

    fn loop_statement(&mut self, is_for: bool) -> Result<Statement<'a>> {
        self.expect("(")?;
        let (mut start, mut step) = (Statement::Empty, None);
        if is_for {
            start = self.simple_statement()?;
        }
        let condition = if is_for && self.peek().is(";") { None } else { Some(self.condition()?) };
        if is_for {
            self.expect(";")?;
            step = self.expression_before(")")?;
        }
        self.expect(")")?;
        Ok(Statement::For { start: self.arena.alloc(start), condition, step, body: self.inner()? })
    }

    fn condition(&mut self) -> Result<Condition<'a>> {
        if !self.starts_declaration() {
            return self.expression().map(Condition::Expression);
        }
        let (qualifiers, ty, declarator) = (self.qualifiers()?, self.specifier()?, self.declarator()?);
        if declarator.initializer.is_none() {
            return self.unexpected("'='");
        }
        let declarators = self.arena.alloc([declarator]);
        Ok(Condition::Declaration(self.arena.alloc(Variables { qualifiers, ty, declarators })))
    }

    fn starts_declaration(&self) -> bool {
        let first = self.peek();
        let mut ahead = match (first.kind, first.text) {
            (Kind::Qualifier(_), _) | (Kind::Keyword, "struct" | "precision" | "layout" | "subroutine" | "void") => {
                return true;
            }
            (Kind::Keyword, "unsigned") => 2,
            (Kind::Name | Kind::Type(_), _) => 1,
            _ => return false,
        };
        let mut depth = 0;
        while self.ahead(ahead).kind != Kind::End && (depth > 0 || self.ahead(ahead).is("[")) {
            depth += i32::from(self.ahead(ahead).is("[")) - i32::from(self.ahead(ahead).is("]"));
            ahead += 1;
        }
        match first.kind {
            Kind::Name => self.ahead(ahead).kind == Kind::Name,
            _ => !self.ahead(ahead).is("("),
        }
    }
}
