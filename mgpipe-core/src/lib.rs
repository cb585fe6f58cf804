//! The mgpipe protocol: what a GL front end says to a GPU back end, as small checked records.
//!
//! The crate is `no_std` and never allocates. Its machinery knows nothing of graphics, and a driver with calls of
//! its own can use it alone:
//!
//! | Module | Job |
//! |---|---|
//! | [`handle`] | typed `{slot, generation}` names, minted by a client and checked by a server |
//! | [`cso`] | a cache of immutable state objects, addressed by content |
//! | [`field`] | the types that a record may hold, and their descriptions |
//! | [`record`](mod@record) | a record's header and tail, and checked decoding |
//! | [`catalogue!`] | one list of calls, from which traits, encoder, decoder and tables come |
//! | [`frame`] | length framing for a control channel |
//! | [`text`] | any record as text or JSON |
//!
//! The rest is the graphics pipe itself. Start at [`calls`], where the whole interface reads in one file; [`events`]
//! flow back. Their records are made of [`state`], [`resource`] and [`format`](mod@format) values, within a device's
//! [`capabilities`] and the protocol's [`limits`].

#![no_std]
#![warn(missing_docs)]

#[cfg(any(test, feature = "std"))]
extern crate std;

// The macros name this crate, here as elsewhere.
extern crate self as mgpipe_core;

#[cfg(target_endian = "big")]
compile_error!("records are little-endian, and are read in place");

mod bulk;
pub mod calls;
pub mod capabilities;
pub mod catalogue;
pub mod changes;
pub mod cso;
pub mod events;
pub mod field;
pub mod format;
pub mod frame;
pub mod handle;
pub mod kind;
pub mod limits;
pub mod record;
pub mod resource;
pub mod sharing;
pub mod state;
pub mod text;

pub use bulk::Bulk;
pub use format::Format;
pub use handle::Handle;
// Both appear in this crate's own signatures.
pub use {heapless, zerocopy};

#[doc(hidden)]
pub use bitflags as __bitflags;

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;
