//! Round points, and points that fade. The varying holds the centre, the radius and the fade factor.

use rspirv::spirv::{BuiltIn, Op};

use super::arithmetic::{Float, dot, with_code};
use super::{VARYING, homogeneous_window_position};
use crate::Numeric;
use crate::compose::draft::Draft;
use crate::front::declaration::Storage;

pub fn describe(draft: &mut Draft, varying: usize, is_smooth: bool, fades: bool) {
    let size = draft.built_in(Storage::Output, BuiltIn::PointSize, Numeric::FLOAT, None);
    draft.after(|draft| {
        with_code(draft, |code| {
            let [least, most, threshold] = code.state("gl_PointLimits", None);
            let derived = code.float(code.edit(|draft| draft.load(size))).min(most);
            let (width, fade) = if fades {
                let ratio = (derived / threshold).saturate();
                (derived.max(threshold).min(most), ratio * ratio)
            } else {
                (derived, code.constant(1.0))
            };
            let (width, [x, y, w]) = (width.max(least), homogeneous_window_position(code));
            code.store(varying, &[x / w, y / w, width * 0.5, fade]);
            // A circle touches pixels whose centres lie up to half a pixel outside its square.
            code.store(size, &[if is_smooth { (width + 1.0).min(most) } else { width }]);
        })
    });
}

fn distance<'a>([x, y]: [Float<'a>; 2], [center_x, center_y, ..]: [Float<'a>; 4]) -> Float<'a> {
    let offset = [x - center_x, y - center_y];
    dot(offset, offset).sqrt()
}

pub fn smooth_share<'a>(pixel: [Float<'a>; 2], point @ [_, _, radius, _]: [Float<'a>; 4]) -> Float<'a> {
    (radius + 0.5 - distance(pixel, point)).saturate()
}

pub fn fade<'a>(pixel: [Float<'a>; 2], point @ [_, _, radius, fade]: [Float<'a>; 4], tested_samples: u8) -> Float<'a> {
    // Whole pixels are tested generously, so that the smallest point keeps the one that it lies in.
    if tested_samples == 1 { distance(pixel, point).below(radius + 0.25).choose(fade, 0.0) } else { fade }
}

/// Keeps the samples that lie in the circle.
pub fn mask_samples(draft: &mut Draft, samples: u8) {
    let point = draft.need(Storage::Input, VARYING, Numeric::VEC4, None);
    let coordinate = draft.built_in(Storage::Input, BuiltIn::FragCoord, Numeric::VEC4, None);
    let output = draft.built_in(Storage::Output, BuiltIn::SampleMask, Numeric::INT, Some(1));
    let bits = with_code(draft, |code| {
        let (point @ [_, _, radius, _], [x, y]) = (code.load(point), code.load(coordinate).map(Float::floor));
        let add_sample = |bits, sample: u8| {
            let [right, up] = code.state("gl_SampleLocation", Some(sample.into()));
            distance([x + right, y + up], point).below(radius).choose(f32::from(1_u16 << sample), 0.0) + bits
        };
        (0..samples).fold(code.constant(0.0), add_sample).id
    });
    let mut mask = draft.editor.compute(Op::ConvertFToS, Numeric::INT, &[bits]);
    if draft.leaves[output].written {
        let own = draft.load(output);
        mask = draft.editor.compute(Op::BitwiseAnd, Numeric::INT, &[mask, own]);
    }
    draft.store(output, mask);
}
