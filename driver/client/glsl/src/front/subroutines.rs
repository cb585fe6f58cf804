//! glslang has no subroutines, so they are rewritten as ordinary functions.
//!
//! A subroutine uniform becomes a hidden integer, and each subroutine type a function that takes that integer and
//! calls the function with that index.

use super::condition::integer;
use super::preprocess::Unit;
use super::token::{self, Kind, Token};
use crate::{Result, Stage, ensure};
use serde::{Deserialize, Serialize};

const HIDDEN: &str = "mgpipeSubroutine";
const PARAMETER_QUALIFIERS: [&str; 8] = ["const", "in", "out", "inout", "precise", "lowp", "mediump", "highp"];

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Subroutines {
    pub functions: Vec<Function>,
    pub uniforms: Vec<Uniform>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Function {
    pub name: String,
    pub index: Option<u32>,
    pub types: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Uniform {
    pub name: String,
    pub ty: String,
    pub location: Option<u32>,
}

/// The name of the integer that stands for a subroutine uniform.
pub fn hidden_name(stage: Stage, name: &str) -> String {
    format!("{HIDDEN}{}{name}", stage as u8)
}

/// The reverse of [`hidden_name`].
pub fn reveal(hidden: &str) -> Option<(Stage, &str)> {
    let (stage, name) = hidden.strip_prefix(HIDDEN)?.split_at_checked(1)?;
    Some((*Stage::ALL.get(stage.parse::<usize>().ok()?)?, name))
}

/// A subroutine type.
struct Signature {
    name: String,
    result: String,
    parameters: Vec<String>,
}

impl Signature {
    /// `tokens` are a prototype, without its semicolon.
    fn parse(tokens: &[Token]) -> Option<Self> {
        let open = tokens.iter().position(|token| token.is("("))?;
        let ((name, result), list) = (tokens[..open].split_last()?, tokens.get(open + 1..tokens.len() - 1)?);
        let list = list
            .split(|token| token.is(","))
            .filter(|parameter| parameter.first().is_some_and(|first| !first.is("void")));
        let parameter = |(index, tokens): (usize, &[Token])| {
            let ty = tokens.iter().position(|token| !PARAMETER_QUALIFIERS.contains(&&*token.text)).unwrap_or(0);
            let name = after_subscripts(tokens, ty + 1);
            let rest = name + usize::from(tokens.get(name).is_some_and(|token| token.kind == Kind::Identifier));
            format!("{} {HIDDEN}Argument{index} {}", spell(&tokens[..name]), spell(&tokens[rest..]))
        };
        Some(Self {
            name: name.text.to_string(),
            result: spell(result),
            parameters: list.enumerate().map(parameter).collect(),
        })
    }

    fn head(&self) -> String {
        let parameters: String = self.parameters.iter().map(|parameter| format!(", {parameter}")).collect();
        format!("{} {HIDDEN}Call{}(uint {HIDDEN}Index{parameters})", self.result, self.name)
    }

    /// Any index that is not one of the functions' calls the last of them.
    fn definition(&self, functions: &[Function]) -> Option<String> {
        let arguments: Vec<_> = (0..self.parameters.len()).map(|index| format!("{HIDDEN}Argument{index}")).collect();
        let call = |function: &Function| {
            let result = if self.result == "void" { "" } else { "return" };
            format!("{result} {}({});", function.name, arguments.join(","))
        };
        let mut choices = functions.iter().filter(|function| function.types.contains(&self.name));
        let last = call(choices.next_back()?);
        let tests = choices
            .map(|function| format!("if ({HIDDEN}Index == {}u) {} else ", function.index.unwrap_or(0), call(function)));
        Some(format!("{} {{ {} {last} }}", self.head(), tests.collect::<String>()))
    }
}

fn spell(tokens: &[Token]) -> String {
    tokens.iter().map(|token| &*token.text).collect::<Vec<_>>().join(" ")
}

/// The position after any bracketed subscripts that begin at `position`.
fn after_subscripts(tokens: &[Token], mut position: usize) -> usize {
    let mut depth = 0;
    while let Some(token) = tokens.get(position).filter(|token| depth > 0 || token.is("[")) {
        depth += i32::from(token.is("[")) - i32::from(token.is("]"));
        position += 1;
    }
    position
}

/// Removes a `layout(name = N)` from the end of `output`, and gives N.
fn take_layout(output: &mut Vec<Token>, name: &str) -> Option<u32> {
    let [.., layout, _, key, _, value, close] = &output[..] else { return None };
    let value = integer(&value.text).filter(|_| layout.is("layout") && key.is(name) && close.is(")"))?;
    output.truncate(output.len() - 6);
    Some(value.try_into().unwrap_or(u32::MAX))
}

struct Rewriter<'a> {
    stage: Stage,
    found: &'a mut Subroutines,
    types: Vec<Signature>,
    output: Vec<Token>,
}

impl Rewriter<'_> {
    fn emit(&mut self, text: &str, at: &Token) {
        self.output.extend(token::tokens(text, at.place));
    }

    fn require_type(&self, name: &Token) -> Result<String> {
        let known = self.types.iter().find(|ty| name.is(&ty.name)).map(|ty| ty.name.clone());
        known.ok_or_else(|| name.place.error(format_args!("'{}' is not a subroutine type", name.text)))
    }

    /// `tokens` follow the word `subroutine`. Gives how many of them it has dealt with.
    fn declaration(&mut self, keyword: &Token, tokens: &[Token]) -> Result<usize> {
        let malformed = || keyword.place.error("malformed subroutine declaration");
        let find = |text: &str| tokens.iter().position(|token| token.is(text)).ok_or_else(malformed);
        match tokens {
            [open, ..] if open.is("(") => {
                let close = find(")")?;
                let types =
                    tokens[1..close].iter().step_by(2).map(|name| self.require_type(name)).collect::<Result<_>>()?;
                let name =
                    tokens[close..].windows(2).find(|pair| pair[1].is("(")).ok_or_else(malformed)?[0].text.to_string();
                ensure!(find("{")? < find(";").unwrap_or(usize::MAX), "subroutine '{name}' needs a body");
                ensure!(
                    self.found.functions.iter().all(|other| other.name != name),
                    "subroutine '{name}' is defined twice"
                );
                self.found.functions.push(Function { name, index: take_layout(&mut self.output, "index"), types });
                Ok(close + 1)
            }
            [uniform, ty, ..] if uniform.is("uniform") => {
                let (ty, location, end) =
                    (self.require_type(ty)?, take_layout(&mut self.output, "location"), find(";")?);
                self.emit("uniform uint", keyword);
                for (position, token) in tokens.iter().enumerate().take(end).skip(2) {
                    if token.kind == Kind::Identifier
                        && (position == 2 || tokens[position - 1].is(",") || tokens[position - 1].is("]"))
                    {
                        self.emit(&hidden_name(self.stage, &token.text), token);
                        self.found.uniforms.push(Uniform { name: token.text.to_string(), ty: ty.clone(), location });
                    } else {
                        self.output.push(token.clone());
                    }
                }
                Ok(end)
            }
            _ => {
                let end = find(";")?;
                let signature = Signature::parse(&tokens[..end]).ok_or_else(malformed)?;
                self.emit(&signature.head(), keyword);
                self.types.push(signature);
                Ok(end)
            }
        }
    }

    fn run(&mut self, tokens: &[Token]) -> Result {
        // The opening parentheses of calls through a uniform, whose arguments now follow the index.
        let (mut position, mut calls) = (0, Vec::new());
        while let Some(token) = tokens.get(position) {
            let is_member = position > 0 && tokens[position - 1].is(".");
            position += 1;
            let next = after_subscripts(tokens, position);
            let uniform = self.found.uniforms.iter().find(|uniform| token.is(&uniform.name) && !is_member);
            match (uniform.map(|uniform| uniform.ty.clone()), tokens.get(next).map(|next| &*next.text)) {
                _ if token.is("subroutine") => position += self.declaration(token, &tokens[position..])?,
                (Some(ty), Some("(")) => {
                    self.emit(&format!("{HIDDEN}Call{ty}({}", hidden_name(self.stage, &token.text)), token);
                    calls.push(next + 1);
                }
                (Some(_), Some(".")) => self.emit(&hidden_name(self.stage, &token.text), token),
                _ if calls.pop_if(|call| *call == position).is_some() => {
                    self.emit(if tokens.get(position).is_some_and(|next| next.is(")")) { "" } else { "," }, token);
                }
                _ => self.output.push(token.clone()),
            }
        }
        Ok(())
    }
}

/// Adds the unit's subroutines to those `found` in the stage so far.
pub fn rewrite(unit: &mut Unit, stage: Stage, found: &mut Subroutines) -> Result {
    let has_them = unit.version.at_least(400, 0) || unit.enables("GL_ARB_shader_subroutine");
    let Some(last) = unit.tokens.last().filter(|_| has_them && unit.tokens.iter().any(|token| token.is("subroutine")))
    else {
        return Ok(());
    };
    let mut rewriter = Rewriter { stage, found, types: Vec::new(), output: Vec::new() };
    rewriter.run(&unit.tokens)?;
    let functions = &mut rewriter.found.functions;
    for position in 0..functions.len() {
        let is_free = |index: &u32| functions.iter().all(|function| function.index != Some(*index));
        functions[position].index = functions[position].index.or_else(|| (0..).find(is_free));
    }
    let definitions: String = rewriter.types.iter().filter_map(|ty| ty.definition(functions)).collect();
    rewriter.emit(&definitions, last);
    unit.tokens = rewriter.output;
    Ok(())
}
