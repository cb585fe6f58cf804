//! The link checks between one stage's outputs and the next one's inputs.

use super::matching::{agree, same_element};
use crate::front::declaration::{Element, Field, Interpolation, Qualifiers, Storage, Variable};
use crate::front::version::Version;
use crate::lower::Lowered;
use crate::lower::leaf::Leaf;
use crate::{Limits, Result, Stage, ensure};

/// Each colour input, and the outputs that feed it on front and back faces.
pub const COLORS: [[&str; 3]; 2] = [
    ["gl_Color", "gl_FrontColor", "gl_BackColor"],
    ["gl_SecondaryColor", "gl_FrontSecondaryColor", "gl_BackSecondaryColor"],
];

/// The index of the output that feeds `input`: the one at its location if the shaders give both one, or else by name.
pub fn source(outputs: &[Leaf], input: &Leaf) -> Option<usize> {
    let position =
        |leaf: &Leaf| Some((leaf.qualifiers.location?, leaf.qualifiers.component.unwrap_or(0), leaf.qualifiers.patch));
    let find =
        |test: &dyn Fn(&Leaf) -> bool| outputs.iter().position(|leaf| leaf.storage == Storage::Output && test(leaf));
    let by_location = position(input).and_then(|wanted| find(&|output| position(output) == Some(wanted)));
    by_location.or_else(|| find(&|output| output.name == input.name && position(output).and(position(input)).is_none()))
}

pub fn check(producer: &Lowered, consumer: &Lowered, version: Version, separable: bool, limits: &Limits) -> Result {
    let (from, to) = (producer.stage, consumer.stage);
    for input in consumer.variables(Storage::Input).filter(|input| !input.name().starts_with("gl_")) {
        let name = input.name();
        if input.field.any(&|field| field.qualifiers.location.is_some()) {
            continue;
        }
        let same_name = |output: &&Variable| {
            output.name() == name && output.field.block().is_some() == input.field.block().is_some()
        };
        let Some(output) = producer.variables(Storage::Output).find(same_name) else {
            ensure!(!input.used, "the {to} shader reads '{name}', which the {from} shader does not declare");
            continue;
        };
        let (written, read) = (dimensions(producer, output), dimensions(consumer, input));
        let alike =
            |output: &Field, input: &Field| qualifier_mismatch(output.qualifiers, input.qualifiers, version).is_none();
        ensure!(
            written == read && same_element(&output.field, &input.field, &alike),
            "'{name}' has one type in the {from} shader and another in the {to} shader"
        );
        let mut qualifiers = output.field.qualifiers;
        qualifiers.invariant &= !producer.interface.all_invariant || input.field.qualifiers.invariant;
        if let Some(qualifier) = qualifier_mismatch(qualifiers, input.field.qualifiers, version) {
            return Err(format!("the {from} and {to} shaders disagree on the {qualifier} of '{name}'"));
        }
    }
    for input in
        consumer.leaves.iter().filter(|leaf| leaf.is_generic(Storage::Input) && leaf.qualifiers.location.is_some())
    {
        let name = &input.name;
        let Some(output) = source(&producer.leaves, input).map(|index| &producer.leaves[index]) else {
            ensure!(!input.is_used(), "the {from} shader has no output at the location of '{name}'");
            continue;
        };
        ensure!(
            (output.basic, output.count) == (input.basic, input.count)
                && qualifier_mismatch(output.qualifiers, input.qualifiers, version).is_none(),
            "output '{}' of the {from} shader does not match input '{name}' of the {to} shader",
            output.name
        );
    }
    if version.is_es() && version.number == 100 {
        check_built_in_invariance(producer, consumer)?;
    }
    if !version.is_es() {
        check_per_vertex(producer, consumer, separable)?;
    }
    for input in consumer.used_leaves(Storage::Input) {
        let stream = source(&producer.leaves, input).and_then(|output| producer.leaves[output].qualifiers.stream);
        ensure!(stream.unwrap_or(0) == 0, "'{}' belongs to a stream that is not rasterised", input.name);
    }
    if to == Stage::Fragment && !version.at_least(440, 0) {
        check_colors(producer, consumer)?;
    }
    check_size(producer, consumer, limits)
}

/// Stages that both use the built-in block must redeclare it alike, if either redeclares it. In a separable program
/// both must. Two redeclarations must agree even if they are unused.
fn check_per_vertex(producer: &Lowered, consumer: &Lowered, separable: bool) -> Result {
    let (written, read) = (producer.interface.per_vertex[1], consumer.interface.per_vertex[0]);
    let (is_shared, redeclared) = (written.is_used && read.is_used, [written.is_redeclared, read.is_redeclared]);
    ensure!(!separable || !is_shared || redeclared == [true; 2], "a separable program must redeclare gl_PerVertex");
    ensure!(
        written.members == read.members || redeclared == [false; 2] || !(is_shared || redeclared == [true; 2]),
        "the {} and {} shaders declare gl_PerVertex differently",
        producer.stage,
        consumer.stage
    );
    Ok(())
}

fn check_colors(producer: &Lowered, fragment: &Lowered) -> Result {
    let interpolation = |stage: &Lowered, storage, name| {
        stage.leaf(storage, name).filter(|leaf| leaf.is_used()).map(|leaf| leaf.qualifiers.interpolation)
    };
    for [input, outputs @ ..] in COLORS {
        let read = interpolation(fragment, Storage::Input, input);
        for output in outputs {
            ensure!(
                agree(read, interpolation(producer, Storage::Output, output)),
                "{output} and {input} differ in interpolation"
            );
        }
    }
    Ok(())
}

pub fn match_exactly(producer: &Lowered, consumer: &Lowered) -> bool {
    let declared = |stage: &'_ Lowered, storage| -> Vec<usize> {
        (0..stage.leaves.len())
            .filter(|&leaf| stage.leaves[leaf].storage == storage && !stage.leaves[leaf].is_reserved())
            .collect()
    };
    let facts = |leaf: &Leaf| {
        let Qualifiers { precision, interpolation, location, .. } = leaf.qualifiers;
        (leaf.basic, leaf.count, precision, interpolation.max(Interpolation::Smooth), location)
    };
    let is_fed = |input: &Leaf| {
        source(&producer.leaves, input).is_some_and(|output| facts(&producer.leaves[output]) == facts(input))
    };
    // Leaves show neither the order of members nor the names of structures.
    let has_same_members = |input: &Variable| {
        let is_counterpart = |output: &&Variable| match input.field.qualifiers.location {
            None => output.name() == input.name() && !input.name().starts_with("gl_"),
            at => {
                output.field.qualifiers.location == at && output.field.qualifiers.patch == input.field.qualifiers.patch
            }
        };
        producer.variables(Storage::Output).find(is_counterpart).is_none_or(|output| {
            same_structure_name(&output.field, &input.field)
                && same_element(&output.field, &input.field, &same_structure_name)
        })
    };
    let inputs = declared(consumer, Storage::Input);
    inputs.len() == declared(producer, Storage::Output).len()
        && inputs.iter().all(|&input| is_fed(&consumer.leaves[input]))
        && consumer.variables(Storage::Input).all(has_same_members)
}

fn same_structure_name(left: &Field, right: &Field) -> bool {
    match (&left.element, &right.element) {
        (Element::Struct(left), Element::Struct(right)) => left.name == right.name,
        _ => true,
    }
}

fn dimensions<'a>(stage: &Lowered, variable: &'a Variable) -> &'a [u32] {
    &variable.field.dimensions[usize::from(stage.is_per_vertex(variable))..]
}

fn qualifier_mismatch(output: Qualifiers, input: Qualifiers, version: Version) -> Option<&'static str> {
    let interpolation = |qualifiers: Qualifiers| qualifiers.interpolation.max(Interpolation::Smooth);
    if output.patch != input.patch {
        Some("patch qualifier")
    } else if interpolation(output) != interpolation(input) && !version.at_least(440, 0) {
        Some("interpolation")
    } else if output.invariant != input.invariant && !version.at_least(420, 300) {
        Some("invariance")
    } else {
        None
    }
}

fn check_built_in_invariance(vertex: &Lowered, fragment: &Lowered) -> Result {
    let invariant =
        |stage: &Lowered, storage, name| stage.leaf(storage, name).is_some_and(|leaf| leaf.qualifiers.invariant);
    for (input, output) in [("gl_FragCoord", "gl_Position"), ("gl_PointCoord", "gl_PointSize")] {
        ensure!(
            !invariant(fragment, Storage::Input, input) || invariant(vertex, Storage::Output, output),
            "{input} may be invariant only if {output} is"
        );
    }
    Ok(())
}

/// Varyings are packed when they would not fit otherwise, so only their components count.
fn check_size(producer: &Lowered, consumer: &Lowered, limits: &Limits) -> Result {
    let components = |patch: bool| {
        let inputs = consumer
            .used_leaves(Storage::Input)
            .filter(|leaf| leaf.built_in.is_none() && leaf.qualifiers.patch == patch);
        inputs.fold(0, |sum: u32, leaf| sum.saturating_add(leaf.trimmed().words()))
    };
    let (from, to) = (producer.stage, consumer.stage);
    for (needed, limit) in
        [(components(false), component_limit(from, to, limits)), (components(true), limits.patch_components)]
    {
        ensure!(
            needed <= limit,
            "the {from} shader passes {needed} components to the {to} shader; the limit is {limit}"
        );
    }
    Ok(())
}

fn component_limit(from: Stage, to: Stage, limits: &Limits) -> u32 {
    limits.stage(from).output_components.min(limits.stage(to).input_components)
}
