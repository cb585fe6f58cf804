//! Clears of some channels, or of some stencil bits.

use crate::{Direct, Fallback, pass::Canvas};
use mgpipe_backend::{Framebuffer, Result};
use mgpipe_core::{calls::Clear, resource::*, state::ColorMask};

impl Fallback {
    pub(crate) fn clear_masked(&mut self, framebuffer: &Framebuffer, call: &Clear) -> Result {
        let masks_color = call.colors != 0 && !call.color_mask.is_all();
        let masks_stencil = call.aspects.contains(Aspects::STENCIL) && call.stencil_mask != u8::MAX;
        if !masks_color && !masks_stencil {
            return self.inner.clear(framebuffer, call);
        }
        if self.try_direct(Direct::DIRECT_MASKED_CLEAR, |inner| inner.clear(framebuffer, call))? {
            return Ok(());
        }

        self.count("fallback.masked_clear");
        let mut fill = |image: Image, aspect, bits, mask| {
            (0..framebuffer.layers.max(1)).try_for_each(|layer| {
                let image = Image { first_layer: image.first_layer + layer, layers: 1, ..image };
                self.fill(Canvas { image, aspect, rectangle: call.rectangle }, bits, mask)
            })
        };
        let mut rest = Clear { color_mask: ColorMask::all(), stencil_mask: u8::MAX, ..*call };
        if masks_color {
            for (_, &image) in framebuffer.colors.iter().enumerate().filter(|(index, _)| call.colors >> index & 1 != 0)
            {
                fill(image, Aspect::Color, call.color, call.color_mask.bits())?;
            }
            rest.colors = 0;
        }
        if masks_stencil {
            fill(framebuffer.depth_stencil, Aspect::Stencil, [call.stencil.into(); 4], call.stencil_mask)?;
            rest.aspects.remove(Aspects::STENCIL);
        }
        if rest.colors == 0 && rest.aspects.is_empty() { Ok(()) } else { self.inner.clear(framebuffer, &rest) }
    }
}
