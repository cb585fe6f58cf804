//! Turns the crates' `tracing` events into lines of text.

use std::fmt::{self, Write};
use tracing::{Event, Metadata, Subscriber, field::Field, level_filters::LevelFilter, span};

pub use tracing::Level;

/// Where a shell puts a line.
pub type Sink = fn(Level, &str);

/// Starts logging at the level that the user chose, or of warnings and errors. Only the first call counts.
/// Panics are recorded from here on.
pub fn start(level: Option<LevelFilter>, sink: Sink) {
    mgpipe_files::panics::watch();
    let _ = tracing::subscriber::set_global_default(Lines { level: level.unwrap_or(LevelFilter::WARN), sink });
}

struct Lines {
    level: LevelFilter,
    sink: Sink,
}

impl Subscriber for Lines {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        metadata.is_event() && *metadata.level() <= self.level
    }

    fn max_level_hint(&self) -> Option<LevelFilter> {
        Some(self.level)
    }

    fn event(&self, event: &Event<'_>) {
        let mut line = String::new();
        event.record(&mut |field: &Field, value: &dyn fmt::Debug| {
            let _ = match field.name() {
                "message" => write!(line, "{value:?}"),
                name => write!(line, " {name}={value:?}"),
            };
        });
        // A message may quote a peer or a file, which must not forge a line or drive a terminal.
        (self.sink)(*event.metadata().level(), &line.replace(char::is_control, " "));
    }

    // Spans are never enabled.
    fn new_span(&self, _: &span::Attributes<'_>) -> span::Id {
        span::Id::from_u64(1)
    }

    fn record(&self, _: &span::Id, _: &span::Record<'_>) {}

    fn record_follows_from(&self, _: &span::Id, _: &span::Id) {}

    fn enter(&self, _: &span::Id) {}

    fn exit(&self, _: &span::Id) {}
}
