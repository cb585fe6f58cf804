//! Links GLSL files into one program and writes each stage's SPIR-V beside its source, as `NAME.EXTENSION.spv`.
//!
//!     cargo run -p mgpipe-glsl --example compile -- shader.vert shader.frag [FEEDBACK_VARYING...]

use std::error::Error;
use std::path::Path;

use mgpipe_glsl::{Compiler, Key, LinkOptions, Options, Stage, compose};

const EXTENSIONS: [&str; 6] = ["vert", "tesc", "tese", "geom", "frag", "comp"];

fn main() -> Result<(), Box<dyn Error>> {
    let compiler = Compiler::new(Options::everything(), None);
    let (mut shaders, mut paths, mut options) = (Vec::new(), Vec::new(), LinkOptions::default());
    for argument in std::env::args().skip(1) {
        let extension = Path::new(&argument).extension();
        let Some(stage) = EXTENSIONS.iter().position(|&known| extension == Some(known.as_ref())) else {
            options.feedback_varyings.push(argument);
            continue;
        };
        let shader = compiler.compile(Stage::ALL[stage], &std::fs::read(&argument)?);
        eprint!("{}", shader.log());
        paths.push((shader.stage(), argument));
        shaders.push(shader);
    }
    let program = compiler.link(&shaders, &options)?;
    let variant = compose(&[(&program).into()], &Key::default())?;
    for uniform in &program.reflection.uniforms {
        println!("{}: {:?}", uniform.name, uniform.place);
    }
    println!(
        "{:?}\n{} bytes of constants, with {:?}",
        program.reflection.attributes, variant.constants_size, variant.states
    );
    for (stage, words) in variant.modules {
        if let Some((_, path)) = paths.iter().find(|(source_stage, _)| *source_stage == stage) {
            std::fs::write(
                format!("{path}.spv"),
                words.iter().flat_map(|word| word.to_ne_bytes()).collect::<Vec<_>>(),
            )?;
        }
    }
    Ok(())
}
