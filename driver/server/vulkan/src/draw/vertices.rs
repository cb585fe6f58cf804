//! Vertex input: the attributes that a program reads, and the buffers that feed them.

use crate::{Vulkan, device::Device, record::Usage, translate};
use ash::vk;
use mgpipe_backend::State;
use mgpipe_core::{Handle, kind, limits::VERTEX_ATTRIBUTES, state::VertexAttribute};

/// The vertex input of the latest draw.
#[derive(Default)]
pub(crate) struct VertexInput {
    /// The layout, and the program's inputs, that the lists were made from.
    source: Option<(Handle<kind::VertexLayout>, u32)>,
    bindings: Vec<vk::VertexInputBindingDescription2EXT<'static>>,
    attributes: Vec<vk::VertexInputAttributeDescription2EXT<'static>>,
    /// Whether the command buffer has the lists.
    is_set: bool,
    buffers: [vk::Buffer; VERTEX_ATTRIBUTES],
    offsets: [u64; VERTEX_ATTRIBUTES],
    /// One bit for each slot whose buffer the command buffer lacks.
    unbound: u32,
}

// SAFETY: the descriptions' only pointers are their extension chains, which are null.
unsafe impl Send for VertexInput {}

/// Vertex input as a pipeline takes it.
#[derive(Clone, Default)]
pub(crate) struct StaticInput {
    pub bindings: Vec<vk::VertexInputBindingDescription>,
    pub attributes: Vec<vk::VertexInputAttributeDescription>,
    /// Those above 1.
    pub divisors: Vec<vk::VertexInputBindingDivisorDescriptionEXT>,
}

impl VertexInput {
    /// Forgets what the command buffer had.
    pub(super) fn reset(&mut self) {
        self.is_set = false;
        self.buffers = Default::default();
        self.unbound = 0;
    }

    /// Describes the part of `layout` that feeds `inputs`, with the bound strides. Says whether anything changed.
    #[inline]
    pub(super) fn update(&mut self, state: &State, layout: &[VertexAttribute], inputs: u32) -> bool {
        let source = Some((state.vertex_layout, inputs));
        let mut has_changed = self.source != source;
        if has_changed {
            self.source = source;
            self.describe(layout.iter().filter(|attribute| inputs >> attribute.location & 1 != 0));
        }
        for binding in &mut self.bindings {
            let stride = state.vertex_buffers[binding.binding as usize].stride;
            has_changed |= std::mem::replace(&mut binding.stride, stride) != stride;
        }
        self.is_set &= !has_changed;
        has_changed
    }

    fn describe<'a>(&mut self, attributes: impl Iterator<Item = &'a VertexAttribute>) {
        self.bindings.clear();
        self.attributes.clear();
        for attribute in attributes {
            let slot = attribute.buffer_slot.into();
            let format =
                translate::vertex_format(attribute.format).expect("the server allows only the device's formats");
            let described = vk::VertexInputAttributeDescription2EXT::default().location(attribute.location.into());
            self.attributes.push(described.binding(slot).format(format).offset(attribute.offset.into()));
            if self.bindings.iter().all(|binding| binding.binding != slot) {
                let rate =
                    if attribute.divisor == 0 { vk::VertexInputRate::VERTEX } else { vk::VertexInputRate::INSTANCE };
                let binding = vk::VertexInputBindingDescription2EXT::default().binding(slot).input_rate(rate);
                self.bindings.push(binding.divisor(attribute.divisor.max(1)));
            }
        }
    }

    pub(super) fn strides(&self) -> [u16; VERTEX_ATTRIBUTES] {
        let mut strides = [0; VERTEX_ATTRIBUTES];
        self.bindings.iter().for_each(|binding| strides[binding.binding as usize] = binding.stride as u16);
        strides
    }

    pub(super) fn as_static(&self) -> StaticInput {
        let bindings = self.bindings.iter().map(
            |&vk::VertexInputBindingDescription2EXT { binding, stride, input_rate, .. }| {
                vk::VertexInputBindingDescription { binding, stride, input_rate }
            },
        );
        let attributes = self.attributes.iter().map(|attribute| {
            let vk::VertexInputAttributeDescription2EXT { location, binding, format, offset, .. } = *attribute;
            vk::VertexInputAttributeDescription { location, binding, format, offset }
        });
        let divided = self.bindings.iter().filter(|binding| binding.divisor > 1);
        let divisors = divided
            .map(|slow| vk::VertexInputBindingDivisorDescriptionEXT { binding: slow.binding, divisor: slow.divisor });
        StaticInput { bindings: bindings.collect(), attributes: attributes.collect(), divisors: divisors.collect() }
    }

    /// Sets what the command buffer lacks.
    ///
    /// # Safety
    /// `commands` must be recording the pass that claimed the buffers.
    #[inline]
    pub(super) unsafe fn bind(&mut self, device: &Device, commands: vk::CommandBuffer) {
        // SAFETY: the caller vouches for the command buffer, and each offset lies inside its buffer.
        unsafe {
            if !std::mem::replace(&mut self.is_set, true) && device.has.dynamic_vertex_input {
                device.vertex_input.cmd_set_vertex_input(commands, &self.bindings, &self.attributes);
            }
            while self.unbound != 0 {
                let first = self.unbound.trailing_zeros();
                let run = first as usize..(first + (self.unbound >> first).trailing_ones()) as usize;
                device.cmd_bind_vertex_buffers(commands, first, &self.buffers[run.clone()], &self.offsets[run.clone()]);
                self.unbound &= u32::MAX.unbounded_shl(run.end as u32);
            }
        }
    }
}

impl Vulkan {
    /// Readies the vertex buffers for the open pass. Gives `false` if the draw needs a new one.
    #[inline]
    pub(super) fn claim_vertex_buffers(&mut self, state: &State, insist: bool) -> bool {
        let VertexInput { bindings, buffers, offsets, unbound, .. } = &mut self.bound.vertex_input;
        bindings.iter().all(|binding| {
            let slot = binding.binding as usize;
            let source = state.vertex_buffers[slot];
            let storage = &mut self.buffers[source.buffer].storage;
            // Vulkan needs an offset inside the buffer. Robust access covers whatever is fetched from there.
            let offset = if source.offset < storage.capacity { source.offset } else { storage.capacity - 16 }.into();
            if (buffers[slot], offsets[slot]) != (storage.raw, offset) {
                (buffers[slot], offsets[slot]) = (storage.raw, offset);
                *unbound |= 1 << slot;
            }
            self.recorder.claim_storage(storage, Usage::VERTICES, insist)
        })
    }
}
