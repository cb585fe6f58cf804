//! The front end: OpenGL's errors, objects and state, lowered onto the pipe.
//!
//! A call runs down through the layers, and each imports only from those below it.
//!
//! | Layer | Job |
//! |---|---|
//! | `entry`, `glthread`, `winsys` | the ways in: the generated C functions, their threaded dispatch, and what a window system calls |
//! | `commands` | each GL command: it validates, then changes the state or calls a verb. Compatibility GL is lowered here |
//! | `emit` | the verbs, and the tracker that pushes what changed. Only this writes records |
//! | `state` | objects and the shadow state. It names neither the context nor the pipe |
//! | `connection` | the lock, handles and fences that a display's contexts share |
//! | `api` | errors, versions and extensions, dirty bits, and the program's memory |

#![allow(clippy::too_many_arguments, reason = "an entry point's function takes what the GL command does")]

mod api;
mod commands;
mod connection;
mod emit;
mod entry;
mod glthread;
mod state;
mod winsys;

pub use api::features::{self, Api, Version};
pub use api::{Word, extensions};
pub use connection::presents::{PendingPresent, Presents};
pub use connection::settings::{Policy as GlthreadPolicy, Settings};
pub use connection::sharing::DmaBufImage;
pub use connection::{Connection, Device, Fence};
pub use entry::{COUNT, ENTRIES, c, call, proc_address};
pub use state::window::{Owner, Side, Visual};
pub use state::{Request, versions};
pub use winsys::drawable::Drawable;
pub use winsys::external::{Picture, await_sync_file, export_current_fence};
pub use winsys::image::{ImageError, ImageSource, SharedImage};
pub use winsys::*;
