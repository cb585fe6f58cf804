//! A framebuffer, and whether it is complete. That is worked out from its images whenever it is asked.

use mgpipe_core::capabilities::FormatUsage;
use mgpipe_core::limits::COLOR_ATTACHMENTS;
use mgpipe_core::resource::Aspects;

use super::attachment::{Attached, Attachment, WindowBuffer};
use crate::state::pixel::format::max_samples;
use crate::state::prelude::*;
use crate::state::window::{Side, Window};

/// The attachment points after those of colour.
pub const DEPTH: usize = COLOR_ATTACHMENTS;
pub const STENCIL: usize = DEPTH + 1;
/// The colour points of a default framebuffer.
pub const BACK: usize = 0;
pub const FRONT: usize = 1;

pub struct Framebuffer {
    pub is_default: bool,
    /// By point.
    pub attachments: [Option<Attachment>; STENCIL + 1],
    /// As the program named them.
    pub draw_buffers: [u32; COLOR_ATTACHMENTS],
    pub read_buffer: u32,
    /// The point that each fragment output goes to.
    pub outputs: [Option<usize>; COLOR_ATTACHMENTS],
    /// The point that colour is read from.
    pub input: Option<usize>,
    /// The width, height, layers, samples and fixed sample locations that it has if nothing is attached.
    pub when_empty: [u32; 5],
    /// Whether a default framebuffer has had a window, and with it its first draw and read buffers.
    has_had_window: bool,
}

impl Default for Framebuffer {
    fn default() -> Self {
        let mut framebuffer = Self { is_default: false, ..Self::of_windows() };
        framebuffer.choose_first(gl::COLOR_ATTACHMENT0, 0);
        framebuffer
    }
}

/// What all of a complete framebuffer's images have.
#[derive(Clone, Copy)]
pub struct Extent {
    pub size: [u32; 2],
    /// 0 unless it is layered.
    pub layers: u16,
    /// 0 unless it is multisampled.
    pub samples: u8,
}

/// A status other than complete, and the reason for it.
struct Incomplete(u32, &'static str);

fn unless(condition: bool, status: u32, why: &'static str) -> std::result::Result<(), Incomplete> {
    if condition { Ok(()) } else { Err(Incomplete(status, why)) }
}

pub fn aspect_at(point: usize) -> Aspects {
    match point {
        DEPTH => Aspects::DEPTH,
        STENCIL => Aspects::STENCIL,
        _ => Aspects::COLOR,
    }
}

impl Framebuffer {
    /// A default framebuffer that has no window yet.
    pub fn of_windows() -> Self {
        Self {
            is_default: true,
            attachments: Default::default(),
            draw_buffers: [gl::NONE; COLOR_ATTACHMENTS],
            read_buffer: gl::NONE,
            outputs: [None; COLOR_ATTACHMENTS],
            input: None,
            when_empty: [0; 5],
            has_had_window: false,
        }
    }

    fn choose_first(&mut self, name: u32, point: usize) {
        (self.draw_buffers[0], self.outputs[0]) = (name, Some(point));
        (self.read_buffer, self.input) = (name, Some(point));
    }

    /// Makes a default framebuffer that of `window`, or of none.
    pub fn show_in(&mut self, window: Option<&Object<Window>>, api: Api) {
        self.attachments = Default::default();
        let Some(window) = window else { return };
        let visual = window.borrow().visual;
        let buffers = [
            (BACK, WindowBuffer::Color(Side::Back), true),
            (FRONT, WindowBuffer::Color(Side::Front), true),
            (DEPTH, WindowBuffer::DepthStencil, visual.depth_bits > 0),
            (STENCIL, WindowBuffer::DepthStencil, visual.stencil_bits > 0),
        ];
        for (point, buffer, exists) in buffers {
            self.attachments[point] = exists.then(|| Attachment::Window(window.clone(), buffer));
        }
        if !std::mem::replace(&mut self.has_had_window, true) {
            let (name, point) =
                if visual.double_buffered || api == Api::Es { (gl::BACK, BACK) } else { (gl::FRONT, FRONT) };
            self.choose_first(name, point);
        }
    }

    /// What is at a point, if that has texels.
    pub fn attached(&self, point: usize) -> Option<Attached> {
        self.attachments[point].as_ref()?.describe()
    }

    pub fn status(&self, state: &GlState) -> u32 {
        self.check(state).map_or_else(|Incomplete(status, _)| status, |_| gl::FRAMEBUFFER_COMPLETE)
    }

    /// Fails if it is incomplete.
    pub fn extent(&self, state: &GlState) -> Result<Extent> {
        self.check(state).map_err(|Incomplete(_, why)| InvalidFramebufferOperation(why))
    }

    fn check(&self, state: &GlState) -> std::result::Result<Extent, Incomplete> {
        let mut common: Option<Attached> = None;
        let mut is_supported = true;
        for (point, attachment) in self.attachments.iter().enumerate() {
            let Some(attachment) = attachment else { continue };
            let is_drawable = |attached: &Attached| {
                let is_allowed = self.is_default
                    || (state.has(attached.format.attachments) && (state.has(DESKTOP) || attachment.suits_es()));
                is_allowed && attached.format.base.aspects().contains(aspect_at(point))
            };
            let why =
                "an attached image is missing, or its texture is incomplete, or its format cannot be drawn to there";
            let attached = attachment
                .describe()
                .filter(is_drawable)
                .ok_or(Incomplete(gl::FRAMEBUFFER_INCOMPLETE_ATTACHMENT, why))?;
            is_supported &= state.capabilities.supports(attached.stored, FormatUsage::ATTACHMENT);
            let common = common.get_or_insert(attached);
            let sampling = |attached: &Attached| (attached.extent.samples, attached.fixed_sample_locations);
            unless(
                sampling(common) == sampling(&attached),
                gl::FRAMEBUFFER_INCOMPLETE_MULTISAMPLE,
                "the attached images differ in their samples",
            )?;
            let (target, layered) = (common.layered_target, attached.layered_target);
            let is_alike = target.is_some() == layered.is_some() && (point >= DEPTH || target == layered);
            unless(is_alike, gl::FRAMEBUFFER_INCOMPLETE_LAYER_TARGETS, "the attached images are not layered alike")?;
            let extent = &mut common.extent;
            extent.size = [0, 1].map(|axis| extent.size[axis].min(attached.extent.size[axis]));
            extent.layers = extent.layers.min(attached.extent.layers);
        }
        if let (None, [width @ (1..), height @ (1..), layers, samples, _]) = (common, self.when_empty) {
            let samples = if samples == 0 { 0 } else { max_samples(&state.capabilities) };
            return Ok(Extent { size: [width, height], layers: layers as u16, samples });
        }
        let missing = match self.is_default {
            true => Incomplete(gl::FRAMEBUFFER_UNDEFINED, "the context has no surface"),
            false => Incomplete(gl::FRAMEBUFFER_INCOMPLETE_MISSING_ATTACHMENT, "the framebuffer has no image"),
        };
        let extent = common.ok_or(missing)?.extent;
        unless(is_supported, gl::FRAMEBUFFER_UNSUPPORTED, "the device cannot draw to an attached image's format")?;
        let are_one = self.attachments[DEPTH]
            .as_ref()
            .zip(self.attachments[STENCIL].as_ref())
            .is_none_or(|(depth, stencil)| depth == stencil);
        unless(are_one, gl::FRAMEBUFFER_UNSUPPORTED, "depth and stencil are in different images")?;
        Ok(extent)
    }
}
