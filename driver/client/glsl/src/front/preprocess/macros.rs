//! Macro definitions and their expansion, within fixed bounds.

use bumpalo::Bump;
use foldhash::{HashMap, HashSet};

use super::token::{self, Kind, Token};
use crate::Result;
use crate::front::place::Place;

/// Tokens that one shader may read and produce. The largest real shaders have about a tenth of this.
const TOKEN_BUDGET: usize = 1 << 21;
/// How deeply calls may nest inside the arguments of other calls.
const MAX_ARGUMENT_DEPTH: usize = 200;
const MAX_PARAMETERS: usize = 255;

#[derive(Clone, Copy)]
struct Macro<'a> {
    parameters: Option<&'a [&'a str]>,
    body: &'a [Token<'a>],
}

impl Macro<'_> {
    fn same_as(&self, other: &Macro) -> bool {
        fn spelling<'a>((index, token): (usize, &Token<'a>)) -> (&'a str, bool) {
            (token.text, index > 0 && token.after_space)
        }
        self.parameters == other.parameters
            && self.body.iter().enumerate().map(spelling).eq(other.body.iter().enumerate().map(spelling))
    }
}

/// What is left to scan, last item first.
enum Pending<'a> {
    Token(Token<'a>),
    EndOf(&'a str),
}

pub struct Macros<'a> {
    arena: &'a Bump,
    definitions: HashMap<&'a str, Macro<'a>>,
    expanding: HashSet<&'a str>,
    spent: usize,
}

impl<'a> Macros<'a> {
    pub fn new(arena: &'a Bump) -> Self {
        Self { arena, definitions: HashMap::default(), expanding: HashSet::default(), spent: 0 }
    }

    pub fn predefine(&mut self, name: &'a str, value: &'a str) {
        let body = self.arena.alloc([Token::number(value, Place::default())]);
        self.definitions.insert(name, Macro { parameters: None, body });
    }

    pub fn is_defined(&self, name: &str) -> bool {
        self.definitions.contains_key(name) || name == "__LINE__" || name == "__FILE__"
    }

    pub fn undefine(&mut self, name: &str) {
        self.definitions.remove(name);
    }

    /// `rest` is what follows the name in a `#define`.
    pub fn define(&mut self, name: &Token<'a>, rest: &[Token<'a>]) -> Result {
        let fail = |why| Err(name.place.error(format_args!("macro '{}' {why}", name.text)));
        let (parameters, body) = match rest {
            [open, rest @ ..] if open.is("(") && !open.after_space => {
                let Some(close) = rest.iter().position(|token| token.is(")")) else {
                    return fail("has an unterminated parameter list");
                };
                let mut parameters = Vec::new();
                for parameter in rest[..close].split(|token| token.is(",")).filter(|_| close > 0) {
                    match parameter {
                        _ if parameters.len() == MAX_PARAMETERS => return fail("has too many parameters"),
                        [token] if token.kind == Kind::Identifier && !parameters.contains(&token.text) => {
                            parameters.push(token.text);
                        }
                        _ => return fail("has a malformed or repeated parameter"),
                    }
                }
                (Some(&*self.arena.alloc_slice_copy(&parameters)), &rest[close + 1..])
            }
            _ => (None, rest),
        };
        if [body.first(), body.last()].into_iter().flatten().any(|token| token.is("##")) {
            return fail("begins or ends with '##'");
        }
        if parameters.is_some() && body.iter().any(|token| token.is("#")) {
            return fail("uses '#', which GLSL lacks");
        }
        let definition = Macro { parameters, body: self.arena.alloc_slice_copy(body) };
        if self.definitions.get(name.text).is_some_and(|earlier| !earlier.same_as(&definition)) {
            return fail("is redefined");
        }
        self.definitions.insert(name.text, definition);
        Ok(())
    }

    pub fn expand(&mut self, input: &[Token<'a>]) -> Result<Vec<Token<'a>>> {
        self.expand_nested(input, false, 0)
    }

    /// Expands the expression of an `#if`, where `defined` is an operator.
    pub fn expand_condition(&mut self, input: &[Token<'a>]) -> Result<Vec<Token<'a>>> {
        self.expand_nested(input, true, 0)
    }

    fn expand_nested(&mut self, input: &[Token<'a>], condition: bool, depth: usize) -> Result<Vec<Token<'a>>> {
        let mut pending: Vec<_> = input.iter().copied().rev().map(Pending::Token).collect();
        let (arena, mut output) = (self.arena, Vec::with_capacity(input.len()));
        while let Some(token) = self.next(&mut pending) {
            self.spend(1, token.place)?;
            let number = |value: i32| Token::number(arena.alloc_str(&value.to_string()), token.place);
            match token.text {
                _ if token.kind != Kind::Identifier || token.frozen => output.push(token),
                "__LINE__" => output.push(number(token.place.line)),
                "__FILE__" => output.push(number(token.place.source)),
                "defined" if condition => output.push(number(self.defined(&mut pending, token.place)?.into())),
                name => match self.definitions.get(name).copied() {
                    Some(definition) if definition.parameters.is_none() || opens_call(&pending) => {
                        if depth > MAX_ARGUMENT_DEPTH {
                            return Err(token.place.error("macro calls are nested too deeply"));
                        }
                        let arguments = self.arguments(&token, &definition, &mut pending)?;
                        let replacement = self.substitute(&token, &definition, &arguments, condition, depth)?;
                        self.expanding.insert(token.text);
                        pending.push(Pending::EndOf(token.text));
                        pending.extend(replacement.into_iter().rev().map(Pending::Token));
                    }
                    _ => output.push(token),
                },
            }
        }
        Ok(output)
    }

    fn spend(&mut self, tokens: usize, place: Place) -> Result {
        self.spent += tokens;
        if self.spent > TOKEN_BUDGET {
            return Err(place.error(format_args!("the shader expands to more than {TOKEN_BUDGET} tokens")));
        }
        Ok(())
    }

    fn next(&mut self, pending: &mut Vec<Pending<'a>>) -> Option<Token<'a>> {
        loop {
            match pending.pop()? {
                Pending::EndOf(name) => _ = self.expanding.remove(name),
                Pending::Token(mut token) => {
                    token.frozen |= !self.expanding.is_empty() && self.expanding.contains(token.text);
                    return Some(token);
                }
            }
        }
    }

    fn defined(&mut self, pending: &mut Vec<Pending<'a>>, place: Place) -> Result<bool> {
        let parenthesised = opens_call(pending) && self.next(pending).is_some();
        let name = self.next(pending).filter(|name| name.kind == Kind::Identifier);
        let closed = !parenthesised || self.next(pending).is_some_and(|close| close.is(")"));
        match name {
            Some(name) if closed => Ok(self.is_defined(name.text)),
            _ => Err(place.error("'defined' needs one macro name")),
        }
    }

    fn arguments(
        &mut self,
        call: &Token,
        definition: &Macro,
        pending: &mut Vec<Pending<'a>>,
    ) -> Result<Vec<Vec<Token<'a>>>> {
        let Some(parameters) = definition.parameters else { return Ok(Vec::new()) };
        let fail = |why| call.place.error(format_args!("the call of macro '{}' {why}", call.text));
        let (mut arguments, mut argument, mut depth) = (Vec::new(), Vec::new(), 0);
        self.next(pending);
        loop {
            let token = self.next(pending).ok_or_else(|| fail("has no closing parenthesis"))?;
            self.spend(1, call.place)?;
            match token.text {
                ")" if depth == 0 => break,
                "," if depth == 0 => arguments.push(std::mem::take(&mut argument)),
                text => {
                    depth += i32::from(text == "(") - i32::from(text == ")");
                    argument.push(token);
                }
            }
        }
        if !(parameters.is_empty() && arguments.is_empty() && argument.is_empty()) {
            arguments.push(argument);
        }
        if arguments.len() != parameters.len() {
            return Err(fail("has the wrong number of arguments"));
        }
        Ok(arguments)
    }

    fn substitute(
        &mut self,
        call: &Token,
        definition: &Macro<'a>,
        arguments: &[Vec<Token<'a>>],
        condition: bool,
        depth: usize,
    ) -> Result<Vec<Token<'a>>> {
        let body = definition.body;
        let is_paste = |index: usize| body.get(index).is_some_and(|token| token.is("##"));
        let mut output: Vec<Token<'a>> = Vec::new();
        // Whether the left side of a coming `##` was an empty argument.
        let mut left_is_empty = true;
        for (index, token) in body.iter().enumerate().filter(|&(index, _)| !is_paste(index)) {
            let pasted_on = index > 0 && is_paste(index - 1);
            let parameter = definition.parameters.into_iter().flatten().position(|name| *name == token.text);
            let mut piece = match parameter.map(|position| &arguments[position]) {
                Some(argument) if pasted_on || is_paste(index + 1) => argument.clone(),
                Some(argument) => self.expand_nested(argument, condition, depth + 1)?,
                None => vec![Token { place: call.place, ..*token }],
            };
            self.spend(piece.len().max(1), call.place)?;
            let joins = pasted_on && !left_is_empty;
            left_is_empty = piece.is_empty() && !joins;
            if joins
                && let Some(right) = piece.first_mut()
                && let Some(left) = output.pop()
            {
                self.spend(left.text.len() + right.text.len(), call.place)?;
                *right = paste(self.arena, &left, right)?;
            }
            output.append(&mut piece);
        }
        Ok(output)
    }
}

fn opens_call(pending: &[Pending]) -> bool {
    let next = pending.iter().rev().find_map(|item| match item {
        Pending::Token(token) => Some(token),
        Pending::EndOf(_) => None,
    });
    next.is_some_and(|token| token.is("("))
}

fn paste<'a>(arena: &'a Bump, left: &Token<'a>, right: &Token) -> Result<Token<'a>> {
    let text = arena.alloc_str(&[left.text, right.text].concat());
    match token::measure(text.as_bytes()) {
        (kind, length) if length == text.len() => Ok(Token { kind, text, frozen: false, ..*left }),
        _ => Err(left.place.error(format_args!("pasting gives '{text}', which is not one token"))),
    }
}
