//! The program's side of a transfer: its own memory, or a pixel buffer.

use std::cell::RefCell;
use std::rc::Rc;

use crate::state::buffer::storage::Buffer;
use crate::state::prelude::*;

/// What a pointer argument refers to.
#[derive(Clone)]
pub enum Memory<'a> {
    Read(&'a [u8]),
    /// The parts of a transfer share it, and write in turn.
    Write(Rc<RefCell<&'a mut [u8]>>),
    /// A buffer, and an offset in it.
    Buffer(Object<Buffer>, usize),
}

impl<'a> Memory<'a> {
    pub fn writable(bytes: &'a mut [u8]) -> Self {
        Self::Write(Rc::new(RefCell::new(bytes)))
    }
}
