//! Programs on the pipe: their links, variants, constants and blocks, and dispatches.

pub mod bind;
pub mod compute;
pub mod link;
pub mod storage;
mod variant;
