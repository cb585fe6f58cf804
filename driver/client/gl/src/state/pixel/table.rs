//! The one table of internal formats, and what OpenGL ES lets each be given as.

use mgpipe_core::Format;

use super::format::{Base, InternalFormat};
use crate::state::prelude::*;

const NEVER: Features = Features::NONE;
const LEGACY: Features = COMPAT.or(ES);
const NORM_16: Features = DESKTOP.or(ext::EXT_texture_norm16);
const SNORM: Features = DESKTOP.or(ext::EXT_render_snorm);
const FLOAT: Features = DESKTOP.or(ext::EXT_color_buffer_float);
const RGB_HALF: Features = DESKTOP.or(ext::EXT_color_buffer_half_float);
const HALF: Features = FLOAT.or(RGB_HALF);
const SRGB_R: Features = ext::EXT_texture_sRGB_R8;
const SRGB_RG: Features = ext::EXT_texture_sRGB_RG8;
const STENCIL: Features = ext::ARB_texture_stencil8.or(ext::OES_texture_stencil8);
const S3TC: Features = ext::EXT_texture_compression_s3tc;
const RGTC: Features = GL_3_0.or(ext::EXT_texture_compression_rgtc);
const BPTC: Features = ext::ARB_texture_compression_bptc.or(ext::EXT_texture_compression_bptc);
const ASTC: Features = ext::KHR_texture_compression_astc_ldr;
const ETC1: Features = ext::OES_compressed_ETC1_RGB8_texture;
const ETC2: Features = ES_3_0.or(ext::ARB_ES3_compatibility);

macro_rules! formats {
    ($is_sized:literal: $($name:ident $base:ident $natural:ident $textures:ident $attachments:ident;)*) => {
        &[$(InternalFormat {
            name: gl::$name,
            base: Base::$base,
            natural: Format::$natural,
            is_sized: $is_sized,
            textures: $textures,
            attachments: $attachments,
        }),*]
    };
}

pub static SIZED: &[InternalFormat] = formats! { true:
    // name                                   base           natural              textures attachments
    // Unsigned normalised.
    R8                                        Red            R8Unorm              ALL      ALL;
    RG8                                       Rg             Rg8Unorm             ALL      ALL;
    RGB8                                      Rgb            Rgba8Unorm           ALL      ALL;
    RGBA8                                     Rgba           Rgba8Unorm           ALL      ALL;
    BGRA8_EXT                                 Rgba           Rgba8Unorm           ES       ES;
    RGB565                                    Rgb            Rgb565Unorm          ALL      ALL;
    RGBA4                                     Rgba           Rgba4Unorm           ALL      ALL;
    RGB5_A1                                   Rgba           Rgb5A1Unorm          ALL      ALL;
    RGB10_A2                                  Rgba           Rgb10A2Unorm         ALL      ALL;
    R16                                       Red            R16Unorm             NORM_16  NORM_16;
    RG16                                      Rg             Rg16Unorm            NORM_16  NORM_16;
    RGBA16                                    Rgba           Rgba16Unorm          NORM_16  NORM_16;
    R3_G3_B2                                  Rgb            Rgba8Unorm           DESKTOP  DESKTOP;
    RGB4                                      Rgb            Rgba8Unorm           DESKTOP  DESKTOP;
    RGB5                                      Rgb            Rgba8Unorm           DESKTOP  DESKTOP;
    RGB12                                     Rgb            Rgba16Unorm          DESKTOP  DESKTOP;
    RGBA2                                     Rgba           Rgba8Unorm           DESKTOP  DESKTOP;
    RGBA12                                    Rgba           Rgba16Unorm          DESKTOP  DESKTOP;
    SRGB8_ALPHA8                              Rgba           Rgba8Srgb            ALL      ALL;
    SRGB8                                     Rgb            Rgba8Srgb            ALL      DESKTOP;
    SR8_EXT                                   Red            Rgba8Srgb            SRGB_R   NEVER;
    SRG8_EXT                                  Rg             Rgba8Srgb            SRGB_RG  NEVER;
    RGB10                                     Rgb            Rgb10A2Unorm         ALL      DESKTOP;
    RGB16                                     Rgb            Rgba16Unorm          NORM_16  DESKTOP;
    // Signed normalised.
    R8_SNORM                                  Red            R8Snorm              ALL      SNORM;
    RG8_SNORM                                 Rg             Rg8Snorm             ALL      SNORM;
    RGB8_SNORM                                Rgb            Rgba8Snorm           ALL      DESKTOP;
    RGBA8_SNORM                               Rgba           Rgba8Snorm           ALL      SNORM;
    R16_SNORM                                 Red            R16Snorm             NORM_16  SNORM;
    RG16_SNORM                                Rg             Rg16Snorm            NORM_16  SNORM;
    RGB16_SNORM                               Rgb            Rgba16Snorm          NORM_16  DESKTOP;
    RGBA16_SNORM                              Rgba           Rgba16Snorm          NORM_16  SNORM;
    // Floating point.
    R16F                                      Red            R16Float             ALL      HALF;
    RG16F                                     Rg             Rg16Float            ALL      HALF;
    RGB16F                                    Rgb            Rgba16Float          ALL      RGB_HALF;
    RGBA16F                                   Rgba           Rgba16Float          ALL      HALF;
    R32F                                      Red            R32Float             ALL      FLOAT;
    RG32F                                     Rg             Rg32Float            ALL      FLOAT;
    RGB32F                                    Rgb            Rgba32Float          ALL      DESKTOP;
    RGBA32F                                   Rgba           Rgba32Float          ALL      FLOAT;
    R11F_G11F_B10F                            Rgb            Rg11B10Float         ALL      FLOAT;
    RGB9_E5                                   Rgb            Rgb9E5Float          ALL      DESKTOP;
    // Integer.
    R8UI                                      Red            R8Uint               ALL      ALL;
    RG8UI                                     Rg             Rg8Uint              ALL      ALL;
    RGB8UI                                    Rgb            Rgba8Uint            ALL      DESKTOP;
    RGBA8UI                                   Rgba           Rgba8Uint            ALL      ALL;
    R8I                                       Red            R8Sint               ALL      ALL;
    RG8I                                      Rg             Rg8Sint              ALL      ALL;
    RGB8I                                     Rgb            Rgba8Sint            ALL      DESKTOP;
    RGBA8I                                    Rgba           Rgba8Sint            ALL      ALL;
    R16UI                                     Red            R16Uint              ALL      ALL;
    RG16UI                                    Rg             Rg16Uint             ALL      ALL;
    RGB16UI                                   Rgb            Rgba16Uint           ALL      DESKTOP;
    RGBA16UI                                  Rgba           Rgba16Uint           ALL      ALL;
    R16I                                      Red            R16Sint              ALL      ALL;
    RG16I                                     Rg             Rg16Sint             ALL      ALL;
    RGB16I                                    Rgb            Rgba16Sint           ALL      DESKTOP;
    RGBA16I                                   Rgba           Rgba16Sint           ALL      ALL;
    R32UI                                     Red            R32Uint              ALL      ALL;
    RG32UI                                    Rg             Rg32Uint             ALL      ALL;
    RGB32UI                                   Rgb            Rgba32Uint           ALL      DESKTOP;
    RGBA32UI                                  Rgba           Rgba32Uint           ALL      ALL;
    R32I                                      Red            R32Sint              ALL      ALL;
    RG32I                                     Rg             Rg32Sint             ALL      ALL;
    RGB32I                                    Rgb            Rgba32Sint           ALL      DESKTOP;
    RGBA32I                                   Rgba           Rgba32Sint           ALL      ALL;
    RGB10_A2UI                                Rgba           Rgb10A2Uint          ALL      ALL;
    // Depth and stencil.
    DEPTH_COMPONENT16                         Depth          Depth16              ALL      ALL;
    DEPTH_COMPONENT24                         Depth          Depth24              ALL      ALL;
    DEPTH_COMPONENT32F                        Depth          Depth32Float         ALL      ALL;
    DEPTH24_STENCIL8                          DepthStencil   Depth24Stencil8      ALL      ALL;
    DEPTH32F_STENCIL8                         DepthStencil   Depth32FloatStencil8 ALL      ALL;
    DEPTH_COMPONENT32                         Depth          Depth24              DESKTOP  DESKTOP;
    STENCIL_INDEX8                            Stencil        Stencil8             STENCIL  ALL;
    STENCIL_INDEX1                            Stencil        Stencil8             NEVER    DESKTOP;
    STENCIL_INDEX4                            Stencil        Stencil8             NEVER    DESKTOP;
    STENCIL_INDEX16                           Stencil        Stencil8             NEVER    DESKTOP;
    // Alpha, luminance and intensity.
    ALPHA4                                    Alpha          Rgba8Unorm           COMPAT   COMPAT;
    ALPHA8                                    Alpha          Rgba8Unorm           LEGACY   COMPAT;
    ALPHA12                                   Alpha          Rgba16Unorm          COMPAT   COMPAT;
    ALPHA16                                   Alpha          Rgba16Unorm          COMPAT   COMPAT;
    ALPHA8_SNORM                              Alpha          Rgba8Snorm           COMPAT   COMPAT;
    ALPHA16_SNORM                             Alpha          Rgba16Snorm          COMPAT   COMPAT;
    ALPHA16F_ARB                              Alpha          Rgba16Float          LEGACY   COMPAT;
    ALPHA32F_ARB                              Alpha          Rgba32Float          LEGACY   COMPAT;
    ALPHA8UI_EXT                              Alpha          Rgba8Uint            COMPAT   COMPAT;
    ALPHA8I_EXT                               Alpha          Rgba8Sint            COMPAT   COMPAT;
    ALPHA16UI_EXT                             Alpha          Rgba16Uint           COMPAT   COMPAT;
    ALPHA16I_EXT                              Alpha          Rgba16Sint           COMPAT   COMPAT;
    ALPHA32UI_EXT                             Alpha          Rgba32Uint           COMPAT   COMPAT;
    ALPHA32I_EXT                              Alpha          Rgba32Sint           COMPAT   COMPAT;
    LUMINANCE4                                Luminance      R8Unorm              COMPAT   COMPAT;
    LUMINANCE8                                Luminance      R8Unorm              LEGACY   COMPAT;
    LUMINANCE12                               Luminance      R16Unorm             COMPAT   COMPAT;
    LUMINANCE16                               Luminance      R16Unorm             COMPAT   COMPAT;
    LUMINANCE8_SNORM                          Luminance      R8Snorm              COMPAT   COMPAT;
    LUMINANCE16_SNORM                         Luminance      R16Snorm             COMPAT   COMPAT;
    LUMINANCE16F_ARB                          Luminance      R16Float             LEGACY   COMPAT;
    LUMINANCE32F_ARB                          Luminance      R32Float             LEGACY   COMPAT;
    LUMINANCE8UI_EXT                          Luminance      R8Uint               COMPAT   COMPAT;
    LUMINANCE8I_EXT                           Luminance      R8Sint               COMPAT   COMPAT;
    LUMINANCE16UI_EXT                         Luminance      R16Uint              COMPAT   COMPAT;
    LUMINANCE16I_EXT                          Luminance      R16Sint              COMPAT   COMPAT;
    LUMINANCE32UI_EXT                         Luminance      R32Uint              COMPAT   COMPAT;
    LUMINANCE32I_EXT                          Luminance      R32Sint              COMPAT   COMPAT;
    LUMINANCE4_ALPHA4                         LuminanceAlpha Rgba8Unorm           COMPAT   COMPAT;
    LUMINANCE8_ALPHA8                         LuminanceAlpha Rgba8Unorm           LEGACY   COMPAT;
    LUMINANCE12_ALPHA12                       LuminanceAlpha Rgba16Unorm          COMPAT   COMPAT;
    LUMINANCE16_ALPHA16                       LuminanceAlpha Rgba16Unorm          COMPAT   COMPAT;
    LUMINANCE8_ALPHA8_SNORM                   LuminanceAlpha Rgba8Snorm           COMPAT   COMPAT;
    LUMINANCE16_ALPHA16_SNORM                 LuminanceAlpha Rgba16Snorm          COMPAT   COMPAT;
    LUMINANCE_ALPHA16F_ARB                    LuminanceAlpha Rgba16Float          LEGACY   COMPAT;
    LUMINANCE_ALPHA32F_ARB                    LuminanceAlpha Rgba32Float          LEGACY   COMPAT;
    LUMINANCE_ALPHA8UI_EXT                    LuminanceAlpha Rgba8Uint            COMPAT   COMPAT;
    LUMINANCE_ALPHA8I_EXT                     LuminanceAlpha Rgba8Sint            COMPAT   COMPAT;
    LUMINANCE_ALPHA16UI_EXT                   LuminanceAlpha Rgba16Uint           COMPAT   COMPAT;
    LUMINANCE_ALPHA16I_EXT                    LuminanceAlpha Rgba16Sint           COMPAT   COMPAT;
    LUMINANCE_ALPHA32UI_EXT                   LuminanceAlpha Rgba32Uint           COMPAT   COMPAT;
    LUMINANCE_ALPHA32I_EXT                    LuminanceAlpha Rgba32Sint           COMPAT   COMPAT;
    INTENSITY4                                Intensity      R8Unorm              COMPAT   COMPAT;
    INTENSITY8                                Intensity      R8Unorm              COMPAT   COMPAT;
    INTENSITY12                               Intensity      R16Unorm             COMPAT   COMPAT;
    INTENSITY16                               Intensity      R16Unorm             COMPAT   COMPAT;
    INTENSITY8_SNORM                          Intensity      R8Snorm              COMPAT   COMPAT;
    INTENSITY16_SNORM                         Intensity      R16Snorm             COMPAT   COMPAT;
    INTENSITY16F_ARB                          Intensity      R16Float             COMPAT   COMPAT;
    INTENSITY32F_ARB                          Intensity      R32Float             COMPAT   COMPAT;
    INTENSITY8UI_EXT                          Intensity      R8Uint               COMPAT   COMPAT;
    INTENSITY8I_EXT                           Intensity      R8Sint               COMPAT   COMPAT;
    INTENSITY16UI_EXT                         Intensity      R16Uint              COMPAT   COMPAT;
    INTENSITY16I_EXT                          Intensity      R16Sint              COMPAT   COMPAT;
    INTENSITY32UI_EXT                         Intensity      R32Uint              COMPAT   COMPAT;
    INTENSITY32I_EXT                          Intensity      R32Sint              COMPAT   COMPAT;
    LUMINANCE6_ALPHA2                         LuminanceAlpha Rgba8Unorm           COMPAT   COMPAT;
    LUMINANCE12_ALPHA4                        LuminanceAlpha Rgba16Unorm          COMPAT   COMPAT;
    SLUMINANCE8                               Luminance      Rgba8Srgb            COMPAT   NEVER;
    SLUMINANCE8_ALPHA8                        LuminanceAlpha Rgba8Srgb            COMPAT   NEVER;
    // Compressed.
    COMPRESSED_RGB_S3TC_DXT1_EXT              Rgb            Bc1RgbUnorm          S3TC     NEVER;
    COMPRESSED_RGBA_S3TC_DXT1_EXT             Rgba           Bc1RgbaUnorm         S3TC     NEVER;
    COMPRESSED_RGBA_S3TC_DXT3_EXT             Rgba           Bc2Unorm             S3TC     NEVER;
    COMPRESSED_RGBA_S3TC_DXT5_EXT             Rgba           Bc3Unorm             S3TC     NEVER;
    COMPRESSED_SRGB_S3TC_DXT1_EXT             Rgb            Bc1RgbSrgb           S3TC     NEVER;
    COMPRESSED_SRGB_ALPHA_S3TC_DXT1_EXT       Rgba           Bc1RgbaSrgb          S3TC     NEVER;
    COMPRESSED_SRGB_ALPHA_S3TC_DXT3_EXT       Rgba           Bc2Srgb              S3TC     NEVER;
    COMPRESSED_SRGB_ALPHA_S3TC_DXT5_EXT       Rgba           Bc3Srgb              S3TC     NEVER;
    COMPRESSED_RED_RGTC1                      Red            Bc4Unorm             RGTC     NEVER;
    COMPRESSED_SIGNED_RED_RGTC1               Red            Bc4Snorm             RGTC     NEVER;
    COMPRESSED_RG_RGTC2                       Rg             Bc5Unorm             RGTC     NEVER;
    COMPRESSED_SIGNED_RG_RGTC2                Rg             Bc5Snorm             RGTC     NEVER;
    COMPRESSED_RGB_BPTC_UNSIGNED_FLOAT        Rgb            Bc6UnsignedFloat     BPTC     NEVER;
    COMPRESSED_RGB_BPTC_SIGNED_FLOAT          Rgb            Bc6SignedFloat       BPTC     NEVER;
    COMPRESSED_RGBA_BPTC_UNORM                Rgba           Bc7Unorm             BPTC     NEVER;
    COMPRESSED_SRGB_ALPHA_BPTC_UNORM          Rgba           Bc7Srgb              BPTC     NEVER;
    COMPRESSED_RGB8_ETC2                      Rgb            Etc2Rgb8Unorm        ETC2     NEVER;
    COMPRESSED_SRGB8_ETC2                     Rgb            Etc2Rgb8Srgb         ETC2     NEVER;
    COMPRESSED_RGB8_PUNCHTHROUGH_ALPHA1_ETC2  Rgba           Etc2Rgb8A1Unorm      ETC2     NEVER;
    COMPRESSED_SRGB8_PUNCHTHROUGH_ALPHA1_ETC2 Rgba           Etc2Rgb8A1Srgb       ETC2     NEVER;
    COMPRESSED_RGBA8_ETC2_EAC                 Rgba           Etc2Rgba8Unorm       ETC2     NEVER;
    COMPRESSED_SRGB8_ALPHA8_ETC2_EAC          Rgba           Etc2Rgba8Srgb        ETC2     NEVER;
    COMPRESSED_R11_EAC                        Red            EacR11Unorm          ETC2     NEVER;
    COMPRESSED_SIGNED_R11_EAC                 Red            EacR11Snorm          ETC2     NEVER;
    COMPRESSED_RG11_EAC                       Rg             EacRg11Unorm         ETC2     NEVER;
    COMPRESSED_SIGNED_RG11_EAC                Rg             EacRg11Snorm         ETC2     NEVER;
    ETC1_RGB8_OES                             Rgb            Etc2Rgb8Unorm        ETC1     NEVER;
    COMPRESSED_RGBA_ASTC_4x4                  Rgba           Astc4x4Unorm         ASTC     NEVER;
    COMPRESSED_SRGB8_ALPHA8_ASTC_4x4          Rgba           Astc4x4Srgb          ASTC     NEVER;
    COMPRESSED_RGBA_ASTC_5x4                  Rgba           Astc5x4Unorm         ASTC     NEVER;
    COMPRESSED_SRGB8_ALPHA8_ASTC_5x4          Rgba           Astc5x4Srgb          ASTC     NEVER;
    COMPRESSED_RGBA_ASTC_5x5                  Rgba           Astc5x5Unorm         ASTC     NEVER;
    COMPRESSED_SRGB8_ALPHA8_ASTC_5x5          Rgba           Astc5x5Srgb          ASTC     NEVER;
    COMPRESSED_RGBA_ASTC_6x5                  Rgba           Astc6x5Unorm         ASTC     NEVER;
    COMPRESSED_SRGB8_ALPHA8_ASTC_6x5          Rgba           Astc6x5Srgb          ASTC     NEVER;
    COMPRESSED_RGBA_ASTC_6x6                  Rgba           Astc6x6Unorm         ASTC     NEVER;
    COMPRESSED_SRGB8_ALPHA8_ASTC_6x6          Rgba           Astc6x6Srgb          ASTC     NEVER;
    COMPRESSED_RGBA_ASTC_8x5                  Rgba           Astc8x5Unorm         ASTC     NEVER;
    COMPRESSED_SRGB8_ALPHA8_ASTC_8x5          Rgba           Astc8x5Srgb          ASTC     NEVER;
    COMPRESSED_RGBA_ASTC_8x6                  Rgba           Astc8x6Unorm         ASTC     NEVER;
    COMPRESSED_SRGB8_ALPHA8_ASTC_8x6          Rgba           Astc8x6Srgb          ASTC     NEVER;
    COMPRESSED_RGBA_ASTC_8x8                  Rgba           Astc8x8Unorm         ASTC     NEVER;
    COMPRESSED_SRGB8_ALPHA8_ASTC_8x8          Rgba           Astc8x8Srgb          ASTC     NEVER;
    COMPRESSED_RGBA_ASTC_10x5                 Rgba           Astc10x5Unorm        ASTC     NEVER;
    COMPRESSED_SRGB8_ALPHA8_ASTC_10x5         Rgba           Astc10x5Srgb         ASTC     NEVER;
    COMPRESSED_RGBA_ASTC_10x6                 Rgba           Astc10x6Unorm        ASTC     NEVER;
    COMPRESSED_SRGB8_ALPHA8_ASTC_10x6         Rgba           Astc10x6Srgb         ASTC     NEVER;
    COMPRESSED_RGBA_ASTC_10x8                 Rgba           Astc10x8Unorm        ASTC     NEVER;
    COMPRESSED_SRGB8_ALPHA8_ASTC_10x8         Rgba           Astc10x8Srgb         ASTC     NEVER;
    COMPRESSED_RGBA_ASTC_10x10                Rgba           Astc10x10Unorm       ASTC     NEVER;
    COMPRESSED_SRGB8_ALPHA8_ASTC_10x10        Rgba           Astc10x10Srgb        ASTC     NEVER;
    COMPRESSED_RGBA_ASTC_12x10                Rgba           Astc12x10Unorm       ASTC     NEVER;
    COMPRESSED_SRGB8_ALPHA8_ASTC_12x10        Rgba           Astc12x10Srgb        ASTC     NEVER;
    COMPRESSED_RGBA_ASTC_12x12                Rgba           Astc12x12Unorm       ASTC     NEVER;
    COMPRESSED_SRGB8_ALPHA8_ASTC_12x12        Rgba           Astc12x12Srgb        ASTC     NEVER;
};

pub static UNSIZED: &[InternalFormat] = formats! { false:
    RED                                       Red            R8Unorm              DESKTOP  DESKTOP;
    RG                                        Rg             Rg8Unorm             DESKTOP  DESKTOP;
    RGB                                       Rgb            Rgba8Unorm           DESKTOP  DESKTOP;
    RGBA                                      Rgba           Rgba8Unorm           DESKTOP  DESKTOP;
    ALPHA                                     Alpha          Rgba8Unorm           COMPAT   COMPAT;
    LUMINANCE                                 Luminance      R8Unorm              COMPAT   COMPAT;
    LUMINANCE_ALPHA                           LuminanceAlpha Rgba8Unorm           COMPAT   COMPAT;
    INTENSITY                                 Intensity      R8Unorm              COMPAT   COMPAT;
    RED_SNORM                                 Red            R8Snorm              COMPAT   COMPAT;
    RG_SNORM                                  Rg             Rg8Snorm             COMPAT   COMPAT;
    RGB_SNORM                                 Rgb            Rgba8Snorm           COMPAT   COMPAT;
    RGBA_SNORM                                Rgba           Rgba8Snorm           COMPAT   COMPAT;
    ALPHA_SNORM                               Alpha          Rgba8Snorm           COMPAT   COMPAT;
    LUMINANCE_SNORM                           Luminance      R8Snorm              COMPAT   COMPAT;
    LUMINANCE_ALPHA_SNORM                     LuminanceAlpha Rgba8Snorm           COMPAT   COMPAT;
    INTENSITY_SNORM                           Intensity      R8Snorm              COMPAT   COMPAT;
    SRGB                                      Rgb            Rgba8Srgb            DESKTOP  DESKTOP;
    SRGB_ALPHA                                Rgba           Rgba8Srgb            DESKTOP  DESKTOP;
    SLUMINANCE                                Luminance      Rgba8Srgb            COMPAT   NEVER;
    SLUMINANCE_ALPHA                          LuminanceAlpha Rgba8Srgb            COMPAT   NEVER;
    DEPTH_COMPONENT                           Depth          Depth24              DESKTOP  DESKTOP;
    DEPTH_STENCIL                             DepthStencil   Depth24Stencil8      DESKTOP  DESKTOP;
    STENCIL_INDEX                             Stencil        Stencil8             STENCIL  DESKTOP;
};

/// The generic compressed formats, and the uncompressed ones that GL lets stand in for them.
pub const GENERIC: &[(u32, u32)] = &[
    (gl::COMPRESSED_RED, gl::RED),
    (gl::COMPRESSED_RG, gl::RG),
    (gl::COMPRESSED_RGB, gl::RGB),
    (gl::COMPRESSED_RGBA, gl::RGBA),
    (gl::COMPRESSED_ALPHA, gl::ALPHA),
    (gl::COMPRESSED_LUMINANCE, gl::LUMINANCE),
    (gl::COMPRESSED_LUMINANCE_ALPHA, gl::LUMINANCE_ALPHA),
    (gl::COMPRESSED_INTENSITY, gl::INTENSITY),
    (gl::COMPRESSED_SRGB, gl::SRGB),
    (gl::COMPRESSED_SRGB_ALPHA, gl::SRGB_ALPHA),
    (gl::COMPRESSED_SLUMINANCE, gl::SLUMINANCE),
    (gl::COMPRESSED_SLUMINANCE_ALPHA, gl::SLUMINANCE_ALPHA),
    // `S3_s3tc` has no specification, and programs only ever give it pixels.
    (gl::RGB_S3TC, gl::RGB),
    (gl::RGB4_S3TC, gl::RGB),
    (gl::RGBA_S3TC, gl::RGBA),
    (gl::RGBA4_S3TC, gl::RGBA),
    (gl::RGBA_DXT5_S3TC, gl::RGBA),
    (gl::RGBA4_DXT5_S3TC, gl::RGBA),
];

/// The client format and types that OpenGL ES pairs with a sized format. The first type is the one that it reads as.
pub struct Pairing {
    pub sized: u32,
    pub format: u32,
    pub types: &'static [u32],
    /// Whether an image of the unsized format, given in the first type, has this sized one.
    pub is_implied: bool,
}

macro_rules! pairings {
    ($($is_implied:literal { $($sized:ident $format:ident $($ty:ident)+;)* })*) => {
        &[$($(Pairing { sized: gl::$sized, format: gl::$format, types: &[$(gl::$ty),+], is_implied: $is_implied },)*)*]
    };
}

pub static PAIRINGS: &[Pairing] = pairings! {
    true {
        R8                      RED             UNSIGNED_BYTE;
        RG8                     RG              UNSIGNED_BYTE;
        RGB8                    RGB             UNSIGNED_BYTE;
        RGBA8                   RGBA            UNSIGNED_BYTE;
        BGRA8_EXT               BGRA            UNSIGNED_BYTE;
        RGB565                  RGB             UNSIGNED_SHORT_5_6_5 UNSIGNED_BYTE;
        RGBA4                   RGBA            UNSIGNED_SHORT_4_4_4_4 UNSIGNED_BYTE;
        RGB5_A1                 RGBA            UNSIGNED_SHORT_5_5_5_1 UNSIGNED_BYTE UNSIGNED_INT_2_10_10_10_REV;
        RGB10_A2                RGBA            UNSIGNED_INT_2_10_10_10_REV;
        RGB10                   RGB             UNSIGNED_INT_2_10_10_10_REV;
        R16F                    RED             HALF_FLOAT FLOAT;
        RG16F                   RG              HALF_FLOAT FLOAT;
        RGB16F                  RGB             HALF_FLOAT FLOAT;
        RGBA16F                 RGBA            HALF_FLOAT FLOAT;
        R32F                    RED             FLOAT;
        RG32F                   RG              FLOAT;
        RGB32F                  RGB             FLOAT;
        RGBA32F                 RGBA            FLOAT;
        ALPHA8                  ALPHA           UNSIGNED_BYTE;
        ALPHA16F_ARB            ALPHA           HALF_FLOAT FLOAT;
        ALPHA32F_ARB            ALPHA           FLOAT;
        LUMINANCE8              LUMINANCE       UNSIGNED_BYTE;
        LUMINANCE16F_ARB        LUMINANCE       HALF_FLOAT FLOAT;
        LUMINANCE32F_ARB        LUMINANCE       FLOAT;
        LUMINANCE8_ALPHA8       LUMINANCE_ALPHA UNSIGNED_BYTE;
        LUMINANCE_ALPHA16F_ARB  LUMINANCE_ALPHA HALF_FLOAT FLOAT;
        LUMINANCE_ALPHA32F_ARB  LUMINANCE_ALPHA FLOAT;
        DEPTH_COMPONENT16       DEPTH_COMPONENT UNSIGNED_SHORT UNSIGNED_INT;
        DEPTH_COMPONENT24       DEPTH_COMPONENT UNSIGNED_INT;
        DEPTH24_STENCIL8        DEPTH_STENCIL   UNSIGNED_INT_24_8;
    }
    false {
        SR8_EXT                 RED             UNSIGNED_BYTE;
        SRG8_EXT                RG              UNSIGNED_BYTE;
        SRGB8                   RGB             UNSIGNED_BYTE;
        SRGB8_ALPHA8            RGBA            UNSIGNED_BYTE;
        R11F_G11F_B10F          RGB             UNSIGNED_INT_10F_11F_11F_REV HALF_FLOAT FLOAT;
        RGB9_E5                 RGB             UNSIGNED_INT_5_9_9_9_REV HALF_FLOAT FLOAT;
        RGB10_A2UI              RGBA_INTEGER    UNSIGNED_INT_2_10_10_10_REV;
        DEPTH_COMPONENT32F      DEPTH_COMPONENT FLOAT;
        DEPTH32F_STENCIL8       DEPTH_STENCIL   FLOAT_32_UNSIGNED_INT_24_8_REV;
        STENCIL_INDEX8          STENCIL_INDEX   UNSIGNED_BYTE;
        R8_SNORM                RED             BYTE;
        RG8_SNORM               RG              BYTE;
        RGB8_SNORM              RGB             BYTE;
        RGBA8_SNORM             RGBA            BYTE;
        R16                     RED             UNSIGNED_SHORT;
        RG16                    RG              UNSIGNED_SHORT;
        RGB16                   RGB             UNSIGNED_SHORT;
        RGBA16                  RGBA            UNSIGNED_SHORT;
        R16_SNORM               RED             SHORT;
        RG16_SNORM              RG              SHORT;
        RGB16_SNORM             RGB             SHORT;
        RGBA16_SNORM            RGBA            SHORT;
        R8UI                    RED_INTEGER     UNSIGNED_BYTE;
        RG8UI                   RG_INTEGER      UNSIGNED_BYTE;
        RGB8UI                  RGB_INTEGER     UNSIGNED_BYTE;
        RGBA8UI                 RGBA_INTEGER    UNSIGNED_BYTE;
        R8I                     RED_INTEGER     BYTE;
        RG8I                    RG_INTEGER      BYTE;
        RGB8I                   RGB_INTEGER     BYTE;
        RGBA8I                  RGBA_INTEGER    BYTE;
        R16UI                   RED_INTEGER     UNSIGNED_SHORT;
        RG16UI                  RG_INTEGER      UNSIGNED_SHORT;
        RGB16UI                 RGB_INTEGER     UNSIGNED_SHORT;
        RGBA16UI                RGBA_INTEGER    UNSIGNED_SHORT;
        R16I                    RED_INTEGER     SHORT;
        RG16I                   RG_INTEGER      SHORT;
        RGB16I                  RGB_INTEGER     SHORT;
        RGBA16I                 RGBA_INTEGER    SHORT;
        R32UI                   RED_INTEGER     UNSIGNED_INT;
        RG32UI                  RG_INTEGER      UNSIGNED_INT;
        RGB32UI                 RGB_INTEGER     UNSIGNED_INT;
        RGBA32UI                RGBA_INTEGER    UNSIGNED_INT;
        R32I                    RED_INTEGER     INT;
        RG32I                   RG_INTEGER      INT;
        RGB32I                  RGB_INTEGER     INT;
        RGBA32I                 RGBA_INTEGER    INT;
    }
    true {
        SRGB8                   SRGB            UNSIGNED_BYTE;
        SRGB8_ALPHA8            SRGB_ALPHA      UNSIGNED_BYTE;
    }
};
