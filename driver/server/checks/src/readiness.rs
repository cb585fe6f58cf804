//! Whether the bound state suits its program. A draw checks again only the parts that have changed.

use crate::{
    Session,
    fault::{Checked, Stop, decline_unless},
    programs::Program,
};
use mgpipe_backend::{BlockSlot, Dirty, Interface, State};
use mgpipe_core::{
    Handle,
    capabilities::{Capabilities, Features},
    resource::BufferRange,
    state::Topology,
};
use mgpipe_spirv::Primitives;

/// A set of topologies.
#[derive(Clone, Copy, Default)]
pub(crate) struct Topologies(u16);

impl Topologies {
    #[inline]
    pub fn contains(self, topology: Topology) -> bool {
        self.0 & 1 << topology as u8 != 0
    }

    /// Those that a program's first stages and the device both take.
    pub fn taken_by(primitives: Primitives, capabilities: &Capabilities) -> Self {
        let kind = |topology: Topology| (topology.primitive(), topology.has_adjacency());
        Self::of(|topology| {
            let is_taken = match primitives {
                Primitives::Drawn { input: Some(input), .. } => kind(input) == kind(topology),
                _ => topology != Topology::Patches,
            };
            is_taken && capabilities.has(features(topology))
        })
    }

    fn of(is_member: impl Fn(Topology) -> bool) -> Self {
        Self(Topology::ALL.iter().fold(0, |bits, &topology| bits | u16::from(is_member(topology)) << topology as u8))
    }
}

fn features(topology: Topology) -> Features {
    match topology {
        Topology::LineLoop => Features::LINE_LOOP,
        Topology::TriangleFan => Features::TRIANGLE_FAN,
        Topology::Patches => Features::TESSELLATION,
        _ if topology.has_adjacency() => Features::GEOMETRY_SHADER,
        _ => Features::empty(),
    }
}

fn check_blocks(class: &str, slots: &[Option<BlockSlot>], ranges: &[BufferRange]) -> Checked {
    for (index, (slot, range)) in slots.iter().zip(ranges).enumerate() {
        decline_unless!(slot.is_none() || !range.buffer.is_null(), "{class} buffer slot {index} is empty");
    }
    Ok(())
}

impl Session {
    /// Checks the parts of the state that have changed since the last draw that passed.
    pub(crate) fn check_draw_state(&mut self) -> Checked {
        self.current.ensure_present()?;
        let state = &self.current.context.state;
        let changed =
            if self.current.unchecked.contains(Dirty::PROGRAM) { Dirty::all() } else { self.current.unchecked };
        let program = self.bound_program()?;
        decline_unless!(!state.framebuffer.size.contains(&0), "no framebuffer is bound");
        if changed.intersects(Dirty::VERTEX_LAYOUT | Dirty::VERTEX_BUFFERS) {
            self.check_vertices(program, state)?;
        }
        self.check_resources(&program.interface, changed)?;
        if changed.intersects(Dirty::RENDER_STATE | Dirty::FEEDBACK) {
            self.current.topologies = self.allowed_topologies(program, state)?;
        }
        self.current.unchecked = Dirty::empty();
        Ok(())
    }

    #[inline]
    pub(crate) fn bound_program(&self) -> Checked<&Program> {
        let program = self.objects.programs.find(self.current.context.state.program)?;
        program.map(Box::as_ref).ok_or_else(|| Stop::declined("no program is bound"))
    }

    /// Checks that each slot which the program uses holds an object of the right type.
    #[inline]
    pub(crate) fn check_resources(&self, interface: &Interface, changed: Dirty) -> Checked {
        let state = &self.current.context.state;
        if changed.contains(Dirty::TEXTURES) {
            for (index, (slot, binding)) in interface.textures.iter().zip(&state.textures).enumerate() {
                let Some(slot) = slot else { continue };
                let suits =
                    self.objects.views.find(binding.view)?.is_some_and(|view| view.is_sampled && view.suits(slot));
                decline_unless!(suits, "texture slot {index} holds no view that suits {slot:?}");
                decline_unless!(
                    slot.target.is_none() || !binding.sampler.is_null(),
                    "texture slot {index} has no sampler"
                );
            }
        }
        if changed.contains(Dirty::UNIFORM_BUFFERS) {
            check_blocks("uniform", &interface.uniform_buffers, &state.uniform_buffers)?;
        }
        if changed.contains(Dirty::STORAGE_BUFFERS) {
            check_blocks("storage", &interface.storage_buffers, &state.storage_buffers)?;
        }
        if changed.contains(Dirty::IMAGES) {
            for (index, (slot, &view)) in interface.images.iter().zip(&state.images).enumerate() {
                let Some(slot) = slot else { continue };
                let suits = self.objects.views.find(view)?.is_some_and(|view| view.suits(slot));
                decline_unless!(suits, "image slot {index} holds no view that suits {slot:?}");
            }
        }
        Ok(())
    }

    #[inline]
    fn check_vertices(&self, program: &Program, state: &State) -> Checked {
        let layout = self.objects.layouts.find(state.vertex_layout)?;
        let layout = layout.ok_or_else(|| Stop::declined("no vertex layout is bound"))?;
        let unfed = program.locations & !layout.locations;
        decline_unless!(unfed == 0, "the vertex layout does not feed location {}", unfed.trailing_zeros());
        for source in &layout.sources {
            let (slot, alignment) = (source.slot, source.alignment);
            let bound = &state.vertex_buffers[usize::from(slot)];
            decline_unless!(bound.buffer != Handle::NULL, "vertex buffer slot {slot} is empty");
            let is_aligned = (bound.offset | bound.stride) & (alignment - 1) == 0;
            decline_unless!(is_aligned, "vertex buffer slot {slot} is not aligned to {alignment}");
        }
        Ok(())
    }

    fn allowed_topologies(&self, program: &Program, state: &State) -> Checked<Topologies> {
        let render_state = self.objects.render_states.find(state.render_state)?;
        let patch_vertices = render_state.ok_or_else(|| Stop::declined("no render state is bound"))?.patch_vertices;
        let Primitives::Drawn { input, output } = program.primitives else {
            return Err(Stop::declined("a compute program cannot draw"));
        };
        if input == Some(Topology::Patches) {
            let most = self.capabilities.limits.patch_vertices;
            let fits = (1..=most).contains(&patch_vertices.into());
            decline_unless!(fits, "patches of {patch_vertices} vertices are outside the device's 1 to {most}");
        }
        let feedback = self.objects.feedbacks.find(state.feedback)?;
        let is_own = feedback.is_none_or(|feedback| feedback.program == state.program);
        decline_unless!(is_own, "the capture was made with another program");

        let Some(feedback) = feedback else { return Ok(program.topologies) };
        let is_captured = |topology| feedback.topology == output.unwrap_or(topology).primitive();
        Ok(Topologies::of(|topology| program.topologies.contains(topology) && is_captured(topology)))
    }
}
