//! A single-producer, single-consumer ring of records over shared memory.
