//! What clients send, as seeds for the targets that [play](super::calls::play) records.

use crate::{
    generator::{Words, encode},
    script,
    seeds::{captures, parse},
};
use mgpipe_core::{
    Format, Handle,
    calls::*,
    record::{NoStaging, Payload},
    resource::{BufferRange, ImageLayout, Target, TextureShape},
    sharing::{Component, FenceKind, Handover, Placement},
};
use zerocopy::IntoBytes;

/// What a client does with blobs and windows. A capture holds none of it, since a replay has no client to share memory with.
fn blob_traffic() -> Vec<Words> {
    let [imported, read, written] = [0, 1, 2].map(|slot| Handle::new(slot, 1));
    let range = |buffer| BufferRange { buffer, offset: 0, size: 1024 };
    let (surface, texture) = (Handle::new(0, 1), Handle::new(0, 1));
    let (size, format, target) = ([16; 2], Format::Bgra8Unorm, Target::Plane);
    let shape = TextureShape { size: [16, 16, 1], target, format, levels: 1, samples: 1, ..Default::default() };
    let mut records = vec![
        encode(&ImportBuffer { buffer: imported, size: 1024 }, &[]),
        encode(&ImportSurface { surface, size, format, ..Default::default() }, &[]),
        encode(&CreateTexture { texture, shape }, &[]),
        encode(&Present { surface, texture, ..Default::default() }, &[]),
    ];
    for (buffer, serial) in [(read, 1), (written, 2)] {
        records.extend([
            encode(&CreateBuffer { buffer, size: 1024, ..Default::default() }, &[]),
            encode(&MirrorBuffer { buffer, is_written: buffer == written, ..Default::default() }, &[]),
            encode(&LoadMirror { range: range(buffer), ..Default::default() }, &[]),
            encode(&CopyBuffer { source: range(imported), target: buffer, target_offset: 0 }, &[]),
            encode(&WriteBuffer { buffer, offset: 8, ..Default::default() }, &[7; 16]),
            encode(&StoreMirror { range: range(buffer) }, &[]),
            encode(&Flush { serial }, &[]),
            encode(&ReadBuffer { range: range(buffer), reply: 0 }, &[]),
        ]);
    }
    records
}

/// What a client does with the memory and fences of other processes, which no capture holds either.
fn descriptor_traffic() -> Vec<Words> {
    let [linear, tiled, shared, placed] = [0, 1, 2, 3].map(|slot| Handle::new(slot, 1));
    let (size, format, target) = ([16; 2], Format::Rgba8Unorm, Target::Plane);
    let shape = TextureShape { size: [16, 16, 1], target, format, levels: 1, samples: 1, ..Default::default() };
    let layout = |modifier, planes| ImageLayout { modifier, planes, strides: [64; 4], ..Default::default() };
    let placement = Placement { memory_bytes: 4096, offset: 64, ..Default::default() };
    let components = [linear, tiled, placed].map(|texture| Component { texture, ..Default::default() });
    let handover = Handover { texture: placed, ..Default::default() };
    let surface = Handle::new(0, 1);
    vec![
        encode(&ListModifiers { format, ..Default::default() }, &[]),
        encode(&ImportTexture { texture: linear, layout: layout(0, 1), size, format, ..Default::default() }, &[]),
        encode(&ImportTexture { texture: tiled, layout: layout(1, 2), size, format, ..Default::default() }, &[]),
        encode(&CreateTexture { texture: shared, shape }, &[]),
        encode(&ShareTexture { texture: shared, reply: 0 }, &[]),
        encode(&PlaceTexture { texture: placed, placement, shape, ..Default::default() }, &[]),
        encode(&PlaceBuffer { buffer: Handle::new(0, 1), placement, size: 1024, ..Default::default() }, &[]),
        encode(&AwaitFence { kind: FenceKind::Semaphore, ..Default::default() }, handover.as_bytes()),
        encode(&ConvertVideo { target: shared, components, ..Default::default() }, &[]),
        encode(&SignalSemaphore::default(), handover.as_bytes()),
        encode(&ExportSurface { surface, size, format, ..Default::default() }, &[0; 8]),
        encode(&Present { surface, texture: shared, ..Default::default() }, &[]),
        encode(&ExportFence { reply: 0 }, &[]),
    ]
}

/// The same records with each draw made indirect, which none of the captured draws is.
fn drawn_indirectly(records: &[Words]) -> Vec<Words> {
    let buffer = Handle::new(200, 1);
    let convert = |words: &Words| match Some(parse(words)).filter(|record| record.opcode == Draw::INFO.opcode) {
        Some(record) => {
            let assembly = record.open::<Draw>(&NoStaging).unwrap().0.assembly;
            encode(&DrawIndirect { assembly, buffer, stride: 20, count: 2, ..Default::default() }, &[])
        }
        None => words.clone(),
    };
    let commands = encode(&CreateBuffer { buffer, size: 64, ..Default::default() }, &[]);
    [commands].into_iter().chain(records.iter().map(convert)).collect()
}

/// Each client's records, after a choice for each that leaves it as it is.
pub fn seeds() -> Vec<Vec<u8>> {
    let captures = captures();
    let indirect: Vec<_> = captures.iter().step_by(8).map(|records| drawn_indirectly(records)).collect();
    let clients = captures.into_iter().chain(indirect).chain([blob_traffic(), descriptor_traffic()]);
    clients.map(|records| script(&vec![0; records.len() + 12], records.concat().as_bytes())).collect()
}
