//! Displays, and the objects that belong to them.

use crate::{
    abi::{In, Name, Named, Out, Word},
    config,
    dma_buf::Offer,
    error::{Error, Error::*, Result},
    image::Image,
    surface::Surface,
    sync::Sync as SyncObject,
    winsys::{self, Config, Context, NativeDisplay, lock},
};
use mgpipe_core::sharing::Sharing;
use mgpipe_registry::egl;
use mgpipe_transport::Gpu;
use std::{
    ffi::{CStr, CString},
    sync::{Arc, Mutex, OnceLock},
};

const VERSION: &CStr = c"1.5 mgpipe";

const EXTENSIONS: &str = "EGL_EXT_buffer_age EGL_EXT_create_context_robustness EGL_EXT_pixel_format_float \
    EGL_EXT_swap_buffers_with_damage EGL_IMG_context_priority \
    EGL_KHR_config_attribs EGL_KHR_create_context EGL_KHR_create_context_no_error EGL_KHR_fence_sync \
    EGL_KHR_get_all_proc_addresses EGL_KHR_gl_colorspace EGL_KHR_gl_renderbuffer_image \
    EGL_KHR_gl_texture_2D_image EGL_KHR_gl_texture_cubemap_image EGL_KHR_image_base EGL_KHR_no_config_context \
    EGL_KHR_reusable_sync EGL_KHR_surfaceless_context \
    EGL_KHR_swap_buffers_with_damage EGL_KHR_wait_sync EGL_MESA_configless_context";

/// The arguments of `eglGetPlatformDisplay`. Equal ones give the same display.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DisplayName {
    pub platform: i32,
    /// The address of the native display, or 0 for the default one.
    pub native: usize,
    pub attributes: Vec<(i32, i32)>,
}

/// A shell's native platforms.
pub trait Platforms: Sync {
    /// The client extensions.
    fn extensions(&self) -> &'static CStr;

    /// The GPUs that are EGL's devices, if the client extensions have those. The error is one line for the user.
    fn gpus(&self) -> std::result::Result<Vec<Gpu>, String> {
        Ok(Vec::new())
    }

    /// The platform of `eglGetDisplay`.
    fn default_platform(&self) -> i32;

    /// Refuses a platform or an attribute that is not supported.
    fn check(&self, name: &DisplayName) -> std::result::Result<(), Error>;

    /// Opens a display that has passed [`check`](Self::check). The error is one line for the user.
    ///
    /// # Safety
    /// `name.native` is what the platform's extension says, and stays valid until the display is terminated.
    unsafe fn open(&self, name: &DisplayName) -> std::result::Result<Box<dyn NativeDisplay>, String>;

    /// The window or pixmap that the argument of `eglCreatePlatformWindowSurface` and its kin stands for.
    ///
    /// # Safety
    /// `argument` is what the platform's extension says, and is not null.
    unsafe fn drawable(&self, name: &DisplayName, argument: usize) -> usize;
}

static PLATFORMS: OnceLock<&'static dyn Platforms> = OnceLock::new();
/// A display stays valid for as long as the process lives.
static DISPLAYS: Mutex<Vec<&'static Display>> = Mutex::new(Vec::new());

/// Gives EGL its platforms. A shell calls it before it hands out any entry point.
pub fn install(platforms: &'static dyn Platforms) {
    PLATFORMS.get_or_init(|| platforms);
}

pub fn platforms() -> &'static dyn Platforms {
    *PLATFORMS.get().expect("the shell installs its platforms first")
}

pub struct Display {
    pub handle: Name,
    pub name: DisplayName,
    /// It is kept here, since a program may hold the string for good.
    extensions: OnceLock<CString>,
    session: Mutex<Option<Arc<Session>>>,
}

/// A display between `eglInitialize` and `eglTerminate`. Whatever is current then lives on until it is released.
pub struct Session {
    pub owner: &'static Display,
    pub display: Arc<winsys::Display>,
    pub configs: Named<Config>,
    /// `EGL_RENDERABLE_TYPE`, which is the same for every config.
    pub renderable: i32,
    pub contexts: Table<Context>,
    pub surfaces: Table<Surface>,
    pub syncs: Table<SyncObject>,
    pub images: Table<Image>,
    /// Asked of the server when they are first needed.
    pub dma_buf_offers: OnceLock<Vec<Offer>>,
}

/// A display's objects of one kind.
pub struct Table<T> {
    objects: Mutex<Named<Arc<T>>>,
    /// The error for a name that is not here.
    unknown: Error,
}

impl<T> Table<T> {
    fn new(unknown: Error) -> Self {
        Self { objects: Mutex::default(), unknown }
    }

    pub fn add(&self, object: Arc<T>) -> Name {
        self.add_as(Name::unique(), object)
    }

    pub fn add_as(&self, name: Name, object: Arc<T>) -> Name {
        lock(&self.objects).insert(name, object);
        name
    }

    pub fn get(&self, name: Name) -> Result<Arc<T>> {
        lock(&self.objects).get(&name).cloned().ok_or(self.unknown)
    }

    /// The object, or `None` for the null name.
    pub fn optional(&self, name: Name) -> Result<Option<Arc<T>>> {
        name.non_null().map(|name| self.get(name)).transpose()
    }

    pub fn remove(&self, name: Name) -> Result {
        let removed = lock(&self.objects).remove(&name);
        removed.map(drop).ok_or(self.unknown)
    }

    pub fn any(&self, test: impl Fn(&T) -> bool) -> bool {
        lock(&self.objects).values().any(|object| test(object))
    }
}

pub fn find(handle: Name) -> Result<&'static Display> {
    lock(&DISPLAYS).iter().copied().find(|display| display.handle == handle).ok_or(BadDisplay)
}

pub fn session(handle: Name) -> Result<Arc<Session>> {
    lock(&find(handle)?.session).clone().ok_or(NotInitialized)
}

impl Session {
    fn extensions(&self) -> CString {
        let (native, device) = (&self.display.native, self.display.device());
        let shares = |kinds| device.capabilities.shares(kinds);
        let optional = [
            (shares(Sharing::SYNC_FILES), "EGL_ANDROID_native_fence_sync"),
            (shares(Sharing::DMA_BUF_IMPORT), "EGL_EXT_image_dma_buf_import EGL_EXT_image_dma_buf_import_modifiers"),
            (native.traits().blends_any_alpha, "EGL_EXT_present_opaque"),
            (native.has_pixmaps(), "EGL_KHR_image EGL_KHR_image_pixmap"),
            (shares(Sharing::DMA_BUF_EXPORT), "EGL_MESA_image_dma_buf_export"),
        ];
        let names = optional.into_iter().filter_map(|(is_offered, name)| is_offered.then_some(name));
        CString::new([EXTENSIONS].into_iter().chain(names).collect::<Vec<_>>().join(" ")).unwrap_or_default()
    }

    pub fn config(&self, name: Name) -> Result<Config> {
        self.configs.get(&name).copied().ok_or(BadConfig)
    }
}

/// `EGL_NONE` stands for the default platform.
fn display_for(mut name: DisplayName) -> Result<Name> {
    if name.platform == egl::NONE {
        name.platform = platforms().default_platform();
    }
    platforms().check(&name)?;
    let mut displays = lock(&DISPLAYS);
    if let Some(known) = displays.iter().find(|display| display.name == name) {
        return Ok(known.handle);
    }
    let handle = Name::unique();
    displays.push(Box::leak(Box::new(Display {
        handle,
        name,
        extensions: OnceLock::new(),
        session: Mutex::default(),
    })));
    Ok(handle)
}

pub fn get_display(native: usize) -> Result<Name> {
    display_for(DisplayName { platform: egl::NONE, native, attributes: Vec::new() })
}

pub fn get_platform_display(platform: i32, native: usize, attributes: In<impl Word>) -> Result<Name> {
    display_for(DisplayName { platform, native, attributes: attributes.pairs(egl::NONE).collect() })
}

pub fn initialize(handle: Name, major: Out<i32>, minor: Out<i32>) -> Result {
    let owner = find(handle)?;
    let mut session = lock(&owner.session);
    if session.is_none() {
        // SAFETY: the name is what the program passed to EGL, which demands the same of it.
        let native = unsafe { platforms().open(&owner.name) }.inspect_err(|reason| tracing::error!("{reason}"));
        let display = winsys::Display::open(native.or(Err(NotInitialized))?).or(Err(NotInitialized))?;
        *session = Some(Arc::new(Session {
            owner,
            configs: config::list(&display).map(|config| (Name::unique(), config)).collect(),
            renderable: config::renderable(&display.device()),
            display,
            contexts: Table::new(BadContext),
            surfaces: Table::new(BadSurface),
            syncs: Table::new(BadParameter),
            images: Table::new(BadParameter),
            dma_buf_offers: OnceLock::new(),
        }));
    }
    major.set(1);
    minor.set(5);
    Ok(())
}

pub fn terminate(handle: Name) -> Result {
    let ended = lock(&find(handle)?.session).take();
    if let Some(session) = ended {
        lock(&session.syncs.objects).values().for_each(|sync| sync.abandon());
        session.display.native.terminate();
    }
    Ok(())
}

pub fn query_string(handle: Name, name: i32) -> Result<&'static CStr> {
    match (handle, name) {
        (Name::NULL, egl::EXTENSIONS) => return Ok(platforms().extensions()),
        (Name::NULL, egl::VERSION) => return Ok(VERSION),
        _ => {}
    }
    let session = session(handle)?;
    let has_desktop_gl = session.renderable & egl::OPENGL_BIT != 0;
    match name {
        egl::VENDOR => Ok(c"mgpipe"),
        egl::VERSION => Ok(VERSION),
        egl::EXTENSIONS => Ok(session.owner.extensions.get_or_init(|| session.extensions())),
        egl::CLIENT_APIS if has_desktop_gl => Ok(c"OpenGL OpenGL_ES"),
        egl::CLIENT_APIS => Ok(c"OpenGL_ES"),
        _ => Err(BadParameter),
    }
}
