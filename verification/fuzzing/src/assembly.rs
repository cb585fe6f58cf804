//! The text of an ARB vertex or fragment program, through the assembler and on to a linked shader.

use mgpipe_glsl::assembly::{Assembled, assemble};
use mgpipe_glsl::{Compiler, LinkOptions, Options, Stage};
use std::sync::LazyLock;

pub const VOCABULARY: &str = include_str!("../../../fuzz/dictionaries/assembly.txt");

static COMPILER: LazyLock<Compiler> = LazyLock::new(|| {
    let mut options = Options::everything();
    options.extensions.push("GL_ARB_fragment_program_shadow");
    Compiler::new(options, None)
});

/// The error is the description that a program would get.
fn link(text: &[u8]) -> Result<(), String> {
    let stage = if text.starts_with(b"!!ARBf") { Stage::Fragment } else { Stage::Vertex };
    let Assembled { source, parameters, attributes, .. } =
        assemble(stage, text, COMPILER.options()).map_err(|error| {
            assert!(error.position <= text.len() && !error.message.is_empty(), "{error:?}");
            error.describe(text)
        })?;
    let shader = COMPILER.compile(stage, source.as_bytes());
    assert!(shader.compiled(), "{source}\n{}", shader.log());
    match COMPILER.link(&[shader], &LinkOptions { attributes, separable: true, ..LinkOptions::default() }) {
        // The front end writes each parameter there.
        Ok(program) => {
            assert!(program.reflection.constants.len() >= size_of::<[f32; 4]>() * parameters.len(), "{source}")
        }
        Err(log) => panic!("{source}\n{log}"),
    }
    Ok(())
}

pub fn load(text: &[u8]) {
    let _ = link(text);
}

/// Each loads, or it would reach little.
pub fn seeds() -> Vec<Vec<u8>> {
    let files = crate::seeds::files("seeds/assembly");
    let programs = files.iter().flat_map(|file| str::from_utf8(file).unwrap().split("\n\n"));
    programs.inspect(|text| assert_eq!(link(text.as_bytes()), Ok(()), "{text}")).map(Vec::from).collect()
}
