//! What a program asks of a config or a visual.

use mgpipe_egl::{
    abi::In,
    winsys::{ConfigRequest, Criterion, Matching::*},
};
use mgpipe_registry::glx;
use std::ffi::c_int;

const ANY: i32 = ConfigRequest::ANY;
/// The attributes that `glXChooseVisual` takes with no value.
const SWITCHES: [i32; 4] = [glx::USE_GL, glx::RGBA, glx::DOUBLEBUFFER, glx::STEREO];

/// Table 3.4 of the specification, and the extensions' additions.
const CRITERIA: &[Criterion] = &[
    (glx::FBCONFIG_ID, Exact, ANY),
    (glx::BUFFER_SIZE, AtLeast, 0),
    (glx::LEVEL, Exact, 0),
    (glx::DOUBLEBUFFER, Exact, ANY),
    (glx::STEREO, Exact, 0),
    (glx::AUX_BUFFERS, AtLeast, 0),
    (glx::RED_SIZE, AtLeast, 0),
    (glx::GREEN_SIZE, AtLeast, 0),
    (glx::BLUE_SIZE, AtLeast, 0),
    (glx::ALPHA_SIZE, AtLeast, 0),
    (glx::DEPTH_SIZE, AtLeast, 0),
    (glx::STENCIL_SIZE, AtLeast, 0),
    (glx::ACCUM_RED_SIZE, AtLeast, 0),
    (glx::ACCUM_GREEN_SIZE, AtLeast, 0),
    (glx::ACCUM_BLUE_SIZE, AtLeast, 0),
    (glx::ACCUM_ALPHA_SIZE, AtLeast, 0),
    (glx::SAMPLE_BUFFERS, AtLeast, 0),
    (glx::SAMPLES, AtLeast, 0),
    (glx::RENDER_TYPE, Mask, glx::RGBA_BIT),
    (glx::DRAWABLE_TYPE, Mask, glx::WINDOW_BIT),
    (glx::X_RENDERABLE, Exact, ANY),
    (glx::X_VISUAL_TYPE, Exact, ANY),
    (glx::CONFIG_CAVEAT, Exact, ANY),
    (glx::TRANSPARENT_TYPE, Exact, glx::NONE),
    (glx::TRANSPARENT_INDEX_VALUE, Ignored, ANY),
    (glx::TRANSPARENT_RED_VALUE, Ignored, ANY),
    (glx::TRANSPARENT_GREEN_VALUE, Ignored, ANY),
    (glx::TRANSPARENT_BLUE_VALUE, Ignored, ANY),
    (glx::TRANSPARENT_ALPHA_VALUE, Ignored, ANY),
    (glx::MAX_PBUFFER_WIDTH, Ignored, ANY),
    (glx::MAX_PBUFFER_HEIGHT, Ignored, ANY),
    (glx::MAX_PBUFFER_PIXELS, Ignored, ANY),
    (glx::VISUAL_ID, Ignored, ANY),
    (glx::SCREEN, Ignored, ANY),
    (glx::USE_GL, Ignored, ANY),
    (glx::RGBA, Ignored, ANY),
    (glx::FRAMEBUFFER_SRGB_CAPABLE_ARB, Exact, ANY),
    (glx::SWAP_METHOD_OML, Exact, ANY),
    (glx::BIND_TO_TEXTURE_RGB_EXT, Exact, ANY),
    (glx::BIND_TO_TEXTURE_RGBA_EXT, Exact, ANY),
    (glx::BIND_TO_MIPMAP_TEXTURE_EXT, Exact, ANY),
    (glx::BIND_TO_TEXTURE_TARGETS_EXT, Mask, ANY),
    (glx::Y_INVERTED_EXT, Exact, ANY),
];

/// Fails on an unknown attribute, unless the program does not care about it. Any swap method serves as an undefined one.
fn parse_request(asked: impl IntoIterator<Item = (i32, i32)>) -> Option<ConfigRequest> {
    let matters = |&(name, value): &(i32, i32)| match value {
        ANY => CRITERIA.iter().any(|criterion| criterion.0 == name),
        _ => (name, value) != (glx::SWAP_METHOD_OML, glx::SWAP_UNDEFINED_OML),
    };
    ConfigRequest::new(CRITERIA, asked.into_iter().filter(matters)).ok()
}

/// The list of `glXChooseFBConfig`.
pub fn config_request(list: In<c_int>) -> Option<ConfigRequest> {
    parse_request(list.pairs(0))
}

/// The list of `glXChooseVisual`.
pub fn visual_request(list: In<c_int>) -> Option<ConfigRequest> {
    // A switch that is left out is off, and an RGBA visual's buffer size is not compared.
    let (mut asked, mut words) = (vec![(glx::RGBA, 0), (glx::DOUBLEBUFFER, 0)], list.words());
    while let Some(name) = words.next().filter(|&name| name != 0) {
        asked.push((name, if SWITCHES.contains(&name) { 1 } else { words.next()? }));
    }
    asked.push((glx::BUFFER_SIZE, 0));
    parse_request(asked).filter(|request| request.get(glx::RGBA) == 1)
}
