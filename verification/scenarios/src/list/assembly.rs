//! The assembly programs of `ARB_vertex_program` and `ARB_fragment_program`.

use super::buffers::expect_halves;
use crate::kit::*;

crate::scenarios! {
    Compatibility "GL_ARB_fragment_program": parameters_change_between_draws, bound_state_is_followed,
        a_failed_load_says_where_and_keeps_the_old_program, each_stage_mixes_with_fixed_function_and_shaders,
        lists_and_attribute_stacks_keep_programs, killed_fragments_and_the_fog_option;
}

const VERTEX: u32 = gl::VERTEX_PROGRAM_ARB;
const FRAGMENT: u32 = gl::FRAGMENT_PROGRAM_ARB;

unsafe fn set_text(target: u32, text: &str) {
    gl::ProgramStringARB(target, gl::PROGRAM_FORMAT_ASCII_ARB, text.len() as i32, text.as_ptr().cast());
}

/// A new program, bound and enabled.
#[track_caller]
pub unsafe fn load(target: u32, statements: &str) -> u32 {
    let name = generate(gl::GenProgramsARB);
    gl::BindProgramARB(target, name);
    set_text(target, &format!("!!ARB{}p1.0\n{statements}\nEND", if target == VERTEX { 'v' } else { 'f' }));
    assert_eq!(integer(gl::PROGRAM_ERROR_POSITION_ARB), -1, "{}", string(gl::PROGRAM_ERROR_STRING_ARB));
    gl::Enable(target);
    name
}

/// Draws the left half of the viewport, makes a change, and draws the right.
unsafe fn halves(change: impl FnOnce()) {
    gl::Rectf(-1.0, -1.0, 0.0, 1.0);
    change();
    gl::Rectf(0.0, -1.0, 1.0, 1.0);
}

unsafe fn parameters_change_between_draws() {
    let first = load(
        VERTEX,
        "OPTION ARB_position_invariant; ADDRESS at; PARAM colors[] = { { 1, 0, 0 }, program.env[4..5] };
        ARL at.x, program.local[7].x; MOV result.color, colors[at.x + 1];",
    );
    gl::ProgramEnvParameters4fvEXT(VERTEX, 4, 2, [GREEN, BLUE].map(floats).as_ptr().cast());
    halves(|| gl::ProgramLocalParameter4fARB(VERTEX, 7, 1.5, 0.0, 0.0, 0.0));
    expect_halves(GREEN, BLUE);
    halves(|| gl::ProgramLocalParameter4dARB(VERTEX, 7, -0.5, 0.0, 0.0, 0.0));
    expect_halves(BLUE, RED);
    load(VERTEX, "MOV result.position, vertex.position; ADD result.color, program.env[5], program.local[7];");
    halves(|| gl::BindProgramARB(VERTEX, first));
    expect_halves(BLUE, RED);
}

unsafe fn bound_state_is_followed() {
    load(VERTEX, "OPTION ARB_position_invariant; MOV result.color, state.matrix.program[2].inverse.row[1];");
    gl::MatrixMode(gl::MATRIX2_ARB);
    halves(|| gl::Translatef(0.0, -1.0, 0.0));
    expect_halves([0, 255, 0, 0], GREEN);
    load(FRAGMENT, "MOV result.color, state.material.back.emission;");
    halves(|| gl::Materialfv(gl::BACK, gl::EMISSION, floats(BLUE).as_ptr()));
    expect_halves(BLACK, BLUE);
}

unsafe fn a_failed_load_says_where_and_keeps_the_old_program() {
    gl::Enable(FRAGMENT);
    draw_everywhere();
    expect_error(gl::INVALID_OPERATION);
    load(FRAGMENT, "MOV result.color, { 0, 1 };");
    let text = "!!ARBfp1.0\r\nMOV result.color, missing;\r\nEND";
    set_text(FRAGMENT, text);
    expect_error(gl::INVALID_OPERATION);
    assert_eq!(Some(integer(gl::PROGRAM_ERROR_POSITION_ARB) as usize), text.find("missing"));
    assert!(!string(gl::PROGRAM_ERROR_STRING_ARB).is_empty());
    draw_everywhere();
    expect_everywhere(GREEN);
}

unsafe fn each_stage_mixes_with_fixed_function_and_shaders() {
    texture_2d(2, 1, &[GREEN, BLUE]);
    gl::TexCoord2f(0.75, 0.5);
    load(FRAGMENT, "TEX result.color, fragment.texcoord, texture, 2D;");
    halves(|| {
        load(VERTEX, "MOV result.position, vertex.position; MOV result.texcoord, 0.25; MOV result.color, { 1 };");
    });
    expect_halves(BLUE, GREEN);
    halves(|| gl::Disable(FRAGMENT));
    expect_halves(GREEN, RED);
    let shader = "void main() { gl_FragColor = gl_Color.gbra; }";
    halves(|| _ = link(unlinked_program(&[(gl::FRAGMENT_SHADER, shader)])));
    expect_halves(RED, BLUE);
}

unsafe fn lists_and_attribute_stacks_keep_programs() {
    let (list, name) = (gl::GenLists(1), generate(gl::GenProgramsARB));
    let mut text = String::from("!!ARBfp1.0 MOV result.color, program.local[1]; END");
    gl::NewList(list, gl::COMPILE);
    gl::BindProgramARB(FRAGMENT, name);
    set_text(FRAGMENT, &text);
    gl::ProgramLocalParameter4fvARB(FRAGMENT, 1, floats(GREEN).as_ptr());
    gl::Enable(FRAGMENT);
    gl::EndList();
    text.make_ascii_lowercase();
    assert_eq!(gl::IsProgramARB(name), gl::FALSE);
    gl::PushAttrib(gl::ENABLE_BIT);
    gl::CallList(list);
    halves(|| gl::PopAttrib());
    expect_halves(GREEN, WHITE);
}

unsafe fn killed_fragments_and_the_fog_option() {
    clear(BLUE);
    gl::Fogi(gl::FOG_COORD_SRC, gl::FOG_COORD as i32);
    gl::Fogfv(gl::FOG_COLOR, floats(GREEN).as_ptr());
    gl::FogCoordf(0.25);
    let middle = SIDE / 2;
    load(
        FRAGMENT,
        &format!(
            "OPTION ARB_fog_linear; TEMP x; SUB x, fragment.position.x, {middle}; KIL x; MOV result.color, {{ 2 }};"
        ),
    );
    draw_everywhere();
    expect_halves(BLUE, [191, 64, 0, 255]);
}
