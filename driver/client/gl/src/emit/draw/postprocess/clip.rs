//! Flat shading, clipping, culling and the viewport transformation.

use std::ops::Range;

use mgpipe_core::state::{PolygonMode, Viewport};
use mgpipe_glsl::{Record, Variation};

use super::assemble::{Primitive, Vertices, vector};
use crate::api::bits;
use crate::emit::prelude::*;
use crate::state::compat::lighting::ShadeModel;
use crate::state::compat::math::{Vector, xyz};
use crate::state::draw::polygon;
use crate::state::enable::Capability;
use crate::state::raster::Winding;
use crate::state::viewport::{self, Clip, DepthMode};

const COLORS: [[&str; 2]; 2] = [["gl_FrontColor", "gl_BackColor"], ["gl_FrontSecondaryColor", "gl_BackSecondaryColor"]];

/// A vertex's distance inside it is the dot product of `equation` and the floats in `words`.
struct Plane {
    words: Range<usize>,
    equation: Vector,
    /// Whether it bounds the view volume, and is not the application's.
    is_of_volume: bool,
}

impl Plane {
    fn distance(&self, vertex: &[u32]) -> f32 {
        vertex[self.words.clone()].iter().zip(self.equation).map(|(&word, factor)| f32::from_bits(word) * factor).sum()
    }
}

/// The vertices of one primitive, end to end.
#[derive(Default, Clone)]
pub struct Shape {
    words: Vec<u32>,
    /// For each vertex, whether the edge that starts there is a boundary.
    pub edges: Vec<bool>,
}

impl Shape {
    pub fn len(&self) -> usize {
        self.edges.len()
    }

    /// The count goes round.
    pub fn vertex(&self, index: usize) -> &[u32] {
        let width = self.words.len() / self.len();
        &self.words[index % self.len() * width..][..width]
    }

    pub fn vertices_mut(&mut self) -> impl Iterator<Item = &mut [u32]> {
        let width = self.words.len() / self.len().max(1);
        self.words.chunks_mut(width.max(1))
    }

    fn clear(&mut self) {
        self.words.clear();
        self.edges.clear();
    }

    fn push(&mut self, vertex: &[u32], starts_edge: bool) {
        self.words.extend_from_slice(vertex);
        self.edges.push(starts_edge);
    }
}

/// The state that post-processing uses, as it applies to one kind of record.
pub struct Clipper {
    position: Option<Range<usize>>,
    viewport_index: Option<usize>,
    pub cull_distances: Range<usize>,
    flat: Vec<Range<usize>>,
    /// What is interpolated, and whether linearly on the screen.
    varying: Vec<(Range<usize>, bool)>,
    /// The front and the back, if back faces take their own colours.
    two_sided: Vec<(usize, Range<usize>)>,
    planes: Vec<Plane>,
    viewports: Vec<Viewport>,
    clip: Clip,
    is_clockwise: bool,
    /// How the front and the back are drawn, unless they are culled.
    modes: [Option<PolygonMode>; 2],
    /// Whether an edge that is cut along the view volume is a boundary. It is reported, but as in devices' own
    /// rasterisers it has no pixels.
    keeps_volume_edges: bool,
    scratch: Shape,
}

fn planes(state: &GlState, record: &Record, position: Range<usize>) -> Vec<Plane> {
    let near_w = f32::from(viewport::clip(state).depth == DepthMode::FromMinusOne);
    let sides = [[1.0, 0.0, 0.0, 1.0], [-1.0, 0.0, 0.0, 1.0], [0.0, 1.0, 0.0, 1.0], [0.0, -1.0, 0.0, 1.0]];
    let ends =
        [[0.0, 0.0, 1.0, near_w], [0.0, 0.0, -1.0, 1.0]].into_iter().filter(|_| !state.enabled(Capability::DepthClamp));
    let volume =
        sides.into_iter().chain(ends).map(|equation| Plane { words: position.clone(), equation, is_of_volume: true });

    let (distances, eye) = (record.find("gl_ClipDistance"), record.find("gl_ClipVertex"));
    let user = bits(u32::from(state.enabled_mask(Capability::ClipDistance) as u8)).filter_map(|index| {
        let plane = state.compat.transform.clip_planes[index];
        let (words, equation) = match (&distances, &eye) {
            (Some(distances), _) => (distances.clone().nth(index).map(|word| word..word + 1)?, [1.0; 4]),
            (_, Some(eye)) => (eye.clone(), plane),
            _ => (position.clone(), state.compat.matrices.projection.top.transform_plane(plane)),
        };
        Some(Plane { words, equation, is_of_volume: false })
    });
    volume.chain(user).collect()
}

impl Clipper {
    pub fn new(state: &GlState, record: &Record) -> Self {
        let is_flat = |variation| {
            variation == Variation::Flat
                || variation == Variation::Shaded && state.compat.lighting.shade_model == ShadeModel::Flat
        };
        let (flat, varying): (Vec<_>, Vec<_>) = record.outputs.iter().partition(|output| is_flat(output.variation));
        let sides = COLORS.iter().filter_map(|[front, back]| Some((record.find(front)?.start, record.find(back)?)));
        let position = record.find("gl_Position");
        Self {
            planes: planes(state, record, position.clone().unwrap_or_default()),
            position,
            viewport_index: record.find("gl_ViewportIndex").map(|words| words.start),
            cull_distances: record.find("gl_CullDistance").unwrap_or_default(),
            flat: flat.iter().map(|output| output.words.clone()).collect(),
            varying: varying.iter().map(|it| (it.words.clone(), it.variation == Variation::Linear)).collect(),
            two_sided: if polygon::has_two_sided_color(state) { sides.collect() } else { Vec::new() },
            viewports: state.view.viewports[..viewport::count(state)].to_vec(),
            clip: viewport::clip(state),
            is_clockwise: state.polygon.front == Winding::Clockwise,
            modes: polygon::modes(state),
            keeps_volume_edges: state.compat.render_mode.is_active(),
            scratch: Shape::default(),
        }
    }

    /// Gathers a primitive's vertices, each with the flat values of the provoking one.
    pub fn gather(&self, vertices: &Vertices, primitive: Primitive, shape: &mut Shape) {
        shape.clear();
        primitive
            .corners
            .iter()
            .zip(primitive.edges)
            .for_each(|(&corner, &edge)| shape.push(vertices.get(corner), edge));
        let provoking = vertices.get(primitive.corners[primitive.provoking]);
        for vertex in shape.vertices_mut() {
            self.flat.iter().for_each(|words| vertex[words.clone()].copy_from_slice(&provoking[words.clone()]));
        }
    }

    /// Appends the point `share` of the way from one vertex to another, in clip space.
    fn push_between(&self, shape: &mut Shape, [from, to]: [&[u32]; 2], share: f32, starts_edge: bool) {
        let start = shape.words.len();
        shape.push(from, starts_edge);
        let [from_w, to_w] = [from, to].map(|vertex| self.position(vertex)[3]);
        let on_screen = share * to_w / (from_w + (to_w - from_w) * share);
        for (words, is_linear) in &self.varying {
            for word in words.clone() {
                let [from, to] = [from, to].map(|vertex| f32::from_bits(vertex[word]));
                shape.words[start + word] = (from + (to - from) * if *is_linear { on_screen } else { share }).to_bits();
            }
        }
    }

    /// Leaves what is inside every plane, which may be nothing.
    pub fn clip(&mut self, shape: &mut Shape) {
        let (mut kept, is_polygon) = (std::mem::take(&mut self.scratch), shape.len() > 2);
        let is_culled = |word: usize| (0..shape.len()).all(|index| f32::from_bits(shape.vertex(index)[word]) < 0.0);
        if self.cull_distances.clone().any(is_culled) {
            shape.clear();
        }
        for plane in &self.planes {
            if (0..shape.len()).all(|index| plane.distance(shape.vertex(index)) >= 0.0) {
                continue;
            }
            kept.clear();
            for index in 0..shape.len() {
                let [here, next] = [index, index + 1].map(|index| shape.vertex(index));
                let [near, far] = [here, next].map(|vertex| plane.distance(vertex));
                if near >= 0.0 {
                    kept.push(here, shape.edges[index]);
                }
                // Cutting always from the inner end gives two polygons that share an edge the same new vertex.
                match (near >= 0.0, far >= 0.0) {
                    _ if !is_polygon && index + 1 == shape.len() => {}
                    (true, false) => {
                        let is_boundary = self.keeps_volume_edges || !plane.is_of_volume;
                        self.push_between(&mut kept, [here, next], near / (near - far), is_boundary);
                    }
                    (false, true) => self.push_between(&mut kept, [next, here], far / (far - near), shape.edges[index]),
                    _ => {}
                }
            }
            std::mem::swap(shape, &mut kept);
        }
        self.scratch = kept;
    }

    pub fn contains(&self, vertex: &[u32]) -> bool {
        self.planes.iter().all(|plane| plane.distance(vertex) >= 0.0)
    }

    pub fn position(&self, vertex: &[u32]) -> Vector {
        vector(vertex, &self.position, 0)
    }

    fn viewport(&self, vertex: &[u32]) -> &Viewport {
        self.viewport_index.and_then(|word| self.viewports.get(vertex[word] as usize)).unwrap_or(&self.viewports[0])
    }

    /// The least z of the clip volume, over w.
    fn nearest(&self) -> f32 {
        if self.clip.depth == DepthMode::FromZero { 0.0 } else { -1.0 }
    }

    /// A vertex's window coordinates, and its clip-space w.
    pub fn window(&self, vertex: &[u32]) -> Vector {
        let (position, view) = (self.position(vertex), self.viewport(vertex));
        let [x, y, z] = xyz(position).map(|value| value / position[3]);
        let (y, z) = (if self.clip.is_flipped { -y } else { y }, (z - self.nearest()) / (1.0 - self.nearest()));
        let depth = view.near + z.clamp(0.0, 1.0) * (view.far - view.near);
        [view.x + (x * 0.5 + 0.5) * view.width, view.y + (y * 0.5 + 0.5) * view.height, depth, position[3]]
    }

    /// Moves a clipped vertex by `offset` in the window's depth. With `stays`, it is kept inside the clip volume.
    pub fn offset_depth(&self, vertex: &mut [u32], offset: f32, stays: bool) {
        let ([_, _, z, w], view) = (self.position(vertex), self.viewport(vertex));
        let scale = (1.0 - self.nearest()) / (view.far - view.near);
        let z = if scale.is_finite() { z + offset * scale * w } else { z };
        if let Some(words) = &self.position {
            vertex[words.start + 2] = if stays { z.min(w).max(self.nearest() * w) } else { z }.to_bits();
        }
    }

    /// The side that a clipped polygon shows, 0 for the front, and how that is drawn. `None` if it is culled.
    pub fn face(&self, polygon: &Shape) -> Option<(usize, PolygonMode)> {
        let corner = |index: usize| {
            let [x, y, _, w] = self.position(polygon.vertex(index)).map(f64::from);
            [x / w, y / w]
        };
        let term = |index: usize| corner(index)[0] * corner(index + 1)[1] - corner(index + 1)[0] * corner(index)[1];
        let area: f64 = (0..polygon.len()).map(term).sum();
        let side = usize::from(if self.is_clockwise { area >= 0.0 } else { area <= 0.0 });
        self.modes[side].filter(|_| polygon.len() > 2).map(|mode| (side, mode))
    }

    /// Puts the colours of a polygon's side where lines, points and feedback look for them.
    pub fn choose_colors(&self, polygon: &mut Shape, side: usize) {
        for vertex in polygon.vertices_mut().filter(|_| side == 1) {
            self.two_sided.iter().for_each(|(front, back)| vertex.copy_within(back.clone(), *front));
        }
    }
}
