//! A program's `wl_surface`, and the queue that its buffers and frame callbacks answer on.

use super::{Announced, feedback::Feedback};
use crate::dma_buf::TRANSLUCENT_FORMAT;
use mgpipe_core::resource::Rectangle;
use mgpipe_egl::winsys::{DmaBuf, DmaBufNeeds, FrameMemory, Gone};
use mgpipe_posix::{Descriptor, is_readable};
use std::{
    io::ErrorKind,
    os::fd::AsFd,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::{Duration, Instant},
};
use wayland_client::{
    Connection, Dispatch, EventQueue, Proxy, QueueHandle,
    backend::{ObjectId, WaylandError},
    delegate_noop, event_created_child,
    protocol::{
        wl_buffer::{self, WlBuffer},
        wl_callback::{self, WlCallback},
        wl_shm::{self, WlShm},
        wl_shm_pool::WlShmPool,
        wl_surface::{self, WlSurface},
    },
};
use wayland_protocols::wp::linux_dmabuf::zv1::client::{
    zwp_linux_buffer_params_v1::{self as params, ZwpLinuxBufferParamsV1},
    zwp_linux_dmabuf_feedback_v1::{self, ZwpLinuxDmabufFeedbackV1},
    zwp_linux_dmabuf_v1::{self, ZwpLinuxDmabufV1},
};

/// A compositor sends no frame callback for a window that it does not show. One this late is taken to mean that.
const HIDDEN_AFTER: Duration = Duration::from_millis(100);
/// A buffer may also become free with no event, when the compositor's GPU finishes with it.
const RELEASE_WAIT: Duration = Duration::from_millis(2);

/// Whether the compositor may still read a buffer.
#[derive(Default)]
struct Held(AtomicBool);

pub fn is_held(buffer: &WlBuffer) -> bool {
    buffer.data::<Held>().is_some_and(|held| held.0.load(Ordering::Relaxed))
}

/// What events have said.
#[derive(Default)]
struct Heard {
    /// Whether a frame callback is still to come.
    awaits_frame: bool,
    feedback: Feedback,
    /// The answer to a request for a dma-buf's buffer, once it has come.
    created: Option<Option<WlBuffer>>,
}

pub struct Surface {
    surface: WlSurface,
    shm: WlShm,
    dma_buf: Option<ZwpLinuxDmabufV1>,
    /// For a compositor that gives no feedback.
    modifiers: Vec<(u32, u64)>,
    feedback: Option<ZwpLinuxDmabufFeedbackV1>,
    has_asked_for_needs: bool,
    buffers: Vec<WlBuffer>,
    /// Whether a swap has given up on the frame callback that is still to come.
    is_overdue: bool,
    heard: Heard,
    queue: EventQueue<Heard>,
    connection: Connection,
}

/// A full socket is no error: the program, or the next flush, sends the rest.
fn unless_busy<T>(outcome: Result<T, WaylandError>) -> Result<(), Gone> {
    match outcome {
        Err(WaylandError::Io(error)) if error.kind() == ErrorKind::WouldBlock => Ok(()),
        other => other.map(drop).or(Err(Gone)),
    }
}

impl Surface {
    pub fn new(connection: Connection, surface: ObjectId, announced: &Announced) -> Result<Self, Gone> {
        // Made from this connection, a proxy puts what it creates on this queue.
        fn adopt<P: Proxy>(connection: &Connection, id: ObjectId) -> Result<P, Gone> {
            P::from_id(connection, id).or(Err(Gone))
        }
        Ok(Self {
            surface: adopt(&connection, surface)?,
            shm: adopt(&connection, announced.shm.as_ref().ok_or(Gone)?.id())?,
            dma_buf: announced.dma_buf.as_ref().map(|global| adopt(&connection, global.id())).transpose()?,
            modifiers: announced.modifiers.clone(),
            feedback: None,
            has_asked_for_needs: false,
            buffers: Vec::new(),
            is_overdue: false,
            heard: Heard::default(),
            queue: connection.new_event_queue(),
            connection,
        })
    }

    /// Chooses the DRM format of its buffers, before there are any.
    pub fn set_format(&mut self, format: u32) {
        self.heard.feedback.format = format;
    }

    pub fn is_hidden(&self) -> bool {
        self.is_overdue
    }

    /// Takes in this queue's events. If none has come, it waits up to `timeout` for the compositor to say anything.
    fn listen(&mut self, timeout: Duration) -> Result<(), Gone> {
        unless_busy(self.connection.flush())?;
        let has_news = self.queue.dispatch_pending(&mut self.heard).or(Err(Gone))? != 0;
        if let Some(guard) = self.queue.prepare_read()
            && is_readable(guard.connection_fd(), timeout * u32::from(!has_news))
        {
            unless_busy(guard.read())?;
        }
        self.queue.dispatch_pending(&mut self.heard).or(Err(Gone))?;
        self.is_overdue &= self.heard.awaits_frame;
        Ok(())
    }

    fn round_trip(&mut self) -> Result<(), Gone> {
        self.queue.roundtrip(&mut self.heard).map(drop).or(Err(Gone))
    }

    pub fn collect_releases(&mut self, waits: bool) -> Result<(), Gone> {
        if !waits {
            return self.listen(Duration::ZERO);
        }
        // A compositor may keep a release until it has something else to say.
        let held = |this: &Self| this.buffers.iter().filter(|buffer| is_held(buffer)).count();
        let before = held(self);
        self.round_trip()?;
        if held(self) == before { self.listen(RELEASE_WAIT) } else { Ok(()) }
    }

    pub fn dma_buf_needs(&mut self) -> Option<Arc<DmaBufNeeds>> {
        let factory = self.dma_buf.as_ref()?;
        if !std::mem::replace(&mut self.has_asked_for_needs, true) {
            if factory.version() >= zwp_linux_dmabuf_v1::REQ_GET_SURFACE_FEEDBACK_SINCE {
                self.feedback = Some(factory.get_surface_feedback(&self.surface, &self.queue.handle(), ()));
                self.round_trip().ok()?;
            } else {
                let suitable = self.modifiers.iter().filter(|&&(format, _)| format == self.heard.feedback.format);
                self.heard.feedback.needs = DmaBufNeeds::new(0, vec![suitable.map(|pair| pair.1).collect()]);
            }
        }
        self.heard.feedback.needs.clone()
    }

    pub fn wrap_memory(&mut self, memory: &FrameMemory) -> Result<WlBuffer, Gone> {
        let descriptor = memory.handle().downcast_ref::<Descriptor>().and_then(|it| it.duplicate().ok()).ok_or(Gone)?;
        let (queue, [width, height]) = (self.queue.handle(), memory.size().map(|side| side as i32));
        let is_translucent = self.heard.feedback.format == TRANSLUCENT_FORMAT;
        let format = if is_translucent { wl_shm::Format::Argb8888 } else { wl_shm::Format::Xrgb8888 };
        let pool = self.shm.create_pool(descriptor.as_fd(), memory.bytes().len() as i32, &queue, ());
        let buffer = pool.create_buffer(0, width, height, memory.row_bytes() as i32, format, &queue, Held::default());
        pool.destroy();
        self.buffers.push(buffer.clone());
        Ok(buffer)
    }

    /// It waits for the compositor's answer, since the request that does not may end the program's connection.
    pub fn wrap_dma_buf(&mut self, DmaBuf { descriptor, size, layout }: &DmaBuf) -> Result<Option<WlBuffer>, Gone> {
        let params = self.dma_buf.as_ref().ok_or(Gone)?.create_params(&self.queue.handle(), ());
        let (high, low) = ((layout.modifier >> 32) as u32, layout.modifier as u32);
        for (plane, (offset, stride)) in (0..layout.planes).zip(layout.offsets.into_iter().zip(layout.strides)) {
            params.add(descriptor.as_fd(), plane, offset, stride, high, low);
        }
        params.create(size[0] as i32, size[1] as i32, self.heard.feedback.format, params::Flags::empty());
        // It may answer after later requests, so a round trip would not do.
        while self.heard.created.is_none() {
            self.listen(HIDDEN_AFTER)?;
        }
        params.destroy();
        Ok(self.heard.created.take().flatten().inspect(|buffer| self.buffers.push(buffer.clone())))
    }

    pub fn destroy_buffer(&mut self, buffer: &WlBuffer) {
        self.buffers.extract_if(.., |known| known == buffer).for_each(|buffer| buffer.destroy());
    }

    /// Waits for the compositor to want another frame, unless the window seems to be hidden.
    fn await_frame(&mut self) -> Result<(), Gone> {
        let deadline = Instant::now() + HIDDEN_AFTER;
        while self.heard.awaits_frame && !self.is_overdue {
            let left = deadline.saturating_duration_since(Instant::now());
            self.is_overdue = left.is_zero();
            self.listen(left)?;
        }
        Ok(())
    }

    /// Commits a buffer, with whatever state the program has set for it. With `is_paced` that waits for the last frame.
    pub fn commit(
        &mut self,
        buffer: &WlBuffer,
        [x, y]: [i32; 2],
        is_paced: bool,
        damage: &[Rectangle],
    ) -> Result<(), Gone> {
        if is_paced {
            self.await_frame()?;
            if !std::mem::replace(&mut self.heard.awaits_frame, true) {
                self.surface.frame(&self.queue.handle(), ());
            }
        }
        let surface = &self.surface;
        if surface.version() < wl_surface::REQ_OFFSET_SINCE {
            surface.attach(Some(buffer), x, y);
        } else {
            surface.attach(Some(buffer), 0, 0);
            // The program may have set an offset of its own.
            if [x, y] != [0, 0] {
                surface.offset(x, y);
            }
        }
        // Only the program knows the scale and the transform that lead from a buffer's coordinates to its surface's.
        if damage.is_empty() || surface.version() < wl_surface::REQ_DAMAGE_BUFFER_SINCE {
            surface.damage(0, 0, i32::MAX, i32::MAX);
        } else {
            damage
                .iter()
                .for_each(|it| surface.damage_buffer(it.x as i32, it.y as i32, it.width as i32, it.height as i32));
        }
        buffer.data::<Held>().inspect(|held| held.0.store(true, Ordering::Relaxed));
        surface.commit();
        unless_busy(self.connection.flush())
    }
}

/// The `wl_surface` may have gone already.
impl Drop for Surface {
    fn drop(&mut self) {
        self.buffers.iter().for_each(WlBuffer::destroy);
        self.feedback.iter().for_each(ZwpLinuxDmabufFeedbackV1::destroy);
    }
}

/// Gives each interface's events to a closure.
macro_rules! hear {
    ($($interface:ty, $event:ty, $data:ty => $handler:expr;)*) => {$(
        impl Dispatch<$interface, $data> for Heard {
            fn event(heard: &mut Self, _: &$interface, event: $event, data: &$data, _: &Connection, _: &QueueHandle<Self>) {
                let handler: fn(&mut Self, $event, &$data) = $handler;
                handler(heard, event, data);
            }
        }
    )*};
}

hear! {
    WlBuffer, wl_buffer::Event, Held => |_, _release, held| held.0.store(false, Ordering::Relaxed);
    WlCallback, wl_callback::Event, () => |heard, _done, _| heard.awaits_frame = false;
    ZwpLinuxDmabufFeedbackV1, zwp_linux_dmabuf_feedback_v1::Event, () => |heard, event, _| heard.feedback.hear(event);
}

impl Dispatch<ZwpLinuxBufferParamsV1, ()> for Heard {
    fn event(
        heard: &mut Self,
        _: &ZwpLinuxBufferParamsV1,
        event: params::Event,
        _: &(),
        _: &Connection,
        _: &QueueHandle<Self>,
    ) {
        heard.created = Some(if let params::Event::Created { buffer } = event { Some(buffer) } else { None });
    }

    event_created_child!(Heard, ZwpLinuxBufferParamsV1, [params::EVT_CREATED_OPCODE => (WlBuffer, Held::default())]);
}

delegate_noop!(Heard: WlShmPool);
