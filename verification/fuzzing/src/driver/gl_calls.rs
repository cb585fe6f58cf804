//! Sequences of GL calls into the front end, over a server and the null back end.
//!
//! Arguments come from the registry's description of each command. Pointers are always good for as much as the small
//! numbers beside them can ask, since a bad one is the program's own bug.

use crate::{
    choices::{Choices, FLOATS, Menu, key},
    server::{open_null, system},
};
use mgpipe_core::Format;
use mgpipe_gl::{Api, Device, Drawable, ENTRIES, GlContext, Request, Settings, Visual, Word, call};
use mgpipe_pipe::link::Options;
use mgpipe_receiver::Opener;
use mgpipe_registry::{Command, Parameter, enums::*};
use mgpipe_shell::link::Route;
use std::{
    cell::RefCell,
    ffi::CStr,
    path::PathBuf,
    sync::{Arc, LazyLock},
};

/// More than a box of the largest numbers takes, with the largest skips and strides.
const MEMORY_WORDS: usize = 4 << 20;
/// Pointers start this far in, so that a negative base vertex stays inside.
const MARGIN_WORDS: usize = 1 << 10;
const NUMBERS: [i64; 16] = [0, 0, 0, 1, 1, 1, 1, 2, 2, 3, 3, 4, 16, 8, 33, -1];

/// Shaders and the names in them, as [`gl_programs`](super::gl_programs) knows them by number.
const TEXTS: [&CStr; 9] = [
    c"attribute vec4 a; uniform mat4 m; varying vec4 v; void main() { gl_Position = m * a; v = a; }",
    c"#ifdef GL_ES\nprecision mediump float;\n#endif\nuniform sampler2D s; varying vec4 v; void main() { gl_FragColor = texture2D(s, v.xy); }",
    c"v",
    c"m",
    c"#version 310 es\nlayout(std140, binding = 1) uniform B { vec4 o[4]; }; in vec4 a; out vec4 v; void main() { gl_Position = a + o[gl_InstanceID]; v = a; }",
    c"#version 310 es\nprecision highp float; uniform highp sampler2DArray s; in vec4 v; out vec4 c[2]; void main() { c[0] = texture(s, v.xyz); c[1] = v; }",
    c"#version 310 es\nlayout(local_size_x = 2) in; layout(binding = 0) buffer B { uint w[]; }; layout(r32ui, binding = 0) uniform highp uimage2D i; layout(binding = 0) uniform atomic_uint n; void main() { w[0] = atomicCounterIncrement(n) + imageLoad(i, ivec2(0)).x; }",
    c"#version 150\nlayout(triangles) in; layout(points, max_vertices = 1) out; out vec4 v; void main() { gl_Position = v = gl_in[1].gl_Position; EmitVertex(); }",
    c"B",
];

/// Values that suit a parameter of each name. Any other number is tried too, less often.
#[rustfmt::skip]
const ENUMS: &[(&[&str], &[u32])] = &[
    (&["target", "textarget", "readTarget", "writeTarget", "srcTarget", "dstTarget", "renderbuffertarget"], &[
        TEXTURE_2D, TEXTURE_2D, TEXTURE_2D, TEXTURE_3D, TEXTURE_2D_ARRAY, TEXTURE_CUBE_MAP, TEXTURE_CUBE_MAP_NEGATIVE_Y, TEXTURE_1D,
        TEXTURE_RECTANGLE, TEXTURE_2D_MULTISAMPLE, TEXTURE_BUFFER, ARRAY_BUFFER, ELEMENT_ARRAY_BUFFER, UNIFORM_BUFFER, PIXEL_PACK_BUFFER,
        PIXEL_UNPACK_BUFFER, TRANSFORM_FEEDBACK_BUFFER, DRAW_INDIRECT_BUFFER, FRAMEBUFFER, READ_FRAMEBUFFER, RENDERBUFFER,
        ANY_SAMPLES_PASSED, TIME_ELAPSED, TRANSFORM_FEEDBACK, SHADER_STORAGE_BUFFER, ATOMIC_COUNTER_BUFFER, COPY_WRITE_BUFFER, QUERY_BUFFER,
        TEXTURE_CUBE_MAP_ARRAY, PRIMITIVES_GENERATED,
    ]),
    (&["format", "internalformat", "internalFormat"], &[
        RGBA, RGB, RED, LUMINANCE, BGRA, RGBA_INTEGER, DEPTH_COMPONENT, DEPTH_STENCIL, STENCIL_INDEX, RGBA8, RGB8, SRGB8_ALPHA8, R8UI, RGBA16F,
        RGB9_E5, DEPTH24_STENCIL8, DEPTH_COMPONENT16, COMPRESSED_RGB8_ETC2, COMPRESSED_RGBA_S3TC_DXT5_EXT,
    ]),
    (&["type"], &[UNSIGNED_BYTE, FLOAT, UNSIGNED_SHORT, UNSIGNED_INT, SHORT, HALF_FLOAT, UNSIGNED_INT_24_8, VERTEX_SHADER, FRAGMENT_SHADER, GEOMETRY_SHADER, COMPUTE_SHADER]),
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

static MENU: LazyLock<Menu<(usize, &Command)>> =
    LazyLock::new(|| Menu::new(COMMANDS.iter().map(|&it| (it.1.name, it))));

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

    fn pointer(&mut self, parameter: &Parameter) -> usize {
        match (parameter.ty.constant, parameter.ty.pointers) {
            (_, 1) if is_offset(parameter) => 0,
            (false, _) => self.output.as_mut_ptr().expose_provenance(),
            (true, 1) => self.input[MARGIN_WORDS..].as_ptr().expose_provenance(),
            (true, _) => self.inputs.as_ptr().expose_provenance(),
        }
    }

    fn argument(&mut self, command: &Command, parameter: &Parameter, choices: &mut Choices) -> Word {
        match Kind::of(command, parameter) {
            Kind::Fixed(word) => word,
            Kind::OptionalPointer if choices.once_in(2) => 0,
            Kind::Pointer | Kind::OptionalPointer => self.pointer(parameter) as Word,
            Kind::Text if parameter.ty.pointers == 1 => self.texts[choices.below(TEXTS.len())] as Word,
            Kind::Text => self.texts[choices.below(TEXTS.len())..].as_ptr().expose_provenance() as Word,
            Kind::Float => choices.pick(&FLOATS).to_bits().into(),
            Kind::Double => f64::from(choices.pick(&FLOATS)).to_bits(),
            Kind::Enum(usual) if usual.is_empty() || choices.once_in(8) => choices.number(2),
            Kind::Enum(usual) => choices.pick(usual).into(),
            Kind::Number => choices.pick(&NUMBERS) as Word,
        }
    }
}

/// How an argument is chosen.
enum Kind {
    Fixed(Word),
    Pointer,
    OptionalPointer,
    Text,
    Float,
    Double,
    /// With its usual values, if any are known.
    Enum(&'static [u32]),
    Number,
}

impl Kind {
    fn of(command: &Command, parameter: &Parameter) -> Self {
        let is_text = |parameter: &Parameter| parameter.ty.base.starts_with("GLchar") && parameter.ty.constant;
        let (has_text, is_pointer) = (|| command.parameters.iter().any(is_text), parameter.ty.pointers > 0);
        match parameter.ty.base {
            // Texts end by themselves, and a callback must be a function.
            "GLint" if is_pointer && has_text() => Self::Fixed(0),
            "GLsizei" if parameter.name == "length" && has_text() => Self::Fixed(1),
            base if base.starts_with("GLDEBUGPROC") || base.starts_with("GLegl") => Self::Fixed(0),
            _ if is_text(parameter) && is_pointer => Self::Text,
            _ if is_pointer && (command.name == "glBufferData" || command.name.starts_with("glTexImage")) => {
                Self::OptionalPointer
            }
            _ if is_pointer => Self::Pointer,
            "GLfloat" | "GLclampf" if command.name == "glPixelStoref" => Self::Fixed(2f32.to_bits().into()),
            "GLfloat" | "GLclampf" => Self::Float,
            "GLdouble" | "GLclampd" => Self::Double,
            base if base == "GLenum" || base == "GLbitfield" || parameter.name.starts_with("internal") => {
                Self::Enum(ENUMS.iter().find(|(names, _)| names.contains(&parameter.name)).map_or(&[], |row| row.1))
            }
            _ => Self::Number,
        }
    }
}

fn run_command(name: &str, arguments: &[Word]) -> Word {
    let &(index, _) = MENU.find(key(name)).expect("the command exists");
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
    run_command("glGetIntegerv", &[binding.into(), (&raw mut buffer).expose_provenance() as Word]);
    buffer != 0
}

/// Makes objects with small names for later calls to find.
fn make_names(memory: &mut Memory) {
    for generate in [
        "glGenTextures",
        "glGenBuffers",
        "glGenFramebuffers",
        "glGenRenderbuffers",
        "glGenVertexArrays",
        "glGenQueries",
        "glGenSamplers",
    ] {
        run_command(generate, &[4, memory.output.as_mut_ptr().expose_provenance() as Word]);
    }
    // A core context draws with no other.
    run_command("glBindVertexArray", &[1]);
}

fn use_a_program(memory: &Memory) {
    let program = run_command("glCreateProgram", &[]);
    for (index, stage) in [VERTEX_SHADER, FRAGMENT_SHADER].into_iter().enumerate() {
        let shader = run_command("glCreateShader", &[stage.into()]);
        run_command("glShaderSource", &[shader, 1, memory.texts[index..].as_ptr().expose_provenance() as Word, 0]);
        run_command("glCompileShader", &[shader]);
        run_command("glAttachShader", &[program, shader]);
    }
    run_command("glLinkProgram", &[program]);
    run_command("glUseProgram", &[program]);
    assert_eq!(run_command("glGetError", &[]), 0);
}

/// Makes a context current, with a window, some names and a program in use, on a null device at the end of `route`.
pub fn start(route: fn(Opener) -> Route, request: Request, samples: u8, memory: &mut Memory) -> Arc<Device> {
    let device = start_bare(route, request, samples, memory);
    use_a_program(memory);
    device
}

/// Beside the program. Inputs have few shaders between them, and the compiler has a target of its own.
static CACHE_FOLDER: LazyLock<Option<PathBuf>> =
    LazyLock::new(|| Some(std::env::current_exe().ok()?.with_file_name("gl_calls_cache")));

fn start_bare(route: fn(Opener) -> Route, request: Request, samples: u8, memory: &mut Memory) -> Arc<Device> {
    let link = mgpipe_shell::link::connect(system(), route(Box::new(open_null)), &Options::default()).unwrap();
    let device = Device::new(link, Settings { cache_folder: CACHE_FOLDER.clone(), ..Settings::default() }, None);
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
    make_names(memory);
    device
}

/// The kinds of context, of which an input's first choice is one.
pub const APIS: [Api; 3] = [Api::Es, Api::Core, Api::Compatibility];

thread_local! {
    /// Nothing reads what an earlier input left in it.
    static MEMORY: RefCell<Memory> = RefCell::default();
}

/// No sequence of GL calls makes the front end panic, or send a record that the server takes for a fault.
pub fn run(input: &[u8]) {
    MEMORY.with_borrow_mut(|memory| run_calls(&mut Choices(input), memory, |_| ()));
}

fn run_calls(choices: &mut Choices, memory: &mut Memory, mut after: impl FnMut(&Command)) {
    let request = Request::new(choices.pick(&APIS), (3, 2));
    let device = start_bare(Route::Monolith, request, choices.pick(&[1, 4]), memory);
    // Threads would make an input's course differ from run to run.
    run_command("glMaxShaderCompilerThreadsKHR", &[0]);

    let mut last = None;
    while !choices.is_spent() && !device.inbox.is_lost() {
        let key = choices.number(4) as u32;
        let verb = (key >> 31 == 0).then(|| &VERBS[key as usize % VERBS.len()]);
        let &(index, command) = MENU.find(key).or(verb).unwrap_or(MENU.choose(key));
        let arguments = memory.arguments(command, choices);
        // SAFETY: the arguments have the command's types, and `Memory` vouches for the pointers.
        unsafe { call(index, &arguments) };
        after(command);
        last = Some((command.name, arguments));
    }
    let (loss, is_lost) = (device.inbox.loss(), device.inbox.is_lost());
    mgpipe_gl::release_current();
    assert!(!is_lost, "{loss:?} after {last:x?}");
}

/// The input that makes these calls, none of which may be an error.
///
/// A float is given as the whole number that it is, a text as its number, and any other pointer not at all.
pub fn transcribe(api: Api, calls: &[(&str, &[u32])]) -> Vec<u8> {
    let mut input = vec![APIS.iter().position(|&other| other == api).unwrap() as u8, 0];
    for &(name, values) in calls {
        let (command, mut values) = (MENU.find(key(name)).expect(name).1, values.iter().copied());
        input.extend(key(name).to_le_bytes());
        for parameter in command.parameters {
            let mut value = || values.next().expect(name);
            let place = |place: Option<usize>| vec![place.expect(name) as u8];
            input.extend(match Kind::of(command, parameter) {
                Kind::Fixed(_) | Kind::Pointer => Vec::new(),
                Kind::OptionalPointer => vec![0],
                Kind::Text => vec![value() as u8],
                Kind::Float | Kind::Double => {
                    let value = value() as f32;
                    place(FLOATS.iter().position(|&float| float == value))
                }
                Kind::Enum(usual) => [&[7][..usual.len().min(1)], &value().to_le_bytes()[..2]].concat(),
                Kind::Number => {
                    let value = i64::from(value());
                    place(NUMBERS.iter().position(|&number| number == value))
                }
            });
        }
    }
    let check = |command: &Command| {
        if !["glBegin", "glVertex2f", "glTexCoord2f"].contains(&command.name) {
            assert_eq!(run_command("glGetError", &[]), 0, "{} in {:?}", command.name, calls[0]);
        }
    };
    MEMORY.with_borrow_mut(|memory| run_calls(&mut Choices(&input), memory, check));
    input
}
