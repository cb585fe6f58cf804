//! A record's bytes: a [`Header`], a fixed payload, an optional tail, and padding to a multiple of 8.
//!
//! Decoding borrows the record, so it must be a private copy, aligned to 8: a client can rewrite shared memory
//! between a check and a use. Only [`Bulk`] data stays where the client put it.

use crate::{
    Bulk,
    field::{Field, Shape},
};
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout, TryFromBytes};

/// Records start and end on multiples of this many bytes.
pub const ALIGNMENT: usize = 8;

/// The first eight bytes of every record.
#[derive(Clone, Copy, Debug, PartialEq, Eq, FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C)]
pub struct Header {
    /// The whole record's length, with this header and the padding.
    pub length: u32,
    /// Which call this is.
    pub opcode: u16,
    /// How many bytes at the end are padding, from 0 to 7.
    pub padding: u8,
    /// 1 if the tail is a [`Staged`] reference to bulk data, and 0 if it is the data itself.
    pub staged: u8,
}

impl Header {
    /// The header for `body` bytes of payload and tail.
    #[inline]
    pub const fn new(opcode: u16, body: usize, staged: bool) -> Self {
        let padded = body.next_multiple_of(ALIGNMENT);
        Self {
            length: (size_of::<Self>() + padded) as u32,
            opcode,
            padding: (padded - body) as u8,
            staged: staged as u8,
        }
    }

    /// The four bytes after the length, which a ring carries as its user's tag.
    #[inline]
    pub const fn tag(self) -> u32 {
        self.opcode as u32 | (self.padding as u32) << 16 | (self.staged as u32) << 24
    }
}

crate::record! {
    /// Where bulk data lies outside its record. The link gives the numbers their meaning.
    pub struct Staged { segment: u32, offset: u32, length: u32 }
}

/// The memory that [`Staged`] references point into.
pub trait Staging {
    /// The bytes that `staged` names, or `None` if they do not lie inside a segment.
    fn resolve(&self, staged: Staged) -> Option<Bulk<'_>>;
}

/// A link that carries all its data inside records.
#[derive(Clone, Copy, Debug)]
pub struct NoStaging;

impl Staging for NoStaging {
    fn resolve(&self, _: Staged) -> Option<Bulk<'_>> {
        None
    }
}

/// Why bytes are not a record.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[allow(missing_docs, reason = "the messages say it")]
#[non_exhaustive]
pub enum DecodeError {
    #[error("a record's header is cut short, or disagrees with its {0} bytes")]
    Header(usize),
    #[error("a length of {length} bytes is past the limit of {limit}")]
    TooLong { length: usize, limit: usize },
    #[error("opcode {0} is unknown")]
    Opcode(u16),
    #[error("{0}: the payload is cut short, or holds a value that its type lacks")]
    Payload(&'static str),
    #[error("{0}: the tail is not a whole number of valid elements")]
    Tail(&'static str),
    #[error("{0}: the staged bytes lie outside their segment")]
    Staged(&'static str),
}

/// The length of the record that starts a byte stream, or `None` until its header has arrived.
pub fn peek_length(stream: &[u8], limit: usize) -> Result<Option<usize>, DecodeError> {
    let Ok((header, _)) = Header::read_from_prefix(stream) else { return Ok(None) };
    match header.length as usize {
        length if length > limit => Err(DecodeError::TooLong { length, limit }),
        length if length < size_of::<Header>() || !length.is_multiple_of(ALIGNMENT) => Err(DecodeError::Header(length)),
        length => Ok(Some(length)),
    }
}

/// A record whose header has been checked.
#[derive(Clone, Copy, Debug)]
pub struct Record<'a> {
    /// Which call this is.
    pub opcode: u16,
    /// Whether the tail is a [`Staged`] reference.
    pub staged: bool,
    /// The payload and the tail.
    pub body: &'a [u8],
}

impl<'a> Record<'a> {
    /// Checks that `bytes` are exactly one record.
    #[inline(always)]
    pub fn parse(bytes: &'a [u8]) -> Result<Self, DecodeError> {
        let error = DecodeError::Header(bytes.len());
        let (header, rest) = Header::read_from_prefix(bytes).map_err(|_| error)?;
        let length = rest.len().checked_sub(header.padding.into()).ok_or(error)?;
        if header != Header::new(header.opcode, length, header.staged != 0) || header.length as usize != bytes.len() {
            return Err(error);
        }
        Ok(Self { opcode: header.opcode, staged: header.staged != 0, body: &rest[..length] })
    }

    /// Checks the body as the call `P`.
    #[inline(always)]
    pub fn open<P: Payload>(self, staging: &'a (impl Staging + ?Sized)) -> Result<(P, TailOf<'a, P>), DecodeError> {
        let (payload, rest) = P::try_read_from_prefix(self.body).map_err(|_| DecodeError::Payload(P::INFO.name))?;
        Ok((payload, self.check_rest(&payload, rest, staging)?))
    }

    /// As [`open`](Self::open), but the payload stays where it is, so the record must start on a multiple of 8.
    #[inline(always)]
    pub fn open_in_place<P: Payload>(
        self,
        staging: &'a (impl Staging + ?Sized),
    ) -> Result<(&'a P, TailOf<'a, P>), DecodeError> {
        let (payload, rest) = P::try_ref_from_prefix(self.body).map_err(|_| DecodeError::Payload(P::INFO.name))?;
        Ok((payload, self.check_rest(payload, rest, staging)?))
    }

    #[inline(always)]
    fn check_rest<P: Payload>(
        self,
        payload: &P,
        rest: &'a [u8],
        staging: &'a (impl Staging + ?Sized),
    ) -> Result<TailOf<'a, P>, DecodeError> {
        if !payload.is_canonical() {
            return Err(DecodeError::Payload(P::INFO.name));
        }
        let tail = if self.staged {
            let staged = Staged::try_read_from_bytes(rest).map_err(|_| DecodeError::Tail(P::INFO.name))?;
            P::Tail::from_staged(staging.resolve(staged).ok_or(DecodeError::Staged(P::INFO.name))?)
        } else {
            P::Tail::from_inline(rest)
        };
        tail.ok_or(DecodeError::Tail(P::INFO.name))
    }
}

/// Writes a call as one record at the start of `out`, with its tail inline. Gives its length, or `None` if it does not fit.
#[inline]
pub fn write<P: Payload>(payload: &P, tail: TailOf<'_, P>, out: &mut [u8]) -> Option<usize> {
    let tail = P::Tail::bytes(tail);
    let header = Header::new(P::INFO.opcode, size_of::<P>() + tail.len(), false);
    let (head, rest) = out.get_mut(..header.length as usize)?.split_at_mut(size_of::<Header>());
    let (fixed, rest) = rest.split_at_mut_checked(size_of::<P>())?;
    let (variable, padding) = rest.split_at_mut_checked(tail.len())?;
    head.copy_from_slice(header.as_bytes());
    fixed.copy_from_slice(payload.as_bytes());
    tail.copy_to(variable);
    padding.fill(0);
    Some(header.length as usize)
}

/// The fixed part of a call. [`catalogue!`](crate::catalogue!) implements it.
pub trait Payload: Field {
    /// The call's line in its catalogue.
    const INFO: crate::catalogue::CallInfo;
    /// What follows the payload.
    type Tail: Tail + ?Sized;
}

/// The tail of the call `P`, as its handler receives it.
pub type TailOf<'a, P> = <<P as Payload>::Tail as Tail>::Ref<'a>;

/// The description of a tail.
#[derive(Clone, Copy, Debug)]
pub enum TailShape {
    /// There is none.
    None,
    /// Any number of elements, always inside the record.
    List(Shape),
    /// Bytes, inside the record or staged.
    Bytes,
}

/// What may follow a payload: nothing (`()`), a list (`[T]`), or [`Bytes`].
pub trait Tail {
    /// The form that a handler receives.
    type Ref<'a>: Copy;
    /// The description of this tail.
    const SHAPE: TailShape;
    /// The payload's size must be a multiple of this, so that the tail can be read in place.
    const ALIGNMENT: usize = 1;

    /// The tail's bytes.
    fn bytes(tail: Self::Ref<'_>) -> Bulk<'_>;
    /// Checks a tail that came inside its record.
    fn from_inline(bytes: &[u8]) -> Option<Self::Ref<'_>>;
    /// Accepts a tail that came by reference, if this kind may.
    fn from_staged(_: Bulk<'_>) -> Option<Self::Ref<'_>> {
        None
    }
}

impl Tail for () {
    type Ref<'a> = ();
    const SHAPE: TailShape = TailShape::None;

    #[inline]
    fn bytes((): Self::Ref<'_>) -> Bulk<'_> {
        Bulk::from(&[][..])
    }

    #[inline]
    fn from_inline(bytes: &[u8]) -> Option<()> {
        bytes.is_empty().then_some(())
    }
}

impl<T: Field> Tail for [T] {
    type Ref<'a> = &'a [T];
    const SHAPE: TailShape = TailShape::List(T::SHAPE);
    const ALIGNMENT: usize = align_of::<T>();

    #[inline]
    fn bytes(tail: Self::Ref<'_>) -> Bulk<'_> {
        tail.as_bytes().into()
    }

    #[inline]
    fn from_inline(bytes: &[u8]) -> Option<&[T]> {
        <[T]>::try_ref_from_bytes(bytes).ok().filter(|list| list.iter().all(T::is_canonical))
    }
}

/// A tail of uninterpreted bytes, which a handler receives as [`Bulk`].
#[derive(Debug)]
pub enum Bytes {}

impl Tail for Bytes {
    type Ref<'a> = Bulk<'a>;
    const SHAPE: TailShape = TailShape::Bytes;

    #[inline]
    fn bytes(tail: Self::Ref<'_>) -> Bulk<'_> {
        tail
    }

    #[inline]
    fn from_inline(bytes: &[u8]) -> Option<Bulk<'_>> {
        Some(bytes.into())
    }

    #[inline]
    fn from_staged(bytes: Bulk<'_>) -> Option<Bulk<'_>> {
        Some(bytes)
    }
}
