//! Windows, pixmaps and pbuffers.

use super::{
    config, context,
    display::{self, Screen, objects},
    error::{Error, Error::*, Result, require},
    texture,
};
use crate::x11::xlib::{Display, VisualInfo};
use mgpipe_egl::{
    abi::{In, Name, Out},
    winsys::{Config, Surface, Target},
};
use mgpipe_gl::SharedImage;
use mgpipe_registry::glx;
use std::{
    ffi::{c_int, c_ulong},
    sync::{
        Arc, Mutex,
        atomic::{AtomicU32, Ordering},
    },
};
use x11rb::connection::Connection;

/// An XID, as Xlib declares it.
pub type Id = c_ulong;

pub struct Drawable {
    pub screen: Arc<Screen>,
    pub surface: Arc<Surface>,
    /// Whether it is an X window that a program uses without having made a `GLXWindow`.
    is_bare: bool,
    is_largest: bool,
    /// A pixmap's `GLX_TEXTURE_FORMAT_EXT`.
    pub texture_format: c_int,
    /// What textures show of a pixmap, once one has been bound to it.
    pub image: Mutex<Option<SharedImage>>,
    /// The GLX events that the program wants. The only one reports damage to a pbuffer, which never happens.
    events: AtomicU32,
}

impl Drawable {
    fn new(screen: Arc<Screen>, config: Config, target: Target) -> Result<Self> {
        require(config.visual.is_some() || matches!(target, Target::Pbuffer(_)), BadMatch)?;
        let surface = Surface::new(&screen.display, config, target)?;
        let texture_format = glx::TEXTURE_FORMAT_NONE_EXT;
        Ok(Self {
            screen,
            surface,
            is_bare: false,
            is_largest: false,
            texture_format,
            image: Mutex::default(),
            events: AtomicU32::new(0),
        })
    }

    fn window(&self) -> Option<u32> {
        if let Target::Window(window) = &self.surface.target { Some(window.number() as u32) } else { None }
    }

    fn has_lost_its_window(&self) -> bool {
        matches!(&self.surface.target, Target::Window(window) if window.size().is_err())
    }

    /// Gives it an XID, which only this process knows the meaning of.
    fn add(self) -> Result<Id> {
        let id = self.screen.x11.connection.generate_id().or(Err(BadAlloc))?;
        objects().drawables.insert((self.screen.x11.server(), id), Arc::new(self));
        Ok(id.into())
    }
}

/// The drawable with this ID, or that of the `GLXWindow` on the X window with this ID.
fn known(server: &str, id: u32) -> Option<Arc<Drawable>> {
    let drawables = &objects().drawables;
    let mut on_server = drawables.iter().filter(|(key, _)| key.0 == server);
    on_server
        .find(|(key, drawable)| key.1 == id || drawable.window() == Some(id))
        .map(|(_, drawable)| Arc::clone(drawable))
}

/// The drawable that an ID names. An X window becomes one, with `config` if that is given and else its visual's.
pub fn find(xlib: Display, id: Id, config: Option<Config>) -> Result<Arc<Drawable>> {
    let (x11, id) = (Arc::clone(&display::any_screen(xlib)?.x11), id as u32);
    if let Some(drawable) = known(&x11.server(), id) {
        return Ok(drawable);
    }
    let (number, visual) = x11.screen_and_visual_of(id).ok_or(GlxBadDrawable)?;
    let screen = display::screen(xlib, number as c_int)?;
    let config = config.or_else(|| screen.config_of_visual(visual)).ok_or(BadMatch)?;
    let window = screen.display.native.window(id as usize).or(Err(GlxBadDrawable))?;
    let drawable = Arc::new(Drawable { is_bare: true, ..Drawable::new(screen, config, Target::Window(window))? });
    let drawables = &mut objects().drawables;
    // Nothing says when a bare window is destroyed, so each new one is a time to look.
    drawables.retain(|_, old| !(old.is_bare && old.screen.xlib == xlib && old.has_lost_its_window()));
    Ok(Arc::clone(drawables.entry((x11.server(), id)).or_insert(drawable)))
}

/// Forgets a drawable of the kind that `is_kind` accepts. It lives on for as long as it is current.
fn destroy(xlib: Display, id: Id, is_kind: fn(&Target) -> bool, unknown: Error) -> Result<Arc<Drawable>> {
    let key = (display::any_screen(xlib)?.x11.server(), id as u32);
    let drawables = &mut objects().drawables;
    require(
        drawables.get(&key).is_some_and(|drawable| !drawable.is_bare && is_kind(&drawable.surface.target)),
        unknown,
    )?;
    drawables.remove(&key).ok_or(unknown)
}

pub fn create_window(_: Display, config: Name, window: Id, _list: In<c_int>) -> Result<Id> {
    let (screen, config) = display::config(config)?;
    let native = screen.display.native.window(window as usize).or(Err(BadWindow))?;
    let server = screen.x11.server();
    if let Some(earlier) = known(&server, window as u32) {
        require(earlier.is_bare, BadAlloc)?;
        objects().drawables.remove(&(server, window as u32));
        if earlier.surface.is_in_use() {
            return Drawable {
                surface: Arc::clone(&earlier.surface),
                ..Drawable::new(screen, config, Target::Window(native))?
            }
            .add();
        }
    }
    Drawable::new(screen, config, Target::Window(native))?.add()
}

pub fn destroy_window(xlib: Display, window: Id) -> Result {
    let drawable = destroy(xlib, window, |target| matches!(target, Target::Window(_)), GlxBadWindow)?;
    // A `GLXWindow` ends with its X window.
    require(!drawable.has_lost_its_window(), GlxBadWindow)
}

fn add_pixmap(screen: Arc<Screen>, mut config: Config, pixmap: Id, texture_format: c_int) -> Result<Id> {
    require(config.samples() == 0, BadMatch)?;
    // A pixmap is never swapped, so it is what a program draws to, whichever buffer that names.
    config.buffers.double_buffered = false;
    let native = screen.display.native.pixmap(pixmap as usize).or(Err(BadPixmap))?;
    Drawable { texture_format, ..Drawable::new(screen, config, Target::Pixmap(native))? }.add()
}

pub fn create_pixmap(_: Display, config: Name, pixmap: Id, list: In<c_int>) -> Result<Id> {
    let (screen, config) = display::config(config)?;
    add_pixmap(screen, config, pixmap, texture::parse_format(&config, list)?)
}

pub fn create_pixmap_by_visual(xlib: Display, visual: In<VisualInfo>, pixmap: Id) -> Result<Id> {
    let (screen, config) = config::of_visual(xlib, visual)?;
    add_pixmap(screen, config, pixmap, glx::TEXTURE_FORMAT_NONE_EXT)
}

pub fn destroy_pixmap(xlib: Display, pixmap: Id) -> Result {
    destroy(xlib, pixmap, |target| matches!(target, Target::Pixmap(_)), GlxBadPixmap).map(drop)
}

pub fn create_pbuffer(_: Display, config: Name, list: In<c_int>) -> Result<Id> {
    let (screen, config) = display::config(config)?;
    let (size, is_largest) = mgpipe_glx_attributes::pbuffer(list);
    let size = screen.display.pbuffer_size(size, is_largest)?;
    Drawable { is_largest, ..Drawable::new(screen, config, Target::Pbuffer(size))? }.add()
}

pub fn destroy_pbuffer(xlib: Display, pbuffer: Id) -> Result {
    destroy(xlib, pbuffer, |target| matches!(target, Target::Pbuffer(_)), GlxBadPbuffer).map(drop)
}

pub fn query(xlib: Display, id: Id, name: c_int, value: Out<u32>) -> Result {
    let drawable = find(xlib, id, None)?;
    let surface = &drawable.surface;
    value.fill(match name {
        glx::WIDTH => Some(surface.size()[0]),
        glx::HEIGHT => Some(surface.size()[1]),
        glx::FBCONFIG_ID => Some(surface.config.id as u32),
        glx::SCREEN => Some(drawable.screen.x11.number as u32),
        glx::PRESERVED_CONTENTS => Some(1),
        glx::LARGEST_PBUFFER => Some(drawable.is_largest.into()),
        glx::EVENT_MASK => Some(drawable.events.load(Ordering::Relaxed)),
        glx::BACK_BUFFER_AGE_EXT => {
            let draw = context::binding().and_then(|binding| binding.draw);
            require(draw.is_some_and(|draw| Arc::ptr_eq(&draw, surface)), GlxBadDrawable)?;
            Some(surface.buffer_age())
        }
        glx::SWAP_INTERVAL_EXT => Some(surface.interval().into()),
        glx::MAX_SWAP_INTERVAL_EXT => Some(Surface::MAX_INTERVAL.into()),
        glx::TEXTURE_FORMAT_EXT => Some(drawable.texture_format as u32),
        glx::TEXTURE_TARGET_EXT => Some(glx::TEXTURE_2D_EXT as u32),
        glx::MIPMAP_TEXTURE_EXT => Some(0),
        glx::Y_INVERTED_EXT => Some(1),
        _ => None,
    });
    Ok(())
}

pub fn select_events(xlib: Display, id: Id, events: c_ulong) -> Result {
    find(xlib, id, None).map(|drawable| drawable.events.store(events as u32, Ordering::Relaxed))
}

pub fn selected_events(xlib: Display, id: Id, events: Out<c_ulong>) -> Result {
    find(xlib, id, None).map(|drawable| events.set(drawable.events.load(Ordering::Relaxed).into()))
}

/// A swap that fails loses only the frame: the program learns of a closed window from X, and of a lost server from GL.
pub fn swap(xlib: Display, id: Id) -> Result {
    let surface = &find(xlib, id, None)?.surface;
    if matches!(surface.target, Target::Pbuffer(_)) {
        surface.keep_front();
    }
    surface.swap(&[]).or(Err(Quiet))
}

pub fn set_interval(xlib: Display, id: Id, interval: c_int) -> Result {
    require(interval >= 0, BadValue)?;
    find(xlib, id, None).map(|drawable| drawable.surface.set_interval(interval))
}

fn set_current_interval(interval: c_int, least: c_int) -> c_int {
    match context::binding().and_then(|binding| binding.draw) {
        _ if interval < least => glx::BAD_VALUE,
        None => glx::BAD_CONTEXT,
        Some(surface) => {
            surface.set_interval(interval);
            0
        }
    }
}

pub fn set_interval_sgi(interval: c_int) -> Result<c_int> {
    Ok(set_current_interval(interval, 1))
}

pub fn set_interval_mesa(interval: c_int) -> Result<c_int> {
    Ok(set_current_interval(interval, 0))
}

pub fn current_interval() -> Result<c_int> {
    Ok(context::binding().and_then(|binding| binding.draw).map_or(0, |surface| surface.interval().into()))
}
