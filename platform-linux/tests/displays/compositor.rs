//! A Wayland compositor on a thread of the test's own, which keeps what each commit showed.
//!
//! It holds a surface's buffer until the next, and panics if the pixels have changed by then.

use mgpipe_scenarios::kit::Color;
use std::{
    collections::BTreeMap,
    fs::File,
    io::Write,
    os::{
        fd::{AsFd, AsRawFd},
        unix::{fs::FileExt, net::UnixStream},
    },
    sync::{Arc, Mutex},
};
use wayland_protocols::wp::linux_dmabuf::zv1::server::{
    zwp_linux_buffer_params_v1::{self as params, ZwpLinuxBufferParamsV1},
    zwp_linux_dmabuf_feedback_v1::{TrancheFlags, ZwpLinuxDmabufFeedbackV1},
    zwp_linux_dmabuf_v1::{self as dma_buf, ZwpLinuxDmabufV1},
};
use wayland_server::{
    Client, DataInit, Dispatch, Display, DisplayHandle, GlobalDispatch, New, Resource, WEnum,
    protocol::{
        wl_buffer::WlBuffer,
        wl_callback::WlCallback,
        wl_compositor::{self, WlCompositor},
        wl_shm::{self, WlShm},
        wl_shm_pool::{self, WlShmPool},
        wl_surface::{self, WlSurface},
    },
};

const FORMATS: [u32; 2] = [u32::from_le_bytes(*b"XR24"), u32::from_le_bytes(*b"AR24")];

/// What the compositor offers.
#[derive(Clone, Default)]
pub struct Offer {
    pub surface_version: u32,
    /// 0 for no dma-bufs.
    pub dma_buf_version: u32,
    pub device: u64,
    pub tranches: Vec<Vec<u64>>,
    /// Whether it fails each import all the same.
    pub fails_imports: bool,
}

/// What a commit showed.
#[derive(Clone, Default)]
pub struct Commit {
    pub size: [i32; 2],
    pub is_translucent: bool,
    /// The modifier and the planes, if it was a dma-buf.
    pub dma_buf: Option<(u64, usize)>,
    pub offset: [i32; 2],
    /// Empty if the whole surface was damaged.
    pub damage: Vec<[i32; 4]>,
    pixels: Vec<u8>,
}

impl Commit {
    /// Counted from the top left.
    pub fn pixel(&self, x: i32, y: i32) -> Color {
        let [blue, green, red, alpha] = self.pixels.as_chunks().0[(y * self.size[0] + x) as usize];
        [red, green, blue, if self.is_translucent { alpha } else { u8::MAX }]
    }
}

#[derive(Default)]
pub struct Surface {
    pub latest: Commit,
    pub commits: usize,
    /// Whether its frame callbacks are kept back.
    pub is_hidden: bool,
    pub callbacks: Vec<WlCallback>,
    next: Commit,
    attached: Option<WlBuffer>,
    held: Option<WlBuffer>,
}

#[derive(Default)]
pub struct Scene {
    pub offer: Offer,
    /// By their numbers in the protocol.
    pub surfaces: BTreeMap<u32, Surface>,
    pub live_buffers: usize,
    feedbacks: Vec<ZwpLinuxDmabufFeedbackV1>,
}

/// A file, with the offset and the stride of its pixels.
type Plane = (File, u32, u32);

struct Pixels {
    plane: Plane,
    description: Commit,
}

impl Pixels {
    fn read(&self) -> Vec<u8> {
        let ((file, offset, stride), [width, height]) = (&self.plane, self.description.size.map(|side| side as usize));
        let mut pixels = vec![0; 4 * width * height];
        for (row, y) in pixels.chunks_mut(4 * width).zip(0..) {
            file.read_exact_at(row, u64::from(offset + y * stride)).expect("the buffer lies inside its file");
        }
        pixels
    }
}

impl Scene {
    pub fn send_feedback(&self) {
        let pairs = self.offer.tranches.iter().flatten().flat_map(|&modifier| FORMATS.map(|format| (format, modifier)));
        let entries: Vec<_> =
            pairs.flat_map(|(format, modifier)| [u64::from(format), modifier]).flat_map(u64::to_le_bytes).collect();
        let mut table = tempfile::tempfile().unwrap();
        table.write_all(&entries).unwrap();
        for feedback in &self.feedbacks {
            feedback.format_table(table.as_fd(), entries.len() as u32);
            feedback.main_device(self.offer.device.to_ne_bytes().into());
            let mut indices = 0_u16..;
            for tranche in &self.offer.tranches {
                feedback.tranche_target_device(self.offer.device.to_ne_bytes().into());
                feedback.tranche_flags(TrancheFlags::empty());
                feedback.tranche_formats(
                    indices.by_ref().take(FORMATS.len() * tranche.len()).flat_map(u16::to_ne_bytes).collect(),
                );
                feedback.tranche_done();
            }
            feedback.done();
        }
    }
}

impl Surface {
    fn commit(&mut self) {
        let buffer = self.attached.take().expect("each commit has a buffer");
        if let Some(held) = self.held.replace(buffer.clone()).filter(Resource::is_alive) {
            assert!(
                held != buffer && held.data::<Pixels>().unwrap().read() == self.latest.pixels,
                "a held buffer was reused"
            );
            held.release();
        }
        let (pixels, Commit { offset, damage, .. }) =
            (buffer.data::<Pixels>().unwrap(), std::mem::take(&mut self.next));
        self.latest = Commit { offset, damage, pixels: pixels.read(), ..pixels.description.clone() };
        self.commits += 1;
    }
}

/// Gives each interface's requests to a closure.
macro_rules! serve {
    ($($interface:ty, $data:ty => $handler:expr;)*) => {$(
        impl Dispatch<$interface, $data> for Scene {
            fn request(scene: &mut Self, client: &Client, object: &$interface, request: <$interface as Resource>::Request, data: &$data, display: &DisplayHandle, init: &mut DataInit<'_, Self>) {
                type Handler = fn(&mut Scene, &$interface, <$interface as Resource>::Request, &$data, (&mut DataInit<'_, Scene>, &Client, &DisplayHandle));
                let handler: Handler = $handler;
                handler(scene, object, request, data, (init, client, display));
            }
        }
    )*};
}

serve! {
    WlCompositor, () => |scene, _, request, _, (init, ..)| {
        let wl_compositor::Request::CreateSurface { id } = request else { return };
        scene.surfaces.insert(init.init(id, ()).id().protocol_id(), Surface::default());
    };
    WlSurface, () => |scene, object, request, _, (init, ..)| {
        let surface = scene.surfaces.get_mut(&object.id().protocol_id()).unwrap();
        match request {
            wl_surface::Request::Attach { buffer, x, y } => {
                assert!(object.version() < 5 || [x, y] == [0, 0], "an offset came with a buffer");
                (surface.attached, surface.next.offset) = (buffer, [x, y]);
            }
            wl_surface::Request::Offset { x, y } => surface.next.offset = [x, y],
            wl_surface::Request::DamageBuffer { x, y, width, height } => surface.next.damage.push([x, y, width, height]),
            wl_surface::Request::Frame { callback } => surface.callbacks.push(init.init(callback, ())),
            wl_surface::Request::Commit => surface.commit(),
            _ => {}
        }
    };
    WlShm, () => |_, _, request, _, (init, ..)| {
        if let wl_shm::Request::CreatePool { id, fd, .. } = request {
            init.init(id, File::from(fd));
        }
    };
    WlShmPool, File => |scene, _, request, file, (init, ..)| {
        let wl_shm_pool::Request::CreateBuffer { id, offset, width, height, stride, format } = request else { return };
        let is_translucent = format == WEnum::Value(wl_shm::Format::Argb8888);
        let description = Commit { size: [width, height], is_translucent, ..Commit::default() };
        init.init(id, Pixels { plane: (file.try_clone().unwrap(), offset as u32, stride as u32), description });
        scene.live_buffers += 1;
    };
    WlBuffer, Pixels => |scene, _, _destroy, _, _| scene.live_buffers -= 1;
    WlCallback, () => |_, _, _, _, _| {};
    ZwpLinuxDmabufV1, () => |scene, _, request, _, (init, ..)| match request {
        dma_buf::Request::CreateParams { params_id } => _ = init.init(params_id, Mutex::default()),
        dma_buf::Request::GetDefaultFeedback { id } | dma_buf::Request::GetSurfaceFeedback { id, .. } => {
            scene.feedbacks.push(init.init(id, ()));
            scene.send_feedback();
        }
        _ => {}
    };
    ZwpLinuxDmabufFeedbackV1, () => |_, _, _, _, _| {};
    ZwpLinuxBufferParamsV1, Mutex<Vec<(Plane, u64)>> => |scene, object, request, planes, (_, client, display)| {
        let mut planes = planes.lock().unwrap();
        match request {
            params::Request::Add { fd, plane_idx, offset, stride, modifier_hi, modifier_lo } => {
                let modifier = u64::from(modifier_hi) << 32 | u64::from(modifier_lo);
                assert!(plane_idx as usize == planes.len() && scene.offer.tranches.concat().contains(&modifier));
                planes.push(((fd.into(), offset, stride), modifier));
            }
            params::Request::Create { .. } if scene.offer.fails_imports => object.failed(),
            params::Request::Create { width, height, format, .. } => {
                assert!(FORMATS.contains(&format));
                let (count, (plane, modifier)) = (planes.len(), planes.remove(0));
                let (is_translucent, dma_buf) = (format == FORMATS[1], Some((modifier, count)));
                let description = Commit { size: [width, height], is_translucent, dma_buf, ..Commit::default() };
                object.created(&client.create_resource::<_, _, Scene>(display, 1, Pixels { plane, description }).unwrap());
                scene.live_buffers += 1;
            }
            _ => {}
        }
    };
}

/// Its data is what to tell a client that binds it.
impl<I: Resource + 'static> GlobalDispatch<I, fn(&Scene, &I)> for Scene
where
    Self: Dispatch<I, ()>,
{
    fn bind(
        scene: &mut Self,
        _: &DisplayHandle,
        _: &Client,
        new: New<I>,
        greet: &fn(&Scene, &I),
        init: &mut DataInit<'_, Self>,
    ) {
        greet(scene, &init.init(new, ()));
    }
}

fn announce_modifiers(scene: &Scene, global: &ZwpLinuxDmabufV1) {
    for modifier in scene.offer.tranches.concat().into_iter().filter(|_| global.version() == 3) {
        FORMATS.into_iter().for_each(|format| global.modifier(format, (modifier >> 32) as u32, modifier as u32));
    }
}

type Running = (Display<Scene>, Scene);

pub struct Compositor(Arc<Mutex<Option<Running>>>);

impl Compositor {
    /// Gives the client's end of its one connection too.
    pub fn start(offer: Offer) -> (Self, UnixStream) {
        let (mut display, (near, far)) = (Display::<Scene>::new().unwrap(), UnixStream::pair().unwrap());
        let mut handle = display.handle();
        handle.create_global::<Scene, WlCompositor, fn(&Scene, &WlCompositor)>(offer.surface_version, |_, _| {});
        handle.create_global::<Scene, WlShm, fn(&Scene, &WlShm)>(1, |_, _| {});
        if offer.dma_buf_version != 0 {
            handle.create_global::<Scene, _, fn(&Scene, &ZwpLinuxDmabufV1)>(offer.dma_buf_version, announce_modifiers);
        }
        handle.insert_client(near, Arc::new(())).unwrap();
        let mut request =
            libc::pollfd { fd: display.backend().poll_fd().as_raw_fd(), events: libc::POLLIN, revents: 0 };
        let compositor = Self(Arc::new(Mutex::new(Some((display, Scene { offer, ..Scene::default() })))));
        let served = Self(compositor.0.clone());
        std::thread::spawn(move || {
            while served.turn(|_| ()).is_some() {
                unsafe { libc::poll(&mut request, 1, 100) };
            }
        });
        (compositor, far)
    }

    fn turn<T>(&self, action: impl FnOnce(&mut Scene) -> T) -> Option<T> {
        let mut running = self.0.lock().unwrap();
        let (display, scene) = running.as_mut()?;
        display.dispatch_clients(scene).unwrap();
        let outcome = action(scene);
        let shown = scene.surfaces.values_mut().filter(|surface| !surface.is_hidden);
        shown.flat_map(|surface| surface.callbacks.drain(..)).for_each(|callback| callback.done(0));
        display.flush_clients().unwrap();
        Some(outcome)
    }

    /// Looks at the scene, or changes it, once it has heard all that the client has sent.
    pub fn with<T>(&self, action: impl FnOnce(&mut Scene) -> T) -> T {
        self.turn(action).expect("the compositor is running")
    }

    /// Closes its connection, as a death would.
    pub fn kill(&self) {
        *self.0.lock().unwrap() = None;
    }
}
