//! Window, pixmap and pbuffer surfaces.

use crate::{
    abi::{In, Name, Out, Word},
    config, context,
    display::{Session, platforms, session},
    error::{Error::*, Result, boolean, one_of, require},
    winsys::{self, Config, Target, lock},
};
use mgpipe_gl::Drawable;
use mgpipe_registry::egl;
use std::sync::{Arc, Mutex};

/// `EGL_EXT_present_opaque` is newer than the registry that we build from.
const PRESENT_OPAQUE: i32 = 0x31DF;

pub struct Surface {
    pub inner: Arc<winsys::Surface>,
    /// The native window or pixmap, which may have only one surface.
    native: Option<usize>,
    attributes: Mutex<Attributes>,
}

/// What a program chooses, at creation or later.
#[derive(Clone, Copy)]
struct Attributes {
    size: [i32; 2],
    largest: bool,
    colorspace: i32,
    render_buffer: i32,
    swap_behavior: i32,
    texture_format: i32,
    texture_target: i32,
    mipmap_texture: bool,
    mipmap_level: i32,
    /// `None` where the extension is not offered.
    is_opaque: Option<bool>,
}

impl Attributes {
    /// `kind` is the surface's bit of `EGL_SURFACE_TYPE`.
    fn parse(session: &Session, kind: i32, list: In<impl Word>) -> Result<Self> {
        let mut chosen = Self {
            size: [0; 2],
            largest: false,
            colorspace: egl::GL_COLORSPACE_LINEAR,
            render_buffer: if kind == egl::PIXMAP_BIT { egl::SINGLE_BUFFER } else { egl::BACK_BUFFER },
            swap_behavior: egl::BUFFER_DESTROYED,
            texture_format: egl::NO_TEXTURE,
            texture_target: egl::NO_TEXTURE,
            mipmap_texture: false,
            mipmap_level: 0,
            is_opaque: session.display.native.traits().blends_any_alpha.then_some(false),
        };
        for (name, value) in list.pairs(egl::NONE) {
            match (name, kind) {
                (egl::GL_COLORSPACE, _) => {
                    chosen.colorspace = one_of(value, &[egl::GL_COLORSPACE_LINEAR, egl::GL_COLORSPACE_SRGB])?
                }
                (egl::VG_COLORSPACE, _) => require(value == egl::VG_COLORSPACE_SRGB, BadMatch)?,
                (egl::VG_ALPHA_FORMAT, _) => require(value == egl::VG_ALPHA_FORMAT_NONPRE, BadMatch)?,
                (egl::RENDER_BUFFER, egl::WINDOW_BIT) => {
                    chosen.render_buffer = one_of(value, &[egl::BACK_BUFFER, egl::SINGLE_BUFFER])?
                }
                (PRESENT_OPAQUE, egl::WINDOW_BIT) if chosen.is_opaque.is_some() => {
                    chosen.is_opaque = Some(boolean(value)?)
                }
                (egl::WIDTH, egl::PBUFFER_BIT) => chosen.size[0] = value,
                (egl::HEIGHT, egl::PBUFFER_BIT) => chosen.size[1] = value,
                (egl::LARGEST_PBUFFER, egl::PBUFFER_BIT) => chosen.largest = boolean(value)?,
                (egl::TEXTURE_FORMAT, egl::PBUFFER_BIT) => {
                    chosen.texture_format = one_of(value, &[egl::NO_TEXTURE, egl::TEXTURE_RGB, egl::TEXTURE_RGBA])?;
                }
                (egl::TEXTURE_TARGET, egl::PBUFFER_BIT) => {
                    chosen.texture_target = one_of(value, &[egl::NO_TEXTURE, egl::TEXTURE_2D])?
                }
                (egl::MIPMAP_TEXTURE, egl::PBUFFER_BIT) => chosen.mipmap_texture = boolean(value)?,
                _ => return Err(BadAttribute),
            }
        }
        require((chosen.texture_format == egl::NO_TEXTURE) == (chosen.texture_target == egl::NO_TEXTURE), BadMatch)?;
        Ok(chosen)
    }
}

/// The config of a new surface of this kind, with its attributes.
fn describe(session: &Session, config: Name, kind: i32, list: In<impl Word>) -> Result<(Config, Attributes)> {
    let mut config = session.config(config)?;
    require(config::surface_types(session, &config) & kind != 0, BadMatch)?;
    let attributes = Attributes::parse(session, kind, list)?;
    if attributes.is_opaque == Some(true) {
        config.visual.iter_mut().for_each(|visual| visual.is_translucent = false);
    }
    // A window's single buffer is only a request, which is not honoured.
    config.buffers.double_buffered = kind != egl::PIXMAP_BIT;
    if attributes.colorspace == egl::GL_COLORSPACE_SRGB {
        config.buffers.color = config.buffers.color.srgb().ok_or(BadMatch)?;
        require(config.buffers.is_supported(&session.display.device()), BadMatch)?;
    }
    Ok((config, attributes))
}

fn create_native(display: Name, config: Name, kind: i32, native: usize, list: In<impl Word>) -> Result<Name> {
    let session = session(display)?;
    let is_window = kind == egl::WINDOW_BIT;
    let missing = if is_window { BadNativeWindow } else { BadNativePixmap };
    require(!session.display.native.visuals().is_empty(), missing)?;
    let (config, attributes) = describe(&session, config, kind, list)?;
    require(!session.surfaces.any(|surface| surface.native == Some(native)), BadAlloc)?;
    let target = match is_window {
        true => session.display.native.window(native).map(Target::Window),
        false => session.display.native.pixmap(native).map(Target::Pixmap),
    };
    let inner = winsys::Surface::new(&session.display, config, target.or(Err(missing))?).or(Err(missing))?;
    Ok(session.surfaces.add(Arc::new(Surface { inner, native: Some(native), attributes: attributes.into() })))
}

fn native_drawable(display: Name, argument: usize) -> Result<usize> {
    let name = &session(display)?.owner.name;
    // SAFETY: the argument is the program's, of which EGL demands the same.
    Ok(if argument == 0 { 0 } else { unsafe { platforms().drawable(name, argument) } })
}

pub fn create_window(display: Name, config: Name, window: usize, list: In<impl Word>) -> Result<Name> {
    create_native(display, config, egl::WINDOW_BIT, window, list)
}

pub fn create_platform_window(display: Name, config: Name, window: usize, list: In<impl Word>) -> Result<Name> {
    create_window(display, config, native_drawable(display, window)?, list)
}

pub fn create_pixmap(display: Name, config: Name, pixmap: usize, list: In<impl Word>) -> Result<Name> {
    create_native(display, config, egl::PIXMAP_BIT, pixmap, list)
}

pub fn create_platform_pixmap(display: Name, config: Name, pixmap: usize, list: In<impl Word>) -> Result<Name> {
    let platform = session(display)?.owner.name.platform;
    require(![egl::PLATFORM_WAYLAND_KHR, egl::PLATFORM_GBM_KHR].contains(&platform), BadParameter)?;
    create_pixmap(display, config, native_drawable(display, pixmap)?, list)
}

pub fn create_pbuffer(display: Name, config: Name, list: In<i32>) -> Result<Name> {
    let session = session(display)?;
    let (config, attributes) = describe(&session, config, egl::PBUFFER_BIT, list)?;
    require(attributes.size.iter().all(|&side| side >= 0), BadParameter)?;
    require(attributes.texture_format == egl::NO_TEXTURE || config.samples() == 0, BadAttribute)?;
    let size = session.display.pbuffer_size(attributes.size.map(i32::unsigned_abs), attributes.largest)?;
    let inner = winsys::Surface::new(&session.display, config, Target::Pbuffer(size))?;
    Ok(session.surfaces.add(Arc::new(Surface { inner, native: None, attributes: attributes.into() })))
}

/// The only client buffers that EGL defines are OpenVG's.
pub fn create_from_client_buffer(
    display: Name,
    _kind: i32,
    _buffer: usize,
    config: Name,
    _list: In<i32>,
) -> Result<Name> {
    session(display)?.config(config)?;
    Err(BadParameter)
}

pub fn destroy(display: Name, surface: Name) -> Result {
    session(display)?.surfaces.remove(surface)
}

/// The buffer that a context draws to on this surface.
pub fn render_buffer(surface: &winsys::Surface) -> i32 {
    if surface.config.buffers.double_buffered { egl::BACK_BUFFER } else { egl::SINGLE_BUFFER }
}

pub fn query(display: Name, surface: Name, name: i32, value: Out<i32>) -> Result {
    let surface = session(display)?.surfaces.get(surface)?;
    let attributes = *lock(&surface.attributes);
    // Asking another kind of surface about a pbuffer's attribute is no error, and leaves the value alone.
    let of_pbuffer = |answer: i32| surface.native.is_none().then_some(answer);
    let answer = match name {
        egl::CONFIG_ID => Some(surface.inner.config.id),
        egl::WIDTH => Some(surface.inner.size()[0] as i32),
        egl::HEIGHT => Some(surface.inner.size()[1] as i32),
        egl::BUFFER_AGE_EXT => Some(drawn_to(&surface)?.buffer_age() as i32),
        PRESENT_OPAQUE => Some(attributes.is_opaque.ok_or(BadAttribute)?.into()),
        egl::GL_COLORSPACE => Some(attributes.colorspace),
        egl::RENDER_BUFFER => Some(attributes.render_buffer),
        egl::SWAP_BEHAVIOR => Some(attributes.swap_behavior),
        egl::MULTISAMPLE_RESOLVE => Some(egl::MULTISAMPLE_RESOLVE_DEFAULT),
        egl::HORIZONTAL_RESOLUTION | egl::VERTICAL_RESOLUTION | egl::PIXEL_ASPECT_RATIO => Some(egl::UNKNOWN),
        egl::VG_COLORSPACE => Some(egl::VG_COLORSPACE_SRGB),
        egl::VG_ALPHA_FORMAT => Some(egl::VG_ALPHA_FORMAT_NONPRE),
        egl::LARGEST_PBUFFER => of_pbuffer(attributes.largest.into()),
        egl::TEXTURE_FORMAT => of_pbuffer(attributes.texture_format),
        egl::TEXTURE_TARGET => of_pbuffer(attributes.texture_target),
        egl::MIPMAP_TEXTURE => of_pbuffer(attributes.mipmap_texture.into()),
        egl::MIPMAP_LEVEL => of_pbuffer(attributes.mipmap_level),
        _ => return Err(BadAttribute),
    };
    require(!value.is_null(), BadParameter)?;
    value.fill(answer);
    Ok(())
}

pub fn set_attribute(display: Name, surface: Name, name: i32, value: i32) -> Result {
    let surface = session(display)?.surfaces.get(surface)?;
    let mut attributes = lock(&surface.attributes);
    match (name, value) {
        (egl::SWAP_BEHAVIOR, egl::BUFFER_PRESERVED) if surface.inner.config.visual.is_none() => return Err(BadMatch),
        // A swap always preserves the colour buffer.
        (egl::SWAP_BEHAVIOR, egl::BUFFER_PRESERVED | egl::BUFFER_DESTROYED) => attributes.swap_behavior = value,
        (egl::MULTISAMPLE_RESOLVE, egl::MULTISAMPLE_RESOLVE_DEFAULT) => {}
        (egl::MULTISAMPLE_RESOLVE, egl::MULTISAMPLE_RESOLVE_BOX) => return Err(BadMatch),
        (egl::SWAP_BEHAVIOR | egl::MULTISAMPLE_RESOLVE, _) => return Err(BadParameter),
        (egl::MIPMAP_LEVEL, _) => attributes.mipmap_level = value,
        _ => return Err(BadAttribute),
    }
    Ok(())
}

/// The framebuffer of a pbuffer that can be a texture, on the calling thread's connection, and whether it has alpha.
fn texture_source(display: Name, surface: Name, buffer: i32) -> Result<Option<(Arc<Drawable>, bool)>> {
    let surface = session(display)?.surfaces.get(surface)?;
    require(buffer == egl::BACK_BUFFER, BadParameter)?;
    require(surface.native.is_none(), BadSurface)?;
    let format = lock(&surface.attributes).texture_format;
    require(format != egl::NO_TEXTURE, BadMatch)?;
    let binding = context::current().filter(|binding| Arc::ptr_eq(&binding.context.display, &surface.inner.display));
    let drawable = binding.map(|binding| surface.inner.prepare(binding.context.device())).transpose()?;
    Ok(drawable.map(|drawable| (drawable, format == egl::TEXTURE_RGBA)))
}

pub fn bind_texture(display: Name, surface: Name, buffer: i32) -> Result {
    let Some((drawable, has_alpha)) = texture_source(display, surface, buffer)? else { return Ok(()) };
    drawable.bind_to_texture(has_alpha).or(Err(BadAccess))
}

pub fn release_texture(display: Name, surface: Name, buffer: i32) -> Result {
    texture_source(display, surface, buffer)
        .map(|source| source.iter().for_each(|source| source.0.release_from_texture()))
}

pub fn swap_interval(display: Name, interval: i32) -> Result {
    let session = session(display)?;
    let binding = context::current().filter(|binding| Arc::ptr_eq(&binding.context.display, &session.display));
    binding.ok_or(BadContext)?.draw.ok_or(BadSurface)?.set_interval(interval);
    Ok(())
}

/// The surface, if it is the one that the calling thread draws to.
fn drawn_to(surface: &Surface) -> Result<Arc<winsys::Surface>> {
    let draw = context::current().and_then(|binding| binding.draw);
    draw.filter(|draw| Arc::ptr_eq(draw, &surface.inner)).ok_or(BadSurface)
}

pub fn swap(display: Name, surface: Name) -> Result {
    Ok(drawn_to(&*session(display)?.surfaces.get(surface)?)?.swap(&[])?)
}

pub fn swap_with_damage(display: Name, surface: Name, rectangles: In<i32>, count: i32) -> Result {
    let surface = session(display)?.surfaces.get(surface)?;
    require(count == 0 || (count > 0 && rectangles.get().is_some()), BadParameter)?;
    let damage: Vec<_> = rectangles.words().take(4 * count as usize).collect();
    Ok(drawn_to(&surface)?.swap(damage.as_chunks().0)?)
}

pub fn copy_buffers(display: Name, surface: Name, pixmap: usize) -> Result {
    let session = session(display)?;
    let surface = session.surfaces.get(surface)?;
    let pixmap = session.display.native.pixmap(pixmap).or(Err(BadNativePixmap))?;
    Ok(surface.inner.copy_to(&pixmap)?)
}
