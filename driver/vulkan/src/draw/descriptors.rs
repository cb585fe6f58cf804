//! Descriptors and constants: readying what a program reads, and binding it.

use crate::{
    Vulkan,
    program::{Class, Descriptor, Slot},
    record::Usage,
    resource::View,
    tally::Count,
};
use ash::vk::{self, AccessFlags as Access};
use mgpipe_backend::{Result, State};
use mgpipe_core::{Handle, kind, resource::BufferRange};
use std::ops::Range;
use zerocopy::IntoBytes;

/// The descriptors of the latest draw or dispatch.
#[derive(Default)]
pub(super) struct Descriptors {
    /// One for each of the program's slots.
    values: Vec<Descriptor>,
    /// Where descriptors are not pushed: the set that holds the values, and the buffer of constants that it names.
    set: Option<(vk::DescriptorSet, vk::Buffer)>,
}

impl Vulkan {
    /// Readies everything in the program's slots, and describes it. Gives `false` if the draw needs a new pass.
    pub(super) fn claim_descriptors(&mut self, state: &State, insist: bool) -> Result<bool> {
        self.bound.descriptors.values.clear();
        self.bound.descriptors.set = None;
        for position in 0..self.programs[state.program].layout.slots.len() {
            let Slot { class, index, stages, .. } = self.programs[state.program].layout.slots[position];
            let usage = |access| Usage { stages, access };
            let stores = usage(Access::SHADER_READ | Access::SHADER_WRITE);
            let descriptor = match class {
                // They are staged as they are bound.
                Class::Constants => Some(Descriptor { buffer: Default::default() }),
                Class::UniformBuffer => {
                    self.claim_range(state.uniform_buffers[index], usage(Access::UNIFORM_READ), insist)
                }
                Class::StorageBuffer => self.claim_range(state.storage_buffers[index], stores, insist),
                Class::Image => self.claim_view(state.images[index], vk::Sampler::null(), stores, insist)?,
                Class::Texture => {
                    let binding = state.textures[index];
                    let sampler = self.samplers.get(binding.sampler).map(|sampler| sampler.raw).unwrap_or_default();
                    self.claim_view(binding.view, sampler, usage(Access::SHADER_READ), insist)?
                }
            };
            let Some(descriptor) = descriptor else { return Ok(false) };
            self.bound.descriptors.values.push(descriptor);
        }
        Ok(true)
    }

    pub(super) fn claim_range(&mut self, range: BufferRange, usage: Usage, insist: bool) -> Option<Descriptor> {
        let (buffer, limits) = (&mut self.buffers[range.buffer], self.device.limits());
        if usage.writes() {
            buffer.note_device_write(&self.recorder, range.offset..range.offset + range.size);
        }
        let most = if usage.writes() { limits.max_storage_buffer_range } else { limits.max_uniform_buffer_range };
        let (offset, size) = (range.offset.into(), range.size.min(most).into());
        let descriptor =
            Descriptor { buffer: vk::DescriptorBufferInfo { buffer: buffer.storage.raw, offset, range: size } };
        self.recorder.claim_storage(&mut buffer.storage, usage, insist).then_some(descriptor)
    }

    fn claim_view(
        &mut self,
        view: Handle<kind::View>,
        sampler: vk::Sampler,
        usage: Usage,
        insist: bool,
    ) -> Result<Option<Descriptor>> {
        let view = match &mut self.views[view] {
            View::Texture(view) => view,
            View::Buffer(view) => {
                let range = view.range;
                let texels = view.raw(&self.device, &mut self.recorder.queue, &self.buffers[range.buffer])?;
                return Ok(self.claim_range(range, usage, insist).map(|_| Descriptor { texels }));
            }
        };
        let (pass, stages) = view.sampled;
        let is_ready = (pass == self.recorder.pass_number && stages.contains(usage.stages) && !usage.writes())
            || view.claim(&self.device, &mut self.recorder, &mut self.textures[view.state.texture], usage, insist)?;
        let (image_view, image_layout) = view.described;
        Ok(is_ready.then_some(Descriptor { image: vk::DescriptorImageInfo { sampler, image_view, image_layout } }))
    }

    /// Binds the claimed descriptors if they are new, and the constants if any that a stage reads are.
    #[inline]
    pub(super) fn bind_resources(
        &mut self,
        commands: vk::CommandBuffer,
        program: Handle<kind::Program>,
        has_new_descriptors: bool,
        new_constants: Range<u32>,
    ) -> Result {
        let (device, program, bound) = (&self.device, &self.programs[program], &mut self.bound.descriptors);
        let (layout, constants) = (&program.layout, program.constants.as_bytes());
        for &(range, start) in &layout.pushed {
            if start < new_constants.end && new_constants.start < start + range.size {
                let bytes = &constants[start as usize..][..range.size as usize];
                // SAFETY: the layout has this range, and no other stage's overlaps it.
                unsafe { device.cmd_push_constants(commands, layout.raw, range.stage_flags, range.offset, bytes) };
            }
        }
        let Some(first) = layout.slots.first() else { return Ok(()) };
        let stages_constants = first.class == Class::Constants;
        if !(has_new_descriptors || (!new_constants.is_empty() && stages_constants)) {
            return Ok(());
        }
        let (mut buffer, mut dynamic_offset) = (vk::Buffer::null(), None);
        if stages_constants {
            let alignment = device.limits().min_uniform_buffer_offset_alignment as u32;
            let (staging, offset) = self.recorder.queue.stage(constants.len() as u32, alignment)?;
            staging.write(offset, constants.into());
            (buffer, dynamic_offset) = (staging.raw, Some(offset));
            let offset = if layout.pushes_descriptors { offset.into() } else { 0 };
            bound.values[0] =
                Descriptor { buffer: vk::DescriptorBufferInfo { buffer, offset, range: constants.len() as u64 } };
        }
        let values = bound.values.as_ptr().cast();
        // SAFETY: the template reads one value for each slot, and each was claimed for this command buffer.
        unsafe {
            if layout.pushes_descriptors {
                device.push_descriptor.cmd_push_descriptor_set_with_template(
                    commands,
                    layout.template,
                    layout.raw,
                    0,
                    values,
                );
                return Ok(());
            }
            let set = match bound.set {
                Some((set, named)) if named == buffer => set,
                _ => {
                    let set = self.recorder.queue.current.allocate_set(device, layout.set)?;
                    device.update_descriptor_set_with_template(set, layout.template, values);
                    self.recorder.tally.add(Count::DescriptorSets);
                    bound.set.insert((set, buffer)).0
                }
            };
            device.cmd_bind_descriptor_sets(
                commands,
                layout.bind_point,
                layout.raw,
                0,
                &[set],
                dynamic_offset.as_slice(),
            );
        }
        Ok(())
    }
}
