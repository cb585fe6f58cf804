//! The files that a driver may still open once it has started.

use crate::Failure;
use landlock::{
    ABI, Access, AccessFs, AccessNet, BitFlags, RestrictSelfAttr, RulesetAttr, RulesetCreated, RulesetCreatedAttr,
    RulesetStatus, Scope, make_bitflags, path_beneath_rules,
};
use std::{
    collections::BTreeSet,
    ffi::{CStr, OsStr, c_int, c_void},
    fs,
    os::{
        fd::{AsFd, BorrowedFd, OwnedFd},
        unix::ffi::OsStrExt,
    },
    path::{Path, PathBuf},
};

/// The newest that has been tested. An older kernel enforces the part that it knows.
const VERSION: ABI = ABI::V10;

const READ: BitFlags<AccessFs> = make_bitflags!(AccessFs::{ReadFile | ReadDir});
const DRIVE: BitFlags<AccessFs> = make_bitflags!(AccessFs::{ReadFile | WriteFile | IoctlDev});
/// No symbolic links, which would mislead a process that is not confined.
const WRITE: BitFlags<AccessFs> = make_bitflags!(AccessFs::{ReadFile | ReadDir | WriteFile | Truncate | MakeReg | MakeDir | RemoveFile | RemoveDir | Refer});

/// Drivers load their compilers late.
const LIBRARIES: &str = "/lib /lib32 /lib64 /usr/lib /usr/lib32 /usr/lib64 /usr/local/lib /usr/local/lib64 \
    /usr/local/nvidia /nix/store /gnu/store";

const READABLE: &[&str] = &[
    // The C library's.
    "/etc/ld.so.cache /etc/localtime /usr/share/zoneinfo /usr/share/locale /dev/random /dev/urandom /proc/self/exe",
    // The drivers' settings.
    "/etc/drirc /usr/share/drirc.d /usr/share/libdrm /etc/nvidia /usr/share/nvidia /etc/mali_platform.conf",
    "/etc/vulkan /usr/share/vulkan /etc/glvnd /usr/share/glvnd /usr/share/egl",
    // The machine's description.
    "/sys/bus /sys/class /sys/dev /sys/devices /sys/module /sys/fs/cgroup /sys/kernel/mm",
    "/proc/cpuinfo /proc/meminfo /proc/stat /proc/devices /proc/modules /proc/driver /proc/sys/dev /proc/sys/vm",
];

/// Each is a folder, and how the names of its devices begin. The nodes that can drive a display, `card*`, are not here.
const DEVICES: [(&str, &str); 2] = [
    ("/dev", "null zero nvidia nvmap nvhost nvgpu mali kgsl galcore pvr_sync dxg udmabuf dma_heap ion"),
    ("/dev/dri", "renderD"),
];

pub struct Ruleset {
    rules: RulesetCreated,
    descriptor: OwnedFd,
}

impl Ruleset {
    pub fn new(writable: &[PathBuf]) -> Result<Self, Failure> {
        let rules = landlock::Ruleset::default()
            .handle_access(AccessFs::from_all(VERSION))?
            .handle_access(AccessNet::from_all(VERSION))?
            .scope(Scope::from_all(VERSION))?
            .create()?;
        let descriptor = Option::from(rules.try_clone()?).ok_or("the kernel lacks it, or has it turned off")?;
        let readable = READABLE.iter().chain([&LIBRARIES]).flat_map(|paths| paths.split_whitespace());
        // A rule belongs to an inode, and /proc makes a new one for a path that nobody holds open.
        let fleeting = readable.clone().filter(|path| path.starts_with("/proc/")).chain(["/proc/self"]);
        fleeting.map(fs::File::open).for_each(std::mem::forget);
        let rules = rules
            .add_rules(path_beneath_rules(readable, READ))?
            .add_rules(path_beneath_rules(other_libraries(), AccessFs::ReadFile))?
            .add_rules(path_beneath_rules(["/dev/dri"], AccessFs::ReadDir))?
            .add_rules(path_beneath_rules(devices(), DRIVE))?
            // A thread is named by writing to its `comm`.
            .add_rules(path_beneath_rules(["/proc/self"], READ | AccessFs::WriteFile | AccessFs::Truncate))?
            .add_rules(path_beneath_rules(writable, WRITE))?;
        Ok(Self { rules, descriptor })
    }

    pub fn descriptor(&self) -> BorrowedFd<'_> {
        self.descriptor.as_fd()
    }

    /// Confines the calling thread, and the others unless they have done that themselves.
    pub fn enter(self, have_others_entered: bool) -> Result<(), Failure> {
        let status = self.rules.all_threads(!have_others_entered)?.restrict_self()?;
        let is_whole = status.ruleset != RulesetStatus::NotEnforced && (have_others_entered || status.all_threads);
        if is_whole { Ok(()) } else { Err("it does not hold for every thread".into()) }
    }
}

/// The entries of a folder that have a wanted name.
fn entries(folder: &Path, is_wanted: impl Fn(&str) -> bool) -> impl Iterator<Item = PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.filter(move |entry| entry.file_name().to_str().is_some_and(&is_wanted)).map(|entry| entry.path())
}

fn devices() -> impl Iterator<Item = PathBuf> {
    DEVICES.into_iter().flat_map(|(folder, starts)| {
        entries(folder.as_ref(), |name| starts.split(' ').any(|start| name.starts_with(start)))
    })
}

/// The loaded libraries that are not the system's, and those beside them, since a driver may be installed anywhere.
/// Their folders stay out of reach: one may be the user's home.
fn other_libraries() -> impl Iterator<Item = PathBuf> {
    let is_systems = |library: &Path| LIBRARIES.split_whitespace().any(|folder| library.starts_with(folder));
    let mut loaded = loaded_libraries();
    loaded.retain(|(library, _)| !is_systems(library));
    let folders: BTreeSet<_> =
        loaded.iter().filter(|(_, is_ours)| !is_ours).filter_map(|(library, _)| library.parent()).collect();
    let is_library = |name: &str| name.ends_with(".so") || name.contains(".so.");
    let beside: Vec<_> = folders.into_iter().flat_map(|folder| entries(folder, is_library)).collect();
    loaded.into_iter().map(|(library, _)| library).chain(beside).filter(|library| library.is_file())
}

/// Each, and whether it holds this code.
fn loaded_libraries() -> Vec<(PathBuf, bool)> {
    type Found = Vec<(PathBuf, bool)>;
    unsafe extern "C" fn note(library: *mut libc::dl_phdr_info, _: usize, found: *mut c_void) -> c_int {
        // SAFETY: the loader describes a library with a C string and its headers, and passes on the list.
        let (library, name, headers, found) = unsafe {
            let library = &*library;
            let headers = std::slice::from_raw_parts(library.dlpi_phdr, library.dlpi_phnum.into());
            (library, CStr::from_ptr(library.dlpi_name), headers, &mut *found.cast::<Found>())
        };
        let offset = (note as *const ()).addr().wrapping_sub(library.dlpi_addr as usize);
        let is_ours = headers.iter().any(|it| offset.wrapping_sub(it.p_vaddr as usize) < it.p_memsz as usize);
        found.push((OsStr::from_bytes(name.to_bytes()).into(), is_ours));
        0
    }
    let mut found = Found::new();
    // SAFETY: the callback takes this type of list.
    unsafe { libc::dl_iterate_phdr(Some(note), (&raw mut found).cast()) };
    found
}
