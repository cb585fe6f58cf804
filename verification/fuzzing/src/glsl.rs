//! Shader text, through every step from the preprocessor to the server's checks.
//!
//! An input has the sections of a piglit `shader_test`, such as `[vertex shader]`, so those files are inputs as they
//! stand. The words of a `[link]` section are `core`, `narrow`, `separable`, `separate`, or outputs to capture.

use crate::choices::Choices;
use mgpipe_core::{calls::CreateProgram, capabilities::Features};
use mgpipe_glsl::{
    AlphaTest, Compiler, FeedbackMode, Key, Lacks, LinkOptions, Options, Points, Program, Stage, Variant, compose,
};
use std::sync::LazyLock;
use xxhash_rust::xxh3::xxh3_128;

pub const VOCABULARY: &str = include_str!("../../../fuzz/dictionaries/glsl.txt");

/// Indexed by [`Stage`].
const SECTIONS: [&[u8]; 6] = [
    b"[vertex shader]",
    b"[tessellation control shader]",
    b"[tessellation evaluation shader]",
    b"[geometry shader]",
    b"[fragment shader]",
    b"[compute shader]",
];

/// For the compatibility and core profiles, then the same on a device that lacks all it may.
static COMPILERS: LazyLock<[Compiler; 4]> = LazyLock::new(|| {
    let options = |way: u8| Options {
        compatibility: way & 1 == 0,
        lacks: if way > 1 { Lacks::all() } else { Lacks::empty() },
        ..Options::everything()
    };
    [0, 1, 2, 3].map(|way| Compiler::new(options(way), None))
});

/// Each section's heading and text.
fn sections(input: &[u8]) -> Vec<(&[u8], Vec<u8>)> {
    let mut sections = vec![(&b""[..], Vec::new())];
    for line in input.split_inclusive(|&byte| byte == b'\n') {
        match sections.last_mut() {
            Some((_, text)) if !line.starts_with(b"[") => text.extend_from_slice(line),
            _ => sections.push((line.trim_ascii(), Vec::new())),
        }
    }
    sections
}

/// The error is an info log.
fn link(input: &[u8]) -> Result<Program, String> {
    let (sections, mut options, mut way) = (sections(input), LinkOptions::default(), 0);
    for (_, text) in sections.iter().filter(|(heading, _)| heading == b"[link]") {
        for word in String::from_utf8_lossy(text).split_whitespace() {
            match word {
                "core" => way |= 1,
                "narrow" => way |= 2,
                "separable" => options.separable = true,
                "separate" => options.feedback_mode = FeedbackMode::Separate,
                output => options.feedback_varyings.push(output.into()),
            }
        }
    }
    let (compiler, mut shaders) = (&COMPILERS[way], Vec::new());
    for (heading, text) in &sections {
        let Some(stage) = SECTIONS.iter().position(|known| known == heading) else { continue };
        let shader = compiler.compile(Stage::ALL[stage], text);
        if !shader.compiled() {
            return Err(shader.log().into());
        }
        shaders.push(shader);
    }
    compiler.link(&shaders, &options)
}

/// GL state, as the text's hash has it.
fn key(input: &[u8]) -> Key {
    let hash = xxh3_128(input).to_le_bytes();
    let choices = &mut Choices(&hash);
    Key {
        points: choices.pick(&[Points::NotDrawn, Points::NotDrawn, Points::SizedByShader, Points::FixedSize]),
        coordinate_replacement: choices.pick(&[0, 3]),
        clip_distances: choices.pick(&[0, 0, 0, 1, 6]),
        clips_in_shader: choices.once_in(4),
        draw_buffers: choices.pick(&[1, 3]),
        alpha_test: choices.pick(&[AlphaTest::Always, AlphaTest::Always, AlphaTest::Less, AlphaTest::Never]),
        flat_shading: choices.once_in(4),
        two_sided_color: choices.once_in(4),
        clamp_vertex_color: choices.once_in(4),
        clamp_fragment_color: choices.once_in(4),
        polygon_stipple: choices.once_in(8),
        patch_vertices: 3,
        is_single_sampled: choices.once_in(2),
        interpolates_per_sample: choices.once_in(8),
        flips_y: choices.once_in(4),
        stretches_z: choices.once_in(4),
        ..Key::default()
    }
}

/// The payload and the modules of the `create_program` that a draw would send.
pub fn compile(input: &[u8]) -> Result<(CreateProgram, Vec<u8>), String> {
    let program = link(input)?;
    let parts = [(&program).into()];
    let Variant { modules, constants_size, .. } = compose(&parts, &key(input).trimmed(parts.iter().copied()))?;
    let mut call = CreateProgram { constant_bytes: constants_size, ..CreateProgram::default() };
    modules.iter().for_each(|(stage, words)| call.stage_bytes[*stage as usize] = size_of_val(&words[..]) as u32);
    Ok((call, modules.iter().flat_map(|(_, words)| words).flat_map(|word| word.to_le_bytes()).collect()))
}

/// Any text is refused with a message, or becomes valid SPIR-V. The server may yet find it past a limit.
pub fn build(input: &[u8]) {
    match compile(input) {
        Err(log) => assert!(!log.is_empty()),
        Ok((call, modules)) => {
            if let Err(why) = mgpipe_spirv::accept(&call, &modules, &mgpipe_null::capabilities(Features::all())) {
                assert!(!why.to_string().contains("invalid SPIR-V"), "{why}");
            }
        }
    }
}

/// Each links, or it would reach little.
pub fn seeds() -> Vec<Vec<u8>> {
    let files = crate::seeds::files("seeds/glsl");
    let programs = files.iter().flat_map(|file| str::from_utf8(file).unwrap().split("\n\n\n"));
    let seeds: Vec<_> = programs.map(|text| format!("{}\n", text.trim_end())).collect();
    let faults: Vec<_> =
        seeds.iter().filter_map(|text| Some(format!("{text}{}", link(text.as_bytes()).err()?))).collect();
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    seeds.into_iter().map(String::into_bytes).collect()
}
