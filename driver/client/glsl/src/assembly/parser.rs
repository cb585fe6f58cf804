//! Reads and checks a program's options, declarations and instructions. It stops at the first error.

use foldhash::{HashMap, HashSet};

use super::lexer::{Lexer, Token};
use super::opcodes::{Form, Opcode, Target};
use super::tree::{Array, Instruction, Program, Register, Selector, Source, Swizzle};
use super::{Error, Fog, MOST_ELEMENTS, MOST_OFFSET, Parameter, Result, Usage};
use crate::{Options, Stage};

/// What a name has been declared as.
#[derive(Clone, Copy)]
enum Variable {
    Register(Register),
    Array(usize),
}

pub struct Parser<'a> {
    pub lexer: Lexer<'a>,
    pub options: &'a Options,
    pub program: Program,
    limits: Usage,
    variables: HashMap<&'a str, Variable>,
    /// How many all the arrays have.
    elements: usize,
    /// The state that indexed arrays hold, each of which may be in only one place there.
    indexed: HashSet<Parameter>,
}

pub fn parse(stage: Stage, text: &[u8], options: &Options) -> Result<Program> {
    let header = if stage == Stage::Vertex { "!!ARBvp1.0" } else { "!!ARBfp1.0" };
    if !text.starts_with(header.as_bytes()) {
        return Err(Error { position: 0, message: format!("a {stage} program must begin with {header}") });
    }
    let program = Program {
        stage,
        choices: Default::default(),
        instructions: Vec::new(),
        temporaries: 0,
        address_registers: 0,
        arrays: Vec::new(),
        parameters: Default::default(),
        attributes: Default::default(),
        targets: Default::default(),
    };
    let (lexer, limits) = (Lexer::new(text, header.len()), Usage::limits(stage, options));
    let (variables, indexed) = Default::default();
    let mut parser = Parser { lexer, options, program, limits, variables, elements: 0, indexed };
    while parser.lexer.take(Token::Word("OPTION")) {
        parser.option()?;
        parser.lexer.mark(';')?;
    }
    while parser.lexer.token != Token::Word("END") {
        parser.statement()?;
        parser.lexer.mark(';')?;
    }
    Ok(parser.program)
}

impl<'a> Parser<'a> {
    fn is_vertex(&self) -> bool {
        self.program.stage == Stage::Vertex
    }

    /// The word that the stage's attributes begin with.
    fn attribute_word(&self) -> &'static str {
        if self.is_vertex() { "vertex" } else { "fragment" }
    }

    fn option(&mut self) -> Result {
        /// Whether the choice is new, or the same again.
        fn choose<T: Copy + PartialEq>(choice: &mut Option<T>, value: T) -> bool {
            *choice.get_or_insert(value) == value
        }

        let (place, is_vertex, choices) = (self.lexer, self.is_vertex(), &mut self.program.choices);
        let switch = |switch: &mut bool, extension: &str| {
            *switch = self.options.has(extension);
            *switch
        };
        let conventions = "GL_ARB_fragment_coord_conventions";
        let is_accepted = match self.lexer.word("the name of an option", Some)? {
            "ARB_position_invariant" if is_vertex => {
                choices.position_invariant = true;
                true
            }
            _ if is_vertex => false,
            "ARB_fog_linear" => choose(&mut choices.fog, Fog::Linear),
            "ARB_fog_exp" => choose(&mut choices.fog, Fog::Exponential),
            "ARB_fog_exp2" => choose(&mut choices.fog, Fog::ExponentialSquared),
            "ARB_precision_hint_fastest" => choose(&mut choices.nicest, false),
            "ARB_precision_hint_nicest" => choose(&mut choices.nicest, true),
            "ARB_fragment_program_shadow" => switch(&mut choices.shadows, "GL_ARB_fragment_program_shadow"),
            "ARB_draw_buffers" | "ATI_draw_buffers" => switch(&mut choices.draw_buffers, "GL_ARB_draw_buffers"),
            "ARB_fragment_coord_origin_upper_left" => switch(&mut choices.origin_upper_left, conventions),
            "ARB_fragment_coord_pixel_center_integer" => switch(&mut choices.pixel_center_integer, conventions),
            _ => false,
        };
        if is_accepted { Ok(()) } else { place.expected("an option that is supported, and agrees with the others") }
    }

    fn statement(&mut self) -> Result {
        let (place, stage, what) = (self.lexer, self.program.stage, "an instruction, a declaration or END");
        match self.lexer.word(what, Some)? {
            "TEMP" => {
                self.registers("temporaries", self.limits.temporaries, Register::Temporary, |it| &mut it.temporaries)
            }
            "ADDRESS" if self.is_vertex() => {
                let limit = self.limits.address_registers;
                self.registers("address registers", limit, Register::Address, |it| &mut it.address_registers)
            }
            keyword @ ("ATTRIB" | "PARAM" | "OUTPUT" | "ALIAS") => {
                let name = self.new_name()?;
                let variable = self.definition(keyword)?;
                self.variables.insert(name, variable);
                Ok(())
            }
            _ if self.program.instructions.len() == self.limits.instructions as usize => {
                place.fail(format!("the program has more than {} instructions", self.limits.instructions))
            }
            word => {
                let Some((opcode, saturates)) = Opcode::find(stage, word) else { return place.expected(what) };
                self.instruction(opcode, saturates).map(|instruction| self.program.instructions.push(instruction))
            }
        }
    }

    fn new_name(&mut self) -> Result<&'a str> {
        let both = ["ALIAS", "ATTRIB", "END", "OPTION", "OUTPUT", "PARAM", "TEMP", "program", "result", "state"];
        let own = [self.attribute_word(), if self.is_vertex() { "ADDRESS" } else { "texture" }];
        self.lexer.word("a name that is neither reserved nor declared already", |name| {
            let is_reserved =
                both.contains(&name) || own.contains(&name) || Opcode::find(self.program.stage, name).is_some();
            let is_taken = is_reserved || self.variables.contains_key(name);
            (!is_taken && !name.starts_with(|first: char| first.is_ascii_digit())).then_some(name)
        })
    }

    /// Takes a name for whose variable `read` has a use.
    fn variable<T>(&mut self, what: &str, read: impl FnOnce(Variable) -> Option<T>) -> Result<T> {
        self.lexer.word(what, |name| read(*self.variables.get(name)?))
    }

    fn registers(
        &mut self,
        what: &str,
        limit: u32,
        make: fn(u32) -> Register,
        count: fn(&mut Program) -> &mut u32,
    ) -> Result {
        loop {
            let index = *count(&mut self.program);
            if index == limit {
                return self.lexer.fail(format!("the program has more than {limit} {what}"));
            }
            let name = self.new_name()?;
            self.variables.insert(name, Variable::Register(make(index)));
            *count(&mut self.program) += 1;
            if !self.lexer.take_mark(',') {
                return Ok(());
            }
        }
    }

    /// What follows the name in a declaration.
    fn definition(&mut self, keyword: &str) -> Result<Variable> {
        if keyword == "PARAM" && self.lexer.take_mark('[') {
            return self.array();
        }
        self.lexer.mark('=')?;
        let first = if keyword == "ATTRIB" { self.attribute_word() } else { "result" };
        Ok(Variable::Register(match keyword {
            "ALIAS" => return self.variable("a declared name", Some),
            "PARAM" => Register::Parameter(self.parameters(false)?[0]),
            _ if !self.lexer.take(Token::Word(first)) => return self.lexer.expected(&format!("'{first}'")),
            "ATTRIB" => Register::Attribute(self.attribute()?),
            _ => Register::Output(self.output()?),
        }))
    }

    fn array(&mut self) -> Result<Variable> {
        let (place, limit) = (self.lexer, self.limits.parameters);
        let size = (place.token != Token::Mark(b']')).then(|| self.lexer.integer_below(limit + 1)).transpose()?;
        [']', '=', '{'].into_iter().try_for_each(|mark| self.lexer.mark(mark))?;
        let mut elements = Vec::new();
        while elements.is_empty() || self.lexer.take_mark(',') {
            let place = self.lexer;
            elements.extend(self.parameters(true)?);
            if elements.len() > limit as usize {
                return place.fail(format!("the array has more than {limit} elements"));
            }
        }
        self.lexer.mark('}')?;
        self.elements += elements.len();
        if self.elements > MOST_ELEMENTS {
            return place.fail(format!("the program's arrays have more than {MOST_ELEMENTS} elements"));
        }
        if size.is_some_and(|size| size as usize != elements.len()) {
            return place.fail(format!("the array's size is not that of its {} elements", elements.len()));
        }
        self.program.arrays.push(Array { elements, is_indexed: false });
        Ok(Variable::Array(self.program.arrays.len() - 1))
    }

    fn instruction(&mut self, opcode: &'static Opcode, saturates: bool) -> Result<Instruction> {
        let destination = match opcode.form {
            Form::Kill => None,
            Form::Address => Some((Register::Address(self.address()?), 1)),
            _ => Some(self.destination()?),
        };
        let count = if let Form::Vectors(count) | Form::Scalars(count) = opcode.form { count } else { 1 };
        let mut sources = Vec::new();
        for _ in 0..count {
            if destination.is_some() {
                self.lexer.mark(',')?;
            }
            sources.push(self.source(opcode.form)?);
        }
        let unit = if let Form::Sample(_) = opcode.form { self.texture()? } else { 0 };
        Ok(Instruction { opcode, saturates, destination, sources, unit })
    }

    /// Reads a unit and its target.
    fn texture(&mut self) -> Result<u32> {
        self.lexer.mark(',')?;
        self.lexer.word("'texture'", |word| (word == "texture").then_some(()))?;
        let unit = self.optional_index(self.options.limits.stage(Stage::Fragment).samplers)?;
        self.lexer.mark(',')?;
        let place = self.lexer;
        let target = self.lexer.word("a texture target", |word| Target::find(word, self.program.choices.shadows))?;
        match *self.program.targets.entry(unit).or_insert(target) == target {
            true => Ok(unit),
            false => place.fail(format!("texture unit {unit} is used with two targets")),
        }
    }

    fn address(&mut self) -> Result<u32> {
        let index = self.variable("an address register", |variable| match variable {
            Variable::Register(Register::Address(index)) => Some(index),
            _ => None,
        })?;
        self.lexer.field(&["x"]).map(|_| index)
    }

    /// The ways in which the stage may spell components.
    fn alphabets(&self) -> &'static [&'static str] {
        if self.is_vertex() { &["xyzw"] } else { &["xyzw", "rgba"] }
    }

    /// Takes a word of components from one alphabet, if `read` has a use for them.
    fn components<T>(&mut self, what: &str, read: impl FnOnce(&[u8]) -> Option<T>) -> Result<T> {
        let alphabets = self.alphabets();
        self.lexer.word(what, |word| {
            let spell =
                |alphabet: &&str| word.chars().map(|it| Some(alphabet.find(it)? as u8)).collect::<Option<Vec<_>>>();
            read(&alphabets.iter().find_map(spell)?)
        })
    }

    fn destination(&mut self) -> Result<(Register, u8)> {
        let register = match self.lexer.take(Token::Word("result")) {
            true => Register::Output(self.output()?),
            false => self.variable("a temporary or a result", |variable| match variable {
                Variable::Register(register @ (Register::Temporary(_) | Register::Output(_))) => Some(register),
                _ => None,
            })?,
        };
        if !self.lexer.take_mark('.') {
            return Ok((register, 0xf));
        }
        self.components("a write mask, in order", |components| {
            components.is_sorted_by(|a, b| a < b).then(|| (register, components.iter().map(|&it| 1_u8 << it).sum()))
        })
    }

    fn source(&mut self, form: Form) -> Result<Source> {
        let is_negated = form != Form::Extended && self.lexer.sign();
        let register = self.readable()?;
        let swizzle = match form {
            Form::Extended => self.extended_swizzle()?,
            Form::Scalars(_) | Form::Address => {
                self.lexer.mark('.')?;
                self.components("one component", |it| (it.len() == 1).then(|| Swizzle::Scalar(it[0])))?
            }
            _ if self.lexer.take_mark('.') => {
                self.components("one or four components", |components| match *components {
                    [only] => Some(Swizzle::Vector([only; 4])),
                    _ => components.try_into().ok().map(Swizzle::Vector),
                })?
            }
            _ => Swizzle::Vector([0, 1, 2, 3]),
        };
        Ok(Source { register, is_negated, swizzle })
    }

    fn extended_swizzle(&mut self) -> Result<Swizzle> {
        let (mut selectors, mut alphabets) = ([(false, Selector::Zero); 4], self.alphabets());
        for (is_negated, selector) in &mut selectors {
            self.lexer.mark(',')?;
            *is_negated = self.lexer.sign();
            if self.lexer.take(Token::Number("1")) {
                *selector = Selector::One;
            } else if !self.lexer.take(Token::Number("0")) {
                (*selector, alphabets) = self.lexer.word("0, 1, or a component in the same alphabet", |word| {
                    let mut each = alphabets.chunks(1).filter(|_| word.len() == 1);
                    each.find_map(|only| Some((Selector::Component(only[0].find(word)? as u8), only)))
                })?;
            }
        }
        Ok(Swizzle::Extended(selectors))
    }

    fn readable(&mut self) -> Result<Register> {
        if self.lexer.take(Token::Word(self.attribute_word())) {
            return self.attribute().map(Register::Attribute);
        }
        if let Token::Word("state" | "program") | Token::Mark(b'{') | Token::Number(_) = self.lexer.token {
            return Ok(Register::Parameter(self.parameters(false)?[0]));
        }
        let is_readable = |it: &Variable| !matches!(it, Variable::Register(Register::Output(_) | Register::Address(_)));
        match self.variable("a declared temporary, attribute or parameter", |it| Some(it).filter(is_readable))? {
            Variable::Register(register) => Ok(register),
            Variable::Array(array) => {
                self.lexer.mark('[')?;
                let register = self.element(array)?;
                self.lexer.mark(']').map(|()| register)
            }
        }
    }

    fn element(&mut self, array: usize) -> Result<Register> {
        if !(self.is_vertex() && matches!(self.lexer.token, Token::Word(_))) {
            let elements = &self.program.arrays[array].elements;
            return Ok(Register::Parameter(elements[self.lexer.integer_below(elements.len() as u32)? as usize]));
        }
        let (place, address) = (self.lexer, self.address()?);
        let offset = match self.lexer.token {
            Token::Mark(b'+' | b'-') => {
                (if self.lexer.sign() { -1 } else { 1 }) * self.lexer.integer_below(MOST_OFFSET + 1)? as i32
            }
            _ => 0,
        };
        let Array { elements, is_indexed } = &mut self.program.arrays[array];
        let is_repeated = |&it: &Parameter| !matches!(it, Parameter::Constant(_)) && !self.indexed.insert(it);
        if !std::mem::replace(is_indexed, true) && elements.iter().any(is_repeated) {
            return place.fail("a parameter is bound twice in arrays that an address register indexes");
        }
        Ok(Register::Indexed { array, address, offset })
    }
}
