//! A program's slots as one descriptor set, and its constants as push constants where they fit.

use super::patch::CLASSES;
use crate::{device::Device, error::Checked, translate};
use ash::vk::{self, DescriptorType as Type, Handle as _};
use mgpipe_backend::{BlockSlot, Interface, Result, Stages, TextureSlot};
use std::mem::offset_of;

/// Where a descriptor's object is bound. The order is that of the dialect's sets.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Class {
    Constants,
    UniformBuffer,
    Texture,
    StorageBuffer,
    Image,
}

/// One descriptor that a program reads.
#[derive(Clone, Copy)]
pub(crate) struct Slot {
    pub class: Class,
    pub index: usize,
    pub stages: vk::PipelineStageFlags,
    shader_stages: vk::ShaderStageFlags,
    pub kind: Type,
    pub binding: u32,
    pub element: u32,
}

/// What an update template reads for one [`Slot`]: a buffer's or an image's description, or a view of texels.
/// Whole words stay in registers, where a union would be put together in memory and stall whatever reads it.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(C)]
pub(crate) struct Descriptor(u64, u64, u64);

const _: () = assert!(
    cfg!(target_endian = "little")
        && offset_of!(vk::DescriptorBufferInfo, offset) == 8
        && offset_of!(vk::DescriptorBufferInfo, range) == 16
        && offset_of!(vk::DescriptorImageInfo, image_view) == 8
        && offset_of!(vk::DescriptorImageInfo, image_layout) == 16
);

impl Descriptor {
    pub const NONE: Self = Self(0, 0, 0);

    #[inline]
    pub fn of_buffer(buffer: vk::Buffer, offset: u64, range: u64) -> Self {
        Self(buffer.as_raw(), offset, range)
    }

    /// Whether a buffer's descriptor is of this one.
    #[inline]
    pub fn is_in(self, buffer: vk::Buffer) -> bool {
        self.0 == buffer.as_raw()
    }

    #[inline]
    pub fn of_image(sampler: vk::Sampler, view: vk::ImageView, layout: vk::ImageLayout) -> Self {
        Self(sampler.as_raw(), view.as_raw(), layout.as_raw().cast_unsigned().into())
    }

    #[inline]
    pub fn of_texels(view: vk::BufferView) -> Self {
        Self(view.as_raw(), 0, 0)
    }
}

#[derive(Default)]
pub(crate) struct Layout {
    pub raw: vk::PipelineLayout,
    pub set: vk::DescriptorSetLayout,
    pub template: vk::DescriptorUpdateTemplate,
    pub bind_point: vk::PipelineBindPoint,
    /// The constants come first, unless they are pushed.
    pub slots: Vec<Slot>,
    /// Whether any slot takes a buffer, which may be renamed.
    pub has_buffers: bool,
    pub pushes_descriptors: bool,
    /// Each stage's push constants, and where in the constants their bytes start.
    pub pushed: Vec<(vk::PushConstantRange, u32)>,
}

/// The first binding of each class.
pub(super) fn bases(interface: &Interface) -> [u32; CLASSES] {
    let counts = [0, 1, interface.uniform_buffers.len(), interface.textures.len(), interface.storage_buffers.len()];
    std::array::from_fn(|class| counts[..=class].iter().sum::<usize>() as u32)
}

fn slot(class: Class, index: usize, kind: Type, stages: Stages, element: u32) -> Slot {
    let (stages, shader_stages) = (translate::pipeline_stages(stages), translate::shader_stages(stages));
    Slot { class, index, stages, shader_stages, kind, binding: 0, element }
}

fn used<T: Copy>(slots: &[Option<T>]) -> impl Iterator<Item = (usize, T)> {
    slots.iter().enumerate().filter_map(|(index, slot)| Some((index, (*slot)?)))
}

fn resource_slots(interface: &Interface) -> impl Iterator<Item = Slot> {
    let block =
        |class, kind| move |(index, block): (usize, BlockSlot)| slot(class, index, kind, block.stages, block.element);
    let view = |class, image, texels| {
        move |(index, view): (usize, TextureSlot)| {
            slot(class, index, if view.target.is_some() { image } else { texels }, view.stages, view.element)
        }
    };
    (used(&interface.uniform_buffers).map(block(Class::UniformBuffer, Type::UNIFORM_BUFFER)))
        .chain(used(&interface.textures).map(view(
            Class::Texture,
            Type::COMBINED_IMAGE_SAMPLER,
            Type::UNIFORM_TEXEL_BUFFER,
        )))
        .chain(used(&interface.storage_buffers).map(block(Class::StorageBuffer, Type::STORAGE_BUFFER)))
        .chain(used(&interface.images).map(view(Class::Image, Type::STORAGE_IMAGE, Type::STORAGE_TEXEL_BUFFER)))
}

impl Layout {
    /// Makes the Vulkan objects. After a failure, those that were made are still there to destroy.
    pub(super) fn build(&mut self, device: &Device, interface: &Interface, pushes_constants: bool) -> Result {
        let has_constants = !interface.constant_stages.is_empty() && interface.constant_bytes != 0;
        self.slots = resource_slots(interface).collect();
        self.has_buffers =
            self.slots.iter().any(|slot| !matches!(slot.kind, Type::COMBINED_IMAGE_SAMPLER | Type::STORAGE_IMAGE));
        self.pushes_descriptors = self.slots.len() < device.has.push_descriptors as usize;
        if has_constants && !pushes_constants {
            // With a dynamic offset, new constants need no new set.
            let kind = if self.pushes_descriptors { Type::UNIFORM_BUFFER } else { Type::UNIFORM_BUFFER_DYNAMIC };
            self.slots.insert(0, slot(Class::Constants, 0, kind, interface.constant_stages, 0));
        }

        let bases = bases(interface);
        self.slots
            .iter_mut()
            .for_each(|slot| slot.binding = bases[slot.class as usize] + slot.index as u32 - slot.element);
        let (bindings, entries) = self.describe();
        let mut set = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
        let mut template = vk::DescriptorUpdateTemplateCreateInfo::default().descriptor_update_entries(&entries);
        if self.pushes_descriptors {
            set.flags = vk::DescriptorSetLayoutCreateFlags::PUSH_DESCRIPTOR_KHR;
            template.template_type = vk::DescriptorUpdateTemplateType::PUSH_DESCRIPTORS_KHR;
        }
        let pushed: Vec<_> = self.pushed.iter().map(|&(range, _)| range).collect();
        // SAFETY: the server has held the program to the device's limits.
        unsafe {
            self.set = device.create_descriptor_set_layout(&set, None).checked()?;
            let sets = [self.set];
            let info = vk::PipelineLayoutCreateInfo::default().set_layouts(&sets).push_constant_ranges(&pushed);
            self.raw = device.create_pipeline_layout(&info, None).checked()?;
            if !entries.is_empty() {
                let info = template
                    .descriptor_set_layout(self.set)
                    .pipeline_bind_point(self.bind_point)
                    .pipeline_layout(self.raw);
                self.template = device.create_descriptor_update_template(&info, None).checked()?;
            }
        }
        Ok(())
    }

    fn describe(&self) -> (Vec<vk::DescriptorSetLayoutBinding<'static>>, Vec<vk::DescriptorUpdateTemplateEntry>) {
        let (mut bindings, mut entries) = (Vec::new(), Vec::new());
        let mut offset = 0;
        for array in self.slots.chunk_by(|_, next| next.element != 0) {
            let (first, count) = (array[0], array.len() as u32);
            let binding = first.binding;
            let described = vk::DescriptorSetLayoutBinding::default().binding(binding).descriptor_type(first.kind);
            bindings.push(described.descriptor_count(count).stage_flags(first.shader_stages));
            let entry = vk::DescriptorUpdateTemplateEntry::default().dst_binding(binding).descriptor_type(first.kind);
            entries.push(entry.descriptor_count(count).offset(offset).stride(size_of::<Descriptor>()));
            offset += array.len() * size_of::<Descriptor>();
        }
        (bindings, entries)
    }

    /// # Safety
    /// Nothing uses the layout any more.
    pub(super) unsafe fn destroy(&self, device: &Device) {
        // SAFETY: passed on to the caller. Null objects are ignored.
        unsafe {
            device.destroy_descriptor_update_template(self.template, None);
            device.destroy_pipeline_layout(self.raw, None);
            device.destroy_descriptor_set_layout(self.set, None);
        }
    }
}
