//! Scenarios: small GL programs that check their own pixels and values.
//!
//! They know nothing of mgpipe, so the `scenarios` command runs them on any driver. `tests/suite.rs` runs the one
//! list on every topology and back end.

// A scenario is a C program in all but syntax: each line calls GL, whose contract is the specification.
#![allow(unsafe_op_in_unsafe_fn, clippy::missing_safety_doc)]

pub mod image_kit;
pub mod kit;
mod list;
pub mod rig;
pub mod serve;
pub mod x11;
pub mod xvfb;

pub use list::all;

use rig::{Api, Rig};

/// One named check.
#[derive(Clone, Copy)]
pub struct Scenario {
    path: &'static str,
    /// The context that is current when it starts, or `None` if it makes its own.
    pub api: Option<Api>,
    /// Whether it opens windows.
    pub needs_x11: bool,
    /// What it starts with, then any extension that it uses.
    pub needs: &'static str,
    body: unsafe fn(),
}

impl Scenario {
    /// `module::function`.
    pub fn name(&self) -> &'static str {
        self.path.trim_start_matches(concat!(module_path!(), "::list::"))
    }

    /// Runs the scenario on this thread. It panics if a check fails, or if a GL error is left over.
    pub unsafe fn run(&self) {
        let rig = self.api.map(Rig::new);
        (self.body)();
        if rig.is_some() {
            kit::expect_error(mgpipe_bindings::gl::NO_ERROR);
        }
    }
}

/// Declares a module's `SCENARIOS`, in groups by what they start with: an [`Api`], `Bare` for no context, or `X11`
/// for no context and an X server. A group may name an extension that it uses.
macro_rules! scenarios {
    ($($start:ident $($extension:literal)?: $($body:ident),+;)+) => {
        $crate::scenarios!(@list $($start (concat!(stringify!($start) $(, " ", $extension)?)) $($body)+;)+);
    };
    (@list $($start:ident $needs:tt $($body:ident)+;)+) => {
        #[allow(unused_parens, reason = "they make one token of an expression")]
        pub(crate) const SCENARIOS: &[$crate::Scenario] = &[$($($crate::Scenario {
            needs: $needs,
            path: concat!(module_path!(), "::", stringify!($body)),
            api: $crate::scenarios!(@start $start).0,
            needs_x11: $crate::scenarios!(@start $start).1,
            body: $body,
        },)+)+];
    };
    (@start Bare) => { (None::<$crate::rig::Api>, false) };
    (@start X11) => { (None::<$crate::rig::Api>, true) };
    (@start $api:ident) => { (Some($crate::rig::Api::$api), false) };
}
pub(crate) use scenarios;
