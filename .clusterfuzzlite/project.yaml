language: rust
sanitizers: [address]
fuzzing_engines: [libfuzzer]
