//! GL's values for the pipe's choices.

use crate::gl::*;
use mgpipe_core::{
    resource::{BufferUsage, Channel, Filter, Target},
    state::*,
};

pub trait ToGl {
    fn gl(self) -> u32;
}

macro_rules! tables {
    ($($choice:ident { $($variant:ident $value:ident),* $(,)? })*) => {$(
        impl ToGl for $choice {
            #[inline]
            fn gl(self) -> u32 {
                match self { $(Self::$variant => $value),* }
            }
        }
    )*};
}

tables! {
    BlendFactor {
        Zero ZERO, One ONE,
        SourceColor SRC_COLOR, OneMinusSourceColor ONE_MINUS_SRC_COLOR,
        TargetColor DST_COLOR, OneMinusTargetColor ONE_MINUS_DST_COLOR,
        SourceAlpha SRC_ALPHA, OneMinusSourceAlpha ONE_MINUS_SRC_ALPHA,
        TargetAlpha DST_ALPHA, OneMinusTargetAlpha ONE_MINUS_DST_ALPHA,
        ConstantColor CONSTANT_COLOR, OneMinusConstantColor ONE_MINUS_CONSTANT_COLOR,
        ConstantAlpha CONSTANT_ALPHA, OneMinusConstantAlpha ONE_MINUS_CONSTANT_ALPHA,
        SourceAlphaSaturate SRC_ALPHA_SATURATE,
        SecondColor SRC1_COLOR, OneMinusSecondColor ONE_MINUS_SRC1_COLOR,
        SecondAlpha SRC1_ALPHA, OneMinusSecondAlpha ONE_MINUS_SRC1_ALPHA,
    }
    BlendOperation { Add FUNC_ADD, Subtract FUNC_SUBTRACT, ReverseSubtract FUNC_REVERSE_SUBTRACT, Minimum MIN, Maximum MAX }
    BufferUsage { Static STATIC_DRAW, Dynamic DYNAMIC_DRAW, Stream STREAM_DRAW, Readback STREAM_READ }
    Channel { Red RED, Green GREEN, Blue BLUE, Alpha ALPHA, Zero ZERO, One ONE }
    Compare {
        Never NEVER, Less LESS, Equal EQUAL, LessOrEqual LEQUAL,
        Greater GREATER, NotEqual NOTEQUAL, GreaterOrEqual GEQUAL, Always ALWAYS,
    }
    Cull { None BACK, Front FRONT, Back BACK, All FRONT_AND_BACK }
    Filter { Nearest NEAREST, Linear LINEAR }
    IndexType { None NONE, U8 UNSIGNED_BYTE, U16 UNSIGNED_SHORT, U32 UNSIGNED_INT }
    PolygonMode { Fill FILL, Line LINE, Point POINT }
    QueryKind {
        Samples ANY_SAMPLES_PASSED, AnySamples ANY_SAMPLES_PASSED,
        PrimitivesGenerated PRIMITIVES_GENERATED, PrimitivesWritten TRANSFORM_FEEDBACK_PRIMITIVES_WRITTEN,
        TimeElapsed TIMESTAMP, Timestamp TIMESTAMP, Statistic NONE,
    }
    Stage {
        Vertex VERTEX_SHADER, TessellationControl TESS_CONTROL_SHADER, TessellationEvaluation TESS_EVALUATION_SHADER,
        Geometry GEOMETRY_SHADER, Fragment FRAGMENT_SHADER, Compute COMPUTE_SHADER,
    }
    StencilOperation {
        Keep KEEP, Zero ZERO, Replace REPLACE, Increment INCR, Decrement DECR, Invert INVERT,
        IncrementWrap INCR_WRAP, DecrementWrap DECR_WRAP,
    }
    Topology {
        Points POINTS, Lines LINES, LineLoop LINE_LOOP, LineStrip LINE_STRIP,
        Triangles TRIANGLES, TriangleStrip TRIANGLE_STRIP, TriangleFan TRIANGLE_FAN,
        LinesAdjacency LINES_ADJACENCY, LineStripAdjacency LINE_STRIP_ADJACENCY,
        TrianglesAdjacency TRIANGLES_ADJACENCY, TriangleStripAdjacency TRIANGLE_STRIP_ADJACENCY, Patches PATCHES,
    }
    VertexType {
        I8 BYTE, U8 UNSIGNED_BYTE, I16 SHORT, U16 UNSIGNED_SHORT, I32 INT, U32 UNSIGNED_INT,
        F16 HALF_FLOAT, F32 FLOAT, F64 DOUBLE, Fixed FIXED,
        I2_10_10_10 INT_2_10_10_10_REV, U2_10_10_10 UNSIGNED_INT_2_10_10_10_REV, F10_11_11 UNSIGNED_INT_10F_11F_11F_REV,
    }
    Wrap {
        Repeat REPEAT, MirroredRepeat MIRRORED_REPEAT, ClampToEdge CLAMP_TO_EDGE,
        ClampToBorder CLAMP_TO_BORDER, MirrorClampToEdge MIRROR_CLAMP_TO_EDGE,
    }
}

pub fn texture_target(target: Target, samples: u8) -> u32 {
    match target {
        Target::Plane if samples > 1 => TEXTURE_2D_MULTISAMPLE,
        Target::PlaneArray if samples > 1 => TEXTURE_2D_MULTISAMPLE_ARRAY,
        Target::Plane => TEXTURE_2D,
        Target::PlaneArray => TEXTURE_2D_ARRAY,
        Target::Volume => TEXTURE_3D,
        Target::Cube => TEXTURE_CUBE_MAP,
        Target::CubeArray => TEXTURE_CUBE_MAP_ARRAY,
    }
}

pub fn minification(filter: Filter, levels: MipFilter) -> u32 {
    match (filter, levels) {
        (_, MipFilter::None) => filter.gl(),
        (Filter::Nearest, MipFilter::Nearest) => NEAREST_MIPMAP_NEAREST,
        (Filter::Linear, MipFilter::Nearest) => LINEAR_MIPMAP_NEAREST,
        (Filter::Nearest, MipFilter::Linear) => NEAREST_MIPMAP_LINEAR,
        (Filter::Linear, MipFilter::Linear) => LINEAR_MIPMAP_LINEAR,
    }
}

pub fn barrier_bits(barriers: Barriers) -> u32 {
    const BITS: [(Barriers, u32); 10] = [
        (Barriers::VERTICES, VERTEX_ATTRIB_ARRAY_BARRIER_BIT),
        (Barriers::INDICES, ELEMENT_ARRAY_BARRIER_BIT),
        (Barriers::UNIFORMS, UNIFORM_BARRIER_BIT),
        (Barriers::TEXTURES, TEXTURE_FETCH_BARRIER_BIT),
        (Barriers::IMAGES, SHADER_IMAGE_ACCESS_BARRIER_BIT),
        (Barriers::STORAGE, SHADER_STORAGE_BARRIER_BIT),
        (Barriers::INDIRECT, COMMAND_BARRIER_BIT),
        // Some transfers are drawn.
        (Barriers::TRANSFERS, ALL_BARRIER_BITS),
        (Barriers::FRAMEBUFFER, FRAMEBUFFER_BARRIER_BIT),
        (Barriers::FEEDBACK, TRANSFORM_FEEDBACK_BARRIER_BIT),
    ];
    BITS.iter().filter(|&&(barrier, _)| barriers.contains(barrier)).fold(0, |bits, (_, bit)| bits | bit)
}
