//! A channel to a peer whose every word is settled beforehand.

use mgpipe_core::frame;
use mgpipe_transport::{
    control::Message,
    os::{Channel, Handle},
};
use std::{
    any::Any,
    collections::VecDeque,
    io::{self, Read},
    sync::{Arc, Mutex},
    time::Duration,
};
use zerocopy::IntoBytes;

/// Enough for any seed, where an input's answers could fill the memory.
const HEARD_BYTES: usize = 1 << 16;

/// A peer that says its pieces, a read at a time, and then hangs up. Clones are the same peer.
#[derive(Clone, Default)]
pub struct Script(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    pieces: VecDeque<(VecDeque<u8>, Option<Handle>)>,
    heard: Vec<u8>,
    on_silence: Option<Box<dyn FnOnce() + Send>>,
}

impl Script {
    pub fn saying(bytes: &[u8]) -> Self {
        let script = Self::default();
        script.say(bytes, None);
        script
    }

    pub fn say(&self, bytes: &[u8], handle: Option<Handle>) {
        self.0.lock().unwrap().pieces.extend((!bytes.is_empty()).then(|| (bytes.to_vec().into(), handle)));
    }

    /// Has `more` called when a read first finds nothing to say.
    pub fn on_silence(&self, more: impl FnOnce() + Send + 'static) {
        self.0.lock().unwrap().on_silence = Some(Box::new(more));
    }

    /// The start of what has been sent to the peer since the last time.
    pub fn take_heard(&self) -> Vec<u8> {
        std::mem::take(&mut self.0.lock().unwrap().heard)
    }
}

impl Channel for Script {
    fn carries_segments(&self) -> bool {
        false
    }

    fn send(&self, bytes: &[u8], _: Option<&dyn Any>) -> io::Result<()> {
        let heard = &mut self.0.lock().unwrap().heard;
        heard.extend_from_slice(&bytes[..bytes.len().min(HEARD_BYTES - heard.len())]);
        Ok(())
    }

    fn receive(&self, buffer: &mut [u8], handles: &mut Vec<Handle>, _: Option<Duration>) -> io::Result<usize> {
        let more = {
            let state = &mut *self.0.lock().unwrap();
            state.on_silence.take_if(|_| state.pieces.is_empty())
        };
        more.into_iter().for_each(|more| more());
        let pieces = &mut self.0.lock().unwrap().pieces;
        let Some((bytes, handle)) = pieces.front_mut() else { return Ok(0) };
        handles.extend(handle.take());
        let count = bytes.read(buffer);
        pieces.pop_front_if(|(bytes, _)| bytes.is_empty());
        count
    }

    fn hang_up(&self) {
        self.0.lock().unwrap().pieces.clear();
    }
}

pub fn packet(kind: u32, contents: &[u8]) -> Vec<u8> {
    [&frame::header(8 + contents.len() as u32)[..], [kind, 0].as_bytes(), contents].concat()
}

pub fn message<M: Message>(message: &M) -> Vec<u8> {
    packet(M::KIND, &message.encode())
}
