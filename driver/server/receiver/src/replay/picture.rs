//! Finding a capture's last frame, and reading it from a server.

use mgpipe_capture::{ReadError, Reader};
use mgpipe_core::{
    Format, Handle,
    calls::*,
    kind,
    limits::BULK_BYTES,
    record::{NoStaging, Payload, Record},
    resource::*,
};
use mgpipe_pixels::{Conversion, Layout, Rows};
use mgpipe_server::{Event, Fault, Server};
use std::{collections::HashMap, io::Read, iter};

/// A frame, as eight-bit RGBA rows from the top down. Alpha is whatever the program left, which no window shows.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Picture {
    /// The width and height.
    pub size: [u32; 2],
    /// The pixels.
    pub pixels: Vec<u8>,
}

/// Where and when a capture's last frame can be read.
#[derive(Clone, Copy, Debug)]
pub struct LastFrame {
    /// The number of the record that it follows, from 1.
    pub(crate) record: u64,
    region: Region,
    format: Format,
}

fn open<P: Payload>(record: Record<'_>) -> Option<(P, mgpipe_core::record::TailOf<'_, P>)> {
    (record.opcode == P::INFO.opcode).then(|| record.open::<P>(&NoStaging).ok())?
}

/// Follows which image each record shows or draws to.
#[derive(Default)]
struct Tracker {
    shapes: HashMap<Handle<kind::Texture>, TextureShape>,
    context: Handle<kind::Context>,
    first_colors: HashMap<Handle<kind::Context>, Image>,
    presented: Option<LastFrame>,
    drawn: Option<LastFrame>,
}

impl Tracker {
    fn follow(&mut self, number: u64, record: Record<'_>) {
        if let Some((CreateTexture { texture, shape }, ())) = open(record) {
            self.shapes.insert(texture, shape);
        } else if let Some((DestroyTexture { texture }, ())) = open(record) {
            self.shapes.remove(&texture);
        } else if let Some((SwitchContext { context }, ())) = open(record) {
            self.context = context;
        } else if let Some((_, colors)) = open::<SetFramebuffer>(record) {
            self.first_colors.insert(self.context, colors.first().copied().unwrap_or_default());
        } else if let Some((Present { texture, .. }, ())) = open(record) {
            self.presented = self.frame(number, &Image { texture, ..Image::default() }).or(self.presented);
        } else if let Some((Blit { target, .. }, ())) = open(record) {
            self.drawn = self.frame(number, &target).or(self.drawn);
        } else if [Draw::INFO.opcode, DrawIndirect::INFO.opcode, Clear::INFO.opcode].contains(&record.opcode) {
            self.drawn =
                self.first_colors.get(&self.context).and_then(|image| self.frame(number, image)).or(self.drawn);
        }
    }

    fn frame(&self, record: u64, image: &Image) -> Option<LastFrame> {
        let Image { texture, level, first_layer, .. } = *image;
        let shape @ TextureShape { format, samples, .. } = *self.shapes.get(&texture)?;
        let [width, height, _] = shape.level_size(level);
        let region = Region {
            texture,
            origin: [0, 0, first_layer.into()],
            size: [width, height, 1],
            level,
            ..Region::default()
        };
        (samples == 1 && format.aspects() == Aspects::COLOR && !format.is_compressed()).then_some(LastFrame {
            record,
            region,
            format,
        })
    }
}

impl LastFrame {
    /// Finds the last frame presented or, in a capture with no window, the last colour image drawn to.
    pub fn find(mut reader: Reader<impl Read>) -> Result<Option<Self>, ReadError> {
        let (mut tracker, mut number) = (Tracker::default(), 0);
        while let Some(bytes) = reader.next_record()? {
            number += 1;
            if let Ok(record) = Record::parse(bytes) {
                tracker.follow(number, record);
            }
        }
        Ok(tracker.presented.or(tracker.drawn))
    }

    /// Reads the frame from a server that has no queued events. `None` if the server refuses.
    pub(crate) fn read(&self, server: &mut Server) -> Result<Option<Picture>, Fault> {
        let Region { origin: [.., layer], size: [width, height, _], .. } = self.region;
        let (from, to) = (Layout::of(self.format, Aspect::Color), Layout::of(Format::Rgba8Unorm, Aspect::Color));
        let strides = [from.bytes(), to.bytes()].map(|bytes| bytes.saturating_mul(width as usize));
        let strip_rows = (BULK_BYTES / strides[0]).max(1);
        let mut pixels = Vec::new();
        for row in (0..height).step_by(strip_rows) {
            let count = strip_rows.min((height - row) as usize);
            let region = Region { origin: [0, row, layer], size: [width, count as u32, 1], ..self.region };
            server.read_texture(&ReadTexture { region, reply: 0 })?;
            let Some(Event::Reply { bytes, .. }) = iter::from_fn(|| server.next_event()).last() else {
                return Ok(None);
            };
            let start = pixels.len();
            pixels.resize(start + count * strides[1], 0);
            Conversion::new(from, to, IDENTITY).convert(
                &bytes,
                &mut pixels[start..],
                Rows { width: width as usize, count, strides },
            );
        }
        Ok(Some(Picture { size: [width, height], pixels: pixels.rchunks(strides[1]).collect::<Vec<_>>().concat() }))
    }
}
