//! What GL programs do, as seeds for [`gl_calls`](super::gl_calls).

use super::gl_calls::{APIS, transcribe};
use mgpipe_gl::Api;
use mgpipe_registry::enums::*;

type Calls = &'static [(&'static str, &'static [u32])];

/// Program 1, which captures so many outputs, from shaders that each have a name, a stage and the number of a text.
macro_rules! shaders {
    ($captures:literal; $($name:literal $stage:ident $text:literal),*) => {&[
        ("glCreateProgram", &[]),
        $(("glCreateShader", &[$stage]), ("glShaderSource", &[$name, 1, $text]), ("glCompileShader", &[$name]), ("glAttachShader", &[1, $name]),)*
        ("glTransformFeedbackVaryings", &[1, $captures, 2, INTERLEAVED_ATTRIBS]),
        ("glLinkProgram", &[1]),
        ("glUseProgram", &[1]),
    ]};
}

const OLD_PROGRAM: Calls = shaders!(1; 2 VERTEX_SHADER 0, 3 FRAGMENT_SHADER 1);
const NEW_PROGRAM: Calls = shaders!(1; 2 VERTEX_SHADER 4, 3 FRAGMENT_SHADER 5);
const COMPUTE_PROGRAM: Calls = shaders!(0; 2 COMPUTE_SHADER 6);

#[rustfmt::skip]
const BUFFERS: Calls = &[
    ("glBindBuffer", &[ARRAY_BUFFER, 1]), ("glBufferData", &[ARRAY_BUFFER, 33, STATIC_DRAW]), ("glBufferSubData", &[ARRAY_BUFFER, 4, 8]),
    ("glVertexAttribPointer", &[0, 2, UNSIGNED_BYTE, 1, 4]), ("glEnableVertexAttribArray", &[0]),
    ("glBindBuffer", &[ELEMENT_ARRAY_BUFFER, 2]), ("glBufferData", &[ELEMENT_ARRAY_BUFFER, 33, STREAM_DRAW]),
    ("glMapBufferRange", &[ARRAY_BUFFER, 0, 16, MAP_WRITE_BIT]), ("glUnmapBuffer", &[ARRAY_BUFFER]),
    ("glCopyBufferSubData", &[ARRAY_BUFFER, ELEMENT_ARRAY_BUFFER, 0, 16, 8]),
];

#[rustfmt::skip]
const TEXTURES: Calls = &[
    ("glBindTexture", &[TEXTURE_2D, 1]), ("glTexImage2D", &[TEXTURE_2D, 0, RGBA8, 8, 8, 0, RGBA, UNSIGNED_BYTE]),
    ("glTexSubImage2D", &[TEXTURE_2D, 0, 1, 1, 2, 3, RGBA, UNSIGNED_BYTE]), ("glGenerateMipmap", &[TEXTURE_2D]),
    ("glCopyTexSubImage2D", &[TEXTURE_2D, 1, 0, 0, 1, 1, 2, 2]),
    ("glBindTexture", &[TEXTURE_2D_ARRAY, 2]), ("glTexStorage3D", &[TEXTURE_2D_ARRAY, 2, RGBA8, 4, 4, 3]),
    ("glCopyImageSubData", &[1, TEXTURE_2D, 0, 0, 0, 0, 2, TEXTURE_2D_ARRAY, 0, 0, 0, 1, 2, 2, 1]),
];

#[rustfmt::skip]
const FRAMEBUFFERS: Calls = &[
    ("glBindRenderbuffer", &[RENDERBUFFER, 1]), ("glRenderbufferStorage", &[RENDERBUFFER, DEPTH24_STENCIL8, 8, 8]),
    ("glBindFramebuffer", &[FRAMEBUFFER, 1]), ("glFramebufferTexture2D", &[FRAMEBUFFER, COLOR_ATTACHMENT0, TEXTURE_2D, 1, 0]),
    ("glFramebufferRenderbuffer", &[FRAMEBUFFER, DEPTH_STENCIL_ATTACHMENT, RENDERBUFFER, 1]),
    ("glClear", &[COLOR_BUFFER_BIT | DEPTH_BUFFER_BIT]), ("glReadPixels", &[0, 0, 4, 4, RGBA, UNSIGNED_BYTE]),
    ("glBindFramebuffer", &[DRAW_FRAMEBUFFER, 0]), ("glBlitFramebuffer", &[0, 0, 8, 8, 0, 16, 16, 0, COLOR_BUFFER_BIT, LINEAR]),
];

#[rustfmt::skip]
const DRAWS: Calls = &[
    ("glBindBufferBase", &[UNIFORM_BUFFER, 1, 2]), ("glEnable", &[BLEND]), ("glViewport", &[0, 0, 8, 8]),
    ("glBeginQuery", &[ANY_SAMPLES_PASSED, 1]), ("glDrawElementsInstanced", &[TRIANGLES, 3, UNSIGNED_SHORT, 2]), ("glEndQuery", &[ANY_SAMPLES_PASSED]),
    ("glBindBuffer", &[DRAW_INDIRECT_BUFFER, 2]), ("glDrawArraysIndirect", &[LINE_LOOP]), ("glGetQueryObjectuiv", &[1, QUERY_RESULT]),
];

#[rustfmt::skip]
const FEEDBACK: Calls = &[
    ("glBindBufferBase", &[TRANSFORM_FEEDBACK_BUFFER, 0, 3]), ("glBufferData", &[TRANSFORM_FEEDBACK_BUFFER, 33, STREAM_READ]),
    ("glBeginTransformFeedback", &[POINTS]), ("glDrawArrays", &[POINTS, 0, 1]), ("glPauseTransformFeedback", &[]),
    ("glResumeTransformFeedback", &[]), ("glEndTransformFeedback", &[]), ("glFinish", &[]),
];

#[rustfmt::skip]
const DISPATCHES: Calls = &[
    ("glBindTexture", &[TEXTURE_2D, 3]), ("glTexStorage2D", &[TEXTURE_2D, 1, R32UI, 2, 2]), ("glBindImageTexture", &[0, 3, 0, 0, 0, READ_WRITE, R32UI]),
    ("glBindBufferBase", &[SHADER_STORAGE_BUFFER, 0, 1]), ("glBindBufferBase", &[ATOMIC_COUNTER_BUFFER, 0, 2]),
    ("glDispatchCompute", &[1, 2, 1]), ("glMemoryBarrier", &[SHADER_STORAGE_BARRIER_BIT]),
];

#[rustfmt::skip]
const NAMED_OBJECTS: Calls = &[
    ("glNamedBufferSubData", &[1, 0, 4]), ("glTextureSubImage2D", &[1, 0, 0, 0, 2, 2, RGB, FLOAT]), ("glClearTexImage", &[2, 0, RGBA, FLOAT]),
    ("glTextureView", &[3, TEXTURE_2D, 2, SRGB8_ALPHA8, 0, 1, 1, 1]), ("glBindTextureUnit", &[1, 3]), ("glGetTexImage", &[TEXTURE_2D, 0, RED, FLOAT]),
];

#[rustfmt::skip]
const FIXED_FUNCTION: Calls = &[
    ("glEnable", &[TEXTURE_2D]), ("glPushAttrib", &[ENABLE_BIT]), ("glMatrixMode", &[PROJECTION]), ("glOrtho", &[0, 16, 0, 16, 0, 1]),
    ("glNewList", &[1, COMPILE]), ("glBegin", &[QUADS]), ("glTexCoord2f", &[0, 1]), ("glVertex2f", &[0, 0]), ("glVertex2f", &[3, 0]),
    ("glVertex2f", &[3, 3]), ("glVertex2f", &[0, 3]), ("glEnd", &[]), ("glEndList", &[]), ("glCallList", &[1]), ("glPopAttrib", &[]),
];

#[rustfmt::skip]
const PIXELS: Calls = &[
    ("glRasterPos2i", &[0, 0]), ("glDrawPixels", &[2, 2, LUMINANCE, UNSIGNED_BYTE]), ("glCopyPixels", &[0, 0, 2, 2, COLOR]),
    ("glBitmap", &[8, 2, 0, 0, 3, 0]), ("glAccum", &[ACCUM, 1]),
];

pub fn seeds() -> Vec<Vec<u8>> {
    let everywhere: [&[Calls]; _] = [
        &[BUFFERS],
        &[TEXTURES, FRAMEBUFFERS],
        &[OLD_PROGRAM, BUFFERS, FEEDBACK],
        &[NEW_PROGRAM, BUFFERS, TEXTURES, DRAWS],
        &[COMPUTE_PROGRAM, BUFFERS, DISPATCHES],
    ];
    let desktop: [(Api, &[Calls]); _] = [
        (Api::Core, &[BUFFERS, TEXTURES, NAMED_OBJECTS]),
        (Api::Compatibility, &[TEXTURES, FIXED_FUNCTION]),
        (Api::Compatibility, &[PIXELS]),
    ];
    let programs = APIS.into_iter().flat_map(|api| everywhere.map(|parts| (api, parts))).chain(desktop);
    programs.map(|(api, parts)| transcribe(api, &parts.concat())).collect()
}
