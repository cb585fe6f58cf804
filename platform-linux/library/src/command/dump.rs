//! `mgpipe dump`.

use super::{
    Outcome,
    replay::{Capture, blame, despite_failures, open, warn_if_cut},
};
use mgpipe_core::{
    calls::CALLS,
    text::{Line, Style},
};
use std::{
    io::{self, BufWriter, Write},
    path::Path,
};

/// Print a capture, one record a line
#[derive(clap::Args)]
#[command(
    after_help = "Bulk data is shown as its length in bytes.\n\nExample:\n  mgpipe dump gears.cap | grep -c '^draw '"
)]
pub struct Dump {
    /// Print each record as a JSON object
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    capture: Capture,
}

/// A reader that has seen enough, such as `head`, is no error.
fn stop_printing(error: io::Error) -> Outcome {
    if error.kind() == io::ErrorKind::BrokenPipe { Ok(()) } else { Err(format!("cannot print: {error}").into()) }
}

impl Dump {
    pub fn execute(self) -> Outcome {
        despite_failures(self.capture.files().iter().map(|(number, capture)| self.print(*number, capture)))
    }

    fn print(&self, number: u32, capture: &Path) -> Outcome {
        let style = if self.json { Style::Json } else { Style::Text };
        let (mut reader, mut output, mut records) = (open(capture)?, BufWriter::new(io::stdout().lock()), 0);
        let heading = match style {
            _ if number == 1 => Ok(()),
            Style::Json => writeln!(output, r#"{{"call":"connection","number":{number}}}"#),
            Style::Text => writeln!(output, "connection number={number}"),
        };
        if let Err(error) = heading {
            return stop_printing(error);
        }
        while let Some(record) = reader.next_record().map_err(|error| blame(capture, error))? {
            records += 1;
            let line = Line::new(CALLS, record, style);
            let line = line.map_err(|error| blame(capture, format_args!("record {records} is malformed: {error}")))?;
            if let Err(error) = writeln!(output, "{line}") {
                return stop_printing(error);
            }
        }
        output.flush().or_else(stop_printing)?;
        warn_if_cut(capture, reader.ending(), records);
        Ok(())
    }
}
