//! The pipe's enums as Vulkan's.

use ash::vk;
use mgpipe_backend::Stages;
use mgpipe_core::{Format, resource::*, state::*};

macro_rules! tables {
    ($(fn $name:ident($from:ident) -> $to:ident { $($($variant:ident)|+ => $value:ident),* $(,)? })*) => {$(
        pub(crate) fn $name(value: $from) -> vk::$to {
            match value { $($($from::$variant)|+ => vk::$to::$value),* }
        }
    )*};
}

tables! {
    fn compare(Compare) -> CompareOp {
        Never => NEVER, Less => LESS, Equal => EQUAL, LessOrEqual => LESS_OR_EQUAL,
        Greater => GREATER, NotEqual => NOT_EQUAL, GreaterOrEqual => GREATER_OR_EQUAL, Always => ALWAYS,
    }
    fn stencil_operation(StencilOperation) -> StencilOp {
        Keep => KEEP, Zero => ZERO, Replace => REPLACE, Invert => INVERT,
        Increment => INCREMENT_AND_CLAMP, Decrement => DECREMENT_AND_CLAMP,
        IncrementWrap => INCREMENT_AND_WRAP, DecrementWrap => DECREMENT_AND_WRAP,
    }
    fn blend_operation(BlendOperation) -> BlendOp {
        Add => ADD, Subtract => SUBTRACT, ReverseSubtract => REVERSE_SUBTRACT, Minimum => MIN, Maximum => MAX,
    }
    fn blend_factor(BlendFactor) -> BlendFactor {
        Zero => ZERO, One => ONE, SourceAlphaSaturate => SRC_ALPHA_SATURATE,
        SourceColor => SRC_COLOR, OneMinusSourceColor => ONE_MINUS_SRC_COLOR,
        TargetColor => DST_COLOR, OneMinusTargetColor => ONE_MINUS_DST_COLOR,
        SourceAlpha => SRC_ALPHA, OneMinusSourceAlpha => ONE_MINUS_SRC_ALPHA,
        TargetAlpha => DST_ALPHA, OneMinusTargetAlpha => ONE_MINUS_DST_ALPHA,
        ConstantColor => CONSTANT_COLOR, OneMinusConstantColor => ONE_MINUS_CONSTANT_COLOR,
        ConstantAlpha => CONSTANT_ALPHA, OneMinusConstantAlpha => ONE_MINUS_CONSTANT_ALPHA,
        SecondColor => SRC1_COLOR, OneMinusSecondColor => ONE_MINUS_SRC1_COLOR,
        SecondAlpha => SRC1_ALPHA, OneMinusSecondAlpha => ONE_MINUS_SRC1_ALPHA,
    }
    fn logic_operation(LogicOperation) -> LogicOp {
        Clear => CLEAR, And => AND, AndReverse => AND_REVERSE, Copy => COPY, AndInverted => AND_INVERTED,
        Keep => NO_OP, Xor => XOR, Or => OR, Nor => NOR, Equivalent => EQUIVALENT, Invert => INVERT,
        OrReverse => OR_REVERSE, CopyInverted => COPY_INVERTED, OrInverted => OR_INVERTED, Nand => NAND, Set => SET,
    }
    fn cull(Cull) -> CullModeFlags { None => NONE, Front => FRONT, Back => BACK, All => FRONT_AND_BACK }
    fn polygon_mode(PolygonMode) -> PolygonMode { Fill => FILL, Line => LINE, Point => POINT }
    fn wrap(Wrap) -> SamplerAddressMode {
        Repeat => REPEAT, MirroredRepeat => MIRRORED_REPEAT, ClampToEdge => CLAMP_TO_EDGE,
        ClampToBorder => CLAMP_TO_BORDER, MirrorClampToEdge => MIRROR_CLAMP_TO_EDGE,
    }
    fn filter(Filter) -> Filter { Nearest => NEAREST, Linear => LINEAR }
    fn mip_filter(MipFilter) -> SamplerMipmapMode { None | Nearest => NEAREST, Linear => LINEAR }
    // Loops are not among the capabilities, so none arrives.
    fn topology(Topology) -> PrimitiveTopology {
        Points => POINT_LIST, Lines => LINE_LIST, LineStrip | LineLoop => LINE_STRIP, Patches => PATCH_LIST,
        Triangles => TRIANGLE_LIST, TriangleStrip => TRIANGLE_STRIP, TriangleFan => TRIANGLE_FAN,
        LinesAdjacency => LINE_LIST_WITH_ADJACENCY, LineStripAdjacency => LINE_STRIP_WITH_ADJACENCY,
        TrianglesAdjacency => TRIANGLE_LIST_WITH_ADJACENCY, TriangleStripAdjacency => TRIANGLE_STRIP_WITH_ADJACENCY,
    }
    fn index_type(IndexType) -> IndexType { None => NONE_KHR, U8 => UINT8_EXT, U16 => UINT16, U32 => UINT32 }
    fn view_type(Target) -> ImageViewType {
        Plane => TYPE_2D, PlaneArray => TYPE_2D_ARRAY, Volume => TYPE_3D, Cube => CUBE, CubeArray => CUBE_ARRAY,
    }
    fn channel(Channel) -> ComponentSwizzle { Red => R, Green => G, Blue => B, Alpha => A, Zero => ZERO, One => ONE }
    fn format(Format) -> Format {
        R8Unorm => R8_UNORM, R8Snorm => R8_SNORM, R8Uint => R8_UINT, R8Sint => R8_SINT,
        Rg8Unorm => R8G8_UNORM, Rg8Snorm => R8G8_SNORM, Rg8Uint => R8G8_UINT, Rg8Sint => R8G8_SINT,
        Rgba8Unorm => R8G8B8A8_UNORM, Rgba8Srgb => R8G8B8A8_SRGB, Rgba8Snorm => R8G8B8A8_SNORM,
        Rgba8Uint => R8G8B8A8_UINT, Rgba8Sint => R8G8B8A8_SINT,
        Bgra8Unorm => B8G8R8A8_UNORM, Bgra8Srgb => B8G8R8A8_SRGB,
        R16Unorm => R16_UNORM, R16Snorm => R16_SNORM, R16Uint => R16_UINT, R16Sint => R16_SINT, R16Float => R16_SFLOAT,
        Rg16Unorm => R16G16_UNORM, Rg16Snorm => R16G16_SNORM, Rg16Uint => R16G16_UINT, Rg16Sint => R16G16_SINT,
        Rg16Float => R16G16_SFLOAT,
        Rgba16Unorm => R16G16B16A16_UNORM, Rgba16Snorm => R16G16B16A16_SNORM,
        Rgba16Uint => R16G16B16A16_UINT, Rgba16Sint => R16G16B16A16_SINT, Rgba16Float => R16G16B16A16_SFLOAT,
        R32Uint => R32_UINT, R32Sint => R32_SINT, R32Float => R32_SFLOAT,
        Rg32Uint => R32G32_UINT, Rg32Sint => R32G32_SINT, Rg32Float => R32G32_SFLOAT,
        Rgb32Uint => R32G32B32_UINT, Rgb32Sint => R32G32B32_SINT, Rgb32Float => R32G32B32_SFLOAT,
        Rgba32Uint => R32G32B32A32_UINT, Rgba32Sint => R32G32B32A32_SINT, Rgba32Float => R32G32B32A32_SFLOAT,
        Rgb565Unorm => R5G6B5_UNORM_PACK16, Rgba4Unorm => R4G4B4A4_UNORM_PACK16, Rgb5A1Unorm => R5G5B5A1_UNORM_PACK16,
        Rgb10A2Unorm => A2B10G10R10_UNORM_PACK32, Rgb10A2Uint => A2B10G10R10_UINT_PACK32,
        Rg11B10Float => B10G11R11_UFLOAT_PACK32, Rgb9E5Float => E5B9G9R9_UFLOAT_PACK32,
        Depth16 => D16_UNORM, Depth24 => X8_D24_UNORM_PACK32, Depth32Float => D32_SFLOAT,
        Depth24Stencil8 => D24_UNORM_S8_UINT, Depth32FloatStencil8 => D32_SFLOAT_S8_UINT, Stencil8 => S8_UINT,
        Bc1RgbUnorm => BC1_RGB_UNORM_BLOCK, Bc1RgbSrgb => BC1_RGB_SRGB_BLOCK,
        Bc1RgbaUnorm => BC1_RGBA_UNORM_BLOCK, Bc1RgbaSrgb => BC1_RGBA_SRGB_BLOCK,
        Bc2Unorm => BC2_UNORM_BLOCK, Bc2Srgb => BC2_SRGB_BLOCK, Bc3Unorm => BC3_UNORM_BLOCK, Bc3Srgb => BC3_SRGB_BLOCK,
        Bc4Unorm => BC4_UNORM_BLOCK, Bc4Snorm => BC4_SNORM_BLOCK,
        Bc5Unorm => BC5_UNORM_BLOCK, Bc5Snorm => BC5_SNORM_BLOCK,
        Bc6UnsignedFloat => BC6H_UFLOAT_BLOCK, Bc6SignedFloat => BC6H_SFLOAT_BLOCK,
        Bc7Unorm => BC7_UNORM_BLOCK, Bc7Srgb => BC7_SRGB_BLOCK,
        Etc2Rgb8Unorm => ETC2_R8G8B8_UNORM_BLOCK, Etc2Rgb8Srgb => ETC2_R8G8B8_SRGB_BLOCK,
        Etc2Rgb8A1Unorm => ETC2_R8G8B8A1_UNORM_BLOCK, Etc2Rgb8A1Srgb => ETC2_R8G8B8A1_SRGB_BLOCK,
        Etc2Rgba8Unorm => ETC2_R8G8B8A8_UNORM_BLOCK, Etc2Rgba8Srgb => ETC2_R8G8B8A8_SRGB_BLOCK,
        EacR11Unorm => EAC_R11_UNORM_BLOCK, EacR11Snorm => EAC_R11_SNORM_BLOCK,
        EacRg11Unorm => EAC_R11G11_UNORM_BLOCK, EacRg11Snorm => EAC_R11G11_SNORM_BLOCK,
        Astc4x4Unorm => ASTC_4X4_UNORM_BLOCK, Astc4x4Srgb => ASTC_4X4_SRGB_BLOCK,
        Astc5x4Unorm => ASTC_5X4_UNORM_BLOCK, Astc5x4Srgb => ASTC_5X4_SRGB_BLOCK,
        Astc5x5Unorm => ASTC_5X5_UNORM_BLOCK, Astc5x5Srgb => ASTC_5X5_SRGB_BLOCK,
        Astc6x5Unorm => ASTC_6X5_UNORM_BLOCK, Astc6x5Srgb => ASTC_6X5_SRGB_BLOCK,
        Astc6x6Unorm => ASTC_6X6_UNORM_BLOCK, Astc6x6Srgb => ASTC_6X6_SRGB_BLOCK,
        Astc8x5Unorm => ASTC_8X5_UNORM_BLOCK, Astc8x5Srgb => ASTC_8X5_SRGB_BLOCK,
        Astc8x6Unorm => ASTC_8X6_UNORM_BLOCK, Astc8x6Srgb => ASTC_8X6_SRGB_BLOCK,
        Astc8x8Unorm => ASTC_8X8_UNORM_BLOCK, Astc8x8Srgb => ASTC_8X8_SRGB_BLOCK,
        Astc10x5Unorm => ASTC_10X5_UNORM_BLOCK, Astc10x5Srgb => ASTC_10X5_SRGB_BLOCK,
        Astc10x6Unorm => ASTC_10X6_UNORM_BLOCK, Astc10x6Srgb => ASTC_10X6_SRGB_BLOCK,
        Astc10x8Unorm => ASTC_10X8_UNORM_BLOCK, Astc10x8Srgb => ASTC_10X8_SRGB_BLOCK,
        Astc10x10Unorm => ASTC_10X10_UNORM_BLOCK, Astc10x10Srgb => ASTC_10X10_SRGB_BLOCK,
        Astc12x10Unorm => ASTC_12X10_UNORM_BLOCK, Astc12x10Srgb => ASTC_12X10_SRGB_BLOCK,
        Astc12x12Unorm => ASTC_12X12_UNORM_BLOCK, Astc12x12Srgb => ASTC_12X12_SRGB_BLOCK,
    }
}

/// Both APIs give colour, depth and stencil the same bits.
pub(crate) fn aspects(aspects: impl Into<Aspects>) -> vk::ImageAspectFlags {
    vk::ImageAspectFlags::from_raw(aspects.into().bits().into())
}

/// Both APIs number the stages in the order that they run.
pub(crate) fn shader_stages(stages: Stages) -> vk::ShaderStageFlags {
    vk::ShaderStageFlags::from_raw(stages.bits().into())
}

pub(crate) fn pipeline_stages(stages: Stages) -> vk::PipelineStageFlags {
    use vk::PipelineStageFlags as Flags;
    [
        (Stages::VERTEX, Flags::VERTEX_SHADER),
        (Stages::TESSELLATION_CONTROL, Flags::TESSELLATION_CONTROL_SHADER),
        (Stages::TESSELLATION_EVALUATION, Flags::TESSELLATION_EVALUATION_SHADER),
        (Stages::GEOMETRY, Flags::GEOMETRY_SHADER),
        (Stages::FRAGMENT, Flags::FRAGMENT_SHADER),
        (Stages::COMPUTE, Flags::COMPUTE_SHADER),
    ]
    .into_iter()
    .filter(|&(stage, _)| stages.contains(stage))
    .fold(Flags::empty(), |all, (_, flag)| all | flag)
}

pub(crate) fn samples(count: u8) -> vk::SampleCountFlags {
    vk::SampleCountFlags::from_raw(count.max(1).into())
}

/// Window coordinates are the same in both APIs here, but Vulkan measures a triangle's area with the opposite sign.
pub(crate) fn front_face(switches: Switches) -> vk::FrontFace {
    match switches.contains(Switches::FRONT_CLOCKWISE) {
        true => vk::FrontFace::COUNTER_CLOCKWISE,
        false => vk::FrontFace::CLOCKWISE,
    }
}

pub(crate) fn rectangle(Rectangle { x, y, width, height }: Rectangle) -> vk::Rect2D {
    vk::Rect2D { offset: vk::Offset2D { x: x as i32, y: y as i32 }, extent: vk::Extent2D { width, height } }
}

/// The format that fetches a vertex attribute, if Vulkan has one.
pub(crate) fn vertex_format(format: VertexFormat) -> Option<vk::Format> {
    use {VertexMode::*, VertexType::*, vk::Format as F};
    // Vulkan numbers the formats of one layout in the order UNORM, SNORM, USCALED, SSCALED, UINT, SINT, SFLOAT.
    const BYTES: [F; 4] = [F::R8_UNORM, F::R8G8_UNORM, F::R8G8B8_UNORM, F::R8G8B8A8_UNORM];
    const SHORTS: [F; 4] = [F::R16_UNORM, F::R16G16_UNORM, F::R16G16B16_UNORM, F::R16G16B16A16_UNORM];
    // These layouts start at UINT.
    const WORDS: [F; 4] = [F::R32_UINT, F::R32G32_UINT, F::R32G32B32_UINT, F::R32G32B32A32_UINT];
    let index = usize::from(format.count).checked_sub(1).filter(|&index| index < 4)?;
    let signed = i32::from(matches!(format.component, I8 | I16 | I32 | I2_10_10_10));
    let step = match format.mode {
        Normalized => signed,
        Converted => 2 + signed,
        Integer => 4 + signed,
    };
    let (first, step) = match (format.component, format.mode, format.count, format.bgra) {
        (I8 | U8, Normalized, 4, true) => (F::B8G8R8A8_UNORM, step),
        (I2_10_10_10 | U2_10_10_10, Normalized, 4, true) => (F::A2R10G10B10_UNORM_PACK32, step),
        (.., true) => return None,
        (I8 | U8, ..) => (BYTES[index], step),
        (I16 | U16, ..) => (SHORTS[index], step),
        (F16, Converted, ..) => (SHORTS[index], 6),
        (I32 | U32, Integer, ..) => (WORDS[index], signed),
        (F32, Converted, ..) => (WORDS[index], 2),
        (I2_10_10_10 | U2_10_10_10, Normalized | Converted, 4, _) => (F::A2B10G10R10_UNORM_PACK32, step),
        (F10_11_11, Converted, 3, _) => (F::B10G11R11_UFLOAT_PACK32, 0),
        _ => return None,
    };
    Some(F::from_raw(first.as_raw() + step))
}
