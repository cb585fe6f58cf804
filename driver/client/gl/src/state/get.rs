//! The macro with which each module lists its state for `glGet*`.

/// Declares a function from a `pname` to its `Value`. A row with an `if` needs one of those features.
///
/// ```text
/// state_table! {
///     pub fn get_value(state) {
///         LINE_WIDTH => state.line_width,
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

pub(crate) use state_table;
