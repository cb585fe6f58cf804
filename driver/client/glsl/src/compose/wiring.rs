//! Connects one stage's outputs to the next one's inputs, and adds the outputs that feedback captures.

use std::collections::BTreeMap;

use rspirv::spirv::{BuiltIn, Capability, ExecutionMode, Word};

use super::draft::{At, Draft};
use crate::front::declaration::{Interpolation, Precision, Qualifiers, Storage};
use crate::link::feedback::Capture;
use crate::link::varyings::source;
use crate::{Numeric, Scalar, Stage};

/// An output and the input that it feeds.
type Wire = (usize, usize);

/// Whether the captures fill every byte of the first few buffers. If there are several, each must take one vector, which
/// is all that OpenGL ES promises.
pub fn is_dense(captures: &[Capture], strides: &[u32]) -> bool {
    let used = strides.iter().rposition(|&stride| stride > 0).map_or(0, |last| last + 1);
    (0..).zip(&strides[..used]).all(|(buffer, &stride)| {
        let bytes: u32 = captures.iter().filter(|it| it.buffer == buffer).map(|it| it.end() - it.offset).sum();
        bytes == stride && stride > 0 && (used == 1 || stride <= 16)
    })
}

/// Adds outputs that hold the captured values as words, four to a location, so that any type is captured exactly and
/// few locations are spent.
pub fn capture(draft: &mut Draft, captures: &[Capture], strides: &[u32]) {
    if captures.is_empty() {
        return;
    }
    draft.editor.require(Capability::TransformFeedback);
    draft.editor.add_mode(ExecutionMode::Xfb, None);
    let mut captures: Vec<_> = captures.iter().collect();
    captures.sort_by_key(|capture| (capture.buffer, capture.offset));
    draft.after(|draft| {
        for run in captures.chunk_by(|first, next| first.buffer == next.buffer && first.end() == next.offset) {
            let words: Vec<_> = run.iter().flat_map(|capture| captured_words(draft, capture)).collect();
            let Capture { buffer, mut offset, stream, .. } = *run[0];
            for piece in words.chunks(4) {
                let leaf = draft.add(Storage::Output, "", Numeric::vector(Scalar::Uint, piece.len() as u8), None);
                draft.leaves[leaf].qualifiers.stream = Some(stream);
                draft.captured.push((leaf, [buffer, strides[buffer as usize], offset]));
                draft.store_all_words(leaf, 0, &mut &piece[..]);
                offset += 4 * piece.len() as u32;
            }
        }
    });
}

/// An output that is never written is captured as zeros.
pub fn captured_words(draft: &mut Draft, capture: &Capture) -> Vec<Word> {
    let leaf = draft.find(Storage::Output, &capture.leaf);
    let element = |element| match leaf.filter(|&leaf| element < draft.leaves[leaf].elements()) {
        Some(leaf) => draft.load_words((leaf, element).into()),
        None => vec![draft.editor.uint(0); capture.numeric.words() as usize],
    };
    capture.elements.clone().flat_map(element).collect()
}

pub fn connect(producer: &mut Draft, consumer: &mut Draft, location_limit: u32) {
    let inputs: Vec<_> =
        (0..consumer.leaves.len()).filter(|&leaf| consumer.leaves[leaf].is_generic(Storage::Input)).collect();
    let mut wires: Vec<Wire> = Vec::new();
    for input in inputs {
        let output = feed(producer, consumer, input, &wires);
        wires.push((output, input));
    }
    if consumer
        .leaves
        .iter()
        .any(|leaf| leaf.storage == Storage::Input && leaf.built_in == Some(BuiltIn::Position as u32))
    {
        let position = producer.built_in(Storage::Output, BuiltIn::Position, Numeric::VEC4, None);
        producer.leaves[position].vertices = producer.leaves[position].vertices.or(output_vertices(producer));
    }

    // The invocations of a control shader share its outputs, so those stay outputs even if nothing else reads them.
    let mut unwired: Vec<_> = producer.captured.iter().map(|&(leaf, _)| leaf).collect();
    for (index, leaf) in producer.leaves.iter_mut().enumerate() {
        if leaf.is_generic(Storage::Output) && !unwired.contains(&index) && wires.iter().all(|wire| wire.0 != index) {
            match producer.stage {
                Stage::TessControl if leaf.read => unwired.push(index),
                _ => leaf.storage = Storage::Private,
            }
        }
    }
    let outputs = |wires: &[Wire]| wires.iter().map(|wire| wire.0).chain(unwired.clone()).collect::<Vec<_>>();
    let needed: u32 = outputs(&wires).iter().map(|&leaf| producer.leaves[leaf].locations()).sum();
    if needed > location_limit && producer.stage != Stage::TessControl {
        wires = pack(producer, consumer, wires);
    }
    let mut next = 0;
    for output in outputs(&wires) {
        let leaf = &mut producer.leaves[output];
        (leaf.qualifiers.location, leaf.qualifiers.component) = (Some(next), None);
        next += leaf.locations();
    }
    for (output, input) in wires {
        let (output, input) = (&producer.leaves[output], &mut consumer.leaves[input]);
        (input.qualifiers.location, input.qualifiers.component) = (output.qualifiers.location, None);
    }
}

fn output_vertices(draft: &Draft) -> Option<u32> {
    let mode = draft
        .editor
        .module
        .execution_modes
        .iter()
        .find(|mode| mode.operands[1] == ExecutionMode::OutputVertices.into());
    mode.filter(|_| draft.stage == Stage::TessControl).map(|mode| mode.operands[2].unwrap_literal_bit32())
}

/// Finds or adds the output for an input, and makes the two alike.
fn feed(producer: &mut Draft, consumer: &mut Draft, input: usize, wires: &[Wire]) -> usize {
    let is_fragment = consumer.stage == Stage::Fragment;
    let input = &mut consumer.leaves[input];
    let fits = |&index: &usize| {
        let output = &producer.leaves[index];
        (output.basic, output.count.is_some(), output.qualifiers.patch)
            == (input.basic, input.count.is_some(), input.qualifiers.patch)
            && output.built_in.is_none()
            && wires.iter().all(|wire| wire.0 != index)
    };
    let index = source(&producer.leaves, input).filter(fits).unwrap_or_else(|| {
        let leaf = producer.add(Storage::Output, "", input.numeric(), input.count);
        producer.leaves[leaf].vertices = output_vertices(producer).filter(|_| !input.qualifiers.patch);
        if producer.stage != Stage::TessControl {
            let zero = producer.editor.zero(input.numeric());
            producer.after(|producer| (0..input.elements()).for_each(|element| producer.store((leaf, element), zero)));
        }
        leaf
    });
    let output = &mut producer.leaves[index];
    input.count = input.count.max(output.count);
    output.count = input.count;
    let wanted = input.qualifiers;
    let shared = match is_fragment {
        true => Qualifiers {
            interpolation: wanted.interpolation,
            centroid: wanted.centroid,
            sample: wanted.sample,
            ..Qualifiers::default()
        },
        false => Qualifiers { patch: wanted.patch, ..Qualifiers::default() },
    };
    let Qualifiers { invariant, precision, .. } = output.qualifiers;
    input.qualifiers = Qualifiers { precision: wanted.precision, ..shared };
    output.qualifiers = Qualifiers { invariant, precision, ..shared };
    index
}

/// Packs the varyings that waste components into arrays of four-component vectors, one for each way of interpolating.
fn pack(producer: &mut Draft, consumer: &mut Draft, wires: Vec<Wire>) -> Vec<Wire> {
    let (mut packed, mut groups) = (Vec::new(), BTreeMap::<_, Vec<Wire>>::new());
    for wire in wires {
        let input = &consumer.leaves[wire.1];
        let Qualifiers { interpolation, centroid, sample, .. } = input.qualifiers;
        let flat = consumer.stage != Stage::Fragment
            || interpolation == Interpolation::Flat
            || input.numeric().scalar != Scalar::Float;
        match input.interpolated || input.words() == 4 * input.locations() {
            true => packed.push(wire),
            false => groups
                .entry((!flat).then_some((interpolation.max(Interpolation::Smooth), centroid, sample)))
                .or_default()
                .push(wire),
        }
    }
    for (interpolated, wires) in groups {
        let numeric = Numeric::vector(if interpolated.is_some() { Scalar::Float } else { Scalar::Uint }, 4);
        let count = wires.iter().map(|wire| consumer.leaves[wire.1].words()).sum::<u32>().div_ceil(4);
        let (output, input) = (
            producer.add(Storage::Output, "", numeric, Some(count)),
            consumer.add(Storage::Input, "", numeric, Some(count)),
        );
        let mut first = consumer.leaves[wires[0].1].clone();
        first.qualifiers.precision = Precision::Highp;
        (consumer.leaves[input].qualifiers, consumer.leaves[input].vertices) = (first.qualifiers, first.vertices);
        let invariant = wires.iter().any(|wire| producer.leaves[wire.0].qualifiers.invariant);
        producer.leaves[output].qualifiers = Qualifiers { invariant, ..first.qualifiers };
        producer.after(|producer| {
            let mut words: Vec<_> = wires.iter().flat_map(|wire| producer.load_all_words(wire.0, 0)).collect();
            words.resize(4 * count as usize, producer.editor.uint(0));
            producer.store_all_words(output, 0, &mut &words[..]);
        });
        consumer.before(|consumer| {
            for vertex in 0..first.vertices.unwrap_or(1) {
                let words: Vec<_> =
                    (0..count).flat_map(|element| consumer.load_words(At { leaf: input, element, vertex })).collect();
                let mut words = &words[..];
                wires.iter().for_each(|wire| consumer.store_all_words(wire.1, vertex, &mut words));
            }
        });
        for (output, input) in wires {
            (producer.leaves[output].storage, consumer.leaves[input].storage) = (Storage::Private, Storage::Private);
        }
        packed.push((output, input));
    }
    packed
}
