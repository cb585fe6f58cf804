//! What is added to the stages before rasterisation.

use std::collections::BTreeMap;

use rspirv::spirv::{BuiltIn, Capability, ExecutionMode, GlslStd450Op, Op};

use super::draft::Draft;
use super::{Key, Points};
use crate::editor::ids;
use crate::front::declaration::Storage;
use crate::link::varyings::COLORS;
use crate::lower::leaf::Leaf;
use crate::{Attribute, Numeric, Scalar, Stage};

/// The varying that stands in for a device's clip distances.
pub const CLIP_VARYING: &str = "gl_ClipVarying";

/// Clamps every component of a float leaf to 0..1.
pub fn saturate(draft: &mut Draft, leaf: usize) {
    let numeric = draft.leaves[leaf].numeric();
    for element in 0..draft.leaves[leaf].elements() {
        let arguments =
            [draft.load((leaf, element)), draft.editor.splat(numeric, 0), draft.editor.splat(numeric, 1f32.to_bits())];
        let clamped = draft.editor.library(GlslStd450Op::FClamp, numeric, &arguments);
        draft.store((leaf, element), clamped);
    }
}

/// Writes the outputs that the rasteriser reads. `draft` is the last stage before it.
pub fn finish_vertices(draft: &mut Draft, key: &Key) {
    draft.after(|draft| {
        let position = draft.built_in(Storage::Output, BuiltIn::Position, Numeric::VEC4, None);
        // A geometry shader may have no output to spare.
        if !draft.leaves[position].written && draft.stage != Stage::Geometry {
            let zero = draft.editor.zero(Numeric::VEC4);
            draft.store(position, zero);
        }
        for name in COLORS.iter().flat_map(|names| &names[1..]).filter(|_| key.clamp_vertex_color) {
            draft.find(Storage::Output, name).into_iter().for_each(|color| saturate(draft, color));
        }
        point_size(draft, key.points, position);
        clip_distances(draft, key, position);
        if let Some(written) = draft.find(Storage::Output, "gl_CullDistance") {
            draft.editor.require(Capability::CullDistance);
            let count = draft.leaves[written].elements();
            let real = draft.built_in(Storage::Output, BuiltIn::CullDistance, Numeric::FLOAT, Some(count));
            (0..count).for_each(|element| draft.copy((written, element), (real, element)));
        }
    });
}

/// Turns positions from the clip volume that `glClipControl` chose into the device's.
pub fn control_clipping(draft: &mut Draft, key: &Key) {
    if !key.flips_y && !key.stretches_z {
        return;
    }
    draft.after(|draft| {
        let position = draft.built_in(Storage::Output, BuiltIn::Position, Numeric::VEC4, None);
        let (value, editor) = (draft.load(position), &mut draft.editor);
        let [x, mut y, mut z, w] = [0, 1, 2, 3].map(|axis| editor.component(Scalar::Float, value, &[axis]));
        if key.flips_y {
            y = editor.compute(Op::FNegate, Numeric::FLOAT, &[y]);
        }
        if key.stretches_z {
            let doubled = editor.compute(Op::FAdd, Numeric::FLOAT, &[z, z]);
            z = editor.compute(Op::FSub, Numeric::FLOAT, &[doubled, w]);
        }
        let value = editor.vector(Scalar::Float, &[x, y, z, w]);
        draft.store(position, value);
    });
}

fn point_size(draft: &mut Draft, points: Points, position: usize) {
    let written = draft.find(Storage::Output, "gl_PointSize");
    let size = match (points, written) {
        (Points::NotDrawn, _) => return,
        (Points::UnitSize, _) if draft.stage == Stage::Geometry => return,
        (Points::SizedByShader, Some(written)) => draft.load(written),
        _ => draft.state("gl_FixedPointSize", Numeric::FLOAT, None),
    };
    match draft.stage {
        Stage::Geometry => draft.editor.require(Capability::GeometryPointSize),
        Stage::TessEvaluation => draft.editor.require(Capability::TessellationPointSize),
        _ => {}
    }
    let real = draft.built_in(Storage::Output, BuiltIn::PointSize, Numeric::FLOAT, None);
    draft.leaves[real].qualifiers.invariant = draft.leaves[written.unwrap_or(position)].qualifiers.invariant;
    draft.store(real, size);
}

/// Each enabled distance is the shader's own, or else comes from a clip plane. Those between them clip nothing.
fn clip_distances(draft: &mut Draft, key: &Key, position: usize) {
    let written = draft.find(Storage::Output, "gl_ClipDistance");
    let limit = written.map_or(u8::BITS, |written| draft.leaves[written].elements());
    let is_enabled = |index: &u32| key.clip_distances >> index & 1 != 0;
    let Some(last) = (0..limit.min(u8::BITS)).rfind(is_enabled) else { return };
    let real = if key.clips_in_shader {
        draft.add(Storage::Output, CLIP_VARYING, Numeric::FLOAT, Some(last + 1))
    } else {
        draft.editor.require(Capability::ClipDistance);
        draft.built_in(Storage::Output, BuiltIn::ClipDistance, Numeric::FLOAT, Some(last + 1))
    };
    let (vertex, planes) = match draft.find(Storage::Output, "gl_ClipVertex") {
        Some(eye_position) => (eye_position, "gl_ClipPlane"),
        None => (position, "gl_ClipSpacePlane"),
    };
    for index in 0..=last {
        let distance = match written {
            _ if !is_enabled(&index) => draft.editor.float(1.0),
            Some(written) => draft.load((written, index)),
            None => {
                let operands = [draft.load(vertex), draft.state(planes, Numeric::VEC4, Some(index))];
                draft.editor.compute(Op::Dot, Numeric::FLOAT, &operands)
            }
        };
        draft.store((real, index), distance);
    }
}

/// SPIR-V's inputs cannot share a location, and devices need not fetch doubles. Such attributes are copied out of
/// inputs of four words.
pub fn unpack_attributes(draft: &mut Draft, placed: &[Attribute]) {
    let span = |leaf: &Leaf| {
        leaf.qualifiers.location.map(|first| first..first + leaf.elements() * u32::from(leaf.numeric().columns))
    };
    let attributes = (0..draft.leaves.len()).filter(|&leaf| draft.leaves[leaf].is_generic(Storage::Input));
    let spans: Vec<_> = attributes.filter_map(|leaf| Some((leaf, span(&draft.leaves[leaf])?))).collect();
    let mut inputs = BTreeMap::new();
    draft.before(|draft| {
        for (leaf, locations) in spans.iter().cloned() {
            let overlaps = spans
                .iter()
                .any(|(other, span)| *other != leaf && span.start < locations.end && locations.start < span.end);
            let (numeric, component) = (draft.leaves[leaf].numeric(), draft.leaves[leaf].qualifiers.component);
            if !overlaps && component.is_none() && numeric.scalar != Scalar::Double {
                continue;
            }
            let fetched =
                Numeric::vector(if numeric.scalar == Scalar::Double { Scalar::Uint } else { numeric.scalar }, 4);
            let mut words = Vec::new();
            for location in locations {
                let upper = placed
                    .iter()
                    .find(|attribute| attribute.upper_half_of == Some(location))
                    .map(|attribute| attribute.location);
                let column = [location].into_iter().chain(upper).flat_map(|location| {
                    let input = *inputs.entry(location).or_insert_with(|| draft.add(Storage::Input, "", fetched, None));
                    draft.leaves[input].qualifiers.location = Some(location);
                    draft.load_words(input.into())
                });
                words.extend(column.skip(component.unwrap_or(0) as usize).take(numeric.column_size() as usize / 4));
            }
            draft.leaves[leaf].storage = Storage::Private;
            draft.store_all_words(leaf, 0, &mut &words[..]);
        }
    });
}

/// The control stage that GL implies when there is none: it passes each vertex on, and sets the default levels.
pub fn implied_control_stage(evaluation: &Draft, patch_vertices: u32) -> Draft {
    let mut control = Draft::empty(Stage::TessControl);
    control.editor.add_mode(ExecutionMode::OutputVertices, Some(patch_vertices));
    control.after(|control| {
        let invocation = control.built_in(Storage::Input, BuiltIn::InvocationId, Numeric::INT, None);
        let vertex = control.load(invocation);
        for wanted in evaluation.leaves.iter().filter(|leaf| leaf.storage == Storage::Input && leaf.vertices.is_some())
        {
            let [input, output] = [(Storage::Input, wanted.vertices), (Storage::Output, Some(patch_vertices))].map(
                |(storage, vertices)| {
                    let index = control.add(storage, &wanted.name, wanted.numeric(), wanted.count);
                    let leaf = &mut control.leaves[index];
                    (leaf.vertices, leaf.qualifiers, leaf.built_in) = (vertices, wanted.qualifiers, wanted.built_in);
                    index
                },
            );
            for element in 0..wanted.elements() {
                let element = control.editor.int(element);
                let [from, to] = [input, output].map(|leaf| control.reach(leaf, vertex, element));
                let value = control.editor.compute(Op::Load, wanted.numeric(), &[from]);
                control.editor.statement(Op::Store, ids(&[to, value]));
            }
        }
        for (built_in, state, count) in
            [(BuiltIn::TessLevelOuter, "gl_DefaultOuterLevel", 4), (BuiltIn::TessLevelInner, "gl_DefaultInnerLevel", 2)]
        {
            let levels = control.built_in(Storage::Output, built_in, Numeric::FLOAT, Some(count));
            control.leaves[levels].qualifiers.patch = true;
            let defaults = control.state(state, Numeric::VEC4, None);
            for element in 0..count {
                let level = control.editor.component(Scalar::Float, defaults, &[element]);
                control.store((levels, element), level);
            }
        }
    });
    control
}
