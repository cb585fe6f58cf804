//! EGL images of what lies outside GL: dma-bufs, frames of video, and pixmaps. And sync files.

use std::os::fd::OwnedFd;
use std::rc::Rc;
use std::sync::Arc;

use mgpipe_core::Format;
use mgpipe_core::resource::ImageLayout;
use mgpipe_core::sharing::{FenceKind, Modifier};
use mgpipe_pipe::WaitReason;

use super::image::{ImageError, SharedImage};
use super::with_current;
use crate::commands::egl_image::mutable_texture;
use crate::connection::sharing::DmaBufImage;
use crate::connection::{Connection, Device, Fence};
use crate::emit::prelude::*;
use crate::emit::{sharing, sync};
use crate::state::pixel::format::InternalFormat;
use crate::state::pixel::source::{Origin, Reader, Source};
use crate::state::pixel::surface::{Image, Storage, Surface, plane_shape};
use crate::state::texture::target::TextureTarget;

/// How the images in dma-bufs make up one picture.
#[allow(clippy::large_enum_variant, reason = "it is only ever an argument")]
pub enum Picture {
    /// There is one, whose alpha may not count.
    Plain { is_opaque: bool },
    /// They are a frame of video, which is shown as `format`. Component `n` of the call is in image `planes[n]`.
    Video { size: [u32; 2], format: Format, planes: [usize; 3], call: calls::ConvertVideo },
}

/// The image that is all of `storage`, which has a format that DRM has a code for.
fn image_of(storage: Storage, is_opaque: bool, origin: Option<Origin>) -> Option<Image> {
    let [name, opaque_name] = match storage.shape.format {
        Format::Rgba8Unorm | Format::Bgra8Unorm => [gl::RGBA8, gl::RGB8],
        Format::Rgb10A2Unorm => [gl::RGB10_A2, gl::RGB10],
        Format::Rgba16Float => [gl::RGBA16F, gl::RGB16F],
        Format::Rgba16Unorm => [gl::RGBA16, gl::RGB16],
        format => [InternalFormat::all().find(|it| it.natural == format && it.is_sized)?.name; 2],
    };
    let surface = Surface::new(storage, 0, 0, InternalFormat::named(if is_opaque { opaque_name } else { name })?);
    Some(Image { source: origin.map(|origin| Rc::new(Source::new(origin))), ..Image::of(surface) })
}

fn assemble(connection: &mut Connection, picture: Picture, mut storages: Vec<Storage>) -> Option<Image> {
    match picture {
        Picture::Plain { is_opaque } => image_of(storages.pop()?, is_opaque, None),
        Picture::Video { size, format, planes, mut call } => {
            let target = Storage::on(connection, plane_shape(format, size, 1)).ok()?;
            call.target = target.handle();
            for (component, plane) in call.components.iter_mut().zip(planes) {
                component.texture = storages.get(plane)?.handle();
            }
            image_of(target, true, Some(Origin::Video { call, _planes: storages }))
        }
    }
}

impl Device {
    /// The modifiers that the device imports each of these formats with.
    pub fn modifiers(&self, formats: &[Format]) -> Vec<Vec<Modifier>> {
        let mut connection = self.lock();
        let replies: Vec<_> = formats.iter().map(|&it| sharing::list_modifiers(self, &mut connection, it)).collect();
        drop(connection);
        replies
            .into_iter()
            .map(|reply| Modifier::read_list(&self.receive(reply).unwrap_or_default()).collect())
            .collect()
    }

    /// Makes the EGL image of this number, unless the device refuses one of the dma-bufs.
    pub fn import_image(
        self: &Arc<Self>,
        number: usize,
        images: Vec<DmaBufImage>,
        picture: Picture,
    ) -> Option<SharedImage> {
        let mut connection = self.lock();
        let (textures, replies): (Vec<_>, Vec<_>) =
            images.iter().map_while(|image| sharing::import_texture(self, &mut connection, image)).unzip();
        drop(connection);
        let imported = replies.into_iter().filter_map(|reply| self.receive(reply)).count();

        let mut connection = self.lock();
        let textures: Vec<_> = textures.into_iter().map(|texture| connection.own(texture)).collect();
        (imported == images.len()).then_some(())?;
        let storages = textures.into_iter().zip(images).map(|(texture, image)| {
            let shape = plane_shape(self.capabilities.imported_format(image.format), image.size, 1);
            connection.add_dma_buf(self, texture.handle(), Arc::new(image));
            Storage { texture, shape }
        });
        let storages = storages.collect();
        let image = assemble(&mut connection, picture, storages)?;
        Some(SharedImage::new(self, &mut connection, number, image))
    }

    /// Makes the EGL image of this number, as a copy of a pixmap that `read` keeps up to date. It starts as zeroes.
    pub fn pixmap_image(
        self: &Arc<Self>,
        number: usize,
        size: [u32; 2],
        is_opaque: bool,
        read: Reader,
    ) -> Option<SharedImage> {
        size.iter().all(|side| (1..=self.capabilities.limits.texture_size).contains(side)).then_some(())?;
        let mut connection = self.lock();
        let storage = Storage::on(&mut connection, plane_shape(Format::Rgba8Unorm, size, 1)).ok()?;
        let image = image_of(storage, is_opaque, Some(Origin::Pixmap { read, latest: Default::default() }))?;
        Some(SharedImage::new(self, &mut connection, number, image))
    }

    /// Waits for the server to submit what has been flushed, if other processes may rely on that.
    pub fn await_submission(&self) {
        if let Some(reply) = self.is_sharing().then(|| self.lock().request_submission(self)).flatten() {
            self.receive_descriptor(reply, WaitReason::RoundTrip);
        }
    }
}

impl SharedImage {
    /// Gives the image of a pixmap what that holds now, as a [`Reader`] would.
    pub fn load_pixmap(&self, bytes: Vec<u8>) {
        with_current(sync::settle);
        let mut connection = self.device().lock();
        if let Some(image) = self.image(&connection) {
            sharing::load_pixmap(&mut connection, &image, bytes);
        }
    }

    /// Makes it the only image of the calling thread's 2D texture. With no context it does nothing.
    pub fn bind_to_texture(&self) -> std::result::Result<(), ImageError> {
        let bind = |ctx: &mut Context| {
            let image = Arc::ptr_eq(&ctx.state.device, self.device()).then(|| self.image(ctx.connection())).flatten();
            sync::settle(ctx);
            let texture = mutable_texture(&ctx.state, TextureTarget::Plane).or(Err(ImageError::Taken))?;
            texture.borrow_mut().adopt(ctx, Some(image.ok_or(ImageError::Object)?));
            Ok(())
        };
        with_current(bind).unwrap_or(Ok(()))
    }

    /// The dma-buf that holds the image, which moves there the first time. Also says whether its alpha is ignored.
    pub fn export(&self) -> Option<(Arc<DmaBufImage>, bool)> {
        with_current(sync::settle);
        let (device, mut connection) = (self.device(), self.device().lock());
        let describe =
            |Surface { storage, format, .. }: Surface| (storage.handle(), storage.shape, !format.base.channels()[3]);
        let image = self.image(&connection).filter(|image| image.source.is_none());
        let (texture, shape, is_opaque) = describe(image?.surface?);
        if !connection.dma_bufs.contains_key(&texture) {
            // The lock is kept, so that no other thread asks for the same.
            let reply = sharing::share_texture(device, &mut connection, texture);
            let (bytes, descriptor) = device.receive_descriptor(reply, WaitReason::RoundTrip)?;
            let (layout, size) = (ImageLayout::read(&bytes)?, [shape.size[0], shape.size[1]]);
            connection.add_dma_buf(
                device,
                texture,
                Arc::new(DmaBufImage { descriptor, layout, size, format: shape.format }),
            );
        }
        Some((Arc::clone(connection.dma_bufs.get(&texture)?), is_opaque))
    }
}

/// Submits the work of the calling thread's context. Gives a fence after it, and a sync file unless it has finished.
pub fn export_current_fence() -> Option<(Fence, Option<OwnedFd>)> {
    with_current(|ctx| (sync::submit(ctx), sharing::sync_file(ctx)))
}

/// Makes the later work of the calling thread's context wait for a sync file, and says whether it will.
pub fn await_sync_file(fence: OwnedFd) -> bool {
    with_current(|ctx| sharing::await_fence(ctx, FenceKind::SyncFile, fence, &[]).is_ok()) == Some(true)
}
