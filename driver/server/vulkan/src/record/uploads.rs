//! Texture uploads, gathered so that many small ones cost one command and one barrier.

use super::{Recorder, Storage, Usage, hazard::Dependency};
use ash::vk;
use mgpipe_backend::Result;
use mgpipe_core::Bulk;

/// Each new region is compared with all the others, so their number is bounded.
const REGIONS: usize = 256;
/// The most staging memory that is set aside for a row of uploads.
const STRIP_BYTES: u32 = 32 << 10;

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

/// Texels on their way to a box of one level.
pub(crate) struct Upload<'a> {
    pub target: vk::Image,
    /// Its buffer offset and row length are not yet set.
    pub region: vk::BufferImageCopy,
    pub bytes: Bulk<'a>,
    /// The size of a texel, or 0 if they come in blocks.
    pub texel_bytes: u32,
    pub level_width: u32,
}

impl Upload<'_> {
    /// Whether it lies just to the right of `last`, with the same rows of one layer.
    fn continues(&self, last: &vk::BufferImageCopy) -> bool {
        let rows = |region: &vk::BufferImageCopy| {
            let (offset, extent, layers) = (region.image_offset, region.image_extent, region.image_subresource);
            (
                offset.y,
                extent.height,
                offset.z,
                layers.base_array_layer,
                layers.aspect_mask,
                extent.depth * layers.layer_count,
            )
        };
        self.texel_bytes != 0
            && self.region.image_offset.x == last.image_offset.x + last.image_extent.width as i32
            && rows(&self.region) == rows(last)
            && rows(last).5 == 1
    }

    /// Copies the texels to `offset`, with rows `pitch` texels apart.
    fn write_rows(&self, staging: &mut Storage, offset: u32, pitch: u32) {
        let row_bytes = (self.region.image_extent.width * self.texel_bytes) as usize;
        let rows = (0..).map_while(|row| self.bytes.get(row * row_bytes..(row + 1) * row_bytes));
        (0..).zip(rows).for_each(|(row, bytes)| staging.write(offset + row * pitch * self.texel_bytes, bytes));
    }
}

impl Recorder {
    /// Whether `upload` can join the copies gathered, and so needs no barrier.
    pub fn can_gather(&self, upload: &Upload<'_>) -> bool {
        let Uploads { target, regions, .. } = &self.uploads;
        let level = |region: &vk::BufferImageCopy| region.image_subresource.mip_level;
        // Any other use of the level would have left a barrier, or recorded the copies.
        self.barriers.is_empty()
            && *target == upload.target
            && regions.first().is_some_and(|first| level(first) == level(&upload.region))
            && regions.len() < REGIONS
            && !regions.iter().any(|earlier| overlap(earlier, &upload.region))
    }

    /// Starts gathering copies to a level that is ready for them.
    pub fn start_gathering(&mut self, target: vk::Image, layout: vk::ImageLayout) -> Result {
        self.outside()?;
        (self.uploads.target, self.uploads.layout) = (target, layout);
        Ok(())
    }

    /// Stages an upload, and adds it to those gathered.
    pub fn gather(&mut self, upload: &Upload<'_>) -> Result {
        let vk::Extent3D { width, height, .. } = upload.region.image_extent;
        let last = self.uploads.regions.last_mut().filter(|last| upload.continues(last));
        let is_in_a_row = last.is_some();
        if let Some(last) = last.filter(|last| last.image_extent.width + width <= last.buffer_row_length)
            && let Some(staging) = self.queue.staging().filter(|staging| staging.raw == self.uploads.source)
        {
            let offset = last.buffer_offset as u32 + last.image_extent.width * upload.texel_bytes;
            upload.write_rows(staging, offset, last.buffer_row_length);
            last.image_extent.width += width;
            return Ok(());
        }
        // An upload that continues a row is likely to be continued, so room is left beside it.
        let room = if is_in_a_row { STRIP_BYTES / (height * upload.texel_bytes) } else { 0 };
        let pitch =
            Some(room.min(upload.level_width - upload.region.image_offset.x as u32)).filter(|&pitch| pitch > width);
        let size = pitch.map_or(upload.bytes.len() as u32, |pitch| pitch * height * upload.texel_bytes);
        // Every texel's size divides 16.
        let (staging, offset) = self.queue.stage(size, 16)?;
        match pitch {
            Some(pitch) => upload.write_rows(staging, offset, pitch),
            None => staging.write(offset, upload.bytes),
        }
        let source = staging.raw;
        if source != self.uploads.source && !self.uploads.regions.is_empty() {
            // One command reads one buffer. Those that follow are no longer compared with these, so they wait.
            self.barriers.add(Dependency { before: Usage::TARGET, after: Usage::TARGET });
            self.outside()?;
        }
        self.uploads.source = source;
        self.uploads.regions.push(upload.region.buffer_offset(offset.into()).buffer_row_length(pitch.unwrap_or(0)));
        Ok(())
    }
}
