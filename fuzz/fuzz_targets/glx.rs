#![no_main]

mgpipe_fuzz::program!(glx);
