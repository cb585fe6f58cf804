//! A single-producer, single-consumer ring of variable-length records over shared memory.
//!
//! The crate needs neither `std` nor an allocator, and knows nothing of what its records mean. The caller supplies
//! the memory, to [`split`] or as a shared [`Region`], and a way to sleep, as a [`Parker`]. The feature `futex` adds one
//! for Linux. The two ends may be threads, processes or processors that do not trust each other: each stays
//! memory-safe whatever the other writes, and reports nonsense as [`Error::Corrupt`].
//!
//! | Part | Job |
//! |---|---|
//! | [`Producer`], [`Consumer`] | Move records. Neither ever blocks, and each tells the other in batches. |
//! | [`Doorbell`] | Lets one side sleep until the other has done something, with no system call while both are busy. |
//! | [`Arena`] | Lends space for bulk data beside the ring, and takes it back as the consumer moves on. |
//! | [`Watermark`] | A counter that one side raises and the other reads without a call. |
//!
//! # Example
//!
//! ```
//! use mgpipe_ring::{ring_size, split};
//!
//! let mut memory = [0u64; ring_size(1024) / 8];
//! let (mut producer, mut consumer) = split(&mut memory)?;
//!
//! let mut reservation = producer.reserve(7, 8)?;
//! reservation.write(0, b"eight by");
//! reservation.commit();
//! assert!(consumer.pop()?.is_none(), "nothing is visible before it is published");
//! producer.publish();
//!
//! let record = consumer.pop()?.expect("one record was published");
//! let mut payload = [0; 8];
//! record.read(0, &mut payload);
//! assert_eq!((record.tag(), &payload), (7, b"eight by"));
//! consumer.release();
//! # Ok::<(), mgpipe_ring::Error>(())
//! ```
//!
//! # Records
//!
//! A record starts on a multiple of 8 bytes with two little-endian `u32`s: its whole length, header included and a
//! multiple of 8, then a tag that belongs to the user. The same bytes can therefore go on a byte stream or in a file.

#![no_std]
#![deny(missing_docs, unsafe_code)]

mod arena;
mod consumer;
mod doorbell;
#[cfg(feature = "futex")]
mod futex;
mod layout;
#[allow(unsafe_code)]
mod memory;
mod producer;
mod watermark;

pub use arena::{Arena, Lease};
pub use consumer::{Consumer, Copies, Record};
pub use doorbell::{Doorbell, Parker, Patience};
#[cfg(feature = "futex")]
pub use futex::Futex;
pub use layout::{CACHE_LINE, Error, HEADER_SIZE, ring_size};
pub use memory::{Payload, Region, prefetch, prefetch_to_write, split};
pub use producer::{Producer, Reservation};
pub use watermark::Watermark;

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;
