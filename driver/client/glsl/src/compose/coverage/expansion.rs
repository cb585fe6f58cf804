//! A geometry stage that grows a primitive by some pixels, and passes on all that the vertex stage wrote.
//!
//! It works in homogeneous pixel coordinates, so a vertex behind the eye needs no clipping first.

use rspirv::dr::Operand;
use rspirv::spirv::{BuiltIn, ExecutionMode, Op};

use super::arithmetic::{Code, Float, dot, normalize, with_code};
use super::{position, viewport};
use crate::compose::draft::{At, Draft};
use crate::front::declaration::{Interpolation, Qualifiers, Storage};
use crate::link::varyings::source;
use crate::lower::leaf::Leaf;
use crate::{Numeric, Scalar, Stage};

const CLIPPING: [&str; 3] = ["gl_ClipVertex", "gl_ClipDistance", "gl_CullDistance"];

/// From the viewport's centre: x and y in pixels times w, and w.
pub type Point<'a> = [Float<'a>; 3];
/// Its dot product with a [`Point`] is their distance, times the point's w.
pub type Boundary<'a> = [Float<'a>; 3];

pub fn declare(vertex: &Draft) -> Draft {
    let mut draft = Draft::empty(Stage::Geometry);
    for output in vertex.leaves.iter().filter(|leaf| leaf.is_generic(Storage::Output)) {
        let leaf = draft.add(Storage::Output, &output.name, output.numeric(), output.count);
        draft.leaves[leaf].qualifiers = output.qualifiers;
    }
    let position = draft.built_in(Storage::Output, BuiltIn::Position, Numeric::VEC4, None);
    draft.leaves[position].written = true;
    draft
}

/// What a geometry stage takes and gives.
pub struct Layout {
    pub input: ExecutionMode,
    pub input_vertices: u32,
    pub output_vertices: u32,
    pub provoking: u32,
}

/// An input, and the output that it is copied to.
struct Relay {
    input: usize,
    output: usize,
    is_flat: bool,
}

pub struct Emitter<'a> {
    pub code: Code<'a>,
    half_viewport: [Float<'a>; 2],
    positions: Vec<[Float<'a>; 4]>,
    relays: Vec<Relay>,
    provoking: u32,
    /// The output that takes the distances to the boundaries.
    distances: usize,
    /// The input and the output, if the fragment stage reads the primitive's number.
    number: Option<[usize; 2]>,
}

fn relays(draft: &mut Draft, fragment: &Draft, distances: usize, vertices: u32) -> Vec<Relay> {
    let is_flat =
        |input: &Leaf| input.qualifiers.interpolation == Interpolation::Flat || input.numeric().scalar != Scalar::Float;
    let inputs = fragment.leaves.iter().filter(|leaf| leaf.is_generic(Storage::Input));
    let read = inputs.filter_map(|input| Some((source(&draft.leaves, input)?, is_flat(input))));
    let clipping = CLIPPING.iter().filter_map(|name| Some((draft.find(Storage::Output, name)?, false)));
    // Distances that travel as a varying are written later, from the others.
    let is_relayed = |&(output, _): &(usize, bool)| {
        output != distances && draft.leaves[output].name != crate::compose::vertex::CLIP_VARYING
    };
    let mut outputs: Vec<_> = read.chain(clipping).filter(is_relayed).collect();
    outputs.sort_unstable();
    outputs.dedup_by_key(|(output, _)| *output);
    let relay = |(output, is_flat): (usize, bool)| {
        let leaf = draft.leaves[output].clone();
        let input = draft.add(Storage::Input, &leaf.name, leaf.numeric(), leaf.count);
        let Qualifiers { location, component, .. } = leaf.qualifiers;
        draft.leaves[input].qualifiers = Qualifiers { location, component, ..Qualifiers::default() };
        draft.leaves[input].vertices = Some(vertices);
        Relay { input, output, is_flat }
    };
    outputs.into_iter().map(relay).collect()
}

/// Gives the stage from [`declare`] its `main`.
pub fn define(draft: &mut Draft, fragment: &Draft, distances: usize, layout: Layout, main: impl FnOnce(&Emitter)) {
    let relays = relays(draft, fragment, distances, layout.input_vertices);
    let leaf = draft.built_in(Storage::Input, BuiltIn::Position, Numeric::VEC4, None);
    draft.leaves[leaf].vertices = Some(layout.input_vertices);
    let reads_number = fragment.leaves.iter().any(|leaf| leaf.built_in == Some(BuiltIn::PrimitiveId as u32));
    let number = reads_number.then(|| {
        [Storage::Input, Storage::Output]
            .map(|storage| draft.built_in(storage, BuiltIn::PrimitiveId, Numeric::INT, None))
    });
    with_code(draft, |code| {
        let positions = (0..layout.input_vertices).map(|vertex| code.load(At { leaf, element: 0, vertex })).collect();
        let ([half_width, half_height, ..], provoking) = (viewport(code), layout.provoking);
        let half_viewport = [half_width, half_height];
        main(&Emitter { code, half_viewport, positions, relays, provoking, distances, number });
    });
    let editor = &mut draft.editor;
    let body = std::mem::take(&mut editor.code);
    editor.module.functions.clear();
    editor.module.entry_points[0].operands[1] = Operand::IdRef(editor.add_function(body));
    editor.add_mode(layout.input, None);
    editor.add_mode(ExecutionMode::Invocations, Some(1));
    editor.add_mode(ExecutionMode::OutputTriangleStrip, None);
    editor.add_mode(ExecutionMode::OutputVertices, Some(layout.output_vertices));
}

impl<'a> Emitter<'a> {
    pub fn point(&self, vertex: u32) -> Point<'a> {
        let [x, y, _, w] = self.positions[vertex as usize];
        [x * self.half_viewport[0], y * self.half_viewport[1], w]
    }

    /// Emits an input vertex, moved by `offset` pixels.
    pub fn vertex(&self, vertex: u32, offset: Option<[Float<'a>; 2]>, boundaries: &[Boundary<'a>; 4]) {
        let (mut clip, mut point) = (self.positions[vertex as usize], self.point(vertex));
        for (axis, pixels) in offset.into_iter().flatten().enumerate() {
            // Behind the eye, a signed w would twist the primitive where it crosses the eye's plane.
            let scaled = pixels * point[2].abs();
            (point[axis], clip[axis]) = (point[axis] + scaled, clip[axis] + scaled / self.half_viewport[axis]);
        }
        self.code.store(position(self.code), &clip);
        self.code.store(self.distances, &boundaries.map(|boundary| dot(boundary, point)));
        self.code.edit(|draft| {
            for &Relay { input, output, is_flat } in &self.relays {
                let vertex = if is_flat { self.provoking } else { vertex };
                for element in 0..draft.leaves[output].elements() {
                    draft.copy(At { leaf: input, element, vertex }, (output, element));
                }
            }
            if let Some([input, output]) = self.number {
                let operands = [draft.load(input), draft.state("gl_PartsOfPrimitive", Numeric::INT, None)];
                let number = draft.editor.compute(Op::SDiv, Numeric::INT, &operands);
                draft.store(output, number);
            }
            draft.editor.statement(Op::EmitVertex, Vec::new());
        });
    }

    pub fn end_strip(&self) {
        self.code.edit(|draft| draft.editor.statement(Op::EndPrimitive, Vec::new()));
    }
}

/// The way that the visible part of a segment runs, or zero if it has no length.
pub fn direction<'a>(from: Point<'a>, to: Point<'a>) -> [Float<'a>; 2] {
    normalize([0, 1].map(|axis| to[axis] * from[2] - from[axis] * to[2]))
}

/// The boundary through a point, with this unit normal.
pub fn through<'a>([x, y, w]: Point<'a>, normal: [Float<'a>; 2]) -> Boundary<'a> {
    [normal[0], normal[1], -dot(normal, [x, y]) / w]
}

/// The boundary along a segment that runs in `direction`, with the inside on its left.
pub fn along<'a>(from: Point<'a>, to: Point<'a>, [x, y]: [Float<'a>; 2]) -> Boundary<'a> {
    through(from[2].abs().above(to[2].abs()).choose_each(from, to), [-y, x])
}

/// A boundary that every pixel is well inside.
pub fn distant(code: Code) -> Boundary {
    [0.0, 0.0, 2.0].map(|value| code.constant(value))
}
