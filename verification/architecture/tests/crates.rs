//! Which crates may depend on which, and on what outside their folders. A crate's folder says where it stands.

use std::fs;

use cargo_metadata::{Metadata, MetadataCommand, Package};

/// Each folder, and the others that its crates may depend on. The platforms and the tests may use any.
const LAYERS: &[(&str, &[&str])] = &[
    ("mgpipe-ring", &[]),
    ("mgpipe-core", &["mgpipe-ring"]),
    ("driver/wire", &["mgpipe-ring", "mgpipe-core"]),
    ("driver/support", &["mgpipe-ring", "mgpipe-core", "driver/wire"]),
    ("driver/client", &["mgpipe-ring", "mgpipe-core", "driver/wire", "driver/support"]),
    ("driver/server", &["mgpipe-ring", "mgpipe-core", "driver/wire", "driver/support"]),
    (
        "driver/shell",
        &["mgpipe-ring", "mgpipe-core", "driver/wire", "driver/support", "driver/client", "driver/server"],
    ),
];

fn workspace() -> Metadata {
    MetadataCommand::new().no_deps().exec().unwrap()
}

fn is_in(workspace: &Metadata, package: &Package, folder: &str) -> bool {
    package.manifest_path.starts_with(workspace.workspace_root.join(folder))
}

#[test]
fn no_crate_depends_on_one_above_or_across_the_pipe() {
    let workspace = workspace();
    let mut crossings = Vec::new();
    for package in &workspace.packages {
        let Some((own, below)) = LAYERS.iter().find(|layer| is_in(&workspace, package, layer.0)) else {
            assert!(!is_in(&workspace, package, "driver"), "{} is in none of the layers", package.name);
            continue;
        };
        for dependency in &package.dependencies {
            let Some(path) = &dependency.path else { continue };
            if !below.iter().chain([own]).any(|folder| path.starts_with(workspace.workspace_root.join(folder))) {
                crossings.push(format!("{} in {own} depends on {}", package.name, dependency.name));
            }
        }
    }
    assert!(crossings.is_empty(), "{crossings:#?}");
}

#[test]
fn only_the_client_compiles_glsl() {
    let workspace = workspace();
    let compiles = |package: &&Package| package.dependencies.iter().any(|dependency| dependency.name == "mgpipe-glsl");
    let compilers: Vec<_> =
        workspace.packages.iter().filter(|it| is_in(&workspace, it, "driver")).filter(compiles).collect();
    assert!(!compilers.is_empty(), "the compiler has another name");
    for package in compilers {
        assert!(is_in(&workspace, package, "driver/client"), "{} depends on the compiler", package.name);
    }
}

#[test]
fn a_copy_of_the_ring_or_the_core_takes_the_licences_with_it() {
    let root = workspace().workspace_root;
    for folder in ["mgpipe-ring", "mgpipe-core"] {
        for licence in ["LICENSE-APACHE", "LICENSE-MIT"] {
            let own = root.join(folder).join(licence);
            assert!(!own.is_symlink(), "{own} is a link, which leads nowhere in a copy");
            assert!(fs::read(&own).unwrap() == fs::read(root.join(licence)).unwrap(), "{own} is not the project's");
        }
    }
}
