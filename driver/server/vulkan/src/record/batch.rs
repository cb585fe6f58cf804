//! One submission, and everything that lives until the device has finished it.

use super::{Allocation, Memory, Storage};
use crate::{device::Device, error::Checked};
use ash::vk;
use mgpipe_backend::Result;
use mgpipe_core::{Handle, kind, limits, state::Statistic};
use std::sync::Arc;

/// Sets in one descriptor pool. It has room for four descriptors of each type to a set, and for the largest set.
const POOL_SETS: u32 = 256;
const POOL_QUERIES: u32 = 64;
/// The most numbers that one query gives. Vulkan lists the statistics in the pipe's order.
const RESULTS: usize = Statistic::ALL.len();

/// Something to destroy once earlier work has finished.
pub(crate) enum Garbage {
    Object(vk::ObjectType, u64),
    Memory(Allocation),
    Storage(Storage),
    /// Objects that destroy themselves once the workers have let go of them too.
    Shared(Arc<dyn Send + Sync>),
}

impl Garbage {
    /// # Safety
    /// No unfinished work may use it.
    pub unsafe fn destroy(self, device: &Device, memory: &mut Memory) {
        let (kind, raw) = match self {
            Self::Object(kind, raw) => (kind, raw),
            Self::Shared(owner) => return drop(owner),
            Self::Memory(allocation) => return memory.free(allocation),
            // SAFETY: passed on to the caller.
            Self::Storage(storage) => return unsafe { memory.destroy(storage) },
        };
        macro_rules! destroy {
            ($($kind:ident $function:ident)*) => {
                match kind {
                    // SAFETY: the handle has this type, and the caller vouches that it is idle.
                    $(vk::ObjectType::$kind => unsafe { device.$function(vk::Handle::from_raw(raw), None) },)*
                    _ => unreachable!("{kind:?} is never deferred"),
                }
            };
        }
        destroy! {
            BUFFER destroy_buffer
            BUFFER_VIEW destroy_buffer_view
            DEVICE_MEMORY free_memory
            FRAMEBUFFER destroy_framebuffer
            IMAGE destroy_image
            IMAGE_VIEW destroy_image_view
            PIPELINE destroy_pipeline
            RENDER_PASS destroy_render_pass
            SAMPLER destroy_sampler
            SEMAPHORE destroy_semaphore
        }
    }
}

/// One stretch of a query's run, which one Vulkan query measures.
#[derive(Clone, Copy)]
pub(crate) struct Segment {
    pub query: Handle<kind::Query>,
    /// Which of the query's runs it belongs to.
    pub run: u32,
    pub kind: vk::QueryType,
    /// A timestamp that starts an interval, and so is subtracted.
    pub is_start: bool,
    /// Which of the Vulkan query's numbers it takes.
    pub result: u8,
}

/// A place for one Vulkan query.
#[derive(Clone, Copy)]
pub(crate) struct QuerySlot {
    pub pool: vk::QueryPool,
    pub index: u32,
}

struct QueryPool {
    raw: vk::QueryPool,
    kind: vk::QueryType,
    used: u32,
    /// Each with the index of its query.
    segments: Vec<(u32, Segment)>,
}

#[derive(Default)]
pub(crate) struct Batch {
    pub number: u64,
    /// The flush that is done once this batch is.
    pub serial: u64,
    pub fence: vk::Fence,
    pub garbage: Vec<Garbage>,
    /// Whether it has finished, and has not been reset since.
    is_spent: bool,
    command_pool: vk::CommandPool,
    command_buffers: Vec<vk::CommandBuffer>,
    used_command_buffers: usize,
    begun_command_buffers: usize,
    ended_command_buffers: Vec<vk::CommandBuffer>,
    descriptor_pools: Vec<vk::DescriptorPool>,
    used_descriptor_pools: usize,
    query_pools: Vec<QueryPool>,
}

impl Batch {
    pub fn new(device: &Device) -> Result<Self> {
        let pool = vk::CommandPoolCreateInfo::default().queue_family_index(device.family);
        let mut batch = Self::default();
        // SAFETY: the descriptions are valid, and a batch that was never submitted is idle.
        unsafe {
            batch.command_pool = device.create_command_pool(&pool, None).checked()?;
            batch.fence =
                device.create_fence(&Default::default(), None).checked().inspect_err(|_| batch.destroy(device))?;
        }
        Ok(batch)
    }

    /// The command buffers that have ended, in the order that they run.
    pub fn commands(&self) -> &[vk::CommandBuffer] {
        &self.ended_command_buffers
    }

    /// Ends a command buffer, which will run after those that ended before it.
    ///
    /// # Safety
    /// It is one of this batch's, is recording, and holds no open pass.
    pub unsafe fn end_commands(&mut self, device: &Device, commands: vk::CommandBuffer) -> Result {
        // SAFETY: passed on to the caller.
        unsafe { device.end_command_buffer(commands) }.checked()?;
        self.ended_command_buffers.push(commands);
        Ok(())
    }

    pub fn begin_commands(&mut self, device: &Device) -> Result<vk::CommandBuffer> {
        self.used_command_buffers += 1;
        self.begin_ahead(device, self.used_command_buffers).inspect_err(|_| self.used_command_buffers -= 1)?;
        Ok(self.command_buffers[self.used_command_buffers - 1])
    }

    /// Makes sure that `count` command buffers have begun.
    pub fn begin_ahead(&mut self, device: &Device, count: usize) -> Result {
        (self.begun_command_buffers..count).try_for_each(|_| self.begin_next(device))
    }

    fn begin_next(&mut self, device: &Device) -> Result {
        if self.begun_command_buffers == self.command_buffers.len() {
            let info = vk::CommandBufferAllocateInfo::default().command_pool(self.command_pool).command_buffer_count(1);
            // SAFETY: the pool is this batch's own.
            self.command_buffers.extend(unsafe { device.allocate_command_buffers(&info) }.checked()?);
        }
        let commands = self.command_buffers[self.begun_command_buffers];
        let info = vk::CommandBufferBeginInfo::default().flags(vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT);
        // SAFETY: the command buffer is new, or was reset with its pool.
        unsafe { device.begin_command_buffer(commands, &info) }.checked()?;
        self.begun_command_buffers += 1;
        Ok(())
    }

    pub fn allocate_set(&mut self, device: &Device, layout: vk::DescriptorSetLayout) -> Result<vk::DescriptorSet> {
        let allocate = |pool| {
            let layouts = [layout];
            let info = vk::DescriptorSetAllocateInfo::default().descriptor_pool(pool).set_layouts(&layouts);
            let mut set = vk::DescriptorSet::null();
            // SAFETY: the pool is this batch's own, and there is room for the one set. Ash's wrapper would allocate.
            unsafe { (device.fp_v1_0().allocate_descriptor_sets)(device.handle(), &info, &mut set) }
                .result_with_success(set)
        };
        if let Some(Ok(set)) = self.descriptor_pools[..self.used_descriptor_pools].last().copied().map(allocate) {
            return Ok(set);
        }
        if self.used_descriptor_pools == self.descriptor_pools.len() {
            self.descriptor_pools.push(create_descriptor_pool(device)?);
        }
        self.used_descriptor_pools += 1;
        allocate(self.descriptor_pools[self.used_descriptor_pools - 1]).checked()
    }

    /// A query for `segment`. The caller resets it and runs it.
    pub fn allocate_query(&mut self, device: &Device, segment: Segment) -> Result<QuerySlot> {
        let has_room = |pool: &QueryPool| pool.kind == segment.kind && pool.used < POOL_QUERIES;
        let position = self.query_pools.iter().position(has_room).unwrap_or(self.query_pools.len());
        if position == self.query_pools.len() {
            let info = vk::QueryPoolCreateInfo::default().query_type(segment.kind).query_count(POOL_QUERIES);
            let statistics = if segment.kind == vk::QueryType::PIPELINE_STATISTICS { (1 << RESULTS) - 1 } else { 0 };
            let info = info.pipeline_statistics(vk::QueryPipelineStatisticFlags::from_raw(statistics));
            // SAFETY: the server allows only the kinds of query that the device has.
            let raw = unsafe { device.create_query_pool(&info, None) }.checked()?;
            self.query_pools.push(QueryPool { raw, kind: segment.kind, used: 0, segments: Vec::new() });
        }
        let pool = &mut self.query_pools[position];
        pool.segments.push((pool.used, segment));
        pool.used += 1;
        Ok(QuerySlot { pool: pool.raw, index: pool.used - 1 })
    }

    /// Has a query measure one more segment.
    pub fn share_query(&mut self, slot: QuerySlot, segment: Segment) {
        let pools = self.query_pools.iter_mut().filter(|pool| pool.raw == slot.pool);
        pools.for_each(|pool| pool.segments.push((slot.index, segment)));
    }

    /// Collects what the queries measured.
    ///
    /// # Safety
    /// The device must have finished the batch.
    pub unsafe fn collect(&mut self, device: &Device, measured: &mut Vec<(Segment, u64)>) -> Result {
        self.is_spent = true;
        // SAFETY: the batch is finished, so each query that it ran has a result.
        unsafe {
            for pool in self.query_pools.iter_mut().filter(|pool| !pool.segments.is_empty()) {
                let results = &mut [[0_u64; RESULTS]; POOL_QUERIES as usize][..std::mem::take(&mut pool.used) as usize];
                let flags = vk::QueryResultFlags::TYPE_64 | vk::QueryResultFlags::WAIT;
                device.get_query_pool_results(pool.raw, 0, results, flags).checked()?;
                let segments = pool.segments.drain(..);
                measured.extend(segments.map(|(index, it)| (it, results[index as usize][usize::from(it.result)])));
            }
        }
        Ok(())
    }

    /// Readies a batch that has been collected for another use.
    pub fn reset(&mut self, device: &Device) -> Result {
        if !std::mem::take(&mut self.is_spent) {
            return Ok(());
        }
        // SAFETY: the batch is finished, so its objects are idle.
        unsafe {
            for &pool in &self.descriptor_pools[..std::mem::take(&mut self.used_descriptor_pools)] {
                device.reset_descriptor_pool(pool, Default::default()).checked()?;
            }
            (self.used_command_buffers, self.begun_command_buffers) = (0, 0);
            self.ended_command_buffers.clear();
            device.reset_command_pool(self.command_pool, Default::default()).checked()?;
            device.reset_fences(&[self.fence]).checked()
        }
    }

    /// # Safety
    /// The batch must be idle, and is not used again.
    pub unsafe fn destroy(&self, device: &Device) {
        // SAFETY: the objects are the batch's own, and null ones are ignored.
        unsafe {
            self.query_pools.iter().for_each(|pool| device.destroy_query_pool(pool.raw, None));
            self.descriptor_pools.iter().for_each(|&pool| device.destroy_descriptor_pool(pool, None));
            device.destroy_command_pool(self.command_pool, None);
            device.destroy_fence(self.fence, None);
        }
    }
}

fn create_descriptor_pool(device: &Device) -> Result<vk::DescriptorPool> {
    use vk::DescriptorType as Type;
    const _: () = assert!(4 * POOL_SETS as usize >= limits::TEXTURES);
    let sizes = [
        Type::UNIFORM_BUFFER_DYNAMIC,
        Type::UNIFORM_BUFFER,
        Type::STORAGE_BUFFER,
        Type::COMBINED_IMAGE_SAMPLER,
        Type::STORAGE_IMAGE,
        Type::UNIFORM_TEXEL_BUFFER,
        Type::STORAGE_TEXEL_BUFFER,
    ]
    .map(|ty| vk::DescriptorPoolSize { ty, descriptor_count: 4 * POOL_SETS });
    let info = vk::DescriptorPoolCreateInfo::default().max_sets(POOL_SETS).pool_sizes(&sizes);
    // SAFETY: the description is valid.
    unsafe { device.create_descriptor_pool(&info, None) }.checked()
}
