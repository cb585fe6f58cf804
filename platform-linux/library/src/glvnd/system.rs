//! The system's own EGL drivers.
//!
//! In a program, glvnd's current context is ours. So the GLES back end goes round glvnd, and loads the system's vendor
//! libraries as glvnd itself would.

use super::{
    EglExports, EglImports, Vendor,
    environment::{EGL_FILES, original},
};
use mgpipe_posix::Library;
use mgpipe_registry::egl;
use mgpipe_shell::EglDriver;
use std::{
    collections::BTreeMap,
    env,
    ffi::{CStr, c_void},
    fs,
    path::{Path, PathBuf},
    ptr,
    sync::Mutex,
};

const EGL_FOLDERS: &str = "__EGL_VENDOR_LIBRARY_DIRS";
const USUAL_FOLDERS: &str = "/etc/glvnd/egl_vendor.d:/usr/share/glvnd/egl_vendor.d";

/// The library that a vendor's manifest names, unless it is ours.
fn library_in(manifest: &Path) -> Option<PathBuf> {
    let description: serde_json::Value = serde_json::from_slice(&fs::read(manifest).ok()?).ok()?;
    let library = Path::new(description["ICD"]["library_path"].as_str()?);
    let is_ours = library.file_name()?.to_string_lossy().contains("mgpipe");
    (!is_ours).then(|| if library.components().count() > 1 { manifest.with_file_name(library) } else { library.into() })
}

fn manifests_in(folder: PathBuf) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    let mut manifests: Vec<_> =
        entries.filter(|path| path.extension().is_some_and(|ending| ending == "json")).collect();
    manifests.sort();
    manifests
}

/// The system's vendor libraries, in glvnd's order.
pub fn vendor_libraries() -> Vec<PathBuf> {
    let files: Vec<_> = original(EGL_FILES).iter().flat_map(env::split_paths).collect();
    // A launcher that loads mgpipe by itself lists only mgpipe, which says nothing of what to run on.
    let is_ours = |manifest: &PathBuf| manifest.exists() && library_in(manifest).is_none();
    let manifests = if files.iter().all(is_ours) {
        env::split_paths(&env::var_os(EGL_FOLDERS).unwrap_or(USUAL_FOLDERS.into())).flat_map(manifests_in).collect()
    } else {
        files
    };
    manifests.iter().filter_map(|manifest| library_in(manifest)).collect()
}

pub fn egl_drivers() -> Box<dyn Iterator<Item = Result<EglDriver, String>>> {
    let libraries = vendor_libraries();
    let none = libraries.is_empty().then(|| Err("no EGL driver is installed (Debian's is libegl-mesa0)".into()));
    Box::new(libraries.into_iter().map(load_vendor).chain(none))
}

/// The major version is in the upper half.
const EGL_ABI_VERSION: u32 = 2;

/// The glvnd that the system's drivers see. They need it only in their dispatch stubs, which we never call.
static STAND_IN: EglExports = {
    extern "C" fn nothing() {}
    extern "C" fn es() -> i32 {
        egl::OPENGL_ES_API
    }
    extern "C" fn none() -> usize {
        0
    }
    extern "C" fn none_for<T>(_: T) -> usize {
        0
    }
    extern "C" fn no_entry(_: Vendor, _: i32) -> *const c_void {
        ptr::null()
    }
    extern "C" fn ignore(_: i32) {}
    extern "C" fn accept(_: Vendor) -> u32 {
        1
    }
    extern "C" fn accept_pair(_: usize, _: Vendor) -> u32 {
        1
    }
    EglExports {
        begin_call: nothing,
        current_api: es,
        current_vendor: none,
        current_context: none,
        current_display: none,
        current_surface: none_for,
        dispatch_entry: no_entry,
        set_error: ignore,
        set_last_vendor: accept,
        vendor_of_display: none_for,
        vendor_of_device: none_for,
        set_vendor_of_device: accept_pair,
    }
};

fn load_vendor(path: PathBuf) -> Result<EglDriver, String> {
    /// A vendor expects one handshake.
    static LOADED: Mutex<BTreeMap<PathBuf, Result<EglImports, String>>> = Mutex::new(BTreeMap::new());
    let imports = mgpipe_egl::winsys::lock(&LOADED).entry(path).or_insert_with_key(|path| shake_hands(path)).clone()?;
    Ok(Box::new(move |name: &CStr| match (name.to_bytes(), imports.get_platform_display, imports.proc_address) {
        // glvnd has this one itself, so a vendor need not give it by name.
        (b"eglGetPlatformDisplay", Some(function), _) => function as *const c_void,
        // SAFETY: the name is a C string.
        (_, _, proc_address) => proc_address.map_or(ptr::null(), |find| unsafe { find(name.as_ptr()) }),
    }))
}

fn shake_hands(path: &Path) -> Result<EglImports, String> {
    type Main = unsafe extern "C" fn(u32, &'static EglExports, Vendor, &mut EglImports) -> u32;
    // A vendor may keep a pointer to its table.
    let imports = Box::leak(Box::<EglImports>::default());
    // SAFETY: the system lists this library as a glvnd vendor, and this is glvnd's handshake.
    let is_accepted = unsafe {
        let main: Main = Library::load(path)?.function(c"__egl_Main")?;
        main(EGL_ABI_VERSION, &STAND_IN, ptr::from_mut(imports).addr(), imports) != 0
    };
    if is_accepted { Ok(*imports) } else { Err(format!("{} declines to load", path.display())) }
}
