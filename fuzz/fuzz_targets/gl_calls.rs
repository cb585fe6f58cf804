#![no_main]

mgpipe_fuzz::program!(gl_calls);
