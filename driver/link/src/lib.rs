//! Joins mgpipe's client to its server: directly, over shared memory or over a byte stream.

pub mod os;
