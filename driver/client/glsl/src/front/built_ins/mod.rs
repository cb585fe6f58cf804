//! What the language declares by itself. Each name is looked up when a shader first mentions it.

pub mod constants;
pub mod formats;
mod functions;
mod images;
mod signature;
pub mod textures;
pub mod variables;

use bumpalo::Bump;
use foldhash::HashMap;
use rspirv::spirv::{GlslStd450Op, MemorySemantics, Op, Scope};

use self::textures::Lookup;
use super::features::Language;
use super::typed::{Binary, Callee, Direction, Length, Parameter, Signature, Target, Type};
use crate::front::declaration::Precision;
use crate::{Basic, Stage};

/// What a built-in function does. Where SPIR-V has an instruction for each type, this names that for floats, or else
/// that for signed integers.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operation {
    Library(GlslStd450Op),
    Core(Op),
    /// By components.
    Compare(Binary),
    ComponentProduct,
    Select,
    /// Gives a structure, whose members become the result and the `out` argument.
    Split(GlslStd450Op),
    /// Likewise.
    Extended(Op),
    Interpolate(GlslStd450Op),
    /// On a variable, a counter or a texel.
    Atomic(Op),
    Image(Op),
    Texture(Lookup),
    Barrier,
    MemoryBarrier(Scope, MemorySemantics),
    /// A vertex, or the end of a primitive.
    Emit(Op),
    Noise,
    Vote {
        on_equality: bool,
    },
    FixedTransform,
}

impl Operation {
    /// Whether a call does more than give a value.
    pub fn has_effects(self) -> bool {
        use Operation::*;
        matches!(
            self,
            Split(_) | Extended(_) | Atomic(_) | Image(Op::ImageWrite) | Barrier | MemoryBarrier(..) | Emit(_)
        )
    }

    /// Whether its precision in ES is that of its arguments. The other functions are given full precision.
    pub fn follows_precision(self) -> bool {
        use GlslStd450Op::*;
        match self {
            Self::Library(Ldexp | FindILsb | FindSMsb) => false,
            Self::Library(function) => !(PackSnorm4x8 as u32..=UnpackDouble2x32 as u32).contains(&(function as u32)),
            Self::Core(op) => {
                ![Op::Bitcast, Op::BitFieldInsert, Op::BitFieldSExtract, Op::BitReverse, Op::BitCount].contains(&op)
            }
            _ => matches!(self, Self::ComponentProduct | Self::Select | Self::Interpolate(_)),
        }
    }
}

/// One form of a function, before it has a home in the arena.
struct Overload {
    result: Type<'static>,
    parameters: Vec<(Form, Direction)>,
    operation: Operation,
}

/// A parameter's type.
#[derive(Clone, Copy, PartialEq)]
enum Form {
    One(Basic),
    Four(Basic),
}

impl Overload {
    fn new(result: Type<'static>, parameters: impl IntoIterator<Item = Form>, operation: Operation) -> Self {
        let parameters = parameters.into_iter().map(|form| (form, Direction::In)).collect();
        Self { result, parameters, operation }
    }
}

/// The built-in functions of one shader.
pub struct Functions<'a> {
    arena: &'a Bump,
    language: Language,
    stage: Stage,
    /// By name, and by the sampler or image that they take.
    known: HashMap<(&'a str, Option<Basic>), &'a [Callee<'a>]>,
}

impl<'a> Functions<'a> {
    pub fn new(arena: &'a Bump, language: Language, stage: Stage) -> Self {
        Self { arena, language, stage, known: HashMap::default() }
    }

    pub fn exists(&mut self, name: &'a str) -> bool {
        let language = &self.language;
        textures::exists(name, language, self.stage)
            || images::exists(name, language)
            || !self.overloads(name, None).is_empty()
    }

    /// Those that might suit a call whose first argument has this type.
    pub fn overloads(&mut self, name: &'a str, first: Option<Type>) -> &'a [Callee<'a>] {
        let Self { arena, ref language, stage, .. } = *self;
        let opaque = match first {
            Some(Type::Sampler(texture)) => Some(Basic::Sampler(texture)),
            Some(Type::Image(texture)) => Some(Basic::Image(texture)),
            _ => None,
        };
        self.known.entry((name, opaque)).or_insert_with(|| {
            let overloads = match opaque {
                Some(Basic::Sampler(texture)) => textures::overloads(name, texture, language, stage),
                Some(Basic::Image(texture)) => images::overloads(name, texture, language),
                _ => functions::overloads(name, language, stage),
            };
            arena.alloc_slice_fill_iter(overloads.into_iter().map(|overload| callee(arena, name, overload)))
        })
    }
}

fn callee<'a>(arena: &'a Bump, name: &'a str, Overload { result, parameters, operation }: Overload) -> Callee<'a> {
    let parameters = arena.alloc_slice_fill_iter(parameters.into_iter().map(|(form, direction)| match form {
        Form::One(basic) => Parameter::new(basic.into(), direction),
        Form::Four(basic) => Parameter::new(Type::from(basic).array_of(arena, Length::Declared(4)), direction),
    }));
    let signature = Signature { name, result, precision: Precision::Unspecified, parameters };
    Callee { signature, target: Target::BuiltIn(operation) }
}
