//! The one table of texel formats.
//!
//! A name lists channels from the lowest address. The 16-bit packed formats hold red in their highest bits, and the
//! 32-bit ones in their lowest, as GL's usual pixel types do.

use crate::resource::{Aspect, Aspects};

/// How a format's bits become numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Numeric {
    /// From 0 to 1.
    Unorm,
    /// From 0 to 1, with colour in the sRGB encoding.
    Srgb,
    /// From -1 to 1.
    Snorm,
    /// Floating point.
    Float,
    /// Unsigned integers.
    Uint,
    /// Signed integers.
    Sint,
}

/// One row of the table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FormatInfo {
    /// The format's name.
    pub name: &'static str,
    /// How colour or depth is read. Stencil is always an unsigned integer.
    pub numeric: Numeric,
    /// The bytes in one block.
    pub block_bytes: u32,
    /// The width and height of a block in texels: 1 unless the format is compressed.
    pub block: [u32; 2],
    /// The bits of red, green, blue and alpha; nominal where the format is compressed.
    pub color_bits: [u8; 4],
    /// The bits of depth.
    pub depth_bits: u8,
    /// The bits of stencil.
    pub stencil_bits: u8,
}

macro_rules! formats {
    ($($name:ident $numeric:ident $bytes:literal $width:literal $(x $height:literal)? [$($color:literal),*] $depth:literal $stencil:literal;)*) => {
        crate::choice! {
            /// How texels are stored.
            pub enum Format { $($name),* }
        }

        const TABLE: &[FormatInfo] = &[$(FormatInfo {
            name: stringify!($name),
            numeric: Numeric::$numeric,
            block_bytes: $bytes,
            block: [$width, [$($height,)? $width][0]],
            color_bits: [$($color),*],
            depth_bits: $depth,
            stencil_bits: $stencil,
        }),*];
    };
}

formats! {
    // name            numeric  bytes block colour bits      depth stencil
    R8Unorm            Unorm    1     1     [8, 0, 0, 0]     0  0;
    R8Snorm            Snorm    1     1     [8, 0, 0, 0]     0  0;
    R8Uint             Uint     1     1     [8, 0, 0, 0]     0  0;
    R8Sint             Sint     1     1     [8, 0, 0, 0]     0  0;
    Rg8Unorm           Unorm    2     1     [8, 8, 0, 0]     0  0;
    Rg8Snorm           Snorm    2     1     [8, 8, 0, 0]     0  0;
    Rg8Uint            Uint     2     1     [8, 8, 0, 0]     0  0;
    Rg8Sint            Sint     2     1     [8, 8, 0, 0]     0  0;
    Rgba8Unorm         Unorm    4     1     [8, 8, 8, 8]     0  0;
    Rgba8Srgb          Srgb     4     1     [8, 8, 8, 8]     0  0;
    Rgba8Snorm         Snorm    4     1     [8, 8, 8, 8]     0  0;
    Rgba8Uint          Uint     4     1     [8, 8, 8, 8]     0  0;
    Rgba8Sint          Sint     4     1     [8, 8, 8, 8]     0  0;
    Bgra8Unorm         Unorm    4     1     [8, 8, 8, 8]     0  0;
    Bgra8Srgb          Srgb     4     1     [8, 8, 8, 8]     0  0;
    R16Unorm           Unorm    2     1     [16, 0, 0, 0]    0  0;
    R16Snorm           Snorm    2     1     [16, 0, 0, 0]    0  0;
    R16Uint            Uint     2     1     [16, 0, 0, 0]    0  0;
    R16Sint            Sint     2     1     [16, 0, 0, 0]    0  0;
    R16Float           Float    2     1     [16, 0, 0, 0]    0  0;
    Rg16Unorm          Unorm    4     1     [16, 16, 0, 0]   0  0;
    Rg16Snorm          Snorm    4     1     [16, 16, 0, 0]   0  0;
    Rg16Uint           Uint     4     1     [16, 16, 0, 0]   0  0;
    Rg16Sint           Sint     4     1     [16, 16, 0, 0]   0  0;
    Rg16Float          Float    4     1     [16, 16, 0, 0]   0  0;
    Rgba16Unorm        Unorm    8     1     [16, 16, 16, 16] 0  0;
    Rgba16Snorm        Snorm    8     1     [16, 16, 16, 16] 0  0;
    Rgba16Uint         Uint     8     1     [16, 16, 16, 16] 0  0;
    Rgba16Sint         Sint     8     1     [16, 16, 16, 16] 0  0;
    Rgba16Float        Float    8     1     [16, 16, 16, 16] 0  0;
    R32Uint            Uint     4     1     [32, 0, 0, 0]    0  0;
    R32Sint            Sint     4     1     [32, 0, 0, 0]    0  0;
    R32Float           Float    4     1     [32, 0, 0, 0]    0  0;
    Rg32Uint           Uint     8     1     [32, 32, 0, 0]   0  0;
    Rg32Sint           Sint     8     1     [32, 32, 0, 0]   0  0;
    Rg32Float          Float    8     1     [32, 32, 0, 0]   0  0;
    Rgb32Uint          Uint     12    1     [32, 32, 32, 0]  0  0;
    Rgb32Sint          Sint     12    1     [32, 32, 32, 0]  0  0;
    Rgb32Float         Float    12    1     [32, 32, 32, 0]  0  0;
    Rgba32Uint         Uint     16    1     [32, 32, 32, 32] 0  0;
    Rgba32Sint         Sint     16    1     [32, 32, 32, 32] 0  0;
    Rgba32Float        Float    16    1     [32, 32, 32, 32] 0  0;
    Rgb565Unorm        Unorm    2     1     [5, 6, 5, 0]     0  0;
    Rgba4Unorm         Unorm    2     1     [4, 4, 4, 4]     0  0;
    Rgb5A1Unorm        Unorm    2     1     [5, 5, 5, 1]     0  0;
    Rgb10A2Unorm       Unorm    4     1     [10, 10, 10, 2]  0  0;
    Rgb10A2Uint        Uint     4     1     [10, 10, 10, 2]  0  0;
    Rg11B10Float       Float    4     1     [11, 11, 10, 0]  0  0;
    Rgb9E5Float        Float    4     1     [9, 9, 9, 0]     0  0;
    Depth16            Unorm    2     1     [0, 0, 0, 0]     16 0;
    Depth24            Unorm    4     1     [0, 0, 0, 0]     24 0;
    Depth32Float       Float    4     1     [0, 0, 0, 0]     32 0;
    Depth24Stencil8    Unorm    4     1     [0, 0, 0, 0]     24 8;
    Depth32FloatStencil8 Float  8     1     [0, 0, 0, 0]     32 8;
    Stencil8           Uint     1     1     [0, 0, 0, 0]     0  8;
    Bc1RgbUnorm        Unorm    8     4     [5, 6, 5, 0]     0  0;
    Bc1RgbSrgb         Srgb     8     4     [5, 6, 5, 0]     0  0;
    Bc1RgbaUnorm       Unorm    8     4     [5, 6, 5, 1]     0  0;
    Bc1RgbaSrgb        Srgb     8     4     [5, 6, 5, 1]     0  0;
    Bc2Unorm           Unorm    16    4     [5, 6, 5, 4]     0  0;
    Bc2Srgb            Srgb     16    4     [5, 6, 5, 4]     0  0;
    Bc3Unorm           Unorm    16    4     [5, 6, 5, 8]     0  0;
    Bc3Srgb            Srgb     16    4     [5, 6, 5, 8]     0  0;
    Bc4Unorm           Unorm    8     4     [8, 0, 0, 0]     0  0;
    Bc4Snorm           Snorm    8     4     [8, 0, 0, 0]     0  0;
    Bc5Unorm           Unorm    16    4     [8, 8, 0, 0]     0  0;
    Bc5Snorm           Snorm    16    4     [8, 8, 0, 0]     0  0;
    Bc6UnsignedFloat   Float    16    4     [16, 16, 16, 0]  0  0;
    Bc6SignedFloat     Float    16    4     [16, 16, 16, 0]  0  0;
    Bc7Unorm           Unorm    16    4     [8, 8, 8, 8]     0  0;
    Bc7Srgb            Srgb     16    4     [8, 8, 8, 8]     0  0;
    Etc2Rgb8Unorm      Unorm    8     4     [8, 8, 8, 0]     0  0;
    Etc2Rgb8Srgb       Srgb     8     4     [8, 8, 8, 0]     0  0;
    Etc2Rgb8A1Unorm    Unorm    8     4     [8, 8, 8, 1]     0  0;
    Etc2Rgb8A1Srgb     Srgb     8     4     [8, 8, 8, 1]     0  0;
    Etc2Rgba8Unorm     Unorm    16    4     [8, 8, 8, 8]     0  0;
    Etc2Rgba8Srgb      Srgb     16    4     [8, 8, 8, 8]     0  0;
    EacR11Unorm        Unorm    8     4     [11, 0, 0, 0]    0  0;
    EacR11Snorm        Snorm    8     4     [11, 0, 0, 0]    0  0;
    EacRg11Unorm       Unorm    16    4     [11, 11, 0, 0]   0  0;
    EacRg11Snorm       Snorm    16    4     [11, 11, 0, 0]   0  0;
    Astc4x4Unorm       Unorm    16  4 x 4   [8, 8, 8, 8]     0  0;
    Astc4x4Srgb        Srgb     16  4 x 4   [8, 8, 8, 8]     0  0;
    Astc5x4Unorm       Unorm    16  5 x 4   [8, 8, 8, 8]     0  0;
    Astc5x4Srgb        Srgb     16  5 x 4   [8, 8, 8, 8]     0  0;
    Astc5x5Unorm       Unorm    16  5 x 5   [8, 8, 8, 8]     0  0;
    Astc5x5Srgb        Srgb     16  5 x 5   [8, 8, 8, 8]     0  0;
    Astc6x5Unorm       Unorm    16  6 x 5   [8, 8, 8, 8]     0  0;
    Astc6x5Srgb        Srgb     16  6 x 5   [8, 8, 8, 8]     0  0;
    Astc6x6Unorm       Unorm    16  6 x 6   [8, 8, 8, 8]     0  0;
    Astc6x6Srgb        Srgb     16  6 x 6   [8, 8, 8, 8]     0  0;
    Astc8x5Unorm       Unorm    16  8 x 5   [8, 8, 8, 8]     0  0;
    Astc8x5Srgb        Srgb     16  8 x 5   [8, 8, 8, 8]     0  0;
    Astc8x6Unorm       Unorm    16  8 x 6   [8, 8, 8, 8]     0  0;
    Astc8x6Srgb        Srgb     16  8 x 6   [8, 8, 8, 8]     0  0;
    Astc8x8Unorm       Unorm    16  8 x 8   [8, 8, 8, 8]     0  0;
    Astc8x8Srgb        Srgb     16  8 x 8   [8, 8, 8, 8]     0  0;
    Astc10x5Unorm      Unorm    16  10 x 5  [8, 8, 8, 8]     0  0;
    Astc10x5Srgb       Srgb     16  10 x 5  [8, 8, 8, 8]     0  0;
    Astc10x6Unorm      Unorm    16  10 x 6  [8, 8, 8, 8]     0  0;
    Astc10x6Srgb       Srgb     16  10 x 6  [8, 8, 8, 8]     0  0;
    Astc10x8Unorm      Unorm    16  10 x 8  [8, 8, 8, 8]     0  0;
    Astc10x8Srgb       Srgb     16  10 x 8  [8, 8, 8, 8]     0  0;
    Astc10x10Unorm     Unorm    16  10 x 10 [8, 8, 8, 8]     0  0;
    Astc10x10Srgb      Srgb     16  10 x 10 [8, 8, 8, 8]     0  0;
    Astc12x10Unorm     Unorm    16  12 x 10 [8, 8, 8, 8]     0  0;
    Astc12x10Srgb      Srgb     16  12 x 10 [8, 8, 8, 8]     0  0;
    Astc12x12Unorm     Unorm    16  12 x 12 [8, 8, 8, 8]     0  0;
    Astc12x12Srgb      Srgb     16  12 x 12 [8, 8, 8, 8]     0  0;
}

impl Format {
    /// This format's row of the table.
    #[inline]
    pub const fn info(self) -> &'static FormatInfo {
        &TABLE[self as usize]
    }

    /// The aspects that a texel has.
    pub fn aspects(self) -> Aspects {
        match (self.info().depth_bits, self.info().stencil_bits) {
            (0, 0) => Aspects::COLOR,
            (_, 0) => Aspects::DEPTH,
            (0, _) => Aspects::STENCIL,
            _ => Aspects::DEPTH | Aspects::STENCIL,
        }
    }

    /// Whether texels come in blocks.
    pub const fn is_compressed(self) -> bool {
        self.info().block[0] > 1
    }

    /// Whether it is one of the ASTC formats.
    pub const fn is_astc(self) -> bool {
        Self::Astc4x4Unorm as u8 <= self as u8 && self as u8 <= Self::Astc12x12Srgb as u8
    }

    /// Whether shaders see integers.
    pub const fn is_integer(self) -> bool {
        matches!(self.info().numeric, Numeric::Uint | Numeric::Sint)
    }

    /// Whether colour is in the sRGB encoding.
    pub const fn is_srgb(self) -> bool {
        matches!(self.info().numeric, Numeric::Srgb)
    }

    /// The same bits without sRGB decoding. The table lists each sRGB format after this twin.
    pub const fn linear(self) -> Self {
        if self.is_srgb() { Self::ALL[self as usize - 1] } else { self }
    }

    /// The same bits with sRGB decoding, if there is such a format.
    pub fn srgb(self) -> Option<Self> {
        Self::ALL.get(self.linear() as usize + 1).copied().filter(|twin| twin.is_srgb())
    }

    /// The bytes in one block of `aspect`, as uploads and reads lay it out.
    ///
    /// Depth and stencil always travel apart: stencil as one byte, and 24-bit depth in the low bits of four.
    pub const fn transfer_bytes(self, aspect: Aspect) -> u32 {
        match aspect {
            Aspect::Color => self.info().block_bytes,
            Aspect::Depth if self.info().depth_bits == 16 => 2,
            Aspect::Depth => 4,
            Aspect::Stencil => 1,
        }
    }

    /// The bytes in tightly packed texels of this width, height and depth, or `None` on overflow.
    pub fn transfer_size(self, aspect: Aspect, [width, height, depth]: [u32; 3]) -> Option<u64> {
        let [block_width, block_height] = self.info().block;
        [width.div_ceil(block_width), height.div_ceil(block_height), depth]
            .into_iter()
            .try_fold(u64::from(self.transfer_bytes(aspect)), |size, count| size.checked_mul(count.into()))
    }
}
