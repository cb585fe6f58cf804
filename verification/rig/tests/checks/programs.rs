//! SPIR-V intake.

use crate::{assert_fault, assert_refused, rig, rig_without};
use mgpipe_backend::Scalar;
use mgpipe_core::{calls::*, capabilities::Features, events::Refusal::Declined, resource::Target, state::*};
use mgpipe_rig::compile;
use std::iter;

const VERTEX: (Stage, &str) = (Stage::Vertex, "#version 430\nvoid main() { gl_Position = vec4(0); }");
const FRAGMENT: (Stage, &str) = (Stage::Fragment, "#version 430\nout vec4 color; void main() { color = vec4(1); }");

/// A compute module that is only these instructions, each an opcode and its operands.
fn raw(instructions: impl Iterator<Item = (u32, Vec<u32>)>) -> (CreateProgram, Vec<u8>) {
    let words = instructions
        .flat_map(|(opcode, operands)| iter::once((operands.len() as u32 + 1) << 16 | opcode).chain(operands));
    let bytes: Vec<_> =
        [0x0723_0203, 0x10000, 0, 1000, 0].into_iter().chain(words).flat_map(u32::to_le_bytes).collect();
    (CreateProgram { stage_bytes: [0, 0, 0, 0, 0, bytes.len() as u32], ..Default::default() }, bytes)
}

#[test]
fn what_would_explode_is_refused_before_any_compiler_sees_it() {
    const CAPABILITY: u32 = 17;
    const TYPE_FLOAT: u32 = 22;
    const TYPE_STRUCT: u32 = 30;
    const FUNCTION: u32 = 54;
    const FUNCTION_CALL: u32 = 57;
    let function = |id, callee| {
        [(FUNCTION, vec![0, id]), (FUNCTION_CALL, vec![0, 0, callee]), (FUNCTION_CALL, vec![0, 0, callee])]
    };
    let structs = |count, members| {
        iter::once((TYPE_FLOAT, vec![1, 32]))
            .chain((2..count).map(move |id| (TYPE_STRUCT, [vec![id], vec![id - 1; members]].concat())))
    };
    let modules = [
        (raw((1..60).flat_map(|id| function(id, id + 1))), "calls expand to more than"),
        (raw(function(1, 1).into_iter()), "recursive"),
        (raw(structs(20, 8)), "parts"),
        (raw(structs(200, 1)), "nests"),
        (raw(iter::once((CAPABILITY, vec![6]))), "Kernel is outside the pipe's dialect"),
        (raw(iter::once((CAPABILITY, vec![1]))), "invalid SPIR-V"),
    ];
    let mut rig = rig();
    for (module, words) in modules {
        rig.bind_new_program(&module);
        assert_refused(&mut rig, Declined, words);
    }
}

#[test]
fn a_program_is_held_to_the_devices_features_and_limits() {
    let fragment = |body| compile(&[VERTEX, (Stage::Fragment, &format!("#version 430\nout vec4 color; {body}"))], &[]);
    let compute = |body| compile(&[(Stage::Compute, &format!("#version 430\n{body}"))], &[]);
    let programs = [
        (fragment("uniform double d; void main() { color = vec4(d); }"), "lacks DOUBLES"),
        (
            fragment("uniform sampler2D s[17]; void main() { color = texture(s[16], vec2(0)); }"),
            "17 textures are past the device's 16",
        ),
        (fragment("uniform B { vec4 v[1025]; }; void main() { color = v[1024]; }"), "a block of 16400 bytes"),
        (compute("layout(local_size_x = 16, local_size_y = 16) in; void main() {}"), "a work group of [16, 16, 1]"),
        (
            compute("layout(local_size_x = 1) in; shared float s[4097]; void main() { s[4096] = 1.0; }"),
            "16388 bytes of shared",
        ),
    ];
    let mut rig = rig_without(Features::DOUBLES);
    for (program, words) in programs {
        rig.bind_new_program(&program);
        assert_refused(&mut rig, Declined, words);
    }
}

#[test]
fn reflection_finds_each_slot_and_location() {
    let vertex = "#version 430\nlayout(location = 1) in mat2 turn; layout(location = 4) in ivec2 cell; out vec3 kept;
        uniform B { vec3 first; layout(row_major) mat2x3 last[2]; };
        void main() { kept = first + last[1] * turn * vec2(cell); gl_Position = vec4(kept, 1); }";
    let fragment = "#version 430\nuniform sampler2DArrayShadow shadows[2]; layout(location = 1) out uint id;
        void main() { id = uint(texture(shadows[1], vec4(0))); }";
    let (call, modules) = compile(&[(Stage::Vertex, vertex), (Stage::Fragment, fragment)], &["kept"]);
    let interface = mgpipe_spirv::accept(&call, &modules, rig().capabilities()).unwrap().program.interface;
    assert_eq!(interface.vertex_inputs, [None, Some(Scalar::Float), Some(Scalar::Float), None, Some(Scalar::Sint)]);
    assert_eq!(interface.fragment_outputs, [None, Some(Scalar::Uint)]);
    assert_eq!(interface.feedback_strides, [12, 0, 0, 0]);
    assert_eq!(interface.uniform_buffers[0].unwrap().bytes, 16 + 48 + 2 * 16 + 8);
    let second = interface.textures[1].unwrap();
    assert_eq!((second.element, second.target, second.is_shadow), (1, Some(Target::PlaneArray), true));
}

#[test]
fn a_geometry_shader_takes_only_its_own_primitive() {
    let geometry = "#version 430\nlayout(lines) in; layout(points, max_vertices = 1) out;
        void main() { gl_Position = gl_in[1].gl_Position; EmitVertex(); }";
    let mut rig = rig();
    rig.bind_new_program(&compile(&[VERTEX, (Stage::Geometry, geometry), FRAGMENT], &[]));
    rig.bind_new_layout(&[]);
    rig.bind_new_render_state(RenderState::default());
    rig.set_framebuffer(&SetFramebuffer { size: [1, 1], samples: 1, ..Default::default() }, &[]).unwrap();
    let assembly = Assembly { topology: Topology::LineStrip, ..Default::default() };
    rig.draw(&Draw { assembly, instances: 1, first_instance: 0 }, &[DrawRange { count: 2, ..Default::default() }])
        .unwrap();
    assert_eq!(rig.take_count("null.draws"), 1);
    rig.draw_triangle();
    assert_refused(&mut rig, Declined, "cannot take Triangles");
    rig.dispatch(&Dispatch::default()).unwrap();
    assert_refused(&mut rig, Declined, "not a compute program");
}

#[test]
fn modules_and_constants_match_their_sizes() {
    let (mut rig, (call, modules)) = (rig(), compile(&[VERTEX, FRAGMENT], &[]));
    let call = CreateProgram { program: rig.mint(), constant_bytes: 256, ..call };
    assert_fault(rig.create_program(&call, modules[4..].into()), "are not modules of");
    rig.create_program(&call, modules.as_slice().into()).unwrap();
    rig.write_constants(&WriteConstants { program: call.program, first_word: 63 }, &[1]).unwrap();
    assert_fault(
        rig.write_constants(&WriteConstants { program: call.program, first_word: 63 }, &[1, 2]),
        "leave the 64",
    );
}

#[test]
fn a_prepared_program_is_refused_only_when_it_is_used() {
    let (mut rig, (CreateProgram { stage_bytes, .. }, modules)) = (rig(), compile(&[VERTEX, FRAGMENT], &[]));
    let [good, bad, unused] = [&modules, &vec![0; modules.len()], &vec![1; modules.len()]].map(|modules| {
        let program = rig.mint();
        rig.prepare_program(&PrepareProgram { program, stage_bytes, constant_bytes: 16 }, modules.as_slice().into())
            .unwrap();
        program
    });
    rig.write_constants(&WriteConstants { program: good, first_word: 3 }, &[1]).unwrap();
    rig.bind_program(&BindProgram { program: good }).unwrap();
    rig.destroy_program(&DestroyProgram { program: unused }).unwrap();
    assert_eq!(rig.finish(), []);
    rig.bind_program(&BindProgram { program: bad }).unwrap();
    assert_refused(&mut rig, Declined, "not little-endian SPIR-V");
    rig.draw_triangle();
    assert_refused(&mut rig, Declined, "no program is bound");
    rig.destroy_program(&DestroyProgram { program: bad }).unwrap();
}
