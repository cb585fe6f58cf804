//! The contents that only the device has, and the cuts that turn out not to need them.
//!
//! A cut is *offered* at each flush. It is *proved* once every image that was unsaved then has been wholly replaced with
//! nothing having read it, as a frame's clears do to the last frame's. A read *spoils* it.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::{Range, RangeInclusive};

use mgpipe_core::resource::{Aspect, Aspects, BufferRange, Region, TextureShape};
use mgpipe_core::{Handle, kind};

use crate::journal::Cut;
use crate::store::Life;
use crate::{Objects, objects, texels};

/// Offers that may be open at once. Beyond that, the newest gives way.
const OFFERS: usize = 6;

/// Some aspects of some layers of some levels.
#[derive(Clone)]
pub struct Planes {
    pub texture: Handle<kind::Texture>,
    pub levels: RangeInclusive<u8>,
    /// It may overhang.
    pub layers: Range<u32>,
    pub aspects: Aspects,
}

/// One aspect of one layer of one level, which the device has written.
#[derive(Clone, Copy)]
struct Mark {
    /// The number of the first cut that falls after the write.
    first_cut: u64,
    /// Whether these contents have wholly replaced the device's earlier ones.
    is_redrawn: bool,
}

struct Texture {
    shape: TextureShape,
    /// By level, aspect and layer.
    marks: BTreeMap<(u8, Aspect, u32), Mark>,
    /// Whether it has spoilt a checkpoint that took it for redrawn.
    is_carried: bool,
    uploaded: usize,
}

struct Buffer {
    size: u32,
    unsaved: Range<u32>,
    uploaded: usize,
}

struct Offer {
    cut: Cut,
    /// The marks from before it that remain.
    open: usize,
    is_checkpoint: bool,
}

/// What a checkpoint has to read.
#[derive(Default)]
pub struct Reads {
    pub ranges: Vec<BufferRange>,
    pub layers: Vec<(Region, TextureShape)>,
}

impl Reads {
    pub fn bytes(&self) -> usize {
        let layer = |(it, shape): &(Region, TextureShape)| {
            texels::bytes(shape.format, it.aspect, it.size).saturating_mul(shape.samples.into())
        };
        let ranges = self.ranges.iter().map(|range| range.size as usize);
        self.layers.iter().map(layer).chain(ranges).fold(0, usize::saturating_add)
    }
}

pub struct Unsaved {
    textures: Objects<kind::Texture, Texture>,
    buffers: Objects<kind::Buffer, Buffer>,
    /// The slots and generations of those with anything unsaved.
    marked_textures: BTreeSet<(u32, u32)>,
    marked_buffers: BTreeSet<(u32, u32)>,
    marks: usize,
    /// The oldest is first.
    offers: Vec<Offer>,
    pub next_cut: u64,
    last_checkpoint: u64,
    /// The cuts that have been proved, until the sender takes them.
    pub proved: Vec<Cut>,
}

fn key<K>(handle: Handle<K>) -> (u32, u32) {
    (handle.slot(), handle.generation())
}

/// Contents that are uploaded over and over are streamed.
fn count_upload(uploaded: &mut usize, bytes: usize, size: usize) -> Life {
    *uploaded = uploaded.saturating_add(bytes);
    if *uploaded > size { Life::Fleeting } else { Life::Lasting }
}

impl Texture {
    /// The level, aspect and layers of each run of `planes` that exists.
    fn runs(&self, planes: &Planes) -> impl Iterator<Item = (u8, Aspect, Range<u32>)> + use<> {
        let (shape, layers, aspects) =
            (self.shape, planes.layers.clone(), planes.aspects & self.shape.format.aspects());
        planes.levels.clone().take_while(move |&level| level < shape.levels).flat_map(move |level| {
            let layers = layers.start..layers.end.min(shape.level_size(level)[2]).max(layers.start);
            texels::each(aspects).map(move |aspect| (level, aspect, layers.clone()))
        })
    }

    fn keys(&self, planes: &Planes) -> impl Iterator<Item = (u8, Aspect, u32)> + use<> {
        self.runs(planes).flat_map(|(level, aspect, layers)| layers.map(move |layer| (level, aspect, layer)))
    }
}

impl Unsaved {
    pub fn new() -> Self {
        Self {
            textures: objects(),
            buffers: objects(),
            marked_textures: BTreeSet::new(),
            marked_buffers: BTreeSet::new(),
            marks: 0,
            offers: Vec::new(),
            next_cut: 1,
            last_checkpoint: 0,
            proved: Vec::new(),
        }
    }

    pub fn add_texture(&mut self, texture: Handle<kind::Texture>, shape: TextureShape) {
        let _ =
            self.textures.insert(texture, Texture { shape, marks: BTreeMap::new(), is_carried: false, uploaded: 0 });
    }

    pub fn remove_texture(&mut self, texture: Handle<kind::Texture>) {
        self.forget(&Planes { texture, levels: 0..=u8::MAX, layers: 0..u32::MAX, aspects: Aspects::all() });
        let _ = self.textures.remove(texture);
    }

    pub fn shape(&self, texture: Handle<kind::Texture>) -> Option<TextureShape> {
        self.textures.get(texture).ok().map(|texture| texture.shape)
    }

    pub fn add_buffer(&mut self, buffer: Handle<kind::Buffer>, size: u32) {
        let _ = self.buffers.insert(buffer, Buffer { size, unsaved: 0..0, uploaded: 0 });
    }

    pub fn remove_buffer(&mut self, buffer: Handle<kind::Buffer>) {
        self.marked_buffers.remove(&key(buffer));
        let _ = self.buffers.remove(buffer);
    }

    /// The device writes these bytes. No cut is offered until they are saved or replaced.
    pub fn write_bytes(&mut self, BufferRange { buffer, offset, size }: BufferRange) {
        let Ok(Buffer { unsaved, size: all, .. }) = self.buffers.get_mut(buffer) else { return };
        let written = offset..offset.saturating_add(size).min(*all);
        if written.is_empty() {
        } else if Range::is_empty(unsaved) {
            self.marked_buffers.insert(key(buffer));
            *unsaved = written;
        } else {
            *unsaved = unsaved.start.min(written.start)..unsaved.end.max(written.end);
        }
    }

    /// The client writes these bytes. Gives how long they may be wanted, and whether that leaves none of the device's.
    #[inline]
    pub fn upload_bytes(&mut self, range: BufferRange, discards: bool) -> (Life, bool) {
        let Ok(Buffer { size, unsaved, uploaded }) = self.buffers.get_mut(range.buffer) else {
            return (Life::Lasting, false);
        };
        let is_replaced = !Range::is_empty(unsaved)
            && (discards || range.offset <= unsaved.start && unsaved.end <= range.offset + range.size);
        if is_replaced {
            *unsaved = 0..0;
            self.marked_buffers.remove(&key(range.buffer));
        }
        (count_upload(uploaded, range.size as usize, *size as usize), is_replaced)
    }

    /// The client writes this many bytes of a texture. Gives how long they may be wanted, and whether it has marks.
    pub fn upload_texels(&mut self, texture: Handle<kind::Texture>, bytes: usize) -> (Life, bool) {
        let Ok(Texture { shape, uploaded, marks, .. }) = self.textures.get_mut(texture) else {
            return (Life::Lasting, false);
        };
        let with_levels = texels::bytes(shape.format, Aspect::Color, shape.size).saturating_mul(2);
        (count_upload(uploaded, bytes, with_levels), !marks.is_empty())
    }

    /// Whether any read could change anything.
    pub fn has_offers(&self) -> bool {
        !self.offers.is_empty()
    }

    pub fn read(&mut self, planes: &Planes) {
        let Some(newest) = self.offers.last().map(|offer| offer.cut.number) else { return };
        let Some(texture) = self.textures.get_mut(planes.texture).ok().filter(|it| !it.marks.is_empty()) else {
            return;
        };
        let marks = texture.runs(planes).flat_map(|(level, aspect, layers)| {
            texture.marks.range((level, aspect, layers.start)..(level, aspect, layers.end))
        });
        if let Some(first) = marks.map(|(_, mark)| mark.first_cut).min().filter(|&first| first <= newest) {
            texture.is_carried |= self.offers.iter().any(|offer| offer.is_checkpoint && offer.cut.number >= first);
            self.spoil(first);
        }
    }

    /// Withdraws the offers from this number on.
    pub fn spoil(&mut self, first: u64) {
        self.offers.retain(|offer| offer.cut.number < first);
    }

    /// The device changes some of their texels.
    pub fn modify(&mut self, planes: &Planes) {
        self.read(planes);
        self.mark(planes, false);
    }

    /// The device replaces all of their texels.
    pub fn redraw(&mut self, planes: &Planes) {
        self.mark(planes, true);
    }

    fn mark(&mut self, planes: &Planes, is_whole: bool) {
        let Ok(texture) = self.textures.get_mut(planes.texture) else { return };
        let (before, first_cut) = (texture.marks.len(), self.next_cut);
        for plane in texture.keys(planes) {
            let mark = texture.marks.entry(plane).or_insert(Mark { first_cut, is_redrawn: false });
            if is_whole && mark.first_cut != first_cut {
                close(&mut self.offers, std::mem::replace(mark, Mark { first_cut, is_redrawn: true }));
            }
        }
        self.marks += texture.marks.len() - before;
        if before == 0 && !texture.marks.is_empty() {
            self.marked_textures.insert(key(planes.texture));
        }
        self.take_proof();
    }

    /// What the device has written there is gone.
    pub fn forget(&mut self, planes: &Planes) {
        let Some(texture) = self.textures.get_mut(planes.texture).ok().filter(|it| !it.marks.is_empty()) else {
            return;
        };
        for mark in texture.keys(planes).filter_map(|plane| texture.marks.remove(&plane)) {
            close(&mut self.offers, mark);
            self.marks -= 1;
        }
        if texture.marks.is_empty() {
            self.marked_textures.remove(&key(planes.texture));
        }
        self.take_proof();
    }

    fn take_proof(&mut self) {
        if let Some(last) = self.offers.iter().rposition(|offer| offer.open == 0) {
            self.proved.extend(self.offers.drain(..=last).map(|offer| offer.cut));
        }
    }

    pub fn offer(&mut self, cut: Cut, is_checkpoint: bool) {
        let cut = Cut { number: self.next_cut, ..cut };
        self.next_cut += 1;
        if is_checkpoint {
            self.last_checkpoint = cut.number;
        }
        if self.marked_buffers.is_empty() {
            if self.offers.len() >= OFFERS {
                self.offers.remove(self.offers.iter().rposition(|offer| !offer.is_checkpoint).unwrap_or(0));
            }
            self.offers.push(Offer { cut, open: self.marks, is_checkpoint });
            self.take_proof();
        }
    }

    /// What must be read for a cut to be likely to be proved, or sure to be if `is_thorough`.
    pub fn reads(&self, is_thorough: bool) -> Reads {
        let mut reads = Reads::default();
        for buffer in self.marked_buffers.iter().map(|&(slot, generation)| Handle::new(slot, generation)) {
            let range = |it: &Buffer| BufferRange { buffer, offset: it.unsaved.start, size: it.unsaved.len() as u32 };
            reads.ranges.extend(self.buffers.get(buffer).map(range));
        }
        for handle in self.marked_textures.iter().map(|&(slot, generation)| Handle::new(slot, generation)) {
            let Ok(Texture { shape, marks, is_carried, .. }) = self.textures.get(handle) else { continue };
            let stays =
                |mark: &Mark| is_thorough || *is_carried || !mark.is_redrawn || mark.first_cut <= self.last_checkpoint;
            let layer = |(&(level, aspect, z), _)| (texels::layer(handle, shape, level, aspect, z), *shape);
            reads.layers.extend(marks.iter().filter(|(_, mark)| stays(mark)).map(layer));
        }
        reads
    }

    /// The archive will have these.
    pub fn saved(&mut self, reads: &Reads) {
        for range in &reads.ranges {
            let _ = self.buffers.get_mut(range.buffer).map(|buffer| buffer.unsaved = 0..0);
            self.marked_buffers.remove(&key(range.buffer));
        }
        // It has them as they are now, which is of no use to earlier cuts.
        if !reads.layers.is_empty() {
            self.offers.clear();
        }
        reads.layers.iter().for_each(|(region, _)| self.forget(&Planes::of_region(region)));
    }
}

/// Tells the offers that fall after a mark that it has gone unread.
fn close(offers: &mut [Offer], mark: Mark) {
    offers.iter_mut().filter(|offer| offer.cut.number >= mark.first_cut).for_each(|offer| offer.open -= 1);
}

impl Planes {
    pub fn of_region(&Region { texture, origin: [.., z], size, level, aspect, .. }: &Region) -> Self {
        Self { texture, levels: level..=level, layers: z..z.saturating_add(size[2]), aspects: aspect.into() }
    }
}
