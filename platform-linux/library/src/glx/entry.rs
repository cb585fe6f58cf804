//! The C functions, each of which runs a safe function and raises its error.

use super::{
    config, context, display,
    drawable::{self, Id},
    error::{Error, Result},
    font, renderer, texture,
};
use crate::x11::xlib::{Display, VisualInfo};
use mgpipe_egl::abi::{In, Name, Out, contain};
use std::{
    ffi::{CStr, c_char, c_int, c_ulong, c_void},
    ptr,
};

/// The opcode of the request that `glXUseXFont` stands for. It finds its display, and so raises its errors, itself.
pub const USE_X_FONT: u8 = 12;

/// Rows are `name(parameters) -> C result = safe function`, then the display and the opcode of an error, if it has any.
macro_rules! entry_points {
    ($($name:ident($($parameter:ident: $type:ty),*) -> $result:ty = $body:path $(, $display:ident $request:literal)?;)*) => {
        $(
            #[allow(non_snake_case, reason = "it is GLX's name")]
            extern "C" fn $name($($parameter: $type),*) -> $result {
                let result: Result<_> = contain(|| $body($($parameter),*)).unwrap_or(Err(Error::BadAlloc));
                if let Err(error) = result {
                    tracing::debug!("{} failed: {error:?}", stringify!($name));
                    $(error.raise($display, $request);)?
                }
                result.map(ToC::to_c).unwrap_or_default()
            }
        )*

        /// The C function with this name, of GLX or of GL.
        pub fn proc_address(name: &str) -> Option<*const c_void> {
            match name {
                $(stringify!($name) => Some($name as *const c_void),)*
                _ => mgpipe_gl::proc_address(name),
            }
        }
    };
}

trait ToC<C> {
    fn to_c(self) -> C;
}

impl<T> ToC<T> for T {
    fn to_c(self) -> T {
        self
    }
}

impl ToC<c_int> for bool {
    fn to_c(self) -> c_int {
        self.into()
    }
}

impl ToC<*const c_char> for &'static CStr {
    fn to_c(self) -> *const c_char {
        ptr::from_ref(self).cast()
    }
}

entry_points! {
    glXGetClientString(x: Display, name: c_int) -> *const c_char = display::client_string;
    glXQueryServerString(x: Display, screen: c_int, name: c_int) -> *const c_char = display::server_string;
    glXQueryExtensionsString(x: Display, screen: c_int) -> *const c_char = display::extensions;

    glXGetFBConfigs(x: Display, screen: c_int, count: Out<c_int>) -> *mut Name = config::get_all;
    glXChooseFBConfig(x: Display, screen: c_int, list: In<c_int>, count: Out<c_int>) -> *mut Name = config::choose;
    glXGetFBConfigAttrib(x: Display, config: Name, name: c_int, value: Out<c_int>) -> c_int = config::get_attribute;
    glXGetVisualFromFBConfig(x: Display, config: Name) -> *mut VisualInfo = config::get_visual;
    glXChooseVisual(x: Display, screen: c_int, list: In<c_int>) -> *mut VisualInfo = config::choose_visual;
    glXGetConfig(x: Display, visual: In<VisualInfo>, name: c_int, value: Out<c_int>) -> c_int = config::get_visual_attribute;

    glXCreateContext(x: Display, visual: In<VisualInfo>, share: Name, direct: c_int) -> Name = context::create, x 3;
    glXCreateNewContext(x: Display, config: Name, kind: c_int, share: Name, direct: c_int) -> Name = context::create_new, x 24;
    glXCreateContextAttribsARB(x: Display, config: Name, share: Name, direct: c_int, list: In<c_int>) -> Name = context::create_with_attributes, x 34;
    glXDestroyContext(x: Display, context: Name) -> () = context::destroy, x 4;
    glXCopyContext(x: Display, source: Name, target: Name, groups: c_ulong) -> () = context::copy, x 10;
    glXIsDirect(x: Display, context: Name) -> c_int = context::is_direct, x 6;
    glXQueryContext(x: Display, context: Name, name: c_int, value: Out<c_int>) -> c_int = context::query, x 25;
    glXMakeCurrent(x: Display, drawable: Id, context: Name) -> c_int = context::make_current, x 5;
    glXMakeContextCurrent(x: Display, draw: Id, read: Id, context: Name) -> c_int = context::make_current_with_read, x 26;
    glXWaitGL() -> () = context::wait_gl;
    glXWaitX() -> () = context::wait_x;
    glXUseXFont(font: Id, first: c_int, count: c_int, first_list: c_int) -> () = font::use_font;

    glXCreateWindow(x: Display, config: Name, window: Id, list: In<c_int>) -> Id = drawable::create_window, x 31;
    glXDestroyWindow(x: Display, window: Id) -> () = drawable::destroy_window, x 32;
    glXCreatePixmap(x: Display, config: Name, pixmap: Id, list: In<c_int>) -> Id = drawable::create_pixmap, x 22;
    glXDestroyPixmap(x: Display, pixmap: Id) -> () = drawable::destroy_pixmap, x 23;
    glXCreateGLXPixmap(x: Display, visual: In<VisualInfo>, pixmap: Id) -> Id = drawable::create_pixmap_by_visual, x 13;
    glXDestroyGLXPixmap(x: Display, pixmap: Id) -> () = drawable::destroy_pixmap, x 15;
    glXCreatePbuffer(x: Display, config: Name, list: In<c_int>) -> Id = drawable::create_pbuffer, x 27;
    glXDestroyPbuffer(x: Display, pbuffer: Id) -> () = drawable::destroy_pbuffer, x 28;
    glXQueryDrawable(x: Display, drawable: Id, name: c_int, value: Out<u32>) -> () = drawable::query, x 29;
    glXSelectEvent(x: Display, drawable: Id, events: c_ulong) -> () = drawable::select_events, x 30;
    glXGetSelectedEvent(x: Display, drawable: Id, events: Out<c_ulong>) -> () = drawable::selected_events, x 29;
    glXSwapBuffers(x: Display, drawable: Id) -> () = drawable::swap, x 11;
    glXSwapIntervalEXT(x: Display, drawable: Id, interval: c_int) -> () = drawable::set_interval, x 16;
    glXSwapIntervalSGI(interval: c_int) -> c_int = drawable::set_interval_sgi;
    glXSwapIntervalMESA(interval: c_int) -> c_int = drawable::set_interval_mesa;
    glXGetSwapIntervalMESA() -> c_int = drawable::current_interval;
    glXBindTexImageEXT(x: Display, pixmap: Id, buffer: c_int, list: In<c_int>) -> () = texture::bind, x 16;
    glXReleaseTexImageEXT(x: Display, pixmap: Id, buffer: c_int) -> () = texture::release, x 16;

    glXQueryRendererIntegerMESA(x: Display, screen: c_int, index: c_int, name: c_int, values: Out<u32>) -> c_int = renderer::query_integers;
    glXQueryRendererStringMESA(x: Display, screen: c_int, index: c_int, name: c_int) -> *const c_char = renderer::query_string;
    glXQueryCurrentRendererIntegerMESA(name: c_int, values: Out<u32>) -> c_int = renderer::query_current_integers;
    glXQueryCurrentRendererStringMESA(name: c_int) -> *const c_char = renderer::query_current_string;
}
