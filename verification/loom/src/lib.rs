//! Checks mgpipe-ring and the client's [`threads`] under every interleaving and reordering that the memory model allows.
//!
//! The ring's own source files are compiled here, against a [`memory`] made of loom's atomics and cells. No flag or
//! feature is needed, and the ring carries no test-only code.

#[path = "../../../mgpipe-ring/src/arena.rs"]
pub mod arena;
#[path = "../../../mgpipe-ring/src/consumer.rs"]
pub mod consumer;
#[path = "../../../mgpipe-ring/src/doorbell.rs"]
pub mod doorbell;
#[path = "../../../mgpipe-ring/src/layout.rs"]
pub mod layout;
#[path = "../../../mgpipe-ring/src/producer.rs"]
pub mod producer;
#[path = "../../../mgpipe-ring/src/watermark.rs"]
pub mod watermark;

pub mod atomics;
pub mod memory;
#[cfg(test)]
mod models;
pub mod mutation;
pub mod threads;
#[cfg(test)]
mod world;
