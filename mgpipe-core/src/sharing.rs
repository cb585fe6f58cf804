//! Memory and fences that other processes, and other APIs, use too.
//!
//! Each is a *descriptor*, which the link hands over ahead of the call that takes it, or hands back beside a reply.

use crate::{Format, Handle, field::Reserved, kind, limits::MODIFIERS, resource::Channel};

crate::flags! {
    /// What a device can share.
    pub struct Sharing: u32 {
        DMA_BUF_IMPORT = 1,
        DMA_BUF_EXPORT = 1 << 1,
        /// Work can wait for a sync file, and give one.
        SYNC_FILES = 1 << 2,
        /// Memory that Vulkan has exported, on the same device and driver.
        OPAQUE_MEMORY = 1 << 3,
        /// Binary semaphores that Vulkan has exported, likewise.
        SEMAPHORES = 1 << 4,
    }
}

crate::choice! {
    /// What a descriptor that is waited for is.
    pub enum FenceKind { SyncFile, Semaphore }

    /// Vulkan's image layouts.
    pub enum Layout {
        Undefined,
        General,
        ColorAttachment,
        DepthStencilAttachment,
        DepthStencilReadOnly,
        ShaderReadOnly,
        TransferSource,
        TransferTarget,
        DepthReadOnlyStencilAttachment,
        DepthAttachmentStencilReadOnly,
    }
}

crate::record! {
    /// A device's part in sharing. Opaque descriptors pass only between users with the same two identifiers.
    pub struct SharingSupport { kinds: Sharing, device: [u8; 16], driver: [u8; 16] }

    /// A DRM format modifier that a device imports a format with.
    pub struct Modifier {
        number: u64,
        /// From 1 to 4.
        planes: u8,
        can_be_drawn_to: bool,
        reserved: Reserved<6>,
    }

    /// Where an object lies in opaque memory, which must be described as its exporter made it.
    pub struct Placement { memory_bytes: u64, offset: u64, is_dedicated: bool, is_linear: bool, reserved: Reserved<6> }

    /// The layout that a texture in opaque memory has as it passes a semaphore.
    pub struct Handover { texture: Handle<kind::Texture>, layout: Layout, reserved: Reserved<3> }

    /// Where one of a video frame's Y, Cb and Cr is found.
    pub struct Component {
        texture: Handle<kind::Texture>,
        /// A pixel's centre times this, plus `offset`, is where to sample, from 0 to 1.
        scale: [f32; 2],
        offset: [f32; 2],
        channel: Channel,
        reserved: Reserved<3>,
    }
}

impl Modifier {
    /// The length of the answer to `list_modifiers`. Zeroes follow its last entry.
    pub const LIST_BYTES: usize = MODIFIERS * size_of::<Self>();

    /// The entries of such an answer.
    pub fn read_list(bytes: &[u8]) -> impl Iterator<Item = Self> {
        let entries = bytes.chunks(size_of::<Self>()).map(zerocopy::TryFromBytes::try_read_from_bytes);
        entries.map_while(|entry| entry.ok().filter(|entry: &Self| (1..=4).contains(&entry.planes)))
    }
}

/// Each format that a dma-buf may have, with DRM's code for it, and the code that ignores its alpha.
const DRM_FORMATS: [(Format, [u8; 4], Option<[u8; 4]>); 10] = [
    (Format::Bgra8Unorm, *b"AR24", Some(*b"XR24")),
    (Format::Rgba8Unorm, *b"AB24", Some(*b"XB24")),
    (Format::Rgb565Unorm, *b"RG16", None),
    (Format::Rgb10A2Unorm, *b"AB30", Some(*b"XB30")),
    (Format::Rgba16Float, *b"AB4H", Some(*b"XB4H")),
    (Format::Rgba16Unorm, *b"AB48", Some(*b"XB48")),
    (Format::R8Unorm, *b"R8  ", None),
    (Format::Rg8Unorm, *b"GR88", None),
    (Format::R16Unorm, *b"R16 ", None),
    (Format::Rg16Unorm, *b"GR32", None),
];

/// Every DRM format that is one plane of a pipe format: its code, that format, and whether it ignores the alpha.
pub fn drm_formats() -> impl Iterator<Item = (u32, Format, bool)> {
    DRM_FORMATS.into_iter().flat_map(|(format, whole, opaque)| {
        let codes = [(Some(whole), false), (opaque, true)].into_iter();
        codes.filter_map(move |(code, is_opaque)| Some((u32::from_le_bytes(code?), format, is_opaque)))
    })
}

/// DRM's code for all the channels of `format`, which says nothing of sRGB.
pub fn drm_code(format: Format) -> Option<u32> {
    drm_formats().find(|row| row.1 == format.linear()).map(|row| row.0)
}
