//! `glPixelStore`: how rows and images lie in a program's memory.

use crate::api::value::Number;
use crate::emit::pixel::read_ahead;
use crate::emit::prelude::*;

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
        pub fn set(state: &mut GlState, name: u32, value: Params) -> Result {
            match name {
                $(gl::$name if state.has($contexts) => state.pixels.$side.$field = $parse(value)?,)*
                _ => return Err(InvalidEnum("unknown pixel storage parameter")),
            }
            Ok(())
        }

        state_table! {
            pub fn get_value(state) { $($name if $contexts => state.pixels.$side.$field),* }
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
    read_ahead::pass_over(ctx);
    set(&mut ctx.state, name, value)
}
