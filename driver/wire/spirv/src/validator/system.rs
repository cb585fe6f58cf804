//! The system's SPIRV-Tools, through its C API.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::ptr;

const SPV_ENV_VULKAN_1_1: c_int = 18;

/// `spv_diagnostic_t`.
#[repr(C)]
struct Diagnostic {
    position: [usize; 3],
    error: *const c_char,
    is_text_source: bool,
}

unsafe extern "C" {
    safe fn spvContextCreate(environment: c_int) -> *mut c_void;
    fn spvContextDestroy(context: *mut c_void);
    fn spvValidateBinary(context: *mut c_void, words: *const u32, count: usize, why: *mut *mut Diagnostic) -> c_int;
    fn spvDiagnosticDestroy(diagnostic: *mut Diagnostic);
}

/// Checks a module against Vulkan 1.1's rules, or gives the validator's words.
pub fn validate(words: &[u32]) -> Result<(), String> {
    let context = spvContextCreate(SPV_ENV_VULKAN_1_1);
    if context.is_null() {
        return Err("the validator does not know Vulkan 1.1".into());
    }
    let mut diagnostic = ptr::null_mut();
    // SAFETY: the context is live and the words are readable. The library sets `diagnostic` to null, or to a record
    // with a terminated string. Each is destroyed once, after its last use, and destroying null does nothing.
    unsafe {
        let status = spvValidateBinary(context, words.as_ptr(), words.len(), &mut diagnostic);
        let message = diagnostic.as_ref().map(|why| CStr::from_ptr(why.error).to_string_lossy().into_owned());
        spvDiagnosticDestroy(diagnostic);
        spvContextDestroy(context);
        if status == 0 { Ok(()) } else { Err(message.unwrap_or_else(|| format!("status {status}"))) }
    }
}
