//! Running a capture on a server, with no window.

mod picture;

pub use picture::{LastFrame, Picture};

use mgpipe_capture::{Ending, ReadError, Reader};
use mgpipe_core::{
    calls::{
        self, CreateSurface, DestroySurface, ExportFence, ExportSurface, Flush, ImportSurface, Present, WriteBuffer,
    },
    record::{DecodeError, NoStaging, Payload, Record},
};
use mgpipe_server::{Event, Fault, Server};
use std::{io::Read, time::Duration};

/// The calls about the buffers of the program's windows, which a replay lacks.
const SURFACE_CALLS: &[u16] = &[
    CreateSurface::INFO.opcode,
    ImportSurface::INFO.opcode,
    ExportSurface::INFO.opcode,
    ExportFence::INFO.opcode,
    DestroySurface::INFO.opcode,
];

/// Why a replay stopped.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
pub enum ReplayError {
    #[error(transparent)]
    Read(#[from] ReadError),
    #[error("record {0} is malformed: {1}")]
    Malformed(u64, DecodeError),
    #[error("record {0} ends the connection: {1}")]
    Fault(u64, Fault),
}

/// What a replay has done.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Summary {
    /// The records run.
    pub records: u64,
    /// The frames presented.
    pub frames: u64,
    /// The calls that this device refused.
    pub refusals: u64,
    /// The reason for the first of them.
    pub first_refusal: Option<String>,
    /// The frame that was asked for, if it could be read.
    pub picture: Option<Picture>,
}

/// A capture on its way through a server.
pub struct Replay<'a, R> {
    reader: Reader<R>,
    server: &'a mut Server,
    wanted: Option<LastFrame>,
    summary: Summary,
}

impl<'a, R: Read> Replay<'a, R> {
    /// Prepares to run a capture on a server that this thread has entered, and to keep the `wanted` frame.
    pub fn new(reader: Reader<R>, server: &'a mut Server, wanted: Option<LastFrame>) -> Self {
        Self { reader, server, wanted, summary: Summary::default() }
    }

    /// Runs every record. `progress` hears the position in the file after each flush.
    pub fn run(mut self, mut progress: impl FnMut(u64)) -> Result<(Summary, Ending), ReplayError> {
        while let Some(bytes) = self.reader.next_record()? {
            self.summary.records += 1;
            let number = self.summary.records;
            let malformed = |error| ReplayError::Malformed(number, error);
            let fault = |fault| ReplayError::Fault(number, fault);

            let opcode = Record::parse(bytes).map_err(malformed)?.opcode;
            // One frame in flight bounds the memory that the device holds. And a capture does not show the waits on which
            // an unsynchronised write relied.
            if opcode == Flush::INFO.opcode || opcode == WriteBuffer::INFO.opcode {
                wait(self.server).map_err(fault)?;
            }
            if opcode == Present::INFO.opcode {
                self.summary.frames += 1;
            } else if !SURFACE_CALLS.contains(&opcode) {
                calls::decode(bytes, &NoStaging, self.server).map_err(malformed)?.map_err(fault)?;
            }
            self.take_events();
            if let Some(frame) = self.wanted.filter(|frame| frame.record == number) {
                self.summary.picture = frame.read(self.server).map_err(fault)?;
            }
            if opcode == Flush::INFO.opcode {
                progress(self.reader.position());
            }
        }
        wait(self.server).map_err(|fault| ReplayError::Fault(self.summary.records, fault))?;
        Ok((self.summary, self.reader.ending()))
    }

    fn take_events(&mut self) {
        while let Some(event) = self.server.next_event() {
            if let Event::Refused { reason, .. } = event {
                self.summary.refusals += 1;
                self.summary.first_refusal.get_or_insert(reason);
            }
        }
    }
}

fn wait(server: &mut Server) -> Result<(), Fault> {
    while server.is_busy() {
        server.poll(Duration::from_secs(1))?;
    }
    Ok(())
}
