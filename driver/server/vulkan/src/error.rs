//! Vulkan's errors, in the server's terms.

use ash::vk;
use mgpipe_backend::{Failure, Result};

/// Why there is no usable Vulkan device.
#[derive(Debug, thiserror::Error)]
pub enum OpenError {
    /// The loader or the driver refused a step.
    #[error("{step} failed: {result} ({result:?})")]
    Refused {
        /// The Vulkan command.
        step: &'static str,
        /// What it returned.
        result: vk::Result,
    },
    /// The loader found no driver.
    #[error("no Vulkan driver is installed, or none found a device")]
    NoDevice,
    /// Each device lacks something. The text names them all.
    #[error("no Vulkan device is usable: {0}")]
    Unsuitable(String),
    /// Validation was asked for, and would silently not happen.
    #[error("MGPIPE_VULKAN_VALIDATE is set, but VK_LAYER_KHRONOS_validation is not installed")]
    NoValidationLayer,
    /// The device opened, but could not make the back end's first objects.
    #[error("the Vulkan device could not start: {0}")]
    Start(#[from] Failure),
}

/// Gives Vulkan's results the error types of this crate.
pub(crate) trait Checked<T> {
    /// For a call on an open device.
    fn checked(self) -> Result<T>;
    /// For a step in opening one.
    fn during(self, step: &'static str) -> std::result::Result<T, OpenError>;
}

impl<T> Checked<T> for ash::prelude::VkResult<T> {
    fn checked(self) -> Result<T> {
        self.map_err(|result| match result {
            vk::Result::ERROR_OUT_OF_HOST_MEMORY
            | vk::Result::ERROR_OUT_OF_DEVICE_MEMORY
            | vk::Result::ERROR_TOO_MANY_OBJECTS => Failure::OutOfMemory,
            vk::Result::ERROR_DEVICE_LOST => Failure::DeviceLost("Vulkan reports VK_ERROR_DEVICE_LOST".into()),
            other => Failure::unsupported(format!("the Vulkan driver refused with {other:?}")),
        })
    }

    fn during(self, step: &'static str) -> std::result::Result<T, OpenError> {
        self.map_err(|result| OpenError::Refused { step, result })
    }
}
