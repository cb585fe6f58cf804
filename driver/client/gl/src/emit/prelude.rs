//! The state's prelude, and the context.

pub use super::context::Context;
pub use crate::state::prelude::*;
pub(crate) use crate::state::prelude::{gl_enum, state_table};
