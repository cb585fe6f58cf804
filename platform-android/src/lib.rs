//! Android, from API 26, as `libmgpipe.so` and `libmgpipe_server.so` both see it.
//!
//! Every call to Android is in [`ndk`], which finds its functions at run time. So all of this also runs on Linux,
//! against the double of those libraries that the tests build.

mod blob;
mod host;
pub mod ndk;

pub use host::{AndroidHost, variable};
