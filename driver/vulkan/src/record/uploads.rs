//! Texture uploads, gathered so that many small ones cost one command and one barrier.

use super::Recorder;
use ash::vk;
use mgpipe_backend::Result;

/// Each new region is compared with all the others, so their number is bounded.
const REGIONS: usize = 256;

/// Copies from one buffer to one level, which do not overlap and so need no order.
#[derive(Default)]
pub(super) struct Uploads {
    source: vk::Buffer,
    target: vk::Image,
    layout: vk::ImageLayout,
    regions: Vec<vk::BufferImageCopy>,
}

fn overlap(one: &vk::BufferImageCopy, other: &vk::BufferImageCopy) -> bool {
    let spans = |region: &vk::BufferImageCopy| {
        let (offset, extent, layers) = (region.image_offset, region.image_extent, region.image_subresource);
        [
            (offset.x as u32, extent.width),
            (offset.y as u32, extent.height),
            (offset.z as u32 + layers.base_array_layer, extent.depth * layers.layer_count),
        ]
    };
    spans(one).into_iter().zip(spans(other)).all(|((a, a_length), (b, b_length))| a < b + b_length && b < a + a_length)
}

impl Uploads {
    /// Records the copies, if there are any, and says whether there were.
    ///
    /// # Safety
    /// `commands` must be recording, outside a render pass.
    pub unsafe fn record(&mut self, device: &ash::Device, commands: vk::CommandBuffer) -> bool {
        if self.regions.is_empty() {
            return false;
        }
        // SAFETY: the server has checked the regions, and the level is in this layout.
        unsafe { device.cmd_copy_buffer_to_image(commands, self.source, self.target, self.layout, &self.regions) };
        self.regions.clear();
        true
    }
}

impl Recorder {
    /// Adds a copy to those gathered, if nothing has come between them. Says whether it did.
    pub fn join_upload(&mut self, source: vk::Buffer, target: vk::Image, region: vk::BufferImageCopy) -> bool {
        let uploads = &mut self.uploads;
        let level = |region: &vk::BufferImageCopy| region.image_subresource.mip_level;
        // Any other use of the level would have left a barrier, or recorded the copies.
        let joins = self.barriers.is_empty()
            && (uploads.source, uploads.target) == (source, target)
            && uploads.regions.first().is_some_and(|first| level(first) == level(&region))
            && uploads.regions.len() < REGIONS
            && !uploads.regions.iter().any(|earlier| overlap(earlier, &region));
        uploads.regions.extend(joins.then_some(region));
        joins
    }

    /// Starts gathering copies to a level that is ready for them.
    pub fn start_upload(
        &mut self,
        source: vk::Buffer,
        target: vk::Image,
        layout: vk::ImageLayout,
        region: vk::BufferImageCopy,
    ) -> Result {
        self.outside()?;
        (self.uploads.source, self.uploads.target, self.uploads.layout) = (source, target, layout);
        self.uploads.regions.push(region);
        Ok(())
    }
}
