//! The buffers of a window or a pixmap, and the frames that go through them.

use super::{
    Error, NativeDrawable, Output,
    buffer::Buffer,
    pace::Pace,
    presenter::{Job, Presenter},
};
use mgpipe_core::{
    Handle, kind,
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

pub(super) struct Swapchain {
    presenter: Option<Presenter>,
    /// Each with the fence of its latest frame, the oldest first. One that a job shares is in use.
    buffers: Vec<(Arc<Buffer>, Fence)>,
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
    pub fn new(os: Arc<dyn Os>, device: &Arc<Device>, native: &Arc<dyn NativeDrawable>) -> Result<Self, Error> {
        let output = Arc::clone(native).open()?;
        Ok(Self {
            presenter: output.allows_thread().then(|| Presenter::start(&*os, device).ok()).flatten(),
            buffers: Vec::new(),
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
        let buffer = self.acquire(rotation.turn(size))?;
        let device = &self.device;
        let (arrival, fence) =
            what.send(drawable, |connection, texture| buffer.request(device, connection, texture, rotation));
        self.buffers.push((Arc::clone(&buffer), fence));

        let (interval, damage) = match what {
            Show::Swap { interval, damage } if rotation == Rotation::None => (interval, from_top(damage, size)),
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

    /// Takes a buffer that nothing uses out of the list, or makes one, or waits for one.
    fn acquire(&mut self, size: [u32; 2]) -> Result<Arc<Buffer>, Error> {
        let is_idle = |buffer: &Arc<Buffer>| Arc::strong_count(buffer) == 1;
        self.output.collect_releases(false)?;
        loop {
            let outdated = self.buffers.extract_if(.., |(buffer, _)| buffer.size != size && is_idle(buffer));
            outdated.for_each(|(buffer, _)| buffer.destroy(&self.device));
            // The latest is the likeliest to be in the processor's cache.
            let free = self.buffers.iter().rposition(|(it, _)| it.size == size && is_idle(it) && !it.native.is_held());
            if let Some(index) = free {
                return Ok(self.buffers.remove(index).0);
            }
            if self.buffers.len() < self.device.waiter.present_credit() + SPARE_BUFFERS {
                return Buffer::new(&*self.os, &self.device, &self.output, size).map(Arc::new);
            }
            match self.buffers.iter().find(|(buffer, _)| !is_idle(buffer)).filter(|_| self.presenter.is_some()) {
                Some(&(_, fence)) => self.pending.wait_for(fence),
                None => self.output.collect_releases(true)?,
            }
        }
    }
}

impl Drop for Swapchain {
    fn drop(&mut self) {
        if self.device.inbox.is_inherited() {
            // The thread, and the connections that the buffers would be destroyed through, are the parent process's.
            return std::mem::forget((self.presenter.take(), std::mem::take(&mut self.buffers), self.output.clone()));
        }
        self.presenter = None;
        self.buffers.iter().for_each(|(buffer, _)| buffer.destroy(&self.device));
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
