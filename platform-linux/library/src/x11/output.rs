//! The way from buffers to an X window or pixmap.
//!
//! A window's frames go through a connection of its own, since the program's Xlib may not be ready for threads. Where
//! there can be none, each swap sends its pixels through the program's, and leaves nothing there to be freed later.

use super::{
    Drawable, Kind,
    present::{Direct, await_news},
    second::SecondConnection,
};
use mgpipe_core::{Format, resource::Rectangle};
use mgpipe_egl::winsys::{DmaBuf, DmaBufNeeds, FrameMemory, Gone, NativeBuffer, Output, lock};
use mgpipe_posix::{Access, Descriptor, Fences};
use std::{
    os::fd::{AsFd, BorrowedFd},
    sync::{
        Arc, Mutex, OnceLock,
        atomic::{AtomicBool, Ordering},
    },
    time::{Duration, Instant},
};
use x11rb::{
    connection::Connection,
    errors::ReplyOrIdError,
    protocol::{
        Event,
        shm::{self, ConnectionExt as _},
        xproto::{
            ChangeWindowAttributesAux, ConnectionExt as _, CreateGCAux, EventMask, Gcontext, GcontextWrapper,
            ImageFormat, Pixmap,
        },
    },
    rust_connection::RustConnection,
};

/// Room for what comes before the pixels in a `PutImage` request.
const PUT_IMAGE_HEADER: usize = 32;
/// Longer than any swap interval. An X server may take a second to present to a window that is on no screen.
const PRESENT_PATIENCE: Duration = Duration::from_millis(250);

pub struct XOutput {
    drawable: Arc<Drawable>,
    own: Option<Own>,
    /// `None` for a pixmap.
    refresh_period: Option<Duration>,
    /// Whether the window must hold each frame by the time that its swap returns.
    is_awaited: bool,
}

/// A window's own connection. Closing it frees all that was made through it.
struct Own {
    connection: SecondConnection,
    context: Gcontext,
    /// Whether the X server can map this process's memory.
    shares_memory: bool,
    /// The size of the latest frame, while the window still holds all of that.
    intact: Mutex<Option<[u32; 2]>>,
    /// It is looked for only if the device can export dma-bufs.
    direct: OnceLock<Option<Direct>>,
    /// Whether the latest buffer to be made was a dma-buf.
    is_direct: AtomicBool,
}

impl Own {
    fn new(connection: SecondConnection, window: u32) -> Result<Self, ReplyOrIdError> {
        let context = connection.generate_id()?;
        let exposures = ChangeWindowAttributesAux::new().event_mask(EventMask::EXPOSURE);
        connection.change_window_attributes(window, &exposures)?.ignore_error();
        connection.create_gc(context, window, &CreateGCAux::new())?.check()?;
        // Descriptors came with MIT-SHM 1.2.
        let version = || connection.shm_query_version().ok()?.reply().ok();
        let shares_memory =
            connection.is_local() && version().is_some_and(|it| (it.major_version, it.minor_version) >= (1, 2));
        Ok(Self {
            connection,
            context,
            shares_memory,
            intact: Mutex::default(),
            direct: OnceLock::new(),
            is_direct: false.into(),
        })
    }

    fn attach(&self, memory: &FrameMemory) -> Option<shm::Seg> {
        let descriptor = memory.handle().downcast_ref::<Descriptor>().filter(|_| self.shares_memory)?;
        let segment = self.connection.generate_id().ok()?;
        self.connection.shm_attach_fd(segment, descriptor.duplicate().ok()?, true).ok()?.check().ok()?;
        Some(segment)
    }

    /// Takes in the events so far.
    fn listen(&self) {
        // It is held throughout, so that events are heard in their order.
        let mut intact = lock(&self.intact);
        while let Ok(Some(event)) = self.connection.poll_for_event() {
            match event {
                // A window keeps nothing that was covered.
                Event::Expose(_) => *intact = None,
                event => self.direct.get().into_iter().flatten().for_each(|direct| direct.hear(&event)),
            }
        }
    }

    /// Notes that the window is about to hold a whole frame of this size, and says whether it holds one already.
    fn renew(&self, size: [u32; 2]) -> bool {
        self.listen();
        lock(&self.intact).replace(size) == Some(size)
    }
}

impl XOutput {
    pub fn open(drawable: Arc<Drawable>) -> Result<Self, Gone> {
        if drawable.kind == Kind::Pixmap {
            return Ok(Self { drawable, own: None, refresh_period: None, is_awaited: true });
        }
        let connection = SecondConnection::open(&drawable.screen);
        let connection = connection.inspect_err(|why| tracing::info!("swaps will wait for their frames: {why}")).ok();
        let own = connection.map(|connection| Own::new(connection, drawable.id)).transpose().or(Err(Gone))?;
        let is_awaited = own.is_none() || drawable.is_composited_by_program();
        Ok(Self { refresh_period: Some(drawable.screen.refresh_period()), drawable, own, is_awaited })
    }

    fn direct(&self) -> Option<(&Own, &Direct)> {
        self.own.as_ref().and_then(|own| Some((own, own.direct.get()?.as_ref()?)))
    }
}

impl Output for XOutput {
    fn format(&self) -> Format {
        Format::Bgra8Unorm
    }

    fn allows_thread(&self) -> bool {
        !self.is_awaited
    }

    fn refresh_period(&self) -> Option<Duration> {
        self.refresh_period.filter(|_| !self.own.as_ref().is_some_and(|own| own.is_direct.load(Ordering::Relaxed)))
    }

    fn dma_buf_needs(&self) -> Option<Arc<DmaBufNeeds>> {
        let own = self.own.as_ref().filter(|_| !self.is_awaited)?;
        own.direct.get_or_init(|| Direct::open(&own.connection, &self.drawable)).as_ref()?.needs(&own.connection)
    }

    fn wrap_dma_buf(self: Arc<Self>, dma_buf: &DmaBuf) -> Option<Box<dyn NativeBuffer>> {
        let ((own, direct), fences) = (self.direct()?, Fences::of(dma_buf.descriptor.as_fd()).ok()?);
        let pixmap = direct.import(&own.connection, dma_buf)?;
        own.is_direct.store(true, Ordering::Relaxed);
        Some(Box::new(DirectPixmap { output: self, pixmap, size: dma_buf.size, fences }))
    }

    fn collect_releases(&self, waits: bool) -> Result<(), Gone> {
        let Some((own, _)) = self.direct() else { return Ok(()) };
        if waits {
            await_news(&own.connection);
            // A window that has gone releases nothing.
            own.connection.get_geometry(self.drawable.id).or(Err(Gone))?.reply().or(Err(Gone))?;
        }
        own.listen();
        Ok(())
    }

    fn wrap_memory(self: Arc<Self>, memory: &FrameMemory) -> Result<Box<dyn NativeBuffer>, Gone> {
        self.own.iter().for_each(|own| own.is_direct.store(false, Ordering::Relaxed));
        let can_be_read = self.drawable.layout.is_as_frames(memory.size()[0] as usize);
        let segment = self.own.as_ref().filter(|_| can_be_read).and_then(|own| own.attach(memory));
        Ok(Box::new(Image { output: self, memory: memory.clone(), segment }))
    }
}

/// A dma-buf, which the X server reads where it is, and may scan out.
struct DirectPixmap {
    output: Arc<XOutput>,
    pixmap: Pixmap,
    size: [u32; 2],
    fences: Fences,
}

impl NativeBuffer for DirectPixmap {
    fn show(&self, interval: u8, damage: &[Rectangle]) -> Result<(), Gone> {
        let (own, direct) = self.output.direct().ok_or(Gone)?;
        let damage = if own.renew(self.size) { damage } else { &[] };
        direct.present(&own.connection, self.pixmap, interval, damage).or(Err(Gone))?;
        let start = Instant::now();
        own.listen();
        while interval != 0 && !direct.is_complete() && start.elapsed() < PRESENT_PATIENCE {
            await_news(&own.connection);
            own.listen();
        }
        Ok(())
    }

    fn add_fence(&self, fence: BorrowedFd<'_>) -> bool {
        self.fences.add(Access::Write, fence)
    }

    fn is_held(&self) -> bool {
        self.output.direct().is_some_and(|(_, direct)| direct.is_held(self.pixmap)) || self.fences.is_busy()
    }

    fn is_copied(&self) -> bool {
        false
    }
}

impl Drop for DirectPixmap {
    fn drop(&mut self) {
        if let Some(own) = &self.output.own {
            let _ = own.connection.free_pixmap(self.pixmap).map(|request| request.ignore_error());
        }
    }
}

/// A buffer in memory. The X server has copied it by the time that it has been shown.
struct Image {
    output: Arc<XOutput>,
    memory: FrameMemory,
    /// The X server's name for the memory, if it has mapped that.
    segment: Option<shm::Seg>,
}

impl Image {
    fn whole(&self) -> Rectangle {
        Rectangle::EVERYTHING.clipped(self.memory.size())
    }

    fn put(&self, own: &Own, parts: &[Rectangle]) -> Result<(), ReplyOrIdError> {
        let connection: &RustConnection = &own.connection;
        let Some(segment) = self.segment else { return self.send_rows(connection, own.context, parts) };
        let (Drawable { id, layout, .. }, [width, height]) =
            (&*self.output.drawable, self.memory.size().map(|side| side as u16));
        let put = |part: &Rectangle| {
            let [x, y, across, down] = [part.x, part.y, part.width, part.height].map(|number| number as u16);
            let (format, [left, top]) = (ImageFormat::Z_PIXMAP.into(), [x as i16, y as i16]);
            #[rustfmt::skip]
            let request = connection.shm_put_image(
                *id, own.context, width, height, x, y, across, down, left, top, layout.depth, format, false, segment, 0,
            );
            request
        };
        let requests = parts.iter().map(put).collect::<Result<Vec<_>, _>>()?;
        Ok(requests.into_iter().try_for_each(|request| request.check())?)
    }

    /// Sends the rows that `parts` lie in through the connection itself.
    fn send_rows(
        &self,
        connection: &impl Connection,
        context: Gcontext,
        parts: &[Rectangle],
    ) -> Result<(), ReplyOrIdError> {
        let (Drawable { id, layout, .. }, row_bytes) = (&*self.output.drawable, self.memory.row_bytes());
        let first = parts.iter().map(|part| part.y).min().unwrap_or(0) as usize;
        let end = parts.iter().map(|part| part.y + part.height).max().unwrap_or(0) as usize;
        let width = self.memory.size()[0] as usize;
        let packed = layout.pack(&self.memory.bytes()[first * row_bytes..end * row_bytes], width);
        let stride = layout.stride(width);
        let rows = ((connection.maximum_request_bytes() - PUT_IMAGE_HEADER) / stride).max(1);
        for (strip, top) in packed.chunks(rows * stride).zip((first..).step_by(rows)) {
            let (format, width, height) = (ImageFormat::Z_PIXMAP, width as u16, (strip.len() / stride) as u16);
            connection
                .put_image(format, *id, context, width, height, 0, top as i16, 0, layout.depth, strip)?
                .check()?;
        }
        Ok(())
    }

    fn show_through_program(&self) -> Result<(), ReplyOrIdError> {
        let Drawable { screen, id, .. } = &*self.output.drawable;
        let (context, created) =
            GcontextWrapper::create_gc_and_get_cookie(&screen.connection, *id, &CreateGCAux::new())?;
        created.check()?;
        self.send_rows(&screen.connection, context.gcontext(), &[self.whole()])
    }

    fn show_through(&self, own: &Own, damage: &[Rectangle]) -> Result<(), ReplyOrIdError> {
        if own.renew(self.memory.size()) && !damage.is_empty() {
            self.put(own, damage)?;
            // Any exposure before the put has been heard of by the time of its answer.
            if own.renew(self.memory.size()) {
                return Ok(());
            }
        }
        self.put(own, &[self.whole()])
    }
}

impl NativeBuffer for Image {
    fn show(&self, _interval: u8, damage: &[Rectangle]) -> Result<(), Gone> {
        let own = self.output.own.as_ref();
        own.map_or_else(|| self.show_through_program(), |own| self.show_through(own, damage)).or(Err(Gone))
    }

    fn is_copied(&self) -> bool {
        self.segment.is_none()
    }
}

impl Drop for Image {
    fn drop(&mut self) {
        if let Some((own, segment)) = self.output.own.as_ref().zip(self.segment) {
            let _ = own.connection.shm_detach(segment).map(|request| request.ignore_error());
        }
    }
}
