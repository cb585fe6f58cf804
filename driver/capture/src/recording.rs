//! Capturing a live link.

use crate::Writer;
use mgpipe_core::{
    Format,
    calls::{Call, ImportBuffer, Sink},
    capabilities::{Capabilities, Features, FormatSupport, VertexFormats},
    record::TailOf,
    state::{VertexFormat, VertexMode, VertexType},
};
use mgpipe_pipe::{Link, Pipe, Priority, SharedBlock, StagedBlock};
use std::{
    fs::File,
    io::{self, Write},
    path::{Path, PathBuf},
    process,
    sync::{Arc, Mutex, Weak},
};

/// A process's connections after the first take numbered files, up to this many.
const FILES: u32 = 1000;

/// The largest alignment that GL or Vulkan lets a device demand.
const ANY_DEVICES_ALIGNMENT: u32 = 256;

type Shared = Mutex<Writer<Destination>>;

/// The captures that are being written, for [`finish_recordings`].
static OPEN: Mutex<Vec<Weak<Shared>>> = Mutex::new(Vec::new());

/// Makes `link` write its calls to `path`, or to `path.2` and so on if that is in use or holds something.
pub fn record(mut link: Link, path: &Path) -> Link {
    make_portable(&mut link.device.capabilities);
    let destination = Destination {
        path: path.into(),
        process: process::id(),
        held: Vec::new(),
        file: None,
        is_worth_keeping: false,
    };
    let writer = Arc::new(Mutex::new(Writer::new(destination)));
    if let Ok(mut open) = OPEN.lock() {
        open.retain(|writer| writer.strong_count() > 0);
        open.push(Arc::downgrade(&writer));
    }
    link.pipe = Box::new(Recording { pipe: link.pipe, writer });
    link
}

/// Marks every open capture whole. Call it as the process exits, since few programs close their display.
pub fn finish_recordings() {
    // A forked child may have inherited a held lock, so nothing here waits.
    if let Ok(mut open) = OPEN.try_lock() {
        open.drain(..).filter_map(|writer| writer.upgrade()).for_each(|writer| finish(&writer));
    }
}

fn finish(writer: &Shared) {
    if let Ok(mut writer) = writer.try_lock() {
        writer.finish();
    }
}

/// Hides what only some devices have and the front end can do without, so that the capture replays on the others.
fn make_portable(capabilities: &mut Capabilities) {
    capabilities.features.remove(Features::INDEX_U8 | Features::LINE_LOOP | Features::LIST_RESTART);
    // What a program writes to shared memory passes through no call.
    capabilities.features.remove(Features::IMPORTED_BUFFERS);
    for &format in Format::ALL.iter().filter(|format| format.is_compressed()) {
        capabilities.formats[format as usize] = FormatSupport::default();
    }
    let limits = &mut capabilities.limits;
    limits.uniform_buffer_alignment = ANY_DEVICES_ALIGNMENT;
    limits.storage_buffer_alignment = ANY_DEVICES_ALIGNMENT;
    limits.buffer_view_alignment = ANY_DEVICES_ALIGNMENT;

    let mut common = VertexFormats::default();
    for (&component, &mode) in
        VertexType::ALL.iter().flat_map(|component| VertexMode::ALL.iter().map(move |mode| (component, mode)))
    {
        let is_common = match component {
            VertexType::Fixed => false,
            VertexType::I32 | VertexType::U32 => mode == VertexMode::Integer,
            _ => true,
        };
        let formats = (1..=4).map(|count| VertexFormat { component, count, mode, bgra: false });
        formats
            .filter(|&format| is_common && capabilities.vertex_formats.contains(format))
            .for_each(|format| common.insert(format));
    }
    capabilities.vertex_formats = common;
}

/// A file that is chosen only once there is something to see in it: many programs first open a display to probe it.
struct Destination {
    path: PathBuf,
    /// A forked child leaves its parent's capture alone.
    process: u32,
    held: Vec<u8>,
    file: Option<File>,
    is_worth_keeping: bool,
}

impl Destination {
    /// Takes the first of the numbered files that is empty and that nobody else is writing.
    fn claim(&self) -> io::Result<File> {
        for number in 1..=FILES {
            let mut path = self.path.clone();
            if number > 1 {
                path.as_mut_os_string().push(format!(".{number}"));
            }
            let file = File::options().append(true).create(true).open(&path)?;
            let is_taken = matches!(file.try_lock(), Err(std::fs::TryLockError::WouldBlock));
            if !is_taken && file.metadata()?.len() == 0 {
                if number > 1 {
                    tracing::warn!(
                        "{} is taken, so this connection's capture is {}",
                        self.path.display(),
                        path.display()
                    );
                }
                return Ok(file);
            }
        }
        Err(io::Error::other(format!("all {FILES} of its numbered files are taken")))
    }
}

impl Write for Destination {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if process::id() == self.process {
            self.held.extend_from_slice(bytes);
            if self.is_worth_keeping || self.held.len() > crate::format::FULL_BLOCK_BYTES {
                self.flush()
                    .inspect_err(|error| tracing::error!("the capture to {} stops: {error}", self.path.display()))?;
            }
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        let file = match self.file.take() {
            Some(file) => file,
            None => self.claim()?,
        };
        self.is_worth_keeping = true;
        self.file.insert(file).write_all(&std::mem::take(&mut self.held))
    }
}

struct Recording {
    pipe: Box<dyn Pipe>,
    writer: Arc<Shared>,
}

impl Sink for Recording {
    fn send<C: Call>(&mut self, call: &C, tail: TailOf<'_, C>) {
        // Only `finish_recordings` competes for the lock, and only as the process exits.
        if let Ok(mut writer) = self.writer.try_lock() {
            let shows_something = matches!(
                C::INFO.name,
                "draw" | "draw_indirect" | "dispatch" | "clear" | "blit" | "present" | "read_texture" | "read_buffer"
            );
            if shows_something && let Ok(destination) = writer.output() {
                destination.is_worth_keeping = true;
            }
            writer.send(call, tail);
        }
        call.deliver(tail, &mut *self.pipe);
    }
}

impl Pipe for Recording {
    fn stage(&mut self, length: usize) -> Option<StagedBlock> {
        self.pipe.stage(length)
    }

    fn unstage(&mut self, block: StagedBlock) {
        self.pipe.unstage(block);
    }

    fn share(&mut self, _: &ImportBuffer) -> Option<SharedBlock> {
        None
    }

    fn count(&mut self, name: &'static str, amount: u64) {
        self.pipe.count(name, amount);
    }

    fn end_frame(&mut self) {
        self.pipe.end_frame();
    }

    fn set_priority(&mut self, priority: Priority) -> Priority {
        self.pipe.set_priority(priority)
    }

    fn leave_thread(&mut self) {
        self.pipe.leave_thread();
    }
}

impl Drop for Recording {
    fn drop(&mut self) {
        finish(&self.writer);
    }
}
