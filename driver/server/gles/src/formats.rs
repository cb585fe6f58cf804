//! The host's names for each format, and what it can do with them.

use crate::{
    gl,
    host::{Extensions, Gl},
};
use mgpipe_core::{
    Format,
    capabilities::{FormatSupport, FormatUsage},
    format::Numeric,
    resource::Aspects,
};

#[derive(Clone, Copy)]
pub struct HostFormat {
    pub internal: u32,
    /// The pixel format and type whose bytes are the pipe's, or `NONE` where ES has no such pair.
    pub layout: u32,
    pub kind: u32,
    /// What textures need, and what attachments need too.
    needs: [Option<Extensions>; 2],
}

macro_rules! table {
    (@needs NEVER) => { None };
    (@needs CORE) => { Some(Extensions::empty()) };
    (@needs $extension:ident) => { Some(Extensions::$extension) };
    ($($format:ident $internal:ident $layout:ident $kind:ident $texture:ident $attachment:ident;)*) => {
        pub const fn host(format: Format) -> &'static HostFormat {
            match format {$(
                Format::$format => &const { HostFormat {
                    internal: gl::$internal,
                    layout: gl::$layout,
                    kind: gl::$kind,
                    needs: [table!(@needs $texture), table!(@needs $attachment)],
                } },
            )*}
        }
    };
}

table! {
    // format            internal           layout          type                         texture   attachment
    R8Unorm              R8                 RED             UNSIGNED_BYTE                CORE      CORE;
    R8Snorm              R8_SNORM           RED             BYTE                         CORE      RENDER_SNORM;
    R8Uint               R8UI               RED_INTEGER     UNSIGNED_BYTE                CORE      CORE;
    R8Sint               R8I                RED_INTEGER     BYTE                         CORE      CORE;
    Rg8Unorm             RG8                RG              UNSIGNED_BYTE                CORE      CORE;
    Rg8Snorm             RG8_SNORM          RG              BYTE                         CORE      RENDER_SNORM;
    Rg8Uint              RG8UI              RG_INTEGER      UNSIGNED_BYTE                CORE      CORE;
    Rg8Sint              RG8I               RG_INTEGER      BYTE                         CORE      CORE;
    Rgba8Unorm           RGBA8              RGBA            UNSIGNED_BYTE                CORE      CORE;
    Rgba8Srgb            SRGB8_ALPHA8       RGBA            UNSIGNED_BYTE                CORE      CORE;
    Rgba8Snorm           RGBA8_SNORM        RGBA            BYTE                         CORE      RENDER_SNORM;
    Rgba8Uint            RGBA8UI            RGBA_INTEGER    UNSIGNED_BYTE                CORE      CORE;
    Rgba8Sint            RGBA8I             RGBA_INTEGER    BYTE                         CORE      CORE;
    R16Unorm             R16                RED             UNSIGNED_SHORT               NORM_16   CORE;
    R16Snorm             R16_SNORM          RED             SHORT                        NORM_16   RENDER_SNORM;
    R16Uint              R16UI              RED_INTEGER     UNSIGNED_SHORT               CORE      CORE;
    R16Sint              R16I               RED_INTEGER     SHORT                        CORE      CORE;
    R16Float             R16F               RED             HALF_FLOAT                   CORE      COLOR_FLOAT;
    Rg16Unorm            RG16               RG              UNSIGNED_SHORT               NORM_16   CORE;
    Rg16Snorm            RG16_SNORM         RG              SHORT                        NORM_16   RENDER_SNORM;
    Rg16Uint             RG16UI             RG_INTEGER      UNSIGNED_SHORT               CORE      CORE;
    Rg16Sint             RG16I              RG_INTEGER      SHORT                        CORE      CORE;
    Rg16Float            RG16F              RG              HALF_FLOAT                   CORE      COLOR_FLOAT;
    Rgba16Unorm          RGBA16             RGBA            UNSIGNED_SHORT               NORM_16   CORE;
    Rgba16Snorm          RGBA16_SNORM       RGBA            SHORT                        NORM_16   RENDER_SNORM;
    Rgba16Uint           RGBA16UI           RGBA_INTEGER    UNSIGNED_SHORT               CORE      CORE;
    Rgba16Sint           RGBA16I            RGBA_INTEGER    SHORT                        CORE      CORE;
    Rgba16Float          RGBA16F            RGBA            HALF_FLOAT                   CORE      COLOR_FLOAT;
    R32Uint              R32UI              RED_INTEGER     UNSIGNED_INT                 CORE      CORE;
    R32Sint              R32I               RED_INTEGER     INT                          CORE      CORE;
    R32Float             R32F               RED             FLOAT                        CORE      COLOR_FLOAT;
    Rg32Uint             RG32UI             RG_INTEGER      UNSIGNED_INT                 CORE      CORE;
    Rg32Sint             RG32I              RG_INTEGER      INT                          CORE      CORE;
    Rg32Float            RG32F              RG              FLOAT                        CORE      COLOR_FLOAT;
    Rgb32Uint            RGB32UI            RGB_INTEGER     UNSIGNED_INT                 CORE      NEVER;
    Rgb32Sint            RGB32I             RGB_INTEGER     INT                          CORE      NEVER;
    Rgb32Float           RGB32F             RGB             FLOAT                        CORE      NEVER;
    Rgba32Uint           RGBA32UI           RGBA_INTEGER    UNSIGNED_INT                 CORE      CORE;
    Rgba32Sint           RGBA32I            RGBA_INTEGER    INT                          CORE      CORE;
    Rgba32Float          RGBA32F            RGBA            FLOAT                        CORE      COLOR_FLOAT;
    Rgb565Unorm          RGB565             RGB             UNSIGNED_SHORT_5_6_5         CORE      CORE;
    Rgba4Unorm           RGBA4              RGBA            UNSIGNED_SHORT_4_4_4_4       CORE      CORE;
    Rgb5A1Unorm          RGB5_A1            RGBA            UNSIGNED_SHORT_5_5_5_1       CORE      CORE;
    Rgb10A2Unorm         RGB10_A2           RGBA            UNSIGNED_INT_2_10_10_10_REV  CORE      CORE;
    Rgb10A2Uint          RGB10_A2UI         RGBA_INTEGER    UNSIGNED_INT_2_10_10_10_REV  CORE      CORE;
    Rg11B10Float         R11F_G11F_B10F     RGB             UNSIGNED_INT_10F_11F_11F_REV CORE      COLOR_FLOAT;
    Rgb9E5Float          RGB9_E5            RGB             UNSIGNED_INT_5_9_9_9_REV     CORE      NEVER;
    Depth16              DEPTH_COMPONENT16  DEPTH_COMPONENT UNSIGNED_SHORT               CORE      CORE;
    Depth24              DEPTH_COMPONENT24  NONE            NONE                         CORE      CORE;
    Depth32Float         DEPTH_COMPONENT32F DEPTH_COMPONENT FLOAT                        CORE      CORE;
    Depth24Stencil8      DEPTH24_STENCIL8   NONE            NONE                         CORE      CORE;
    Depth32FloatStencil8 DEPTH32F_STENCIL8  NONE            NONE                         CORE      CORE;
    Stencil8             STENCIL_INDEX8     STENCIL_INDEX   UNSIGNED_BYTE                STENCIL_8 CORE;
    Bc1RgbUnorm          COMPRESSED_RGB_S3TC_DXT1_EXT               NONE NONE            S3TC      NEVER;
    Bc1RgbSrgb           COMPRESSED_SRGB_S3TC_DXT1_EXT              NONE NONE            S3TC_SRGB NEVER;
    Bc1RgbaUnorm         COMPRESSED_RGBA_S3TC_DXT1_EXT              NONE NONE            S3TC      NEVER;
    Bc1RgbaSrgb          COMPRESSED_SRGB_ALPHA_S3TC_DXT1_EXT        NONE NONE            S3TC_SRGB NEVER;
    Bc2Unorm             COMPRESSED_RGBA_S3TC_DXT3_EXT              NONE NONE            S3TC      NEVER;
    Bc2Srgb              COMPRESSED_SRGB_ALPHA_S3TC_DXT3_EXT        NONE NONE            S3TC_SRGB NEVER;
    Bc3Unorm             COMPRESSED_RGBA_S3TC_DXT5_EXT              NONE NONE            S3TC      NEVER;
    Bc3Srgb              COMPRESSED_SRGB_ALPHA_S3TC_DXT5_EXT        NONE NONE            S3TC_SRGB NEVER;
    Bc4Unorm             COMPRESSED_RED_RGTC1                       NONE NONE            RGTC      NEVER;
    Bc4Snorm             COMPRESSED_SIGNED_RED_RGTC1                NONE NONE            RGTC      NEVER;
    Bc5Unorm             COMPRESSED_RG_RGTC2                        NONE NONE            RGTC      NEVER;
    Bc5Snorm             COMPRESSED_SIGNED_RG_RGTC2                 NONE NONE            RGTC      NEVER;
    Bc6UnsignedFloat     COMPRESSED_RGB_BPTC_UNSIGNED_FLOAT         NONE NONE            BPTC      NEVER;
    Bc6SignedFloat       COMPRESSED_RGB_BPTC_SIGNED_FLOAT           NONE NONE            BPTC      NEVER;
    Bc7Unorm             COMPRESSED_RGBA_BPTC_UNORM                 NONE NONE            BPTC      NEVER;
    Bc7Srgb              COMPRESSED_SRGB_ALPHA_BPTC_UNORM           NONE NONE            BPTC      NEVER;
    Etc2Rgb8Unorm        COMPRESSED_RGB8_ETC2                       NONE NONE            CORE      NEVER;
    Etc2Rgb8Srgb         COMPRESSED_SRGB8_ETC2                      NONE NONE            CORE      NEVER;
    Etc2Rgb8A1Unorm      COMPRESSED_RGB8_PUNCHTHROUGH_ALPHA1_ETC2   NONE NONE            CORE      NEVER;
    Etc2Rgb8A1Srgb       COMPRESSED_SRGB8_PUNCHTHROUGH_ALPHA1_ETC2  NONE NONE            CORE      NEVER;
    Etc2Rgba8Unorm       COMPRESSED_RGBA8_ETC2_EAC                  NONE NONE            CORE      NEVER;
    Etc2Rgba8Srgb        COMPRESSED_SRGB8_ALPHA8_ETC2_EAC           NONE NONE            CORE      NEVER;
    EacR11Unorm          COMPRESSED_R11_EAC                         NONE NONE            CORE      NEVER;
    EacR11Snorm          COMPRESSED_SIGNED_R11_EAC                  NONE NONE            CORE      NEVER;
    EacRg11Unorm         COMPRESSED_RG11_EAC                        NONE NONE            CORE      NEVER;
    EacRg11Snorm         COMPRESSED_SIGNED_RG11_EAC                 NONE NONE            CORE      NEVER;
    Astc4x4Unorm         COMPRESSED_RGBA_ASTC_4x4                   NONE NONE            ASTC      NEVER;
    Astc4x4Srgb          COMPRESSED_SRGB8_ALPHA8_ASTC_4x4           NONE NONE            ASTC      NEVER;
    Astc5x4Unorm         COMPRESSED_RGBA_ASTC_5x4                   NONE NONE            ASTC      NEVER;
    Astc5x4Srgb          COMPRESSED_SRGB8_ALPHA8_ASTC_5x4           NONE NONE            ASTC      NEVER;
    Astc5x5Unorm         COMPRESSED_RGBA_ASTC_5x5                   NONE NONE            ASTC      NEVER;
    Astc5x5Srgb          COMPRESSED_SRGB8_ALPHA8_ASTC_5x5           NONE NONE            ASTC      NEVER;
    Astc6x5Unorm         COMPRESSED_RGBA_ASTC_6x5                   NONE NONE            ASTC      NEVER;
    Astc6x5Srgb          COMPRESSED_SRGB8_ALPHA8_ASTC_6x5           NONE NONE            ASTC      NEVER;
    Astc6x6Unorm         COMPRESSED_RGBA_ASTC_6x6                   NONE NONE            ASTC      NEVER;
    Astc6x6Srgb          COMPRESSED_SRGB8_ALPHA8_ASTC_6x6           NONE NONE            ASTC      NEVER;
    Astc8x5Unorm         COMPRESSED_RGBA_ASTC_8x5                   NONE NONE            ASTC      NEVER;
    Astc8x5Srgb          COMPRESSED_SRGB8_ALPHA8_ASTC_8x5           NONE NONE            ASTC      NEVER;
    Astc8x6Unorm         COMPRESSED_RGBA_ASTC_8x6                   NONE NONE            ASTC      NEVER;
    Astc8x6Srgb          COMPRESSED_SRGB8_ALPHA8_ASTC_8x6           NONE NONE            ASTC      NEVER;
    Astc8x8Unorm         COMPRESSED_RGBA_ASTC_8x8                   NONE NONE            ASTC      NEVER;
    Astc8x8Srgb          COMPRESSED_SRGB8_ALPHA8_ASTC_8x8           NONE NONE            ASTC      NEVER;
    Astc10x5Unorm        COMPRESSED_RGBA_ASTC_10x5                  NONE NONE            ASTC      NEVER;
    Astc10x5Srgb         COMPRESSED_SRGB8_ALPHA8_ASTC_10x5          NONE NONE            ASTC      NEVER;
    Astc10x6Unorm        COMPRESSED_RGBA_ASTC_10x6                  NONE NONE            ASTC      NEVER;
    Astc10x6Srgb         COMPRESSED_SRGB8_ALPHA8_ASTC_10x6          NONE NONE            ASTC      NEVER;
    Astc10x8Unorm        COMPRESSED_RGBA_ASTC_10x8                  NONE NONE            ASTC      NEVER;
    Astc10x8Srgb         COMPRESSED_SRGB8_ALPHA8_ASTC_10x8          NONE NONE            ASTC      NEVER;
    Astc10x10Unorm       COMPRESSED_RGBA_ASTC_10x10                 NONE NONE            ASTC      NEVER;
    Astc10x10Srgb        COMPRESSED_SRGB8_ALPHA8_ASTC_10x10         NONE NONE            ASTC      NEVER;
    Astc12x10Unorm       COMPRESSED_RGBA_ASTC_12x10                 NONE NONE            ASTC      NEVER;
    Astc12x10Srgb        COMPRESSED_SRGB8_ALPHA8_ASTC_12x10         NONE NONE            ASTC      NEVER;
    Astc12x12Unorm       COMPRESSED_RGBA_ASTC_12x12                 NONE NONE            ASTC      NEVER;
    Astc12x12Srgb        COMPRESSED_SRGB8_ALPHA8_ASTC_12x12         NONE NONE            ASTC      NEVER;
    Bgra8Unorm           NONE               NONE            NONE                         NEVER     NEVER;
    Bgra8Srgb            NONE               NONE            NONE                         NEVER     NEVER;
}

/// Whether it has whole channels of one size, as buffers and images hold them.
fn is_regular(format: Format) -> bool {
    let is_plain = format.aspects() == Aspects::COLOR && !format.is_compressed() && !format.is_srgb();
    is_plain && format.info().color_bits[0].is_multiple_of(8)
}

/// The format to give a buffer's texture. GL samples none that is signed-normalised or packed, but an image unit may
/// have such a format, and then needs only texels of its size.
pub fn of_buffer_texture(format: Format) -> Option<Format> {
    if is_regular(format) && format.info().numeric != Numeric::Snorm {
        return Some(format);
    }
    let integers = [Format::R8Uint, Format::R16Uint, Format::R32Uint, Format::Rg32Uint];
    integers.into_iter().find(|it| it.info().block_bytes == format.info().block_bytes)
}

pub fn support(gl: &Gl, extensions: Extensions, format: Format) -> FormatSupport {
    let [has_textures, has_attachments] =
        host(format).needs.map(|needs| needs.is_some_and(|needs| extensions.contains(needs)));
    // Nothing but the host's own copy can read compressed blocks.
    if !has_textures || (format.is_compressed() && !extensions.contains(Extensions::COPY_IMAGE)) {
        return FormatSupport::default();
    }
    let info = format.info();
    let is_color = format.aspects() == Aspects::COLOR;
    let is_float_32 = info.numeric == Numeric::Float && info.color_bits[0] == 32;
    let channels = info.color_bits.iter().filter(|&&bits| bits > 0).count();
    let is_regular = is_regular(format);
    let is_core_image = is_regular
        && match channels {
            1 => info.color_bits[0] == 32,
            4 => info.color_bits[0] != 16 || !matches!(info.numeric, Numeric::Unorm | Numeric::Snorm),
            _ => false,
        };
    let is_other_image = (is_regular && channels != 3)
        || matches!(format, Format::Rgb10A2Unorm | Format::Rgb10A2Uint | Format::Rg11B10Float);
    let is_image = is_core_image || (is_other_image && extensions.contains(Extensions::IMAGE_FORMATS));

    let usage = [
        (FormatUsage::TEXTURE, true),
        (
            FormatUsage::FILTER,
            is_color && !format.is_integer() && (!is_float_32 || extensions.contains(Extensions::FLOAT_LINEAR)),
        ),
        (FormatUsage::ATTACHMENT, has_attachments),
        (
            FormatUsage::BLEND,
            has_attachments
                && is_color
                && !format.is_integer()
                && (!is_float_32 || extensions.contains(Extensions::FLOAT_BLEND)),
        ),
        (FormatUsage::STORAGE, is_image),
        (
            FormatUsage::BUFFER_VIEW,
            (is_image || of_buffer_texture(format) == Some(format)) && extensions.contains(Extensions::TEXTURE_BUFFER),
        ),
        (FormatUsage::VOLUME, is_color && !format.is_compressed()),
    ];
    FormatSupport {
        usage: usage.into_iter().filter_map(|(usage, is_offered)| is_offered.then_some(usage)).collect(),
        sample_counts: if has_attachments { sample_counts(gl, format) } else { 0 },
    }
}

fn sample_counts(gl: &Gl, format: Format) -> u8 {
    let counts = gl.sample_counts(host(format).internal).into_iter().filter_map(|count| u8::try_from(count).ok());
    // The pipe's sample mask has 32 bits.
    counts.filter(|count| count.is_power_of_two() && *count <= 32).fold(1, |all, count| all | count)
}
