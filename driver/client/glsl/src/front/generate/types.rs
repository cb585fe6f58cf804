//! Types and constants.

use rspirv::dr::Operand;
use rspirv::spirv::{Capability, Decoration, Dim, ImageFormat, Op, Word};

use super::{Generator, MAX_OPERANDS};
use crate::editor::ids;
use crate::front::built_ins::formats::Format;
use crate::front::declaration::{Element, Field, MEMORY_DECORATIONS};
use crate::front::layout::Rules;
use crate::front::typed::{Type, Value};
use crate::{Numeric, Result, Scalar, Texture, TextureShape, ensure};

/// A buffer holds a bool as an integer.
pub fn stored(numeric: Numeric) -> Numeric {
    if numeric.scalar == Scalar::Bool { Numeric { scalar: Scalar::Uint, ..numeric } } else { numeric }
}

impl<'a> Generator<'a> {
    pub(super) fn numeric(&mut self, numeric: Numeric) -> Word {
        let ty = self.editor.numeric(numeric);
        if numeric.scalar != Scalar::Bool {
            self.relaxable.insert(ty);
        }
        ty
    }

    pub(super) fn ty(&mut self, ty: Type<'a>) -> Word {
        self.type_with_format(ty, 0)
    }

    /// An image's type includes its format.
    pub(super) fn type_with_format(&mut self, ty: Type<'a>, format: u8) -> Word {
        match ty {
            Type::Void => self.editor.void(),
            Type::Numeric(numeric) => self.numeric(numeric),
            Type::Counter | Type::Subroutine(_) => self.numeric(Numeric::UINT),
            Type::Image(texture) => self.image_type(texture, false, format),
            Type::Sampler(texture) => {
                let image = self.image_type(texture, true, 0);
                self.editor.intern(Op::TypeSampledImage, None, ids(&[image]))
            }
            Type::Array(array) => {
                let element = self.type_with_format(array.element, format);
                self.editor.array(element, Some(array.count().max(1)))
            }
            Type::Struct(structure) => {
                if let Some(&known) = self.structures.get(&std::ptr::from_ref(structure)) {
                    return known;
                }
                let members: Vec<_> = structure.members.iter().map(|member| self.ty(member.ty)).collect();
                let id = self.editor.distinct_type(Op::TypeStruct, &members);
                self.structures.insert(structure, id);
                id
            }
        }
    }

    pub(super) fn image_type(&mut self, texture: Texture, is_sampled: bool, format: u8) -> Word {
        let (Texture { shape, arrayed, shadow, multisampled, .. }, format) = (texture, Format::numbered(format));
        let dim = match shape {
            TextureShape::Line => Dim::Dim1D,
            TextureShape::Plane | TextureShape::External => Dim::Dim2D,
            TextureShape::Volume => Dim::Dim3D,
            TextureShape::Cube => Dim::DimCube,
            TextureShape::Rectangle => Dim::DimRect,
            TextureShape::Buffer => Dim::DimBuffer,
        };
        let either = |sampled, stored| if is_sampled { sampled } else { stored };
        let needs = [
            (dim == Dim::DimBuffer, either(Capability::SampledBuffer, Capability::ImageBuffer)),
            (dim == Dim::DimCube && arrayed, either(Capability::SampledCubeArray, Capability::ImageCubeArray)),
            (multisampled && !is_sampled, Capability::StorageImageMultisample),
            (multisampled && !is_sampled && arrayed, Capability::ImageMSArray),
            (format.is_some_and(Format::is_extended), Capability::StorageImageExtendedFormats),
        ];
        needs.into_iter().filter(|need| need.0).for_each(|need| self.editor.require(need.1));
        let mut operands = vec![Operand::IdRef(self.numeric(Numeric::vector(texture.scalar, 1))), dim.into()];
        operands.extend(
            [shadow.into(), arrayed.into(), multisampled.into(), 2 - u32::from(is_sampled)].map(Operand::LiteralBit32),
        );
        operands.push(format.map_or(ImageFormat::Unknown, |format| format.spirv).into());
        self.editor.intern(Op::TypeImage, None, operands)
    }

    /// The type of a uniform or storage block, or of an array of them.
    pub(super) fn block_type(&mut self, block: &Field, kind: Decoration) -> Word {
        let structure = self.laid_out(block, &[], Rules::of_block(block));
        self.editor.decorate(structure, kind, None);
        for (index, member) in (0..).zip(block.members()) {
            let memory = member.qualifiers.within(block.qualifiers).memory;
            for (_, decoration) in MEMORY_DECORATIONS.into_iter().enumerate().filter(|(bit, _)| memory >> bit & 1 != 0)
            {
                self.editor.decorate_member(structure, index, decoration, None);
            }
        }
        block.dimensions.iter().rev().fold(structure, |element, &length| self.editor.array(element, Some(length)))
    }

    fn laid_out(&mut self, field: &Field, dimensions: &[u32], rules: Rules) -> Word {
        if let [length, inner @ ..] = dimensions {
            let mut parts = vec![self.laid_out(field, inner, rules)];
            parts.extend((*length > 0).then(|| self.editor.uint(*length)));
            let array =
                self.editor.distinct_type(if *length > 0 { Op::TypeArray } else { Op::TypeRuntimeArray }, &parts);
            self.editor.decorate_with(array, Decoration::ArrayStride, rules.stride(field, dimensions));
            return array;
        }
        if let Element::Basic(basic) = field.element {
            return self.numeric(stored(basic.numeric().expect("a block holds nothing opaque")));
        }
        let members: Vec<_> =
            field.members().iter().map(|member| self.laid_out(member, &member.dimensions, rules.of(member))).collect();
        let structure = self.editor.distinct_type(Op::TypeStruct, &members);
        for ((index, member), offset) in (0..).zip(field.members()).zip(rules.members(field).2) {
            self.editor.decorate_member(structure, index, Decoration::Offset, Some(offset as u32));
            let rules = rules.of(member);
            if let Some(stride) = rules.matrix_stride(member) {
                let order = if rules.row_major { Decoration::RowMajor } else { Decoration::ColMajor };
                self.editor.decorate_member(structure, index, order, None);
                self.editor.decorate_member(structure, index, Decoration::MatrixStride, Some(stride));
            }
        }
        structure
    }

    pub(super) fn scalar(&mut self, value: Value) -> Word {
        let numeric = Numeric::vector(value.scalar(), 1);
        let (op, operands) = match value {
            Value::Bool(truth) => (if truth { Op::ConstantTrue } else { Op::ConstantFalse }, Vec::new()),
            Value::Double(number) => (Op::Constant, vec![Operand::LiteralBit64(number.to_bits())]),
            other => (Op::Constant, vec![Operand::LiteralBit32(other.bits())]),
        };
        let ty = self.numeric(numeric);
        let id = self.editor.intern(op, Some(ty), operands);
        self.known.insert(id, value);
        id
    }

    pub(super) fn constant(&mut self, ty: Type<'a>, values: &[Value]) -> Result<Word> {
        if let (Type::Numeric(_), &[value]) = (ty, values) {
            return Ok(self.scalar(value));
        }
        let key = (self.ty(ty), values.as_ptr());
        if let Some(&id) = self.constants.get(&key) {
            return Ok(id);
        }
        check_part_count(ty)?;
        self.check_size()?;
        let mut rest = values;
        let mut part = |ty: Type<'a>| self.constant(ty, rest.split_off(..ty.components() as usize).unwrap_or_default());
        let parts = (0..ty.part_count()).map(|index| part(ty.part(index))).collect::<Result<Vec<_>>>()?;
        let id = self.editor.intern(Op::ConstantComposite, Some(key.0), ids(&parts));
        self.constants.insert(key, id);
        Ok(id)
    }

    pub(super) fn null(&mut self, ty: Type<'a>) -> Word {
        let ty = self.ty(ty);
        self.editor.intern(Op::ConstantNull, Some(ty), Vec::new())
    }
}

pub fn check_part_count(ty: Type) -> Result {
    ensure!(ty.part_count() <= MAX_OPERANDS, "a '{ty}' is too long to be made or copied whole");
    Ok(())
}
