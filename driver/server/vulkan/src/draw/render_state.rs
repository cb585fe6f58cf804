//! Render states: the part that pipelines are built from, and the part that commands set.

use crate::{Vulkan, device::Device, translate};
use ash::vk;
use foldhash::HashMap;
use mgpipe_backend::{Dirty, State};
use mgpipe_core::{
    calls::CreateRenderState,
    resource::Aspects,
    state::{self, Dynamic, StencilOperation, Switches},
};

/// Forgetting the names costs only a few needless pipelines, and bounds the table.
const REMEMBERED_NAMES: usize = 1 << 14;

const DYNAMIC_SWITCHES: Switches = Switches::DEPTH_TEST
    .union(Switches::DEPTH_WRITE)
    .union(Switches::STENCIL_TEST)
    .union(Switches::DEPTH_BIAS)
    .union(Switches::FRONT_CLOCKWISE)
    .union(Switches::RASTERIZER_DISCARD);

const FACES: [vk::StencilFaceFlags; 2] = [vk::StencilFaceFlags::FRONT, vk::StencilFaceFlags::BACK];

pub(crate) struct RenderState {
    pub whole: state::RenderState,
    /// The state with all that is dynamic at its default.
    pub fixed: state::RenderState,
    /// States whose fixed parts are equal have one name, and so share pipelines.
    pub name: u64,
    /// The same, leaving out blending too.
    pub shading_name: u64,
    /// Which of depth and stencil a draw may change.
    pub written: Aspects,
}

/// Gives equal states one number, which no other state ever has.
#[derive(Default)]
pub(crate) struct Names {
    known: HashMap<state::RenderState, u64>,
    latest: u64,
}

impl Names {
    pub fn of(&mut self, state: state::RenderState) -> u64 {
        if self.known.len() >= REMEMBERED_NAMES {
            self.known.clear();
        }
        self.latest += 1;
        *self.known.entry(state).or_insert(self.latest)
    }
}

impl Vulkan {
    pub(crate) fn add_render_state(&mut self, &CreateRenderState { render_state, state: whole }: &CreateRenderState) {
        let blank = state::RenderState::default();
        let mut fixed = whole;
        fixed.switches -= Switches::DITHER;
        for face in &mut fixed.stencil {
            (face.compare_mask, face.write_mask) = (0, 0);
        }
        if self.device.has.dynamic_state {
            fixed.switches -= DYNAMIC_SWITCHES;
            (fixed.cull, fixed.depth_compare, fixed.stencil) = (blank.cull, blank.depth_compare, blank.stencil);
        }
        let shading = state::RenderState {
            switches: fixed.switches - Switches::LOGIC_OPERATION,
            logic_operation: blank.logic_operation,
            blend: blank.blend,
            ..fixed
        };
        let (name, shading_name) = (self.state_names.of(fixed), self.state_names.of(shading));
        let writes = |face: &state::StencilFace| {
            face.write_mask != 0 && [face.fail, face.depth_fail, face.pass] != [StencilOperation::Keep; 3]
        };
        let mut written = Aspects::empty();
        written.set(Aspects::DEPTH, whole.switches.contains(Switches::DEPTH_TEST | Switches::DEPTH_WRITE));
        written
            .set(Aspects::STENCIL, whole.switches.contains(Switches::STENCIL_TEST) && whole.stencil.iter().any(writes));
        self.render_states.insert(render_state, RenderState { whole, fixed, name, shading_name, written });
    }
}

/// Sets the dynamic part of `new` where it differs from `old`.
///
/// # Safety
/// `commands` must be recording.
pub(super) unsafe fn set_render_state(
    device: &Device,
    commands: vk::CommandBuffer,
    old: Option<&state::RenderState>,
    new: &state::RenderState,
) {
    let flipped = old.map_or(Switches::all(), |old| old.switches ^ new.switches);
    let changed = |switch| flipped.contains(switch).then(|| new.switches.contains(switch));
    let (first, second) = (&device.dynamic_state, &device.dynamic_state2);
    // SAFETY: the caller vouches for the command buffer, and the extensions are used only where they are enabled.
    unsafe {
        if old.is_none_or(|old| old.stencil != new.stencil) {
            for (side, face) in FACES.into_iter().zip(new.stencil) {
                device.cmd_set_stencil_compare_mask(commands, side, face.compare_mask.into());
                device.cmd_set_stencil_write_mask(commands, side, face.write_mask.into());
                if device.has.dynamic_state {
                    let [fail, pass, depth_fail] =
                        [face.fail, face.pass, face.depth_fail].map(translate::stencil_operation);
                    first.cmd_set_stencil_op(commands, side, fail, pass, depth_fail, translate::compare(face.compare));
                }
            }
        }
        if !device.has.dynamic_state {
            return;
        }
        if old.is_none_or(|old| old.cull != new.cull) {
            first.cmd_set_cull_mode(commands, translate::cull(new.cull));
        }
        if old.is_none_or(|old| old.depth_compare != new.depth_compare) {
            first.cmd_set_depth_compare_op(commands, translate::compare(new.depth_compare));
        }
        if flipped.contains(Switches::FRONT_CLOCKWISE) {
            first.cmd_set_front_face(commands, translate::front_face(new.switches));
        }
        if let Some(on) = changed(Switches::DEPTH_TEST) {
            first.cmd_set_depth_test_enable(commands, on);
        }
        if let Some(on) = changed(Switches::DEPTH_WRITE) {
            first.cmd_set_depth_write_enable(commands, on);
        }
        if let Some(on) = changed(Switches::STENCIL_TEST) {
            first.cmd_set_stencil_test_enable(commands, on);
        }
        if let Some(on) = changed(Switches::DEPTH_BIAS) {
            second.cmd_set_depth_bias_enable(commands, on);
        }
        if let Some(on) = changed(Switches::RASTERIZER_DISCARD) {
            second.cmd_set_rasterizer_discard_enable(commands, on);
        }
    }
}

/// # Safety
/// `commands` must be recording.
pub(super) unsafe fn set_dynamic(device: &Device, commands: vk::CommandBuffer, dynamic: &Dynamic) {
    let ([units, slope, clamp], [thinnest, widest]) = (dynamic.depth_bias, device.line_widths());
    let clamp = if device.has.core.depth_bias_clamp == vk::TRUE { clamp } else { 0.0 };
    // SAFETY: the caller vouches for the command buffer, and the values are within the device's features.
    unsafe {
        device.cmd_set_blend_constants(commands, &dynamic.blend_color);
        device.cmd_set_depth_bias(commands, units, clamp, slope);
        device.cmd_set_line_width(commands, dynamic.line_width.max(thinnest).min(widest));
        for (side, reference) in FACES.into_iter().zip(dynamic.stencil_reference) {
            device.cmd_set_stencil_reference(commands, side, reference.into());
        }
    }
}

/// Sets the first `count` viewports and scissors, where they are `dirty`. `known` is the first scissor, if it is set.
///
/// # Safety
/// `commands` must be recording.
pub(super) unsafe fn set_viewports(
    device: &Device,
    commands: vk::CommandBuffer,
    state: &State,
    count: usize,
    dirty: Dirty,
    known: &mut Option<vk::Rect2D>,
) {
    let [lowest, highest] = device.limits().viewport_bounds_range;
    for index in 0..count {
        let state::Viewport { x, y, width, height, near, far } = state.viewports[index];
        // Vulkan has no empty viewport, so an empty scissor stands in for it.
        let is_empty = !(width > 0.0 && height > 0.0);
        let [width, height] = if is_empty { [1.0; 2] } else { [width, height] };
        let [x, y] = [(x, width), (y, height)].map(|(start, length)| start.max(lowest).min(highest - length));
        let viewport = vk::Viewport { x, y, width, height, min_depth: near, max_depth: far };
        let scissor = translate::rectangle(state.scissors[index].clipped(state.framebuffer.size));
        let scissor = if is_empty { vk::Rect2D::default() } else { scissor };
        // SAFETY: the caller vouches for the command buffer, and the server has bounded the sizes and depths.
        unsafe {
            if dirty.contains(Dirty::VIEWPORTS) {
                device.cmd_set_viewport(commands, index as u32, &[viewport]);
            }
            if index > 0 || known.replace(scissor) != Some(scissor) {
                device.cmd_set_scissor(commands, index as u32, &[scissor]);
            }
        }
    }
}
