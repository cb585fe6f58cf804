//! The part of making a program that may run on any thread.

use crate::{Counters, Program, Result};
use std::any::Any;

/// Does as much for one program as needs nothing of the back end's thread. It may outlive the back end.
pub type Compiler = Box<dyn FnOnce(Program, &mut Counters) -> Result<Compiled> + Send>;

/// What a [`Compiler`] has made, in its back end's own form. Dropping it frees that.
pub struct Compiled(Box<dyn Any + Send>);

impl Compiled {
    /// Hides the type of `program`.
    pub fn new(program: impl Any + Send) -> Self {
        Self(Box::new(program))
    }

    /// What was given to [`new`](Self::new).
    pub fn into_inner<T: Any>(self) -> T {
        *self.0.downcast().expect("a back end is given only what its own compiler has made")
    }
}
