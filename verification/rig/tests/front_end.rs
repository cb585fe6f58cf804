//! What the front end does that no program can see from outside, over a server on another thread.

// The tests are GL programs, whose contract is the specification.
#![allow(unsafe_op_in_unsafe_fn, clippy::undocumented_unsafe_blocks)]

use mgpipe_backend::{Backend, Disabled};
use mgpipe_core::{Format, capabilities::Features};
use mgpipe_gl::{Api, Device, Drawable, GlContext, GlthreadPolicy, Request, Settings, Visual, c::*};
use mgpipe_pipe::link::Options;
use mgpipe_posix::{Memfd, Posix};
use mgpipe_receiver::Opened;
use mgpipe_registry::enums::*;
use mgpipe_server::Server;
use mgpipe_shell::link::Route;
use std::{
    alloc::{GlobalAlloc, Layout, System},
    cell::Cell,
    sync::Arc,
};

thread_local!(static ALLOCATIONS: Cell<u64> = const { Cell::new(0) });

struct Counting;

unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        System.alloc(layout)
    }

    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        System.dealloc(memory, layout);
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

/// Makes a context current, on a device that is said to have `more` features.
fn start(backend: fn() -> Box<dyn Backend>, more: Features, glthread: GlthreadPolicy) {
    let open = move |_: &mgpipe_transport::Request| {
        Ok(Opened { server: Server::new(backend(), Default::default()), backend: "test".into(), gpus: Vec::new() })
    };
    let os = Arc::new(Posix::new(Memfd));
    let mut link = mgpipe_shell::link::connect(os, Route::Inproc(Box::new(open)), &Options::default()).unwrap();
    link.device.capabilities.features |= more;
    let device = Device::new(link, Settings { glthread, ..Settings::default() }, None);
    let context = GlContext::new(&device, Request::new(Api::Es, (3, 0)), None).unwrap();
    let color = Format::Rgba8Unorm;
    let visual = Visual { color, has_alpha: true, depth_bits: 0, stencil_bits: 0, samples: 1, double_buffered: false };
    let window = Drawable::new(&device, visual, [16, 16]);
    mgpipe_gl::make_current(&context, window.as_ref(), window.as_ref()).unwrap();
}

fn address<T: ?Sized>(value: &T) -> usize {
    std::ptr::from_ref(value).expose_provenance()
}

unsafe fn program() -> u32 {
    let program = glCreateProgram();
    for (stage, source) in [
        (VERTEX_SHADER, c"attribute vec4 at; uniform vec4 by; void main() { gl_Position = at + by; }"),
        (FRAGMENT_SHADER, c"uniform sampler2D image; void main() { gl_FragColor = texture2D(image, vec2(0)); }"),
    ] {
        let shader = glCreateShader(stage);
        glShaderSource(shader, 1, address(&address(source)), 0);
        glCompileShader(shader);
        glAttachShader(program, shader);
    }
    glLinkProgram(program);
    program
}

unsafe fn map_whole(bytes: usize) -> &'static mut [u8] {
    let start = glMapBufferRange(ARRAY_BUFFER, 0, bytes as isize, MAP_WRITE_BIT | MAP_INVALIDATE_BUFFER_BIT);
    std::slice::from_raw_parts_mut(std::ptr::with_exposed_provenance_mut(start), bytes)
}

unsafe fn frame(programs: [u32; 2], fences: &mut [usize; 2], number: usize) {
    let fence = &mut fences[number % 2];
    if *fence != 0 {
        assert_ne!(glClientWaitSync(*fence, 0, u64::MAX), WAIT_FAILED);
        glDeleteSync(*fence);
    }
    glClear(COLOR_BUFFER_BIT);
    glBindBuffer(ARRAY_BUFFER, 1);
    map_whole(64 << 10).fill(0);
    glUnmapBuffer(ARRAY_BUFFER);
    glBindBuffer(ARRAY_BUFFER, 2);
    for draw in 0..200 {
        glUseProgram(programs[draw % 2]);
        glBindTexture(TEXTURE_2D, 1 + draw as u32 % 3);
        (if draw % 5 == 0 { glEnable } else { glDisable })(BLEND);
        glTexSubImage2D(TEXTURE_2D, 0, 0, 0, 1, 1, RGBA, UNSIGNED_BYTE, address(&[draw as u8; 4]));
        glBufferData(ARRAY_BUFFER, 48, address(&[0.0_f32; 12]), STREAM_DRAW);
        glUniform4f(0, draw as f32, number as f32, 0.0, 0.0);
        glDrawArrays(TRIANGLES, 0, 3);
    }
    *fence = glFenceSync(SYNC_GPU_COMMANDS_COMPLETE, 0);
    glFlush();
}

#[test]
fn a_steady_frame_allocates_nothing_on_the_programs_thread() {
    for glthread in [GlthreadPolicy::Off, GlthreadPolicy::Always] {
        start(
            || Box::new(mgpipe_null::Null::new(mgpipe_null::capabilities(Features::all()))),
            Features::empty(),
            glthread,
        );
        unsafe {
            for name in 1..=3 {
                glBindTexture(TEXTURE_2D, name);
                glTexStorage2D(TEXTURE_2D, 1, RGBA8, 1, 1);
            }
            for name in 1..=2 {
                glBindBuffer(ARRAY_BUFFER, name);
                glBufferData(ARRAY_BUFFER, 64 << 10, 0, STREAM_DRAW);
            }
            glVertexAttribPointer(0, 4, FLOAT, 0, 0, 0);
            glEnableVertexAttribArray(0);
            let (programs, mut fences) = ([program(), program()], [0; 2]);
            (0..30).for_each(|number| frame(programs, &mut fences, number));
            let before = ALLOCATIONS.get();
            (30..60).for_each(|number| frame(programs, &mut fences, number));
            assert_eq!(
                (ALLOCATIONS.get() - before, glGetError()),
                (0, NO_ERROR),
                "with threaded dispatch {glthread:?}"
            );
        }
        mgpipe_gl::release_current();
    }
}

/// Only a discrete GPU asks for transfer buffers by itself.
#[test]
fn a_transfer_buffer_is_reused_only_after_its_copy() {
    const BYTES: usize = 1 << 20;
    start(|| mgpipe_rig::open("vulkan", &Disabled::default()), Features::QUICK_BUFFER_COPIES, GlthreadPolicy::Off);
    unsafe {
        let mut places = Vec::new();
        for name in 1..=80 {
            glBindBuffer(ARRAY_BUFFER, name);
            glBufferData(ARRAY_BUFFER, BYTES as isize, 0, STREAM_DRAW);
            let map = map_whole(BYTES);
            map.fill(name as u8);
            places.push(address(map));
            glUnmapBuffer(ARRAY_BUFFER);
            if name == 70 {
                glFinish();
            }
        }
        // Staging memory, which takes over once the 64 transfer buffers are out, would have come round sooner.
        assert!(places[70..].iter().all(|place| places[..64].contains(place)));
        assert_eq!(places[..64].iter().collect::<std::collections::HashSet<_>>().len(), 64);
        for name in 1..=80 {
            glBindBuffer(ARRAY_BUFFER, name);
            let start = glMapBufferRange(ARRAY_BUFFER, 0, BYTES as isize, MAP_READ_BIT);
            let bytes = std::slice::from_raw_parts(std::ptr::with_exposed_provenance::<u8>(start), BYTES);
            assert!(bytes == vec![name as u8; BYTES], "buffer {name} has other bytes");
        }
    }
    mgpipe_gl::release_current();
}
