//! What shaders must do for the sampling that the device cannot.

use mgpipe_core::state::TextureBinding;
use mgpipe_glsl::Emulation;

/// What the shader needs for one slot.
#[derive(Clone, Copy)]
pub struct Emulated {
    pub how: Emulation,
    pub constants: Constants,
    pub border_texels: Option<TextureBinding>,
}

/// A slot's elements of `gl_SamplerLevels` and `gl_SamplerBorder`, which [`mgpipe_glsl::Filtering`] describes.
#[derive(Clone, Copy, Default)]
pub struct Constants {
    pub levels: [f32; 4],
    pub border: [u32; 4],
}

/// What the shader needs for all of a program's slots.
#[derive(Default)]
pub struct Emulations {
    /// These choose the program's variant.
    pub slots: Vec<(u8, Emulation)>,
    /// For each of `slots`.
    constants: Vec<Constants>,
    /// These follow the program's own bindings.
    pub border_texels: Vec<TextureBinding>,
}

impl Emulations {
    pub fn clear(&mut self) {
        self.slots.clear();
        self.constants.clear();
        self.border_texels.clear();
    }

    /// Adds one of the program's `count` slots.
    #[cold]
    pub fn push(&mut self, slot: usize, count: usize, mut emulated: Emulated) {
        if let (Emulation::Filtering(filtering), Some(binding)) = (&mut emulated.how, emulated.border_texels) {
            filtering.border_texels = Some((count + self.border_texels.len()) as u8);
            self.border_texels.push(binding);
        }
        self.slots.push((slot as u8, emulated.how));
        self.constants.push(emulated.constants);
    }

    pub fn constants(&self, slot: usize) -> Constants {
        let index = self.slots.iter().position(|entry| usize::from(entry.0) == slot);
        index.map(|index| self.constants[index]).unwrap_or_default()
    }
}
