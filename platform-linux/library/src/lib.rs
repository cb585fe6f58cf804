//! mgpipe on Linux: one library that is glvnd's vendor for `egl` and `glx`, and holds the `command`.
//!
//! | Module | Job |
//! |---|---|
//! | `confinement` | a server's sandbox, and its caches |
//! | `dma_buf` | the formats of a window's buffers |
//! | `endpoint` | the running servers that an address can name |
//! | `gbm` | the surfaces of programs that drive a screen themselves |
//! | `glvnd` | its variables and interfaces, and the system's own vendor libraries |
//! | `gpus` | whether the machine could have one |
//! | `host` | the machine as a server sees it: its own drivers |
//! | `screen` | a display as a program sees it: X11, Wayland, GBM, or no window system |
//! | `wayland` | compositors, and their windows |
//! | `x11` | X connections, windows and pixmaps |

mod command;
mod confinement;
mod dma_buf;
mod egl;
mod endpoint;
mod gbm;
mod glvnd;
mod glx;
mod gpus;
mod host;
mod moving;
mod screen;
mod wayland;
mod x11;
