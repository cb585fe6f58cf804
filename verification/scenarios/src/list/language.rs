//! What shaders compute, where the compiler has a choice to make or a device needs its help.

use crate::kit::*;

crate::scenarios! {
    Es3: expressions_run_in_order_and_only_as_far_as_needed, control_flow_reaches_the_right_statements,
        a_highp_variable_keeps_its_precision_beside_mediump_ones, scalar_arrays_fill_the_advertised_uniforms;
    Core: uniform_arrays_count_as_far_as_they_are_used, globals_are_initialised_in_order_across_shaders;
    Core "GL_ARB_shader_subroutine": subroutines_come_from_any_shader_of_the_stage;
    Compatibility: a_loop_indexes_shadow_samplers;
}

const VERTEX: &str = "#version 150\nin vec4 position; void main() { gl_Position = position; }";

/// A program, in use, that runs `statements` and draws green if `condition` then holds.
unsafe fn checker(declarations: &str, statements: &str, condition: &str) -> u32 {
    fragment_program(&format!(
        "{declarations} uniform int zero; out vec4 result;
        void main() {{ {statements} result = {condition} ? vec4(0, 1, 0, 1) : vec4(1, 0, 0, 1); }}"
    ))
}

#[track_caller]
unsafe fn expect_draw(color: Color) {
    clear(BLUE);
    draw_everywhere();
    expect_everywhere(color);
}

unsafe fn expressions_run_in_order_and_only_as_far_as_needed() {
    checker(
        "int calls = 0; bool note(bool value) { calls++; return value; }
        void swap(inout vec2 pair, out int old) { pair = pair.yx; old = calls; }",
        "bool no = zero != 0; bool both = no && note(true), either = !no || note(true), third = no || note(true);
        int at = zero, list[3] = int[](0, 0, 0); list[at++] += 5; list[++at] = no ? calls++ : 7;
        vec4 v = vec4(1, 2, 3, 4); swap(v.wx, list[1]); v.zy[zero] = 9.0;
        mat3 grown = mat3(mat2(v)); const vec2 table[2] = vec2[](vec2(1, 2), vec2(3, 4));",
        "!both && either && third && calls == 1 && list == int[](5, 1, 7) && v == vec4(4, 2, 9, 1)
        && grown[1] == vec3(9, 1, 0) && grown[2].z == 1.0 && table[zero + 1].y == 4.0",
    );
    expect_draw(GREEN);
}

unsafe fn control_flow_reaches_the_right_statements() {
    checker(
        "int first_above(int limit) { for (int i = 0; ; i++) if (i * i > limit) return i; }",
        "int sum = 0;
        for (int i = zero; i < 6; i++) {
            switch (i) { case 0: continue; default: sum += 100; case 1: int step; step = 1; sum += step; break; case 4: sum += 10; }
            if (i == 4) break;
        }
        int turns = 0; do { turns++; if (turns < 3) continue; turns *= 2; } while (turns < 5);
        switch (2) { case 1: sum = 0; case 2: turns++; default: turns++; }",
        "sum == 213 && turns == 8 && first_above(zero + 10) == 4",
    );
    expect_draw(GREEN);
}

unsafe fn a_highp_variable_keeps_its_precision_beside_mediump_ones() {
    let program = checker(
        "uniform mediump float two; uniform highp float large;",
        "mediump float four = two * two; highp float wide = four; wide = wide * 65536.0 + 1.0;",
        "four == 4.0 && wide == 262145.0 && large * two == 200002.0",
    );
    gl::Uniform1f(uniform(program, "two"), 2.0);
    gl::Uniform1f(uniform(program, "large"), 100_001.0);
    expect_draw(GREEN);
}

unsafe fn scalar_arrays_fill_the_advertised_uniforms() {
    let count = integer(gl::MAX_FRAGMENT_UNIFORM_COMPONENTS).min(4096) - 16;
    let program = checker(
        &format!("uniform float many[{count}]; uniform vec3 few[3]; uniform bool flags[3];"),
        "",
        &format!(
            "many[zero + {0}] == {0}.0 && many[zero + 5] == -1.0 && many[6] == 6.0 && few[zero + 1] == vec3(3, 4, 5)
            && few[2].y == 7.0 && flags[zero + 2] && !flags[0]",
            count - 1
        ),
    );
    let counting: Vec<_> = (0..count).map(|number| number as f32).collect();
    gl::Uniform1fv(uniform(program, "many"), count, counting.as_ptr());
    gl::Uniform1f(uniform(program, "many[5]"), -1.0);
    gl::Uniform3fv(uniform(program, "few"), 3, counting.as_ptr());
    gl::Uniform1fv(uniform(program, "flags"), 3, counting.as_ptr());
    expect_draw(GREEN);
    let mut last = [0.0; 3];
    gl::GetUniformfv(program, uniform(program, "few[2]"), last.as_mut_ptr());
    assert_eq!(last, [6.0, 7.0, 8.0]);
}

unsafe fn uniform_arrays_count_as_far_as_they_are_used() {
    let program = checker(
        "uniform vec4 colors[60000]; uniform sampler2D maps[500]; const bool DETAILED = false;",
        "float level = colors[2].y + textureLod(maps[0], vec2(0), 0.0).r; if (DETAILED) level += colors[3].x;",
        "level == 1.0",
    );
    gl::Uniform4f(uniform(program, "colors[2]"), 0.0, 1.0, 0.0, 0.0);
    expect_draw(GREEN);
}

unsafe fn fragment_shaders(first: &str, second: &str) -> u32 {
    let [first, second] = [first, second].map(|source| format!("#version 150\n{source}"));
    link(unlinked_program(&[
        (gl::VERTEX_SHADER, VERTEX),
        (gl::FRAGMENT_SHADER, &first),
        (gl::FRAGMENT_SHADER, &second),
    ]))
}

unsafe fn globals_are_initialised_in_order_across_shaders() {
    let program = fragment_shaders(
        "struct Light { float level; }; uniform float weights[]; float doubled = 2.0 * weights[1];
        Light lit = Light(doubled + 1.0); Light light() { return lit; }",
        "struct Light { float level; }; uniform float weights[3]; Light light(); out vec4 result;
        void main() { result = vec4(weights[2], light().level / 4.0, 0, 1); }",
    );
    gl::Uniform1f(uniform(program, "weights[1]"), 1.5);
    expect_draw(GREEN);
}

unsafe fn subroutines_come_from_any_shader_of_the_stage() {
    let head = "#extension GL_ARB_shader_subroutine : require\nsubroutine vec4 Paint(float level);";
    let program = fragment_shaders(
        &format!("{head} subroutine(Paint) vec4 green(float level) {{ return vec4(0, level, 0, 1); }}"),
        &format!(
            "{head} subroutine(Paint) vec4 red(float level) {{ return vec4(level, 0, 0, 1); }}
            subroutine uniform Paint paint; out vec4 result; void main() {{ result = paint(1); }}"
        ),
    );
    for (name, color) in [(c"red", RED), (c"green", GREEN)] {
        let index = gl::GetSubroutineIndex(program, gl::FRAGMENT_SHADER, name.as_ptr());
        gl::UniformSubroutinesuiv(gl::FRAGMENT_SHADER, 1, &index);
        expect_draw(color);
    }
}

unsafe fn a_loop_indexes_shadow_samplers() {
    let fragment = "uniform sampler2DShadow cascades[2]; uniform int count;
        void main() {
            gl_FragColor = vec4(0);
            for (int i = 0; i < count; i++) gl_FragColor += 0.4 * shadow2D(cascades[i], vec3(0.5));
        }";
    let program = link(unlinked_program(&[(gl::FRAGMENT_SHADER, fragment)]));
    for (unit, depth) in [0.25f32, 0.75].into_iter().enumerate() {
        gl::ActiveTexture(gl::TEXTURE0 + unit as u32);
        texture_2d(1, 1, &[]);
        let format = gl::DEPTH_COMPONENT;
        gl::TexImage2D(gl::TEXTURE_2D, 0, format as i32, 1, 1, 0, format, gl::FLOAT, (&raw const depth).cast());
        gl::TexParameteri(gl::TEXTURE_2D, gl::TEXTURE_COMPARE_MODE, gl::COMPARE_REF_TO_TEXTURE as i32);
    }
    gl::Uniform1iv(uniform(program, "cascades"), 2, [0, 1].as_ptr());
    gl::Uniform1i(uniform(program, "count"), 2);
    // Each lookup gives luminance, with an alpha of one.
    expect_draw([102, 102, 102, 204]);
}
