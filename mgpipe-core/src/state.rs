//! The state that draws use. Every value has GL's meaning, in window coordinates whose y grows from row 0.

use crate::{Handle, field::Reserved, kind, limits::COLOR_ATTACHMENTS, resource::Filter};

crate::choice! {
    /// A comparison of an incoming value with a stored one.
    pub enum Compare { Never, Less, Equal, LessOrEqual, Greater, NotEqual, GreaterOrEqual, Always }

    /// What becomes of a stencil value.
    pub enum StencilOperation { Keep, Zero, Replace, Increment, Decrement, Invert, IncrementWrap, DecrementWrap }

    /// How weighted source and target colours combine.
    pub enum BlendOperation { Add, Subtract, ReverseSubtract, Minimum, Maximum }

    /// A weight in blending. `Second` is the fragment's second colour.
    pub enum BlendFactor {
        Zero, One,
        SourceColor, OneMinusSourceColor, TargetColor, OneMinusTargetColor,
        SourceAlpha, OneMinusSourceAlpha, TargetAlpha, OneMinusTargetAlpha,
        ConstantColor, OneMinusConstantColor, ConstantAlpha, OneMinusConstantAlpha,
        SourceAlphaSaturate,
        SecondColor, OneMinusSecondColor, SecondAlpha, OneMinusSecondAlpha,
    }

    /// A bitwise operation on source and target colours.
    pub enum LogicOperation {
        Clear, And, AndReverse, Copy, AndInverted, Keep, Xor, Or,
        Nor, Equivalent, Invert, OrReverse, CopyInverted, OrInverted, Nand, Set,
    }

    /// Which triangles are dropped.
    pub enum Cull { None, Front, Back, All }

    /// How a triangle is drawn.
    pub enum PolygonMode { Fill, Line, Point }

    /// What lies beyond a texture's edge.
    pub enum Wrap { Repeat, MirroredRepeat, ClampToEdge, ClampToBorder, MirrorClampToEdge }

    /// How levels are chosen. `None` reads only a view's first.
    pub enum MipFilter { None, Nearest, Linear }

    /// How vertices make primitives.
    pub enum Topology {
        Points, Lines, LineLoop, LineStrip, Triangles, TriangleStrip, TriangleFan,
        LinesAdjacency, LineStripAdjacency, TrianglesAdjacency, TriangleStripAdjacency, Patches,
    }

    /// The type of a draw's indices.
    pub enum IndexType { None, U8, U16, U32 }

    /// How one component of a vertex attribute is stored. The packed types hold all components in 32 bits.
    pub enum VertexType { I8, U8, I16, U16, I32, U32, F16, F32, F64, Fixed, I2_10_10_10, U2_10_10_10, F10_11_11 }

    /// How a stored component reaches the shader. Floating and fixed-point types are `Converted`.
    pub enum VertexMode { Converted, Normalized, Integer }

    /// A program's stages, in the order that they run.
    pub enum Stage { Vertex, TessellationControl, TessellationEvaluation, Geometry, Fragment, Compute }

    /// What a query measures. Times are in nanoseconds.
    pub enum QueryKind { Samples, AnySamples, PrimitivesGenerated, PrimitivesWritten, TimeElapsed, Timestamp, Statistic }

    /// What a query of [`QueryKind::Statistic`] counts.
    pub enum Statistic {
        Vertices, Primitives, VertexInvocations, GeometryInvocations, GeometryPrimitives, ClippingInputs, ClippingOutputs,
        FragmentInvocations, ControlPatches, EvaluationInvocations, ComputeInvocations,
    }
}

crate::flags! {
    /// A set of colour channels.
    pub struct ColorMask: u8 { RED = 1, GREEN = 1 << 1, BLUE = 1 << 2, ALPHA = 1 << 3 }

    /// The switches of a [`RenderState`]. A test whose aspect the framebuffer lacks always passes.
    pub struct Switches: u32 {
        DEPTH_TEST = 1,
        /// Has effect only with the depth test.
        DEPTH_WRITE = 1 << 1,
        STENCIL_TEST = 1 << 2,
        /// Applies [`Dynamic::depth_bias`] to polygons.
        DEPTH_BIAS = 1 << 3,
        DEPTH_CLAMP = 1 << 4,
        /// Clip-space z runs from 0 to w, not from -w.
        DEPTH_ZERO_TO_ONE = 1 << 5,
        FRONT_CLOCKWISE = 1 << 6,
        RASTERIZER_DISCARD = 1 << 7,
        /// Flat values come from a primitive's first vertex, not its last.
        PROVOKING_FIRST = 1 << 8,
        ALPHA_TO_COVERAGE = 1 << 9,
        ALPHA_TO_ONE = 1 << 10,
        LOGIC_OPERATION = 1 << 11,
        DITHER = 1 << 12,
        /// A primitive covers all of a pixel's samples if it covers the centre, and otherwise none.
        MULTISAMPLE_OFF = 1 << 13,
    }

    /// The uses that must see earlier writes by shaders.
    pub struct Barriers: u32 {
        VERTICES = 1, INDICES = 1 << 1, UNIFORMS = 1 << 2, TEXTURES = 1 << 3, IMAGES = 1 << 4, STORAGE = 1 << 5,
        INDIRECT = 1 << 6, TRANSFERS = 1 << 7, FRAMEBUFFER = 1 << 8, FEEDBACK = 1 << 9,
    }
}

crate::record! {
    /// One of a blend's two equations.
    #[derive(Eq, Hash)]
    pub struct BlendEquation { operation: BlendOperation, source: BlendFactor, target: BlendFactor }

    /// How one colour attachment is written.
    #[derive(Eq, Hash)]
    pub struct Blend { enabled: bool, color: BlendEquation, alpha: BlendEquation, write_mask: ColorMask }

    /// The stencil test of one facing.
    #[derive(Eq, Hash)]
    pub struct StencilFace {
        compare: Compare,
        fail: StencilOperation,
        depth_fail: StencilOperation,
        pass: StencilOperation,
        compare_mask: u8,
        write_mask: u8,
    }

    /// The fixed-function state that a pipeline is built from.
    #[derive(Eq, Hash)]
    pub struct RenderState {
        switches: Switches,
        /// One bit a sample; samples whose bit is set are never written.
        masked_samples: u32,
        cull: Cull,
        polygon_mode: PolygonMode,
        depth_compare: Compare,
        logic_operation: LogicOperation,
        /// Front, then back.
        stencil: [StencilFace; 2],
        blend: [Blend; COLOR_ATTACHMENTS],
        /// The least share of samples shaded one by one, in 255ths.
        sample_shading: u8,
        patch_vertices: u8,
        reserved: Reserved<6>,
    }

    /// Values that change too freely to belong to a [`RenderState`].
    pub struct Dynamic {
        blend_color: [f32; 4],
        /// Constant units, slope factor and clamp.
        depth_bias: [f32; 3],
        line_width: f32,
        /// Front, then back.
        stencil_reference: [u8; 2],
        reserved: Reserved<2>,
    }

    /// The map from clip space to the window. It may be empty, or overhang the framebuffer.
    pub struct Viewport { x: f32, y: f32, width: f32, height: f32, near: f32, far: f32 }

    /// Filtering and wrapping.
    pub struct Sampler {
        /// The bits of four floats, or of four integers.
        border_color: [u32; 4],
        min_lod: f32,
        max_lod: f32,
        lod_bias: f32,
        /// 1 or less for none.
        max_anisotropy: f32,
        wrap: [Wrap; 3],
        min_filter: Filter,
        mag_filter: Filter,
        mip_filter: MipFilter,
        compare_enabled: bool,
        compare: Compare,
        border_is_integer: bool,
        /// Each face of a cube wraps by itself. Otherwise filtering crosses its edges, whatever `wrap` says.
        non_seamless: bool,
        reserved: Reserved<2>,
    }

    /// A view and the sampler that reads it. A view of a buffer has a null sampler.
    #[derive(Eq, Hash)]
    pub struct TextureBinding { view: Handle<kind::View>, sampler: Handle<kind::Sampler> }

    /// How a vertex attribute is stored.
    #[derive(Eq, Hash)]
    pub struct VertexFormat {
        component: VertexType,
        /// From 1 to 4.
        count: u8,
        mode: VertexMode,
        /// The first and third components are swapped. Only with four normalised ones.
        bgra: bool,
    }

    /// One input of a vertex shader. Attributes that share a buffer slot share a divisor.
    #[derive(Eq, Hash)]
    pub struct VertexAttribute {
        format: VertexFormat,
        /// Instances to an element, or 0 to advance with each vertex.
        divisor: u32,
        /// From the start of an element, below 2048.
        offset: u16,
        location: u8,
        buffer_slot: u8,
    }

    /// A source of vertices. Stride 0 repeats one element. Offsets and strides are multiples of the component's size.
    #[derive(Eq, Hash)]
    pub struct VertexBuffer { buffer: Handle<kind::Buffer>, offset: u32, stride: u32 }

    /// How a draw's vertices are chosen and joined.
    #[derive(Eq, Hash)]
    pub struct Assembly {
        /// Null where the index type is `None`.
        index_buffer: Handle<kind::Buffer>,
        topology: Topology,
        index_type: IndexType,
        /// An index with every bit set ends the primitive.
        restart: bool,
        reserved: Reserved<1>,
    }

    /// A run of vertices, or of indices counted from the start of their buffer.
    #[derive(Eq, Hash)]
    pub struct DrawRange { first: u32, count: u32, base_vertex: i32 }
}

impl Topology {
    /// What it assembles: `Points`, `Lines`, `Triangles` or `Patches`.
    #[inline]
    pub const fn primitive(self) -> Self {
        match self {
            Self::Points | Self::Patches => self,
            Self::Lines | Self::LineLoop | Self::LineStrip | Self::LinesAdjacency | Self::LineStripAdjacency => {
                Self::Lines
            }
            _ => Self::Triangles,
        }
    }

    /// Whether each primitive comes with its neighbours' vertices.
    #[inline]
    pub const fn has_adjacency(self) -> bool {
        matches!(
            self,
            Self::LinesAdjacency | Self::LineStripAdjacency | Self::TrianglesAdjacency | Self::TriangleStripAdjacency
        )
    }
}

impl IndexType {
    /// The size of one index.
    #[inline]
    pub const fn bytes(self) -> u32 {
        match self {
            Self::None => 0,
            Self::U8 => 1,
            Self::U16 => 2,
            Self::U32 => 4,
        }
    }
}

impl VertexType {
    /// Whether all components share 32 bits.
    pub const fn is_packed(self) -> bool {
        matches!(self, Self::I2_10_10_10 | Self::U2_10_10_10 | Self::F10_11_11)
    }

    /// The size and alignment of one component, or of all where they are packed.
    pub const fn bytes(self) -> u32 {
        match self {
            Self::I8 | Self::U8 => 1,
            Self::I16 | Self::U16 | Self::F16 => 2,
            Self::F64 => 8,
            _ => 4,
        }
    }
}

impl VertexFormat {
    /// The size of one attribute.
    pub const fn bytes(self) -> u32 {
        self.component.bytes() * if self.component.is_packed() { 1 } else { self.count as u32 }
    }
}
