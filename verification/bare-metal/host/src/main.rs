//! The 64-bit end. It sends every call of the catalogue to the board, and expects the same bytes back.

#[path = "../../layout.rs"]
mod layout;

use std::path::Path;
use std::process::{Child, Command, Stdio};

use mgpipe_core::calls::CALLS;
use mgpipe_core::field::Shape;
use mgpipe_core::record::Header;
use mgpipe_ring::{Consumer, Error, Producer, Region};

const PSRAM_BYTES: u64 = 16 << 20;
const ROUNDS: u8 = 50;

type Failure = Box<dyn std::error::Error>;

/// A record's tag and its padded payload.
type Record = (u32, Vec<u8>);

/// Appends a valid value, in which each byte of a number differs from the last.
fn fill(shape: Shape, seed: u8, bytes: &mut Vec<u8>) {
    match shape {
        Shape::Array(element, count) => (0..count).for_each(|_| fill(*element, seed, bytes)),
        Shape::Record { fields, .. } => fields.iter().for_each(|&(_, field)| fill(field, seed, bytes)),
        Shape::Bool | Shape::Reserved(_) | Shape::Choice { .. } | Shape::Flags { .. } => {
            bytes.resize(bytes.len() + shape.size(), 0);
        }
        _ => (0..shape.size()).for_each(|_| bytes.push(seed.wrapping_add(bytes.len() as u8))),
    }
}

fn calls() -> Vec<Record> {
    let round = |seed| {
        CALLS.iter().map(move |call| {
            let mut bytes = Vec::new();
            fill(call.payload, seed, &mut bytes);
            let header = Header::new(call.opcode, bytes.len(), false);
            bytes.resize(bytes.len() + usize::from(header.padding), 0);
            (header.tag(), bytes)
        })
    };
    (0..ROUNDS).flat_map(round).collect()
}

fn start_board(image: &Path, psram: &Path) -> std::io::Result<Child> {
    Command::new("qemu-system-arm")
        .args(["-machine", "mps2-an386,memory-backend=psram", "-nodefaults", "-display", "none", "-object"])
        .arg(format!("memory-backend-file,id=psram,share=on,size={PSRAM_BYTES},mem-path={}", psram.display()))
        .args(["-semihosting-config", "enable=on,target=native", "-kernel"])
        .arg(image)
        .stdout(Stdio::piped())
        .spawn()
}

/// Sends the records, and gives those that come back before the board stops.
fn exchange(shared: Region, records: &[Record], board: &mut Child) -> Result<Vec<Record>, Failure> {
    let (inward, outward) = layout::rings(shared)?;
    let (mut producer, mut consumer) = (Some(Producer::new(inward)?), Consumer::new(outward)?);
    let (mut unsent, mut echoes) = (records.iter().peekable(), Vec::new());
    loop {
        if let Some(ring) = &mut producer {
            while unsent.next_if(|(tag, payload)| ring.push(*tag, payload).is_ok()).is_some() {}
            ring.publish();
        }
        if let Some(ring) = producer.take_if(|_| unsent.peek().is_none()) {
            ring.close();
        }
        let has_stopped = board.try_wait()?.is_some();
        match consumer.pop() {
            Ok(Some(record)) => {
                let mut payload = vec![0; record.payload_len()];
                record.read(0, &mut payload);
                echoes.push((record.tag(), payload));
            }
            Ok(None) if !has_stopped => std::thread::yield_now(),
            Ok(None) | Err(Error::Closed) => return Ok(echoes),
            Err(error) => return Err(error.into()),
        }
        consumer.release();
    }
}

fn decode_log(image: &Path, bytes: &[u8]) -> Result<Vec<String>, Failure> {
    let table = defmt_decoder::Table::parse(&std::fs::read(image)?)?.ok_or("the image has no defmt table")?;
    let mut decoder = table.new_stream_decoder();
    decoder.received(bytes);
    Ok(std::iter::from_fn(|| Some(decoder.decode().ok()?.display_message().to_string())).collect())
}

fn main() -> Result<(), Failure> {
    let image = std::env::args_os().nth(1).ok_or("usage: mgpipe-board-host IMAGE")?;
    let psram = tempfile::NamedTempFile::new()?;
    psram.as_file().set_len(PSRAM_BYTES)?;
    let mapping = memmap2::MmapRaw::map_raw(psram.as_file())?;
    // SAFETY: the mapping outlives the region, and this program has one end of each ring.
    let shared = unsafe { Region::from_raw_parts(mapping.as_mut_ptr(), layout::SHARED_BYTES) };

    let (calls, unknown) = (calls(), (Header::new(60_000, 0, false).tag(), Vec::new()));
    let mut board = start_board(image.as_ref(), psram.path())?;
    let echoes =
        exchange(shared, &[&calls[..], &[unknown]].concat(), &mut board).inspect_err(|_| drop(board.kill()))?;
    let output = board.wait_with_output()?;
    let log = decode_log(image.as_ref(), &output.stdout)?;
    log.iter().for_each(|line| println!("board: {line}"));

    assert!(output.status.success(), "the board ended with {}", output.status);
    assert_eq!(log, ["refused: Opcode(60000)".into(), format!("echoed {} calls with 32-bit pointers", calls.len())]);
    assert!(echoes == calls, "the calls came back changed");
    println!("host: all came back the same, with {}-bit pointers", usize::BITS);
    Ok(())
}
