//! Turns processed primitives into points, lines and triangles, and draws those with the program's fragment stage.

use mgpipe_core::state::{PolygonMode, VertexFormat, VertexMode, VertexType};
use mgpipe_glsl::{Lacks, Record, Replaying, Split, Variation};

use super::assemble::{Primitive, Primitives};
use super::clip::{Clipper, Shape};
use super::stipple::{self, SOLID, Stipple};
use super::with_array;
use crate::emit::draw;
use crate::emit::prelude::*;
use crate::state::compat::math::{cross, xyz};
use crate::state::draw::postprocess::{Destination, set_destination, set_split};
use crate::state::draw::primitive::{Mode, append_filled};
use crate::state::draw::{Draw, Run, polygon, set_primitive};
use crate::state::enable::Capability;
use crate::state::fragment::stencil_sides;
use crate::state::pixel::format::Part;
use crate::state::program::limits;
use crate::state::vertex::VertexArray;
use crate::state::{framebuffer, program, viewport};

/// A batch is drawn once it has this many words.
const BATCH_WORDS: usize = 1 << 18;
const WORDS: VertexFormat =
    VertexFormat { component: VertexType::U32, count: 4, mode: VertexMode::Integer, bgra: false };
const OVERRIDDEN: Dirty = Dirty::PROGRAM.union(Dirty::RENDER_STATE).union(Dirty::DYNAMIC).union(Dirty::CHECKS);

/// What the primitives of one draw have in common.
#[derive(Clone, Copy, PartialEq)]
struct Kind {
    mode: Mode,
    /// They are a clipped polygon's edges or corners, and pass the stencil test of this side.
    outline_side: Option<usize>,
}

/// Finds where a geometry shader sent its primitives, for a device that has one viewport. If only a vertex stage can
/// size points, it serves for those too.
#[derive(Clone, Copy)]
struct Destinations {
    /// The words of a vertex that hold them.
    layer: Option<usize>,
    viewport: Option<usize>,
    layers: u16,
    viewports: usize,
    is_for_all: bool,
}

impl Destinations {
    fn new(state: &GlState, record: &Record) -> Option<Self> {
        let [layer, viewport] = [Record::LAYER, Record::VIEWPORT_INDEX].map(|name| Some(record.find(name)?.start));
        let is_for_all = viewport.is_some() && limits::lacks(state, Lacks::VIEWPORTS);
        let is_needed = is_for_all || state.draws.rules.geometry.is_some() && !state.can(Ability::LATE_POINT_SIZE);
        let (layers, viewports) = (framebuffer::facts(state).layers, viewport::count(state));
        (is_needed && layer.or(viewport).is_some()).then_some(Self { layer, viewport, layers, viewports, is_for_all })
    }

    /// The first layer or viewport stands for one that does not exist.
    fn of(self, vertex: &[u32]) -> Destination {
        let chosen = |word: Option<usize>, count| word.map(|word| vertex[word] as usize).filter(|&it| it < count);
        Destination {
            layer: chosen(self.layer, self.layers.into()).unwrap_or(0) as u16,
            viewport: chosen(self.viewport, self.viewports).unwrap_or(0),
        }
    }
}

struct Batch {
    kind: Kind,
    destinations: Option<Destinations>,
    destination: Option<Destination>,
    /// The processed vertices' own, and then what is supplied here.
    record: Record,
    own_words: usize,
    words: Vec<u32>,
    is_stippled: bool,
}

/// What a fragment may ask of its primitive.
#[derive(Clone, Copy)]
struct Supplied {
    id: u32,
    is_front: bool,
    stipple: [f32; 4],
}

impl Batch {
    fn new(state: &GlState, processed: &Record) -> Self {
        let mut record = processed.clone();
        let own_words = record.outputs.last().map_or(0, |last| last.words.end);
        // Where a shader gave the primitive's number, that comes first, and so is the one that is found.
        for (name, words) in [(Record::PRIMITIVE_ID, 1), (Record::FACING, 1), (Record::STIPPLE, 4)] {
            record.push(name, words, Variation::Flat);
        }
        Self {
            kind: Kind { mode: Mode::Points, outline_side: None },
            destinations: Destinations::new(state, processed),
            destination: None,
            record,
            own_words,
            words: Vec::new(),
            is_stippled: stipple::applies(state),
        }
    }

    fn push(&mut self, ctx: &mut Context, kind: Kind, shape: &Shape, corners: &[u32], supplied: Supplied) -> Result {
        let destination =
            self.destinations.filter(|it| it.is_for_all || kind.mode == Mode::Points).map(|it| it.of(shape.vertex(0)));
        if (kind, destination) != (self.kind, self.destination) || self.words.len() >= BATCH_WORDS {
            self.flush(ctx)?;
            (self.kind, self.destination) = (kind, destination);
        }
        for &corner in corners {
            let end = self.words.len() + self.record.words;
            self.words.extend_from_slice(&shape.vertex(corner as usize)[..self.own_words]);
            self.words.extend([supplied.id, supplied.is_front.into()]);
            self.words.extend(supplied.stipple.map(f32::to_bits));
            self.words.resize(end, 0);
        }
        Ok(())
    }

    fn flush(&mut self, ctx: &mut Context) -> Result {
        if self.words.is_empty() {
            return Ok(());
        }
        let (enables, modes, stencil) = (ctx.state.enables.clone(), ctx.state.polygon.modes, ctx.state.stencil.sides);
        let Kind { mode, outline_side } = self.kind;
        ctx.state.polygon.modes = [PolygonMode::Fill; 2];
        ctx.state.enables.set(Capability::CullFace, false);
        if let Some(side) = outline_side {
            ctx.state.enables.set(Capability::ClipDistance, false);
            ctx.state.enables.set(Capability::PolygonOffsetFill, false);
            ctx.state.stencil.sides = [*stencil_sides(&ctx.state)[side]; 3];
        }
        let is_stippled = self.is_stippled && mode == Mode::Lines;
        let how =
            Replaying { corners: mode.row().first as u8, is_stippled, is_target_bound: self.destination.is_some() };
        set_split(&mut ctx.state, Split::Replay(how));
        set_destination(&mut ctx.state, self.destination);
        ctx.state.dirty |= OVERRIDDEN;

        let result = self.send(ctx);

        set_split(&mut ctx.state, Split::Whole);
        set_destination(&mut ctx.state, None);
        (ctx.state.enables, ctx.state.polygon.modes, ctx.state.stencil.sides) = (enables, modes, stencil);
        ctx.state.dirty |= OVERRIDDEN;
        self.words.clear();
        result
    }

    /// Lays the vertices out as the replaying variant takes them, and draws them.
    fn send(&self, ctx: &mut Context) -> Result {
        set_primitive(&mut ctx.state, self.kind.mode.row().basic);
        draw::bring_up_to_date(ctx)?;
        let Some(wanted) = program::record(&ctx.state) else { return Ok(()) };
        let count = self.words.len() / self.record.words;
        let mut words = vec![0; count * wanted.words];
        for output in &wanted.outputs {
            let Some(source) = self.record.find(&output.name) else { continue };
            let length = source.len().min(output.words.len());
            for (to, from) in words.chunks_mut(wanted.words).zip(self.words.chunks(self.record.words)) {
                to[output.words.start..][..length].copy_from_slice(&from[source.start..][..length]);
            }
        }
        // What does not fit in attributes goes in constants, which hold only a few primitives.
        let (further, corners) = ((wanted.words / 4).saturating_sub(Replaying::ATTRIBUTES), self.kind.mode.row().first);
        let most = Replaying::CONSTANT_VECTORS.checked_div(further).map_or(count, |most| most - most % corners);
        words
            .chunks(most.max(corners) * wanted.words)
            .try_for_each(|words| draw_words(ctx, self.kind.mode, words, wanted.words))
    }
}

/// Draws vertices of `width` words each.
fn draw_words(ctx: &mut Context, mode: Mode, words: &[u32], width: usize) -> Result {
    let (mut array, attributes) = (VertexArray::default(), (width / 4).min(Replaying::ATTRIBUTES));
    let (arrays, address) = (array.arrays_mut(), words.as_ptr().expose_provenance());
    for index in 0..attributes {
        arrays.enabled |= 1 << index;
        arrays.attributes[index].format = WORDS;
        (arrays.bindings[index].offset, arrays.bindings[index].stride) = (address + 16 * index, 4 * width as u32);
    }
    let further = words.chunks(width).flat_map(|vertex| vertex[4 * attributes..].as_chunks().0);
    ctx.state.dirty.update(
        Dirty::BUILT_INS,
        &mut ctx.state.draws.postprocess.replayed_vectors,
        further.copied().collect(),
    );
    let runs = [Run { start: 0, count: (words.len() / width) as u32, base_vertex: 0 }];
    with_array(ctx, array, |ctx| draw::draw(ctx, &Draw::arrays(mode, &runs)))
}

/// The polygon offset of a clipped polygon, in the window's depth.
fn depth_offset(state: &GlState, clipper: &Clipper, polygon: &Shape) -> f32 {
    let [units, factor, limit] = state.polygon.offset;
    let corners = || (0..polygon.len()).map(|index| xyz(clipper.window(polygon.vertex(index))));
    let origin = corners().next().unwrap_or_default();
    let spokes = || corners().map(|corner| [0, 1, 2].map(|axis| corner[axis] - origin[axis]));
    let normals = spokes().zip(spokes().skip(1)).map(|(first, second)| cross(first, second));
    let [x, y, z] = normals.fold([0.0; 3], |sum, normal| [0, 1, 2].map(|axis| sum[axis] + normal[axis]));
    let slope = if z == 0.0 { 0.0 } else { x.abs().max(y.abs()) / z.abs() };
    // The offset goes through clip space, whose floats resolve less than a deep buffer does.
    let resolution = 0.5_f32.powi(framebuffer::query::bits(state, Part::Depth).clamp(16, 22) as i32);
    match slope * factor + resolution * units {
        offset if limit > 0.0 => offset.min(limit),
        offset if limit < 0.0 => offset.max(limit),
        offset => offset,
    }
}

struct Rasterizer {
    clipper: Clipper,
    stipple: Stipple,
    batch: Batch,
    /// Whether the draw's lines would otherwise have run backwards, which moves a pixel from one end to the other.
    reverses_lines: bool,
    /// The primitive at hand, and what clipping leaves of it.
    whole: Shape,
    clipped: Shape,
}

impl Rasterizer {
    fn line(&mut self, ctx: &mut Context, primitive: Primitive, mut supplied: Supplied) -> Result {
        if self.batch.is_stippled {
            if !primitive.continues {
                self.stipple.reset();
            }
            // GL leaves a clipped line's place in the pattern open. The whole line's keeps dashes still as a view pans.
            self.clipped.clone_from(&self.whole);
            if (0..2).any(|end| self.clipper.position(self.whole.vertex(end))[3] <= 0.0) {
                self.clipper.clip(&mut self.clipped);
            }
            if self.clipped.len() < 2 {
                return Ok(());
            }
            supplied.stipple = self.stipple.advance(&self.clipper, &self.clipped, 0);
        }
        let ends = if self.reverses_lines { [1, 0] } else { [0, 1] };
        self.batch.push(ctx, Kind { mode: Mode::Lines, outline_side: None }, &self.whole, &ends, supplied)
    }

    fn polygon(&mut self, ctx: &mut Context, primitive: Primitive, supplied: Supplied) -> Result {
        let Self { clipper, stipple, batch, whole, clipped, .. } = self;
        clipped.clone_from(whole);
        clipper.clip(clipped);
        let Some((side, mode)) = clipper.face(clipped) else { return Ok(()) };
        if mode == PolygonMode::Fill {
            let (corners, mut list) = (Vec::from_iter(0..whole.len() as u32), Vec::new());
            append_filled(&mut list, &corners, primitive.provoking, ctx.state.provokes_first);
            return batch.push(ctx, Kind { mode: Mode::Triangles, outline_side: None }, whole, &list, supplied);
        }
        clipper.choose_colors(clipped, side);
        let offset =
            if polygon::is_offset(&ctx.state, mode) { depth_offset(&ctx.state, clipper, clipped) } else { 0.0 };
        for vertex in clipped.vertices_mut() {
            clipper.offset_depth(vertex, offset, !ctx.state.enabled(Capability::DepthClamp));
            vertex[clipper.cull_distances.clone()]
                .iter_mut()
                .for_each(|it| *it = f32::from_bits(*it).max(0.0).to_bits());
        }
        let mode = if mode == PolygonMode::Line { Mode::Lines } else { Mode::Points };
        let kind = Kind { mode, outline_side: Some(if polygon::has_two_sided_stencil(&ctx.state) { side } else { 0 }) };
        stipple.reset();
        for edge in (0..clipped.len()).filter(|&edge| clipped.edges[edge]) {
            let stipple = if batch.is_stippled { stipple.advance(clipper, clipped, edge) } else { SOLID };
            let ends = &[edge as u32, edge as u32 + 1][..mode.row().first];
            batch.push(ctx, kind, clipped, ends, Supplied { is_front: side == 0, stipple, ..supplied })?;
        }
        Ok(())
    }
}

pub fn draw(ctx: &mut Context, primitives: &Primitives) -> Result {
    let record = &primitives.vertices.record;
    let mut rasterizer = Rasterizer {
        clipper: Clipper::new(&ctx.state, record),
        stipple: Stipple::new(&ctx.state),
        batch: Batch::new(&ctx.state, record),
        reverses_lines: ctx.state.draws.rules.turns && !stipple::applies(&ctx.state),
        whole: Shape::default(),
        clipped: Shape::default(),
    };
    let destinations = rasterizer.batch.destinations;
    let add = |primitive: Primitive| {
        let Rasterizer { clipper, batch, whole, .. } = &mut rasterizer;
        clipper.gather(&primitives.vertices, primitive, whole);
        let supplied = Supplied { id: primitive.id, is_front: true, stipple: SOLID };
        match primitive.corners.len() {
            1 => batch.push(ctx, Kind { mode: Mode::Points, outline_side: None }, whole, &[0], supplied),
            2 => rasterizer.line(ctx, primitive, supplied),
            _ => rasterizer.polygon(ctx, primitive, supplied),
        }
    };
    match destinations.filter(|_| primitives.iter().all(|primitive| primitive.corners.len() != 2)) {
        None => primitives.iter().try_for_each(add)?,
        Some(destinations) => {
            // Each change of layer costs a render pass, and order shows only within a layer.
            let mut sorted: Vec<_> = primitives.iter().collect();
            sorted.sort_by_key(|it| destinations.of(primitives.vertices.get(it.corners[it.provoking])).layer);
            sorted.into_iter().try_for_each(add)?;
        }
    }
    rasterizer.batch.flush(ctx)
}
