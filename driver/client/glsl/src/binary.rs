//! The bytes of cache entries and program binaries, which only the build that wrote them reads back.

use serde::Serialize;
use serde::de::DeserializeOwned;

/// A hash of this crate's sources.
pub const BUILD: &[u8] = env!("MGPIPE_GLSL_BUILD").as_bytes();

pub fn encode(value: &impl Serialize) -> Vec<u8> {
    postcard::to_extend(value, Vec::new()).expect("plain data always encodes")
}

pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Option<T> {
    postcard::from_bytes(bytes).ok()
}

fn checksum(bytes: &[u8]) -> blake3::Hash {
    blake3::Hasher::new().update(BUILD).update(bytes).finalize()
}

pub fn seal(value: &impl Serialize) -> Vec<u8> {
    let mut bytes = encode(value);
    bytes.extend(checksum(&bytes).as_bytes());
    bytes
}

/// Gives nothing if the bytes were damaged or come from another build.
pub fn unseal<T: DeserializeOwned>(bytes: &[u8]) -> Option<T> {
    let (body, sum) = bytes.split_last_chunk()?;
    (checksum(body).as_bytes() == sum).then(|| decode(body))?
}
