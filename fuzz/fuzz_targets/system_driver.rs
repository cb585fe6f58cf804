#![no_main]

mgpipe_fuzz::program!(system_driver);
