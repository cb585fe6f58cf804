//! Compute programs, and what later commands see of their stores.

use crate::image_kit::*;
use crate::kit::*;

crate::scenarios! {
    Core "GL_ARB_compute_shader": stores_and_counters_reach_their_buffers, an_image_is_stored_and_then_sampled,
        a_dispatch_writes_the_commands_of_a_draw;
    Core "GL_VERSION_4_6": a_slice_of_a_volume_exchanges_floats, a_buffer_is_stored_to_in_a_signed_format,
        loads_follow_stores_to_an_image, a_block_may_give_only_its_length;
}

unsafe fn compute_program(body: &str) {
    let extensions =
        ["compute_shader", "shader_storage_buffer_object", "shader_atomic_counters", "shader_image_load_store"];
    let head = extensions.map(|name| format!("#extension GL_ARB_{name} : require\n")).concat();
    link(unlinked_program(&[(gl::COMPUTE_SHADER, &format!("#version 330\n{head}{body}"))]));
}

unsafe fn contents<const N: usize>(target: u32) -> [u32; N] {
    let mut words = [0; N];
    gl::GetBufferSubData(target, 0, size_of_val(&words) as isize, words.as_mut_ptr().cast());
    words
}

unsafe fn stores_and_counters_reach_their_buffers() {
    compute_program(
        "layout(local_size_x = 2) in;
        layout(std430) buffer Numbers { uint numbers[]; };
        layout(binding = 0) uniform atomic_uint runs;
        void main() { numbers[gl_GlobalInvocationID.x] *= 3u; atomicCounterIncrement(runs); }",
    );
    gl::BindBufferBase(gl::SHADER_STORAGE_BUFFER, 0, buffer(gl::SHADER_STORAGE_BUFFER, &[1_u32, 2, 3, 4, 5]));
    gl::BindBufferBase(gl::ATOMIC_COUNTER_BUFFER, 0, buffer(gl::ATOMIC_COUNTER_BUFFER, &[10_u32]));
    gl::DispatchCompute(2, 1, 1);
    gl::MemoryBarrier(gl::ALL_BARRIER_BITS);
    buffer(gl::DISPATCH_INDIRECT_BUFFER, &[1_u32, 1, 1]);
    gl::DispatchComputeIndirect(0);
    gl::MemoryBarrier(gl::BUFFER_UPDATE_BARRIER_BIT);
    assert_eq!(contents(gl::SHADER_STORAGE_BUFFER), [9, 18, 9, 12, 5]);
    assert_eq!(contents(gl::ATOMIC_COUNTER_BUFFER), [16]);
}

unsafe fn an_image_is_stored_and_then_sampled() {
    let texture = bare_texture(gl::TEXTURE_2D);
    gl::TexStorage2D(gl::TEXTURE_2D, 1, gl::RGBA8, 2, 1);
    set_filters(gl::TEXTURE_2D, gl::NEAREST, gl::NEAREST);
    gl::BindImageTexture(0, texture, 0, gl::FALSE, 0, gl::WRITE_ONLY, gl::RGBA8);
    compute_program(
        "layout(local_size_x = 2) in;
        layout(rgba8) writeonly uniform image2D image;
        void main() { int x = int(gl_LocalInvocationIndex); imageStore(image, ivec2(x, 0), vec4(1 - x, x, 0, 1)); }",
    );
    gl::DispatchCompute(1, 1, 1);
    gl::MemoryBarrier(gl::TEXTURE_FETCH_BARRIER_BIT);
    show_2d();
    expect_pattern([0, 0, SIDE, SIDE], |x, _| if x < SIDE / 2 { RED } else { GREEN });
}

unsafe fn loads_follow_stores_to_an_image() {
    let texture = bare_texture(gl::TEXTURE_2D);
    gl::TexStorage2D(gl::TEXTURE_2D, 1, gl::RGBA32UI, 1, 1);
    gl::BindImageTexture(0, texture, 0, gl::FALSE, 0, gl::READ_WRITE, gl::RGBA32UI);
    compute_program(
        "layout(local_size_x = 1) in;
        layout(rgba32ui) uniform uimage2D image;
        layout(std430) buffer Loads { uint loads[3]; };
        void main() {
            for (int i = 0; i < 3; i++) { imageStore(image, ivec2(0), uvec4(i + 7)); loads[i] = imageLoad(image, ivec2(0)).y; }
        }",
    );
    gl::BindBufferBase(gl::SHADER_STORAGE_BUFFER, 0, buffer(gl::SHADER_STORAGE_BUFFER, &[0_u32; 3]));
    gl::DispatchCompute(1, 1, 1);
    gl::MemoryBarrier(gl::BUFFER_UPDATE_BARRIER_BIT);
    assert_eq!(contents(gl::SHADER_STORAGE_BUFFER), [7, 8, 9]);
}

unsafe fn a_block_may_give_only_its_length() {
    let source = "#version 430
        layout(local_size_x = 1) in;
        layout(std430, binding = 1) readonly writeonly buffer Measured { uint measured[]; };
        layout(std430, binding = 0) buffer Result { int result; };
        void main() { result = measured.length(); }";
    link(unlinked_program(&[(gl::COMPUTE_SHADER, source)]));
    gl::BindBufferBase(gl::SHADER_STORAGE_BUFFER, 1, buffer(gl::SHADER_STORAGE_BUFFER, &[0_u32; 5]));
    gl::BindBufferBase(gl::SHADER_STORAGE_BUFFER, 0, buffer(gl::SHADER_STORAGE_BUFFER, &[0_u32]));
    gl::DispatchCompute(1, 1, 1);
    gl::MemoryBarrier(gl::BUFFER_UPDATE_BARRIER_BIT);
    assert_eq!(contents(gl::SHADER_STORAGE_BUFFER), [5]);
}

unsafe fn a_slice_of_a_volume_exchanges_floats() {
    let (texture, mut texels) = (bare_texture(gl::TEXTURE_3D), [1.5_f32, 2.5, 3.5]);
    gl::TexStorage3D(gl::TEXTURE_3D, 1, gl::R32F, 1, 1, 3);
    gl::TexSubImage3D(gl::TEXTURE_3D, 0, 0, 0, 0, 1, 1, 3, gl::RED, gl::FLOAT, texels.as_ptr().cast());
    gl::BindImageTexture(0, texture, 0, gl::FALSE, 1, gl::READ_WRITE, gl::R32F);
    gl::BindBufferBase(gl::SHADER_STORAGE_BUFFER, 0, buffer(gl::SHADER_STORAGE_BUFFER, &[0_f32]));
    let source = "#version 450
        layout(local_size_x = 1) in;
        layout(r32f) uniform image2D slice;
        buffer Result { float old; };
        void main() { old = imageAtomicExchange(slice, ivec2(0), -7.25); }";
    link(unlinked_program(&[(gl::COMPUTE_SHADER, source)]));
    gl::DispatchCompute(1, 1, 1);
    gl::MemoryBarrier(gl::ALL_BARRIER_BITS);
    gl::GetTexImage(gl::TEXTURE_3D, 0, gl::RED, gl::FLOAT, texels.as_mut_ptr().cast());
    assert_eq!((contents(gl::SHADER_STORAGE_BUFFER), texels), ([2.5_f32.to_bits()], [1.5, -7.25, 3.5]));
}

unsafe fn a_buffer_is_stored_to_in_a_signed_format() {
    let texture = generate(gl::GenTextures);
    gl::BindTexture(gl::TEXTURE_BUFFER, texture);
    gl::TexBuffer(gl::TEXTURE_BUFFER, gl::RGBA8, buffer(gl::TEXTURE_BUFFER, &[0_u32; 2]));
    gl::BindImageTexture(0, texture, 0, gl::FALSE, 0, gl::WRITE_ONLY, gl::RGBA8_SNORM);
    compute_program(
        "layout(local_size_x = 1) in;
        layout(rgba8_snorm) writeonly uniform imageBuffer image;
        void main() { imageStore(image, 1, vec4(1, -1, 0, 1)); }",
    );
    gl::DispatchCompute(1, 1, 1);
    gl::MemoryBarrier(gl::BUFFER_UPDATE_BARRIER_BIT);
    assert_eq!(contents(gl::TEXTURE_BUFFER), [0, 0x7f00_817f]);
}

unsafe fn a_dispatch_writes_the_commands_of_a_draw() {
    compute_program(
        "layout(local_size_x = 1) in;
        layout(std430) buffer Commands { uvec4 command; };
        void main() { command = uvec4(3, 1, 3, 0); }",
    );
    gl::BindBufferBase(gl::SHADER_STORAGE_BUFFER, 0, buffer(gl::DRAW_INDIRECT_BUFFER, &[0_u32; 4]));
    gl::DispatchCompute(1, 1, 1);
    gl::MemoryBarrier(gl::COMMAND_BARRIER_BIT);
    gl::BindVertexArray(generate(gl::GenVertexArrays));
    buffer(gl::ARRAY_BUFFER, &[[0.0_f32; 6], [-1.0, -1.0, 3.0, -1.0, -1.0, 3.0]]);
    gl::VertexAttribPointer(0, 2, gl::FLOAT, gl::FALSE, 0, offset(0));
    gl::EnableVertexAttribArray(0);
    set_color(flat_program(), GREEN);
    clear(RED);
    gl::DrawArraysIndirect(gl::TRIANGLES, offset(0));
    expect_everywhere(GREEN);
}
