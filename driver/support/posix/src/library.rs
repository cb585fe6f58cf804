//! Shared libraries. They are never unloaded, since graphics drivers leave threads and exit handlers behind.

use std::{
    ffi::{CStr, CString, OsStr, c_void},
    mem::MaybeUninit,
    os::unix::ffi::OsStrExt,
    path::PathBuf,
    ptr::NonNull,
};

/// A loaded library.
#[derive(Clone, Copy, Debug)]
pub struct Library(NonNull<c_void>);

// SAFETY: the loader's handles may be used from any thread.
unsafe impl Send for Library {}
// SAFETY: as for `Send`.
unsafe impl Sync for Library {}

impl Library {
    /// Loads a library by name or by path, keeping its symbols to itself. The error is the loader's.
    ///
    /// # Safety
    /// The library's initialisers run.
    pub unsafe fn load(name: impl AsRef<OsStr>) -> Result<Self, String> {
        let name = CString::new(name.as_ref().as_bytes()).map_err(|error| error.to_string())?;
        // SAFETY: the name is a C string, and so is the loader's message after a failure.
        unsafe {
            let handle = NonNull::new(libc::dlopen(name.as_ptr(), libc::RTLD_LAZY | libc::RTLD_LOCAL));
            handle.map(Self).ok_or_else(|| CStr::from_ptr(libc::dlerror()).to_string_lossy().into_owned())
        }
    }

    /// The address of a symbol of the library, or of one that it depends on.
    pub fn address(self, name: &CStr) -> Option<NonNull<c_void>> {
        // SAFETY: the handle stays open for ever.
        NonNull::new(unsafe { libc::dlsym(self.0.as_ptr(), name.as_ptr()) })
    }

    /// A function of the library.
    ///
    /// # Safety
    /// `Function` is the type of a pointer to the function of that name.
    pub unsafe fn function<Function: Copy>(self, name: &CStr) -> Result<Function, String> {
        const { assert!(size_of::<Function>() == size_of::<*const c_void>()) };
        let address = self.address(name).ok_or_else(|| format!("the library lacks {}", name.to_string_lossy()))?;
        // SAFETY: the caller names the right type.
        Ok(unsafe { std::mem::transmute_copy(&address) })
    }
}

/// Declares a table of C functions, with a `load` that finds each by name in one of some libraries.
#[macro_export]
macro_rules! library_functions {
    ($(#[$doc:meta])* $visibility:vis struct $table:ident {
        $($field:ident = $symbol:literal: fn($($parameter:ty),*) $(-> $result:ty)?;)*
    }) => {
        $(#[$doc])*
        $visibility struct $table { $(pub $field: unsafe extern "C" fn($($parameter),*) $(-> $result)?,)* }

        impl $table {
            /// # Safety
            /// The functions have the types declared here.
            unsafe fn load(libraries: &[$crate::Library]) -> Result<Self, String> {
                let owner = |name| libraries.iter().find(|library| library.address(name).is_some()).unwrap_or(&libraries[0]);
                // SAFETY: the caller vouches for the types.
                Ok(unsafe { Self { $($field: owner($symbol).function($symbol)?,)* } })
            }
        }
    };
}

/// The file that holds this code, as the loader was given it.
pub fn own_library_path() -> Option<PathBuf> {
    let mut found = MaybeUninit::<libc::Dl_info>::uninit();
    // SAFETY: on success the call fills `found`, whose file name is a C string.
    unsafe {
        (libc::dladdr(own_library_path as *const c_void, found.as_mut_ptr()) != 0)
            .then(|| OsStr::from_bytes(CStr::from_ptr(found.assume_init().dli_fname).to_bytes()).into())
    }
}
