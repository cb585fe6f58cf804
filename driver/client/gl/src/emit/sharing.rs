//! The calls that take a descriptor or give one, and the images that follow something outside GL.

use std::os::fd::OwnedFd;

use mgpipe_core::Format;
use mgpipe_core::limits::BULK_BYTES;
use mgpipe_core::resource::{Aspect, ImageLayout, TextureShape};
use mgpipe_core::sharing::{FenceKind, Handover, Modifier};
use mgpipe_pipe::{PendingReply, WaitReason};

use super::buffer::persistent;
use super::sync;
use crate::connection::sharing::DmaBufImage;
use crate::connection::{Connection, Destructible, Device};
use crate::emit::prelude::*;
use crate::state::buffer::storage::{Buffer, Usage};
use crate::state::external::Place;
use crate::state::pixel::source::Origin;
use crate::state::pixel::surface::{Block, Image, Storage, Surface};

/// Hands the server the descriptor for the very next call.
fn hand_over(connection: &mut Connection, descriptor: OwnedFd) -> Result {
    require(connection.pipe.hand_over_descriptor(descriptor), OutOfMemory("the server cannot take a descriptor"))
}

pub fn list_modifiers(device: &Device, connection: &mut Connection, format: Format) -> PendingReply {
    let reply = device.inbox.expect_reply(Modifier::LIST_BYTES);
    connection.pipe.list_modifiers(&calls::ListModifiers { reply: reply.slot(), format, ..Default::default() });
    reply
}

/// Asks for a texture in a dma-buf. The handle is the caller's to destroy, whatever the answer is.
pub fn import_texture(
    device: &Device,
    connection: &mut Connection,
    &DmaBufImage { ref descriptor, layout, size, format }: &DmaBufImage,
) -> Option<(Handle<kind::Texture>, PendingReply)> {
    let (descriptor, texture) = (descriptor.try_clone().ok()?, connection.handles.mint()?);
    hand_over(connection, descriptor).inspect_err(|_| connection.handles.release(texture)).ok()?;
    let reply = device.inbox.expect_reply(1);
    let call = calls::ImportTexture { layout, texture, size, reply: reply.slot(), format, ..Default::default() };
    connection.pipe.import_texture(&call);
    Some((texture, reply))
}

/// Asks for a texture to be moved to a dma-buf.
pub fn share_texture(device: &Device, connection: &mut Connection, texture: Handle<kind::Texture>) -> PendingReply {
    let reply = device.inbox.expect_reply_and_handle(size_of::<ImageLayout>());
    connection.pipe.share_texture(&calls::ShareTexture { texture, reply: reply.slot() });
    reply
}

/// Mints the handle for an object in a memory object, and hands that over.
fn mint_placed<K: Destructible>(connection: &mut Connection, memory: OwnedFd) -> Result<Owned<K>> {
    let handle = connection.handles.mint().ok_or(OutOfMemory("the connection has too many objects"))?;
    hand_over(connection, memory).inspect_err(|_| connection.handles.release(handle))?;
    Ok(connection.own(handle))
}

impl Storage {
    pub fn place(ctx: &mut Context, shape: TextureShape, Place { descriptor, placement }: Place) -> Result<Self> {
        let texture = mint_placed(&mut ctx.connection, descriptor)?;
        let call = calls::PlaceTexture { placement, texture: texture.handle(), shape, ..Default::default() };
        ctx.connection.pipe.place_texture(&call);
        Ok(Self { texture, shape })
    }
}

impl Buffer {
    /// Gives it storage in a memory object, for good.
    pub fn place(&mut self, ctx: &mut Context, size: u32, Place { descriptor, placement }: Place) -> Result {
        let buffer = mint_placed(&mut ctx.connection, descriptor)?;
        let call = calls::PlaceBuffer { placement, buffer: buffer.handle(), size, ..Default::default() };
        ctx.connection.pipe.place_buffer(&call);
        self.specify(ctx, 0, Usage::DynamicDraw)?;
        (self.storage, self.size, self.capacity) = (Some(buffer), size as usize, size as usize);
        (self.immutable_flags, self.is_placed) = (Some(0), true);
        self.written_by_device();
        ctx.state.shared.buffer_watch.epoch.update(|epoch| epoch + 1);
        ctx.connection.invalidate(Dirty::VERTICES | Dirty::BUFFER_BLOCKS | Dirty::TEXTURES);
        Ok(())
    }
}

pub fn await_fence(ctx: &mut Context, kind: FenceKind, fence: OwnedFd, textures: &[Handover]) -> Result {
    sync::settle(ctx);
    hand_over(&mut ctx.connection, fence)?;
    ctx.connection.pipe.await_fence(&calls::AwaitFence { kind, ..Default::default() }, textures);
    // It may follow new contents of a video frame.
    ctx.connection.flush();
    Ok(())
}

/// Returns once the signal has been submitted, as Vulkan demands before anyone waits for it. It lets go of the lock.
pub fn signal_semaphore(ctx: &mut Context, semaphore: OwnedFd, textures: &[Handover]) -> Result {
    sync::settle(ctx);
    persistent::store_all(ctx);
    hand_over(&mut ctx.connection, semaphore)?;
    ctx.connection.pipe.signal_semaphore(&calls::SignalSemaphore::default(), textures);
    ctx.connection.flush();
    sync_file(ctx);
    Ok(())
}

/// Waits, without the lock, for all that has been sent to be submitted. Gives its sync file, if there is one.
pub fn sync_file(ctx: &mut Context) -> Option<OwnedFd> {
    let reply = ctx.connection.request_sync_file();
    ctx.wait(|device| device.receive_descriptor(reply, WaitReason::RoundTrip)).map(|(_, file)| file)
}

/// Brings an image level with its source, unless that has been done since the last flush.
pub fn refresh(ctx: &mut Context, image: &Image) {
    let (Some(source), connection) = (&image.source, &mut *ctx.connection) else { return };
    connection.has_refreshed_images = true;
    if source.fetched_for.replace(Some(connection.next_fence())) == Some(connection.next_fence()) {
        return;
    }
    match &source.origin {
        Origin::Video { call, .. } => connection.pipe.convert_video(call),
        Origin::Pixmap { read, .. } => read().into_iter().for_each(|bytes| load_pixmap(connection, image, bytes)),
    }
}

/// Gives the image of a pixmap what that holds now, if it has changed.
pub fn load_pixmap(connection: &mut Connection, image: &Image, bytes: Vec<u8>) {
    let (Some(source), Some(surface @ Surface { stored, .. })) = (&image.source, &image.surface) else { return };
    let Origin::Pixmap { latest, .. } = &source.origin else { return };
    source.fetched_for.set(Some(connection.next_fence()));
    if stored.transfer_size(Aspect::Color, image.size) != Some(bytes.len() as u64) || *latest.borrow() == bytes {
        return;
    }
    let row_bytes = bytes.len() / image.size[1] as usize;
    for piece in Block::whole(image.size).pieces(*stored, Aspect::Color, BULK_BYTES) {
        let rows = &bytes[piece.origin[1] as usize * row_bytes..][..piece.size[1] as usize * row_bytes];
        let region = surface.region(piece, Aspect::Color);
        connection.pipe.write_texture(&calls::WriteTexture { region }, rows.into());
    }
    latest.replace(bytes);
}
