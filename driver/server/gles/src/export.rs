//! A window's buffers, in dma-bufs. The host chooses the layout, so a reader that lacks that one gets none.

use crate::{Gles, gl, host::Extensions};
use mgpipe_backend::{Export, ExportedTexture, Failure, Reader, Result};
use mgpipe_core::{
    Format, Handle,
    calls::CreateTexture,
    kind,
    resource::{ImageLayout, LINEAR_MODIFIER, TextureShape},
    sharing::Sharing,
};
use std::{os::fd::OwnedFd, ptr};

impl Gles {
    /// Gives the texture that is bound for transfers its storage, and exports that.
    fn share_storage(&self, name: u32, shape: &TextureShape, reader: &Reader<'_>) -> Result<(OwnedFd, ImageLayout)> {
        let (layout, wanted) = match shape.format {
            Format::Rgba8Unorm => (gl::RGBA, *b"AB24"),
            Format::Bgra8Unorm if self.has(Extensions::BGRA_TEXTURES) => (gl::BGRA, *b"AR24"),
            _ => return Err(Failure::unsupported("the host has no textures with blue first")),
        };
        let (gl, [width, height, _]) = (&self.gl, shape.size);
        // SAFETY: no texels are given, and no unpack buffer is bound.
        let allocate = || unsafe {
            gl.TexImage2D(gl::TEXTURE_2D, 0, layout, width, height, 0, layout, gl::UNSIGNED_BYTE, ptr::null())
        };
        gl.checked("a texture to export", allocate)?;
        gl.TexParameteri(gl::TEXTURE_2D, gl::TEXTURE_MIN_FILTER, gl::NEAREST);

        let exports = self.exports.as_ref().expect("only a device with exports is asked");
        let exported = exports.texture(self.context.host, name);
        let (descriptor, format, layout) =
            exported.ok_or(Failure::unsupported("the host would not export a texture"))?;
        let is_readable = format == u32::from_le_bytes(wanted)
            && reader.modifiers.contains(&layout.modifier)
            && (layout.modifier == LINEAR_MODIFIER || !reader.is_elsewhere(&exports.nodes));
        if !is_readable {
            return Err(Failure::unsupported(format!("the reader lacks the host's modifier, {:#x}", layout.modifier)));
        }
        // NVIDIA's drivers wait only for fences that they are given explicitly.
        let heeds_fences = self.capabilities.shares(Sharing::SYNC_FILES) && !self.is_nvidia;
        Ok((descriptor, ImageLayout { heeds_fences, ..layout }))
    }
}

impl Export for Gles {
    fn export_texture(&mut self, call: &CreateTexture, reader: &Reader<'_>) -> Result<ExportedTexture> {
        // The order of bytes is the host's own business, which no blit sees.
        let format = Format::Rgba8Unorm;
        let name = self.name_texture(call.texture, TextureShape { format, ..call.shape });
        let shared = self.share_storage(name, &call.shape, reader);
        let (descriptor, layout) = shared.inspect_err(|_| self.delete_texture(call.texture))?;
        Ok(ExportedTexture { descriptor, layout, format })
    }

    /// A host keeps an exported texture readable by others at all times.
    fn release_texture(&mut self, _: Handle<kind::Texture>) -> Result {
        Ok(())
    }
}
