//! Semaphores.

use std::os::fd::OwnedFd;

use mgpipe_core::sharing::{FenceKind, Handover, Layout};

use super::{adopt, check_kind, duplicate};
use crate::emit::prelude::*;
use crate::emit::sharing;
use crate::state::external::Semaphore;
use crate::state::{buffer, texture};

/// The most textures that pass one semaphore, which fit one record.
const TEXTURES: usize = 8192;

gl_enum! {
    impl Layout ("unknown layout") {
        Undefined = NONE,
        General = LAYOUT_GENERAL_EXT,
        ColorAttachment = LAYOUT_COLOR_ATTACHMENT_EXT,
        DepthStencilAttachment = LAYOUT_DEPTH_STENCIL_ATTACHMENT_EXT,
        DepthStencilReadOnly = LAYOUT_DEPTH_STENCIL_READ_ONLY_EXT,
        ShaderReadOnly = LAYOUT_SHADER_READ_ONLY_EXT,
        TransferSource = LAYOUT_TRANSFER_SRC_EXT,
        TransferTarget = LAYOUT_TRANSFER_DST_EXT,
        DepthReadOnlyStencilAttachment = LAYOUT_DEPTH_READ_ONLY_STENCIL_ATTACHMENT_EXT,
        DepthAttachmentStencilReadOnly = LAYOUT_DEPTH_ATTACHMENT_STENCIL_READ_ONLY_EXT,
    }
}

fn find(state: &GlState, name: u32) -> Result<Object<Semaphore>> {
    state.shared.external.semaphores.get(name).ok_or(InvalidValue("no semaphore has this name"))
}

#[doc(alias = "glGenSemaphoresEXT")]
pub fn generate(state: &mut GlState, names: &mut [u32]) {
    names.fill_with(|| state.shared.external.semaphores.create(Semaphore::default()).name());
}

#[doc(alias = "glDeleteSemaphoresEXT")]
pub fn delete(state: &mut GlState, names: &[u32]) {
    names.iter().for_each(|&name| drop(state.shared.external.semaphores.remove(name)));
}

#[doc(alias = "glIsSemaphoreEXT")]
pub fn is_semaphore(state: &GlState, name: u32) -> bool {
    find(state, name).is_ok()
}

#[doc(alias = "gl{,Get}SemaphoreParameterui64vEXT")]
pub fn parameter(_: &GlState, _semaphore: u32, _name: u32, _value: usize) -> Result {
    Err(InvalidEnum("only the fences of Direct3D have parameters"))
}

#[doc(alias = "glImportSemaphoreFdEXT")]
pub fn import(state: &mut GlState, semaphore: u32, kind: u32, descriptor: i32) -> Result {
    check_kind(kind)?;
    let semaphore = find(state, semaphore)?;
    semaphore.borrow_mut().0 = Some(adopt(descriptor)?);
    Ok(())
}

/// A copy of a semaphore's descriptor, and the textures that pass it.
fn prepare(state: &GlState, semaphore: u32, names: &[u32], layouts: In<u32>) -> Result<(OwnedFd, Vec<Handover>)> {
    require(names.len() <= TEXTURES, OutOfMemory("at most 8192 textures pass a semaphore"))?;
    let mut textures = Vec::new();
    for (&name, &layout) in names.iter().zip(&*layouts.elements(names.len())?) {
        let (layout, texture) = (state.parse(layout)?, texture::named(state, name)?);
        let texture = texture.borrow().surface(0, 0).map(|surface| surface.storage.handle());
        textures.extend(texture.map(|texture| Handover { texture, layout, ..Default::default() }));
    }
    let semaphore = find(state, semaphore)?;
    let descriptor = semaphore.borrow().0.as_ref().map(duplicate);
    Ok((descriptor.ok_or(InvalidOperation("the semaphore has not been imported"))??, textures))
}

#[doc(alias = "glWaitSemaphoreEXT")]
pub fn wait(
    ctx: &mut Context,
    semaphore: u32,
    buffer_count: usize,
    buffers: In<u32>,
    texture_count: usize,
    textures: In<u32>,
    layouts: In<u32>,
) -> Result {
    let (semaphore, textures) = prepare(&ctx.state, semaphore, &textures.elements(texture_count)?, layouts)?;
    let buffers = buffers.elements(buffer_count)?;
    let buffers = buffers.iter().filter_map(|&name| buffer::named(&ctx.state, name).ok());
    for buffer in buffers.filter(|buffer| buffer.borrow().is_placed) {
        buffer.borrow_mut().written_by_device();
    }
    ctx.state.dirty |= Dirty::VERTICES;
    sharing::await_fence(ctx, FenceKind::Semaphore, semaphore, &textures)
}

/// A signal follows every write to every buffer.
#[doc(alias = "glSignalSemaphoreEXT")]
pub fn signal(
    ctx: &mut Context,
    semaphore: u32,
    _buffer_count: usize,
    _buffers: In<u32>,
    texture_count: usize,
    textures: In<u32>,
    layouts: In<u32>,
) -> Result {
    let (semaphore, textures) = prepare(&ctx.state, semaphore, &textures.elements(texture_count)?, layouts)?;
    sharing::signal_semaphore(ctx, semaphore, &textures)
}
