//! The rules for inputs, outputs, uniforms and shared variables.

use super::Checker;
use super::layouts::Id;
use super::qualifiers::Declared;
use crate::front::built_ins::formats::Format;
use crate::front::declaration::{Interpolation, Qualifiers, Storage};
use crate::front::features::Feature;
use crate::front::place::{Place, fail, require};
use crate::front::syntax::tree::{Name, Words};
use crate::front::typed::{Contents, Home, Type};
use crate::{Numeric, Result, Scalar, Stage, Texture};

/// What every variable that has storage may say.
const COMMON: Words = Words::STORAGE.union(Words::PRECISION).union(Words::PRECISE);
pub const VARYING: Words = COMMON.union(Words::AUXILIARY).union(Words::INTERPOLATION).union(Words::INVARIANT);

impl<'a> Checker<'a> {
    pub(super) fn storage(&self, declared: &Declared) -> Result<Option<Storage>> {
        let (words, place, stage) = (declared.words & Words::STORAGE, declared.place, self.stage);
        let storage = match (words, stage) {
            _ if words.is_empty() || words == Words::CONST => return Ok(None),
            _ if !self.is_global() => fail!(place, "'{words}' cannot qualify a local variable"),
            (Words::UNIFORM, _) => Storage::Uniform,
            (Words::BUFFER, _) => Storage::Buffer,
            (Words::SHARED, Stage::Compute) => Storage::Shared,
            (_, Stage::Compute) => fail!(place, "a compute shader has no '{words}' variables"),
            // Shaders that use the extension often leave out `varying`.
            (Words::OUT, Stage::Fragment) if self.language.has(Feature::GpuShader4) => {
                return Ok(Some(Storage::Output));
            }
            (Words::IN, _) | (Words::ATTRIBUTE, Stage::Vertex) | (Words::VARYING, Stage::Fragment) => Storage::Input,
            (Words::OUT, _) | (Words::VARYING, Stage::Vertex) => Storage::Output,
            (Words::VARYING, Stage::Geometry) if self.language.has(Feature::Compatibility) => Storage::Output,
            (_, Stage::Fragment) if words == Words::VARYING | Words::OUT && self.language.has(Feature::GpuShader4) => {
                Storage::Output
            }
            _ => fail!(place, "a {stage} shader has no '{words}' variables"),
        };
        if Words::DIRECTION.contains(words) {
            self.language.require(Feature::InOut, place, format_args!("an '{words}' variable"))?;
        }
        Ok(Some(storage))
    }

    /// Checks a variable that is outside any block.
    pub(super) fn interface_variable(
        &mut self,
        storage: Storage,
        declared: &Declared<'a>,
        ty: Type<'a>,
        name: Name,
    ) -> Result<Qualifiers> {
        let mut declared = *declared;
        match (storage, self.stage) {
            (Storage::Uniform, _) => return self.uniform(&declared, ty, name),
            (Storage::Buffer, _) => fail!(name.place, "the buffer variable '{name}' must be in a block"),
            (Storage::Input, Stage::Vertex) => self.check_attribute(&declared, ty, name)?,
            (Storage::Output, Stage::Fragment) => self.check_color(&declared, ty, name)?,
            (Storage::Input | Storage::Output, _) => {
                declared.allow(VARYING, self.varying_layouts(storage), "this variable")?;
                self.require_for(&declared, Id::Location, Feature::VaryingLocations)?;
                self.check_varying(storage, &declared, ty, name, false)?;
                self.complete_output(storage, &mut declared, ty)?;
            }
            _ => declared.allow(COMMON, &[], "a shared variable")?,
        }
        require!(name.place, !ty.holds(Contents::OPAQUE), "a '{ty}' can only be a uniform or a parameter");
        check_component(&declared, ty, declared.layout[Id::Location].is_some())?;
        Ok(declared.resolve(self.precision(&declared, ty)?))
    }

    pub(super) fn varying_layouts(&self, storage: Storage) -> &'static [Id] {
        const ALL: [Id; 6] =
            [Id::Location, Id::Component, Id::FeedbackBuffer, Id::FeedbackOffset, Id::FeedbackStride, Id::Stream];
        match (storage, self.stage) {
            (Storage::Output, Stage::Geometry) => &ALL,
            (Storage::Output, _) => &ALL[..5],
            _ => &ALL[..2],
        }
    }

    /// Fails if the declaration has this layout, and the language lacks the feature.
    pub(super) fn require_for(&self, declared: &Declared, id: Id, feature: Feature) -> Result {
        if declared.layout[id].is_none() || self.language.has(feature) {
            return Ok(());
        }
        self.language.require(feature, declared.place, format_args!("the layout '{}' here", declared.layout.name(id)))
    }

    fn check_end(&self, declared: &Declared, ty: Type, refused: Contents, what: &str, name: Name) -> Result {
        let is_old = declared.has(Words::ATTRIBUTE | Words::VARYING) && declared.layout[Id::Location].is_some();
        require!(
            name.place,
            !is_old || self.language.has(Feature::VaryingLocations),
            "'{}' cannot have a layout",
            declared.words & Words::STORAGE
        );
        self.require_for(declared, Id::Location, Feature::AttributeLocations)?;
        require!(name.place, !ty.holds(refused | Contents::BOOL | Contents::STRUCT), "{what} cannot be a '{ty}'");
        Ok(())
    }

    fn check_attribute(&self, declared: &Declared, ty: Type, name: Name) -> Result {
        declared.allow(COMMON, &[Id::Location, Id::Component], "a vertex input")?;
        let refused = if self.language.version.at_least(150, 0) { Contents::empty() } else { Contents::ARRAY };
        self.check_end(declared, ty, refused, "a vertex input", name)?;
        for (contents, feature) in
            [(Contents::INTEGER, Feature::Integers), (Contents::DOUBLE, Feature::DoubleAttributes)]
        {
            if ty.holds(contents) {
                self.language.require(feature, name.place, format_args!("a vertex input of type '{ty}'"))?;
            }
        }
        Ok(())
    }

    fn check_color(&self, declared: &Declared, ty: Type, name: Name) -> Result {
        let (layout, place) = (&declared.layout, declared.place);
        declared.allow(COMMON | Words::INVARIANT, &[Id::Location, Id::Component, Id::Index], "a fragment output")?;
        self.check_end(declared, ty, Contents::MATRIX | Contents::DOUBLE, "a fragment output", name)?;
        require!(place, !self.language.is_es() || ty.arrays().count() < 2, "a fragment output cannot be a '{ty}'");
        self.require_for(declared, Id::Index, Feature::OutputIndices)?;
        require!(place, layout[Id::Index].is_none() || layout[Id::Location].is_some(), "an index needs a location");
        require!(place, layout[Id::Index] <= Some(1), "an output's index must be 0 or 1");
        Ok(())
    }

    /// For a variable, or for a member with what its block says.
    pub(super) fn check_varying(
        &self,
        storage: Storage,
        declared: &Declared,
        ty: Type,
        name: Name,
        is_member: bool,
    ) -> Result {
        let (Name { place, .. }, language, stage) = (name, &self.language, self.stage);
        let qualifiers = declared.resolve(Default::default());
        let has_patches =
            matches!((storage, stage), (Storage::Output, Stage::TessControl) | (Storage::Input, Stage::TessEvaluation));
        require!(place, !qualifiers.patch || has_patches, "'patch' cannot qualify '{name}'");
        if qualifiers.invariant {
            self.check_invariance(Home::Interface(storage), name)?;
        }
        if declared.has(Words::VARYING) {
            let is_plain = !declared.has(Words::INTERPOLATION) || language.has(Feature::GpuShader4);
            require!(place, is_plain, "'{}' cannot qualify 'varying'", declared.words & Words::INTERPOLATION);
        }
        let is_refused = ty.holds(Contents::BOOL)
            || (ty.holds(Contents::INTEGER) && !language.has(Feature::Integers))
            || (ty.holds(Contents::STRUCT) && (!language.has(Feature::Glsl150) || declared.has(Words::VARYING)));
        let is_at_end =
            matches!((storage, stage), (Storage::Output, Stage::Vertex) | (Storage::Input, Stage::Fragment));
        let is_nested = match ty {
            Type::Array(array) => array.element.holds(Contents::ARRAY | Contents::STRUCT),
            Type::Struct(structure) => structure.contents.intersects(Contents::ARRAY | Contents::STRUCT),
            _ => false,
        };
        let is_too_deep = language.is_es() && (is_at_end || qualifiers.patch) && !is_member && is_nested;
        require!(place, !is_refused && !is_too_deep, "a '{ty}' cannot pass between stages");
        let is_interpolated =
            is_at_end && (stage == Stage::Fragment || (language.is_es() && language.version.number == 300));
        require!(
            place,
            !is_interpolated
                || qualifiers.interpolation == Interpolation::Flat
                || !ty.holds(Contents::INTEGER | Contents::DOUBLE),
            "'{name}' holds integers or doubles, so it must be flat"
        );
        Ok(())
    }

    pub(super) fn check_invariance(&self, home: Home, name: Name) -> Result {
        let version = self.language.version;
        let is_allowed = match (home, self.stage) {
            (Home::Interface(Storage::Output), Stage::Fragment) => version.at_least(130, 100),
            (Home::Interface(Storage::Output), _) => true,
            (Home::Interface(Storage::Input), Stage::Fragment) => {
                !version.at_least(0, 300) && name.text != "gl_FrontFacing"
            }
            (Home::Interface(Storage::Input), stage) => stage != Stage::Vertex && !version.is_es(),
            _ => false,
        };
        require!(name.place, is_allowed, "'{name}' cannot be invariant");
        Ok(())
    }

    fn uniform(&mut self, declared: &Declared<'a>, ty: Type<'a>, name: Name) -> Result<Qualifiers> {
        let (place, limits) = (name.place, self.limits);
        let (words, layouts, units): (_, &[Id], _) = match ty.innermost() {
            Type::Sampler(_) => (COMMON, &[Id::Location, Id::Binding], limits.combined.samplers),
            Type::Image(_) => (COMMON | Words::MEMORY, &[Id::Location, Id::Binding, Id::Format], limits.image_units),
            Type::Counter => (COMMON, &[Id::Binding, Id::Offset], 0),
            _ => (COMMON, &[Id::Location], 0),
        };
        let is_subroutine = ty.holds(Contents::SUBROUTINE);
        require!(
            place,
            is_subroutine == declared.subroutine.is_some_and(<[_]>::is_empty),
            "'{name}' needs both 'subroutine' and a subroutine type"
        );
        Declared { subroutine: declared.subroutine.filter(|_| !is_subroutine), ..*declared }.allow(
            words,
            layouts,
            "this uniform",
        )?;
        self.require_for(declared, Id::Location, Feature::UniformLocations)?;
        let mut qualifiers = declared.resolve(self.precision(declared, ty)?);
        if ty.innermost() == Type::Counter {
            require!(place, !ty.is_unsized(), "the array '{name}' needs a size");
            self.place_counters(&mut qualifiers, ty.elements(), place)?;
        } else {
            check_binding(qualifiers.binding, ty.elements(), units, place)?;
        }
        if let Type::Image(image) = ty.innermost() {
            self.check_format(image, declared, name)?;
        }
        Ok(qualifiers)
    }

    fn check_format(&self, image: Texture, declared: &Declared, name: Name) -> Result {
        let is_es = self.language.is_es();
        let Some(format) = declared.layout[Id::Format].and_then(|number| Format::numbered(number as u8)) else {
            require!(name.place, !is_es && declared.has(Words::WRITEONLY), "the image '{name}' needs a format");
            return Ok(());
        };
        require!(
            name.place,
            format.scalar == image.scalar,
            "'{}' is not a format for a '{}'",
            format.name,
            Type::Image(image)
        );
        let is_one_way = declared.has(Words::READONLY | Words::WRITEONLY);
        require!(
            name.place,
            !is_es || is_one_way || format.is_one_word(),
            "the image '{name}' must be readonly or writeonly"
        );
        Ok(())
    }

    /// Gives counters their offset, and moves their binding's next one past them.
    pub(super) fn place_counters(&mut self, qualifiers: &mut Qualifiers, count: u32, place: Place) -> Result {
        let Some(binding) = qualifiers.binding else { fail!(place, "a counter needs a binding") };
        check_binding(Some(binding), 1, self.limits.atomic_buffer_bindings, place)?;
        let next = self.shader.counter_offsets.entry(binding).or_default();
        let offset = *qualifiers.offset.get_or_insert(*next);
        *next = offset.saturating_add(count.saturating_mul(4));
        require!(place, offset.is_multiple_of(4), "a counter's offset must be a multiple of 4");
        require!(
            place,
            *next <= self.limits.atomic_buffer_size,
            "counters end past byte {}",
            self.limits.atomic_buffer_size
        );
        Ok(())
    }
}

pub fn check_binding(first: Option<u32>, count: u32, limit: u32, place: Place) -> Result {
    require!(place, first.is_none_or(|first| first.saturating_add(count) <= limit), "bindings must be below {limit}");
    Ok(())
}

pub fn check_component(declared: &Declared, ty: Type, has_location: bool) -> Result {
    let (Some(component), place) = (declared.layout[Id::Component], declared.place) else { return Ok(()) };
    require!(place, has_location, "a component needs a location");
    let Type::Numeric(vector @ Numeric { columns: 1, .. }) = ty.innermost() else {
        fail!(place, "a '{ty}' cannot have a component")
    };
    let is_aligned = vector.scalar != Scalar::Double || component.is_multiple_of(2);
    require!(place, is_aligned && component + vector.words() <= 4, "a '{ty}' does not fit at component {component}");
    Ok(())
}
