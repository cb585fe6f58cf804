//! The instructions, each with the GLSL that computes it.

use Form::*;

use crate::Stage::{self, Fragment, Vertex};

/// The operands that an instruction takes.
#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    Vectors(usize),
    Scalars(usize),
    /// A vector with an extended swizzle.
    Extended,
    /// A scalar, for an address register.
    Address,
    /// A vector, a texture unit and a target. The target decides the GLSL.
    Sample(Lookup),
    /// A vector, and no destination.
    Kill,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Lookup {
    Plain,
    Projected,
    Biased,
}

pub struct Opcode {
    name: &'static str,
    stages: &'static [Stage],
    pub form: Form,
    /// `A`, `B` and `C` are the operands.
    pub glsl: &'static str,
}

const BOTH: &[Stage] = &[Vertex, Fragment];

const fn row(name: &'static str, stages: &'static [Stage], form: Form, glsl: &'static str) -> Opcode {
    Opcode { name, stages, form, glsl }
}

// Reciprocals and logarithms stay finite, since programs count on zero times their result being zero.
const OPCODES: &[Opcode] = &[
    row("ABS", BOTH, Vectors(1), "abs(A)"),
    row("ADD", BOTH, Vectors(2), "(A + B)"),
    row("ARL", &[Vertex], Address, "int(floor(A))"),
    row("CMP", &[Fragment], Vectors(3), "choose(lessThan(A, vec4(0.0)), B, C)"),
    row("COS", &[Fragment], Scalars(1), "vec4(cos(A))"),
    row("DP3", BOTH, Vectors(2), "vec4(dot(A.xyz, B.xyz))"),
    row("DP4", BOTH, Vectors(2), "vec4(dot(A, B))"),
    row("DPH", BOTH, Vectors(2), "vec4(dot(vec4(A.xyz, 1.0), B))"),
    row("DST", BOTH, Vectors(2), "vec4(1.0, A.y * B.y, A.z, B.w)"),
    row("EX2", BOTH, Scalars(1), "vec4(exp2(A))"),
    row("EXP", &[Vertex], Scalars(1), "vec4(exp2(floor(A)), fract(A), exp2(A), 1.0)"),
    row("FLR", BOTH, Vectors(1), "floor(A)"),
    row("FRC", BOTH, Vectors(1), "fract(A)"),
    row("KIL", &[Fragment], Kill, "any(lessThan(A, vec4(0.0)))"),
    row("LG2", BOTH, Scalars(1), "vec4(max(log2(A), -greatest))"),
    row("LIT", BOTH, Vectors(1), "light(A)"),
    row("LOG", &[Vertex], Scalars(1), "logarithm(abs(A))"),
    row("LRP", &[Fragment], Vectors(3), "mix(C, B, A)"),
    row("MAD", BOTH, Vectors(3), "(A * B + C)"),
    row("MAX", BOTH, Vectors(2), "max(A, B)"),
    row("MIN", BOTH, Vectors(2), "min(A, B)"),
    row("MOV", BOTH, Vectors(1), "A"),
    row("MUL", BOTH, Vectors(2), "(A * B)"),
    row("POW", BOTH, Scalars(2), "vec4(power(A, B))"),
    row("RCP", BOTH, Scalars(1), "vec4(clamp(1.0 / A, -greatest, greatest))"),
    row("RSQ", BOTH, Scalars(1), "vec4(min(inversesqrt(abs(A)), greatest))"),
    row("SCS", &[Fragment], Scalars(1), "vec4(cos(A), sin(A), 0.0, 1.0)"),
    row("SGE", BOTH, Vectors(2), "vec4(greaterThanEqual(A, B))"),
    row("SIN", &[Fragment], Scalars(1), "vec4(sin(A))"),
    row("SLT", BOTH, Vectors(2), "vec4(lessThan(A, B))"),
    row("SUB", BOTH, Vectors(2), "(A - B)"),
    row("SWZ", BOTH, Extended, "A"),
    row("TEX", &[Fragment], Sample(Lookup::Plain), ""),
    row("TXB", &[Fragment], Sample(Lookup::Biased), ""),
    row("TXP", &[Fragment], Sample(Lookup::Projected), ""),
    row("XPD", BOTH, Vectors(2), "vec4(cross(A.xyz, B.xyz), 1.0)"),
];

/// What the rows use beyond GLSL's own.
pub const PRELUDE: &str = "const float greatest = 3.4e38;
vec4 choose(bvec4 c, vec4 a, vec4 b) { return vec4(c.x ? a.x : b.x, c.y ? a.y : b.y, c.z ? a.z : b.z, c.w ? a.w : b.w); }
float power(float x, float y) { float raised = pow(x, y); return y == 0.0 ? 1.0 : raised; }
vec4 light(vec4 v) {
    float shine = power(max(v.y, 0.0), clamp(v.w, -128.0, 128.0));
    return vec4(1.0, max(v.x, 0.0), v.x > 0.0 ? shine : 0.0, 1.0);
}
vec4 logarithm(float x) {
    float exponent = max(log2(x), -greatest), whole = floor(exponent);
    return vec4(whole, x / exp2(whole), exponent, 1.0);
}
";

impl Opcode {
    /// The instruction of this name, and whether the name asks for its result to be clamped.
    pub fn find(stage: Stage, word: &str) -> Option<(&'static Self, bool)> {
        let stem = word.strip_suffix("_SAT").filter(|&stem| stage == Fragment && stem != "KIL");
        let opcode = OPCODES.iter().find(|row| row.name == stem.unwrap_or(word) && row.stages.contains(&stage))?;
        Some((opcode, stem.is_some()))
    }
}

/// A kind of texture, as an instruction names it.
#[derive(PartialEq)]
pub struct Target {
    name: &'static str,
    pub sampler: &'static str,
    function: &'static str,
    /// The components that address it.
    coordinates: &'static str,
}

const TARGETS: &[Target] = &[
    Target { name: "1D", sampler: "sampler1D", function: "texture1D", coordinates: "x" },
    Target { name: "2D", sampler: "sampler2D", function: "texture2D", coordinates: "xy" },
    Target { name: "3D", sampler: "sampler3D", function: "texture3D", coordinates: "xyz" },
    Target { name: "CUBE", sampler: "samplerCube", function: "textureCube", coordinates: "xyz" },
    Target { name: "RECT", sampler: "sampler2DRect", function: "texture2DRect", coordinates: "xy" },
    Target { name: "SHADOW1D", sampler: "sampler1DShadow", function: "shadow1D", coordinates: "xyz" },
    Target { name: "SHADOW2D", sampler: "sampler2DShadow", function: "shadow2D", coordinates: "xyz" },
    Target { name: "SHADOWRECT", sampler: "sampler2DRectShadow", function: "shadow2DRect", coordinates: "xyz" },
];

impl Target {
    pub fn find(word: &str, has_shadows: bool) -> Option<&'static Self> {
        TARGETS.iter().find(|row| row.name == word && (has_shadows || !word.starts_with("SHADOW")))
    }

    /// A cube map is not projected, and a rectangle has no levels for a bias to choose among.
    pub fn glsl(&self, lookup: Lookup, unit: u32, at: &str) -> String {
        let Self { name, function, coordinates, .. } = *self;
        match lookup {
            Lookup::Projected if name != "CUBE" => format!("{function}Proj(unit{unit}, {at})"),
            Lookup::Biased if !name.ends_with("RECT") => format!("{function}(unit{unit}, {at}.{coordinates}, {at}.w)"),
            _ => format!("{function}(unit{unit}, {at}.{coordinates})"),
        }
    }
}
