//! Programs that import and export dma-bufs and sync files. Memory files and event descriptors stand for those.

use mgpipe_core::resource::LINEAR_MODIFIER;
use mgpipe_profiles::TILED_MODIFIER;
use mgpipe_scenarios::{
    kit::*,
    rig::{Api, Rig},
};
use std::{
    ffi::{CStr, c_void},
    fs::File,
    io::Write,
    os::{
        fd::{AsFd, AsRawFd, FromRawFd, IntoRawFd},
        unix::fs::FileExt,
    },
    ptr::{null, null_mut},
    thread,
    time::Duration,
};

/// Every picture is a square of this side, which suits lavapipe's rows.
const WIDTH: usize = SIDE as usize;
const WHOLE: [i32; 4] = [0, 0, SIDE, SIDE];
const EGL_EXTENSIONS: [&str; 4] = [
    "EGL_ANDROID_native_fence_sync",
    "EGL_EXT_image_dma_buf_import",
    "EGL_EXT_image_dma_buf_import_modifiers",
    "EGL_MESA_image_dma_buf_export",
];

pub fn code(letters: &[u8; 4]) -> i32 {
    i32::from_le_bytes(*letters)
}

pub fn memory_file(bytes: &[u8]) -> File {
    let mut file = unsafe { File::from_raw_fd(libc::memfd_create(c"test".as_ptr(), libc::MFD_CLOEXEC)) };
    file.write_all(bytes).map(|()| file).unwrap()
}

pub fn texel(file: &File, offset: usize) -> Color {
    let mut texel = NOTHING;
    file.read_exact_at(&mut texel, offset as u64).map(|()| texel).unwrap()
}

pub fn event() -> File {
    unsafe { File::from_raw_fd(libc::eventfd(0, libc::EFD_CLOEXEC)) }
}

/// Plays another process, which fills `memory` with green and signals `event`, once the caller has had time not to wait.
pub fn fill_later(memory: &File, event: &File) -> thread::JoinHandle<()> {
    let (memory, mut event) = (memory.try_clone().unwrap(), event.try_clone().unwrap());
    thread::spawn(move || {
        thread::sleep(Duration::from_millis(300));
        memory.write_all_at(&GREEN.repeat(WIDTH * WIDTH), 0).unwrap();
        event.write_all(&1u64.to_ne_bytes()).unwrap();
    })
}

/// The attributes of an image whose planes have these offsets and strides in one file.
fn attributes(file: &File, format: &[u8; 4], planes: &[[usize; 2]]) -> Vec<i32> {
    let mut list = vec![egl::WIDTH, SIDE, egl::HEIGHT, SIDE, egl::LINUX_DRM_FOURCC_EXT, code(format)];
    for (&[offset, stride], first) in planes.iter().zip((egl::DMA_BUF_PLANE0_FD_EXT..).step_by(3)) {
        list.extend([first, file.as_raw_fd(), first + 1, offset as i32, first + 2, stride as i32]);
    }
    list
}

fn modifier(number: u64) -> [i32; 4] {
    [egl::DMA_BUF_PLANE0_MODIFIER_LO_EXT, number as i32, egl::DMA_BUF_PLANE0_MODIFIER_HI_EXT, (number >> 32) as i32]
}

unsafe fn import(lists: &[&[i32]]) -> Result<*mut c_void, i32> {
    let list = [&lists.concat()[..], &[egl::NONE]].concat();
    let image =
        egl::CreateImageKHR(egl::GetCurrentDisplay(), null_mut(), egl::LINUX_DMA_BUF_EXT, null_mut(), list.as_ptr());
    if image.is_null() { Err(egl::GetError()) } else { Ok(image) }
}

/// Gives a new texture the image, and makes a program that draws it current.
unsafe fn sample(target: u32, image: *mut c_void) -> u32 {
    let texture = generate(gl::GenTextures);
    gl::BindTexture(target, texture);
    gl::EGLImageTargetTexture2DOES(target, image);
    gl::TexParameteri(target, gl::TEXTURE_MIN_FILTER, gl::NEAREST as i32);
    gl::TexParameteri(target, gl::TEXTURE_MAG_FILTER, gl::NEAREST as i32);
    let kind = if target == gl::TEXTURE_2D { "sampler2D" } else { "samplerExternalOES" };
    program(
        "attribute vec4 position; varying vec2 at; void main() { gl_Position = position; at = position.xy * 0.5 + 0.5; }",
        &format!(
            "#extension GL_OES_EGL_image_external : require
            uniform lowp {kind} picture; varying highp vec2 at; void main() {{ gl_FragColor = texture2D(picture, at); }}"
        ),
    );
    texture
}

/// A red dma-buf, which a draw then samples.
pub unsafe fn sample_red_dma_buf() -> File {
    let file = memory_file(&RED.repeat(WIDTH * WIDTH));
    sample(gl::TEXTURE_2D, import(&[&attributes(&file, b"AB24", &[[0, 4 * WIDTH]])]).unwrap());
    draw_everywhere();
    expect_everywhere(RED);
    file
}

pub unsafe fn draw_to(texture: u32) {
    gl::BindFramebuffer(gl::FRAMEBUFFER, generate(gl::GenFramebuffers));
    gl::FramebufferTexture2D(gl::FRAMEBUFFER, gl::COLOR_ATTACHMENT0, gl::TEXTURE_2D, texture, 0);
}

unsafe fn offered() -> Vec<&'static str> {
    let listed = CStr::from_ptr(egl::QueryString(egl::GetCurrentDisplay(), egl::EXTENSIONS)).to_str().unwrap();
    EGL_EXTENSIONS.into_iter().filter(|name| listed.split(' ').any(|it| it == *name)).collect()
}

pub unsafe fn imports_are_sampled_and_drawn_to() {
    const OFFSET: usize = 4096;
    let rig = Rig::new(Api::Es3);
    assert_eq!(offered(), EGL_EXTENSIONS);
    for (format, target, seen, red) in [
        (b"AB24", gl::TEXTURE_2D, [10, 20, 30, 40], RED),
        (b"AR24", gl::TEXTURE_2D, [30, 20, 10, 40], BLUE),
        (b"XR24", gl::TEXTURE_EXTERNAL_OES, [30, 20, 10, 255], BLUE),
    ] {
        let file = memory_file(&[vec![0; OFFSET], [10, 20, 30, 40].repeat(WIDTH * WIDTH)].concat());
        let image = import(&[&attributes(&file, format, &[[OFFSET, 4 * WIDTH]]), &modifier(LINEAR_MODIFIER)]).unwrap();
        let [drawn_to, _] = [gl::TEXTURE_2D, target].map(|target| sample(target, image));
        egl::DestroyImageKHR(rig.display, image);
        draw_everywhere();
        expect_everywhere(seen);
        file.write_all_at(&GREEN.repeat(WIDTH), OFFSET as u64).unwrap();
        draw_everywhere();
        expect_pattern(WHOLE, |_, y| if y == 0 { GREEN } else { seen });

        // A flush is all that a program does before it tells another to read.
        draw_to(drawn_to);
        clear(RED);
        gl::Flush();
        assert_eq!(texel(&file, OFFSET + 4 * (WIDTH * WIDTH - 1))[..3], red[..3]);
        gl::TexSubImage2D(
            gl::TEXTURE_2D,
            0,
            0,
            0,
            1,
            1,
            if seen[3] == 255 { gl::RGB } else { gl::RGBA },
            gl::UNSIGNED_BYTE,
            [1u8, 2, 3, 4].as_ptr().cast(),
        );
        assert_eq!(read_rectangle([0, 0, 1, 1])[0][..3], [1, 2, 3]);
        gl::BindFramebuffer(gl::FRAMEBUFFER, 0);
        expect_error(gl::NO_ERROR);
    }
}

/// A frame of one colour: its bytes, and its planes.
fn frame(format: &[u8; 4], [y, cb, cr]: [u8; 3]) -> (Vec<u8>, Vec<[usize; 2]>) {
    let planes: &[(&[u8], usize, usize)] = match format {
        b"NV12" => &[(&[y], 1, 1), (&[cb, cr], 1, 2)],
        b"NV21" => &[(&[y], 1, 1), (&[cr, cb], 1, 2)],
        b"YV12" => &[(&[y], 1, 1), (&[cr], 1, 2), (&[cb], 1, 2)],
        b"P010" => &[(&[0, y], 2, 1), (&[0, cb, 0, cr], 2, 2)],
        b"YUYV" => &[(&[y, cb, y, cr], 2, 1)],
        _ => &[(&[cb, y, cr, y], 2, 1)],
    };
    let (mut bytes, mut layout) = (Vec::new(), Vec::new());
    for &(pattern, bytes_per_pixel, rows_per_row) in planes {
        layout.push([bytes.len(), bytes_per_pixel * WIDTH]);
        bytes.extend(pattern.iter().cycle().take(bytes_per_pixel * WIDTH * WIDTH / rows_per_row));
    }
    (bytes, layout)
}

#[track_caller]
unsafe fn expect_video(y: i32, wanted: Color) {
    draw_everywhere();
    let found = read_rectangle([SIDE / 2, y, 1, 1])[0];
    assert!(found.iter().zip(wanted).all(|(found, wanted)| found.abs_diff(wanted) <= 2), "{found:?}, not {wanted:?}");
}

pub unsafe fn video_is_converted() {
    const ORANGE: Color = [200, 100, 50, 255];
    // Orange and blue by BT.601 in the narrow range, and orange by BT.709 in the full range.
    let (orange, blue, full_orange) = ([123, 91, 175], [41, 240, 110], [118, 92, 180]);
    let rig = Rig::new(Api::Es3);
    let (mut formats, mut count) = ([0; 64], 0);
    egl::QueryDmaBufFormatsEXT(rig.display, 64, formats.as_mut_ptr(), &mut count);
    for format in [b"NV12", b"NV21", b"YV12", b"P010", b"YUYV", b"UYVY"] {
        assert!(formats[..count as usize].contains(&code(format)));
        let (mut modifier, mut is_external_only) = (1, 0);
        egl::QueryDmaBufModifiersEXT(rig.display, code(format), 1, &mut modifier, &mut is_external_only, &mut 0);
        assert_eq!((modifier, is_external_only), (LINEAR_MODIFIER, 1));

        let (bytes, planes) = frame(format, orange);
        let file = memory_file(&bytes);
        let image = import(&[&attributes(&file, format, &planes)]).unwrap();
        gl::EGLImageTargetTexture2DOES(gl::TEXTURE_2D, image);
        expect_error(gl::INVALID_OPERATION);
        sample(gl::TEXTURE_EXTERNAL_OES, image);
        expect_video(5, ORANGE);

        // A decoder reuses its buffers. This changes the first eight rows of each plane.
        let next = frame(format, blue).0;
        planes
            .iter()
            .for_each(|&[offset, stride]| file.write_all_at(&next[offset..][..8 * stride], offset as u64).unwrap());
        gl::Flush();
        expect_video(5, BLUE);
        expect_video(SIDE - 1, ORANGE);

        file.write_all_at(&frame(format, full_orange).0, 0).unwrap();
        let hints =
            [egl::YUV_COLOR_SPACE_HINT_EXT, egl::ITU_REC709_EXT, egl::SAMPLE_RANGE_HINT_EXT, egl::YUV_FULL_RANGE_EXT];
        sample(gl::TEXTURE_EXTERNAL_OES, import(&[&attributes(&file, format, &planes), &hints]).unwrap());
        expect_video(5, ORANGE);
    }
    expect_error(gl::NO_ERROR);
}

pub unsafe fn bad_imports_get_their_errors() {
    let _rig = Rig::new(Api::Es3);
    let (file, row) = (memory_file(&vec![0; 8 * WIDTH * WIDTH]), 4 * WIDTH);
    let plain = attributes(&file, b"AB24", &[[0, row]]);
    for (lists, error) in [
        (&[&plain[2..]][..], egl::BAD_PARAMETER),
        (&[&plain, &[egl::DMA_BUF_PLANE0_FD_EXT, 9999]], egl::BAD_PARAMETER),
        (&[&plain, &modifier(0)[..2]], egl::BAD_PARAMETER),
        (&[&attributes(&file, b"NV12", &[[0, WIDTH]])], egl::BAD_PARAMETER),
        (&[&attributes(&file, b"none", &[[0, row]])], egl::BAD_MATCH),
        (&[&plain, &modifier(7 << 56 | 1)], egl::BAD_MATCH),
        (&[&attributes(&file, b"AB24", &[[0, row]; 2])], egl::BAD_ATTRIBUTE),
        (&[&plain, &[egl::SAMPLE_RANGE_HINT_EXT, 1]], egl::BAD_ATTRIBUTE),
        (&[&attributes(&file, b"AB24", &[[0, row - 4]])], egl::BAD_ACCESS),
        (&[&attributes(&file, b"AB24", &[[row * WIDTH + 4, row]])], egl::BAD_ACCESS),
        // Only the server knows that this modifier has two planes, and only the device that these rows are too long.
        (&[&plain, &modifier(TILED_MODIFIER)], egl::BAD_ACCESS),
        (&[&attributes(&file, b"AB24", &[[0, 2 * row]])], egl::BAD_ACCESS),
    ] {
        assert_eq!(import(lists), Err(error), "{lists:x?}");
    }
    sample_red_dma_buf();
    expect_error(gl::NO_ERROR);
}

pub unsafe fn a_texture_moves_to_a_dma_buf() {
    let rig = Rig::new(Api::Es3);
    let texture = texture_2d(SIDE, SIDE, &[RED; WIDTH * WIDTH]);
    let image =
        egl::CreateImageKHR(rig.display, rig.context, egl::GL_TEXTURE_2D, offset(texture as usize).cast_mut(), null());
    sample(gl::TEXTURE_2D, image);
    draw_everywhere();
    let (mut format, mut planes, mut number, [mut descriptor, mut stride, mut start]) = (0, 0, 1, [-1; 3]);
    assert!(egl::ExportDMABUFImageQueryMESA(rig.display, image, &mut format, &mut planes, &mut number) != 0);
    assert_eq!((format, planes, number), (code(b"AB24"), 1, LINEAR_MODIFIER));
    assert!(egl::ExportDMABUFImageMESA(rig.display, image, &mut descriptor, &mut stride, &mut start) != 0);
    let (file, last) = (File::from_raw_fd(descriptor), (start + (SIDE - 1) * stride) as usize);
    assert_eq!(texel(&file, last), RED);

    file.write_all_at(&BLUE, start as u64).unwrap();
    draw_everywhere();
    expect_pattern(WHOLE, |x, y| if (x, y) == (0, 0) { BLUE } else { RED });
    draw_to(texture);
    clear(GREEN);
    gl::Flush();
    assert_eq!(texel(&file, last), GREEN);
    expect_error(gl::NO_ERROR);
}

pub unsafe fn sync_files_order_the_work() {
    let (rig, fence) = (Rig::new(Api::Es3), event());
    let (memory, display) = (sample_red_dma_buf(), rig.display);
    let attribute = |sync, name| {
        let mut value = 0;
        egl::GetSyncAttribKHR(display, sync, name, &mut value);
        value
    };
    let list = [egl::SYNC_NATIVE_FENCE_FD_ANDROID, fence.try_clone().unwrap().into_raw_fd(), egl::NONE];
    let theirs = egl::CreateSyncKHR(display, egl::SYNC_NATIVE_FENCE_ANDROID, list.as_ptr());
    assert_eq!(attribute(theirs, egl::SYNC_CONDITION), egl::SYNC_NATIVE_FENCE_SIGNALED_ANDROID);
    assert_eq!(egl::ClientWaitSyncKHR(display, theirs, 0, 1000), egl::TIMEOUT_EXPIRED);
    let writer = fill_later(&memory, &fence);
    assert!(egl::WaitSyncKHR(display, theirs, 0) != 0);
    draw_everywhere();
    expect_everywhere(GREEN);
    writer.join().unwrap();
    assert_eq!(attribute(theirs, egl::SYNC_STATUS), egl::SIGNALED);

    draw_to(integer(gl::TEXTURE_BINDING_2D) as u32);
    clear(BLUE);
    let ours = egl::CreateSyncKHR(display, egl::SYNC_NATIVE_FENCE_ANDROID, null());
    assert_eq!(attribute(ours, egl::SYNC_TYPE), egl::SYNC_NATIVE_FENCE_ANDROID);
    let file = File::from_raw_fd(egl::DupNativeFenceFDANDROID(display, ours));
    assert!(mgpipe_posix::is_readable(file.as_fd(), Duration::MAX));
    assert_eq!(texel(&memory, 0), BLUE);
    let plain = egl::CreateSyncKHR(display, egl::SYNC_FENCE, null());
    assert_eq!((egl::DupNativeFenceFDANDROID(display, plain), egl::GetError()), (-1, egl::BAD_PARAMETER));
}

pub unsafe fn nothing_is_offered_that_the_device_lacks() {
    let rig = Rig::new(Api::Es3);
    assert_eq!(offered(), [""; 0]);
    assert!(!string(gl::EXTENSIONS).contains("GL_EXT_semaphore"));
    let file = memory_file(&RED.repeat(WIDTH * WIDTH));
    assert_eq!(import(&[&attributes(&file, b"AB24", &[[0, 4 * WIDTH]])]), Err(egl::BAD_PARAMETER));
    assert!(egl::CreateSyncKHR(rig.display, egl::SYNC_NATIVE_FENCE_ANDROID, null()).is_null());
}

pub unsafe fn nothing_is_offered_that_the_link_lacks() {
    nothing_is_offered_that_the_device_lacks();
    let _rig = Rig::new(Api::Es3);
    assert!(!string(gl::EXTENSIONS).contains("GL_EXT_memory_object"));
}
