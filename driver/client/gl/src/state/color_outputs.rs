//! Which operations on a draw's colours the fragment shader does in place of the device.

use mgpipe_core::state::{BlendEquation, BlendFactor, ColorMask, RenderState, Switches};
use mgpipe_glsl::{ColorOperation, ColorOutputs};

/// What does a draw's logical operation.
#[derive(Clone, Copy, PartialEq)]
pub enum Logic {
    /// Also where there is none.
    Device,
    Shader,
    /// `GL_NOOP`.
    WriteMask,
    /// `GL_INVERT`: the shader gives ones, which the blender multiplies by one minus the target.
    Blender,
}

/// Exists only while the shader has a share.
#[derive(Clone, Copy, PartialEq)]
pub struct Plan {
    pub shader: ColorOutputs,
    pub logic: Logic,
}

impl Plan {
    /// Takes out of a render state what the shader does.
    #[cold]
    pub fn adjust(&self, state: &mut RenderState) {
        if self.shader.alpha_to_coverage {
            state.switches -= Switches::ALPHA_TO_COVERAGE;
        }
        if self.shader.alpha_to_one {
            state.switches -= Switches::ALPHA_TO_ONE;
        }
        if self.logic != Logic::Device {
            state.switches -= Switches::LOGIC_OPERATION;
            state.logic_operation = Default::default();
        }
        if self.shader.repeats_first {
            state.blend[1] = state.blend[0];
        }
        let mut operations = self.shader.buffers.iter().flatten();
        let blends = operations.any(|(_, operation)| matches!(operation, ColorOperation::Blend(_)));
        let inversion = BlendEquation { source: BlendFactor::OneMinusTargetColor, ..Default::default() };
        for blend in &mut state.blend {
            match self.logic {
                Logic::WriteMask => blend.write_mask = ColorMask::empty(),
                Logic::Blender => (blend.enabled, blend.color, blend.alpha) = (true, inversion, inversion),
                _ if blends => (blend.enabled, blend.color, blend.alpha) = Default::default(),
                _ => {}
            }
        }
    }
}
