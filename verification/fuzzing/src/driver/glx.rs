//! GLX's attribute lists. An input is the words of one, and goes to every function that takes a list.

use super::egl::list;
use mgpipe_gl::Api;
use mgpipe_glx_attributes as attributes;
use mgpipe_registry::glx::*;

/// Any list is read up to its end and no further, and what is accepted can be asked of the driver.
pub fn read(input: &[u8]) {
    let mut words: Vec<_> = input.as_chunks().0.iter().copied().map(i32::from_le_bytes).collect();
    // The first may be taken for a value.
    words.extend([0; 2]);
    let words = words.into_boxed_slice();
    // SAFETY: the list is terminated, and outlives its uses.
    let list = unsafe { list(words.as_ptr()) };

    for request in [attributes::config_request(list), attributes::visual_request(list)].into_iter().flatten() {
        assert!(request.accept(|name| Some(request.get(name))), "a config with just what is asked for will not do");
    }
    if let Ok(request) = attributes::context_request(list) {
        assert!(((1, 0)..=if request.api == Api::Es { (3, 2) } else { (4, 6) }).contains(&request.version));
    }
    if let Ok(format) = attributes::texture_format(list) {
        assert!([TEXTURE_FORMAT_NONE_EXT, TEXTURE_FORMAT_RGB_EXT, TEXTURE_FORMAT_RGBA_EXT].contains(&format));
    }
    let _ = attributes::pbuffer(list);
}

/// Lists as programs write them.
#[rustfmt::skip]
const LISTS: &[&[i32]] = &[
    &[RGBA, DOUBLEBUFFER, RED_SIZE, 1, GREEN_SIZE, 1, BLUE_SIZE, 1, DEPTH_SIZE, 1],
    &[USE_GL, RGBA, STEREO, ACCUM_RED_SIZE, 16, AUX_BUFFERS, 0, SAMPLE_BUFFERS, 1, SAMPLES, 4],
    &[X_RENDERABLE, 1, DRAWABLE_TYPE, WINDOW_BIT, RENDER_TYPE, RGBA_BIT, X_VISUAL_TYPE, TRUE_COLOR, STENCIL_SIZE, 8, DOUBLEBUFFER, 1],
    &[FBCONFIG_ID, 3, SWAP_METHOD_OML, SWAP_UNDEFINED_OML, FRAMEBUFFER_SRGB_CAPABLE_ARB, -1, BIND_TO_TEXTURE_TARGETS_EXT, TEXTURE_2D_BIT_EXT],
    &[CONTEXT_MAJOR_VERSION_ARB, 4, CONTEXT_MINOR_VERSION_ARB, 6, CONTEXT_PROFILE_MASK_ARB, CONTEXT_CORE_PROFILE_BIT_ARB, CONTEXT_FLAGS_ARB, 3],
    &[CONTEXT_MAJOR_VERSION_ARB, 2, CONTEXT_PROFILE_MASK_ARB, CONTEXT_ES_PROFILE_BIT_EXT, CONTEXT_OPENGL_NO_ERROR_ARB, 1, SCREEN, 0],
    &[CONTEXT_RESET_NOTIFICATION_STRATEGY_ARB, LOSE_CONTEXT_ON_RESET_ARB, RENDER_TYPE, RGBA_TYPE],
    &[PBUFFER_WIDTH, 64, PBUFFER_HEIGHT, 32, LARGEST_PBUFFER, 1, PRESERVED_CONTENTS, 1],
    &[TEXTURE_TARGET_EXT, TEXTURE_2D_EXT, TEXTURE_FORMAT_EXT, TEXTURE_FORMAT_RGBA_EXT],
];

pub fn seeds() -> Vec<Vec<u8>> {
    LISTS.iter().map(|words| words.iter().flat_map(|word| word.to_le_bytes()).collect()).collect()
}
