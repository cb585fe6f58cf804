//! Compiles, links and composes small programs, and passes the results through the server's checks.

#[path = "common/device.rs"]
mod device;

use mgpipe_cache::Cache;
use mgpipe_glsl::Stage::{Compute, Fragment, Geometry, TessControl, TessEvaluation, Vertex};
use mgpipe_glsl::*;

const ES_VERTEX: &str = "#version 300 es\nin vec4 position; void main() { gl_Position = position; }";
const ES_HEAD: &str = "#version 300 es\nprecision highp float;\n";

fn compiler() -> Compiler {
    Compiler::new(Options::everything(), None)
}

fn link_with(sources: &[(Stage, &str)], options: &LinkOptions) -> Result<Program, String> {
    let compiler = compiler();
    let shaders: Vec<_> = sources.iter().map(|(stage, source)| compiler.compile(*stage, source.as_bytes())).collect();
    shaders.iter().for_each(|shader| assert!(shader.compiled(), "{}", shader.log()));
    compiler.link(&shaders, options)
}

fn link(sources: &[(Stage, &str)]) -> Program {
    link_with(sources, &LinkOptions::default()).unwrap()
}

#[track_caller]
fn accepted(parts: &[&Program], key: Key) -> Variant {
    let variant = compose(&parts.iter().map(|&program| program.into()).collect::<Vec<_>>(), &key).unwrap();
    device::accept(&variant).unwrap();
    variant
}

#[track_caller]
fn refusal(stage: Stage, source: impl AsRef<[u8]>) -> String {
    let shader = compiler().compile(stage, source.as_ref());
    assert!(!shader.compiled());
    shader.log().to_owned()
}

#[test]
fn structures_are_split_and_only_what_is_used_is_active() {
    let fragment = "struct Layer { sampler2D image; bvec2 flags; float weights[2]; float unused; };
        uniform Layer layers[2]; out vec4 color;
        vec4 shade(Layer layer) { return layer.flags.y ? texture(layer.image, vec2(0)) : vec4(layer.weights[1]); }
        void main() { color = shade(layers[0]) + shade(layers[1]); }";
    let program = link(&[(Vertex, ES_VERTEX), (Fragment, &format!("{ES_HEAD}{fragment}"))]);
    let uniforms: Vec<_> = program.reflection.uniforms.iter().map(|uniform| (&*uniform.name, uniform.place)).collect();
    let constant = |offset| Place::Constant { offset };
    let expected = [
        ("layers[0].image", Place::Slot(0)),
        ("layers[0].flags", constant(0)),
        ("layers[0].weights[0]", constant(32)),
        ("layers[1].image", Place::Slot(1)),
        ("layers[1].flags", constant(16)),
        ("layers[1].weights[0]", constant(64)),
    ];
    assert_eq!(uniforms, expected);
    accepted(&[&program], Key::default());
}

#[test]
fn arrays_of_buffer_textures_and_images_take_a_variable_index() {
    let source = "#version 430\nlayout(local_size_x = 1) in;
        uniform usamplerBuffer textures[3]; layout(r32ui) uniform uimageBuffer images[2]; uniform int i;
        uvec4 last(usamplerBuffer texels) { return texelFetch(texels, textureSize(texels) - 1); }
        void main() {
            imageStore(images[i], i, last(textures[i]) + imageLoad(images[uint(i)], 0));
            imageAtomicAdd(images[i], imageSize(images[i]) - 1, texelFetch(textures[i + 1], i).x);
        }";
    accepted(&[&link(&[(Compute, source)])], Key::default());
}

#[test]
fn blocks_are_laid_out_by_std140_and_std430() {
    let members = "float a; vec3 b; layout(row_major) mat2x3 c; float d[2];";
    let source = format!(
        "#version 430\nlayout(local_size_x = 1) in; uniform U {{ {members} }} u; layout(std430) buffer S {{ {members} }} s;
        void main() {{ s.a = u.a; }}"
    );
    let program = link(&[(Compute, &source)]);
    let layout = |variables: &[Variable]| -> Vec<_> {
        let member = |variable: &Variable| match variable.place {
            Place::Block(member) => (member.offset, member.array_stride, member.matrix_stride),
            other => panic!("{other:?} is not in a block"),
        };
        variables.iter().map(member).collect()
    };
    assert_eq!(layout(&program.reflection.uniforms), [(0, 0, 0), (16, 0, 0), (32, 0, 16), (80, 16, 0)]);
    assert_eq!(layout(&program.reflection.buffer_variables), [(0, 0, 0), (16, 0, 0), (32, 0, 8), (56, 4, 0)]);
    accepted(&[&program], Key::default());
}

#[test]
fn every_part_of_the_key_gives_valid_modules_and_names_its_state() {
    let vertex = "void main() {
        gl_Position = ftransform(); gl_ClipVertex = gl_Vertex; gl_TexCoord[1] = gl_MultiTexCoord1;
        gl_FrontColor = gl_Color; gl_BackColor = gl_LightSource[2].diffuse; }";
    let fragment = "uniform sampler1DShadow line; uniform sampler2DRect rectangle;
        void main() { gl_FragColor = gl_Color * shadow1DProj(line, gl_TexCoord[1]) + texture2DRect(rectangle, gl_FragCoord.xy); }";
    let key = Key {
        points: Points::FixedSize,
        point_origin_lower_left: true,
        coordinate_replacement: 2,
        clip_distances: 0b101,
        draw_buffers: 3,
        alpha_test: AlphaTest::Less,
        flat_shading: true,
        two_sided_color: true,
        clamp_vertex_color: true,
        clamp_fragment_color: true,
        polygon_stipple: true,
        ..Key::default()
    };
    let variant = accepted(&[&link(&[(Vertex, vertex), (Fragment, fragment)])], key);
    let states: Vec<_> = variant.states.iter().map(|state| (&*state.name, state.elements)).collect();
    let expected = [
        ("gl_AlphaReference", 1),
        ("gl_ClipPlane", 3),
        ("gl_FixedPointSize", 1),
        ("gl_LightSource.diffuse", 3),
        ("gl_ModelViewProjectionMatrix", 1),
        ("gl_PolygonStipple", 32),
        ("gl_ShadowComponents", 1),
    ];
    assert_eq!(states, expected);
    assert!(variant.has_flat_varyings);
}

#[test]
fn separate_programs_compose_with_an_implied_control_stage() {
    let separable = LinkOptions { separable: true, ..LinkOptions::default() };
    let programs = [
        (
            Vertex,
            "uniform float a; layout(location = 3) out vec2 v; void main() { v = vec2(a); gl_Position = vec4(a); }",
        ),
        (
            TessEvaluation,
            "layout(quads) in; uniform vec3 b; layout(location = 3) in vec2 w[]; out Data { float x; };
            void main() { x = w[1].x + b.z; gl_Position = gl_in[0].gl_Position; }",
        ),
        (
            Geometry,
            "layout(triangles) in; layout(points, max_vertices = 1) out; in Data { float x; } data[];
            void main() { gl_Position = vec4(data[2].x); EmitVertex(); }",
        ),
    ];
    let programs =
        programs.map(|(stage, source)| link_with(&[(stage, &format!("#version 410\n{source}"))], &separable).unwrap());
    let variant = accepted(&programs.each_ref(), Key { patch_vertices: 4, ..Key::default() });
    assert_eq!(variant.modules.iter().map(|module| module.0).collect::<Vec<_>>(), Stage::ALL[..5]);
    assert_eq!(variant.states[0].offset, 32);
}

#[test]
fn varyings_are_packed_to_make_room_for_feedback() {
    let vertex = "#version 300 es\nout float many[100]; flat out ivec3 few;
        void main() { many[gl_VertexID] = 1.0; few = ivec3(2); gl_Position = vec4(0); }";
    let fragment = format!(
        "{ES_HEAD}in float many[100]; flat in ivec3 few; out float color; void main() {{ color = many[few.x]; }}"
    );
    let options = LinkOptions { feedback_varyings: vec!["many[7]".into(), "few".into()], ..LinkOptions::default() };
    let program = link_with(&[(Vertex, vertex), (Fragment, &fragment)], &options).unwrap();
    assert_eq!(program.reflection.feedback.strides, [16]);
    accepted(&[&program], Key::default());
}

#[test]
fn a_control_shader_may_name_feedback_and_fill_every_cull_distance() {
    let control = "#version 450\nlayout(vertices = 2) out; out Block { vec3 value; } outputs[];
        out gl_PerVertex { float gl_CullDistance[8]; } gl_out[];
        void main() { gl_out[gl_InvocationID].gl_CullDistance[7] = 1.0; outputs[gl_InvocationID].value = vec3(1); }";
    let options = LinkOptions { feedback_varyings: vec!["Block.value".into()], separable: true, ..Default::default() };
    assert_eq!(link_with(&[(TessControl, control)], &options).unwrap().reflection.feedback.strides, [12]);
}

#[test]
fn link_errors_name_their_cause() {
    let cases = [
        ("out vec3 v;", "in vec4 v;", "v", "one type in the vertex shader"),
        ("", "in vec4 v;", "v", "does not declare"),
        ("flat out vec4 v;", "in vec4 v;", "v", "interpolation"),
        ("uniform mediump vec4 u;", "uniform highp vec4 u;", "u", "precisions"),
        ("uniform B { vec4 a; };", "uniform B { vec4 b; };", "b", "declared differently"),
        ("out vec4 v[33];", "in vec4 v[33];", "v[32]", "the limit is 128"),
    ];
    for (vertex, fragment, value, cause) in cases {
        let vertex = format!("{ES_HEAD}{vertex} void main() {{}}");
        let fragment = format!("{ES_HEAD}{fragment} out vec4 color; void main() {{ color = {value}; }}");
        let log = link_with(&[(Vertex, &vertex), (Fragment, &fragment)], &LinkOptions::default()).unwrap_err();
        assert!(log.contains(cause), "{log}");
    }
}

#[test]
fn the_preprocessor_follows_the_specification() {
    let source = "\u{feff}/* é */\r\n#version 120\r\n#define JOIN(a, b) a ## b\r\n#define SELF SELF\r\n#define TWICE(x) (x + \\\r\n x)
        #if defined(JOIN) && TWICE(2) == 4 || 1 / 0\nuniform float JOIN(na, me), SELF, uint;\n#elif 1 / 0\n'\n#endif
        void main() { gl_Position = vec4(name, SELF, TWICE(TWICE(uint)), __VERSION__); }";
    let names: Vec<_> = link(&[(Vertex, source)]).reflection.uniforms.into_iter().map(|uniform| uniform.name).collect();
    assert_eq!(names, ["name", "SELF", "uint"]);
    assert!(
        refusal(Vertex, "#version 330\n#line 40 7\n\nvoid main() { missing; }")
            .starts_with("7:41(15): error: 'missing'")
    );
}

/// Checks that each expression is constant, and true.
#[track_caller]
fn assert_constant(version: &str, declarations: &str, expressions: &[&str]) {
    for expression in expressions {
        let source = format!("#version {version}\n{declarations} float a[({expression}) ? 1 : -1]; void main() {{}}");
        let shader = compiler().compile(Vertex, source.as_bytes());
        assert!(shader.compiled(), "{expression}: {}", shader.log());
    }
}

#[test]
fn matrix_functions_of_constants_are_constant() {
    let expressions = [
        "transpose(mat2x3(1, 2, 3, 4, 5, 6)) == mat3x2(1, 4, 2, 5, 3, 6)",
        "determinant(shear) == 8.0 && determinant(mat2(1, 2, 3, 4)) == -2.0",
        "inverse(mat2(1, 2, 3, 4)) == mat2(-2, 1, 1.5, -0.5)",
        "inverse(transpose(shear)) * transpose(shear) == mat4(1)",
        "outerProduct(vec3(1, 2, 3), vec2(1, 2)) == mat2x3(1, 2, 3, 2, 4, 6)",
        "matrixCompMult(mat2(1, 2, 3, 4), mat2(2)) == mat2(2, 0, 0, 8)",
    ];
    for version in ["150", "300 es"] {
        assert_constant(
            version,
            "const mat4 shear = mat4(1, 0, 0, 0, 3, 2, 0, 0, 5, 6, 4, 0, 7, 8, 9, 1);",
            &expressions,
        );
    }
    assert_constant("400", "", &["determinant(dmat3(2)) == 8.0lf"]);
    assert!(refusal(Vertex, "#version 120\nmat2 m = inverse(mat2(1));").contains("'inverse'"));
}

#[test]
fn matrix_functions_take_any_argument_and_can_be_replaced() {
    for own in ["", "mat4 transpose(mat4 m) { return m; }", "struct inverse { mat4 m; };"] {
        let main = "void main() { inverse(m + m); gl_Position = transpose(m)[0] * determinant(mat2(m)); }";
        accepted(&[&link(&[(Vertex, &format!("#version 150\nuniform mat4 m; {own} {main}"))])], Key::default());
    }
}

#[test]
fn a_comparison_of_constants_can_be_compared_again() {
    let expressions = [
        "(vec2(1) == vec2(1)) == true",
        "false == (mat4x2(1) != mat4x2(1))",
        "(ivec3(1) == ivec3(2)) != (vec2(1) == vec2(1))",
        "!((int[](1, 2) == int[](1, 2)) != true)",
        "same == true && bvec2(same, same) == bvec2(true)",
    ];
    assert_constant("150", "const bool same = vec3(1) == vec3(1);", &expressions);
}

#[test]
fn a_member_of_a_redeclared_block_is_not_redeclared_outside_it() {
    let block = "#version 150\nout gl_PerVertex { out vec4 gl_Position; float gl_ClipDistance[]; };";
    assert!(refusal(Vertex, format!("{block} out float gl_ClipDistance[4];")).contains("outside gl_PerVertex"));
    link(&[(Vertex, &format!("{block} void f(out float x) {{ gl_Position = vec4(0); }} void main() {{}}"))]);
}

#[test]
fn only_the_context_s_versions_and_extensions_exist() {
    let compiler = Compiler::new(
        Options { desktop_version: 0, es_version: 100, extensions: Vec::new(), ..Options::everything() },
        None,
    );
    let compiles = |source: &str| compiler.compile(Vertex, format!("{source}\nvoid main() {{}}").as_bytes()).compiled();
    assert!(compiles("#ifdef GL_OES_standard_derivatives\n#error\n#endif"));
    assert!(!compiles("#extension GL_OES_standard_derivatives : require"));
    assert!(!compiles("#version 300 es") && !compiles("#version 110"));
}

#[test]
fn hostile_text_is_refused_and_nothing_crashes() {
    let doubling = |step: &dyn Fn(u32) -> String| (1..40).map(step).collect::<String>();
    let bomb = doubling(&|level| format!("#define M{level} M{0} M{0}\n", level - 1));
    assert!(refusal(Vertex, format!("#define M0\n{bomb}M39")).contains("expands to more than"));
    assert!(
        refusal(Vertex, format!("void main() {{ float x; x = x{}; }}", "+x".repeat(30_000))).contains("too deeply")
    );
    assert!(refusal(Vertex, format!("#if {}\n#endif", "(".repeat(10_000))).contains("too deeply"));
    assert!(refusal(Vertex, b"\xff\x00\xfe").contains("unexpected character"));
    refusal(Vertex, "void main() { mat3x4 m; }");
    refusal(Vertex, "#version 450\nvoid main() { f16vec2 v; }");
    refusal(Vertex, "#version 150\nvoid name() {} out name { vec4 a; };");
    refusal(Compute, "#version 110\nvoid main() {}");

    let calls = doubling(&|level| format!("void f{level}() {{ f{0}(); f{0}(); }}\n", level - 1));
    let source = format!("void f0() {{ gl_Position = vec4(0); }} {calls} void main() {{ f39(); }}");
    let log = compiler().check_on(&device::capable_device(), &[(&link(&[(Vertex, &source)])).into()]).unwrap_err();
    assert!(log.contains("calls expand to more than"), "{log}");
}

#[test]
fn what_the_server_would_refuse_is_named_at_link() {
    let check = |stage, source: &str| {
        let options = LinkOptions { separable: true, ..LinkOptions::default() };
        let program = link_with(&[(stage, &format!("#version 430\n{source}"))], &options).unwrap();
        compiler().check_on(&device::capable_device(), &[(&program).into()])
    };
    let calls: String = (1..500).map(|level| format!("void f{level}() {{ f{}(); }}\n", level - 1)).collect();
    let branches = "if (a) gl_Position.x += 1.0;\n".repeat(8000);
    for (source, cause) in [
        (format!("void f0() {{}} {calls} void main() {{ f499(); }}"), "nest more than 480 deep"),
        (format!("uniform bool a; void main() {{ {branches} }}"), "more than 15360 blocks"),
        ("vec4 a[70000]; void main() { gl_Position = a[gl_VertexID]; }".into(), "more than 262144 words"),
    ] {
        let log = check(Vertex, &source).unwrap_err();
        assert!(log.contains("Vertex shader") && log.contains(cause), "{log}");
    }
    // A stage that can run only beside other programs' is checked alone.
    check(TessControl, "layout(vertices = 3) out; void main() { gl_TessLevelOuter[0] = 1.0; }").unwrap();
    check(Fragment, "in vec4 color; out vec4 result; void main() { result = color; }").unwrap();
}

#[test]
fn a_binary_comes_back_whole_or_not_at_all() {
    let program = link(&[(Vertex, "#version 120\nuniform vec4 u = vec4(1.0); void main() { gl_Position = u; }")]);
    let mut binary = program.to_binary();
    let loaded = Program::from_binary(&binary).unwrap();
    assert_eq!(loaded.reflection.constants, [1f32.to_ne_bytes(); 4].concat());
    assert_eq!(accepted(&[&loaded], Key::default()).modules, accepted(&[&program], Key::default()).modules);
    binary[10] ^= 1;
    assert!(Program::from_binary(&binary).is_none());
}

#[test]
fn the_cache_is_keyed_by_source_and_context() {
    let folder = tempfile::tempdir().unwrap();
    let compiles = |es_version| {
        let cache = Cache::new(folder.path().into(), Cache::DEFAULT_CAPACITY);
        Compiler::new(Options { es_version, ..Options::everything() }, Some(cache))
            .compile(Vertex, ES_VERTEX.as_bytes())
            .compiled()
    };
    assert_eq!([300, 100, 300, 100].map(compiles), [true, false, true, false]);
    let entries =
        std::fs::read_dir(folder.path()).unwrap().flat_map(|part| std::fs::read_dir(part.unwrap().path()).unwrap());
    assert_eq!(entries.count(), 2);
}

#[test]
fn subroutines_get_indices_and_locations_of_their_own() {
    let fragment = "#version 430\nsubroutine vec4 Shade(float); out vec4 color;
        subroutine(Shade) vec4 dark(float level) { return vec4(0); }
        layout(index = 0) subroutine(Shade) vec4 light(float level) { return vec4(level); }
        layout(location = 2) subroutine uniform Shade shades[2];
        void main() { color = shades[shades.length() - 1](0.5); }";
    let program = link(&[(Fragment, fragment)]);
    let subroutines = &program.reflection.subroutines[Fragment as usize];
    let SubroutineUniform { variable, compatible } = &subroutines.uniforms[0];
    assert_eq!(subroutines.functions, ["light", "dark"]);
    assert_eq!((&*variable.name, variable.location, &compatible[..]), ("shades[0]", Some(2), &[1, 0][..]));
    assert!(program.reflection.uniforms.is_empty());
    accepted(&[&program], Key::default());
}

#[test]
fn the_wider_doubles_of_an_attribute_take_a_second_location() {
    let program =
        link(&[(Vertex, "#version 410\nlayout(location = 3) in dvec3 a; void main() { gl_Position = vec4(a, 1); }")]);
    let places = program.reflection.attributes.iter().map(|attribute| (attribute.location, attribute.upper_half_of));
    assert_eq!(places.collect::<Vec<_>>(), [(3, None), (15, Some(3))]);
    accepted(&[&program], Key::default());
}

#[test]
fn no_point_size_takes_a_geometry_shader_past_its_outputs() {
    let writes_size = |vertices: u32, points| {
        let geometry = format!(
            "#version 150\nlayout(points) in; layout(points, max_vertices = {vertices}) out; flat out int number;
            void main() {{ number = gl_PrimitiveIDIn; gl_Position = vec4(0); EmitVertex(); }}"
        );
        let fragment = "#version 150\nflat in int number; out vec4 color; void main() { color = vec4(number); }";
        let program = link(&[(Vertex, "#version 150\nvoid main() {}"), (Geometry, &geometry), (Fragment, fragment)]);
        let key = Key { points, ..Key::default() }.trimmed([Part::from(&program)].into_iter());
        let variant = compose(&[(&program).into()], &key).unwrap();
        device::accept(&variant).map_err(|error| error.to_string())?;
        Ok::<_, String>(variant.states.iter().any(|state| &*state.name == "gl_FixedPointSize"))
    };
    assert_eq!(writes_size(1024 / 6, Points::UnitSize), Ok(true));
    assert_eq!([Points::UnitSize, Points::SizedByShader].map(|it| writes_size(1024 / 5, it)), [Ok(false), Ok(false)]);
    let refusal = writes_size(1024 / 5, Points::FixedSize).unwrap_err();
    assert!(refusal.contains("204 vertices of 6 components"), "{refusal}");
}
