//! What the shell and the server must know of a device, and a client need not.

/// A device's nature, apart from its capabilities.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Traits {
    /// Whether it draws with the host's processors.
    pub is_software: bool,
    /// What it keeps in bounds by itself. The server bounds the rest in each program's code.
    pub robustness: Robustness,
}

bitflags::bitflags! {
    /// A shader's accesses that stay inside their resource, whatever the index.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Robustness: u8 {
        /// Those within a uniform or a storage block.
        const BLOCKS = 1;
        /// Fetches from outside a texture's level, which give zero.
        const TEXELS = 1 << 1;
        /// Fetches from a level that a view lacks, which give zero.
        const LEVELS = 1 << 2;
        /// Fetches from outside a view of a buffer, which give zero.
        const BUFFER_TEXELS = 1 << 3;
        /// Loads and atomic operations outside an image, which give zero. Stores there never have an effect.
        const IMAGES = 1 << 4;
    }
}
