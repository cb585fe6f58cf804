//! The assertions of the calls that take or give a descriptor.

use crate::Null;
use mgpipe_backend::{Backend, Export, ExportedTexture, Reader, Result, Share};
use mgpipe_core::{
    Format, Handle,
    calls::*,
    capabilities::Features,
    kind,
    resource::{IMPLICIT_MODIFIER, ImageLayout, LINEAR_MODIFIER, Target, TextureShape},
    sharing::{FenceKind, Handover, Modifier, Placement, Sharing, drm_code},
};
use std::{fs::File, io, os::fd::OwnedFd};

/// The modifiers that it imports, and the planes of each.
const MODIFIERS: [(u64, u8); 2] = [(LINEAR_MODIFIER, 1), (1, 2)];

impl Null {
    #[track_caller]
    fn assert_shares(&self, kind: Sharing) {
        assert!(self.capabilities.shares(kind), "the device lacks {kind:?}");
    }

    fn assert_placement(&self, placement: &Placement, bytes: u64) {
        self.assert_shares(Sharing::OPAQUE_MEMORY);
        let end = placement.offset.checked_add(bytes);
        assert!(end.is_some_and(|end| end <= placement.memory_bytes), "{bytes} bytes leave {placement:?}");
        assert!(!placement.is_dedicated || placement.offset == 0, "{placement:?}");
    }

    fn hand_over(&mut self, kind: Sharing, textures: &[Handover]) -> Result {
        self.assert_shares(kind);
        assert!(textures.iter().all(|it| self.objects.placed.contains(&it.texture)), "{textures:?} are not all placed");
        self.allocation()
    }

    /// One with nothing behind it.
    fn descriptor(&mut self) -> Result<OwnedFd> {
        self.allocation().map(|()| io::pipe().expect("the process has descriptors to spare").0.into())
    }
}

fn layout(shape: &TextureShape) -> ImageLayout {
    assert!(shape.target == Target::Plane && (shape.levels, shape.samples) == (1, 1), "{shape:?} is no picture");
    assert!(drm_code(shape.format).is_some(), "DRM has no {:?}", shape.format);
    let stride = shape.size[0] * shape.format.info().block_bytes;
    ImageLayout { modifier: LINEAR_MODIFIER, planes: 1, strides: [stride, 0, 0, 0], ..Default::default() }
}

impl Share for Null {
    fn modifiers(&mut self, format: Format) -> Vec<Modifier> {
        self.assert_shares(Sharing::DMA_BUF_IMPORT);
        assert!(drm_code(format).is_some(), "DRM has no {format:?}");
        MODIFIERS.map(|(number, planes)| Modifier { number, planes, ..Default::default() }).into()
    }

    fn import_texture(&mut self, call: &ImportTexture, shape: TextureShape, dma_buf: OwnedFd) -> Result {
        self.assert_shares(Sharing::DMA_BUF_IMPORT);
        let ImageLayout { modifier, planes, offsets, strides, .. } = call.layout;
        let is_plain = [LINEAR_MODIFIER, IMPLICIT_MODIFIER].contains(&modifier) && planes == 1;
        assert!(is_plain || MODIFIERS.iter().any(|&(number, count)| (number, count.into()) == (modifier, planes)));
        let length = File::from(dma_buf).metadata().expect("the descriptor is open").len();
        assert!(offsets[..planes as usize].iter().all(|&offset| u64::from(offset) < length), "{call:?}");
        let [offset, stride, row, rows] =
            [offsets[0], strides[0], layout(&shape).strides[0], shape.size[1]].map(u64::from);
        assert!(!is_plain || (row <= stride && offset + stride * (rows - 1) + row <= length), "{call:?}");
        self.create_texture(&CreateTexture { texture: call.texture, shape })
    }

    fn share_texture(&mut self, texture: Handle<kind::Texture>) -> Result<(OwnedFd, ImageLayout)> {
        self.assert_shares(Sharing::DMA_BUF_EXPORT);
        assert!(!self.objects.placed.contains(&texture), "{texture:?} is placed");
        let layout = layout(&self.objects.textures[texture]);
        Ok((self.descriptor()?, layout))
    }

    fn place_texture(&mut self, &PlaceTexture { placement, texture, shape, .. }: &PlaceTexture, _: OwnedFd) -> Result {
        self.assert_placement(&placement, 1);
        self.create_texture(&CreateTexture { texture, shape }).map(|()| self.objects.placed.push(texture))
    }

    fn place_buffer(&mut self, &PlaceBuffer { placement, buffer, size, .. }: &PlaceBuffer, _: OwnedFd) -> Result {
        self.assert_placement(&placement, size.into());
        self.create_buffer(&CreateBuffer { buffer, size, ..Default::default() })
    }

    fn await_fence(&mut self, kind: FenceKind, _: OwnedFd, textures: &[Handover]) -> Result {
        self.hand_over(if kind == FenceKind::SyncFile { Sharing::SYNC_FILES } else { Sharing::SEMAPHORES }, textures)
    }

    fn signal_semaphore(&mut self, _: OwnedFd, textures: &[Handover]) -> Result {
        self.hand_over(Sharing::SEMAPHORES, textures)
    }

    fn export_fence(&mut self) -> Result<OwnedFd> {
        self.descriptor()
    }
}

impl Export for Null {
    fn export_texture(&mut self, call: &CreateTexture, _: &Reader<'_>) -> Result<ExportedTexture> {
        self.assert_has(true, Features::EXPORTED_SURFACES);
        let format = call.shape.format;
        assert!(matches!(format, Format::Rgba8Unorm | Format::Bgra8Unorm), "a surface has {format:?}");
        let exported = ExportedTexture { descriptor: self.descriptor()?, layout: layout(&call.shape), format };
        self.create_texture(call).map(|()| exported)
    }

    fn release_texture(&mut self, texture: Handle<kind::Texture>) -> Result {
        layout(&self.objects.textures[texture]);
        self.allocation()
    }
}
