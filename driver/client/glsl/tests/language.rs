//! The language: what it accepts and refuses in each version, what it folds, and what it leaves out.

#[path = "common/device.rs"]
mod device;

use mgpipe_glsl::Stage::{Compute, Fragment, Geometry, TessControl, Vertex};
use mgpipe_glsl::*;
use rspirv::binary::{Assemble, Disassemble};
use rspirv::dr::{Builder, Operand};
use rspirv::spirv::{self, Decoration, Op};

fn compiler() -> Compiler {
    Compiler::new(Options::everything(), None)
}

/// Links, and passes the server's checks. The error is the first log.
fn finish(shaders: &[Shader]) -> Result<(Program, Variant), String> {
    if let Some(refused) = shaders.iter().find(|shader| !shader.compiled()) {
        return Err(refused.log().to_owned());
    }
    let program = compiler().link(shaders, &LinkOptions { separable: true, ..LinkOptions::default() })?;
    compiler().check_on(&device::capable_device(), &[(&program).into()])?;
    let variant = compose(&[(&program).into()], &Key::default())?;
    device::accept(&variant)?;
    Ok((program, variant))
}

/// Each source starts with its version. Any `main` that is missing is added.
fn build(sources: &[(Stage, &str)]) -> Result<(Program, Variant), String> {
    let has_main = |stage| sources.iter().any(|other| other.0 == stage && other.1.contains("main"));
    let compile = |&(stage, source): &(Stage, &str)| {
        let main = if has_main(stage) { "" } else { "void main() {}" };
        compiler().compile(stage, format!("#version {source}\n{main}").as_bytes())
    };
    finish(&sources.iter().map(compile).collect::<Vec<_>>())
}

#[track_caller]
fn accepted(stage: Stage, source: &str) -> (Program, Variant) {
    build(&[(stage, source)]).unwrap_or_else(|log| panic!("{source}\n{log}"))
}

#[track_caller]
fn refused(stage: Stage, source: &str, cause: &str) {
    let log = build(&[(stage, source)]).err().unwrap_or_else(|| panic!("{source:.300}\nis accepted"));
    assert!(log.contains(cause), "{source:.300}\n{log:.300}");
}

fn uniform_names(program: &Program) -> Vec<&str> {
    program.reflection.uniforms.iter().map(|uniform| &*uniform.name).collect()
}

fn listing(variant: &Variant, stage: Stage) -> String {
    let (_, words) = variant.modules.iter().find(|module| module.0 == stage).unwrap();
    rspirv::dr::load_words(words).unwrap().disassemble()
}

#[test]
fn an_error_names_its_line_and_column() {
    let cases = [
        ("330\n/* two\nlines */ float a = \\\n  b;", "0:4(3): error: 'b' is not declared\n"),
        (
            "330\n#define CALL f(1)\nvoid main() {\n\tCALL; }",
            "0:4(2): error: 'f' is not a function of this vertex shader in GLSL 3.30\n",
        ),
        ("330\n#line 40 7\n\nint a = 1.5;", "7:41(9): error: a 'float' cannot be converted to a 'int'\n"),
        ("120\nuint a;", "0:2(1): error: 'uint' needs GLSL 1.30\n"),
    ];
    for (source, log) in cases {
        assert_eq!(build(&[(Vertex, source)]).err().unwrap(), log);
    }
}

#[test]
fn functions_of_constants_are_folded_in_their_own_precision() {
    let truths = [
        "16777216.0 + 1.0 == 16777216.0 && 16777216.0lf + 1.0 != 16777216.0 && 0.1 != 0.1lf",
        "0x7fffffff + 1 < 0 && -7 / 2 == -3 && -8 >> 1 == -4 && 0u - 1u == 4294967295u && 1 / 0 == 1 / 0",
        "fma(2.0, 3.0, 1.0) == 7.0 && ldexp(0.75, 4) == 12.0 && mod(vec2(-1, 5), 3.0) == vec2(2)",
        "roundEven(2.5) == 2.0 && trunc(-1.7) == -1.0 && fract(-0.25) == 0.75 && smoothstep(0.0, 2.0, 1.0) == 0.5",
        "bitCount(-1) == 32 && findMSB(ivec3(0, -1, -5)) == ivec3(-1, -1, 2) && findLSB(12u) == 2",
        "bitfieldExtract(0xf0, 4, 4) == -1 && bitfieldExtract(0xf0u, 4, 4) == 15u && bitfieldExtract(-1, 32, 0) == 0",
        "bitfieldInsert(0, -1, 4, 8) == 0xff0 && bitfieldInsert(1, 2, 0, 32) == 2 && bitfieldReverse(1u) == 0x80000000u",
        "packSnorm4x8(vec4(1, -1, 0, 2)) == 0x7f00817fu && packHalf2x16(vec2(1, -2)) == 0xc0003c00u",
        "unpackUnorm2x16(0xffff0000u) == vec2(0, 1) && unpackSnorm2x16(0x8000u).x == -1.0",
        "packDouble2x32(unpackDouble2x32(0.1lf)) == 0.1lf && floatBitsToUint(-0.0) == 0x80000000u",
        "cross(vec3(1, 0, 0), vec3(0, 1, 0)).z == 1.0 && distance(vec2(1), vec2(4, 5)) == 5.0",
        "refract(vec2(1, 0), vec2(0, 1), 2.0) == vec2(0) && reflect(vec2(1, -1), vec2(0, 1)) == vec2(1)",
        "vec2(1, 2) * mat3x2(1, 2, 3, 4, 5, 6) == vec3(5, 11, 17) && mat3(mat2(2))[2] == vec3(0, 0, 1)",
        "mix(ivec2(1), ivec2(2), lessThan(vec2(0, 1), vec2(1))) == ivec2(2, 1) && isnan(0.0 / 0.0)",
    ];
    for truth in truths {
        accepted(Vertex, &format!("450\nfloat a[({truth}) ? 1 : -1];"));
        refused(Vertex, &format!("450\nfloat a[({truth}) ? -1 : 1];"), "cannot have -1 elements");
    }
}

#[test]
fn a_function_may_have_the_name_of_a_built_in_one() {
    let calls = |version, own: &str, call: &str| {
        let source =
            format!("{version}\nuniform highp float own, x; {own} void main() {{ gl_Position = vec4({call}); }}");
        uniform_names(&accepted(Vertex, &source).0).contains(&"own")
    };
    assert!(calls("330", "float sin(float a) { return own; }", "sin(x)"));
    assert!(calls("330", "float fma(float a, float b, float c) { return own; }", "fma(x, x, x)"));
    assert!(calls("140", "float pow(float a, int b) { return own; }", "pow(x, 2)"));
    assert!(!calls("140", "float pow(float a, int b) { return own; }", "pow(x, 2.0)"));
    assert!(calls("100", "float dFdx(float a) { return own; }", "dFdx(x)"));
    assert!(calls("300 es", "int bitCount(float a) { return int(own); }", "bitCount(x)"));
    refused(Vertex, "300 es\nint sin(int a) { return a; }", "cannot be declared again");
}

#[test]
fn words_of_other_versions_are_names() {
    accepted(Fragment, "120\nfloat uint, flat, layout, sample, buffer, case, image2D, dmat2, subroutine;");
    accepted(Fragment, "330\nstruct S { float length; } s; float patch = s.length, shared, precise, resource;");
    accepted(Fragment, "330\nuniform sampler2D texture; out vec4 c; void main() { c = texture(texture, vec2(0)); }");
    refused(Fragment, "400\nfloat sample;", "expected a name");
    refused(Fragment, "300 es\nint sample;", "'sample' needs GLSL ES 3.20 or GL_OES_shader_multisample_interpolation");
}

#[test]
fn code_that_cannot_run_is_left_out() {
    let fragment = "130\nuniform sampler2D many[200]; uniform vec4 a, b, c, d, e, f, live; in vec4 unwritten;
        vec4 missing(); bool enabled = false; const int LIGHTS = 0; vec4 unread = e * 2.0;
        vec4 uncalled() { return missing() + unwritten + texture(many[199], vec2(0)); }
        void main() {
            gl_FragColor = live;
            if (enabled) gl_FragColor += uncalled();
            if (live.x > 0.0 && enabled) gl_FragColor += a;
            for (int i = 0; i < LIGHTS; i++) gl_FragColor += b;
            switch (LIGHTS) { case 1: gl_FragColor += c; }
            gl_FragColor += !enabled ? live : d;
            return;
            gl_FragColor = f;
        }";
    let (program, _) = build(&[(Vertex, "140"), (Fragment, fragment)]).unwrap();
    assert_eq!(uniform_names(&program), ["live"]);
    refused(Fragment, &fragment.replace("false", "true"), "0:3(14): error: 'missing' is called, but not defined");
}

#[test]
fn arrays_end_where_their_use_does() {
    let vertex = "140\nuniform vec4 u[9000]; out vec4 v[100]; void main() { v[1] = u[6]; }";
    let fragment = "140\nuniform vec4 u[9000]; in vec4 v[100]; void main() { gl_FragColor = v[1] + u[2]; }";
    let (program, _) = build(&[(Vertex, vertex), (Fragment, fragment)]).unwrap();
    assert_eq!(program.reflection.uniforms[0].array_size, Some(7));
}

#[test]
fn an_array_without_a_size_has_the_length_that_the_stage_gives_it() {
    let first = "430\nlayout(local_size_x = 1) in; buffer B { int early[]; int late[]; };
        void main() { late[late.length() - 1] = early.length(); }";
    let second = "430\nbuffer B { int early[]; int late[]; }; void other() { early[4321] = 0; }";
    let (_, variant) = build(&[(Compute, first), (Compute, second)]).unwrap();
    let listing = listing(&variant, Compute);
    assert!(listing.contains(" 4322\n") && listing.contains("OpArrayLength"), "{listing}");
    refused(Vertex, "330\nfloat a[]; int n = a.length();", "no size yet");
}

#[test]
fn the_shaders_of_a_stage_must_agree() {
    let cases = [
        ("uniform vec2 u;", "uniform vec3 u;", "different types"),
        ("uniform float u[]; float f() { return u[3]; }", "uniform float u[2];", "different types"),
        ("float g = 1.0;", "float g = 2.0;", "different initialisers"),
        ("void f() {}", "void f() {}", "defined twice"),
        ("void g(); void f() { g(); }", "void f(); void g() { f(); }", "recursion"),
        ("layout(origin_upper_left) in vec4 gl_FragCoord;", "float x = gl_FragCoord.x;", "redeclare gl_FragCoord"),
    ];
    for (first, second, cause) in cases {
        let [first, second] = [format!("150\n{first}"), format!("150\n{second} void main() {{}}")];
        let log = build(&[(Fragment, &first), (Fragment, &second)]).err().unwrap();
        assert!(log.contains(cause), "{log}");
    }
}

#[test]
fn precision_reaches_the_device_only_from_es() {
    let source = |version, precision| {
        format!("{version}\nprecision {precision} float; in vec4 v; out vec4 c; void main() {{ c = v * v; }}")
    };
    let relaxed =
        |source: String| listing(&accepted(Fragment, &source).1, Fragment).matches("RelaxedPrecision").count();
    // Two variables, two loads and the product.
    assert_eq!(relaxed(source("300 es", "mediump")), 5);
    assert_eq!(relaxed(source("300 es", "highp")), 0);
    assert_eq!(relaxed(source("330", "mediump")), 0);
    // Only the one load, since an operation has its most precise operand's precision.
    assert_eq!(
        relaxed(
            source("300 es", "highp")
                .replace("v * v;", "v * u;")
                .replace("in vec4 v;", "in vec4 v; uniform lowp float u;")
        ),
        1
    );
}

#[test]
fn extensions_bring_their_language() {
    let cases = [
        (Vertex, "310 es", "EXT_shader_implicit_conversions", "float f(uint u) { return u; } float x = 1;"),
        (Fragment, "300 es", "NV_shader_noperspective_interpolation", "noperspective in highp vec2 v;"),
        (Vertex, "300 es", "EXT_shader_group_vote", "bool f(bool b) { return anyInvocationEXT(b); }"),
        (Fragment, "330", "KHR_blend_equation_advanced", "layout(blend_support_screen) out;"),
        (
            Fragment,
            "330",
            "EXT_texture_shadow_lod",
            "uniform samplerCubeShadow s; float x = textureLod(s, vec4(1), 1.0);",
        ),
        (Vertex, "310 es", "ANDROID_extension_pack_es31a", "out Block { vec4 v; }; uniform highp samplerBuffer b;"),
        (
            Fragment,
            "120",
            "EXT_gpu_shader4",
            "flat varying unsigned int n; varying out uvec4 c; uniform usampler2DArray s;
            void main() { c = texelFetch2DArray(s, textureSize2DArray(s, 0) % 2, int(truncate(0.5))) << n; }",
        ),
    ];
    for (stage, version, extension, source) in cases {
        accepted(stage, &format!("{version}\n#extension GL_{extension} : require\n{source}"));
        refused(stage, &format!("{version}\n{source}"), "error");
    }
}

#[test]
fn every_sampler_has_a_size() {
    let shapes = [
        ("1D 1DShadow", "int", ", 1"),
        ("2D Cube 2DShadow CubeShadow 1DArray 1DArrayShadow", "ivec2", ", 1"),
        ("3D 2DArray CubeArray 2DArrayShadow CubeArrayShadow", "ivec3", ", 1"),
        ("Buffer", "int", ""),
        ("2DRect 2DRectShadow 2DMS", "ivec2", ""),
        ("2DMSArray", "ivec3", ""),
    ];
    for (names, ty, level) in shapes {
        for name in names.split(' ') {
            let main = format!("void main() {{ size = textureSize(s[gl_VertexID]{level}); }}");
            accepted(Vertex, &format!("400\nuniform sampler{name} s[2]; out {ty} size; {main}"));
        }
    }
}

#[test]
fn the_rules_of_the_specifications_are_kept() {
    let cases = [
        (Vertex, "110\nfloat x = 1;", "cannot be converted"),
        (Vertex, "330\nvoid f(float a, int b) {} void f(float a, float b) {} void main() { f(1, 1); }", "several"),
        (Vertex, "330\nvoid main() { vec2 v; v.xx = v; }", "written twice"),
        (Vertex, "330\nuniform sampler2D s[2]; vec4 v = texture(s[gl_VertexID], vec2(0));", "constant index"),
        (Vertex, "330\nvoid main() { switch (1) { case 1: case 1: break; } }", "repeated"),
        (Vertex, "440\nlayout(location = 1) out mat2 a; layout(location = 2, component = 1) out float b;", "overlap"),
        (Vertex, "440\nlayout(xfb_stride = 16, xfb_offset = 4) out vec4 a;", "does not fit"),
        (Vertex, "440\nlayout(std140) uniform B { vec2 a; layout(offset = 4) float b; };", "at least 8"),
        (
            Vertex,
            "420\nlayout(binding = 0) uniform atomic_uint a[2]; layout(binding = 0, offset = 4) uniform atomic_uint b;",
            "overlap",
        ),
        (Vertex, "420\nwriteonly uniform image2D i; vec4 v = imageLoad(i, ivec2(0));", "writeonly"),
        (Fragment, "300 es\nfloat x;", "no default precision"),
        (Fragment, "330\nin int i;", "must be flat"),
        (Geometry, "150\nlayout(lines) in; in vec4 v[3];", "must have 2"),
        (
            TessControl,
            "400\nlayout(vertices = 3) out; void main() { gl_out[0].gl_Position = vec4(0); }",
            "gl_InvocationID",
        ),
        (Compute, "430\nuvec3 size = gl_WorkGroupSize;", "before the local size"),
    ];
    for (stage, source, cause) in cases {
        refused(stage, source, cause);
    }
}

#[test]
fn no_text_overflows_the_stack_or_stalls() {
    let nested = |open: &str, middle: &str, close: &str, depth| {
        format!(
            "450\nuniform int u[2]; void main() {{ int x = u[0]; {}{middle}{}; }}",
            open.repeat(depth),
            close.repeat(depth)
        )
    };
    for (open, middle, close) in
        [("(", "x", ")"), ("abs(", "x", ")"), ("u[", "x", "]"), ("x=", "1", ""), ("{", ";", "}"), ("if(true)", "x", "")]
    {
        accepted(Vertex, &nested(open, middle, close, 19_900));
        refused(Vertex, &nested(open, middle, close, 20_100), "too deeply");
    }
    let doubling = |first: &str, next: &dyn Fn(u32, u32) -> String| {
        format!("450\n{first}{}", (1..100).map(|level| next(level, level - 1)).collect::<String>())
    };
    refused(
        Vertex,
        &doubling("struct S0 { int a; };", &|new, old| format!("struct S{new} {{ S{old} a, b; }};")),
        "65536 parts",
    );
    let arrays = doubling("const int a0[] = { 1 };", &|new, old| {
        format!("const int a{new}{} = {{ a{old}, a{old} }};", "[]".repeat(new as usize + 1))
    });
    refused(Vertex, &arrays, "too large");
    refused(Vertex, "450\nint a[2000000000], b[2000000000]; void main() { gl_Position = vec4(a == b); }", "too large");
}

/// A compute shader that stores `3 * constant + 1` in an array whose elements are 32 bytes apart.
fn strided_module() -> Vec<u8> {
    let mut module = Builder::new();
    module.set_version(1, 0);
    module.capability(spirv::Capability::Shader);
    module.memory_model(spirv::AddressingModel::Logical, spirv::MemoryModel::GLSL450);
    let (void, uint) = (module.type_void(), module.type_int(32, 0));
    let [zero, one, three] = [0, 1, 3].map(|value| module.constant_bit32(uint, value));
    let chosen = module.spec_constant_bit32(uint, 1);
    let mut derive = |op, operands: [u32; 2]| {
        let id = module.spec_constant_op(uint, op);
        module.module_mut().types_global_values.last_mut().unwrap().operands.extend(operands.map(Operand::IdRef));
        id
    };
    let product = derive(Op::IMul, [three, chosen]);
    let length = derive(Op::IAdd, [product, one]);
    let array = module.type_array(uint, length);
    let block = module.type_struct([array]);
    let [to_block, to_uint] = [block, uint].map(|ty| module.type_pointer(None, spirv::StorageClass::Uniform, ty));
    let variable = module.variable(to_block, None, spirv::StorageClass::Uniform, None);
    for (id, decoration, value) in
        [(chosen, Decoration::SpecId, 7), (array, Decoration::ArrayStride, 32), (variable, Decoration::Binding, 0)]
    {
        module.decorate(id, decoration, [Operand::LiteralBit32(value)]);
    }
    module.decorate(block, Decoration::BufferBlock, []);
    module.member_decorate(block, 0, Decoration::Offset, [Operand::LiteralBit32(0)]);
    let signature = module.type_function(void, []);
    let main = module.begin_function(void, None, spirv::FunctionControl::NONE, signature).unwrap();
    module.begin_block(None).unwrap();
    let pointer = module.access_chain(to_uint, None, variable, [zero, one]).unwrap();
    module.store(pointer, length, None, []).unwrap();
    module.ret().and_then(|()| module.end_function()).unwrap();
    module.entry_point(spirv::ExecutionModel::GLCompute, main, "main", []);
    module.execution_mode(main, spirv::ExecutionMode::LocalSize, [1, 1, 1]);
    module.module().assemble().iter().flat_map(|word| word.to_ne_bytes()).collect()
}

#[test]
fn spirv_keeps_its_strides_and_derives_its_constants() {
    let (program, _) = finish(&[compiler().specialize(Compute, &strided_module(), "main", &[(7, 3)])]).unwrap();
    let (block, member) = (&program.reflection.storage_blocks[0], &program.reflection.buffer_variables[0]);
    // The last element needs no padding.
    assert_eq!((block.size, member.array_size), (304, Some(10)));
    assert!(matches!(member.place, Place::Block(Member { array_stride: 32, .. })));
    assert!(compiler().specialize(Compute, &strided_module(), "main", &[(8, 3)]).log().contains("no constant 8"));
}

#[test]
fn the_newest_stage_decides_whether_a_position_is_needed() {
    refused(Vertex, "130", "gl_Position");
    let geometry = "150\nlayout(points) in; layout(points, max_vertices = 1) out;";
    build(&[(Vertex, "130"), (Geometry, geometry)]).unwrap();
}

#[test]
fn redeclarations_of_the_built_in_block_agree_even_if_unused() {
    let vertex = "410\nout gl_PerVertex { vec4 gl_Position; };";
    for (member, links) in [("vec4 gl_Position", true), ("float gl_PointSize", false)] {
        let geometry = format!(
            "410\nlayout(points) in; layout(points, max_vertices = 1) out; in gl_PerVertex {{ {member}; }} gl_in[];"
        );
        assert_eq!(build(&[(Vertex, vertex), (Geometry, &geometry)]).is_ok(), links, "{member}");
    }
}

#[test]
fn an_old_shader_may_enable_a_later_extension() {
    for name in ["ARB_viewport_array", "ARB_texture_query_levels", "ARB_shader_precision"] {
        accepted(Fragment, &format!("110\n#extension GL_{name} : require"));
    }
}

#[test]
fn a_small_uniform_with_a_value_is_listed_though_unread() {
    let (program, _) = accepted(Fragment, "120\nuniform bool flag = true; uniform bool other;");
    assert_eq!(uniform_names(&program), ["flag"]);
}

#[test]
fn a_default_for_counters_may_lack_its_type() {
    accepted(Fragment, "420\nlayout(binding = 2, offset = 4) uniform;");
    refused(Fragment, "310 es\nlayout(binding = 2, offset = 4) uniform;", "error");
}

#[test]
fn old_shaders_take_old_liberties() {
    let block = "#extension GL_ARB_uniform_buffer_object : require\nuniform Lights { struct { vec4 color; } all[2]; };";
    accepted(Fragment, &format!("110\n{block}"));
    refused(Fragment, &format!("120\n{block}"), "inside a block");
    accepted(Fragment, "120\n#extension GL_EXT_gpu_shader4 : require\nout vec4 color;");
}

#[test]
fn a_uniform_and_a_member_of_a_nameless_block_differ_in_name() {
    let fragment = (Fragment, "330\nuniform float level;");
    build(&[(Vertex, "330\nuniform Light { float level; } light;"), fragment]).unwrap();
    let log = build(&[(Vertex, "330\nuniform Light { float level; };"), fragment]).unwrap_err();
    assert!(log.contains("'level' is both"), "{log}");
}

#[test]
fn an_array_that_is_only_measured_takes_no_room() {
    accepted(
        Fragment,
        "430\nout vec4 c; void main() { int vast[100][101][102]; c = vec4(vast.length(), vast[0].length(), 0, 1); }",
    );
}

#[test]
fn a_structure_is_no_storage_block() {
    refused(Fragment, "430\nbuffer struct { vec4 member; };", "needs a block");
}

#[test]
fn two_layout_qualifiers_are_reserved_words_until_glsl_4_40() {
    for word in ["packed", "row_major"] {
        let source = |version| format!("{version}\nconst int {word} = 1; void main() {{}}");
        assert!(build(&[(Fragment, &source(430))]).is_err());
        accepted(Fragment, &source(440));
        accepted(Fragment, &format!("330\nlayout({word}) uniform Block {{ mat4 m; }}; void main() {{}}"));
    }
}
