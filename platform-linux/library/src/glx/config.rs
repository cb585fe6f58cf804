//! Configs and visuals: their attributes, and how programs choose among them.

use super::{
    display::{self, Screen},
    error::{Error::*, Result},
    texture::can_bind,
};
use crate::x11::xlib::{Display, VisualInfo};
use mgpipe_core::{Format, capabilities::Features};
use mgpipe_egl::{
    abi::{In, Name, Out},
    winsys::{self, Config, ConfigRequest, NativeVisual},
};
use mgpipe_gl::Visual;
use mgpipe_glx_attributes as attributes;
use mgpipe_registry::glx;
use std::{cmp::Reverse, ffi::c_int, ptr, sync::Arc};
use x11rb::protocol::xproto::VisualClass;

const ANY: i32 = ConfigRequest::ANY;
const CHANNELS: [i32; 4] = [glx::RED_SIZE, glx::GREEN_SIZE, glx::BLUE_SIZE, glx::ALPHA_SIZE];

fn visual_type(visual: &NativeVisual) -> i32 {
    if visual.class == i32::from(u8::from(VisualClass::DIRECT_COLOR)) { glx::DIRECT_COLOR } else { glx::TRUE_COLOR }
}

/// 32 bits of depth are floating-point, which a window's should not be. The caveat also sorts them last.
fn caveat(config: &Config) -> i32 {
    if config.buffers.depth_bits == 32 { glx::NON_CONFORMANT_CONFIG } else { glx::NONE }
}

/// Gives each framebuffer an X visual of its own while they last, since older programs know a config only by that.
/// The rest share the first. The screen's default visual gets the framebuffer that suits most programs.
pub fn list(display: &winsys::Display) -> Vec<Config> {
    let (device, visuals) = (display.device(), display.native.visuals());
    let variants = |buffers: Visual| {
        let srgb = buffers.color.srgb().filter(|_| device.capabilities.has(Features::SRGB_WRITE_CONTROL));
        let colors = [buffers.color].into_iter().chain(srgb);
        colors.flat_map(move |color| [true, false].map(|double_buffered| Visual { color, double_buffered, ..buffers }))
    };
    let plain = || Config::candidates(&device).filter(|buffers| buffers.samples == 1);
    let deep =
        || plain().filter(|buffers| buffers.depth_bits == 16).map(|buffers| Visual { depth_bits: 32, ..buffers });
    let mut pairs = Vec::new();
    for kind in [(glx::TRUE_COLOR, false), (glx::TRUE_COLOR, true), (glx::DIRECT_COLOR, false)] {
        let mut unused =
            visuals.iter().copied().filter(|visual| (visual_type(visual), visual.is_translucent) == kind).peekable();
        let Some(&first) = unused.peek() else { continue };
        let all = Config::candidates(&device).chain(deep()).flat_map(variants);
        let all = all.filter(|buffers| buffers.is_supported(&device) && Config::suits(buffers, &first));
        pairs.extend(all.map(|buffers| (buffers, unused.next().or(Some(first)))));
    }
    // These serve only pbuffers.
    let wide =
        plain().filter(|buffers| buffers.has_alpha).map(|buffers| Visual { color: Format::Rgb10A2Unorm, ..buffers });
    pairs
        .extend(wide.flat_map(variants).filter(|buffers| buffers.is_supported(&device)).map(|buffers| (buffers, None)));
    pairs.into_iter().zip(1..).map(|((buffers, visual), id)| Config { id, buffers, visual }).collect()
}

impl Screen {
    /// The config that an X visual stands for. One that was left over stands for the first of its kind.
    pub fn config_of_visual(&self, id: u32) -> Option<Config> {
        let find = |suits: &dyn Fn(NativeVisual) -> bool| {
            self.configs.values().copied().find(|config| config.visual.is_some_and(suits))
        };
        find(&|visual| visual.id == id).or_else(|| {
            let spare = self.x11.visuals().into_iter().find(|visual| visual.id == id)?;
            Some(Config { visual: Some(spare), ..find(&|visual| NativeVisual { id, ..visual } == spare)? })
        })
    }

    fn attribute(&self, config: &Config, name: i32) -> Option<i32> {
        let (bits, buffers) = (config.color_bits(), config.buffers);
        let largest_side = || self.display.largest_pbuffer() as i32;
        Some(match name {
            glx::FBCONFIG_ID => config.id,
            glx::SCREEN => self.x11.number as i32,
            glx::VISUAL_ID => config.visual.map_or(0, |visual| visual.id as i32),
            glx::X_VISUAL_TYPE => config.visual.as_ref().map_or(glx::NONE, visual_type),
            glx::USE_GL | glx::RGBA => 1,
            glx::X_RENDERABLE => config.visual.is_some().into(),
            glx::RENDER_TYPE => glx::RGBA_BIT,
            glx::DRAWABLE_TYPE if config.visual.is_none() => glx::PBUFFER_BIT,
            glx::DRAWABLE_TYPE if config.samples() > 0 => glx::WINDOW_BIT | glx::PBUFFER_BIT,
            glx::DRAWABLE_TYPE => glx::WINDOW_BIT | glx::PBUFFER_BIT | glx::PIXMAP_BIT,
            glx::DOUBLEBUFFER => buffers.double_buffered.into(),
            glx::BUFFER_SIZE => bits.iter().sum(),
            glx::RED_SIZE..=glx::ALPHA_SIZE => bits[(name - glx::RED_SIZE) as usize],
            glx::DEPTH_SIZE => buffers.depth_bits.into(),
            glx::STENCIL_SIZE => buffers.stencil_bits.into(),
            glx::SAMPLES => config.samples(),
            glx::SAMPLE_BUFFERS => (config.samples() > 0).into(),
            glx::FRAMEBUFFER_SRGB_CAPABLE_ARB => buffers.color.is_srgb().into(),
            glx::MAX_PBUFFER_WIDTH | glx::MAX_PBUFFER_HEIGHT => largest_side(),
            glx::MAX_PBUFFER_PIXELS => largest_side().pow(2),
            glx::CONFIG_CAVEAT => caveat(config),
            glx::TRANSPARENT_TYPE => glx::NONE,
            glx::SWAP_METHOD_OML if buffers.double_buffered => glx::SWAP_COPY_OML,
            glx::SWAP_METHOD_OML => glx::SWAP_UNDEFINED_OML,
            glx::BIND_TO_TEXTURE_RGB_EXT => can_bind(config, glx::TEXTURE_FORMAT_RGB_EXT).into(),
            glx::BIND_TO_TEXTURE_RGBA_EXT => can_bind(config, glx::TEXTURE_FORMAT_RGBA_EXT).into(),
            glx::BIND_TO_TEXTURE_TARGETS_EXT if can_bind(config, glx::TEXTURE_FORMAT_RGB_EXT) => {
                glx::TEXTURE_2D_BIT_EXT
            }
            glx::BIND_TO_TEXTURE_TARGETS_EXT | glx::BIND_TO_MIPMAP_TEXTURE_EXT => 0,
            glx::Y_INVERTED_EXT => 1,
            // The accumulation buffer costs nothing until it is used.
            glx::ACCUM_RED_SIZE..=glx::ACCUM_ALPHA_SIZE => 16,
            glx::LEVEL | glx::STEREO | glx::AUX_BUFFERS => 0,
            glx::TRANSPARENT_INDEX_VALUE..=glx::TRANSPARENT_ALPHA_VALUE => 0,
            _ => return None,
        })
    }

    /// The configs that will do, best first.
    fn matching(&self, request: &ConfigRequest) -> Vec<(Name, Config)> {
        let will_do = |config: &Config| match request.get(glx::FBCONFIG_ID) {
            ANY => request.accept(|name| self.attribute(config, name)),
            id => config.id == id,
        };
        let mut chosen: Vec<_> =
            self.configs.iter().map(|(&name, &config)| (name, config)).filter(|pair| will_do(&pair.1)).collect();
        let wants_depth = request.get(glx::DEPTH_SIZE) > 0;
        chosen.sort_by_key(|(_, config)| {
            let (bits, buffers) = (config.color_bits(), config.buffers);
            let colors = (Reverse(request.bits_in(CHANNELS, bits)), bits.iter().sum::<i32>());
            let depth = (!wants_depth && buffers.depth_bits > 0, Reverse(buffers.depth_bits));
            (caveat(config), colors, buffers.double_buffered, buffers.samples, depth, buffers.stencil_bits, config.id)
        });
        chosen
    }

    fn visual_info(&self, config: &Config) -> Result<*mut VisualInfo> {
        Ok(self.xlib.visual_info(self.x11.number as c_int, config.visual.ok_or(Quiet)?.id))
    }
}

/// The screen and the config that a program means by an `XVisualInfo`.
pub fn of_visual(xlib: Display, visual: In<VisualInfo>) -> Result<(Arc<Screen>, Config)> {
    let visual = visual.get().ok_or(BadValue)?;
    let screen = display::screen(xlib, visual.screen)?;
    let config = screen.config_of_visual(visual.id as u32).ok_or(BadValue)?;
    Ok((screen, config))
}

/// An array for the program to free with `XFree`, or null for an empty one.
fn deliver(names: Vec<Name>, count: Out<c_int>) -> *mut Name {
    let array = if names.is_empty() {
        ptr::null_mut()
    } else {
        // SAFETY: `XFree` is `free`.
        unsafe { libc::malloc(size_of_val(&names[..])) }.cast::<Name>()
    };
    if !array.is_null() {
        // SAFETY: the allocation is new, and has room for them.
        unsafe { array.copy_from_nonoverlapping(names.as_ptr(), names.len()) };
        count.set(names.len() as c_int);
    }
    array
}

pub fn get_all(xlib: Display, screen: c_int, count: Out<c_int>) -> Result<*mut Name> {
    count.set(0);
    Ok(deliver(display::screen(xlib, screen)?.configs.keys().copied().collect(), count))
}

pub fn choose(xlib: Display, screen: c_int, list: In<c_int>, count: Out<c_int>) -> Result<*mut Name> {
    if list.get().is_none() {
        return get_all(xlib, screen, count);
    }
    count.set(0);
    let request = attributes::config_request(list).ok_or(Quiet)?;
    Ok(deliver(display::screen(xlib, screen)?.matching(&request).into_iter().map(|(name, _)| name).collect(), count))
}

pub fn choose_visual(xlib: Display, screen: c_int, list: In<c_int>) -> Result<*mut VisualInfo> {
    let request = attributes::visual_request(list).ok_or(Quiet)?;
    let screen = display::screen(xlib, screen)?;
    let owns_its_visual =
        |config: &Config| config.visual.and_then(|visual| screen.config_of_visual(visual.id)) == Some(*config);
    screen.visual_info(
        &screen.matching(&request).into_iter().map(|(_, config)| config).find(owns_its_visual).ok_or(Quiet)?,
    )
}

pub fn get_visual(_: Display, config: Name) -> Result<*mut VisualInfo> {
    let (screen, config) = display::config(config).or(Err(Quiet))?;
    screen.visual_info(&config)
}

/// Stores an attribute, and gives the status that the program gets.
fn answer(screen: &Screen, config: &Config, name: c_int, value: Out<c_int>) -> c_int {
    screen.attribute(config, name).map_or(glx::BAD_ATTRIBUTE, |answer| {
        value.set(answer);
        0
    })
}

pub fn get_attribute(_: Display, config: Name, name: c_int, value: Out<c_int>) -> Result<c_int> {
    Ok(display::config(config).map_or(glx::BAD_VISUAL, |(screen, config)| answer(&screen, &config, name, value)))
}

pub fn get_visual_attribute(xlib: Display, visual: In<VisualInfo>, name: c_int, value: Out<c_int>) -> Result<c_int> {
    Ok(match of_visual(xlib, visual) {
        Ok((screen, config)) => answer(&screen, &config, name, value),
        Err(_) if name == glx::USE_GL => {
            value.set(0);
            0
        }
        Err(_) => glx::BAD_VISUAL,
    })
}
