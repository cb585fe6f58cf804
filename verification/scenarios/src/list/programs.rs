//! Shaders, programs, uniforms and reflection.

use crate::kit::*;
use std::ffi::CString;

crate::scenarios! {
    Es3: uniforms_of_every_type_reach_the_shader, a_refused_uniform_changes_nothing,
        uniforms_follow_their_program_across_variants, samplers_in_structures_choose_their_units,
        uniform_blocks_are_filled_by_their_reflection, reflection_names_arrays_and_structures,
        programs_outlive_deletion_and_failed_links, a_program_binary_draws_again, the_depth_range_is_visible_to_shaders;
    Core: geometry_shaders_see_blocks_and_clip_distances, rectangle_and_line_textures_are_sampled,
        fragment_coordinates_follow_their_layout, a_pipeline_mixes_separate_programs,
        a_dispatch_writes_storage_and_counters, subroutines_are_chosen_by_index;
    Compatibility "GL_VERSION_3_3": shader_text_is_read_as_programs_write_it;
    Compatibility: old_shadow_functions_follow_the_depth_mode;
}

/// A program, in use, that draws green where `condition` holds and red elsewhere.
unsafe fn checker(declarations: &str, condition: &str) -> u32 {
    fragment_program(&format!(
        "{declarations} out vec4 result; void main() {{ result = {condition} ? vec4(0, 1, 0, 1) : vec4(1, 0, 0, 1); }}"
    ))
}

#[track_caller]
unsafe fn expect_draw(color: Color) {
    clear(BLUE);
    draw_everywhere();
    expect_everywhere(color);
}

unsafe fn parameter(program: u32, name: u32) -> i32 {
    let mut value = -1;
    gl::GetProgramiv(program, name, &mut value);
    value
}

unsafe fn uniforms_of_every_type_reach_the_shader() {
    let program = checker(
        "uniform float f[3]; uniform vec3 v; uniform ivec2 i; uniform uvec4 u; uniform bvec3 b; uniform mat3x2 m[2];
        uniform mat4 n; struct S { int a; vec2 b[2]; }; uniform S s[2];",
        "f[0] == 0.0 && f[2] == 2.5 && v == vec3(1, 2, 3) && i == ivec2(-4, 5) && u.w == 4000000000u
        && b == bvec3(true, false, true) && m[1] == mat3x2(7, 10, 8, 11, 9, 12) && n[3][1] == 13.0
        && s[1].a == 9 && s[1].b[1] == vec2(3, 4) && s[0].b[1] == vec2(0)",
    );
    let counting: [f32; 16] = std::array::from_fn(|index| index as f32);
    // Values beyond the end of an array are ignored.
    gl::Uniform1fv(uniform(program, "f[1]"), 3, [1.5, 2.5, 3.5].as_ptr());
    gl::Uniform3f(uniform(program, "v"), 1.0, 2.0, 3.0);
    gl::Uniform2i(uniform(program, "i"), -4, 5);
    gl::Uniform4ui(uniform(program, "u"), 0, 0, 0, 4_000_000_000);
    gl::Uniform3f(uniform(program, "b"), 0.5, -0.0, -2.0);
    gl::UniformMatrix3x2fv(uniform(program, "m"), 2, gl::TRUE, counting[1..].as_ptr());
    gl::UniformMatrix4fv(uniform(program, "n"), 1, gl::FALSE, counting.as_ptr());
    gl::Uniform1i(uniform(program, "s[1].a"), 9);
    gl::Uniform2fv(uniform(program, "s[1].b"), 2, counting[1..].as_ptr());
    expect_draw(GREEN);

    let (mut matrix, mut truths) = ([0.0; 6], [9; 3]);
    gl::GetUniformfv(program, uniform(program, "m[1]"), matrix.as_mut_ptr());
    gl::GetUniformiv(program, uniform(program, "b"), truths.as_mut_ptr());
    assert_eq!((matrix, truths), ([7.0, 10.0, 8.0, 11.0, 9.0, 12.0], [1, 0, 1]));
    gl::Uniform2i(uniform(program, "i"), -4, 6);
    expect_draw(RED);
}

unsafe fn a_refused_uniform_changes_nothing() {
    let program = checker("uniform vec2 v; uniform sampler2D s;", "v == vec2(1, 2) && textureSize(s, 0).x < 99");
    let (vector, sampler) = (uniform(program, "v"), uniform(program, "s"));
    gl::Uniform2f(vector, 1.0, 2.0);
    let mistakes: [&dyn Fn(); 5] = [
        &|| gl::Uniform2i(vector, 3, 4),
        &|| gl::Uniform3f(vector, 3.0, 4.0, 5.0),
        &|| gl::Uniform2fv(vector, 2, [3.0; 4].as_ptr()),
        &|| gl::Uniform1f(sampler, 0.0),
        &|| gl::Uniform2f(1000, 3.0, 4.0),
    ];
    for mistake in mistakes {
        mistake();
        expect_error(gl::INVALID_OPERATION);
    }
    gl::Uniform1i(sampler, integer(gl::MAX_COMBINED_TEXTURE_IMAGE_UNITS));
    expect_error(gl::INVALID_VALUE);
    gl::Uniform2f(-1, 3.0, 4.0);
    expect_error(gl::NO_ERROR);
    expect_draw(GREEN);
}

/// Points and triangles may be drawn by different programs of the device's, which must both see every change.
unsafe fn uniforms_follow_their_program_across_variants() {
    let vertex = "attribute vec4 position; void main() { gl_Position = position; gl_PointSize = 4.0; }";
    let program = program(vertex, "uniform mediump vec4 color, more; void main() { gl_FragColor = color + more; }");
    for (color, more) in [(RED, NOTHING), (RED, GREEN), (BLUE, GREEN)] {
        let sum = std::array::from_fn(|channel| color[channel] | more[channel]);
        set_color(program, color);
        gl::DrawArrays(gl::POINTS, 0, 1);
        gl::Uniform4fv(uniform(program, "more"), 1, floats(more).as_ptr());
        expect_draw(sum);
        clear(BLACK);
        gl::DrawArrays(gl::POINTS, 0, 1);
        expect_pixel(SIDE / 2, SIDE / 2, sum);
    }
}

unsafe fn samplers_in_structures_choose_their_units() {
    let program = fragment_program(
        "struct Layer { float weight; sampler2D image; }; uniform Layer layers[2]; out vec4 result;
        vec4 shade(Layer layer) { return layer.weight * texture(layer.image, coordinate); }
        void main() { result = shade(layers[0]) + shade(layers[1]); }",
    );
    for (unit, color) in [(1, RED), (2, GREEN), (3, BLUE)] {
        gl::ActiveTexture(gl::TEXTURE0 + unit);
        texture_2d(1, 1, &[color]);
    }
    gl::Uniform1f(uniform(program, "layers[1].weight"), 1.0);
    gl::Uniform1i(uniform(program, "layers[0].image"), 3);
    for (unit, color) in [(2, GREEN), (1, RED)] {
        gl::Uniform1i(uniform(program, "layers[1].image"), unit);
        expect_draw(color);
    }
}

unsafe fn uniform_blocks_are_filled_by_their_reflection() {
    let program = checker(
        "layout(std140) uniform Block { bool flag; vec3 colors[2]; layout(row_major) mat2 turn; } blocks[2];",
        "blocks[1].flag && blocks[1].colors[1].z == 5.0 && blocks[1].turn[0][1] == 6.0 && !blocks[0].flag",
    );
    let property = |name: &str, property| {
        let (name, mut index, mut value) = (CString::new(name).unwrap(), 0, -1);
        gl::GetUniformIndices(program, 1, &name.as_ptr(), &mut index);
        gl::GetActiveUniformsiv(program, 1, &index, property, &mut value);
        value as usize
    };
    let offset = |name| property(name, gl::UNIFORM_OFFSET);
    let (block, mut size) = (gl::GetUniformBlockIndex(program, c"Block[1]".as_ptr()), 0);
    gl::GetActiveUniformBlockiv(program, block, gl::UNIFORM_BLOCK_DATA_SIZE, &mut size);
    assert_eq!((size, parameter(program, gl::ACTIVE_UNIFORM_BLOCKS)), (80, 2));

    let mut words = [0f32; 20];
    gl::BindBufferBase(gl::UNIFORM_BUFFER, 0, buffer(gl::UNIFORM_BUFFER, &words));
    words[offset("Block.flag") / 4] = f32::from_bits(1);
    words[(offset("Block.colors") + property("Block.colors", gl::UNIFORM_ARRAY_STRIDE)) / 4 + 2] = 5.0;
    words[(offset("Block.turn") + property("Block.turn", gl::UNIFORM_MATRIX_STRIDE)) / 4] = 6.0;
    gl::BindBufferBase(gl::UNIFORM_BUFFER, 5, buffer(gl::UNIFORM_BUFFER, &words));
    expect_draw(RED);
    gl::UniformBlockBinding(program, block, 5);
    expect_draw(GREEN);
}

unsafe fn reflection_names_arrays_and_structures() {
    let program = checker(
        "struct S { ivec2 a[3]; }; uniform S s[1]; uniform mat2x4 m; uniform float unused;",
        "s[0].a[int(m[0][0])].x == 0",
    );
    let describe = |index| {
        let (mut name, mut length, mut size, mut ty) = ([0u8; 64], 0, 0, 0);
        gl::GetActiveUniform(program, index, 64, &mut length, &mut size, &mut ty, name.as_mut_ptr().cast());
        (String::from_utf8_lossy(&name[..length as usize]).into_owned(), size, ty)
    };
    let mut uniforms: Vec<_> = (0..parameter(program, gl::ACTIVE_UNIFORMS) as u32).map(describe).collect();
    uniforms.sort();
    assert_eq!(uniforms, [("m".into(), 1, gl::FLOAT_MAT2x4), ("s[0].a[0]".into(), 3, gl::INT_VEC2)]);
    assert_eq!(parameter(program, gl::ACTIVE_UNIFORM_MAX_LENGTH), 10);
    for name in [c"unused", c"s[0].a[3]", c"s[0].a[01]", c"s[0]"] {
        assert_eq!(gl::GetUniformLocation(program, name.as_ptr()), -1, "{name:?}");
    }
    assert_eq!(uniform(program, "s[0].a"), uniform(program, "s[0].a[0]"));
    assert_eq!(gl::GetAttribLocation(program, c"position".as_ptr()), 0);
    assert_eq!(gl::GetFragDataLocation(program, c"result".as_ptr()), 0);
}

unsafe fn programs_outlive_deletion_and_failed_links() {
    let program = flat_program();
    set_color(program, GREEN);
    let mut shaders = [0; 2];
    gl::GetAttachedShaders(program, 2, std::ptr::null_mut(), shaders.as_mut_ptr());
    gl::DetachShader(program, shaders[0]);
    assert_eq!(shaders.map(|shader| gl::IsShader(shader)), [0, 1]);
    gl::LinkProgram(program);
    assert!(parameter(program, gl::LINK_STATUS) == 0 && !info_log(gl::GetProgramInfoLog, program).is_empty());
    expect_draw(GREEN);

    gl::DeleteProgram(program);
    assert_eq!(parameter(program, gl::DELETE_STATUS), 1);
    expect_draw(GREEN);
    gl::UseProgram(0);
    assert_eq!((gl::IsProgram(program), gl::IsShader(shaders[1])), (0, 0));
}

unsafe fn a_program_binary_draws_again() {
    let (original, copy) = (flat_program(), gl::CreateProgram());
    if integer(gl::NUM_PROGRAM_BINARY_FORMATS) == 0 {
        assert_eq!(parameter(original, gl::PROGRAM_BINARY_LENGTH), 0);
        return;
    }
    let (length, mut format) = (parameter(original, gl::PROGRAM_BINARY_LENGTH), 0);
    let mut binary = vec![0u8; length as usize];
    gl::GetProgramBinary(original, length, std::ptr::null_mut(), &mut format, binary.as_mut_ptr().cast());
    gl::ProgramBinary(copy, format, binary.as_ptr().cast(), length);
    gl::UseProgram(copy);
    set_color(copy, GREEN);
    expect_draw(GREEN);

    binary[length as usize / 2] ^= 0xff;
    gl::ProgramBinary(original, format, binary.as_ptr().cast(), length);
    assert_eq!(parameter(original, gl::LINK_STATUS), 0);
}

unsafe fn the_depth_range_is_visible_to_shaders() {
    fragment_program(
        "out vec4 result; void main() { result = vec4(gl_DepthRange.near, gl_DepthRange.far, gl_DepthRange.diff, 1); }",
    );
    expect_draw([0, 255, 255, 255]);
    gl::DepthRangef(0.2, 0.8);
    expect_draw([51, 204, 153, 255]);
}

unsafe fn geometry_shaders_see_blocks_and_clip_distances() {
    let vertex = "#version 150\nin vec4 position; out Data { vec4 color; } data;
        void main() { gl_Position = position; gl_ClipDistance[0] = position.x; data.color = vec4(0, 1, 0, 1); }";
    let geometry = "#version 150\nlayout(triangles) in; layout(triangle_strip, max_vertices = 3) out;
        in Data { vec4 color; } data[]; out vec4 color;
        void main() { for (int i = 0; i < 3; i++) {
            gl_Position = gl_in[i].gl_Position; color = data[i].color;
            gl_ClipDistance[0] = -1.0; gl_ClipDistance[1] = gl_in[i].gl_ClipDistance[0]; EmitVertex(); } }";
    let fragment = "#version 150\nin vec4 color; out vec4 result; void main() { result = color; }";
    link(unlinked_program(&[
        (gl::VERTEX_SHADER, vertex),
        (gl::GEOMETRY_SHADER, geometry),
        (gl::FRAGMENT_SHADER, fragment),
    ]));
    gl::Enable(gl::CLIP_DISTANCE1);
    clear(BLUE);
    draw_everywhere();
    expect_pattern([0, 0, SIDE, SIDE], |x, _| if x < SIDE / 2 { BLUE } else { GREEN });
}

unsafe fn rectangle_and_line_textures_are_sampled() {
    let program = checker(
        "uniform sampler2DRect rectangle; uniform sampler1DArray lines;",
        "texture(rectangle, vec2(1.5, 0.5)).g == 1.0 && textureProj(rectangle, vec3(1, 3, 2)).b == 1.0
        && texelFetchOffset(rectangle, ivec2(0), ivec2(1, 1)) == vec4(1) && textureSize(rectangle) == ivec2(2)
        && texture(lines, vec2(0.25, 1)).b == 1.0 && texelFetch(lines, ivec2(1, 0), 0).g == 1.0
        && textureSize(lines, 0) == ivec2(2)",
    );
    gl::Uniform1i(uniform(program, "lines"), 1);
    for (unit, target) in [(0, gl::TEXTURE_RECTANGLE), (1, gl::TEXTURE_1D_ARRAY)] {
        gl::ActiveTexture(gl::TEXTURE0 + unit);
        gl::BindTexture(target, generate(gl::GenTextures));
        gl::TexImage2D(
            target,
            0,
            gl::RGBA8 as i32,
            2,
            2,
            0,
            gl::RGBA,
            gl::UNSIGNED_BYTE,
            [RED, GREEN, BLUE, WHITE].as_ptr().cast(),
        );
        gl::TexParameteri(target, gl::TEXTURE_MIN_FILTER, gl::NEAREST as i32);
        gl::TexParameteri(target, gl::TEXTURE_MAG_FILTER, gl::NEAREST as i32);
    }
    expect_draw(GREEN);
}

unsafe fn fragment_coordinates_follow_their_layout() {
    fragment_program(
        "layout(origin_upper_left, pixel_center_integer) in vec4 gl_FragCoord; out vec4 result;
        void main() { result = vec4(gl_FragCoord.xy / 255.0 * 4.0, 0, 1); }",
    );
    draw_everywhere();
    expect_pattern([0, 0, SIDE, SIDE], |x, y| [4 * x as u8, 4 * (SIDE - 1 - y) as u8, 0, 255]);
}

unsafe fn a_pipeline_mixes_separate_programs() {
    let separate = |stage, source: &str| {
        let source = format!("#version 330\n#extension GL_ARB_separate_shader_objects : require\n{source}\0");
        gl::CreateShaderProgramv(stage, 1, &source.as_ptr().cast())
    };
    let vertex = separate(
        gl::VERTEX_SHADER,
        "layout(location = 0) in vec4 position; uniform float red; layout(location = 2) out float given;
        out gl_PerVertex { vec4 gl_Position; }; void main() { gl_Position = position; given = red; }",
    );
    let pipeline = generate(gl::GenProgramPipelines);
    gl::BindProgramPipeline(pipeline);
    gl::UseProgramStages(pipeline, gl::VERTEX_SHADER_BIT, vertex);
    gl::ProgramUniform1f(vertex, uniform(vertex, "red"), 1.0);
    for (swizzle, color) in [("rgba", [255, 51, 0, 255]), ("bgra", [0, 51, 255, 255])] {
        let source = format!(
            "layout(location = 2) in float taken; uniform float green; out vec4 result;
            void main() {{ result = vec4(taken, green, 0, 1).{swizzle}; }}"
        );
        let fragment = separate(gl::FRAGMENT_SHADER, &source);
        gl::UseProgramStages(pipeline, gl::FRAGMENT_SHADER_BIT, fragment);
        gl::ActiveShaderProgram(pipeline, fragment);
        gl::Uniform1f(uniform(fragment, "green"), 0.2);
        expect_draw(color);
    }
}

unsafe fn a_dispatch_writes_storage_and_counters() {
    let source = "#version 330
        #extension GL_ARB_compute_shader : require
        #extension GL_ARB_shader_atomic_counters : require
        #extension GL_ARB_shader_storage_buffer_object : require
        layout(local_size_x = 2) in; layout(std430) buffer Squares { uint squares[]; };
        layout(binding = 1, offset = 4) uniform atomic_uint runs;
        void main() { uint i = gl_GlobalInvocationID.x; squares[i] = i * i; atomicCounterIncrement(runs); }";
    link(unlinked_program(&[(gl::COMPUTE_SHADER, source)]));
    gl::BindBufferBase(gl::SHADER_STORAGE_BUFFER, 0, buffer(gl::SHADER_STORAGE_BUFFER, &[7u32; 4]));
    // Devices bind storage more coarsely than this.
    gl::BindBufferRange(gl::ATOMIC_COUNTER_BUFFER, 1, buffer(gl::ATOMIC_COUNTER_BUFFER, &[10u32; 4]), 4, 8);
    gl::DispatchCompute(2, 1, 1);
    gl::MemoryBarrier(gl::BUFFER_UPDATE_BARRIER_BIT);
    for (target, expected) in [(gl::SHADER_STORAGE_BUFFER, [0, 1, 4, 9]), (gl::ATOMIC_COUNTER_BUFFER, [10, 10, 14, 10])]
    {
        let mut words = [0u32; 4];
        gl::GetBufferSubData(target, 0, 16, words.as_mut_ptr().cast());
        assert_eq!(words, expected);
    }
}

unsafe fn subroutines_are_chosen_by_index() {
    let vertex = "#version 150\nin vec4 position; void main() { gl_Position = position; }";
    let fragment = "#version 150\n#extension GL_ARB_shader_subroutine : require
        subroutine vec4 Paint(float level); subroutine uniform Paint paint; out vec4 result;
        subroutine(Paint) vec4 red(float level) { return vec4(level, 0, 0, 1); }
        subroutine(Paint) vec4 green(float level) { return vec4(0, level, 0, 1); }
        void main() { result = paint(1.0); }";
    let program = program(vertex, fragment);
    for (name, color) in [(c"green", GREEN), (c"red", RED)] {
        gl::UniformSubroutinesuiv(
            gl::FRAGMENT_SHADER,
            1,
            &gl::GetSubroutineIndex(program, gl::FRAGMENT_SHADER, name.as_ptr()),
        );
        expect_draw(color);
    }
}

unsafe fn shader_text_is_read_as_programs_write_it() {
    let spellings: [&[&str]; 4] = [
        &["#version 120\nvoid main() { gl_FragColor = vec4(0, 0.5 * 2, 0, 1); }"],
        &["void main() { gl_FragColor = vec4(0.0, 1.0f, 0.0, 1.0); }"],
        &[
            "// Grüße ✓\r\n/* 色 */\r\n  #  version 120\r\n#define ONE \\\r\n 1.\r\nvoid main() {\r\ngl_FragColor = vec4(0, ONE, 0, ONE); }\r\n",
        ],
        &["#vers", "ion 130\nvoid ma", "in() { gl_FragColor = vec4(0, 1, 0, 1); }"],
    ];
    for strings in spellings {
        let (program, shader) = (gl::CreateProgram(), gl::CreateShader(gl::FRAGMENT_SHADER));
        // What lies beyond a string's length is not read.
        let padded: Vec<_> = strings.iter().map(|string| format!("{string}#error")).collect();
        let pointers: Vec<_> = padded.iter().map(|string| string.as_ptr().cast()).collect();
        let lengths: Vec<_> = strings.iter().map(|string| string.len() as i32).collect();
        gl::ShaderSource(shader, strings.len() as i32, pointers.as_ptr(), lengths.as_ptr());
        gl::CompileShader(shader);
        gl::AttachShader(program, shader);
        link(program);
        expect_draw(GREEN);
    }
}

unsafe fn old_shadow_functions_follow_the_depth_mode() {
    let fragment = "uniform sampler2DShadow depths; void main() { gl_FragColor = 0.4 * shadow2D(depths, vec3(0.25)); }";
    link(unlinked_program(&[(gl::FRAGMENT_SHADER, fragment)]));
    texture_2d(1, 1, &[]);
    gl::TexImage2D(
        gl::TEXTURE_2D,
        0,
        gl::DEPTH_COMPONENT as i32,
        1,
        1,
        0,
        gl::DEPTH_COMPONENT,
        gl::FLOAT,
        [0.5f32].as_ptr().cast(),
    );
    gl::TexParameteri(gl::TEXTURE_2D, gl::TEXTURE_COMPARE_MODE, gl::COMPARE_REF_TO_TEXTURE as i32);
    let cases = [
        (gl::ALPHA, gl::LEQUAL, [0, 0, 0, 102]),
        (gl::LUMINANCE, gl::GREATER, [0, 0, 0, 102]),
        (gl::INTENSITY, gl::GREATER, NOTHING),
    ];
    for (mode, comparison, color) in cases {
        gl::TexParameteri(gl::TEXTURE_2D, gl::DEPTH_TEXTURE_MODE, mode as i32);
        gl::TexParameteri(gl::TEXTURE_2D, gl::TEXTURE_COMPARE_FUNC, comparison as i32);
        expect_draw(color);
    }
}
