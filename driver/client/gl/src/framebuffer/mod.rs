//! Framebuffers: their names and bindings, and the emitter that hands the draw framebuffer to the pipe.
//!
//! The default framebuffer is an object like any other, whose attachments are a window's textures.

pub mod attachment;
pub mod blit;
pub mod buffers;
pub mod clear;
pub mod direct;
pub mod object;
pub mod query;
pub mod read;
pub mod renderbuffer;

pub use attachment::Attachment;
use mgpipe_core::capabilities::FormatUsage;
use mgpipe_core::format::Numeric;
use mgpipe_core::limits::COLOR_ATTACHMENTS;
use mgpipe_core::resource::Image;
pub use object::Framebuffer;
use object::{DEPTH, STENCIL};
pub use query::state;
pub use renderbuffer::Renderbuffer;

use crate::pixel::format::Part;
use crate::pixel::{Base, InternalFormat, Surface};
use crate::prelude::*;
use crate::state::enable::Capability;
use crate::tracker;

gl_enum! {
    pub enum Target ("unknown framebuffer target") {
        Both = FRAMEBUFFER, Draw = DRAW_FRAMEBUFFER, Read = READ_FRAMEBUFFER,
    }
}

/// A share group's renderbuffers.
#[derive(Default)]
pub struct Shared {
    pub renderbuffers: Names<Renderbuffer>,
}

/// A context's framebuffers and their bindings.
pub struct State {
    pub names: Names<Framebuffer>,
    pub draw: Object<Framebuffer>,
    pub read: Object<Framebuffer>,
    pub renderbuffer: Option<Object<Renderbuffer>>,
    /// The default framebuffers for drawing and for reading, whose windows may differ.
    defaults: [Object<Framebuffer>; 2],
    facts: Facts,
}

impl Default for State {
    fn default() -> Self {
        let defaults = [(); 2].map(|()| Object::new(0, Framebuffer::of_windows()));
        let [draw, read] = defaults.clone();
        Self { names: Names::default(), draw, read, renderbuffer: None, defaults, facts: Facts::default() }
    }
}

/// What other state depends on of the draw framebuffer. Masks have a bit for each draw buffer.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Facts {
    pub size: [u32; 2],
    /// 1 if it is not multisampled.
    pub samples: u8,
    /// 0 unless it is layered.
    pub layers: u16,
    pub has_depth: bool,
    pub has_stencil: bool,
    /// The draw buffers that have an image.
    pub colors: u8,
    pub integer: u8,
    /// Those that the device cannot blend, the integer ones among them.
    pub unblended: u8,
    /// Those that are not unsigned normalised.
    pub float: u8,
    /// Those that are signed normalised.
    pub signed: u8,
    /// Those that are normalised but stored as floats, so that the device clamps nothing.
    pub widened: u8,
    /// Those whose stored alpha must read as one.
    pub opaque: u8,
    /// Those whose red is their alpha too.
    pub intensity: u8,
    /// Whether GL's first draw buffer stands for both of a window's, of which the second is the pipe's second.
    pub is_front_and_back: bool,
}

impl Facts {
    /// Which draw buffer's blend state and write mask apply to one of the pipe's.
    pub fn state_of(&self, index: usize) -> usize {
        if self.is_front_and_back { 0 } else { index }
    }
}

/// As of the last [`emit`].
#[inline]
pub fn facts(ctx: &Context) -> &Facts {
    &ctx.framebuffers.facts
}

/// Whether any draw buffer is other than fixed-point. Unlike the [`Facts`], this needs no verb first.
pub fn has_unbounded_color(ctx: &Context) -> bool {
    any_draw_buffer(ctx, |format| format.range().is_none())
}

pub fn has_integer_color(ctx: &Context) -> bool {
    any_draw_buffer(ctx, InternalFormat::is_integer)
}

fn any_draw_buffer(ctx: &Context, test: fn(&InternalFormat) -> bool) -> bool {
    let framebuffer = ctx.framebuffers.draw.borrow();
    let mut formats = framebuffer.outputs.iter().filter_map(|&point| Some(framebuffer.attached(point?)?.format));
    formats.any(test)
}

/// The image of each draw buffer.
pub fn draw_surfaces(ctx: &mut Context) -> Result<[Option<Surface>; COLOR_ATTACHMENTS]> {
    let (framebuffer, mut surfaces) = (ctx.framebuffers.draw.clone(), [const { None }; COLOR_ATTACHMENTS]);
    let framebuffer = framebuffer.borrow();
    for (surface, point) in surfaces.iter_mut().zip(framebuffer.outputs) {
        *surface = point.map(|point| framebuffer.surface(ctx, point)).transpose()?.flatten();
    }
    Ok(surfaces)
}

/// Whether draws encode the colours that go to sRGB images.
pub fn encodes_srgb(ctx: &Context) -> bool {
    ctx.enabled(Capability::FramebufferSrgb) || !ctx.can(Ability::SRGB_WRITE_CONTROL)
}

/// The framebuffer that a command on `target` acts on.
pub fn bound(ctx: &Context, target: Target) -> Object<Framebuffer> {
    if target == Target::Read { &ctx.framebuffers.read } else { &ctx.framebuffers.draw }.clone()
}

/// Call this when an image that any framebuffer may have attached has changed its description or its place.
pub fn images_changed(ctx: &mut Context) {
    ctx.dirty |= Dirty::FRAMEBUFFER;
    ctx.connection.invalidate(Dirty::FRAMEBUFFER);
}

/// Called when the context's `draw_window` or `read_window` has changed.
pub fn windows_changed(ctx: &mut Context) {
    for (default, window) in ctx.framebuffers.defaults.iter().zip([&ctx.draw_window, &ctx.read_window]) {
        default.borrow_mut().show_in(window.as_ref(), ctx.api);
    }
    ctx.dirty |= Dirty::FRAMEBUFFER;
}

/// Whether drawing goes to the window's visible buffer.
pub fn draws_to_front(ctx: &Context) -> bool {
    let default = ctx.framebuffers.defaults[0].borrow();
    default
        .outputs
        .iter()
        .flatten()
        .any(|&point| default.attachments[point].as_ref().is_some_and(Attachment::is_visible))
}

/// Takes the attachments of an object that is being deleted out of the bound framebuffers.
pub fn detach(ctx: &mut Context, is_deleted: impl Fn(&Attachment) -> bool) {
    for framebuffer in [&ctx.framebuffers.draw, &ctx.framebuffers.read] {
        for attachment in &mut framebuffer.borrow_mut().attachments {
            if attachment.take_if(|attachment| is_deleted(attachment)).is_some() {
                ctx.dirty |= Dirty::FRAMEBUFFER;
            }
        }
    }
}

/// Fails if the draw framebuffer is incomplete. Otherwise binds it, and marks what depends on its [`Facts`].
pub fn emit(ctx: &mut Context) -> Result {
    let framebuffer = ctx.framebuffers.draw.clone();
    let framebuffer = framebuffer.borrow();
    let extent = framebuffer.extent(ctx)?;
    let srgb = encodes_srgb(ctx);
    let image = |surface: &Surface| Image { layers: extent.layers.max(1), ..surface.image(srgb) };
    let has = |point, part| framebuffer.attached(point).is_some_and(|attached| attached.format.bits(part) > 0);
    let (has_depth, has_stencil) = (has(DEPTH, Part::Depth), has(STENCIL, Part::Stencil));
    let mut facts = Facts {
        size: extent.size,
        samples: extent.samples.max(1),
        layers: extent.layers,
        has_depth,
        has_stencil,
        is_front_and_back: framebuffer.outputs[1].is_some() && framebuffer.draw_buffers[1] == gl::NONE,
        ..Facts::default()
    };
    let mut colors = [Image::default(); COLOR_ATTACHMENTS];
    for (output, point) in framebuffer.outputs.iter().enumerate() {
        let Some(surface) = point.map(|point| framebuffer.surface(ctx, point)).transpose()?.flatten() else { continue };
        let (format, bit) = (surface.format, |is_set: bool| u8::from(is_set) << output);
        colors[output] = image(&surface);
        facts.colors |= bit(true);
        facts.integer |= bit(format.is_integer());
        facts.unblended |= bit(format.is_integer() || !surface.can(ctx, FormatUsage::BLEND));
        facts.float |= bit(format.component_type() != gl::UNSIGNED_NORMALIZED);
        facts.signed |= bit(format.numeric() == Numeric::Snorm);
        facts.widened |= bit(format.range().is_some() && surface.stored.info().numeric == Numeric::Float);
        facts.opaque |= bit(!format.base.channels()[3] && format.base != Base::Intensity);
        facts.intensity |= bit(format.base == Base::Intensity);
    }
    let depth_stencil = framebuffer.surface(ctx, if has_depth { DEPTH } else { STENCIL })?;
    let call = calls::SetFramebuffer {
        depth_stencil: depth_stencil.as_ref().map(image).unwrap_or_default(),
        size: extent.size.map(|side| side.max(1)),
        layers: extent.layers,
        samples: facts.samples,
        ..Default::default()
    };
    tracker::set_framebuffer(ctx, call, &colors[..(u8::BITS - facts.colors.leading_zeros()) as usize]);
    let dependent = Dirty::RENDER_STATE | Dirty::DYNAMIC | Dirty::PROGRAM | Dirty::CHECKS;
    ctx.dirty.update(dependent, &mut ctx.framebuffers.facts, facts);
    // These depend on more of each format than the facts hold.
    ctx.dirty |= Dirty::COLOR_OUTPUTS;
    Ok(())
}

#[doc(alias = "glGenFramebuffers")]
pub fn generate(ctx: &mut Context, names: &mut [u32]) {
    ctx.framebuffers.names.generate(names);
}

#[doc(alias = "glIsFramebuffer")]
pub fn is_framebuffer(ctx: &mut Context, name: u32) -> bool {
    ctx.framebuffers.names.get(name).is_some()
}

#[doc(alias = "glDeleteFramebuffers")]
pub fn delete(ctx: &mut Context, names: &[u32]) {
    let state = &mut ctx.framebuffers;
    for framebuffer in names.iter().filter_map(|&name| state.names.remove(name)) {
        if state.draw == framebuffer {
            state.draw = state.defaults[0].clone();
            ctx.dirty |= Dirty::FRAMEBUFFER;
        }
        if state.read == framebuffer {
            state.read = state.defaults[1].clone();
        }
    }
}

#[doc(alias = "glBindFramebuffer{,EXT}")]
pub fn bind(ctx: &mut Context, target: Target, name: u32) -> Result {
    let framebuffer = ctx.framebuffers.names.get_or_make(name, !ctx.has(CORE), Framebuffer::default);
    require(name == 0 || framebuffer.is_some(), InvalidOperation("the name is not from glGenFramebuffers"))?;
    let state = &mut ctx.framebuffers;
    let [draw, read] = state.defaults.each_ref().map(|default| framebuffer.as_ref().unwrap_or(default).clone());
    if target != Target::Read {
        ctx.dirty.update(Dirty::FRAMEBUFFER, &mut state.draw, draw);
    }
    if target != Target::Draw {
        state.read = read;
    }
    Ok(())
}

#[doc(alias = "glCheckFramebufferStatus")]
pub fn check_status(ctx: &mut Context, target: Target) -> u32 {
    bound(ctx, target).borrow().status(ctx)
}
