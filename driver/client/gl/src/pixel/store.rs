//! `glPixelStore`: how rows and images lie in a program's memory.

use crate::entry::Number;
use crate::prelude::*;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Store {
    pub alignment: u32,
    pub row_length: u32,
    pub image_height: u32,
    pub skip_pixels: u32,
    pub skip_rows: u32,
    pub skip_images: u32,
    pub swap_bytes: bool,
    pub lsb_first: bool,
    /// Where these are set, lengths and skips apply to compressed images too.
    pub block_width: u32,
    pub block_height: u32,
    pub block_depth: u32,
    pub block_bytes: u32,
}

impl Store {
    /// Rows that follow each other with no gap.
    pub const TIGHT: Self = Self {
        alignment: 1,
        row_length: 0,
        image_height: 0,
        skip_pixels: 0,
        skip_rows: 0,
        skip_images: 0,
        swap_bytes: false,
        lsb_first: false,
        block_width: 0,
        block_height: 0,
        block_depth: 0,
        block_bytes: 0,
    };

    /// Whether it sets nothing but the alignment.
    #[inline]
    pub fn is_plain(&self) -> bool {
        *self == Self { alignment: self.alignment, ..Self::TIGHT }
    }
}

impl Default for Store {
    fn default() -> Self {
        Self { alignment: 4, ..Self::TIGHT }
    }
}

fn alignment(value: Params) -> Result<u32> {
    require(matches!(value.int(), 1 | 2 | 4 | 8), InvalidValue("the alignment is not 1, 2, 4 or 8"))?;
    count(value)
}

fn count(value: Params) -> Result<u32> {
    value.int().try_into().or(Err(InvalidValue("a length or a skip is negative")))
}

fn switch(value: Params) -> Result<bool> {
    Ok(Number::float(value.number(0)) != 0.0)
}

/// Declares the setter and the queries from one list.
macro_rules! parameters {
    ($($name:ident $side:ident $field:ident $parse:ident $contexts:ident;)*) => {
        fn set(ctx: &mut Context, name: u32, value: Params) -> Result {
            match name {
                $(gl::$name if ctx.has($contexts) => ctx.pixels.$side.$field = $parse(value)?,)*
                _ => return Err(InvalidEnum("unknown pixel storage parameter")),
            }
            Ok(())
        }

        state_table! {
            pub fn state(ctx) { $($name if $contexts => ctx.pixels.$side.$field),* }
        }
    };
}

parameters! {
    UNPACK_ALIGNMENT    unpack alignment    alignment ALL;
    UNPACK_ROW_LENGTH   unpack row_length   count     ALL;
    UNPACK_SKIP_PIXELS  unpack skip_pixels  count     ALL;
    UNPACK_SKIP_ROWS    unpack skip_rows    count     ALL;
    UNPACK_IMAGE_HEIGHT unpack image_height count     NOT_ES_2;
    UNPACK_SKIP_IMAGES  unpack skip_images  count     NOT_ES_2;
    UNPACK_SWAP_BYTES   unpack swap_bytes   switch    DESKTOP;
    UNPACK_LSB_FIRST    unpack lsb_first    switch    DESKTOP;
    PACK_ALIGNMENT      pack   alignment    alignment ALL;
    PACK_ROW_LENGTH     pack   row_length   count     ALL;
    PACK_SKIP_PIXELS    pack   skip_pixels  count     ALL;
    PACK_SKIP_ROWS      pack   skip_rows    count     ALL;
    PACK_IMAGE_HEIGHT   pack   image_height count     DESKTOP;
    PACK_SKIP_IMAGES    pack   skip_images  count     DESKTOP;
    PACK_SWAP_BYTES     pack   swap_bytes   switch    DESKTOP;
    PACK_LSB_FIRST      pack   lsb_first    switch    DESKTOP;

    UNPACK_COMPRESSED_BLOCK_WIDTH  unpack block_width  count DESKTOP;
    UNPACK_COMPRESSED_BLOCK_HEIGHT unpack block_height count DESKTOP;
    UNPACK_COMPRESSED_BLOCK_DEPTH  unpack block_depth  count DESKTOP;
    UNPACK_COMPRESSED_BLOCK_SIZE   unpack block_bytes  count DESKTOP;
    PACK_COMPRESSED_BLOCK_WIDTH    pack   block_width  count DESKTOP;
    PACK_COMPRESSED_BLOCK_HEIGHT   pack   block_height count DESKTOP;
    PACK_COMPRESSED_BLOCK_DEPTH    pack   block_depth  count DESKTOP;
    PACK_COMPRESSED_BLOCK_SIZE     pack   block_bytes  count DESKTOP;
}

#[doc(alias = "glPixelStore{i,f}")]
pub fn pixel_store(ctx: &mut Context, name: u32, value: Params) -> Result {
    crate::pixel::read_ahead::pass_over(ctx);
    set(ctx, name, value)
}
