//! Each program's pipeline cache, kept on disk between runs.

use crate::{
    device::Device,
    error::Checked,
    tally::{Count, Tally},
};
use ash::vk;
use mgpipe_backend::Result;
use mgpipe_cache::{Cache, Entry};
use std::sync::atomic::{AtomicUsize, Ordering};

#[derive(Default)]
pub(super) struct PipelineCache {
    pub raw: vk::PipelineCache,
    /// `None` where nothing is kept on disk.
    entry: Option<Entry>,
    stored_bytes: AtomicUsize,
}

impl PipelineCache {
    pub fn open(device: &Device, disk: Option<&Cache>, digest: &[u8], tally: &mut Tally) -> Result<Self> {
        let properties = &device.properties;
        let driver = [properties.vendor_id, properties.device_id, properties.driver_version].map(u32::to_le_bytes);
        let key = [b"vulkan pipelines", driver.as_flattened(), &properties.pipeline_cache_uuid, digest];
        let entry = disk.map(|disk| disk.entry(&key));
        let stored = entry.as_ref().and_then(Entry::load).inspect(|_| tally.add(Count::CacheLoads)).unwrap_or_default();
        let info = vk::PipelineCacheCreateInfo::default().initial_data(&stored);
        // SAFETY: the checksum and the key show that this same driver wrote the data.
        let raw = unsafe { device.create_pipeline_cache(&info, None) }.checked()?;
        Ok(Self { raw, entry, stored_bytes: stored.len().into() })
    }

    pub fn is_kept(&self) -> bool {
        self.entry.is_some()
    }

    /// Writes the cache out, if it has grown.
    pub fn save(&self, device: &Device) {
        let Some(entry) = &self.entry else { return };
        // SAFETY: a cache that has an entry is live, and the driver locks it.
        let data = unsafe { device.get_pipeline_cache_data(self.raw) }.unwrap_or_default();
        if data.len() > self.stored_bytes.fetch_max(data.len(), Ordering::Relaxed) {
            entry.store(&data);
        }
    }
}
