//! A display as a program sees it: one screen of an X server, a Wayland compositor, a GBM device, or no window system at all.

use crate::{
    dma_buf, gbm,
    host::{self, LinuxHost},
    wayland::Compositor,
    x11::{self, XScreen},
};
use mgpipe_egl::winsys::{DisplayTraits, Gone, NativeDisplay, NativeDrawable, NativeVisual, lock};
use mgpipe_gl::Device;
use mgpipe_shell::{Choice, Host, Settings, Topology};
use mgpipe_transport::{Gpu, os::Os};
use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex, Weak},
};

/// Whether screens use one connection to a server.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sharing {
    Never,
    /// Those of one name do, since GLX lets contexts and drawables be used through any `Display` of their X server.
    ByName,
}

pub enum WindowSystem {
    None,
    X11(Arc<XScreen>),
    Wayland(Box<Compositor>),
    Gbm(gbm::Device),
}

impl WindowSystem {
    /// The number of a node of the GPU that it draws with, if it says.
    fn gpu(&self) -> Option<u64> {
        let node = match self {
            Self::X11(screen) => screen.gpu(),
            Self::Wayland(compositor) => compositor.gpu(),
            _ => None,
        };
        node.filter(|&node| node != 0)
    }

    /// That of the local display which the environment names.
    pub fn usual_gpu() -> Option<u64> {
        let wayland = || {
            std::env::var_os("WAYLAND_DISPLAY")?;
            // SAFETY: 0 is the default display.
            Self::Wayland(Box::new(unsafe { Compositor::open(0) }.ok()?)).gpu()
        };
        let is_local = std::env::var("DISPLAY").is_ok_and(|name| name.starts_with(':'));
        wayland().or_else(|| Self::X11(is_local.then(|| XScreen::open_default(None))?.ok()?).gpu())
    }
}

pub struct Screen {
    sharing: Sharing,
    host: Arc<LinuxHost>,
    windows: WindowSystem,
}

impl Screen {
    pub fn open(windows: WindowSystem, sharing: Sharing) -> Result<Box<dyn NativeDisplay>, String> {
        let host = LinuxHost::new(Settings { display_gpu: windows.gpu(), ..program_settings()? });
        Ok(Box::new(Self { sharing, host, windows }))
    }

    /// A screen with no windows, on a GPU of the program's choice.
    pub fn on_gpu(gpu: &Gpu) -> Result<Box<dyn NativeDisplay>, String> {
        let device = gpu.addresses().next().or_else(|| Some(gpu.name.clone()));
        let host = LinuxHost::new(Settings { device, ..program_settings()? });
        Ok(Box::new(Self { sharing: Sharing::Never, host, windows: WindowSystem::None }))
    }

    fn x11(&self) -> Option<&Arc<XScreen>> {
        if let WindowSystem::X11(screen) = &self.windows { Some(screen) } else { None }
    }

    fn drawable(&self, name: usize, kind: x11::Kind) -> Result<Arc<dyn NativeDrawable>, Gone> {
        Ok(Arc::new(x11::Drawable::find(self.x11().ok_or(Gone)?, name.try_into().or(Err(Gone))?, kind)?))
    }
}

fn program_settings() -> Result<Settings, String> {
    let mut settings = host::start()?;
    // A 32-bit program is short of addresses, and the machine may have no 32-bit driver for its GPU.
    if cfg!(target_arch = "x86") {
        let asked = settings.topology.replace(Topology::Spawn);
        if let Some(other) = asked.filter(|&asked| asked != Topology::Spawn && settings.connect.is_none()) {
            tracing::warn!("a 32-bit program's topology is spawn, not {}", other.name());
        }
    }
    Ok(settings)
}

/// The GPUs that a program may choose from.
pub fn gpus() -> Result<Vec<Gpu>, String> {
    let settings = program_settings()?;
    let is_alone = settings.device.is_none() && settings.prime.as_ref().is_some_and(|prime| prime.ends_with('!'));
    let list = || mgpipe_shell::list_gpus(LinuxHost::new(settings));
    let mut gpus = mgpipe_posix::without_asynchronous_signals(list)?;
    gpus.retain(|gpu| gpu.is_chosen || !is_alone);
    Ok(gpus)
}

/// Connects to a server, and puts the front end on the connection.
pub fn connect(host: Arc<dyn Host>) -> Result<Arc<Device>, String> {
    let (barrier, cache_folder) = (host.barrier(), host.cache_folder());
    let Settings { connect: address, topology, .. } = host.settings();
    let is_monolith = address.is_none() && topology.unwrap_or_default() == Topology::Monolith;
    if host.settings().recovers() {
        crate::moving::listen(&*host.os());
    }
    let connect = || mgpipe_shell::connect(host);
    // The system's driver starts threads as it opens, which inherit this one's mask.
    let link = if is_monolith { mgpipe_posix::without_asynchronous_signals(connect) } else { connect() }?;
    let settings = mgpipe_gl::Settings::read(|name| std::env::var(name).ok());
    Ok(Device::new(link, mgpipe_gl::Settings { cache_folder, ..settings }, barrier))
}

impl NativeDisplay for Screen {
    fn os(&self) -> Arc<dyn Os> {
        self.host.os()
    }

    fn at_thread_exit(&self, hook: fn()) {
        mgpipe_posix::at_thread_exit(hook);
    }

    fn connect(&self) -> Result<Arc<Device>, String> {
        static SHARED: Mutex<BTreeMap<String, Weak<Device>>> = Mutex::new(BTreeMap::new());
        let name = self.x11().and_then(|screen| screen.name.clone()).filter(|_| self.sharing == Sharing::ByName);
        let Some(name) = name else { return connect(self.host.clone()) };
        let mut shared = lock(&SHARED);
        let live = shared.get(&name).and_then(Weak::upgrade).filter(|device| !device.inbox.is_lost());
        live.map_or_else(|| connect(self.host.clone()), Ok)
            .inspect(|device| drop(shared.insert(name, Arc::downgrade(device))))
    }

    fn visuals(&self) -> Vec<NativeVisual> {
        match &self.windows {
            WindowSystem::None => Vec::new(),
            WindowSystem::X11(screen) => screen.visuals(),
            WindowSystem::Wayland(_) | WindowSystem::Gbm(_) => dma_buf::visuals(),
        }
    }

    fn window(&self, name: usize) -> Result<Arc<dyn NativeDrawable>, Gone> {
        match &self.windows {
            // SAFETY: the program has passed it to EGL as a native window.
            WindowSystem::Wayland(compositor) => Ok(unsafe { compositor.window(name) }?),
            // SAFETY: as above.
            WindowSystem::Gbm(device) => Ok(unsafe { device.window(name) }?),
            _ => self.drawable(name, x11::Kind::Window),
        }
    }

    fn has_pixmaps(&self) -> bool {
        self.x11().is_some()
    }

    fn pixmap(&self, name: usize) -> Result<Arc<dyn NativeDrawable>, Gone> {
        self.drawable(name, x11::Kind::Pixmap)
    }

    fn sync(&self) {
        self.x11().inspect(|screen| screen.sync());
    }

    fn traits(&self) -> DisplayTraits {
        match self.windows {
            WindowSystem::Wayland(_) => DisplayTraits { blends_any_alpha: true, longest_interval: 1 },
            _ => DisplayTraits::default(),
        }
    }

    fn terminate(&self) {
        if let WindowSystem::Wayland(compositor) = &self.windows {
            compositor.terminate();
        }
    }
}
