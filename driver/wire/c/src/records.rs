//! The pipe's own records.

use std::ffi::{CStr, c_char, c_void};
use std::io::Write;
use std::slice;

use mgpipe_core::calls::{self, CALLS};
use mgpipe_core::record::{Header, NoStaging, TailOf};
use mgpipe_core::text::{Line, Style};

/// The opcode of the call with this name, such as "flush", or 0 if there is none.
///
/// # Safety
/// `name` is a C string.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mgpipe_call_opcode(name: *const c_char) -> u16 {
    // SAFETY: the caller vouches for the string.
    let name = unsafe { CStr::from_ptr(name) }.to_bytes();
    CALLS.iter().find(|call| call.name.as_bytes() == name).map_or(0, |call| call.opcode)
}

/// The ring tag for a call whose payload and tail together have `length` bytes.
#[unsafe(no_mangle)]
pub extern "C" fn mgpipe_record_tag(opcode: u16, length: usize) -> u32 {
    Header::new(opcode, length, false).tag()
}

struct Nobody;

impl calls::Sink for Nobody {
    fn send<C: calls::Call>(&mut self, _: &C, _: TailOf<'_, C>) {}
}

/// Says whether `record`, header included, is a well-formed call. `text` gets the call or what is wrong with it, as a
/// C string cut to `capacity`; it may be null if that is 0.
///
/// # Safety
/// `record` is `length` private bytes, aligned to 8, and `text` has room for `capacity`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mgpipe_record_check(
    record: *const c_void,
    length: usize,
    text: *mut c_char,
    capacity: usize,
) -> bool {
    // SAFETY: the caller vouches for the bytes.
    let record = unsafe { slice::from_raw_parts(record.cast(), length) };
    let line = calls::decode(record, &NoStaging, &mut Nobody).and_then(|()| Line::new(CALLS, record, Style::Text));
    if capacity != 0 {
        // SAFETY: the caller vouches for the room, which is filled before it is borrowed.
        let mut room = unsafe {
            text.write_bytes(0, capacity);
            slice::from_raw_parts_mut(text.cast::<u8>(), capacity - 1)
        };
        // Running out of room is the cut that the caller asked for.
        let _ = match &line {
            Ok(line) => write!(room, "{line}"),
            Err(error) => write!(room, "{error}"),
        };
    }
    line.is_ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_record_is_checked_and_described() {
        let check = |record: &[u64], capacity| {
            let mut text = [1; 64];
            // SAFETY: both buffers are as long as is said, and the text ends with a zero.
            unsafe {
                let is_good =
                    mgpipe_record_check(record.as_ptr().cast(), record.len() * 8, text.as_mut_ptr(), capacity);
                (is_good, CStr::from_ptr(text.as_ptr()).to_string_lossy().into_owned())
            }
        };
        // SAFETY: the name is a C string.
        let flush = unsafe { mgpipe_call_opcode(c"flush".as_ptr()) };
        let header = |opcode| 16 | u64::from(mgpipe_record_tag(opcode, 8)) << 32;
        assert_eq!(check(&[header(flush), 7], 64), (true, "flush serial=7".into()));
        assert_eq!(check(&[header(flush), 7], 4), (true, "flu".into()));
        assert_eq!(check(&[header(9999), 7], 64), (false, "opcode 9999 is unknown".into()));
    }
}
