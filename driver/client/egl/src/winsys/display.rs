//! A display: a window system's screen, and the connection that draws for it.

use super::{Error, NativeDisplay, lock};
use mgpipe_gl::Device;
use std::sync::{Arc, Mutex};

/// The largest pbuffer must really fit in memory, with its depth and its samples.
const PBUFFER_SIDE: u32 = 8192;

/// An initialised display.
pub struct Display {
    pub native: Box<dyn NativeDisplay>,
    device: Mutex<Arc<Device>>,
}

impl Display {
    /// Connects to a server. A failure is logged, as no API has a way to say why.
    pub fn open(native: Box<dyn NativeDisplay>) -> Result<Arc<Self>, Error> {
        let device = Mutex::new(connect(&*native)?);
        Ok(Arc::new(Self { native, device }))
    }

    /// The latest connection's device, which may be lost.
    pub fn device(&self) -> Arc<Device> {
        Arc::clone(&lock(&self.device))
    }

    /// The longest side that a pbuffer may have.
    pub fn largest_pbuffer(&self) -> u32 {
        self.device().capabilities.limits.texture_size.min(PBUFFER_SIDE)
    }

    /// The size of a new pbuffer: the one asked for, or the largest there is if the program will take that.
    pub fn pbuffer_size(&self, asked: [u32; 2], may_shrink: bool) -> Result<[u32; 2], Error> {
        let size = asked.map(|side| side.min(self.largest_pbuffer()));
        if may_shrink || size == asked { Ok(size) } else { Err(Error::OutOfMemory) }
    }

    /// The device for a new context: that of a new connection, if the last is lost.
    pub(super) fn live_device(&self) -> Result<Arc<Device>, Error> {
        let mut device = lock(&self.device);
        device.waiter.poll();
        if device.inbox.is_lost() {
            *device = connect(&*self.native)?;
        }
        Ok(Arc::clone(&device))
    }
}

fn connect(native: &dyn NativeDisplay) -> Result<Arc<Device>, Error> {
    native.connect().map_err(|reason| {
        tracing::error!("{reason}");
        Error::Lost
    })
}
