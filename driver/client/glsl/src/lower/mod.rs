//! The passes that need to see only one stage: from a module as it was declared to one whose interface is a list of leaves.

mod indexing;
pub mod leaf;
mod shape;
mod split;
mod textures;

use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{Capability, Decoration, ExecutionMode, MemorySemantics, Op};
use serde::{Deserialize, Serialize};

use self::leaf::Leaf;
pub use self::shape::varying_locations;
use crate::editor::{Editor, Operands};
use crate::front::Translation;
use crate::front::declaration::{Interface, MEMORY_DECORATIONS, Storage, Variable};
use crate::front::version::Version;
use crate::{Layout, Limits, Primitive, Result, Spacing, Stage};

/// What only the removed declarations needed. Composing requires some of them again.
const DROPPED_CAPABILITIES: [Capability; 12] = [
    Capability::AtomicStorage,
    Capability::Sampled1D,
    Capability::Image1D,
    Capability::SampledRect,
    Capability::ImageRect,
    Capability::ClipDistance,
    Capability::CullDistance,
    Capability::GeometryPointSize,
    Capability::TessellationPointSize,
    Capability::TransformFeedback,
    Capability::UniformTexelBufferArrayDynamicIndexing,
    Capability::StorageTexelBufferArrayDynamicIndexing,
];

/// One stage, ready to be linked.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Lowered {
    pub stage: Stage,
    pub version: Version,
    pub interface: Interface,
    pub layout: Layout,
    pub origin_upper_left: bool,
    pub pixel_center_integer: bool,
    pub leaves: Vec<Leaf>,
    pub words: Vec<u32>,
}

impl Lowered {
    pub fn variables(&self, storage: Storage) -> impl Iterator<Item = &Variable> {
        self.interface.variables.iter().filter(move |variable| variable.storage == storage)
    }

    pub fn used_leaves(&self, storage: Storage) -> impl Iterator<Item = &Leaf> {
        self.leaves.iter().filter(move |leaf| leaf.storage == storage && leaf.is_used())
    }

    pub fn leaf(&self, storage: Storage, name: &str) -> Option<&Leaf> {
        self.leaves.iter().find(|leaf| leaf.storage == storage && leaf.name == name)
    }

    pub fn uses(&self, storage: Storage, name: &str) -> bool {
        self.leaf(storage, name).is_some_and(Leaf::is_used)
    }

    /// Whether the variable's outermost array has an element for each vertex of a primitive.
    pub fn is_per_vertex(&self, variable: &Variable) -> bool {
        is_per_vertex(self.stage, variable)
    }
}

fn is_per_vertex(stage: Stage, variable: &Variable) -> bool {
    let arrayed = matches!(
        (stage, variable.storage),
        (Stage::TessControl, Storage::Output)
            | (Stage::TessControl | Stage::TessEvaluation | Stage::Geometry, Storage::Input)
    );
    arrayed && !variable.field.dimensions.is_empty() && !variable.field.any(&|field| field.qualifiers.patch)
}

pub fn lower(stage: Stage, translation: Translation, limits: &Limits) -> Result<Lowered> {
    let Translation { version, mut interface, mut editor, roots } = translation;
    let layout = layout(stage, &editor.module.execution_modes);
    let origin_upper_left = take_mode(&mut editor, ExecutionMode::OriginUpperLeft);
    let pixel_center_integer = take_mode(&mut editor, ExecutionMode::PixelCenterInteger);
    take_mode(&mut editor, ExecutionMode::OriginLowerLeft);
    take_mode(&mut editor, ExecutionMode::Xfb);

    textures::lower(&mut editor);
    if editor.module.capabilities.iter().any(|capability| capability.operands[0] == Capability::AtomicStorage.into()) {
        editor.rewrite(order_counters_as_buffers);
    }
    let vertices = |variable: &Variable| {
        is_per_vertex(stage, variable).then(|| match (stage, variable.storage) {
            (Stage::Geometry, _) => layout.input.map_or(1, Primitive::vertices),
            (_, Storage::Output) => layout.output_vertices,
            _ => limits.patch_vertices,
        })
    };
    let shapes = shape::shapes(&mut editor, &interface.variables, &roots, vertices)?;
    let owners = shapes.owners.clone();
    let mut leaves = split::split(&mut editor, shapes)?;
    indexing::lower(&mut editor, &leaves, interface.has_shadow_vectors)?;
    strip(&mut editor, version);
    for (leaf, owner) in leaves.iter().zip(owners) {
        let variable = &mut interface.variables[owner];
        let each = leaf.elements() / variable.field.dimensions.first().map_or(1, |&length| length.max(1));
        variable.reached_length = variable.reached_length.max(leaf.extent.div_ceil(each.max(1)));
    }
    // Built-in arrays are as long as the limits allow, and most shaders use one element or two.
    for leaf in leaves.iter_mut().filter(|leaf| is_trimmed(leaf)) {
        leaf.count = leaf.count.map(|count| leaf.extent.clamp(1, count));
    }
    Ok(Lowered {
        stage,
        version,
        interface,
        layout,
        origin_upper_left,
        pixel_center_integer,
        leaves,
        words: editor.assemble(),
    })
}

fn is_trimmed(leaf: &Leaf) -> bool {
    leaf.is_reserved() && leaf.built_in.is_none() && !leaf.name.ends_with("Distance")
}

fn take_mode(editor: &mut Editor, mode: ExecutionMode) -> bool {
    let modes = &mut editor.module.execution_modes;
    modes.extract_if(.., |instruction| instruction.operands[1] == mode.into()).count() > 0
}

fn layout(stage: Stage, modes: &[Instruction]) -> Layout {
    let mut layout = Layout::default();
    for mode in modes {
        match mode.operands[1].unwrap_execution_mode() {
            ExecutionMode::InputPoints => layout.input = Some(Primitive::Points),
            ExecutionMode::InputLines => layout.input = Some(Primitive::Lines),
            ExecutionMode::InputLinesAdjacency => layout.input = Some(Primitive::LinesAdjacency),
            ExecutionMode::Triangles => layout.input = Some(Primitive::Triangles),
            ExecutionMode::InputTrianglesAdjacency => layout.input = Some(Primitive::TrianglesAdjacency),
            ExecutionMode::Quads => layout.input = Some(Primitive::Quads),
            ExecutionMode::Isolines => layout.input = Some(Primitive::Isolines),
            ExecutionMode::OutputPoints | ExecutionMode::PointMode => layout.output = Some(Primitive::Points),
            ExecutionMode::OutputLineStrip => layout.output = Some(Primitive::Lines),
            ExecutionMode::OutputTriangleStrip => layout.output = Some(Primitive::Triangles),
            ExecutionMode::OutputVertices => layout.output_vertices = mode.literal(2),
            ExecutionMode::Invocations => layout.invocations = mode.literal(2),
            ExecutionMode::SpacingFractionalEven => layout.spacing = Spacing::FractionalEven,
            ExecutionMode::SpacingFractionalOdd => layout.spacing = Spacing::FractionalOdd,
            ExecutionMode::VertexOrderCw => layout.clockwise = true,
            ExecutionMode::LocalSize => layout.local_size = [2, 3, 4].map(|index| mode.literal(index)),
            _ => {}
        }
    }
    if stage == Stage::TessEvaluation {
        let lines = layout.input == Some(Primitive::Isolines);
        layout.output.get_or_insert(if lines { Primitive::Lines } else { Primitive::Triangles });
    }
    layout
}

/// Atomic counters live in storage blocks, so a barrier for the one becomes a barrier for the other.
fn order_counters_as_buffers(editor: &mut Editor, mut instruction: Instruction) {
    let (counters, buffers) = (MemorySemantics::ATOMIC_COUNTER_MEMORY.bits(), MemorySemantics::UNIFORM_MEMORY.bits());
    if matches!(instruction.op(), Op::MemoryBarrier | Op::ControlBarrier)
        && let Some(Operand::IdMemorySemantics(id)) = instruction.operands.last_mut()
        && let Some(semantics) = editor.constant_value(*id).filter(|semantics| semantics & counters != 0)
    {
        *id = editor.uint(semantics & !counters | buffers);
    }
    editor.code.push(instruction);
}

/// Removes names, and what spoke of the old interface. Only in ES does precision mean anything.
fn strip(editor: &mut Editor, version: Version) {
    use Decoration::*;
    let module = &mut editor.module;
    module.debug_names.clear();
    module.debug_string_source.clear();
    module.debug_module_processed.clear();
    module.entry_points[0].operands.truncate(3);
    module
        .capabilities
        .retain(|capability| !DROPPED_CAPABILITIES.contains(&capability.operands[0].unwrap_capability()));
    let lowered = ["SPV_KHR_shader_atomic_counter_ops", "SPV_EXT_descriptor_indexing"].map(Operand::from);
    module.extensions.retain(|extension| !lowered.contains(&extension.operands[0]));
    module.capabilities.retain(|capability| capability.operands[0] != Capability::AtomicStorageOps.into());
    let kept = [Block, BufferBlock, Offset, ArrayStride, MatrixStride, RowMajor, ColMajor, NoContraction];
    module.annotations.retain(|annotation| {
        let member = annotation.op() == Op::MemberDecorate;
        let decoration = annotation.operands[1 + usize::from(member)].unwrap_decoration();
        kept.contains(&decoration)
            || (member && MEMORY_DECORATIONS.contains(&decoration))
            || (decoration == RelaxedPrecision && version.is_es())
    });
}
