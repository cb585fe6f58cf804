//! One stage while it is being specialised: its leaves, and the code that is added around the shader's own.

use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{BuiltIn, GlslStd450Op, Op, StorageClass, Word};

use crate::editor::{Editor, Operands, ids};
use crate::front::declaration::Storage;
use crate::lower::Lowered;
use crate::lower::leaf::Leaf;
use crate::{Basic, Numeric, Result, Scalar, Stage};

const UVEC2: Numeric = Numeric::vector(Scalar::Uint, 2);
const DOUBLE: Numeric = Numeric::vector(Scalar::Double, 1);

pub struct Draft {
    pub stage: Stage,
    /// The index of the part that it comes from.
    pub part: usize,
    pub editor: Editor,
    /// Only those in use.
    pub leaves: Vec<Leaf>,
    /// Outputs that feedback captures, by leaf: buffer, stride and offset.
    pub captured: Vec<(usize, [u32; 3])>,
    prologue: Vec<Instruction>,
    epilogue: Vec<Instruction>,
}

/// An element of a leaf. The indices are ignored where the leaf has no such array.
#[derive(Clone, Copy)]
pub struct At {
    pub leaf: usize,
    pub element: u32,
    pub vertex: u32,
}

impl From<usize> for At {
    fn from(leaf: usize) -> Self {
        (leaf, 0).into()
    }
}

impl From<(usize, u32)> for At {
    fn from((leaf, element): (usize, u32)) -> Self {
        Self { leaf, element, vertex: 0 }
    }
}

impl Draft {
    fn with(stage: Stage, part: usize, editor: Editor, leaves: Vec<Leaf>) -> Self {
        Self { stage, part, editor, leaves, captured: Vec::new(), prologue: Vec::new(), epilogue: Vec::new() }
    }

    pub fn new(lowered: &Lowered, part: usize) -> Result<Self> {
        let leaves = lowered.leaves.iter().filter(|leaf| leaf.is_used()).map(Leaf::trimmed).collect();
        Ok(Self::with(lowered.stage, part, Editor::parse(&lowered.words)?, leaves))
    }

    /// A vertex, control, geometry or fragment stage that does nothing.
    pub fn empty(stage: Stage) -> Self {
        let mut editor = Editor::for_stage(stage);
        let main = editor.add_function(Vec::new());
        editor.set_entry_point(stage, main);
        Self::with(stage, 0, editor, Vec::new())
    }

    pub fn find(&self, storage: Storage, name: &str) -> Option<usize> {
        self.leaves.iter().position(|leaf| leaf.storage == storage && leaf.name == name)
    }

    pub fn add(&mut self, storage: Storage, name: &str, numeric: Numeric, count: Option<u32>) -> usize {
        let (id, ty) = (self.editor.fresh(), self.editor.numeric(numeric));
        self.leaves.push(Leaf { count, ..Leaf::new(id, name, storage, Some(Basic::Numeric(numeric)), ty) });
        self.leaves.len() - 1
    }

    /// The leaf of this name, added or lengthened as needed.
    pub fn need(&mut self, storage: Storage, name: &str, numeric: Numeric, count: Option<u32>) -> usize {
        let leaf = self.find(storage, name).unwrap_or_else(|| self.add(storage, name, numeric, count));
        self.leaves[leaf].count = self.leaves[leaf].count.max(count);
        leaf
    }

    pub fn built_in(&mut self, storage: Storage, built_in: BuiltIn, numeric: Numeric, count: Option<u32>) -> usize {
        let built_in = Some(built_in as u32);
        let existing = self.leaves.iter().position(|leaf| leaf.storage == storage && leaf.built_in == built_in);
        let leaf = existing.unwrap_or_else(|| self.add(storage, "", numeric, count));
        self.leaves[leaf].built_in = built_in;
        leaf
    }

    /// Loads a constant of GL state.
    pub fn state(&mut self, name: &str, numeric: Numeric, element: Option<u32>) -> Word {
        let leaf = self.need(Storage::Uniform, name, numeric, element.map(|element| element + 1));
        self.load((leaf, element.unwrap_or(0)))
    }

    /// Makes an input private, so that it can be changed, and gives the new leaf that is the real input.
    pub fn shadow(&mut self, leaf: usize) -> usize {
        let real = Leaf { id: self.editor.fresh(), ..self.leaves[leaf].clone() };
        self.leaves[leaf].storage = Storage::Private;
        self.leaves.push(real);
        self.leaves.len() - 1
    }

    /// Emits code that runs before the shader, and before any such code that was emitted earlier.
    pub fn before(&mut self, emit: impl FnOnce(&mut Self)) {
        emit(self);
        self.prologue.splice(..0, self.editor.code.drain(..));
    }

    /// Emits code that runs when the outputs are complete, after any such code that was emitted earlier.
    pub fn after(&mut self, emit: impl FnOnce(&mut Self)) {
        emit(self);
        self.epilogue.append(&mut self.editor.code);
    }

    /// A pointer to an element, by indices that are values.
    pub fn reach(&mut self, leaf: usize, vertex: Word, element: Word) -> Word {
        let leaf = &self.leaves[leaf];
        let operands: Vec<_> = [Some(leaf.id), leaf.vertices.and(Some(vertex)), leaf.count.and(Some(element))]
            .into_iter()
            .flatten()
            .collect();
        let ty = self.editor.pointer(StorageClass::Private, leaf.element_type);
        self.editor.emit(Op::AccessChain, ty, &operands)
    }

    fn pointer(&mut self, At { leaf, element, vertex }: At) -> Word {
        let (vertex, element) = (self.editor.int(vertex), self.editor.int(element));
        self.reach(leaf, vertex, element)
    }

    pub fn load(&mut self, at: impl Into<At>) -> Word {
        let at = at.into();
        let pointer = self.pointer(at);
        self.editor.emit(Op::Load, self.leaves[at.leaf].element_type, &[pointer])
    }

    pub fn store(&mut self, at: impl Into<At>, value: Word) {
        let pointer = self.pointer(at.into());
        self.editor.statement(Op::Store, ids(&[pointer, value]));
    }

    pub fn copy(&mut self, from: impl Into<At>, to: impl Into<At>) {
        let value = self.load(from);
        self.store(to, value);
    }

    /// Loads an element as unsigned 32-bit words, column by column.
    pub fn load_words(&mut self, at: At) -> Vec<Word> {
        let (numeric, value) = (self.leaves[at.leaf].numeric(), self.load(at));
        let mut words = Vec::new();
        for index in 0..numeric.components() {
            let scalar = match (u32::from(numeric.rows), numeric.columns) {
                (1, _) => value,
                (_, 1) => self.editor.component(numeric.scalar, value, &[index]),
                (rows, _) => self.editor.component(numeric.scalar, value, &[index / rows, index % rows]),
            };
            match numeric.scalar {
                Scalar::Uint => words.push(scalar),
                Scalar::Double => {
                    let halves = self.editor.library(GlslStd450Op::UnpackDouble2x32, UVEC2, &[scalar]);
                    words.extend([0, 1].map(|half| self.editor.component(Scalar::Uint, halves, &[half])));
                }
                _ => words.push(self.editor.compute(Op::Bitcast, Numeric::UINT, &[scalar])),
            }
        }
        words
    }

    /// The reverse of [`Self::load_words`].
    pub fn store_words(&mut self, at: At, words: &[Word]) {
        let numeric = self.leaves[at.leaf].numeric();
        let editor = &mut self.editor;
        let scalar = |words: &[Word]| match numeric.scalar {
            Scalar::Uint => words[0],
            Scalar::Double => {
                let halves = editor.vector(Scalar::Uint, words);
                editor.library(GlslStd450Op::PackDouble2x32, DOUBLE, &[halves])
            }
            other => editor.compute(Op::Bitcast, Numeric::vector(other, 1), words),
        };
        let scalars: Vec<_> = words.chunks(numeric.scalar.size() as usize / 4).map(scalar).collect();
        let columns: Vec<_> =
            scalars.chunks(numeric.rows.into()).map(|column| editor.vector(numeric.scalar, column)).collect();
        let value =
            if numeric.columns == 1 { columns[0] } else { editor.compute(Op::CompositeConstruct, numeric, &columns) };
        self.store(at, value);
    }

    /// Loads every element of a leaf as words.
    pub fn load_all_words(&mut self, leaf: usize, vertex: u32) -> Vec<Word> {
        (0..self.leaves[leaf].elements()).flat_map(|element| self.load_words(At { leaf, element, vertex })).collect()
    }

    /// Fills every element of a leaf from the front of `words`.
    pub fn store_all_words(&mut self, leaf: usize, vertex: u32, words: &mut &[Word]) {
        for element in 0..self.leaves[leaf].elements() {
            let words =
                words.split_off(..self.leaves[leaf].numeric().words() as usize).expect("there are words for the leaf");
            self.store_words(At { leaf, element, vertex }, words);
        }
    }

    /// Puts the added code in place: around `main`, or before each vertex that a geometry shader emits.
    pub fn join(&mut self) {
        let editor = &mut self.editor;
        let void = editor.void();
        if self.stage == Stage::Geometry && !self.epilogue.is_empty() {
            let finish = editor.add_function(std::mem::take(&mut self.epilogue));
            editor.rewrite(|editor, instruction| {
                if matches!(instruction.op(), Op::EmitVertex | Op::EmitStreamVertex) {
                    editor.emit(Op::FunctionCall, void, &[finish]);
                }
                editor.code.push(instruction);
            });
        }
        if self.prologue.is_empty() && self.epilogue.is_empty() {
            return;
        }
        editor.emit(Op::FunctionCall, void, &[editor.entry_point()]);
        let body = self.prologue.drain(..).chain(editor.code.drain(..)).chain(self.epilogue.drain(..)).collect();
        let main = Operand::IdRef(editor.add_function(body));
        editor.module.execution_modes.iter_mut().for_each(|mode| mode.operands[0] = main.clone());
        editor.module.entry_points[0].operands[1] = main;
    }
}
