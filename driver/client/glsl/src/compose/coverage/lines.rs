//! Antialiased lines, and aliased ones where the device draws rectangles.
//!
//! The state constant `gl_LineHalfWidths` has half the width that GL asks for, and half the width that the device draws.

use rspirv::spirv::ExecutionMode;

use super::arithmetic::{Code, Float, dot, normalize, with_code};
use super::expansion::{self, Layout, along, direction, distant, through};
use super::homogeneous_window_position;
use crate::compose::draft::Draft;

/// Emits the line's rectangle with a margin of half a pixel. The margins at its ends are quads of their own, so that
/// varyings change only between the ends.
pub fn expand(draft: &mut Draft, fragment: &Draft, distances: usize, provokes_first: bool) {
    let provoking = u32::from(!provokes_first);
    let layout = Layout { input: ExecutionMode::InputLines, input_vertices: 2, output_vertices: 8, provoking };
    expansion::define(draft, fragment, distances, layout, |emitter| {
        let (code, start, end) = (emitter.code, emitter.point(0), emitter.point(1));
        let ([half_width, _], [x, y]) = (code.state("gl_LineHalfWidths", None), direction(start, end));
        let [left_x, left_y, middle] = along(start, end, [x, y]);
        let boundaries = [
            start[2].above(0.0).choose_each(through(start, [x, y]), distant(code)),
            end[2].above(0.0).choose_each(through(end, [-x, -y]), distant(code)),
            [left_x, left_y, half_width + middle],
            [-left_x, -left_y, half_width - middle],
        ];
        // Left comes before right, which winds each triangle anticlockwise.
        for (vertex, forward) in [(0, -0.5), (0, 0.0), (1, 0.0), (1, 0.5)] {
            for left in [half_width + 0.5, -half_width - 0.5] {
                emitter.vertex(vertex, Some([x * forward + left_x * left, y * forward + left_y * left]), &boundaries);
            }
        }
    });
}

/// How much of a pixel lies between two parallel boundaries at these distances.
fn between<'a>(first: Float<'a>, second: Float<'a>) -> Float<'a> {
    (first.min(0.5) + second.min(0.5)).max(0.0)
}

pub fn rectangle_share([start, end, right, left]: [Float; 4]) -> Float {
    between(start, end) * between(right, left)
}

/// However a device interpolates the window position, it stays on the line.
pub fn describe(draft: &mut Draft, varying: usize) {
    draft.after(|draft| {
        with_code(draft, |code| {
            let [x, y, w] = homogeneous_window_position(code);
            code.store(varying, &[x, y, w, w]);
        })
    });
}

/// The pixel's offset from some point on the line, and the line's direction or the reverse.
fn locate<'a>(pixel: [Float<'a>; 2], [x, y, w, _]: [Float<'a>; 4]) -> [[Float<'a>; 2]; 2] {
    let on_line = [x / w, y / w];
    let [[x_by_x, x_by_y], [y_by_x, y_by_y]] = on_line.map(Float::gradient);
    let (by_x, by_y) = ([x_by_x, y_by_x], [x_by_y, y_by_y]);
    let direction = normalize(dot(by_x, by_x).above(dot(by_y, by_y)).choose_each(by_x, by_y));
    [[pixel[0] - on_line[0], pixel[1] - on_line[1]], direction]
}

pub fn band_share<'a>(code: Code<'a>, pixel: [Float<'a>; 2], varying: [Float<'a>; 4]) -> Float<'a> {
    let ([offset, [x, y]], [half_width, _]) = (locate(pixel, varying), code.state("gl_LineHalfWidths", None));
    let across = dot(offset, [-y, x]);
    between(half_width + across, half_width - across)
}

/// 1 for the pixels within half the width of the line along its minor axis, and 0 for others.
pub fn aliased_share<'a>(code: Code<'a>, pixel: [Float<'a>; 2], varying: [Float<'a>; 4]) -> Float<'a> {
    /// GL gives a line that runs between two pixels to the lower one, or the one to the left.
    const TIE: f32 = 1.0 / 512.0;
    /// A rectangle that reaches less than this beyond the line may miss a pixel that is chosen here.
    const SNAPPING: f32 = 1.0 / 64.0;
    let ([[right, up], [x, y]], [half_width, half_drawn]) =
        (locate(pixel, varying), code.state("gl_LineHalfWidths", None));
    let [major, minor, forward, aside] = x.abs().below(y.abs()).choose_each([y, x, up, right], [x, y, right, up]);
    let distance = aside - forward * minor / major + TIE;
    let is_tight = half_drawn.below((half_width + SNAPPING) * major.abs()) | major.abs().below(0.5);
    (is_tight | distance.above(-half_width) & distance.below(half_width)).choose(1.0, 0.0)
}
