//! Measures mgpipe-ring beside rtrb and beside a bare cache line. Needs two idle cores and a release build.
//!
//! Prints one row a measurement, in nanoseconds (the median of five interleaved runs), then the ratios.

mod latency;
mod throughput;

use std::ptr;

use mgpipe_ring::Region;

const RUNS: usize = 5;

type Measurement = (&'static str, fn() -> f64);

const MEASUREMENTS: [Measurement; 5] = [
    ("64-byte record: mgpipe-ring", throughput::ring),
    ("64-byte record: rtrb push and pop", throughput::rtrb_single),
    ("64-byte record: rtrb chunks", throughput::rtrb_chunks),
    ("round trip: mgpipe-ring", latency::ring),
    ("round trip: bare cache line", latency::cache_line),
];

/// Zeroed memory that a forked child shares. It lasts until the process ends.
fn shared_memory(len: usize) -> Region<'static> {
    let (protection, flags) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_SHARED | libc::MAP_ANONYMOUS);
    // SAFETY: a new anonymous mapping disturbs nothing.
    let start = unsafe { libc::mmap(ptr::null_mut(), len, protection, flags, -1, 0) };
    assert_ne!(start, libc::MAP_FAILED, "cannot map {len} bytes");
    // SAFETY: the mapping is never unmapped, and each caller lays one ring or one counter over it.
    unsafe { Region::from_raw_parts(start.cast(), len) }
}

fn main() {
    let runs: [_; RUNS] = std::array::from_fn(|_| MEASUREMENTS.map(|(_, measure)| measure()));
    let medians = std::array::from_fn(|row| {
        let mut times = runs.map(|run| run[row]);
        times.sort_by(f64::total_cmp);
        println!("{:<36}{:>9.1} ns", MEASUREMENTS[row].0, times[RUNS / 2]);
        times[RUNS / 2]
    });
    let [ring, single, chunks, round_trip, cache_line]: [f64; 5] = medians;
    println!("speed against rtrb push and pop     {:>9.2} x", single / ring);
    println!("speed against rtrb chunks           {:>9.2} x", chunks / ring);
    println!("round trip against a cache line's   {:>9.2} x", round_trip / cache_line);
}
