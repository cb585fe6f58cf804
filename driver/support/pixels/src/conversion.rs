//! From one layout to another, by the quickest route that is exact.

use mgpipe_core::resource::Channel;

use crate::layout::{Component, Field, Layout, Texel};
use crate::number::Encoding;

/// Texels converted at a time on the general route: few enough to stay on the stack and in the cache.
const BATCH: usize = 64;
const MISSING: Texel = [0.0, 0.0, 0.0, 1.0];

/// Rows of pixels in memory: `count` of them, each `stride` bytes after the last.
#[derive(Clone, Copy, Debug)]
pub struct Rows {
    /// The pixels in a row.
    pub width: usize,
    /// The number of rows.
    pub count: usize,
    /// From one row to the next, in the source and in the target.
    pub strides: [usize; 2],
}

/// Where one byte of a target pixel comes from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
struct Pick {
    byte: u8,
    /// All ones to take the source's byte, or zero to leave only `constant`.
    keep: u8,
    constant: u8,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Route {
    Copy,
    /// Every component is whole bytes, encoded alike on both sides.
    Shuffle([Pick; 16]),
    General,
}

/// A way to turn pixels of one layout into those of another.
///
/// Colours that the source lacks are zero, and alpha one. Where only the target has both depth and an index, the one
/// that the source lacks keeps its value, so that two conversions fill it.
#[derive(Clone, Copy, Debug)]
pub struct Conversion {
    source: Layout,
    target: Layout,
    swizzle: [Channel; 4],
    route: Route,
}

impl Conversion {
    /// A conversion that applies `swizzle` on the way.
    pub fn new(source: Layout, target: Layout, swizzle: [Channel; 4]) -> Self {
        let mut conversion = Self { source, target, swizzle, route: Route::General };
        let is_kept = |field: &Field| swizzle[field.component.slot()] as usize == field.component.slot();
        if source == target && target.fields().iter().all(is_kept) {
            conversion.route = Route::Copy;
        } else if let Some(picks) = conversion.picks().filter(|_| !conversion.merges()) {
            let in_place = |index: usize| picks[index] == Pick { byte: index as u8, keep: !0, constant: 0 };
            let copies = source.bytes() == target.bytes() && (0..target.bytes()).all(in_place);
            conversion.route = if copies { Route::Copy } else { Route::Shuffle(picks) };
        }
        conversion
    }

    /// Whether the source's bytes are already the target's.
    pub fn is_copy(&self) -> bool {
        self.route == Route::Copy
    }

    fn merges(&self) -> bool {
        let has_both = |layout: &Layout| layout.has(Component::Depth) && layout.has(Component::Index);
        has_both(&self.target) && !has_both(&self.source)
    }

    fn picks(&self) -> Option<[Pick; 16]> {
        let mut picks = [Pick::default(); 16];
        let is_whole = |field: &Field| (field.offset | field.bits).is_multiple_of(8);
        for field in self.target.fields() {
            let channel = self.swizzle[field.component.slot()];
            let supplies = |source: &&Field| match source.component {
                Component::Luminance => (channel as usize) < 3,
                component => component.slot() == channel as usize,
            };
            let source = self.source.fields().iter().find(supplies);
            let is_alike = |from: &Field| is_whole(from) && (from.bits, from.encoding) == (field.bits, field.encoding);
            if !is_whole(field) || field.encoding == Encoding::SharedExponent || !source.is_none_or(is_alike) {
                return None;
            }
            let is_one = matches!(channel, Channel::One | Channel::Alpha);
            let constant = field.encoding.encode(f64::from(u8::from(is_one)), field.bits).to_le_bytes();
            for byte in 0..field.bits / 8 {
                picks[usize::from(self.target.byte_at(field.offset / 8 + byte))] = match source {
                    Some(source) => Pick { byte: self.source.byte_at(source.offset / 8 + byte), keep: !0, constant: 0 },
                    None => Pick { byte: 0, keep: 0, constant: constant[usize::from(byte)] },
                };
            }
        }
        Some(picks)
    }

    /// Converts a rectangle. Bytes between the target's rows are untouched.
    pub fn convert(&self, source: &[u8], target: &mut [u8], rows: Rows) {
        self.each_row(source, target, rows, |source, target| match &self.route {
            Route::Copy => target.copy_from_slice(source),
            Route::Shuffle(picks) => self.shuffle_row(picks, source, target),
            Route::General => self.general_row(source, target, &|_| ()),
        });
    }

    /// Converts a rectangle, and lets `adjust` change the texels after the swizzle.
    pub fn convert_with(&self, source: &[u8], target: &mut [u8], rows: Rows, adjust: &dyn Fn(&mut [Texel])) {
        self.each_row(source, target, rows, |source, target| self.general_row(source, target, adjust));
    }

    fn each_row(&self, source: &[u8], target: &mut [u8], rows: Rows, mut convert: impl FnMut(&[u8], &mut [u8])) {
        let (source_bytes, target_bytes) = (rows.width * self.source.bytes(), rows.width * self.target.bytes());
        for row in 0..rows.count {
            let [from, to] = rows.strides.map(|stride| row * stride);
            convert(&source[from..][..source_bytes], &mut target[to..][..target_bytes]);
        }
    }

    fn shuffle_row(&self, picks: &[Pick; 16], source: &[u8], target: &mut [u8]) {
        // Constant sizes let the compiler unroll the 8-bit layouts that programs stream every frame.
        match (self.source.bytes(), self.target.bytes()) {
            (1, 4) => shuffle(picks, source, 1, target, 4),
            (2, 4) => shuffle(picks, source, 2, target, 4),
            (3, 4) => shuffle(picks, source, 3, target, 4),
            (4, 4) => shuffle(picks, source, 4, target, 4),
            (4, 3) => shuffle(picks, source, 4, target, 3),
            (from, to) => shuffle(picks, source, from, target, to),
        }
    }

    fn general_row(&self, source: &[u8], target: &mut [u8], adjust: &dyn Fn(&mut [Texel])) {
        let batches = source.chunks(BATCH * self.source.bytes()).zip(target.chunks_mut(BATCH * self.target.bytes()));
        let mut texels = [MISSING; BATCH];
        for (source, target) in batches {
            let texels = &mut texels[..source.len() / self.source.bytes()];
            texels.fill(MISSING);
            if self.merges() {
                self.target.decode(target, texels);
            }
            self.source.decode(source, texels);
            for texel in texels.iter_mut() {
                let channels = [texel[0], texel[1], texel[2], texel[3], 0.0, 1.0];
                *texel = self.swizzle.map(|channel| channels[channel as usize]);
            }
            adjust(texels);
            self.target.encode(texels, target);
        }
    }
}

#[inline(always)]
fn shuffle(picks: &[Pick; 16], source: &[u8], source_bytes: usize, target: &mut [u8], target_bytes: usize) {
    for (source, target) in source.chunks_exact(source_bytes).zip(target.chunks_exact_mut(target_bytes)) {
        for (byte, pick) in target.iter_mut().zip(picks) {
            *byte = source[usize::from(pick.byte)] & pick.keep | pick.constant;
        }
    }
}
