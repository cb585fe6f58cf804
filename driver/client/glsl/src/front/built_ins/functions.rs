//! The built-in functions that take no sampler or image.

use rspirv::spirv::{GlslStd450Op as Std, MemorySemantics as Memory, Op, Scope};

use super::Operation::{self, *};
use super::{Overload, signature};
use crate::Scalar::{self, Bool, Double, Float, Int, Uint};
use crate::Stage;
use crate::front::features::Feature::{self, *};
use crate::front::features::Language;
use crate::front::typed::Binary;

/// A name, the kinds of number that it takes, its [signatures](signature), features of which it needs one, and what it
/// does.
type Row = (&'static str, &'static [Scalar], &'static str, &'static [Feature], Operation);

const FLOAT: &[Scalar] = &[Float];
const REAL: &[Scalar] = &[Float, Double];
const INTEGER: &[Scalar] = &[Int, Uint];
const NUMBER: &[Scalar] = &[Float, Double, Int, Uint];
const ANY: &[Scalar] = &[Float, Double, Int, Uint, Bool];
/// For signatures that name all their types.
const FIXED: &[Scalar] = &[Float];

const ALWAYS: &[Feature] = &[Always];
/// Drivers have some functions of integers before GLSL 1.30, and shaders use them.
const EARLY: &[Feature] = &[Desktop, Glsl130];

const BUFFERS: Memory = Memory::UNIFORM_MEMORY;
const ALL_MEMORY: Memory = BUFFERS.union(Memory::IMAGE_MEMORY).union(Memory::WORKGROUP_MEMORY);

#[rustfmt::skip]
const EVERY_STAGE: &[Row] = &[
    ("radians", FLOAT, "T: T", ALWAYS, Library(Std::Radians)),
    ("degrees", FLOAT, "T: T", ALWAYS, Library(Std::Degrees)),
    ("sin", FLOAT, "T: T", ALWAYS, Library(Std::Sin)),
    ("cos", FLOAT, "T: T", ALWAYS, Library(Std::Cos)),
    ("tan", FLOAT, "T: T", ALWAYS, Library(Std::Tan)),
    ("asin", FLOAT, "T: T", ALWAYS, Library(Std::Asin)),
    ("acos", FLOAT, "T: T", ALWAYS, Library(Std::Acos)),
    ("atan", FLOAT, "T: T", ALWAYS, Library(Std::Atan)),
    ("atan", FLOAT, "T: T T", ALWAYS, Library(Std::Atan2)),
    ("sinh", FLOAT, "T: T", &[Glsl130], Library(Std::Sinh)),
    ("cosh", FLOAT, "T: T", &[Glsl130], Library(Std::Cosh)),
    ("tanh", FLOAT, "T: T", &[Glsl130], Library(Std::Tanh)),
    ("asinh", FLOAT, "T: T", &[Glsl130], Library(Std::Asinh)),
    ("acosh", FLOAT, "T: T", &[Glsl130], Library(Std::Acosh)),
    ("atanh", FLOAT, "T: T", &[Glsl130], Library(Std::Atanh)),

    ("pow", FLOAT, "T: T T", ALWAYS, Library(Std::Pow)),
    ("exp", FLOAT, "T: T", ALWAYS, Library(Std::Exp)),
    ("log", FLOAT, "T: T", ALWAYS, Library(Std::Log)),
    ("exp2", FLOAT, "T: T", ALWAYS, Library(Std::Exp2)),
    ("log2", FLOAT, "T: T", ALWAYS, Library(Std::Log2)),
    ("sqrt", REAL, "T: T", ALWAYS, Library(Std::Sqrt)),
    ("inversesqrt", REAL, "T: T", ALWAYS, Library(Std::InverseSqrt)),

    ("abs", REAL, "T: T", ALWAYS, Library(Std::FAbs)),
    ("abs", &[Int], "T: T", EARLY, Library(Std::FAbs)),
    ("sign", REAL, "T: T", ALWAYS, Library(Std::FSign)),
    ("sign", &[Int], "T: T", EARLY, Library(Std::FSign)),
    ("floor", REAL, "T: T", ALWAYS, Library(Std::Floor)),
    ("ceil", REAL, "T: T", ALWAYS, Library(Std::Ceil)),
    ("fract", REAL, "T: T", ALWAYS, Library(Std::Fract)),
    ("trunc", REAL, "T: T", &[Glsl130], Library(Std::Trunc)),
    ("truncate", FLOAT, "T: T", &[GpuShader4], Library(Std::Trunc)),
    ("round", REAL, "T: T", &[Integers], Library(Std::Round)),
    ("roundEven", REAL, "T: T", &[Glsl130], Library(Std::RoundEven)),
    ("mod", REAL, "T: T T, T: T t", ALWAYS, Core(Op::FMod)),
    ("modf", REAL, "T: T >T", &[Glsl130], Split(Std::ModfStruct)),
    ("min", REAL, "T: T T, T: T t", ALWAYS, Library(Std::FMin)),
    ("min", INTEGER, "T: T T, T: T t", EARLY, Library(Std::FMin)),
    ("max", REAL, "T: T T, T: T t", ALWAYS, Library(Std::FMax)),
    ("max", INTEGER, "T: T T, T: T t", EARLY, Library(Std::FMax)),
    ("clamp", REAL, "T: T T T, T: T t t", ALWAYS, Library(Std::FClamp)),
    ("clamp", INTEGER, "T: T T T, T: T t t", EARLY, Library(Std::FClamp)),
    ("mix", REAL, "T: T T T, T: T T t", ALWAYS, Library(Std::FMix)),
    ("mix", REAL, "T: T T B", &[Glsl130], Select),
    ("mix", &[Int, Uint, Bool], "T: T T B", &[IntegerMix], Select),
    ("step", REAL, "T: T T, T: t T", ALWAYS, Library(Std::Step)),
    ("smoothstep", REAL, "T: T T T, T: t t T", ALWAYS, Library(Std::SmoothStep)),
    ("isnan", REAL, "B: T", &[Glsl130], Core(Op::IsNan)),
    ("isinf", REAL, "B: T", &[Glsl130], Core(Op::IsInf)),
    ("floatBitsToInt", FLOAT, "I: T", &[BitCasts], Core(Op::Bitcast)),
    ("floatBitsToUint", FLOAT, "U: T", &[BitCasts], Core(Op::Bitcast)),
    ("intBitsToFloat", &[Int], "F: T", &[BitCasts], Core(Op::Bitcast)),
    ("uintBitsToFloat", &[Uint], "F: T", &[BitCasts], Core(Op::Bitcast)),
    ("fma", FLOAT, "T: T T T", &[FusedMultiplyAdd], Library(Std::Fma)),
    ("fma", &[Double], "T: T T T", ALWAYS, Library(Std::Fma)),
    ("frexp", FLOAT, "T: T >I", &[BitFunctions], Split(Std::FrexpStruct)),
    ("frexp", &[Double], "T: T >I", ALWAYS, Split(Std::FrexpStruct)),
    ("ldexp", FLOAT, "T: T I", &[BitFunctions], Library(Std::Ldexp)),
    ("ldexp", &[Double], "T: T I", ALWAYS, Library(Std::Ldexp)),

    ("packUnorm2x16", FIXED, "uint: vec2", &[PackUnorm2x16], Library(Std::PackUnorm2x16)),
    ("packSnorm2x16", FIXED, "uint: vec2", &[Pack2x16], Library(Std::PackSnorm2x16)),
    ("packHalf2x16", FIXED, "uint: vec2", &[Pack2x16], Library(Std::PackHalf2x16)),
    ("packUnorm4x8", FIXED, "uint: vec4", &[Pack4x8], Library(Std::PackUnorm4x8)),
    ("packSnorm4x8", FIXED, "uint: vec4", &[Pack4x8], Library(Std::PackSnorm4x8)),
    ("packDouble2x32", FIXED, "double: uvec2", &[Doubles], Library(Std::PackDouble2x32)),
    ("unpackUnorm2x16", FIXED, "vec2: uint", &[PackUnorm2x16], Library(Std::UnpackUnorm2x16)),
    ("unpackSnorm2x16", FIXED, "vec2: uint", &[Pack2x16], Library(Std::UnpackSnorm2x16)),
    ("unpackHalf2x16", FIXED, "vec2: uint", &[Pack2x16], Library(Std::UnpackHalf2x16)),
    ("unpackUnorm4x8", FIXED, "vec4: uint", &[Pack4x8], Library(Std::UnpackUnorm4x8)),
    ("unpackSnorm4x8", FIXED, "vec4: uint", &[Pack4x8], Library(Std::UnpackSnorm4x8)),
    ("unpackDouble2x32", FIXED, "uvec2: double", &[Doubles], Library(Std::UnpackDouble2x32)),

    ("length", REAL, "t: T", ALWAYS, Library(Std::Length)),
    ("distance", REAL, "t: T T", ALWAYS, Library(Std::Distance)),
    ("dot", REAL, "t: T T", ALWAYS, Core(Op::Dot)),
    ("cross", FLOAT, "vec3: vec3 vec3", ALWAYS, Library(Std::Cross)),
    ("cross", &[Double], "dvec3: dvec3 dvec3", ALWAYS, Library(Std::Cross)),
    ("normalize", REAL, "T: T", ALWAYS, Library(Std::Normalize)),
    ("faceforward", REAL, "T: T T T", ALWAYS, Library(Std::FaceForward)),
    ("reflect", REAL, "T: T T", ALWAYS, Library(Std::Reflect)),
    ("refract", REAL, "T: T T t", ALWAYS, Library(Std::Refract)),

    ("matrixCompMult", REAL, "M: M M", ALWAYS, ComponentProduct),
    ("outerProduct", REAL, "M: C R", &[Glsl120], Core(Op::OuterProduct)),
    ("transpose", REAL, "W: M", &[Glsl120], Core(Op::Transpose)),
    ("determinant", REAL, "t: S", &[Glsl150], Library(Std::Determinant)),
    ("inverse", REAL, "S: S", &[Glsl140], Library(Std::MatrixInverse)),

    ("lessThan", NUMBER, "B: V V", ALWAYS, Compare(Binary::Less)),
    ("lessThanEqual", NUMBER, "B: V V", ALWAYS, Compare(Binary::LessOrEqual)),
    ("greaterThan", NUMBER, "B: V V", ALWAYS, Compare(Binary::Greater)),
    ("greaterThanEqual", NUMBER, "B: V V", ALWAYS, Compare(Binary::GreaterOrEqual)),
    ("equal", ANY, "B: V V", ALWAYS, Compare(Binary::Equal)),
    ("notEqual", ANY, "B: V V", ALWAYS, Compare(Binary::NotEqual)),
    ("any", &[Bool], "t: V", ALWAYS, Core(Op::Any)),
    ("all", &[Bool], "t: V", ALWAYS, Core(Op::All)),
    ("not", &[Bool], "V: V", ALWAYS, Core(Op::LogicalNot)),

    ("uaddCarry", &[Uint], "T: T T >T", &[BitFunctions], Extended(Op::IAddCarry)),
    ("usubBorrow", &[Uint], "T: T T >T", &[BitFunctions], Extended(Op::ISubBorrow)),
    ("umulExtended", &[Uint], "void: T T >T >T", &[BitFunctions], Extended(Op::UMulExtended)),
    ("imulExtended", &[Int], "void: T T >T >T", &[BitFunctions], Extended(Op::SMulExtended)),
    ("bitfieldExtract", INTEGER, "T: T int int", &[BitFunctions], Core(Op::BitFieldSExtract)),
    ("bitfieldInsert", INTEGER, "T: T T int int", &[BitFunctions], Core(Op::BitFieldInsert)),
    ("bitfieldReverse", INTEGER, "T: T", &[BitFunctions], Core(Op::BitReverse)),
    ("bitCount", INTEGER, "I: T", &[BitFunctions], Core(Op::BitCount)),
    ("findLSB", INTEGER, "I: T", &[BitFunctions], Library(Std::FindILsb)),
    ("findMSB", INTEGER, "I: T", &[BitFunctions], Library(Std::FindSMsb)),

    ("atomicCounter", FIXED, "uint: atomic_uint", &[Counters], Atomic(Op::AtomicLoad)),
    ("atomicCounterIncrement", FIXED, "uint: atomic_uint", &[Counters], Atomic(Op::AtomicIIncrement)),
    ("atomicCounterDecrement", FIXED, "uint: atomic_uint", &[Counters], Atomic(Op::AtomicIDecrement)),
    ("atomicCounterAdd", FIXED, COUNT, &[CounterOperations], Atomic(Op::AtomicIAdd)),
    ("atomicCounterSubtract", FIXED, COUNT, &[CounterOperations], Atomic(Op::AtomicISub)),
    ("atomicCounterMin", FIXED, COUNT, &[CounterOperations], Atomic(Op::AtomicSMin)),
    ("atomicCounterMax", FIXED, COUNT, &[CounterOperations], Atomic(Op::AtomicSMax)),
    ("atomicCounterAnd", FIXED, COUNT, &[CounterOperations], Atomic(Op::AtomicAnd)),
    ("atomicCounterOr", FIXED, COUNT, &[CounterOperations], Atomic(Op::AtomicOr)),
    ("atomicCounterXor", FIXED, COUNT, &[CounterOperations], Atomic(Op::AtomicXor)),
    ("atomicCounterExchange", FIXED, COUNT, &[CounterOperations], Atomic(Op::AtomicExchange)),
    ("atomicCounterCompSwap", FIXED, COUNT_IF, &[CounterOperations], Atomic(Op::AtomicCompareExchange)),
    ("atomicAdd", INTEGER, "t: &t t", ATOMICS, Atomic(Op::AtomicIAdd)),
    ("atomicMin", INTEGER, "t: &t t", ATOMICS, Atomic(Op::AtomicSMin)),
    ("atomicMax", INTEGER, "t: &t t", ATOMICS, Atomic(Op::AtomicSMax)),
    ("atomicAnd", INTEGER, "t: &t t", ATOMICS, Atomic(Op::AtomicAnd)),
    ("atomicOr", INTEGER, "t: &t t", ATOMICS, Atomic(Op::AtomicOr)),
    ("atomicXor", INTEGER, "t: &t t", ATOMICS, Atomic(Op::AtomicXor)),
    ("atomicExchange", INTEGER, "t: &t t", ATOMICS, Atomic(Op::AtomicExchange)),
    ("atomicCompSwap", INTEGER, "t: &t t t", ATOMICS, Atomic(Op::AtomicCompareExchange)),

    ("memoryBarrier", FIXED, "void:", &[MemoryQualifiers], MemoryBarrier(Scope::Device, ALL_MEMORY)),
    // Counters live in storage blocks.
    ("memoryBarrierAtomicCounter", FIXED, "void:", &[ComputeShaders], MemoryBarrier(Scope::Device, BUFFERS)),
    ("memoryBarrierBuffer", FIXED, "void:", &[ComputeShaders], MemoryBarrier(Scope::Device, BUFFERS)),
    ("memoryBarrierImage", FIXED, "void:", &[ComputeShaders], MemoryBarrier(Scope::Device, Memory::IMAGE_MEMORY)),

    ("noise1", FLOAT, "float: T", &[Desktop], Noise),
    ("noise2", FLOAT, "vec2: T", &[Desktop], Noise),
    ("noise3", FLOAT, "vec3: T", &[Desktop], Noise),
    ("noise4", FLOAT, "vec4: T", &[Desktop], Noise),
    ("anyInvocation", FIXED, "bool: bool", &[Votes], Vote { on_equality: false }),
    ("allInvocations", FIXED, "bool: bool", &[Votes], Vote { on_equality: false }),
    ("allInvocationsEqual", FIXED, "bool: bool", &[Votes], Vote { on_equality: true }),
];

const COUNT: &str = "uint: atomic_uint uint";
const COUNT_IF: &str = "uint: atomic_uint uint uint";
const ATOMICS: &[Feature] = &[StorageBlocks, ComputeShaders];

/// Features whose functions an extension has under names with a suffix.
const SUFFIXED: [(Feature, &str, Feature); 3] =
    [(CounterOperations, "ARB", CounterOperationsArb), (Votes, "ARB", VotesArb), (Votes, "EXT", VotesExt)];

const VERTEX: &[Row] = &[("ftransform", FIXED, "vec4:", &[Compatibility], FixedTransform)];

const TESS_CONTROL: &[Row] = &[("barrier", FIXED, "void:", ALWAYS, Barrier)];

const GEOMETRY: &[Row] = &[
    ("EmitVertex", FIXED, "void:", &[GeometryShaders, Desktop], Emit(Op::EmitVertex)),
    ("EndPrimitive", FIXED, "void:", &[GeometryShaders, Desktop], Emit(Op::EndPrimitive)),
    ("EmitStreamVertex", FIXED, "void: int", &[Streams], Emit(Op::EmitVertex)),
    ("EndStreamPrimitive", FIXED, "void: int", &[Streams], Emit(Op::EndPrimitive)),
];

const FRAGMENT: &[Row] = &[
    ("dFdx", FLOAT, "T: T", &[Derivatives], Core(Op::DPdx)),
    ("dFdy", FLOAT, "T: T", &[Derivatives], Core(Op::DPdy)),
    ("fwidth", FLOAT, "T: T", &[Derivatives], Core(Op::Fwidth)),
    ("dFdxFine", FLOAT, "T: T", &[DerivativeControl], Core(Op::DPdxFine)),
    ("dFdyFine", FLOAT, "T: T", &[DerivativeControl], Core(Op::DPdyFine)),
    ("fwidthFine", FLOAT, "T: T", &[DerivativeControl], Core(Op::FwidthFine)),
    ("dFdxCoarse", FLOAT, "T: T", &[DerivativeControl], Core(Op::DPdxCoarse)),
    ("dFdyCoarse", FLOAT, "T: T", &[DerivativeControl], Core(Op::DPdyCoarse)),
    ("fwidthCoarse", FLOAT, "T: T", &[DerivativeControl], Core(Op::FwidthCoarse)),
    ("interpolateAtCentroid", FLOAT, "T: T", &[SampleInterpolation], Interpolate(Std::InterpolateAtCentroid)),
    ("interpolateAtSample", FLOAT, "T: T int", &[SampleInterpolation], Interpolate(Std::InterpolateAtSample)),
    ("interpolateAtOffset", FLOAT, "T: T vec2", &[SampleInterpolation], Interpolate(Std::InterpolateAtOffset)),
];

const COMPUTE: &[Row] = &[
    ("barrier", FIXED, "void:", ALWAYS, Barrier),
    ("groupMemoryBarrier", FIXED, "void:", ALWAYS, MemoryBarrier(Scope::Workgroup, ALL_MEMORY)),
    ("memoryBarrierShared", FIXED, "void:", ALWAYS, MemoryBarrier(Scope::Device, Memory::WORKGROUP_MEMORY)),
];

/// Indexed by stage.
const ONE_STAGE: [&[Row]; 6] = [VERTEX, TESS_CONTROL, &[], GEOMETRY, FRAGMENT, COMPUTE];

pub fn overloads(name: &str, language: &Language, stage: Stage) -> Vec<Overload> {
    let stem = SUFFIXED.iter().find_map(|row| name.strip_suffix(row.1));
    let is_offered = |features: &[Feature]| match stem {
        Some(_) => SUFFIXED
            .iter()
            .any(|&(core, suffix, suffixed)| features == [core] && name.ends_with(suffix) && language.has(suffixed)),
        None => language.has_any(features),
    };
    let exists = |scalar: &&Scalar| match scalar {
        Uint => language.has(Integers),
        Double => language.has(Doubles),
        _ => true,
    };
    let rows = EVERY_STAGE.iter().chain(ONE_STAGE[stage as usize]);
    let mut overloads = Vec::new();
    for &(_, scalars, signatures, _, operation) in rows.filter(|row| row.0 == stem.unwrap_or(name) && is_offered(row.3))
    {
        for &scalar in scalars.iter().filter(exists) {
            signatures
                .split(", ")
                .for_each(|signature| signature::expand(signature, scalar, operation, &mut overloads));
        }
    }
    overloads
}
