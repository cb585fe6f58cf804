//! Opening a back end on the host's own drivers.

use crate::{
    BackendName, Choice, Host,
    preference::{self, Rank},
};
use mgpipe_backend::{Backend, Blob, Disabled, Options};
use mgpipe_receiver::{Opened, Opener};
use mgpipe_server::Server;
use mgpipe_transport::Request;
use std::{
    ffi::{CStr, c_void},
    sync::Arc,
};

/// A page, on which a blob starts and ends.
const BLOB_ALIGNMENT: usize = 4096;

/// One of the system's EGL drivers: it gives the address of any EGL or GL function, or null.
pub type EglDriver = Box<dyn Fn(&CStr) -> *const c_void>;

/// Opens one back end, or says why it cannot be used.
pub fn open_backend(host: &dyn Host, name: BackendName, options: &Options) -> Result<Box<dyn Backend>, String> {
    match name {
        BackendName::Vulkan => {
            let hidden = std::iter::once_with(|| host.hidden_vulkan_driver()).flatten().map(Ok);
            first_success([host.vulkan()].into_iter().chain(hidden).map(|driver| {
                // SAFETY: a `Host` vouches for the function.
                unsafe { mgpipe_vulkan::open(driver?, options) }.map_err(|error| error.to_string())
            }))
        }
        BackendName::Gles => first_on_hardware(host.egl_drivers().map(|driver| {
            // SAFETY: a `Host` vouches for the functions.
            unsafe { mgpipe_gles::open(&driver?, options) }.map_err(|error| error.to_string())
        })),
    }
}

/// The first attempt that works, or the reasons why none did.
fn first_success<T>(attempts: impl Iterator<Item = Result<T, String>>) -> Result<T, String> {
    let mut reasons = Vec::new();
    for attempt in attempts {
        match attempt {
            Ok(success) => return Ok(success),
            Err(reason) => reasons.push(reason),
        }
    }
    Err(reasons.join("; "))
}

/// The first attempt that opens a GPU, or else the first that works.
fn first_on_hardware(
    attempts: impl Iterator<Item = Result<Box<dyn Backend>, String>>,
) -> Result<Box<dyn Backend>, String> {
    let mut lesser = Vec::new();
    for attempt in attempts {
        match attempt {
            Ok(backend) if !backend.traits().is_software => return Ok(backend),
            other => lesser.push(other),
        }
    }
    first_success(lesser.into_iter())
}

/// An open back end, and why it is the one.
struct Chosen {
    name: BackendName,
    backend: Box<dyn Backend>,
    reason: String,
}

/// Opens the back end that is asked for, or else the better one.
fn choose(host: &dyn Host, asked: Option<BackendName>, options: &Options) -> Result<Chosen, String> {
    use BackendName::{Gles, Vulkan};
    let open = |name| {
        let outcome = open_backend(host, name, options);
        let outcome = outcome.map_err(|reason| format!("the {name} back end is unavailable: {reason}"));
        outcome.inspect_err(|line| tracing::info!("{line}"))
    };
    let chosen = |name, backend, reason: &str| Ok(Chosen { name, backend, reason: reason.into() });
    if let Some(name) = asked {
        return chosen(name, open(name)?, "it was asked for");
    }
    let vulkan = match open(Vulkan) {
        Ok(vulkan) => vulkan,
        Err(first) => {
            let gles = open(Gles).map_err(|second| format!("{first}; {second}"))?;
            return chosen(Gles, gles, "there is no usable Vulkan device");
        }
    };
    let rank = Rank::of(&*vulkan);
    if let Some(reason) = preference::vulkan_wins_outright(rank, || host.may_have_gpu()) {
        return chosen(Vulkan, vulkan, reason);
    }
    let Ok(gles) = open(Gles) else { return chosen(Vulkan, vulkan, "there is no usable OpenGL ES driver") };
    let (name, reason) = preference::compare(rank, Rank::of(&*gles));
    chosen(name, if name == Vulkan { vulkan } else { gles }, &reason)
}

/// The back end that this machine gives a program, and the reason.
pub fn default_backend(host: &dyn Host) -> Result<(BackendName, String), String> {
    let options = Options { disabled: Disabled::parse(&host.settings().disabled), ..Options::default() };
    choose(host, None, &options).map(|chosen| (chosen.name, chosen.reason))
}

/// A page of the memory that clients share.
fn trial_blob(host: &dyn Host) -> Option<Blob> {
    let segment = host.os().create_blob(BLOB_ALIGNMENT).ok()?;
    // SAFETY: a segment's memory and hardware buffer last as long as it does.
    Some(unsafe { Blob::new(segment.memory(), segment.hardware_buffer(), Arc::new(segment)) })
}

fn open_server(host: &dyn Host, request: &Request) -> Result<Opened, String> {
    let asked = Some(&request.backend).filter(|name| !name.is_empty());
    let asked = asked
        .map(|name| BackendName::parse(name).map_err(|reason| format!("unknown back end: {reason}")))
        .transpose()?;
    let disabled = Disabled::parse(&request.disabled);
    let options =
        Options { disabled: disabled.clone(), cache_folder: host.cache_folder(), trial_blob: trial_blob(host) };

    let Chosen { name, backend, reason } = choose(host, asked, &options)?;
    tracing::info!("the back end is {name}, because {reason}");
    let mut server = Server::new(backend, mgpipe_server::Settings { disabled, ..Default::default() });
    if let Some(in_force) = host.confine() {
        tracing::info!("sandbox: {in_force}");
        server.note_sandbox(in_force);
    }
    Ok(Opened { backend: name.to_string(), server })
}

/// Makes the server that a client asks for: on the back end that it names, or else on the better one.
pub fn opener(host: Arc<dyn Host>) -> Opener {
    Box::new(move |request| open_server(&*host, request))
}
