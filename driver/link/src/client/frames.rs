//! Presenting for a server that has no access to the program's windows.
//!
//! A present becomes a read of the texture. The program does not wait for it: a thread shows each frame as it comes back.

use std::collections::{HashMap, VecDeque};
use std::io;
use std::sync::{Arc, mpsc};

use mgpipe_core::calls::{self, Call, Sink};
use mgpipe_core::capabilities::Features;
use mgpipe_core::events::{Events, SurfaceLost};
use mgpipe_core::kind::{Surface, Texture};
use mgpipe_core::limits::BULK_BYTES;
use mgpipe_core::record::{Payload, TailOf};
use mgpipe_core::resource::{Aspect, Region, TextureShape};
use mgpipe_core::{Format, Handle};
use mgpipe_pipe::{Inbox, Link, PendingReply, Pipe, StagedBlock, WaitReason, Waiter};

use super::ForkGuard;
use crate::os::Os;

/// A picture for a window.
#[derive(Debug)]
pub struct Frame {
    /// The number that the surface was made with.
    pub window: u64,
    /// Width and height.
    pub size: [u32; 2],
    /// The format of the pixels.
    pub format: Format,
    /// Tightly packed rows, from the bottom up.
    pub pixels: Vec<u8>,
}

/// The window can no longer be drawn to.
#[derive(Debug)]
pub struct WindowGone;

/// Puts a frame in its window. It runs on a thread of its own.
pub type Presenter = Box<dyn FnMut(&Frame) -> Result<(), WindowGone> + Send>;

/// Makes `link` present through `presenter`, whatever its server can do.
pub fn return_frames(os: &dyn Os, mut link: Link, presenter: Presenter) -> io::Result<Link> {
    let (queue, arrivals) = mpsc::channel();
    let projector = Projector { waiter: link.waiter.clone(), inbox: link.inbox.clone(), presenter };
    let thread = os.spawn_thread("mgpipe-present", Box::new(move || projector.run(&arrivals)))?;
    link.device.capabilities.features |= Features::PRESENT;
    link.pipe = Box::new(Returning {
        pipe: link.pipe,
        inbox: link.inbox.clone(),
        shapes: Vec::new(),
        windows: HashMap::new(),
        projector: Projection { fork: ForkGuard::new(os), running: Some((queue, thread)) },
    });
    Ok(link)
}

/// A frame on its way back, in strips that each fit one reply.
struct Returned {
    surface: Handle<Surface>,
    frame: Frame,
    strips: Vec<PendingReply>,
}

struct Returning {
    /// Declared before the projector, whose waits end when this is dropped.
    pipe: Box<dyn Pipe>,
    inbox: Arc<Inbox>,
    /// The shape of the latest texture in each slot.
    shapes: Vec<TextureShape>,
    windows: HashMap<Handle<Surface>, u64>,
    projector: Projection,
}

impl Returning {
    fn remember(&mut self, texture: Handle<Texture>, shape: TextureShape) {
        let slot = texture.slot() as usize;
        if self.shapes.len() <= slot {
            self.shapes.resize(slot + 1, shape);
        }
        self.shapes[slot] = shape;
    }

    fn read_back(&mut self, calls::Present { surface, texture, .. }: calls::Present) -> Option<()> {
        let (queue, _) = self.projector.running.as_ref().filter(|_| !self.projector.fork.has_forked())?;
        let TextureShape { size: [width, height, _], format, .. } = *self.shapes.get(texture.slot() as usize)?;
        let frame = Frame { window: *self.windows.get(&surface)?, size: [width, height], format, pixels: Vec::new() };
        let row_bytes = (width * format.transfer_bytes(Aspect::Color)).max(1) as usize;
        let strip_rows = (BULK_BYTES / row_bytes).max(1);
        let strips = (0..height).step_by(strip_rows).map(|row| {
            let rows = (height - row).min(strip_rows as u32);
            let strip = self.inbox.expect_reply(rows as usize * row_bytes);
            let region = Region { texture, origin: [0, row, 0], size: [width, rows, 1], ..Region::default() };
            self.pipe.read_texture(&calls::ReadTexture { region, reply: strip.slot() });
            strip
        });
        queue.send(Returned { surface, frame, strips: strips.collect() }).ok()
    }
}

/// `call`, if it is a `Wanted`. The comparison is of constants, so other calls pay nothing.
#[inline(always)]
fn as_call<Wanted: Payload>(call: &impl Payload) -> Option<Wanted> {
    fn opcode<P: Payload>(_: &P) -> u16 {
        P::INFO.opcode
    }
    (opcode(call) == Wanted::INFO.opcode).then(|| Wanted::try_read_from_bytes(call.as_bytes()).ok())?
}

impl Sink for Returning {
    #[inline]
    fn send<C: Call>(&mut self, call: &C, tail: TailOf<'_, C>) {
        if let Some(calls::CreateSurface { surface, window }) = as_call(call) {
            self.windows.insert(surface, window);
        } else if let Some(calls::DestroySurface { surface }) = as_call(call) {
            self.windows.remove(&surface);
        } else if let Some(present) = as_call(call) {
            self.read_back(present);
        } else {
            if let Some(calls::CreateTexture { texture, shape }) = as_call(call) {
                self.remember(texture, shape);
            }
            call.deliver(tail, &mut *self.pipe);
        }
    }
}

impl Pipe for Returning {
    fn stage(&mut self, length: usize) -> Option<StagedBlock> {
        self.pipe.stage(length)
    }

    fn unstage(&mut self, block: StagedBlock) {
        self.pipe.unstage(block);
    }

    fn count(&mut self, name: &'static str, amount: u64) {
        self.pipe.count(name, amount);
    }

    fn end_frame(&mut self) {
        self.pipe.end_frame();
    }

    fn leave_thread(&mut self) {
        self.pipe.leave_thread();
    }
}

/// The way to the projector's thread, which is stopped when this is dropped.
struct Projection {
    fork: ForkGuard,
    running: Option<(mpsc::Sender<Returned>, std::thread::JoinHandle<()>)>,
}

impl Drop for Projection {
    fn drop(&mut self) {
        match self.running.take() {
            Some((queue, thread)) if !self.fork.has_forked() => {
                drop(queue);
                // A thread that panicked has already said so.
                let _ = thread.join();
            }
            parents => std::mem::forget(parents),
        }
    }
}

struct Projector {
    waiter: Arc<dyn Waiter>,
    inbox: Arc<Inbox>,
    presenter: Presenter,
}

impl Projector {
    fn run(mut self, arrivals: &mpsc::Receiver<Returned>) {
        let mut queue = VecDeque::new();
        while let Some(returned) = queue.pop_front().or_else(|| arrivals.recv().ok()) {
            self.waiter.wait(WaitReason::Present, None, &|| self.has_arrived(&returned));
            queue.extend(arrivals.try_iter());
            // Skipping a frame whose successor is here keeps a slow window from falling behind.
            let is_stale = queue.iter().any(|later| later.surface == returned.surface && self.has_arrived(later));
            let surface = returned.surface;
            if let Some(frame) = self.assemble(returned).filter(|_| !is_stale)
                && (self.presenter)(&frame).is_err()
            {
                let _ = (&*self.inbox).surface_lost(&SurfaceLost { surface });
            }
        }
    }

    fn has_arrived(&self, returned: &Returned) -> bool {
        returned.strips.iter().all(|strip| self.inbox.is_answered(strip))
    }

    /// Frees every strip's slot, and gives the frame if they all came.
    fn assemble(&self, Returned { frame, strips, .. }: Returned) -> Option<Frame> {
        let strips: Vec<_> = strips.into_iter().map(|strip| self.inbox.take_reply(strip)).collect();
        let pixels = strips.into_iter().reduce(|above, below| Some([above?, below?].concat()))??;
        Some(Frame { pixels, ..frame })
    }
}
