//! Single-sample rasterisation on a multisampled target, as one draw for each sample.
//!
//! Each draw moves its primitives by the sample's offset from the pixel's centre, the state constant `gl_SampleShift`.
//! The sample is then covered, and has the depth, exactly as the centre would.

use std::collections::{HashMap, HashSet};

use rspirv::dr::Operand;
use rspirv::spirv::{BuiltIn, Capability, GlslStd450Op, Op, StorageClass, Word};

use super::arithmetic::{Float, dot, with_code};
use super::{position, viewport};
use crate::compose::draft::{At, Draft};
use crate::editor::{Operands, ids};
use crate::front::declaration::{Interpolation, Storage};
use crate::lower::leaf::Class;
use crate::{Numeric, Scalar};

pub(super) fn shift(draft: &mut Draft) {
    draft.after(|draft| {
        with_code(draft, |code| {
            let ([x, y, z, w], [right, up]) = (code.load(position(code)), code.state("gl_SampleShift", None));
            let [half_width, half_height, ..] = viewport(code);
            code.store(position(code), &[x + right / half_width * w, y + up / half_height * w, z, w]);
        })
    });
}

/// Gives the shader's own sample variables the values that they have without multisampling.
pub fn hide_samples(draft: &mut Draft) {
    let values = [("gl_SampleID", 0), ("gl_SamplePosition", 0.5_f32.to_bits()), ("gl_SampleMaskIn", 1)];
    for (name, bits) in values {
        let Some(leaf) = draft.find(Storage::Input, name) else { continue };
        draft.leaves[leaf].storage = Storage::Private;
        draft.before(|draft| {
            let value = draft.editor.splat(draft.leaves[leaf].numeric(), bits);
            draft.store(leaf, value);
        });
    }
}

/// The device interpolates at the pixel's centre, which the primitive has moved away from. This follows it.
pub fn follow_shift(draft: &mut Draft) {
    let coordinate = draft.built_in(Storage::Input, BuiltIn::FragCoord, Numeric::VEC4, None);
    let varies = |&index: &usize| {
        let leaf = &draft.leaves[index];
        (leaf.is_generic(Storage::Input)
            || leaf.storage == Storage::Input && leaf.built_in == Some(BuiltIn::PointCoord as u32))
            && leaf.numeric().scalar == Scalar::Float
            && leaf.qualifiers.interpolation != Interpolation::Flat
            && !leaf.interpolated
    };
    let inputs: Vec<_> = (0..draft.leaves.len()).filter(varies).collect();
    let inputs: Vec<_> = inputs.into_iter().map(|seen| (seen, draft.shadow(seen))).collect();
    let real_coordinate = draft.shadow(coordinate);
    draft.before(|draft| {
        with_code(draft, |code| {
            let ([x, y, z, inverse_w], shift) = (code.load(real_coordinate), code.state::<2>("gl_SampleShift", None));
            let change = |linear| dot(Float::gradient(linear), shift);
            let w_change = change(inverse_w);
            let moved_inverse_w = inverse_w + w_change;
            code.store(coordinate, &[x, y, z + change(z), moved_inverse_w]);
            for (seen, real) in inputs {
                let leaf = code.edit(|draft| {
                    let leaf = &mut draft.leaves[real];
                    (leaf.qualifiers.centroid, leaf.qualifiers.sample) = (false, false);
                    leaf.clone()
                });
                let is_linear =
                    leaf.built_in.is_some() || leaf.qualifiers.interpolation == Interpolation::NoPerspective;
                let follow = |word| {
                    let value = code.float(code.edit(|it| it.editor.compute(Op::Bitcast, Numeric::FLOAT, &[word])));
                    // Under perspective, it is the value over w that is linear on the screen.
                    let step = match is_linear {
                        true => change(value),
                        false => (change(value * inverse_w) - value * w_change) / moved_inverse_w,
                    };
                    let moved = (value + step).id;
                    code.edit(|draft| draft.editor.compute(Op::Bitcast, Numeric::UINT, &[moved]))
                };
                for element in 0..leaf.elements() {
                    let words = code.edit(|draft| draft.load_words(At::from((real, element))));
                    let words: Vec<_> = words.into_iter().map(follow).collect();
                    code.edit(|draft| draft.store_words((seen, element).into(), &words));
                }
            }
        })
    });
}

/// Does the same for the inputs that `interpolateAt*` functions are given, which cannot be copied.
pub fn interpolate_at_shift(draft: &mut Draft) {
    const VEC2: Numeric = Numeric::vector(Scalar::Float, 2);
    const AT_OFFSET: Operand = Operand::LiteralExtInstInteger(GlslStd450Op::InterpolateAtOffset as u32);
    let inputs = draft.leaves.iter().filter(|it| it.interpolated && it.qualifiers.interpolation != Interpolation::Flat);
    let columns: HashMap<_, _> = inputs.map(|it| (it.id, Numeric::vector(Scalar::Float, it.numeric().rows))).collect();
    if columns.is_empty() {
        return;
    }
    let state = draft.need(Storage::Uniform, "gl_SampleShift", VEC2, None);
    let state = draft.leaves[state].id;
    draft.editor.require(Capability::InterpolationFunction);
    // The operands of each access chain into those inputs.
    let mut chains: HashMap<Word, Vec<Word>> = HashMap::new();
    draft.editor.rewrite(|editor, instruction| {
        let id = |index: usize| instruction.operands.get(index).and_then(Operand::id_ref_any);
        if instruction.op() == Op::AccessChain && columns.contains_key(&instruction.id(0)) {
            chains.insert(instruction.result(), (0..).map_while(id).collect());
        }
        let (pointer, offset) = match instruction.op() {
            Op::Load if editor.definition(instruction.ty()).op() != Op::TypeMatrix => (id(0), None),
            Op::ExtInst => (id(2), id(3).filter(|_| instruction.operands[1] == AT_OFFSET)),
            _ => (None, None),
        };
        let Some(mut chain) = pointer.and_then(|pointer| chains.get(&pointer)).cloned() else {
            return editor.code.push(instruction);
        };
        // ESSL cannot interpolate one component of a vector.
        let column = columns[&chain[0]];
        let component = chain.pop_if(|_| editor.width(instruction.ty()) < column.rows);
        let [input, shift] = [(column, &chain[..]), (VEC2, &[state])].map(|(numeric, operands)| {
            let pointee = editor.numeric(numeric);
            let pointer = editor.pointer(StorageClass::Private, pointee);
            editor.emit(Op::AccessChain, pointer, operands)
        });
        let shift = editor.compute(Op::Load, VEC2, &[shift]);
        let offset = offset.map_or(shift, |offset| editor.compute(Op::FAdd, VEC2, &[offset, shift]));
        let value = editor.library(GlslStd450Op::InterpolateAtOffset, column, &[input, offset]);
        let op = if component.is_some() { Op::VectorExtractDynamic } else { Op::CopyObject };
        let operands: Vec<_> = [value].into_iter().chain(component).collect();
        editor.emit_as(instruction.result(), op, instruction.ty(), ids(&operands));
    });
}

/// Removes every write to a buffer or an image. An atomic operation only reads.
pub fn drop_writes(draft: &mut Draft) {
    let buffers = draft.leaves.iter().filter(|leaf| matches!(leaf.class(), Some(Class::StorageBlock | Class::Counter)));
    let mut pointers: HashSet<_> = buffers.map(|leaf| leaf.id).collect();
    draft.editor.rewrite(|editor, mut instruction| {
        match instruction.op() {
            Op::AccessChain | Op::InBoundsAccessChain | Op::CopyObject if pointers.contains(&instruction.id(0)) => {
                pointers.insert(instruction.result());
            }
            Op::Store | Op::CopyMemory if pointers.contains(&instruction.id(0)) => return,
            Op::ImageWrite | Op::AtomicStore => return,
            op if (Op::AtomicExchange as u32..=Op::AtomicXor as u32).contains(&(op as u32)) => {
                instruction.operands.truncate(3);
                editor.emit_as(instruction.result(), Op::AtomicLoad, instruction.ty(), instruction.operands);
                return;
            }
            _ => {}
        }
        editor.code.push(instruction);
    });
}
