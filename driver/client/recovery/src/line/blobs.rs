//! Memory of the program's that servers write: window buffers and mirrors.
//!
//! A server is handed each when it first needs it. One that cannot have it is read from, and the answer is put there.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use mgpipe_core::calls::*;
use mgpipe_core::capabilities::Features;
use mgpipe_core::resource::{Region, Rotation};
use mgpipe_core::{Format, Handle, kind};
use mgpipe_pipe::Segment;
use mgpipe_transport::lock;

use super::Line;
use crate::texels;

type SharedSurface = (ImportSurface, Arc<dyn Segment>);

/// Those that the program has now.
#[derive(Default)]
pub struct Blobs {
    pub surfaces: Mutex<HashMap<Handle<kind::Surface>, SharedSurface>>,
    pub mirrors: Mutex<HashMap<Handle<kind::Buffer>, Arc<dyn Segment>>>,
}

fn write(blob: &dyn Segment, offset: usize, bytes: &[u8]) {
    let memory = blob.memory();
    assert!(offset + bytes.len() <= memory.len(), "the front end stays inside its blobs");
    // SAFETY: the range lies inside the segment, and the program leaves it alone until it hears of the next flush.
    unsafe { memory.cast::<u8>().as_ptr().add(offset).copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) }
}

impl Line {
    /// A dma-buf goes with the server that made it, and so a frame for one of an earlier server's is left out.
    pub fn present(&mut self, call: &Present) {
        if !self.surfaces.contains(&call.surface) {
            let Some((import, blob)) = lock(&self.blobs.surfaces).get(&call.surface).cloned() else { return };
            if !(self.features.contains(Features::SHARED_SURFACES) && self.pipe.hand_over(&blob)) {
                return self.read_frame(call, &import, &blob);
            }
            self.pipe.import_surface(&import);
            self.surfaces.insert(call.surface);
        }
        self.pipe.present(call);
    }

    /// Only phones rotate, and their servers share memory.
    fn read_frame(&mut self, call: &Present, import: &ImportSurface, blob: &Arc<dyn Segment>) {
        let &ImportSurface { size: [width, height], format, .. } = import;
        let frame = Region { texture: call.texture, size: [width, height, 1], ..Default::default() };
        let row = texels::bytes(format, frame.aspect, [width, 1, 1]);
        for region in texels::bands(format, frame).filter(|_| call.rotation == Rotation::None) {
            let (blob, top) = (Arc::clone(blob), (height - region.origin[1] - region.size[1]) as usize);
            let put = move |bytes: Option<Vec<u8>>| {
                let Some(mut bytes) = bytes else { return };
                mgpipe_pixels::flip_frame(&mut bytes, row, format == Format::Bgra8Unorm);
                write(&*blob, top * row, &bytes);
            };
            let reply = self.server.listener.expect_reply(row * region.size[1] as usize, Box::new(put));
            self.pipe.read_texture(&ReadTexture { region, reply });
        }
    }

    pub fn export_surface(&mut self, call: &ExportSurface, modifiers: &[u64]) {
        self.surfaces.insert(call.surface);
        self.pipe.export_surface(call, modifiers);
    }

    pub fn destroy_surface(&mut self, call: &DestroySurface) {
        if self.surfaces.remove(&call.surface) {
            self.pipe.destroy_surface(call);
        }
    }

    /// Gives the server a buffer's mirror, and says whether it could.
    pub fn attach_mirror(&mut self, buffer: Handle<kind::Buffer>, blob: &Arc<dyn Segment>) -> bool {
        let is_handed = self.features.contains(Features::MIRRORED_BUFFERS) && self.pipe.hand_over(blob);
        if is_handed {
            self.pipe.mirror_buffer(&MirrorBuffer { buffer, ..Default::default() });
            self.mirrors.insert(buffer);
        }
        is_handed
    }

    pub fn store_mirror(&mut self, call: &StoreMirror) {
        let buffer = call.range.buffer;
        if !self.mirrors.contains(&buffer) {
            let Some(blob) = lock(&self.blobs.mirrors).get(&buffer).cloned() else { return };
            if !self.attach_mirror(buffer, &blob) {
                return texels::pieces(call.range).for_each(|range| {
                    let blob = Arc::clone(&blob);
                    let put =
                        move |bytes: Option<Vec<u8>>| write(&*blob, range.offset as usize, &bytes.unwrap_or_default());
                    let reply = self.server.listener.expect_reply(range.size as usize, Box::new(put));
                    self.pipe.read_buffer(&ReadBuffer { range, reply });
                });
            }
        }
        self.pipe.store_mirror(call);
    }

    pub fn destroy_buffer(&mut self, call: &DestroyBuffer) {
        self.mirrors.remove(&call.buffer);
        self.pipe.destroy_buffer(call);
    }
}
