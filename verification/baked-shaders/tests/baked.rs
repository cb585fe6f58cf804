//! Compiles the fallback layer's shaders, and compares them with the committed SPIR-V.

use glslang_sys::*;
use mgpipe_core::state::Stage;
use std::{
    env,
    ffi::{CStr, CString},
    fs,
    mem::MaybeUninit,
    ptr, slice,
};

const BAKED_FILE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../driver/server/fallback/shaders/baked.bin");

fn compile(stage: Stage, text: &str) -> Vec<u8> {
    let stage = if stage == Stage::Vertex { glslang_stage_t::Vertex } else { glslang_stage_t::Fragment };
    let code = CString::new(text).unwrap();
    let messages = glslang_messages_t(glslang_messages_t::SPV_RULES.0 | glslang_messages_t::VULKAN_RULES.0);
    // With every byte 1, each limit is large and each flag is true.
    let mut limits = MaybeUninit::<glslang_resource_t>::uninit();
    // SAFETY: the write covers exactly the one value.
    unsafe { limits.as_mut_ptr().write_bytes(1, 1) };
    let input = glslang_input_t {
        language: glslang_source_t::GLSL,
        stage,
        client: glslang_client_t::Vulkan,
        client_version: glslang_target_client_version_t::Vulkan1_0,
        target_language: glslang_target_language_t::SPIRV,
        target_language_version: glslang_target_language_version_t::SPIRV1_0,
        code: code.as_ptr(),
        default_version: 450,
        default_profile: glslang_profile_t::Core,
        force_default_version_and_profile: 0,
        forward_compatible: 0,
        messages,
        resource: limits.as_ptr(),
        callbacks: glsl_include_callbacks_t { include_system: None, include_local: None, free_include_result: None },
        callbacks_ctx: ptr::null_mut(),
    };
    // SAFETY: the input outlives the shader, the shader outlives the program, and the words are copied before both go.
    unsafe {
        glslang_initialize_process();
        let (shader, program) = (glslang_shader_create(&input), glslang_program_create());
        let is_parsed = glslang_shader_preprocess(shader, &input) != 0 && glslang_shader_parse(shader, &input) != 0;
        assert!(is_parsed, "{text:.120}\n{}", CStr::from_ptr(glslang_shader_get_info_log(shader)).to_string_lossy());
        glslang_program_add_shader(program, shader);
        assert_ne!(glslang_program_link(program, messages.0), 0, "{text:.120}\ndoes not link");
        glslang_program_SPIRV_generate(program, stage);
        let words =
            slice::from_raw_parts(glslang_program_SPIRV_get_ptr(program), glslang_program_SPIRV_get_size(program));
        let bytes = words.iter().flat_map(|word| word.to_le_bytes()).collect();
        glslang_program_delete(program);
        glslang_shader_delete(shader);
        bytes
    }
}

#[test]
fn the_committed_shaders_match_their_source() {
    let mut baked = Vec::new();
    for (stage, text) in mgpipe_fallback::shader_sources() {
        let module = compile(stage, &text);
        baked.extend((module.len() as u32).to_le_bytes());
        baked.extend(module);
    }
    if env::var_os("MGPIPE_BAKE").is_some() {
        fs::write(BAKED_FILE, &baked).unwrap();
    } else {
        let advice = "the baked shaders are stale; refresh them with: MGPIPE_BAKE=1 cargo test -p mgpipe-baked-shaders";
        assert!(baked == mgpipe_fallback::BAKED_SHADERS, "{advice}");
    }
}
