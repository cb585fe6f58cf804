//! Securing a connection with the Noise protocol, keyed by the token.
//!
//! Each end proves the token to the other. The session's keys are new, so a token that leaks later opens no recording.

use std::io;
use std::ops::Range;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use mgpipe_link::os::{Channel, Handle, Segment};
use snow::{HandshakeState, StatelessTransportState};

use crate::token::Token;
use crate::{HANDSHAKE_LIMIT, receive_exact};

const PROTOCOL: &str = "Noise_NNpsk0_25519_ChaChaPoly_BLAKE2s";
const TAG_BYTES: usize = 16;
/// A public key, one byte that says whether the sender sees a loopback address, and a tag.
const HANDSHAKE_BYTES: usize = 32 + 1 + TAG_BYTES;
/// Each later message is a 16-bit length and that many bytes.
const LENGTH_BYTES: usize = 2;
const MESSAGE_BYTES: usize = u16::MAX as usize;

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Client,
    Server,
}

/// Runs the handshake. What follows is encrypted, unless both ends see that it stays on their own machine.
pub fn secure(channel: Box<dyn Channel>, token: &Token, role: Role, is_loopback: bool) -> io::Result<Box<dyn Channel>> {
    let key = token.channel_key();
    let builder = snow::Builder::new(PROTOCOL.parse().map_err(forgery)?).psk(0, &key).map_err(forgery)?;
    let noise = if role == Role::Client { builder.build_initiator() } else { builder.build_responder() };
    let mut noise = noise.map_err(forgery)?;

    let speak = |noise: &mut HandshakeState| {
        // snow asks for room for a tag on the key too, though this pattern puts none there.
        let mut message = [0; HANDSHAKE_BYTES + TAG_BYTES];
        let length = noise.write_message(&[is_loopback.into()], &mut message).map_err(forgery)?;
        channel.send(&message[..length], None)
    };
    if role == Role::Client {
        speak(&mut noise)?;
    }
    let (mut message, mut peer_sees_loopback) = ([0; HANDSHAKE_BYTES], [0]);
    // The client waits for the server's process to start as well.
    receive_exact(&*channel, &mut message, if role == Role::Client { 6 * HANDSHAKE_LIMIT } else { HANDSHAKE_LIMIT })?;
    noise.read_message(&message, &mut peer_sees_loopback).map_err(forgery)?;
    if role == Role::Server {
        speak(&mut noise)?;
    }
    if is_loopback && peer_sees_loopback == [1] {
        return Ok(channel);
    }
    Ok(Box::new(Encrypted {
        channel,
        noise: noise.into_stateless_transport_mode().map_err(forgery)?,
        sending: Mutex::new(Sending { count: 0, message: vec![0; LENGTH_BYTES + MESSAGE_BYTES] }),
        receiving: Mutex::new(Receiving {
            count: 0,
            sealed: vec![0; LENGTH_BYTES + MESSAGE_BYTES],
            filled: 0,
            opened: vec![0; MESSAGE_BYTES],
            unread: 0..0,
        }),
    }))
}

fn forgery(error: snow::Error) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, format!("the peer's bytes are not sealed with the token ({error})"))
}

struct Encrypted {
    channel: Box<dyn Channel>,
    noise: StatelessTransportState,
    sending: Mutex<Sending>,
    receiving: Mutex<Receiving>,
}

struct Sending {
    /// The messages so far, which is the next one's nonce.
    count: u64,
    message: Vec<u8>,
}

struct Receiving {
    count: u64,
    sealed: Vec<u8>,
    filled: usize,
    opened: Vec<u8>,
    unread: Range<usize>,
}

impl Channel for Encrypted {
    fn carries_segments(&self) -> bool {
        false
    }

    fn send(&self, bytes: &[u8], _: Option<&dyn Segment>) -> io::Result<()> {
        let Sending { count, message } = &mut *self.sending.lock().unwrap_or_else(PoisonError::into_inner);
        for piece in bytes.chunks(MESSAGE_BYTES - TAG_BYTES) {
            let length = self.noise.write_message(*count, piece, &mut message[LENGTH_BYTES..]).map_err(forgery)?;
            *count += 1;
            message[..LENGTH_BYTES].copy_from_slice(&(length as u16).to_le_bytes());
            self.channel.send(&message[..LENGTH_BYTES + length], None)?;
        }
        Ok(())
    }

    fn receive(&self, buffer: &mut [u8], _: &mut Vec<Handle>, timeout: Option<Duration>) -> io::Result<usize> {
        let Receiving { count, sealed, filled, opened, unread } =
            &mut *self.receiving.lock().unwrap_or_else(PoisonError::into_inner);
        while Range::is_empty(unread) {
            let end = LENGTH_BYTES + usize::from(u16::from_le_bytes([sealed[0], sealed[1]]));
            if *filled >= end {
                *unread = 0..self.noise.read_message(*count, &sealed[LENGTH_BYTES..end], opened).map_err(forgery)?;
                *count += 1;
                sealed.copy_within(end..*filled, 0);
                *filled -= end;
            } else {
                match self.channel.receive(&mut sealed[*filled..], &mut Vec::new(), timeout)? {
                    0 => return Ok(0),
                    received => *filled += received,
                }
            }
        }
        let length = buffer.len().min(unread.len());
        buffer[..length].copy_from_slice(&opened[unread.start..][..length]);
        unread.start += length;
        Ok(length)
    }

    fn hang_up(&self) {
        self.channel.hang_up();
    }
}

#[cfg(test)]
mod tests {
    use std::io::{Read, Write};
    use std::os::unix::net::UnixStream;

    use mgpipe_posix::Socket;
    use zerocopy::FromBytes;

    use super::*;

    type End = io::Result<Box<dyn Channel>>;

    /// Both ends of a connection, and the server's socket for looking underneath.
    fn meet(keys: [u8; 2], loopback: [bool; 2]) -> (End, End, [UnixStream; 2]) {
        let (near, far) = UnixStream::pair().unwrap();
        let taps = [&near, &far].map(|socket| socket.try_clone().unwrap());
        let end = move |index: usize, socket, role| {
            let token = Token::read_from_bytes(&[keys[index]; 32]).unwrap();
            secure(Box::new(Socket::from(socket)), &token, role, loopback[index])
        };
        let client = std::thread::spawn(move || end(0, near, Role::Client));
        let server = end(1, far, Role::Server).inspect_err(|_| taps[1].shutdown(std::net::Shutdown::Both).unwrap());
        (client.join().unwrap(), server, taps)
    }

    #[test]
    fn only_loopback_at_both_ends_goes_unencrypted() {
        for loopback in [[true, true], [true, false], [false, true], [false, false]] {
            let (client, _server, [_, mut tap]) = meet([1, 1], loopback);
            client.unwrap().send(b"secret", None).unwrap();
            let mut seen = [0; 64];
            assert!(tap.read(&mut seen).unwrap() > 0);
            assert_eq!(seen.windows(6).any(|bytes| bytes == b"secret"), loopback == [true, true]);
        }
    }

    #[test]
    fn long_data_crosses_and_forged_data_does_not() {
        let (client, server, [mut tap, _]) = meet([1, 1], [false; 2]);
        let (client, server) = (client.unwrap(), server.unwrap());
        let sent: Vec<u8> = (0..70_000u32).map(|number| (number % 251) as u8).collect();
        client.send(&sent, None).unwrap();
        let mut received = vec![0; sent.len()];
        receive_exact(&*server, &mut received, HANDSHAKE_LIMIT).unwrap();
        assert!(received == sent);

        tap.write_all(&[&[20, 0][..], &[7; 20]].concat()).unwrap();
        assert_eq!(receive_exact(&*server, &mut [0], HANDSHAKE_LIMIT).unwrap_err().kind(), io::ErrorKind::InvalidData);
    }

    #[test]
    fn different_tokens_never_meet() {
        let (client, server, _) = meet([1, 2], [true; 2]);
        assert!(client.is_err() && server.is_err());
    }
}
