//! The capture format: whole, cut, damaged, foreign and old files.

use mgpipe_capture::{Ending, ReadError, Reader, Writer};
use mgpipe_core::{Handle, calls::*};
use mgpipe_receiver::replay::{LastFrame, Picture, Replay, Summary};
use mgpipe_server::{Server, Settings};

/// Three blocks, each a buffer and a flush.
fn sample() -> Vec<u8> {
    let mut writer = Writer::new(Vec::new());
    for slot in 1..=3 {
        let buffer = Handle::new(slot, 1);
        writer.create_buffer(&CreateBuffer { buffer, size: 1 << 16, ..Default::default() });
        writer.write_buffer(&WriteBuffer { buffer, ..Default::default() }, [slot as u8; 1 << 16][..].into());
        writer.flush(&Flush { serial: slot.into() });
    }
    writer.finish();
    writer.output().unwrap().clone()
}

fn count(file: &[u8]) -> Result<(usize, Ending), ReadError> {
    let (mut reader, mut records) = (Reader::new(file)?, 0);
    while reader.next_record()?.is_some() {
        records += 1;
    }
    Ok((records, reader.ending()))
}

#[test]
fn a_capture_is_compressed_and_whole() {
    let file = sample();
    assert!(file.len() < 2000, "{} bytes", file.len());
    assert_eq!(count(&file).unwrap(), (9, Ending::Whole));
}

#[test]
fn a_cut_anywhere_keeps_the_blocks_before_it() {
    let file = sample();
    let mut counts: Vec<_> = (16..file.len()).map(|length| count(&file[..length]).unwrap()).collect();
    counts.dedup();
    assert_eq!(counts, [0, 3, 6, 9].map(|records| (records, Ending::Cut)));
}

#[test]
fn foreign_newer_and_damaged_files_are_refused_by_name() {
    let changed = |place: usize, byte| {
        let mut file = sample();
        file[place] = byte;
        count(&file).unwrap_err().to_string()
    };
    assert_eq!(count(b"").unwrap_err().to_string(), "it is not an mgpipe capture");
    assert_eq!(changed(0, b'X'), "it is not an mgpipe capture");
    assert!(changed(9, 1).starts_with("its format version is 257, and this mgpipe reads up to 1"));
    assert!(changed(13, 1).starts_with("its protocol version is 257"));
    assert!(changed(23, 0xff).ends_with("are past the limit"));
    assert_eq!(changed(40, 0x55), "it is damaged in the block at byte 16: its checksum is wrong");
}

#[test]
fn the_version_1_capture_replays_to_its_picture_on_both_back_ends() {
    let file = &include_bytes!("../../../../driver/support/capture/version-1.cap")[..];
    for backend in mgpipe_rig::BACKENDS {
        let mut server = Server::new(mgpipe_rig::open(backend, &Default::default()), Settings::default());
        server.enter_thread().unwrap();
        let wanted = LastFrame::find(Reader::new(file).unwrap()).unwrap();
        let (Summary { first_refusal, picture, .. }, ending) =
            Replay::new(Reader::new(file).unwrap(), &mut server, wanted).run(drop).unwrap();
        assert_eq!((first_refusal, ending), (None, Ending::Whole), "{backend}");
        let row = [[99, 255, 0, 255].repeat(32), [0, 0, 255, 255].repeat(32)].concat();
        assert!(picture == Some(Picture { size: [64, 64], pixels: row.repeat(64) }), "{backend}");
    }
}
