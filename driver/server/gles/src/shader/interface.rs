//! A stage's inputs, outputs and resources, as ESSL must spell them.
//!
//! Varyings lose their locations and match by name, which leaves the host free to pack them.

use super::{
    blocks, constants,
    module::{Module, Numeric, Variable},
};
use crate::gl;
use mgpipe_backend::{Failure, Result};
use mgpipe_core::state::{Stage, Topology};
use rspirv::spirv::{BuiltIn, Capability, Decoration, ExecutionMode, Op, StorageClass};
use std::ffi::CString;

/// What decides whether a draw needs a variant of a program.
#[derive(Clone, Copy, Default)]
pub struct Traits {
    pub clip_distances: u32,
    pub chooses_viewport: bool,
    /// Whether any stage asks for a texture's levels or samples.
    pub asks_of_textures: bool,
    pub has_unformatted_images: bool,
    pub discards: bool,
    pub writes_depth: bool,
    pub writes_sample_mask: bool,
    /// Whether the fragment stage asks for the depth and stencil tests to come before it.
    pub tests_first: bool,
    pub has_second_color: bool,
    /// The first location after those of its colours.
    pub color_locations: u32,
    pub has_flat_varyings: bool,
    /// What its geometry shader emits.
    pub emitted: Option<Topology>,
}

/// What a variant needs to know of the fragment stage and its inputs.
#[derive(Default)]
pub struct Outline {
    pub varyings: Vec<Varying>,
    pub colors: Vec<Color>,
    pub clip_distances: u32,
}

/// The parts of a varying's declaration.
pub struct Varying {
    pub qualifiers: String,
    pub ty: String,
    /// What follows the producer in its name.
    pub suffix: String,
    /// An array's length in brackets.
    pub dimension: String,
}

/// One fragment output, which may be an element of an array.
pub struct Color {
    pub location: u32,
    pub name: String,
    pub numeric: Numeric,
}

impl Varying {
    fn of(module: &Module, variable: &Variable) -> Option<Self> {
        const QUALIFIERS: [(Decoration, &str); 4] = [
            (Decoration::Flat, "flat "),
            (Decoration::NoPerspective, "noperspective "),
            (Decoration::Centroid, "centroid "),
            (Decoration::Sample, "sample "),
        ];
        let qualifiers = QUALIFIERS.iter().filter(|&&(kind, _)| module.decoration(variable.id, kind).is_some());
        let (numeric, length) = module.leaf(variable.ty)?;
        Some(Self {
            qualifiers: qualifiers.map(|&(_, word)| word).collect(),
            ty: numeric.essl(),
            suffix: suffix(module, variable)?,
            dimension: length.map_or(String::new(), |length| format!("[{length}]")),
        })
    }

    pub fn is_flat(&self) -> bool {
        self.qualifiers.contains("flat")
    }
}

/// Describes a graphics program by its last two stages.
pub fn describe(producer: &Module, fragment: &Module) -> (Outline, Traits) {
    let mut outline = Outline { clip_distances: clip_distances(producer), ..Outline::default() };
    for variable in fragment.variables() {
        if variable.class == StorageClass::Input {
            outline.varyings.extend(Varying::of(fragment, &variable));
        } else if let Some(name) = color_name(fragment, &variable) {
            let first = fragment.decoration(variable.id, Decoration::Location).unwrap_or(0);
            let Some((numeric, length)) = fragment.leaf(variable.ty) else { continue };
            outline.colors.extend((0..length.unwrap_or(1)).map(|index| {
                let name = length.map_or_else(|| name.clone(), |_| format!("{name}[{index}]"));
                Color { location: first + index, name, numeric }
            }));
        }
    }
    let outputs = [
        (ExecutionMode::OutputPoints, Topology::Points),
        (ExecutionMode::OutputLineStrip, Topology::LineStrip),
        (ExecutionMode::OutputTriangleStrip, Topology::TriangleStrip),
    ];
    let is_viewport = |variable: &Variable| {
        producer.decoration(variable.id, Decoration::BuiltIn) == Some(BuiltIn::ViewportIndex as u32)
    };
    let has_output = |kind, value| {
        let mut outputs = fragment.variables().into_iter().filter(|variable| variable.class == StorageClass::Output);
        outputs.any(|variable| fragment.decoration(variable.id, kind) == Some(value))
    };
    let traits = Traits {
        clip_distances: outline.clip_distances,
        chooses_viewport: producer.variables().iter().any(is_viewport),
        asks_of_textures: false,
        has_unformatted_images: false,
        discards: fragment.code.all_inst_iter().any(|instruction| instruction.class.opcode == Op::Kill),
        writes_depth: fragment.has_mode(ExecutionMode::DepthReplacing),
        writes_sample_mask: has_output(Decoration::BuiltIn, BuiltIn::SampleMask as u32),
        tests_first: fragment.has_mode(ExecutionMode::EarlyFragmentTests),
        has_second_color: has_output(Decoration::Index, 1),
        color_locations: outline.colors.iter().map(|color| color.location + 1).max().unwrap_or(0),
        has_flat_varyings: outline.varyings.iter().any(Varying::is_flat),
        emitted: outputs.into_iter().find(|&(mode, _)| producer.has_mode(mode)).map(|(_, topology)| topology),
    };
    (outline, traits)
}

fn suffix(module: &Module, variable: &Variable) -> Option<String> {
    let location = module.decoration(variable.id, Decoration::Location)?;
    Some(format!("{location}_{}", module.decoration(variable.id, Decoration::Component).unwrap_or(0)))
}

/// The name of an output of `producer`, and of the input that it feeds.
fn varying_name(module: &Module, variable: &Variable, producer: Stage) -> Option<String> {
    Some(format!("from{producer:?}{}", suffix(module, variable)?))
}

/// The name of a fragment output that is not a second colour.
fn color_name(module: &Module, variable: &Variable) -> Option<String> {
    let is_first = module.decoration(variable.id, Decoration::Index).unwrap_or(0) == 0;
    let is_color = module.stage == Stage::Fragment && variable.class == StorageClass::Output && is_first;
    suffix(module, variable).filter(|_| is_color).map(|suffix| format!("color{suffix}"))
}

/// Makes each array of vertex inputs, which ESSL forbids, a private variable. Gives the declarations of inputs for the
/// elements, and the code that gathers them.
pub fn split_input_arrays(module: &mut Module) -> (String, String) {
    let (mut declarations, mut code) = (String::new(), String::new());
    for variable in module.variables().into_iter().filter(|variable| variable.class == StorageClass::Input) {
        let first = module.decoration(variable.id, Decoration::Location);
        let (Some(first), Some((numeric, Some(length)))) = (first, module.leaf(variable.ty)) else { continue };
        module.undeclare(variable.id);
        module.declare(Variable { class: StorageClass::Private, ..variable });
        module.name(variable.id, format!("attributes{first}"));
        for index in 0..length {
            let location = first + index * numeric.columns;
            declarations += &format!("layout(location = {location}) in {} attribute{location};\n", numeric.essl());
            code += &format!("attributes{first}[{index}] = attribute{location};\n");
        }
    }
    (declarations, code)
}

/// Names all that the host links by name, so that stages share only what they mean to. `producer` is the stage before.
pub fn name_all(module: &mut Module, producer: Option<Stage>, constants_binding: u32) {
    let (stage, mut varyings) = (module.stage, Vec::new());
    for variable in module.variables() {
        let source = match variable.class {
            StorageClass::Input => producer,
            StorageClass::Output => Some(stage).filter(|&stage| stage < Stage::Fragment),
            _ => None,
        };
        if let Some(name) = source.and_then(|source| varying_name(module, &variable, source)) {
            module.name(variable.id, name);
            varyings.push(variable.id);
        } else if let Some(name) = color_name(module, &variable) {
            module.name(variable.id, name);
        } else if module.decoration(variable.id, Decoration::Binding).is_some() {
            module.name(variable.id, format!("resource{stage:?}{}", variable.id));
            let block = module.innermost(variable.ty);
            if !module.members(block).is_empty() {
                module.name(block, blocks::name(stage, block));
            }
            if constants::is_block(module, &variable) {
                module.undecorate(|target, kind| (target, kind) == (variable.id, Decoration::Binding));
                module.decorate(variable.id, Decoration::Binding, constants_binding);
            }
        }
    }
    module.undecorate(|target, kind| match kind {
        Decoration::XfbBuffer | Decoration::XfbStride | Decoration::Stream => true,
        Decoration::Location | Decoration::Component | Decoration::Offset => varyings.contains(&target),
        _ => false,
    });
    module.code.execution_modes.retain(|mode| !mode.operands.contains(&ExecutionMode::Xfb.into()));
}

/// How many clip distances a stage writes.
fn clip_distances(module: &Module) -> u32 {
    let is_declared = |declaration: &rspirv::dr::Instruction| {
        declaration.class.opcode == Op::Capability && declaration.operands == [Capability::ClipDistance.into()]
    };
    let wanted = Some(BuiltIn::ClipDistance as u32);
    let array = |variable: Variable| {
        let mut members = (0..).zip(module.members(variable.ty));
        let member =
            members.find(|&(member, _)| module.member_decoration(variable.ty, member, Decoration::BuiltIn) == wanted);
        let own = (module.decoration(variable.id, Decoration::BuiltIn) == wanted).then_some(variable.ty);
        module.array(own.or(member.map(|(_, ty)| ty))?)
    };
    let mut outputs = module.variables().into_iter().filter(|variable| variable.class == StorageClass::Output);
    let length = outputs.find_map(array).map_or(0, |(_, length)| length);
    if module.code.capabilities.iter().any(is_declared) { length } else { 0 }
}

/// An output that feedback captures.
struct Capture {
    buffer: u32,
    offset: u32,
    bytes: u32,
    stride: u32,
    name: String,
}

fn capture(module: &Module, variable: &Variable) -> Option<Capture> {
    let decoration = |kind| module.decoration(variable.id, kind);
    let (numeric, elements) = module.leaf(variable.ty)?;
    Some(Capture {
        buffer: decoration(Decoration::XfbBuffer)?,
        offset: decoration(Decoration::Offset)?,
        bytes: elements.unwrap_or(1).saturating_mul(4 * numeric.rows * numeric.columns),
        stride: decoration(Decoration::XfbStride)?,
        name: varying_name(module, variable, module.stage)?,
    })
}

/// The outputs that feedback captures, in order, and the host's mode for them.
pub fn captures(module: &Module) -> Result<Option<(Vec<CString>, u32)>> {
    let mut captures: Vec<_> = module.variables().iter().filter_map(|variable| capture(module, variable)).collect();
    captures.sort_by_key(|capture| (capture.buffer, capture.offset));
    let Some(first) = captures.first() else { return Ok(None) };

    let follow =
        |end: u32, next: &Capture| (next.buffer == 0 && next.offset == end).then(|| end.saturating_add(next.bytes));
    let fills_own_buffer =
        |(index, one): (u32, &Capture)| (one.buffer, one.offset, one.bytes) == (index, 0, one.stride);
    let mode = if captures.iter().try_fold(0, follow) == Some(first.stride) {
        gl::INTERLEAVED_ATTRIBS
    } else if (0..).zip(&captures).all(fills_own_buffer) {
        gl::SEPARATE_ATTRIBS
    } else {
        return Err(Failure::unsupported("OpenGL ES cannot leave gaps in what feedback captures"));
    };
    let names = captures.into_iter().map(|capture| CString::new(capture.name).expect("the name has no NUL"));
    Ok(Some((names.collect(), mode)))
}

/// ESSL 3.10 allows qualifiers in any order, but NVIDIA's compiler keeps to that of 3.00.
pub fn put_invariant_first(source: &mut String) {
    if source.contains(" invariant ") {
        for qualifier in ["sample", "patch", "centroid", "noperspective", "flat"] {
            *source = source.replace(&format!("{qualifier} invariant "), &format!("invariant {qualifier} "));
        }
    }
}

/// NVIDIA lets a fragment shader read `gl_ViewportIndex` only under the name of its own extension.
pub fn allow_reading_viewport(source: &mut String) {
    if source.contains("gl_ViewportIndex") {
        let directive = "\n#ifdef GL_NV_viewport_array\n#extension GL_NV_viewport_array : enable\n#endif\n";
        *source = source.replacen('\n', directive, 1);
    }
}
