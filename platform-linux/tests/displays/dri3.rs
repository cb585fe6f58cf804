//! A relay that adds DRI3 to Xvfb, for dma-bufs that are really memory files.
//!
//! It makes each pixmap through MIT-SHM on a connection of its own, and renames it in the client's later requests.
//! Present is Xvfb's own. Every request still has one in its place, so that sequence numbers hold.

use mgpipe_posix::Socket;
use mgpipe_transport::os::{Channel, Handle};
use std::{
    collections::{BTreeMap, VecDeque},
    fs::{self, File},
    os::{
        fd::{AsRawFd, OwnedFd},
        unix::net::{UnixListener, UnixStream},
    },
    path::{Path, PathBuf},
    sync::{Arc, Mutex},
    thread,
};
use x11rb::{
    connection::{Connection, RequestConnection},
    protocol::{dri3, present, shm, shm::ConnectionExt, xproto},
    rust_connection::RustConnection,
    x11_utils::Serialize,
};

/// No real extension has it.
const DRI3: u8 = 250;
const ASK_NOTHING: [u8; 4] = [xproto::GET_INPUT_FOCUS_REQUEST, 0, 1, 0];
const DO_NOTHING: [u8; 4] = [xproto::NO_OPERATION_REQUEST, 0, 1, 0];

fn socket_path(display: &str) -> String {
    format!("/tmp/.X11-unix/X{}", &display[1..])
}

/// What clients have done.
#[derive(Default)]
pub struct Log {
    /// The modifier of each pixmap, if it came with one.
    pub imports: Vec<Option<u64>>,
    pub presents: usize,
}

pub struct Relay {
    pub display: String,
    pub log: Arc<Mutex<Log>>,
}

impl Relay {
    /// With no `modifiers` it has DRI3 1.0. `gpu` is the file that it hands out as its device.
    pub fn start(real: &str, modifiers: &'static [u64], gpu: &Path) -> Self {
        let bind =
            |number: u32| Some((format!(":{number}"), UnixListener::bind(socket_path(&format!(":{number}"))).ok()?));
        let (display, listener) = (20_000..).find_map(bind).unwrap();
        let (own, screen) = RustConnection::connect(Some(real)).unwrap();
        let opcode = |name| own.extension_information(name).unwrap().unwrap().major_opcode;
        let (present, shm) = (opcode(present::X11_EXTENSION_NAME), opcode(shm::X11_EXTENSION_NAME));
        let (log, real, root) = (Arc::default(), socket_path(real), own.setup().roots[screen].root);
        let shared = Arc::new(Shared { own, root, present, shm, modifiers, gpu: gpu.into(), log: Arc::clone(&log) });
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let ends = [client, UnixStream::connect(&real).unwrap()].map(Socket::from);
                let link = Arc::new(Link { ends, answers: Mutex::default(), shared: shared.clone() });
                for pass in [Link::pass_requests, Link::pass_answers] {
                    let link = link.clone();
                    thread::spawn(move || {
                        pass(&link);
                        link.ends.iter().for_each(Socket::hang_up);
                    });
                }
            }
        });
        Self { display, log }
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        fs::remove_file(socket_path(&self.display)).unwrap();
    }
}

struct Shared {
    own: RustConnection,
    root: u32,
    present: u8,
    shm: u8,
    modifiers: &'static [u64],
    gpu: PathBuf,
    log: Arc<Mutex<Log>>,
}

type Answer = (Vec<u8>, Option<OwnedFd>);

struct Link {
    /// The client's, and Xvfb's.
    ends: [Socket; 2],
    /// By sequence number, the replies that replace Xvfb's.
    answers: Mutex<BTreeMap<u16, Answer>>,
    shared: Arc<Shared>,
}

/// Appends `count` bytes, unless the stream ends first.
fn read(socket: &Socket, bytes: &mut Vec<u8>, count: usize, files: &mut Vec<Handle>) -> Option<()> {
    let mut filled = bytes.len();
    bytes.resize(filled + count, 0);
    while filled < bytes.len() {
        filled += socket.receive(&mut bytes[filled..], files, None).ok().filter(|&count| count != 0)?;
    }
    Some(())
}

fn word(bytes: &[u8], offset: usize) -> u32 {
    u32::from_le_bytes(*bytes[offset..].first_chunk().unwrap())
}

fn half(bytes: &[u8], offset: usize) -> u16 {
    u16::from_le_bytes([bytes[offset], bytes[offset + 1]])
}

impl Link {
    fn pass_requests(&self) -> Option<()> {
        let ([client, server], shared) = (&self.ends, &self.shared);
        let (mut bytes, mut arrived) = (Vec::new(), Vec::new());
        read(client, &mut bytes, 12, &mut arrived)?;
        let credentials = [6, 8].map(|offset| usize::from(half(&bytes, offset)).next_multiple_of(4)).iter().sum();
        read(client, &mut bytes, credentials, &mut arrived)?;
        server.send(&bytes, None).ok()?;

        let (mut sequence, mut files, mut pixmaps) = (0_u16, VecDeque::<OwnedFd>::new(), BTreeMap::new());
        loop {
            bytes.clear();
            read(client, &mut bytes, 4, &mut arrived)?;
            let words = match half(&bytes, 2) {
                0 => read(client, &mut bytes, 4, &mut arrived).map(|()| word(&bytes, 4) - 2)?,
                words => u32::from(words) - 1,
            };
            read(client, &mut bytes, 4 * words as usize, &mut arrived)?;
            files.extend(arrived.drain(..).map(|file| *file.downcast().unwrap()));
            sequence = sequence.wrapping_add(1);

            let mut passenger = None;
            let opcodes = [bytes[0], bytes[1]];
            let mut rename = |offset| {
                let name = word(&bytes, offset);
                bytes[offset..][..4].copy_from_slice(&pixmaps.get(&name).unwrap_or(&name).to_le_bytes());
            };
            match opcodes {
                [xproto::FREE_PIXMAP_REQUEST, _] => rename(4),
                [major, present::PIXMAP_REQUEST] if major == shared.present => {
                    rename(8);
                    shared.log.lock().unwrap().presents += 1;
                }
                [major, shm::ATTACH_FD_REQUEST] if major == shared.shm => passenger = files.pop_front(),
                [DRI3, dri3::PIXMAP_FROM_BUFFER_REQUEST | dri3::PIXMAP_FROM_BUFFERS_REQUEST] => {
                    pixmaps.insert(word(&bytes, 4), shared.import(&bytes, &mut files));
                    bytes = DO_NOTHING.into();
                }
                _ => {
                    if let Some(answer) = shared.answer(&bytes, sequence) {
                        self.answers.lock().unwrap().insert(sequence, answer);
                        bytes = ASK_NOTHING.into();
                    }
                }
            }
            server.send_with(&bytes, passenger.as_ref().map(OwnedFd::as_raw_fd)).ok()?;
        }
    }

    fn pass_answers(&self) -> Option<()> {
        const REPLY: u8 = 1;
        let ([client, server], mut bytes, files) = (&self.ends, Vec::new(), &mut Vec::new());
        read(server, &mut bytes, 8, files)?;
        let mut rest = 4 * usize::from(half(&bytes, 6));
        let mut answer = None;
        loop {
            read(server, &mut bytes, rest, files)?;
            let (sent, passenger) = answer.unwrap_or((std::mem::take(&mut bytes), None::<OwnedFd>));
            client.send_with(&sent, passenger.as_ref().map(OwnedFd::as_raw_fd)).ok()?;
            read(server, &mut bytes, 32, files)?;
            rest = if matches!(bytes[0], REPLY | xproto::GE_GENERIC_EVENT) { 4 * word(&bytes, 4) as usize } else { 0 };
            answer = (bytes[0] == REPLY).then(|| self.answers.lock().unwrap().remove(&half(&bytes, 2))).flatten();
        }
    }
}

impl Shared {
    /// The reply to a request that only the relay understands.
    fn answer(&self, request: &[u8], sequence: u16) -> Option<(Vec<u8>, Option<OwnedFd>)> {
        let (mut bytes, mut file) = (Vec::new(), None);
        match request {
            [xproto::QUERY_EXTENSION_REQUEST, .., b'D', b'R', b'I', b'3'] => {
                xproto::QueryExtensionReply { sequence, present: true, major_opcode: DRI3, ..Default::default() }
                    .serialize_into(&mut bytes)
            }
            [DRI3, dri3::QUERY_VERSION_REQUEST, ..] => {
                let minor_version = if self.modifiers.is_empty() { 0 } else { 2 };
                dri3::QueryVersionReply { sequence, length: 0, major_version: 1, minor_version }
                    .serialize_into(&mut bytes)
            }
            [DRI3, dri3::OPEN_REQUEST, ..] => {
                file = Some(File::open(&self.gpu).unwrap().into());
                bytes.extend([[1, 1], sequence.to_le_bytes()].concat());
            }
            [DRI3, dri3::GET_SUPPORTED_MODIFIERS_REQUEST, ..] => {
                let (length, screen_modifiers) = (2 * self.modifiers.len() as u32, self.modifiers.into());
                dri3::GetSupportedModifiersReply { sequence, length, window_modifiers: Vec::new(), screen_modifiers }
                    .serialize_into(&mut bytes)
            }
            _ => return None,
        }
        bytes.resize(bytes.len().max(32), 0);
        Some((bytes, file))
    }

    /// Makes a pixmap as wide as the buffer's stride.
    fn import(&self, request: &[u8], files: &mut VecDeque<OwnedFd>) -> u32 {
        let (planes, height, stride, depth, modifier) = match request[1] {
            dri3::PIXMAP_FROM_BUFFER_REQUEST => (1, half(request, 18), half(request, 20).into(), request[22], None),
            _ => {
                let modifier = u64::from(word(request, 60)) << 32 | u64::from(word(request, 56));
                assert!(self.modifiers.contains(&modifier));
                (request[12].into(), half(request, 18), word(request, 20), request[52], Some(modifier))
            }
        };
        self.log.lock().unwrap().imports.push(modifier);
        let (own, file) = (&self.own, files.drain(..planes).next().unwrap());
        let [segment, pixmap] = [(); 2].map(|()| own.generate_id().unwrap());
        own.shm_attach_fd(segment, file, false).unwrap();
        own.shm_create_pixmap(pixmap, self.root, (stride / 4) as u16, height, depth, segment, 0)
            .unwrap()
            .check()
            .unwrap();
        own.shm_detach(segment).unwrap();
        pixmap
    }
}
