//! Turns blocks and varyings into arrays of words, and each access into arithmetic on offsets.
//!
//! No 32-bit type is laid out as a `dvec3` or a `dmat3` is, and ESSL cannot state offsets. Words fit any layout.

use foldhash::HashMap;
use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{Decoration, GlslStd450Op as Std, Op, StorageClass, Word};

use super::doubles::{DOUBLE, PAIR, numeric, reinterpret, types_with_doubles};
use super::layouts::{Decorations, is_standard, part_count};
use crate::editor::{Editor, Operands, ids};
use crate::{Numeric, Result, Scalar, ensure};

const ROW: Numeric = Numeric::vector(Scalar::Uint, 4);
/// Far more ids than a module that the server takes can have. Only a copy of a vast array gets here.
const MOST_IDS: u32 = 1 << 22;

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    /// A row of four words for each location.
    Varying,
    /// A block of such rows.
    Uniform,
    /// A block of as many words as its buffer has.
    Storage,
}

#[derive(Clone, Copy)]
struct Variable {
    id: Word,
    class: StorageClass,
    kind: Kind,
    /// The block, or what one vertex has.
    ty: Word,
    /// The length of an array of blocks or of vertices, which stays an array.
    copies: Option<u32>,
}

/// What a pointer into such a variable points to. Offsets and strides are in words.
#[derive(Clone, Copy)]
struct Place {
    variable: Variable,
    /// The index of the block or the vertex, once there is one.
    copy: Option<Word>,
    ty: Word,
    offset: u32,
    /// The further offset that is known only when the shader runs, and whether that is a whole number of rows.
    moved: Option<(Word, bool)>,
    /// Those of the block's member that this is in.
    matrix_stride: Option<u32>,
    is_row_major: bool,
}

struct Flattening {
    decorations: Decorations,
    places: HashMap<Word, Place>,
    /// For a storage block, a second variable whose words are signed, as some atomic operations need.
    signed: HashMap<Word, Word>,
}

/// Takes those that hold doubles, and the blocks whose layout is neither std140 nor std430. `per_vertex` are the inputs and
/// outputs that are arrays with an element for each vertex.
pub fn flatten(editor: &mut Editor, per_vertex: &[Word]) -> Result {
    let (places, signed) = Default::default();
    let mut flattening = Flattening { decorations: Decorations::of(editor), places, signed };
    let (globals, with_doubles) = (editor.module.types_global_values.iter(), types_with_doubles(editor));
    let is_needed = |root: &Place| {
        let is_standard = |std430| is_standard(editor, &flattening.decorations, root.variable.ty, std430);
        let kind = root.variable.kind;
        with_doubles.contains(&root.ty)
            || !(kind == Kind::Varying || is_standard(false) || kind == Kind::Storage && is_standard(true))
    };
    let variables = globals.filter(|global| global.op() == Op::Variable);
    let roots: Vec<_> = variables.filter_map(|it| flattening.root(editor, it, per_vertex)).filter(is_needed).collect();
    if roots.is_empty() {
        return Ok(());
    }
    flattening.places.extend(roots.iter().map(|root| (root.variable.id, *root)));
    editor.module.types_global_values.retain(|global| !flattening.places.contains_key(&global.result()));
    editor.index();
    roots.iter().for_each(|root| flattening.declare(editor, root.variable, Scalar::Uint));

    let mut outcome = Ok(());
    editor.rewrite(|editor, instruction| {
        if outcome.is_ok() {
            outcome = flattening.replace(editor, instruction);
        }
    });
    outcome
}

fn locations(editor: &Editor, ty: Word) -> u32 {
    let of_array = || part_count(editor, ty).saturating_mul(locations(editor, editor.definition(ty).id(0)));
    numeric(editor, ty).map_or_else(of_array, Numeric::locations)
}

fn with_constant(editor: &mut Editor, op: Op, value: Word, constant: u32) -> Word {
    let constant = editor.uint(constant);
    editor.compute(op, Numeric::UINT, &[value, constant])
}

impl Flattening {
    fn root(&self, editor: &Editor, variable: &Instruction, per_vertex: &[Word]) -> Option<Place> {
        let (id, whole) = (variable.result(), editor.pointee(variable.ty()));
        let (class, definition) = (variable.operands[0].unwrap_storage_class(), editor.definition(whole));
        let has_copies =
            definition.op() == Op::TypeArray && (class == StorageClass::Uniform || per_vertex.contains(&id));
        let ty = if has_copies { definition.id(0) } else { whole };
        let kind = match class {
            StorageClass::Input | StorageClass::Output => Kind::Varying,
            StorageClass::Uniform if self.decorations.get(ty, None, Decoration::BufferBlock).is_some() => Kind::Storage,
            StorageClass::Uniform => Kind::Uniform,
            _ => return None,
        };
        let variable = Variable { id, class, kind, ty, copies: has_copies.then(|| part_count(editor, whole)) };
        Some(Place {
            variable,
            copy: None,
            ty: whole,
            offset: 0,
            moved: None,
            matrix_stride: None,
            is_row_major: false,
        })
    }

    fn declare(&self, editor: &mut Editor, variable: Variable, word: Scalar) {
        let row = editor.numeric(ROW);
        let ty = match variable.kind {
            Kind::Varying => editor.array(row, Some(locations(editor, variable.ty))),
            Kind::Uniform => {
                let whole = Place {
                    variable: Variable { copies: None, ..variable },
                    ty: variable.ty,
                    ..self.places[&variable.id]
                };
                let rows = self.end(editor, whole).div_ceil(4);
                let parts = [row, editor.uint(rows)];
                let array = editor.distinct_type(Op::TypeArray, &parts);
                block_of(editor, array, 16, Decoration::Block)
            }
            Kind::Storage => {
                let word = editor.numeric(Numeric::vector(word, 1));
                let array = editor.distinct_type(Op::TypeRuntimeArray, &[word]);
                let (block, members) =
                    (block_of(editor, array, 4, Decoration::BufferBlock), part_count(editor, variable.ty));
                let count =
                    |kind| (0..members).filter_map(|it| self.decorations.get(variable.ty, Some(it), kind)).count();
                let least = [(Decoration::Coherent, 1), (Decoration::Volatile, 1), (Decoration::NonWritable, members)];
                for (kind, _) in least.into_iter().filter(|&(kind, least)| count(kind) >= least as usize) {
                    editor.decorate_member(block, 0, kind, None);
                }
                block
            }
        };
        let ty = editor.array(ty, variable.copies);
        editor.variable(variable.id, variable.class, ty);
    }

    /// The offset that follows the last word of a place.
    fn end(&self, editor: &mut Editor, place: Place) -> u32 {
        let (count, is_struct) = (part_count(editor, place.ty), editor.definition(place.ty).op() == Op::TypeStruct);
        let end_of = |index| {
            let part = self.part(editor, place, index);
            self.end(editor, part)
        };
        let end = (if is_struct { 0 } else { count.saturating_sub(1) }..count).map(end_of).max();
        end.unwrap_or_else(|| place.offset.saturating_add(numeric(editor, place.ty).map_or(0, Numeric::words)))
    }

    fn part(&self, editor: &mut Editor, place: Place, index: u32) -> Place {
        let index = editor.uint(index);
        self.step(editor, place, index)
    }

    /// Takes one index of an access chain.
    fn step(&self, editor: &mut Editor, place: Place, index: Word) -> Place {
        if place.variable.copies.is_some() && place.copy.is_none() {
            return Place { copy: Some(index), ty: place.variable.ty, ..place };
        }
        let (definition, known) = (editor.definition(place.ty), editor.constant_value(index));
        if definition.op() == Op::TypeStruct {
            let member = known.unwrap_or(0);
            let words = |kind| self.decorations.get(place.ty, Some(member), kind).map(|bytes| bytes / 4);
            return Place {
                ty: definition.id(member as usize),
                offset: place.offset.wrapping_add(words(Decoration::Offset).unwrap_or(0)),
                matrix_stride: words(Decoration::MatrixStride),
                is_row_major: words(Decoration::RowMajor).is_some(),
                ..place
            };
        }
        let (ty, stride) = (definition.id(0), self.stride(editor, place));
        if let Some(known) = known {
            return Place { ty, offset: place.offset.wrapping_add(known.wrapping_mul(stride)), ..place };
        }
        let (step, is_rows) = (with_constant(editor, Op::IMul, index, stride), stride.is_multiple_of(4));
        let moved = place.moved.map_or((step, is_rows), |(moved, was_rows)| {
            (editor.compute(Op::IAdd, Numeric::UINT, &[moved, step]), was_rows && is_rows)
        });
        Place { ty, moved: Some(moved), ..place }
    }

    /// From one element, column or component to the next.
    fn stride(&self, editor: &Editor, place: Place) -> u32 {
        let definition = editor.definition(place.ty);
        let scalar_words = numeric(editor, place.ty).map_or(0, |numeric| numeric.scalar.size() / 4);
        match (definition.op(), place.matrix_stride, place.is_row_major) {
            (Op::TypeMatrix, Some(stride), false) | (Op::TypeVector, Some(stride), true) => stride,
            (Op::TypeMatrix, Some(_), true) | (Op::TypeVector, ..) => scalar_words,
            _ if place.variable.kind == Kind::Varying => 4 * locations(editor, definition.id(0)),
            _ => self.decorations.get(place.ty, None, Decoration::ArrayStride).unwrap_or(0) / 4,
        }
    }

    fn signed_view(&mut self, editor: &mut Editor, variable: Variable) -> Word {
        if !self.signed.contains_key(&variable.id) {
            let id = editor.fresh();
            self.declare(editor, Variable { id, ..variable }, Scalar::Int);
            for kind in [Decoration::DescriptorSet, Decoration::Binding] {
                editor.decorate_with(id, kind, self.decorations.get(variable.id, None, kind).unwrap_or(0));
            }
            self.signed.insert(variable.id, id);
        }
        self.signed[&variable.id]
    }

    fn load(&self, editor: &mut Editor, place: Place) -> Result<Word> {
        ensure!(editor.bound() < MOST_IDS, "the shader is too large");
        let Some(Numeric { scalar, rows: 1, .. }) = numeric(editor, place.ty) else {
            let count = part_count(editor, place.ty);
            let load_part = |index| {
                let part = self.part(editor, place, index);
                self.load(editor, part)
            };
            let parts = (0..count).map(load_part).collect::<Result<Vec<_>>>()?;
            return Ok(editor.emit(Op::CompositeConstruct, place.ty, &parts));
        };
        let load_word = |word| {
            let pointer = word_pointer(editor, place, word, Scalar::Uint);
            editor.compute(Op::Load, Numeric::UINT, &[pointer])
        };
        let words: Vec<_> = (0..scalar.size() / 4).map(load_word).collect();
        let bits = editor.vector(Scalar::Uint, &words);
        Ok(match scalar {
            Scalar::Double => editor.library(Std::PackDouble2x32, DOUBLE, &[bits]),
            _ => reinterpret(editor, bits, Scalar::Uint, scalar),
        })
    }

    fn store(&self, editor: &mut Editor, place: Place, value: Word) -> Result {
        ensure!(editor.bound() < MOST_IDS, "the shader is too large");
        let words = match numeric(editor, place.ty) {
            Some(DOUBLE) => {
                let pair = editor.library(Std::UnpackDouble2x32, PAIR, &[value]);
                [0, 1].map(|half| editor.component(Scalar::Uint, pair, &[half])).into()
            }
            Some(Numeric { scalar, rows: 1, .. }) => vec![reinterpret(editor, value, scalar, Scalar::Uint)],
            _ => {
                return (0..part_count(editor, place.ty)).try_for_each(|index| {
                    let part = self.part(editor, place, index);
                    let value = editor.indexed(Op::CompositeExtract, part.ty, &[value], &[index]);
                    self.store(editor, part, value)
                });
            }
        };
        for (word, bits) in (0..).zip(words) {
            let pointer = word_pointer(editor, place, word, Scalar::Uint);
            editor.statement(Op::Store, ids(&[pointer, bits]));
        }
        Ok(())
    }

    /// The length of the array that ends a storage block.
    fn array_length(&self, editor: &mut Editor, block: Place, member: u32) -> Word {
        let (array, uint) = (self.part(editor, block, member), editor.numeric(Numeric::UINT));
        let Variable { id, class, .. } = block.variable;
        let pointer = block.copy.map_or(id, |copy| {
            let flat = editor.definition(editor.pointee(editor.definition(id).ty())).id(0);
            let ty = editor.pointer(class, flat);
            editor.emit(Op::AccessChain, ty, &[id, copy])
        });
        let ends = [editor.indexed(Op::ArrayLength, uint, &[pointer], &[0]), editor.uint(array.offset)];
        let end = editor.library(Std::UMax, Numeric::UINT, &ends);
        let words = with_constant(editor, Op::ISub, end, array.offset);
        with_constant(editor, Op::UDiv, words, self.stride(editor, array).max(1))
    }

    fn replace(&mut self, editor: &mut Editor, mut instruction: Instruction) -> Result {
        let place_of = |index: usize| self.places.get(&instruction.operands.get(index)?.id_ref_any()?).copied();
        let value = match (instruction.op(), place_of(0), place_of(1)) {
            (Op::AccessChain | Op::InBoundsAccessChain | Op::CopyObject, Some(base), _) => {
                let indices = (1..instruction.operands.len()).map(|index| instruction.id(index));
                let place = indices.fold(base, |place, index| self.step(editor, place, index));
                self.places.insert(instruction.result(), place);
                return Ok(());
            }
            (Op::Load, Some(place), _) => self.load(editor, place)?,
            (Op::ArrayLength, Some(block), _) => self.array_length(editor, block, instruction.literal(1)),
            (Op::Store, Some(place), _) => return self.store(editor, place, instruction.id(1)),
            (Op::CopyMemory, Some(target), None) => {
                let value = editor.emit(Op::Load, target.ty, &[instruction.id(1)]);
                return self.store(editor, target, value);
            }
            (Op::CopyMemory, _, Some(source)) => {
                let operands = ids(&[instruction.id(0), self.load(editor, source)?]);
                return self.replace(editor, Instruction::new(Op::Store, None, None, operands));
            }
            (_, place, _) => {
                // All else that takes a pointer is atomic.
                if let Some(mut place) = place {
                    let scalar = numeric(editor, place.ty).map_or(Scalar::Uint, |numeric| numeric.scalar);
                    if scalar == Scalar::Int {
                        place.variable.id = self.signed_view(editor, place.variable);
                    }
                    instruction.operands[0] = Operand::IdRef(word_pointer(editor, place, 0, scalar));
                }
                editor.code.push(instruction);
                return Ok(());
            }
        };
        editor.emit_as(instruction.result(), Op::CopyObject, instruction.ty(), ids(&[value]));
        Ok(())
    }
}

fn block_of(editor: &mut Editor, array: Word, stride: u32, kind: Decoration) -> Word {
    let block = editor.distinct_type(Op::TypeStruct, &[array]);
    editor.decorate_with(array, Decoration::ArrayStride, stride);
    editor.decorate_member(block, 0, Decoration::Offset, Some(0));
    editor.decorate(block, kind, None);
    block
}

/// Points to one of the words of a scalar.
fn word_pointer(editor: &mut Editor, place: Place, word: u32, scalar: Scalar) -> Word {
    let (Variable { id, class, kind, .. }, offset) = (place.variable, place.offset.wrapping_add(word));
    let mut chain = Vec::from_iter([id].into_iter().chain(place.copy));
    chain.extend((kind != Kind::Varying).then(|| editor.int(0)));
    match place.moved {
        None if kind == Kind::Storage => chain.push(editor.uint(offset)),
        None => chain.extend([offset / 4, offset % 4].map(|index| editor.uint(index))),
        Some((moved, is_rows)) => {
            let sum = with_constant(editor, Op::IAdd, moved, offset);
            chain.push(if kind == Kind::Storage { sum } else { with_constant(editor, Op::ShiftRightLogical, sum, 2) });
            if kind != Kind::Storage {
                chain.push(if is_rows {
                    editor.uint(offset % 4)
                } else {
                    with_constant(editor, Op::BitwiseAnd, sum, 3)
                });
            }
        }
    }
    let pointee = editor.numeric(Numeric::vector(scalar, 1));
    let ty = editor.pointer(class, pointee);
    editor.emit(Op::AccessChain, ty, &chain)
}
