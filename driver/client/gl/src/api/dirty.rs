//! Dirty bits. A setter sets them, and a verb runs the emitter of each that is set.

bitflags::bitflags! {
    /// The parts of a context that may differ from what the server has, in the order in which they are sent.
    #[derive(Clone, Copy, PartialEq, Eq, Debug)]
    pub struct Dirty: u32 {
        /// The draw framebuffer's binding, attachments or draw buffers, or the storage of an attached image.
        const FRAMEBUFFER = 1 << 0;
        /// Blending, logical operations and the uses of alpha, of which the fragment shader may have to do a part.
        const COLOR_OUTPUTS = 1 << 1;
        /// The program in use, or state that chooses its variant.
        const PROGRAM = 1 << 2;
        /// Only which program is in use. That is cheaper to follow than [`Self::PROGRAM`], which includes it.
        const PROGRAM_SWITCH = 1 << 3;
        /// Sampler uniforms, the bindings of texture units, or a texture or sampler that may be bound.
        /// These may choose another variant, which has its own constants.
        const TEXTURES = 1 << 4;
        /// GL state that shaders see: the depth range, the point size, matrices, lights and so on.
        const BUILT_INS = 1 << 5;
        /// The values of uniforms.
        const CONSTANTS = 1 << 6;
        /// Block bindings, indexed buffer bindings, or a buffer's storage.
        const BUFFER_BLOCKS = 1 << 7;
        const RENDER_STATE = 1 << 8;
        const DYNAMIC = 1 << 9;
        const VIEWPORTS = 1 << 10;
        const SCISSORS = 1 << 11;
        /// The vertex array, current attributes, or a buffer's storage. A draw sends them, as it knows their range.
        const VERTICES = 1 << 12;
        /// Anything else that decides whether a draw is an error.
        const CHECKS = 1 << 13;
        /// Only the model-view matrix, or only materials. [`Self::BUILT_INS`] includes both.
        const MODEL_VIEW = 1 << 14;
        const MATERIAL = 1 << 15;
    }
}

impl Dirty {
    /// Stores `value`, and sets `bits` if that changes anything.
    #[inline]
    pub fn update<T: PartialEq>(&mut self, bits: Self, place: &mut T, value: T) {
        if *place != value {
            *place = value;
            *self |= bits;
        }
    }
}
