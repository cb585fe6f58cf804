//! Positions in the source, and the messages that name them.

use std::fmt;

/// A position as the info log shows it. `#line` may have chosen the source string's number and the line.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Place {
    pub source: i32,
    pub line: i32,
    pub column: u32,
}

impl Place {
    #[cold]
    pub fn error(self, message: impl fmt::Display) -> String {
        self.report("error", message)
    }

    #[cold]
    pub fn warning(self, message: impl fmt::Display) -> String {
        self.report("warning", message)
    }

    fn report(self, severity: &str, message: impl fmt::Display) -> String {
        format!("{}:{}({}): {severity}: {message}\n", self.source, self.line, self.column)
    }
}

/// Returns an error at a place.
macro_rules! fail {
    ($place:expr, $($message:tt)+) => {
        return Err($place.error(format_args!($($message)+)))
    };
}
pub(super) use fail;

/// Returns an error at a place unless the condition holds.
macro_rules! require {
    ($place:expr, $condition:expr, $($message:tt)+) => {{
        let holds: bool = $condition;
        if !holds {
            return Err($place.error(format_args!($($message)+)));
        }
    }};
}
pub(super) use require;
