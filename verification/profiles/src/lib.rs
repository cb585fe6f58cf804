//! Other people's GPUs, played by lavapipe and llvmpipe.
//!
//! A [`Profile`] hides what a GPU lacks, and has a Vulkan layer act out the rest. This library is also that layer, and
//! an EGL vendor in front of Mesa's.

mod layer;
mod profiles;
mod trespass;
mod vendor;

pub use profiles::{Exports, GPU_NODES, Imports, PROFILES, Profile, TILED_MODIFIER};
pub use trespass::{ATTEMPTS, TRESPASS_VARIABLE};

use std::{
    env, fs, io,
    path::{Path, PathBuf},
    process::Command,
};

/// Tells the layer which profile to act out.
const PROFILE_VARIABLE: &str = "MGPIPE_TEST_PROFILE";
/// If it is set, the layer says on standard error when it refuses something, and when memory is invalidated.
pub const TRACE_VARIABLE: &str = "MGPIPE_TEST_PROFILE_TRACE";

/// If it is set, the machine has [`OTHER_GPUS`] too.
const OTHERS_VARIABLE: &str = "MGPIPE_TEST_OTHER_GPUS";

/// A GPU beside a profile's own. It differs only in what it says that it is.
pub struct OtherGpu {
    pub name: &'static std::ffi::CStr,
    /// A real device that stands in for its render node, so that a test can open it.
    pub node: &'static std::ffi::CStr,
}

/// A discrete GPU that both APIs have, with [`OTHER_IDS`] on [`OTHER_BUS`], and one that only EGL has.
pub const OTHER_GPUS: [OtherGpu; 2] = [
    OtherGpu { name: c"Discrete profile", node: c"/dev/zero" },
    OtherGpu { name: c"Antique profile", node: c"/dev/full" },
];
pub const OTHER_IDS: (u32, u32) = (0x10de, 0x2684);
pub const OTHER_BUS: u32 = 3;

impl OtherGpu {
    pub fn node_number(&self) -> u64 {
        let node = fs::metadata(&*self.node.to_string_lossy()).expect("every machine has it");
        std::os::unix::fs::MetadataExt::rdev(&node)
    }
}

fn has_other_gpus() -> bool {
    env::var_os(OTHERS_VARIABLE).is_some()
}

/// Gives `command`, which has a profile, the [`OTHER_GPUS`], by way of files in `folder`.
pub fn add_other_gpus(command: &mut Command, folder: &Path) -> io::Result<()> {
    // Each manifest of lavapipe is a device.
    let second = folder.join("second.json");
    fs::copy(lavapipe()?, &second)?;
    let both = env::join_paths([lavapipe()?, second]).map_err(io::Error::other)?;
    command.envs([("VK_ICD_FILENAMES", &both), ("VK_DRIVER_FILES", &both)]).env(OTHERS_VARIABLE, "1");
    play_egl_vendor(command, folder)
}

const LAYER: &str = "VK_LAYER_MGPIPE_profile";
const LIBRARY: &str = "libmgpipe_profiles.so";
/// `VK_LAYER_PATH` replaces the loader's own search, which finds the validation layer here.
const SYSTEM_LAYERS: &str = "/etc/vulkan/explicit_layer.d:/usr/share/vulkan/explicit_layer.d";
const SYSTEM_DRIVERS: &str = "/usr/share/vulkan/icd.d";

impl Profile {
    pub fn named(name: &str) -> Option<&'static Self> {
        PROFILES.iter().find(|profile| profile.name == name)
    }

    /// Makes `command` and its children see this GPU. What `MGPIPE_DISABLE` hides stays hidden.
    pub fn apply(&self, command: &mut Command) -> io::Result<()> {
        let hidden = format!("{},{}", self.vulkan_lacks.join(","), env::var("MGPIPE_DISABLE").unwrap_or_default());
        let removed: Vec<_> = self.es_lacks.iter().map(|name| format!("-{name}")).collect();
        command
            .env(PROFILE_VARIABLE, self.name)
            .env("MGPIPE_DISABLE", hidden)
            .env("VK_LAYER_PATH", format!("{}:{SYSTEM_LAYERS}", layer_folder()?.display()))
            .env("VK_INSTANCE_LAYERS", LAYER)
            .envs(lavapipe().map(|manifest| [("VK_ICD_FILENAMES", manifest.clone()), ("VK_DRIVER_FILES", manifest)])?)
            .envs([("LIBGL_ALWAYS_SOFTWARE", "1"), ("GALLIUM_DRIVER", "llvmpipe")])
            // Mesa takes its configuration's options from variables too, and would announce that.
            .envs([("force_gl_renderer", self.device), ("MESA_DEBUG", "silent")])
            .env("MESA_GLES_VERSION_OVERRIDE", self.es_version)
            .env("MESA_EXTENSION_OVERRIDE", removed.join(" "));
        Ok(())
    }
}

fn missing(what: String) -> io::Error {
    io::Error::new(io::ErrorKind::NotFound, what)
}

fn lavapipe() -> io::Result<PathBuf> {
    let names = [format!("lvp_icd.{}.json", env::consts::ARCH), "lvp_icd.json".into()];
    let mut manifests = names.into_iter().map(|name| PathBuf::from(SYSTEM_DRIVERS).join(name));
    manifests.find(|it| it.exists()).ok_or_else(|| missing(format!("{SYSTEM_DRIVERS} has no lavapipe")))
}

/// Makes this library the EGL vendor of `command`, by way of files in `folder`.
pub fn play_egl_vendor(command: &mut Command, folder: &Path) -> io::Result<()> {
    // mgpipe passes over a vendor that has its name.
    let (link, manifest) = (folder.join("libEGL_played.so"), folder.join("played.json"));
    if !link.exists() {
        std::os::unix::fs::symlink(library()?, &link)?;
    }
    let vendor = serde_json::json!({ "file_format_version": "1.0.0", "ICD": { "library_path": link } });
    fs::write(&manifest, vendor.to_string())?;
    command.env("__EGL_VENDOR_LIBRARY_FILENAMES", manifest);
    Ok(())
}

/// This library, which cargo builds in `deps`.
fn library() -> io::Result<PathBuf> {
    let program = env::current_exe()?;
    let mut libraries = ["deps", ""].into_iter().map(|folder| program.with_file_name(folder).join(LIBRARY));
    let library = libraries.find(|library| library.exists());
    library.ok_or_else(|| missing(format!("{LIBRARY} is not beside {}", program.display())))
}

/// Writes the layer's manifest beside the library, and gives its folder.
fn layer_folder() -> io::Result<PathBuf> {
    let library = library()?;
    let manifest = serde_json::json!({
        "file_format_version": "1.1.2",
        "layer": {
            "name": LAYER,
            "type": "GLOBAL",
            "library_path": library,
            "api_version": "1.3.0",
            "implementation_version": "1",
            "description": "Acts out another GPU over lavapipe",
        },
    });
    let folder = library.with_file_name("profile-layer");
    fs::create_dir_all(&folder)?;
    // Other runs may be reading it.
    let file = tempfile::NamedTempFile::new_in(&folder)?;
    fs::write(&file, manifest.to_string())?;
    file.persist(folder.join("profile.json"))?;
    Ok(folder)
}
