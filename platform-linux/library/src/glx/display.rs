//! The screens that a program uses, and all of its GLX objects. Each goes when its `Display` is closed.

use super::{
    config,
    context::{self, Context},
    drawable::Drawable,
    error::{Error::*, Result},
};
use crate::{
    screen::{Screen as NativeScreen, Sharing, WindowSystem},
    x11::{XScreen, xlib::Display},
};
use mgpipe_egl::{
    abi::{Name, Named},
    winsys::{self, Config, lock},
};
use std::{
    collections::BTreeMap,
    ffi::{CStr, CString, c_int},
    sync::{Arc, Mutex, MutexGuard},
};
use x11rb::{connection::RequestConnection, x11_utils::ExtensionInformation};

const EXTENSIONS: &CStr = c"GLX_ARB_create_context GLX_ARB_create_context_no_error GLX_ARB_create_context_profile \
    GLX_ARB_create_context_robustness GLX_ARB_framebuffer_sRGB GLX_ARB_get_proc_address GLX_ARB_multisample \
    GLX_EXT_buffer_age GLX_EXT_create_context_es2_profile GLX_EXT_create_context_es_profile GLX_EXT_framebuffer_sRGB \
    GLX_EXT_no_config_context GLX_EXT_swap_control GLX_EXT_texture_from_pixmap GLX_EXT_visual_info \
    GLX_EXT_visual_rating GLX_MESA_query_renderer GLX_MESA_swap_control GLX_OML_swap_method GLX_SGI_swap_control \
    GLX_SGIX_fbconfig GLX_SGIX_pbuffer ";

/// One screen, as one `Display` reaches it.
pub struct Screen {
    pub xlib: Display,
    pub x11: Arc<XScreen>,
    pub display: Arc<winsys::Display>,
    /// In the order of their IDs.
    pub configs: Named<Config>,
    pub renderer: CString,
}

pub struct Objects {
    /// `None` for a screen that could not be opened, so that the reason is given once.
    screens: BTreeMap<(Display, c_int), Option<Arc<Screen>>>,
    pub contexts: Named<Arc<Context>>,
    /// By X server and ID, since a drawable may be used through any connection to its server.
    pub drawables: BTreeMap<(String, u32), Arc<Drawable>>,
}

static OBJECTS: Mutex<Objects> =
    Mutex::new(Objects { screens: BTreeMap::new(), contexts: BTreeMap::new(), drawables: BTreeMap::new() });

pub fn objects() -> MutexGuard<'static, Objects> {
    lock(&OBJECTS)
}

fn open(xlib: Display, number: c_int) -> Option<Arc<Screen>> {
    let report = |reason: &String| tracing::error!("{reason}");
    // SAFETY: `on_close` forgets the screen before its display is closed.
    let x11 = unsafe { XScreen::from_xlib(xlib, Some(number.try_into().ok()?)) }.inspect_err(report).ok()?;
    let native = NativeScreen::open(WindowSystem::X11(Arc::clone(&x11)), Sharing::ByName).inspect_err(report).ok()?;
    let display = winsys::Display::open(native).ok()?;
    let configs = config::list(&display).into_iter().map(|config| (Name::unique(), config)).collect();
    let renderer = CString::new(display.device().renderer.clone()).unwrap_or_default();
    Some(Arc::new(Screen { xlib, x11, display, configs, renderer }))
}

/// The screen with this number, which is connected to a server the first time.
pub fn screen(xlib: Display, number: c_int) -> Result<Arc<Screen>> {
    let screens = &mut objects().screens;
    if !screens.keys().any(|&(known, _)| known == xlib) {
        xlib.on_close(on_close);
    }
    screens.entry((xlib, number)).or_insert_with(|| open(xlib, number)).clone().ok_or(Quiet)
}

/// Any screen of a display, for what all of its screens share.
pub fn any_screen(xlib: Display) -> Result<Arc<Screen>> {
    let known = objects().screens.values().flatten().find(|screen| screen.xlib == xlib).cloned();
    known.map_or_else(|| screen(xlib, 0), Ok)
}

/// A config, with the screen that it belongs to.
pub fn config(name: Name) -> Result<(Arc<Screen>, Config)> {
    let found = |screen: &Arc<Screen>| Some((Arc::clone(screen), *screen.configs.get(&name)?));
    objects().screens.values().flatten().find_map(found).ok_or(GlxBadConfig)
}

/// The numbers that the X server gives GLX.
pub fn extension(xlib: Display) -> Option<ExtensionInformation> {
    any_screen(xlib).ok()?.x11.connection.extension_information("GLX").ok()?
}

extern "C" fn on_close(xlib: Display, _codes: usize) -> c_int {
    mgpipe_egl::abi::contain(|| {
        // glvnd forgets the thread's context at this point, and does not tell us.
        if context::current().is_some_and(|context| context.screen.xlib == xlib) {
            context::release();
        }
        let mut objects = objects();
        objects.contexts.retain(|_, context| context.screen.xlib != xlib);
        objects.drawables.retain(|_, drawable| drawable.screen.xlib != xlib);
        objects.screens.retain(|&(known, _), _| known != xlib);
    });
    0
}

pub fn client_string(_: Display, name: c_int) -> Result<&'static CStr> {
    match name {
        mgpipe_registry::glx::VENDOR => Ok(c"mgpipe"),
        mgpipe_registry::glx::VERSION => Ok(c"1.4"),
        mgpipe_registry::glx::EXTENSIONS => Ok(EXTENSIONS),
        _ => Err(Quiet),
    }
}

pub fn server_string(xlib: Display, _screen: c_int, name: c_int) -> Result<&'static CStr> {
    client_string(xlib, name)
}

/// A screen that cannot be opened offers none.
pub fn extensions(xlib: Display, number: c_int) -> Result<&'static CStr> {
    Ok(if screen(xlib, number).is_ok() { EXTENSIONS } else { c"" })
}
