//! The commands that set how pixels are transferred, the checks of a transfer, and the queries of formats.

pub mod operations;
pub mod query;
pub mod store;
pub mod validate;
