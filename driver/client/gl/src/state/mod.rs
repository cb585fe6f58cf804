//! GL's objects and the shadow state, with functions of those alone. Nothing here can reach the pipe.

pub mod buffer;
pub mod color_outputs;
pub mod compat;
pub mod convert;
pub mod debug;
pub mod draw;
pub mod enable;
pub mod external;
pub mod feedback;
pub mod fragment;
pub mod framebuffer;
pub mod get;
pub mod names;
pub mod pixel;
pub mod prelude;
pub mod program;
pub mod query;
pub mod raster;
pub mod strings;
pub mod sync;
pub mod texture;
pub mod versions;
pub mod vertex;
pub mod viewport;
pub mod window;

use std::cell::Cell;
use std::rc::Rc;
use std::sync::Arc;

use mgpipe_core::capabilities::{Capabilities, Limits};

use crate::api::gate;
use crate::connection::Device;
use crate::state::prelude::*;
use convert::FromGl;
use window::Window;

/// What a program asks of a new context.
#[derive(Clone, Copy, Debug)]
pub struct Request {
    pub api: Api,
    /// The least version that will do. The context gets the highest that the device has for the API.
    pub version: Version,
    pub debug: bool,
    pub forward_compatible: bool,
    pub robust_access: bool,
    pub lose_on_reset: bool,
    pub no_error: bool,
    /// Whether a compatibility context stands in for OpenGL ES 1.1.
    pub is_es1: bool,
}

impl Request {
    pub fn new(api: Api, version: Version) -> Self {
        let off = false;
        Self {
            api,
            version,
            debug: off,
            forward_compatible: off,
            robust_access: off,
            lose_on_reset: off,
            no_error: off,
            is_es1: off,
        }
    }
}

/// A share group's namespaces.
#[derive(Default)]
pub struct Shared {
    pub buffers: Names<buffer::storage::Buffer>,
    pub buffer_watch: buffer::Watch,
    pub syncs: Names<sync::Sync>,
    pub external: external::Shared,
    pub textures: texture::Shared,
    pub framebuffers: framebuffer::Shared,
    pub programs: program::Shared,
    pub assembly_programs: Names<compat::assembly::Program>,
    pub lists: compat::list::Shared,
    /// Whether any list has had a command that only the program's own thread can run.
    pub lists_need_caller: Cell<bool>,
}

/// All that GL's specification keeps for a context, and what is derived from it. It cannot reach the pipe.
pub struct GlState {
    pub device: Arc<Device>,
    /// The device's, less what a server that the connection has since had lacks.
    pub capabilities: Capabilities,
    /// How often they have been narrowed.
    pub narrowings: u32,
    pub features: Features,
    pub api: Api,
    pub version: Version,
    pub request: Request,
    /// The [`gate`]s whose condition holds.
    pub open_gates: u8,
    pub dirty: Dirty,
    pub shared: Rc<Shared>,
    pub strings: strings::LazyStrings,
    pub debug: debug::Debug,
    /// The window system's framebuffers. A surfaceless context has none.
    pub draw_window: Option<Object<Window>>,
    pub read_window: Option<Object<Window>>,

    pub buffers: buffer::Bindings,
    pub vertices: vertex::State,
    pub draws: draw::State,
    pub queries: query::State,
    pub syncs: sync::State,
    pub feedback: feedback::State,
    pub pixels: pixel::State,
    pub textures: texture::State,
    pub framebuffers: framebuffer::State,
    pub programs: program::State,
    pub compat: compat::State,

    pub enables: enable::Enables,
    pub color: fragment::Color,
    pub depth: fragment::Depth,
    pub stencil: fragment::Stencil,
    pub multisample: fragment::Multisample,
    pub polygon: raster::Polygon,
    pub point: raster::Point,
    pub patch: raster::Patch,
    pub line_width: f32,
    pub provokes_first: bool,
    /// A hint, which nothing here has a use for.
    pub bounding_box: [f32; 8],
    pub hints: raster::Hints,
    pub view: viewport::View,
}

impl GlState {
    pub fn new(device: &Arc<Device>, request: Request, version: Version, shared: Rc<Shared>) -> Self {
        let api = request.api;
        let es1 = if request.is_es1 { versions::es1_features(device) } else { Features::NONE };
        let features = versions::features(device, api, version).or(es1);
        let mut debug = debug::Debug::default();
        debug.output = request.debug;
        Self {
            device: Arc::clone(device),
            capabilities: device.capabilities.clone(),
            narrowings: 0,
            features,
            api,
            version,
            request,
            open_gates: gate::ABSENT,
            dirty: Dirty::all(),
            shared,
            strings: strings::Strings::when_asked(device, request, version, features),
            debug,
            draw_window: None,
            read_window: None,
            buffers: Default::default(),
            vertices: vertex::State::new(features),
            draws: Default::default(),
            queries: Default::default(),
            syncs: Default::default(),
            feedback: Default::default(),
            pixels: Default::default(),
            textures: texture::State::new(features),
            framebuffers: Default::default(),
            programs: program::State::new(device, api, version, features),
            compat: Default::default(),
            enables: enable::Enables::new(features),
            color: Default::default(),
            depth: Default::default(),
            stencil: Default::default(),
            multisample: Default::default(),
            polygon: Default::default(),
            point: Default::default(),
            patch: Default::default(),
            line_width: 1.0,
            provokes_first: false,
            bounding_box: [-1.0, -1.0, -1.0, 1.0, 1.0, 1.0, 1.0, 1.0],
            hints: Default::default(),
            view: Default::default(),
        }
    }

    /// Whether the context has any of these versions, profiles and extensions.
    #[inline]
    pub fn has(&self, any: Features) -> bool {
        self.features.meets(any)
    }

    /// Whether the connection has gone to a server that can do less.
    #[inline]
    pub fn is_too_wide(&self) -> bool {
        self.narrowings != self.device.inbox.narrowings()
    }

    /// Does without what that server lacks, as on any device that lacked it.
    #[cold]
    pub fn narrow(&mut self) {
        self.narrowings = self.device.inbox.narrowings();
        if let Some(capabilities) = self.device.inbox.narrowed() {
            self.programs.do_without(&capabilities);
            (self.capabilities, self.dirty) = (capabilities, Dirty::all());
        }
    }

    /// Whether the device has all of these abilities.
    #[inline]
    pub fn can(&self, all: Ability) -> bool {
        self.capabilities.has(all)
    }

    #[inline]
    pub fn limits(&self) -> &Limits {
        &self.capabilities.limits
    }

    /// Converts a `GLenum` to a `gl_enum!` type.
    #[inline]
    pub fn parse<T: FromGl<u32>>(&self, raw: u32) -> Result<T> {
        T::from_gl(self, raw)
    }
}
