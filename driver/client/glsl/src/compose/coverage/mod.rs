//! Which pixels a primitive covers, and how much of each, where the device's own answer is not GL's.
//!
//! The last stage before the rasteriser makes the primitive large enough, and says in [`VARYING`] where its true
//! boundary is. The fragment stage drops what lies outside, and multiplies alpha by the share that lies inside.

mod arithmetic;
mod expansion;
mod lines;
mod points;
mod polygons;
pub mod single_sample;

use rspirv::spirv::{BuiltIn, GlslStd450Op, Op, Word};

use self::arithmetic::{Code, Float, with_code};
use super::draft::Draft;
use super::fragment::discard_unless;
use crate::Numeric;
use crate::front::declaration::Storage;
use crate::lower::leaf::{Class, Leaf};

const VARYING: &str = "gl_CoverageVarying";
const VIEWPORTS: u32 = 16;

/// The part of a key that concerns coverage. The default leaves it to the device.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Coverage {
    pub shape: Option<Shape>,
    /// The draw writes one sample of each pixel, as if that lay at the centre.
    pub moves_sample_to_center: bool,
    /// The draw repeats another, so its shaders must not write to buffers and images again.
    pub drops_writes: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Shape {
    /// Antialiased circles.
    SmoothPoints,
    /// Points on a multisampled target. They are circles if `tested_samples` is not 0; with 1, whole pixels are tested.
    MultisampledPoints { tested_samples: u8, fades: bool },
    /// Antialiased rectangles, which an added geometry stage makes of lines.
    SmoothLines { provokes_first: bool },
    /// The same, cut from the device's wider lines. They end as those do.
    SmoothWideLines,
    /// Aliased lines, cut from the device's rectangles.
    AliasedLines,
    /// Antialiased polygons. An added geometry stage takes each edge as a triangle with adjacency, whose vertices are
    /// the one before the edge, its own two, the two after it, and the provoking one.
    SmoothPolygons,
}

/// What decides how a variant's coverage can be changed.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct CoverageTraits {
    /// The most components that would reach the fragment stage, and that would leave an added geometry stage.
    pub fragment_components: u16,
    pub vertex_components: u16,
    /// Whether the last stage before the rasteriser chooses a layer or a viewport, and whether it sizes points.
    pub chooses_target: bool,
    pub writes_point_size: bool,
    pub writes_memory: bool,
}

impl CoverageTraits {
    /// The most vertices that an added geometry stage emits.
    pub const VERTICES: u32 = polygons::VERTICES;

    pub(super) fn of(drafts: &[Draft]) -> Self {
        let [.., last, fragment] = drafts else { return Self::default() };
        let inputs = fragment.leaves.iter().filter(|leaf| leaf.is_generic(Storage::Input));
        let locations = inputs.map(Leaf::locations).sum::<u32>() + 1;
        let is_target = |leaf: &Leaf| {
            leaf.storage == Storage::Output
                && [BuiltIn::Layer, BuiltIn::ViewportIndex].iter().any(|&it| leaf.built_in == Some(it as u32))
        };
        let is_writable =
            |leaf: &Leaf| matches!(leaf.class(), Some(Class::StorageBlock | Class::Image | Class::Counter));
        Self {
            fragment_components: 4 * locations as u16,
            // With a position, and eight distances to clip by.
            vertex_components: 4 * (locations as u16 + 3),
            chooses_target: last.leaves.iter().any(is_target),
            writes_point_size: last.leaves.iter().any(|leaf| leaf.written && leaf.name == "gl_PointSize"),
            writes_memory: drafts.iter().flat_map(|draft| &draft.leaves).any(is_writable),
        }
    }
}

/// The geometry stage that must follow a lone vertex stage, with its outputs and as yet no code.
pub fn geometry_stage(drafts: &[Draft], coverage: Coverage) -> Option<Draft> {
    let expands = matches!(coverage.shape, Some(Shape::SmoothLines { .. } | Shape::SmoothPolygons));
    drafts.last().filter(|_| expands).map(expansion::declare)
}

/// Completes the last stage before the rasteriser, once its positions are final and the fragment stage is specialised.
pub fn finish_vertices(last: &mut Draft, fragment: &Draft, coverage: Coverage) {
    if let Some(shape) = coverage.shape {
        let varying = last.add(Storage::Output, VARYING, Numeric::VEC4, None);
        match shape {
            Shape::SmoothPoints => points::describe(last, varying, true, false),
            Shape::MultisampledPoints { fades, .. } => points::describe(last, varying, false, fades),
            Shape::SmoothWideLines | Shape::AliasedLines => lines::describe(last, varying),
            Shape::SmoothLines { provokes_first } => lines::expand(last, fragment, varying, provokes_first),
            Shape::SmoothPolygons => polygons::expand(last, fragment, varying),
        }
    }
    if coverage.moves_sample_to_center {
        single_sample::shift(last);
    }
}

/// Computes the fragment's coverage before the shader runs, while its neighbours are still there for derivatives.
pub fn measure(draft: &mut Draft, coverage: Coverage) -> Option<Word> {
    let (shape, mut share) = (coverage.shape?, None);
    let varying = draft.add(Storage::Input, VARYING, Numeric::VEC4, None);
    let coordinate = draft.built_in(Storage::Input, BuiltIn::FragCoord, Numeric::VEC4, None);
    draft.before(|draft| {
        share = Some(with_code(draft, |code| {
            let (varying, [x, y, _, inverse_w]) = (code.load::<4>(varying), code.load(coordinate));
            let distances = || varying.map(|distance| distance * inverse_w);
            let share = match shape {
                Shape::SmoothPoints => points::smooth_share([x, y], varying),
                Shape::MultisampledPoints { tested_samples, .. } => points::fade([x, y], varying, tested_samples),
                Shape::SmoothLines { .. } => lines::rectangle_share(distances()),
                Shape::SmoothWideLines => lines::band_share(code, [x, y], varying),
                Shape::AliasedLines => lines::aliased_share(code, [x, y], varying),
                Shape::SmoothPolygons => polygons::share(distances()),
            };
            share.id
        }));
    });
    share
}

/// Emits code that applies what [`measure`] gave to these outputs.
pub fn apply(draft: &mut Draft, coverage: Coverage, share: Option<Word>, colors: &[usize]) {
    let Some(share) = share else { return };
    // Less than this is rounding, and would only write depth.
    let is_covered = with_code(draft, |code| code.float(share).above(1.0 / 4096.0).id);
    discard_unless(draft, is_covered);
    for &color in colors {
        let leaf = &draft.leaves[color];
        let has_alpha = leaf.numeric() == Numeric::VEC4 && leaf.qualifiers.index != Some(1);
        for element in (0..leaf.elements()).filter(|_| has_alpha) {
            with_code(draft, |code| {
                let [red, green, blue, alpha] = code.load((color, element));
                code.store((color, element), &[red, green, blue, alpha * code.float(share)]);
            });
        }
    }
    if let Some(Shape::MultisampledPoints { tested_samples: samples @ 2.., .. }) = coverage.shape {
        points::mask_samples(draft, samples);
    }
}

/// Completes the fragment stage, once it has all its inputs.
pub fn finish_fragments(draft: &mut Draft, coverage: Coverage) {
    if coverage.moves_sample_to_center {
        single_sample::hide_samples(draft);
        single_sample::follow_shift(draft);
        single_sample::interpolate_at_shift(draft);
    }
}

pub fn drop_writes(draft: &mut Draft, coverage: Coverage) {
    if coverage.drops_writes {
        single_sample::drop_writes(draft);
    }
}

fn position(code: Code) -> usize {
    code.edit(|draft| draft.built_in(Storage::Output, BuiltIn::Position, Numeric::VEC4, None))
}

/// Half the width and height of the vertex's viewport, and then its centre.
fn viewport(code: Code) -> [Float; 4] {
    code.split(code.edit(|draft| {
        let is_index =
            |leaf: &Leaf| leaf.storage == Storage::Output && leaf.built_in == Some(BuiltIn::ViewportIndex as u32);
        let Some(index) = draft.leaves.iter().position(is_index) else {
            return draft.state("gl_ViewportTransform", Numeric::VEC4, Some(0));
        };
        let all = draft.need(Storage::Uniform, "gl_ViewportTransform", Numeric::VEC4, Some(VIEWPORTS));
        let arguments = [draft.load(index), draft.editor.int(0), draft.editor.int(VIEWPORTS - 1)];
        let index = draft.editor.library(GlslStd450Op::SClamp, Numeric::INT, &arguments);
        let pointer = draft.reach(all, index, index);
        draft.editor.compute(Op::Load, Numeric::VEC4, &[pointer])
    }))
}

/// The vertex's window coordinates, times its w; and its w.
fn homogeneous_window_position(code: Code) -> [Float; 3] {
    let ([x, y, _, w], [half_width, half_height, center_x, center_y]) = (code.load(position(code)), viewport(code));
    [x * half_width + center_x * w, y * half_height + center_y * w, w]
}
