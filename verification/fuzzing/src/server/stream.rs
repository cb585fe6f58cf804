//! A server, against a client that sends what it likes over a byte stream and then hangs up.

use super::{
    channel::{Script, message, packet},
    open_null, system,
};
use crate::{generator::Words, seeds::captures};
use mgpipe_posix::{Memfd, SharedMemory};
use mgpipe_receiver::Hosting;
use mgpipe_transport::{
    Request,
    control::{Blob, Heartbeat, Hello},
    os::Handle,
    plane::{
        Outgoing,
        packet::{RECORDS, Wire},
        stream::Batcher,
    },
};
use zerocopy::{FromBytes, IntoBytes};

/// A server takes any bytes as a client's frames, hello and records, and returns.
pub fn serve(input: &[u8]) {
    answer(input);
}

/// What a server says to a client that sends these bytes. Memory for a link comes with an odd number of them.
pub fn answer(bytes: &[u8]) -> Vec<u8> {
    let client = Script::default();
    client.say(bytes, (bytes.len() % 2 == 1).then(|| Box::new(Memfd.create(c"link", 1 << 26).unwrap()) as Handle));
    let _ = mgpipe_receiver::serve(system(), Box::new(client.clone()), Box::new(open_null), Hosting::default());
    client.take_heard()
}

fn hello(offers_memory: bool) -> Vec<u8> {
    message(&Hello::new(Request { program: "gears".into(), ..Request::default() }, offers_memory))
}

/// A client's bytes when nothing is compressed.
pub fn plain(records: &[Words]) -> Vec<u8> {
    [hello(false), message(&Heartbeat::default()), packet(RECORDS, records.concat().as_bytes())].concat()
}

/// A client's bytes as its own batcher sends them, which compresses a long batch.
fn batched(records: &[Words]) -> Vec<u8> {
    let server = Script::default();
    let mut batcher = Batcher::new(Wire::new(Box::new(server.clone())));
    for words in records {
        let (header, payload) = FromBytes::read_from_prefix(words.as_bytes()).unwrap();
        let payload = &payload[..crate::seeds::parse(words).body.len()];
        batcher.push(Outgoing { header, payload, ..Outgoing::frame_mark() });
    }
    batcher.push(Outgoing::frame_mark());
    batcher.send().unwrap();
    [hello(false), server.take_heard()].concat()
}

pub fn seeds() -> Vec<Vec<u8>> {
    let shared = [hello(true), message(&Blob { length: 4096 }), vec![0]].concat();
    captures().iter().flat_map(|records| [plain(records), batched(records)]).chain([shared]).collect()
}
