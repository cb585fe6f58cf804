//! Descriptors and constants: readying what a program reads, and binding it.

use crate::{
    Vulkan,
    device::Device,
    program::{Class, Descriptor, Layout, Slot},
    record::Usage,
    resource::View,
    tally::Count,
};
use ash::vk::{self, AccessFlags as Access};
use mgpipe_backend::{Dirty, Result, State};
use mgpipe_core::{Handle, kind, resource::BufferRange};
use std::ops::Range;
use zerocopy::IntoBytes;

/// The descriptors of the latest draw or dispatch.
#[derive(Default)]
pub(super) struct Descriptors {
    /// One for each of the program's slots.
    values: Vec<Descriptor>,
    /// A bit for each value that the command buffer lacks. The last stands for all from there on.
    changed: u64,
    /// Where descriptors are not pushed: the set that holds the values, and where the constants are in their buffer.
    set: vk::DescriptorSet,
    constants_offset: u32,
}

/// Up to this many changes are pushed singly. With more, the program's template is quicker.
const SINGLE_PUSHES: u32 = 2;

impl Descriptors {
    #[inline]
    fn store(&mut self, position: usize, value: Descriptor) {
        if std::mem::replace(&mut self.values[position], value) != value {
            self.changed |= if position < 63 { 1 << position } else { u64::MAX };
        }
    }
}

impl Class {
    /// What makes its slots worth another look, while the program stays.
    #[inline]
    fn cause(self) -> Dirty {
        match self {
            // They are staged as they are bound.
            Self::Constants => Dirty::empty(),
            Self::UniformBuffer => Dirty::UNIFORM_BUFFERS,
            Self::Texture => Dirty::TEXTURES,
            Self::StorageBuffer => Dirty::STORAGE_BUFFERS,
            Self::Image => Dirty::IMAGES,
        }
    }
}

impl Vulkan {
    /// Readies and describes what is `dirty` in the program's slots. Gives `false` if the draw needs a new pass.
    pub(super) fn claim_descriptors(&mut self, state: &State, mut dirty: Dirty, insist: bool) -> Result<bool> {
        let count = self.programs[state.program].layout.slots.len();
        if dirty.contains(Dirty::PROGRAM) {
            self.bound.descriptors.values.resize(count, Descriptor::NONE);
            (self.bound.descriptors.changed, dirty) = (u64::MAX, Dirty::all());
        }
        for position in 0..count {
            let Slot { class, index, stages, .. } = self.programs[state.program].layout.slots[position];
            if !dirty.intersects(class.cause()) {
                continue;
            }
            let usage = |access| Usage { stages, access };
            let stores = usage(Access::SHADER_READ | Access::SHADER_WRITE);
            let descriptor = match class {
                Class::Constants => continue,
                Class::UniformBuffer => {
                    let range = state.uniform_buffers[index];
                    let raw = self.buffers[range.buffer].storage.raw;
                    // The pass has claimed what the slot holds, unless the program is new.
                    if !dirty.contains(Dirty::PROGRAM) && self.bound.descriptors.values[position].is_in(raw) {
                        Some(Descriptor::of_buffer(raw, range.offset.into(), range.size.into()))
                    } else {
                        self.claim_range(range, usage(Access::UNIFORM_READ), insist)
                    }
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
            self.bound.descriptors.store(position, descriptor);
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
        let descriptor = Descriptor::of_buffer(buffer.storage.raw, offset, size);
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
                return Ok(self.claim_range(range, usage, insist).map(|_| Descriptor::of_texels(texels)));
            }
        };
        let (pass, stages) = view.sampled;
        let is_ready = (pass == self.recorder.pass_number && stages.contains(usage.stages) && !usage.writes())
            || view.claim(&self.device, &mut self.recorder, &mut self.textures[view.state.texture], usage, insist)?;
        let (image_view, image_layout) = view.described;
        Ok(is_ready.then_some(Descriptor::of_image(sampler, image_view, image_layout)))
    }

    /// Binds the claimed descriptors that are new, and the constants if any that a stage reads are.
    #[inline]
    pub(super) fn bind_resources(
        &mut self,
        commands: vk::CommandBuffer,
        program: Handle<kind::Program>,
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
        let has_new_constants = first.class == Class::Constants && !new_constants.is_empty();
        if has_new_constants {
            let alignment = device.limits().min_uniform_buffer_offset_alignment as u32;
            let (staging, offset) = self.recorder.queue.stage(constants.len() as u32, alignment)?;
            staging.write(offset, constants.into());
            bound.constants_offset = offset;
            let offset = if layout.pushes_descriptors { offset.into() } else { 0 };
            bound.store(0, Descriptor::of_buffer(staging.raw, offset, constants.len() as u64));
        }
        let (changed, values) = (std::mem::take(&mut bound.changed), bound.values.as_ptr().cast());
        if changed == 0 && !has_new_constants {
            return Ok(());
        }
        // SAFETY: the template reads one value for each slot, and each was claimed for this command buffer.
        unsafe {
            if layout.pushes_descriptors {
                // A driver may renew all of a stage's state for a descriptor that is pushed again.
                if changed.count_ones() > SINGLE_PUSHES.min(layout.slots.len() as u32 - 1) {
                    let functions = &device.push_descriptor;
                    functions.cmd_push_descriptor_set_with_template(commands, layout.template, layout.raw, 0, values);
                } else {
                    push_singly(device, commands, layout, &bound.values, changed);
                }
                return Ok(());
            }
            if changed != 0 {
                bound.set = self.recorder.queue.current.allocate_set(device, layout.set)?;
                device.update_descriptor_set_with_template(bound.set, layout.template, values);
                self.recorder.tally.add(Count::DescriptorSets);
            }
            let dynamic_offset = (first.class == Class::Constants).then_some(bound.constants_offset);
            let (point, offsets) = (layout.bind_point, dynamic_offset.as_slice());
            device.cmd_bind_descriptor_sets(commands, point, layout.raw, 0, &[bound.set], offsets);
        }
        Ok(())
    }
}

/// # Safety
/// `commands` is recording, and has had all of this layout's other descriptors pushed.
#[inline]
unsafe fn push_singly(
    device: &Device,
    commands: vk::CommandBuffer,
    layout: &Layout,
    values: &[Descriptor],
    mut changed: u64,
) {
    while changed != 0 {
        let position = changed.trailing_zeros() as usize;
        changed &= changed - 1;
        let (Slot { kind, binding, element, .. }, value) = (layout.slots[position], &raw const values[position]);
        let write = vk::WriteDescriptorSet {
            dst_binding: binding,
            dst_array_element: element,
            descriptor_count: 1,
            descriptor_type: kind,
            p_image_info: value.cast(),
            p_buffer_info: value.cast(),
            p_texel_buffer_view: value.cast(),
            ..Default::default()
        };
        // SAFETY: the driver follows only the pointer that goes with the type.
        unsafe { device.push_descriptor.cmd_push_descriptor_set(commands, layout.bind_point, layout.raw, 0, &[write]) };
    }
}
