#![no_main]

mgpipe_fuzz::program!(assembly);
