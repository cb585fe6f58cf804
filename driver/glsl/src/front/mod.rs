//! From source text to glslang's SPIR-V and a description of the declarations.

mod built_ins;
mod condition;
pub mod declaration;
mod extensions;
mod glslang;
mod macros;
mod preprocess;
mod resources;
mod rewrite;
mod token;
pub mod version;
mod waivers;

use self::declaration::Interface;
use self::preprocess::Unit;
use self::version::Version;
use crate::{Options, Stage};

pub struct Translation {
    pub interface: Interface,
    pub words: Vec<u32>,
}

/// An info log, and the step of GL's that is to report it.
pub enum Failure {
    Compile(String),
    Link(String),
}

/// The preprocessed shaders of one stage.
pub struct Sources {
    stage: Stage,
    units: Vec<Unit>,
}

pub fn extension_names() -> impl Iterator<Item = &'static str> {
    extensions::EXTENSIONS.iter().map(|extension| extension.name)
}

impl Sources {
    pub fn preprocess(stage: Stage, sources: &[&[u8]], options: &Options) -> Result<Self, Failure> {
        let mut units = Vec::new();
        for source in sources {
            let mut unit = preprocess::preprocess(source, options).map_err(Failure::Compile)?;
            rewrite::rewrite(&mut unit, stage);
            units.push(unit);
        }
        Ok(Self { stage, units })
    }

    pub fn warnings(&self) -> String {
        self.units.iter().map(|unit| &*unit.warnings).collect()
    }

    /// The highest version among the shaders.
    pub fn version(&self) -> Version {
        let versions = self.units.iter().map(|unit| unit.version);
        versions.max_by_key(|version| version.number).expect("a stage has a shader")
    }

    pub fn translate(&self, options: &Options) -> Result<Translation, Failure> {
        let declared: Vec<_> = self.units.iter().map(|unit| unit.version).collect();
        let raised: Vec<_> = self.units.iter().map(retry_version).collect();
        let attempt = |versions| glslang::translate(self.stage, &self.units, versions, &options.limits);
        match attempt(&declared) {
            Err(Failure::Compile(_)) if raised != declared => attempt(&raised),
            outcome => outcome,
        }
    }
}

/// The version in which every extension that the unit enables is part of the core.
fn retry_version(unit: &Unit) -> Version {
    let number = unit.extensions.iter().map(|extension| extension.retry_version).fold(unit.version.number, u16::max);
    Version { number, ..unit.version }
}
