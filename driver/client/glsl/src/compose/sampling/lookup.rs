//! An image instruction, taken apart.

use std::cell::RefCell;

use rspirv::dr::Instruction;
use rspirv::spirv::{ImageOperands, Op};

use super::value::Value;
use crate::editor::{Editor, Operands, operands_of};
use crate::{Numeric, Scalar, Texture, TextureShape};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Sample,
    /// Of this component.
    Gather(usize),
    Fetch,
    QueryLod,
}

/// Where the level of detail comes from.
#[derive(Clone, Copy)]
pub enum Detail<'a> {
    Implicit { bias: Option<Value<'a>> },
    Explicit(Value<'a>),
    Gradients([Value<'a>; 2]),
}

pub struct Lookup<'a> {
    pub kind: Kind,
    /// Divided already, if the lookup is projective. A fetch has floats too.
    pub position: Vec<Value<'a>>,
    pub layer: Option<Value<'a>>,
    pub reference: Option<Value<'a>>,
    pub detail: Detail<'a>,
    /// In texels, by axis: none, one, or one for each texel that is gathered.
    pub offsets: Vec<Vec<Value<'a>>>,
}

impl<'a> Lookup<'a> {
    /// None for an instruction that reads no texel and asks for no level of detail.
    pub fn new(editor: &'a RefCell<Editor>, instruction: &Instruction, texture: Texture) -> Option<Self> {
        use Op::*;
        let kind = match instruction.op() {
            ImageGather => Kind::Gather(editor.borrow().constant_value(instruction.id(2)).unwrap_or(0) as usize % 4),
            ImageDrefGather => Kind::Gather(0),
            ImageFetch => Kind::Fetch,
            ImageQueryLod => Kind::QueryLod,
            ImageSampleImplicitLod | ImageSampleExplicitLod => Kind::Sample,
            ImageSampleDrefImplicitLod | ImageSampleDrefExplicitLod => Kind::Sample,
            op if is_projective(op) => Kind::Sample,
            _ => return None,
        };
        let axes = if matches!(texture.shape, TextureShape::Volume | TextureShape::Cube) { 3 } else { 2 };
        let operand =
            |index, scalar, rows| Value { editor, id: instruction.id(index), ty: Numeric::vector(scalar, rows) };
        let optional = |bit| operands_of(instruction, bit).next();
        // A fetch has integers where the others have floats.
        let scalar = if kind == Kind::Fetch { Scalar::Int } else { Scalar::Float };
        let float = |value: Value<'a>| if kind == Kind::Fetch { value.to_float() } else { value };

        let coordinate = |index| float(operand(1, scalar, 4).at(index));
        let divisor = is_projective(instruction.op()).then(|| coordinate(axes));
        let divided = |value| divisor.map_or(value, |divisor| value / divisor);
        let detail = match (optional(ImageOperands::LOD), optional(ImageOperands::GRAD)) {
            (Some(level), _) => Detail::Explicit(float(operand(level, scalar, 1))),
            (_, Some(first)) => Detail::Gradients([first, first + 1].map(|at| operand(at, Scalar::Float, axes as u8))),
            _ => Detail::Implicit { bias: optional(ImageOperands::BIAS).map(|at| operand(at, Scalar::Float, 1)) },
        };
        let offset = |at: usize, element: Option<u32>| {
            let component = |axis: u32| {
                let indices: Vec<_> = element.into_iter().chain([axis]).collect();
                let id = editor.borrow_mut().component(Scalar::Int, instruction.id(at), &indices);
                Value { editor, id, ty: Numeric::INT }.to_float()
            };
            (0..axes as u32).map(component).collect()
        };
        let one_offset = optional(ImageOperands::CONST_OFFSET).or(optional(ImageOperands::OFFSET));
        let offsets = match optional(ImageOperands::CONST_OFFSETS) {
            Some(at) => (0..4).map(|element| offset(at, Some(element))).collect(),
            None => one_offset.map(|at| offset(at, None)).into_iter().collect(),
        };
        Some(Self {
            kind,
            position: (0..axes).map(|axis| divided(coordinate(axis))).collect(),
            layer: (texture.arrayed && kind != Kind::QueryLod).then(|| coordinate(axes)),
            reference: (texture.shadow && kind != Kind::QueryLod).then(|| divided(operand(2, Scalar::Float, 1))),
            detail,
            offsets,
        })
    }
}

fn is_projective(op: Op) -> bool {
    matches!(
        op,
        Op::ImageSampleProjImplicitLod
            | Op::ImageSampleProjExplicitLod
            | Op::ImageSampleProjDrefImplicitLod
            | Op::ImageSampleProjDrefExplicitLod
    )
}
