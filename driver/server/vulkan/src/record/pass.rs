//! The open render pass. It begins at its first draw, so that clears before that become load operations.

use super::{QuerySlot, Recorder};
use crate::{device::Device, error::Checked, tally::Count, translate};
use ash::vk;
use foldhash::HashMap;
use mgpipe_backend::{ACTIVE_QUERIES, Framebuffer, Result};
use mgpipe_core::{
    Format, Handle, kind,
    limits::{COLOR_ATTACHMENTS, FEEDBACK_BUFFERS},
    resource::Aspects,
};
use std::{collections::hash_map::Entry, sync::Arc};

/// Lists of attachments hold the colours, then depth and stencil. Lists of load operations part those two.
pub(crate) const DEPTH: usize = COLOR_ATTACHMENTS;
pub(crate) const STENCIL: usize = DEPTH + 1;

pub(super) type RenderPasses = HashMap<PassShape, Arc<RenderPass>>;

/// A Vulkan render pass, which a worker that compiles against it may keep for longer than the recorder does.
pub(crate) struct RenderPass {
    pub raw: vk::RenderPass,
    device: Arc<Device>,
}

impl Drop for RenderPass {
    fn drop(&mut self) {
        // SAFETY: the recorder keeps its share until the device is idle.
        unsafe { self.device.destroy_render_pass(self.raw, None) }
    }
}

/// What becomes of an attachment's contents as a pass begins.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) enum Load {
    #[default]
    Keep,
    Clear,
    Discard,
}

/// All that makes one Vulkan render pass differ from another. Pipelines depend only on formats and samples.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct PassShape {
    pub formats: [Option<Format>; DEPTH + 1],
    pub samples: u8,
    pub loads: [Load; STENCIL + 1],
    /// The attachments that shaders may store to, and so are in the general layout.
    pub is_general: [bool; DEPTH + 1],
}

impl PassShape {
    /// The colour attachments, up to the last that is present.
    pub fn colors(&self) -> &[Option<Format>] {
        &self.formats[..self.formats[..DEPTH].iter().rposition(Option::is_some).map_or(0, |last| last + 1)]
    }
}

/// A Vulkan framebuffer, and a render pass that stands for all those that it can be used with.
#[derive(Clone, Copy)]
pub(crate) struct Attachments {
    pub framebuffer: vk::Framebuffer,
    pub compatible: vk::RenderPass,
}

/// A query that is counting in the pass.
#[derive(Clone, Copy)]
pub(crate) struct Counting {
    pub query: Handle<kind::Query>,
    pub slot: QuerySlot,
    /// `None` for a count of samples, and for statistics.
    pub stream: Option<u32>,
}

/// Transform feedback that is active in the pass, and where its positions are saved.
#[derive(Clone, Copy)]
pub(crate) struct Capture {
    pub feedback: Handle<kind::Feedback>,
    pub counters: [vk::Buffer; FEEDBACK_BUFFERS],
}

impl Capture {
    pub const COUNTER_OFFSETS: [u64; FEEDBACK_BUFFERS] = [0, 4, 8, 12];
}

pub(crate) struct Pass {
    pub framebuffer: Framebuffer,
    pub attachments: Attachments,
    pub shape: PassShape,
    pub clear_values: [vk::ClearValue; DEPTH + 1],
    pub has_begun: bool,
    /// The aspects of the attachments that shaders sample from copies, and those that draws may have written.
    pub copied: Aspects,
    pub written: Aspects,
    pub counting: [Option<Counting>; ACTIVE_QUERIES],
    pub capture: Option<Capture>,
    pub commands: vk::CommandBuffer,
}

impl Pass {
    /// Stops the query in place `index`, if one is counting.
    pub fn stop_counting(&mut self, device: &Device, index: usize) {
        let Some(Counting { slot, stream, .. }) = self.counting[index].take() else { return };
        // SAFETY: the query was begun in this pass, in the same way.
        unsafe {
            match stream {
                Some(stream) => {
                    (device.feedback.cmd_end_query_indexed_ext)(self.commands, slot.pool, slot.index, stream)
                }
                None => device.cmd_end_query(self.commands, slot.pool, slot.index),
            }
        }
    }

    /// Stops transform feedback, if it is active.
    pub fn stop_capture(&mut self, device: &Device) {
        let Some(Capture { counters, .. }) = self.capture.take() else { return };
        let count = counters.iter().rposition(|&counter| counter != vk::Buffer::null()).map_or(0, |last| last + 1);
        let offsets = Capture::COUNTER_OFFSETS.as_ptr();
        // SAFETY: feedback is active in this pass, and both arrays are long enough.
        unsafe {
            (device.feedback.cmd_end_transform_feedback_ext)(self.commands, 0, count as u32, counters.as_ptr(), offsets)
        };
    }
}

impl Recorder {
    /// Opens a pass whose attachments are ready. None may be open.
    pub fn open_pass(
        &mut self,
        framebuffer: &Framebuffer,
        attachments: Attachments,
        shape: PassShape,
    ) -> Result<&mut Pass> {
        Ok(self.pass.insert(Pass {
            framebuffer: *framebuffer,
            attachments,
            shape,
            clear_values: Default::default(),
            has_begun: false,
            copied: Aspects::empty(),
            written: Aspects::COLOR,
            counting: [None; ACTIVE_QUERIES],
            capture: None,
            commands: self.queue.current.begin_commands(&self.device)?,
        }))
    }

    /// Begins the open pass unless it has begun, and gives its command buffer.
    #[inline]
    pub fn begin_pass(&mut self) -> Result<vk::CommandBuffer> {
        let pass = self.pass.as_mut().expect("a pass is open");
        if !pass.has_begun {
            let render_pass = render_pass(&mut self.render_passes, &self.device, &pass.shape)?.raw;
            record_begin(&self.device, pass, render_pass);
            self.tally.add(Count::Passes);
        }
        Ok(pass.commands)
    }

    /// Ends the open pass, if there is one.
    pub fn end_pass(&mut self) -> Result {
        let Some(pass) = &self.pass else { return Ok(()) };
        if pass.shape.loads.contains(&Load::Clear) {
            self.begin_pass()?;
        }
        self.end_outside()?;
        if let Some(mut pass) = self.pass.take() {
            pass.stop_capture(&self.device);
            (0..ACTIVE_QUERIES).for_each(|index| pass.stop_counting(&self.device, index));
            if pass.has_begun {
                // SAFETY: the pass has begun, and nothing is active in it.
                unsafe { self.device.cmd_end_render_pass(pass.commands) };
            }
            self.outside = Some(pass.commands);
        }
        self.pass_number += 1;
        Ok(())
    }

    /// The render pass that stands for all with the formats and samples of `shape`.
    pub fn compatible_pass(&mut self, &PassShape { formats, samples, .. }: &PassShape) -> Result<&Arc<RenderPass>> {
        render_pass(&mut self.render_passes, &self.device, &PassShape { formats, samples, ..PassShape::default() })
    }
}

fn record_begin(device: &Device, pass: &mut Pass, render_pass: vk::RenderPass) {
    let mut values = pass.clear_values;
    let mut count = 0;
    for index in (0..=DEPTH).filter(|&index| pass.shape.formats[index].is_some()) {
        values[count] = values[index];
        count += 1;
    }
    let [width, height] = pass.framebuffer.size;
    let info = vk::RenderPassBeginInfo::default()
        .render_pass(render_pass)
        .framebuffer(pass.attachments.framebuffer)
        .render_area(vk::Extent2D { width, height }.into())
        .clear_values(&values[..if pass.shape.loads.contains(&Load::Clear) { count } else { 0 }]);
    // SAFETY: barriers ahead of the pass put its attachments in their layouts.
    unsafe { device.cmd_begin_render_pass(pass.commands, &info, vk::SubpassContents::INLINE) };
    pass.has_begun = true;
}

fn render_pass<'a>(
    cache: &'a mut RenderPasses,
    device: &Arc<Device>,
    shape: &PassShape,
) -> Result<&'a Arc<RenderPass>> {
    Ok(match cache.entry(*shape) {
        Entry::Occupied(known) => known.into_mut(),
        Entry::Vacant(place) => {
            place.insert(Arc::new(RenderPass { raw: create(device, shape)?, device: device.clone() }))
        }
    })
}

fn create(device: &Device, shape: &PassShape) -> Result<vk::RenderPass> {
    let operation = |index: usize| match shape.loads[index] {
        Load::Keep => vk::AttachmentLoadOp::LOAD,
        Load::Clear => vk::AttachmentLoadOp::CLEAR,
        Load::Discard => vk::AttachmentLoadOp::DONT_CARE,
    };
    let mut descriptions = Vec::new();
    let references: [_; DEPTH + 1] = std::array::from_fn(|index| {
        let layout = match index {
            _ if shape.is_general[index] => vk::ImageLayout::GENERAL,
            DEPTH => vk::ImageLayout::DEPTH_STENCIL_ATTACHMENT_OPTIMAL,
            _ => vk::ImageLayout::COLOR_ATTACHMENT_OPTIMAL,
        };
        let attachment = shape.formats[index].map_or(vk::ATTACHMENT_UNUSED, |format| {
            descriptions.push(vk::AttachmentDescription {
                format: translate::format(format),
                samples: translate::samples(shape.samples),
                load_op: operation(index),
                stencil_load_op: operation(if index == DEPTH { STENCIL } else { index }),
                initial_layout: layout,
                final_layout: layout,
                ..Default::default()
            });
            descriptions.len() as u32 - 1
        });
        vk::AttachmentReference { attachment, layout }
    });
    let mut subpass = [vk::SubpassDescription::default().color_attachments(&references[..shape.colors().len()])];
    if shape.formats[DEPTH].is_some() {
        subpass[0] = subpass[0].depth_stencil_attachment(&references[DEPTH]);
    }
    let info = vk::RenderPassCreateInfo::default().attachments(&descriptions).subpasses(&subpass);
    // SAFETY: the server allows only formats and sample counts that can be attached.
    unsafe { device.create_render_pass(&info, None) }.checked()
}
