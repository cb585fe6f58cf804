//! Memory that a client shares with the device.

use crate::copying;
use mgpipe_core::Bulk;
use std::{any::Any, ffi::c_void, ptr::NonNull, sync::Arc};

/// Mapped memory that the client may write at any moment.
#[derive(Clone, Debug)]
pub struct Blob {
    bytes: NonNull<[u8]>,
    hardware_buffer: Option<NonNull<c_void>>,
    _owner: Arc<dyn Any + Send + Sync>,
}

// SAFETY: the memory belongs to no thread, and nor does a hardware buffer.
unsafe impl Send for Blob {}

impl Blob {
    /// # Safety
    /// `bytes` start a page, and stay readable and writable while `owner` lives. So does the `AHardwareBuffer`, if any.
    pub unsafe fn new(
        bytes: NonNull<[u8]>,
        hardware_buffer: Option<NonNull<c_void>>,
        owner: Arc<dyn Any + Send + Sync>,
    ) -> Self {
        Self { bytes, hardware_buffer, _owner: owner }
    }

    /// The mapping.
    pub fn bytes(&self) -> NonNull<[u8]> {
        self.bytes
    }

    /// The mapping, as room for pixels. The client may change them meanwhile, so no decision may rest on them.
    pub fn pixels(&mut self) -> &mut [u8] {
        // SAFETY: the owner keeps the bytes mapped, and any value is a valid byte. Clones only use their address.
        unsafe { self.bytes.as_mut() }
    }

    /// The bytes, to copy or compare.
    pub fn bulk(&self) -> Bulk<'_> {
        // SAFETY: the owner keeps them mapped.
        unsafe { Bulk::from_raw(self.bytes.as_ptr().cast(), self.bytes.len()) }
    }

    /// Replaces bytes with others from elsewhere.
    ///
    /// # Panics
    /// If they leave the blob, or overlap their target.
    pub fn write(&self, offset: usize, bytes: Bulk<'_>) {
        let target =
            self.bulk().get(offset..offset.saturating_add(bytes.len())).expect("the server checks every range");
        assert!(target.as_ptr().addr().abs_diff(bytes.as_ptr().addr()) >= bytes.len(), "a blob is copied onto itself");
        // SAFETY: the target lies inside the mapping, which is writable, and apart from the source.
        unsafe { copying::copy(bytes, target.as_ptr().cast_mut()) }
    }

    /// The `AHardwareBuffer` that holds the bytes, on Android.
    pub fn hardware_buffer(&self) -> Option<NonNull<c_void>> {
        self.hardware_buffer
    }
}
