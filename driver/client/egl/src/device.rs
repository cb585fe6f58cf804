//! `EGL_EXT_device_base`. There is one device: whatever the settings connect to.

use crate::{
    abi::{Name, Out},
    display::session,
    error::{Error::*, Result, require},
};
use mgpipe_registry::egl;
use std::{ffi::CStr, sync::LazyLock};

/// The `EGLDeviceEXT`.
pub static DEVICE: LazyLock<Name> = LazyLock::new(Name::unique);

pub fn query_devices(room: i32, devices: Out<Name>, count: Out<i32>) -> Result {
    require(!count.is_null() && (devices.is_null() || room > 0), BadParameter)?;
    devices.set(*DEVICE);
    count.set(1);
    Ok(())
}

pub fn query_attribute(device: Name, _name: i32, _value: Out<isize>) -> Result {
    // Only extensions define attributes of a device, and it has none.
    Err(if device == *DEVICE { BadAttribute } else { BadDevice })
}

pub fn query_string(device: Name, name: i32) -> Result<&'static CStr> {
    require(device == *DEVICE, BadDevice)?;
    require(name == egl::EXTENSIONS, BadParameter).map(|()| c"")
}

pub fn query_display_attribute(display: Name, name: i32, value: Out<Name>) -> Result {
    session(display)?;
    require(name == egl::DEVICE_EXT, BadAttribute).map(|()| value.set(*DEVICE))
}
