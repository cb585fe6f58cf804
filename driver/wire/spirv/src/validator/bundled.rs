//! SPIRV-Tools as its crate builds it.

use spirv_tools::{TargetEnv, val::Validator};

/// Checks a module against Vulkan 1.1's rules, or gives the validator's words.
pub fn validate(words: &[u32]) -> Result<(), String> {
    spirv_tools::val::create(Some(TargetEnv::Vulkan_1_1)).validate(words, None).map_err(|error| error.to_string())
}
