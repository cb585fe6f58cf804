#![no_main]

mgpipe_fuzz::program!(ring_producer);
