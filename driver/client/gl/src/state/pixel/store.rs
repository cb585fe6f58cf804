//! The pixel storage modes, of which a context has one set for packing and one for unpacking.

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
