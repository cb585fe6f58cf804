//! The syntax tree: a shader as it was written.

use std::fmt;

use super::keywords::QUALIFIERS;
use crate::Basic;
use crate::front::place::Place;
use crate::front::typed::{Binary, Unary, Value};

#[derive(Clone, Copy)]
pub struct Name<'a> {
    pub text: &'a str,
    pub place: Place,
}

impl fmt::Display for Name<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.text)
    }
}

pub type Child<'a> = &'a Expression<'a>;

pub struct Expression<'a> {
    pub place: Place,
    pub form: Form<'a>,
    /// Of the tree below it, which bounds the recursion of every later step.
    pub height: u32,
}

#[derive(Clone, Copy)]
pub enum Form<'a> {
    Name(&'a str),
    /// What a constructor is called by.
    Type(Basic),
    Literal(Value),
    Unary(Unary, Child<'a>),
    /// `++` or `--`.
    Step {
        operator: Binary,
        target: Child<'a>,
        is_postfix: bool,
    },
    Binary(Binary, Child<'a>, Child<'a>),
    Assign(Option<Binary>, Child<'a>, Child<'a>),
    Conditional([Child<'a>; 3]),
    Sequence(Child<'a>, Child<'a>),
    /// The brackets of a constructor's type may be empty.
    Index(Child<'a>, Option<Child<'a>>),
    Field(Child<'a>, &'a str),
    Call(Child<'a>, &'a [Child<'a>]),
    /// An initialiser in braces.
    List(&'a [Child<'a>]),
}

/// The sizes in a run of brackets.
pub type Dimensions<'a> = &'a [Option<Child<'a>>];

bitflags::bitflags! {
    /// The qualifiers that are single words. Those of memory are as in `Qualifiers::memory`.
    #[derive(Clone, Copy, Debug, Default, PartialEq)]
    pub struct Words: u32 {
        const COHERENT = 1;
        const VOLATILE = 1 << 1;
        const RESTRICT = 1 << 2;
        const READONLY = 1 << 3;
        const WRITEONLY = 1 << 4;
        const CONST = 1 << 5;
        const ATTRIBUTE = 1 << 6;
        const VARYING = 1 << 7;
        const UNIFORM = 1 << 8;
        const BUFFER = 1 << 9;
        const SHARED = 1 << 10;
        const IN = 1 << 11;
        const OUT = 1 << 12;
        const INOUT = 1 << 13;
        const CENTROID = 1 << 14;
        const SAMPLE = 1 << 15;
        const PATCH = 1 << 16;
        const SMOOTH = 1 << 17;
        const FLAT = 1 << 18;
        const NOPERSPECTIVE = 1 << 19;
        const LOWP = 1 << 20;
        const MEDIUMP = 1 << 21;
        const HIGHP = 1 << 22;
        const INVARIANT = 1 << 23;
        const PRECISE = 1 << 24;
    }
}

impl Words {
    pub const MEMORY: Self = Self::span(Self::COHERENT, Self::WRITEONLY);
    pub const STORAGE: Self = Self::span(Self::CONST, Self::INOUT);
    pub const DIRECTION: Self = Self::span(Self::IN, Self::INOUT);
    pub const AUXILIARY: Self = Self::span(Self::CENTROID, Self::PATCH);
    pub const INTERPOLATION: Self = Self::span(Self::SMOOTH, Self::NOPERSPECTIVE);
    pub const PRECISION: Self = Self::span(Self::LOWP, Self::HIGHP);

    const fn span(first: Self, last: Self) -> Self {
        Self::from_bits_retain(2 * last.bits() - first.bits())
    }
}

impl fmt::Display for Words {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let words: Vec<_> = QUALIFIERS.iter().filter(|row| self.contains(row.1)).map(|row| row.0).collect();
        formatter.write_str(&words.join(" "))
    }
}

#[derive(Clone, Copy)]
pub enum Qualifier<'a> {
    Word(Words),
    Layout(&'a [(Name<'a>, Option<Child<'a>>)]),
    /// With the types of a function, if it lists any.
    Subroutine(&'a [Name<'a>]),
}

#[derive(Clone, Copy)]
pub struct Qualifiers<'a> {
    pub place: Place,
    pub list: &'a [Qualifier<'a>],
}

#[derive(Clone, Copy)]
pub struct Specifier<'a> {
    pub place: Place,
    pub base: Base<'a>,
    pub dimensions: Dimensions<'a>,
}

#[derive(Clone, Copy)]
pub enum Base<'a> {
    Void,
    Basic(Basic),
    Named(&'a str),
    Struct(Option<Name<'a>>, &'a [Variables<'a>]),
}

#[derive(Clone, Copy)]
pub struct Declarator<'a> {
    pub name: Name<'a>,
    pub dimensions: Dimensions<'a>,
    pub initializer: Option<Child<'a>>,
}

/// Or members, or one parameter. There may be no declarator.
#[derive(Clone, Copy)]
pub struct Variables<'a> {
    pub qualifiers: Qualifiers<'a>,
    pub ty: Specifier<'a>,
    pub declarators: &'a [Declarator<'a>],
}

pub struct Block<'a> {
    pub qualifiers: Qualifiers<'a>,
    pub name: Name<'a>,
    pub members: &'a [Variables<'a>],
    pub instance: Option<Declarator<'a>>,
}

pub struct Function<'a> {
    pub qualifiers: Qualifiers<'a>,
    pub result: Specifier<'a>,
    pub name: Name<'a>,
    pub parameters: &'a [Variables<'a>],
    pub body: Option<&'a [Statement<'a>]>,
}

#[derive(Clone, Copy)]
pub enum Declaration<'a> {
    Variables(&'a Variables<'a>),
    Block(&'a Block<'a>),
    Function(&'a Function<'a>),
    Precision(Words, &'a Specifier<'a>),
    /// Qualifiers with no type: defaults if no names follow, or else additions to those variables.
    Qualifiers(Qualifiers<'a>, &'a [Name<'a>]),
}

#[derive(Clone, Copy)]
pub enum Condition<'a> {
    Expression(Child<'a>),
    Declaration(&'a Variables<'a>),
}

#[derive(Clone, Copy)]
pub enum Statement<'a> {
    Empty,
    Declaration(Declaration<'a>),
    Expression(Child<'a>),
    Compound(&'a [Statement<'a>]),
    If(Child<'a>, &'a Statement<'a>, Option<&'a Statement<'a>>),
    Switch(Child<'a>, &'a [Statement<'a>]),
    /// `default` has no value.
    Label(Place, Option<Child<'a>>),
    /// Or `while`.
    For {
        start: &'a Statement<'a>,
        condition: Option<Condition<'a>>,
        step: Option<Child<'a>>,
        body: &'a Statement<'a>,
    },
    DoWhile(&'a Statement<'a>, Child<'a>),
    Break(Place),
    Continue(Place),
    Discard(Place),
    Return(Place, Option<Child<'a>>),
}
