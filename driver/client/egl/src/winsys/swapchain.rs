//! The buffers of a window or a pixmap, and the frames that go through them.

use super::{
    DmaBufNeeds, Error, NativeDrawable, Output,
    buffer::Buffer,
    pace::Pace,
    presenter::{Job, Presenter},
};
use mgpipe_core::{
    Handle,
    capabilities::Features,
    kind,
    resource::{Rectangle, Rotation},
};
use mgpipe_gl::{Connection, Device, Drawable, Fence, Presents, Side};
use mgpipe_pipe::WaitReason;
use mgpipe_transport::os::Os;
use std::{collections::VecDeque, sync::Arc, time::Instant};

/// Beyond the frames that present credit allows: one being written, one on the screen, and one that waits for it.
const SPARE_BUFFERS: usize = 3;
/// More rectangles of damage than this cost a window system more than they save.
const MOST_DAMAGE: usize = 64;

/// What is shown.
#[derive(Clone, Copy)]
pub(super) enum Show<'a> {
    /// The back buffer, as a frame ends. The damage has GL's coordinates, and none means everything.
    Swap { interval: u8, damage: &'a [[i32; 4]] },
    /// One side as it stands.
    Side(Side),
}

impl Show<'_> {
    /// Hands `send` the picture, and then flushes.
    pub fn send<T>(
        self,
        drawable: &Drawable,
        send: impl FnOnce(&mut Connection, Handle<kind::Texture>) -> T,
    ) -> (T, Fence) {
        match self {
            Self::Swap { .. } => drawable.swap(send),
            Self::Side(side) => drawable.show(side, send),
        }
    }
}

/// The frames of a drawable that may be unfinished, oldest first.
#[derive(Default)]
pub(super) struct Credit(VecDeque<Fence>);

impl Credit {
    /// Adds a frame, and gives the one that must finish before the program draws another.
    pub fn spend(&mut self, device: &Device, fence: Fence) -> Option<Fence> {
        self.0.push_back(fence);
        let excess = self.0.len().saturating_sub(device.waiter.present_credit());
        self.0.drain(..excess).next_back()
    }
}

/// The rest of a swap, which waits, and so comes after the surface has been unlocked.
#[derive(Default)]
#[must_use]
pub(super) struct Throttle {
    /// The frame, if no thread shows it.
    job: Option<Job>,
    overdue: Option<Fence>,
    /// Present if the overdue frame must also be in its window.
    pending: Option<Arc<Presents>>,
    until: Option<Instant>,
}

impl Throttle {
    /// For a frame that goes nowhere.
    pub fn behind(overdue: Option<Fence>) -> Self {
        Self { overdue, ..Self::default() }
    }

    pub fn wait(self, device: &Device) -> Result<(), Error> {
        self.job.map_or(Ok(()), |job| job.run(device))?;
        if let Some(fence) = self.overdue {
            device.wait_for(fence, WaitReason::Present, None);
            self.pending.inspect(|pending| pending.wait_for(fence));
        }
        if let Some(until) = self.until {
            std::thread::sleep(until.saturating_duration_since(Instant::now()));
        }
        if device.inbox.is_lost() { Err(Error::Lost) } else { Ok(()) }
    }
}

#[derive(Clone, Default, PartialEq, Eq)]
struct BufferKind {
    size: [u32; 2],
    needs: Option<Arc<DmaBufNeeds>>,
    /// A dma-buf can be written only by the server that made it.
    server: Option<u64>,
}

struct Slot {
    /// A job shares it while its frame is on the way.
    buffer: Arc<Buffer>,
    /// That of its latest frame.
    fence: Fence,
    /// Whether it is of an earlier kind.
    is_outdated: bool,
}

impl Slot {
    fn is_idle(&self) -> bool {
        Arc::strong_count(&self.buffer) == 1
    }
}

pub(super) struct Swapchain {
    presenter: Option<Presenter>,
    /// The one with the oldest frame is first.
    slots: Vec<Slot>,
    /// What new buffers are made for.
    kind: BufferKind,
    /// Whether no dma-buf could be agreed on for the window system's present needs.
    is_export_refused: bool,
    output: Arc<dyn Output>,
    native: Arc<dyn NativeDrawable>,
    /// The frames that the presenter has yet to show. Those of other windows must not hold this one up.
    pending: Arc<Presents>,
    credit: Credit,
    pace: Pace,
    device: Arc<Device>,
    os: Arc<dyn Os>,
}

impl Swapchain {
    pub fn new(
        os: Arc<dyn Os>,
        device: &Arc<Device>,
        native: &Arc<dyn NativeDrawable>,
        is_translucent: bool,
    ) -> Result<Self, Error> {
        let output = Arc::clone(native).open(is_translucent)?;
        Ok(Self {
            presenter: output.allows_thread().then(|| Presenter::start(&*os, device).ok()).flatten(),
            slots: Vec::new(),
            kind: BufferKind::default(),
            is_export_refused: false,
            output,
            native: Arc::clone(native),
            pending: Arc::default(),
            credit: Credit::default(),
            pace: Pace(Instant::now()),
            device: Arc::clone(device),
            os,
        })
    }

    /// Sends a frame on its way.
    pub fn send(&mut self, drawable: &Drawable, what: Show<'_>) -> Result<Throttle, Error> {
        let (rotation, size) = (self.native.rotation(), drawable.size().map(|side| side.max(1)));
        let is_new_size = self.kind.size != rotation.turn(size);
        let buffer = self.acquire(rotation.turn(size))?;
        let device = &self.device;
        let (arrival, fence) =
            what.send(drawable, |connection, texture| buffer.request(device, connection, texture, rotation));
        self.slots.push(Slot { buffer: Arc::clone(&buffer), fence, is_outdated: false });

        let (interval, damage) = match what {
            Show::Swap { interval, damage } if rotation == Rotation::None && !is_new_size => {
                (interval, from_top(damage, size))
            }
            Show::Swap { interval, .. } => (interval, Vec::new()),
            Show::Side(_) => (0, Vec::new()),
        };
        let job = Job { buffer, arrival, fence, interval, damage };
        let job = match &self.presenter {
            Some(presenter) => {
                presenter.push(job, [self.pending.begin(fence), device.presents.begin(fence)]);
                None
            }
            None => Some(job),
        };
        Ok(Throttle {
            job,
            overdue: self.credit.spend(device, fence),
            pending: (interval != 0).then(|| Arc::clone(&self.pending)),
            until: self.output.refresh_period().map(|period| self.pace.swap(period, interval, Instant::now())),
        })
    }

    fn acquire(&mut self, size: [u32; 2]) -> Result<Arc<Buffer>, Error> {
        self.output.collect_releases(false)?;
        let exports = self.device.capabilities.has(Features::EXPORTED_SURFACES);
        let needs = exports.then(|| self.output.dma_buf_needs()).flatten();
        let kind = BufferKind { size, server: needs.as_ref().map(|_| self.device.inbox.server_number()), needs };
        if kind != self.kind {
            self.is_export_refused &= (&kind.needs, kind.server) == (&self.kind.needs, self.kind.server);
            self.slots.iter_mut().for_each(|slot| slot.is_outdated = true);
            self.kind = kind;
        }
        loop {
            let outdated = self.slots.extract_if(.., |slot| slot.is_outdated && slot.is_idle());
            outdated.for_each(|slot| slot.buffer.destroy(&self.device));
            // The latest is the likeliest to be in the processor's cache.
            let is_free = |slot: &Slot| !slot.is_outdated && slot.is_idle() && !slot.buffer.native.is_held();
            if let Some(index) = self.slots.iter().rposition(is_free) {
                return Ok(self.slots.remove(index).buffer);
            }
            if self.slots.len() < self.device.waiter.present_credit() + SPARE_BUFFERS {
                return self.create_buffer().map(Arc::new);
            }
            match self.slots.iter().find(|slot| !slot.is_idle()).filter(|_| self.presenter.is_some()) {
                Some(slot) => self.pending.wait_for(slot.fence),
                None => self.output.collect_releases(true)?,
            }
        }
    }

    fn create_buffer(&mut self) -> Result<Buffer, Error> {
        if let Some(needs) = self.kind.needs.as_ref().filter(|_| !self.is_export_refused) {
            if let Some(buffer) = Buffer::exported(&self.device, &self.output, self.kind.size, needs) {
                return Ok(buffer);
            }
            tracing::info!("frames will go through memory: the device and the display have no dma-buf in common");
            self.is_export_refused = true;
        }
        Buffer::in_memory(&*self.os, &self.device, &self.output, self.kind.size)
    }
}

impl Drop for Swapchain {
    fn drop(&mut self) {
        if self.device.inbox.is_inherited() {
            // The thread, and the connections that the buffers would be destroyed through, are the parent process's.
            return std::mem::forget((self.presenter.take(), std::mem::take(&mut self.slots), self.output.clone()));
        }
        self.presenter = None;
        self.slots.iter().for_each(|slot| slot.buffer.destroy(&self.device));
    }
}

/// Clips a program's rectangles to its frame, and counts their rows from the top.
fn from_top(damage: &[[i32; 4]], size: [u32; 2]) -> Vec<Rectangle> {
    let clip = |start: i32, length: i32, side: u32| {
        [start, start.saturating_add(length.max(0))].map(|edge| (edge.max(0) as u32).min(side))
    };
    let rectangles = damage.iter().filter(|_| damage.len() <= MOST_DAMAGE).map(|&[x, y, width, height]| {
        let ([left, right], [bottom, top]) = (clip(x, width, size[0]), clip(y, height, size[1]));
        Rectangle { x: left, y: size[1] - top, width: right - left, height: top - bottom }
    });
    rectangles.filter(|rectangle| !rectangle.is_empty()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn damage_is_clipped_and_counted_from_the_top() {
        let damage = [[1, 2, 3, 4], [-5, 8, i32::MAX, i32::MAX], [3, 3, -1, 1], [20, 0, 1, 1]];
        let wanted = [Rectangle { x: 1, y: 4, width: 3, height: 4 }, Rectangle { x: 0, y: 0, width: 20, height: 2 }];
        assert_eq!(from_top(&damage, [20, 10]), wanted);
    }
}
