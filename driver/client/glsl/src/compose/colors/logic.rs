//! Logical operations, on the whole numbers that a draw buffer holds.

use mgpipe_core::state::LogicOperation;
use rspirv::spirv::{GlslStd450Op, Op, Word};

use super::{Encoding, blend};
use crate::editor::Editor;
use crate::{Numeric, Scalar};

const UVEC4: Numeric = Numeric::vector(Scalar::Uint, 4);
const IVEC4: Numeric = Numeric::vector(Scalar::Int, 4);

/// The result for one bit of each. An operation's number is its truth table, as in GL.
fn result(operation: LogicOperation, source: bool, target: bool) -> bool {
    operation as u8 >> (2 * u8::from(!source) + u8::from(!target)) & 1 != 0
}

pub fn reads_target(operation: LogicOperation) -> bool {
    [false, true].into_iter().any(|source| result(operation, source, false) != result(operation, source, true))
}

fn constant(editor: &mut Editor, scalar: Scalar, bits: [u32; 4]) -> Word {
    let channels = bits.map(|bits| editor.splat(Numeric::vector(scalar, 1), bits));
    editor.composite(Numeric::vector(scalar, 4), &channels)
}

/// `colors` are the source and the target, as a shader sees them.
pub fn apply(
    editor: &mut Editor,
    operation: LogicOperation,
    encoding: Encoding,
    bits: [u8; 4],
    colors: [Word; 2],
) -> Word {
    // A channel that is not stored may be of any size.
    let bits = bits.map(|bits| if bits == 0 { 8 } else { u32::from(bits) });
    let is_signed = matches!(encoding, Encoding::Snorm | Encoding::Sint);
    let greatest = bits.map(|bits| ((u32::MAX >> (32 - bits + u32::from(is_signed))) as f32).to_bits());
    let (range, greatest) = (encoding.range(), constant(editor, Scalar::Float, greatest));

    let [source, target] = colors.map(|color| match encoding {
        Encoding::Uint => color,
        Encoding::Sint => editor.compute(Op::Bitcast, UVEC4, &[color]),
        _ => {
            let clamped = blend::clamp(editor, range, color);
            let scaled = editor.compute(Op::FMul, Numeric::VEC4, &[clamped, greatest]);
            let rounded = editor.library(GlslStd450Op::RoundEven, Numeric::VEC4, &[scaled]);
            let whole = editor.compute(Op::ConvertFToS, IVEC4, &[rounded]);
            editor.compute(Op::Bitcast, UVEC4, &[whole])
        }
    });
    let combined = combine(editor, operation, source, target);

    // Shifting up and down again drops the bits above a channel's, or repeats its sign there.
    let spare = constant(editor, Scalar::Uint, bits.map(|bits| 32 - bits));
    let raised = editor.compute(Op::ShiftLeftLogical, UVEC4, &[combined, spare]);
    let (whole, to_float) = if is_signed {
        let raised = editor.compute(Op::Bitcast, IVEC4, &[raised]);
        (editor.compute(Op::ShiftRightArithmetic, IVEC4, &[raised, spare]), Op::ConvertSToF)
    } else {
        (editor.compute(Op::ShiftRightLogical, UVEC4, &[raised, spare]), Op::ConvertUToF)
    };
    if range.is_none() {
        return whole;
    }
    let scaled = editor.compute(to_float, Numeric::VEC4, &[whole]);
    let color = editor.compute(Op::FDiv, Numeric::VEC4, &[scaled, greatest]);
    blend::clamp(editor, range, color)
}

/// The union of the rows of the truth table that hold.
fn combine(editor: &mut Editor, operation: LogicOperation, source: Word, target: Word) -> Word {
    let [sources, targets] =
        [source, target].map(|bits| [(true, bits), (false, editor.compute(Op::Not, UVEC4, &[bits]))]);
    let mut union = editor.splat(UVEC4, 0);
    for (source_is_set, source) in sources {
        for (_, target) in targets.into_iter().filter(|&(is_set, _)| result(operation, source_is_set, is_set)) {
            let row = editor.compute(Op::BitwiseAnd, UVEC4, &[source, target]);
            union = editor.compute(Op::BitwiseOr, UVEC4, &[union, row]);
        }
    }
    union
}
