//! Parts of OpenGL 4.6 that OpenGL ES and the Vulkan of phones do not have.

use crate::kit::*;

crate::scenarios! {
    Core "GL_VERSION_4_6": each_range_knows_its_draw_and_its_bases, a_cull_distance_drops_whole_primitives,
        triangles_go_to_their_viewports, captured_strips_keep_the_order_of_instances, statistics_follow_the_stages,
        resources_are_chosen_by_a_variable, blocks_may_state_their_offsets, every_block_and_image_can_be_used,
        every_varying_can_be_used, a_loop_submits_each_vertex_once;
}

const GREEN_FRAGMENTS: (u32, &str) = (gl::FRAGMENT_SHADER, "out vec4 color; void main() { color = vec4(0, 1, 0, 1); }");

/// Links and uses the stages, with an empty vertex array bound.
unsafe fn use_stages(sources: &[(u32, &str)]) {
    let sources: Vec<_> = sources.iter().map(|(stage, source)| (*stage, format!("#version 460\n{source}"))).collect();
    link(unlinked_program(&Vec::from_iter(sources.iter().map(|(stage, source)| (*stage, source.as_str())))));
    gl::BindVertexArray(generate(gl::GenVertexArrays));
}

unsafe fn captured<const N: usize>(mode: u32, draw: impl FnOnce()) -> [[i32; 3]; N] {
    let mut vertices = [[-1; 3]; N];
    gl::BindBufferBase(gl::TRANSFORM_FEEDBACK_BUFFER, 0, buffer(gl::TRANSFORM_FEEDBACK_BUFFER, &vertices));
    gl::BeginTransformFeedback(mode);
    draw();
    gl::EndTransformFeedback();
    gl::GetBufferSubData(
        gl::TRANSFORM_FEEDBACK_BUFFER,
        0,
        size_of_val(&vertices) as isize,
        vertices.as_mut_ptr().cast(),
    );
    vertices
}

unsafe fn each_range_knows_its_draw_and_its_bases() {
    let vertex = "layout(xfb_offset = 0) flat out ivec3 seen;
        void main() { seen = ivec3(gl_DrawID, gl_BaseVertex, gl_BaseInstance); gl_Position = vec4(0); }";
    use_stages(&[(gl::VERTEX_SHADER, vertex)]);
    buffer(gl::ELEMENT_ARRAY_BUFFER, &[0_u32]);
    buffer(gl::DRAW_INDIRECT_BUFFER, &[[1_u32, 1, 0, 7, 8], [1, 1, 0, 9, 10]]);
    let seen = captured(gl::POINTS, || {
        let (counts, starts, bases) = ([1, 0, 1], [offset(0); 3], [4, 5, 6]);
        gl::MultiDrawElementsBaseVertex(
            gl::POINTS,
            counts.as_ptr(),
            gl::UNSIGNED_INT,
            starts.as_ptr(),
            3,
            bases.as_ptr(),
        );
        gl::MultiDrawElementsIndirect(gl::POINTS, gl::UNSIGNED_INT, offset(0), 2, 0);
        gl::DrawArraysInstancedBaseInstance(gl::POINTS, 3, 1, 1, 11);
    });
    assert_eq!(seen, [[0, 4, 0], [2, 6, 0], [0, 7, 8], [1, 9, 10], [0, 0, 11]]);
}

unsafe fn a_cull_distance_drops_whole_primitives() {
    // Each instance covers one half. On the left, each distance has one vertex that is not negative.
    let vertex = "out float gl_CullDistance[2];
        void main() {
            gl_Position = vec4(gl_VertexID == 2 ? 8 * gl_InstanceID - 4 : 0, gl_VertexID == 1 ? 3 : -1, 0, 1);
            gl_CullDistance[0] = gl_VertexID == 0 ? 0.0 : -1.0;
            gl_CullDistance[1] = gl_VertexID == 2 && gl_InstanceID == 0 ? 1.0 : -1.0;
        }";
    use_stages(&[(gl::VERTEX_SHADER, vertex), GREEN_FRAGMENTS]);
    clear(BLUE);
    gl::DrawArraysInstanced(gl::TRIANGLES, 0, 3, 2);
    expect_pattern([0, 0, SIDE, SIDE], |x, _| if x < SIDE / 2 { GREEN } else { BLUE });
}

unsafe fn triangles_go_to_their_viewports() {
    let geometry = "layout(points, invocations = 2) in; layout(triangle_strip, max_vertices = 3) out;
        void main() {
            for (int corner = 0; corner < 3; corner++) {
                gl_Position = vec4(corner == 1 ? 3 : -1, corner == 2 ? 3 : -1, 0, 1);
                gl_ViewportIndex = 14 + gl_InvocationID;
                EmitVertex();
            }
        }";
    let fragment = "out vec4 color; void main() { color = vec4(15 - gl_ViewportIndex, gl_ViewportIndex - 14, 0, 1); }";
    use_stages(&[
        (gl::VERTEX_SHADER, "void main() {}"),
        (gl::GEOMETRY_SHADER, geometry),
        (gl::FRAGMENT_SHADER, fragment),
    ]);
    clear(BLUE);
    gl::ViewportIndexedf(14, 0.0, 0.0, 8.0, SIDE as f32);
    gl::ScissorIndexed(15, 16, 0, SIDE, SIDE);
    gl::Enablei(gl::SCISSOR_TEST, 15);
    gl::DrawArrays(gl::POINTS, 0, 1);
    expect_pattern([0, 0, SIDE, SIDE], |x, _| [RED, BLUE, GREEN][(x / 8).min(2) as usize]);
}

unsafe fn captured_strips_keep_the_order_of_instances() {
    let geometry = "layout(points) in; layout(line_strip, max_vertices = 4) out;
        in int instance[]; layout(xfb_offset = 0) flat out ivec3 seen;
        void main() {
            for (int place = 0; place < 3 - gl_PrimitiveIDIn; place++) {
                seen = ivec3(instance[0], gl_PrimitiveIDIn, place); gl_Position = vec4(0); EmitVertex();
            }
            EndPrimitive();
            EmitVertex();
        }";
    let vertex = "out int instance; void main() { instance = gl_InstanceID; }";
    use_stages(&[(gl::VERTEX_SHADER, vertex), (gl::GEOMETRY_SHADER, geometry)]);
    let seen: [_; 12] = captured(gl::LINES, || gl::DrawArraysInstanced(gl::POINTS, 0, 2, 2));
    let of_instance = |it| [[it, 0, 0], [it, 0, 1], [it, 0, 1], [it, 0, 2], [it, 1, 0], [it, 1, 1]];
    assert_eq!(seen, [0, 1].map(of_instance).as_flattened());
}

unsafe fn statistics_follow_the_stages() {
    let geometry = "layout(lines) in; layout(points, max_vertices = 3) out;
        void main() { for (int point = 0; point < 3; point++) { gl_Position = vec4(0, 0, 0, 1); EmitVertex(); } }";
    use_stages(&[(gl::VERTEX_SHADER, "void main() {}"), (gl::GEOMETRY_SHADER, geometry), GREEN_FRAGMENTS]);
    let targets = [
        gl::VERTICES_SUBMITTED,
        gl::PRIMITIVES_SUBMITTED,
        gl::GEOMETRY_SHADER_INVOCATIONS,
        gl::GEOMETRY_SHADER_PRIMITIVES_EMITTED,
        gl::COMPUTE_SHADER_INVOCATIONS,
    ];
    let results = measured(targets, || {
        gl::DrawArraysInstanced(gl::LINE_STRIP, 0, 5, 2);
        use_stages(&[(gl::COMPUTE_SHADER, "layout(local_size_x = 2, local_size_y = 3) in; void main() {}")]);
        gl::DispatchCompute(1, 5, 1);
    });
    assert_eq!(results, [10, 8, 8, 24, 30]);
}

unsafe fn a_loop_submits_each_vertex_once() {
    use_stages(&[(gl::VERTEX_SHADER, "void main() { gl_Position = vec4(0, 0, 0, 1); }"), GREEN_FRAGMENTS]);
    let targets = [gl::VERTICES_SUBMITTED, gl::PRIMITIVES_SUBMITTED];
    assert_eq!(measured(targets, || gl::DrawArraysInstanced(gl::LINE_LOOP, 0, 7, 2)), [14, 14]);
}

/// Binds a new buffer to an indexed target.
unsafe fn bind_words(target: u32, index: i32, words: &[u32]) {
    gl::BindBufferBase(target, index as u32, buffer(target, words));
}

/// Binds a new image of one texel.
unsafe fn bind_image(unit: i32, format: u32, texel: [u32; 2]) {
    let texture = generate(gl::GenTextures);
    gl::BindTexture(gl::TEXTURE_2D, texture);
    gl::TexStorage2D(gl::TEXTURE_2D, 1, format, 1, 1);
    gl::TexSubImage2D(gl::TEXTURE_2D, 0, 0, 0, 1, 1, gl::RG_INTEGER, gl::UNSIGNED_INT, texel.as_ptr().cast());
    gl::BindImageTexture(unit as u32, texture, 0, gl::FALSE, 0, gl::READ_WRITE, format);
}

/// Runs one invocation, and gives the start of the storage buffer that was bound last.
unsafe fn computed<const N: usize>(source: &str) -> [u32; N] {
    use_stages(&[(gl::COMPUTE_SHADER, &format!("layout(local_size_x = 1) in; uniform int one = 1; {source}"))]);
    gl::DispatchCompute(1, 1, 1);
    gl::MemoryBarrier(gl::BUFFER_UPDATE_BARRIER_BIT);
    let mut words = [0; N];
    gl::GetBufferSubData(gl::SHADER_STORAGE_BUFFER, 0, size_of_val(&words) as isize, words.as_mut_ptr().cast());
    words
}

unsafe fn resources_are_chosen_by_a_variable() {
    (0..2).for_each(|unit| bind_image(unit, gl::RG16UI, [10 + unit as u32, 20]));
    bind_words(gl::SHADER_STORAGE_BUFFER, 0, &[5, 0]);
    bind_words(gl::SHADER_STORAGE_BUFFER, 1, &[100, 0, 0, 0]);
    let words = computed(
        "layout(rg16ui, binding = 0) coherent uniform uimage2D images[2];
        layout(std430, binding = 0) buffer Block { uint first; uint rest[]; } blocks[2];
        void main() {
            imageStore(images[one], ivec2(0), imageLoad(images[one], ivec2(0)) * 2u);
            blocks[one].rest[0] = imageLoad(images[one], ivec2(0)).x;
            blocks[one].rest[one] = imageLoad(images[one - 1], ivec2(0)).y;
            blocks[one].rest[2] = blocks[one].rest.length();
            atomicAdd(blocks[one].first, blocks[one - 1].first);
        }",
    );
    assert_eq!(words, [105, 22, 20, 3]);
}

unsafe fn blocks_may_state_their_offsets() {
    bind_words(gl::UNIFORM_BUFFER, 0, &Vec::from_iter(0..32));
    bind_words(gl::SHADER_STORAGE_BUFFER, 0, &[9; 8]);
    let words = computed(
        "layout(std140, binding = 0) uniform Source { layout(offset = 8) uint early; layout(align = 64) uvec2 late[2]; };
        layout(std430, binding = 0) buffer Target { layout(offset = 4) uint lone; layout(offset = 24) uvec2 pair; };
        void main() { lone = early; pair = late[one]; }",
    );
    assert_eq!(words, [9, 2, 9, 9, 9, 9, 20, 21]);
}

/// The loose uniforms beside them need a place too.
unsafe fn every_block_and_image_can_be_used() {
    let [uniforms, storages, images] =
        [gl::MAX_COMPUTE_UNIFORM_BLOCKS, gl::MAX_COMPUTE_SHADER_STORAGE_BLOCKS, gl::MAX_COMPUTE_IMAGE_UNIFORMS]
            .map(|name| integer(name));
    assert!(uniforms >= 14 && storages >= 8 && images >= 8, "{uniforms}, {storages} and {images} are too few");
    (0..uniforms).for_each(|index| bind_words(gl::UNIFORM_BUFFER, index, &[1; 4]));
    (0..storages).for_each(|index| bind_words(gl::SHADER_STORAGE_BUFFER, index, &[100]));
    (0..images).for_each(|unit| bind_image(unit, gl::R32UI, [10_000, 0]));
    let terms = (0..uniforms).map(|index| format!("uniforms[{index}].word"));
    let terms = terms.chain((0..storages).map(|index| format!("storages[{index}].word")));
    let terms: Vec<_> = terms.chain((0..images).map(|unit| format!("imageLoad(images[{unit}], ivec2(0)).x"))).collect();
    let sum = computed(&format!(
        "layout(binding = 0) uniform Uniform {{ uint word; }} uniforms[{uniforms}];
        layout(binding = 0) buffer Storage {{ uint word; }} storages[{storages}];
        layout(binding = 0, r32ui) uniform uimage2D images[{images}];
        uniform uvec4 zeroes[255];
        void main() {{ storages[{storages} - 1].word = zeroes[one].x + {}; }}",
        terms.join(" + ")
    ));
    assert_eq!(sum, [(uniforms + 100 * storages + 10_000 * images) as u32]);
}

unsafe fn every_varying_can_be_used() {
    let count = integer(gl::MAX_VARYING_VECTORS);
    let vertex = format!(
        "in vec4 position; out vec4 all[{count}];
        void main() {{ gl_Position = position; for (int at = 0; at < {count}; at++) all[at] = position.wwww * at; }}"
    );
    let fragment = format!(
        "in vec4 all[{count}]; out vec4 color;
        void main() {{
            color = vec4(0, 1, 0, 1);
            for (int at = 0; at < {count}; at++) color.r += distance(all[at], vec4(at));
        }}"
    );
    use_stages(&[(gl::VERTEX_SHADER, &vertex), (gl::FRAGMENT_SHADER, &fragment)]);
    draw_everywhere();
    expect_everywhere(GREEN);
}
