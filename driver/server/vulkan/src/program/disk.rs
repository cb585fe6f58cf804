//! Each program's pipeline cache, kept on disk between runs.

use crate::{
    device::Device,
    error::Checked,
    tally::{Count, Tally},
};
use ash::vk;
use mgpipe_backend::Result;
use mgpipe_cache::{Cache, Entry};

#[derive(Default)]
pub(super) struct DiskCache {
    /// Null where nothing is kept.
    pub raw: vk::PipelineCache,
    entry: Option<Entry>,
    stored_bytes: usize,
}

impl DiskCache {
    pub fn open(device: &Device, cache: &Cache, digest: &[u8], tally: &mut Tally) -> Result<Self> {
        let properties = &device.properties;
        let driver = [properties.vendor_id, properties.device_id, properties.driver_version].map(u32::to_le_bytes);
        let entry = cache.entry(&[b"vulkan pipelines", driver.as_flattened(), &properties.pipeline_cache_uuid, digest]);
        let stored = entry.load().inspect(|_| tally.add(Count::CacheLoads)).unwrap_or_default();
        let info = vk::PipelineCacheCreateInfo::default().initial_data(&stored);
        // SAFETY: the checksum and the key show that this same driver wrote the data.
        let raw = unsafe { device.create_pipeline_cache(&info, None) }.checked()?;
        Ok(Self { raw, entry: Some(entry), stored_bytes: stored.len() })
    }

    /// Writes the cache out, if it has grown.
    pub fn save(&mut self, device: &Device) {
        let Some(entry) = &self.entry else { return };
        // SAFETY: a cache that has an entry is live.
        let data = unsafe { device.get_pipeline_cache_data(self.raw) }.unwrap_or_default();
        if data.len() > self.stored_bytes {
            entry.store(&data);
            self.stored_bytes = data.len();
        }
    }
}
