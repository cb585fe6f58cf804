//! Programs that draw to a GBM surface, as one that drives a screen does.
//!
//! libgbm and its surfaces are the real ones, on its software device. That has no buffers without a GPU, so the test's
//! own stand in for those.

use crate::dma_bufs::{code, memory_file, texel};
use mgpipe_posix::Library;
use mgpipe_scenarios::{
    kit::*,
    rig::{self, Api},
};
use std::{
    fs::File,
    os::{
        fd::{BorrowedFd, IntoRawFd},
        unix::fs::FileExt,
    },
    ptr::{null, null_mut},
    sync::atomic::{AtomicUsize, Ordering},
};

const SIZE: [u32; 2] = [37, 21];
/// In words from the start of a `gbm_device`, where gbm_backend_abi.h has the functions of buffers.
const CREATE: usize = 7;
const DESTROY: usize = 19;

static LIVE: AtomicUsize = AtomicUsize::new(0);

mgpipe_posix::library_functions! {
    struct Gbm {
        create_device = c"gbm_create_device": fn(i32) -> *mut usize;
        create_surface = c"gbm_surface_create": fn(*mut usize, u32, u32, i32, u32) -> usize;
        lock_front = c"gbm_surface_lock_front_buffer": fn(usize) -> *mut Bo;
        release = c"gbm_surface_release_buffer": fn(usize, *mut Bo);
        has_free_buffers = c"gbm_surface_has_free_buffers": fn(usize) -> i32;
        destroy_surface = c"gbm_surface_destroy": fn(usize);
    }
}

#[repr(C)]
struct Bo {
    device: usize,
    /// The rest of libgbm's own part.
    header: [usize; 5],
    file: File,
    stride: u32,
    is_imported: bool,
    map: Vec<u8>,
}

fn new_bo(device: usize, file: File, stride: u32, is_imported: bool) -> Box<Bo> {
    LIVE.fetch_add(1, Ordering::Relaxed);
    Box::new(Bo { device, header: [0; 5], file, stride, is_imported, map: Vec::new() })
}

extern "C" fn create(device: usize) -> Box<Bo> {
    new_bo(device, memory_file(&[]), 256, false)
}

/// The words are those of `gbm_import_fd_modifier_data`.
unsafe extern "C" fn import(device: usize, _kind: u32, words: &[u32; 16]) -> Box<Bo> {
    assert_eq!(words[..4], [SIZE[0], SIZE[1], code(b"XR24") as u32, 1]);
    new_bo(device, BorrowedFd::borrow_raw(words[4] as i32).try_clone_to_owned().unwrap().into(), words[8], true)
}

extern "C" fn map(bo: &mut Bo, _: u32, _: u32, _: u32, height: u32, _: u32, stride: &mut u32) -> *mut u8 {
    (*stride, bo.map) = (bo.stride, vec![0; (bo.stride * height) as usize]);
    bo.map.as_mut_ptr()
}

extern "C" fn unmap(bo: &mut Bo) {
    bo.file.write_all_at(&bo.map, 0).unwrap();
}

extern "C" fn destroy(_: Box<Bo>) {
    LIVE.fetch_sub(1, Ordering::Relaxed);
}

unsafe fn show_frames(are_imported: bool) {
    std::env::set_var("GBM_ALWAYS_SOFTWARE", "1");
    let gbm = Gbm::load(&[Library::load("libgbm.so.1").unwrap()]).unwrap();
    let device = (gbm.create_device)(File::open("/dev/null").unwrap().into_raw_fd());
    assert!(!device.is_null(), "libgbm has no software device");
    device.add(CREATE).cast::<[*const (); 4]>().write([create as _, import as _, map as _, unmap as _]);
    device.add(DESTROY).cast::<*const ()>().write(destroy as _);

    let (display, mut config) = (egl::GetPlatformDisplay(egl::PLATFORM_GBM_KHR, device.cast(), null()), null_mut());
    assert!(egl::Initialize(display, null_mut(), null_mut()) != 0);
    egl::ChooseConfig(display, [egl::RED_SIZE, 8, egl::NONE].as_ptr(), &mut config, 1, &mut 0);
    let mut format = 0;
    egl::GetConfigAttrib(display, config, egl::NATIVE_VISUAL_ID, &mut format);
    let native = (gbm.create_surface)(device, SIZE[0], SIZE[1], format, 0);
    let surface = egl::CreateWindowSurface(display, config, native, null());
    assert!(egl::MakeCurrent(display, surface, surface, rig::context(display, config, Api::Es3, null_mut())) != 0);
    assert!((gbm.lock_front)(native).is_null(), "there is a frame before any swap");

    // Each frame stays on the screen while the next is drawn. Blue comes first in memory.
    let mut shown: Option<(*mut Bo, Color)> = None;
    for (color, stored) in [(RED, BLUE), (GREEN, GREEN), (BLUE, RED)].repeat(3) {
        clear(WHITE);
        gl::Enable(gl::SCISSOR_TEST);
        gl::Scissor(0, SIZE[1] as i32 - 1, 1, 1);
        clear(color);
        gl::Disable(gl::SCISSOR_TEST);
        swap();
        let bo = (gbm.lock_front)(native);
        assert_eq!(((*bo).is_imported, texel(&(*bo).file, (*bo).stride as usize)), (are_imported, WHITE));
        for (bo, stored) in shown.into_iter().chain([(bo, stored)]) {
            assert_eq!(texel(&(*bo).file, 0), stored);
        }
        shown.replace((bo, stored)).inspect(|&(earlier, _)| (gbm.release)(native, earlier));
    }
    assert_eq!((LIVE.load(Ordering::Relaxed), (gbm.has_free_buffers)(native)), (2, 1));

    assert!(egl::ReleaseThread() != 0 && egl::Terminate(display) != 0);
    assert_eq!(LIVE.load(Ordering::Relaxed), 1, "only the buffer on the screen outlasts EGL's surface");
    (gbm.destroy_surface)(native);
    assert_eq!(LIVE.load(Ordering::Relaxed), 0);
}

pub unsafe fn frames_are_copied_to_buffers() {
    show_frames(false);
}

pub unsafe fn frames_are_dma_bufs() {
    show_frames(true);
}
