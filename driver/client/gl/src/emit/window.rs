//! The default framebuffer: ordinary textures, of which a window system shows one.

use mgpipe_core::Format;
use mgpipe_core::resource::{IDENTITY, Image, Rectangle, Target, TextureShape};

use crate::connection::{Connection, Device};
use crate::emit::prelude::*;
use crate::state::framebuffer::attachment::Attachment;
use crate::state::framebuffer::object::{FRONT, Framebuffer};
use crate::state::window::{Owner, Side, Visual, Window};

/// How a command calls out to the window system. The layer that knows which context is current supplies it.
pub trait WindowSystem {
    /// Whether the calling thread may call out. A dispatch thread may not.
    fn is_reachable(&self) -> bool;

    /// Runs `call` with no context current, since the window system calls back in and must not find the caller's.
    fn call_out(&self, call: &mut dyn FnMut());
}

/// Calls the window system's side of a drawable.
fn call_owner(ctx: &mut Context, window: Option<Object<Window>>, call: fn(&dyn Owner)) {
    // A forked child shares its parent's connection to the window system, and a request would corrupt that.
    if ctx.state.device.inbox.is_inherited() {
        return;
    }
    let mut owner = window.and_then(|window| window.borrow().owner.as_ref()?.upgrade());
    let window_system = ctx.window_system;
    if owner.is_some() {
        // This may be the last reference to the owner, whose `Drop` takes the lock.
        window_system.call_out(&mut || ctx.wait(|_| owner.take().into_iter().for_each(|owner| call(&*owner))));
    }
}

/// Has the window system show what has been drawn to the visible buffer.
pub fn show_front(ctx: &mut Context) {
    call_owner(ctx, ctx.state.draw_window.clone(), |owner| owner.show_front());
}

/// Few programs use a front buffer, so swaps keep none until one is chosen. By then the back buffer may have moved on,
/// and only the window has the last frame.
pub fn notice_buffers(ctx: &mut Context, framebuffer: Object<Framebuffer>) {
    let lacks_front = |window: &Window| window.swaps && window.front.is_none() && !window.back_is_shown;
    let window = match &*framebuffer.borrow() {
        Framebuffer { input, outputs, attachments, .. } if *input == Some(FRONT) || outputs.contains(&Some(FRONT)) => {
            match &attachments[FRONT] {
                Some(Attachment::Window(window, _)) if lacks_front(&window.borrow()) => window.clone(),
                _ => return,
            }
        }
        _ => return,
    };
    // No shared object may be held while the lock is let go.
    drop(framebuffer);
    if ctx.window_system.is_reachable() {
        call_owner(ctx, Some(window), |owner| owner.load_front());
    }
}

/// A new viewport from the corner is how a program answers a resize. One that draws only when something changes would
/// otherwise be left with a last frame of the old size.
pub fn notice_viewport(ctx: &mut Context, size: [u32; 2]) {
    let is_news = |window: &Object<Window>| {
        let mut window = window.borrow_mut();
        window.size != size && std::mem::replace(&mut window.probed, size) != size
    };
    if ctx.state.framebuffers.draw.name() == 0
        && ctx.window_system.is_reachable()
        && ctx.state.draw_window.as_ref().is_some_and(is_news)
    {
        call_owner(ctx, ctx.state.draw_window.clone(), |owner| owner.follow_window());
    }
}

/// Has the next verb fetch its attachments again, so that a swapped window learns when its back buffer is drawn to.
pub fn notice_swap(ctx: &mut Context) {
    ctx.state.dirty |= Dirty::FRAMEBUFFER;
}

/// Marks the end of a frame in the pipe's statistics.
pub fn end_frame(connection: &mut Connection) {
    connection.pipe.end_frame();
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
    convert_corner(connection, corners.map(|(texture, size)| (texture, size, format)));
}

fn convert_corner(connection: &mut Connection, corners: [(&Owned<kind::Texture>, [u32; 2], Format); 2]) {
    let [(source, source_corners), (target, target_corners)] = corners.map(|(texture, [width, height], format)| {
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
        aspects: target.format.aspects(),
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
            owner: None,
            probed: size,
            texture: None,
            swaps: false,
            back_is_shown: false,
            is_blank: true,
        })
    }

    /// The texture of a colour buffer. A new front buffer starts as the back one, which swaps preserve.
    pub fn color(&mut self, connection: &mut Connection, side: Side) -> Result<Owned<kind::Texture>> {
        self.is_blank = false;
        if side == Side::Back || !self.visual.double_buffered {
            self.back_is_shown = false;
            return Ok(self.back.clone());
        }
        if let Some(front) = &self.front {
            return Ok(front.clone());
        }
        let front = create(connection, self.size, self.visual.color, self.visual.samples)?;
        self.copy(connection, &self.back, &front);
        Ok(self.front.insert(front).clone())
    }

    /// Gives the front buffer the picture that `write` puts in a texture of eight-bit RGBA.
    pub fn load_front(
        &mut self,
        connection: &mut Connection,
        write: impl FnOnce(&mut Connection, Handle<kind::Texture>),
    ) -> Result {
        let (front, picture) =
            (self.color(connection, Side::Front)?, create(connection, self.size, Format::Rgba8Unorm, 1)?);
        write(connection, picture.handle());
        convert_corner(
            connection,
            [(&picture, self.size, Format::Rgba8Unorm), (&front, self.size, self.visual.color.linear())],
        );
        Ok(())
    }

    fn copy(&self, connection: &mut Connection, source: &Owned<kind::Texture>, target: &Owned<kind::Texture>) {
        copy_corner(connection, [(source, self.size), (target, self.size)], self.visual.color);
    }

    /// Takes over what an earlier size's buffers hold, where the two overlap. Pixels keep their GL coordinates.
    pub fn inherit(&mut self, connection: &mut Connection, old: &mut Self) {
        // Many programs resize a window before they draw. A driver may have to compile a shader for a first blit.
        if !old.is_blank {
            self.copy_overlap(connection, old);
        }
        (self.owner, self.swaps, self.back_is_shown) = (old.owner.take(), old.swaps, old.back_is_shown);
        self.is_blank = old.is_blank;
    }

    fn copy_overlap(&mut self, connection: &mut Connection, old: &Self) {
        let overlap = [0, 1].map(|axis| self.size[axis].min(old.size[axis]));
        let front = old.front.as_ref().and_then(|_| self.color(connection, Side::Front).ok());
        for (source, target) in [(&old.back, &self.back)].into_iter().chain(old.front.iter().zip(&front)) {
            // New pixels are undefined, and may be shown before they are drawn. After a picture, a stretched one flashes
            // less than black.
            if overlap != self.size && self.visual.samples == 1 && (old.swaps || !self.visual.double_buffered) {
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
    }

    /// Gives the front buffer, if there is one, the contents of the back one.
    pub fn swap(&mut self, connection: &mut Connection) {
        (self.swaps, self.back_is_shown) = (true, true);
        if let Some(front) = &self.front {
            self.copy(connection, &self.back, front);
        }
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
