#![no_main]

mgpipe_fuzz::program!(shared_memory);
