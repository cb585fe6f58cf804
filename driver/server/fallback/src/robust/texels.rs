//! A fetch or a load of a texel that does not exist reads the first one instead, and gives zero.

use super::code::Code;
use mgpipe_backend::Robustness;
use rspirv::{
    dr::{Instruction, Operand},
    spirv::{Capability, Dim, ImageOperands, Op, Word},
};
use std::collections::HashMap;

const CUBE_FACES: u32 = 6;

pub(super) struct Texels {
    robustness: Robustness,
    /// For each pointer to a texel, whether that exists.
    pointers: HashMap<Word, Word>,
}

/// A texel, as an instruction names it.
#[derive(Clone, Copy)]
struct Address {
    image: Word,
    coordinates: Word,
    level: Option<Word>,
    offset: Option<Word>,
    sample: Option<Word>,
}

/// What an image's type says.
struct Shape {
    dimension: Dim,
    is_array: bool,
    is_multisampled: bool,
    is_sampled: bool,
}

impl Shape {
    fn of(code: &Code, ty: Word) -> Self {
        let operands = &code.declaration(ty).operands;
        let [is_array, is_multisampled, is_sampled] = [3, 4, 5].map(|at| operands[at] == Operand::LiteralBit32(1));
        Self { dimension: operands[1].unwrap_dim(), is_array, is_multisampled, is_sampled }
    }

    fn has_levels(&self) -> bool {
        self.is_sampled && !self.is_multisampled && self.dimension != Dim::DimBuffer
    }

    /// What a device needs in order to bound its coordinates.
    fn robustness(&self) -> Robustness {
        match self.dimension {
            Dim::DimBuffer if self.is_sampled => Robustness::BUFFER_TEXELS,
            _ if self.is_sampled => Robustness::TEXELS,
            Dim::DimBuffer => Robustness::IMAGES | Robustness::BUFFER_TEXELS,
            _ => Robustness::IMAGES,
        }
    }
}

impl Texels {
    pub fn new(robustness: Robustness) -> Self {
        Self { robustness, pointers: HashMap::new() }
    }

    pub fn bound(&mut self, code: &mut Code, instruction: &mut Instruction) {
        let (Some(result), Some(&Operand::IdRef(first))) = (instruction.result_id, instruction.operands.first()) else {
            return;
        };
        let exists = match instruction.class.opcode {
            Op::ImageFetch | Op::ImageRead => self.bound_read(code, &mut instruction.operands),
            Op::ImageTexelPointer => {
                let exists = self.check_pointer(code, &instruction.operands);
                return self.pointers.extend(exists.map(|exists| (result, exists)));
            }
            Op::CopyObject => return self.pointers.extend(self.pointers.get(&first).map(|&exists| (result, exists))),
            // Only an atomic operation takes such a pointer.
            _ => self.pointers.get(&first).copied(),
        };
        if let Some((exists, ty)) = exists.zip(instruction.result_type) {
            let value = code.emit_with(instruction.class.opcode, ty, std::mem::take(&mut instruction.operands));
            let operands = zero_unless(code, exists, value).map(Operand::IdRef).into();
            *instruction = Instruction::new(Op::Select, Some(ty), Some(result), operands);
        }
    }

    /// Makes the operands name a texel that exists, and gives whether they did, unless the device sees to it.
    fn bound_read(&self, code: &mut Code, operands: &mut Vec<Operand>) -> Option<Word> {
        let mask = operands.get(2).map_or(ImageOperands::NONE, Operand::unwrap_image_operands);
        // These follow in the order of their bits, and no others go with a read.
        let mut values = operands.iter().filter_map(Operand::id_ref_any);
        let (image, coordinates) = (values.next()?, values.next()?);
        let [level, offset, sample] =
            [ImageOperands::LOD, ImageOperands::CONST_OFFSET | ImageOperands::OFFSET, ImageOperands::SAMPLE]
                .map(|bits| mask.intersects(bits).then(|| values.next()).flatten());
        let shape = Shape::of(code, code.type_of(image));
        let is_first_level = level.is_none_or(|level| code.value_of(level) == Some(0));
        let needed = shape.robustness() | if is_first_level { Robustness::empty() } else { Robustness::LEVELS };
        if self.robustness.contains(needed) {
            return None;
        }
        let (address, exists) = check(code, &shape, Address { image, coordinates, level, offset, sample });
        let mut mask = ImageOperands::NONE;
        mask.set(ImageOperands::LOD, address.level.is_some());
        mask.set(ImageOperands::SAMPLE, address.sample.is_some());
        *operands = vec![Operand::IdRef(image), Operand::IdRef(address.coordinates)];
        operands.extend((!mask.is_empty()).then_some(Operand::ImageOperands(mask)));
        operands.extend([address.level, address.sample].into_iter().flatten().map(Operand::IdRef));
        Some(exists)
    }

    /// The pointer stays as it is: a write outside an image has no effect, and one to its first texel would.
    fn check_pointer(&self, code: &mut Code, operands: &[Operand]) -> Option<Word> {
        let [variable, coordinates, sample] = [0, 1, 2].map(|at| operands[at].unwrap_id_ref());
        let (_, ty) = code.pointee(variable);
        let shape = Shape::of(code, ty);
        (!self.robustness.contains(shape.robustness())).then(|| {
            let image = code.emit(Op::Load, ty, &[variable]);
            check(code, &shape, Address { image, coordinates, level: None, offset: None, sample: Some(sample) }).1
        })
    }
}

/// Gives the address if its texel exists and otherwise the first texel's, with no offset; and whether it exists.
fn check(code: &mut Code, shape: &Shape, address: Address) -> (Address, Word) {
    code.require(Capability::ImageQuery);
    let (image, signed, truth) = (address.image, code.integer_type(true), code.global(Op::TypeBool, None, Vec::new()));
    let mut tests = Vec::new();
    let mut within = |code: &mut Code, value: Word, query: Op| {
        if code.value_of(value) == Some(0) {
            return value;
        }
        let count = code.emit(query, signed, &[image]);
        let exists = code.emit(Op::ULessThan, truth, &[value, count]);
        tests.push(exists);
        let choice = zero_unless(code, exists, value);
        code.emit(Op::Select, code.type_of(value), &choice)
    };
    let level = shape.has_levels().then(|| {
        let level = address.level.unwrap_or_else(|| code.constant(signed, 0));
        within(code, level, Op::ImageQueryLevels)
    });
    let sample = address.sample.filter(|_| shape.is_multisampled).map(|it| within(code, it, Op::ImageQuerySamples));

    let axes = match shape.dimension {
        Dim::DimBuffer | Dim::Dim1D => 1,
        Dim::Dim3D => 3,
        _ => 2,
    };
    let size_type = code.vector_type(signed, axes + u32::from(shape.is_array));
    let size = match level {
        Some(level) => code.emit(Op::ImageQuerySizeLod, size_type, &[image, level]),
        None => code.emit(Op::ImageQuerySize, size_type, &[image]),
    };
    let mut sides = integers(code, size);
    if shape.dimension == Dim::DimCube {
        let faces = code.constant(signed, CUBE_FACES);
        let cubes = sides.split_off(2).pop();
        sides.push(cubes.map_or(faces, |cubes| code.emit(Op::IMul, signed, &[cubes, faces])));
    }
    let mut places = integers(code, address.coordinates);
    places.truncate(sides.len());
    for (place, step) in places.iter_mut().zip(address.offset.map(|it| integers(code, it)).unwrap_or_default()) {
        *place = code.emit(Op::IAdd, signed, &[*place, step]);
    }
    tests.extend(places.iter().zip(sides).map(|(&place, side)| code.emit(Op::ULessThan, truth, &[place, side])));
    let exists = tests.into_iter().reduce(|all, one| code.emit(Op::LogicalAnd, truth, &[all, one]));
    let exists = exists.expect("an image has an axis");

    let ty = code.vector_type(signed, places.len() as u32);
    let coordinates = if let [only] = places[..] { only } else { code.emit(Op::CompositeConstruct, ty, &places) };
    let choice = zero_unless(code, exists, coordinates);
    (Address { image, coordinates: code.emit(Op::Select, ty, &choice), level, offset: None, sample }, exists)
}

/// The components of a scalar or a vector, as signed integers.
fn integers(code: &mut Code, value: Word) -> Vec<Word> {
    let signed = code.integer_type(true);
    let parts = match code.components(code.type_of(value)) {
        Some((scalar, count)) => (0..count)
            .map(|at| {
                code.emit_with(Op::CompositeExtract, scalar, vec![Operand::IdRef(value), Operand::LiteralBit32(at)])
            })
            .collect(),
        None => vec![value],
    };
    let cast = |part| if code.type_of(part) == signed { part } else { code.emit(Op::Bitcast, signed, &[part]) };
    parts.into_iter().map(cast).collect()
}

/// The operands of an `OpSelect` that gives `value` if `condition` holds, and otherwise zero.
fn zero_unless(code: &mut Code, condition: Word, value: Word) -> [Word; 3] {
    let ty = code.type_of(value);
    let condition = code.components(ty).map_or(condition, |(_, count)| {
        let conditions = code.vector_type(code.type_of(condition), count);
        code.emit(Op::CompositeConstruct, conditions, &vec![condition; count as usize])
    });
    [condition, value, code.global(Op::ConstantNull, Some(ty), Vec::new())]
}
