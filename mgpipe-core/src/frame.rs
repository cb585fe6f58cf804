//! Length framing for a control channel: four bytes of [`MAGIC`], a 32-bit length, and that many bytes.

/// Starts every frame, so that a stranger is recognised from its first bytes.
pub const MAGIC: [u8; 4] = *b"MGPF";

/// The bytes before a frame's body.
pub const HEADER_BYTES: usize = 8;

/// Why a stream holds no frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[allow(missing_docs, reason = "the messages say it")]
pub enum FrameError {
    #[error("the peer does not speak the mgpipe protocol")]
    Stranger,
    #[error("a frame of {length} bytes is past the limit of {limit}")]
    TooLong { length: usize, limit: usize },
}

/// The header of a frame whose body has `length` bytes.
pub const fn header(length: u32) -> [u8; HEADER_BYTES] {
    let ([a, b, c, d], [e, f, g, h]) = (MAGIC, length.to_le_bytes());
    [a, b, c, d, e, f, g, h]
}

/// The body length of the frame that starts `stream`, or `None` until its header has arrived.
///
/// A wrong or oversized frame is refused as soon as the bytes show it, before any room is made for it.
pub fn peek_length(stream: &[u8], limit: usize) -> Result<Option<usize>, FrameError> {
    if stream.iter().zip(MAGIC).any(|(&byte, magic)| byte != magic) {
        return Err(FrameError::Stranger);
    }
    let Some(&[_, _, _, _, a, b, c, d]) = stream.first_chunk() else { return Ok(None) };
    match u32::from_le_bytes([a, b, c, d]) as usize {
        length if length > limit => Err(FrameError::TooLong { length, limit }),
        length => Ok(Some(length)),
    }
}

/// A whole frame, split from the start of a stream.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Split<'a> {
    /// The frame's body.
    pub body: &'a [u8],
    /// The rest of the stream.
    pub rest: &'a [u8],
}

/// The frame that starts `stream`, or `None` until all of it has arrived.
pub fn split(stream: &[u8], limit: usize) -> Result<Option<Split<'_>>, FrameError> {
    let parts = peek_length(stream, limit)?.and_then(|length| stream[HEADER_BYTES..].split_at_checked(length));
    Ok(parts.map(|(body, rest)| Split { body, rest }))
}
