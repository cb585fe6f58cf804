//! The fuzz targets. Each takes any bytes, and panics only at a bug.
//!
//! fuzz/ wraps them for cargo-fuzz, and this crate's test drives them with seeded random input.

mod bytes;
mod calls;
pub mod choices;
mod generator;
pub mod gl_calls;
mod magma;
mod magma_pipe;
mod peers;
mod ring;
mod seeds;

pub use seeds::Capture;

/// A fuzz target.
pub struct Target {
    pub name: &'static str,
    pub run: fn(&[u8]),
    /// Makes starting inputs from a capture.
    pub seeds: fn(&Capture) -> Vec<Vec<u8>>,
}

macro_rules! targets {
    ($($module:ident::$name:ident from $seeds:ident;)*) => {
        $(pub use $module::$name;)*

        /// Every target.
        pub const TARGETS: &[Target] = &[$(Target { name: stringify!($name), run: $name, seeds: seeds::$seeds }),*];
    };
}

targets! {
    ring::ring_consumer from noise;
    ring::ring_producer from noise;
    peers::handshake from packets;
    peers::client from noise;
    bytes::decoder from records;
    bytes::capture from file;
    bytes::spirv from programs;
    calls::server from script;
    calls::backends from script;
    gl_calls::gl_calls from noise;
    magma::system_driver from noise;
    magma_pipe::pipe_msd from script;
}
