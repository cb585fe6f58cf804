//! What the context keeps between small draws that are merged, and when their matrices go in a palette.

use super::primitive::Mode;
use crate::state::compat::math::Matrix;
use crate::state::prelude::*;
use crate::state::vertex::packing::Packing;
use crate::state::vertex::stream::Stream;

/// A small draw that differs from the last only in its matrix earns a credit, and any other change costs this many.
/// Over shorter runs, a palette costs more than the draws that it saves.
const INTERRUPTION: u32 = 8;
/// The palette is used from this credit up, and until none is left.
const ENGAGING_CREDIT: u32 = 32;
const MOST_CREDIT: u32 = 64;

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Kind {
    #[default]
    Other,
    Small,
    /// A small one, for which fixed function takes its matrices from a palette.
    InPalette,
}

#[derive(Default)]
pub struct State {
    /// Of the draw at hand, or else of the last.
    pub kind: Kind,
    credit: u32,
    /// How the pending draw's vertices are laid out, and the index of the next.
    pub packing: Packing,
    pub next_vertex: u32,
    /// The model-view and the projection of the palette's last entry.
    pub matrices: Option<[Matrix; 2]>,
    /// How many small draws from buffers have come since the last change of state, and between the two before that.
    pub rows: [u32; 2],
    /// Carries the lists that those are joined into.
    pub indices: Stream,
}

#[inline]
pub fn set_kind(state: &mut GlState, kind: Kind) {
    if (std::mem::replace(&mut state.draws.merge.kind, kind) == Kind::InPalette) != (kind == Kind::InPalette) {
        state.dirty |= Dirty::PROGRAM;
    }
}

/// Call this before the state is pushed for a small draw. Says whether it is likely to join its neighbours.
#[inline]
pub fn note_small_draw(state: &mut GlState) -> bool {
    let State { kind, credit, .. } = &mut state.draws.merge;
    let is_alike = *kind != Kind::Other && (state.dirty - Dirty::MODEL_VIEW - Dirty::VERTICES).is_empty();
    let has_moved = state.dirty.contains(Dirty::MODEL_VIEW);
    *credit =
        if is_alike { MOST_CREDIT.min(*credit + u32::from(has_moved)) } else { credit.saturating_sub(INTERRUPTION) };
    let has_credit = *credit >= if *kind == Kind::InPalette { 1 } else { ENGAGING_CREDIT };
    let uses_palette = has_credit && state.compat.shaders.has_fixed_vertices && state.draws.rules.merges;
    set_kind(state, if uses_palette { Kind::InPalette } else { Kind::Small });
    uses_palette || is_alike && !has_moved
}

/// Whether, in the state that has been pushed, [`Mode::append_list`] gives primitives that can stand for the mode's.
#[inline]
pub fn takes_lists(state: &GlState, mode: Mode) -> bool {
    state.draws.rules.merges
        && state.draws.polygon_pass == Default::default()
        && state.draws.primitive == mode.row().basic
        && !(state.provokes_first || state.queries.discards)
}
