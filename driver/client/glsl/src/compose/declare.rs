//! The last pass: declares each leaf in its home, and points the code there.

use std::collections::HashMap;

use rspirv::dr::Operand;
use rspirv::spirv::{BuiltIn, Capability, Decoration, ExecutionMode, Op, StorageClass, Word};

use super::draft::Draft;
use super::resources::{Constant, Resources, slots};
use super::{doubles, flatten};
use crate::editor::{Editor, Operands, ids, substitute};
use crate::front::declaration::{Interpolation, MEMORY_DECORATIONS, Storage};
use crate::lower::leaf::{Class, Leaf};
use crate::{Basic, Lacks, Numeric, Result, Scalar, Stage};

/// What takes a leaf's place at the head of its access chains.
struct Home {
    class: StorageClass,
    variable: Word,
    member: Option<u32>,
}

impl Home {
    fn own(leaf: &Leaf, class: StorageClass) -> Self {
        Self { class, variable: leaf.id, member: None }
    }
}

pub fn finish(mut draft: Draft, resources: &Resources, lacks: Lacks) -> Result<Vec<u32>> {
    draft.join();
    let Draft { stage, part, mut editor, leaves, captured, .. } = draft;
    let (mut homes, mut constants, mut counters) = (HashMap::new(), None, HashMap::new());
    for leaf in &leaves {
        let home = match leaf.class() {
            None => interface(&mut editor, stage, leaf),
            Some(Class::Constant) => {
                let variable = *constants.get_or_insert_with(|| constants_block(&mut editor, &resources.constants));
                Home { class: StorageClass::Uniform, variable, member: Some(resources.member(part, leaf)) }
            }
            Some(Class::Counter) => {
                let (slot, _) = slots(resources.parts, part, Class::Counter, leaf);
                let variable = *counters.entry(slot).or_insert_with(|| words_block(&mut editor, slot));
                Home { class: StorageClass::Uniform, variable, member: Some(0) }
            }
            Some(class) => descriptor(&mut editor, leaf, class, slots(resources.parts, part, class, leaf)),
        };
        homes.insert(leaf.id, home);
    }
    for (leaf, values) in captured {
        for (decoration, value) in
            [Decoration::XfbBuffer, Decoration::XfbStride, Decoration::Offset].into_iter().zip(values)
        {
            editor.decorate_with(leaves[leaf].id, decoration, value);
        }
    }
    if stage == Stage::Fragment {
        editor.add_mode(ExecutionMode::OriginUpperLeft, None);
    }
    relocate(&mut editor, &homes);
    if lacks.contains(Lacks::DOUBLES) {
        let per_vertex: Vec<_> = leaves.iter().filter(|leaf| leaf.vertices.is_some()).map(|leaf| leaf.id).collect();
        // Every OpenGL ES is among these devices.
        flatten::flatten(&mut editor, &per_vertex)?;
        doubles::emulate(&mut editor)?;
    }
    editor.sweep();
    Ok(editor.assemble())
}

fn relax(editor: &mut Editor, leaf: &Leaf) {
    if leaf.qualifiers.precision.is_relaxed() {
        editor.decorate(leaf.id, Decoration::RelaxedPrecision, None);
    }
}

fn interface(editor: &mut Editor, stage: Stage, leaf: &Leaf) -> Home {
    let class = match leaf.storage {
        Storage::Input => StorageClass::Input,
        Storage::Output => StorageClass::Output,
        _ => StorageClass::Private,
    };
    let ty = editor.array(leaf.element_type, leaf.count);
    let ty = editor.array(ty, leaf.vertices);
    editor.variable(leaf.id, class, ty);
    // An array may be copied whole, and no other has less than full precision.
    if leaf.count.is_none() && leaf.vertices.is_none() {
        relax(editor, leaf);
    }
    if class == StorageClass::Private {
        return Home::own(leaf, class);
    }
    editor.module.entry_points[0].operands.push(Operand::IdRef(leaf.id));

    let qualifiers = leaf.qualifiers;
    let built_in = leaf.built_in.and_then(BuiltIn::from_u32);
    let is_varying =
        !matches!((stage, leaf.storage), (Stage::Vertex, Storage::Input) | (Stage::Fragment, Storage::Output));
    let generic_varying = is_varying && built_in.is_none();
    let integral = !matches!(leaf.numeric().scalar, Scalar::Float | Scalar::Bool);
    let flat = match built_in {
        Some(_) => integral && (stage, leaf.storage) == (Stage::Fragment, Storage::Input),
        None => is_varying && !qualifiers.patch && (integral || qualifiers.interpolation == Interpolation::Flat),
    };
    let flags = [
        (Decoration::Flat, flat),
        (
            Decoration::NoPerspective,
            generic_varying && !flat && qualifiers.interpolation == Interpolation::NoPerspective,
        ),
        (Decoration::Centroid, generic_varying && qualifiers.centroid),
        (Decoration::Sample, generic_varying && qualifiers.sample),
        (Decoration::Patch, qualifiers.patch),
        (Decoration::Invariant, qualifiers.invariant && is_varying && leaf.storage == Storage::Output),
    ];
    for (decoration, _) in flags.into_iter().filter(|&(_, set)| set) {
        editor.decorate(leaf.id, decoration, None);
    }
    if generic_varying && qualifiers.sample {
        editor.require(Capability::SampleRateShading);
    }
    if let Some(built_in) = built_in {
        editor.decorate(leaf.id, Decoration::BuiltIn, Some(built_in.into()));
        return Home::own(leaf, class);
    }
    editor.decorate_with(leaf.id, Decoration::Location, qualifiers.location.expect("linking or wiring has placed it"));
    let numbers = [
        (Decoration::Component, qualifiers.component),
        (Decoration::Index, qualifiers.index),
        (Decoration::Stream, qualifiers.stream),
    ];
    for (decoration, value) in numbers {
        let Some(value @ 1..) = value else { continue };
        editor.decorate_with(leaf.id, decoration, value);
        if decoration == Decoration::Stream {
            editor.require(Capability::GeometryStreams);
        }
    }
    Home::own(leaf, class)
}

/// The descriptor set is the class, and the binding is the slot.
fn bind(editor: &mut Editor, variable: Word, class: Class, slot: u32) {
    editor.decorate_with(variable, Decoration::DescriptorSet, class as u32);
    editor.decorate_with(variable, Decoration::Binding, slot);
}

fn descriptor(editor: &mut Editor, leaf: &Leaf, class: Class, (slot, count): (u32, Option<u32>)) -> Home {
    let storage_class = if leaf.basic.is_some() { StorageClass::UniformConstant } else { StorageClass::Uniform };
    let ty = editor.array(leaf.element_type, count);
    editor.variable(leaf.id, storage_class, ty);
    bind(editor, leaf.id, class, slot);
    // Emulated comparisons fetch depths, which need all their bits.
    if !matches!(leaf.basic, Some(Basic::Sampler(texture)) if texture.shadow) {
        relax(editor, leaf);
    }
    for (bit, decoration) in MEMORY_DECORATIONS.into_iter().enumerate() {
        if class == Class::Image && leaf.qualifiers.memory >> bit & 1 != 0 {
            editor.decorate(leaf.id, decoration, None);
        }
    }
    Home::own(leaf, storage_class)
}

fn block_variable(editor: &mut Editor, block: Word, kind: Decoration, class: Class, slot: u32) -> Word {
    editor.decorate(block, kind, None);
    let variable = editor.fresh();
    bind(editor, variable, class, slot);
    editor.variable(variable, StorageClass::Uniform, block)
}

fn constants_block(editor: &mut Editor, constants: &[Constant]) -> Word {
    let member_type = |constant: &Constant| {
        let scalar = if constant.numeric.scalar == Scalar::Bool { Scalar::Uint } else { constant.numeric.scalar };
        let element = editor.numeric(Numeric { scalar, ..constant.numeric });
        let Some(length) = constant.count.map(|count| editor.uint(count)) else { return element };
        let array = editor.distinct_type(Op::TypeArray, &[element, length]);
        editor.decorate_with(array, Decoration::ArrayStride, constant.numeric.array_stride());
        array
    };
    let types: Vec<_> = constants.iter().map(member_type).collect();
    let block = editor.distinct_type(Op::TypeStruct, &types);
    for (member, constant) in (0..).zip(constants) {
        editor.decorate_member(block, member, Decoration::Offset, Some(constant.offset));
        if constant.numeric.columns > 1 {
            editor.decorate_member(block, member, Decoration::ColMajor, None);
            editor.decorate_member(block, member, Decoration::MatrixStride, Some(constant.numeric.column_stride()));
        }
    }
    block_variable(editor, block, Decoration::Block, Class::Constant, 0)
}

/// A storage block that is one array of words.
pub fn words_block(editor: &mut Editor, slot: u32) -> Word {
    let word = editor.numeric(Numeric::UINT);
    let words = editor.distinct_type(Op::TypeRuntimeArray, &[word]);
    editor.decorate_with(words, Decoration::ArrayStride, 4);
    let block = editor.distinct_type(Op::TypeStruct, &[words]);
    editor.decorate_member(block, 0, Decoration::Offset, Some(0));
    block_variable(editor, block, Decoration::BufferBlock, Class::StorageBlock, slot)
}

fn relocate(editor: &mut Editor, homes: &HashMap<Word, Home>) {
    // Chains that turn out to have no index, and the variables that stand for them.
    let mut collapsed = HashMap::new();
    editor.rewrite(|editor, mut instruction| {
        let Some(home) = (instruction.op() == Op::AccessChain).then(|| homes.get(&instruction.id(0))).flatten() else {
            if !collapsed.is_empty() {
                substitute(&mut instruction, &collapsed);
            }
            return editor.code.push(instruction);
        };
        let indices = (1..instruction.operands.len()).map(|index| instruction.id(index));
        let head = [Some(home.variable), home.member.map(|member| editor.int(member))];
        let operands: Vec<_> = head.into_iter().flatten().chain(indices).collect();
        if let [variable] = operands[..] {
            collapsed.insert(instruction.result(), variable);
        } else {
            let ty = editor.pointer(home.class, editor.pointee(instruction.ty()));
            editor.emit_as(instruction.result(), Op::AccessChain, ty, ids(&operands));
        }
    });
}
