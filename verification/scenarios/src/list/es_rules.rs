//! Where OpenGL ES refuses what desktop GL allows, and what its queries must answer.

use crate::image_kit::*;
use crate::kit::*;
use std::{ffi::CString, ptr::null};

crate::scenarios! {
    Es3: a_full_stencil_mask_is_a_large_float, compressed_images_refuse_other_formats,
        a_level_is_drawn_to_once_its_mipmaps_are_complete, unsized_floats_are_not_drawn_to, points_have_a_least_size,
        blocks_agree_across_stages, separate_buffers_capture_matrices, a_medium_precision_promises_only_sixteen_bits;
    Es3 "GL_ES_VERSION_3_1": bindings_need_an_array_and_a_generated_buffer, a_pointer_outlasts_its_binding,
        indirect_draws_read_only_buffers, an_attached_level_must_be_in_its_storage, an_empty_image_unit_has_integers,
        a_program_is_separable_once_linked, a_pipeline_without_a_vertex_stage_draws_nothing,
        a_pipeline_matches_structures_exactly, unused_blocks_count_towards_the_limit, storage_blocks_pad_small_matrices;
    Es3 "GL_ES_VERSION_3_2": inputs_and_outputs_have_their_listed_names, a_buffer_texture_starts_with_no_size,
        tessellation_needs_both_stages, each_control_point_passes_on_an_array;
}

const HEAD: &str = "#version 310 es\nprecision highp float;\n";
const VERTEX: &str = "layout(location = 0) in vec4 position; void main() { gl_Position = position; }";
const GREEN_FRAGMENT: &str = "out vec4 result; void main() { result = vec4(0, 1, 0, 1); }";

unsafe fn program_value(program: u32, name: u32) -> i32 {
    let mut value = -1;
    gl::GetProgramiv(program, name, &mut value);
    value
}

unsafe fn separable(stage: u32, source: &str) -> u32 {
    let head = if source.starts_with("#version") { "" } else { HEAD };
    gl::CreateShaderProgramv(stage, 1, &CString::new(format!("{head}{source}")).unwrap().as_ptr())
}

/// Binds a pipeline of a vertex and a fragment program, and gives whether it is valid.
unsafe fn use_pipeline(vertex: u32, fragment: u32) -> bool {
    let (pipeline, mut is_valid) = (generate(gl::GenProgramPipelines), 0);
    gl::UseProgramStages(pipeline, gl::VERTEX_SHADER_BIT, vertex);
    gl::UseProgramStages(pipeline, gl::FRAGMENT_SHADER_BIT, fragment);
    gl::BindProgramPipeline(pipeline);
    gl::ValidateProgramPipeline(pipeline);
    gl::GetProgramPipelineiv(pipeline, gl::VALIDATE_STATUS, &mut is_valid);
    is_valid != 0
}

unsafe fn a_full_stencil_mask_is_a_large_float() {
    for name in [gl::STENCIL_VALUE_MASK, gl::STENCIL_BACK_VALUE_MASK, gl::STENCIL_WRITEMASK] {
        let mut mask = 0.0;
        gl::GetFloatv(name, &mut mask);
        assert!(mask >= 255.0 && integer(name) & 255 == 255, "{name:#x} is {mask}");
    }
}

unsafe fn compressed_images_refuse_other_formats() {
    const ETC2: u32 = gl::COMPRESSED_RGB8_ETC2;
    let bytes = [0_u8; 8];
    let block = bytes.as_ptr().cast();
    bare_texture(gl::TEXTURE_2D);
    image_2d(gl::TEXTURE_2D, 0, [ETC2, gl::RGB, gl::UNSIGNED_BYTE], [4, 4], &[0_u8; 48]);
    expect_error(gl::INVALID_VALUE);
    gl::CompressedTexImage2D(gl::TEXTURE_2D, 0, ETC2, 4, 4, 0, 8, block);
    gl::CompressedTexSubImage2D(gl::TEXTURE_2D, 0, 0, 0, 4, 4, gl::RGB, 8, block);
    expect_error(gl::INVALID_OPERATION);
    bare_texture(gl::TEXTURE_3D);
    gl::TexStorage3D(gl::TEXTURE_3D, 1, gl::RGBA8, 1, 1, 1);
    gl::CompressedTexSubImage3D(gl::TEXTURE_3D, 0, 0, 0, 0, 4, 4, 1, ETC2, 8, block);
    expect_error(gl::INVALID_OPERATION);
}

unsafe fn a_level_is_drawn_to_once_its_mipmaps_are_complete() {
    let texture = bare_texture(gl::TEXTURE_2D);
    flat_image(gl::TEXTURE_2D, 0, 4, RED);
    flat_image(gl::TEXTURE_2D, 1, 2, RED);
    bare_framebuffer();
    gl::FramebufferTexture2D(gl::FRAMEBUFFER, gl::COLOR_ATTACHMENT0, gl::TEXTURE_2D, texture, 1);
    expect_status(gl::FRAMEBUFFER_INCOMPLETE_ATTACHMENT);
    gl::TexParameteri(gl::TEXTURE_2D, gl::TEXTURE_MAX_LEVEL, 1);
    clear(GREEN);
    expect_pixel(1, 1, GREEN);
}

unsafe fn unsized_floats_are_not_drawn_to() {
    let texture = bare_texture(gl::TEXTURE_2D);
    image_2d(gl::TEXTURE_2D, 0, [gl::RGBA, gl::RGBA, gl::FLOAT], [1, 1], &[0_f32; 4]);
    bare_framebuffer();
    gl::FramebufferTexture2D(gl::FRAMEBUFFER, gl::COLOR_ATTACHMENT0, gl::TEXTURE_2D, texture, 0);
    assert_ne!(gl::CheckFramebufferStatus(gl::FRAMEBUFFER), gl::FRAMEBUFFER_COMPLETE);
}

unsafe fn points_have_a_least_size() {
    let mut range = [0.0; 2];
    gl::GetFloatv(gl::ALIASED_POINT_SIZE_RANGE, range.as_mut_ptr());
    assert!(0.0 < range[0] && range[0] <= 1.0, "sizes are {range:?}");
}

unsafe fn blocks_agree_across_stages() {
    let head = "#version 300 es\nprecision highp float;\n";
    let vertex = format!("{head}uniform First {{ vec4 value; }}; void main() {{ gl_Position = value; }}");
    for (block, links) in [("uniform First", 1), ("layout(row_major) uniform First", 0), ("uniform Second", 0)] {
        let fragment = format!("{head}{block} {{ vec4 value; }}; out vec4 result; void main() {{ result = value; }}");
        let program = unlinked_program(&[(gl::VERTEX_SHADER, &vertex), (gl::FRAGMENT_SHADER, &fragment)]);
        gl::LinkProgram(program);
        assert_eq!(program_value(program, gl::LINK_STATUS), links, "{block}");
    }
}

unsafe fn separate_buffers_capture_matrices() {
    let vertex = "#version 300 es\nout mat3 wide; out float narrow; void main() { wide = mat3(2); narrow = 5.0; }";
    let program =
        unlinked_program(&[(gl::VERTEX_SHADER, vertex), (gl::FRAGMENT_SHADER, "#version 300 es\nvoid main() {}")]);
    gl::TransformFeedbackVaryings(program, 2, [c"narrow".as_ptr(), c"wide".as_ptr()].as_ptr(), gl::SEPARATE_ATTRIBS);
    link(program);
    for index in 0..2 {
        gl::BindBufferBase(gl::TRANSFORM_FEEDBACK_BUFFER, index, buffer(gl::ARRAY_BUFFER, &[-1_f32; 9]));
    }
    gl::BeginTransformFeedback(gl::POINTS);
    gl::DrawArrays(gl::POINTS, 0, 1);
    gl::EndTransformFeedback();
    let captured = *gl::MapBufferRange(gl::ARRAY_BUFFER, 0, 36, gl::MAP_READ_BIT).cast::<[f32; 9]>();
    assert_eq!(captured, [2.0, 0.0, 0.0, 0.0, 2.0, 0.0, 0.0, 0.0, 2.0]);
}

unsafe fn bindings_need_an_array_and_a_generated_buffer() {
    gl::VertexAttribFormat(0, 4, gl::FLOAT, gl::FALSE, 0);
    expect_error(gl::INVALID_OPERATION);
    gl::BindVertexArray(generate(gl::GenVertexArrays));
    gl::BindVertexBuffer(0, 4321, 0, 16);
    expect_error(gl::INVALID_OPERATION);
    gl::BindVertexBuffer(0, generate(gl::GenBuffers), 0, 16);
}

unsafe fn a_pointer_outlasts_its_binding() {
    gl::BindVertexArray(generate(gl::GenVertexArrays));
    let (name, mut pointer) = (buffer(gl::ARRAY_BUFFER, &[0_f32; 16]), std::ptr::null_mut());
    gl::VertexAttribPointer(0, 4, gl::FLOAT, gl::FALSE, 0, offset(8));
    gl::BindVertexBuffer(0, name, 32, 16);
    gl::GetVertexAttribPointerv(0, gl::VERTEX_ATTRIB_ARRAY_POINTER, &mut pointer);
    assert_eq!(pointer.addr(), 8);
}

unsafe fn indirect_draws_read_only_buffers() {
    flat_program();
    buffer(gl::DRAW_INDIRECT_BUFFER, &[3_u32, 1, 0, 0]);
    gl::DrawArraysIndirect(gl::TRIANGLES, null());
    expect_error(gl::INVALID_OPERATION);
    gl::BindVertexArray(generate(gl::GenVertexArrays));
    gl::EnableVertexAttribArray(0);
    gl::DrawArraysIndirect(gl::TRIANGLES, null());
    expect_error(gl::INVALID_OPERATION);
    gl::DisableVertexAttribArray(0);
    gl::DrawArraysIndirect(gl::TRIANGLES, null());
}

unsafe fn an_attached_level_must_be_in_its_storage() {
    let texture = bare_texture(gl::TEXTURE_2D);
    gl::TexStorage2D(gl::TEXTURE_2D, 1, gl::RGBA8, 4, 4);
    bare_framebuffer();
    gl::FramebufferTexture2D(gl::FRAMEBUFFER, gl::COLOR_ATTACHMENT0, gl::TEXTURE_2D, texture, 1);
    expect_error(gl::INVALID_VALUE);
}

unsafe fn an_empty_image_unit_has_integers() {
    let mut format = 0;
    gl::GetIntegeri_v(gl::IMAGE_BINDING_FORMAT, 0, &mut format);
    assert_eq!(format as u32, gl::R32UI);
}

unsafe fn a_program_is_separable_once_linked() {
    let program = unlinked_program(&[(gl::VERTEX_SHADER, &format!("{HEAD}{VERTEX}"))]);
    gl::ProgramParameteri(program, gl::PROGRAM_SEPARABLE, 1);
    assert_eq!(program_value(program, gl::PROGRAM_SEPARABLE), 0);
    assert_eq!(program_value(link(program), gl::PROGRAM_SEPARABLE), 1);
}

unsafe fn a_pipeline_without_a_vertex_stage_draws_nothing() {
    use_pipeline(0, separable(gl::FRAGMENT_SHADER, GREEN_FRAGMENT));
    clear(BLUE);
    draw_everywhere();
    expect_error(gl::NO_ERROR);
    expect_everywhere(BLUE);
}

unsafe fn a_pipeline_matches_structures_exactly() {
    let source = "struct Pair { float a; float b; }; out Pair pair; void main() { pair = Pair(0.0, 1.0); }";
    let vertex = separable(gl::VERTEX_SHADER, source);
    for (name, members, is_valid) in [("Pair", "a, b", true), ("Pair", "b, a", false), ("Couple", "a, b", false)] {
        let source = format!(
            "struct {name} {{ float {members}; }}; in {name} pair; out vec2 sum; void main() {{ sum = vec2(pair.a, pair.b); }}"
        );
        assert_eq!(use_pipeline(vertex, separable(gl::FRAGMENT_SHADER, &source)), is_valid, "{name} {{ {members} }}");
    }
}

unsafe fn unused_blocks_count_towards_the_limit() {
    let limit = integer(gl::MAX_FRAGMENT_UNIFORM_BLOCKS);
    for (count, links) in [(limit, 1), (limit + 1, 0)] {
        let source = format!("layout(std140) uniform Block {{ vec4 value; }} blocks[{count}]; {GREEN_FRAGMENT}");
        assert_eq!(program_value(separable(gl::FRAGMENT_SHADER, &source), gl::LINK_STATUS), links, "{count} blocks");
    }
}

unsafe fn storage_blocks_pad_small_matrices() {
    let source = "layout(local_size_x = 1) in; layout(std140, binding = 0) buffer Block { mat2 matrix; };
        void main() { matrix[0] = matrix[1]; }";
    gl::UseProgram(separable(gl::COMPUTE_SHADER, source));
    let name = buffer(gl::SHADER_STORAGE_BUFFER, &[0_f32, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0]);
    gl::BindBufferBase(gl::SHADER_STORAGE_BUFFER, 0, name);
    gl::DispatchCompute(1, 1, 1);
    gl::MemoryBarrier(gl::BUFFER_UPDATE_BARRIER_BIT);
    assert_eq!(*gl::MapBufferRange(gl::SHADER_STORAGE_BUFFER, 0, 8, gl::MAP_READ_BIT).cast::<[f32; 2]>(), [4.0, 5.0]);
}

unsafe fn inputs_and_outputs_have_their_listed_names() {
    let source = "#version 320 es\nlayout(points) in; layout(points, max_vertices = 1) out;
        in vec4 shift[]; out Block { float part; } blocks[2];
        void main() { gl_Position = gl_in[0].gl_Position + shift[0]; blocks[1].part = 1.0; EmitVertex(); }";
    let program = separable(gl::GEOMETRY_SHADER, source);
    for (interface, name) in [
        (gl::PROGRAM_INPUT, c"gl_PerVertex.gl_Position"),
        (gl::PROGRAM_INPUT, c"shift[0]"),
        (gl::PROGRAM_OUTPUT, c"gl_Position"),
        (gl::PROGRAM_OUTPUT, c"Block.part"),
    ] {
        assert_ne!(gl::GetProgramResourceIndex(program, interface, name.as_ptr()), gl::INVALID_INDEX, "{name:?}");
    }
}

unsafe fn a_buffer_texture_starts_with_no_size() {
    gl::BindTexture(gl::TEXTURE_BUFFER, generate(gl::GenTextures));
    let mut height = -1;
    gl::GetTexLevelParameteriv(gl::TEXTURE_BUFFER, 0, gl::TEXTURE_HEIGHT, &mut height);
    assert_eq!(height, 0);
}

unsafe fn each_control_point_passes_on_an_array() {
    let control = "layout(vertices = 3) out; out Point { float shares[2]; } points[];
        void main() {
            gl_out[gl_InvocationID].gl_Position = gl_in[gl_InvocationID].gl_Position;
            points[gl_InvocationID].shares = float[](0.0, float(gl_InvocationID));
            gl_TessLevelOuter[0] = gl_TessLevelOuter[1] = gl_TessLevelOuter[2] = gl_TessLevelInner[0] = 1.0;
        }";
    let evaluation = "layout(triangles) in; in Point { float shares[2]; } points[]; out vec2 color;
        void main() {
            gl_Position = mat3x4(gl_in[0].gl_Position, gl_in[1].gl_Position, gl_in[2].gl_Position) * gl_TessCoord;
            color = vec2(points[2].shares[0], points[1].shares[1]);
        }";
    link(unlinked_stages([
        (
            gl::VERTEX_SHADER,
            "void main() { gl_Position = vec4(gl_VertexID == 1 ? 3 : -1, gl_VertexID == 2 ? 3 : -1, 0, 1); }",
        ),
        (gl::TESS_CONTROL_SHADER, control),
        (gl::TESS_EVALUATION_SHADER, evaluation),
        (gl::FRAGMENT_SHADER, "in vec2 color; out vec4 result; void main() { result = vec4(color, 0, 1); }"),
    ]));
    gl::DrawArrays(gl::PATCHES, 0, 3);
    expect_everywhere(GREEN);
}

unsafe fn unlinked_stages<const N: usize>(stages: [(u32, &str); N]) -> u32 {
    let sources = stages.map(|(stage, body)| (stage, format!("#version 320 es\nprecision highp float;\n{body}")));
    unlinked_program(&sources.each_ref().map(|(stage, source)| (*stage, &**source)))
}

unsafe fn tessellation_needs_both_stages() {
    let stages = [
        (gl::VERTEX_SHADER, VERTEX),
        (gl::TESS_EVALUATION_SHADER, "layout(triangles) in; void main() { gl_Position = gl_in[0].gl_Position; }"),
        (gl::FRAGMENT_SHADER, GREEN_FRAGMENT),
    ];
    let program = unlinked_stages(stages);
    gl::ProgramParameteri(program, gl::PROGRAM_SEPARABLE, 1);
    link(program);
    gl::DrawArrays(gl::PATCHES, 0, 3);
    expect_error(gl::INVALID_OPERATION);
}

unsafe fn a_medium_precision_promises_only_sixteen_bits() {
    let format = |kind| {
        let (mut range, mut bits) = ([0; 2], 0);
        gl::GetShaderPrecisionFormat(gl::FRAGMENT_SHADER, kind, range.as_mut_ptr(), &mut bits);
        (range, bits)
    };
    assert_eq!([gl::MEDIUM_FLOAT, gl::MEDIUM_INT].map(format), [([15, 15], 10), ([15, 14], 0)]);
    assert_eq!([gl::HIGH_FLOAT, gl::HIGH_INT].map(format), [([127, 127], 23), ([31, 30], 0)]);
}
