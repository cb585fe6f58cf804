//! Advanced blend equations, which devices need not have. A fragment shader that declares support for some gets a new
//! `main`, which blends its output with a copy of the draw buffer.

use super::preprocess::Unit;
use super::token::{self, Kind, Token};
use crate::{BlendEquation, Stage};

/// The sampler of the copy.
pub const TARGET: &str = "mgpipeBlendTarget";
/// Followed by the mask of the supported equations, the integer that chooses one: 0 for none, and else its index plus 1.
pub const EQUATION: &str = "mgpipeBlendEquation";

/// Each equation's qualifier, and its function of the source `s` and the destination `d`.
const EQUATIONS: [(&str, &str); BlendEquation::COUNT] = [
    ("multiply", "s * d"),
    ("screen", "s + d - s * d"),
    ("overlay", "mgpipeBlendHard(d, s)"),
    ("darken", "min(s, d)"),
    ("lighten", "max(s, d)"),
    ("colordodge", "mgpipeBlendDodge(s, d)"),
    ("colorburn", "1.0 - mgpipeBlendDodge(1.0 - s, 1.0 - d)"),
    ("hardlight", "mgpipeBlendHard(s, d)"),
    ("softlight", "mgpipeBlendSoft(s, d)"),
    ("difference", "abs(d - s)"),
    ("exclusion", "s + d - 2.0 * s * d"),
    ("hsl_hue", "mgpipeBlendLit(mgpipeBlendSaturated(s, d), d)"),
    ("hsl_saturation", "mgpipeBlendLit(mgpipeBlendSaturated(d, s), d)"),
    ("hsl_color", "mgpipeBlendLit(s, d)"),
    ("hsl_luminosity", "mgpipeBlendLit(d, s)"),
];

const HELPERS: &str = "
    precision highp float;
    vec3 mgpipeBlendHard(vec3 s, vec3 d) {
        return mix(2.0 * s * d, 1.0 - 2.0 * (1.0 - s) * (1.0 - d), greaterThan(s, vec3(0.5)));
    }
    vec3 mgpipeBlendDodge(vec3 s, vec3 d) {
        vec3 brightened = mix(vec3(1.0), min(vec3(1.0), d / (1.0 - s)), lessThan(s, vec3(1.0)));
        return mix(vec3(0.0), brightened, greaterThan(d, vec3(0.0)));
    }
    vec3 mgpipeBlendSoft(vec3 s, vec3 d) {
        vec3 gain = mix(d * ((16.0 * d - 12.0) * d + 3.0), sqrt(d) - d, greaterThan(d, vec3(0.25)));
        return d + (2.0 * s - 1.0) * mix(d * (1.0 - d), gain, greaterThan(s, vec3(0.5)));
    }
    vec2 mgpipeBlendRange(vec3 c) { return vec2(min(c.r, min(c.g, c.b)), max(c.r, max(c.g, c.b))); }
    vec3 mgpipeBlendSaturated(vec3 c, vec3 model) {
        vec2 own = mgpipeBlendRange(c), wanted = mgpipeBlendRange(model);
        return own.y > own.x ? (c - own.x) * (wanted.y - wanted.x) / (own.y - own.x) : vec3(0.0);
    }
    vec3 mgpipeBlendLit(vec3 c, vec3 model) {
        float light = dot(model, vec3(0.30, 0.59, 0.11));
        c += light - dot(c, vec3(0.30, 0.59, 0.11));
        vec2 range = mgpipeBlendRange(c);
        if (range.x < 0.0) c = light + (c - light) * light / (light - range.x);
        if (range.y > 1.0) c = light + (c - light) * (1.0 - light) / (range.y - light);
        return c;
    }";

/// The equations that a layout qualifier names.
fn named(token: &Token) -> Option<u16> {
    match token.text.strip_prefix("blend_support_")? {
        "all_equations" => Some((1 << EQUATIONS.len()) - 1),
        name => EQUATIONS.iter().position(|row| row.0 == name).map(|index| 1 << index),
    }
}

/// The first colour output as an expression, and its components, if a declaration is of that.
fn first_output(declaration: &[Token]) -> Option<(String, usize)> {
    let is_elsewhere = |words: &[Token]| (words[0].is("location") || words[0].is("index")) && !words[2].is("0");
    let ty = declaration.iter().position(|token| token.is("vec4") || token.is("vec3"))?;
    let name = declaration[ty + 1..].iter().find(|token| token.kind == Kind::Identifier)?;
    let is_first = declaration[..ty].iter().any(|token| token.is("out")) && !declaration.windows(3).any(is_elsewhere);
    let is_function = declaration[ty..].iter().any(|token| token.is("(") || token.is(")"));
    let element = if declaration[ty..].iter().any(|token| token.is("[")) { "[0]" } else { "" };
    (is_first && !is_function)
        .then(|| (format!("{}{element}", name.text), if declaration[ty].is("vec4") { 4 } else { 3 }))
}

pub fn rewrite(unit: &mut Unit, stage: Stage) {
    let has_them = unit.version.at_least(0, 320) || unit.enables("GL_KHR_blend_equation_advanced");
    let statements = || unit.tokens.split(|token| token.is(";") || token.is("}"));
    let layouts = statements().filter(|statement| statement.last().is_some_and(|last| last.is("out")));
    let supported = layouts.flatten().filter_map(named).fold(0, |all, some| all | some);
    if !has_them || stage != Stage::Fragment || supported == 0 {
        return;
    }
    let Some((output, components)) = statements().find_map(first_output) else { return };
    let (source, kept) =
        if components == 4 { (output.clone(), "rgba") } else { (format!("vec4({output}, 1.0)"), "rgb") };
    let cases = (1..).zip(EQUATIONS).filter(|(number, _)| supported >> (number - 1) & 1 != 0);
    let cases: String =
        cases.map(|(number, (_, function))| format!("if (equation == {number}) return {function};")).collect();
    let addition = format!(
        "{HELPERS}
        uniform highp sampler2D {TARGET};
        uniform highp int {EQUATION}{supported};
        vec4 mgpipeBlendStraight(vec4 c) {{ return vec4(c.a > 0.0 ? c.rgb / c.a : vec3(0.0), c.a); }}
        vec3 mgpipeBlendMix(int equation, vec3 s, vec3 d) {{ {cases} return s; }}
        vec4 mgpipeBlend(vec4 source) {{
            vec4 s = mgpipeBlendStraight(source), d = mgpipeBlendStraight(texelFetch({TARGET}, ivec2(gl_FragCoord.xy), 0));
            vec3 shares = vec3(s.a * d.a, s.a * (1.0 - d.a), d.a * (1.0 - s.a));
            vec3 both = mgpipeBlendMix({EQUATION}{supported}, s.rgb, d.rgb);
            return vec4(mat3(both, s.rgb, d.rgb) * shares, shares.x + shares.y + shares.z);
        }}
        void main() {{
            mgpipeBlendMain();
            if ({EQUATION}{supported} != 0) {output} = mgpipeBlend({source}).{kept};
        }}"
    );
    unit.tokens.iter_mut().filter(|token| token.is("main")).for_each(|token| token.text = "mgpipeBlendMain".into());
    let place = unit.tokens.last().map(|token| token.place).unwrap_or_default();
    unit.tokens.extend(token::tokens(&addition, place));
}
