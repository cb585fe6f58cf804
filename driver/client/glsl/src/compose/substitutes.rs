//! Takes out of the stages the built-ins and instructions that the device [lacks](Lacks), and puts in what stands for
//! them.

use rspirv::spirv::{BuiltIn, Capability, Op};

use super::draft::Draft;
use super::fragment::discard_unless;
use super::split::built_in_input;
use crate::editor::Operands;
use crate::front::declaration::Storage;
use crate::{Lacks, Numeric, Scalar};

/// For each cull distance, 1 where it is not negative and else 0.
const KEPT_VARYING: &str = "gl_KeptByCulling";

/// `drafts` are the stages of a draw, not yet wired. Gives the lacks that the front end must make up for at each draw.
pub fn apply(drafts: &mut [Draft], lacks: Lacks, is_drawn: bool) -> Lacks {
    let mut wants = Lacks::empty();
    if lacks.contains(Lacks::DRAW_PARAMETERS) {
        wants.set(Lacks::DRAW_PARAMETERS, take_draw_parameters(&mut drafts[0]));
    }
    let [.., last, fragment] = drafts else { return wants };
    if lacks.contains(Lacks::STREAMS) {
        keep_first_stream(last);
    }
    if lacks.contains(Lacks::CULL_DISTANCES) {
        cull(last, Some(&mut *fragment).filter(|_| is_drawn));
    }
    if lacks.contains(Lacks::VIEWPORTS) {
        wants.set(Lacks::VIEWPORTS, hide_output(last, BuiltIn::ViewportIndex).is_some());
        replace_input(fragment, BuiltIn::ViewportIndex, None);
    }
    if lacks.contains(Lacks::SECOND_COLOR) {
        let seconds = fragment.leaves.iter_mut().filter(|leaf| leaf.qualifiers.index == Some(1));
        seconds.for_each(|leaf| leaf.storage = Storage::Private);
    }
    for draft in drafts {
        let rows = [
            (Lacks::DRAW_PARAMETERS, Capability::DrawParameters),
            (Lacks::STREAMS, Capability::GeometryStreams),
            (Lacks::CULL_DISTANCES, Capability::CullDistance),
            (Lacks::VIEWPORTS, Capability::MultiViewport),
        ];
        rows.into_iter().filter(|row| lacks.contains(row.0)).for_each(|row| _ = draft.editor.renounce(row.1));
    }
    wants
}

/// Makes a built-in output private, and gives its leaf.
fn hide_output(draft: &mut Draft, built_in: BuiltIn) -> Option<usize> {
    let mut leaves = draft.leaves.iter();
    let leaf = leaves.position(|leaf| leaf.storage == Storage::Output && leaf.built_in == Some(built_in as u32))?;
    draft.leaves[leaf].storage = Storage::Private;
    Some(leaf)
}

/// Gives an integer input the value of a state constant, or else 0. Says whether the stage reads it.
fn replace_input(draft: &mut Draft, built_in: BuiltIn, state: Option<&str>) -> bool {
    let Some(leaf) = built_in_input(draft, built_in) else { return false };
    draft.leaves[leaf].storage = Storage::Private;
    draft.before(|draft| {
        let value = match state {
            Some(name) => draft.state(name, Numeric::INT, None),
            None => draft.editor.int(0),
        };
        let value = draft.editor.compute(Op::Bitcast, draft.leaves[leaf].numeric(), &[value]);
        draft.store(leaf, value);
    });
    true
}

/// Each range of a multiple draw is then sent by itself, and so is the first of its own.
fn take_draw_parameters(vertex: &mut Draft) -> bool {
    let extension = ["SPV_KHR_shader_draw_parameters".into()];
    vertex.editor.module.extensions.retain(|declared| declared.operands != extension);
    let rows = [
        (BuiltIn::BaseVertex, Some("gl_PieceBaseVertex")),
        (BuiltIn::BaseInstance, Some("gl_PieceBaseInstance")),
        (BuiltIn::DrawIndex, None),
    ];
    rows.map(|(built_in, state)| replace_input(vertex, built_in, state)).contains(&true)
}

fn keep_first_stream(last: &mut Draft) {
    last.leaves.iter_mut().for_each(|leaf| leaf.qualifiers.stream = None);
    last.editor.rewrite(|editor, instruction| {
        let plain = match instruction.op() {
            Op::EmitStreamVertex => Op::EmitVertex,
            Op::EndStreamPrimitive => Op::EndPrimitive,
            _ => return editor.code.push(instruction),
        };
        if editor.constant_value(instruction.id(0)) == Some(0) {
            editor.statement(plain, Vec::new());
        }
    });
}

/// A primitive is culled if one distance is negative at every vertex. Only then is its varying 0 and level.
fn cull(last: &mut Draft, fragment: Option<&mut Draft>) {
    let (Some(distances), Some(fragment)) = (hide_output(last, BuiltIn::CullDistance), fragment) else { return };
    let count = last.leaves[distances].elements();
    let vectors = Some(count.div_ceil(4));
    last.after(|last| {
        let [zero, one] = [0.0, 1.0].map(|number| last.editor.float(number));
        let is_kept = |index: u32| {
            let distance = last.load((distances, index.min(count - 1)));
            let is_negative = last.editor.compute(Op::FOrdLessThan, Numeric::BOOL, &[distance, zero]);
            last.editor.compute(Op::Select, Numeric::FLOAT, &[is_negative, zero, one])
        };
        let flags: Vec<_> = (0..count.next_multiple_of(4)).map(is_kept).collect();
        let output = last.add(Storage::Output, KEPT_VARYING, Numeric::VEC4, vectors);
        for (element, flags) in (0..).zip(flags.chunks(4)) {
            let vector = last.editor.vector(Scalar::Float, flags);
            last.store((output, element), vector);
        }
    });
    let input = fragment.add(Storage::Input, KEPT_VARYING, Numeric::VEC4, vectors);
    fragment.before(|fragment| {
        for element in 0..count.div_ceil(4) {
            let (flags, editor) = (fragment.load((input, element)), &mut fragment.editor);
            let (slopes, zero) = (editor.compute(Op::Fwidth, Numeric::VEC4, &[flags]), editor.zero(Numeric::VEC4));
            let truths = Numeric::vector(Scalar::Bool, 4);
            let signs = [flags, slopes].map(|it| editor.compute(Op::FUnordNotEqual, truths, &[it, zero]));
            let each = editor.compute(Op::LogicalOr, truths, &signs);
            let is_kept = editor.compute(Op::All, Numeric::BOOL, &[each]);
            discard_unless(fragment, is_kept);
        }
    });
}
