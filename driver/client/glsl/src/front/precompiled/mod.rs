//! Shaders that arrive as SPIR-V: specialises them, and reads their declarations from their decorations.
//!
//! Such shaders match by location and binding, and their names mean nothing. The later steps work by name, so each
//! variable is named after its place.

mod specialize;

use std::collections::HashMap;

use rspirv::dr::{Instruction, Module, Operand};
use rspirv::spirv::{BuiltIn, Decoration, Dim, ExecutionMode, Op, StorageClass, Word};

use super::Translation;
use super::declaration::*;
use super::version::{Profile, Version};
use crate::editor::{EXECUTION_MODELS, Editor, Operands};
use crate::lower::leaf::built_in_name;
use crate::{Basic, Numeric, Result, Scalar, Stage, Texture, TextureShape, ensure};

/// These bound the reading of a module that has not been validated.
const MAX_DEPTH: usize = 128;
const MAX_FIELDS: u32 = 1 << 16;

/// An id, and one of its members if it is a structure.
type Target = (Word, Option<u32>);

fn select_entry_point(module: &mut Module, stage: Stage, name: &str) -> Result {
    module.entry_points.retain(|entry| {
        entry.operands[0] == EXECUTION_MODELS[stage as usize].into() && entry.operands[2] == name.into()
    });
    ensure!(module.entry_points.len() == 1, "the module has no {stage} entry point named '{name}'");
    let entry = &mut module.entry_points[0];
    entry.operands[2] = "main".into();
    module.execution_modes.retain(|mode| mode.operands[0] == entry.operands[1]);
    let is_foreign = |global: &Instruction| {
        let is_io =
            matches!(global.operands.first(), Some(Operand::StorageClass(StorageClass::Input | StorageClass::Output)));
        global.op() == Op::Variable && is_io && !entry.operands.contains(&Operand::IdRef(global.result()))
    };
    module.types_global_values.retain(|global| global.result_id.is_some() && !is_foreign(global));
    for block in module.functions.iter_mut().flat_map(|function| &mut function.blocks) {
        block.instructions.retain(|instruction| !matches!(instruction.op(), Op::Line | Op::NoLine));
    }
    Ok(())
}

struct Reader {
    editor: Editor,
    decorations: HashMap<(Target, Decoration), Option<Operand>>,
    fields: u32,
}

impl Reader {
    fn has(&self, target: Target, decoration: Decoration) -> bool {
        self.decorations.contains_key(&(target, decoration))
    }

    fn number(&self, target: Target, decoration: Decoration) -> Option<u32> {
        self.decorations.get(&(target, decoration))?.as_ref().map(Operand::unwrap_literal_bit32)
    }

    fn built_in(&self, target: Target) -> Option<BuiltIn> {
        self.decorations.get(&(target, Decoration::BuiltIn))?.as_ref().map(Operand::unwrap_built_in)
    }

    fn qualifiers(&self, target: Target, storage: Storage) -> Qualifiers {
        use Decoration::*;
        let (has, number) = (|decoration| self.has(target, decoration), |decoration| self.number(target, decoration));
        let interpolation = [(Flat, Interpolation::Flat), (NoPerspective, Interpolation::NoPerspective)]
            .into_iter()
            .find(|row| has(row.0));
        let is_output = storage == Storage::Output;
        Qualifiers {
            interpolation: interpolation.map(|row| row.1).unwrap_or_default(),
            packing: if storage == Storage::Buffer { Packing::Std430 } else { Packing::Std140 },
            centroid: has(Centroid),
            sample: has(Sample),
            patch: has(Patch),
            invariant: has(Invariant),
            memory: MEMORY_DECORATIONS
                .into_iter()
                .rev()
                .fold(0, |bits, decoration| bits << 1 | u8::from(has(decoration))),
            row_major: has(RowMajor).then_some(true),
            location: number(Location),
            component: number(Component),
            index: number(Index),
            binding: number(Binding),
            offset: number(Offset).filter(|_| !is_output),
            stream: number(Stream),
            feedback_buffer: number(XfbBuffer),
            feedback_offset: number(Offset).filter(|_| is_output),
            ..Qualifiers::default()
        }
    }

    fn basic(&self, ty: Word) -> Result<Basic> {
        let definition = self.editor.definition(ty);
        let part = || {
            self.basic(definition.id(0))?.numeric().ok_or_else(|| "a vector or an image holds no numbers".to_owned())
        };
        let scalar = |scalar| Basic::Numeric(Numeric::vector(scalar, 1));
        Ok(match (definition.op(), definition.operands.first()) {
            (Op::TypeBool, _) => scalar(Scalar::Bool),
            (Op::TypeInt, Some(Operand::LiteralBit32(32))) => {
                scalar(if definition.literal(1) == 0 { Scalar::Uint } else { Scalar::Int })
            }
            (Op::TypeFloat, Some(Operand::LiteralBit32(32))) => scalar(Scalar::Float),
            (Op::TypeFloat, Some(Operand::LiteralBit32(64))) => scalar(Scalar::Double),
            (Op::TypeVector, _) => Basic::Numeric(Numeric { rows: definition.literal(1) as u8, ..part()? }),
            (Op::TypeMatrix, _) => Basic::Numeric(Numeric { columns: definition.literal(1) as u8, ..part()? }),
            (Op::TypeSampledImage, _) => self.basic(definition.id(0))?,
            (Op::TypeImage, _) => {
                let shape = match definition.operands[1].unwrap_dim() {
                    Dim::Dim1D => TextureShape::Line,
                    Dim::Dim3D => TextureShape::Volume,
                    Dim::DimCube => TextureShape::Cube,
                    Dim::DimRect => TextureShape::Rectangle,
                    Dim::DimBuffer => TextureShape::Buffer,
                    _ => TextureShape::Plane,
                };
                let [shadow, arrayed, multisampled, sampled] = [2, 3, 4, 5].map(|index| definition.literal(index) == 1);
                let texture = Texture { scalar: part()?.scalar, shape, arrayed, shadow, multisampled };
                if sampled { Basic::Sampler(texture) } else { Basic::Image(texture) }
            }
            (other, _) => return Err(format!("Op{other:?} is not supported in a shader's interface")),
        })
    }

    /// A type without its arrays, their lengths, and the strides of those that have one.
    fn unwrap_arrays(&self, mut ty: Word) -> (Word, Vec<u32>, Vec<u32>) {
        let (mut dimensions, mut strides) = (Vec::new(), Vec::new());
        while let array = self.editor.definition(ty)
            && matches!(array.op(), Op::TypeArray | Op::TypeRuntimeArray)
            && dimensions.len() <= MAX_DEPTH
        {
            dimensions.push(array.operands.get(1).and_then(|_| self.editor.constant_value(array.id(1))).unwrap_or(0));
            strides.extend(self.number((ty, None), Decoration::ArrayStride));
            ty = array.id(0);
        }
        (ty, dimensions, strides)
    }

    /// A block takes `name` for its type too.
    fn field(&mut self, target: Target, name: String, ty: Word, storage: Storage) -> Result<Field> {
        self.fields += 1;
        ensure!(self.fields <= MAX_FIELDS, "the module's inputs, outputs and resources have too many parts");
        let (ty, dimensions, arrays) = self.unwrap_arrays(ty);
        let built_in =
            self.built_in(target).map(|it| built_in_name(it).ok_or_else(|| format!("{it:?} is not supported")));
        let (definition, mut name) =
            (self.editor.definition(ty).clone(), built_in.transpose()?.map_or(name, str::to_owned));
        let element = if definition.op() == Op::TypeStruct {
            let member =
                |index| self.field((ty, Some(index as u32)), format!("m{index}"), definition.id(index), storage);
            let members = (0..definition.operands.len()).map(member).collect::<Result<Vec<_>>>()?;
            if self.has((ty, None), Decoration::Block) || self.has((ty, None), Decoration::BufferBlock) {
                let is_built_in = members.first().is_some_and(|member| member.name.starts_with("gl_"));
                let own = if is_built_in { "gl_PerVertex".into() } else { name.clone() };
                if is_built_in {
                    name.clear();
                }
                Element::Block(Aggregate { name: own, members })
            } else {
                Element::Struct(Aggregate { name: String::new(), members })
            }
        } else {
            Element::Basic(self.basic(ty)?)
        };
        let strides = Strides { arrays, matrix: self.number(target, Decoration::MatrixStride) };
        Ok(Field { name, dimensions, strides, qualifiers: self.qualifiers(target, storage), element })
    }

    fn scalars(&self, constant: Word, values: &mut Vec<u64>) {
        let constant = self.editor.definition(constant);
        match constant.operands.first() {
            Some(&Operand::LiteralBit64(bits)) => values.push(bits),
            Some(&Operand::LiteralBit32(bits)) if self.editor.definition(constant.ty()).op() == Op::TypeFloat => {
                values.push(f64::from(f32::from_bits(bits)).to_bits());
            }
            Some(&Operand::LiteralBit32(bits)) => values.push(bits.into()),
            Some(_) => (0..constant.operands.len()).for_each(|part| self.scalars(constant.id(part), values)),
            None => values.push((constant.op() == Op::ConstantTrue).into()),
        }
    }

    /// A constant with this decoration overrides the execution mode.
    fn apply_work_group_size(&mut self) {
        let is_size = |global: &&Instruction| {
            global.op() == Op::ConstantComposite
                && self.built_in((global.result(), None)) == Some(BuiltIn::WorkgroupSize)
        };
        let Some(size) = self.editor.module.types_global_values.iter().find(is_size) else { return };
        let size = [0, 1, 2].map(|axis| self.editor.constant_value(size.id(axis)).unwrap_or(1));
        self.editor.module.execution_modes.retain(|mode| mode.operands[1] != ExecutionMode::LocalSize.into());
        self.editor.add_mode(ExecutionMode::LocalSize, size);
    }

    fn variable(&mut self, variable: &Instruction) -> Result<Option<Variable>> {
        let (target, ty, class) = (
            (variable.result(), None),
            self.editor.pointee(variable.ty()),
            variable.operands[0].unwrap_storage_class(),
        );
        let storage = match class {
            StorageClass::Input => Storage::Input,
            StorageClass::Output => Storage::Output,
            StorageClass::Uniform if self.has((self.unwrap_arrays(ty).0, None), Decoration::BufferBlock) => {
                Storage::Buffer
            }
            StorageClass::Uniform | StorageClass::UniformConstant | StorageClass::AtomicCounter => Storage::Uniform,
            _ => return Ok(None),
        };
        let Qualifiers { location, component, index, binding, offset, .. } = self.qualifiers(target, storage);
        let is_image = matches!(self.basic(self.unwrap_arrays(ty).0), Ok(Basic::Image(_)));
        let place = [location, component, index, binding, offset]
            .map(|number| number.map_or("_".into(), |number| number.to_string()));
        // With neither a location nor a binding, nothing in another stage is the same variable.
        let unplaced = if location.or(binding).is_none() { variable.result() } else { is_image.into() };
        let mut field =
            self.field(target, format!("{class:?}{storage:?}_{}_{unplaced}", place.join("_")), ty, storage)?;
        if class == StorageClass::AtomicCounter {
            field.element = Element::Basic(Basic::AtomicCounter);
        }
        let mut initial = Vec::new();
        variable
            .operands
            .get(1)
            .and_then(Operand::id_ref_any)
            .into_iter()
            .for_each(|constant| self.scalars(constant, &mut initial));
        Ok(Some(Variable { storage, used: true, implicitly_sized: false, reached_length: 0, initial, field }))
    }
}

/// `constants` are the numbers and values of specialisation constants.
pub fn translate(stage: Stage, binary: &[u8], entry_point: &str, constants: &[(u32, u32)]) -> Result<Translation> {
    let words: Vec<_> = binary.as_chunks().0.iter().map(|&word| u32::from_ne_bytes(word)).collect();
    let words = specialize::specialize(&words, constants)?;
    let mut module = rspirv::dr::load_words(words).map_err(|why| format!("the module is malformed: {why}"))?;
    select_entry_point(&mut module, stage, entry_point)?;
    module.annotations.retain(|annotation| matches!(annotation.op(), Op::Decorate | Op::MemberDecorate));
    let decoration = |annotation: &Instruction| {
        let member = (annotation.op() == Op::MemberDecorate).then(|| annotation.literal(1));
        let rest = &annotation.operands[1 + usize::from(member.is_some())..];
        (((annotation.id(0), member), rest[0].unwrap_decoration()), rest.get(1).cloned())
    };
    let decorations = module.annotations.iter().map(decoration).collect();
    let globals: Vec<_> =
        module.types_global_values.iter().filter(|global| global.op() == Op::Variable).cloned().collect();
    let has_feedback_layout = module.execution_modes.iter().any(|mode| mode.operands[1] == ExecutionMode::Xfb.into());
    let mut reader = Reader { editor: Editor::new(module), decorations, fields: 0 };
    reader.apply_work_group_size();

    let (mut variables, mut roots) = (Vec::new(), Vec::new());
    for global in &globals {
        if let Some(variable) = reader.variable(global)? {
            roots.push((global.result(), variables.len()));
            variables.push(variable);
        }
    }
    let stride = |buffer| {
        let targets = reader.decorations.keys().map(|key| key.0);
        let targets = targets.filter(|&target| reader.number(target, Decoration::XfbBuffer) == Some(buffer));
        targets.filter_map(|target| reader.number(target, Decoration::XfbStride)).max().unwrap_or(0)
    };
    let feedback_strides = (0..4).map(stride).collect();
    let interface =
        Interface { has_local_size: true, has_feedback_layout, feedback_strides, variables, ..Interface::default() };
    Ok(Translation {
        version: Version { number: 460, profile: Profile::Core },
        interface,
        editor: reader.editor,
        roots,
    })
}
