//! Framing of the control channel.

use mgpipe_core::frame::{self, FrameError, Split};
use proptest::prelude::*;

proptest! {
    #[test]
    fn a_frame_appears_exactly_when_its_last_byte_does(body: Vec<u8>, rest: Vec<u8>) {
        let stream = [&frame::header(body.len() as u32)[..], &body, &rest].concat();
        let end = frame::HEADER_BYTES + body.len();
        for arrived in 0..=stream.len() {
            let expected = arrived.checked_sub(end).map(|extra| Split { body: &body, rest: &rest[..extra] });
            prop_assert_eq!(frame::split(&stream[..arrived], body.len()), Ok(expected));
        }
    }
}

#[test]
fn a_stranger_and_an_oversized_frame_are_refused_from_their_first_bytes() {
    assert_eq!(frame::split(b"G", 100), Err(FrameError::Stranger));
    assert_eq!(frame::split(&frame::header(101), 100), Err(FrameError::TooLong { length: 101, limit: 100 }));
}
