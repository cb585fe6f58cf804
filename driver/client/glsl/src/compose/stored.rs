//! Records what geometry and tessellation shaders make, on a device without transform feedback.
//!
//! A geometry stage appends each vertex to a storage buffer, behind a key that puts the vertices back in order. The
//! buffer starts with a head of as many words as a key, whose first counts the vertices. The first word of
//! `gl_RecordWindow` is the last place that has room.

use rspirv::spirv::{BuiltIn, Decoration, ExecutionMode, GlslStd450Op, Op, Scope, StorageClass, Word};

use super::declare::words_block;
use super::draft::{At, Draft};
use super::split::{Record, empty_geometry_stage, window};
use crate::editor::ids;
use crate::front::declaration::Storage;
use crate::{Numeric, Stage};

/// The private array in which the last stage leaves each vertex's record.
pub const VECTORS: &str = "gl_RecordedVectors";
const INSTANCE: &str = "gl_RecordedInstance";
/// The most that GL lets a patch have.
const PATCH_VERTICES: u32 = 32;

/// `drafts` are the stages before the rasteriser, which give primitives of so many corners.
pub fn append_vertices(drafts: &mut Vec<Draft>, corners: u8, slot: u32) {
    let Some((last, vectors)) =
        drafts.last_mut().and_then(|it| it.find(Storage::Private, VECTORS).map(|leaf| (it, leaf)))
    else {
        return;
    };
    let is_added = last.stage != Stage::Geometry;
    let mut added = is_added.then(|| empty_geometry_stage(corners));
    let source = added.as_mut().map_or(vectors, |geometry| {
        // It emits nothing, and points would need a size.
        let modes = geometry.editor.module.execution_modes.iter_mut().map(|mode| &mut mode.operands[1]);
        modes
            .filter(|it| **it == ExecutionMode::OutputPoints.into())
            .for_each(|it| *it = ExecutionMode::OutputLineStrip.into());
        let output = &mut last.leaves[vectors];
        output.storage = Storage::Output;
        let input = geometry.add(Storage::Input, VECTORS, output.numeric(), output.count);
        geometry.leaves[input].vertices = Some(corners.into());
        input
    });
    drafts.extend(added);
    let instance = pass_instance_on(drafts);

    let geometry = drafts.last_mut().expect("there is a geometry stage");
    let buffer = words_block(&mut geometry.editor, slot);
    geometry.editor.decorate(buffer, Decoration::Coherent, None);
    // Tessellation gives many primitives one number, and this keeps each one's vertices together.
    let ticket = geometry.add(Storage::Private, "", Numeric::UINT, None);
    let append = |geometry: &mut Draft, vertex| {
        let [primitive, invocation] = [BuiltIn::PrimitiveId, BuiltIn::InvocationId]
            .map(|built_in| geometry.built_in(Storage::Input, built_in, Numeric::INT, None));
        let key: [_; Record::KEY_WORDS] = [instance, primitive, invocation, ticket];
        let mut words: Vec<_> = key.into_iter().flat_map(|leaf| geometry.load_words(At::from(leaf))).collect();
        words.extend(geometry.load_all_words(source, vertex));
        store_entry(geometry, buffer, &words);
    };
    if is_added {
        geometry.before(|geometry| (0..corners.into()).for_each(|corner| append(geometry, corner)));
    } else {
        geometry.after(|geometry| append(geometry, 0));
    }
    geometry.before(|geometry| {
        let number = increment(geometry, buffer, 1);
        geometry.store(ticket, number);
    });
}

/// Only the vertex stage knows its instance. Gives the input that holds it in the last stage.
fn pass_instance_on(drafts: &mut [Draft]) -> usize {
    let mut input = 0;
    for draft in drafts {
        input = match draft.stage {
            Stage::Vertex => draft.built_in(Storage::Input, BuiltIn::InstanceIndex, Numeric::INT, None),
            _ => draft.add(Storage::Input, INSTANCE, Numeric::INT, None),
        };
        match draft.stage {
            Stage::TessControl => draft.leaves[input].vertices = Some(PATCH_VERTICES),
            Stage::TessEvaluation => draft.leaves[input].qualifiers.patch = true,
            Stage::Geometry => return with_vertices(draft, input),
            _ => {}
        }
        let output = draft.add(Storage::Output, INSTANCE, Numeric::INT, None);
        draft.leaves[output].qualifiers.patch = draft.stage == Stage::TessControl;
        draft.after(|draft| draft.copy(input, output));
    }
    input
}

/// Makes an input of a geometry stage as long as its primitives are.
fn with_vertices(geometry: &mut Draft, input: usize) -> usize {
    use ExecutionMode::*;
    let rows =
        [(InputPoints, 1), (InputLines, 2), (Triangles, 3), (InputLinesAdjacency, 4), (InputTrianglesAdjacency, 6)];
    let is_taken =
        |mode: ExecutionMode| geometry.editor.module.execution_modes.iter().any(|it| it.operands[1] == mode.into());
    geometry.leaves[input].vertices = rows.into_iter().find(|row| is_taken(row.0)).map(|row| row.1);
    input
}

fn word_pointer(draft: &mut Draft, buffer: Word, index: Word) -> Word {
    let (word, member) = (draft.editor.numeric(Numeric::UINT), draft.editor.int(0));
    let ty = draft.editor.pointer(StorageClass::Uniform, word);
    draft.editor.emit(Op::AccessChain, ty, &[buffer, member, index])
}

/// Adds 1 to a word of the head, and gives what it was.
fn increment(draft: &mut Draft, buffer: Word, word: u32) -> Word {
    let [index, scope, relaxed, one] = [word, Scope::Device as u32, 0, 1].map(|number| draft.editor.uint(number));
    let pointer = word_pointer(draft, buffer, index);
    draft.editor.compute(Op::AtomicIAdd, Numeric::UINT, &[pointer, scope, relaxed, one])
}

fn store_entry(draft: &mut Draft, buffer: Word, words: &[Word]) {
    let places = [increment(draft, buffer, 0), window(draft)[0]];
    let factors =
        [draft.editor.library(GlslStd450Op::UMin, Numeric::UINT, &places), draft.editor.uint(words.len() as u32)];
    let start = draft.editor.compute(Op::IMul, Numeric::UINT, &factors);
    for (step, &word) in (Record::KEY_WORDS as u32..).zip(words) {
        let step = draft.editor.uint(step);
        let index = draft.editor.compute(Op::IAdd, Numeric::UINT, &[start, step]);
        let pointer = word_pointer(draft, buffer, index);
        draft.editor.statement(Op::Store, ids(&[pointer, word]));
    }
}
