//! `EXT_direct_state_access`. Most of its commands are generated: each runs an older one under one of [`select`]'s
//! functions, as `generator/selected.rs` lists. The other modules have those that follow no pattern.

pub mod arrays;
pub mod framebuffers;
pub mod indexed;
pub mod programs;
pub mod select;
