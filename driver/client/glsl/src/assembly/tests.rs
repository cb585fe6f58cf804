use super::*;
use crate::Compiler;

fn options() -> Options {
    let mut options = Options::everything();
    options.extensions.push("GL_ARB_fragment_program_shadow");
    options
}

fn stage_of(text: &str) -> Stage {
    if text.contains("ARBvp") { Stage::Vertex } else { Stage::Fragment }
}

#[track_caller]
fn accepted(text: &str) -> Assembled {
    let assembled = assemble(stage_of(text), text.as_bytes(), &options()).expect("the program is valid");
    let shader = Compiler::new(options(), None).compile(stage_of(text), assembled.source.as_bytes());
    assert!(shader.compiled(), "{}\n{}", assembled.source, shader.log());
    assembled
}

/// `^` marks where the error is.
#[track_caller]
fn refused(marked: &str, cause: &str) {
    let error =
        assemble(stage_of(marked), marked.replace('^', "").as_bytes(), &options()).expect_err("it is not valid");
    assert_eq!(Some(error.position), marked.find('^'), "{}", error.message);
    assert!(error.message.contains(cause), "{}", error.message);
}

#[test]
fn an_error_is_at_its_token() {
    refused("^ !!ARBvp1.0 END", "must begin");
    refused("!!ARBvp1.0 TEMP a; MOV a, a;^", "ends");
    refused("!!ARBvp1.0 TEMP a, ^a; END", "declared already");
    refused("!!ARBvp1.0 TEMP a; MOV a.^yx, a; END", "in order");
    refused("!!ARBvp1.0 TEMP a; MOV a, a.^rgba; END", "components");
    refused("!!ARBvp1.0 TEMP a; MOV a, program.env[^256]; END", "below 256");
    refused("!!ARBvp1.0 ATTRIB a = vertex.normal; ATTRIB b = vertex^.attrib[2]; END", "both bound");
    refused("!!ARBfp1.0 OPTION ARB_fog_exp; OPTION ^ARB_fog_linear; END", "agrees");
    refused("!!ARBfp1.0 TEMP a; TEX a, a, texture, 2D; TEX a, a, texture[0], ^CUBE; END", "two targets");
    refused("!!ARBfp1.0 TEMP a; SWZ a, a, r, 1, ^x, 0; END", "same alphabet");
    let error = Error { position: 6, message: "why".into() };
    assert_eq!(error.describe(b"ab\r\ncdef"), "line 2, column 3: error: why");
}

#[test]
fn limits_are_kept() {
    let program = |statement: &str, count| format!("!!ARBvp1.0 TEMP a; {}", statement.repeat(count));
    refused(&(program("MOV a, a;", 8192) + "^MOV a, a; END"), "8192 instructions");
    refused("!!ARBvp1.0 PARAM a[] = { program.local[0..1023], ^1 }; END", "1024 elements");
    refused("!!ARBvp1.0 PARAM a[] = { program.local[0..1023] }; PARAM b = 1; END^", "1025 parameters");
    let arrays: String = (0..64).map(|index| format!("PARAM a{index}[] = {{ program.local[0..1023] }};")).collect();
    refused(&format!("!!ARBvp1.0 {arrays} PARAM last[^] = {{ 1 }}; END"), "65536 elements");
}

#[test]
fn only_what_is_read_takes_a_place() {
    let assembled = accepted(
        "!!ARBvp1.0 # a comment\rPARAM plain[] = { program.env[0..9] }; PARAM table[] = { 1e99, program.local[3] };
        ADDRESS at; ARL at.x, plain[7].y; MAD result.position, table[at.x - 1], table[1], -.5; END \u{0} ignored",
    );
    let greatest = Parameter::Constant([f32::MAX.to_bits(); 4]);
    assert_eq!(assembled.parameters, [greatest, Parameter::Local(3), Parameter::Environment(7)]);
    assert_eq!((assembled.usage.parameters, assembled.usage.instructions), (13, 2));
}

#[test]
fn a_swizzle_of_constants_reads_no_parameter() {
    assert_eq!(accepted("!!ARBvp1.0 SWZ result.color, program.env[1], 0, 1, 0, 1; END").parameters, []);
}

#[test]
fn dependent_lookups_are_indirections() {
    let Assembled { usage, varyings, .. } = accepted(
        "!!ARBfp1.0 OPTION ARB_fragment_program_shadow; OPTION ARB_draw_buffers;
        OPTION ARB_fragment_coord_origin_upper_left; TEMP a, b;
        TXP a, fragment.texcoord[2], texture[1], SHADOWRECT; TXB_SAT b, fragment.position, texture[2], CUBE;
        TEX a, b, texture[3], 1D; CMP result.color[1], a, b, -b; END",
    );
    assert_eq!((usage.indirections, usage.texture_instructions, usage.arithmetic_instructions), (2, 3, 1));
    assert_eq!(varyings, Varyings { coordinate_sets: 1 << 2, ..Varyings::default() });
}
