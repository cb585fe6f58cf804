//! The first exchange on a listening socket: a challenge, an answer and a verdict, each of a fixed size.

use mgpipe_transport::VERSIONS;
use zerocopy::little_endian::U32;
use zerocopy::{FromBytes, Immutable, IntoBytes, TryFromBytes};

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
