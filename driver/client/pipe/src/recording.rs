//! Capturing a live link.

use std::{
    fs::File,
    io::{self, Write},
    path::{Path, PathBuf},
    process,
    sync::{Arc, Mutex, MutexGuard, Weak},
    time::{Duration, Instant},
};

use mgpipe_capture::{FULL_BLOCK_BYTES, Writer};
use mgpipe_core::{
    Format,
    calls::{Call, ImportBuffer, Sink},
    capabilities::{Capabilities, Features, FormatSupport, VertexFormats},
    catalogue::Wait,
    record::TailOf,
    state::{VertexFormat, VertexMode, VertexType},
};

use crate::{Link, Pipe, Priority, Segment, SharedBlock, StagedBlock};

/// How long an exiting process waits for a call to be recorded. It may be exiting from a signal's handler within it.
const EXIT_PATIENCE: Duration = Duration::from_secs(5);

/// The largest alignment that GL or Vulkan lets a device demand.
const ANY_DEVICES_ALIGNMENT: u32 = 256;

struct Shared {
    /// A forked child leaves its parent's capture alone.
    process: u32,
    writer: Mutex<Writer<Destination>>,
}

impl Shared {
    /// Only `finish_recordings` competes for the lock. A forked child may have inherited it held.
    fn lock(&self) -> Option<MutexGuard<'_, Writer<Destination>>> {
        self.writer.try_lock().ok().or_else(|| {
            let start = Instant::now();
            while process::id() == self.process && !self.writer.is_poisoned() && start.elapsed() < EXIT_PATIENCE {
                std::thread::sleep(Duration::from_millis(1));
                if let Ok(writer) = self.writer.try_lock() {
                    return Some(writer);
                }
            }
            None
        })
    }

    fn finish(&self) {
        if let Some(mut writer) = self.lock() {
            writer.output().into_iter().for_each(|destination| destination.is_finished = true);
            writer.finish();
        }
    }
}

/// The captures that are being written, for [`finish_recordings`].
static OPEN: Mutex<Vec<Weak<Shared>>> = Mutex::new(Vec::new());

/// Makes `link` write its calls to `path`, or to `path.2` and so on if that is in use or holds something.
pub fn record(mut link: Link, path: &Path) -> Link {
    make_portable(&mut link.device.capabilities);
    let destination = Destination {
        // The program may change its folder.
        path: std::path::absolute(path).unwrap_or_else(|_| path.into()),
        process: process::id(),
        held: Vec::new(),
        file: None,
        is_worth_keeping: false,
        is_finished: false,
    };
    let writer = Arc::new(Shared { process: process::id(), writer: Mutex::new(Writer::new(destination)) });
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
        open.drain(..).filter_map(|writer| writer.upgrade()).for_each(|writer| writer.finish());
    }
}

/// Hides what only some devices have and the front end can do without, so that the capture replays on the others.
fn make_portable(capabilities: &mut Capabilities) {
    capabilities.features.remove(Features::INDEX_U8 | Features::LINE_LOOP | Features::LIST_RESTART);
    // What a program writes to shared memory passes through no call.
    capabilities.features.remove(Features::IMPORTED_BUFFERS | Features::MIRRORED_BUFFERS);
    // Nor does what other processes write.
    capabilities.limits.sharing = Default::default();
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
    process: u32,
    held: Vec<u8>,
    file: Option<File>,
    is_worth_keeping: bool,
    /// Exit handlers may still make calls, and any of those may be the last.
    is_finished: bool,
}

impl Write for Destination {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if process::id() == self.process {
            self.held.extend_from_slice(bytes);
            if self.is_worth_keeping || self.held.len() > FULL_BLOCK_BYTES {
                self.flush()
                    .inspect_err(|error| tracing::error!("the capture to {} stops: {error}", self.path.display()))?;
            }
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        let file = match self.file.take() {
            Some(file) => file,
            None => {
                let (file, path) = mgpipe_capture::claim(&self.path)?;
                if path != self.path {
                    tracing::info!("this connection's capture is {}", path.display());
                }
                self.path = path;
                file
            }
        };
        self.is_worth_keeping = true;
        mgpipe_files::without_signals(|| self.file.insert(file).write_all(&std::mem::take(&mut self.held)))
    }
}

struct Recording {
    pipe: Box<dyn Pipe>,
    writer: Arc<Shared>,
}

impl Sink for Recording {
    fn send<C: Call>(&mut self, call: &C, tail: TailOf<'_, C>) {
        if let Some(mut writer) = self.writer.lock() {
            let shows_something = C::INFO.wait == Wait::Reply
                || matches!(C::INFO.name, "draw" | "draw_indirect" | "dispatch" | "clear" | "blit" | "present");
            if shows_something && let Ok(destination) = writer.output() {
                destination.is_worth_keeping = true;
            }
            writer.send(call, tail);
            if writer.output().is_ok_and(|destination| destination.is_finished) {
                writer.finish();
            }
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

    fn hand_over(&mut self, blob: &Arc<dyn Segment>) -> bool {
        self.pipe.hand_over(blob)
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
        self.writer.finish();
    }
}
