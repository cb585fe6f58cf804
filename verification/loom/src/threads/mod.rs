//! The client's biased lock and the dispatch thread's hand-over, compiled from the driver's own files against
//! [`primitives`].

#[path = "../../../../driver/client/gl/src/connection/handover.rs"]
pub mod handover;
#[path = "../../../../driver/client/pipe/src/lock.rs"]
pub mod lock;

#[cfg(test)]
mod models;
pub mod primitives;
