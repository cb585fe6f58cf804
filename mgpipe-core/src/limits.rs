//! The protocol's own limits. A device's, which may be lower, are in its [`Limits`](crate::capabilities::Limits).

/// The newest protocol version that this build speaks.
pub const PROTOCOL_VERSION: u32 = 1;

/// The longest record: room for a whole block of constants, and small enough to copy out of a ring cheaply.
pub const RECORD_BYTES: usize = 128 << 10;
/// The most bulk data in one call: a quarter of the staging arena, so that pieces overlap. Larger transfers go in pieces.
pub const BULK_BYTES: usize = 8 << 20;
/// The largest buffer, which keeps the sum of any offset and size within 32 bits.
pub const BUFFER_BYTES: u32 = 1 << 30;
/// The largest block of constants in one program.
pub const CONSTANT_BYTES: u32 = 64 << 10;
/// Handles of each kind use slots below this.
pub const SLOTS: u32 = 1 << 20;
/// A blob's length is a multiple of this, the smallest page. An end with larger pages maps the rest of the last one.
pub const BLOB_ALIGNMENT: usize = 4096;
/// The most ranges in one draw.
pub const DRAW_RANGES: usize = 4096;

/// Colour attachments in a framebuffer.
pub const COLOR_ATTACHMENTS: usize = 8;
/// Attributes in a vertex layout, and vertex buffer slots.
pub const VERTEX_ATTRIBUTES: usize = 32;
/// Viewports, and scissor rectangles.
pub const VIEWPORTS: usize = 16;
/// Texture slots of a program: 32 for each of five stages.
pub const TEXTURES: usize = 160;
/// Uniform buffer slots of a program: GL's 14 for each of six stages.
pub const UNIFORM_BUFFERS: usize = 84;
/// Storage buffer slots of a program, atomic counter buffers among them.
pub const STORAGE_BUFFERS: usize = 48;
/// Image slots of a program.
pub const IMAGES: usize = 32;
/// Buffers that one transform feedback operation writes.
pub const FEEDBACK_BUFFERS: usize = 4;
/// The format modifiers that one export may choose from.
pub const MODIFIERS: usize = 256;
