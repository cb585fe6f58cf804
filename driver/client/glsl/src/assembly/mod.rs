//! The assembly languages of `ARB_vertex_program` and `ARB_fragment_program`, translated to GLSL 1.20.
//!
//! [`assemble`] reads a program (`lexer`, `parser`, `bindings`) and writes the shader that does the same (`shader`).
//! That shader reads all of its parameters from one array of vectors, which its caller keeps filled.

mod bindings;
mod lexer;
mod opcodes;
mod parameter;
mod parser;
mod shader;
#[cfg(test)]
mod tests;
mod tree;

pub use parameter::{Color, Matrix, Parameter, StateVector};
pub use shader::Fog;

use crate::{Options, Stage};

/// The longest program, in bytes.
const MOST_TEXT: usize = 4 << 20;
/// The most elements in all of a program's arrays. A few characters can declare a thousand.
const MOST_ELEMENTS: usize = 1 << 16;
/// The greatest offset from an address register. The specification has 63, and programs count on more.
const MOST_OFFSET: u32 = 4095;

/// By stage, `GL_MAX_PROGRAM_ENV_PARAMETERS_ARB`.
pub const ENVIRONMENT_PARAMETERS: usize = 256;
pub const LOCAL_PARAMETERS: usize = 1024;
pub const PROGRAM_MATRICES: usize = 8;

/// What a program takes of each resource, or the most that it may.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Usage {
    pub instructions: u32,
    pub arithmetic_instructions: u32,
    pub texture_instructions: u32,
    pub indirections: u32,
    pub temporaries: u32,
    pub parameters: u32,
    pub attributes: u32,
    pub address_registers: u32,
}

impl Usage {
    pub fn limits(stage: Stage, options: &Options) -> Self {
        const INSTRUCTIONS: u32 = 8192;
        let (limits, is_vertex) = (&options.limits, stage == Stage::Vertex);
        Self {
            instructions: INSTRUCTIONS,
            arithmetic_instructions: INSTRUCTIONS,
            texture_instructions: INSTRUCTIONS,
            indirections: INSTRUCTIONS,
            temporaries: 256,
            parameters: LOCAL_PARAMETERS as u32,
            attributes: if is_vertex { limits.vertex_attributes } else { limits.texture_coordinates + 4 },
            address_registers: is_vertex.into(),
        }
    }

    /// Natively, only the parameters count that are read, or that are in an indexed array.
    pub fn native_limits(stage: Stage, options: &Options) -> Self {
        /// What the shader may read besides its parameters: a matrix and the point's state, or the fog's.
        const STATE_VECTORS: u32 = 8;
        let (limits, vectors) = (Self::limits(stage, options), options.limits.stage(stage).uniform_components / 4);
        Self { parameters: vectors.saturating_sub(STATE_VECTORS).min(limits.parameters), ..limits }
    }
}

/// The varyings that a fragment program reads.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Varyings {
    pub coordinate_sets: u8,
    pub secondary_color: bool,
    pub fog: bool,
}

#[derive(Debug)]
pub struct Assembled {
    /// Its only loose uniform is the array `parameters`. The sampler of unit `n` is `unitn`.
    pub source: String,
    /// What each element of that array holds.
    pub parameters: Vec<Parameter>,
    /// The names and locations of its generic attributes.
    pub attributes: Vec<(String, u32)>,
    pub varyings: Varyings,
    pub usage: Usage,
}

#[derive(Debug, PartialEq)]
pub struct Error {
    /// In bytes. It is the text's length for what only the whole program shows.
    pub position: usize,
    pub message: String,
}

impl Error {
    /// The message, after the line and the column that it has in `text`.
    pub fn describe(&self, text: &[u8]) -> String {
        let lines = text[..self.position.min(text.len())].split(|&byte| byte == b'\n');
        let (line, column) = lines.fold((0, 0), |(line, _), text| (line + 1, text.len() + 1));
        format!("line {line}, column {column}: error: {}", self.message)
    }
}

type Result<T = ()> = std::result::Result<T, Error>;

/// Translates a vertex or a fragment program.
pub fn assemble(stage: Stage, text: &[u8], options: &Options) -> Result<Assembled> {
    if text.len() > MOST_TEXT {
        return Err(Error { position: MOST_TEXT, message: format!("the program is longer than {MOST_TEXT} bytes") });
    }
    let program = parser::parse(stage, text, options)?;
    let assembled = shader::write(&program, program.usage());
    let counts = [
        ("has", assembled.usage.parameters, Usage::limits(stage, options).parameters),
        ("reads", assembled.parameters.len() as u32, Usage::native_limits(stage, options).parameters),
    ];
    if let Some((verb, count, limit)) = counts.into_iter().find(|(_, count, limit)| count > limit) {
        let message = format!("the program {verb} {count} parameters; the limit is {limit}");
        return Err(Error { position: text.len(), message });
    }
    Ok(assembled)
}
