//! mgpipe on Linux: one library that is glvnd's vendor for `egl` and `glx`, and holds the `command`.
//!
//! | Module | Job |
//! |---|---|
//! | `endpoint` | the running servers that an address can name |
//! | `glvnd` | its variables and interfaces, and the system's own vendor libraries |
//! | `gpus` | whether the machine could have one |
//! | `host` | the machine as a server sees it: its own drivers |
//! | `screen` | a display as a program sees it: X11, or no window system |
//! | `x11` | X connections, windows and pixmaps |

mod command;
mod egl;
mod endpoint;
mod glvnd;
mod glx;
mod gpus;
mod host;
mod screen;
mod x11;
