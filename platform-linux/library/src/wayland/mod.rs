//! Wayland. libwayland is loaded only when a program uses it.
//!
//! All of it goes through the program's own `wl_display`, with a queue of ours for the globals and another for each
//! window. So none of the program's events is dispatched here, and no window waits on another's.

mod feedback;
mod native;
mod surface;
mod window;

pub use window::Window;

use mgpipe_egl::winsys::{Gone, lock};
use std::{
    ptr,
    sync::{Arc, Mutex, Weak},
};
use wayland_client::{
    Connection, Dispatch, Proxy, QueueHandle,
    backend::Backend,
    delegate_noop,
    protocol::{
        wl_registry::{self, WlRegistry},
        wl_shm::WlShm,
    },
};
use wayland_protocols::wp::linux_dmabuf::zv1::client::{
    zwp_linux_dmabuf_feedback_v1::{self, ZwpLinuxDmabufFeedbackV1},
    zwp_linux_dmabuf_v1::{self, ZwpLinuxDmabufV1},
};
use wayland_sys::client::{wayland_client_handle, wayland_client_option, wl_display};

/// Modifiers came with version 3, and feedback with 4. Version 6 no longer names a main device.
const DMA_BUF_VERSIONS: [u32; 2] = [3, 5];

/// A compositor, as one EGL display reaches it.
pub struct Compositor {
    /// `None` once the display has been terminated.
    globals: Mutex<Option<Globals>>,
    windows: Mutex<Vec<Weak<Window>>>,
}

struct Globals {
    /// It owns the proxies, and goes before the connection.
    _connection: Connection,
    display: Display,
    announced: Announced,
}

/// What the compositor offers.
#[derive(Clone, Default)]
struct Announced {
    shm: Option<WlShm>,
    dma_buf: Option<ZwpLinuxDmabufV1>,
    /// The formats and modifiers of a compositor that gives no feedback.
    modifiers: Vec<(u32, u64)>,
    /// The main device of one that gives feedback.
    gpu: Option<u64>,
}

/// The address of a `wl_display` that is connected.
struct Display {
    address: usize,
    is_own: bool,
}

impl Display {
    /// A new queue, which must go before the display does.
    fn queue(&self) -> Connection {
        // SAFETY: the display is connected, and `Compositor::terminate` ends every queue while it still is.
        Connection::from_backend(unsafe { Backend::from_foreign_display(self.address as *mut wl_display) })
    }
}

impl Drop for Display {
    fn drop(&mut self) {
        if self.is_own {
            // SAFETY: this connection is ours, and its queues have gone.
            unsafe { (wayland_client_handle().wl_display_disconnect)(self.address as *mut wl_display) };
        }
    }
}

impl Compositor {
    /// # Safety
    /// `address` is 0 for the default display, or a `wl_display` that stays connected until [`Self::terminate`].
    pub unsafe fn open(address: usize) -> Result<Self, String> {
        let library = wayland_client_option().ok_or("cannot load libwayland-client.so.0")?;
        let is_own = address == 0;
        // SAFETY: a null name stands for the default one.
        let address = if is_own { unsafe { (library.wl_display_connect)(ptr::null()) as usize } } else { address };
        if address == 0 {
            let (name, error) = (std::env::var("WAYLAND_DISPLAY"), std::io::Error::last_os_error());
            return Err(format!(
                "cannot open the Wayland display {:?}: {error}",
                name.as_deref().unwrap_or("wayland-0")
            ));
        }
        let display = Display { address, is_own };
        let connection = display.queue();
        let announced = Announced::ask(&connection)?;
        let globals = Globals { _connection: connection, display, announced };
        Ok(Self { globals: Mutex::new(Some(globals)), windows: Mutex::default() })
    }

    /// The number of a node of the GPU that it composites with.
    pub fn gpu(&self) -> Option<u64> {
        lock(&self.globals).as_ref()?.announced.gpu
    }

    /// # Safety
    /// `address` is 0 or a `wl_egl_window`.
    pub unsafe fn window(&self, address: usize) -> Result<Arc<Window>, Gone> {
        let globals = lock(&self.globals);
        let Globals { display, announced, .. } = globals.as_ref().ok_or(Gone)?;
        // SAFETY: passed on to the caller.
        let window = unsafe { Window::adopt(address, display.queue(), announced) }?;
        let mut windows = lock(&self.windows);
        windows.retain(|known| known.strong_count() != 0);
        windows.push(Arc::downgrade(&window));
        Ok(window)
    }

    /// Lets go of everything. The program may disconnect next, even while a thread still has a surface current.
    pub fn terminate(&self) {
        let windows = std::mem::take(&mut *lock(&self.windows));
        windows.iter().filter_map(Weak::upgrade).for_each(|window| window.close());
        if let Some(globals) = lock(&self.globals).take() {
            globals.announced.dma_buf.iter().for_each(ZwpLinuxDmabufV1::destroy);
        }
    }
}

impl Announced {
    fn ask(connection: &Connection) -> Result<Self, String> {
        let (mut queue, mut announced) = (connection.new_event_queue(), Self::default());
        let registry = connection.display().get_registry(&queue.handle(), ());
        let handle = queue.handle();
        let mut hear = |announced: &mut Self| {
            queue.roundtrip(announced).map_err(|error| format!("the Wayland compositor has gone: {error}"))
        };
        // The first brings the globals, and the second their formats and their device.
        hear(&mut announced)?;
        let has_feedback = |it: &&ZwpLinuxDmabufV1| it.version() >= zwp_linux_dmabuf_v1::REQ_GET_DEFAULT_FEEDBACK_SINCE;
        let feedback = announced.dma_buf.as_ref().filter(has_feedback).map(|it| it.get_default_feedback(&handle, ()));
        hear(&mut announced)?;
        feedback.iter().for_each(ZwpLinuxDmabufFeedbackV1::destroy);
        // Nothing dispatches this queue again, so later announcements would pile up.
        let _ = connection.backend().destroy_object(&registry.id());
        announced.shm.is_some().then_some(announced).ok_or_else(|| "the Wayland compositor has no wl_shm".into())
    }
}

impl Dispatch<WlRegistry, ()> for Announced {
    fn event(
        this: &mut Self,
        registry: &WlRegistry,
        event: wl_registry::Event,
        _: &(),
        _: &Connection,
        queue: &QueueHandle<Self>,
    ) {
        let wl_registry::Event::Global { name, interface, version } = event else { return };
        let [oldest, newest] = DMA_BUF_VERSIONS;
        if interface == WlShm::interface().name {
            this.shm = Some(registry.bind(name, 1, queue, ()));
        } else if interface == ZwpLinuxDmabufV1::interface().name && version >= oldest {
            this.dma_buf = Some(registry.bind(name, version.min(newest), queue, ()));
        }
    }
}

impl Dispatch<ZwpLinuxDmabufV1, ()> for Announced {
    fn event(
        this: &mut Self,
        _: &ZwpLinuxDmabufV1,
        event: zwp_linux_dmabuf_v1::Event,
        _: &(),
        _: &Connection,
        _: &QueueHandle<Self>,
    ) {
        if let zwp_linux_dmabuf_v1::Event::Modifier { format, modifier_hi, modifier_lo } = event {
            this.modifiers.push((format, u64::from(modifier_hi) << 32 | u64::from(modifier_lo)));
        }
    }
}

impl Dispatch<ZwpLinuxDmabufFeedbackV1, ()> for Announced {
    fn event(
        this: &mut Self,
        _: &ZwpLinuxDmabufFeedbackV1,
        event: zwp_linux_dmabuf_feedback_v1::Event,
        _: &(),
        _: &Connection,
        _: &QueueHandle<Self>,
    ) {
        if let zwp_linux_dmabuf_feedback_v1::Event::MainDevice { device } = event {
            this.gpu = device.try_into().ok().map(u64::from_ne_bytes);
        }
    }
}

// Every compositor takes the two formats that are used.
delegate_noop!(Announced: ignore WlShm);
