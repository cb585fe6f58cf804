//! `mgpipe dump`.

use super::{
    Outcome,
    replay::{blame, open, warn_if_cut},
};
use mgpipe_core::{
    calls::CALLS,
    text::{Line, Style},
};
use std::{
    io::{self, BufWriter, Write},
    path::PathBuf,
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

    /// A file that `mgpipe run --capture` wrote
    capture: PathBuf,
}

/// A reader that has seen enough, such as `head`, is no error.
fn stop_printing(error: io::Error) -> Outcome {
    if error.kind() == io::ErrorKind::BrokenPipe { Ok(()) } else { Err(format!("cannot print: {error}").into()) }
}

impl Dump {
    pub fn execute(self) -> Outcome {
        let (capture, style) = (&*self.capture, if self.json { Style::Json } else { Style::Text });
        let (mut reader, mut output, mut records) = (open(capture)?, BufWriter::new(io::stdout().lock()), 0);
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
