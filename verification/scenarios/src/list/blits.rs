//! The transfer rules, through desktop GL's `glBlitFramebuffer`. Each surface has values of its own in each aspect.

use crate::image_kit::*;
use crate::kit::*;

crate::scenarios! {
    Core: resolves_mirror_every_aspect, aspects_outside_the_mask_are_untouched, scaled_resolves_need_their_filters,
        forbidden_shapes_write_nothing, samples_are_replicated_and_copied, overhangs_and_scissors_clip,
        the_window_is_a_framebuffer_like_any, formats_are_converted, a_texture_is_copied_within_itself;
}

const EVERY_ASPECT: u32 = gl::COLOR_BUFFER_BIT | gl::DEPTH_BUFFER_BIT | gl::STENCIL_BUFFER_BIT;
/// An odd width leaves rows of stencil and of 16-bit depth unaligned.
const WHOLE: [i32; 4] = [0, 0, 29, 6];

/// A framebuffer whose lower left corner is marked, in each aspect, with values that `seed` chooses.
#[derive(Clone, Copy)]
struct Surface {
    name: u32,
    seed: u8,
}

impl Surface {
    unsafe fn new(seed: u8, samples: i32) -> Self {
        let buffers = [(gl::COLOR_ATTACHMENT0, gl::RGBA8), (gl::DEPTH_STENCIL_ATTACHMENT, gl::DEPTH24_STENCIL8)];
        Self::paint(framebuffer(&buffers, samples, [WHOLE[2], WHOLE[3]]), seed)
    }

    unsafe fn paint(name: u32, seed: u8) -> Self {
        let surface = Self { name, seed };
        gl::BindFramebuffer(gl::FRAMEBUFFER, name);
        gl::Enable(gl::SCISSOR_TEST);
        for [width, height] in [[SIDE, SIDE], [5, 2]] {
            let value = surface.value(width - 1, height - 1);
            gl::Scissor(0, 0, width, height);
            clear([value, 0, 255 - value, 255]);
            gl::ClearBufferfi(gl::DEPTH_STENCIL, 0, f32::from(value + 1) / 255.0, i32::from(value + 2));
        }
        gl::Disable(gl::SCISSOR_TEST);
        surface
    }

    fn value(self, x: i32, y: i32) -> u8 {
        self.seed * 40 + if x < 5 && y < 2 { 20 } else { 0 }
    }

    unsafe fn blit(self, from: [i32; 4], target: Self, to: [i32; 4], mask: u32, filter: u32) {
        gl::BindFramebuffer(gl::READ_FRAMEBUFFER, self.name);
        gl::BindFramebuffer(gl::DRAW_FRAMEBUFFER, target.name);
        gl::BlitFramebuffer(from[0], from[1], from[2], from[3], to[0], to[1], to[2], to[3], mask, filter);
    }

    /// Checks the aspects in `mask` against the value that each pixel should have.
    #[track_caller]
    unsafe fn expect(self, mask: u32, value: impl Fn(i32, i32) -> u8) {
        gl::BindFramebuffer(gl::FRAMEBUFFER, self.name);
        let values =
            |step| Vec::from_iter((0..WHOLE[2] * WHOLE[3]).map(|at| value(at % WHOLE[2], at / WHOLE[2]) + step));
        if mask & gl::COLOR_BUFFER_BIT != 0 {
            expect_pattern(WHOLE, |x, y| [value(x, y), 0, 255 - value(x, y), 255]);
        }
        if mask & gl::DEPTH_BUFFER_BIT != 0 {
            let depths = read_as::<f32>(WHOLE, gl::DEPTH_COMPONENT, gl::FLOAT);
            assert_eq!(Vec::from_iter(depths.iter().map(|depth| (depth * 255.0).round() as u8)), values(1));
        }
        if mask & gl::STENCIL_BUFFER_BIT != 0 {
            assert_eq!(read_as::<u8>(WHOLE, gl::STENCIL_INDEX, gl::UNSIGNED_BYTE), values(2));
        }
    }
}

unsafe fn resolves_mirror_every_aspect() {
    let source = Surface::new(1, 4);
    for to @ [left, bottom, ..] in [WHOLE, [29, 0, 0, 6], [0, 6, 29, 0], [29, 6, 0, 0]] {
        let target = Surface::new(2, 0);
        source.blit(WHOLE, target, to, EVERY_ASPECT, gl::NEAREST);
        target.expect(EVERY_ASPECT, |x, y| {
            source.value(if left > 0 { 28 - x } else { x }, if bottom > 0 { 5 - y } else { y })
        });
    }
    let [source, target] = [(1, 4), (2, 0)].map(|(seed, samples)| {
        Surface::paint(
            framebuffer(
                &[(gl::COLOR_ATTACHMENT0, gl::RGBA8), (gl::DEPTH_ATTACHMENT, gl::DEPTH_COMPONENT16)],
                samples,
                [29, 6],
            ),
            seed,
        )
    });
    source.blit(WHOLE, target, [29, 0, 0, 6], gl::DEPTH_BUFFER_BIT, gl::NEAREST);
    target.expect(gl::DEPTH_BUFFER_BIT, |x, y| source.value(28 - x, y));
}

unsafe fn aspects_outside_the_mask_are_untouched() {
    for samples in [0, 4] {
        for mask in [gl::COLOR_BUFFER_BIT, gl::DEPTH_BUFFER_BIT, gl::STENCIL_BUFFER_BIT] {
            let (source, target) = (Surface::new(1, samples), Surface::new(2, 0));
            source.blit(WHOLE, target, WHOLE, mask, gl::NEAREST);
            target.expect(mask, |x, y| source.value(x, y));
            target.expect(!mask, |x, y| target.value(x, y));
        }
    }
}

unsafe fn scaled_resolves_need_their_filters() {
    let (source, target) = (Surface::new(1, 4), Surface::new(2, 0));
    source.blit([0, 0, 2, 1], target, WHOLE, gl::COLOR_BUFFER_BIT, gl::LINEAR);
    expect_error(gl::INVALID_OPERATION);
    target.expect(EVERY_ASPECT, |x, y| target.value(x, y));
    source.blit([0, 0, 2, 1], target, WHOLE, gl::COLOR_BUFFER_BIT, gl::SCALED_RESOLVE_NICEST_EXT);
    target.expect(gl::COLOR_BUFFER_BIT, |_, _| source.value(0, 0));
}

unsafe fn forbidden_shapes_write_nothing() {
    let (multisampled, other, plain) = (Surface::new(1, 4), Surface::new(2, 4), Surface::new(3, 0));
    let (half, empty) = ([0, 0, 14, 3], [3, 3, 3, 3]);
    let cases = [
        (multisampled, half, plain, WHOLE, EVERY_ASPECT, gl::NEAREST),
        (multisampled, half, plain, WHOLE, EVERY_ASPECT, gl::SCALED_RESOLVE_FASTEST_EXT),
        (multisampled, empty, plain, WHOLE, gl::COLOR_BUFFER_BIT, gl::NEAREST),
        (multisampled, WHOLE, plain, empty, gl::COLOR_BUFFER_BIT, gl::SCALED_RESOLVE_FASTEST_EXT),
        (multisampled, half, other, WHOLE, gl::COLOR_BUFFER_BIT, gl::NEAREST),
        (plain, half, other, WHOLE, gl::COLOR_BUFFER_BIT, gl::NEAREST),
    ];
    gl::Scissor(0, 0, 0, 0);
    for switch in [gl::Enable, gl::Disable] {
        switch(gl::SCISSOR_TEST);
        for (source, from, target, to, mask, filter) in cases {
            source.blit(from, target, to, mask, filter);
            expect_error(gl::INVALID_OPERATION);
        }
    }
    plain.expect(EVERY_ASPECT, |x, y| plain.value(x, y));
    other.blit(WHOLE, plain, WHOLE, EVERY_ASPECT, gl::NEAREST);
    plain.expect(EVERY_ASPECT, |x, y| other.value(x, y));
}

unsafe fn samples_are_replicated_and_copied() {
    let chain = [Surface::new(1, 0), Surface::new(2, 4), Surface::new(3, 4), Surface::new(4, 0)];
    chain.windows(2).for_each(|pair| pair[0].blit(WHOLE, pair[1], WHOLE, EVERY_ASPECT, gl::NEAREST));
    chain[3].expect(EVERY_ASPECT, |x, y| chain[0].value(x, y));
}

unsafe fn overhangs_and_scissors_clip() {
    for samples in [0, 4] {
        let (source, target) = (Surface::new(1, samples), Surface::new(2, 0));
        gl::Enable(gl::SCISSOR_TEST);
        gl::Scissor(-5, 0, 25, 5);
        source.blit([-3, -1, 997, 999], target, [0, 0, 1000, 1000], EVERY_ASPECT, gl::NEAREST);
        gl::Disable(gl::SCISSOR_TEST);
        let is_written = |x, y| (3..20).contains(&x) && (1..5).contains(&y);
        target.expect(
            EVERY_ASPECT,
            |x, y| if is_written(x, y) { source.value(x - 3, y - 1) } else { target.value(x, y) },
        );
    }
}

unsafe fn the_window_is_a_framebuffer_like_any() {
    let (window, multisampled, plain) = (Surface::paint(0, 1), Surface::new(2, 4), Surface::new(3, 0));
    window.blit(WHOLE, plain, [0, 0, 58, 12], EVERY_ASPECT, gl::NEAREST);
    plain.expect(EVERY_ASPECT, |x, y| window.value(x / 2, y / 2));
    multisampled.blit(WHOLE, window, [0, 6, 29, 0], EVERY_ASPECT, gl::NEAREST);
    window.expect(EVERY_ASPECT, |x, y| multisampled.value(x, 5 - y));
}

unsafe fn formats_are_converted() {
    for (format, samples) in [(gl::RGB8, 0), (gl::RGB10_A2, 4), (gl::RGBA16F, 4), (gl::RGBA16, 0)] {
        let source = Surface::paint(framebuffer(&[(gl::COLOR_ATTACHMENT0, format)], samples, [29, 6]), 1);
        let target = Surface::new(2, 0);
        source.blit(WHOLE, target, [29, 0, 0, 6], gl::COLOR_BUFFER_BIT, gl::NEAREST);
        target.expect(gl::COLOR_BUFFER_BIT, |x, y| source.value(28 - x, y));
    }
}

unsafe fn a_texture_is_copied_within_itself() {
    let surface = Surface::new(1, 0);
    surface.blit([0, 0, 8, 6], surface, [29, 0, 21, 6], EVERY_ASPECT, gl::NEAREST);
    surface.expect(EVERY_ASPECT, |x, y| surface.value(if x >= 21 { 28 - x } else { x }, y));
}
