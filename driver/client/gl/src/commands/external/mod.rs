//! What Vulkan has exported: memory objects and semaphores, and the identity of the device that must have made them.

pub mod memory;
pub mod semaphore;
pub mod texture;

use std::os::fd::{FromRawFd, OwnedFd};

use crate::emit::prelude::*;
use crate::state::external::FEATURE;

state_table! {
    pub fn get_value(state) {
        NUM_DEVICE_UUIDS_EXT if FEATURE => 1,
    }
}

#[doc(alias = "glGetUnsignedBytevEXT")]
pub fn get_bytes(state: &GlState, name: u32, bytes: Out<u8>) -> Result {
    require(name == gl::DRIVER_UUID_EXT, InvalidEnum("unknown state"))?;
    bytes.write(&state.limits().sharing.driver);
    Ok(())
}

#[doc(alias = "glGetUnsignedBytei_vEXT")]
pub fn get_indexed_bytes(state: &GlState, name: u32, index: u32, bytes: Out<u8>) -> Result {
    require(name == gl::DEVICE_UUID_EXT, InvalidEnum("unknown state"))?;
    require(index == 0, InvalidValue("the index is out of range"))?;
    bytes.write(&state.limits().sharing.device);
    Ok(())
}

fn check_kind(kind: u32) -> Result {
    require(kind == gl::HANDLE_TYPE_OPAQUE_FD_EXT, InvalidEnum("unknown handle type"))
}

/// Takes over the descriptor of an import that nothing else refuses.
fn adopt(descriptor: i32) -> Result<OwnedFd> {
    require(descriptor >= 0, InvalidValue("the descriptor is negative"))?;
    // SAFETY: the import commands give GL an open descriptor if they succeed.
    Ok(unsafe { OwnedFd::from_raw_fd(descriptor) })
}

fn duplicate(descriptor: &OwnedFd) -> Result<OwnedFd> {
    descriptor.try_clone().or(Err(OutOfMemory("the process has too many descriptors")))
}
