//! The default framebuffer: ordinary textures, of which a window system shows one.

use mgpipe_core::Format;
use mgpipe_core::capabilities::FormatUsage;
use mgpipe_core::resource::{IDENTITY, Image, Rectangle, Target, TextureShape};

use crate::connection::{Connection, Device};
use crate::emit::prelude::*;
use crate::state::window::{Side, Visual, Window};

impl Visual {
    /// The format that stores depth and stencil on this device. It may hold more than the visual asks for.
    fn depth_stencil_format(&self, device: &Device) -> Option<Format> {
        let candidates: &[Format] = match (self.depth_bits, self.stencil_bits) {
            (0, 0) => &[],
            (..=16, 0) => &[Format::Depth16, Format::Depth24, Format::Depth32Float],
            (25.., 0) => &[Format::Depth32Float],
            (_, 0) => &[Format::Depth24, Format::Depth24Stencil8, Format::Depth32Float],
            _ => &[Format::Depth24Stencil8, Format::Depth32FloatStencil8],
        };
        candidates.iter().copied().find(|&format| self.can_draw_to(device, format))
    }

    fn can_draw_to(&self, device: &Device, format: Format) -> bool {
        let support = device.capabilities.format(format);
        support.usage.contains(FormatUsage::ATTACHMENT)
            && (self.samples == 1 || support.sample_counts & self.samples != 0)
    }

    pub fn is_supported(&self, device: &Device) -> bool {
        let needs_depth_stencil = self.depth_bits + self.stencil_bits > 0;
        self.can_draw_to(device, self.color) && (!needs_depth_stencil || self.depth_stencil_format(device).is_some())
    }
}

fn create(connection: &mut Connection, size: [u32; 2], format: Format, samples: u8) -> Result<Owned<kind::Texture>> {
    let texture = connection.mint()?;
    let size = [size[0].max(1), size[1].max(1), 1];
    let shape = TextureShape { size, target: Target::Plane, format, levels: 1, samples, ..Default::default() };
    connection.pipe.create_texture(&calls::CreateTexture { texture: texture.handle(), shape });
    Ok(texture)
}

/// Copies from the bottom left corner of the first texture to that of the second, which may scale.
fn copy_corner(connection: &mut Connection, corners: [(&Owned<kind::Texture>, [u32; 2]); 2], format: Format) {
    let [(source, source_corners), (target, target_corners)] = corners.map(|(texture, [width, height])| {
        let image = Image { texture: texture.handle(), layers: 1, format, ..Default::default() };
        (image, [0, 0, width as i32, height as i32])
    });
    connection.pipe.blit(&calls::Blit {
        source,
        target,
        source_corners,
        target_corners,
        scissor: Rectangle::EVERYTHING,
        swizzle: IDENTITY,
        aspects: format.aspects(),
        ..Default::default()
    });
}

impl Window {
    pub fn new(device: &Device, connection: &mut Connection, visual: Visual, size: [u32; 2]) -> Result<Self> {
        let size = size.map(|side| side.min(device.capabilities.limits.texture_size));
        let mut create = |format, samples| create(connection, size, format, samples);
        let depth_stencil = visual.depth_stencil_format(device);
        Ok(Self {
            visual,
            size,
            back: create(visual.color, visual.samples)?,
            front: None,
            resolved: (visual.samples > 1).then(|| create(visual.color, 1)).transpose()?,
            depth_stencil: depth_stencil.map(|format| Ok((create(format, visual.samples)?, format))).transpose()?,
            accumulation: Vec::new(),
            transfer_buffers: Vec::new(),
            owner: None,
            probed: size,
            texture: None,
            swaps: false,
        })
    }

    /// The texture of a colour buffer. A new front buffer starts as the back one, which swaps preserve.
    pub fn color(&mut self, connection: &mut Connection, side: Side) -> Result<Owned<kind::Texture>> {
        if side == Side::Back || !self.visual.double_buffered {
            return Ok(self.back.clone());
        }
        if let Some(front) = &self.front {
            return Ok(front.clone());
        }
        let front = create(connection, self.size, self.visual.color, self.visual.samples)?;
        self.copy(connection, &self.back, &front);
        Ok(self.front.insert(front).clone())
    }

    pub fn copy(&self, connection: &mut Connection, source: &Owned<kind::Texture>, target: &Owned<kind::Texture>) {
        copy_corner(connection, [(source, self.size), (target, self.size)], self.visual.color);
    }

    /// Takes over what an earlier size's buffers hold, where the two overlap. Pixels keep their GL coordinates.
    pub fn inherit(&mut self, connection: &mut Connection, old: &mut Self) {
        let overlap = [0, 1].map(|axis| self.size[axis].min(old.size[axis]));
        let front = old.front.as_ref().and_then(|_| self.color(connection, Side::Front).ok());
        for (source, target) in [(&old.back, &self.back)].into_iter().chain(old.front.iter().zip(&front)) {
            // New pixels are undefined, and may be shown before they are drawn. A stretched picture flashes less than black.
            if overlap != self.size && self.visual.samples == 1 {
                copy_corner(connection, [(source, old.size), (target, self.size)], self.visual.color);
            }
            copy_corner(connection, [(source, overlap), (target, overlap)], self.visual.color);
        }
        if let (Some((source, format)), Some((target, _))) = (&old.depth_stencil, &self.depth_stencil) {
            copy_corner(connection, [(source, overlap), (target, overlap)], *format);
        }
        if !old.accumulation.is_empty() {
            let ([width, height], kept) = (self.size.map(|side| side as usize), overlap[0] as usize);
            self.accumulation = vec![[0.0; 4]; width * height];
            let rows = self.accumulation.chunks_mut(width.max(1)).zip(old.accumulation.chunks(old.size[0] as usize));
            rows.for_each(|(target, source)| target[..kept].copy_from_slice(&source[..kept]));
        }
        (self.owner, self.swaps) = (old.owner.take(), old.swaps);
    }

    /// A single-sampled texture with the contents of one side.
    pub fn picture(&self, connection: &mut Connection, side: Side) -> Handle<kind::Texture> {
        let source = self.front.as_ref().filter(|_| side == Side::Front).unwrap_or(&self.back);
        if let Some(resolved) = &self.resolved {
            self.copy(connection, source, resolved);
        }
        self.resolved.as_ref().unwrap_or(source).handle()
    }
}
