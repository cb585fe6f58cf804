//! Inputs and outputs: vertex attributes, what passes between stages, fragment colours and captures.

use crate::{
    Interface, Result, Scalar,
    module::{Id, Parsed, Variable},
    require,
    types::Kind,
};
use mgpipe_core::{
    capabilities::Limits,
    limits::{COLOR_ATTACHMENTS, FEEDBACK_BUFFERS, VERTEX_ATTRIBUTES},
    state::Stage,
};
use spirv::{BuiltIn, Decoration, StorageClass};

/// The type of number at each location of one side of a stage.
pub(crate) type Locations = Vec<Option<Scalar>>;

/// Checks a stage's inputs against what the stage before has `produced`, and replaces that with its own outputs.
pub(crate) fn reflect(
    module: &Parsed<'_>,
    limits: &Limits,
    produced: &mut Locations,
    interface: &mut Interface,
) -> Result {
    let own = &limits.stages[module.stage as usize];
    let (input_limit, output_limit) = match module.stage {
        Stage::Vertex => (limits.vertex_attributes.min(VERTEX_ATTRIBUTES as u32), own.output_components / 4),
        Stage::Fragment => (own.input_components / 4, limits.color_attachments.min(COLOR_ATTACHMENTS as u32)),
        _ => (own.input_components / 4, own.output_components / 4),
    };

    let (mut inputs, mut unused, mut outputs) = (Locations::new(), Locations::new(), Locations::new());
    for variable in module.variables_in(StorageClass::Input) {
        place(module, variable, limits, input_limit, if module.uses(variable) { &mut inputs } else { &mut unused })?;
    }
    for variable in module.variables_in(StorageClass::Output) {
        if module.decorations.of(variable.id, Decoration::Index).is_some_and(|index| index > 0) {
            place(module, variable, limits, 1, &mut unused)?;
            interface.has_second_color = true;
        } else {
            place(module, variable, limits, output_limit, &mut outputs)?;
        }
        reflect_capture(module, variable, limits, interface)?;
    }

    if module.stage == Stage::Vertex {
        interface.vertex_inputs = inputs;
    } else {
        for (location, input) in inputs.iter().enumerate().filter(|(_, input)| input.is_some()) {
            require!(produced.get(location) == Some(input), "the input at location {location} has no matching output");
        }
    }
    if module.stage == Stage::Fragment {
        interface.fragment_outputs.clone_from(&outputs);
    }
    *produced = outputs;
    Ok(())
}

/// A variable's type for one vertex. Some stages see an array of several.
fn vertex_type(module: &Parsed<'_>, variable: Variable) -> Id {
    let (element, _) = module.types.elements(variable.content);
    let is_patch = module.decorations.of(variable.id, Decoration::Patch).is_some()
        || module.decorations.of_member(element, 0, Decoration::Patch).is_some();
    let is_arrayed = match module.stage {
        Stage::TessellationControl => true,
        Stage::TessellationEvaluation | Stage::Geometry => variable.class == StorageClass::Input,
        _ => false,
    };
    if is_arrayed && !is_patch { element } else { variable.content }
}

/// Marks the locations that a variable takes, all below `limit`.
fn place(module: &Parsed<'_>, variable: Variable, limits: &Limits, limit: u32, locations: &mut Locations) -> Result {
    let Parsed { types, decorations, .. } = module;
    let content = vertex_type(module, variable);
    if let Some(built_in) = decorations.of(variable.id, Decoration::BuiltIn) {
        return if module.uses(variable) { check_distances(module, built_in, content, limits) } else { Ok(()) };
    }
    let members = match types.get(content).kind {
        Kind::Struct(members) => members,
        _ => &[content],
    };
    let mut next = decorations.of(variable.id, Decoration::Location).unwrap_or(u32::MAX);
    for (index, &member) in (0..).zip(members) {
        if let Some(built_in) = decorations.of_member(content, index, Decoration::BuiltIn) {
            check_distances(module, built_in, member, limits)?;
            continue;
        }
        let member = types.get(member);
        let first = decorations.of_member(content, index, Decoration::Location).unwrap_or(next);
        next = first.saturating_add(member.locations);
        require!(next <= limit, "{:?} locations {first} to {next} are past the device's {limit}", variable.class);
        locations.resize(locations.len().max(next as usize), None);
        locations[first as usize..next as usize].fill(member.scalar);
    }
    Ok(())
}

fn check_distances(module: &Parsed<'_>, built_in: u32, content: Id, limits: &Limits) -> Result {
    if matches!(BuiltIn::from_u32(built_in), Some(BuiltIn::ClipDistance | BuiltIn::CullDistance)) {
        // A block of built-ins declares one distance even where the device has none.
        let (count, most) = (module.types.get(content).words, limits.clip_distances.max(1));
        require!(count <= most, "{count} distances are past the device's {most}");
    }
    Ok(())
}

fn reflect_capture(module: &Parsed<'_>, variable: Variable, limits: &Limits, interface: &mut Interface) -> Result {
    let decoration = |decoration| module.decorations.of(variable.id, decoration);
    let (stream, streams) = (decoration(Decoration::Stream).unwrap_or(0), limits.feedback_streams.max(1));
    require!(stream < streams, "stream {stream} is past the device's {streams}");
    let (block, _) = module.types.elements(variable.content);
    if let Kind::Struct(members) = module.types.get(block).kind {
        let has_offset = |index| module.decorations.of_member(block, index, Decoration::Offset).is_some();
        let is_captured = decoration(Decoration::XfbBuffer).is_some() && (0..members.len() as u32).any(has_offset);
        require!(!is_captured, "a captured block is outside the pipe's dialect");
    }
    let (Some(buffer), Some(offset)) = (decoration(Decoration::XfbBuffer), decoration(Decoration::Offset)) else {
        return Ok(());
    };
    let buffers = limits.feedback_buffers.min(FEEDBACK_BUFFERS as u32);
    require!(buffer < buffers, "feedback buffer {buffer} is past the device's {buffers}");
    let stride = decoration(Decoration::XfbStride).unwrap_or(0);
    let end = module.types.get(variable.content).words.saturating_mul(4).saturating_add(offset);
    let fits = end <= stride && (offset | stride).is_multiple_of(4) && stride / 4 <= limits.feedback_components;
    require!(fits, "bytes {offset} to {end} of a stride of {stride} cannot be captured");
    let known = &mut interface.feedback_strides[buffer as usize];
    require!(*known == 0 || *known == stride, "feedback buffer {buffer} has strides {known} and {stride}");
    *known = stride;
    Ok(())
}
