//! Images in dma-bufs: what the device takes, importing them, and exporting them.

mod color;
mod formats;

use crate::{
    abi::{Name, Out},
    display::{Session, session},
    error::{Error::*, Result, require},
};
use color::Hints;
use formats::{DrmFormat, Kind};
use mgpipe_core::{
    resource::{IMPLICIT_MODIFIER, ImageLayout, LINEAR_MODIFIER},
    sharing::{Modifier, Sharing, drm_formats},
};
use mgpipe_gl::{Device, DmaBufImage, Picture, SharedImage};
use mgpipe_registry::{DMA_BUF_PLANE_ATTRIBUTES, egl};
use std::{
    fs::File,
    io::{Seek, SeekFrom},
    os::{
        fd::{BorrowedFd, IntoRawFd},
        unix::fs::MetadataExt,
    },
    sync::Arc,
};

/// A format that the device imports, and the modifiers that it does so with.
pub struct Offer {
    format: DrmFormat,
    modifiers: Vec<Modifier>,
}

fn list_offers(device: &Device) -> Vec<Offer> {
    let mut formats: Vec<_> = drm_formats().map(|(_, format, _)| format).collect();
    formats.dedup();
    let lists = device.modifiers(&formats);
    let of = |format| formats.iter().zip(&lists).filter(move |(it, _)| **it == format).flat_map(|(_, list)| list);
    let offers = DrmFormat::all().map(|format| {
        let mut modifiers: Vec<_> = of(format.readings[0].format).copied().collect();
        if let Kind::Video { .. } = format.kind {
            // Each reading is an image to itself. Tiles of one texel size are not those of another.
            let is_read_twice = format.readings.len() > format.planes();
            modifiers.retain(|wanted| {
                let suits = |it: &Modifier| (it.number, it.planes) == (wanted.number, 1);
                suits(wanted)
                    && format.readings.iter().all(|reading| of(reading.format).any(suits))
                    && (wanted.number == LINEAR_MODIFIER || !is_read_twice)
            });
            modifiers.iter_mut().for_each(|modifier| modifier.can_be_drawn_to = false);
        }
        Offer { format, modifiers }
    });
    offers.filter(|offer| !offer.modifiers.is_empty()).collect()
}

fn offers(session: &Session) -> Result<&[Offer]> {
    let device = session.display.device();
    require(device.capabilities.shares(Sharing::DMA_BUF_IMPORT), BadParameter)?;
    Ok(session.dma_buf_offers.get_or_init(|| list_offers(&device)))
}

/// Answers a query that has no room when it only counts.
fn deliver<T>(items: impl Iterator<Item = T>, room: i32, list: Out<T>, count: Out<i32>) -> Result {
    require(room == 0 || (room > 0 && !list.is_null()), BadParameter)?;
    count.set(if room == 0 { items.count() } else { list.fill(items.take(room as usize)) } as i32);
    Ok(())
}

pub fn query_formats(display: Name, room: i32, formats: Out<u32>, count: Out<i32>) -> Result {
    deliver(offers(&*session(display)?)?.iter().map(|offer| offer.format.code), room, formats, count)
}

pub fn query_modifiers(
    display: Name,
    code: u32,
    room: i32,
    numbers: Out<u64>,
    external_only: Out<u32>,
    count: Out<i32>,
) -> Result {
    let session = session(display)?;
    let all = &offers(&session)?.iter().find(|offer| offer.format.code == code).ok_or(BadParameter)?.modifiers;
    // One may be listed with several numbers of planes.
    let is_first = |&(index, it): &(usize, &Modifier)| all[..index].iter().all(|earlier| earlier.number != it.number);
    let modifiers = all.iter().enumerate().filter(is_first).map(|(_, modifier)| modifier);
    deliver(modifiers.clone().map(|modifier| modifier.number), room, numbers, count)?;
    external_only.fill(modifiers.map(|modifier| (!modifier.can_be_drawn_to).into()).take(room as usize));
    Ok(())
}

/// The attributes of an import.
#[derive(Default)]
struct Request {
    size: [Option<i32>; 2],
    code: Option<i32>,
    /// In the order of `DMA_BUF_PLANE_ATTRIBUTES`.
    planes: [[Option<i32>; 5]; 4],
    hints: Hints,
}

struct Plane {
    file: File,
    offset: u32,
    stride: u32,
}

impl Request {
    fn parse(attributes: impl Iterator<Item = (i32, i32)>) -> Result<Self> {
        let mut request = Self::default();
        for (name, value) in attributes {
            let place = match name {
                egl::WIDTH => &mut request.size[0],
                egl::HEIGHT => &mut request.size[1],
                egl::LINUX_DRM_FOURCC_EXT => &mut request.code,
                egl::IMAGE_PRESERVED => continue,
                _ if request.hints.take(name, value)? => continue,
                _ => {
                    let index = DMA_BUF_PLANE_ATTRIBUTES.as_flattened().iter().position(|&known| known == name);
                    &mut request.planes.as_flattened_mut()[index.ok_or(BadParameter)?]
                }
            };
            *place = Some(value);
        }
        Ok(request)
    }

    /// The planes that have any attribute.
    fn given(&self) -> &[[Option<i32>; 5]] {
        &self.planes[..self.planes.iter().rposition(|plane| *plane != [None; 5]).map_or(0, |last| last + 1)]
    }

    /// The one modifier of every plane.
    fn modifier(&self) -> Result<u64> {
        let [.., low, high] = self.planes[0];
        require(self.given().iter().all(|plane| plane[3..] == [low, high]), BadParameter)?;
        match (low, high) {
            (Some(low), Some(high)) => Ok(u64::from(high as u32) << 32 | u64::from(low as u32)),
            (None, None) => Ok(IMPLICIT_MODIFIER),
            _ => Err(BadParameter),
        }
    }
}

impl Plane {
    fn open(&[descriptor, offset, stride, ..]: &[Option<i32>; 5]) -> Result<Self> {
        let (Some(descriptor @ 0..), Some(offset), Some(stride)) = (descriptor, offset, stride) else {
            return Err(BadParameter);
        };
        require(offset >= 0 && stride > 0, BadAccess)?;
        // SAFETY: the number is only handed to the kernel, which refuses one that is not open.
        let copy = unsafe { BorrowedFd::borrow_raw(descriptor) }.try_clone_to_owned().or(Err(BadParameter))?;
        Ok(Self { file: copy.into(), offset: offset as u32, stride: stride as u32 })
    }
}

/// One image, of planes that must lie in one dma-buf.
fn join(planes: &[Plane], modifier: u64, format: mgpipe_core::Format, size: [u32; 2]) -> Result<DmaBufImage> {
    let identity = |plane: &Plane| plane.file.metadata().ok().map(|file| (file.dev(), file.ino()));
    require(planes.iter().all(|plane| identity(plane) == identity(&planes[0])), BadMatch)?;
    let mut layout = ImageLayout { modifier, planes: planes.len() as u32, ..Default::default() };
    for (index, plane) in planes.iter().enumerate() {
        (layout.offsets[index], layout.strides[index]) = (plane.offset, plane.stride);
    }
    let length = (&planes[0].file).seek(SeekFrom::End(0)).or(Err(BadAccess))?;
    require(layout.fits(format, size, length), BadAccess)?;
    Ok(DmaBufImage { descriptor: planes[0].file.try_clone().or(Err(BadAlloc))?.into(), layout, size, format })
}

/// Makes the image of this name.
pub fn import(session: &Session, name: Name, attributes: impl Iterator<Item = (i32, i32)>) -> Result<SharedImage> {
    let (offers, request) = (offers(session)?, Request::parse(attributes)?);
    let ([Some(width @ 1..), Some(height @ 1..)], Some(code)) = (request.size, request.code) else {
        return Err(BadParameter);
    };
    let (size, modifier) = ([width as u32, height as u32], request.modifier()?);
    let Offer { format, modifiers } = offers.iter().find(|offer| offer.format.code == code as u32).ok_or(BadMatch)?;
    require(modifier == IMPLICIT_MODIFIER || modifiers.iter().any(|it| it.number == modifier), BadMatch)?;
    let may_have_more =
        matches!(format.kind, Kind::Color { .. }) && ![IMPLICIT_MODIFIER, LINEAR_MODIFIER].contains(&modifier);
    require(request.given().len() >= format.planes(), BadParameter)?;
    require(request.given().len() == format.planes() || may_have_more, BadAttribute)?;
    let planes = request.given().iter().map(Plane::open).collect::<Result<Vec<_>>>()?;

    let images = format.readings.iter().map(|reading| {
        let planes = if may_have_more { &planes } else { &planes[reading.plane..=reading.plane] };
        join(planes, modifier, reading.format, [0, 1].map(|axis| size[axis].div_ceil(reading.subsampling[axis])))
    });
    let picture = match format.kind {
        Kind::Color { is_opaque } => Picture::Plain { is_opaque },
        Kind::Video { components, bits } => request.hints.picture(size, &format.readings, components, bits),
    };
    session.display.device().import_image(name.0, images.collect::<Result<_>>()?, picture).ok_or(BadAccess)
}

/// An image's dma-buf, and DRM's code for its format.
fn exported(display: Name, image: Name) -> Result<(Arc<DmaBufImage>, u32)> {
    let (dma_buf, is_opaque) = session(display)?.images.get(image)?.shared.export().ok_or(BadMatch)?;
    let codes = drm_formats().filter(|&(_, format, _)| format == dma_buf.format.linear());
    let (code, ..) = codes.min_by_key(|&(.., ignores_alpha)| ignores_alpha != is_opaque).ok_or(BadMatch)?;
    Ok((dma_buf, code))
}

pub fn query_export(display: Name, image: Name, code: Out<u32>, planes: Out<u32>, modifiers: Out<u64>) -> Result {
    let (dma_buf, own_code) = exported(display, image)?;
    code.set(own_code);
    planes.set(dma_buf.layout.planes);
    modifiers.fill((0..dma_buf.layout.planes).map(|_| dma_buf.layout.modifier));
    Ok(())
}

pub fn export(display: Name, image: Name, descriptors: Out<i32>, strides: Out<u32>, offsets: Out<u32>) -> Result {
    let (dma_buf, _) = exported(display, image)?;
    let planes = dma_buf.layout.planes as usize;
    let copies = (0..planes).filter(|_| !descriptors.is_null()).map(|_| dma_buf.descriptor.try_clone());
    descriptors
        .fill(copies.collect::<std::io::Result<Vec<_>>>().or(Err(BadAlloc))?.into_iter().map(IntoRawFd::into_raw_fd));
    strides.fill(dma_buf.layout.strides.into_iter().take(planes));
    offsets.fill(dma_buf.layout.offsets.into_iter().take(planes));
    Ok(())
}
