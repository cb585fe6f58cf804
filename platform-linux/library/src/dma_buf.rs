//! The formats of a window's buffers.

use mgpipe_egl::winsys::NativeVisual;
use mgpipe_registry::egl;

/// `DRM_FORMAT_ARGB8888` and `DRM_FORMAT_XRGB8888`. Blue is the first byte of both.
pub const TRANSLUCENT_FORMAT: u32 = u32::from_le_bytes(*b"AR24");
pub const OPAQUE_FORMAT: u32 = u32::from_le_bytes(*b"XR24");

/// The kinds of window where a config with alpha is translucent, and any other is opaque.
pub fn visuals() -> Vec<NativeVisual> {
    let kinds = [(OPAQUE_FORMAT, false), (TRANSLUCENT_FORMAT, true)];
    kinds.map(|(id, is_translucent)| NativeVisual { id, class: egl::NONE, is_translucent }).into()
}
