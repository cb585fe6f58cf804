//! A program that has passed the server's checks.

pub use mgpipe_spirv::{BlockSlot, Interface, Module, Program, Scalar, Stages, TextureSlot};
