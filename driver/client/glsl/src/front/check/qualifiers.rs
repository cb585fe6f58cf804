//! Gathers a declaration's qualifiers, and works out precisions.

use super::Checker;
use super::layouts::{Id, Layout};
use super::scopes::Scopes;
use crate::front::declaration::{Interpolation, Packing, Precision, Qualifiers};
use crate::front::features::{Feature, Language};
use crate::front::place::{Place, fail, require};
use crate::front::syntax::keywords;
use crate::front::syntax::tree::{self, Name, Qualifier, Specifier, Words};
use crate::front::typed::Type;
use crate::{Basic, Numeric, Result, Scalar, Stage};

/// The order that older versions demand.
const ORDER: [Words; 7] = [
    Words::PRECISE,
    Words::INVARIANT,
    Words::INTERPOLATION,
    Words::AUXILIARY,
    Words::CONST,
    Words::STORAGE,
    Words::PRECISION,
];

/// Storage qualifiers that may come together.
const PAIRS: [Words; 3] =
    [Words::CONST.union(Words::IN), Words::IN.union(Words::OUT), Words::VARYING.union(Words::OUT)];

#[derive(Clone, Copy)]
pub struct Declared<'a> {
    pub place: Place,
    pub words: Words,
    pub layout: Layout,
    pub subroutine: Option<&'a [Name<'a>]>,
}

impl Declared<'_> {
    pub fn has(&self, any: Words) -> bool {
        self.words.intersects(any)
    }

    /// Fails if it has any other qualifier.
    pub fn allow(&self, words: Words, layouts: &[Id], what: &str) -> Result {
        let others = self.words.difference(words);
        require!(self.place, others.is_empty(), "'{others}' cannot qualify {what}");
        require!(self.place, self.subroutine.is_none(), "'subroutine' cannot qualify {what}");
        match self.layout.first_other_than(layouts) {
            Some(name) => fail!(self.place, "the layout '{name}' cannot qualify {what}"),
            None => Ok(()),
        }
    }

    pub fn memory(&self) -> u8 {
        self.words.intersection(Words::MEMORY).bits() as u8
    }

    pub fn resolve(&self, precision: Precision) -> Qualifiers {
        let layout = &self.layout;
        let interpolations = [
            (Words::SMOOTH, Interpolation::Smooth),
            (Words::FLAT, Interpolation::Flat),
            (Words::NOPERSPECTIVE, Interpolation::NoPerspective),
        ];
        Qualifiers {
            precision,
            interpolation: interpolations
                .iter()
                .find(|row| self.has(row.0))
                .map_or(Interpolation::Unspecified, |row| row.1),
            packing: layout[Id::Packing].map_or(Packing::None, |number| Packing::ALL[number as usize]),
            centroid: self.has(Words::CENTROID),
            sample: self.has(Words::SAMPLE),
            patch: self.has(Words::PATCH),
            invariant: self.has(Words::INVARIANT),
            memory: self.memory(),
            format: layout[Id::Format].unwrap_or(0) as u8,
            row_major: layout[Id::RowMajor].map(|is| is != 0),
            location: layout[Id::Location],
            component: layout[Id::Component],
            index: layout[Id::Index],
            binding: layout[Id::Binding],
            offset: layout[Id::Offset],
            align: layout[Id::Align],
            stream: layout[Id::Stream],
            feedback_buffer: layout[Id::FeedbackBuffer],
            feedback_offset: layout[Id::FeedbackOffset],
        }
    }
}

fn named_precision(words: Words) -> Option<Precision> {
    let precisions =
        [(Words::LOWP, Precision::Lowp), (Words::MEDIUMP, Precision::Mediump), (Words::HIGHP, Precision::Highp)];
    precisions.iter().find(|row| words.contains(row.0)).map(|row| row.1)
}

/// The type whose default precision this one takes, if it has a precision at all.
fn precision_class(ty: Type) -> Option<Basic> {
    match ty.innermost() {
        Type::Numeric(Numeric { scalar: Scalar::Float | Scalar::Double, .. }) => Some(Basic::Numeric(Numeric::FLOAT)),
        Type::Numeric(Numeric { scalar: Scalar::Int | Scalar::Uint, .. }) => Some(Basic::Numeric(Numeric::INT)),
        Type::Sampler(texture) => Some(Basic::Sampler(texture)),
        Type::Image(texture) => Some(Basic::Image(texture)),
        Type::Counter => Some(Basic::AtomicCounter),
        _ => None,
    }
}

pub fn default_precisions(language: &Language, stage: Stage) -> Scopes<Basic, Precision> {
    let mut defaults = Scopes::default();
    let mut set = |names: &[&str], precision| {
        names.iter().filter_map(|name| keywords::type_named(name)).for_each(|basic| defaults.set(basic, precision));
    };
    if language.is_es() {
        set(&["sampler2D", "samplerCube", "samplerExternalOES"], Precision::Lowp);
        set(&["atomic_uint"], Precision::Highp);
        match stage {
            Stage::Fragment => set(&["int"], Precision::Mediump),
            _ => set(&["int", "float"], Precision::Highp),
        }
        // The extensions that give ES 1.00 these types have shaders use them with no precision.
        if !language.has(Feature::Glsl130) {
            set(&["sampler3D", "sampler2DShadow"], Precision::Lowp);
        }
    }
    defaults
}

impl<'a> Checker<'a> {
    pub(super) fn qualifiers(
        &mut self,
        &tree::Qualifiers { place, list }: &tree::Qualifiers<'a>,
    ) -> Result<Declared<'a>> {
        let mut declared = Declared { place, words: Words::empty(), layout: Layout::default(), subroutine: None };
        let (is_ordered, mut rank, mut has_layout) =
            (!self.language.has_any(&[Feature::FreeQualifiers, Feature::GpuShader4]), 0, false);
        for qualifier in list {
            match *qualifier {
                Qualifier::Word(word) => {
                    require!(place, !declared.has(word), "'{word}' is repeated");
                    let own = ORDER.iter().position(|words| words.contains(word)).unwrap_or(rank);
                    require!(place, !is_ordered || own >= rank, "'{word}' must come before '{}'", declared.words);
                    (rank, declared.words) = (own, declared.words | word);
                }
                Qualifier::Layout(items) => {
                    if std::mem::replace(&mut has_layout, true) {
                        self.language.require(Feature::FreeQualifiers, place, "a second layout")?;
                    }
                    let is_late = declared.has(Words::AUXILIARY | Words::STORAGE | Words::PRECISION);
                    require!(place, !is_ordered || !is_late, "the layout must come before '{}'", declared.words);
                    self.layout(items, &mut declared.layout)?;
                }
                Qualifier::Subroutine(types) => {
                    require!(place, declared.subroutine.replace(types).is_none(), "'subroutine' is repeated");
                }
            }
        }
        for group in [Words::STORAGE, Words::AUXILIARY, Words::INTERPOLATION, Words::PRECISION] {
            let words = declared.words & group;
            require!(place, words.bits().count_ones() <= 1 || PAIRS.contains(&words), "'{words}' cannot go together");
        }
        self.module.modes.has_precise |= declared.has(Words::PRECISE);
        Ok(declared)
    }

    pub(super) fn precision(&self, declared: &Declared, ty: Type) -> Result<Precision> {
        let (place, named) = (declared.place, named_precision(declared.words));
        let Some(class) = precision_class(ty) else {
            require!(place, named.is_none(), "'{}' cannot have a precision", ty.innermost());
            return Ok(Precision::Unspecified);
        };
        if !self.language.is_es() {
            return Ok(Precision::Unspecified);
        }
        let Some(precision) = named.or(self.shader.precisions.get(class)) else {
            fail!(place, "'{}' has no default precision here", ty.innermost());
        };
        require!(place, class != Basic::AtomicCounter || precision == Precision::Highp, "a counter must be highp");
        Ok(precision)
    }

    pub(super) fn default_precision(&mut self, word: Words, specifier: &Specifier<'a>) -> Result {
        let (ty, place) = (self.specified_type(specifier)?, specifier.place);
        let Some(class) = precision_class(ty).filter(|&class| ty == class.into()) else {
            fail!(place, "'{ty}' cannot have a default precision");
        };
        require!(place, ty != Type::Counter || word == Words::HIGHP, "a counter must be highp");
        self.shader.precisions.set(class, named_precision(word).unwrap_or_default());
        Ok(())
    }
}
