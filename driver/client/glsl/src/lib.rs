//! The shader compiler: GLSL in, the pipe's SPIR-V and GL's reflection out. docs/shaders.md describes the route.
//!
//! 1. [`Compiler::compile`] translates a shader to SPIR-V (`front`), and splits its interface into
//!    plain variables called leaves (`lower`).
//! 2. [`Compiler::link`] makes GL's link checks and gives each resource its place (`link`).
//! 3. [`compose`] joins the stages of one or more programs and specialises them for a [`Key`].
//!
//! [`assembly`] turns the ARB assembly languages into GLSL, which then takes the same route.

pub mod assembly;
mod binary;
mod compiler;
mod compose;
mod device;
mod editor;
mod front;
mod link;
mod lower;
mod options;
mod reflection;
mod types;

pub use compiler::{Compiler, Shader};
pub use compose::{AlphaTest, Coverage, CoverageTraits, Key, Part, Points, Shape, StateConstant, Variant, compose};
pub use compose::{ColorOperation, ColorOutputs, Encoding, Provoking, Record, Recording, Replaying, Split, Variation};
pub use compose::{DeviceSampler, Emulation, Filtering, Mipmaps, Reduction, Wrap, border_origin, compose_emulating};
pub use link::{FeedbackMode, LinkOptions, Program};
pub use options::{Lacks, Limits, Options, StageLimits};
pub use reflection::*;
pub use types::{Basic, Numeric, Scalar, Stage, Stages, Texture, TextureShape};

/// Failures are text, since all that GL does with one is show it in an info log.
type Result<T = ()> = std::result::Result<T, String>;

/// Fails with a formatted message unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err(format!($($message)+));
        }
    };
}
use ensure;
