//! Textures, buffers and fences that other processes use too. The host keeps to the fences of dma-bufs by itself.

use crate::{Gles, formats, gl};
use mgpipe_backend::{Failure, Result, Share};
use mgpipe_core::{
    Format, Handle,
    calls::{ImportTexture, PlaceBuffer, PlaceTexture},
    kind,
    resource::{ImageLayout, TextureShape},
    sharing::{FenceKind, Handover, Layout, Modifier, Placement, drm_code},
};
use std::os::fd::{AsFd, OwnedFd};

/// GL's name for each [`Layout`].
const LAYOUTS: [u32; Layout::ALL.len()] = [
    gl::NONE,
    gl::LAYOUT_GENERAL_EXT,
    gl::LAYOUT_COLOR_ATTACHMENT_EXT,
    gl::LAYOUT_DEPTH_STENCIL_ATTACHMENT_EXT,
    gl::LAYOUT_DEPTH_STENCIL_READ_ONLY_EXT,
    gl::LAYOUT_SHADER_READ_ONLY_EXT,
    gl::LAYOUT_TRANSFER_SRC_EXT,
    gl::LAYOUT_TRANSFER_DST_EXT,
    gl::LAYOUT_DEPTH_READ_ONLY_STENCIL_ATTACHMENT_EXT,
    gl::LAYOUT_DEPTH_ATTACHMENT_STENCIL_READ_ONLY_EXT,
];

impl Gles {
    /// Imports memory and has `attach` use it. Gives the host's name for it.
    fn with_memory(&self, placement: &Placement, descriptor: OwnedFd, attach: impl FnOnce(u32)) -> Result<u32> {
        if placement.offset != 0 && self.is_llvmpipe() {
            return Err(Failure::unsupported("llvmpipe ignores an object's offset in its memory"));
        }
        let mut memory = 0;
        let outcome = self.gl.checked("an object in this memory", || {
            memory = self.imports.import_memory(descriptor, placement.memory_bytes, placement.is_dedicated);
            attach(memory);
        });
        outcome.map(|()| memory).inspect_err(|_| self.imports.delete_memory(memory))
    }

    /// Deletes the memory, if any, of an object that has been deleted. llvmpipe unmaps it at once, whatever still uses it.
    pub fn release_memory(&self, memory: Option<u32>) {
        if let Some(memory) = memory {
            self.gl.Finish();
            self.imports.delete_memory(memory);
        }
    }

    fn pass_semaphore(&mut self, signals: bool, semaphore: OwnedFd, textures: &[Handover]) -> Result {
        self.send_gathered();
        let describe = |it: &Handover| (self.textures[it.texture].name, LAYOUTS[it.layout as usize]);
        let textures: Vec<_> = textures.iter().map(describe).collect();
        let buffers = self.placed_buffers();
        self.gl.checked("this semaphore", || self.imports.pass_semaphore(signals, semaphore, &buffers, &textures))
    }
}

impl Share for Gles {
    /// EGL does not say how many planes a modifier has, so each is listed with every number, and the host decides.
    fn modifiers(&mut self, format: Format) -> Vec<Modifier> {
        let numbers = drm_code(format).map(|code| self.imports.modifiers(code)).unwrap_or_default();
        let with = |planes| {
            numbers.iter().map(move |&number| Modifier { number, planes, can_be_drawn_to: true, ..Default::default() })
        };
        (1..=4).flat_map(with).collect()
    }

    fn import_texture(&mut self, call: &ImportTexture, shape: TextureShape, dma_buf: OwnedFd) -> Result {
        self.name_texture(call.texture, shape);
        let (code, mut is_taken) = (drm_code(call.format).unwrap_or_default(), false);
        let attach = || is_taken = self.imports.attach_dma_buf(dma_buf.as_fd(), code, call.size, &call.layout);
        let outcome = self.gl.checked("this dma-buf as a texture", attach);
        let outcome = outcome.and(is_taken.then_some(()).ok_or(Failure::unsupported("the host refuses the dma-buf")));
        self.adopt_storage(call.texture, outcome.map(|()| None))
    }

    fn share_texture(&mut self, handle: Handle<kind::Texture>) -> Result<(OwnedFd, ImageLayout)> {
        self.define_level(handle, 0);
        let exports = self.exports.as_ref().expect("only a device with exports is asked");
        let texture = &self.textures[handle];
        let exported = exports.texture(self.context.host, texture.name);
        let exported = exported.filter(|&(_, code, _)| drm_code(texture.shape.format) == Some(code));
        let (descriptor, _, layout) = exported.ok_or(Failure::unsupported("the host exports no such texture"))?;
        self.gl.Flush();
        Ok((descriptor, layout))
    }

    fn place_texture(
        &mut self,
        &PlaceTexture { placement, texture, shape, .. }: &PlaceTexture,
        memory: OwnedFd,
    ) -> Result {
        self.name_texture(texture, shape);
        let (target, format) = (self.textures[texture].target, formats::host(shape.format).internal);
        let (levels, samples, [width, height, depth]) = (shape.levels.into(), shape.samples.into(), shape.size);
        let (host, offset) = (self.imports.memory_objects(), placement.offset);
        let tiling = if placement.is_linear { gl::LINEAR_TILING_EXT } else { gl::OPTIMAL_TILING_EXT };
        let outcome = self.with_memory(&placement, memory, |memory| {
            self.gl.TexParameteri(target, gl::TEXTURE_TILING_EXT, tiling);
            match target {
                gl::TEXTURE_2D | gl::TEXTURE_CUBE_MAP => {
                    host.TexStorageMem2DEXT(target, levels, format, width, height, memory, offset)
                }
                gl::TEXTURE_2D_MULTISAMPLE => {
                    host.TexStorageMem2DMultisampleEXT(target, samples, format, width, height, true, memory, offset)
                }
                gl::TEXTURE_2D_MULTISAMPLE_ARRAY => host
                    .TexStorageMem3DMultisampleEXT(target, samples, format, width, height, depth, true, memory, offset),
                _ => host.TexStorageMem3DEXT(target, levels, format, width, height, depth, memory, offset),
            }
        });
        self.adopt_storage(texture, outcome.map(Some))
    }

    fn place_buffer(&mut self, &PlaceBuffer { placement, buffer, size, .. }: &PlaceBuffer, memory: OwnedFd) -> Result {
        self.add_placed_buffer(buffer, size, |this| {
            let host = this.imports.memory_objects();
            this.with_memory(&placement, memory, |memory| {
                host.BufferStorageMemEXT(gl::COPY_WRITE_BUFFER, size as usize, memory, placement.offset)
            })
        })
    }

    fn await_fence(&mut self, kind: FenceKind, fence: OwnedFd, textures: &[Handover]) -> Result {
        match kind {
            FenceKind::Semaphore => self.pass_semaphore(false, fence, textures),
            FenceKind::SyncFile if self.imports.await_sync_file(fence) => Ok(()),
            FenceKind::SyncFile => Err(Failure::unsupported("the host refuses the sync file")),
        }
    }

    fn signal_semaphore(&mut self, semaphore: OwnedFd, textures: &[Handover]) -> Result {
        self.pass_semaphore(true, semaphore, textures).map(|()| self.gl.Flush())
    }

    fn export_fence(&mut self) -> Result<OwnedFd> {
        self.send_gathered();
        self.imports.sync_file(&self.gl).ok_or(Failure::unsupported("the host gave no sync file"))
    }
}
