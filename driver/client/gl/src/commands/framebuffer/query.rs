//! The queries of framebuffers and their attachments.

use super::attachment::points;
use super::{Target, bound};
use crate::emit::pixel::read_ahead;
use crate::emit::prelude::*;
use crate::state::fragment::draw_buffer_count;
use crate::state::framebuffer::attachment::{Attached, Attachment};
use crate::state::framebuffer::object::{BACK, DEPTH, FRONT, Framebuffer, STENCIL};
use crate::state::framebuffer::query::{bits, drawn, sample_position};
use crate::state::framebuffer::renderbuffer::most_samples;
use crate::state::pixel::client::preferred;
use crate::state::pixel::format::Part;
use crate::state::pixel::format::max_samples;
use crate::state::texture::target::TextureTarget;

const MULTISAMPLE_TEXTURES: Features = ext::ARB_texture_multisample.or(ES_3_1);
const NO_ATTACHMENTS: Features = ext::ARB_framebuffer_no_attachments.or(ES_3_1);
const CHANNEL_BITS: Features = COMPAT.or(ES);

fn samples(state: &GlState) -> u8 {
    state.framebuffers.draw.borrow().extent(state).map_or(0, |extent| extent.samples)
}

fn preferred_read(state: &GlState) -> (u32, u32) {
    let framebuffer = state.framebuffers.read.borrow();
    let attached = framebuffer.input.and_then(|point| framebuffer.attached(point));
    attached
        .filter(|attached| !framebuffer.is_default && attached.format.base.is_color())
        .map_or((gl::RGBA, gl::UNSIGNED_BYTE), |attached| preferred(attached.format))
}

fn is_double_buffered(state: &GlState) -> bool {
    let framebuffer = state.framebuffers.draw.borrow();
    framebuffer.is_default && framebuffer.attachments[BACK].as_ref().is_some_and(|back| !back.is_visible())
}

fn has_integer_attachment(state: &GlState) -> bool {
    (0..DEPTH).filter_map(|point| state.framebuffers.draw.borrow().attached(point)).any(|it| it.format.is_integer())
}

fn is_signed(state: &GlState, part: Part) -> bool {
    let has_sign = |Attached { format, .. }| {
        !matches!(format.component_type(), gl::UNSIGNED_NORMALIZED | gl::UNSIGNED_INT)
            && format.name != gl::R11F_G11F_B10F
    };
    bits(state, part) > 0 && drawn(state, part).is_some_and(has_sign)
}

state_table! {
    fn fixed_state(state) {
        DRAW_FRAMEBUFFER_BINDING => state.framebuffers.draw.name(),
        READ_FRAMEBUFFER_BINDING => state.framebuffers.read.name(),
        RENDERBUFFER_BINDING => name_of(&state.framebuffers.renderbuffer),
        DRAW_BUFFER if DESKTOP => state.framebuffers.draw.borrow().draw_buffers[0],
        READ_BUFFER => state.framebuffers.read.borrow().read_buffer,
        RED_BITS if CHANNEL_BITS => bits(state, Part::Red),
        GREEN_BITS if CHANNEL_BITS => bits(state, Part::Green),
        BLUE_BITS if CHANNEL_BITS => bits(state, Part::Blue),
        ALPHA_BITS if CHANNEL_BITS => bits(state, Part::Alpha),
        DEPTH_BITS if CHANNEL_BITS => bits(state, Part::Depth),
        STENCIL_BITS if CHANNEL_BITS => bits(state, Part::Stencil),
        SAMPLES => samples(state),
        SAMPLE_BUFFERS => samples(state) > 0,
        DOUBLEBUFFER if DESKTOP => is_double_buffered(state),
        STEREO if DESKTOP => false,
        INDEX_MODE | INDEX_BITS | AUX_BUFFERS if COMPAT => 0,
        RGBA_MODE if COMPAT => true,
        RGBA_FLOAT_MODE_ARB if DESKTOP => {
            drawn(state, Part::Red).is_some_and(|it| it.format.component_type() == gl::FLOAT)
        },
        RGBA_INTEGER_MODE_EXT if DESKTOP => has_integer_attachment(state),
        RGBA_SIGNED_COMPONENTS_EXT if DESKTOP => {
            [Part::Red, Part::Green, Part::Blue, Part::Alpha].map(|part| is_signed(state, part))
        },
        FRAMEBUFFER_SRGB_CAPABLE_EXT if DESKTOP => drawn(state, Part::Red).is_some_and(|it| it.stored.is_srgb()),
        IMPLEMENTATION_COLOR_READ_FORMAT => preferred_read(state).0,
        IMPLEMENTATION_COLOR_READ_TYPE => preferred_read(state).1,
        MAX_COLOR_ATTACHMENTS | MAX_DRAW_BUFFERS => draw_buffer_count(state),
        MAX_FRAMEBUFFER_WIDTH | MAX_FRAMEBUFFER_HEIGHT if NO_ATTACHMENTS => state.limits().texture_size,
        MAX_FRAMEBUFFER_LAYERS if NO_ATTACHMENTS => state.limits().array_layers,
        MAX_FRAMEBUFFER_SAMPLES if NO_ATTACHMENTS => max_samples(&state.capabilities),
        MAX_RENDERBUFFER_SIZE => state.limits().texture_size,
        MAX_SAMPLES if NOT_ES_2 => max_samples(&state.capabilities),
        MAX_COLOR_TEXTURE_SAMPLES if MULTISAMPLE_TEXTURES => most_samples(state, &[gl::RGBA8]),
        MAX_DEPTH_TEXTURE_SAMPLES if MULTISAMPLE_TEXTURES => most_samples(state, &[gl::DEPTH24_STENCIL8]),
        MAX_INTEGER_SAMPLES if MULTISAMPLE_TEXTURES => most_samples(state, &[gl::RGBA8UI, gl::RGBA32I]).max(1),
    }
}

pub fn get_value(state: &GlState, name: u32) -> Option<Value> {
    match name.wrapping_sub(gl::DRAW_BUFFER0) as usize {
        output if output < draw_buffer_count(state) => {
            Some(state.framebuffers.draw.borrow().draw_buffers[output].into())
        }
        _ => fixed_state(state, name),
    }
}

#[doc(alias = "glGetMultisamplefv")]
pub fn get_multisample(state: &GlState, name: u32, index: usize, answer: Answer) -> Result {
    require(name == gl::SAMPLE_POSITION, InvalidEnum("unknown multisample parameter"))?;
    answer.put(sample_position(samples(state), index).ok_or(InvalidValue("there is no such sample"))?);
    Ok(())
}

/// The point that a query names. None for a buffer that no window has.
fn queried_point(state: &GlState, framebuffer: &Framebuffer, name: u32) -> Result<Option<usize>> {
    if !framebuffer.is_default {
        let points = points(state, name)?;
        let are_one = framebuffer.attachments[*points.start()] == framebuffer.attachments[*points.end()];
        require(are_one, InvalidOperation("depth and stencil are in different images"))?;
        return Ok(Some(*points.start()));
    }
    require(state.has(NOT_ES_2), InvalidOperation("the default framebuffer cannot be queried"))?;
    let has_back = !framebuffer.attachments[BACK].as_ref().is_some_and(Attachment::is_visible);
    Ok(match name {
        gl::DEPTH => Some(DEPTH),
        gl::STENCIL => Some(STENCIL),
        gl::BACK => Some(BACK),
        gl::BACK_LEFT if state.has(DESKTOP) => has_back.then_some(BACK),
        gl::FRONT_LEFT | gl::FRONT if state.has(DESKTOP) => Some(FRONT),
        gl::FRONT_RIGHT | gl::BACK_RIGHT if state.has(DESKTOP) => None,
        _ => return Err(InvalidEnum("unknown attachment")),
    })
}

pub fn attachment_parameter(state: &GlState, framebuffer: &Framebuffer, point_name: u32, name: u32) -> Result<u32> {
    const UNKNOWN: Error = InvalidEnum("the attachment has no such parameter");
    let point = queried_point(state, framebuffer, point_name)?;
    let Some(attachment) = point.and_then(|point| framebuffer.attachments[point].as_ref()) else {
        return match name {
            gl::FRAMEBUFFER_ATTACHMENT_OBJECT_TYPE => Ok(gl::NONE),
            _ if !state.has(NOT_ES_2) => Err(UNKNOWN),
            gl::FRAMEBUFFER_ATTACHMENT_OBJECT_NAME => Ok(0),
            _ => Err(InvalidOperation("nothing is attached")),
        };
    };
    let format = attachment.describe().map(|attached| attached.format);
    let bits = |part| format.map_or(0, |format| format.bits(part).into());
    Ok(match (name, attachment) {
        (gl::FRAMEBUFFER_ATTACHMENT_OBJECT_TYPE, Attachment::Renderbuffer(_)) => gl::RENDERBUFFER,
        (gl::FRAMEBUFFER_ATTACHMENT_OBJECT_TYPE, Attachment::Texture(..)) => gl::TEXTURE,
        (gl::FRAMEBUFFER_ATTACHMENT_OBJECT_TYPE, Attachment::Window(..)) => gl::FRAMEBUFFER_DEFAULT,
        (gl::FRAMEBUFFER_ATTACHMENT_OBJECT_NAME, Attachment::Renderbuffer(renderbuffer)) => renderbuffer.name(),
        (gl::FRAMEBUFFER_ATTACHMENT_OBJECT_NAME, Attachment::Texture(texture, ..)) => texture.name(),
        (gl::FRAMEBUFFER_ATTACHMENT_TEXTURE_LEVEL, Attachment::Texture(_, level, _)) => (*level).into(),
        (gl::FRAMEBUFFER_ATTACHMENT_TEXTURE_CUBE_MAP_FACE, Attachment::Texture(texture, _, face)) => {
            let is_cube = texture.borrow().target == TextureTarget::Cube;
            face.filter(|_| is_cube).map_or(0, |face| gl::TEXTURE_CUBE_MAP_POSITIVE_X + face)
        }
        (gl::FRAMEBUFFER_ATTACHMENT_TEXTURE_LAYER, Attachment::Texture(texture, _, layer)) => {
            layer.filter(|_| texture.borrow().target != TextureTarget::Cube).unwrap_or(0)
        }
        (gl::FRAMEBUFFER_ATTACHMENT_LAYERED, Attachment::Texture(.., layer)) if state.has(GL_3_2.or(ES_3_2)) => {
            layer.is_none().into()
        }
        (gl::FRAMEBUFFER_ATTACHMENT_RED_SIZE, _) => bits(Part::Red),
        (gl::FRAMEBUFFER_ATTACHMENT_GREEN_SIZE, _) => bits(Part::Green),
        (gl::FRAMEBUFFER_ATTACHMENT_BLUE_SIZE, _) => bits(Part::Blue),
        (gl::FRAMEBUFFER_ATTACHMENT_ALPHA_SIZE, _) => bits(Part::Alpha),
        (gl::FRAMEBUFFER_ATTACHMENT_DEPTH_SIZE, _) => bits(Part::Depth),
        (gl::FRAMEBUFFER_ATTACHMENT_STENCIL_SIZE, _) => bits(Part::Stencil),
        (gl::FRAMEBUFFER_ATTACHMENT_COLOR_ENCODING, _) => {
            if format.is_some_and(|format| format.natural.is_srgb()) {
                gl::SRGB
            } else {
                gl::LINEAR
            }
        }
        (gl::FRAMEBUFFER_ATTACHMENT_COMPONENT_TYPE, _) => {
            require(point_name != gl::DEPTH_STENCIL_ATTACHMENT, InvalidOperation("depth and stencil differ in type"))?;
            let of_stencil = if state.has(COMPAT) { gl::INDEX } else { gl::UNSIGNED_INT };
            format.map_or(gl::NONE, |format| if point == Some(STENCIL) { of_stencil } else { format.component_type() })
        }
        _ => return Err(UNKNOWN),
    })
}

#[doc(alias = "glGetFramebufferAttachmentParameteriv")]
pub fn get_attachment_parameter(ctx: &mut Context, target: Target, point: u32, name: u32, answer: Answer) -> Result {
    read_ahead::pass_over(ctx);
    attachment_parameter(&ctx.state, &bound(&ctx.state, target).borrow(), point, name).map(|value| answer.put(value))
}
