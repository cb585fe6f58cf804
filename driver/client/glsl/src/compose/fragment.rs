//! What is added to the fragment stage.

use rspirv::spirv::{BuiltIn, Op, SelectionControl, Word};

use super::draft::Draft;
use super::vertex::{CLIP_VARYING, saturate};
use super::{AlphaTest, Key, coverage};
use crate::editor::ids;
use crate::front::declaration::{Interpolation, Storage};
use crate::link::varyings::COLORS;
use crate::lower::Lowered;
use crate::{Numeric, Scalar};

const VEC2: Numeric = Numeric::vector(Scalar::Float, 2);
const STIPPLE_SIZE: u32 = 32;

pub fn specialise(draft: &mut Draft, lowered: Option<&Lowered>, producer: &Draft, key: &Key) {
    // Code that runs earlier is added later.
    replace_coordinates(draft, key.coordinate_replacement);
    if key.point_origin_lower_left {
        flip_point_coordinate(draft);
    }
    if let Some(lowered) = lowered.filter(|lowered| lowered.origin_upper_left || lowered.pixel_center_integer) {
        adjust_fragment_coordinate(draft, lowered);
    }
    if let Some(mask) = draft.find(Storage::Output, "gl_SampleMask").filter(|_| key.is_single_sampled) {
        draft.leaves[mask].storage = Storage::Private;
    }
    if key.polygon_stipple {
        draft.before(stipple);
    }
    COLORS.into_iter().for_each(|names| color_input(draft, producer, names, key));
    let inputs = draft.leaves.iter_mut().filter(|leaf| key.interpolates_per_sample && leaf.is_generic(Storage::Input));
    for input in inputs.filter(|input| input.qualifiers.interpolation != Interpolation::Flat && !input.interpolated) {
        (input.qualifiers.centroid, input.qualifiers.sample) = (false, true);
    }
    let share = coverage::measure(draft, key.coverage);
    draft.after(|draft| {
        let colors = (0..draft.leaves.len()).filter(|&leaf| draft.leaves[leaf].is_generic(Storage::Output));
        let colors: Vec<_> = colors.filter(|&leaf| draft.leaves[leaf].numeric().scalar == Scalar::Float).collect();
        colors.iter().filter(|_| key.clamp_fragment_color).for_each(|&color| saturate(draft, color));
        coverage::apply(draft, key.coverage, share, &colors);
        alpha_test(draft, &colors, key.alpha_test);
        clip(draft, producer);
        broadcast(draft, key.draw_buffers.into());
    });
    coverage::finish_fragments(draft, key.coverage);
}

pub fn discard_unless(draft: &mut Draft, condition: Word) {
    let editor = &mut draft.editor;
    let (discard, keep) = (editor.fresh(), editor.fresh());
    editor.statement(Op::SelectionMerge, ids(&[keep]).into_iter().chain([SelectionControl::NONE.into()]).collect());
    editor.statement(Op::BranchConditional, ids(&[condition, keep, discard]));
    editor.label(discard);
    editor.statement(Op::Kill, Vec::new());
    editor.label(keep);
}

/// Discards each fragment with a negative distance. It runs last, so that its neighbours' derivatives are right.
fn clip(draft: &mut Draft, producer: &Draft) {
    let Some(written) = producer.find(Storage::Output, CLIP_VARYING) else { return };
    let count = producer.leaves[written].elements();
    let distances = draft.add(Storage::Input, CLIP_VARYING, Numeric::FLOAT, Some(count));
    for element in 0..count {
        let operands = [draft.load((distances, element)), draft.editor.float(0.0)];
        let is_inside = draft.editor.compute(Op::FUnordGreaterThanEqual, Numeric::BOOL, &operands);
        discard_unless(draft, is_inside);
    }
}

pub fn load_floats<const N: usize>(draft: &mut Draft, leaf: usize) -> [Word; N] {
    let value = draft.load(leaf);
    std::array::from_fn(|index| draft.editor.component(Scalar::Float, value, &[index as u32]))
}

fn store_floats(draft: &mut Draft, leaf: usize, element: u32, floats: &[Word]) {
    let value = draft.editor.vector(Scalar::Float, floats);
    draft.store((leaf, element), value);
}

fn replace_coordinates(draft: &mut Draft, replaced: u8) {
    let Some(seen) = draft.find(Storage::Input, "gl_TexCoord").filter(|_| replaced != 0) else { return };
    let (real, point) = (draft.shadow(seen), draft.built_in(Storage::Input, BuiltIn::PointCoord, VEC2, None));
    draft.before(|draft| {
        let [s, t] = load_floats(draft, point);
        let sprite = [s, t, draft.editor.float(0.0), draft.editor.float(1.0)];
        for element in 0..draft.leaves[seen].elements() {
            match replaced.checked_shr(element).unwrap_or(0) & 1 {
                0 => draft.copy((real, element), (seen, element)),
                _ => store_floats(draft, seen, element, &sprite),
            }
        }
    });
}

fn flip_point_coordinate(draft: &mut Draft) {
    let seen = draft.built_in(Storage::Input, BuiltIn::PointCoord, VEC2, None);
    let real = draft.shadow(seen);
    draft.before(|draft| {
        let ([s, t], one) = (load_floats(draft, real), draft.editor.float(1.0));
        let flipped = draft.editor.compute(Op::FSub, Numeric::FLOAT, &[one, t]);
        store_floats(draft, seen, 0, &[s, flipped]);
    });
}

fn adjust_fragment_coordinate(draft: &mut Draft, lowered: &Lowered) {
    let Some(seen) = draft.find(Storage::Input, "gl_FragCoord") else { return };
    let real = draft.shadow(seen);
    draft.before(|draft| {
        let mut coordinate: [_; 4] = load_floats(draft, real);
        if lowered.origin_upper_left {
            let height = draft.state("gl_FramebufferHeight", Numeric::FLOAT, None);
            coordinate[1] = draft.editor.compute(Op::FSub, Numeric::FLOAT, &[height, coordinate[1]]);
        }
        for value in coordinate.iter_mut().take(2).filter(|_| lowered.pixel_center_integer) {
            let half = draft.editor.float(0.5);
            *value = draft.editor.compute(Op::FSub, Numeric::FLOAT, &[*value, half]);
        }
        store_floats(draft, seen, 0, &coordinate);
    });
}

/// The pattern has a word for each row from the bottom, whose highest bit is the leftmost pixel.
fn stipple(draft: &mut Draft) {
    let coordinate = draft.built_in(Storage::Input, BuiltIn::FragCoord, Numeric::VEC4, None);
    let [column, row] = load_floats(draft, coordinate).map(|value| {
        let operands =
            [draft.editor.compute(Op::ConvertFToU, Numeric::UINT, &[value]), draft.editor.uint(STIPPLE_SIZE - 1)];
        draft.editor.compute(Op::BitwiseAnd, Numeric::UINT, &operands)
    });
    let pattern = draft.need(Storage::Uniform, "gl_PolygonStipple", Numeric::UINT, Some(STIPPLE_SIZE));
    let pointer = draft.reach(pattern, row, row);
    let bits = draft.editor.compute(Op::Load, Numeric::UINT, &[pointer]);
    let operands =
        [draft.editor.compute(Op::ShiftLeftLogical, Numeric::UINT, &[bits, column]), draft.editor.uint(1 << 31)];
    let covered = draft.editor.compute(Op::UGreaterThanEqual, Numeric::BOOL, &operands);
    discard_unless(draft, covered);
}

fn color_input(draft: &mut Draft, producer: &Draft, [name, front_name, back_name]: [&str; 3], key: &Key) {
    let Some(seen) = draft.find(Storage::Input, name) else { return };
    let leaf = &mut draft.leaves[seen];
    leaf.name = front_name.to_owned();
    // A fixed-function fragment stage interpolates as the stage before it says.
    let written = [front_name, back_name].into_iter().filter_map(|name| producer.find(Storage::Output, name));
    let chosen = written.map(|output| producer.leaves[output].qualifiers.interpolation).max().unwrap_or_default();
    leaf.qualifiers.interpolation = match leaf.qualifiers.interpolation.max(chosen) {
        Interpolation::Unspecified if key.flat_shading => Interpolation::Flat,
        interpolation => interpolation,
    };
    if !key.two_sided_color || producer.find(Storage::Output, back_name).is_none() || leaf.interpolated {
        return;
    }
    let qualifiers = leaf.qualifiers;
    let (front, back) = (draft.shadow(seen), draft.add(Storage::Input, back_name, Numeric::VEC4, None));
    draft.leaves[back].qualifiers = qualifiers;
    let facing = draft.built_in(Storage::Input, BuiltIn::FrontFacing, Numeric::BOOL, None);
    draft.before(|draft| {
        let is_front = draft.load(facing);
        let operands = [draft.editor.vector(Scalar::Bool, &[is_front; 4]), draft.load(front), draft.load(back)];
        let color = draft.editor.compute(Op::Select, Numeric::VEC4, &operands);
        draft.store(seen, color);
    });
}

fn alpha_test(draft: &mut Draft, colors: &[usize], test: AlphaTest) {
    let is_first = |&&color: &&usize| {
        let leaf = &draft.leaves[color];
        leaf.qualifiers.location == Some(0) && leaf.qualifiers.index != Some(1) && leaf.numeric() == Numeric::VEC4
    };
    let comparison = match test {
        AlphaTest::Always => return,
        AlphaTest::Never => {
            let ty = draft.editor.numeric(Numeric::BOOL);
            let never = draft.editor.intern(Op::ConstantFalse, Some(ty), Vec::new());
            return discard_unless(draft, never);
        }
        AlphaTest::Less => Op::FOrdLessThan,
        AlphaTest::Equal => Op::FOrdEqual,
        AlphaTest::LessOrEqual => Op::FOrdLessThanEqual,
        AlphaTest::Greater => Op::FOrdGreaterThan,
        AlphaTest::NotEqual => Op::FUnordNotEqual,
        AlphaTest::GreaterOrEqual => Op::FOrdGreaterThanEqual,
    };
    let Some(&color) = colors.iter().find(is_first) else { return };
    let [.., alpha]: [_; 4] = load_floats(draft, color);
    let reference = draft.state("gl_AlphaReference", Numeric::FLOAT, None);
    let passes = draft.editor.compute(comparison, Numeric::BOOL, &[alpha, reference]);
    discard_unless(draft, passes);
}

fn broadcast(draft: &mut Draft, draw_buffers: u32) {
    let Some(color) = draft.find(Storage::Output, "gl_FragColor") else { return };
    for location in 1..draw_buffers {
        let copy = draft.add(Storage::Output, "", Numeric::VEC4, None);
        draft.leaves[copy].qualifiers.location = Some(location);
        draft.copy(color, copy);
    }
}
