//! Parses expressions.

use super::lexer::{Kind, Lexeme};
use super::tree::{Child, Expression, Form};
use super::{MAX_DEPTH, Parser};
use crate::Result;
use crate::front::features::Feature;
use crate::front::place::{Place, require};
use crate::front::typed::{Binary, Unary};

impl<'a> Parser<'a, '_> {
    fn node(&self, place: Place, form: Form<'a>) -> Result<Child<'a>> {
        let highest = |children: &[Child]| children.iter().map(|child| child.height).max().unwrap_or(0);
        let height = 1 + match form {
            Form::Name(_) | Form::Type(_) | Form::Literal(_) => 0,
            Form::Unary(_, only) | Form::Step { target: only, .. } | Form::Field(only, _) | Form::Index(only, None) => {
                only.height
            }
            Form::Binary(_, left, right)
            | Form::Assign(_, left, right)
            | Form::Sequence(left, right)
            | Form::Index(left, Some(right)) => highest(&[left, right]),
            Form::Conditional(parts) => highest(&parts),
            Form::Call(callee, arguments) => highest(arguments).max(callee.height),
            Form::List(parts) => highest(parts),
        };
        require!(place, height <= MAX_DEPTH, "an expression is nested too deeply");
        Ok(self.arena.alloc(Expression { place, form, height }))
    }

    fn punctuator(&self) -> &'a str {
        let next = self.peek();
        if next.kind == Kind::Punctuator { next.text } else { "" }
    }

    pub(super) fn expression(&mut self) -> Result<Child<'a>> {
        let mut left = self.assignment()?;
        while self.peek().is(",") {
            let (place, right) = (self.next().place, self.assignment()?);
            left = self.node(place, Form::Sequence(left, right))?;
        }
        Ok(left)
    }

    pub(super) fn initializer(&mut self) -> Result<Child<'a>> {
        let place = self.peek().place;
        if !self.take("{") {
            return self.assignment();
        }
        self.language.require(Feature::Pack420, place, "an initialiser list")?;
        let mut parts = vec![self.nested(Self::initializer)?];
        while self.take(",") && !self.peek().is("}") {
            parts.push(self.nested(Self::initializer)?);
        }
        self.expect("}")?;
        self.node(place, Form::List(self.arena.alloc_slice_copy(&parts)))
    }

    pub(super) fn assignment(&mut self) -> Result<Child<'a>> {
        let target = self.conditional()?;
        // Comparisons have been taken already, so what ends in `=` here assigns.
        let Some(operator) = self.punctuator().strip_suffix('=') else { return Ok(target) };
        let (place, value) = (self.next().place, self.nested(Self::assignment)?);
        self.node(place, Form::Assign(Binary::named(operator), target, value))
    }

    pub(super) fn conditional(&mut self) -> Result<Child<'a>> {
        let condition = self.binary(0)?;
        if !self.peek().is("?") {
            return Ok(condition);
        }
        let (place, first) = (self.next().place, self.nested(Self::expression)?);
        self.expect(":")?;
        let second = self.nested(Self::assignment)?;
        self.node(place, Form::Conditional([condition, first, second]))
    }

    fn binary(&mut self, loosest: u8) -> Result<Child<'a>> {
        let mut left = self.unary()?;
        while let Some(operator) = Binary::named(self.punctuator()).filter(|operator| operator.precedence() >= loosest)
        {
            let (place, right) = (self.next().place, self.nested(|parser| parser.binary(operator.precedence() + 1))?);
            left = self.node(place, Form::Binary(operator, left, right))?;
        }
        Ok(left)
    }

    fn unary(&mut self) -> Result<Child<'a>> {
        let form: fn(Child<'a>) -> Form<'a> = match self.punctuator() {
            "+" => |operand| Form::Unary(Unary::Plus, operand),
            "-" => |operand| Form::Unary(Unary::Negate, operand),
            "!" => |operand| Form::Unary(Unary::Not, operand),
            "~" => |operand| Form::Unary(Unary::Complement, operand),
            "++" => |target| Form::Step { operator: Binary::Add, target, is_postfix: false },
            "--" => |target| Form::Step { operator: Binary::Subtract, target, is_postfix: false },
            _ => return self.primary().and_then(|base| self.postfix(base)),
        };
        let (place, operand) = (self.next().place, self.nested(Self::unary)?);
        self.node(place, form(operand))
    }

    fn primary(&mut self) -> Result<Child<'a>> {
        let Lexeme { kind, text, place } = *self.peek();
        if let Some(basic) = self.basic_type() {
            return self.node(place, Form::Type(basic));
        }
        let form = match kind {
            Kind::Name => Form::Name(text),
            Kind::Literal(value) => Form::Literal(value),
            _ if self.take("(") => {
                let inner = self.nested(Self::expression)?;
                return self.expect(")").map(|()| inner);
            }
            _ => return self.unexpected("an expression"),
        };
        self.position += 1;
        self.node(place, form)
    }

    fn postfix(&mut self, mut base: Child<'a>) -> Result<Child<'a>> {
        while let text @ ("[" | "(" | "." | "++" | "--") = self.punctuator() {
            let place = self.next().place;
            base = match text {
                "[" => {
                    let index = if self.peek().is("]") { None } else { Some(self.nested(Self::expression)?) };
                    self.expect("]")?;
                    self.node(place, Form::Index(base, index))?
                }
                "(" => {
                    let arguments = self.arguments()?;
                    self.node(base.place, Form::Call(base, arguments))?
                }
                "." => {
                    let field = self.name()?;
                    self.node(field.place, Form::Field(base, field.text))?
                }
                _ => {
                    let operator = if text == "++" { Binary::Add } else { Binary::Subtract };
                    self.node(place, Form::Step { operator, target: base, is_postfix: true })?
                }
            };
        }
        Ok(base)
    }

    fn arguments(&mut self) -> Result<&'a [Child<'a>]> {
        let is_empty = self.take("void") || self.peek().is(")");
        let arguments = if is_empty { &[] } else { self.list(|parser| parser.nested(Self::assignment))? };
        self.expect(")").map(|()| arguments)
    }
}
