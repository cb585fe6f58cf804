//! Presentation: a blit to an EGL window surface, whose rows run upwards as the pipe's do.

use crate::{
    Gles,
    framebuffers::Role,
    gl,
    host::{Extensions, Gl, HostSurface},
};
use mgpipe_backend::{Failure, NativeWindow, Result};
use mgpipe_core::{
    Format, Handle,
    calls::Present,
    kind,
    resource::{Aspects, Filter, Image},
};

pub struct Surface {
    pub host: HostSurface,
    interval: Option<u8>,
}

/// A frame in the window's own layout: blue first, and the top row first.
pub struct FrameCopy {
    texture: u32,
    framebuffer: u32,
    size: [u32; 2],
    pixels: Vec<u32>,
}

/// What making a [`FrameCopy`] takes.
const REARRANGING: Extensions =
    Extensions::BGRA_TEXTURES.union(Extensions::FLIPPED_FRAMEBUFFER).union(Extensions::FLIPPED_READS);

impl Gles {
    pub fn make_surface(&mut self, handle: Handle<kind::Surface>, window: NativeWindow) -> Result {
        let host = self.display.create_surface(window).ok_or(Failure::SurfaceLost)?;
        self.surfaces.insert(handle, Surface { host, interval: None });
        Ok(())
    }

    pub fn delete_surface(&mut self, handle: Handle<kind::Surface>) {
        if let Some(surface) = self.surfaces.remove(handle) {
            if self.context.surface == surface.host {
                // A failure leaves the surface current, and EGL then destroys it later.
                let _ = self.bind_surface(HostSurface::NONE);
            }
            self.display.destroy_surface(surface.host);
        }
    }

    fn bind_surface(&mut self, surface: HostSurface) -> Result {
        if self.context.surface != surface {
            if !self.display.make_current(self.context.host, surface) {
                return Err(Failure::SurfaceLost);
            }
            self.context.surface = surface;
            if surface != HostSurface::NONE {
                // A context that began with no surface draws to none of a window's buffers.
                self.bind_window();
                self.gl.draw_buffers(&[gl::BACK]);
            }
        }
        Ok(())
    }

    pub fn show(&mut self, call: &Present) -> Result {
        let (host, shape) = (self.surfaces[call.surface].host, self.textures[call.texture].shape);
        // llvmpipe shades each pixel of a blit that flips or swizzles, which takes six times as long as rearranging.
        let rearranges = self.has(REARRANGING) && shape.format.linear() == Format::Rgba8Unorm && self.is_llvmpipe();
        if shape.format.is_srgb() && !rearranges {
            return Err(Failure::unsupported("presenting an sRGB frame, which a blit would decode"));
        }
        self.bind_surface(host)?;
        if self.surfaces[call.surface].interval.replace(call.interval) != Some(call.interval) {
            self.display.set_swap_interval(call.interval);
        }
        self.define_level(call.texture, 0);
        self.bind_image_as(
            Role::Read,
            &Image { texture: call.texture, layers: 1, format: shape.format, ..Image::default() },
        )?;
        if rearranges {
            self.rearrange_frame([shape.size[0], shape.size[1]]);
        }
        self.bind_window();
        let corners = [0, 0, shape.size[0] as i32, shape.size[1] as i32];
        self.blit_bound(corners, corners, Aspects::COLOR, Filter::Nearest);
        if !self.display.swap(host) {
            return Err(Failure::SurfaceLost);
        }
        // A surface is current on one thread at most, and the next frame may come from another.
        if self.other_contexts.is_empty() { Ok(()) } else { self.bind_surface(HostSurface::NONE) }
    }

    /// Replaces the image bound for reading with a copy that the window can take byte for byte.
    fn rearrange_frame(&mut self, size @ [width, height]: [u32; 2]) {
        self.counters.add("gles.frames_rearranged", 1);
        let mut copy = self.context.frame_copy.take().unwrap_or_else(|| FrameCopy {
            texture: self.gl.generate(Gl::GenTextures),
            framebuffer: self.gl.generate(Gl::GenFramebuffers),
            size: [0; 2],
            pixels: Vec::new(),
        });
        copy.pixels.resize(width as usize * height as usize, 0);
        let (target, format, kind) = (gl::TEXTURE_2D, gl::BGRA, gl::UNSIGNED_BYTE);
        self.gl.PixelStorei(gl::PACK_REVERSE_ROW_ORDER_ANGLE, 1);
        // SAFETY: the pixels hold the whole frame, tightly packed.
        unsafe { self.gl.ReadPixels(0, 0, width, height, gl::RGBA, kind, copy.pixels.as_mut_ptr().cast()) };
        self.gl.PixelStorei(gl::PACK_REVERSE_ROW_ORDER_ANGLE, 0);
        // The host would swap red and blue a byte at a time.
        let kept = u32::from_ne_bytes([0, 0xff, 0, 0xff]);
        copy.pixels.iter_mut().for_each(|pixel| *pixel = *pixel & kept | (*pixel & !kept).rotate_left(16));
        let bytes = copy.pixels.as_ptr().cast();

        self.bind_own_texture(target, copy.texture);
        self.bind_own_source(copy.framebuffer);
        if std::mem::replace(&mut copy.size, size) == size {
            // SAFETY: as above.
            unsafe { self.gl.TexSubImage2D(target, 0, 0, 0, width, height, format, kind, bytes) };
        } else {
            // SAFETY: as above.
            unsafe { self.gl.TexImage2D(target, 0, format, width, height, 0, format, kind, bytes) };
            self.gl.FramebufferTexture2D(gl::READ_FRAMEBUFFER, gl::COLOR_ATTACHMENT0, target, copy.texture, 0);
            self.gl.FramebufferParameteri(gl::READ_FRAMEBUFFER, gl::FRAMEBUFFER_FLIP_Y_MESA, 1);
        }
        self.context.frame_copy = Some(copy);
    }
}
