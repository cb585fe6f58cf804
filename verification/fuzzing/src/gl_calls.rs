//! Sequences of GL calls into the front end, over a server and the null back end.
//!
//! Arguments come from the registry's description of each command. Pointers are always good for as much as the small
//! numbers beside them can ask, since a bad one is the program's own bug.

use crate::{
    choices::{Choices, FLOATS},
    peers::{open_null, system},
};
use mgpipe_core::Format;
use mgpipe_gl::{Api, Device, Drawable, ENTRIES, GlContext, Request, Settings, Visual, Word, call};
use mgpipe_pipe::link::Options;
use mgpipe_receiver::Opener;
use mgpipe_registry::{Command, Parameter, enums::*};
use mgpipe_shell::link::Route;
use std::{
    ffi::CStr,
    sync::{Arc, LazyLock},
};

/// More than a box of the largest numbers takes, with the largest skips and strides.
const MEMORY_WORDS: usize = 4 << 20;
/// Pointers start this far in, so that a negative base vertex stays inside.
const MARGIN_WORDS: usize = 1 << 10;
const NUMBERS: [i64; 16] = [0, 0, 0, 1, 1, 1, 1, 2, 2, 3, 3, 4, 4, 8, 33, -1];

const TEXTS: [&CStr; 4] = [
    c"attribute vec4 a; uniform mat4 m; varying vec4 v; void main() { gl_Position = m * a; v = a; }",
    c"#ifdef GL_ES\nprecision mediump float;\n#endif\nuniform sampler2D s; varying vec4 v; void main() { gl_FragColor = texture2D(s, v.xy); }",
    c"v",
    c"m",
];

/// Values that suit a parameter of each name. Any other number is tried too, less often.
#[rustfmt::skip]
const ENUMS: &[(&[&str], &[u32])] = &[
    (&["target", "textarget", "readTarget", "writeTarget", "srcTarget", "dstTarget", "renderbuffertarget"], &[
        TEXTURE_2D, TEXTURE_2D, TEXTURE_2D, TEXTURE_3D, TEXTURE_2D_ARRAY, TEXTURE_CUBE_MAP, TEXTURE_CUBE_MAP_NEGATIVE_Y, TEXTURE_1D,
        TEXTURE_RECTANGLE, TEXTURE_2D_MULTISAMPLE, TEXTURE_BUFFER, ARRAY_BUFFER, ELEMENT_ARRAY_BUFFER, UNIFORM_BUFFER, PIXEL_PACK_BUFFER,
        PIXEL_UNPACK_BUFFER, TRANSFORM_FEEDBACK_BUFFER, DRAW_INDIRECT_BUFFER, FRAMEBUFFER, READ_FRAMEBUFFER, RENDERBUFFER,
        ANY_SAMPLES_PASSED, TIME_ELAPSED, TRANSFORM_FEEDBACK,
    ]),
    (&["format", "internalformat", "internalFormat"], &[
        RGBA, RGB, RED, LUMINANCE, BGRA, RGBA_INTEGER, DEPTH_COMPONENT, DEPTH_STENCIL, STENCIL_INDEX, RGBA8, RGB8, SRGB8_ALPHA8, R8UI, RGBA16F,
        RGB9_E5, DEPTH24_STENCIL8, DEPTH_COMPONENT16, COMPRESSED_RGB8_ETC2, COMPRESSED_RGBA_S3TC_DXT5_EXT,
    ]),
    (&["type"], &[UNSIGNED_BYTE, FLOAT, UNSIGNED_SHORT, UNSIGNED_INT, SHORT, HALF_FLOAT, UNSIGNED_INT_24_8, VERTEX_SHADER, FRAGMENT_SHADER]),
    (&["mode", "primitiveMode"], &[TRIANGLES, POINTS, LINE_LOOP, TRIANGLE_FAN, QUADS, POLYGON, COMPILE_AND_EXECUTE, PROJECTION, LINE, SELECT]),
    (&["attachment", "buf", "src", "buffer"], &[COLOR_ATTACHMENT0, COLOR_ATTACHMENT1, DEPTH_STENCIL_ATTACHMENT, BACK, COLOR, DEPTH, NONE]),
    (&["cap", "array"], &[BLEND, DEPTH_TEST, STENCIL_TEST, SCISSOR_TEST, RASTERIZER_DISCARD, TEXTURE_2D, LIGHTING, FOG, VERTEX_ARRAY, COLOR_ARRAY]),
    (&["pname"], &[
        TEXTURE_MIN_FILTER, TEXTURE_BASE_LEVEL, TEXTURE_MAX_LEVEL, TEXTURE_WRAP_S, TEXTURE_COMPARE_MODE, UNPACK_ALIGNMENT, UNPACK_ROW_LENGTH,
        PACK_SKIP_ROWS, QUERY_RESULT, VIEWPORT, LINK_STATUS,
    ]),
    (&["usage", "access", "filter"], &[STATIC_DRAW, STREAM_READ, READ_WRITE, MAP_WRITE_BIT, MAP_READ_BIT, NEAREST, LINEAR]),
    (&["mask"], &[COLOR_BUFFER_BIT, DEPTH_BUFFER_BIT | STENCIL_BUFFER_BIT, ALL_ATTRIB_BITS]),
];

/// Every entry point's index, and the registry's description of it.
pub static COMMANDS: LazyLock<Vec<(usize, &Command)>> = LazyLock::new(|| {
    ENTRIES
        .iter()
        .enumerate()
        .filter_map(|(index, entry)| Some((index, mgpipe_registry::command(entry.name)?)))
        .collect()
});

/// The commands that make objects and move data, which deserve more turns than their number gives them.
static VERBS: LazyLock<Vec<(usize, &Command)>> = LazyLock::new(|| {
    let starts = [
        "glBind",
        "glDraw",
        "glTexImage",
        "glTexSub",
        "glTexSto",
        "glCopy",
        "glBuffer",
        "glFramebuffer",
        "glRenderb",
        "glBlit",
        "glRead",
        "glClear",
        "glGenerate",
        "glDelete",
        "glEnable",
    ];
    COMMANDS.iter().copied().filter(|(_, command)| starts.iter().any(|start| command.name.starts_with(start))).collect()
});

/// What pointers point to.
pub struct Memory {
    input: Vec<u32>,
    pub output: Vec<u32>,
    texts: Vec<usize>,
    inputs: Vec<usize>,
}

impl Default for Memory {
    fn default() -> Self {
        let mut input = vec![0; MEMORY_WORDS];
        (1..).zip(&mut input[MARGIN_WORDS..][..4]).for_each(|(name, word)| *word = name);
        let texts = TEXTS.iter().cycle().take(256).map(|text| text.as_ptr().expose_provenance()).collect();
        let inputs = vec![input[MARGIN_WORDS..].as_ptr().expose_provenance(); 256];
        Self { input, output: vec![0; MEMORY_WORDS], texts, inputs }
    }
}

impl Memory {
    /// Arguments that `command` can safely be called with.
    pub fn arguments(&mut self, command: &Command, choices: &mut Choices) -> Vec<Word> {
        command.parameters.iter().map(|parameter| self.argument(command, parameter, choices)).collect()
    }

    fn pointer(&mut self, command: &Command, parameter: &Parameter, choices: &mut Choices) -> usize {
        let may_be_null = command.name == "glBufferData" || command.name.starts_with("glTexImage");
        match (parameter.ty.constant, parameter.ty.pointers, parameter.ty.base.starts_with("GLchar")) {
            (_, 1, _) if is_offset(parameter) || (may_be_null && choices.once_in(2)) => 0,
            (false, ..) => self.output.as_mut_ptr().expose_provenance(),
            (true, 1, true) => self.texts[choices.below(TEXTS.len())],
            (true, 1, false) => self.input[MARGIN_WORDS..].as_ptr().expose_provenance(),
            (true, _, true) => self.texts[choices.below(TEXTS.len())..].as_ptr().expose_provenance(),
            (true, _, false) => self.inputs.as_ptr().expose_provenance(),
        }
    }

    fn argument(&mut self, command: &Command, parameter: &Parameter, choices: &mut Choices) -> Word {
        let enums = ENUMS.iter().find(|(names, _)| names.contains(&parameter.name)).map(|&(_, values)| values);
        let has_text =
            command.parameters.iter().any(|parameter| parameter.ty.base.starts_with("GLchar") && parameter.ty.constant);
        match parameter.ty.base {
            // Texts end by themselves, and a callback must be a function.
            "GLint" if has_text && parameter.ty.pointers > 0 => 0,
            "GLsizei" if has_text && parameter.name == "length" => 1,
            base if base.starts_with("GLDEBUGPROC") || base.starts_with("GLegl") => 0,
            _ if parameter.ty.pointers > 0 => self.pointer(command, parameter, choices) as Word,
            "GLfloat" | "GLclampf" if command.name == "glPixelStoref" => 2f32.to_bits().into(),
            "GLfloat" | "GLclampf" => choices.pick(&FLOATS).to_bits().into(),
            "GLdouble" | "GLclampd" => f64::from(choices.pick(&FLOATS)).to_bits(),
            base if base == "GLenum" || base == "GLbitfield" || parameter.name.starts_with("internal") => match enums {
                Some(values) if !choices.once_in(8) => choices.pick(values).into(),
                _ => choices.number(2),
            },
            _ => choices.pick(&NUMBERS) as Word,
        }
    }
}

fn run(name: &str, arguments: &[Word]) -> Word {
    let index = ENTRIES.iter().position(|entry| entry.name == name).expect("the command exists");
    // SAFETY: the callers below pass each command's own arguments.
    unsafe { call(index, arguments) }
}

/// Whether a bound buffer makes this pointer an offset.
fn is_offset(parameter: &Parameter) -> bool {
    let binding = match parameter.name {
        "indices" if parameter.ty.base == "void" => ELEMENT_ARRAY_BUFFER_BINDING,
        "pointer" if parameter.ty.constant => ARRAY_BUFFER_BINDING,
        "indirect" => DRAW_INDIRECT_BUFFER_BINDING,
        "pixels" if parameter.ty.constant => PIXEL_UNPACK_BUFFER_BINDING,
        "pixels" => PIXEL_PACK_BUFFER_BINDING,
        _ => return false,
    };
    let mut buffer = 0i32;
    run("glGetIntegerv", &[binding.into(), (&raw mut buffer).expose_provenance() as Word]);
    buffer != 0
}

/// Makes objects with small names, and a program in use, for later calls to find.
fn furnish(memory: &mut Memory) {
    for generate in [
        "glGenTextures",
        "glGenBuffers",
        "glGenFramebuffers",
        "glGenRenderbuffers",
        "glGenVertexArrays",
        "glGenQueries",
    ] {
        run(generate, &[4, memory.output.as_mut_ptr().expose_provenance() as Word]);
    }
    let program = run("glCreateProgram", &[]);
    for (index, stage) in [VERTEX_SHADER, FRAGMENT_SHADER].into_iter().enumerate() {
        let shader = run("glCreateShader", &[stage.into()]);
        run("glShaderSource", &[shader, 1, memory.texts[index..].as_ptr().expose_provenance() as Word, 0]);
        run("glCompileShader", &[shader]);
        run("glAttachShader", &[program, shader]);
    }
    run("glLinkProgram", &[program]);
    run("glUseProgram", &[program]);
    assert_eq!(run("glGetError", &[]), 0);
}

/// Makes a furnished context current, with a window, on a null device at the end of `route`.
pub fn start(route: fn(Opener) -> Route, request: Request, samples: u8, memory: &mut Memory) -> Arc<Device> {
    let link = mgpipe_shell::link::connect(system(), route(Box::new(open_null)), &Options::default()).unwrap();
    let device = Device::new(link, Settings::default(), None);
    let context = GlContext::new(&device, request, None).expect("the null device has that version");
    let visual = Visual {
        color: Format::Rgba8Unorm,
        has_alpha: true,
        depth_bits: 24,
        stencil_bits: 8,
        samples,
        double_buffered: true,
    };
    let window = Drawable::new(&device, visual, [16, 16]);
    mgpipe_gl::make_current(&context, window.as_ref(), window.as_ref()).unwrap();
    furnish(memory);
    device
}

/// No sequence of GL calls makes the front end panic, or send a record that the server takes for a fault.
pub fn gl_calls(input: &[u8]) {
    let (choices, mut memory) = (&mut Choices(input), Memory::default());
    let request = Request::new(choices.pick(&[Api::Es, Api::Compatibility]), (2, 0));
    let device = start(Route::Monolith, request, choices.pick(&[1, 4]), &mut memory);

    let mut last = None;
    while !choices.is_spent() && !device.inbox.is_lost() {
        let commands = if choices.once_in(3) { &COMMANDS } else { &VERBS };
        let (index, command) = choices.pick(commands);
        let arguments = memory.arguments(command, choices);
        // SAFETY: the arguments have the command's types, and `Memory` vouches for the pointers.
        unsafe { call(index, &arguments) };
        last = Some((command.name, arguments));
    }
    let (loss, is_lost) = (device.inbox.loss(), device.inbox.is_lost());
    mgpipe_gl::release_current();
    assert!(!is_lost, "{loss:?} after {last:x?}");
}
