//! The objects that exist, and the assertions on their parts.

use mgpipe_backend::Interface;
use mgpipe_core::{
    Handle,
    handle::Kind,
    kind,
    resource::*,
    state::{RenderState, VertexAttribute},
};
use std::{collections::HashMap, ops::Index};

/// The live objects of one kind, by slot.
pub(crate) struct Live<K, T>(HashMap<u32, (Handle<K>, T)>);

impl<K, T> Default for Live<K, T> {
    fn default() -> Self {
        Self(HashMap::new())
    }
}

impl<K: Kind, T> Live<K, T> {
    pub fn insert(&mut self, handle: Handle<K>, object: T) {
        assert!(!handle.is_null() && self.0.insert(handle.slot(), (handle, object)).is_none(), "{handle:?} is taken");
    }

    pub fn remove(&mut self, handle: Handle<K>) -> T {
        self.0.remove(&handle.slot()).filter(|entry| entry.0 == handle).unwrap_or_else(|| dead(handle)).1
    }

    pub fn replace(&mut self, handle: Handle<K>, object: T) -> T {
        let old = self.remove(handle);
        self.insert(handle, object);
        old
    }

    /// The object, or `None` for the null handle.
    pub fn optional(&self, handle: Handle<K>) -> Option<&T> {
        handle.non_null().map(|handle| &self[handle])
    }

    pub fn values(&self) -> impl Iterator<Item = &T> {
        self.0.values().map(|(_, object)| object)
    }
}

impl<K: Kind, T> Index<Handle<K>> for Live<K, T> {
    type Output = T;

    fn index(&self, handle: Handle<K>) -> &T {
        &self.0.get(&handle.slot()).filter(|entry| entry.0 == handle).unwrap_or_else(|| dead(handle)).1
    }
}

fn dead<K: Kind>(handle: Handle<K>) -> ! {
    panic!("{handle:?} is not live")
}

pub(crate) enum View {
    Texture(TextureView),
    Buffer(Handle<kind::Buffer>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Run {
    Idle,
    Active,
    /// It ended after the flush with this serial.
    Ended(u64),
}

pub(crate) struct Feedback {
    pub program: Handle<kind::Program>,
    pub ranges: Vec<BufferRange>,
}

#[derive(Default)]
pub(crate) struct Objects {
    pub buffers: Live<kind::Buffer, Vec<u8>>,
    pub textures: Live<kind::Texture, TextureShape>,
    /// The textures that lie in opaque memory.
    pub placed: Vec<Handle<kind::Texture>>,
    pub views: Live<kind::View, View>,
    pub samplers: Live<kind::Sampler, ()>,
    pub render_states: Live<kind::RenderState, RenderState>,
    pub layouts: Live<kind::VertexLayout, Vec<VertexAttribute>>,
    pub programs: Live<kind::Program, Interface>,
    pub queries: Live<kind::Query, Run>,
    pub feedbacks: Live<kind::Feedback, Feedback>,
}

impl Objects {
    #[track_caller]
    pub fn assert_span(&self, buffer: Handle<kind::Buffer>, offset: u32, bytes: impl Into<u64>) {
        assert!(u64::from(offset) + bytes.into() <= self.buffers[buffer].len() as u64, "the range leaves {buffer:?}");
    }

    #[track_caller]
    pub fn assert_range(&self, range: &BufferRange) {
        assert!(range.size > 0, "{range:?} is empty");
        self.assert_span(range.buffer, range.offset, range.size);
    }

    pub fn assert_region(&self, region: &Region) -> TextureShape {
        let shape = self.textures[region.texture];
        assert!(region.level < shape.levels, "{region:?} has no level");
        for (axis, side) in shape.level_size(region.level).into_iter().enumerate() {
            let (start, length) = (region.origin[axis], region.size[axis]);
            assert!(length > 0 && start < side && length <= side - start, "{region:?} leaves {shape:?}");
            let block = shape.format.info().block.get(axis).copied().unwrap_or(1);
            assert!(start % block == 0 && (length % block == 0 || start + length == side), "{region:?} splits blocks");
        }
        shape
    }

    /// Asserts that a region's texels can travel, and gives the bytes that they take.
    pub fn assert_texels(&self, region: &Region) -> usize {
        let shape = self.assert_region(region);
        assert!(shape.samples == 1 && shape.format.aspects().contains(region.aspect.into()), "{region:?} of {shape:?}");
        shape.format.transfer_size(region.aspect, region.size).expect("the size is small") as usize
    }

    pub fn assert_buffer_image(&self, image: &BufferImage, region: &Region) {
        let [width, height, depth] = region.size.map(u64::from);
        let texel = self.assert_texels(region) as u64 / (width * height * depth);
        let [offset, row, slice] = [image.offset, image.row_bytes, image.slice_bytes].map(u64::from);
        assert!(region.aspect == Aspect::Color && offset % texel + row % texel + slice % texel == 0, "{image:?}");
        self.assert_span(image.buffer, image.offset, (depth - 1) * slice + (height - 1) * row + width * texel);
    }

    /// Gives the image's width and height, and its texture's samples.
    pub fn assert_image(&self, image: &Image) -> ([u32; 2], u8) {
        let shape = self.textures[image.texture];
        let [width, height, layers] = shape.level_size(image.level);
        let end = u32::from(image.first_layer) + u32::from(image.layers);
        assert!(image.level < shape.levels && image.layers > 0 && end <= layers, "{image:?} leaves {shape:?}");
        assert_eq!(image.format.info().block_bytes, shape.format.info().block_bytes);
        ([width, height], shape.samples)
    }
}
