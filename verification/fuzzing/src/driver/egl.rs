//! Sequences of EGL calls, with any attribute lists.
//!
//! An input is 32-bit words: a function's [key], then its arguments. An object is given by its place among those made so
//! far, from 1, and a list by its words. The functions come from EGL's own table, so a new one needs no work here.

use super::screen::Shell;
use crate::choices::{Choices, Menu, key};
use mgpipe_egl::{
    abi::{In, Name, Out},
    entry,
};
use mgpipe_registry::egl::*;
use std::{
    any::Any,
    ffi::{c_char, c_void},
    mem::transmute_copy,
    sync::LazyLock,
};

/// A list ends here, if not before.
const LIST_WORDS: usize = 128;
/// More than there are configs.
const OUTPUT_WORDS: usize = 1024;

/// One input's run.
struct Program<'a> {
    choices: Choices<'a>,
    displays: [Name; 2],
    /// What calls have returned.
    objects: Vec<Name>,
    /// The memory of lists.
    lists: Vec<Box<dyn Any>>,
    output: Vec<usize>,
}

impl Program<'_> {
    fn word(&mut self) -> i32 {
        self.choices.number(4) as i32
    }

    /// The address of the next words, up to an `end` in the place of a name.
    fn list<T: 'static>(&mut self, end: i32, convert: fn(i32) -> T) -> *const T {
        let mut words = Vec::new();
        while let Some(name) = (!self.choices.is_spent() && words.len() < LIST_WORDS).then(|| self.word())
            && name != end
        {
            words.extend([name, self.word()]);
        }
        words.resize(LIST_WORDS + 1, end);
        let list: Vec<_> = words.into_iter().map(convert).collect();
        let address = list.as_ptr();
        self.lists.push(Box::new(list));
        address
    }

    fn config(&self, display: Name, place: usize) -> Name {
        let (mut configs, mut count) = ([Name::NULL; OUTPUT_WORDS], 0);
        // SAFETY: there is room for the results.
        unsafe {
            entry::eglGetConfigs(
                display,
                out(configs.as_mut_ptr()),
                place.min(OUTPUT_WORDS) as i32,
                out(&raw mut count),
            )
        };
        configs[..count as usize].last().copied().unwrap_or_default()
    }
}

/// # Safety
/// The pointer is null, or good for all that its function writes.
unsafe fn out<T>(pointer: *mut T) -> Out<T> {
    // SAFETY: an `Out` is a pointer.
    unsafe { transmute_copy(&pointer) }
}

/// # Safety
/// The pointer is null, or good for all that its function reads.
pub unsafe fn list<T>(pointer: *const T) -> In<T> {
    // SAFETY: an `In` is a pointer.
    unsafe { transmute_copy(&pointer) }
}

trait Argument {
    /// `display` is the call's first argument.
    fn choose(parameter: &str, program: &mut Program, display: &mut Name) -> Self;
}

macro_rules! arguments {
    ($($type:ty: |$parameter:pat_param, $program:ident, $display:pat_param| $choice:expr;)*) => {$(
        impl Argument for $type {
            fn choose($parameter: &str, $program: &mut Program, $display: &mut Name) -> Self {
                $choice
            }
        }
    )*};
}

arguments! {
    // A count is of boxes in a list.
    i32: |parameter, program, _| if parameter == "count" { program.word().min(LIST_WORDS as i32 / 4) } else { program.word() };
    u32: |_, program, _| program.word() as u32;
    // A program may wait for ever on a sync that only it could signal.
    u64: |parameter, program, _| program.word() as u64 & if parameter == "timeout" { 0xffff } else { u64::MAX };
    usize: |_, program, _| program.word() as usize;
    // SAFETY: the program keeps the list, which is terminated.
    In<i32>: |_, program, _| unsafe { list(program.list(NONE, |word| word)) };
    // SAFETY: as above.
    In<isize>: |_, program, _| unsafe { list(program.list(NONE, |word| word as isize)) };
    // SAFETY: as above.
    In<u8>: |_, program, _| unsafe { list(program.list(0, |word| word as u8)) };
    Name: |parameter, program, display| match (parameter, program.word() as usize) {
        ("display", place @ 0..2) => {
            *display = program.displays[place];
            *display
        }
        ("device", 0) => {
            let (mut device, mut count) = (Name::NULL, 0);
            // SAFETY: there is room for one device, and for the count.
            unsafe { mgpipe_egl::entry::eglQueryDevicesEXT(1, out((&raw mut device).cast()), out((&raw mut count).cast())) };
            device
        }
        ("config", place) => program.config(*display, place),
        (_, place) => program.objects.get(place.wrapping_sub(1)).copied().unwrap_or(Name(place)),
    };
}

impl<T> Argument for Out<T> {
    fn choose(_: &str, program: &mut Program, _: &mut Name) -> Self {
        // SAFETY: the program's memory for results is larger than any.
        unsafe { out(if program.word() == 1 { std::ptr::null_mut() } else { program.output.as_mut_ptr().cast() }) }
    }
}

macro_rules! callers {
    ($($name:ident($($parameter:ident: $type:ty),*) -> $result:ty = $body:path;)*) => {
        static FUNCTIONS: LazyLock<Menu<fn(&mut Program)>> = LazyLock::new(|| Menu::new([$(
            (stringify!($name), (|program| {
                let _display = &mut Name::default();
                $(let $parameter = <$type>::choose(stringify!($parameter), program, _display);)*
                // SAFETY: each `Argument` is good for its type.
                let result: $result = unsafe { entry::$name($($parameter),*) };
                let made = (&result as &dyn Any).downcast_ref::<Name>().filter(|_| stringify!($name).contains("Create"));
                program.objects.extend(made);
            }) as fn(&mut Program)),
        )*]));
    };
}

mgpipe_egl::for_each_entry_point!(callers);

/// No sequence of EGL calls panics, and each leaves one of EGL's errors.
pub fn run(input: &[u8]) {
    run_calls(input, |error| assert!((SUCCESS..=CONTEXT_LOST).contains(&error) || error == BAD_DEVICE_EXT));
}

fn run_calls(input: &[u8], mut check: impl FnMut(i32)) {
    mgpipe_egl::install(&Shell);
    // SAFETY: a null list is an empty one.
    let display = |platform| unsafe { entry::eglGetPlatformDisplay(platform, 0, list(std::ptr::null())) };
    let displays = [PLATFORM_X11_KHR, PLATFORM_SURFACELESS_MESA].map(display);
    let (objects, lists) = Default::default();
    let mut program = Program { choices: Choices(input), displays, objects, lists, output: vec![0; OUTPUT_WORDS] };
    while !program.choices.is_spent() {
        FUNCTIONS.choose(program.word() as u32)(&mut program);
        // SAFETY: it takes no arguments.
        check(unsafe { entry::eglGetError() });
    }
    // SAFETY: neither takes a pointer.
    unsafe { assert!(entry::eglReleaseThread() == 1 && displays.iter().all(|&it| entry::eglTerminate(it) == 1)) };
}

type Calls<'a> = &'a [(&'a str, &'a [i32])];

/// What programs do. Each starts on an initialised display, and none makes an error.
#[rustfmt::skip]
const PROGRAMS: &[Calls] = &[
    &[
        ("eglChooseConfig", &[0, RED_SIZE, 8, ALPHA_SIZE, 0, DEPTH_SIZE, 24, STENCIL_SIZE, 8, SAMPLES, 4, SAMPLE_BUFFERS, 1, NONE, 0, 8, 0]),
        ("eglChooseConfig", &[0, RENDERABLE_TYPE, OPENGL_ES3_BIT, SURFACE_TYPE, PBUFFER_BIT, COLOR_BUFFER_TYPE, RGB_BUFFER, LEVEL, 0, NONE, 1, 0, 0]),
        ("eglChooseConfig", &[0, CONFIG_ID, 2, CONFIG_CAVEAT, SLOW_CONFIG, TRANSPARENT_TYPE, TRANSPARENT_RGB, BIND_TO_TEXTURE_RGB, 1, NONE, 0, 1, 0]),
        ("eglChooseConfig", &[0, MATCH_NATIVE_PIXMAP, 3, COLOR_COMPONENT_TYPE_EXT, COLOR_COMPONENT_TYPE_FLOAT_EXT, NONE, 0, 1, 0]),
        ("eglGetConfigAttrib", &[0, 1, NATIVE_VISUAL_ID, 0]),
        ("eglQueryString", &[0, EXTENSIONS]),
    ],
    &[
        ("eglCreateContext", &[0, 1, 0, CONTEXT_MAJOR_VERSION, 3, CONTEXT_PRIORITY_LEVEL_IMG, CONTEXT_PRIORITY_LOW_IMG, NONE]),
        ("eglCreateWindowSurface", &[0, 1, 4, GL_COLORSPACE, GL_COLORSPACE_SRGB, RENDER_BUFFER, BACK_BUFFER, NONE]),
        ("eglMakeCurrent", &[0, 2, 2, 1]),
        ("eglSwapInterval", &[0, 0]),
        ("eglSurfaceAttrib", &[0, 2, SWAP_BEHAVIOR, BUFFER_PRESERVED]),
        ("eglSwapBuffers", &[0, 2]),
        ("eglQuerySurface", &[0, 2, BUFFER_AGE_EXT, 0]),
        ("eglSwapBuffersWithDamageKHR", &[0, 2, 1, 1, 2, 2, NONE, 1]),
        ("eglCopyBuffers", &[0, 2, 4]),
        ("eglDestroySurface", &[0, 2]),
    ],
    &[
        ("eglBindAPI", &[OPENGL_API]),
        ("eglCreateContext", &[0, 0, 0, CONTEXT_MAJOR_VERSION, 3, CONTEXT_MINOR_VERSION, 3, CONTEXT_OPENGL_PROFILE_MASK, 1, CONTEXT_OPENGL_DEBUG, 1, NONE]),
        ("eglCreateContext", &[0, 1, 0, CONTEXT_FLAGS_KHR, 4, CONTEXT_OPENGL_RESET_NOTIFICATION_STRATEGY, LOSE_CONTEXT_ON_RESET, NONE]),
        ("eglCreateContext", &[0, 1, 1, CONTEXT_OPENGL_NO_ERROR_KHR, 0, CONTEXT_OPENGL_ROBUST_ACCESS, 0, CONTEXT_OPENGL_FORWARD_COMPATIBLE, 0, NONE]),
        ("eglMakeCurrent", &[0, 0, 0, 1]),
        ("eglQueryContext", &[0, 1, CONTEXT_CLIENT_TYPE, 0]),
        ("eglCreateSync", &[0, SYNC_FENCE, NONE]),
        ("eglClientWaitSync", &[0, 4, 0, -1]),
        ("eglGetSyncAttrib", &[0, 4, SYNC_STATUS, 0]),
        ("eglDestroyContext", &[0, 1]),
    ],
    &[
        ("eglCreateContext", &[0, 1, 0, CONTEXT_MAJOR_VERSION, 2, NONE]),
        ("eglCreatePbufferSurface", &[0, 1, WIDTH, 8, HEIGHT, 4, LARGEST_PBUFFER, 1, TEXTURE_FORMAT, TEXTURE_RGBA, TEXTURE_TARGET, TEXTURE_2D, MIPMAP_TEXTURE, 1, NONE]),
        ("eglCreatePixmapSurface", &[0, 1, 3, VG_COLORSPACE, VG_COLORSPACE_SRGB, NONE]),
        ("eglMakeCurrent", &[0, 3, 2, 1]),
        ("eglBindTexImage", &[0, 2, BACK_BUFFER]),
        ("eglReleaseTexImage", &[0, 2, BACK_BUFFER]),
        ("eglWaitClient", &[]),
        ("eglWaitNative", &[CORE_NATIVE_ENGINE]),
        ("eglTerminate", &[0]),
    ],
];

pub fn seeds() -> Vec<Vec<u8>> {
    let transcribe = |calls: Calls| -> Vec<u8> {
        let calls = [("eglInitialize", &[0; 3][..])].into_iter().chain(calls.iter().copied());
        calls.flat_map(|(name, words)| [&[key(name) as i32], words].concat()).flat_map(i32::to_le_bytes).collect()
    };
    let mut seeds: Vec<_> = PROGRAMS.iter().copied().map(transcribe).collect();
    for (seed, calls) in seeds.iter().zip(PROGRAMS) {
        let mut names = ["eglInitialize"].into_iter().chain(calls.iter().map(|call| call.0));
        run_calls(seed, |error| {
            let name = names.next();
            assert_eq!(error, SUCCESS, "{name:?}");
        });
    }
    // It names a texture that nothing here can make.
    seeds.push(transcribe(&[
        PROGRAMS[1][0],
        ("eglCreateImage", &[0, 1, GL_TEXTURE_2D, 1, GL_TEXTURE_LEVEL, 0, IMAGE_PRESERVED, 1, NONE]),
    ]));
    seeds
}
