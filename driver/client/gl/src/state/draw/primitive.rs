//! GL's primitive modes, and their reduction to lists.

use mgpipe_core::state::Topology;

use crate::state::prelude::*;
use crate::state::raster;

const GEOMETRY: Features = GL_3_2.or(ES_3_2);

gl_enum! {
    pub enum Mode ("unknown primitive mode") {
        Points = POINTS, Lines = LINES, LineLoop = LINE_LOOP, LineStrip = LINE_STRIP,
        Triangles = TRIANGLES, TriangleStrip = TRIANGLE_STRIP, TriangleFan = TRIANGLE_FAN,
        Quads = QUADS if COMPAT, QuadStrip = QUAD_STRIP if COMPAT, Polygon = POLYGON if COMPAT,
        LinesAdjacency = LINES_ADJACENCY if GEOMETRY, LineStripAdjacency = LINE_STRIP_ADJACENCY if GEOMETRY,
        TrianglesAdjacency = TRIANGLES_ADJACENCY if GEOMETRY,
        TriangleStripAdjacency = TRIANGLE_STRIP_ADJACENCY if GEOMETRY,
        Patches = PATCHES if raster::PATCHES,
    }
}

pub struct Row {
    /// The pipe's name for it, where it has one, and what a device needs to draw that.
    pub native: Option<(Topology, Ability)>,
    /// The list of its primitives, as a geometry shader takes them.
    pub list: Topology,
    /// What its primitives are to the rasteriser.
    pub basic: Topology,
    /// The vertices of the first primitive, and of each further one.
    pub first: usize,
    pub step: usize,
}

impl Mode {
    pub const ALL: [Self; 15] = {
        use Mode::*;
        [
            Points,
            Lines,
            LineLoop,
            LineStrip,
            Triangles,
            TriangleStrip,
            TriangleFan,
            Quads,
            QuadStrip,
            Polygon,
            LinesAdjacency,
            LineStripAdjacency,
            TrianglesAdjacency,
            TriangleStripAdjacency,
            Patches,
        ]
    };

    #[inline]
    pub fn row(self) -> &'static Row {
        use Topology::*;
        const fn row(
            native: Option<(Topology, Ability)>,
            list: Topology,
            basic: Topology,
            first: usize,
            step: usize,
        ) -> Row {
            Row { native, list, basic, first, step }
        }
        const ANY: Ability = Ability::empty();
        static ROWS: [Row; Mode::ALL.len()] = [
            row(Some((Points, ANY)), Points, Points, 1, 1),
            row(Some((Lines, ANY)), Lines, Lines, 2, 2),
            row(Some((LineLoop, Ability::LINE_LOOP)), Lines, Lines, 2, 1),
            row(Some((LineStrip, ANY)), Lines, Lines, 2, 1),
            row(Some((Triangles, ANY)), Triangles, Triangles, 3, 3),
            row(Some((TriangleStrip, ANY)), Triangles, Triangles, 3, 1),
            row(Some((TriangleFan, Ability::TRIANGLE_FAN)), Triangles, Triangles, 3, 1),
            row(None, Triangles, Triangles, 4, 4),
            row(None, Triangles, Triangles, 4, 2),
            row(None, Triangles, Triangles, 3, 1),
            row(Some((LinesAdjacency, ANY)), LinesAdjacency, Lines, 4, 4),
            row(Some((LineStripAdjacency, ANY)), LinesAdjacency, Lines, 4, 1),
            row(Some((TrianglesAdjacency, ANY)), TrianglesAdjacency, Triangles, 6, 6),
            row(Some((TriangleStripAdjacency, ANY)), TrianglesAdjacency, Triangles, 6, 2),
            // Only the device knows where one ends, so they are never taken apart.
            row(Some((Patches, ANY)), Patches, Patches, 1, 1),
        ];
        &ROWS[self as usize]
    }

    /// Whether its primitives share no vertex.
    #[inline]
    pub fn is_list(self) -> bool {
        self.row().first == self.row().step
    }

    pub fn has_adjacency(self) -> bool {
        self.row().list != self.row().basic
    }

    /// Whether its primitives are only points, lines or polygons, with no further vertices for shaders.
    #[inline]
    pub fn is_simple(self) -> bool {
        self.basic().is_some()
    }

    /// The mode of the list that [`Self::append_list`] makes of it, if it is simple.
    #[inline]
    pub fn basic(self) -> Option<Self> {
        match self.row().list {
            Topology::Points => Some(Self::Points),
            Topology::Lines => Some(Self::Lines),
            Topology::Triangles => Some(Self::Triangles),
            _ => None,
        }
    }

    /// Appends the points, lines or triangles of a simple mode's run, each with its provoking vertex last. It gives what
    /// [`Self::split`] and [`append_filled`] would, several times as fast.
    #[inline]
    pub fn append_list(self, list: &mut Vec<u32>, count: usize, vertex: impl Fn(usize) -> u32) {
        #[inline(always)]
        fn repeat<const N: usize>(
            list: &mut Vec<u32>,
            times: usize,
            places: impl Fn(usize) -> [usize; N],
            vertex: impl Fn(usize) -> u32,
        ) {
            list.reserve(times * N);
            for number in 0..times {
                let places = places(number);
                list.extend_from_slice(&std::array::from_fn::<_, N, _>(|corner| vertex(places[corner])));
            }
        }
        let (lines, triangles) = (count.saturating_sub(1), count.saturating_sub(2));
        match self {
            Self::Points => list.extend((0..count).map(vertex)),
            Self::Lines => list.extend((0..count / 2 * 2).map(vertex)),
            Self::Triangles => list.extend((0..count / 3 * 3).map(vertex)),
            Self::LineStrip => repeat(list, lines, |n| [n, n + 1], vertex),
            Self::LineLoop if count >= 2 => repeat(list, count, |n| [n, if n == lines { 0 } else { n + 1 }], vertex),
            Self::TriangleStrip => repeat(list, triangles, |n| [n + n % 2, n + 1 - n % 2, n + 2], vertex),
            Self::TriangleFan => repeat(list, triangles, |n| [0, n + 1, n + 2], vertex),
            Self::Polygon => repeat(list, triangles, |n| [n + 1, n + 2, 0], vertex),
            Self::Quads => {
                repeat(list, count / 4, |n| [4 * n, 4 * n + 1, 4 * n + 3, 4 * n + 1, 4 * n + 2, 4 * n + 3], vertex)
            }
            Self::QuadStrip => {
                repeat(list, triangles / 2, |n| [2 * n + 2, 2 * n, 2 * n + 3, 2 * n, 2 * n + 1, 2 * n + 3], vertex)
            }
            _ => {}
        }
    }

    /// How many points, lines or triangles a run of vertices makes.
    pub fn basic_primitives(self, vertices: usize) -> usize {
        let whole = vertices.checked_sub(self.row().first).map_or(0, |further| further / self.row().step + 1);
        match self {
            Self::LineLoop if whole > 0 => whole + 1,
            Self::Quads | Self::QuadStrip => 2 * whole,
            _ => whole,
        }
    }

    /// Shows `visit` each primitive of a run: its vertices in order round it, and the place of the provoking one.
    /// Adjacent vertices are where a geometry shader takes them, and a polygon stays whole.
    pub fn split(self, run: &[u32], provokes_first: bool, mut visit: impl FnMut(&[u32], usize)) {
        let Row { first, step, .. } = *self.row();
        let provoking = |first_place, last_place| if provokes_first { first_place } else { last_place };
        if self == Self::Polygon && run.len() >= first {
            return visit(run, 0);
        }
        for (number, window) in run.windows(first).step_by(step).enumerate() {
            match (self, window) {
                (Self::TriangleStrip, &[a, b, c]) if number % 2 == 1 => visit(&[b, a, c], provoking(1, 2)),
                (Self::TriangleFan, &[_, b, c]) => visit(&[run[0], b, c], provoking(1, 2)),
                (Self::QuadStrip, &[a, b, c, d]) => visit(&[a, b, d, c], provoking(0, 2)),
                (Self::LinesAdjacency | Self::LineStripAdjacency, _) => visit(window, provoking(1, 2)),
                (Self::TrianglesAdjacency, _) => visit(window, provoking(0, 4)),
                (Self::TriangleStripAdjacency, &[a, first_side, b, outer, c, last_side]) => {
                    let before = (2 * number).checked_sub(2).map_or(first_side, |place| run[place]);
                    let beyond = if run.len() >= 2 * number + 8 { run[2 * number + 6] } else { last_side };
                    match number % 2 {
                        0 => visit(&[a, before, b, beyond, c, outer], provoking(0, 4)),
                        _ => visit(&[b, before, a, outer, c, beyond], provoking(2, 4)),
                    }
                }
                _ => visit(window, provoking(0, first - 1)),
            }
        }
        if let (Self::LineLoop, &[start, .., end]) = (self, run) {
            visit(&[end, start], provoking(0, 1));
        }
    }

    /// As [`Self::split`], for primitives that no geometry shader takes.
    pub fn split_without_adjacency(self, run: &[u32], provokes_first: bool, mut visit: impl FnMut(&[u32], usize)) {
        self.split(run, provokes_first, |vertices, provoking| match (self.has_adjacency(), vertices) {
            (true, &[_, a, b, _]) => visit(&[a, b], provoking - 1),
            (true, &[a, _, b, _, c, _]) => visit(&[a, b, c], provoking / 2),
            _ => visit(vertices, provoking),
        });
    }
}

/// Appends a point, a line, or a polygon's triangles, each turned so that the device finds the provoking vertex.
pub fn append_filled(list: &mut Vec<u32>, vertices: &[u32], provoking: usize, device_provokes_first: bool) {
    let pivot = vertices[provoking];
    let after = |steps: usize| vertices[(provoking + steps) % vertices.len()];
    match (vertices.len(), device_provokes_first) {
        (1, _) => list.push(pivot),
        (2, true) => list.extend([pivot, after(1)]),
        (2, false) => list.extend([after(1), pivot]),
        (count, true) => list.extend((1..count - 1).flat_map(|step| [pivot, after(step), after(step + 1)])),
        (count, false) => list.extend((1..count - 1).flat_map(|step| [after(step), after(step + 1), pivot])),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn list(mode: Mode, count: u32, provokes_first: bool, device_first: bool) -> Vec<u32> {
        let mut list = Vec::new();
        mode.split(&Vec::from_iter(0..count), provokes_first, |v, p| append_filled(&mut list, v, p, device_first));
        list
    }

    #[test]
    fn lists_keep_the_winding_and_the_provoking_vertex() {
        assert_eq!(list(Mode::Quads, 6, false, false), [0, 1, 3, 1, 2, 3]);
        assert_eq!(list(Mode::Polygon, 4, false, false), [1, 2, 0, 2, 3, 0]);
        assert_eq!(list(Mode::TriangleStrip, 4, false, true), [2, 0, 1, 3, 2, 1]);
        assert_eq!(list(Mode::LineLoop, 3, true, false), [1, 0, 2, 1, 0, 2]);
    }

    #[test]
    fn strips_with_adjacency_split_as_the_specification_lists_them() {
        let mut all = Vec::new();
        Mode::TriangleStripAdjacency.split(&Vec::from_iter(1..=11), false, |vertices, _| all.push(vertices.to_vec()));
        assert_eq!(all, [[1, 2, 3, 7, 5, 4], [5, 1, 3, 6, 7, 9], [5, 3, 7, 10, 9, 8]]);
    }

    #[test]
    fn the_quick_lists_agree_with_splitting() {
        for mode in Mode::ALL.into_iter().filter(|mode| mode.is_simple()) {
            for count in 0..10 {
                let mut quick = Vec::new();
                mode.append_list(&mut quick, count as usize, |place| place as u32);
                assert_eq!(quick, list(mode, count, false, false), "{count} vertices of {mode:?}");
            }
        }
    }

    #[test]
    fn counting_agrees_with_splitting() {
        for mode in Mode::ALL.into_iter().filter(|mode| !mode.has_adjacency()) {
            let corners = mode.row().first.min(3);
            for count in 0..10 {
                let listed = list(mode, count, false, false).len();
                assert_eq!(mode.basic_primitives(count as usize) * corners, listed, "{count} vertices of {mode:?}");
            }
        }
    }
}
