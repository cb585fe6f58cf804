//! Surfaces: the buffers of a client's windows, and the way that a frame takes to one.
//!
//! A frame must be flipped, and often needs blue first. A blit to a dma-buf does both. For shared memory a GPU does them
//! with a draw, and copies the result out. A software device would shade each pixel of that draw, so it copies the frame
//! out as it is, and the rows are then rearranged where they lie.

use crate::{
    Direct, Fallback,
    blit::unscaled,
    objects::{image, plane},
    pass::{Canvas, Lookup},
    texels::bands_of,
};
use mgpipe_backend::{Backend, Blob, Export, Failure, Reader, Result, Slots};
use mgpipe_core::{
    Format, Handle,
    calls::{Blit, CopyTextureToBuffer, CreateTexture, ExportSurface, ImportBuffer, ImportSurface, Present},
    capabilities::Features,
    kind,
    resource::*,
};
use mgpipe_pixels::flip_frame;
use std::{collections::HashMap, os::fd::OwnedFd};

const PIXEL_BYTES: u32 = 4;
/// So many, and the copy that is made of them, fit in a core's own cache.
const CACHED_PIXELS: u32 = 1 << 16;
const SWAPPED: [Channel; 4] = [Channel::Blue, Channel::Green, Channel::Red, Channel::Alpha];

#[derive(Default)]
pub(crate) struct Surfaces {
    live: Slots<kind::Surface, Surface>,
    /// By size, the texture that frames are arranged in. Each goes with the last surface of its size.
    arranged: HashMap<[u32; 2], Handle<kind::Texture>>,
    /// The surfaces that the device is copying a frame to as it is, each with the last flush before that.
    unflipped: Vec<(Handle<kind::Surface>, u64)>,
    /// The serial of the latest flush.
    pub flushed: u64,
}

#[derive(Clone)]
enum Surface {
    Shared(Shared),
    /// A dma-buf, which one blit fills.
    Exported {
        image: Image,
        size: [u32; 2],
    },
}

impl Surface {
    fn size(&self) -> [u32; 2] {
        let (Self::Shared(Shared { size, .. }) | Self::Exported { size, .. }) = self;
        *size
    }
}

/// A surface in the client's memory.
#[derive(Clone)]
struct Shared {
    size: [u32; 2],
    is_blue_first: bool,
    blob: Blob,
    /// The blob as the device has imported it, if it has.
    buffer: Option<Handle<kind::Buffer>>,
}

impl Shared {
    fn row_bytes(&self) -> usize {
        (PIXEL_BYTES * self.size[0]) as usize
    }

    fn rows(&mut self, first: u32, count: u32) -> &mut [u8] {
        let row_bytes = self.row_bytes();
        &mut self.blob.pixels()[first as usize * row_bytes..][..count as usize * row_bytes]
    }

    fn flip_rows(&mut self, first: u32, count: u32) {
        let (row_bytes, swaps) = (self.row_bytes(), self.is_blue_first);
        flip_frame(self.rows(first, count), row_bytes, swaps);
    }
}

impl Surfaces {
    /// Rearranges the frames that the device has copied by the flush with this serial.
    pub fn finish(&mut self, serial: u64) {
        for (surface, _) in self.unflipped.extract_if(.., |&mut (_, after)| after < serial) {
            if let Surface::Shared(surface) = &mut self.live[surface] {
                surface.flip_rows(0, surface.size[1]);
            }
        }
    }
}

impl Fallback {
    /// Makes a surface. The blob has room for its pixels, which are no more than a buffer's largest size.
    pub fn import_surface(&mut self, &ImportSurface { surface, size, format, .. }: &ImportSurface, blob: Blob) {
        // Without an import, frames are read.
        let buffer = self.has(Features::IMPORTED_BUFFERS).then(|| self.own.buffers.mint().ok()).flatten();
        let buffer = buffer.filter(|&buffer| {
            let call = ImportBuffer { buffer, size: PIXEL_BYTES * size[0] * size[1] };
            self.inner.import_buffer(&call, blob.clone()).inspect_err(|_| self.own.buffers.release(buffer)).is_ok()
        });
        let shared = Shared { size, is_blue_first: format == Format::Bgra8Unorm, blob, buffer };
        self.surfaces.live.insert(surface, Surface::Shared(shared));
    }

    fn export(&mut self) -> Result<&mut dyn Export> {
        self.inner.exporter().ok_or(Failure::unsupported("the device exports nothing"))
    }

    /// Makes a surface that is no larger than a texture may be, and gives its dma-buf.
    pub fn export_surface(&mut self, call: &ExportSurface, modifiers: &[u64]) -> Result<(OwnedFd, ImageLayout)> {
        let (texture, reader) = (self.own.textures.mint()?, Reader { device: call.device, modifiers });
        let creation = CreateTexture { texture, shape: plane(call.format, call.size, 1) };
        let exported = self.export().and_then(|export| export.export_texture(&creation, &reader));
        let exported = exported.inspect_err(|_| self.own.textures.release(texture))?;
        let image = image(texture, exported.format, 0, 0);
        self.surfaces.live.insert(call.surface, Surface::Exported { image, size: call.size });
        Ok((exported.descriptor, exported.layout))
    }

    /// Ends a surface.
    pub fn destroy_surface(&mut self, handle: Handle<kind::Surface>) {
        let Some(surface) = self.surfaces.live.remove(handle) else { return };
        let size = surface.size();
        self.surfaces.unflipped.retain(|&(surface, _)| surface != handle);
        match surface {
            Surface::Shared(Shared { buffer: None, .. }) => {}
            Surface::Shared(Shared { buffer: Some(buffer), .. }) => {
                self.inner.destroy_buffer(buffer);
                self.own.buffers.release(buffer);
            }
            Surface::Exported { image, .. } => self.destroy_scratch(image.texture),
        }
        if self.surfaces.live.values_mut().all(|other| other.size() != size)
            && let Some(texture) = self.surfaces.arranged.remove(&size)
        {
            self.destroy_scratch(texture);
        }
    }

    /// Writes a frame to a surface of its size.
    pub fn present(&mut self, call: &Present) -> Result {
        match self.surfaces.live[call.surface].clone() {
            Surface::Shared(surface) => self.copy_frame(call, surface),
            Surface::Exported { image, size } => self.blit_frame(call, image, size),
        }
    }

    fn blit_frame(&mut self, call: &Present, target: Image, size @ [width, height]: [u32; 2]) -> Result {
        let format = self.shapes[call.texture].format;
        let blit_from = |texture, format| unscaled(image(texture, format, 0, 0), [0, 0], target, [0, 0], size);
        let flipped = Blit { source_corners: [0, height as i32, width as i32, 0], ..blit_from(call.texture, format) };
        // A blit neither turns a frame nor leaves sRGB alone.
        let is_blitted = call.rotation == Rotation::None
            && !format.is_srgb()
            && self.try_direct(Direct::DIRECT_BLIT, |inner| inner.blit(&flipped))?;
        if !is_blitted {
            let arranged = self.arrange(call, size, IDENTITY)?;
            self.inner.blit(&blit_from(arranged, Format::Rgba8Unorm))?;
        }
        self.export()?.release_texture(target.texture)
    }

    fn copy_frame(&mut self, call: &Present, mut surface: Shared) -> Result {
        let [width, height] = surface.size;
        let is_copied_as_is = self.inner.traits().is_software
            && call.rotation == Rotation::None
            && self.shapes[call.texture].format.linear() == Format::Rgba8Unorm;
        let swizzle = if surface.is_blue_first { SWAPPED } else { IDENTITY };
        let texture = if is_copied_as_is { call.texture } else { self.arrange(call, surface.size, swizzle)? };
        let source = Region { texture, size: [width, height, 1], ..Region::default() };
        self.surfaces.unflipped.retain(|&(other, _)| other != call.surface);
        match surface.buffer {
            Some(buffer) => {
                let row_bytes = PIXEL_BYTES * width;
                let target = BufferImage { buffer, offset: 0, row_bytes, slice_bytes: row_bytes * height };
                self.copy_texture_to_buffer(&CopyTextureToBuffer { source, target })?;
                self.surfaces.unflipped.extend(is_copied_as_is.then_some((call.surface, self.surfaces.flushed)));
                Ok(())
            }
            // Each band is rearranged while it is still in the processor's cache.
            None if is_copied_as_is => bands_of(source, CACHED_PIXELS).try_for_each(|band| {
                let (first, count) = (height - band.origin[1] - band.size[1], band.size[1]);
                self.read_texels(&band, surface.rows(first, count)).map(|()| surface.flip_rows(first, count))
            }),
            None => self.read_texels(&source, surface.rows(0, height)),
        }
    }

    /// Draws the frame to a texture whose bytes are then those that the surface needs.
    fn arrange(&mut self, call: &Present, size: [u32; 2], swizzle: [Channel; 4]) -> Result<Handle<kind::Texture>> {
        let TextureShape { size: [across, up, _], format, .. } = self.shapes[call.texture];
        let (right, top, [width, height]) = (across as f32, up as f32, size);
        // The frame's corner that lands at the window's top left, and its directions rightwards and downwards there.
        let (start, axes) = match call.rotation {
            Rotation::None => ([0.0, top], [[1.0, 0.0], [0.0, -1.0]]),
            Rotation::Quarter => ([0.0, 0.0], [[0.0, 1.0], [1.0, 0.0]]),
            Rotation::Half => ([right, 0.0], [[-1.0, 0.0], [0.0, 1.0]]),
            Rotation::ThreeQuarters => ([right, top], [[0.0, -1.0], [-1.0, 0.0]]),
        };
        self.count("fallback.present");
        let texture = match self.surfaces.arranged.get(&size) {
            Some(&texture) => texture,
            None => self.create_scratch(plane(Format::Rgba8Unorm, size, 1))?,
        };
        self.surfaces.arranged.insert(size, texture);
        let aspect = Aspect::Color;
        let source = Lookup::unscaled(image(call.texture, format.linear(), 0, 0), aspect, [0, 0]);
        let rectangle = Rectangle { x: 0, y: 0, width, height };
        let canvas = Canvas { image: image(texture, Format::Rgba8Unorm, 0, 0), aspect, rectangle };
        self.paint(canvas, &Lookup { start, axes, swizzle, ..source }).map(|()| texture)
    }
}
