//! Reads, copies, blits and mipmaps, in the shapes that OpenGL ES defines exactly.

use crate::{
    Gles,
    enums::ToGl,
    formats::{self, HostFormat},
    framebuffers::Role,
    gl,
    host::Extensions,
    textures::{Texels, packed_bytes},
};
use mgpipe_backend::{Dirty, Failure, Result};
use mgpipe_core::{
    Format,
    calls::{Blit, CopyBufferToTexture, CopyTexture, CopyTextureToBuffer, GenerateMipmaps},
    capabilities::FormatUsage,
    format::Numeric,
    resource::{Aspects, Filter, IDENTITY, Image, Rectangle, Region, Target},
};

fn require(condition: bool, what: &'static str) -> Result {
    if condition { Ok(()) } else { Err(Failure::unsupported(what)) }
}

impl Gles {
    /// Binds each layer of `region` in turn, and calls `read` with its number and the format to read it in.
    fn read_layers(&mut self, region: &Region, mut read: impl FnMut(&Self, usize, &HostFormat)) -> Result {
        let format = self.textures[region.texture].shape.format;
        let is_drawable = self.capabilities.supports(format, FormatUsage::ATTACHMENT);
        // Some hosts clamp signed values to 0 as they read them.
        let is_readable = is_drawable && format.aspects() == Aspects::COLOR && format.info().numeric != Numeric::Snorm;
        require(is_readable, "reading this format")?;
        self.define_level(region.texture, region.level);
        let host = formats::host(format);
        for layer in 0..region.size[2] {
            let (texture, first_layer, level) = (region.texture, (region.origin[2] + layer) as u16, region.level);
            self.bind_image_as(
                Role::Read,
                &Image { texture, first_layer, layers: 1, level, format, ..Image::default() },
            )?;
            require(self.reads_unconverted(format), "reading this format unconverted")?;
            read(self, layer as usize, host);
        }
        Ok(())
    }

    /// Whether the image bound for reading, of this format, can be read in its own layout.
    fn reads_unconverted(&self, format: Format) -> bool {
        use Format::*;
        let host = formats::host(format);
        let preferred = || {
            [gl::IMPLEMENTATION_COLOR_READ_FORMAT, gl::IMPLEMENTATION_COLOR_READ_TYPE]
                .map(|name| self.gl.integer(name) as u32)
        };
        matches!(format, Rgba8Unorm | Rgba8Srgb | Rgba16Unorm | Rgb10A2Unorm | Rgba32Uint | Rgba32Sint | Rgba32Float)
            || preferred() == [host.layout, host.kind]
    }

    pub fn download_texture(&mut self, region: &Region, bytes: &mut [u8]) -> Result {
        let ([x, y, _], [width, height, _]) = (region.origin, region.size);
        let layer_bytes = packed_bytes(self.textures[region.texture].shape.format, [width, height, 1]);
        self.read_layers(region, |this, layer, host| {
            let bytes = &mut bytes[layer * layer_bytes..][..layer_bytes];
            // SAFETY: no pack buffer is bound, and `bytes` holds the tightly packed layer.
            unsafe { this.gl.ReadPixels(x, y, width, height, host.layout, host.kind, bytes.as_mut_ptr()) };
        })
    }

    pub fn pack(&mut self, CopyTextureToBuffer { source, target }: &CopyTextureToBuffer) -> Result {
        let ([x, y, _], [width, height, _]) = (source.origin, source.size);
        let texel_bytes = self.textures[source.texture].shape.format.info().block_bytes;
        let buffer = self.use_buffer(target.buffer);
        self.read_layers(source, |Self { gl, .. }, layer, host| {
            let offset = std::ptr::without_provenance_mut(target.offset as usize + layer * target.slice_bytes as usize);
            gl.BindBuffer(gl::PIXEL_PACK_BUFFER, buffer);
            gl.PixelStorei(gl::PACK_ROW_LENGTH, target.row_bytes / texel_bytes);
            // SAFETY: a pack buffer is bound, so the offset is no address.
            unsafe { gl.ReadPixels(x, y, width, height, host.layout, host.kind, offset) };
            gl.PixelStorei(gl::PACK_ROW_LENGTH, 0);
            gl.BindBuffer(gl::PIXEL_PACK_BUFFER, 0);
        })
    }

    pub fn unpack(&mut self, CopyBufferToTexture { source, target }: &CopyBufferToTexture) {
        let texel_bytes = self.textures[target.texture].shape.format.info().block_bytes;
        self.counters.add("upload.texture.from_buffer", 1);
        self.pause_feedback();
        self.begin_replacing(target.texture, target.level, target.size);
        let buffer = self.use_buffer(source.buffer);
        self.gl.BindBuffer(gl::PIXEL_UNPACK_BUFFER, buffer);
        self.gl.PixelStorei(gl::UNPACK_ROW_LENGTH, source.row_bytes / texel_bytes);
        self.send_texels(
            target,
            Texels::Buffer { offset: source.offset as usize, slice_bytes: source.slice_bytes as usize },
        );
        self.gl.PixelStorei(gl::UNPACK_ROW_LENGTH, 0);
        self.gl.BindBuffer(gl::PIXEL_UNPACK_BUFFER, 0);
    }

    pub fn copy_between_textures(&mut self, call: &CopyTexture) -> Result {
        require(self.has(Extensions::COPY_IMAGE), "copying textures without OES_copy_image")?;
        let source = &call.source;
        self.define_level(source.texture, source.level);
        let written = call.target_region(self.textures[source.texture].shape.format, &self.textures[call.target].shape);
        self.begin_replacing(call.target, call.target_level, written.size);
        let (gl, from, to) = (&self.gl, &self.textures[source.texture], &self.textures[call.target]);
        let ([x, y, z], [to_x, to_y, to_z], [width, height, depth]) = (source.origin, call.target_origin, source.size);
        let (level, to_level) = (source.level.into(), call.target_level.into());
        #[rustfmt::skip]
        let copy = || gl.CopyImageSubData(
            from.name, from.target, level, x, y, z, to.name, to.target, to_level, to_x, to_y, to_z, width, height, depth,
        );
        if from.shape.format.linear() == to.shape.format.linear() {
            copy();
            return Ok(());
        }
        // The host knows best which formats it can reinterpret.
        gl.checked("a copy between these formats", copy)
    }

    pub fn blit_images(&mut self, call: &Blit) -> Result {
        let [source, target] = [call.source, call.target].map(|image| self.textures[image.texture].shape);
        require(call.swizzle == IDENTITY, "a blit with a swizzle")?;
        require(call.source.format == source.format && call.target.format == target.format, "a blit through views")?;
        require(target.samples == 1, "a blit to several samples")?;
        let [from, to] = [source.format, target.format];
        require(
            [from, to].iter().all(|&format| self.capabilities.supports(format, FormatUsage::ATTACHMENT)),
            "a blit of this format",
        )?;
        let is_exact = call.aspects != Aspects::COLOR || from.is_integer() || to.is_integer();
        require(!is_exact || from == to, "a blit that converts depth, stencil or integers")?;
        if source.samples > 1 {
            // Which sample a host takes from depth, stencil and integers is its own choice.
            let is_plain = !is_exact && from == to && call.source_corners == call.target_corners;
            require(is_plain, "a resolve that moves, converts, or takes sample zero")?;
        }
        let filters = !is_exact && self.capabilities.supports(from, FormatUsage::FILTER);
        let filter = if filters { call.filter } else { Filter::Nearest };

        self.define_level(call.source.texture, call.source.level);
        self.define_level(call.target.texture, call.target.level);
        self.bind_image_as(Role::Read, &call.source)?;
        self.bind_image_as(Role::Draw, &call.target)?;
        self.blit_bound(call.source_corners, call.target_corners, call.aspects, filter);
        Ok(())
    }

    /// Blits between the bound framebuffers.
    pub fn blit_bound(&mut self, [x0, y0, x1, y1]: [i32; 4], target: [i32; 4], aspects: Aspects, filter: Filter) {
        const BITS: [(Aspects, u32); 3] = [
            (Aspects::COLOR, gl::COLOR_BUFFER_BIT),
            (Aspects::DEPTH, gl::DEPTH_BUFFER_BIT),
            (Aspects::STENCIL, gl::STENCIL_BUFFER_BIT),
        ];
        let mask = BITS.iter().filter(|&&(aspect, _)| aspects.contains(aspect)).map(|(_, bit)| bit).sum();
        let [to_x0, to_y0, to_x1, to_y1] = target;
        self.context.stale |= Dirty::SCISSORS;
        self.set_scissor(Rectangle { x: 0, y: 0, width: to_x1 as u32, height: to_y1 as u32 });
        self.gl.BlitFramebuffer(x0, y0, x1, y1, to_x0, to_y0, to_x1, to_y1, mask, filter.gl());
    }

    pub fn build_mipmaps(&mut self, call: &GenerateMipmaps) -> Result {
        let shape = self.textures[call.texture].shape;
        let is_whole = shape.target == Target::Volume || u32::from(call.layers) == shape.size[2];
        require(is_whole && call.format == shape.format, "mipmaps of a view")?;
        let is_drawable = self.capabilities.supports(shape.format, FormatUsage::ATTACHMENT | FormatUsage::FILTER);
        require(is_drawable && shape.format.aspects() == Aspects::COLOR, "mipmaps of this format")?;
        self.define_level(call.texture, call.base_level);
        for level in call.base_level + 1..=call.last_level {
            self.begin_replacing(call.texture, level, shape.level_size(level));
        }
        self.expose_levels(call.texture, call.base_level, call.last_level - call.base_level + 1);
        let target = self.bind_for_transfer(call.texture);
        self.gl.GenerateMipmap(target);
        Ok(())
    }
}
