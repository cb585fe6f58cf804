//! A small driver that is not GL: a checksum engine, in a process of its own. docs/vendoring.md walks through it.
//!
//! It writes a [`protocol`], a [`server`] and a [`client`]. The handshake, the framing, both data planes, replies,
//! progress and faults are those of the graphics driver.

pub mod client;
pub mod protocol;
pub mod server;
