//! Processed vertices, and the primitives that they make.

use std::ops::Range;
use std::rc::Rc;

use mgpipe_core::state::Topology;
use mgpipe_glsl::Record;

use crate::emit::draw::lower;
use crate::emit::prelude::*;
use crate::emit::vertex::feed;
use crate::state::compat::math::Vector;
use crate::state::draw::indices::{RESTART, read_indices};
use crate::state::draw::primitive::append_filled;
use crate::state::draw::{Draw, Run, polygon};
use crate::state::vertex::attribute;

/// The most that one draw's processed vertices may take.
pub const BYTES: usize = 1 << 30;

pub struct Vertices {
    pub record: Rc<Record>,
    pub words: Vec<u32>,
}

impl Vertices {
    /// With room for `count` vertices.
    pub fn new(record: Rc<Record>, count: usize) -> Result<Self> {
        let (mut words, length) = (Vec::new(), count.saturating_mul(record.words));
        let fits = length <= BYTES / 4 && words.try_reserve_exact(length).is_ok();
        require(fits, OutOfMemory("a draw's processed vertices exceed 1 GiB")).map(|()| Self { record, words })
    }

    pub fn len(&self) -> usize {
        self.words.len() / self.record.words
    }

    pub fn get(&self, index: u32) -> &[u32] {
        &self.words[index as usize * self.record.words..][..self.record.words]
    }
}

/// Four floats of a vertex, from the word `start` of an output. What is missing reads as (0, 0, 0, 1).
pub fn vector(vertex: &[u32], output: &Option<Range<usize>>, start: usize) -> Vector {
    let words = output.clone().map_or(&[][..], |output| &vertex[output]);
    std::array::from_fn(|index| words.get(start + index).map_or(f32::from(index == 3), |&word| f32::from_bits(word)))
}

/// A point, a line or a polygon.
#[derive(Clone, Copy)]
pub struct Primitive<'a> {
    /// Its vertices, in order round it.
    pub corners: &'a [u32],
    /// For each, whether the edge that starts there is a boundary.
    pub edges: &'a [bool],
    /// The place of the provoking vertex among the corners.
    pub provoking: usize,
    /// Its number in its draw.
    pub id: u32,
    /// Whether a line takes the stipple up from the line before.
    pub continues: bool,
}

struct Entry {
    corners: Range<usize>,
    provoking: usize,
    id: u32,
    continues: bool,
}

pub struct Primitives {
    pub vertices: Vertices,
    corners: Vec<u32>,
    edges: Vec<bool>,
    entries: Vec<Entry>,
}

impl Primitives {
    fn new(vertices: Vertices) -> Self {
        Self { vertices, corners: Vec::new(), edges: Vec::new(), entries: Vec::new() }
    }

    fn push(&mut self, corners: impl Iterator<Item = (u32, bool)>, provoking: usize, id: u32, continues: bool) {
        let start = self.corners.len();
        for (corner, edge) in corners {
            self.corners.push(corner);
            self.edges.push(edge);
        }
        self.entries.push(Entry { corners: start..self.corners.len(), provoking, id, continues });
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    /// How many points, lines or triangles they make.
    pub fn basic_count(&self) -> usize {
        self.entries.iter().map(|entry| entry.corners.len().max(3) - 2).sum()
    }

    pub fn iter(&self) -> impl Iterator<Item = Primitive<'_>> {
        self.entries.iter().map(|&Entry { ref corners, provoking, id, continues }| Primitive {
            corners: &self.corners[corners.clone()],
            edges: &self.edges[corners.clone()],
            provoking,
            id,
            continues,
        })
    }

    /// The vertices of those points, lines or triangles, as transform feedback orders them.
    pub fn as_list(&self, provokes_first: bool) -> Vec<u32> {
        let mut list = Vec::new();
        self.iter().for_each(|it| append_filled(&mut list, it.corners, it.provoking, provokes_first));
        list
    }
}

/// The elements that each run names, among which are restarts.
pub fn read_runs(ctx: &mut Context, draw: &Draw) -> Result<Vec<Vec<u32>>> {
    lower::fetch_indices(ctx, draw)?;
    let read = |run: &Run| {
        let mut indices = Vec::new();
        read_indices(&ctx.state, draw.index_type, run, &mut indices)?;
        indices.iter_mut().filter(|it| **it != RESTART).for_each(|it| *it = it.wrapping_add_signed(run.base_vertex));
        Ok(indices)
    };
    let mut runs = draw.runs.iter().map(read).collect::<Result<Vec<_>>>()?;
    runs.retain(|run| run.iter().any(|&element| element != RESTART));
    Ok(runs)
}

/// Each instance and element of a draw, in the order that they are processed.
pub fn in_order(runs: &[Vec<u32>], instances: u32) -> impl Iterator<Item = (u32, u32)> {
    let copies = runs.iter().flat_map(move |run| (0..instances).map(move |instance| (instance, run)));
    copies.flat_map(|(instance, run)| run.iter().filter(|&&it| it != RESTART).map(move |&element| (instance, element)))
}

pub fn count_vertices(runs: &[Vec<u32>], instances: u32) -> usize {
    runs.iter().flatten().filter(|&&element| element != RESTART).count().saturating_mul(instances as usize)
}

/// `vertices` are those of [`in_order`].
pub fn from_runs(ctx: &mut Context, draw: &Draw, runs: &[Vec<u32>], vertices: Vertices) -> Result<Primitives> {
    let is_flagged = polygon::has_edge_flags(&ctx.state, draw.mode);
    if is_flagged {
        feed::fetch(ctx, 1 << attribute::EDGE_FLAG)?;
    }
    let (mut primitives, mut first, mut places) = (Primitives::new(vertices), 0, Vec::new());
    for run in runs.iter().flat_map(|run| std::iter::repeat_n(run, draw.instances as usize)) {
        let mut id = 0;
        for strip in run.split(|&element| element == RESTART) {
            places.clear();
            places.extend(0..strip.len() as u32);
            let mut continues = false;
            draw.mode.split_without_adjacency(&places, ctx.state.provokes_first, |corners, provoking| {
                let is_edge = |place: u32| !is_flagged || polygon::edge_flag(&ctx.state, strip[place as usize]);
                primitives.push(corners.iter().map(|&place| (first + place, is_edge(place))), provoking, id, continues);
                (id, continues) = (id + 1, !draw.mode.is_list());
            });
            first += strip.len() as u32;
        }
    }
    Ok(primitives)
}

pub fn corners_of(topology: Topology) -> usize {
    match topology {
        Topology::Points => 1,
        Topology::Lines => 2,
        _ => 3,
    }
}

/// `vertices` are a list of points, lines or triangles, as the device captured them.
pub fn from_list(state: &GlState, topology: Topology, vertices: Vertices) -> Primitives {
    let (strip_place, count) = (vertices.record.find(Record::STRIP_PLACE), vertices.len() as u32);
    let size = corners_of(topology);
    let (mut primitives, first) = (Primitives::new(vertices), state.provokes_first);
    for start in (0..count).step_by(size) {
        let corners = &mut [start, start + 1, start + 2][..size];
        let (mut provoking, mut place) = (if first { 0 } else { size - 1 }, 0);
        // A geometry shader's primitives are put back as GL takes them from a strip, whatever the device did.
        if let Some(word) = strip_place.as_ref().map(|words| words.start) {
            corners.sort_unstable_by_key(|&corner| primitives.vertices.get(corner)[word]);
            place = primitives.vertices.get(corners[0])[word];
            if size == 3 && place % 2 == 1 {
                corners.swap(0, 1);
                provoking = provoking.max(1);
            }
        }
        primitives.push(corners.iter().map(|&corner| (corner, true)), provoking, 0, place > 0);
    }
    primitives
}
