//! Turns one-dimensional and rectangle images into two-dimensional ones, since the pipe has only those.

use std::collections::HashMap;

use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{Capability, Dim, ImageOperands, Op, Word};

use crate::editor::{Editor, Operands, mask, operands_of, substitute};
use crate::{Numeric, Scalar};

const VEC2: Numeric = Numeric::vector(Scalar::Float, 2);

#[derive(Clone, Copy)]
struct Image {
    ty: Word,
    dim: Dim,
    arrayed: bool,
    sampled: bool,
}

pub fn lower(editor: &mut Editor) {
    // The image behind each type that is, wraps or points to one to be lowered.
    let mut images = HashMap::new();
    for global in &mut editor.module.types_global_values {
        let image = match (global.op(), global.operands.get(1)) {
            (Op::TypeImage, Some(&Operand::Dim(dim @ (Dim::Dim1D | Dim::DimRect)))) => {
                global.operands[1] = Dim::Dim2D.into();
                Some(Image {
                    ty: global.result(),
                    dim,
                    arrayed: global.literal(3) == 1,
                    sampled: global.literal(5) == 1,
                })
            }
            (Op::TypeSampledImage, _) => images.get(&global.id(0)).copied(),
            (Op::TypePointer, _) => images.get(&global.id(1)).copied(),
            _ => None,
        };
        images.extend(image.map(|image| (global.result(), image)));
    }
    if images.is_empty() {
        return;
    }
    let values = editor.module.all_inst_iter().filter_map(|value| value.result_id.zip(value.result_type));
    let types: HashMap<_, _> = values.collect();
    editor.rewrite(|editor, instruction| {
        let first = instruction.operands.first().and_then(Operand::id_ref_any);
        match first.and_then(|first| images.get(types.get(&first)?)) {
            Some(&image) => Rewrite { editor, types: &types, image }.instruction(instruction),
            None => editor.code.push(instruction),
        }
    });
    merge_equal_image_types(editor);
}

fn merge_equal_image_types(editor: &mut Editor) {
    let (mut first, mut merged) = (HashMap::new(), HashMap::new());
    editor.module.types_global_values.retain_mut(|global| {
        substitute(global, &merged);
        if !matches!(global.op(), Op::TypeImage | Op::TypeSampledImage) {
            return true;
        }
        let kept = *first.entry(global.operands.clone()).or_insert(global.result());
        merged.insert(global.result(), kept);
        kept == global.result()
    });
    editor.module.all_inst_iter_mut().for_each(|instruction| substitute(instruction, &merged));
    editor.index();
}

struct Rewrite<'a> {
    editor: &'a mut Editor,
    types: &'a HashMap<Word, Word>,
    image: Image,
}

impl Rewrite<'_> {
    fn instruction(&mut self, mut instruction: Instruction) {
        use Op::*;
        let line = self.image.dim == Dim::Dim1D;
        match instruction.op() {
            ImageQuerySize | ImageQuerySizeLod if line => return self.line_size(instruction),
            ImageQuerySize if self.image.sampled => {
                let level = Operand::IdRef(self.editor.int(0));
                let operands = vec![instruction.operands[0].clone(), level];
                instruction =
                    Instruction::new(ImageQuerySizeLod, instruction.result_type, instruction.result_id, operands);
            }
            ImageFetch | ImageRead | ImageWrite | ImageTexelPointer if line => {
                self.line(&mut instruction, Scalar::Int, false)
            }
            ImageFetch => self.add_level(&mut instruction),
            ImageSampleImplicitLod
            | ImageSampleExplicitLod
            | ImageSampleDrefImplicitLod
            | ImageSampleDrefExplicitLod
            | ImageGather
            | ImageDrefGather
            | ImageQueryLod => self.sample(&mut instruction, false),
            ImageSampleProjImplicitLod
            | ImageSampleProjExplicitLod
            | ImageSampleProjDrefImplicitLod
            | ImageSampleProjDrefExplicitLod => self.sample(&mut instruction, true),
            _ => {}
        }
        self.editor.code.push(instruction);
    }

    fn sample(&mut self, instruction: &mut Instruction, projective: bool) {
        match self.image.dim {
            Dim::Dim1D => self.line(instruction, Scalar::Float, projective),
            _ => self.rectangle(instruction, projective),
        }
    }

    fn components(&mut self, scalar: Scalar, value: Word) -> Vec<Word> {
        match self.editor.width(self.types[&value]) {
            1 => vec![value],
            width => (0..width.into()).map(|index| self.editor.component(scalar, value, &[index])).collect(),
        }
    }

    /// Gives coordinates, gradients and offsets a second component that stays on the image's one row.
    fn line(&mut self, instruction: &mut Instruction, scalar: Scalar, projective: bool) {
        let mut coordinate = self.components(scalar, instruction.id(1));
        let layered = self.image.arrayed && instruction.op() != Op::ImageQueryLod;
        coordinate.truncate(1 + usize::from(layered || projective));
        let mut row = if scalar == Scalar::Int { self.editor.int(0) } else { self.editor.float(0.5) };
        if projective {
            row = self.editor.compute(Op::FMul, Numeric::FLOAT, &[row, coordinate[1]]);
        }
        coordinate.insert(1, row);
        instruction.operands[1] = Operand::IdRef(self.editor.vector(scalar, &coordinate));
        for position in operands_of(instruction, ImageOperands::GRAD) {
            let gradient = [instruction.id(position), self.editor.float(0.0)];
            instruction.operands[position] = Operand::IdRef(self.editor.vector(Scalar::Float, &gradient));
        }
        for position in operands_of(instruction, ImageOperands::CONST_OFFSET) {
            let offset = [instruction.id(position), self.editor.int(0)];
            instruction.operands[position] =
                Operand::IdRef(self.editor.composite(Numeric::vector(Scalar::Int, 2), &offset));
        }
    }

    fn line_size(&mut self, mut query: Instruction) {
        let (result, ty, plane) = (query.result(), query.ty(), self.editor.fresh());
        query.result_id = Some(plane);
        query.result_type = Some(self.editor.numeric(Numeric::vector(Scalar::Int, 2 + u8::from(self.image.arrayed))));
        self.editor.code.push(query);
        let (plane, width, layers) = (Operand::IdRef(plane), Operand::LiteralBit32(0), Operand::LiteralBit32(2));
        match self.image.arrayed {
            true => self.editor.emit_as(result, Op::VectorShuffle, ty, vec![plane.clone(), plane, width, layers]),
            false => self.editor.emit_as(result, Op::CompositeExtract, ty, vec![plane, width]),
        };
    }

    /// Divides coordinates and gradients by the image's size.
    fn rectangle(&mut self, instruction: &mut Instruction, projective: bool) {
        self.editor.require(Capability::ImageQuery);
        let operands = [self.editor.emit(Op::Image, self.image.ty, &[instruction.id(0)]), self.editor.int(0)];
        let size = self.editor.compute(Op::ImageQuerySizeLod, Numeric::vector(Scalar::Int, 2), &operands);
        let size = self.editor.compute(Op::ConvertSToF, VEC2, &[size]);
        let components = self.components(Scalar::Float, instruction.id(1));
        let texel = self.editor.vector(Scalar::Float, &components[..2]);
        let mut coordinate = self.editor.compute(Op::FDiv, VEC2, &[texel, size]);
        if projective {
            let ty = Numeric::vector(Scalar::Float, 3);
            coordinate = self.editor.compute(Op::CompositeConstruct, ty, &[coordinate, components[2]]);
        }
        instruction.operands[1] = Operand::IdRef(coordinate);
        for position in operands_of(instruction, ImageOperands::GRAD) {
            let gradient = self.editor.compute(Op::FDiv, VEC2, &[instruction.id(position), size]);
            instruction.operands[position] = Operand::IdRef(gradient);
        }
    }

    fn add_level(&mut self, fetch: &mut Instruction) {
        let mask = mask(fetch).map_or(ImageOperands::NONE, |(position, mask)| {
            fetch.operands.remove(position);
            mask
        });
        fetch.operands.splice(2..2, [(mask | ImageOperands::LOD).into(), Operand::IdRef(self.editor.int(0))]);
    }
}
