//! The preprocessor's directives. glslang's own preprocessor has no bound on expansion, and defines every
//! extension that it knows rather than those of the context.

use super::condition::Expressions;
use super::extensions::{self, Extension};
use super::macros::Macros;
use super::token::{self, Kind, Line, Place, Token};
use super::version::{Profile, Version};
use crate::{Options, Result};

/// A preprocessed shader.
pub struct Unit {
    pub version: Version,
    pub tokens: Vec<Token>,
    /// Those that were enabled at any point.
    pub extensions: Vec<&'static Extension>,
    pub all_invariant: bool,
    pub warnings: String,
}

impl Unit {
    pub fn enables(&self, name: &str) -> bool {
        self.extensions.iter().any(|extension| extension.name == name)
    }
}

/// One `#if` whose `#endif` is still to come.
struct Conditional {
    active: bool,
    /// A branch has been taken, or the whole group is skipped.
    decided: bool,
    after_else: bool,
}

struct Preprocessor {
    unit: Unit,
    available: Vec<&'static Extension>,
    macros: Macros,
    conditionals: Vec<Conditional>,
    /// Text that waits to be expanded, since a macro's arguments may span lines.
    text: Vec<Token>,
    /// What `#line` has set: the source number, and the amount added to line numbers.
    shift: Place,
}

pub fn preprocess(source: &[u8], options: &Options) -> Result<Unit> {
    let mut lines = token::lines(source)?.into_iter().filter(|line| !line.tokens.is_empty()).peekable();
    let names_version =
        |line: &Line| matches!(&line.tokens[..], [hash, name, ..] if hash.is("#") && name.is("version"));
    let version = match lines.next_if(names_version) {
        Some(Line { tokens, .. }) => Version::parse(&tokens[2..], options).map_err(|why| tokens[0].place.error(why))?,
        None => Version::implied(options),
    };
    let mut preprocessor = Preprocessor::new(version, options);
    let mut end = Place::default();
    for line in lines {
        end.line = line.next;
        preprocessor.line(line)?;
    }
    if !preprocessor.conditionals.is_empty() {
        return Err(end.error("#endif is missing"));
    }
    preprocessor.flush()?;
    if preprocessor.unit.enables("GL_ARB_compatibility") {
        preprocessor.unit.version.profile = Profile::Compatibility;
    }
    Ok(preprocessor.unit)
}

impl Preprocessor {
    fn new(version: Version, options: &Options) -> Self {
        let available: Vec<_> = extensions::available(version, options).collect();
        let mut macros = Macros::default();
        macros.predefine("__VERSION__", version.number);
        let flags = [
            ("GL_ES", version.is_es()),
            ("GL_FRAGMENT_PRECISION_HIGH", version.at_least(130, 100)),
            ("GL_core_profile", version.at_least(150, 0)),
            ("GL_compatibility_profile", version.at_least(150, 0) && version.profile == Profile::Compatibility),
        ];
        let flags = flags.into_iter().filter_map(|(name, set)| set.then_some(name));
        flags.chain(available.iter().map(|extension| extension.name)).for_each(|name| macros.predefine(name, 1));
        let unit =
            Unit { version, tokens: Vec::new(), extensions: Vec::new(), all_invariant: false, warnings: String::new() };
        Self { unit, available, macros, conditionals: Vec::new(), text: Vec::new(), shift: Place::default() }
    }

    fn active(&self) -> bool {
        self.conditionals.last().is_none_or(|conditional| conditional.active)
    }

    fn line(&mut self, Line { mut tokens, next }: Line) -> Result {
        for token in &mut tokens {
            token.place = Place { source: self.shift.source, line: token.place.line.wrapping_add(self.shift.line) };
        }
        let (name, rest) = match &tokens[..] {
            [hash] if hash.is("#") => return Ok(()),
            [hash, name, rest @ ..] if hash.is("#") => (name, rest),
            _ => {
                if self.active() {
                    self.text.append(&mut tokens);
                }
                return Ok(());
            }
        };
        match &*name.text {
            "if" | "ifdef" | "ifndef" => {
                let (outer, active) = (self.active(), self.active() && self.condition(name, rest)?);
                self.conditionals.push(Conditional { active, decided: active || !outer, after_else: false });
                Ok(())
            }
            "elif" | "else" | "endif" => self.branch(name, rest),
            _ if self.active() => self.flush().and_then(|()| self.directive(name, rest, next)),
            _ => Ok(()),
        }
    }

    fn flush(&mut self) -> Result {
        let mut tokens = self.macros.expand(std::mem::take(&mut self.text))?;
        if let Some(stray) = tokens.iter().find(|token| token.kind == Kind::Stray || token.text.starts_with('#')) {
            return Err(stray.place.error(format_args!("unexpected character '{}'", stray.text.escape_debug())));
        }
        self.unit.tokens.append(&mut tokens);
        Ok(())
    }

    fn condition(&mut self, directive: &Token, rest: &[Token]) -> Result<bool> {
        match (&*directive.text, rest) {
            ("if" | "elif", _) => {
                let tokens = self.macros.expand_condition(rest.to_vec())?;
                Ok(Expressions::new(&tokens, directive.place, self.unit.version.is_es()).last()? != 0)
            }
            (test, [name]) if name.kind == Kind::Identifier => {
                Ok(self.macros.is_defined(&name.text) == (test == "ifdef"))
            }
            (test, _) => Err(directive.place.error(format_args!("#{test} needs one macro name"))),
        }
    }

    fn branch(&mut self, directive: &Token, rest: &[Token]) -> Result {
        let fail = |why| directive.place.error(format_args!("#{} {why}", directive.text));
        let group = self.conditionals.pop().ok_or_else(|| fail("has no #if"))?;
        if !directive.is("elif") && !rest.is_empty() && self.active() {
            return Err(fail("is followed by other tokens"));
        }
        if !directive.is("endif") {
            if group.after_else {
                return Err(fail("follows #else"));
            }
            let after_else = directive.is("else");
            let active = !group.decided && (after_else || self.condition(directive, rest)?);
            self.conditionals.push(Conditional { active, decided: group.decided || active, after_else });
        }
        Ok(())
    }

    fn directive(&mut self, directive: &Token, rest: &[Token], next_line: i64) -> Result {
        let place = directive.place;
        let words: Vec<&str> = rest.iter().map(|token| &*token.text).collect();
        match (&*directive.text, rest) {
            ("define", [name, rest @ ..]) => self.check_name(name).and_then(|()| self.macros.define(name, rest)),
            ("undef", [name]) => self.check_name(name).map(|()| self.macros.undefine(&name.text)),
            ("extension", [name, colon, behavior]) if colon.is(":") => {
                self.extension(&name.text, &behavior.text, place)
            }
            ("line", _) => self.renumber(rest, place, next_line),
            ("pragma", _) => {
                self.unit.all_invariant |= words == ["STDGL", "invariant", "(", "all", ")"];
                Ok(())
            }
            ("error", _) => Err(place.error(format_args!("#error {}", words.join(" ")))),
            ("version", _) => Err(place.error("#version must come first")),
            (name @ ("define" | "undef" | "extension"), _) => Err(place.error(format_args!("malformed #{name}"))),
            (name, _) => Err(place.error(format_args!("unknown directive '#{}'", name.escape_debug()))),
        }
    }

    fn check_name(&self, name: &Token) -> Result {
        let predefined = ["__LINE__", "__FILE__", "__VERSION__", "defined"].contains(&&*name.text);
        if name.kind != Kind::Identifier || predefined || name.text.starts_with("GL_") {
            return Err(name
                .place
                .error(format_args!("'{}' cannot be defined or undefined", name.text.escape_debug())));
        }
        Ok(())
    }

    fn renumber(&mut self, rest: &[Token], place: Place, next_line: i64) -> Result {
        let tokens = self.macros.expand(rest.to_vec())?;
        let mut numbers = Expressions::new(&tokens, place, true);
        // Before 3.30 the number is that of the directive's own line.
        let line = numbers.next()?.wrapping_add((!self.unit.version.at_least(330, 100)).into());
        self.shift.line = line.wrapping_sub(next_line);
        if !numbers.is_empty() {
            self.shift.source = numbers.last()?;
        }
        Ok(())
    }

    fn extension(&mut self, name: &str, behavior: &str, place: Place) -> Result {
        let fail = |why| Err(place.error(format_args!("#extension {name} : {behavior} {why}")));
        let chosen: Vec<_> =
            self.available.iter().copied().filter(|known| name == "all" || known.name == name).collect();
        let after_code = self.unit.tokens.iter().rev().any(|token| token.kind != Kind::Directive);
        match behavior {
            _ if after_code && self.unit.version.at_least(0, 300) => return fail("must come before any declaration"),
            "require" | "enable" if name == "all" => return fail("is not allowed"),
            "require" if chosen.is_empty() => return fail("names an extension that is not supported"),
            "require" | "enable" | "warn" | "disable" => {}
            _ => return fail("names an unknown behavior"),
        }
        if chosen.is_empty() && name != "all" {
            self.unit.warnings += &place.report("WARNING", format_args!("extension '{name}' is not supported"));
        }
        let enable = behavior != "disable";
        for extension in chosen {
            self.pass_on(
                &format!("#extension {} : {}", extension.name, if enable { "enable" } else { behavior }),
                place,
            );
            if enable && !self.unit.extensions.contains(&extension) {
                self.unit.extensions.push(extension);
            }
        }
        Ok(())
    }

    fn pass_on(&mut self, directive: &str, place: Place) {
        self.unit.tokens.push(Token::new(Kind::Directive, directive, place));
    }
}
