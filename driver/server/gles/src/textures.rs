//! Textures, and uploads to them. A level is zeroed only when first used, unless it is wholly written by then.

use crate::{
    Gles, buffers::ZEROES, enums::texture_target, formats, gathering::Layout, gl, host::Gl, views::Parameters,
};
use mgpipe_backend::{Failure, Result};
use mgpipe_core::{
    Bulk, Format, Handle,
    calls::CreateTexture,
    capabilities::FormatUsage,
    kind,
    resource::{Aspect, Image, Region, Target, TextureShape},
};
use std::ops::Range;

pub struct Texture {
    pub name: u32,
    pub target: u32,
    pub shape: TextureShape,
    pub parameters: Parameters,
    /// The last round of binding in which a view relied on the parameters.
    pub claimed_in: u64,
    /// One bit for each level that has been neither written nor zeroed.
    undefined_levels: u32,
    /// The host's object for the opaque memory that it lies in.
    memory: Option<u32>,
}

/// Where an upload's texels are.
#[derive(Clone, Copy)]
pub enum Texels<'a> {
    /// Tightly packed.
    Memory(Bulk<'a>),
    /// One layer, from the gathering's mirror, with the host's row length set to match.
    Mirror(&'a [u8]),
    /// In the bound unpack buffer.
    Buffer { offset: usize, slice_bytes: usize },
}

impl Gles {
    /// Makes a texture that has no storage yet, binds it for transfers, and gives the host's name for it.
    pub fn name_texture(&mut self, handle: Handle<kind::Texture>, shape: TextureShape) -> u32 {
        let target = texture_target(shape.target, shape.samples);
        let texture = Texture {
            name: self.gl.generate(Gl::GenTextures),
            target,
            shape,
            parameters: Parameters::whole(&shape),
            claimed_in: 0,
            undefined_levels: (1 << shape.levels) - 1,
            memory: None,
        };
        self.textures.insert(handle, texture);
        self.bind_for_transfer(handle);
        self.textures[handle].name
    }

    pub fn make_texture(&mut self, call: &CreateTexture) -> Result {
        let shape = call.shape;
        self.name_texture(call.texture, shape);
        self.allocate(self.textures[call.texture].target, &shape).inspect_err(|_| self.delete_texture(call.texture))
    }

    /// Gives storage to the texture that is bound to `target`.
    pub fn allocate(&self, target: u32, shape: &TextureShape) -> Result {
        let (gl, format, [width, height, depth]) = (&self.gl, formats::host(shape.format).internal, shape.size);
        let (levels, samples) = (shape.levels.into(), shape.samples.into());
        let allocate = || match target {
            gl::TEXTURE_2D | gl::TEXTURE_CUBE_MAP => gl.TexStorage2D(target, levels, format, width, height),
            gl::TEXTURE_2D_MULTISAMPLE => gl.TexStorage2DMultisample(target, samples, format, width, height, true),
            gl::TEXTURE_2D_MULTISAMPLE_ARRAY => {
                gl.TexStorage3DMultisample(target, samples, format, width, height, depth, true);
            }
            _ => gl.TexStorage3D(target, levels, format, width, height, depth),
        };
        gl.checked("a texture of this shape", allocate)?;
        self.set_own_filters(target, shape);
        Ok(())
    }

    /// Copies and images use the filters of the texture that is bound, and refuse one that those make incomplete.
    fn set_own_filters(&self, target: u32, shape: &TextureShape) {
        if shape.samples == 1 {
            self.gl.TexParameteri(target, gl::TEXTURE_MIN_FILTER, gl::NEAREST_MIPMAP_NEAREST);
            self.gl.TexParameteri(target, gl::TEXTURE_MAG_FILTER, gl::NEAREST);
        }
    }

    /// Ends the making of a texture whose texels are another's, given any memory object of theirs. A failure deletes it.
    pub fn adopt_storage(&mut self, handle: Handle<kind::Texture>, memory: Result<Option<u32>>) -> Result {
        let memory = memory.inspect_err(|_| self.delete_texture(handle))?;
        (self.textures[handle].memory, self.textures[handle].undefined_levels) = (memory, 0);
        self.set_own_filters(self.textures[handle].target, &self.textures[handle].shape);
        Ok(())
    }

    pub fn delete_texture(&mut self, handle: Handle<kind::Texture>) {
        self.send_gathered();
        if let Some(texture) = self.textures.remove(handle) {
            self.drop_framebuffers_of(handle);
            self.gl.delete(Gl::DeleteTextures, texture.name);
            self.release_memory(texture.memory);
        }
    }

    /// Binds a texture to the scratch unit, and gives its target.
    pub fn bind_for_transfer(&mut self, handle: Handle<kind::Texture>) -> u32 {
        let texture = &self.textures[handle];
        self.context.select_unit(&self.gl, self.scratch_unit);
        if self.context.bindings.scratch_texture.change(handle) {
            self.gl.BindTexture(texture.target, texture.name);
        }
        texture.target
    }

    /// Readies `levels` for use: sends what waits, and zeroes any that is still undefined.
    /// That may disturb any bound state.
    #[inline]
    pub fn define_levels(&mut self, handle: Handle<kind::Texture>, levels: Range<u8>) {
        self.send_gathered();
        // Where level 0 has never been written, NVIDIA loses levels as the range that is sampled changes.
        let levels = if self.is_nvidia { 0..levels.end } else { levels };
        let texture = &mut self.textures[handle];
        let undefined = texture.undefined_levels & ((1 << levels.end) - (1 << levels.start));
        if undefined != 0 {
            texture.undefined_levels &= !undefined;
            levels.filter(|level| undefined & (1 << level) != 0).for_each(|level| self.zero_level(handle, level));
        }
    }

    pub fn define_level(&mut self, handle: Handle<kind::Texture>, level: u8) {
        self.define_levels(handle, level..level + 1);
    }

    /// Prepares a level for a box of `size` to be replaced in every aspect.
    pub fn begin_replacing(&mut self, handle: Handle<kind::Texture>, level: u8, size: [u32; 3]) {
        let texture = &mut self.textures[handle];
        if size == texture.shape.level_size(level) {
            texture.undefined_levels &= !(1 << level);
        }
        self.define_level(handle, level);
    }

    #[cold]
    fn zero_level(&mut self, texture: Handle<kind::Texture>, level: u8) {
        let shape = self.textures[texture].shape;
        let (format, [width, height, layers]) = (shape.format, shape.level_size(level));
        for layer in 0..layers {
            if self.capabilities.supports(format, FormatUsage::ATTACHMENT) {
                let image = Image { texture, first_layer: layer as u16, layers: 1, level, format, ..Image::default() };
                self.zero_image(&image, [width, height]);
                continue;
            }
            let bytes = |rows| packed_bytes(format, [width, rows, 1]);
            let block_height = format.info().block[1];
            let band = (ZEROES.len() / bytes(1)) as u32 * block_height;
            for y in (0..height).step_by(band as usize) {
                let size = [width, band.min(height - y), 1];
                let region = Region { texture, origin: [0, y, layer], size, level, ..Region::default() };
                self.send_texels(&region, Texels::Memory(ZEROES[..bytes(size[1])].into()));
            }
        }
    }

    pub fn upload_texture(&mut self, region: &Region, bytes: Bulk<'_>) -> Result {
        let format = self.textures[region.texture].shape.format;
        if formats::host(format).layout == gl::NONE && !format.is_compressed() {
            return Err(Failure::unsupported("uploading 24-bit depth, or one aspect of two"));
        }
        let level_size = self.textures[region.texture].shape.level_size(region.level);
        let layout = Layout { width: level_size[0], texel_bytes: format.info().block_bytes };
        let waits = region.size != level_size && !format.is_compressed() && layout.suits(region, bytes.len());
        if !(waits && self.gathering.admits(region)) {
            self.begin_replacing(region.texture, region.level, region.size);
        }
        if waits {
            self.gathering.add(region, layout, bytes);
        } else {
            self.counters.add("upload.texture.direct", 1);
            self.send_texels(region, Texels::Memory(bytes));
        }
        Ok(())
    }

    /// Sends the uploads that wait. It comes before anything that may use a texture.
    #[inline]
    pub fn send_gathered(&mut self) {
        if self.gathering.is_empty() {
            return;
        }
        let mut gathering = std::mem::take(&mut self.gathering);
        self.gl.PixelStorei(gl::UNPACK_ROW_LENGTH, gathering.layout.width);
        gathering.drain(|region, texels| {
            self.counters.add("upload.texture.gathered", 1);
            self.send_texels(region, Texels::Mirror(texels));
        });
        self.gl.PixelStorei(gl::UNPACK_ROW_LENGTH, 0);
        self.gathering = gathering;
    }

    pub fn send_texels(&mut self, region: &Region, texels: Texels<'_>) {
        let target = self.bind_for_transfer(region.texture);
        let (gl, shape) = (&self.gl, &self.textures[region.texture].shape);
        let formats::HostFormat { internal, layout, kind, .. } = *formats::host(shape.format);
        let ([x, y, z], [width, height, depth], level) = (region.origin, region.size, region.level.into());
        let (start, slice_bytes) = match texels {
            Texels::Buffer { offset, slice_bytes } => (std::ptr::without_provenance(offset), slice_bytes),
            Texels::Mirror(texels) => (texels.as_ptr(), 0),
            Texels::Memory(bytes) => {
                let slice_bytes = packed_bytes(shape.format, [width, height, 1]);
                assert_eq!(bytes.len(), slice_bytes * depth as usize, "the server checks an upload's size");
                (bytes.as_ptr(), slice_bytes)
            }
        };
        // Packed texels of any depth go in one call; a cube's faces, and spaced slices, go one by one.
        let is_whole = matches!(texels, Texels::Memory(_)) && shape.target != Target::Cube;
        let (calls, depth) = if is_whole { (1, depth) } else { (depth, 1) };
        for call in 0..calls {
            let (z, bytes) = (z + call, start.wrapping_add(call as usize * slice_bytes));
            let size = slice_bytes as u32 * depth;
            // SAFETY: memory has the size that the host reads, as asserted or as gathered; the host bounds a buffer.
            unsafe {
                match (face_target(target, z), shape.format.is_compressed()) {
                    (Some(face), false) => gl.TexSubImage2D(face, level, x, y, width, height, layout, kind, bytes),
                    (Some(face), true) => {
                        gl.CompressedTexSubImage2D(face, level, x, y, width, height, internal, size, bytes)
                    }
                    (None, false) => {
                        gl.TexSubImage3D(target, level, x, y, z, width, height, depth, layout, kind, bytes)
                    }
                    (None, true) => {
                        gl.CompressedTexSubImage3D(target, level, x, y, z, width, height, depth, internal, size, bytes);
                    }
                }
            }
        }
    }
}

/// The two-dimensional target that names `layer`, unless the texture takes layers by number.
pub fn face_target(target: u32, layer: u32) -> Option<u32> {
    match target {
        gl::TEXTURE_2D | gl::TEXTURE_2D_MULTISAMPLE => Some(target),
        gl::TEXTURE_CUBE_MAP => Some(gl::TEXTURE_CUBE_MAP_POSITIVE_X + layer),
        _ => None,
    }
}

/// The bytes in a box of a format with one aspect.
pub fn packed_bytes(format: Format, size: [u32; 3]) -> usize {
    format.transfer_size(Aspect::Color, size).expect("a box inside a texture has a size") as usize
}
