#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| mgpipe_fuzzing::pipe_msd(input));
