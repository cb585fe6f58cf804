//! SPIR-V intake: what stands between a client's shaders and the host's driver.
//!
//! Each module is read and bounded in time that is linear in its size, so that no later step can be made to explode.
//! It is then validated by SPIRV-Tools, held to the pipe's dialect and to the device's limits, and reflected.
//!
//! A client runs the same checks when it links a program, so each limit is here alone.

#![warn(missing_docs)]

mod bounds;
mod dialect;
mod module;
mod program;
mod resources;
mod stages;
mod types;
#[cfg_attr(feature = "bundled-validator", path = "validator/bundled.rs")]
#[cfg_attr(not(feature = "bundled-validator"), path = "validator/system.rs")]
mod validator;
mod varyings;

pub use program::{BlockSlot, Interface, Module, Program, Scalar, Stages, TextureSlot};

use mgpipe_core::{
    calls::CreateProgram,
    capabilities::Capabilities,
    limits::BULK_BYTES,
    state::{Stage, Topology},
};
use module::Parsed;
use spirv::BuiltIn;

/// The most of the validator's message that is passed on. The rest is disassembly.
const MESSAGE_LETTERS: usize = 400;

/// Why a program is not accepted.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Rejection(String);

type Result<T = ()> = std::result::Result<T, Rejection>;

/// Rejects the program unless `$rule` holds.
macro_rules! require {
    ($rule:expr, $($message:tt)+) => {
        if !$rule {
            return Err($crate::Rejection(format!($($message)+)));
        }
    };
}
use require;

/// A program that a back end may be given.
#[derive(Clone, Debug)]
pub struct Accepted {
    /// Its modules and their interface.
    pub program: Program,
    /// What it can draw.
    pub primitives: Primitives,
}

/// What a program's stages demand of a draw.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Primitives {
    /// It is dispatched, not drawn.
    Compute,
    /// It is drawn. Without tessellation or a geometry shader, neither topology is fixed.
    Drawn {
        /// The kind of primitive that it takes.
        input: Option<Topology>,
        /// The kind that it rasterises and captures.
        output: Option<Topology>,
    },
}

/// When a program is checked.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Moment {
    /// By the client, in its plainest form.
    Link,
    /// By the server, with whatever GL's state has added to it.
    Creation,
}

impl Moment {
    /// How much of a limit on code a module may use. Linking leaves a sixteenth for what is added.
    fn allows(self, limit: u32) -> u32 {
        if self == Self::Link { limit - limit / 16 } else { limit }
    }
}

/// Whether [`accept`] would take these modules, even once a client has added code to them for GL's state.
pub fn check_at_link(modules: &[Module], constant_bytes: u32, capabilities: &Capabilities) -> Result {
    let bytes: usize = modules.iter().map(|module| size_of_val(&module.words[..])).sum();
    let most = Moment::Link.allows(BULK_BYTES as u32);
    require!(bytes <= most as usize, "{bytes} bytes of SPIR-V in all stages are past the limit of {most}");
    reflect(modules, constant_bytes, capabilities, Moment::Link).map(drop)
}

fn reflect(
    modules: &[Module],
    constant_bytes: u32,
    capabilities: &Capabilities,
    moment: Moment,
) -> Result<(Interface, Primitives)> {
    stages::check_combination(modules, capabilities)?;
    let mut interface = Interface { constant_bytes, ..Interface::default() };
    let mut primitives = Primitives::Drawn { input: None, output: None };
    let mut produced = varyings::Locations::default();
    for Module { stage, words } in modules {
        let mut check = || {
            let module = Parsed::new(*stage, words, moment)?;
            dialect::check(&module, capabilities)?;
            bounds::check(&module)?;
            validate(words)?;
            let numbers = [BuiltIn::DrawIndex, BuiltIn::PrimitiveId];
            interface.tells_draws_apart |= numbers.into_iter().any(|number| module.decorations.declares(number));
            stages::reflect(&module, &capabilities.limits, &mut primitives)?;
            resources::reflect(&module, &capabilities.limits, &mut interface)?;
            varyings::reflect(&module, &capabilities.limits, &mut produced, &mut interface)
        };
        check().map_err(|reason: Rejection| Rejection(format!("{stage:?} shader: {reason}")))?;
    }
    resources::check_totals(&mut interface, &capabilities.limits)?;
    Ok((interface, primitives))
}

/// Checks and reflects the modules of a `create_program` call, given a private copy of their bytes.
pub fn accept(call: &CreateProgram, bytes: &[u8], capabilities: &Capabilities) -> Result<Accepted> {
    let modules = split(call, bytes)?;
    let (interface, primitives) = reflect(&modules, call.constant_bytes, capabilities, Moment::Creation)?;

    let mut digest = blake3::Hasher::new();
    for size in call.stage_bytes.into_iter().chain([interface.constant_bytes]) {
        digest.update(&size.to_le_bytes());
    }
    let digest = digest.update(bytes).finalize().into();
    Ok(Accepted { program: Program { modules, interface, digest }, primitives })
}

fn split(call: &CreateProgram, mut bytes: &[u8]) -> Result<Vec<Module>> {
    let mut modules = Vec::new();
    for (&stage, size) in Stage::ALL.iter().zip(call.stage_bytes).filter(|&(_, size)| size > 0) {
        let module = bytes.split_off(..size as usize).ok_or_else(|| Rejection("the modules are cut short".into()))?;
        modules.push(Module { stage, words: module.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect() });
    }
    Ok(modules)
}

fn validate(words: &[u32]) -> Result {
    validator::validate(words).map_err(|message| {
        let words: Vec<_> = message.split_whitespace().collect();
        Rejection(format!("invalid SPIR-V: {:.MESSAGE_LETTERS$}", words.join(" ")))
    })
}
