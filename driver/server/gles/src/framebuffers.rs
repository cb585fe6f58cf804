//! Framebuffer objects, cached by their images, and clears.

use crate::{
    Gles,
    context::Known,
    gl,
    host::{Extensions, Gl},
    textures::face_target,
};
use foldhash::HashMap;
use mgpipe_backend::{Dirty, Failure, Framebuffer, Result};
use mgpipe_core::{
    Handle,
    calls::{Clear, InvalidateImage},
    format::Numeric,
    kind,
    limits::COLOR_ATTACHMENTS,
    resource::{Aspect, Aspects, IDENTITY, Image, Rectangle, Target, TextureView},
    state::{ColorMask, Switches},
};

/// The cache starts again when it holds this many: far more than a frame uses, and few enough to search on a deletion.
const CACHED: usize = 256;

#[derive(Default)]
pub struct FramebufferCache {
    objects: HashMap<Framebuffer, Object>,
    /// What is bound for drawing, and for reading.
    bound: [Known<Framebuffer>; 2],
    has_orphans: bool,
}

impl FramebufferCache {
    fn drop_where(&mut self, gl: &Gl, is_dropped: impl Fn(&Framebuffer) -> bool) {
        for (_, object) in self.objects.extract_if(|framebuffer, _| is_dropped(framebuffer)) {
            object.delete(gl);
        }
    }
}

#[derive(Clone, Copy)]
struct Object {
    name: u32,
    /// For each attachment, the host view that was made for it, or 0.
    aliases: [u32; COLOR_ATTACHMENTS + 1],
    /// False where an sRGB texture is drawn to as its linear twin.
    encodes_srgb: bool,
}

impl Object {
    fn delete(self, gl: &Gl) {
        gl.delete(Gl::DeleteFramebuffers, self.name);
        self.aliases.into_iter().filter(|&alias| alias != 0).for_each(|alias| gl.delete(Gl::DeleteTextures, alias));
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Draw,
    Read,
}

impl Role {
    fn target(self) -> u32 {
        if self == Self::Draw { gl::DRAW_FRAMEBUFFER } else { gl::READ_FRAMEBUFFER }
    }
}

fn images(framebuffer: &Framebuffer) -> impl Iterator<Item = &Image> {
    framebuffer.colors.iter().chain([&framebuffer.depth_stencil]).filter(|image| !image.texture.is_null())
}

/// The framebuffer that holds only `image`.
fn framebuffer_of(image: &Image) -> Framebuffer {
    let mut framebuffer = Framebuffer::default();
    let is_color = image.format.aspects() == Aspects::COLOR;
    *(if is_color { &mut framebuffer.colors[0] } else { &mut framebuffer.depth_stencil }) = *image;
    framebuffer
}

fn attachment_point(aspects: Aspects, index: usize) -> u32 {
    match aspects {
        Aspects::COLOR => gl::COLOR_ATTACHMENT0 + index as u32,
        Aspects::DEPTH => gl::DEPTH_ATTACHMENT,
        Aspects::STENCIL => gl::STENCIL_ATTACHMENT,
        _ => gl::DEPTH_STENCIL_ATTACHMENT,
    }
}

impl Gles {
    /// Binds a framebuffer for draws and clears.
    pub fn use_framebuffer(&mut self, framebuffer: &Framebuffer) -> Result {
        for image in images(framebuffer) {
            self.define_level(image.texture, image.level);
        }
        self.bind_framebuffer(Role::Draw, framebuffer)
    }

    /// Binds one layer, whose level is already defined, for a transfer.
    pub fn bind_image_as(&mut self, role: Role, image: &Image) -> Result {
        if role == Role::Draw {
            self.context.stale |= Dirty::FRAMEBUFFER;
        }
        self.bind_framebuffer(role, &framebuffer_of(image))
    }

    fn bind_framebuffer(&mut self, role: Role, framebuffer: &Framebuffer) -> Result {
        let mut key = *framebuffer;
        if images(framebuffer).next().is_some() {
            // The images say all that the host needs to know.
            (key.size, key.samples) = ([0; 2], 0);
        }
        if self.context.framebuffers.bound[role as usize].get() == Some(&key) {
            return Ok(());
        }
        let object = match self.context.framebuffers.objects.get(&key) {
            Some(&object) => object,
            None => self.make_framebuffer(&key)?,
        };
        self.context.framebuffers.bound[role as usize] = Known::new(key);
        self.gl.BindFramebuffer(role.target(), object.name);
        if role == Role::Draw
            && self.has(Extensions::SRGB_WRITE)
            && self.context.shadow.encodes_srgb.change(object.encodes_srgb)
        {
            self.gl.switch(gl::FRAMEBUFFER_SRGB, object.encodes_srgb);
        }
        Ok(())
    }

    /// Makes a framebuffer object. That disturbs the binding for drawing, so a blit binds its source first.
    #[cold]
    fn make_framebuffer(&mut self, framebuffer: &Framebuffer) -> Result<Object> {
        self.counters.add("gles.framebuffers_made", 1);
        if self.context.framebuffers.objects.len() >= CACHED {
            let source = self.context.framebuffers.bound[Role::Read as usize];
            self.drop_framebuffers(|cached| source.get() != Some(cached));
        }
        let is_linear_twin =
            |image: &Image| self.textures[image.texture].shape.format.is_srgb() && !image.format.is_srgb();
        let encodes_srgb = !self.has(Extensions::SRGB_WRITE)
            || !images(framebuffer).any(is_linear_twin)
            || images(framebuffer).any(|image| image.format.is_srgb());
        let mut object = Object { name: self.gl.generate(Gl::GenFramebuffers), aliases: [0; _], encodes_srgb };
        self.context.framebuffers.bound[Role::Draw as usize] = Known::default();
        self.context.stale |= Dirty::FRAMEBUFFER;
        self.gl.BindFramebuffer(gl::DRAW_FRAMEBUFFER, object.name);
        self.attach_all(framebuffer, &mut object).inspect_err(|_| object.delete(&self.gl))?;
        self.context.framebuffers.objects.insert(*framebuffer, object);
        Ok(object)
    }

    fn attach_all(&mut self, framebuffer: &Framebuffer, object: &mut Object) -> Result {
        let mut draw_buffers = [gl::NONE; COLOR_ATTACHMENTS];
        for (index, image) in framebuffer.colors.iter().chain([&framebuffer.depth_stencil]).enumerate() {
            if !image.texture.is_null() {
                let point = attachment_point(image.format.aspects(), index);
                object.aliases[index] = self.attach(point, image, framebuffer.layers > 0, object.encodes_srgb)?;
                draw_buffers.get_mut(index).into_iter().for_each(|buffer| *buffer = point);
            }
        }
        let used = draw_buffers.iter().rposition(|&buffer| buffer != gl::NONE).unwrap_or(0) + 1;
        self.gl.draw_buffers(&draw_buffers[..used]);
        if images(framebuffer).next().is_none() {
            let samples = if framebuffer.samples > 1 { framebuffer.samples.into() } else { 0 };
            self.gl.FramebufferParameteri(
                gl::DRAW_FRAMEBUFFER,
                gl::FRAMEBUFFER_DEFAULT_WIDTH,
                framebuffer.size[0].max(1),
            );
            self.gl.FramebufferParameteri(
                gl::DRAW_FRAMEBUFFER,
                gl::FRAMEBUFFER_DEFAULT_HEIGHT,
                framebuffer.size[1].max(1),
            );
            self.gl.FramebufferParameteri(gl::DRAW_FRAMEBUFFER, gl::FRAMEBUFFER_DEFAULT_SAMPLES, samples);
            if framebuffer.layers > 0 {
                self.gl.FramebufferParameteri(
                    gl::DRAW_FRAMEBUFFER,
                    gl::FRAMEBUFFER_DEFAULT_LAYERS,
                    framebuffer.layers.into(),
                );
            }
        }
        match self.gl.CheckFramebufferStatus(gl::DRAW_FRAMEBUFFER) {
            gl::FRAMEBUFFER_COMPLETE => Ok(()),
            status => Err(Failure::unsupported(format!("the host cannot draw to these images (status {status:#x})"))),
        }
    }

    /// Gives the host view that it had to make, or 0.
    fn attach(&mut self, point: u32, image: &Image, is_layered: bool, encodes_srgb: bool) -> Result<u32> {
        let texture = &self.textures[image.texture];
        let (shape, level, layer) = (texture.shape, image.level.into(), image.first_layer.into());
        let is_layered = is_layered && shape.target != Target::Plane;
        let is_own_format = image.format == shape.format || (!encodes_srgb && image.format == shape.format.linear());
        if is_layered && !self.has(Extensions::GEOMETRY_SHADER) {
            return Err(Failure::unsupported("layered framebuffers need OES_geometry_shader"));
        }
        // A volume has no views of some slices, and GL attaches only all of them.
        let is_volume = shape.target == Target::Volume;
        let has_own_layers = !is_layered || is_volume || u32::from(image.layers) == shape.size[2];
        let (name, target, level, layer, alias) = if is_own_format && has_own_layers {
            (texture.name, texture.target, level, layer, 0)
        } else {
            let view = TextureView {
                texture: image.texture,
                first_layer: if is_volume { 0 } else { image.first_layer },
                layers: if is_volume { 1 } else { image.layers },
                swizzle: IDENTITY,
                target: if is_volume { Target::Volume } else { Target::PlaneArray },
                format: image.format,
                aspect: Aspect::Color,
                first_level: image.level,
                levels: 1,
                ..TextureView::default()
            };
            let alias = self.make_alias(&view)?;
            (alias, gl::TEXTURE_2D_ARRAY, 0, if is_volume { layer } else { 0 }, alias)
        };
        match face_target(target, layer) {
            _ if is_layered => self.gl.FramebufferTexture(gl::DRAW_FRAMEBUFFER, point, name, level),
            Some(face) => self.gl.FramebufferTexture2D(gl::DRAW_FRAMEBUFFER, point, face, name, level),
            None => self.gl.FramebufferTextureLayer(gl::DRAW_FRAMEBUFFER, point, name, level, layer),
        }
        Ok(alias)
    }

    fn drop_framebuffers(&mut self, is_dropped: impl Fn(&Framebuffer) -> bool) {
        self.context.framebuffers.drop_where(&self.gl, is_dropped);
    }

    pub fn drop_framebuffers_of(&mut self, texture: Handle<kind::Texture>) {
        self.drop_framebuffers(|framebuffer| images(framebuffer).any(|image| image.texture == texture));
        for context in &mut self.other_contexts {
            context.framebuffers.has_orphans = true;
        }
    }

    /// Drops the cache if another context has destroyed a texture that it may be keeping alive.
    pub fn drop_orphaned_framebuffers(&mut self) {
        if std::mem::take(&mut self.context.framebuffers.has_orphans) {
            self.drop_framebuffers(|_| true);
        }
        self.context.framebuffers.bound = Default::default();
    }

    pub fn zero_image(&mut self, image: &Image, [width, height]: [u32; 2]) {
        let clear = Clear {
            rectangle: Rectangle { x: 0, y: 0, width, height },
            colors: (image.format.aspects() == Aspects::COLOR).into(),
            color_mask: ColorMask::all(),
            aspects: image.format.aspects() - Aspects::COLOR,
            stencil_mask: u8::MAX,
            ..Clear::default()
        };
        match self.bind_image_as(Role::Draw, image) {
            Ok(()) => self.clear_bound(&framebuffer_of(image), &clear),
            Err(failure) => tracing::warn!("a new {:?} texture cannot be zeroed: {failure}", image.format),
        }
    }

    pub fn clear_bound(&mut self, framebuffer: &Framebuffer, call: &Clear) {
        let mut state = self.context.shadow.render_state.unwrap_or_default();
        state.switches -= Switches::RASTERIZER_DISCARD | Switches::DITHER;
        for (index, blend) in state.blend.iter_mut().enumerate() {
            if call.colors & (1 << index) != 0 || !self.has(Extensions::INDEXED_BLEND) {
                blend.write_mask = call.color_mask;
            }
        }
        if call.aspects.contains(Aspects::DEPTH) {
            state.switches |= Switches::DEPTH_WRITE;
        }
        if call.aspects.contains(Aspects::STENCIL) {
            state.stencil.iter_mut().for_each(|face| face.write_mask = call.stencil_mask);
        }
        self.set_render_state(&state, framebuffer);
        self.set_scissor(call.rectangle);
        self.context.stale |= Dirty::RENDER_STATE | Dirty::SCISSORS | Dirty::FRAMEBUFFER;

        for (index, image) in (0..).zip(&framebuffer.colors).filter(|(index, _)| call.colors & (1 << index) != 0) {
            match image.format.info().numeric {
                Numeric::Uint => self.gl.ClearBufferuiv(gl::COLOR, index, &call.color),
                Numeric::Sint => self.gl.ClearBufferiv(gl::COLOR, index, &call.color),
                _ => self.gl.ClearBufferfv(gl::COLOR, index, &call.color),
            }
        }
        match (call.aspects.contains(Aspects::DEPTH), call.aspects.contains(Aspects::STENCIL)) {
            (true, true) => self.gl.ClearBufferfi(gl::DEPTH_STENCIL, 0, call.depth, call.stencil.into()),
            (true, false) => self.gl.ClearBufferfv(gl::DEPTH, 0, &[call.depth.to_bits(); 4]),
            (false, true) => self.gl.ClearBufferiv(gl::STENCIL, 0, &[call.stencil.into(); 4]),
            (false, false) => {}
        }
    }

    /// Spares a tiler from storing an image that it is drawing to. Any other image keeps its contents at no cost.
    pub fn invalidate(&mut self, call: &InvalidateImage) {
        let Some(bound) = self.context.framebuffers.bound[Role::Draw as usize].get() else { return };
        let place = bound.colors.iter().chain([&bound.depth_stencil]).position(|image| *image == call.image);
        if let Some(index) = place.filter(|_| !call.aspects.is_empty()) {
            // SAFETY: there is one attachment, as stated.
            unsafe { self.gl.InvalidateFramebuffer(gl::DRAW_FRAMEBUFFER, 1, &attachment_point(call.aspects, index)) };
        }
    }
}
