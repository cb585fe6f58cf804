//! The blend equations. `range` is that of a fixed-point draw buffer.

use mgpipe_core::state::{self, BlendFactor, BlendOperation};
use rspirv::spirv::Word;

use super::vector::{Vector, evaluate};
use crate::BlendEquation;
use crate::editor::Editor;

type Range = Option<[f32; 2]>;

pub fn clamp(editor: &mut Editor, range: Range, color: Word) -> Word {
    evaluate(editor, [color], |[color]| color.within(range))
}

/// `colors` are the source, the second source, the target and the constant.
pub fn standard(editor: &mut Editor, equations: [state::BlendEquation; 2], range: Range, colors: [Word; 4]) -> Word {
    evaluate(editor, colors, |colors| {
        let colors @ [source, _, target, _] = colors.map(|color| color.within(range));
        let [color, alpha] = equations.map(|equation| {
            let weighted_source = source * factor(equation.source, colors);
            let weighted_target = target * factor(equation.target, colors);
            match equation.operation {
                BlendOperation::Add => weighted_source + weighted_target,
                BlendOperation::Subtract => weighted_source - weighted_target,
                BlendOperation::ReverseSubtract => weighted_target - weighted_source,
                BlendOperation::Minimum => source.min(target),
                BlendOperation::Maximum => source.max(target),
            }
        });
        color.with_alpha_of(alpha).within(range)
    })
}

fn factor<'a>(factor: BlendFactor, [source, second, target, constant]: [Vector<'a>; 4]) -> Vector<'a> {
    use BlendFactor::*;
    match factor {
        Zero => source.constant(0.0),
        One => source.constant(1.0),
        SourceColor => source,
        OneMinusSourceColor => source.one_minus(),
        TargetColor => target,
        OneMinusTargetColor => target.one_minus(),
        SourceAlpha => source.alpha(),
        OneMinusSourceAlpha => source.alpha().one_minus(),
        TargetAlpha => target.alpha(),
        OneMinusTargetAlpha => target.alpha().one_minus(),
        ConstantColor => constant,
        OneMinusConstantColor => constant.one_minus(),
        ConstantAlpha => constant.alpha(),
        OneMinusConstantAlpha => constant.alpha().one_minus(),
        SourceAlphaSaturate => source.alpha().min(target.alpha().one_minus()).with_alpha_of(source.constant(1.0)),
        SecondColor => second,
        OneMinusSecondColor => second.one_minus(),
        SecondAlpha => second.alpha(),
        OneMinusSecondAlpha => second.alpha().one_minus(),
    }
}

/// `colors` are the source and the target, both premultiplied.
pub fn advanced(editor: &mut Editor, equation: BlendEquation, range: Range, colors: [Word; 2]) -> Word {
    evaluate(editor, colors, |colors| {
        let colors = colors.map(|color| color.within(range));
        let [source_alpha, target_alpha] = colors.map(Vector::alpha);
        let [source, target] =
            colors.map(|color| color.alpha().if_above(0.0, color / color.alpha(), color.constant(0.0)));
        // The shares of the pixel that both cover, and that each covers alone.
        let both = source_alpha * target_alpha;
        let (source_only, target_only) = (source_alpha - both, target_alpha - both);
        let color = overlap(equation, source, target) * both + source * source_only + target * target_only;
        color.with_alpha_of(both + source_only + target_only).within(range)
    })
}

/// The colour where both cover. Its alpha means nothing.
fn overlap<'a>(equation: BlendEquation, source: Vector<'a>, target: Vector<'a>) -> Vector<'a> {
    match equation {
        BlendEquation::Multiply => source * target,
        BlendEquation::Screen => source + target - source * target,
        BlendEquation::Overlay => hard_light(target, source),
        BlendEquation::Darken => source.min(target),
        BlendEquation::Lighten => source.max(target),
        BlendEquation::ColorDodge => dodge(source, target),
        BlendEquation::ColorBurn => dodge(source.one_minus(), target.one_minus()).one_minus(),
        BlendEquation::HardLight => hard_light(source, target),
        BlendEquation::SoftLight => soft_light(source, target),
        BlendEquation::Difference => (target - source).abs(),
        BlendEquation::Exclusion => source + target - source * target * 2.0,
        BlendEquation::Hue => with_luminosity_of(with_saturation_of(source, target), target),
        BlendEquation::Saturation => with_luminosity_of(with_saturation_of(target, source), target),
        BlendEquation::Color => with_luminosity_of(source, target),
        BlendEquation::Luminosity => with_luminosity_of(target, source),
    }
}

fn hard_light<'a>(source: Vector<'a>, target: Vector<'a>) -> Vector<'a> {
    source.if_above(0.5, (source.one_minus() * target.one_minus() * 2.0).one_minus(), source * target * 2.0)
}

fn dodge<'a>(source: Vector<'a>, target: Vector<'a>) -> Vector<'a> {
    let (room, one) = (source.one_minus(), source.constant(1.0));
    target.if_above(0.0, room.if_above(0.0, (target / room).min(one), one), source.constant(0.0))
}

fn soft_light<'a>(source: Vector<'a>, target: Vector<'a>) -> Vector<'a> {
    let dark_gain = target * ((target * 16.0 - target.constant(12.0)) * target + target.constant(3.0));
    let gain = target.if_above(0.25, target.sqrt() - target, dark_gain);
    target - (source * 2.0).one_minus() * source.if_above(0.5, gain, target * target.one_minus())
}

/// The least and the greatest of red, green and blue.
fn extremes(color: Vector<'_>) -> [Vector<'_>; 2] {
    let [red, green, blue] = [0, 1, 2].map(|index| color.channel(index));
    [red.min(green).min(blue), red.max(green).max(blue)]
}

fn luminosity(color: Vector<'_>) -> Vector<'_> {
    color.channel(0) * 0.30 + color.channel(1) * 0.59 + color.channel(2) * 0.11
}

fn with_saturation_of<'a>(color: Vector<'a>, model: Vector<'a>) -> Vector<'a> {
    let ([least, greatest], [model_least, model_greatest]) = (extremes(color), extremes(model));
    let own = greatest - least;
    own.if_above(0.0, (color - least) * (model_greatest - model_least) / own, color.constant(0.0))
}

fn with_luminosity_of<'a>(color: Vector<'a>, model: Vector<'a>) -> Vector<'a> {
    let light = luminosity(model);
    let color = color + light - luminosity(color);
    // A colour that has left the range moves towards the grey of the same luminosity.
    let [least, greatest] = extremes(color);
    let color = (least * -1.0).if_above(0.0, light + (color - light) * light / (light - least), color);
    greatest.if_above(1.0, light + (color - light) * light.one_minus() / (greatest - light), color)
}
