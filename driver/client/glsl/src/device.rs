//! The last step of linking: the server's own checks, so that a program which links is one that draws.

use mgpipe_core::capabilities::Capabilities;
use mgpipe_spirv::Module;

use crate::{Compiler, Key, LinkOptions, Options, Part, Program, Result, Stage, compose};

/// Room in the constants for the GL state that any key adds, such as clip planes and the polygon stipple.
const KEY_CONSTANT_BYTES: u32 = 1 << 10;
/// Room for the lights, matrices and planes of a fixed-function stage.
const FIXED_FUNCTION_CONSTANT_BYTES: u32 = 6 << 10;

/// Whether a server with these capabilities would take the parts' variants.
pub fn check(parts: &[Part], has_fixed_function: bool, device: &Capabilities) -> Result {
    let has = |stage| parts.iter().any(|part| part.has(stage));
    // A control stage is composed only with one that evaluates, which another program may bring.
    let evaluation = (has(Stage::TessControl) && !has(Stage::TessEvaluation)).then(any_evaluation).transpose()?;
    let parts: Vec<_> = parts.iter().copied().chain(evaluation.as_ref().map(Part::from)).collect();
    let variant = compose(&parts, &Key::default())?;
    let spare_bytes = match has(Stage::Vertex) && has(Stage::Fragment) {
        _ if has(Stage::Compute) => 0,
        false if has_fixed_function => KEY_CONSTANT_BYTES + FIXED_FUNCTION_CONSTANT_BYTES,
        _ => KEY_CONSTANT_BYTES,
    };
    let module = |(stage, words): (Stage, _)| Module { stage: mgpipe_core::state::Stage::ALL[stage as usize], words };
    let modules: Vec<_> = variant.modules.into_iter().map(module).collect();
    mgpipe_spirv::check_at_link(&modules, variant.constants_size + spare_bytes, device).map_err(|why| why.to_string())
}

fn any_evaluation() -> Result<Program> {
    let compiler = Compiler::new(Options::everything(), None);
    let shader = compiler.compile(Stage::TessEvaluation, b"#version 400\nlayout(triangles) in; void main() {}");
    compiler.link(&[shader], &LinkOptions { separable: true, ..LinkOptions::default() })
}
