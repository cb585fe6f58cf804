//! A random GL program, in which much depends on what the device made earlier. Nothing in it is undefined.

use fastrand::Rng;
use mgpipe_gl::c::*;
use mgpipe_registry::enums::*;
use std::ffi::CStr;

const STEPS: usize = 250;
/// An image is then too long to go inside a record.
const SIDE: i32 = 72;
const IMAGE_BYTES: usize = (4 * SIDE * SIDE) as usize;
/// Large enough to be given a mirror.
const BUFFER_BYTES: usize = 64 << 10;
const TEXTURES: usize = 4;
/// The framebuffer after the textures'.
const MULTISAMPLED: usize = TEXTURES;
const MAPPED: u32 = MAP_WRITE_BIT | MAP_READ_BIT | MAP_PERSISTENT_BIT | MAP_COHERENT_BIT;

const VERTEX: &CStr = c"#version 330
    layout(location = 0) in vec4 at; uniform vec4 by; out vec2 place; flat out uint kept;
    void main() {
        gl_Position = vec4(fract(at.xyz + by.xyz) * 2.4 - 1.2, 1);
        place = at.zw; kept = uint(at.x * 255.0) * 0x01030507u + uint(gl_VertexID);
    }";
const FRAGMENT: &CStr = c"#version 330
    uniform sampler2D image; uniform vec4 by; in vec2 place; out vec4 color;
    void main() { color = fract(textureLod(image, place, floor(by.w * 4.0)) + by); }";
const COMPUTE: &CStr = c"#version 330
    #extension GL_ARB_compute_shader : require
    #extension GL_ARB_shader_storage_buffer_object : require
    layout(local_size_x = 16) in; layout(std430) buffer Words { uint words[]; };
    void main() { words[gl_GlobalInvocationID.x] = words[gl_GlobalInvocationID.x] * 31u + 7u; }";

pub fn address<T: ?Sized>(value: &T) -> usize {
    std::ptr::from_ref(value).expose_provenance()
}

pub fn address_mut<T: ?Sized>(value: &mut T) -> usize {
    std::ptr::from_mut(value).expose_provenance()
}

unsafe fn generate<const N: usize>(generator: unsafe extern "C" fn(i32, usize)) -> [u32; N] {
    let mut names = [0; N];
    generator(N as i32, address_mut(&mut names));
    names
}

unsafe fn link(sources: &[(u32, &CStr)]) -> u32 {
    let (program, mut is_linked) = (glCreateProgram(), 0);
    for &(stage, source) in sources {
        let shader = glCreateShader(stage);
        glShaderSource(shader, 1, address(&address(source)), 0);
        glCompileShader(shader);
        glAttachShader(program, shader);
    }
    if sources.len() > 1 {
        glTransformFeedbackVaryings(program, 1, address(&address(c"kept")), INTERLEAVED_ATTRIBS);
    }
    glLinkProgram(program);
    glGetProgramiv(program, LINK_STATUS, address_mut(&mut is_linked));
    assert_eq!(is_linked, 1);
    program
}

struct World {
    random: Rng,
    seen: Vec<(&'static str, Vec<u8>)>,
    programs: [u32; 2],
    textures: [u32; TEXTURES],
    framebuffers: [u32; TEXTURES + 1],
    /// The last is mapped for good, at `mapped`, and is made anew now and then.
    buffers: [u32; 4],
    mapped: *mut u8,
    query: u32,
}

impl World {
    unsafe fn new(seed: u64) -> Self {
        let mut world = Self {
            random: Rng::with_seed(seed),
            seen: Vec::new(),
            programs: [
                link(&[(VERTEX_SHADER, VERTEX), (FRAGMENT_SHADER, FRAGMENT)]),
                link(&[(COMPUTE_SHADER, COMPUTE)]),
            ],
            textures: [0; TEXTURES],
            framebuffers: generate(glGenFramebuffers),
            buffers: generate(glGenBuffers),
            mapped: std::ptr::null_mut(),
            query: generate::<1>(glGenQueries)[0],
        };
        glBindVertexArray(generate::<1>(glGenVertexArrays)[0]);
        glEnableVertexAttribArray(0);
        glViewport(0, 0, SIDE, SIDE);
        glStencilOp(KEEP, INVERT, INCR_WRAP);
        glBlendFunc(SRC_ALPHA, ONE_MINUS_SRC_ALPHA);
        (0..TEXTURES).for_each(|index| world.make_texture(index));
        for (index, attachment, format) in (0..=TEXTURES)
            .map(|index| (index, DEPTH_STENCIL_ATTACHMENT, DEPTH32F_STENCIL8))
            .chain([(MULTISAMPLED, COLOR_ATTACHMENT0, RGBA8)])
        {
            let [storage] = generate(glGenRenderbuffers);
            glBindRenderbuffer(RENDERBUFFER, storage);
            glRenderbufferStorageMultisample(
                RENDERBUFFER,
                if index == MULTISAMPLED { 4 } else { 0 },
                format,
                SIDE,
                SIDE,
            );
            glBindFramebuffer(FRAMEBUFFER, world.framebuffers[index]);
            glFramebufferRenderbuffer(FRAMEBUFFER, attachment, RENDERBUFFER, storage);
            glClear(DEPTH_BUFFER_BIT | STENCIL_BUFFER_BIT | if format == RGBA8 { COLOR_BUFFER_BIT } else { 0 });
        }
        for (buffer, usage) in world.buffers.into_iter().zip([STATIC_DRAW, STREAM_DRAW, STREAM_READ]) {
            let bytes = world.bytes(BUFFER_BYTES);
            glBindBuffer(ARRAY_BUFFER, buffer);
            glBufferData(ARRAY_BUFFER, BUFFER_BYTES as isize, address(&bytes[..]), usage);
        }
        world.make_map();
        world
    }

    unsafe fn make_map(&mut self) {
        let (bytes, size) = (self.bytes(BUFFER_BYTES), BUFFER_BYTES as isize);
        glDeleteBuffers(1, address(&self.buffers[3]));
        [self.buffers[3]] = generate(glGenBuffers);
        glBindBuffer(ARRAY_BUFFER, self.buffers[3]);
        glBufferStorage(ARRAY_BUFFER, size, address(&bytes[..]), MAPPED);
        self.mapped = std::ptr::with_exposed_provenance_mut(glMapBufferRange(ARRAY_BUFFER, 0, size, MAPPED));
    }

    fn bytes(&mut self, length: usize) -> Vec<u8> {
        let mut bytes = vec![0; length];
        self.random.fill(&mut bytes);
        bytes
    }

    fn rectangle(&mut self) -> [i32; 4] {
        let [x, y] = [(); 2].map(|()| self.random.i32(0..SIDE));
        let part = [x, y, self.random.i32(1..=SIDE - x), self.random.i32(1..=SIDE - y)];
        if self.random.bool() { part } else { [0, 0, SIDE, SIDE] }
    }

    unsafe fn make_texture(&mut self, index: usize) {
        let bytes = self.bytes(IMAGE_BYTES);
        glDeleteTextures(1, address(&self.textures[index]));
        [self.textures[index]] = generate(glGenTextures);
        glBindTexture(TEXTURE_2D, self.textures[index]);
        glTexImage2D(TEXTURE_2D, 0, RGBA8 as i32, SIDE, SIDE, 0, RGBA, UNSIGNED_BYTE, address(&bytes[..]));
        glGenerateMipmap(TEXTURE_2D);
        glBindFramebuffer(FRAMEBUFFER, self.framebuffers[index]);
        glFramebufferTexture2D(FRAMEBUFFER, COLOR_ATTACHMENT0, TEXTURE_2D, self.textures[index], 0);
    }

    /// Binds one framebuffer, and another's texture. Gives the two.
    unsafe fn aim(&mut self) -> [usize; 2] {
        let target = self.random.usize(..=TEXTURES);
        let source = (target + self.random.usize(1..TEXTURES)) % TEXTURES;
        glBindFramebuffer(FRAMEBUFFER, self.framebuffers[target]);
        glBindTexture(TEXTURE_2D, self.textures[source]);
        [target, source]
    }

    unsafe fn bind_buffer(&mut self, target: u32, choices: usize) -> u32 {
        let buffer = self.buffers[self.random.usize(..choices)];
        glBindBuffer(target, buffer);
        buffer
    }

    /// Its vertices are from the first half of a buffer.
    unsafe fn prepare_draw(&mut self) {
        self.bind_buffer(ARRAY_BUFFER, 4);
        glVertexAttribPointer(0, 4, UNSIGNED_BYTE, 1, 0, 4 * self.random.usize(..64));
        glUseProgram(self.programs[0]);
        if self.random.bool() {
            let by = [(); 4].map(|()| self.random.f32());
            glUniform4fv(glGetUniformLocation(self.programs[0], address(c"by")), 1, address(&by));
        }
        let switch = [BLEND, DEPTH_TEST, STENCIL_TEST][self.random.usize(..3)];
        if self.random.bool() {
            glEnable(switch)
        } else {
            glDisable(switch)
        }
        glStencilFunc(NOTEQUAL, self.random.i32(0..3), 3);
    }

    unsafe fn draw(&mut self) {
        self.prepare_draw();
        glDrawArrays(TRIANGLES, 0, 9);
    }

    unsafe fn pause(&mut self) {
        match self.random.u8(..4) {
            0 => glFinish(),
            1 => glFlush(),
            _ => {}
        }
    }

    unsafe fn resolve(&mut self, target: usize) {
        glBindFramebuffer(READ_FRAMEBUFFER, self.framebuffers[MULTISAMPLED]);
        glBindFramebuffer(DRAW_FRAMEBUFFER, self.framebuffers[target]);
        glBlitFramebuffer(0, 0, SIDE, SIDE, 0, 0, SIDE, SIDE, COLOR_BUFFER_BIT, NEAREST);
    }

    unsafe fn see_framebuffer(&mut self, index: usize) {
        glBindFramebuffer(FRAMEBUFFER, self.framebuffers[index]);
        for (what, format, kind) in [("colour", RGBA, UNSIGNED_BYTE), ("depth", DEPTH_STENCIL, UNSIGNED_INT_24_8)] {
            let mut bytes = vec![0; IMAGE_BYTES];
            glReadPixels(0, 0, SIDE, SIDE, format, kind, address_mut(&mut bytes[..]));
            self.seen.push((what, bytes));
        }
    }

    unsafe fn see_buffer(&mut self, index: usize) {
        let mut bytes = vec![0; BUFFER_BYTES];
        glBindBuffer(ARRAY_BUFFER, self.buffers[index]);
        glGetBufferSubData(ARRAY_BUFFER, 0, BUFFER_BYTES as isize, address_mut(&mut bytes[..]));
        self.seen.push(("a buffer", bytes));
    }

    unsafe fn step(&mut self) {
        let ([target, source], [x, y, width, height]) = (self.aim(), self.rectangle());
        match self.random.u8(..29) {
            0..5 => self.draw(),
            5..9 => {
                glEnable(SCISSOR_TEST);
                glScissor(x, y, width, height);
                glClearColor(self.random.f32(), self.random.f32(), 0.5, 1.0);
                glColorMask(1, (self.random.u8(..5) != 0).into(), 1, 1);
                let depth = [0, DEPTH_BUFFER_BIT, DEPTH_BUFFER_BIT | STENCIL_BUFFER_BIT][self.random.usize(..3)];
                glClear(COLOR_BUFFER_BIT | depth);
                glColorMask(1, 1, 1, 1);
                glDisable(SCISSOR_TEST);
            }
            9 => {
                let bytes = self.bytes(IMAGE_BYTES);
                glTexSubImage2D(TEXTURE_2D, 0, x, y, width, height, RGBA, UNSIGNED_BYTE, address(&bytes[..]));
            }
            10 => glGenerateMipmap(TEXTURE_2D),
            11 => self.make_texture(source),
            12 | 13 if target == MULTISAMPLED => self.resolve(source),
            12 => glCopyTexSubImage2D(TEXTURE_2D, 0, x, y, 0, 0, width, height),
            13 => {
                glBindFramebuffer(DRAW_FRAMEBUFFER, self.framebuffers[source]);
                glBlitFramebuffer(0, 0, SIDE, SIDE, x, y, x + width, y + height, COLOR_BUFFER_BIT, NEAREST);
            }
            14 => {
                self.bind_buffer(PIXEL_PACK_BUFFER, 3);
                glBindFramebuffer(FRAMEBUFFER, self.framebuffers[source]);
                glReadPixels(x, y, width, height, RGBA, UNSIGNED_BYTE, 0);
                glBindBuffer(PIXEL_PACK_BUFFER, 0);
            }
            15 => {
                self.bind_buffer(PIXEL_UNPACK_BUFFER, 4);
                glTexSubImage2D(TEXTURE_2D, 0, x, y, width, height, RGBA, UNSIGNED_BYTE, 0);
                glBindBuffer(PIXEL_UNPACK_BUFFER, 0);
            }
            16 => {
                let (bytes, length) = (self.bytes(BUFFER_BYTES), [100, 30_000, BUFFER_BYTES][self.random.usize(..3)]);
                self.bind_buffer(ARRAY_BUFFER, 3);
                if self.random.bool() {
                    return glBufferSubData(ARRAY_BUFFER, 0, length as isize, address(&bytes[..]));
                }
                let start =
                    glMapBufferRange(ARRAY_BUFFER, 0, length as isize, MAP_WRITE_BIT | MAP_INVALIDATE_RANGE_BIT);
                std::ptr::with_exposed_provenance_mut::<u8>(start).copy_from(bytes.as_ptr(), length);
                glUnmapBuffer(ARRAY_BUFFER);
            }
            17 => {
                self.bind_buffer(COPY_READ_BUFFER, 3);
                self.bind_buffer(COPY_WRITE_BUFFER, 3);
                glCopyBufferSubData(COPY_READ_BUFFER, COPY_WRITE_BUFFER, BUFFER_BYTES as isize / 2, 0, 512);
            }
            18 | 25 | 26 => {
                let fence = glFenceSync(SYNC_GPU_COMMANDS_COMPLETE, 0);
                assert_ne!(glClientWaitSync(fence, SYNC_FLUSH_COMMANDS_BIT, u64::MAX), WAIT_FAILED);
                glDeleteSync(fence);
                self.seen.push(("a map", std::slice::from_raw_parts(self.mapped, 512).into()));
                self.mapped.copy_from(self.bytes(256).as_ptr(), 256);
            }
            19 => {
                self.prepare_draw();
                glBindBuffer(ARRAY_BUFFER, self.buffers[3]);
                glVertexAttribPointer(0, 4, UNSIGNED_BYTE, 1, 0, 0);
                let buffer = self.bind_buffer(TRANSFORM_FEEDBACK_BUFFER, 3);
                glBindBufferRange(TRANSFORM_FEEDBACK_BUFFER, 0, buffer, BUFFER_BYTES as isize / 2, 512);
                glBeginTransformFeedback(TRIANGLES);
                (0..2).for_each(|half| _ = (glDrawArrays(TRIANGLES, 9 * half, 9), self.pause()));
                glEndTransformFeedback();
            }
            20 => {
                glBeginQuery(SAMPLES_PASSED, self.query);
                (0..2).for_each(|_| _ = (self.draw(), self.pause()));
                glEndQuery(SAMPLES_PASSED);
                self.pause();
                glBeginConditionalRender(self.query, QUERY_WAIT);
                (0..2).for_each(|_| _ = (self.draw(), self.pause()));
                glEndConditionalRender();
                let mut samples = 0u32;
                glGetQueryObjectuiv(self.query, QUERY_RESULT, address_mut(&mut samples));
                self.seen.push(("a query", samples.to_le_bytes().into()));
            }
            21 => {
                glUseProgram(self.programs[1]);
                glBindBufferBase(SHADER_STORAGE_BUFFER, 0, self.bind_buffer(SHADER_STORAGE_BUFFER, 4));
                glDispatchCompute(4, 1, 1);
                glMemoryBarrier(ALL_BARRIER_BITS);
            }
            22 => self.see_framebuffer(source),
            23 => self.see_buffer(source % 3),
            24 => self.make_map(),
            _ => glFlush(),
        }
    }
}

/// Binds all that a draw needs.
pub unsafe fn set_up_to_draw() {
    let [array] = generate(glGenVertexArrays);
    let [framebuffer] = generate(glGenFramebuffers);
    let [image] = generate(glGenRenderbuffers);
    glBindVertexArray(array);
    glBindFramebuffer(FRAMEBUFFER, framebuffer);
    glBindRenderbuffer(RENDERBUFFER, image);
    glRenderbufferStorage(RENDERBUFFER, RGBA8, SIDE, SIDE);
    glFramebufferRenderbuffer(FRAMEBUFFER, COLOR_ATTACHMENT0, RENDERBUFFER, image);
    glUseProgram(link(&[(VERTEX_SHADER, VERTEX), (FRAGMENT_SHADER, FRAGMENT)]));
}

/// Runs the program on the current context, and gives all that it has read.
pub unsafe fn run(seed: u64) -> Vec<(&'static str, Vec<u8>)> {
    let mut world = World::new(seed);
    for step in 0..STEPS {
        world.step();
        world.pause();
        let error = glGetError();
        assert!(matches!(error, NO_ERROR | CONTEXT_LOST), "seed {seed}: error {error:#x} at step {step}");
    }
    (0..TEXTURES).for_each(|index| world.see_framebuffer(index));
    (0..3).for_each(|index| world.see_buffer(index));
    world.resolve(0);
    world.see_framebuffer(0);
    world.seen
}
