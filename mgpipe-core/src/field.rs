//! The types that a record may hold.
//!
//! Every field has one layout on all targets, no padding, and a [`Shape`] that describes it to tools. Declare your
//! own with [`record!`](crate::record!), [`choice!`](crate::choice!) and [`flags!`](crate::flags!). Their expansions
//! name this crate as `mgpipe_core`, and need no other.

use core::fmt::Debug;
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout, TryFromBytes};

/// A value that can cross the pipe.
pub trait Field: TryFromBytes + IntoBytes + Immutable + KnownLayout + Copy + Debug + 'static {
    /// The description of this type.
    const SHAPE: Shape;

    /// Whether every reserved bit is clear, so that a later version can give it a meaning.
    #[inline]
    fn is_canonical(&self) -> bool {
        true
    }
}

/// The layout and meaning of a field. Dumps, fuzzers and the layout list work from these alone.
#[derive(Clone, Copy, Debug)]
pub enum Shape {
    /// An unsigned integer of this many bytes.
    Unsigned(usize),
    /// A signed integer of this many bytes.
    Signed(usize),
    /// A 32-bit float.
    Float,
    /// A 64-bit float.
    Double,
    /// One byte, 0 or 1.
    Bool,
    /// This many zero bytes.
    Reserved(usize),
    /// A handle of the named kind.
    Handle(&'static str),
    /// One byte that indexes `variants`.
    Choice {
        /// The type's name.
        name: &'static str,
        /// The name of each value, from 0.
        variants: &'static [&'static str],
    },
    /// A set of named bits.
    Flags {
        /// The type's name.
        name: &'static str,
        /// The size in bytes.
        size: usize,
        /// The name and mask of each flag.
        bits: &'static [(&'static str, u64)],
    },
    /// A fixed number of elements.
    Array(&'static Shape, usize),
    /// Named fields, one after another with no padding.
    Record {
        /// The type's name.
        name: &'static str,
        /// The fields in memory order.
        fields: &'static [(&'static str, Shape)],
    },
}

impl Shape {
    /// The size in bytes.
    pub const fn size(&self) -> usize {
        match *self {
            Self::Unsigned(size) | Self::Signed(size) | Self::Reserved(size) | Self::Flags { size, .. } => size,
            Self::Bool | Self::Choice { .. } => 1,
            Self::Float => 4,
            Self::Double | Self::Handle(_) => 8,
            Self::Array(element, count) => element.size() * count,
            Self::Record { mut fields, .. } => {
                let mut size = 0;
                while let [(_, first), rest @ ..] = fields {
                    size += first.size();
                    fields = rest;
                }
                size
            }
        }
    }
}

macro_rules! primitives {
    ($($type:ty => $shape:expr),*) => { $(impl Field for $type { const SHAPE: Shape = $shape; })* };
}

// `usize` and `isize` are left out, since two ends may disagree on their size.
primitives! {
    u8 => Shape::Unsigned(1), u16 => Shape::Unsigned(2), u32 => Shape::Unsigned(4), u64 => Shape::Unsigned(8),
    i8 => Shape::Signed(1), i16 => Shape::Signed(2), i32 => Shape::Signed(4), i64 => Shape::Signed(8),
    u128 => Shape::Unsigned(16), i128 => Shape::Signed(16), f32 => Shape::Float, f64 => Shape::Double,
    bool => Shape::Bool
}

impl<T: Field, const N: usize> Field for [T; N] {
    const SHAPE: Shape = Shape::Array(&T::SHAPE, N);

    #[inline]
    fn is_canonical(&self) -> bool {
        self.iter().all(T::is_canonical)
    }
}

/// `N` bytes of explicit padding, which must be zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(transparent)]
pub struct Reserved<const N: usize>([u8; N]);

impl<const N: usize> Reserved<N> {
    /// The only value.
    pub const ZERO: Self = Self([0; N]);
}

impl<const N: usize> Default for Reserved<N> {
    fn default() -> Self {
        Self::ZERO
    }
}

impl<const N: usize> Field for Reserved<N> {
    const SHAPE: Shape = Shape::Reserved(N);

    #[inline]
    fn is_canonical(&self) -> bool {
        *self == Self::ZERO
    }
}

/// Declares structs that can cross the pipe. One with implicit padding does not compile.
///
/// `Default` gives all zeroes: null handles, empty flags and each choice's first variant.
#[macro_export]
macro_rules! record {
    ($(
        $(#[$meta:meta])*
        pub struct $name:ident { $($(#[$field_meta:meta])* $field:ident: $type:ty),* $(,)? }
    )*) => {$(
        #[derive(Clone, Copy, Debug, PartialEq)]
        #[derive($crate::zerocopy::TryFromBytes, $crate::zerocopy::IntoBytes)]
        #[derive($crate::zerocopy::Immutable, $crate::zerocopy::KnownLayout)]
        #[zerocopy(crate = "mgpipe_core::zerocopy")]
        $(#[$meta])*
        #[repr(C)]
        #[allow(missing_docs, reason = "a field is documented where its name is not enough")]
        pub struct $name { $($(#[$field_meta])* pub $field: $type),* }

        impl Default for $name {
            #[inline]
            fn default() -> Self {
                $crate::zerocopy::TryFromBytes::try_read_from_bytes(&[0; size_of::<Self>()])
                    .unwrap_or_else(|_| unreachable!("zero is valid for every field"))
            }
        }

        impl $crate::field::Field for $name {
            const SHAPE: $crate::field::Shape = $crate::field::Shape::Record {
                name: stringify!($name),
                fields: &[$((stringify!($field), <$type as $crate::field::Field>::SHAPE)),*],
            };

            #[inline]
            fn is_canonical(&self) -> bool {
                true $(&& $crate::field::Field::is_canonical(&self.$field))*
            }
        }

        const _: () = assert!(<$name as $crate::field::Field>::SHAPE.size() == size_of::<$name>());
    )*};
}

/// Declares one-byte enums that can cross the pipe. Values count from 0, so variants are only ever appended.
#[macro_export]
macro_rules! choice {
    ($(
        $(#[$meta:meta])*
        pub enum $name:ident { $($(#[$variant_meta:meta])* $variant:ident),+ $(,)? }
    )*) => {$(
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive($crate::zerocopy::TryFromBytes, $crate::zerocopy::IntoBytes)]
        #[derive($crate::zerocopy::Immutable, $crate::zerocopy::KnownLayout)]
        #[zerocopy(crate = "mgpipe_core::zerocopy")]
        $(#[$meta])*
        #[repr(u8)]
        #[allow(missing_docs, reason = "a variant is documented where its name is not enough")]
        pub enum $name { $($(#[$variant_meta])* $variant),+ }

        impl $name {
            /// Every value, in order.
            pub const ALL: &'static [Self] = &[$(Self::$variant),+];
        }

        impl Default for $name {
            #[inline]
            fn default() -> Self {
                Self::ALL[0]
            }
        }

        impl $crate::field::Field for $name {
            const SHAPE: $crate::field::Shape =
                $crate::field::Shape::Choice { name: stringify!($name), variants: &[$(stringify!($variant)),+] };
        }
    )*};
}

/// Declares `bitflags` sets that can cross the pipe. Decoding refuses a bit that has no name.
#[macro_export]
macro_rules! flags {
    ($(
        $(#[$meta:meta])*
        pub struct $name:ident: $bits:ty { $($(#[doc = $doc:literal])* $flag:ident = $value:expr),+ $(,)? }
    )*) => {$(
        #[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
        #[derive($crate::zerocopy::FromBytes, $crate::zerocopy::IntoBytes)]
        #[derive($crate::zerocopy::Immutable, $crate::zerocopy::KnownLayout)]
        #[zerocopy(crate = "mgpipe_core::zerocopy")]
        $(#[$meta])*
        #[repr(transparent)]
        pub struct $name($bits);

        $crate::__bitflags::bitflags! {
            impl $name: $bits { $($(#[doc = $doc])* #[allow(missing_docs)] const $flag = $value;)+ }
        }

        impl ::core::fmt::Debug for $name {
            fn fmt(&self, out: &mut ::core::fmt::Formatter<'_>) -> ::core::fmt::Result {
                $crate::__bitflags::parser::to_writer(self, out)
            }
        }

        impl $crate::field::Field for $name {
            const SHAPE: $crate::field::Shape = $crate::field::Shape::Flags {
                name: stringify!($name),
                size: size_of::<$bits>(),
                bits: &[$((stringify!($flag), $value)),+],
            };

            #[inline]
            fn is_canonical(&self) -> bool {
                Self::all().contains(*self)
            }
        }
    )*};
}
