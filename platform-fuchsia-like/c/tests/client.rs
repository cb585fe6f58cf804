//! Builds `client.c` against the header and the library, and runs it on the reference device.

use mgpipe_magma::{
    Status,
    driver::{Config, Driver},
    reference::Reference,
};
use std::{env, process::Command};

const HEADER: &str = include_str!("../include/mgpipe_magma.h");

#[test]
fn two_processes_share_a_buffer_that_a_third_cannot_reach() {
    let (folder, executable) = (tempfile::tempdir().unwrap(), env::current_exe().unwrap());
    let (program, libraries) = (folder.path().join("client"), executable.parent().unwrap());
    let mut compile = Command::new("cc");
    compile.args(["-std=c11", "-Wall", "-Wextra", "-Werror", "-Iinclude", "tests/client.c", "-o"]).arg(&program);
    assert!(compile.arg("-L").arg(libraries).arg("-lmgpipe_magma_c").status().unwrap().success());

    let _driver = Driver::start(Reference::default(), &folder.path().join("device"), Config::default()).unwrap();
    assert!(Command::new(program).arg(folder.path()).env("LD_LIBRARY_PATH", libraries).status().unwrap().success());
}

#[test]
fn the_header_lists_the_statuses_in_order() {
    let listed =
        HEADER.lines().skip_while(|line| line.trim() != "MGM_OK,").skip(1).take_while(|line| !line.contains('='));
    let listed: Vec<_> = listed.map(|line| line.trim().replace(['_', ','], "")).collect();
    assert_eq!(listed, Status::ALL.iter().map(|status| format!("MGM{status:?}").to_uppercase()).collect::<Vec<_>>());
}
