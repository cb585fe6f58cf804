//! Configs: their attributes, and how `eglChooseConfig` matches and sorts them.

use crate::{
    abi::{In, Name, Out},
    display::{Session, session},
    error::{Error::*, Result, one_of, require},
    winsys::{Config, ConfigRequest, Criterion, Display, Matching::*},
};
use mgpipe_core::Format;
use mgpipe_gl::{Api, Device, Visual};
use mgpipe_registry::egl;
use std::cmp::Reverse;

const ANY: i32 = ConfigRequest::ANY;
const CHANNELS: [i32; 4] = [egl::RED_SIZE, egl::GREEN_SIZE, egl::BLUE_SIZE, egl::ALPHA_SIZE];

/// Table 3.4 of the specification.
const CRITERIA: &[Criterion] = &[
    (egl::BUFFER_SIZE, AtLeast, 0),
    (egl::RED_SIZE, AtLeast, 0),
    (egl::GREEN_SIZE, AtLeast, 0),
    (egl::BLUE_SIZE, AtLeast, 0),
    (egl::LUMINANCE_SIZE, AtLeast, 0),
    (egl::ALPHA_SIZE, AtLeast, 0),
    (egl::ALPHA_MASK_SIZE, AtLeast, 0),
    (egl::BIND_TO_TEXTURE_RGB, Exact, ANY),
    (egl::BIND_TO_TEXTURE_RGBA, Exact, ANY),
    (egl::COLOR_BUFFER_TYPE, Exact, egl::RGB_BUFFER),
    (egl::COLOR_COMPONENT_TYPE_EXT, Exact, egl::COLOR_COMPONENT_TYPE_FIXED_EXT),
    (egl::CONFIG_CAVEAT, Exact, ANY),
    (egl::CONFIG_ID, Exact, ANY),
    (egl::CONFORMANT, Mask, 0),
    (egl::DEPTH_SIZE, AtLeast, 0),
    (egl::LEVEL, Exact, 0),
    (egl::MATCH_NATIVE_PIXMAP, Ignored, egl::NONE),
    (egl::MAX_PBUFFER_WIDTH, Ignored, ANY),
    (egl::MAX_PBUFFER_HEIGHT, Ignored, ANY),
    (egl::MAX_PBUFFER_PIXELS, Ignored, ANY),
    (egl::MAX_SWAP_INTERVAL, Exact, ANY),
    (egl::MIN_SWAP_INTERVAL, Exact, ANY),
    (egl::NATIVE_RENDERABLE, Exact, ANY),
    (egl::NATIVE_VISUAL_ID, Ignored, ANY),
    (egl::NATIVE_VISUAL_TYPE, Exact, ANY),
    // The specification's default is ES 1, which must not cost the programs that leave this out their configs.
    (egl::RENDERABLE_TYPE, Mask, 0),
    (egl::SAMPLE_BUFFERS, AtLeast, 0),
    (egl::SAMPLES, AtLeast, 0),
    (egl::STENCIL_SIZE, AtLeast, 0),
    (egl::SURFACE_TYPE, Mask, egl::WINDOW_BIT),
    (egl::TRANSPARENT_TYPE, Exact, egl::NONE),
    (egl::TRANSPARENT_RED_VALUE, Ignored, ANY),
    (egl::TRANSPARENT_GREEN_VALUE, Ignored, ANY),
    (egl::TRANSPARENT_BLUE_VALUE, Ignored, ANY),
];

/// Each framebuffer appears with the usual opaque visual, and again with the usual translucent one if it has alpha.
/// Where alpha alone makes a window translucent, it appears only with that.
/// Where there are windows, every config suits one, since programs take that for granted. Elsewhere, some have deeper
/// colours.
pub fn list(display: &Display) -> impl Iterator<Item = Config> {
    let (device, visuals) = (display.device(), display.native.visuals());
    let mut pairs = Vec::new();
    for is_translucent in [false, true] {
        let visual = visuals.iter().copied().find(|visual| visual.is_translucent == is_translucent);
        let is_listed =
            |buffers: &Visual| !display.native.traits().blends_any_alpha || buffers.has_alpha == is_translucent;
        let without_depth = Config::candidates(&device).filter(|buffers| buffers.stencil_bits != 0);
        let paired = Config::candidates(&device)
            .chain(without_depth.map(|buffers| Visual { depth_bits: 0, ..buffers }))
            .filter(is_listed)
            .map(|buffers| (buffers, visual.filter(|visual| Config::suits(&buffers, visual))));
        pairs.extend(paired.filter(|(_, visual)| visual.is_some() || (visuals.is_empty() && !is_translucent)));
    }
    for color in [Format::Rgba16Float, Format::Rgb10A2Unorm].into_iter().filter(|_| visuals.is_empty()) {
        let plain = Config::candidates(&device).filter(|buffers| buffers.has_alpha);
        let deep = plain.map(|buffers| Visual { color, ..buffers });
        pairs.extend(deep.filter(|buffers| buffers.is_supported(&device)).map(|buffers| (buffers, None)));
    }
    pairs.into_iter().zip(1..).map(|((buffers, visual), id)| Config { id, buffers, visual })
}

pub fn renderable(device: &Device) -> i32 {
    let apis = [
        (Api::Compatibility, (1, 5), egl::OPENGL_ES_BIT),
        (Api::Es, (2, 0), egl::OPENGL_ES2_BIT),
        (Api::Es, (3, 0), egl::OPENGL_ES3_BIT),
        (Api::Core, (1, 0), egl::OPENGL_BIT),
        (Api::Compatibility, (1, 0), egl::OPENGL_BIT),
    ];
    apis.into_iter().filter(|&(api, least, _)| device.version(api) >= Some(least)).fold(0, |bits, api| bits | api.2)
}

/// `EGL_SURFACE_TYPE`.
pub fn surface_types(session: &Session, config: &Config) -> i32 {
    let has_pixmaps = session.display.native.has_pixmaps() && config.samples() == 0;
    let native = egl::WINDOW_BIT | egl::SWAP_BEHAVIOR_PRESERVED_BIT | if has_pixmaps { egl::PIXMAP_BIT } else { 0 };
    egl::PBUFFER_BIT | config.visual.map_or(0, |_| native)
}

/// Ten bits are converted whenever they are read as bytes. The caveat also keeps them from programs that ask for eight,
/// though EGL puts deeper colours first. Stencil alone takes the memory of depth too, and a program that asks only for
/// stencil often counts on getting both.
fn is_slow(config: &Config) -> bool {
    config.buffers.color == Format::Rgb10A2Unorm || (config.buffers.depth_bits, config.buffers.stencil_bits) == (0, 8)
}

fn attribute(session: &Session, config: &Config, name: i32) -> Option<i32> {
    let bits = config.color_bits();
    let largest_side = || session.display.largest_pbuffer() as i32;
    Some(match name {
        egl::CONFIG_ID => config.id,
        egl::BUFFER_SIZE => bits.iter().sum(),
        egl::RED_SIZE => bits[0],
        egl::GREEN_SIZE => bits[1],
        egl::BLUE_SIZE => bits[2],
        egl::ALPHA_SIZE => bits[3],
        egl::DEPTH_SIZE => config.buffers.depth_bits.into(),
        egl::STENCIL_SIZE => config.buffers.stencil_bits.into(),
        egl::SAMPLES => config.samples(),
        egl::SAMPLE_BUFFERS => (config.samples() > 0).into(),
        egl::COLOR_BUFFER_TYPE => egl::RGB_BUFFER,
        egl::COLOR_COMPONENT_TYPE_EXT if config.buffers.color == Format::Rgba16Float => {
            egl::COLOR_COMPONENT_TYPE_FLOAT_EXT
        }
        egl::COLOR_COMPONENT_TYPE_EXT => egl::COLOR_COMPONENT_TYPE_FIXED_EXT,
        egl::RENDERABLE_TYPE => session.renderable,
        egl::CONFORMANT => session.renderable & !egl::OPENGL_ES_BIT,
        egl::SURFACE_TYPE => surface_types(session, config),
        egl::NATIVE_RENDERABLE => config.visual.is_some().into(),
        egl::NATIVE_VISUAL_ID => config.visual.map_or(0, |visual| visual.id as i32),
        egl::NATIVE_VISUAL_TYPE => config.visual.map_or(egl::NONE, |visual| visual.class),
        egl::MAX_PBUFFER_WIDTH | egl::MAX_PBUFFER_HEIGHT => largest_side(),
        egl::MAX_PBUFFER_PIXELS => largest_side().pow(2),
        egl::MAX_SWAP_INTERVAL => session.display.native.traits().longest_interval.into(),
        egl::BIND_TO_TEXTURE_RGB | egl::BIND_TO_TEXTURE_RGBA => (config.samples() == 0).into(),
        egl::CONFIG_CAVEAT if is_slow(config) => egl::SLOW_CONFIG,
        egl::CONFIG_CAVEAT | egl::TRANSPARENT_TYPE => egl::NONE,
        egl::LUMINANCE_SIZE | egl::ALPHA_MASK_SIZE | egl::LEVEL | egl::MIN_SWAP_INTERVAL => 0,
        egl::TRANSPARENT_RED_VALUE | egl::TRANSPARENT_GREEN_VALUE | egl::TRANSPARENT_BLUE_VALUE => 0,
        _ => return None,
    })
}

pub fn get_attribute(display: Name, config: Name, name: i32, value: Out<i32>) -> Result {
    let session = session(display)?;
    let answer = attribute(&session, &session.config(config)?, name).ok_or(BadAttribute)?;
    require(!value.is_null(), BadParameter).map(|()| value.set(answer))
}

fn deliver(names: impl Iterator<Item = Name>, configs: Out<Name>, room: i32, count: Out<i32>) -> Result {
    require(!count.is_null(), BadParameter)?;
    let delivered = if configs.is_null() { names.count() } else { configs.fill(names.take(room.max(0) as usize)) };
    count.set(delivered as i32);
    Ok(())
}

pub fn get_all(display: Name, configs: Out<Name>, room: i32, count: Out<i32>) -> Result {
    deliver(session(display)?.configs.keys().copied(), configs, room, count)
}

fn check(&(name, value): &(i32, i32)) -> Result {
    let allowed: &[i32] = match name {
        egl::LEVEL | egl::MATCH_NATIVE_PIXMAP => return require(value != ANY, BadAttribute),
        egl::BIND_TO_TEXTURE_RGB | egl::BIND_TO_TEXTURE_RGBA | egl::NATIVE_RENDERABLE => &[ANY, egl::FALSE, egl::TRUE],
        egl::COLOR_BUFFER_TYPE => &[ANY, egl::RGB_BUFFER, egl::LUMINANCE_BUFFER],
        egl::COLOR_COMPONENT_TYPE_EXT => {
            &[ANY, egl::COLOR_COMPONENT_TYPE_FIXED_EXT, egl::COLOR_COMPONENT_TYPE_FLOAT_EXT]
        }
        egl::CONFIG_CAVEAT => &[ANY, egl::NONE, egl::SLOW_CONFIG, egl::NON_CONFORMANT_CONFIG],
        egl::TRANSPARENT_TYPE => &[ANY, egl::NONE, egl::TRANSPARENT_RGB],
        _ => return require(value >= ANY, BadAttribute),
    };
    one_of(value, allowed).map(drop)
}

pub fn choose(display: Name, attributes: In<i32>, configs: Out<Name>, room: i32, count: Out<i32>) -> Result {
    let session = session(display)?;
    let asked: Vec<_> = attributes.pairs(egl::NONE).collect();
    asked.iter().try_for_each(check)?;
    let request = ConfigRequest::new(CRITERIA, asked).or(Err(BadAttribute))?;
    let pixmap = Some(request.get(egl::MATCH_NATIVE_PIXMAP)).filter(|&pixmap| pixmap != egl::NONE);
    let pixmap =
        pixmap.map(|pixmap| session.display.native.pixmap(pixmap as usize).or(Err(BadNativePixmap))).transpose()?;
    let will_do = |config: &Config| match request.get(egl::CONFIG_ID) {
        ANY if pixmap.is_some() && surface_types(&session, config) & egl::PIXMAP_BIT == 0 => false,
        ANY => request.accept(|name| attribute(&session, config, name)),
        id => config.id == id,
    };
    let mut chosen: Vec<_> = session.configs.iter().filter(|(_, config)| will_do(config)).collect();
    chosen.sort_by_key(|(_, config)| {
        let (bits, buffers) = (config.color_bits(), config.buffers);
        let colors = (Reverse(request.bits_in(CHANNELS, bits)), bits.iter().sum::<i32>());
        (
            is_slow(config),
            buffers.color == Format::Rgba16Float,
            colors,
            buffers.samples,
            buffers.depth_bits,
            buffers.stencil_bits,
            config.id,
        )
    });
    deliver(chosen.into_iter().map(|(name, _)| *name), configs, room, count)
}
