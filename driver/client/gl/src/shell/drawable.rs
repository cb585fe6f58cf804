//! The default framebuffer: ordinary textures, of which a window system shows one.

use std::mem::ManuallyDrop;
use std::sync::{Arc, Weak};

use mgpipe_core::Format;
use mgpipe_core::capabilities::FormatUsage;
use mgpipe_core::resource::{IDENTITY, Image, Rectangle, Target, TextureShape};

use mgpipe_pipe::SharedBlock;

use super::with_current;
use crate::connection::{Connection, Device, Fence};
use crate::glthread::CURRENT;
use crate::prelude::*;
use crate::texture::Texture;

/// One for the frame being shown, one for the frame on its way, and one to spare.
const TRANSFER_BUFFERS: usize = 3;

/// The buffers of a default framebuffer, as a config describes them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Visual {
    /// An sRGB format makes the framebuffer sRGB-capable.
    pub color: Format,
    /// If not, the format's alpha is ignored.
    pub has_alpha: bool,
    /// 0, 16, 24 or 32.
    pub depth_bits: u8,
    /// 0 or 8.
    pub stencil_bits: u8,
    /// 1 if it is not multisampled.
    pub samples: u8,
    /// If not, it has only [`Side::Back`], whatever GL calls that.
    pub double_buffered: bool,
}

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

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Front,
    Back,
}

/// The window system's side of a drawable. GL calls it without the lock.
pub trait Owner: Send + Sync {
    /// Shows what the program has drawn to the visible buffer.
    fn show_front(&self);

    /// Resizes the drawable, if its window has changed size.
    fn follow_window(&self);
}

/// Calls the owner of the drawable that the context draws to.
pub fn tell_owner(ctx: &mut Context, call: impl FnOnce(&dyn Owner) + Send) {
    // A forked child shares its parent's connection to the window system, and a request would corrupt that.
    if ctx.device.inbox.is_inherited() {
        return;
    }
    if let Some(owner) = ctx.draw_window.as_ref().and_then(|window| window.borrow().owner.as_ref()?.upgrade()) {
        // The window system calls back in, and must not find this call's context.
        let current = CURRENT.replace(std::ptr::null());
        ctx.wait(move |_| call(&*owner));
        CURRENT.set(current);
    }
}

/// A new viewport from the corner is how a program answers a resize. One that draws only when something changes would
/// otherwise be left with a last frame of the old size.
pub fn notice_viewport(ctx: &mut Context, size: [u32; 2]) {
    let is_news = |window: &Object<Window>| {
        let mut window = window.borrow_mut();
        window.size != size && std::mem::replace(&mut window.probed, size) != size
    };
    // A dispatch thread has no current context, and may not call the window system.
    if ctx.framebuffers.draw.name() == 0 && !CURRENT.get().is_null() && ctx.draw_window.as_ref().is_some_and(is_news) {
        tell_owner(ctx, |owner| owner.follow_window());
    }
}

/// A default framebuffer's storage.
pub struct Window {
    pub visual: Visual,
    /// As the window system gave it. Textures are at least one texel each way.
    pub size: [u32; 2],
    back: Owned<kind::Texture>,
    /// Made when it is first used, as few programs do.
    front: Option<Owned<kind::Texture>>,
    /// The single-sampled copy that is shown in place of a multisampled buffer.
    resolved: Option<Owned<kind::Texture>>,
    pub depth_stencil: Option<(Owned<kind::Texture>, Format)>,
    /// The accumulation buffer, which is empty until it is first used.
    pub accumulation: Vec<[f32; 4]>,
    /// Buffers in which frames come back, where the client shows them.
    transfer_buffers: Vec<(Owned<kind::Buffer>, SharedBlock)>,
    owner: Option<Weak<dyn Owner>>,
    /// The last viewport size that made the owner look at its window.
    probed: [u32; 2],
    /// The texture that the colour buffer has been lent to.
    pub(super) texture: Option<Object<Texture>>,
    /// Whether it has been swapped. Until then, a flush ends a frame in the statistics.
    pub swaps: bool,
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
    fn new(device: &Device, connection: &mut Connection, visual: Visual, size: [u32; 2]) -> Result<Self> {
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

    /// Its size, if it has an owner.
    pub(crate) fn owned_size(&self) -> Option<[u32; 2]> {
        self.owner.as_ref().map(|_| self.size)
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

    fn copy(&self, connection: &mut Connection, source: &Owned<kind::Texture>, target: &Owned<kind::Texture>) {
        copy_corner(connection, [(source, self.size), (target, self.size)], self.visual.color);
    }

    /// Takes over what an earlier size's buffers hold, where the two overlap. Pixels keep their GL coordinates.
    fn inherit(&mut self, connection: &mut Connection, old: &mut Self) {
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
    fn picture(&self, connection: &mut Connection, side: Side) -> Handle<kind::Texture> {
        let source = self.front.as_ref().filter(|_| side == Side::Front).unwrap_or(&self.back);
        if let Some(resolved) = &self.resolved {
            self.copy(connection, source, resolved);
        }
        self.resolved.as_ref().unwrap_or(source).handle()
    }
}

/// A default framebuffer, as a window system holds it. A context that has it current keeps its storage alive.
pub struct Drawable {
    window: ManuallyDrop<Object<Window>>,
    device: Arc<Device>,
}

// SAFETY: the window is only reached under the lock.
unsafe impl Send for Drawable {}
// SAFETY: as above.
unsafe impl Sync for Drawable {}

impl Drawable {
    /// `None` if the connection has too many textures.
    pub fn new(device: &Arc<Device>, visual: Visual, size: [u32; 2]) -> Option<Self> {
        let mut connection = device.lock();
        let window = Object::new(0, Window::new(device, &mut connection, visual, size).ok()?);
        Some(Self { window: ManuallyDrop::new(window), device: Arc::clone(device) })
    }

    pub fn device(&self) -> &Arc<Device> {
        &self.device
    }

    /// The connection is the proof that the lock is held.
    pub(crate) fn window(&self, _: &Connection) -> &Object<Window> {
        &self.window
    }

    /// Its size, which the device's largest texture bounds.
    pub fn size(&self) -> [u32; 2] {
        self.window(&self.device.lock()).borrow().size
    }

    /// Changes its size, and keeps what still fits. If there is no room for new buffers, it keeps the old ones.
    pub fn resize(&self, size: [u32; 2]) {
        with_current(crate::sync::settle);
        let mut connection = self.device.lock();
        let mut window = self.window(&connection).borrow_mut();
        if window.size != size
            && let Ok(mut resized) = Window::new(&self.device, &mut connection, window.visual, size)
        {
            resized.inherit(&mut connection, &mut window);
            *window = resized;
            connection.invalidate(Dirty::FRAMEBUFFER);
        }
    }

    pub fn set_owner(&self, owner: Weak<dyn Owner>) {
        self.window(&self.device.lock()).borrow_mut().owner = Some(owner);
    }

    /// A shared buffer with room for a picture of four bytes a pixel. It is the caller's until the block is dropped.
    pub fn transfer_buffer(&self, connection: &mut Connection) -> Option<(Handle<kind::Buffer>, SharedBlock)> {
        let Window { transfer_buffers, size: [width, height], .. } = &mut *self.window(connection).borrow_mut();
        if transfer_buffers.len() < TRANSFER_BUFFERS && !transfer_buffers.iter().any(|(_, block)| block.is_unique()) {
            transfer_buffers.extend(connection.share_buffer(&self.device, 4 * *width as usize * *height as usize));
        }
        transfer_buffers
            .iter()
            .find(|(_, block)| block.is_unique())
            .map(|(buffer, block)| (buffer.handle(), block.clone()))
    }

    /// Hands `send` a single-sampled texture of one side, to present or read, and then flushes.
    pub fn show<T>(&self, side: Side, send: impl FnOnce(&mut Connection, Handle<kind::Texture>) -> T) -> (T, Fence) {
        with_current(crate::sync::settle);
        let mut connection = self.device.lock();
        let picture = self.window(&connection).borrow().picture(&mut connection, side);
        (send(&mut connection, picture), connection.flush())
    }

    /// Ends a frame: shows the back buffer, which keeps its contents and becomes the front one too.
    pub fn swap<T>(&self, send: impl FnOnce(&mut Connection, Handle<kind::Texture>) -> T) -> (T, Fence) {
        with_current(crate::tracker::report_statistics);
        let shown = self.show(Side::Back, |connection, picture| {
            let mut window = self.window(connection).borrow_mut();
            window.swaps = true;
            if let Some(front) = &window.front {
                window.copy(connection, &window.back, front);
            }
            drop(window);
            send(connection, picture)
        });
        self.device.lock().pipe.end_frame();
        shown
    }
}

impl Drop for Drawable {
    fn drop(&mut self) {
        let mut connection = self.device.lock();
        // SAFETY: the field is not used again.
        unsafe { ManuallyDrop::drop(&mut self.window) };
        connection.bury();
    }
}
