//! The programs of `ARB_vertex_program` and `ARB_fragment_program`. A loaded one is an executable of one stage, which
//! stands where [fixed function's](super::generate) would.

pub mod parameters;

use std::ffi::CString;
use std::rc::Rc;

use mgpipe_glsl::Stage;
use mgpipe_glsl::assembly::{Parameter, Usage, Varyings};

use crate::state::enable::Capability;
use crate::state::prelude::*;
use crate::state::program::Part;
use crate::state::program::executable::Executable;
use parameters::Bank;

pub const EITHER: Features = ext::ARB_vertex_program.or(ext::ARB_fragment_program);

gl_enum! {
    pub enum Target ("unknown program target") {
        Vertex = VERTEX_PROGRAM_ARB if ext::ARB_vertex_program,
        Fragment = FRAGMENT_PROGRAM_ARB if ext::ARB_fragment_program,
    }
}

impl Target {
    pub const ALL: [Self; 2] = [Self::Vertex, Self::Fragment];

    pub fn stage(self) -> Stage {
        if self == Self::Vertex { Stage::Vertex } else { Stage::Fragment }
    }

    #[inline]
    pub fn is_enabled(self, state: &GlState) -> bool {
        state.enabled(if self == Self::Vertex { Capability::VertexProgram } else { Capability::FragmentProgram })
    }
}

/// What a program's text has become.
pub struct Loaded {
    pub text: Box<[u8]>,
    pub executable: Rc<Executable>,
    /// What each vector of the executable's constants holds.
    pub parameters: Vec<Parameter>,
    pub varyings: Varyings,
    pub usage: Usage,
}

pub struct Program {
    pub target: Target,
    pub loaded: Option<Rc<Loaded>>,
    pub locals: Bank,
}

impl Program {
    pub fn new(target: Target) -> Self {
        Self { target, loaded: None, locals: Bank::default() }
    }
}

/// Each array is by target.
pub struct State {
    pub bound: [Object<Program>; 2],
    /// The programs named zero.
    pub defaults: [Object<Program>; 2],
    pub environment: [Bank; 2],
    /// Those whose executables were last chosen to draw with.
    pub in_use: [Option<Rc<Loaded>>; 2],
    /// The position and the description of the last load's error.
    pub error: Option<(usize, CString)>,
}

impl Default for State {
    fn default() -> Self {
        let defaults = Target::ALL.map(|target| Object::new(0, Program::new(target)));
        let (environment, in_use) = Default::default();
        Self { bound: defaults.clone(), defaults, environment, in_use, error: None }
    }
}

/// Whether an enabled program takes this stage from fixed function.
pub fn has_stage(state: &GlState, stage: Stage) -> bool {
    Target::ALL.iter().any(|target| target.stage() == stage && target.is_enabled(state))
}

/// The program that is to run a stage, if its target is enabled and no shader `has` the stage.
#[inline]
pub fn choose(state: &mut GlState, target: Target, has: bool) -> Result<Option<Part>> {
    state.compat.assembly.in_use[target as usize] = None;
    if has || !target.is_enabled(state) {
        return Ok(None);
    }
    let loaded = state.compat.assembly.bound[target as usize].borrow().loaded.clone();
    let loaded = loaded.ok_or(InvalidOperation("an enabled program target has no valid program"))?;
    let part = (Rc::clone(&loaded.executable), target.stage().into());
    state.compat.assembly.in_use[target as usize] = Some(loaded);
    state.dirty |= Dirty::BUILT_INS;
    Ok(Some(part))
}
