//! The typed tree: a stage once it has been checked. Names are resolved, conversions explicit and constants folded.

mod operator;
mod types;
mod value;

use rspirv::spirv::ExecutionMode;

pub use self::operator::{Binary, Unary};
pub use self::types::{Array, Contents, Length, Member, Structure, Type};
pub use self::value::Value;
use super::built_ins::Operation;
use super::declaration::{Interface, Precision, Qualifiers, Storage};
use super::place::Place;
use crate::{Layout, Numeric};

/// An index into [`Module::variables`].
pub type VariableId = usize;
/// An index into [`Module::functions`].
pub type FunctionId = usize;

/// All the shaders of one stage.
#[derive(Default)]
pub struct Module<'a> {
    pub variables: Vec<Variable<'a>>,
    pub functions: Vec<Function<'a>>,
    pub main: FunctionId,
    pub modes: Modes,
    /// All but its variables.
    pub interface: Interface,
}

/// What the stage's layout qualifiers come to.
#[derive(Default)]
pub struct Modes {
    pub layout: Layout,
    pub point_mode: bool,
    pub origin_upper_left: bool,
    pub pixel_center_integer: bool,
    pub early_tests: bool,
    pub post_depth_coverage: bool,
    pub depth: Option<ExecutionMode>,
    /// It emits to a stream other than the first.
    pub has_streams: bool,
    pub has_precise: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Home {
    /// Or a parameter.
    Local,
    Global,
    Interface(Storage),
}

pub struct Variable<'a> {
    /// Empty for a block without an instance name.
    pub name: &'a str,
    pub ty: Type<'a>,
    pub home: Home,
    pub qualifiers: Qualifiers,
    pub place: Place,
    /// A local's is in its [`Statement::Declare`] instead, unless it is `const`.
    pub initializer: Option<Expression<'a>>,
    /// The initialiser does more than give a value.
    pub has_effects: bool,
    pub is_const: bool,
    /// Whether any code does so, even code that never runs.
    pub named: bool,
    pub written: bool,
    /// It cannot be just a name for its first value, even if it is never written.
    pub needs_memory: bool,
}

impl<'a> Variable<'a> {
    pub fn new(name: &'a str, ty: Type<'a>, home: Home, qualifiers: Qualifiers, place: Place) -> Self {
        Self {
            name,
            ty,
            home,
            qualifiers,
            place,
            initializer: None,
            has_effects: false,
            is_const: false,
            named: false,
            written: false,
            needs_memory: false,
        }
    }

    pub fn is(&self, storage: Storage) -> bool {
        self.home == Home::Interface(storage)
    }

    /// The name to use in a message.
    pub fn title(&self) -> &'a str {
        self.ty.block().filter(|_| self.name.is_empty()).map_or(self.name, |block| block.name)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Direction {
    In,
    Out,
    InOut,
}

#[derive(Clone, Copy, PartialEq)]
pub struct Parameter<'a> {
    pub ty: Type<'a>,
    pub direction: Direction,
    pub is_const: bool,
    pub precision: Precision,
    /// As in [`Qualifiers::memory`].
    pub memory: u8,
}

impl<'a> Parameter<'a> {
    pub fn new(ty: Type<'a>, direction: Direction) -> Self {
        Self { ty, direction, is_const: false, precision: Precision::Unspecified, memory: 0 }
    }
}

#[derive(Clone, Copy)]
pub struct Signature<'a> {
    pub name: &'a str,
    pub result: Type<'a>,
    pub precision: Precision,
    pub parameters: &'a [Parameter<'a>],
}

impl Signature<'_> {
    pub fn has_parameters_of(&self, other: &Self) -> bool {
        self.parameters.iter().map(|own| own.ty).eq(other.parameters.iter().map(|other| other.ty))
    }
}

pub struct Function<'a> {
    pub signature: Signature<'a>,
    pub place: Place,
    pub definition: Option<Definition<'a>>,
    pub callees: Vec<FunctionId>,
    /// The subroutine types that it calls through.
    pub dispatches: Vec<&'a str>,
    /// Those that it is a choice for, and its index.
    pub subroutine_types: Vec<&'a str>,
    pub index: Option<u32>,
}

#[derive(Clone, Copy)]
pub struct Definition<'a> {
    pub parameters: &'a [VariableId],
    pub body: &'a [Statement<'a>],
}

#[derive(Clone, Copy)]
pub enum Statement<'a> {
    Evaluate(Expression<'a>),
    Declare(VariableId, Option<Expression<'a>>),
    If(&'a Expression<'a>, &'a [Statement<'a>], &'a [Statement<'a>]),
    Loop(&'a Loop<'a>),
    Switch(&'a Expression<'a>, &'a [Section<'a>]),
    Break,
    Continue,
    Discard,
    Return(Option<Expression<'a>>),
}

pub struct Loop<'a> {
    pub condition: Option<Expression<'a>>,
    pub tests_first: bool,
    pub body: &'a [Statement<'a>],
    pub step: Option<Expression<'a>>,
}

/// Labels of a switch, and the statements up to the next ones.
#[derive(Clone, Copy)]
pub struct Section<'a> {
    /// None is `default`.
    pub labels: &'a [Option<u32>],
    pub body: &'a [Statement<'a>],
}

#[derive(Clone, Copy)]
pub struct Expression<'a> {
    pub ty: Type<'a>,
    /// Unspecified outside ES.
    pub precision: Precision,
    pub kind: Kind<'a>,
}

type Operand<'a> = &'a Expression<'a>;

#[derive(Clone, Copy)]
pub enum Kind<'a> {
    /// What GLSL calls a constant expression, with its scalars in order of declaration.
    Constant(&'a [Value]),
    Variable(VariableId),
    Member(Operand<'a>, u32),
    Index(Operand<'a>, Operand<'a>),
    Swizzle(Operand<'a>, Swizzle),
    /// Of an array whose size is not declared.
    Length(Operand<'a>),
    /// Or converts.
    Construct(&'a [Expression<'a>]),
    Unary(Unary, Operand<'a>),
    Binary(Binary, Operand<'a>, Operand<'a>),
    Assign(Operand<'a>, Operand<'a>),
    /// An assignment with an operator. A postfix one gives the old value.
    Update {
        operator: Binary,
        target: Operand<'a>,
        operand: Operand<'a>,
        is_postfix: bool,
    },
    Conditional(&'a [Expression<'a>; 3]),
    Sequence(Operand<'a>, Operand<'a>),
    Call(&'a Callee<'a>, &'a [Expression<'a>]),
}

/// An `out` argument may have another type than its parameter.
#[derive(Clone, Copy)]
pub struct Callee<'a> {
    pub signature: Signature<'a>,
    pub target: Target<'a>,
}

#[derive(Clone, Copy)]
pub enum Target<'a> {
    Function(FunctionId),
    /// The function that a subroutine uniform holds.
    Subroutine(Operand<'a>),
    BuiltIn(Operation),
}

#[derive(Clone, Copy)]
pub struct Swizzle {
    components: [u8; 4],
    count: u8,
}

impl Swizzle {
    /// Takes four at most.
    pub fn new(picked: impl IntoIterator<Item = u8>) -> Self {
        let (mut components, mut count) = ([0; 4], 0);
        for (component, picked) in components.iter_mut().zip(picked) {
            (*component, count) = (picked, count + 1);
        }
        Self { components, count }
    }

    pub fn components(&self) -> &[u8] {
        &self.components[..self.count.into()]
    }

    /// This swizzle of what `inner` gives.
    pub fn of(self, inner: Self) -> Self {
        Self::new(self.components().iter().map(|&at| inner.components[usize::from(at)]))
    }
}

impl<'a> Expression<'a> {
    pub fn constant(&self) -> Option<&'a [Value]> {
        match self.kind {
            Kind::Constant(values) => Some(values),
            _ => None,
        }
    }

    /// Of an expression that the checks have found to be a scalar, a vector or a matrix.
    pub fn numeric(&self) -> Numeric {
        self.ty.numeric().expect("the expression is numeric")
    }

    /// What it selects a part of.
    pub fn base(&self) -> Option<Operand<'a>> {
        match self.kind {
            Kind::Member(base, _) | Kind::Index(base, _) | Kind::Swizzle(base, _) => Some(base),
            _ => None,
        }
    }

    /// Itself, its base, and so on.
    pub fn path(&self) -> impl Iterator<Item = &Expression<'a>> {
        std::iter::successors(Some(self), |part| part.base())
    }

    /// The variable that it is, or is a part of.
    pub fn root(&self) -> Option<VariableId> {
        match self.path().last()?.kind {
            Kind::Variable(variable) => Some(variable),
            _ => None,
        }
    }
}
