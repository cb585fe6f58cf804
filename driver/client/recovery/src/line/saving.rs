//! Our own reads at the end of a batch: a checkpoint's, and those for detached maps.

use std::sync::Arc;

use mgpipe_core::Format;
use mgpipe_core::calls::*;
use mgpipe_core::capabilities::Features;
use mgpipe_core::resource::Region;

use super::Line;
use crate::batch::{Batch, Place, Saved};
use crate::server::Reader;
use crate::store::{Life, Store};
use crate::texels;

impl Line {
    /// Asks for whatever has yet to come.
    pub fn save(&mut self, batch: &Batch, store: &Arc<Store>) {
        for each in batch.ending.returns.iter().filter(|each| !each.is_done()).cloned() {
            let range = each.range;
            let reply =
                self.server.listener.expect_reply(range.size as usize, Box::new(move |bytes| each.arrive(bytes)));
            self.pipe.read_buffer(&ReadBuffer { range, reply });
        }
        for Saved { place, bytes } in batch.ending.saved.iter().filter(|saved| saved.bytes.get().is_none()) {
            let (store, cell) = (Arc::clone(store), Arc::clone(bytes));
            let keep = Box::new(move |bytes: Option<Vec<u8>>| {
                let _ = cell.set(bytes.map(|bytes| store.keep(bytes, Life::Lasting)));
                store.relieve();
            });
            match *place {
                Place::Bytes(range) => {
                    let reply = self.server.listener.expect_reply(range.size as usize, keep);
                    self.pipe.read_buffer(&ReadBuffer { range, reply });
                }
                Place::Texels { region, format, .. } if format.is_compressed() => {
                    self.read_blocks(format, region, keep)
                }
                Place::Texels { region, format, sample: None } => self.read_texels(format, region, keep),
                Place::Texels { .. } if !self.features.contains(Features::SAMPLE_BLIT) => keep(None),
                Place::Texels { region, format, sample: Some(sample) } => {
                    self.with_scratch(texels::scratch_shape(format, &region), |line, texture| {
                        let scratch = texels::scratch_region(texture, &region);
                        line.pipe.blit(&texels::sample_blit(format, &region, &scratch, sample));
                        line.read_texels(format, scratch, keep);
                    });
                }
            }
        }
    }

    fn read_texels(&mut self, format: Format, region: Region, reader: Reader) {
        let reply = self.server.listener.expect_reply(texels::bytes(format, region.aspect, region.size), reader);
        self.pipe.read_texture(&ReadTexture { region, reply });
    }

    /// Compressed blocks can be read only as the texels of another format.
    fn read_blocks(&mut self, format: Format, source: Region, reader: Reader) {
        let plain = if format.info().block_bytes == 8 { Format::Rg32Uint } else { Format::Rgba32Uint };
        let [width, height] = [0, 1].map(|axis| source.size[axis].div_ceil(format.info().block[axis]));
        let blocks = Region { size: [width, height, 1], ..source };
        self.with_scratch(texels::scratch_shape(plain, &blocks), |line, target| {
            line.pipe.copy_texture(&CopyTexture { source, target, ..Default::default() });
            line.read_texels(plain, texels::scratch_region(target, &blocks), reader);
        });
    }
}
