//! Presentation: a blit to an EGL window surface, whose rows run upwards as the pipe's do.

use crate::{Gles, framebuffers::Role, gl, host::HostSurface};
use mgpipe_backend::{Failure, NativeWindow, Result};
use mgpipe_core::{
    Handle,
    calls::Present,
    kind,
    resource::{Aspects, Filter, Image},
};

pub struct Surface {
    pub host: HostSurface,
    interval: Option<u8>,
}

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
        if shape.format.is_srgb() {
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
        self.bind_window();
        let corners = [0, 0, shape.size[0] as i32, shape.size[1] as i32];
        self.blit_bound(corners, corners, Aspects::COLOR, Filter::Nearest);
        if !self.display.swap(host) {
            return Err(Failure::SurfaceLost);
        }
        // A surface is current on one thread at most, and the next frame may come from another.
        if self.other_contexts.is_empty() { Ok(()) } else { self.bind_surface(HostSurface::NONE) }
    }
}
