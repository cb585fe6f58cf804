//! The preprocessor's directives.

mod condition;
mod macros;
pub mod token;

use bumpalo::Bump;

use self::condition::Expressions;
use self::macros::Macros;
use self::token::{Kind, Lines, Token};
use super::extensions::{self, Extension};
use super::features::Language;
use super::place::{Place, fail, require};
use super::version::{Profile, Version};
use crate::{Options, Result};

/// Past this many bytes of warnings, no more are added.
const MAX_WARNINGS: usize = 1 << 16;

/// A preprocessed shader.
pub struct Unit<'a> {
    pub language: Language,
    pub tokens: Vec<Token<'a>>,
    pub end: Place,
    /// Where it says `#pragma STDGL invariant(all)`.
    pub all_invariant: Option<Place>,
}

/// One `#if` whose `#endif` is still to come.
struct Conditional {
    place: Place,
    active: bool,
    /// A branch has been taken, or the whole group is skipped.
    decided: bool,
    after_else: bool,
}

struct Preprocessor<'a, 'w> {
    lines: Lines<'a>,
    version: Version,
    available: Vec<&'static Extension>,
    enabled: Vec<&'static Extension>,
    macros: Macros<'a>,
    conditionals: Vec<Conditional>,
    /// Text that waits to be expanded, since a macro's arguments may span lines.
    text: Vec<Token<'a>>,
    output: Vec<Token<'a>>,
    /// Those that are open at the end of the output.
    braces: i32,
    all_invariant: Option<Place>,
    warnings: &'w mut String,
}

fn spell<'a>(tokens: &[Token<'a>]) -> Vec<&'a str> {
    tokens.iter().map(|token| token.text).collect()
}

pub fn preprocess<'a>(arena: &'a Bump, source: &[u8], options: &Options, warnings: &mut String) -> Result<Unit<'a>> {
    let (mut lines, mut line) = (Lines::new(arena, source), Vec::new());
    lines.read(&mut line)?;
    let version = match &line[..] {
        [hash, name, words @ ..] if hash.is("#") && name.is("version") => {
            let version = Version::parse(&spell(words), options).map_err(|why| hash.place.error(why))?;
            lines.read(&mut line)?;
            version
        }
        _ => Version::implied(options),
    };
    let available: Vec<_> = extensions::available(version, options).collect();
    let mut preprocessor = Preprocessor {
        lines,
        version,
        macros: predefined(arena, version, &available),
        available,
        enabled: Vec::new(),
        conditionals: Vec::new(),
        text: Vec::new(),
        output: Vec::new(),
        braces: 0,
        all_invariant: None,
        warnings,
    };
    while !line.is_empty() {
        preprocessor.line(&line)?;
        preprocessor.lines.read(&mut line)?;
    }
    if let Some(open) = preprocessor.conditionals.last() {
        fail!(open.place, "#endif is missing");
    }
    preprocessor.flush()?;
    let Preprocessor { mut lines, enabled, output, all_invariant, .. } = preprocessor;
    let end = output.last().map_or_else(|| lines.place(), |last| last.place);
    Ok(Unit { language: Language::new(version, &enabled), tokens: output, end, all_invariant })
}

fn predefined<'a>(arena: &'a Bump, version: Version, extensions: &[&'static Extension]) -> Macros<'a> {
    let mut macros = Macros::new(arena);
    macros.predefine("__VERSION__", arena.alloc_str(&version.number.to_string()));
    let flags = [
        ("GL_ES", version.is_es()),
        ("GL_FRAGMENT_PRECISION_HIGH", version.at_least(130, 100)),
        ("GL_core_profile", version.at_least(150, 0)),
        ("GL_compatibility_profile", version.at_least(150, 0) && version.profile == Profile::Compatibility),
    ];
    let flags = flags.into_iter().filter_map(|(name, set)| set.then_some(name));
    flags.chain(extensions.iter().map(|extension| extension.name)).for_each(|name| macros.predefine(name, "1"));
    macros
}

impl<'a> Preprocessor<'a, '_> {
    fn active(&self) -> bool {
        self.conditionals.last().is_none_or(|conditional| conditional.active)
    }

    fn line(&mut self, tokens: &[Token<'a>]) -> Result {
        let (name, rest) = match tokens {
            [hash] if hash.is("#") => return Ok(()),
            [hash, name, rest @ ..] if hash.is("#") => (name, rest),
            _ => {
                if self.active() {
                    self.text.extend(tokens);
                }
                return Ok(());
            }
        };
        match name.text {
            "if" | "ifdef" | "ifndef" => {
                let (outer, active) = (self.active(), self.active() && self.condition(name, rest)?);
                let group = Conditional { place: name.place, active, decided: active || !outer, after_else: false };
                self.conditionals.push(group);
                Ok(())
            }
            "elif" | "else" | "endif" => self.branch(name, rest),
            _ if self.active() => self.flush().and_then(|()| self.directive(name, rest)),
            _ => Ok(()),
        }
    }

    fn flush(&mut self) -> Result {
        let mut tokens = self.macros.expand(&self.text)?;
        self.braces += tokens.iter().map(|token| i32::from(token.is("{")) - i32::from(token.is("}"))).sum::<i32>();
        self.output.append(&mut tokens);
        self.text.clear();
        Ok(())
    }

    fn condition(&mut self, directive: &Token, rest: &[Token<'a>]) -> Result<bool> {
        match (directive.text, rest) {
            ("if" | "elif", _) => {
                let tokens = self.macros.expand_condition(rest)?;
                Ok(Expressions::new(&tokens, directive.place, self.version.is_es()).last()? != 0)
            }
            (test, [name]) if name.kind == Kind::Identifier => {
                Ok(self.macros.is_defined(name.text) == (test == "ifdef"))
            }
            (test, _) => fail!(directive.place, "#{test} needs one macro name"),
        }
    }

    fn branch(&mut self, directive: &Token, rest: &[Token<'a>]) -> Result {
        let Token { text: name, place, .. } = *directive;
        let Some(group) = self.conditionals.pop() else { fail!(place, "#{name} has no #if") };
        require!(place, name == "elif" || rest.is_empty() || !self.active(), "#{name} is followed by other tokens");
        if name != "endif" {
            require!(place, !group.after_else, "#{name} follows #else");
            let after_else = name == "else";
            let active = !group.decided && (after_else || self.condition(directive, rest)?);
            self.conditionals.push(Conditional { active, decided: group.decided || active, after_else, ..group });
        }
        Ok(())
    }

    fn directive(&mut self, directive: &Token, rest: &[Token<'a>]) -> Result {
        let place = directive.place;
        match (directive.text, rest) {
            ("define", [name, rest @ ..]) => check_name(name).and_then(|()| self.macros.define(name, rest)),
            ("undef", [name]) if name.is("__VERSION__") && !self.version.is_es() => {
                self.macros.undefine(name.text);
                Ok(())
            }
            ("undef", [name]) => check_name(name).map(|()| self.macros.undefine(name.text)),
            ("extension", [name, colon, behavior]) if colon.is(":") => self.extension(name.text, behavior.text, place),
            ("line", _) => self.renumber(rest, place),
            ("pragma", _) => {
                match spell(rest)[..] {
                    ["STDGL", "invariant", "(", "all", ")"] => self.all_invariant = Some(place),
                    [name @ ("debug" | "optimize"), "(", "on" | "off", ")"] if !self.version.is_es() => {
                        require!(place, self.braces == 0, "#pragma {name} must be outside any function");
                    }
                    _ => {}
                }
                Ok(())
            }
            ("error", _) => fail!(place, "#error {}", spell(rest).join(" ")),
            ("version", _) => fail!(place, "#version must come first"),
            (name @ ("define" | "undef" | "extension"), _) => fail!(place, "malformed #{name}"),
            (name, _) => fail!(place, "unknown directive '#{}'", name.escape_debug()),
        }
    }

    fn renumber(&mut self, rest: &[Token<'a>], place: Place) -> Result {
        let tokens = self.macros.expand(rest)?;
        let mut numbers = Expressions::new(&tokens, place, true);
        // Before 3.30 the number is that of the directive's own line.
        self.lines.line = (numbers.next()? as i32).wrapping_add((!self.version.at_least(330, 100)).into());
        if !numbers.is_empty() {
            self.lines.source = numbers.last()? as i32;
        }
        Ok(())
    }

    /// A shader has one language throughout: an extension stays enabled once any code has followed its directive.
    fn extension(&mut self, name: &str, behavior: &str, place: Place) -> Result {
        let refuse = |why| Err(place.error(format_args!("#extension {name} : {behavior} {why}")));
        let is_chosen = |extension: &&Extension| name == "all" || extension.is_enabled_by(name);
        let is_supported = name == "all" || self.available.iter().any(|known| known.name == name);
        let after_code = !self.output.is_empty();
        match behavior {
            _ if after_code && self.version.at_least(0, 300) => return refuse("must come before any declaration"),
            "require" | "enable" if name == "all" => return refuse("is not allowed"),
            "require" if !is_supported => return refuse("names an extension that is not supported"),
            "require" | "enable" | "warn" | "disable" => {}
            _ => return refuse("names an unknown behavior"),
        }
        if !is_supported {
            if self.warnings.len() < MAX_WARNINGS {
                *self.warnings += &place.warning(format_args!("extension '{name}' is not supported"));
            }
        } else if behavior != "disable" {
            self.enabled.retain(|extension| !is_chosen(extension));
            self.enabled.extend(self.available.iter().copied().filter(is_chosen));
        } else if !after_code {
            self.enabled.retain(|extension| !is_chosen(extension));
        }
        Ok(())
    }
}

fn check_name(name: &Token) -> Result {
    let is_predefined = ["__LINE__", "__FILE__", "__VERSION__", "defined"].contains(&name.text);
    let is_free = name.kind == Kind::Identifier && !is_predefined && !name.text.starts_with("GL_");
    require!(name.place, is_free, "'{}' cannot be defined or undefined", name.text.escape_debug());
    Ok(())
}
