//! The way from buffers to an X window or pixmap.
//!
//! A window's frames go through a connection of its own, since the program's Xlib may not be ready for threads. Where
//! there can be none, each swap sends its pixels through the program's, and leaves nothing there to be freed later.

use super::{Drawable, Kind, second::SecondConnection};
use mgpipe_core::{Format, resource::Rectangle};
use mgpipe_egl::winsys::{FrameMemory, Gone, NativeBuffer, Output, lock};
use mgpipe_posix::Descriptor;
use std::{
    sync::{Arc, Mutex},
    time::Duration,
};
use x11rb::{
    connection::Connection,
    errors::ReplyOrIdError,
    protocol::{
        Event,
        shm::{self, ConnectionExt as _},
        xproto::{
            ChangeWindowAttributesAux, ConnectionExt as _, CreateGCAux, EventMask, Gcontext, GcontextWrapper,
            ImageFormat,
        },
    },
    rust_connection::RustConnection,
};

/// Room for what comes before the pixels in a `PutImage` request.
const PUT_IMAGE_HEADER: usize = 32;

pub struct XOutput {
    drawable: Arc<Drawable>,
    own: Option<Own>,
    /// `None` for a pixmap.
    refresh_period: Option<Duration>,
}

/// A window's own connection. Closing it frees all that was made through it.
struct Own {
    connection: SecondConnection,
    context: Gcontext,
    /// Whether the X server can map this process's memory.
    shares_memory: bool,
    /// The size of the latest frame, while the window still holds all of that.
    intact: Mutex<Option<[u32; 2]>>,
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
        Ok(Self { connection, context, shares_memory, intact: Mutex::default() })
    }

    fn attach(&self, memory: &FrameMemory) -> Option<shm::Seg> {
        let descriptor = memory.handle().downcast_ref::<Descriptor>().filter(|_| self.shares_memory)?;
        let segment = self.connection.generate_id().ok()?;
        self.connection.shm_attach_fd(segment, descriptor.duplicate().ok()?, true).ok()?.check().ok()?;
        Some(segment)
    }

    /// Takes in the events so far, and says whether the window has lost pixels.
    fn was_exposed(&self) -> bool {
        let events = std::iter::from_fn(|| self.connection.poll_for_event().ok()?);
        events.filter(|event| matches!(event, Event::Expose(_))).count() != 0
    }
}

impl XOutput {
    pub fn open(drawable: Arc<Drawable>) -> Result<Self, Gone> {
        if drawable.kind == Kind::Pixmap {
            return Ok(Self { drawable, own: None, refresh_period: None });
        }
        let connection = SecondConnection::open(&drawable.screen);
        let connection = connection.inspect_err(|why| tracing::info!("swaps will wait for their frames: {why}")).ok();
        let own = connection.map(|connection| Own::new(connection, drawable.id)).transpose().or(Err(Gone))?;
        Ok(Self { refresh_period: Some(drawable.screen.refresh_period()), drawable, own })
    }
}

impl Output for XOutput {
    fn format(&self) -> Format {
        Format::Bgra8Unorm
    }

    fn allows_thread(&self) -> bool {
        self.own.is_some()
    }

    fn refresh_period(&self) -> Option<Duration> {
        self.refresh_period
    }

    fn wrap_memory(self: Arc<Self>, memory: &FrameMemory) -> Result<Box<dyn NativeBuffer>, Gone> {
        let can_be_read = self.drawable.layout.is_as_frames(memory.size()[0] as usize);
        let segment = self.own.as_ref().filter(|_| can_be_read).and_then(|own| own.attach(memory));
        Ok(Box::new(Image { output: self, memory: memory.clone(), segment }))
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
        let size = Some(self.memory.size());
        if std::mem::replace(&mut *lock(&own.intact), size) == size && !damage.is_empty() {
            self.put(own, damage)?;
            // A window keeps nothing that was covered. The put's answer came after the news of that.
            if !own.was_exposed() {
                return Ok(());
            }
        }
        own.was_exposed();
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
