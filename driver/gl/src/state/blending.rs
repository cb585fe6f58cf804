//! Advanced blend equations. The fragment shader does them, with a copy of the draw buffer that each draw makes first.

use mgpipe_core::Format;
use mgpipe_core::capabilities::FormatUsage;
use mgpipe_core::resource::{IDENTITY, TextureView};
use mgpipe_core::state::TextureBinding;
pub use mgpipe_glsl::BlendEquation as Equation;

use super::enable::Capability;
use crate::pixel::{Block, InternalFormat, Surface};
use crate::prelude::*;
use crate::texture::sampling;
use crate::{framebuffer, program};

pub const FEATURE: Features = ext::KHR_blend_equation_advanced.or(ES_3_2);

gl_enum! {
    impl Equation ("unknown blend equation") {
        Multiply = MULTIPLY, Screen = SCREEN, Overlay = OVERLAY, Darken = DARKEN, Lighten = LIGHTEN,
        ColorDodge = COLORDODGE, ColorBurn = COLORBURN, HardLight = HARDLIGHT, SoftLight = SOFTLIGHT,
        Difference = DIFFERENCE, Exclusion = EXCLUSION,
        Hue = HSL_HUE, Saturation = HSL_SATURATION, Color = HSL_COLOR, Luminosity = HSL_LUMINOSITY,
    }
}

/// Where the draw buffer is copied to.
pub struct TargetCopy {
    surface: Surface,
    view: Owned<kind::View>,
}

/// The equation that draws use, if it is an advanced one.
#[inline]
pub fn equation(ctx: &Context) -> Option<Equation> {
    let blends = || ctx.enabled_mask(Capability::Blend) as u8 & !framebuffer::facts(ctx).integer & 1 != 0;
    ctx.state.color.outputs[0].advanced.filter(|_| blends())
}

/// Fails if the program or the framebuffer cannot go with the equation.
pub fn check(ctx: &Context) -> Result {
    let colors = framebuffer::facts(ctx).colors;
    let mut blended = crate::bits((ctx.enabled_mask(Capability::Blend) & u16::from(colors)).into());
    let Some(equation) = blended.find_map(|index| ctx.state.color.outputs[index].advanced) else { return Ok(()) };
    require(colors == 1, InvalidOperation("an advanced blend equation has one draw buffer"))?;
    let supported = program::interface(ctx).map_or(u16::MAX, |program| program.blend_support.unwrap_or(0));
    require(supported >> equation as u8 & 1 != 0, InvalidOperation("the shader does not support the blend equation"))
}

/// What the shader's sampler of the copy is bound to.
#[cold]
pub fn binding(ctx: &mut Context) -> Result<TextureBinding> {
    let facts = *framebuffer::facts(ctx);
    let is_wide = facts.float != 0 && ctx.device.capabilities.supports(Format::Rgba32Float, FormatUsage::ATTACHMENT);
    let format = InternalFormat::named(if is_wide { gl::RGBA32F } else { gl::RGBA16F }).expect("the table has it");
    let [width, height] = facts.size.map(|side| side.max(1));
    let suits = |copy: &TargetCopy| copy.surface.format == format && copy.surface.level_size() == [width, height, 1];
    let copy = match ctx.draws.target_copy.take().filter(suits) {
        Some(copy) => copy,
        None => {
            let (surface, view) =
                (Surface::scratch(ctx, format, format.natural, [width, height])?, ctx.connection.mint()?);
            let (texture, format) = (surface.storage.handle(), format.natural);
            let state = TextureView { texture, layers: 1, levels: 1, swizzle: IDENTITY, format, ..Default::default() };
            ctx.connection.pipe.create_texture_view(&calls::CreateTextureView { view: view.handle(), state });
            TargetCopy { surface, view }
        }
    };
    let view = ctx.draws.target_copy.insert(copy).view.handle();
    Ok(TextureBinding { view, sampler: sampling::find_sampler(ctx, Default::default())? })
}

/// Brings the copy up to date, for a draw that blends with it.
pub fn copy_target(ctx: &mut Context) -> Result {
    let (framebuffer, srgb) = (ctx.framebuffers.draw.clone(), ctx.enabled(Capability::FramebufferSrgb));
    let Some(point) = framebuffer.borrow().outputs[0].filter(|_| equation(ctx).is_some()) else { return Ok(()) };
    let target = framebuffer.borrow().surface(ctx, point)?;
    if let Some((target, copy)) = target.zip(ctx.draws.target_copy.as_ref()) {
        let blit = target.blit_to(Block::whole(copy.surface.level_size()), &copy.surface, [0, 0], srgb);
        let scissor = super::viewport::scissor(ctx, 0);
        ctx.connection.pipe.blit(&calls::Blit { scissor, ..blit });
    }
    Ok(())
}

/// Every draw makes its own copy, and so already sees those before it.
#[doc(alias = "glBlendBarrier")]
pub fn barrier(_: &mut Context) {}
