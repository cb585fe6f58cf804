//! The first exchange on a listening socket: a challenge, an answer and a verdict, each of a fixed size.

use std::os::fd::{AsRawFd, OwnedFd};
use std::time::Instant;

use mgpipe_transport::VERSIONS;
use zerocopy::little_endian::U32;
use zerocopy::{FromBytes, Immutable, IntoBytes, TryFromBytes};

use crate::{HANDSHAKE_LIMIT, Peer, Token};

/// Starts the challenge and the answer, so that a stranger is recognised from its first bytes.
pub const MAGIC: [u8; 4] = *b"MGPG";

/// From the server, as soon as it accepts.
#[derive(FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct Challenge {
    pub magic: [u8; 4],
    /// The oldest and newest protocol versions that the server speaks.
    pub versions: [U32; 2],
    /// Not zero if the answer must prove the token, and the connection is then secured with it.
    pub needs_token: u8,
    pub nonce: [u8; 32],
}

impl Challenge {
    pub fn new(needs_token: bool, nonce: [u8; 32]) -> Self {
        let versions = [*VERSIONS.start(), *VERSIONS.end()].map(U32::new);
        Self { magic: MAGIC, versions, needs_token: needs_token.into(), nonce }
    }
}

/// From the client, which then sends nothing until it has the verdict.
#[derive(TryFromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct Answer {
    pub magic: [u8; 4],
    pub purpose: Purpose,
    pub proof: [u8; 32],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, TryFromBytes, IntoBytes, Immutable)]
#[repr(u8)]
pub enum Purpose {
    /// To be served.
    Render,
    /// Only to hear whether it would be.
    Knock,
    /// To be sent the server's status as JSON.
    Status,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, TryFromBytes, IntoBytes, Immutable)]
#[repr(u8)]
pub enum Verdict {
    Enter,
    WrongToken,
    WrongUser,
    Full,
}

/// A connection at the gate. It owns nothing but its socket.
pub struct Caller {
    pub socket: OwnedFd,
    pub peer: Peer,
    nonce: [u8; 32],
    /// One byte longer than an answer, so that one which runs on is seen to.
    answer: [u8; size_of::<Answer>() + 1],
    filled: usize,
    pub deadline: Instant,
}

impl Caller {
    /// Sends the challenge to a connection that has just been accepted.
    pub fn challenge(socket: OwnedFd, peer: Peer, nonce: [u8; 32]) -> Self {
        let caller =
            Self { socket, peer, nonce, answer: [0; _], filled: 0, deadline: Instant::now() + HANDSHAKE_LIMIT };
        caller.tell(Challenge::new(peer.needs_token(), nonce).as_bytes());
        caller
    }

    /// Sends the few bytes of the gate's own, for which a new socket always has room.
    pub(crate) fn tell(&self, bytes: &[u8]) {
        let flags = libc::MSG_DONTWAIT | libc::MSG_NOSIGNAL;
        // SAFETY: the call reads only `bytes`. A failure shows as a hang-up at the next read.
        unsafe { libc::send(self.socket.as_raw_fd(), bytes.as_ptr().cast(), bytes.len(), flags) };
    }

    /// Reads what has come, and says whether a good answer could still follow.
    pub fn expects_more(&mut self) -> bool {
        let room = &mut self.answer[self.filled..];
        // SAFETY: the call writes no more than `room`'s length.
        let count =
            unsafe { libc::recv(self.socket.as_raw_fd(), room.as_mut_ptr().cast(), room.len(), libc::MSG_DONTWAIT) };
        self.filled += count.max(0).unsigned_abs();
        count > 0
            && self.filled < size_of::<Answer>()
            && MAGIC.starts_with(&self.answer[..self.filled.min(MAGIC.len())])
    }

    /// What has come, if that is a proper answer and no more.
    pub fn answer(&self) -> Option<Answer> {
        Answer::try_read_from_bytes(&self.answer[..self.filled]).ok().filter(|answer| answer.magic == MAGIC)
    }

    /// Whether the answer shows that the caller knows the token.
    pub fn proves(&self, answer: &Answer, token: &Token) -> bool {
        token.proof(&self.nonce) == answer.proof
    }
}
