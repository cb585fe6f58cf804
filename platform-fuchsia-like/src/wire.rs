//! Records on a channel, one to a message. An msd with channels of its own may use this too.

use crate::{
    Result, Status,
    kernel::{Handle, Kernel, Native},
    protocol::MESSAGE_BYTES,
};
use mgpipe_core::{
    Bulk,
    record::{self, Payload, TailOf},
};
use std::io;
use zerocopy::IntoBytes;

/// Room for one message, aligned as decoding needs.
#[derive(Debug)]
pub struct Message(Box<[u64]>);

/// A message that has arrived, with any handle that it brought.
pub type Received<'a> = (&'a [u8], Option<Handle>);

impl Default for Message {
    fn default() -> Self {
        Self::with_capacity(MESSAGE_BYTES)
    }
}

impl Message {
    /// Room for `bytes`, where the default has [`MESSAGE_BYTES`].
    pub fn with_capacity(bytes: usize) -> Self {
        Self(vec![0; bytes.div_ceil(size_of::<u64>())].into())
    }

    /// An aligned copy of `message`.
    pub fn copy(&mut self, message: &[u8]) -> Result<&[u8]> {
        let copy = self.0.as_mut_bytes().get_mut(..message.len());
        let copy = copy.ok_or_else(|| Status::Protocol.because("a message is too long"))?;
        copy.copy_from_slice(message);
        Ok(copy)
    }

    /// The record of one call.
    pub fn encode<P: Payload>(&mut self, payload: &P, tail: TailOf<'_, P>) -> Result<&[u8]> {
        let bytes = self.0.as_mut_bytes();
        let room = bytes.len();
        let too_long = || Status::InvalidArgument.because(format!("{} is past {room} bytes", P::INFO.name));
        let length = record::write(payload, tail, bytes).ok_or_else(too_long)?;
        Ok(&bytes[..length])
    }

    /// The next message, if one has come.
    pub fn receive(&mut self, channel: &Handle) -> Result<Option<Received<'_>>> {
        let bytes = self.0.as_mut_bytes();
        let received = unless_blocked(Native::receive(channel, bytes))?;
        Ok(received.map(|(length, handle)| (&bytes[..length], handle)))
    }
}

/// `None` for a call that would have had to wait.
pub fn unless_blocked<T>(result: io::Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::WouldBlock => Ok(None),
        result => Ok(Some(result?)),
    }
}

/// A peer's text, with nothing in it that a terminal would obey.
pub fn printable(text: Bulk<'_>) -> String {
    String::from_utf8_lossy(&text.to_vec()).replace(|letter: char| letter.is_control() && letter != '\n', " ")
}
