//! The host's EGL and OpenGL ES.

mod devices;
mod egl;
mod export;
mod extensions;
mod external;
mod gles;
mod sharing;

pub use devices::HostDevice;
pub use egl::{Display, HostContext};
pub use export::Exports;
pub use extensions::Extensions;
pub use external::ExternalBuffers;
pub use gles::{Fence, Gl};
pub use sharing::Imports;

/// Declares a table of C functions, with a method for each. `[EXTENSION]` marks one that only that extension brings.
///
/// A function is `unsafe` if it takes an address. The others cannot harm memory, whatever their arguments.
macro_rules! functions {
    ($table:ident, $prefix:literal;
     $($([$extension:ident])? $safety:ident $name:ident($($argument:ident: $type:ty),*) $(-> $result:ty)?;)*) => {
        #[allow(non_snake_case, reason = "these are the specification's names")]
        pub struct $table {
            $($name: Option<unsafe extern "system" fn($($type),*) $(-> $result)?>,)*
        }

        #[allow(non_snake_case, clippy::too_many_arguments, reason = "these are the specification's signatures")]
        impl $table {
            /// `suffix` says how the names of an extension's functions end, or `None` if it is absent.
            ///
            /// # Safety
            /// `loader` must give each function by its name, or null.
            unsafe fn resolve(
                loader: $crate::Loader<'_>,
                suffix: impl Fn($crate::host::Extensions) -> Option<&'static str>,
            ) -> Result<Self, $crate::OpenError> {
                let find = |name: &'static str, extension: $crate::host::Extensions| {
                    let Some(suffix) = suffix(extension) else { return Ok(std::ptr::null()) };
                    let full_name = std::ffi::CString::new([name, suffix].concat()).expect("names hold no NUL");
                    Some(loader(&full_name)).filter(|found| !found.is_null()).ok_or($crate::OpenError::Missing(name))
                };
                Ok(Self {$($name: {
                    let extension = $crate::host::Extensions::empty() $(| $crate::host::Extensions::$extension)?;
                    let address = find(concat!($prefix, stringify!($name)), extension)?;
                    // SAFETY: the address is null or that of the function with this signature.
                    unsafe {
                        std::mem::transmute::<*const std::ffi::c_void, Option<unsafe extern "system" fn($($type),*) $(-> $result)?>>(address)
                    }
                },)*})
            }

            $($crate::host::functions!(@method $safety $name($($argument: $type),*) $(-> $result)?);)*
        }
    };
    (@method safe $($signature:tt)*) => { $crate::host::functions!(@body [] $($signature)*); };
    (@method unsafe $($signature:tt)*) => { $crate::host::functions!(@body [unsafe] $($signature)*); };
    (@body [$($safety:tt)?] $name:ident($($argument:ident: $type:ty),*) $(-> $result:ty)?) => {
        #[inline]
        pub $($safety)? fn $name(&self, $($argument: $type),*) $(-> $result)? {
            let function = self.$name.expect("a function is called only where its extension is present");
            // SAFETY: the driver is still loaded, and the caller vouches for any address.
            unsafe { function($($argument),*) }
        }
    };
}
use functions;

/// # Safety
/// `text` must be null or a C string.
unsafe fn owned_text(text: *const std::ffi::c_char) -> String {
    if text.is_null() {
        return String::new();
    }
    // SAFETY: the caller vouches for the string.
    unsafe { std::ffi::CStr::from_ptr(text) }.to_string_lossy().into_owned()
}
