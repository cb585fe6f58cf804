//! TODO

use crate::emit::prelude::*;
use crate::state::compat;
use crate::state::compat::immediate::Batch;
use crate::state::compat::material::Changes;
use crate::state::enable::Capability;

impl Changes {
    /// Has `draw` draw the batch that these changes belong to.
    pub fn draw(&self, ctx: &mut Context, batch: &mut Batch, draw: impl FnOnce(&mut Context, &Batch)) {
        let lights_here = ctx.state.enabled(Capability::Lighting) && ctx.state.compat.shaders.has_fixed_vertices;
        if lights_here {
            self.light(&ctx.state, batch);
        }
        let last = std::mem::replace(&mut ctx.state.compat.lighting.materials, self.first);
        ctx.state.compat.lighting.vertices_are_lit = lights_here;
        ctx.state.dirty |= compat::FIXED_FUNCTION;
        draw(ctx, batch);
        (ctx.state.compat.lighting.materials, ctx.state.compat.lighting.vertices_are_lit) = (last, false);
        ctx.state.dirty |= compat::FIXED_FUNCTION;
    }
}
