//! The shaders, which are baked to SPIR-V so that a server needs no GLSL compiler.

use mgpipe_backend::Scalar;
use mgpipe_core::{
    resource::{Target, TextureShape},
    state::Stage,
};
use std::iter;

/// The module of each of [`shader_sources`] in turn, after its length in four little-endian bytes.
pub const BAKED_SHADERS: &[u8] = include_bytes!("../shaders/baked.bin");

/// What a fragment shader reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Source {
    Constant,
    Plane,
    PlaneArray,
    Volume,
    Cube,
    CubeArray,
    Samples,
    SamplesArray,
    /// The planes of a video frame, which have a shader of their own.
    Video,
}

/// What a fragment shader writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Output {
    Color,
    /// The bits of four 32-bit numbers, for the CPU to pack.
    Bits,
    Depth,
    /// Nothing: it discards the fragment unless a bit of the source is set.
    StencilBit,
    StencilExport,
}

/// One fragment shader.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Variant {
    pub source: Source,
    pub scalar: Scalar,
    pub output: Output,
}

impl Source {
    pub fn of(shape: &TextureShape) -> Self {
        match (shape.target, shape.samples) {
            (Target::Plane, 1) => Self::Plane,
            (Target::Plane, _) => Self::Samples,
            (Target::PlaneArray, 1) => Self::PlaneArray,
            (Target::PlaneArray, _) => Self::SamplesArray,
            (Target::Volume, _) => Self::Volume,
            (Target::Cube, _) => Self::Cube,
            (Target::CubeArray, _) => Self::CubeArray,
        }
    }
}

impl Variant {
    pub const VIDEO: Self = Self { source: Source::Video, scalar: Scalar::Float, output: Output::Color };

    fn all() -> impl Iterator<Item = Self> {
        use {Output::*, Scalar::*, Source::*};
        let sources = [Constant, Plane, PlaneArray, Volume, Cube, CubeArray, Samples, SamplesArray];
        let jobs = [
            (Float, Color),
            (Sint, Color),
            (Uint, Color),
            (Float, Bits),
            (Sint, Bits),
            (Float, Depth),
            (Uint, StencilBit),
            (Uint, StencilExport),
        ];
        let variants =
            sources.into_iter().flat_map(move |source| jobs.map(|(scalar, output)| Self { source, scalar, output }));
        variants.chain([Self::VIDEO]).filter(|variant| {
            !matches!(
                (variant.source, variant.output),
                (Constant, Bits | Depth | StencilExport)
                    | (Samples | SamplesArray, Bits)
                    | (Volume, Depth | StencilBit | StencilExport)
            )
        })
    }

    /// The vertex and fragment modules.
    pub fn modules(self) -> Option<[&'static [u8]; 2]> {
        let mut rest = BAKED_SHADERS;
        let mut modules = iter::from_fn(|| {
            let (length, after) = rest.split_first_chunk()?;
            rest = after;
            rest.split_off(..u32::from_le_bytes(*length) as usize)
        });
        Some([modules.next()?, modules.nth(Self::all().position(|variant| variant == self)?)?])
    }
}

/// The GLSL of every baked shader: the vertex shader, then each fragment shader.
pub fn shader_sources() -> impl Iterator<Item = (Stage, String)> {
    let fragments = Variant::all().map(|Variant { source, scalar, output }| {
        if source == Source::Video {
            return (Stage::Fragment, include_str!("../shaders/video.frag").into());
        }
        let defines = format!("#define SOURCE_{source:?}\n#define SCALAR_{scalar:?}\n#define OUTPUT_{output:?}\n");
        (Stage::Fragment, defines + include_str!("../shaders/transfer.frag"))
    });
    let vertex = (Stage::Vertex, include_str!("../shaders/cover.vert").to_owned());
    iter::once(vertex).chain(fragments).map(|(stage, text)| (stage, format!("#version 450\n{text}")))
}
