//! Evaluators: Bézier curves and surfaces, whose points become immediate-mode vertices.

use std::array::from_fn;

use mgpipe_core::state::PolygonMode;

use super::immediate;
use crate::api::bits;
use crate::emit::prelude::*;
use crate::state::compat::evaluator::{Axis, MAX_ORDER, Map, TARGETS, widen};
use crate::state::compat::math::{Vector, cross, normalize};
use crate::state::draw::primitive::Mode;
use crate::state::enable::Capability;
use crate::state::vertex::convert::Component;
use crate::state::vertex::{attribute, current};

state_table! {
    pub fn get_value(state) {
        MAX_EVAL_ORDER => MAX_ORDER,
        MAP1_GRID_SEGMENTS => state.compat.evaluators.grid[0].segments,
        MAP1_GRID_DOMAIN => state.compat.evaluators.grid[0].domain,
        MAP2_GRID_SEGMENTS => [1, 2].map(|axis| state.compat.evaluators.grid[axis].segments),
        MAP2_GRID_DOMAIN => Value::floats([1, 2].map(|axis| state.compat.evaluators.grid[axis].domain).as_flattened()),
    }
}

/// Whether a target is a curve (0) or a surface (1), and which.
fn locate(target: u32) -> Result<(usize, usize)> {
    let index = |first: u32| Some(target.wrapping_sub(first) as usize).filter(|&index| index < TARGETS.len());
    let found = index(gl::MAP1_COLOR_4).map(|it| (0, it)).or(index(gl::MAP2_COLOR_4).map(|it| (1, it)));
    found.ok_or(InvalidEnum("unknown map"))
}

/// How many values a target's control points have.
pub fn components(target: u32) -> Result<usize> {
    Ok(TARGETS[locate(target)?.1].1.len())
}

/// Which map of its kind the target is, and how many values its control points have.
fn validate_map(state: &GlState, kind: usize, target: u32, map: &Map, strides: [usize; 2]) -> Result<(usize, usize)> {
    let (index, size) = (locate(target)?.1, components(target)?);
    require(locate(target)?.0 == kind, InvalidEnum("the map has another number of dimensions"))?;
    let is_valid = |axis: usize| {
        map.domains[axis][0] != map.domains[axis][1]
            && (1..=MAX_ORDER).contains(&map.orders[axis])
            && strides[axis] >= size
    };
    require(is_valid(0) && is_valid(1), InvalidValue("a domain, order or stride is out of range"))?;
    require(super::active_unit(state) == 0, InvalidOperation("only the first texture unit has maps"))?;
    Ok((index, size))
}

fn define<T: Component>(
    state: &mut GlState,
    kind: usize,
    target: u32,
    mut map: Map,
    strides: [usize; 2],
    points: In<T>,
) -> Result {
    let (index, size) = validate_map(state, kind, target, &map, strides)?;
    let [rows, columns] = map.orders;
    let length = (rows - 1) * strides[0] + (columns - 1) * strides[1] + size;
    // SAFETY: the call's orders and strides put the end of its last point there.
    let values = unsafe { points.with_length(length) }.elements(length)?;
    let start = |point: usize| point / columns * strides[0] + point % columns * strides[1];
    map.points.extend((0..rows * columns).map(|point| widen(&values[start(point)..][..size])));
    state.compat.evaluators.maps[kind][index] = map;
    Ok(())
}

#[doc(alias = "glMap1{f,d}")]
pub fn define_curve<T: Component>(
    state: &mut GlState,
    target: u32,
    start: f32,
    end: f32,
    stride: usize,
    order: usize,
    points: In<T>,
) -> Result {
    let map = Map { domains: [[start, end], [0.0, 1.0]], orders: [order, 1], points: Vec::new() };
    define(state, 0, target, map, [stride; 2], points)
}

#[doc(alias = "glMap2{f,d}")]
pub fn define_surface<T: Component>(
    state: &mut GlState,
    target: u32,
    u_start: f32,
    u_end: f32,
    u_stride: usize,
    u_order: usize,
    v_start: f32,
    v_end: f32,
    v_stride: usize,
    v_order: usize,
    points: In<T>,
) -> Result {
    let map = Map { domains: [[u_start, u_end], [v_start, v_end]], orders: [u_order, v_order], points: Vec::new() };
    define(state, 1, target, map, [u_stride, v_stride], points)
}

#[doc(alias = "glGetnMap{d,f,i}v{,ARB}")]
pub fn get_within(state: &GlState, target: u32, name: u32, room: i32, answer: Answer) -> Result {
    let ((kind, index), size) = (locate(target)?, components(target)?);
    let map = &state.compat.evaluators.maps[kind][index];
    let values: Vec<f32> = match name {
        gl::ORDER => map.orders[..=kind].iter().map(|&order| order as f32).collect(),
        gl::DOMAIN => map.domains[..=kind].concat(),
        gl::COEFF => map.points.iter().flat_map(|point| &point[..size]).copied().collect(),
        _ => return Err(InvalidEnum("unknown map parameter")),
    };
    answer.check_room(values.len(), room)?;
    answer.put_all(values);
    Ok(())
}

#[doc(alias = "glGetMap{d,f,i}v")]
pub fn get(state: &GlState, target: u32, name: u32, answer: Answer) -> Result {
    get_within(state, target, name, i32::MAX, answer)
}

fn axis(segments: i32, start: f32, end: f32) -> Result<Axis> {
    require(segments > 0, InvalidValue("a grid needs a segment")).map(|()| Axis { segments, domain: [start, end] })
}

#[doc(alias = "glMapGrid1{f,d}")]
pub fn set_curve_grid(state: &mut GlState, segments: i32, start: f32, end: f32) -> Result {
    state.compat.evaluators.grid[0] = axis(segments, start, end)?;
    Ok(())
}

#[doc(alias = "glMapGrid2{f,d}")]
pub fn set_surface_grid(
    state: &mut GlState,
    rows: i32,
    u_start: f32,
    u_end: f32,
    columns: i32,
    v_start: f32,
    v_end: f32,
) -> Result {
    state.compat.evaluators.grid[1..].copy_from_slice(&[axis(rows, u_start, u_end)?, axis(columns, v_start, v_end)?]);
    Ok(())
}

#[doc(alias = "glEvalCoord{1,2}{f,d}{,v}")]
pub fn evaluate<T: Component>(state: &mut GlState, at: &[T]) {
    let (kind, [u, v, ..]) = (at.len() - 1, widen(at));
    let enabled = state.enabled_mask([Capability::Map1, Capability::Map2][kind]);
    // Of two maps for one attribute, the later has more components, and wins.
    let mut values = [None; attribute::TEXTURE + 1];
    for index in bits(enabled.into()) {
        let [value, along_u, along_v] = state.compat.evaluators.maps[kind][index].evaluate([u, v]);
        values[TARGETS[index].0] = Some(value);
        if TARGETS[index].0 == 0 && kind == 1 && state.enabled(Capability::AutoNormal) {
            let projected = |slope: Vector| from_fn(|i| slope[i] * value[3] - slope[3] * value[i]);
            values[attribute::NORMAL] = Some(widen(&normalize(cross(projected(along_u), projected(along_v)))));
        }
    }
    // Evaluated values are used for the vertex, and do not become current.
    let before = state.vertices.current.bits;
    let evaluated = || values.iter().enumerate().rev().filter_map(|(attribute, value)| Some((attribute, (*value)?)));
    evaluated().for_each(|(attribute, value)| current::set(state, attribute, value.map(f32::to_bits)));
    evaluated().filter(|it| it.0 != 0).for_each(|(attribute, _)| current::set(state, attribute, before[attribute]));
}

#[doc(alias = "glEvalPoint{1,2}")]
pub fn evaluate_point(state: &mut GlState, steps: &[i32]) {
    let [curve, u, v] = state.compat.evaluators.grid;
    match *steps {
        [i, j] => evaluate(state, &[u.at(i), v.at(j)]),
        _ => evaluate(state, &[curve.at(steps[0])]),
    }
}

fn primitive<const N: usize>(ctx: &mut Context, mode: Mode, steps: impl Iterator<Item = [i32; N]>) -> Result {
    immediate::begin(ctx, mode)?;
    steps.for_each(|step| evaluate_point(&mut ctx.state, &step));
    immediate::end(ctx)
}

#[doc(alias = "glEvalMesh1")]
pub fn evaluate_curve(ctx: &mut Context, mode: PolygonMode, first: i32, last: i32) -> Result {
    require(mode != PolygonMode::Fill, InvalidEnum("a curve cannot be filled"))?;
    primitive(ctx, if mode == PolygonMode::Point { Mode::Points } else { Mode::LineStrip }, (first..=last).map(|i| [i]))
}

#[doc(alias = "glEvalMesh2")]
pub fn evaluate_surface(
    ctx: &mut Context,
    mode: PolygonMode,
    u_first: i32,
    u_last: i32,
    v_first: i32,
    v_last: i32,
) -> Result {
    let (us, vs) = (|| u_first..=u_last, || v_first..=v_last);
    match mode {
        PolygonMode::Point => primitive(ctx, Mode::Points, vs().flat_map(|j| us().map(move |i| [i, j]))),
        PolygonMode::Line => {
            vs().try_for_each(|j| primitive(ctx, Mode::LineStrip, us().map(|i| [i, j])))?;
            us().try_for_each(|i| primitive(ctx, Mode::LineStrip, vs().map(|j| [i, j])))
        }
        PolygonMode::Fill => {
            (v_first..v_last).try_for_each(|j| primitive(ctx, Mode::QuadStrip, us().flat_map(|i| [[i, j], [i, j + 1]])))
        }
    }
}
