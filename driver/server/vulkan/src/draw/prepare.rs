//! Bringing the command buffer up to date for a draw.
//!
//! First the draw *claims* its resources, which gathers barriers ahead of the pass, or shows that it needs a new pass.
//! Then it *binds* whatever the command buffer lacks. A new pass is a new command buffer, which lacks everything.

use super::{RenderState, descriptors::Descriptors, render_state, vertices::VertexInput};
use crate::{
    Vulkan,
    program::{PipelineKey, Recipe, ShadingKey},
    record::Usage,
    translate,
};
use ash::vk;
use mgpipe_backend::{ACTIVE_QUERIES, Dirty, Result, State};
use mgpipe_core::{
    Handle, kind,
    state::{self, Assembly, IndexType, Switches, Topology},
};
use std::ops::Range;

const SLOTS: Dirty = Dirty::PROGRAM
    .union(Dirty::TEXTURES)
    .union(Dirty::UNIFORM_BUFFERS)
    .union(Dirty::STORAGE_BUFFERS)
    .union(Dirty::IMAGES);
const VERTICES: Dirty = Dirty::PROGRAM.union(Dirty::VERTEX_LAYOUT).union(Dirty::VERTEX_BUFFERS);
/// In a feedback loop, a draw with any of these changed may read what the last one wrote.
const ENDS_LOOP: Dirty = Dirty::PROGRAM.union(Dirty::RENDER_STATE).union(Dirty::TEXTURES).union(Dirty::FRAMEBUFFER);

/// What the open pass's command buffer has been given.
#[derive(Default)]
pub(crate) struct Bound {
    /// The pass that all this is true of.
    pass: u64,
    commands: Commands,
    /// The last draw's command buffer and assembly, unless a buffer has been renamed or a query paused since.
    ready: Option<(vk::CommandBuffer, Assembly)>,
    has_paused_queries: bool,
    /// Covers the bytes of the program's constants that have changed.
    new_constants: Range<u32>,
    has_renamed_buffers: bool,
    pub(super) vertex_input: VertexInput,
    pub(super) descriptors: Descriptors,
}

#[derive(Default)]
struct Commands {
    program: Handle<kind::Program>,
    /// The assembly that the pipeline was chosen for, less its buffer.
    assembly: Option<Assembly>,
    pipeline: vk::Pipeline,
    render_state: Option<state::RenderState>,
    topology: Option<(Topology, bool)>,
    viewports: u32,
    scissor: Option<vk::Rect2D>,
    /// The index buffer that the pass last claimed, and its storage.
    claimed_indices: (Handle<kind::Buffer>, vk::Buffer),
    indices: (vk::Buffer, IndexType),
}

impl Bound {
    #[inline]
    pub fn note_constants(&mut self, program: Handle<kind::Program>, bytes: Range<u32>) {
        if program == self.commands.program {
            let old = &self.new_constants;
            self.new_constants =
                if old.is_empty() { bytes } else { old.start.min(bytes.start)..old.end.max(bytes.end) };
        }
    }

    #[inline]
    pub fn note_rename(&mut self) {
        (self.has_renamed_buffers, self.ready) = (true, None);
    }

    /// Notes that queries stopped, though the state may still name them.
    pub fn note_paused(&mut self) {
        (self.has_paused_queries, self.ready) = (true, None);
    }

    /// Forgets everything.
    pub(super) fn reset(&mut self, pass: u64) {
        (self.pass, self.ready) = (pass, None);
        self.commands = Commands::default();
        self.vertex_input.reset();
    }
}

/// The buffers that an indirect draw takes its commands and their number from. Either may be null.
pub(super) type Indirect = [Handle<kind::Buffer>; 2];

impl Vulkan {
    /// Gives the command buffer, ready for the draw itself.
    #[inline]
    pub(super) fn prepare_draw(
        &mut self,
        state: &State,
        dirty: Dirty,
        assembly: &Assembly,
        indirect: Option<Indirect>,
    ) -> Result<vk::CommandBuffer> {
        self.recorder.pace()?;
        if let Some(commands) =
            self.continued_pass(dirty, assembly).filter(|_| indirect.is_none() && state.feedback.is_null())
            && (dirty.is_empty() || self.claim_descriptors(state, dirty, false)?)
        {
            let new_constants = std::mem::take(&mut self.bound.new_constants);
            if !(new_constants.is_empty() && dirty.is_empty()) {
                self.bind_resources(commands, state.program, new_constants)?;
            }
            return Ok(commands);
        }
        self.bound.ready = None;
        let commands = self.prepare_any_draw(state, dirty, assembly, indirect)?;
        self.bound.ready = Some((commands, *assembly));
        Ok(commands)
    }

    /// The last draw's command buffer, if this one differs from it at most in its constants, uniform buffers and textures.
    #[inline]
    fn continued_pass(&self, dirty: Dirty, assembly: &Assembly) -> Option<vk::CommandBuffer> {
        let (commands, last) = self.bound.ready.as_ref()?;
        let is_alike = (dirty - Dirty::UNIFORM_BUFFERS - Dirty::TEXTURES).is_empty() && last == assembly;
        (is_alike && self.bound.pass == self.recorder.pass_number && !self.ends_loop(dirty)).then_some(*commands)
    }

    #[inline]
    fn ends_loop(&self, dirty: Dirty) -> bool {
        dirty.intersects(ENDS_LOOP) && self.recorder.pass.as_ref().is_some_and(|it| it.copied.intersects(it.written))
    }

    #[inline(never)]
    fn prepare_any_draw(
        &mut self,
        state: &State,
        mut dirty: Dirty,
        assembly: &Assembly,
        indirect: Option<Indirect>,
    ) -> Result<vk::CommandBuffer> {
        if self.ends_loop(dirty) {
            self.recorder.end_pass()?;
        }
        if dirty.contains(Dirty::FRAMEBUFFER) || self.bound.pass != self.recorder.pass_number {
            self.enter_framebuffer(&state.framebuffer)?;
            if self.bound.pass != self.recorder.pass_number {
                self.bound.reset(self.recorder.pass_number);
                dirty = Dirty::all();
            }
        }
        if std::mem::take(&mut self.bound.has_renamed_buffers) {
            dirty |= Dirty::VERTEX_BUFFERS;
            if self.programs[state.program].layout.has_buffers {
                dirty |= SLOTS - Dirty::PROGRAM;
            }
            self.bound.commands.claimed_indices.0 = Handle::NULL;
        }

        let assembly = &Assembly { restart: self.restarts(assembly), ..*assembly };
        let pipeline = self.choose_pipeline(state, dirty, assembly)?;
        if !self.claim(state, dirty, assembly, indirect, pipeline, false)? {
            self.restart_pass(state)?;
            self.bound.reset(self.recorder.pass_number);
            dirty = Dirty::all();
            // What still conflicts does so within this one draw, which GL leaves undefined.
            self.claim(state, dirty, assembly, indirect, pipeline, true)?;
        }
        self.bind(state, dirty, assembly, pipeline)
    }

    #[inline]
    fn restarts(&self, assembly: &Assembly) -> bool {
        use Topology::*;
        assembly.restart
            && assembly.index_type != IndexType::None
            && match assembly.topology {
                Points | Lines | Triangles | LinesAdjacency | TrianglesAdjacency => self.device.has.list_restart,
                Patches => self.device.has.patch_restart,
                _ => true,
            }
    }

    #[inline]
    fn choose_pipeline(&mut self, state: &State, dirty: Dirty, assembly: &Assembly) -> Result<vk::Pipeline> {
        let (has, bound) = (&self.device.has, &mut self.bound);
        let mut must_choose = dirty.intersects(Dirty::PROGRAM | Dirty::RENDER_STATE);
        if dirty.intersects(VERTICES) {
            let (layout, inputs) = (&self.vertex_layouts[state.vertex_layout], self.programs[state.program].inputs);
            must_choose |= bound.vertex_input.update(state, layout, inputs) && !has.dynamic_vertex_input;
        }
        let manner = Some(Assembly { index_buffer: Handle::NULL, ..*assembly });
        if std::mem::replace(&mut bound.commands.assembly, manner) == manner && !must_choose {
            return Ok(bound.commands.pipeline);
        }

        let (program, render_state) = (&self.programs[state.program], &self.render_states[state.render_state]);
        let pass = self.recorder.pass.as_ref().expect("a pass is open");
        let mut key = PipelineKey {
            shading: ShadingKey {
                render_pass: pass.attachments.compatible,
                state: render_state.shading_name,
                is_indexed: program.reads_base_vertex && assembly.index_type != IndexType::None,
            },
            state: render_state.name,
            topology: assembly.topology,
            restart: assembly.restart,
            ..PipelineKey::default()
        };
        if has.dynamic_state {
            key.restart = false;
            key.topology = if key.topology.has_adjacency() { key.topology } else { key.topology.primitive() };
        }
        if !has.dynamic_vertex_input {
            (key.vertex_layout, key.strides) = (state.vertex_layout, bound.vertex_input.strides());
        }
        if let Some(pipeline) = program.pipeline(&key) {
            return Ok(pipeline);
        }
        let vertex_input = bound.vertex_input.as_static();
        self.add_pipeline(state.program, Recipe { key, state: render_state.fixed, shape: pass.shape, vertex_input })
    }

    /// Gives `false` if the draw needs a new pass. With `insist` it never does.
    #[inline]
    fn claim(
        &mut self,
        state: &State,
        dirty: Dirty,
        assembly: &Assembly,
        indirect: Option<Indirect>,
        pipeline: vk::Pipeline,
        insist: bool,
    ) -> Result<bool> {
        let pass = self.recorder.pass.as_mut().expect("a pass is open");
        let commands = &mut self.bound.commands;
        if pass.capture.is_some_and(|capture| capture.feedback != state.feedback || pipeline != commands.pipeline) {
            pass.stop_capture(&self.device);
        }
        let starts_capture = !state.feedback.is_null() && pass.capture.is_none();
        if let Some(old) = commands.render_state.as_ref().filter(|_| dirty.contains(Dirty::RENDER_STATE))
            && !self.device.has.mixed_provoking
            && self.device.has.provoking_last
            && (old.switches ^ self.render_states[state.render_state].whole.switches)
                .contains(Switches::PROVOKING_FIRST)
        {
            return Ok(false);
        }
        if assembly.index_type != IndexType::None && assembly.index_buffer != commands.claimed_indices.0 {
            let storage = &mut self.buffers[assembly.index_buffer].storage;
            commands.claimed_indices = (assembly.index_buffer, storage.raw);
            if !self.recorder.claim_storage(storage, Usage::INDICES, insist) {
                return Ok(false);
            }
        }
        Ok(indirect.is_none_or(|buffers| self.claim_indirect(buffers, insist))
            && (!dirty.intersects(VERTICES) || self.claim_vertex_buffers(state, insist))
            && (!dirty.intersects(SLOTS) || self.claim_descriptors(state, dirty, insist)?)
            && (!starts_capture || self.claim_feedback(state.feedback, insist)))
    }

    pub(super) fn claim_indirect(&mut self, buffers: Indirect, insist: bool) -> bool {
        let mut present = buffers.into_iter().filter_map(Handle::non_null);
        present.all(|buffer| self.recorder.claim_storage(&mut self.buffers[buffer].storage, Usage::INDIRECT, insist))
    }

    #[inline]
    fn bind(
        &mut self,
        state: &State,
        dirty: Dirty,
        assembly: &Assembly,
        pipeline: vk::Pipeline,
    ) -> Result<vk::CommandBuffer> {
        let (device, bound) = (&*self.device, &mut self.bound.commands);
        // A command buffer's first pipeline tells lavapipe the number of samples. Inside the pass, that would send the
        // pass's clears to the rasteriser's threads by themselves.
        if std::mem::replace(&mut bound.pipeline, pipeline) != pipeline {
            let commands = self.recorder.pass.as_ref().expect("a pass is open").commands;
            // SAFETY: the command buffer is recording.
            unsafe { device.cmd_bind_pipeline(commands, vk::PipelineBindPoint::GRAPHICS, pipeline) };
        }
        let commands = self.recorder.begin_pass()?;
        // SAFETY: the pass has begun in this command buffer, and has claimed the buffers.
        unsafe {
            if dirty.contains(Dirty::RENDER_STATE) {
                let RenderState { whole: new, written, .. } = &self.render_states[state.render_state];
                self.recorder.pass.iter_mut().for_each(|pass| pass.written |= *written);
                render_state::set_render_state(device, commands, bound.render_state.as_ref(), new);
                bound.render_state = Some(*new);
            }
            if dirty.contains(Dirty::DYNAMIC) {
                render_state::set_dynamic(device, commands, &state.dynamic);
            }
            if dirty.intersects(Dirty::PROGRAM | Dirty::VIEWPORTS | Dirty::SCISSORS) {
                let count = self.programs[state.program].viewports;
                if count > bound.viewports || dirty.intersects(Dirty::VIEWPORTS | Dirty::SCISSORS) {
                    let dirty = if count > bound.viewports { Dirty::all() } else { dirty };
                    render_state::set_viewports(device, commands, state, count as usize, dirty, &mut bound.scissor);
                    bound.viewports = count;
                }
            }
            let topology = (assembly.topology, assembly.restart);
            if device.has.dynamic_state && bound.topology.replace(topology) != Some(topology) {
                device.dynamic_state.cmd_set_primitive_topology(commands, translate::topology(assembly.topology));
                device.dynamic_state2.cmd_set_primitive_restart_enable(commands, assembly.restart);
            }
            let indices = (bound.claimed_indices.1, assembly.index_type);
            if assembly.index_type != IndexType::None && std::mem::replace(&mut bound.indices, indices) != indices {
                device.cmd_bind_index_buffer(commands, indices.0, 0, translate::index_type(assembly.index_type));
            }
            self.bound.vertex_input.bind(device, commands);
        }
        let has_new_program = std::mem::replace(&mut bound.program, state.program) != state.program;
        let written = std::mem::take(&mut self.bound.new_constants);
        let new_constants = if has_new_program || dirty.contains(Dirty::PROGRAM) { 0..u32::MAX } else { written };
        if !new_constants.is_empty() || dirty.intersects(SLOTS) {
            self.bind_resources(commands, state.program, new_constants)?;
        }
        if std::mem::take(&mut self.bound.has_paused_queries) || dirty.contains(Dirty::QUERIES) {
            self.count_draws(commands, state)?;
        }
        if !state.feedback.is_null() && self.recorder.pass.as_ref().is_some_and(|pass| pass.capture.is_none()) {
            self.start_capture(commands, state.feedback);
        }
        Ok(commands)
    }

    /// Stops the open pass's queries and capture until the next draw.
    pub(super) fn pause_counting_and_capture(&mut self) {
        if let Some(pass) = &mut self.recorder.pass {
            pass.stop_capture(&self.device);
            (0..ACTIVE_QUERIES).for_each(|index| pass.stop_counting(&self.device, index));
            self.bound.note_paused();
        }
    }
}
