//! The back end for Vulkan 1.1 and later. docs/vulkan.md lists what it uses where the device has it.
//!
//! | Module | Job |
//! |---|---|
//! | `device` | lists the devices, opens one, and says what it can do |
//! | `record` | orders commands, barriers and render passes, and tracks batches in flight and their memory |
//! | `resource` | buffers, textures, views, samplers and transfers |
//! | `program` | patches shaders, and builds their layouts and pipelines |
//! | `draw` | turns the bound state into commands |
//! | `query`, `condition` | queries, and draws that depend on them |

#![warn(missing_docs)]

mod backend;
mod condition;
mod device;
mod draw;
mod error;
mod program;
mod query;
mod record;
mod resource;
mod tally;
mod translate;

pub use error::OpenError;

use ash::vk;
use foldhash::HashMap;
use mgpipe_backend::{Backend, Counters, Framebuffer, Gpu, Options, Slots};
use mgpipe_cache::Cache;
use mgpipe_core::{
    capabilities::{Capabilities, Features},
    kind,
    state::VertexAttribute,
};
use std::{ffi::c_void, ptr::NonNull, sync::Arc};

/// A Vulkan instance, and the devices of it that can run the back end.
pub struct Driver {
    instance: device::Instance,
    candidates: Vec<device::Candidate>,
}

impl Driver {
    /// With `MGPIPE_VULKAN_VALIDATE=1` in the environment it turns on the Khronos validation layer and its
    /// synchronisation checks, and any message from the layer loses the device.
    ///
    /// # Safety
    /// `get_instance_proc_addr` must be a Vulkan loader's `vkGetInstanceProcAddr`, and stay loaded while the driver or
    /// its back end lives.
    pub unsafe fn load(get_instance_proc_addr: NonNull<c_void>) -> Result<Self, OpenError> {
        // SAFETY: the caller vouches for the function.
        let entry = unsafe {
            let get_instance_proc_addr =
                std::mem::transmute::<NonNull<c_void>, vk::PFN_vkGetInstanceProcAddr>(get_instance_proc_addr);
            ash::Entry::from_static_fn(ash::StaticFn { get_instance_proc_addr })
        };
        let validate =
            std::env::var_os("MGPIPE_VULKAN_VALIDATE").is_some_and(|value| !value.is_empty() && value != "0");
        let instance = device::Instance::new(entry, validate)?;
        Ok(Self { candidates: instance.candidates()?, instance })
    }

    /// The devices, of which there is at least one.
    pub fn gpus(&self) -> Vec<Gpu> {
        self.candidates.iter().map(|candidate| self.instance.identify(candidate)).collect()
    }

    /// Opens the device with this place among the [`gpus`](Self::gpus).
    pub fn open(self, index: usize, options: &Options) -> Result<Box<dyn Backend>, OpenError> {
        let candidate = *self.candidates.get(index).ok_or(OpenError::NoDevice)?;
        start(Arc::new(device::Device::open(self.instance, candidate, &options.disabled)?), options)
    }
}

fn start(device: Arc<device::Device>, options: &Options) -> Result<Box<dyn Backend>, OpenError> {
    let mut capabilities = device.capabilities(&options.disabled);
    capabilities.features.set(Features::EXPORTED_SURFACES, device.has.dma_buf_export);
    if options.trial_blob.clone().is_some_and(|blob| !device.imports(blob)) {
        capabilities.features.remove(Features::IMPORTED_BUFFERS);
    }
    Ok(Box::new(Vulkan {
        name: device::device_name(&device.properties),
        capabilities,
        counters: Counters::default(),
        recorder: record::Recorder::new(device.clone())?,
        bound: Default::default(),
        condition: None,
        buffers: Slots::default(),
        textures: Slots::default(),
        views: Slots::default(),
        samplers: Slots::default(),
        render_states: Slots::default(),
        vertex_layouts: Slots::default(),
        programs: Slots::default(),
        queries: Slots::default(),
        feedbacks: Slots::default(),
        framebuffers: HashMap::default(),
        state_names: Default::default(),
        custom_borders: 0,
        disk_cache: options.cache_folder.clone().map(|folder| Cache::new(folder, Cache::DEFAULT_CAPACITY)),
        unsaved: Default::default(),
        forecast: Default::default(),
        device,
    }))
}

struct Vulkan {
    name: String,
    capabilities: Capabilities,
    counters: Counters,
    recorder: record::Recorder,
    bound: draw::Bound,
    condition: Option<condition::Condition>,

    buffers: Slots<kind::Buffer, resource::Buffer>,
    textures: Slots<kind::Texture, resource::Texture>,
    views: Slots<kind::View, resource::View>,
    samplers: Slots<kind::Sampler, resource::Sampler>,
    render_states: Slots<kind::RenderState, draw::RenderState>,
    vertex_layouts: Slots<kind::VertexLayout, Box<[VertexAttribute]>>,
    programs: Slots<kind::Program, program::Program>,
    queries: Slots<kind::Query, query::Query>,
    feedbacks: Slots<kind::Feedback, draw::Feedback>,

    framebuffers: HashMap<Framebuffer, record::Attachments>,
    state_names: draw::Names,
    /// The samplers that have a border colour of their own.
    custom_borders: u32,
    disk_cache: Option<Cache>,
    unsaved: program::Unsaved,
    forecast: program::Forecast,
    device: Arc<device::Device>,
}

impl Drop for Vulkan {
    /// Hands every object to the queue, which destroys them once the device is idle.
    fn drop(&mut self) {
        self.unsaved.save();
        self.forget_framebuffers(|_| true);
        let queue = &mut self.recorder.queue;
        self.programs.drain().for_each(|program| program.retire(queue));
        self.samplers.drain().for_each(|sampler| queue.retire(sampler.raw));
        self.views.drain().for_each(|view| view.retire(queue));
        self.textures.drain().for_each(|texture| texture.retire(queue));
        self.feedbacks.drain().for_each(|feedback| queue.release(feedback.counters));
        self.buffers.drain().for_each(|buffer| queue.release(buffer.storage));
    }
}
