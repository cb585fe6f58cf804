//! The types of expressions.

use std::cell::Cell;
use std::{fmt, ptr};

use bumpalo::Bump;

use super::Signature;
use crate::front::declaration::Qualifiers;
use crate::{Basic, Numeric, Scalar, Texture, TextureShape};

#[derive(Clone, Copy)]
pub enum Type<'a> {
    Void,
    Numeric(Numeric),
    Sampler(Texture),
    Image(Texture),
    Counter,
    /// Or the contents of a block.
    Struct(&'a Structure<'a>),
    Array(&'a Array<'a>),
    Subroutine(&'a Signature<'a>),
}

/// Each declaration without a size has one of its own, so that all mentions see the size that it ends up with.
pub struct Array<'a> {
    pub element: Type<'a>,
    pub length: Cell<Length>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Length {
    Declared(u32),
    /// Not declared so far, with one more than the highest index used.
    Implicit(u32),
    /// The last member of a storage block fills its buffer.
    Runtime,
}

pub struct Structure<'a> {
    pub name: &'a str,
    pub members: &'a [Member<'a>],
    pub is_block: bool,
    pub contents: Contents,
    /// How deeply it nests, and how many members it has at all depths.
    pub depth: u32,
    pub parts: u32,
    components: u32,
}

#[derive(Clone)]
pub struct Member<'a> {
    pub name: &'a str,
    pub ty: Type<'a>,
    /// A later declaration may add to them.
    pub qualifiers: Cell<Qualifiers>,
}

bitflags::bitflags! {
    /// What a type is, or holds at any depth.
    #[derive(Clone, Copy, PartialEq)]
    pub struct Contents: u16 {
        const FLOAT = 1;
        const INTEGER = 1 << 1;
        const BOOL = 1 << 2;
        const DOUBLE = 1 << 3;
        const SAMPLER = 1 << 4;
        const IMAGE = 1 << 5;
        const COUNTER = 1 << 6;
        const SUBROUTINE = 1 << 7;
        const ARRAY = 1 << 8;
        const STRUCT = 1 << 9;
        const MATRIX = 1 << 10;
        const OPAQUE = Self::SAMPLER.bits() | Self::IMAGE.bits() | Self::COUNTER.bits() | Self::SUBROUTINE.bits();
    }
}

impl<'a> Structure<'a> {
    pub fn new(name: &'a str, members: &'a [Member<'a>], is_block: bool) -> Self {
        let types = || members.iter().map(|member| member.ty);
        Self {
            name,
            members,
            is_block,
            contents: types().map(Type::contents).fold(Contents::empty(), Contents::union),
            depth: types().map(Type::depth).max().unwrap_or(0) + 1,
            parts: types().map(Type::parts).fold(1, u32::saturating_add),
            components: types().map(Type::components).fold(0, u32::saturating_add),
        }
    }
}

impl Array<'_> {
    /// 0 if it is known only at run time.
    pub fn count(&self) -> u32 {
        match self.length.get() {
            Length::Declared(count) => count,
            Length::Implicit(count) => count.max(1),
            Length::Runtime => 0,
        }
    }

    pub fn declared(&self) -> Option<u32> {
        match self.length.get() {
            Length::Declared(count) => Some(count),
            _ => None,
        }
    }
}

impl<'a> Type<'a> {
    pub const BOOL: Self = Self::Numeric(Numeric::BOOL);
    pub const INT: Self = Self::Numeric(Numeric::INT);
    pub const UINT: Self = Self::Numeric(Numeric::UINT);
    pub const FLOAT: Self = Self::Numeric(Numeric::FLOAT);

    pub fn vector(scalar: Scalar, rows: u8) -> Self {
        Self::Numeric(Numeric::vector(scalar, rows))
    }

    pub fn array_of(self, arena: &'a Bump, length: Length) -> Self {
        Self::Array(arena.alloc(Array { element: self, length: Cell::new(length) }))
    }

    pub fn numeric(self) -> Option<Numeric> {
        match self {
            Self::Numeric(numeric) => Some(numeric),
            _ => None,
        }
    }

    pub fn array(self) -> Option<&'a Array<'a>> {
        match self {
            Self::Array(array) => Some(array),
            _ => None,
        }
    }

    pub fn structure(self) -> Option<&'a Structure<'a>> {
        match self {
            Self::Struct(structure) => Some(structure),
            _ => None,
        }
    }

    /// Its own levels of array, outermost first.
    pub fn arrays(self) -> impl Iterator<Item = &'a Array<'a>> {
        std::iter::successors(self.array(), |array| array.element.array())
    }

    /// What is left without those.
    pub fn innermost(self) -> Self {
        self.arrays().last().map_or(self, |array| array.element)
    }

    /// The number of innermost elements, saturating.
    pub fn elements(self) -> u32 {
        self.arrays().map(|array| array.count().max(1)).fold(1, u32::saturating_mul)
    }

    pub fn is_unsized(self) -> bool {
        self.arrays().any(|array| array.declared().is_none())
    }

    /// The block that it is, or is an array of.
    pub fn block(self) -> Option<&'a Structure<'a>> {
        self.innermost().structure().filter(|structure| structure.is_block)
    }

    pub fn contents(self) -> Contents {
        match self {
            Self::Void => Contents::empty(),
            Self::Numeric(Numeric { scalar, columns, .. }) => {
                let scalar = match scalar {
                    Scalar::Float => Contents::FLOAT,
                    Scalar::Double => Contents::DOUBLE,
                    Scalar::Int | Scalar::Uint => Contents::INTEGER,
                    Scalar::Bool => Contents::BOOL,
                };
                if columns > 1 { scalar | Contents::MATRIX } else { scalar }
            }
            Self::Sampler(_) => Contents::SAMPLER,
            Self::Image(_) => Contents::IMAGE,
            Self::Counter => Contents::COUNTER,
            Self::Subroutine(_) => Contents::SUBROUTINE,
            Self::Struct(structure) => structure.contents | Contents::STRUCT,
            Self::Array(array) => array.element.contents() | Contents::ARRAY,
        }
    }

    pub fn holds(self, any: Contents) -> bool {
        self.contents().intersects(any)
    }

    pub fn depth(self) -> u32 {
        self.arrays().count() as u32 + self.innermost().structure().map_or(1, |structure| structure.depth)
    }

    pub fn parts(self) -> u32 {
        let element = self.innermost().structure().map_or(1, |structure| structure.parts);
        element.saturating_add(self.arrays().count() as u32)
    }

    /// The scalars in a value, saturating.
    pub fn components(self) -> u32 {
        let element = match self.innermost() {
            Self::Numeric(numeric) => numeric.components(),
            Self::Struct(structure) => structure.components,
            _ => 1,
        };
        element.saturating_mul(self.elements())
    }

    /// How many elements, members, columns or components it has.
    pub fn part_count(self) -> u32 {
        match self {
            Self::Array(array) => array.count(),
            Self::Struct(structure) => structure.members.len() as u32,
            Self::Numeric(Numeric { columns: 1, rows, .. }) => rows.into(),
            Self::Numeric(matrix) => matrix.columns.into(),
            _ => 1,
        }
    }

    /// The type of one of those.
    pub fn part(self, index: u32) -> Self {
        match self {
            Self::Array(array) => array.element,
            Self::Struct(structure) => structure.members[index as usize].ty,
            Self::Numeric(Numeric { scalar, columns: 1, .. }) => Self::vector(scalar, 1),
            Self::Numeric(matrix) => Self::vector(matrix.scalar, matrix.rows),
            _ => self,
        }
    }
}

impl From<Basic> for Type<'_> {
    fn from(basic: Basic) -> Self {
        match basic {
            Basic::Numeric(numeric) => Self::Numeric(numeric),
            Basic::Sampler(texture) => Self::Sampler(texture),
            Basic::Image(texture) => Self::Image(texture),
            Basic::AtomicCounter => Self::Counter,
        }
    }
}

/// Each definition of a structure is a type of its own.
impl PartialEq for Type<'_> {
    fn eq(&self, other: &Self) -> bool {
        match (*self, *other) {
            (Self::Void, Self::Void) | (Self::Counter, Self::Counter) => true,
            (Self::Numeric(left), Self::Numeric(right)) => left == right,
            (Self::Sampler(left), Self::Sampler(right)) | (Self::Image(left), Self::Image(right)) => left == right,
            (Self::Struct(left), Self::Struct(right)) => ptr::eq(left, right),
            (Self::Array(left), Self::Array(right)) => left.length == right.length && left.element == right.element,
            (Self::Subroutine(left), Self::Subroutine(right)) => left.name == right.name,
            _ => false,
        }
    }
}

fn prefix(scalar: Scalar) -> &'static str {
    match scalar {
        Scalar::Float => "",
        Scalar::Double => "d",
        Scalar::Int => "i",
        Scalar::Uint => "u",
        Scalar::Bool => "b",
    }
}

fn write_texture(formatter: &mut fmt::Formatter<'_>, kind: &str, texture: Texture) -> fmt::Result {
    let shape = match texture.shape {
        TextureShape::Line => "1D",
        TextureShape::Plane => "2D",
        TextureShape::Volume => "3D",
        TextureShape::Cube => "Cube",
        TextureShape::Rectangle => "2DRect",
        TextureShape::Buffer => "Buffer",
        TextureShape::External => "ExternalOES",
    };
    write!(formatter, "{}{kind}{shape}", prefix(texture.scalar))?;
    let suffixes = [(texture.multisampled, "MS"), (texture.arrayed, "Array"), (texture.shadow, "Shadow")];
    suffixes.iter().filter(|suffix| suffix.0).try_for_each(|suffix| formatter.write_str(suffix.1))
}

/// As GLSL spells it.
impl fmt::Display for Type<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Void => formatter.write_str("void"),
            Self::Numeric(Numeric { scalar, rows: 1, .. }) => formatter.write_str(match scalar {
                Scalar::Float => "float",
                Scalar::Double => "double",
                Scalar::Int => "int",
                Scalar::Uint => "uint",
                Scalar::Bool => "bool",
            }),
            Self::Numeric(Numeric { scalar, columns: 1, rows }) => write!(formatter, "{}vec{rows}", prefix(scalar)),
            Self::Numeric(Numeric { scalar, columns, rows }) => {
                write!(formatter, "{}mat{columns}", prefix(scalar))?;
                if columns == rows { Ok(()) } else { write!(formatter, "x{rows}") }
            }
            Self::Sampler(texture) => write_texture(formatter, "sampler", texture),
            Self::Image(texture) => write_texture(formatter, "image", texture),
            Self::Counter => formatter.write_str("atomic_uint"),
            Self::Struct(structure) => {
                formatter.write_str(if structure.name.is_empty() { "struct" } else { structure.name })
            }
            Self::Subroutine(signature) => formatter.write_str(signature.name),
            Self::Array(_) => {
                self.innermost().fmt(formatter)?;
                self.arrays().try_for_each(|array| match array.declared() {
                    Some(count) => write!(formatter, "[{count}]"),
                    None => formatter.write_str("[]"),
                })
            }
        }
    }
}
