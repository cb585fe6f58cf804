//! For a draw that is made in pieces, so that each primitive sees what those before it wrote.
//!
//! The state constants `gl_PieceInstance`, `gl_PiecePrimitive` and `gl_PieceDraw` say where a piece lies in the whole.

use rspirv::spirv::{BuiltIn, Op};

use super::draft::Draft;
use crate::front::declaration::Storage;
use crate::{Numeric, Stage};

/// Makes the stages number instances and primitives as in the whole.
pub fn offset_numbers(drafts: &mut [Draft]) {
    let has_geometry = drafts.iter().any(|draft| draft.stage == Stage::Geometry);
    for draft in drafts {
        offset(draft, BuiltIn::InstanceIndex, "gl_PieceInstance");
        // Behind a geometry shader, it is whatever that one wrote.
        if draft.stage != Stage::Fragment || !has_geometry {
            offset(draft, BuiltIn::PrimitiveId, "gl_PiecePrimitive");
        }
    }
}

/// The commands of any multiple draw may be sent one by one.
pub fn offset_draws(vertex: &mut Draft) {
    offset(vertex, BuiltIn::DrawIndex, "gl_PieceDraw");
}

fn offset(draft: &mut Draft, built_in: BuiltIn, first: &str) {
    let mut leaves = draft.leaves.iter();
    let seen = leaves.position(|leaf| leaf.storage == Storage::Input && leaf.built_in == Some(built_in as u32));
    let Some(seen) = seen else { return };
    let real = draft.shadow(seen);
    draft.before(|draft| {
        let operands = [draft.load(real), draft.state(first, Numeric::INT, None)];
        let number = draft.editor.compute(Op::IAdd, Numeric::INT, &operands);
        draft.store(seen, number);
    });
}
