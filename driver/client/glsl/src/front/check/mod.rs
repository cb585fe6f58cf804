//! The semantic checks, which turn syntax trees into the typed tree.
//!
//! All the shaders of a stage go through one checker. A global, structure or function that an earlier one declared is
//! found again by name, so nothing is left to join afterwards.

mod access;
mod blocks;
mod built_in_calls;
mod built_in_variables;
mod calls;
mod constructors;
mod defaults;
mod expressions;
mod feedback;
mod functions;
mod globals;
mod interfaces;
mod layouts;
mod locations;
mod qualifiers;
mod scopes;
mod stage;
mod statements;
mod types;
mod variables;

use std::collections::BTreeMap;

use bumpalo::Bump;
use foldhash::{HashMap, HashSet};

use self::layouts::Layout;
use self::scopes::{Scopes, Symbol};
use self::statements::Body;
use super::built_ins;
use super::declaration::{Precision, Storage};
use super::features::{Feature, Language};
use super::place::{Place, require};
use super::preprocess::Unit;
use super::syntax::tree::Declaration;
use super::typed::{Array, FunctionId, Module, Signature, Statement, Structure, VariableId};
use crate::{Basic, Limits, Options, Result, Stage};

/// Steps that checking one stage may take, counting each scalar of each constant. It bounds both time and memory.
const BUDGET: usize = 1 << 24;

pub struct Checker<'a> {
    arena: &'a Bump,
    stage: Stage,
    limits: &'a Limits,
    module: Module<'a>,
    /// Blocks and built-ins are found by their storage as well.
    globals: HashMap<(Option<Storage>, &'a str), VariableId>,
    structures: HashMap<&'a str, &'a Structure<'a>>,
    functions: HashMap<&'a str, Vec<FunctionId>>,
    subroutine_types: HashMap<&'a str, &'a Signature<'a>>,
    /// What `layout(...) in;` and `layout(...) out;` have said of the stage.
    modes: [Layout; 2],
    /// The inputs, and the outputs, that have an element for each vertex.
    per_vertex: [Vec<&'a Array<'a>>; 2],
    feedback_strides: BTreeMap<u32, u32>,
    highest_stream: u32,
    redeclarations: Vec<built_in_variables::Redeclaration>,
    spent: usize,
    /// Counts what does more than give a value, so that a change shows an expression to have effects.
    effects: usize,
    language: Language,
    shader: Shader<'a>,
}

/// What does not outlast one shader.
struct Shader<'a> {
    symbols: Scopes<&'a str, Symbol<'a>>,
    precisions: Scopes<Basic, Precision>,
    functions: HashMap<&'a str, Vec<FunctionId>>,
    prototypes: HashSet<FunctionId>,
    built_in_functions: built_ins::Functions<'a>,
    built_in_variables: HashMap<&'a str, VariableId>,
    /// Of the built-ins that it has redeclared, a number that stands for how.
    redeclared: HashMap<&'static str, u32>,
    /// The globals that its code has named.
    named: HashSet<VariableId>,
    /// For uniform blocks, storage blocks and outputs.
    defaults: HashMap<Storage, Layout>,
    /// By binding, where the next counter goes.
    counter_offsets: HashMap<u32, u32>,
    body: Option<Body<'a>>,
}

impl<'a> Shader<'a> {
    fn new(arena: &'a Bump, language: Language, stage: Stage) -> Self {
        Self {
            symbols: Scopes::default(),
            precisions: qualifiers::default_precisions(&language, stage),
            functions: HashMap::default(),
            prototypes: HashSet::default(),
            built_in_functions: built_ins::Functions::new(arena, language, stage),
            built_in_variables: HashMap::default(),
            redeclared: HashMap::default(),
            named: HashSet::default(),
            defaults: HashMap::default(),
            counter_offsets: HashMap::default(),
            body: None,
        }
    }
}

impl<'a> Checker<'a> {
    /// `language` is that of the first shader.
    pub fn new(arena: &'a Bump, stage: Stage, options: &'a Options, language: Language) -> Self {
        Self {
            arena,
            stage,
            limits: &options.limits,
            module: Module::default(),
            globals: HashMap::default(),
            structures: HashMap::default(),
            functions: HashMap::default(),
            subroutine_types: HashMap::default(),
            modes: Default::default(),
            per_vertex: Default::default(),
            feedback_strides: BTreeMap::new(),
            highest_stream: 0,
            redeclarations: Vec::new(),
            spent: 0,
            effects: 0,
            language,
            shader: Shader::new(arena, language, stage),
        }
    }

    /// Checks one shader, and adds it to the stage.
    pub fn add(&mut self, unit: &Unit<'a>, declarations: &[Declaration<'a>]) -> Result {
        (self.language, self.shader) = (unit.language, Shader::new(self.arena, unit.language, self.stage));
        if self.stage == Stage::Compute {
            let start = unit.tokens.first().map_or(unit.end, |first| first.place);
            self.language.require(Feature::ComputeShaders, start, "a compute shader")?;
        }
        if let Some(place) = unit.all_invariant {
            let is_allowed = self.stage != Stage::Fragment || !self.language.version.at_least(0, 300);
            require!(place, is_allowed, "a fragment shader cannot make all of its outputs invariant");
            self.module.interface.all_invariant = true;
        }
        declarations.iter().try_for_each(|declaration| self.declaration(declaration, &mut Vec::new()))?;
        self.finish_built_ins()?;
        // An ES stage has one shader, so it is known already whether these would fail its link.
        if self.language.is_es() {
            self.check_recursion()?;
            self.check_locations()?;
        }
        Ok(())
    }

    fn declaration(&mut self, declaration: &Declaration<'a>, code: &mut Vec<Statement<'a>>) -> Result {
        match *declaration {
            Declaration::Variables(variables) => self.variables(variables, code),
            Declaration::Block(block) => self.block(block),
            Declaration::Function(function) => self.function(function),
            Declaration::Precision(word, ty) => self.default_precision(word, ty),
            Declaration::Qualifiers(qualifiers, []) => self.defaults(&qualifiers),
            Declaration::Qualifiers(qualifiers, names) => self.requalify(&qualifiers, names),
        }
    }

    fn is_global(&self) -> bool {
        self.shader.body.is_none()
    }

    fn spend(&mut self, steps: usize, place: Place) -> Result {
        self.spent = self.spent.saturating_add(steps);
        require!(place, self.spent <= BUDGET, "the shader is too large");
        Ok(())
    }

    fn keep<T>(&self, value: T) -> &'a T {
        self.arena.alloc(value)
    }

    fn keep_all<T: Copy>(&self, values: &[T]) -> &'a [T] {
        self.arena.alloc_slice_copy(values)
    }
}
