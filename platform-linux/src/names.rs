// The files of the folder from which glvnd loads the driver. `build.rs` includes this too.

/// GLX finds a vendor only by this pattern of name, along the library path. EGL and the command load the same file.
pub const LIBRARY: &str = "libGLX_mgpipe.so.0";
/// Describes the library to EGL.
pub const MANIFEST: &str = "mgpipe.json";
pub const MANIFEST_TEXT: &str = include_str!("../mgpipe.json");
/// On x86-64, a folder within it for 32-bit programs. There [`LIBRARY`] is only a loader: see `i386/loader.c`.
pub const I386: &str = "i386";
