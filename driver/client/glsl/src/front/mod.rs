//! From source text to glslang's SPIR-V and a description of the declarations.

mod blending;
mod built_ins;
mod condition;
pub mod declaration;
mod extensions;
mod glslang;
pub mod keywords;
mod macros;
pub mod precompiled;
mod preprocess;
mod resources;
mod rewrite;
mod rules;
pub mod subroutines;
mod token;
pub mod version;
mod waivers;

use self::declaration::{Element, Field, Interface, Interpolation, Storage};
use self::preprocess::Unit;
use self::subroutines::Subroutines;
use self::token::Token;
use self::version::{Profile, Version};
use crate::{Options, Result, Stage};

pub struct Translation {
    pub interface: Interface,
    /// Or why the shaders do not link.
    pub words: Result<Vec<u32>>,
}

/// The preprocessed shaders of one stage.
pub struct Sources {
    stage: Stage,
    units: Vec<Unit>,
    subroutines: Subroutines,
}

pub fn extension_names() -> impl Iterator<Item = &'static str> {
    extensions::EXTENSIONS.iter().map(|extension| extension.name)
}

impl Sources {
    pub fn preprocess(stage: Stage, sources: &[&[u8]], options: &Options) -> Result<Self> {
        let (mut units, mut subroutines) = (Vec::new(), Subroutines::default());
        for source in sources {
            let mut unit = preprocess::preprocess(source, options)?;
            rules::check_tokens(&unit, stage)?;
            rewrite::rewrite(&mut unit, stage);
            if options.narrow_doubles {
                rewrite::narrow_doubles(&mut unit);
            }
            subroutines::rewrite(&mut unit, stage, &mut subroutines)?;
            keywords::disguise(&mut unit);
            units.push(unit);
        }
        Ok(Self { stage, units, subroutines })
    }

    pub fn warnings(&self) -> String {
        self.units.iter().map(|unit| &*unit.warnings).collect()
    }

    /// The highest version among the shaders.
    pub fn version(&self) -> Version {
        let versions = self.units.iter().map(|unit| unit.version);
        versions.max_by_key(|version| version.number).expect("a stage has a shader")
    }

    pub fn translate(&self, options: &Options) -> Result<Translation> {
        let declared: Vec<_> = self.units.iter().map(|unit| unit.version).collect();
        let raised: Vec<_> = self.units.iter().map(retry_version).collect();
        let attempt = |versions| glslang::translate(self.stage, &self.units, versions, &options.limits);
        let mut translation =
            attempt(&declared).or_else(|log| if raised == declared { Err(log) } else { attempt(&raised) })?;
        translation.interface.subroutines = self.subroutines.clone();
        complete(&mut translation.interface, &self.units);
        rules::check_interface(&translation.interface, self.stage, &options.limits)?;
        Ok(translation)
    }
}

/// The version in which every extension that the unit enables is part of the core.
fn retry_version(unit: &Unit) -> Version {
    let number = unit.extensions.iter().map(|extension| extension.retry_version).fold(unit.version.number, u16::max);
    // 4.20 took from the core profile much that the shader's own version has.
    let loses_features = unit.version.number < 420 && number >= 420;
    Version { number, profile: if loses_features { Profile::Compatibility } else { unit.version.profile } }
}

/// Adds what glslang's tree does not record.
fn complete(interface: &mut Interface, units: &[Unit]) {
    /// glslang calls every built-in colour smooth, but one that the shader leaves alone follows `glShadeModel`.
    fn forget_implied_smooth(field: &mut Field, units: &[Unit]) {
        let says_smooth = |unit: &Unit| {
            unit.tokens
                .windows(4)
                .any(|words| words[3].is(&field.name) && (words[0].is("smooth") || words[1].is("smooth")))
        };
        let is_color = field.name.starts_with("gl_") && field.name.ends_with("Color");
        if is_color && field.qualifiers.interpolation == Interpolation::Smooth && !units.iter().any(says_smooth) {
            field.qualifiers.interpolation = Interpolation::Unspecified;
        }
        if let Element::Block(block) = &mut field.element {
            block.members.iter_mut().for_each(|member| forget_implied_smooth(member, units));
        }
    }
    interface.blend_support = blending::supported(units);
    interface.all_invariant = units.iter().any(|unit| unit.all_invariant);
    let calls_shadow =
        |pair: &[Token]| pair[1].is("(") && ["shadow1D", "shadow2D"].iter().any(|name| pair[0].text.starts_with(name));
    interface.has_shadow_vectors =
        units.iter().any(|unit| !unit.version.is_es() && unit.tokens.windows(2).any(calls_shadow));
    let redeclares = |storage| {
        units.iter().any(|unit| unit.tokens.windows(2).any(|pair| pair[0].is(storage) && pair[1].is("gl_PerVertex")))
    };
    interface.redeclares_per_vertex = [redeclares("in"), redeclares("out")];
    for variable in &mut interface.variables {
        forget_implied_smooth(&mut variable.field, units);
        variable.field.qualifiers.invariant |= interface.all_invariant && variable.storage == Storage::Output;
    }
}
