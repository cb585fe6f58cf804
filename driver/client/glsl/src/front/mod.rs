//! From source text, or an application's SPIR-V, to a module and a description of its declarations.
//!
//! GLSL passes through `preprocess`, `syntax`, `check` and `generate` in turn. The last two meet in the `typed` tree.

mod built_ins;
mod check;
pub mod declaration;
mod describe;
mod extensions;
mod features;
mod fold;
mod generate;
pub mod layout;
mod place;
pub mod precompiled;
mod preprocess;
pub mod subroutines;
mod syntax;
mod typed;
pub mod version;

use bumpalo::Bump;
use rspirv::spirv::Word;

use self::check::Checker;
use self::declaration::Interface;
use self::version::Version;
use crate::editor::Editor;
use crate::{Options, Result, Stage};

/// One stage in SPIR-V, whose interface is still as it was declared.
pub struct Translation {
    /// The highest among the shaders.
    pub version: Version,
    pub interface: Interface,
    pub editor: Editor,
    /// Each input, output and resource of the module, with its index among the interface's variables.
    pub roots: Vec<(Word, usize)>,
}

/// Functions that the compiler itself adds to modules.
pub struct Library {
    pub editor: Editor,
    pub functions: foldhash::HashMap<String, Word>,
}

pub fn extension_names() -> impl Iterator<Item = &'static str> {
    extensions::EXTENSIONS.iter().map(|extension| extension.name)
}

/// Translates the shaders of one stage. The outer error is why they do not compile, the inner why they do not link.
pub fn translate(
    stage: Stage,
    sources: &[&[u8]],
    options: &Options,
    warnings: &mut String,
) -> Result<Result<Translation>> {
    let arena = Bump::new();
    let (mut checker, mut versions) = (None, Vec::new());
    for source in sources {
        let unit = preprocess::preprocess(&arena, source, options, warnings)?;
        let declarations = syntax::parse(&arena, &unit)?;
        checker.get_or_insert_with(|| Checker::new(&arena, stage, options, unit.language)).add(&unit, &declarations)?;
        versions.push(unit.language.version);
    }
    let (checker, &version) =
        checker.zip(versions.iter().max_by_key(|version| version.number)).ok_or("there is no shader")?;
    if let Some(other) = versions.iter().find(|&&other| other != version && (other.is_es() || version.is_es())) {
        return Ok(Err(format!("{other} cannot be linked with {version}")));
    }
    Ok(checker.finish().and_then(|module| generate::generate(module, stage, version)))
}

pub fn translate_library(source: &[u8]) -> Result<Library> {
    let (arena, options, stage) = (Bump::new(), Options::everything(), Stage::Vertex);
    let unit = preprocess::preprocess(&arena, source, &options, &mut String::new())?;
    let mut checker = Checker::new(&arena, stage, &options, unit.language);
    checker.add(&unit, &syntax::parse(&arena, &unit)?)?;
    generate::generate_library(checker.finish()?, stage)
}
