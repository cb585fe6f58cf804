//! What a device can do. The front end advertises only this, and the server refuses anything beyond it.

use crate::{
    Format,
    sharing::{Sharing, SharingSupport},
    state::{Stage, VertexFormat, VertexMode},
};

crate::flags! {
    /// Abilities beyond those that every device has, which are roughly OpenGL ES 3.0's.
    pub struct Features: u64 {
        /// Eight-bit indices.
        INDEX_U8 = 1,
        LINE_LOOP = 1 << 1,
        TRIANGLE_FAN = 1 << 2,
        /// Restart in topologies that are lists.
        LIST_RESTART = 1 << 3,
        PROVOKING_FIRST = 1 << 4,
        PROVOKING_LAST = 1 << 5,
        FIRST_INSTANCE = 1 << 6,
        /// Divisors above 1.
        VERTEX_DIVISOR = 1 << 7,
        TRANSFORM_FEEDBACK = 1 << 8,
        GEOMETRY_SHADER = 1 << 9,
        TESSELLATION = 1 << 10,
        /// Dispatches, storage buffers, images and barriers.
        COMPUTE = 1 << 11,
        DRAW_INDIRECT = 1 << 12,
        DRAW_INDIRECT_COUNT = 1 << 13,
        DRAW_PARAMETERS = 1 << 14,
        DOUBLES = 1 << 15,
        CLIP_DISTANCE = 1 << 16,
        CULL_DISTANCE = 1 << 17,
        NO_PERSPECTIVE = 1 << 18,
        STENCIL_EXPORT = 1 << 19,
        /// Vertex shaders may choose the layer and the viewport.
        VERTEX_LAYER = 1 << 20,
        SAMPLE_SHADING = 1 << 21,
        DEPTH_CLAMP = 1 << 22,
        DEPTH_BIAS_CLAMP = 1 << 23,
        DEPTH_ZERO_TO_ONE = 1 << 24,
        POLYGON_MODE = 1 << 25,
        LOGIC_OPERATION = 1 << 26,
        ALPHA_TO_ONE = 1 << 27,
        DUAL_SOURCE_BLEND = 1 << 28,
        /// Colour attachments may differ in blend state and write mask.
        INDEPENDENT_BLEND = 1 << 29,
        CLAMP_TO_BORDER = 1 << 30,
        /// Any border colour, not only transparent black, black and white.
        CUSTOM_BORDER_COLOR = 1 << 31,
        MIRROR_CLAMP_TO_EDGE = 1 << 32,
        LOD_BIAS = 1 << 33,
        CUBE_ARRAY = 1 << 34,
        MULTISAMPLE_ARRAY = 1 << 35,
        BUFFER_VIEW = 1 << 36,
        /// Views of another target, some layers, or another format. Any device can view some levels.
        TEXTURE_VIEW = 1 << 37,
        /// A view of an sRGB texture may have the linear twin's format.
        SRGB_DECODE_CONTROL = 1 << 38,
        /// An image of an sRGB texture may have the linear twin's format.
        SRGB_WRITE_CONTROL = 1 << 39,
        /// Queries that count samples exactly.
        SAMPLE_COUNT_QUERY = 1 << 40,
        PRIMITIVES_GENERATED_QUERY = 1 << 41,
        TIMER_QUERY = 1 << 42,
        /// Shaders may ask for a texture's levels, samples and level of detail.
        TEXTURE_QUERIES = 1 << 43,
        /// Gathers with any component and offsets.
        EXTENDED_GATHER = 1 << 44,
        /// The server reaches windows by itself. Only those of release 0.1 offer it, and no later client uses it.
        PRESENT = 1 << 45,
        /// Buffers may live in memory that the client shares.
        IMPORTED_BUFFERS = 1 << 46,
        STATISTICS_QUERY = 1 << 47,
        /// A draw may sample the texels that it draws to, and sees them as they were at the last barrier.
        TEXTURE_BARRIER = 1 << 48,
        /// Fine and coarse derivatives differ. Without this, each is whichever the device has.
        DERIVATIVE_CONTROL = 1 << 49,
        /// `PRESENT` extends to windows that have an alpha channel.
        PRESENT_TRANSLUCENT = 1 << 50,
        /// The device copies from an imported buffer at least as quickly as the server would write the same bytes.
        QUICK_BUFFER_COPIES = 1 << 51,
        /// A sampler may keep to one face of a cube.
        NON_SEAMLESS_CUBE = 1 << 52,
        /// `POLYGON_MODE` is the rasteriser's own. Without this it follows only a vertex shader, comes before clipping, and
        /// takes every outline for a front face in the stencil test.
        NATIVE_POLYGON_MODE = 1 << 53,
        /// Multisample rasterisation can be turned off.
        MULTISAMPLE_CONTROL = 1 << 54,
        /// A line that is not multisampled has as many pixels in each column, or row, as it is wide. Without this it is
        /// a rectangle.
        ALIASED_LINES = 1 << 55,
        /// Geometry and tessellation shaders may set a point's size. Without this, their points have the size 1.
        LATE_POINT_SIZE = 1 << 56,
        /// A blit may clamp its colours.
        CLAMPED_BLIT = 1 << 57,
        /// The server has `prepare_program`.
        PREPARED_PROGRAMS = 1 << 58,
        /// Surfaces may live in memory that the client shares. Without this, the client reads frames back.
        SHARED_SURFACES = 1 << 59,
        /// Buffers may have mirrors, in memory that the client shares.
        MIRRORED_BUFFERS = 1 << 60,
        /// The server makes draws depend on a query's result, and writes one to a buffer.
        QUERY_VERBS = 1 << 61,
        /// Surfaces may be exported as dma-bufs, and fences as sync files.
        EXPORTED_SURFACES = 1 << 62,
        /// A blit may copy one sample.
        SAMPLE_BLIT = 1 << 63,
    }

    /// More optional abilities.
    pub struct Extras: u32 {
        /// Arrays and cubes of shadow samplers take a bias, or a level of detail.
        SHADOW_LOD = 1,
        /// An image slot may hold one slice of a volume, through a view of it as a plane.
        SLICE_IMAGES = 1 << 1,
        /// A fragment shader may ask that its sample mask leave out the samples that fail the early tests.
        POST_DEPTH_COVERAGE = 1 << 2,
    }

    /// What a device can do with a format.
    pub struct FormatUsage: u8 {
        /// Textures, which can be sampled, written, read and copied.
        TEXTURE = 1,
        FILTER = 1 << 1,
        ATTACHMENT = 1 << 2,
        BLEND = 1 << 3,
        STORAGE = 1 << 4,
        BUFFER_VIEW = 1 << 5,
        /// Volume textures.
        VOLUME = 1 << 6,
    }
}

crate::record! {
    /// What a device can do with one format.
    pub struct FormatSupport {
        usage: FormatUsage,
        /// The sum of the sample counts that attachments may have, each a power of two.
        sample_counts: u8,
    }

    /// What one shader stage may use. The constants block is not counted.
    pub struct StageLimits {
        textures: u32,
        uniform_buffers: u32,
        storage_buffers: u32,
        images: u32,
        input_components: u32,
        output_components: u32,
    }

    /// A device's largest sizes and counts, and its alignments. Fields are only ever appended.
    pub struct Limits {
        stages: [StageLimits; Stage::ALL.len()],
        texture_size: u32,
        volume_size: u32,
        cube_size: u32,
        array_layers: u32,
        buffer_view_texels: u32,
        buffer_view_alignment: u32,
        /// Textures in all of a program's stages together.
        combined_textures: u32,
        combined_uniform_buffers: u32,
        combined_storage_buffers: u32,
        combined_images: u32,
        constant_bytes: u32,
        uniform_buffer_bytes: u32,
        uniform_buffer_alignment: u32,
        storage_buffer_bytes: u32,
        storage_buffer_alignment: u32,
        vertex_attributes: u32,
        vertex_stride: u32,
        color_attachments: u32,
        viewports: u32,
        viewport_size: u32,
        subpixel_bits: u32,
        clip_distances: u32,
        feedback_buffers: u32,
        /// Components that one buffer may capture from a vertex.
        feedback_components: u32,
        feedback_streams: u32,
        geometry_vertices: u32,
        geometry_total_components: u32,
        geometry_invocations: u32,
        tessellation_level: u32,
        patch_vertices: u32,
        work_group_count: [u32; 3],
        work_group_size: [u32; 3],
        work_group_invocations: u32,
        shared_memory_bytes: u32,
        /// The least and the greatest.
        texel_offset: [i32; 2],
        gather_offset: [i32; 2],
        point_size: [f32; 2],
        line_width: [f32; 2],
        anisotropy: f32,
        lod_bias: f32,
        sharing: SharingSupport,
        /// [`Features`] has no bit left for these.
        extras: Extras,
        /// The most samples in a texture that shaders store to; 0 if only single-sampled ones are.
        image_samples: u32,
    }
}

/// All that a device can do.
#[derive(Clone, Debug, PartialEq)]
pub struct Capabilities {
    /// The optional abilities that it has.
    pub features: Features,
    /// Its sizes and counts.
    pub limits: Limits,
    /// Indexed by [`Format`].
    pub formats: [FormatSupport; Format::ALL.len()],
    /// The vertex formats that it can fetch.
    pub vertex_formats: VertexFormats,
}

impl Default for Capabilities {
    /// A device that can do nothing.
    fn default() -> Self {
        Self {
            features: Features::empty(),
            limits: Limits::default(),
            formats: [FormatSupport::default(); Format::ALL.len()],
            vertex_formats: VertexFormats::default(),
        }
    }
}

impl Capabilities {
    /// Whether the device has all of `features`.
    #[inline]
    pub fn has(&self, features: Features) -> bool {
        self.features.contains(features)
    }

    /// Whether the device has all of `extras`.
    pub fn has_extras(&self, extras: Extras) -> bool {
        self.limits.extras.contains(extras)
    }

    /// Whether the device, and the link to it, can share all of `kinds`.
    pub fn shares(&self, kinds: Sharing) -> bool {
        self.limits.sharing.kinds.contains(kinds)
    }

    /// The format of a texture in a dma-buf of `format`. A device that has no textures with blue first hides the order.
    pub fn imported_format(&self, format: Format) -> Format {
        let is_hidden = format == Format::Bgra8Unorm && !self.supports(format, FormatUsage::TEXTURE);
        if is_hidden { Format::Rgba8Unorm } else { format }
    }

    /// What the device can do with `format`.
    #[inline]
    pub fn format(&self, format: Format) -> FormatSupport {
        self.formats[format as usize]
    }

    /// Whether the device can do all of `usage` with `format`.
    #[inline]
    pub fn supports(&self, format: Format, usage: FormatUsage) -> bool {
        self.format(format).usage.contains(usage)
    }
}

crate::record! {
    /// A set of [`VertexFormat`]s.
    pub struct VertexFormats {
        /// Indexed by component type: bit `4 * mode + count - 1`, and bit 12 for BGRA.
        bits: [u16; 16],
    }
}

impl VertexFormats {
    /// Adds `format`.
    pub fn insert(&mut self, format: VertexFormat) {
        self.bits[format.component as usize] |= Self::bit(format);
    }

    /// Those that are in both sets.
    #[must_use]
    pub fn intersection(self, other: Self) -> Self {
        Self { bits: core::array::from_fn(|index| self.bits[index] & other.bits[index]) }
    }

    /// Whether `format` is in the set.
    #[inline]
    pub fn contains(&self, format: VertexFormat) -> bool {
        self.bits[format.component as usize] & Self::bit(format) != 0
    }

    fn bit(format: VertexFormat) -> u16 {
        match format {
            VertexFormat { bgra: true, count: 4, mode: VertexMode::Normalized, .. } => 1 << 12,
            VertexFormat { bgra: false, count: count @ 1..=4, mode, .. } => 1 << (4 * mode as u8 + count - 1),
            _ => 0,
        }
    }
}
