//! Draws that use fixed function which OpenGL ES lacks, and so need a [`Variant`] of their program.

use crate::{
    Gles, gl,
    host::Extensions,
    shader::{Counting, Outlines, Variant},
};
use mgpipe_backend::{Dirty, Result, State};
use mgpipe_core::{
    Handle,
    state::{PolygonMode, QueryKind, RenderState, Switches, Topology},
};

/// The state that can call for a variant.
pub const CAUSES: Dirty = Dirty::PROGRAM
    .union(Dirty::FRAMEBUFFER)
    .union(Dirty::RENDER_STATE)
    .union(Dirty::TEXTURES)
    .union(Dirty::IMAGES)
    .union(Dirty::QUERIES);

/// A live front end is not offered the first provoking vertex, but a capture from another device may ask for it.
const SWITCHES: Switches = Switches::LOGIC_OPERATION.union(Switches::ALPHA_TO_ONE).union(Switches::PROVOKING_FIRST);

impl Gles {
    /// A quick test that spares most draws the search for a variant.
    #[inline]
    pub fn may_need_variant(&self, state: &State) -> bool {
        let (render, traits) = (&self.render_states[state.render_state], &self.programs[state.program].traits);
        traits.chooses_viewport
            || traits.asks_of_textures
            || traits.has_unformatted_images
            || render.switches.intersects(SWITCHES)
            || render.polygon_mode != PolygonMode::Fill
            || self.biased_samplers > 0
            || self.copies_feedback_loops && self.has_feedback_loop(state, render)
            || state.queries.iter().any(|query| !query.is_null())
    }

    /// What a program needs for the textures and images that are bound, which is all that a dispatch can need.
    pub fn image_variant(&self, state: &State) -> Variant {
        let program = &self.programs[state.program];
        let is_biased = |&slot: &usize| self.level_bias(state.textures[slot].sampler) != 0.0;
        let mut variant = Variant { biases_levels: program.slots.textures.iter().any(is_biased), ..Variant::default() };
        for &slot in program.slots.images.iter().filter(|_| program.traits.has_unformatted_images) {
            variant.image_formats[slot] = Some(self.views[state.images[slot]].format());
        }
        variant
    }

    fn variant(&self, state: &State, render: &RenderState, topology: Topology) -> Variant {
        let (program, mut variant) = (&self.programs[state.program], self.image_variant(state));
        let is_multisampled = state.framebuffer.samples > 1;
        let is_on = |switch| render.switches.contains(switch);
        if is_on(Switches::RASTERIZER_DISCARD) {
            return variant;
        }
        if is_on(Switches::LOGIC_OPERATION) {
            variant.logic = Some((render.logic_operation, state.framebuffer.colors.map(|image| image.format)));
        }
        if is_on(Switches::ALPHA_TO_ONE) && is_multisampled && !self.has(Extensions::MULTISAMPLE_CONTROL) {
            variant.alpha_to_one = Some(is_on(Switches::ALPHA_TO_COVERAGE));
        }
        let topology = program.traits.emitted.unwrap_or(topology);
        if is_on(Switches::PROVOKING_FIRST) && program.traits.has_flat_varyings && topology != Topology::Points {
            variant.provoking_first = Some(topology);
        }
        let is_polygon = matches!(topology, Topology::Triangles | Topology::TriangleStrip | Topology::TriangleFan);
        if is_polygon && render.polygon_mode != PolygonMode::Fill && !self.has(Extensions::POLYGON_MODE) {
            let front_clockwise = is_on(Switches::FRONT_CLOCKWISE);
            variant.outlines = Some(Outlines { mode: render.polygon_mode, cull: render.cull, front_clockwise });
        }
        variant
    }

    fn sample_counter(&self, state: &State) -> Option<Handle<mgpipe_core::kind::Query>> {
        state
            .queries
            .into_iter()
            .find(|&query| self.queries.get(query).is_some_and(|query| query.kind == QueryKind::Samples))
    }

    /// Runs `issue`, which makes the host's draw calls, with the variant that `state` needs.
    #[cold]
    pub fn draw_emulating(&mut self, state: &State, topology: Topology, issue: &dyn Fn(&mut Self)) -> Result {
        let mut render = self.render_states[state.render_state];
        if self.copies_feedback_loops {
            self.sample_copies(state, &render)?;
        }
        if render.switches.contains(Switches::LOGIC_OPERATION) {
            render.blend.iter_mut().for_each(|blend| blend.enabled = false);
        }
        let draw = |this: &mut Self, state: &State, render: RenderState, counting: Option<Counting>| {
            let variant = Variant { counting, ..this.variant(state, &render, topology) };
            this.draw_variant(state, render, variant, issue)
        };
        match self.sample_counter(state).filter(|_| !render.switches.contains(Switches::RASTERIZER_DISCARD)) {
            Some(query) => self.draw_counting(state, render, query, &draw),
            None => draw(self, state, render, None),
        }
    }

    fn draw_variant(
        &mut self,
        state: &State,
        render: RenderState,
        variant: Variant,
        issue: &dyn Fn(&mut Self),
    ) -> Result {
        let place = self.find_variant(state.program, &variant)?;
        if self.programs[state.program].traits.chooses_viewport {
            self.set_other_viewports(state);
        }
        let counts_primitives = |query| {
            let kind = self.queries.get(query).map(|query| query.kind);
            matches!(kind, Some(QueryKind::PrimitivesGenerated | QueryKind::PrimitivesWritten))
        };
        let only = |primitives| {
            state.queries.map(|query| if counts_primitives(query) == primitives { query } else { Handle::NULL })
        };
        let (mut queries, mut feedback) = (state.queries, state.feedback);

        // A capture is tied to one host program, and an added geometry shader emits other primitives. So those are
        // served by the plain program, in a pass that draws nothing.
        if place != 0 && (!feedback.is_null() || queries.into_iter().any(counts_primitives)) {
            let (primitive_queries, sample_queries) = (only(true), only(false));
            let discarding = RenderState { switches: render.switches | Switches::RASTERIZER_DISCARD, ..render };
            self.set_render_state(&discarding, &state.framebuffer);
            self.run_queries(&primitive_queries);
            self.begin_pass(state.program, 0, feedback)?;
            self.feed_sampling(state, 0);
            issue(self);
            (queries, feedback) = (sample_queries, Handle::NULL);
        }

        self.set_render_state(&render, &state.framebuffer);
        self.run_queries(&queries);
        self.begin_pass(state.program, place, feedback)?;
        self.feed_variant(state, &render, &variant, place);
        if place != 0 {
            self.context.stale |= Dirty::RENDER_STATE | Dirty::QUERIES;
        }
        issue(self);
        Ok(())
    }

    /// Describes the bound textures to the variant in use.
    pub fn feed_sampling(&self, state: &State, place: usize) {
        for &(slot, kind, location) in &self.programs[state.program].variants[place].sampling {
            let [x, y, z, w] = self.describe_sampling(state.textures[slot])[kind];
            self.gl.Uniform4f(location, x, y, z, w);
        }
    }

    /// Gives the variant in use the values that it reads.
    fn feed_variant(&mut self, state: &State, render: &RenderState, variant: &Variant, place: usize) {
        let linked = &self.programs[state.program].variants[place];
        self.feed_sampling(state, place);
        if let Some(location) = linked.outline_offset {
            let ([units, factor, _], viewport) = (state.dynamic.depth_bias, state.viewports[0]);
            let depth_bits = state.framebuffer.depth_stencil.format.info().depth_bits.clamp(16, 23);
            let scale = if render.switches.contains(Switches::DEPTH_BIAS) { 1.0 } else { 0.0 };
            let constant = scale * units * 2.0 / (1 << depth_bits) as f32;
            self.gl.Uniform4f(location, viewport.width / 2.0, viewport.height / 2.0, scale * factor, constant);
        }
        if let Some(query) =
            self.sample_counter(state).filter(|_| matches!(variant.counting, Some(Counting::Atomic { .. })))
        {
            let tally = self.use_tally(query);
            self.gl.BindBufferBase(gl::ATOMIC_COUNTER_BUFFER, 0, tally);
        }
    }
}
