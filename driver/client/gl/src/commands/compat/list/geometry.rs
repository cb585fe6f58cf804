//! TODO

use crate::emit::compat::list::geometry::{gather, self_contained, upload};
use crate::emit::prelude::*;
use crate::state::compat::list::Operation;

pub fn compile(ctx: &mut Context, operations: Vec<Operation>) -> Result<Vec<Operation>> {
    let (mut compiled, mut rest) = (Vec::new(), operations.into_iter());
    while let Some(first) = rest.as_slice().first() {
        let is_attribute = |operation: &&Operation| matches!(operation, Operation::Attribute(..));
        let plain = if is_attribute(&first) { rest.as_slice().iter().take_while(is_attribute).count() } else { 1 };
        match self_contained(rest.as_slice()) {
            Some((mode, length)) => {
                let geometry = upload(ctx, gather(mode, rest.by_ref().take(length)))?;
                compiled.push(Operation::Geometry(Box::new(geometry)));
            }
            None => compiled.extend(rest.by_ref().take(plain)),
        }
    }
    Ok(compiled)
}
