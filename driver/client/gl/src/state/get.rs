//! TODO

use std::ffi::CString;

/// Those of ES 1's extensions that the compatibility profile has under the same names.
pub const EXTENSIONS: [&str; 8] = [
    "GL_OES_EGL_image",
    "GL_OES_EGL_sync",
    "GL_OES_element_index_uint",
    "GL_OES_point_sprite",
    "GL_OES_stencil_wrap",
    "GL_OES_surfaceless_context",
    "GL_OES_texture_mirrored_repeat",
    "GL_OES_texture_npot",
];

/// Declares a function from a `pname` to its [`Value`]. A row with an `if` needs one of those features.
///
/// ```text
/// state_table! {
///     pub fn get_value(state) {
///         LINE_WIDTH => state.raster.line_width,
///         MAX_SAMPLES if GL_3_0.or(ES_3_0) => 4,
///     }
/// }
/// ```
///
/// With `fn indexed(state, index)` it serves `glGet*i_v`, and each row gives an `Option`: `None` for a bad index.
macro_rules! state_table {
    ($visibility:vis fn $name:ident($state:ident) { $($($key:ident)|+ $(if $features:expr)? => $value:expr),* $(,)? }) => {
        $visibility fn $name($state: &GlState, name: u32) -> Option<Value> {
            Some(match name {
                $($(gl::$key)|+ $(if $state.has(const { $features }))? => Value::from($value),)*
                _ => return None,
            })
        }
    };
    ($visibility:vis fn $name:ident($state:ident, $index:ident) {
        $($($key:ident)|+ $(if $features:expr)? => $value:expr),* $(,)?
    }) => {
        $visibility fn $name($state: &GlState, name: u32, $index: usize) -> Option<Option<Value>> {
            Some(match name {
                $($(gl::$key)|+ $(if $state.has(const { $features }))? => $value.map(Value::from),)*
                _ => return None,
            })
        }
    };
}

pub struct Strings {
    pub renderer: &'static CString,
    pub version: &'static CString,
    pub language: &'static CString,
    /// What may follow `#version`.
    pub languages: Vec<&'static CString>,
    pub all_extensions: &'static CString,
    pub extensions: Vec<&'static CString>,
}

pub(crate) use state_table;
