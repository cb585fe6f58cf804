//! What every shell does between its operating system and the driver. It is the one crate that sees both sides.
//!
//! A shell reads the [`Settings`], starts the [`log`], and describes its machine as a [`Host`]. In a program it then
//! calls [`connect`]; in a server's process, [`serve`].

mod backends;
mod connect;
mod drivers;
mod gpus;
pub mod link;
pub mod log;
mod preference;
mod recovery;
mod settings;

pub use backends::{default_backend, opener};
pub use connect::{connect, list_gpus, serve};
pub use drivers::EglDriver;
pub use recovery::move_connections;
pub use settings::{BackendName, BadSetting, Choice, Settings, Topology};

use mgpipe_pipe::link::Options;
use mgpipe_pipe::{Link, ProcessBarrier};
use mgpipe_transport::Gpu;
use mgpipe_transport::os::{Channel, Os};
use std::{ffi::c_void, path::PathBuf, ptr::NonNull, sync::Arc};

/// The machine, as one display's connection sees it. Each error is one line for the user.
///
/// # Safety
///
/// The functions that it gives are what they claim to be, and stay valid for as long as the process lives.
pub unsafe trait Host: Send + Sync {
    /// What the user has chosen.
    fn settings(&self) -> &Settings;

    /// The operating system.
    fn os(&self) -> Arc<dyn Os>;

    /// The barrier that makes locks free until a second thread appears, if the system has one.
    fn barrier(&self) -> Option<ProcessBarrier>;

    /// Where compiled shaders and pipelines are kept, if anywhere.
    fn cache_folder(&self) -> Option<PathBuf>;

    /// Confines this process, if it is a server that should be, and says what is in force. The driver has been loaded.
    fn confine(&self) -> Option<String> {
        None
    }

    /// Starts a process that will [`serve`] this one.
    fn spawn_server(&self) -> Result<Box<dyn Channel>, String>;

    /// Connects to the running server at `address`.
    fn dial(&self, address: &str, options: &Options) -> Result<Link, String>;

    /// The system's `vkGetInstanceProcAddr`.
    fn vulkan(&self) -> Result<NonNull<c_void>, String>;

    /// The `vkGetInstanceProcAddr` of a driver that the system's loader may be unable to start in this process.
    fn hidden_vulkan_driver(&self) -> Option<NonNull<c_void>> {
        None
    }

    /// False only if the machine is sure to have no GPU, so that a second driver need not be started to look for one.
    fn may_have_gpu(&self) -> bool {
        true
    }

    /// The number of a node of the GPU that drives the machine's screen, for a client that names none.
    fn display_gpu(&self) -> Option<u64> {
        None
    }

    /// Adds what the system knows of a GPU to what its driver has said.
    fn locate(&self, gpu: Gpu) -> Gpu {
        gpu
    }

    /// The system's EGL drivers, other than mgpipe, in the order to try them. Each is loaded when it is reached.
    fn egl_drivers(&self) -> Box<dyn Iterator<Item = Result<EglDriver, String>>>;
}
