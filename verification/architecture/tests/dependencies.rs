//! The two sides of the pipe share nothing but the protocol.

use std::process::Command;

const SERVER_SIDE: &[&str] = &["mgpipe-backend", "mgpipe-fallback", "mgpipe-gles", "mgpipe-server", "mgpipe-vulkan"];
const FRONT_END: &[&str] = &["mgpipe-gl", "mgpipe-glsl", "glslang-sys"];

/// Every crate that `package` needs in order to build.
fn dependencies(package: &str) -> Vec<String> {
    let output = Command::new(env!("CARGO"))
        .args(["tree", "--edges", "normal,build", "--prefix", "none", "--package", package])
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let tree = String::from_utf8(output.stdout).unwrap();
    tree.lines().filter_map(|line| line.split(' ').next()).map(String::from).collect()
}

fn assert_apart(packages: &[&str], forbidden: &[&str]) {
    for package in packages {
        let needed = dependencies(package);
        assert!(needed.iter().any(|name| name == package), "cargo's tree for {package} was misread");
        let crossing: Vec<_> = needed.iter().filter(|name| forbidden.contains(&name.as_str())).collect();
        assert!(crossing.is_empty(), "{package} depends on {crossing:?}");
    }
}

#[test]
fn the_server_side_needs_no_front_end_or_glsl_compiler() {
    assert_apart(SERVER_SIDE, FRONT_END);
}

#[test]
fn the_front_end_needs_no_server_or_back_end() {
    assert_apart(&["mgpipe-gl"], SERVER_SIDE);
}

#[test]
fn the_ring_knows_nothing_of_the_protocol() {
    assert_apart(&["mgpipe-ring"], &["mgpipe-core"]);
}
