//! `glTexStorage` and its kin, for storage in a memory object.

use super::memory::place;
use crate::commands::texture::direct::{self, for_object};
use crate::commands::texture::storage::{self, Mutability::Immutable, Subject};
use crate::emit::prelude::*;
use crate::state::texture::object::Texture;
use crate::state::texture::target::ImageTarget;

fn placed(state: &GlState, (texture, at, _): Subject, memory: u32, offset: u64) -> Result<Subject> {
    Ok((texture, at, Some(place(state, memory, offset)?)))
}

#[doc(alias = "glTexStorageMem1DEXT")]
pub fn storage_1d(
    ctx: &mut Context,
    at: ImageTarget,
    levels: u32,
    format: u32,
    width: u32,
    memory: u32,
    offset: u64,
) -> Result {
    let subject = placed(&ctx.state, storage::subject(&ctx.state, at)?, memory, offset)?;
    storage::immutable(ctx, subject, levels, format, [width])
}

#[doc(alias = "glTexStorageMem2DEXT")]
pub fn storage_2d(
    ctx: &mut Context,
    at: ImageTarget,
    levels: u32,
    format: u32,
    width: u32,
    height: u32,
    memory: u32,
    offset: u64,
) -> Result {
    let subject = placed(&ctx.state, storage::subject(&ctx.state, at)?, memory, offset)?;
    storage::immutable(ctx, subject, levels, format, [width, height])
}

#[doc(alias = "glTexStorageMem3DEXT")]
pub fn storage_3d(
    ctx: &mut Context,
    at: ImageTarget,
    levels: u32,
    format: u32,
    width: u32,
    height: u32,
    depth: u32,
    memory: u32,
    offset: u64,
) -> Result {
    let subject = placed(&ctx.state, storage::subject(&ctx.state, at)?, memory, offset)?;
    storage::immutable(ctx, subject, levels, format, [width, height, depth])
}

#[doc(alias = "glTexStorageMem2DMultisampleEXT")]
pub fn multisample_storage_2d(
    ctx: &mut Context,
    at: ImageTarget,
    samples: u32,
    format: u32,
    width: u32,
    height: u32,
    fixed: bool,
    memory: u32,
    offset: u64,
) -> Result {
    let subject = placed(&ctx.state, storage::subject(&ctx.state, at)?, memory, offset)?;
    storage::multisample(ctx, subject, samples, format, [width, height], fixed, Immutable)
}

#[doc(alias = "glTexStorageMem3DMultisampleEXT")]
pub fn multisample_storage_3d(
    ctx: &mut Context,
    at: ImageTarget,
    samples: u32,
    format: u32,
    width: u32,
    height: u32,
    depth: u32,
    fixed: bool,
    memory: u32,
    offset: u64,
) -> Result {
    let subject = placed(&ctx.state, storage::subject(&ctx.state, at)?, memory, offset)?;
    storage::multisample(ctx, subject, samples, format, [width, height, depth], fixed, Immutable)
}

#[doc(alias = "glTextureStorageMem1DEXT")]
pub fn storage_1d_of(
    ctx: &mut Context,
    texture: Object<Texture>,
    levels: u32,
    format: u32,
    width: u32,
    memory: u32,
    offset: u64,
) -> Result {
    let subject = placed(&ctx.state, direct::subject(texture), memory, offset)?;
    for_object(storage::immutable(ctx, subject, levels, format, [width]))
}

#[doc(alias = "glTextureStorageMem2DEXT")]
pub fn storage_2d_of(
    ctx: &mut Context,
    texture: Object<Texture>,
    levels: u32,
    format: u32,
    width: u32,
    height: u32,
    memory: u32,
    offset: u64,
) -> Result {
    let subject = placed(&ctx.state, direct::subject(texture), memory, offset)?;
    for_object(storage::immutable(ctx, subject, levels, format, [width, height]))
}

#[doc(alias = "glTextureStorageMem3DEXT")]
pub fn storage_3d_of(
    ctx: &mut Context,
    texture: Object<Texture>,
    levels: u32,
    format: u32,
    width: u32,
    height: u32,
    depth: u32,
    memory: u32,
    offset: u64,
) -> Result {
    let subject = placed(&ctx.state, direct::subject(texture), memory, offset)?;
    for_object(storage::immutable(ctx, subject, levels, format, [width, height, depth]))
}

#[doc(alias = "glTextureStorageMem2DMultisampleEXT")]
pub fn multisample_storage_2d_of(
    ctx: &mut Context,
    texture: Object<Texture>,
    samples: u32,
    format: u32,
    width: u32,
    height: u32,
    fixed: bool,
    memory: u32,
    offset: u64,
) -> Result {
    let subject = placed(&ctx.state, direct::subject(texture), memory, offset)?;
    for_object(storage::multisample(ctx, subject, samples, format, [width, height], fixed, Immutable))
}

#[doc(alias = "glTextureStorageMem3DMultisampleEXT")]
pub fn multisample_storage_3d_of(
    ctx: &mut Context,
    texture: Object<Texture>,
    samples: u32,
    format: u32,
    width: u32,
    height: u32,
    depth: u32,
    fixed: bool,
    memory: u32,
    offset: u64,
) -> Result {
    let subject = placed(&ctx.state, direct::subject(texture), memory, offset)?;
    for_object(storage::multisample(ctx, subject, samples, format, [width, height, depth], fixed, Immutable))
}
