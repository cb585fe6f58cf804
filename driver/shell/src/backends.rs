//! Choosing a back end, and making a server of it.

use crate::{
    BackendName, Choice, Host,
    drivers::{self, Open},
    gpus::{Gpus, Wanted},
    preference::{self, Rank},
};
use mgpipe_backend::{Blob, Disabled, Options};
use mgpipe_receiver::{Opened, Opener};
use mgpipe_server::Server;
use mgpipe_transport::Request;
use std::sync::Arc;

/// A page, on which a blob starts and ends.
const BLOB_ALIGNMENT: usize = 4096;

/// An open back end, and why it is the one.
struct Chosen {
    name: BackendName,
    open: Open,
    reason: String,
}

/// Opens the back end that is asked for, or else the better one.
fn choose(host: &dyn Host, asked: Option<BackendName>, wanted: &Wanted, options: &Options) -> Result<Chosen, String> {
    use BackendName::{Gles, Vulkan};
    let open = |name| {
        let outcome = drivers::open(host, name, wanted, options);
        let outcome = outcome.map_err(|reason| format!("the {name} back end is unavailable: {reason}"));
        outcome.inspect_err(|line| tracing::info!("{line}"))
    };
    let chosen = |name, open, reason: &str| Ok(Chosen { name, open, reason: reason.into() });
    if let Some(name) = asked {
        return chosen(name, open(name)?, "it was asked for");
    }
    let vulkan = match open(Vulkan) {
        Ok(vulkan) => vulkan,
        Err(first) => {
            let gles = open(Gles).map_err(|second| format!("{first}; {second}"))?;
            let reason =
                if wanted.is_named() { "only it can use that GPU" } else { "there is no usable Vulkan device" };
            return chosen(Gles, gles, reason);
        }
    };
    let (rank, is_missed) = (Rank::of(&*vulkan.backend), wanted.is_missed_by(&vulkan.gpu));
    if let Some(reason) = preference::vulkan_wins_outright(rank, || host.may_have_gpu()).filter(|_| !is_missed) {
        return chosen(Vulkan, vulkan, reason);
    }
    let Ok(gles) = open(Gles) else { return chosen(Vulkan, vulkan, "there is no usable OpenGL ES driver") };
    let has_display = |open: &Open| !wanted.is_named() && wanted.is(&open.gpu) && !open.gpu.is_software();
    let (name, reason) = if has_display(&vulkan) != has_display(&gles) && !vulkan.gpu.is_same(&gles.gpu) {
        (if has_display(&vulkan) { Vulkan } else { Gles }, "only it has the GPU that drives the display".into())
    } else {
        preference::compare(rank, Rank::of(&*gles.backend))
    };
    chosen(name, if name == Vulkan { vulkan } else { gles }, &reason)
}

/// The back end that this machine gives a program, and the reason.
pub fn default_backend(host: &dyn Host) -> Result<(BackendName, String), String> {
    let options = Options { disabled: Disabled::parse(&host.settings().disabled), ..Options::default() };
    let wanted = Gpus::new(host).wanted(&Request::default())?;
    choose(host, None, &wanted, &options).map(|chosen| (chosen.name, chosen.reason))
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

    let all = Gpus::new(host);
    let wanted = all.wanted(request)?;
    if request.lists_gpus {
        // A second start of a driver must not disturb the one in use.
        all.list();
    }
    let Chosen { name, open: Open { backend, gpu }, reason } = choose(host, asked, &wanted, &options)?;
    let gpus = all.describe(gpu, request);
    tracing::info!("the back end is {name}, because {reason}");
    let mut server = Server::new(backend, mgpipe_server::Settings { disabled, ..Default::default() });
    if let Some(in_force) = host.confine() {
        tracing::info!("sandbox: {in_force}");
        server.note_sandbox(in_force);
    }
    Ok(Opened { backend: name.to_string(), server, gpus })
}

/// Makes the server that a client asks for: on the back end that it names, or else on the better one.
pub fn opener(host: Arc<dyn Host>) -> Opener {
    Box::new(move |request| open_server(&*host, request))
}
