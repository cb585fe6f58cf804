//! `mgpipe info`.

use super::{Outcome, one_of};
use crate::{host::LinuxHost, screen::WindowSystem};
use mgpipe_gl::{Api, Device};
use mgpipe_shell::{BackendName, Choice, Settings, Topology};
use mgpipe_transport::Gpu;

const APIS: [(Api, &str); 3] =
    [(Api::Es, "OpenGL ES"), (Api::Core, "OpenGL core"), (Api::Compatibility, "OpenGL compatibility")];

/// List the GPUs, each back end's GL versions, and which of them programs get
#[derive(clap::Args)]
pub struct Info {
    /// Fail unless this back end works [MGPIPE_BACKEND]
    #[arg(long, value_parser = one_of::<BackendName>())]
    backend: Option<BackendName>,

    /// Describe this GPU: its number in the list, or part of its name [MGPIPE_DEVICE]
    #[arg(long, value_name = "GPU")]
    device: Option<String>,
}

/// Prints a line for each GPU, with a star at the one that a program gets.
fn list(gpus: &[Gpu]) {
    for (number, gpu) in gpus.iter().enumerate() {
        let place = gpu.render_file().or_else(|| gpu.primary_file()).unwrap_or_default();
        let facts = [gpu.kind_name().unwrap_or_default(), &gpu.backends, &gpu.bus, &gpu.ids, &place];
        let facts: Vec<_> = facts.into_iter().filter(|fact| !fact.is_empty()).collect();
        println!("{} {number:<3}{} [{}]", if gpu.is_chosen { '*' } else { ' ' }, gpu.name, facts.join("; "));
    }
}

/// Connects as a program would, and prints what it would get.
fn describe(settings: Settings) -> Result<(), String> {
    let link = mgpipe_shell::connect(LinuxHost::new(settings))?;
    let sandbox = link.device.sandbox.clone();
    let device = Device::new(link, mgpipe_gl::Settings::read(|name| std::env::var(name).ok()), None);
    println!("  {:<22}{}", "renderer", device.renderer);
    for (api, label) in APIS {
        let version = device.version(api).map_or("none".into(), |(major, minor)| format!("{major}.{minor}"));
        println!("  {label:<22}{version}");
    }
    println!("  {:<22}{sandbox}", "sandbox");
    Ok(())
}

/// The name of the back end that a program gets, and the reason.
fn default_backend(settings: Settings) -> Result<(String, String), String> {
    let is_remote = settings.connect.is_some();
    let host = LinuxHost::new(Settings { stats: None, capture: None, ..settings });
    if is_remote {
        return Ok((mgpipe_shell::connect(host)?.device.backend, "the server prefers it".into()));
    }
    mgpipe_shell::default_backend(&*host).map(|(name, reason)| (name.to_string(), reason))
}

impl Info {
    pub fn execute(self, settings: Settings) -> Outcome {
        println!("mgpipe {}, protocol {}", env!("CARGO_PKG_VERSION"), mgpipe_core::limits::PROTOCOL_VERSION);
        // What is shown is what `run` would give.
        let topology = settings.topology.or(Some(Topology::Spawn));
        let (device, display_gpu) = (self.device.or(settings.device), WindowSystem::usual_gpu());
        let settings = Settings {
            topology,
            server: std::env::current_exe().ok(),
            device,
            display_gpu,
            recover: Some(false),
            ..settings
        };
        let chosen = self.backend.or(settings.backend);
        let listed = mgpipe_shell::list_gpus(LinuxHost::new(Settings { backend: chosen, ..settings.clone() }));
        // With no GPU named, each back end says below what is wrong.
        match listed {
            Ok(gpus) => {
                println!("\nGPUs");
                list(&gpus);
            }
            Err(reason) if settings.device.is_some() => return Err(reason.into()),
            Err(_) => {}
        }
        let mut outcomes = Vec::new();
        for &(_, name) in BackendName::ALL {
            let trial = Settings { backend: Some(name), stats: None, capture: None, ..settings.clone() };
            // Each device is closed before the next is opened.
            println!("\n{name}");
            outcomes.push((name, describe(trial).inspect_err(|reason| println!("  {reason}"))));
        }

        outcomes.retain(|(name, _)| chosen.is_none_or(|chosen| chosen == *name));
        let works = outcomes.iter().any(|(_, outcome)| outcome.is_ok());
        let (name, reason) = match chosen {
            Some(name) => outcomes.remove(0).1.map(|()| (name.to_string(), "it was asked for".into()))?,
            None if works => default_backend(settings)?,
            None => return Err("no back end works; install a Vulkan 1.1 or an OpenGL ES 3.1 driver".into()),
        };
        println!("\ndefault back end: {name}, because {reason}");
        Ok(())
    }
}
