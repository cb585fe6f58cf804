//! A program's constants, blocks, textures and images. A descriptor set names the class, and a binding the slot.

use crate::{
    BlockSlot, Interface, Rejection, Result, Scalar, Stages, TextureSlot,
    module::{Id, Instruction, Parsed, Variable},
    require,
    types::Kind,
};
use mgpipe_core::{
    capabilities::Limits,
    limits::{CONSTANT_BYTES, IMAGES, STORAGE_BUFFERS, TEXTURES, UNIFORM_BUFFERS},
    resource::Target,
};
use spirv::{Decoration, Dim, StorageClass};
use std::ops::Range;

const CONSTANTS_SET: u32 = 0;
const UNIFORM_SET: u32 = 1;
const TEXTURE_SET: u32 = 2;
const STORAGE_SET: u32 = 3;
const IMAGE_SET: u32 = 4;

/// What the two kinds of slot have in common.
trait Slot: Copy {
    fn stages(&self) -> Stages;
    /// This slot as the given element of its array.
    fn element(self, element: u32) -> Self;
    /// One slot for two declarations, unless they disagree.
    fn merged(self, other: Self) -> Option<Self>;
}

impl Slot for BlockSlot {
    fn stages(&self) -> Stages {
        self.stages
    }

    fn element(self, element: u32) -> Self {
        Self { element, ..self }
    }

    fn merged(self, other: Self) -> Option<Self> {
        let merged = Self { stages: self.stages | other.stages, bytes: self.bytes.max(other.bytes), ..self };
        (self.element == other.element).then_some(merged)
    }
}

impl Slot for TextureSlot {
    fn stages(&self) -> Stages {
        self.stages
    }

    fn element(self, element: u32) -> Self {
        Self { element, ..self }
    }

    fn merged(self, other: Self) -> Option<Self> {
        let stages = self.stages | other.stages;
        Some(Self { stages, ..self }).filter(|&merged| merged == Self { stages, ..other })
    }
}

/// The slots that one variable takes.
struct Declaration {
    slots: Range<u32>,
    is_used: bool,
}

impl Declaration {
    fn claim<S: Slot>(&self, list: &mut Vec<Option<S>>, limit: usize, class: &str, slot: S) -> Result {
        let Range { start, end } = self.slots;
        require!(start < end && end as usize <= limit, "{class} slots {start} to {end} are not within the {limit}");
        list.resize(list.len().max(end as usize), None);
        if self.is_used {
            for (element, place) in (0..).zip(&mut list[start as usize..end as usize]) {
                let slot = slot.element(element);
                *place = place.map_or(Some(slot), |earlier| earlier.merged(slot));
                require!(place.is_some(), "{class} slot {} has two declarations that disagree", start + element);
            }
        }
        Ok(())
    }
}

pub(crate) fn reflect(module: &Parsed<'_>, limits: &Limits, interface: &mut Interface) -> Result {
    let classes = [StorageClass::UniformConstant, StorageClass::Uniform, StorageClass::StorageBuffer];
    for &variable in module.variables.iter().filter(|variable| classes.contains(&variable.class)) {
        declare(module, variable, limits, interface)?;
    }
    let own = &limits.stages[module.stage as usize];
    check_counts(interface, module.stage.into(), [own.uniform_buffers, own.textures, own.storage_buffers, own.images])
}

/// Checks what the stages use together, and rounds up the constants.
pub(crate) fn check_totals(interface: &mut Interface, limits: &Limits) -> Result {
    let (bytes, most) = (interface.constant_bytes, limits.constant_bytes.min(CONSTANT_BYTES));
    require!(bytes <= most, "{bytes} bytes of constants (uniforms and GL state) are past the device's {most}");
    interface.constant_bytes = bytes.next_multiple_of(16);
    let most = [
        limits.combined_uniform_buffers,
        limits.combined_textures,
        limits.combined_storage_buffers,
        limits.combined_images,
    ];
    check_counts(interface, Stages::all(), most)
}

fn check_counts(interface: &Interface, stages: Stages, most: [u32; 4]) -> Result {
    fn count(slots: &[Option<impl Slot>], stages: Stages) -> usize {
        slots.iter().flatten().filter(|slot| slot.stages().intersects(stages)).count()
    }
    let counts = [
        ("uniform buffers", count(&interface.uniform_buffers, stages)),
        ("textures", count(&interface.textures, stages)),
        ("storage buffers", count(&interface.storage_buffers, stages)),
        ("images", count(&interface.images, stages)),
    ];
    for ((class, count), most) in counts.into_iter().zip(most) {
        require!(count <= most as usize, "{count} {class} are past the device's {most}");
    }
    Ok(())
}

fn declare(module: &Parsed<'_>, variable: Variable, limits: &Limits, interface: &mut Interface) -> Result {
    let Parsed { types, decorations, .. } = module;
    let (stages, is_used) = (Stages::from(module.stage), module.uses(variable));
    let (content, count) = types.elements(variable.content);
    let set = decorations.of(variable.id, Decoration::DescriptorSet);
    let first = decorations.of(variable.id, Decoration::Binding).unwrap_or(u32::MAX);
    let declaration = Declaration { slots: first..first.saturating_add(count), is_used };

    let is_storage =
        variable.class == StorageClass::StorageBuffer || decorations.of(content, Decoration::BufferBlock).is_some();
    let block = |most: u32| {
        let bytes = types.block_bytes(content, decorations);
        require!(bytes <= most, "a block of {bytes} bytes is past the device's {most}");
        Ok(BlockSlot { stages, element: 0, bytes })
    };
    match (set, types.get(content).kind) {
        (Some(CONSTANTS_SET), Kind::Struct(_)) if !is_storage && first == 0 && content == variable.content => {
            interface.constant_bytes = interface.constant_bytes.max(block(CONSTANT_BYTES)?.bytes);
            interface.constant_stages |= stages;
            Ok(())
        }
        (Some(UNIFORM_SET), Kind::Struct(_)) if !is_storage => {
            let slot = block(limits.uniform_buffer_bytes)?;
            declaration.claim(&mut interface.uniform_buffers, UNIFORM_BUFFERS, "uniform buffer", slot)
        }
        (Some(STORAGE_SET), Kind::Struct(_)) if is_storage => {
            let slot = block(limits.storage_buffer_bytes)?;
            declaration.claim(&mut interface.storage_buffers, STORAGE_BUFFERS, "storage buffer", slot)
        }
        (Some(TEXTURE_SET), Kind::SampledImage(image)) => {
            declaration.claim(&mut interface.textures, TEXTURES, "texture", texture_slot(module, image)?)
        }
        (Some(TEXTURE_SET), Kind::Image(image)) if dimension(image) == Some(Dim::DimBuffer) && !is_stored(image) => {
            declaration.claim(&mut interface.textures, TEXTURES, "texture", texture_slot(module, content)?)
        }
        (Some(IMAGE_SET), Kind::Image(image)) if is_stored(image) => {
            declaration.claim(&mut interface.images, IMAGES, "image", texture_slot(module, content)?)
        }
        _ => Err(Rejection(format!("variable {} does not belong in descriptor set {set:?}", variable.id))),
    }
}

fn dimension(image: Instruction<'_>) -> Option<Dim> {
    Dim::from_u32(image.word(2))
}

fn is_stored(image: Instruction<'_>) -> bool {
    image.word(6) == 2
}

fn texture_slot(module: &Parsed<'_>, id: Id) -> Result<TextureSlot> {
    let outside = || Rejection(format!("image type {id} is outside the pipe's dialect"));
    let Kind::Image(image) = module.types.get(id).kind else { return Err(outside()) };
    let [is_shadow, is_array, is_multisampled] = [3, 4, 5].map(|index| image.word(index) == 1);
    let target = match (dimension(image), is_array) {
        (Some(Dim::Dim2D), false) => Some(Target::Plane),
        (Some(Dim::Dim2D), true) => Some(Target::PlaneArray),
        (Some(Dim::Dim3D), false) => Some(Target::Volume),
        (Some(Dim::DimCube), false) => Some(Target::Cube),
        (Some(Dim::DimCube), true) => Some(Target::CubeArray),
        (Some(Dim::DimBuffer), false) => None,
        _ => return Err(outside()),
    };
    let scalar =
        module.types.get(image.word(1)).scalar.filter(|&scalar| scalar != Scalar::Double).ok_or_else(outside)?;
    Ok(TextureSlot { stages: module.stage.into(), element: 0, target, scalar, is_multisampled, is_shadow })
}
