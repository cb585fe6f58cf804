//! What OpenGL ES lacks in fixed function, done by adding to a program's ESSL.

use super::interface::{Color, Outline, Varying};
use mgpipe_backend::{Failure, Result, Scalar};
use mgpipe_core::{
    Format,
    format::Numeric,
    limits::COLOR_ATTACHMENTS,
    state::{Cull, LogicOperation, PolygonMode, Stage, Topology},
};
use std::ffi::CStr;

/// The uniform that offsets outlines: half the viewport's size, then the slope factor and the constant, in clip units.
pub const OUTLINE_OFFSET: &CStr = c"outlineOffset";

/// What a host program does beyond its shaders. The default is nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Variant {
    pub biases_levels: bool,
    pub image_formats: super::images::Formats,
    /// With the format of each attachment.
    pub logic: Option<(LogicOperation, [Format; COLOR_ATTACHMENTS])>,
    /// With whether alpha sets the coverage first.
    pub alpha_to_one: Option<bool>,
    pub counting: Option<Counting>,
    /// Flat values come from the first vertex of primitives drawn as this.
    pub provoking_first: Option<Topology>,
    pub outlines: Option<Outlines>,
}

/// How a fragment shader counts the samples that pass.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Counting {
    /// It runs after the depth and stencil tests, and adds its samples to atomic counter 0.
    Atomic {
        is_multisampled: bool,
        /// Fragments count even if they are discarded, as under a shader that itself asks for early tests.
        is_before_shader: bool,
    },
    /// It gives 1/256 at this location, beside its colours.
    Beside(u32),
    /// It gives 1/256 in place of its colours, with the first one's alpha, which may set the coverage.
    Alone,
}

/// Triangles are drawn as their edges or corners.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Outlines {
    pub mode: PolygonMode,
    pub cull: Cull,
    pub front_clockwise: bool,
}

/// Adds `declarations`, and runs a shader's `main` between `before` and `after`.
pub fn wrap(source: &mut String, declarations: &str, before: &str, after: &str) {
    let Some(main) = source.rfind("void main()") else { return };
    // Each wrapping renames the one before, and the text's length tells them apart.
    let inner = format!("main{}", source.len());
    source.replace_range(main..main + "void main".len(), &format!("void {inner}"));
    *source += &format!("\n{declarations}\nvoid main()\n{{\n{before}\n{inner}();\n{after}\n}}\n");
}

/// Adds a line that must come before any declaration.
fn add_directive(source: &mut String, directive: &str) {
    let after_version = source.find('\n').map_or(0, |end| end + 1);
    source.insert_str(after_version, &format!("{directive}\n"));
}

impl Variant {
    /// Changes `sources`, whose last is the fragment shader. `header` starts a new shader.
    pub(super) fn apply(&self, sources: &mut Vec<(Stage, String)>, outline: &Outline, header: &str) -> Result {
        let [.., (last_stage, last), (Stage::Fragment, fragment)] = &mut sources[..] else { return Ok(()) };
        if let Some(sets_coverage) = self.alpha_to_one {
            alpha_to_one(fragment, outline, sets_coverage);
        }
        if let Some((operation, formats)) = self.logic {
            logic_operation(fragment, outline, operation, formats);
        }
        if let Some(counting) = self.counting {
            count_samples(fragment, outline, counting);
        }
        match (*last_stage, self.provoking_first, self.outlines) {
            (_, None, None) => {}
            (Stage::Geometry, _, None) => delay_flat_outputs(last, outline),
            (Stage::Vertex, ..) => {
                *fragment = fragment.replace("fromVertex", "fromGeometry");
                if self.outlines.is_some() && fragment.contains("gl_FrontFacing") {
                    *fragment = fragment.replace("gl_FrontFacing", "(facing != 0)");
                    let first_function = fragment.find("precision highp int;").unwrap_or_default();
                    fragment.insert_str(first_function, "flat in highp int facing;\n");
                }
                let geometry = self.geometry_shader(outline, header, last.contains("gl_PointSize"));
                sources.insert(1, (Stage::Geometry, geometry));
            }
            _ => return Err(Failure::unsupported("polygon modes after a geometry or tessellation shader")),
        }
        Ok(())
    }

    /// A geometry shader that passes on each primitive, or its outline, with the right flat values.
    fn geometry_shader(&self, outline: &Outline, header: &str, has_point_size: bool) -> String {
        let (input, corners, provoking) = match self.provoking_first {
            Some(Topology::Lines | Topology::LineStrip | Topology::LineLoop) => ("lines", 2, "0"),
            // Every second triangle of a strip comes with its first two vertices swapped.
            Some(Topology::TriangleStrip) => ("triangles", 3, "gl_PrimitiveIDIn & 1"),
            Some(Topology::TriangleFan) => ("triangles", 3, "1"),
            Some(_) => ("triangles", 3, "0"),
            None => ("triangles", 3, "2"),
        };
        let (output, vertices) = match self.outlines.map(|outlines| outlines.mode) {
            Some(PolygonMode::Point) => ("points", 3),
            Some(_) => ("line_strip", 4),
            None if corners == 2 => ("line_strip", 2),
            None => ("triangle_strip", 3),
        };
        let (mut declarations, mut copies) = (String::new(), String::new());
        for varying @ Varying { qualifiers, ty, suffix, dimension } in &outline.varyings {
            declarations += &format!("{qualifiers}in {ty} fromVertex{suffix}[]{dimension};\n");
            declarations += &format!("{qualifiers}out {ty} fromGeometry{suffix}{dimension};\n");
            let vertex = if varying.is_flat() { provoking } else { "corner" };
            copies += &format!("fromGeometry{suffix} = fromVertex{suffix}[{vertex}];\n");
        }
        for plane in 0..outline.clip_distances {
            copies += &format!("gl_ClipDistance[{plane}] = gl_in[corner].gl_ClipDistance[{plane}];\n");
        }
        if has_point_size && output == "points" {
            copies += "gl_PointSize = gl_in[corner].gl_PointSize;\n";
        }
        let prologue = self.outlines.map_or(String::new(), |outlines| {
            declarations += "flat out int facing;\nuniform vec4 outlineOffset;\n";
            copies += "facing = int(isFront);\ngl_Position.z += offset * gl_Position.w;\n";
            outlines.prologue()
        });
        format!(
            "{header}
            layout({input}) in;
            layout({output}, max_vertices = {vertices}) out;
            {declarations}
            void main()
            {{
                {prologue}
                for (int vertex = 0; vertex < {vertices}; vertex++)
                {{
                    int corner = vertex % {corners};
                    gl_Position = gl_in[corner].gl_Position;
                    gl_PrimitiveID = gl_PrimitiveIDIn;
                    {copies}
                    EmitVertex();
                }}
            }}"
        )
    }
}

impl Outlines {
    /// Culls the triangle, and finds its facing and its depth offset, which the host gives only to filled ones.
    fn prologue(self) -> String {
        let front = if self.front_clockwise { "<" } else { ">" };
        let is_culled = match self.cull {
            Cull::None => "false",
            Cull::Front => "isFront",
            Cull::Back => "!isFront",
            Cull::All => "true",
        };
        format!(
            "vec4 a = gl_in[0].gl_Position, b = gl_in[1].gl_Position, c = gl_in[2].gl_Position;
            bool isFront = determinant(mat3(a.xyw, b.xyw, c.xyw)) {front} 0.0;
            if ({is_culled}) return;
            vec3 scale = vec3(outlineOffset.xy, 1.0), origin = a.xyz / a.w;
            vec3 normal = cross((b.xyz / b.w - origin) * scale, (c.xyz / c.w - origin) * scale);
            float offset = outlineOffset.w;
            if (outlineOffset.z != 0.0 && normal.z != 0.0)
                offset += outlineOffset.z * max(abs(normal.x), abs(normal.y)) / abs(normal.z);"
        )
    }
}

/// Makes the last vertex of each primitive that a geometry shader emits carry the flat values of its first.
fn delay_flat_outputs(source: &mut String, outline: &Outline) {
    let delay = if source.contains("triangle_strip") { 2 } else { usize::from(source.contains("line_strip")) };
    let (mut declarations, mut before, mut after) = (String::new(), String::new(), String::new());
    for Varying { ty, suffix, dimension, .. } in outline.varyings.iter().filter(|varying| varying.is_flat()) {
        declarations += &format!("{ty} emitted{suffix}[{}]{dimension};\n", delay + 1);
        for age in (1..=delay).rev() {
            before += &format!("emitted{suffix}[{age}] = emitted{suffix}[{}];\n", age - 1);
        }
        before +=
            &format!("emitted{suffix}[0] = fromGeometry{suffix};\nfromGeometry{suffix} = emitted{suffix}[{delay}];\n");
        after += &format!("fromGeometry{suffix} = emitted{suffix}[0];\n");
    }
    *source = source.replace("EmitVertex()", "emitDelayed()");
    let first_declaration = source.find("layout(").unwrap_or_default();
    source.insert_str(first_declaration, "void emitDelayed();\n");
    *source += &format!("{declarations}void emitDelayed()\n{{\n{before}EmitVertex();\n{after}}}\n");
}

fn alpha_to_one(source: &mut String, outline: &Outline, sets_coverage: bool) {
    let mut after = String::new();
    for color in outline.colors.iter().filter(|color| color.numeric.rows == 4 && color.numeric.scalar == Scalar::Float)
    {
        let name = &color.name;
        if sets_coverage && color.location == 0 {
            after += &format!(
                "gl_SampleMask[0] = (1 << int(clamp({name}.a, 0.0, 1.0) * float(gl_NumSamples) + 0.5)) - 1;\n"
            );
        }
        after += &format!("{name}.a = 1.0;\n");
    }
    wrap(source, "", "", &after);
}

fn count_samples(source: &mut String, outline: &Outline, counting: Counting) {
    let (location, alpha) = match counting {
        Counting::Atomic { is_multisampled, is_before_shader } => {
            let declarations = "layout(early_fragment_tests) in;
                layout(binding = 0, offset = 0) uniform highp atomic_uint samplesPassed;";
            let samples = if is_multisampled { "bitCount(gl_SampleMaskIn[0])" } else { "1" };
            let count = format!("for (int left = {samples}; left > 0; left--) atomicCounterIncrement(samplesPassed);");
            let (before, after) = if is_before_shader { (&*count, "") } else { ("", &*count) };
            return wrap(source, declarations, before, after);
        }
        Counting::Beside(location) => (location, None),
        Counting::Alone => {
            let as_global = |line: &str| line.split_once(") out ").map_or(line, |(_, rest)| rest).to_owned() + "\n";
            *source = source.lines().map(as_global).collect();
            let has_alpha = |color: &&Color| (color.numeric.rows, color.numeric.scalar) == (4, Scalar::Float);
            let first = outline.colors.iter().filter(has_alpha).find(|color| color.location == 0);
            (0, first.map(|color| format!("{}.a", color.name)))
        }
    };
    let after = format!("samplesPassed = vec4(vec3(1.0 / 256.0), {});", alpha.as_deref().unwrap_or("1.0"));
    wrap(source, &format!("layout(location = {location}) out highp vec4 samplesPassed;"), "", &after);
}

/// Combines each colour with the one that the framebuffer holds, as whole numbers of the attachment's size.
fn logic_operation(
    source: &mut String,
    outline: &Outline,
    operation: LogicOperation,
    formats: [Format; COLOR_ATTACHMENTS],
) {
    // In the order of `LogicOperation`.
    const EXPRESSIONS: [&str; 16] = [
        "s ^ s", "s & d", "s & ~d", "s", "~s & d", "d", "s ^ d", "s | d", "~(s | d)", "~(s ^ d)", "~d", "s | ~d", "~s",
        "~s | d", "~(s & d)", "s | ~s",
    ];
    let (mut before, mut after) = (String::new(), String::new());
    for color in &outline.colors {
        let Some(info) = formats.get(color.location as usize).map(|format| format.info()) else { continue };
        let (name, ty, old) = (&color.name, color.numeric.essl(), format!("stored{}", color.location));
        let bits = super::module::Numeric { scalar: Scalar::Uint, ..color.numeric }.essl();
        let [red, green, blue, alpha] = info.color_bits.map(|bits| (1u64 << bits.max(1)) - 1);
        let mask = format!("{bits}(uvec4({red}u, {green}u, {blue}u, {alpha}u))");
        let (new, stored, result) = match (info.numeric, color.numeric.scalar) {
            (Numeric::Unorm, Scalar::Float) => {
                let quantize = |value: &str| format!("{bits}(clamp({value}, 0.0, 1.0) * {ty}({mask}) + 0.5)");
                (quantize(name), quantize(&old), format!("{ty}(r & {mask}) / {ty}({mask})"))
            }
            (Numeric::Uint, Scalar::Uint) => (name.clone(), old.clone(), format!("r & {mask}")),
            (Numeric::Sint, Scalar::Sint) => (format!("{bits}({name})"), format!("{bits}({old})"), format!("{ty}(r)")),
            // GL applies no logic to floats or to sRGB.
            _ => continue,
        };
        before += &format!("{ty} {old} = {name};\n");
        after += &format!(
            "{{ {bits} s = {new}, d = {stored}, r = {}; {name} = {result}; }}\n",
            EXPRESSIONS[operation as usize]
        );
    }
    *source = source.replace(") out ", ") inout ");
    add_directive(source, "#extension GL_EXT_shader_framebuffer_fetch : require");
    wrap(source, "", &before, &after);
}
