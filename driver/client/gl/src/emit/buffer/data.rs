//! Checks a range of a buffer again, after a wait.

use crate::emit::prelude::*;
use crate::state::buffer::storage::Buffer;

/// Checks that a command may use these bytes of a buffer.
pub fn check_range(buffer: &Object<Buffer>, offset: usize, size: usize) -> Result {
    let buffer = buffer.borrow();
    require(offset.saturating_add(size) <= buffer.size(), InvalidValue("the range leaves the buffer"))?;
    require(!buffer.is_mapped(), InvalidOperation("the buffer is mapped"))
}
