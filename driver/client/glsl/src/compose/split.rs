//! A program cut in two after its last vertex-processing stage, for a front end that handles the primitives itself.
//!
//! One variant [`record`]s that stage's outputs as plain words. Another [`replay`]s them: its vertex stage takes such
//! words as attributes, and its fragment stage is the program's own.

use std::ops::Range;

use rspirv::spirv::{BuiltIn, Capability, ExecutionMode, ExecutionModel, Op, StorageClass, Word};

use super::draft::{At, Draft};
use super::{Key, fragment, stored, vertex, wiring};
use crate::editor::{Operands, ids};
use crate::front::declaration::{Interpolation, Storage};
use crate::link::feedback::Capture;
use crate::link::varyings::{COLORS, source};
use crate::lower::leaf::{Class, Leaf};
use crate::{Numeric, Scalar, Stage};

const UVEC4: Numeric = Numeric::vector(Scalar::Uint, 4);
const IVEC4: Numeric = Numeric::vector(Scalar::Int, 4);

/// Which half of a program a variant is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Split {
    #[default]
    Whole,
    Record(Recording),
    Replay(Replaying),
}

impl Split {
    /// Whether a program's tessellation and geometry stages run.
    pub fn runs_later_stages(self) -> bool {
        match self {
            Self::Whole => true,
            Self::Record(recording) => !recording.is_vertex_stage_only,
            Self::Replay(_) => false,
        }
    }
}

/// A record is a whole number of vectors of four words. The state constant `gl_RecordWindow` holds a draw's first
/// vertex, its number of vertices, the first vector that it gives, and the height of the target.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Recording {
    /// The most vectors that transform feedback captures in one draw. With none, later stages append their vertices to a
    /// storage buffer, in the slot after the program's own. A lone vertex stage then gives one vector for each point that
    /// is drawn, in the texel where it belongs if the records are laid in rows of [`Record::ROW`].
    pub captured_vectors: u8,
    /// Leaves out the tessellation and geometry stages.
    pub is_vertex_stage_only: bool,
    /// The vertices of each primitive that those stages give.
    pub corners: u8,
    /// Adds what the program's own transform feedback captures.
    pub has_feedback: bool,
    /// The vertex stream of a geometry shader that is recorded.
    pub stream: u8,
    /// Gives the device a point size. Vulkan wants one from any stage that makes points and is able to size them.
    pub sizes_points: bool,
}

/// A vertex's first vectors are attributes. Any others are in the state constant `gl_ReplayedVectors`, vertex by vertex.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Replaying {
    /// The vertices of each primitive.
    pub corners: u8,
    pub is_stippled: bool,
    /// The front end binds the layer and the viewport that the primitives chose, so no stage chooses them.
    pub is_target_bound: bool,
}

impl Replaying {
    pub const ATTRIBUTES: usize = 16;
    /// The length of `gl_ReplayedVectors`.
    pub const CONSTANT_VECTORS: usize = 128;
}

/// How an output varies across a primitive.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Variation {
    Perspective,
    Linear,
    Flat,
    /// A colour, which is flat if the shade model is.
    Shaded,
}

#[derive(Clone, Debug)]
pub struct Output {
    pub name: String,
    pub words: Range<usize>,
    pub variation: Variation,
}

/// The words of one vertex.
#[derive(Clone, Debug, Default)]
pub struct Record {
    pub outputs: Vec<Output>,
    /// What transform feedback captures: the buffer, the offset in bytes, and the words.
    pub captures: Vec<(usize, usize, Range<usize>)>,
    /// A multiple of four.
    pub words: usize,
}

impl Record {
    /// Texels in a row of a recording's target.
    pub const ROW: u32 = 1024;
    /// The words before each vertex in a storage buffer, by which the vertices sort into the order of their primitives.
    pub const KEY_WORDS: usize = 4;
    /// Recorded of a geometry shader: how many vertices came before this one in its strip.
    pub const STRIP_PLACE: &str = "gl_StripPlace";
    /// A replay takes these from the front end. The facing is 0 for the back.
    pub const FACING: &str = "gl_Facing";
    pub const PRIMITIVE_ID: &str = "gl_PrimitiveID";
    pub const LAYER: &str = "gl_Layer";
    pub const VIEWPORT_INDEX: &str = "gl_ViewportIndex";
    /// A fragment at (x, y) is kept if bit ⌊ax + by + c⌋ mod 16 of the pattern is set. These are a, b, c and the
    /// pattern, as floats.
    pub const STIPPLE: &str = "gl_LineStipple";

    pub fn find(&self, name: &str) -> Option<Range<usize>> {
        self.outputs.iter().find(|output| output.name == name).map(|output| output.words.clone())
    }

    /// Adds an output after the others.
    pub fn push(&mut self, name: &str, words: usize, variation: Variation) {
        let start = self.outputs.last().map_or(0, |last| last.words.end);
        self.outputs.push(Output { name: name.to_owned(), words: start..start + words, variation });
        self.words = (start + words).next_multiple_of(4);
    }
}

pub(super) fn built_in_input(draft: &Draft, built_in: BuiltIn) -> Option<usize> {
    draft.leaves.iter().position(|leaf| leaf.storage == Storage::Input && leaf.built_in == Some(built_in as u32))
}

/// The outputs of `last` that the fragment stage reads or that are `also` wanted, and how each varies.
fn outputs(last: &Draft, fragment: &Draft, also: impl Fn(&Leaf) -> bool) -> Vec<(usize, Variation)> {
    let describe = |(index, leaf): (usize, &Leaf)| {
        let color = COLORS.iter().find(|names| names[1..].contains(&leaf.name.as_str())).map(|names| names[0]);
        let reads = |input: &&Leaf| match color {
            Some(name) => input.name == name,
            None => source(&last.leaves, input) == Some(index),
        };
        let reader = fragment.leaves.iter().filter(|input| input.is_generic(Storage::Input)).find(reads);
        let read = reader.map_or(Interpolation::Unspecified, |input| input.qualifiers.interpolation);
        let variation = match if color.is_some() { read.max(leaf.qualifiers.interpolation) } else { read } {
            _ if leaf.numeric().scalar != Scalar::Float => Variation::Flat,
            Interpolation::Flat => Variation::Flat,
            Interpolation::NoPerspective => Variation::Linear,
            Interpolation::Unspecified if color.is_some() => Variation::Shaded,
            _ => Variation::Perspective,
        };
        (reader.is_some() || also(leaf)).then_some((index, variation))
    };
    last.leaves.iter().enumerate().filter(|(_, leaf)| leaf.storage == Storage::Output).filter_map(describe).collect()
}

/// Counts the vertices that a geometry shader has emitted since its strip began. Gives the leaf.
fn count_strip(draft: &mut Draft) -> usize {
    let counter = draft.add(Storage::Private, "", Numeric::UINT, None);
    let (id, zero, ty) = (draft.leaves[counter].id, draft.editor.uint(0), draft.leaves[counter].element_type);
    draft.before(|draft| draft.store(counter, zero));
    draft.editor.rewrite(|editor, instruction| {
        if matches!(instruction.op(), Op::EndPrimitive | Op::EndStreamPrimitive) {
            let pointer = editor.pointer(StorageClass::Private, ty);
            let pointer = editor.emit(Op::AccessChain, pointer, &[id]);
            editor.statement(Op::Store, ids(&[pointer, zero]));
        }
        editor.code.push(instruction);
    });
    counter
}

/// Makes a geometry shader emit the points of `stream` to the first stream, and no others.
fn keep_stream(draft: &mut Draft, stream: u32) {
    draft.editor.rewrite(|editor, instruction| match instruction.op() {
        Op::EmitStreamVertex if editor.constant_value(instruction.id(0)) == Some(stream) => {
            editor.statement(Op::EmitVertex, Vec::new());
        }
        Op::EmitVertex | Op::EmitStreamVertex => {}
        _ => editor.code.push(instruction),
    });
}

/// Makes `last` give its outputs as a record, and replaces `fragment`.
pub fn record(last: &mut Draft, fragment: &mut Draft, captures: &[Capture], key: &Key, how: Recording) -> Record {
    if how.stream > 0 {
        keep_stream(last, how.stream.into());
    }
    let outputs = outputs(last, fragment, Leaf::is_reserved);
    let takes_patch_id =
        last.stage == Stage::TessEvaluation && built_in_input(fragment, BuiltIn::PrimitiveId).is_some();
    let counter = (last.stage == Stage::Geometry).then(|| count_strip(last));
    let points = if how.sizes_points { super::Points::FixedSize } else { super::Points::NotDrawn };
    vertex::finish_vertices(last, &Key { clamp_vertex_color: key.clamp_vertex_color, points, ..Key::default() });
    *fragment = Draft::empty(Stage::Fragment);

    let mut record = Record::default();
    last.after(|last| {
        let mut words = Vec::new();
        let mut add = |last: &mut Draft, leaf, name: &str, variation| {
            words.extend(last.load_all_words(leaf, 0));
            record.push(name, last.leaves[leaf].words() as usize, variation);
        };
        for &(leaf, variation) in &outputs {
            let name = last.leaves[leaf].name.clone();
            add(last, leaf, &name, variation);
        }
        let position = last.built_in(Storage::Output, BuiltIn::Position, Numeric::VEC4, None);
        if outputs.iter().all(|output| output.0 != position) {
            add(last, position, "gl_Position", Variation::Perspective);
        }
        if takes_patch_id {
            let id = last.built_in(Storage::Input, BuiltIn::PrimitiveId, Numeric::INT, None);
            add(last, id, Record::PRIMITIVE_ID, Variation::Flat);
        }
        if let Some(counter) = counter {
            add(last, counter, Record::STRIP_PLACE, Variation::Flat);
            let operands = [last.load(counter), last.editor.uint(1)];
            let next = last.editor.compute(Op::IAdd, Numeric::UINT, &operands);
            last.store(counter, next);
        }
        for capture in captures.iter().filter(|capture| how.has_feedback && capture.stream == u32::from(how.stream)) {
            let start = words.len();
            words.extend(wiring::captured_words(last, capture));
            record.captures.push((capture.buffer as usize, capture.offset as usize, start..words.len()));
        }
        record.words = words.len().next_multiple_of(4);
        give(last, fragment, words, how.captured_vectors.into());
    });
    let chooses_target = [BuiltIn::Layer, BuiltIn::ViewportIndex].map(|built_in| Some(built_in as u32));
    for leaf in
        last.leaves.iter_mut().filter(|it| it.storage == Storage::Output && chooses_target.contains(&it.built_in))
    {
        leaf.storage = Storage::Private;
    }
    record
}

/// Hands over the window of `words` that the draw is to give.
fn give(last: &mut Draft, fragment: &mut Draft, mut words: Vec<Word>, captured_vectors: usize) {
    let all = words.len().div_ceil(4);
    if captured_vectors == 0 && last.stage != Stage::Vertex {
        words.resize(4 * all, last.editor.uint(0));
        let array = last.add(Storage::Private, stored::VECTORS, UVEC4, Some(all as u32));
        return last.store_all_words(array, 0, &mut &words[..]);
    }
    let given = all.min(captured_vectors.max(1));
    words.resize(4 * all.next_multiple_of(given), last.editor.uint(0));
    let mut vectors: Vec<_> = words.chunks(4).map(|words| last.editor.vector(Scalar::Uint, words)).collect();
    if given < all {
        let array = last.add(Storage::Private, "", UVEC4, Some(vectors.len() as u32));
        (0..).zip(&vectors).for_each(|(element, &vector)| last.store((array, element), vector));
        let [_, _, first, _] = window(last);
        let choose = |step| {
            let step = last.editor.int(step);
            let element = last.editor.compute(Op::IAdd, Numeric::INT, &[first, step]);
            let pointer = last.reach(array, element, element);
            last.editor.compute(Op::Load, UVEC4, &[pointer])
        };
        vectors = (0..given as u32).map(choose).collect();
    }
    if captured_vectors == 0 {
        return give_texel(last, fragment, vectors[0], all as u32);
    }
    last.editor.require(Capability::TransformFeedback);
    last.editor.add_mode(ExecutionMode::Xfb, None);
    for (place, vector) in (0..).zip(vectors) {
        let leaf = last.add(Storage::Output, "", UVEC4, None);
        last.captured.push((leaf, [0, 16 * given as u32, 16 * place]));
        last.store(leaf, vector);
    }
}

pub(super) fn window(draft: &mut Draft) -> [Word; 4] {
    let window = draft.state("gl_RecordWindow", IVEC4, None);
    [0, 1, 2, 3].map(|index| draft.editor.component(Scalar::Int, window, &[index]))
}

/// Moves the vertex to the texel that is to hold `vector`, one of `all`.
fn give_texel(vertex: &mut Draft, fragment: &mut Draft, vector: Word, all: u32) {
    let [first, count, vector_index, height] = window(vertex);
    let [index, instance] = [BuiltIn::VertexIndex, BuiltIn::InstanceIndex].map(|built_in| {
        let leaf = vertex.built_in(Storage::Input, built_in, Numeric::INT, None);
        vertex.load(leaf)
    });
    let editor = &mut vertex.editor;
    let (all, width) = (editor.int(all), editor.int(Record::ROW));
    let mut compute = |op, left, right| editor.compute(op, Numeric::INT, &[left, right]);
    let (within, earlier) = (compute(Op::ISub, index, first), compute(Op::IMul, instance, count));
    let number = compute(Op::IAdd, within, earlier);
    let start = compute(Op::IMul, number, all);
    let texel = compute(Op::IAdd, start, vector_index);
    let row = compute(Op::SDiv, texel, width);
    let row_start = compute(Op::IMul, row, width);
    let column = compute(Op::ISub, texel, row_start);
    // A texel's centre is at (2 place + 1 - size) / size.
    let [x, y] = [[column, width], [row, height]].map(|[place, size]| {
        let operands = [editor.compute(Op::IAdd, Numeric::INT, &[place, place]), editor.int(1)];
        let odd = editor.compute(Op::IAdd, Numeric::INT, &operands);
        let centred = editor.compute(Op::ISub, Numeric::INT, &[odd, size]);
        let operands = [centred, size].map(|value| editor.compute(Op::ConvertSToF, Numeric::FLOAT, &[value]));
        editor.compute(Op::FDiv, Numeric::FLOAT, &operands)
    });
    let (zero, one) = (editor.float(0.0), editor.float(1.0));
    let place = editor.vector(Scalar::Float, &[x, y, zero, one]);
    let position = vertex.built_in(Storage::Output, BuiltIn::Position, Numeric::VEC4, None);
    let size = vertex.built_in(Storage::Output, BuiltIn::PointSize, Numeric::FLOAT, None);
    let output = vertex.add(Storage::Output, "gl_RecordTexel", UVEC4, None);
    [(position, place), (size, one), (output, vector)].into_iter().for_each(|(leaf, value)| vertex.store(leaf, value));

    let input = fragment.add(Storage::Input, "gl_RecordTexel", UVEC4, None);
    let color = fragment.add(Storage::Output, "", UVEC4, None);
    fragment.leaves[color].qualifiers.location = Some(0);
    fragment.after(|fragment| fragment.copy(input, color));
}

/// Replaces the stages before `fragment` with one whose outputs are those of their last, taken from a record.
pub fn replay(drafts: &mut Vec<Draft>, fragment: &mut Draft, how: Replaying) -> Record {
    let old = std::mem::take(drafts).pop().expect("there is a vertex stage");
    let is_fixed = |leaf: &Leaf| match leaf.built_in {
        Some(built_in) => built_in != BuiltIn::PrimitiveId as u32,
        None => ["gl_PointSize", "gl_ClipDistance", "gl_CullDistance", "gl_ClipVertex"].contains(&leaf.name.as_str()),
    };
    let is_target = |leaf: usize| old.leaves[leaf].built_in.is_some_and(|it| it != BuiltIn::Position as u32);
    let mut outputs = outputs(&old, fragment, is_fixed);
    outputs.retain(|output| !(how.is_target_bound && is_target(output.0)));
    let chooses_target = outputs.iter().any(|output| is_target(output.0));
    // A device may let only a geometry shader choose the layer and the viewport.
    let is_geometry = chooses_target && old.stage == Stage::Geometry;
    let mut last = if is_geometry { empty_geometry_stage(how.corners) } else { Draft::empty(Stage::Vertex) };
    if chooses_target {
        let needs = [Capability::Geometry, Capability::MultiViewport, Capability::ShaderViewportIndexLayerEXT];
        let declared = old.editor.module.capabilities.iter().map(|it| it.operands[0].unwrap_capability());
        declared.filter(|capability| needs.contains(capability)).for_each(|capability| last.editor.require(capability));
        last.editor.module.extensions.clone_from(&old.editor.module.extensions);
    }

    let (mut record, mut leaves) = (Record::default(), Vec::new());
    for (leaf, variation) in outputs {
        let model = &old.leaves[leaf];
        let copy = last.add(Storage::Output, &model.name, model.numeric(), model.count);
        let Leaf { id, element_type, .. } = last.leaves[copy];
        last.leaves[copy] = Leaf { id, element_type, written: true, ..model.clone() };
        record.push(&model.name, model.words() as usize, variation);
        leaves.push(copy);
    }
    for (name, numeric) in take_supplied(fragment, how) {
        leaves.push(last.add(Storage::Output, name, numeric, None));
        record.push(name, numeric.words() as usize, Variation::Flat);
    }

    let vectors = record.words.max(4) as u32 / 4;
    let unpack = |draft: &mut Draft, words: Vec<Word>| {
        let mut words = &words[..];
        leaves.iter().for_each(|&leaf| draft.store_all_words(leaf, 0, &mut words));
    };
    if is_geometry {
        let mut vertex = Draft::empty(Stage::Vertex);
        let [output, input] = [(&mut vertex, Storage::Output), (&mut last, Storage::Input)]
            .map(|(draft, storage)| draft.add(storage, "gl_Replayed", UVEC4, Some(vectors)));
        last.leaves[input].vertices = Some(how.corners.into());
        vertex.before(|vertex| {
            (0..)
                .zip(load_vectors(vertex, vectors))
                .for_each(|(element, vector)| vertex.store((output, element), vector));
        });
        vertex::finish_vertices(&mut vertex, &Key::default());
        for vertex in 0..how.corners.into() {
            let words = (0..vectors).flat_map(|element| last.load_words(At { leaf: input, element, vertex })).collect();
            unpack(&mut last, words);
            last.editor.statement(Op::EmitVertex, Vec::new());
        }
        let body = std::mem::take(&mut last.editor.code);
        let (function, void) = (last.editor.add_function(body), last.editor.void());
        last.before(|last| _ = last.editor.emit(Op::FunctionCall, void, &[function]));
        drafts.push(vertex);
    } else {
        last.before(|last| {
            let places = load_vectors(last, vectors).into_iter().flat_map(|vector| (0..4).map(move |at| (vector, at)));
            let words = places.map(|(vector, at)| last.editor.component(Scalar::Uint, vector, &[at])).collect();
            unpack(last, words);
        });
    }
    drafts.push(last);
    record.words = 4 * vectors as usize;
    record
}

/// The vectors of a replayed vertex.
fn load_vectors(vertex: &mut Draft, count: u32) -> Vec<Word> {
    let further = count.saturating_sub(Replaying::ATTRIBUTES as u32);
    let load = |place: u32| {
        let Some(step) = place.checked_sub(Replaying::ATTRIBUTES as u32) else {
            let attribute = vertex.add(Storage::Input, "", UVEC4, None);
            vertex.leaves[attribute].qualifiers.location = Some(place);
            return vertex.load(attribute);
        };
        let index = vertex.built_in(Storage::Input, BuiltIn::VertexIndex, Numeric::INT, None);
        let operands = [vertex.load(index), vertex.editor.int(further)];
        let operands = [vertex.editor.compute(Op::IMul, Numeric::INT, &operands), vertex.editor.int(step)];
        let element = vertex.editor.compute(Op::IAdd, Numeric::INT, &operands);
        let all = vertex.need(Storage::Uniform, "gl_ReplayedVectors", UVEC4, Some(Replaying::CONSTANT_VECTORS as u32));
        let pointer = vertex.reach(all, element, element);
        vertex.editor.compute(Op::Load, UVEC4, &[pointer])
    };
    (0..count).map(load).collect()
}

pub(super) fn empty_geometry_stage(corners: u8) -> Draft {
    use ExecutionMode::*;
    let mut draft = Draft::empty(Stage::Vertex);
    draft.stage = Stage::Geometry;
    draft.editor.module.entry_points[0].operands[0] = ExecutionModel::Geometry.into();
    draft.editor.require(Capability::Geometry);
    let modes = [[InputPoints, OutputPoints], [InputLines, OutputLineStrip], [Triangles, OutputTriangleStrip]];
    modes[usize::from(corners) - 1].into_iter().for_each(|mode| draft.editor.add_mode(mode, None));
    draft.editor.add_mode(Invocations, Some(1));
    draft.editor.add_mode(OutputVertices, Some(corners.into()));
    draft
}

fn add_flat_input(fragment: &mut Draft, name: &str, numeric: Numeric) -> usize {
    let input = fragment.add(Storage::Input, name, numeric, None);
    fragment.leaves[input].qualifiers.interpolation = Interpolation::Flat;
    input
}

/// Makes varyings of what the rasteriser would have known of the original primitive. Gives their names and types.
fn take_supplied(fragment: &mut Draft, how: Replaying) -> Vec<(&'static str, Numeric)> {
    let mut supplied = Vec::new();
    let mut supply = |fragment: &mut Draft, built_in, name| {
        let input = add_flat_input(fragment, name, Numeric::INT);
        if let Some(seen) = built_in_input(fragment, built_in) {
            fragment.leaves[seen].storage = Storage::Private;
            fragment.before(|fragment| fragment.copy(input, seen));
        }
        supplied.push((name, Numeric::INT));
    };
    if built_in_input(fragment, BuiltIn::PrimitiveId).is_some() {
        supply(fragment, BuiltIn::PrimitiveId, Record::PRIMITIVE_ID);
    }
    if how.is_target_bound {
        // Blending in the shader needs the layer, even if the program does not.
        supply(fragment, BuiltIn::Layer, Record::LAYER);
        if built_in_input(fragment, BuiltIn::ViewportIndex).is_some() {
            supply(fragment, BuiltIn::ViewportIndex, Record::VIEWPORT_INDEX);
        }
    }
    if let Some(seen) = built_in_input(fragment, BuiltIn::FrontFacing).filter(|_| how.corners < 3) {
        fragment.leaves[seen].storage = Storage::Private;
        let input = add_flat_input(fragment, Record::FACING, Numeric::INT);
        fragment.before(|fragment| {
            let operands = [fragment.load(input), fragment.editor.int(0)];
            let is_front = fragment.editor.compute(Op::INotEqual, Numeric::BOOL, &operands);
            fragment.store(seen, is_front);
        });
        supplied.push((Record::FACING, Numeric::INT));
    }
    supplied.extend(how.is_stippled.then_some((Record::STIPPLE, Numeric::VEC4)));
    supplied
}

/// Discards the fragments in the gaps of a replayed line. It follows [`fragment::specialise`], which may move the
/// shader's own `gl_FragCoord`.
pub fn stipple(fragment: &mut Draft) {
    let input = add_flat_input(fragment, Record::STIPPLE, Numeric::VEC4);
    let coordinate = fragment.built_in(Storage::Input, BuiltIn::FragCoord, Numeric::VEC4, None);
    let test = |fragment: &mut Draft| {
        let [[a, b, c, pattern], [x, y, ..]] =
            [input, coordinate].map(|leaf| fragment::load_floats::<4>(fragment, leaf));
        let editor = &mut fragment.editor;
        let place = [[a, x], [b, y]].iter().fold(c, |sum, factors| {
            let product = editor.compute(Op::FMul, Numeric::FLOAT, factors);
            editor.compute(Op::FAdd, Numeric::FLOAT, &[sum, product])
        });
        let place = editor.library(rspirv::spirv::GlslStd450Op::Floor, Numeric::FLOAT, &[place]);
        let [place, pattern] = [place, pattern].map(|value| editor.compute(Op::ConvertFToS, Numeric::INT, &[value]));
        let [zero, one, last_bit] = [0, 1, 15].map(|value| editor.int(value));
        let bit = editor.compute(Op::BitwiseAnd, Numeric::INT, &[place, last_bit]);
        let mask = editor.compute(Op::ShiftLeftLogical, Numeric::INT, &[one, bit]);
        let masked = editor.compute(Op::BitwiseAnd, Numeric::INT, &[pattern, mask]);
        let is_drawn = editor.compute(Op::INotEqual, Numeric::BOOL, &[masked, zero]);
        fragment::discard_unless(fragment, is_drawn);
    };
    // Discarding last keeps the neighbours' derivatives right, but would let a gap write to memory.
    let may_write = |leaf: &Leaf| matches!(leaf.class(), Some(Class::StorageBlock | Class::Image | Class::Counter));
    if fragment.leaves.iter().any(may_write) { fragment.before(test) } else { fragment.after(test) }
}
