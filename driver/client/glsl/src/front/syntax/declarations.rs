//! Parses declarations.

use super::Parser;
use super::lexer::{Kind, Lexeme};
use super::tree::*;
use crate::front::features::Feature;
use crate::{Basic, Numeric, Result};

impl<'a> Parser<'a, '_> {
    pub(super) fn declaration(&mut self) -> Result<Declaration<'a>> {
        if self.take("precision") {
            return self.default_precision();
        }
        let qualifiers = self.qualifiers()?;
        let is_qualified = !qualifiers.list.is_empty();
        let second = if is_qualified && self.peek().kind == Kind::Name { self.ahead(1).text } else { "" };
        let declaration = match second {
            _ if is_qualified && self.peek().is(";") => Declaration::Qualifiers(qualifiers, &[]),
            ";" | "," => Declaration::Qualifiers(qualifiers, self.list(Self::name)?),
            "{" => {
                let (name, members) = (self.name()?, self.members()?);
                let instance = if self.peek().is(";") { None } else { Some(self.plain_declarator()?) };
                Declaration::Block(self.arena.alloc(Block { qualifiers, name, members, instance }))
            }
            _ => {
                let ty = self.specifier()?;
                if self.peek().kind == Kind::Name && self.ahead(1).is("(") {
                    return self.function(qualifiers, ty);
                }
                // The grammar lets the first declarator be missing.
                let declarators = if self.peek().is(";") {
                    &[]
                } else {
                    self.take(",");
                    self.list(Self::declarator)?
                };
                Declaration::Variables(self.arena.alloc(Variables { qualifiers, ty, declarators }))
            }
        };
        self.expect(";").map(|()| declaration)
    }

    fn default_precision(&mut self) -> Result<Declaration<'a>> {
        match self.peek().kind {
            Kind::Qualifier(word) if Words::PRECISION.contains(word) => {
                self.position += 1;
                let ty = self.arena.alloc(self.specifier()?);
                self.expect(";").map(|()| Declaration::Precision(word, ty))
            }
            _ => self.unexpected("a precision"),
        }
    }

    pub(super) fn qualifiers(&mut self) -> Result<Qualifiers<'a>> {
        let (place, mut list) = (self.peek().place, Vec::new());
        loop {
            if let Kind::Qualifier(word) = self.peek().kind {
                self.position += 1;
                list.push(Qualifier::Word(word));
            } else if self.take("layout") {
                self.expect("(")?;
                list.push(Qualifier::Layout(self.list(Self::layout_item)?));
                self.expect(")")?;
            } else if self.take("subroutine") {
                let mut types = &[][..];
                if self.take("(") {
                    types = self.list(Self::name)?;
                    self.expect(")")?;
                }
                list.push(Qualifier::Subroutine(types));
            } else {
                return Ok(Qualifiers { place, list: self.arena.alloc_slice_copy(&list) });
            }
        }
    }

    fn layout_item(&mut self) -> Result<(Name<'a>, Option<Child<'a>>)> {
        // `shared` may be a keyword, and `packed` a reserved word.
        if !matches!(self.peek().kind, Kind::Name | Kind::Qualifier(_) | Kind::Reserved) {
            return self.unexpected("a layout qualifier");
        }
        let Lexeme { text, place, .. } = self.next();
        let value = if self.take("=") { Some(self.conditional()?) } else { None };
        Ok((Name { text, place }, value))
    }

    pub(super) fn basic_type(&mut self) -> Option<Basic> {
        let (basic, length) = match self.peek().kind {
            Kind::Type(basic) => (basic, 1),
            _ if self.peek().is("unsigned") && self.ahead(1).text == "int" => (Basic::Numeric(Numeric::UINT), 2),
            _ => return None,
        };
        self.position += length;
        Some(basic)
    }

    pub(super) fn specifier(&mut self) -> Result<Specifier<'a>> {
        let place = self.peek().place;
        let base = if let Some(basic) = self.basic_type() {
            Base::Basic(basic)
        } else if let Some(name) = self.optional_name() {
            Base::Named(name.text)
        } else if self.take("void") {
            Base::Void
        } else if self.take("struct") {
            Base::Struct(self.optional_name(), self.nested(Self::members)?)
        } else {
            return self.unexpected("a type");
        };
        let dimensions = self.dimensions()?;
        // ES 1.00 has this form, although it has no arrays as values.
        if !dimensions.is_empty() && !self.language.is_es() {
            self.language.require(Feature::Glsl120, place, "a size after a type")?;
        }
        Ok(Specifier { place, base, dimensions })
    }

    fn members(&mut self) -> Result<&'a [Variables<'a>]> {
        self.expect("{")?;
        if self.peek().is("}") {
            return self.unexpected("a member");
        }
        self.until_brace(|parser| {
            let (qualifiers, ty) = (parser.qualifiers()?, parser.specifier()?);
            let declarators = parser.list(Self::plain_declarator)?;
            parser.expect(";").map(|()| Variables { qualifiers, ty, declarators })
        })
    }

    fn dimensions(&mut self) -> Result<Dimensions<'a>> {
        let mut sizes = Vec::new();
        while self.take("[") {
            sizes.push(if self.peek().is("]") { None } else { Some(self.conditional()?) });
            self.expect("]")?;
        }
        Ok(self.arena.alloc_slice_copy(&sizes))
    }

    fn plain_declarator(&mut self) -> Result<Declarator<'a>> {
        Ok(Declarator { name: self.name()?, dimensions: self.dimensions()?, initializer: None })
    }

    pub(super) fn declarator(&mut self) -> Result<Declarator<'a>> {
        let plain = self.plain_declarator()?;
        let initializer = if self.take("=") { Some(self.initializer()?) } else { None };
        Ok(Declarator { initializer, ..plain })
    }

    fn function(&mut self, qualifiers: Qualifiers<'a>, result: Specifier<'a>) -> Result<Declaration<'a>> {
        let name = self.name()?;
        self.expect("(")?;
        if self.peek().is("void") && self.ahead(1).is(")") {
            self.position += 1;
        }
        let parameters = if self.peek().is(")") { &[] } else { self.list(Self::parameter)? };
        self.expect(")")?;
        let body = if self.take(";") { None } else { Some(self.compound()?) };
        Ok(Declaration::Function(self.arena.alloc(Function { qualifiers, result, name, parameters, body })))
    }

    fn parameter(&mut self) -> Result<Variables<'a>> {
        let (qualifiers, ty) = (self.qualifiers()?, self.specifier()?);
        let is_named = self.peek().kind == Kind::Name;
        let declarators = if is_named { &self.arena.alloc([self.plain_declarator()?])[..] } else { &[] };
        Ok(Variables { qualifiers, ty, declarators })
    }
}
