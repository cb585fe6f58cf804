//! Replaces the lookups of samplers whose state the device cannot apply.

mod cube;
mod filter;
mod lookup;
mod state;
mod uses;
mod value;

use std::cell::RefCell;
use std::collections::HashMap;

use rspirv::dr::{Instruction, Module, Operand};
use rspirv::spirv::{Capability, Decoration, Dim, ImageFormat, Op, StorageClass, Word};

use self::filter::Sampler;
use self::lookup::{Kind, Lookup};
pub use self::state::{DeviceSampler, Emulation, Filtering, Mipmaps, Reduction, Wrap, border_origin};
use self::value::Value;
use super::Part;
use super::draft::Draft;
use super::resources::slots;
use crate::editor::{Editor, Operands, ids};
use crate::front::declaration::Storage;
use crate::lower::leaf::Class;
use crate::{Basic, Numeric, Scalar, Stage, Texture};

const UVEC4: Numeric = Numeric::vector(Scalar::Uint, 4);

/// The slots that a pointer to a sampler, or what is loaded through it, may stand for.
#[derive(Clone, Copy)]
struct Origin {
    texture: Texture,
    sampled_image_type: Word,
    first: u32,
    count: u32,
    /// Which of them it is, unless there is just one.
    element: Option<Word>,
}

struct Pass<'a> {
    stage: Stage,
    emulated: &'a [(u8, Emulation)],
    origins: HashMap<Word, Origin>,
    /// The leaves of `gl_SamplerLevels` and `gl_SamplerBorder`.
    constants: [Word; 2],
    reads_constants: bool,
    /// By slot, the variables that hold border texels.
    border_variables: HashMap<u8, Word>,
}

/// `emulated` pairs slots with what to do for each.
pub fn emulate(draft: &mut Draft, parts: &[Part], emulated: &[(u8, Emulation)]) {
    let mut origins = HashMap::new();
    for leaf in &draft.leaves {
        let Some(Basic::Sampler(texture)) = leaf.basic else { continue };
        let (first, count) = slots(parts, draft.part, Class::Sampler, leaf);
        let origin =
            Origin { texture, sampled_image_type: leaf.element_type, first, count: count.unwrap_or(1), element: None };
        origins.extend(origin.emulations(emulated).next().map(|_| (leaf.id, origin)));
    }
    let Some(end) = origins.values().map(|origin| origin.first + origin.count).max() else { return };
    let leaves = draft.leaves.len();
    let constants = [("gl_SamplerLevels", Numeric::VEC4), ("gl_SamplerBorder", UVEC4)].map(|(name, numeric)| {
        let leaf = draft.need(Storage::Uniform, name, numeric, Some(end));
        draft.leaves[leaf].id
    });
    draft.editor.require(Capability::ImageQuery);
    let mut pass = Pass {
        stage: draft.stage,
        emulated,
        origins,
        constants,
        reads_constants: false,
        border_variables: HashMap::new(),
    };
    draft.editor.rewrite(|editor, instruction| pass.visit(editor, instruction));
    if !pass.reads_constants {
        draft.leaves.truncate(leaves);
    }
}

impl Origin {
    /// Its elements that are emulated, and how.
    fn emulations(self, emulated: &[(u8, Emulation)]) -> impl Iterator<Item = (u32, Emulation)> {
        let elements = emulated.iter().map(move |&(slot, how)| (u32::from(slot).wrapping_sub(self.first), how));
        elements.filter(move |&(element, _)| element < self.count)
    }
}

impl Pass<'_> {
    fn visit(&mut self, editor: &mut Editor, instruction: Instruction) {
        let first = instruction.operands.first().and_then(Operand::id_ref_any);
        let Some(mut origin) = first.and_then(|first| self.origins.get(&first).copied()) else {
            return editor.code.push(instruction);
        };
        if instruction.op() == Op::AccessChain && instruction.operands.len() > 1 {
            origin = match editor.constant_value(instruction.id(1)) {
                Some(element) => Origin { first: origin.first + element.min(origin.count - 1), count: 1, ..origin },
                None => Origin { element: Some(instruction.id(1)), ..origin },
            };
        }
        if matches!(instruction.op(), Op::AccessChain | Op::Load | Op::CopyObject | Op::Image) {
            self.origins.insert(instruction.result(), origin);
            return editor.code.push(instruction);
        }
        // Each value refers to the editor, so it is shared while they last.
        let shared = RefCell::new(std::mem::replace(editor, Editor::new(Module::new())));
        self.replace(&shared, instruction, origin);
        *editor = shared.into_inner();
    }

    /// An array's elements may differ. Each way of sampling them is then emitted, and the index selects a result.
    fn replace(&mut self, editor: &RefCell<Editor>, mut instruction: Instruction, origin: Origin) {
        let emulations: Vec<_> = origin.emulations(self.emulated).collect();
        let is_buffer_fetch =
            instruction.op() == Op::ImageFetch && matches!(emulations[..], [(_, Emulation::Swizzle(_)), ..]);
        let is_filtered = matches!(emulations[..], [(_, Emulation::Filtering(_)), ..]);
        let lookup = is_filtered.then(|| Lookup::new(editor, &instruction, origin.texture)).flatten();
        if lookup.is_none() && !is_buffer_fetch {
            return editor.borrow_mut().code.push(instruction);
        }
        let (result, ty, source) = (instruction.result(), instruction.ty(), instruction.id(0));
        let original = *instruction.result_id.insert(editor.borrow_mut().fresh());
        let mut chosen = None;
        if instruction.op() == Op::ImageFetch || emulations.len() < origin.count as usize {
            editor.borrow_mut().code.push(instruction);
            chosen = Some(original);
        }
        let int = |number| Value { editor, id: editor.borrow_mut().int(number), ty: Numeric::INT };
        for (index, &(_, emulation)) in emulations.iter().enumerate() {
            if emulations[..index].iter().any(|earlier| earlier.1 == emulation) {
                continue;
            }
            let (id, numeric) = match (emulation, &lookup) {
                (Emulation::Filtering(state), Some(lookup)) => {
                    let sampler = self.sampler(editor, origin, state, source, lookup);
                    let value = filter::emulate(&sampler, lookup, original);
                    (value.id, value.ty)
                }
                (Emulation::Swizzle(channels), _) => swizzle(&mut editor.borrow_mut(), original, origin, channels),
                (Emulation::Filtering(_), None) => continue,
            };
            let value = Value { editor, id, ty: numeric };
            chosen = Some(match chosen.zip(origin.element) {
                None => id,
                Some((otherwise, element)) => {
                    let alike = emulations.iter().filter(|other| other.1 == emulation);
                    let matches =
                        alike.map(|other| int(other.0).compare(Op::IEqual, value.other(element, Numeric::INT)));
                    let applies = matches.reduce(|any, this| any.binary(Op::LogicalOr, this));
                    applies.map_or(otherwise, |applies| applies.select(value, value.other(otherwise, numeric)).id)
                }
            });
        }
        editor.borrow_mut().emit_as(result, Op::CopyObject, ty, ids(&[chosen.unwrap_or(original)]));
    }

    /// `source` is the lookup's first operand: the image for a fetch, and otherwise the sampled image.
    fn sampler<'a>(
        &mut self,
        shared: &'a RefCell<Editor>,
        origin: Origin,
        state: Filtering,
        source: Word,
        lookup: &Lookup,
    ) -> Sampler<'a> {
        let editor = &mut *shared.borrow_mut();
        let first = editor.int(origin.first);
        let slot = origin.element.map_or(first, |element| editor.compute(Op::IAdd, Numeric::INT, &[first, element]));
        // `GL_CLAMP` is common in old programs, which then have no constants to keep up to date.
        let reads_constants = !filter::only_clamps(state, lookup);
        self.reads_constants |= reads_constants;
        let [levels, border] = [(self.constants[0], Numeric::VEC4), (self.constants[1], UVEC4)].map(|(leaf, ty)| {
            if !reads_constants {
                return Value { editor: shared, id: editor.zero(ty), ty };
            }
            let element_type = editor.numeric(ty);
            let pointer = editor.pointer(StorageClass::Private, element_type);
            let pointer = editor.emit(Op::AccessChain, pointer, &[leaf, slot]);
            Value { editor: shared, id: editor.emit(Op::Load, element_type, &[pointer]), ty }
        });
        let image_type = editor.definition(origin.sampled_image_type).id(0);
        Sampler {
            stage: self.stage,
            texture: origin.texture,
            state,
            sampled_image: source,
            image: if lookup.kind == Kind::Fetch { source } else { editor.emit(Op::Image, image_type, &[source]) },
            border_image: state.border_texels.map(|slot| self.border_image(editor, slot, origin.texture.scalar)),
            levels,
            border,
        }
    }

    fn border_image(&mut self, editor: &mut Editor, slot: u8, scalar: Scalar) -> Word {
        let [depth, arrayed, multisampled, sampled] = [0, 1, 0, 1].map(Operand::LiteralBit32);
        let texel = Operand::IdRef(editor.numeric(Numeric::vector(scalar, 1)));
        let shape = vec![texel, Dim::Dim2D.into(), depth, arrayed, multisampled, sampled, ImageFormat::Unknown.into()];
        let image_type = editor.intern(Op::TypeImage, None, shape);
        let sampled_image_type = editor.intern(Op::TypeSampledImage, None, ids(&[image_type]));
        let variable = *self.border_variables.entry(slot).or_insert_with(|| {
            let variable = editor.fresh();
            editor.decorate_with(variable, Decoration::DescriptorSet, Class::Sampler as u32);
            editor.decorate_with(variable, Decoration::Binding, slot.into());
            editor.variable(variable, StorageClass::UniformConstant, sampled_image_type)
        });
        let sampled_image = editor.emit(Op::Load, sampled_image_type, &[variable]);
        editor.emit(Op::Image, image_type, &[sampled_image])
    }
}

fn swizzle(editor: &mut Editor, texel: Word, origin: Origin, channels: [u8; 4]) -> (Word, Numeric) {
    let scalar = origin.texture.scalar;
    let one = if scalar == Scalar::Float { 1f32.to_bits() } else { 1 };
    let constants = [0, one].map(|bits| editor.splat(Numeric::vector(scalar, 1), bits));
    let (constants, numeric) = (editor.composite(Numeric::vector(scalar, 2), &constants), Numeric::vector(scalar, 4));
    let ty = editor.numeric(numeric);
    (editor.indexed(Op::VectorShuffle, ty, &[texel, constants], &channels.map(u32::from)), numeric)
}
