//! Securing a connection with the Noise protocol, keyed by the token.
//!
//! Each end proves the token to the other. The session's keys are new, so a token that leaks later opens no recording.

use std::any::Any;
use std::io;
use std::ops::Range;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use mgpipe_transport::os::{Channel, Handle};
use mgpipe_transport::starts_packet;
use snow::{HandshakeState, StatelessTransportState};

use crate::token::Token;
use crate::{HANDSHAKE_LIMIT, receive_exact};

const PROTOCOL: &str = "Noise_NNpsk0_25519_ChaChaPoly_BLAKE2s";
const TAG_BYTES: usize = 16;
/// What a handshake message carries. Release 0.1.0 encrypts nothing if both ends send a 1, and everything otherwise.
const MUST_ENCRYPT: [u8; 1] = [0];
/// A public key, that byte, and a tag.
const HANDSHAKE_BYTES: usize = 32 + MUST_ENCRYPT.len() + TAG_BYTES;
/// Each later message is a 16-bit length and that many bytes.
const LENGTH_BYTES: usize = 2;
const MESSAGE_BYTES: usize = u16::MAX as usize;

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Client,
    Server,
}

/// Runs the handshake. What follows is always encrypted: behind a relay, both ends of any link see a loopback address.
pub fn secure(channel: Box<dyn Channel>, token: &Token, role: Role) -> io::Result<Box<dyn Channel>> {
    let key = token.channel_key();
    let builder = snow::Builder::new(PROTOCOL.parse().map_err(forgery)?).psk(0, &key).map_err(forgery)?;
    let noise = if role == Role::Client { builder.build_initiator() } else { builder.build_responder() };
    let mut noise = noise.map_err(forgery)?;

    let speak = |noise: &mut HandshakeState| {
        // snow asks for room for a tag on the key too, though this pattern puts none there.
        let mut message = [0; HANDSHAKE_BYTES + TAG_BYTES];
        let length = noise.write_message(&MUST_ENCRYPT, &mut message).map_err(forgery)?;
        channel.send(&message[..length], None)
    };
    if role == Role::Client {
        speak(&mut noise)?;
    }
    let mut message = [0; HANDSHAKE_BYTES];
    // The client waits for the server's process to start as well.
    receive_exact(&*channel, &mut message, if role == Role::Client { 6 * HANDSHAKE_LIMIT } else { HANDSHAKE_LIMIT })?;
    if let Err(error) = noise.read_message(&message, &mut [0; MUST_ENCRYPT.len()]) {
        return Err(if starts_packet(&message) { refuse_plain_text(&*channel, role) } else { forgery(error) });
    }
    if role == Role::Server {
        speak(&mut noise)?;
    }
    Ok(Box::new(Encrypted {
        channel,
        role,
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

/// Turns away a peer that has sent a bare packet. A client is told why in one, which is all that it can read.
fn refuse_plain_text(channel: &dyn Channel, role: Role) -> io::Error {
    let peer = if role == Role::Server { "client" } else { "server" };
    let reason = format!("the {peer} does not encrypt, which TCP requires; upgrade the {peer}'s mgpipe");
    if role == Role::Server {
        // Closing with bytes unread would reset the connection, and could lose the refusal.
        let _ = channel.receive(&mut vec![0; MESSAGE_BYTES], &mut Vec::new(), Some(Duration::ZERO));
        let _ = channel.send(&mgpipe_transport::refusal(&reason), None);
    }
    io::Error::new(io::ErrorKind::InvalidData, reason)
}

struct Encrypted {
    channel: Box<dyn Channel>,
    role: Role,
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

    fn send(&self, bytes: &[u8], _: Option<&dyn Any>) -> io::Result<()> {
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
            // As a length, a packet's first bytes would have this wait for some 18 KB that never come.
            if *count == 0 && starts_packet(&sealed[..*filled]) {
                return Err(refuse_plain_text(&*self.channel, self.role));
            }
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
    use std::io::Write;
    use std::os::unix::net::UnixStream;

    use mgpipe_posix::Socket;
    use zerocopy::FromBytes;

    use super::*;

    type End = io::Result<Box<dyn Channel>>;

    /// Both ends of a connection, and the server's socket for looking underneath.
    fn meet(keys: [u8; 2]) -> (End, End, [UnixStream; 2]) {
        let (near, far) = UnixStream::pair().unwrap();
        let taps = [&near, &far].map(|socket| socket.try_clone().unwrap());
        let end = move |index: usize, socket, role| {
            let token = Token::read_from_bytes(&[keys[index]; 32]).unwrap();
            secure(Box::new(Socket::from(socket)), &token, role)
        };
        let client = std::thread::spawn(move || end(0, near, Role::Client));
        let server = end(1, far, Role::Server).inspect_err(|_| taps[1].shutdown(std::net::Shutdown::Both).unwrap());
        (client.join().unwrap(), server, taps)
    }

    #[test]
    fn a_peer_that_goes_on_in_plain_text_is_refused_by_name() {
        let (client, server, [mut near, _]) = meet([1, 1]);
        near.write_all(&mgpipe_transport::refusal("any packet will do")).unwrap();
        let error = receive_exact(&*server.unwrap(), &mut [0], HANDSHAKE_LIMIT).unwrap_err();
        assert!(error.to_string().contains("the client does not encrypt"), "{error}");
        // The server's answer is a bare packet too.
        let error = receive_exact(&*client.unwrap(), &mut [0], HANDSHAKE_LIMIT).unwrap_err();
        assert!(error.to_string().contains("the server does not encrypt"), "{error}");
    }

    #[test]
    fn long_data_crosses_and_forged_data_does_not() {
        let (client, server, [mut tap, _]) = meet([1, 1]);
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
        let (client, server, _) = meet([1, 2]);
        assert!(client.is_err() && server.is_err());
    }
}
