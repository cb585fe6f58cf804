//! The built-in functions that take an image. Their signatures follow from its type.

use rspirv::spirv::Op;

use super::Operation::{self, Atomic, Image};
use super::textures::{size_type, vector};
use super::{Form, Overload};
use crate::front::features::Feature::{self, *};
use crate::front::features::Language;
use crate::front::typed::Type;
use crate::{Basic, Scalar, Texture, TextureShape};

const FUNCTIONS: &[(&str, Feature, Operation)] = &[
    ("imageSize", ImageSize, Image(Op::ImageQuerySize)),
    ("imageSamples", SampleCounts, Image(Op::ImageQuerySamples)),
    ("imageLoad", Images, Image(Op::ImageRead)),
    ("imageStore", Images, Image(Op::ImageWrite)),
    ("imageAtomicAdd", ImageAtomics, Atomic(Op::AtomicIAdd)),
    ("imageAtomicMin", ImageAtomics, Atomic(Op::AtomicSMin)),
    ("imageAtomicMax", ImageAtomics, Atomic(Op::AtomicSMax)),
    ("imageAtomicAnd", ImageAtomics, Atomic(Op::AtomicAnd)),
    ("imageAtomicOr", ImageAtomics, Atomic(Op::AtomicOr)),
    ("imageAtomicXor", ImageAtomics, Atomic(Op::AtomicXor)),
    ("imageAtomicExchange", ImageAtomics, Atomic(Op::AtomicExchange)),
    ("imageAtomicCompSwap", ImageAtomics, Atomic(Op::AtomicCompareExchange)),
];

fn find(name: &str, language: &Language) -> Option<Operation> {
    FUNCTIONS.iter().find(|row| row.0 == name && language.has(row.1)).map(|row| row.2)
}

pub fn exists(name: &str, language: &Language) -> bool {
    find(name, language).is_some()
}

pub fn overloads(name: &str, image: Texture, language: &Language) -> Vec<Overload> {
    find(name, language).and_then(|operation| overload(operation, image, language)).into_iter().collect()
}

fn overload(operation: Operation, image: Texture, language: &Language) -> Option<Overload> {
    // The faces of cubes are counted as layers.
    let axes = if image.shape == TextureShape::Cube { 3 } else { image.axes() + u8::from(image.arrayed) };
    let mut parameters = vec![Form::One(Basic::Image(image)), vector(Scalar::Int, axes)];
    parameters.extend(image.multisampled.then(|| vector(Scalar::Int, 1)));
    let result = match operation {
        Image(Op::ImageQuerySamples) if !image.multisampled => return None,
        Image(query @ (Op::ImageQuerySize | Op::ImageQuerySamples)) => {
            parameters.truncate(1);
            if query == Op::ImageQuerySize { size_type(image) } else { Type::INT }
        }
        Image(Op::ImageRead) => Type::vector(image.scalar, 4),
        Atomic(op) => {
            let takes_floats = op == Op::AtomicExchange && language.has(FloatImageExchange);
            if image.scalar == Scalar::Float && !takes_floats {
                return None;
            }
            parameters.extend(vec![vector(image.scalar, 1); 1 + usize::from(op == Op::AtomicCompareExchange)]);
            Type::vector(image.scalar, 1)
        }
        _ => {
            parameters.push(vector(image.scalar, 4));
            Type::Void
        }
    };
    Some(Overload::new(result, parameters, operation))
}
