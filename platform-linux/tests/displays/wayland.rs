//! The programs that run against the test's own compositor.

use crate::compositor::{Commit, Compositor, Offer};
use mgpipe_core::resource::{IMPLICIT_MODIFIER, LINEAR_MODIFIER};
use mgpipe_profiles::{GPU_NODES, TILED_MODIFIER};
use mgpipe_scenarios::{
    kit::*,
    rig::{self, Api},
};
use std::{
    ffi::c_void,
    os::fd::IntoRawFd,
    ptr::{null, null_mut},
};
use wayland_client::{
    Connection, Dispatch, EventQueue, Proxy, QueueHandle, delegate_noop,
    globals::{GlobalListContents, registry_queue_init},
    protocol::{wl_compositor::WlCompositor, wl_registry, wl_surface::WlSurface},
};
use wayland_sys::egl::{wayland_egl_handle, wl_egl_window};

const PLATFORM_WAYLAND: i32 = 0x31D8;
const PLATFORM_GBM: i32 = 0x31D7;
const PRESENT_OPAQUE: i32 = 0x31DF;
const BUFFER_AGE: i32 = 0x313D;

struct Events;

impl Dispatch<wl_registry::WlRegistry, GlobalListContents> for Events {
    fn event(
        _: &mut Self,
        _: &wl_registry::WlRegistry,
        _: wl_registry::Event,
        _: &GlobalListContents,
        _: &Connection,
        _: &QueueHandle<Self>,
    ) {
    }
}

delegate_noop!(Events: WlCompositor);
delegate_noop!(Events: ignore WlSurface);

struct Program {
    compositor: Compositor,
    connection: Connection,
    queue: EventQueue<Events>,
    surfaces: WlCompositor,
    display: *mut c_void,
    context: *mut c_void,
}

struct Window {
    number: u32,
    native: *mut wl_egl_window,
    surface: *mut c_void,
}

fn plain() -> Offer {
    Offer { surface_version: 5, ..Offer::default() }
}

fn with_dma_bufs(tranches: &[&[u64]]) -> Offer {
    let (major, minor) = GPU_NODES[1];
    let tranches = tranches.iter().map(|tranche| tranche.to_vec()).collect();
    Offer { dma_buf_version: 4, device: libc::makedev(major, minor), tranches, ..plain() }
}

/// Connects to a compositor whose main device is `node`, and makes a context current.
pub unsafe fn with_main_device(node: u64, then: impl FnOnce()) {
    let program = Program::start(Offer { device: node, ..with_dma_bufs(&[&[LINEAR_MODIFIER]]) });
    assert!(egl::MakeCurrent(program.display, null_mut(), null_mut(), program.context) != 0);
    then();
}

impl Program {
    unsafe fn start(offer: Offer) -> Self {
        let (compositor, socket) = Compositor::start(offer);
        let connection = Connection::from_socket(socket).unwrap();
        let (globals, queue) = registry_queue_init(&connection).unwrap();
        let surfaces = globals.bind(&queue.handle(), 1..=5, ()).unwrap();
        let display = egl::GetPlatformDisplay(PLATFORM_WAYLAND, connection.backend().display_ptr().cast(), null());
        assert!(egl::Initialize(display, null_mut(), null_mut()) != 0, "{:#x}", egl::GetError());
        Self {
            compositor,
            connection,
            queue,
            surfaces,
            display,
            context: rig::context(display, null_mut(), Api::Es3, null_mut()),
        }
    }

    /// A window that is current. Its config is the first that has this much alpha.
    unsafe fn window_with(&self, [width, height]: [i32; 2], alpha: i32, attributes: &[i32]) -> Window {
        let (mut config, surface) = (null_mut(), self.surfaces.create_surface(&self.queue.handle(), ()));
        egl::ChooseConfig(self.display, [egl::ALPHA_SIZE, alpha, egl::NONE].as_ptr(), &mut config, 1, &mut 0);
        let native = (wayland_egl_handle().wl_egl_window_create)(surface.id().as_ptr(), width, height);
        let attributes = [attributes, &[egl::NONE]].concat();
        let number = surface.id().protocol_id();
        let window = Window {
            number,
            native,
            surface: egl::CreateWindowSurface(self.display, config, native as usize, attributes.as_ptr()),
        };
        self.draw_in(&window);
        window
    }

    unsafe fn window(&self, size: [i32; 2]) -> Window {
        self.window_with(size, 0, &[])
    }

    unsafe fn draw_in(&self, window: &Window) {
        assert!(
            egl::MakeCurrent(self.display, window.surface, window.surface, self.context) != 0,
            "{:#x}",
            egl::GetError()
        );
    }

    unsafe fn query(&self, window: &Window, name: i32) -> i32 {
        let mut value = -1;
        egl::QuerySurface(self.display, window.surface, name, &mut value);
        value
    }

    fn latest(&self, window: &Window) -> Commit {
        self.compositor.with(|scene| scene.surfaces[&window.number].latest.clone())
    }

    /// Swaps a frame that is blue, but for a top left corner of `color`. The program makes no other call.
    unsafe fn show_corner(&self, window: &Window, color: Color) -> Commit {
        let height = self.query(window, egl::HEIGHT);
        clear(BLUE);
        gl::Enable(gl::SCISSOR_TEST);
        gl::Scissor(0, height - 2, 2, 2);
        clear(color);
        gl::Disable(gl::SCISSOR_TEST);
        swap();
        let commit @ Commit { size: [width, height], .. } = self.latest(window);
        assert_eq!(
            [commit.pixel(1, 1), commit.pixel(2, 1), commit.pixel(1, 2), commit.pixel(width - 1, height - 1)],
            [color, BLUE, BLUE, BLUE]
        );
        commit
    }

    /// Enough frames at each interval for every buffer to be used again. Gives the last.
    unsafe fn animate(&self, window: &Window) -> Commit {
        let frames = [0, 1]
            .into_iter()
            .flat_map(|interval| [RED, GREEN, WHITE].repeat(2).into_iter().map(move |it| (interval, it)));
        let show = |(interval, color)| {
            egl::SwapInterval(self.display, interval);
            self.show_corner(window, color)
        };
        frames.map(show).collect::<Vec<_>>().remove(11)
    }

    fn live_buffers(&self) -> usize {
        self.connection.flush().unwrap();
        self.compositor.with(|scene| scene.live_buffers)
    }
}

impl Window {
    unsafe fn resize(&self, [width, height]: [i32; 2], [x, y]: [i32; 2]) {
        (wayland_egl_handle().wl_egl_window_resize)(self.native, width, height, x, y);
    }
}

pub unsafe fn each_swap_commits_its_frame() {
    let program = Program::start(plain());
    let window = program.window([37, 21]);
    assert_eq!(program.animate(&window).size, [37, 21]);
    assert_eq!(program.live_buffers(), 2);
}

pub unsafe fn a_config_with_alpha_is_translucent() {
    const HALF_RED: Color = [128, 0, 0, 128];
    let program = Program::start(plain());
    for (alpha, attributes, is_translucent) in [(0, &[][..], false), (8, &[], true), (8, &[PRESENT_OPAQUE, 1], false)] {
        let window = program.window_with([8, 8], alpha, attributes);
        assert_eq!(
            program.show_corner(&window, if is_translucent { HALF_RED } else { RED }).is_translucent,
            is_translucent
        );
    }
}

pub unsafe fn a_resize_holds_from_the_next_frame_that_is_begun() {
    for surface_version in [4, 5] {
        let program = Program::start(Offer { surface_version, ..plain() });
        let window = program.window([16, 16]);
        program.show_corner(&window, RED);
        assert_eq!(program.query(&window, BUFFER_AGE), 1);

        // Nothing but the resize itself tells the driver.
        window.resize([40, 30], [-24, 3]);
        clear(GREEN);
        swap();
        let commit = program.latest(&window);
        assert_eq!((commit.size, commit.offset, commit.pixel(39, 0)), ([40, 30], [-24, 3], GREEN));

        clear(WHITE);
        window.resize([10, 50], [1, 2]);
        swap();
        let (commit, mut attached) = (program.latest(&window), [0; 2]);
        (wayland_egl_handle().wl_egl_window_get_attached_size)(
            window.native,
            &raw mut attached[0],
            &raw mut attached[1],
        );
        assert_eq!((commit.size, attached, commit.offset), ([40, 30], [40, 30], [0, 0]));
        assert_eq!(program.query(&window, BUFFER_AGE), 0);
        let commit = program.show_corner(&window, RED);
        assert_eq!((commit.size, commit.offset, program.live_buffers()), ([10, 50], [1, 2], 1));
    }
}

pub unsafe fn damage_reaches_the_compositor() {
    let program = Program::start(plain());
    let window = program.window([20, 10]);
    let swap_with_damage: extern "C" fn(*mut c_void, *mut c_void, &[i32; 8], i32) -> u32 =
        std::mem::transmute(egl::GetProcAddress(c"eglSwapBuffersWithDamageEXT".as_ptr()));
    // A first frame has nothing to differ from.
    for wanted in [&[][..], &[[1, 4, 3, 4], [18, 9, 2, 1]]] {
        assert!(swap_with_damage(program.display, window.surface, &[1, 2, 3, 4, 18, 0, 5, 1], 2) != 0);
        assert_eq!(program.latest(&window).damage, wanted);
    }
}

pub unsafe fn a_hidden_window_holds_up_no_other() {
    let program = Program::start(plain());
    let (hidden, shown) = (program.window([8, 8]), program.window([9, 7]));
    program.connection.flush().unwrap();
    let hide = |is_hidden| {
        program.compositor.with(|scene| scene.surfaces.get_mut(&hidden.number).unwrap().is_hidden = is_hidden)
    };
    let awaited = || program.compositor.with(|scene| scene.surfaces[&hidden.number].callbacks.len());
    hide(true);
    for color in [RED, GREEN].repeat(4) {
        for window in [&hidden, &shown] {
            program.draw_in(window);
            program.show_corner(window, color);
        }
    }
    assert_eq!(awaited(), 1, "frame callbacks pile up");

    // Once it has been shown, it is paced by the compositor again.
    hide(false);
    hide(true);
    program.draw_in(&hidden);
    program.show_corner(&hidden, WHITE);
    assert_eq!(awaited(), 1);
}

pub unsafe fn a_dead_compositor_fails_swaps_and_nothing_else() {
    for interval in [0, 1] {
        let program = Program::start(plain());
        let window = program.window([8, 8]);
        egl::SwapInterval(program.display, interval);
        program.show_corner(&window, RED);
        program.compositor.kill();
        for _ in 0..2 {
            assert_eq!(
                (egl::SwapBuffers(program.display, window.surface), egl::GetError()),
                (0, egl::BAD_NATIVE_WINDOW)
            );
        }
        clear(GREEN);
        expect_pixel(4, 4, GREEN);
        assert!(egl::Terminate(program.display) != 0 && egl::ReleaseThread() != 0);
    }
}

pub unsafe fn a_window_and_its_display_may_go_before_its_surface() {
    let program = Program::start(plain());
    let (first, second) = (program.window([8, 8]), program.window([8, 8]));
    program.show_corner(&second, RED);
    (wayland_egl_handle().wl_egl_window_destroy)(second.native);
    assert_eq!((egl::SwapBuffers(program.display, second.surface), egl::GetError()), (0, egl::BAD_NATIVE_WINDOW));
    assert_eq!(program.live_buffers(), 0);

    program.draw_in(&first);
    program.show_corner(&first, GREEN);
    assert!(egl::Terminate(program.display) != 0);
    assert_eq!(program.live_buffers(), 0);
    drop(program);
    first.resize([9, 9], [0, 0]);
    assert!(egl::ReleaseThread() != 0);
}

pub unsafe fn the_default_display_is_the_named_compositor() {
    let (compositor, socket) = Compositor::start(plain());
    std::env::set_var("WAYLAND_DISPLAY", "the socket comes first");
    std::env::set_var("WAYLAND_SOCKET", socket.into_raw_fd().to_string());
    let display = egl::GetDisplay(null_mut());
    assert!(egl::Initialize(display, null_mut(), null_mut()) != 0);
    rig::config(display, egl::WINDOW_BIT | egl::PBUFFER_BIT);
    assert!(egl::Terminate(display) != 0);
    compositor.kill();
    assert_eq!((egl::Initialize(display, null_mut(), null_mut()), egl::GetError()), (0, egl::NOT_INITIALIZED));
    assert!(egl::GetPlatformDisplay(PLATFORM_GBM, null_mut(), null()).is_null());
}

pub unsafe fn dma_bufs_follow_the_feedback() {
    const UNKNOWN_MODIFIER: u64 = 7 << 56 | 1;
    let program = Program::start(with_dma_bufs(&[&[UNKNOWN_MODIFIER], &[LINEAR_MODIFIER, TILED_MODIFIER]]));
    let window = program.window_with([37, 21], 8, &[]);
    let commit = program.animate(&window);
    assert_eq!((commit.dma_buf, commit.is_translucent), (Some((TILED_MODIFIER, 2)), true));

    let another_gpu = Offer { device: libc::makedev(226, 129), ..with_dma_bufs(&[&[TILED_MODIFIER, LINEAR_MODIFIER]]) };
    for (offer, wanted) in [
        (with_dma_bufs(&[&[LINEAR_MODIFIER], &[TILED_MODIFIER]]), Some((LINEAR_MODIFIER, 1))),
        (with_dma_bufs(&[&[UNKNOWN_MODIFIER]]), None),
        (with_dma_bufs(&[&[IMPLICIT_MODIFIER]]), Some((IMPLICIT_MODIFIER, 1))),
        (Offer { fails_imports: true, ..with_dma_bufs(&[&[TILED_MODIFIER]]) }, None),
        (another_gpu, Some((LINEAR_MODIFIER, 1))),
    ] {
        program.compositor.with(|scene| {
            scene.offer = offer;
            scene.send_feedback();
        });
        assert_eq!((program.animate(&window).dma_buf, program.live_buffers()), (wanted, 2));
    }
    expect_error(gl::NO_ERROR);
}

pub unsafe fn dma_bufs_need_neither_feedback_nor_modifiers() {
    let program = Program::start(Offer { dma_buf_version: 3, ..with_dma_bufs(&[&[TILED_MODIFIER, LINEAR_MODIFIER]]) });
    for attributes in [&[][..], &[egl::GL_COLORSPACE, egl::GL_COLORSPACE_SRGB]] {
        let window = program.window_with([37, 21], 0, attributes);
        program.animate(&window);
        window.resize([70, 9], [0, 0]);
        let commit = program.animate(&window);
        assert_eq!((commit.size, commit.dma_buf), ([70, 9], Some((LINEAR_MODIFIER, 1))));
    }
}
