#![no_main]

mgpipe_fuzz::program!(pipe_msd);
