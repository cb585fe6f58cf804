//! TODO

pub mod operations;
pub mod query;
pub mod store;
