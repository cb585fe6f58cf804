//! The words that mean something to the language. Each is an ordinary name in the versions that lack it.

use std::sync::LazyLock;

use foldhash::HashMap;

use super::lexer::Kind;
use super::tree::Words;
use crate::front::features::Feature::{self, *};
use crate::front::features::Language;
use crate::front::typed::Type;
use crate::{Basic, Numeric, Scalar, Texture, TextureShape};

/// Words that shape the grammar.
const KEYWORDS: &[(&str, Feature)] = &[
    ("break continue discard do else for if return struct void while", Always),
    ("case default switch", Glsl130),
    ("layout", Layouts),
    ("precision", Precisions),
    ("subroutine", Subroutines),
    ("unsigned", GpuShader4),
];

pub const QUALIFIERS: &[(&str, Words, Feature)] = &[
    ("attribute", Words::ATTRIBUTE, OldStorage),
    ("buffer", Words::BUFFER, StorageBlocks),
    ("centroid", Words::CENTROID, Centroid),
    ("coherent", Words::COHERENT, MemoryQualifiers),
    ("const", Words::CONST, Always),
    ("flat", Words::FLAT, Integers),
    ("highp", Words::HIGHP, Precisions),
    ("in", Words::IN, Always),
    ("inout", Words::INOUT, Always),
    ("invariant", Words::INVARIANT, Invariance),
    ("lowp", Words::LOWP, Precisions),
    ("mediump", Words::MEDIUMP, Precisions),
    ("noperspective", Words::NOPERSPECTIVE, NoPerspective),
    ("out", Words::OUT, Always),
    ("patch", Words::PATCH, Tessellation),
    ("precise", Words::PRECISE, Precise),
    ("readonly", Words::READONLY, MemoryQualifiers),
    ("restrict", Words::RESTRICT, MemoryQualifiers),
    ("sample", Words::SAMPLE, SampleInterpolation),
    ("shared", Words::SHARED, ComputeShaders),
    ("smooth", Words::SMOOTH, Glsl130),
    ("uniform", Words::UNIFORM, Always),
    ("varying", Words::VARYING, OldStorage),
    ("volatile", Words::VOLATILE, MemoryQualifiers),
    ("writeonly", Words::WRITEONLY, MemoryQualifiers),
];

/// Words that are reserved where they are not keywords, from these desktop and ES versions on; 0 stands for never.
const RESERVED: &[(&str, u16, u16)] = &[
    ("asm cast class default double dvec2 dvec3 dvec4 enum extern external fixed fvec2 fvec3 fvec4 goto", 110, 100),
    ("half hvec2 hvec3 hvec4 inline input interface long namespace noinline output public short sizeof", 110, 100),
    ("static switch template this typedef union unsigned using volatile sampler3DRect", 110, 100),
    ("sampler1D sampler3D sampler1DShadow sampler2DShadow sampler2DRect sampler2DRectShadow", 110, 100),
    ("highp lowp mediump precision", 120, 100),
    ("flat superp", 130, 100),
    ("samplerBuffer", 130, 300),
    ("active common filter partition", 130, 300),
    (
        "attribute varying coherent restrict readonly writeonly atomic_uint noperspective patch sample subroutine",
        0,
        300,
    ),
    ("resource", 420, 300),
    ("sampler1DArray sampler1DArrayShadow isampler1D isampler1DArray usampler1D usampler1DArray", 0, 300),
    ("isampler2DRect usampler2DRect isamplerBuffer usamplerBuffer", 0, 300),
    ("sampler2DMS isampler2DMS usampler2DMS sampler2DMSArray isampler2DMSArray usampler2DMSArray", 0, 300),
    ("image1D image2D image3D imageCube image1DArray image2DArray imageBuffer", 130, 300),
    ("iimage1D iimage2D iimage3D iimageCube iimage1DArray iimage2DArray iimageBuffer", 130, 300),
    ("uimage1D uimage2D uimage3D uimageCube uimage1DArray uimage2DArray uimageBuffer", 130, 300),
    ("image2DRect iimage2DRect uimage2DRect image2DMS iimage2DMS uimage2DMS", 0, 310),
    ("image2DMSArray iimage2DMSArray uimage2DMSArray", 0, 310),
];

/// Whether this is one of the words that later versions set free again.
fn is_reserved_for_a_time(word: &str, language: &Language) -> bool {
    let version = language.version;
    match word {
        "packed" => !version.at_least(440, 300),
        "row_major" => version.at_least(130, 0) && !version.at_least(440, 0),
        "image1DShadow" | "image2DShadow" | "image1DArrayShadow" | "image2DArrayShadow" => {
            version.at_least(130, 0) && !version.at_least(420, 0)
        }
        _ => false,
    }
}

/// Each shape of texture: whether it is arrayed and multisampled, then what its samplers need, and what its shadow
/// sampler needs if it has one.
type Shape = (TextureShape, bool, bool, &'static [Feature], Option<&'static [Feature]>);

const SHAPES: &[Shape] = &[
    (TextureShape::Line, false, false, &[Desktop], Some(&[])),
    (TextureShape::Line, true, false, &[Desktop, ArraySamplers], Some(&[])),
    (TextureShape::Plane, false, false, &[], Some(&[ShadowSamplers])),
    (TextureShape::Plane, true, false, &[ArraySamplers], Some(&[])),
    (TextureShape::Plane, false, true, &[MultisampleSamplers], None),
    (TextureShape::Plane, true, true, &[MultisampleArrays], None),
    (TextureShape::Volume, false, false, &[VolumeSamplers], None),
    (TextureShape::Cube, false, false, &[], Some(&[CubeShadowSamplers])),
    (TextureShape::Cube, true, false, &[CubeArrays], Some(&[])),
    // Shaders use rectangle textures without asking, since every driver lets them.
    (TextureShape::Rectangle, false, false, &[Desktop], Some(&[])),
    (TextureShape::Buffer, false, false, &[BufferSamplers], None),
];

#[derive(Default)]
struct Word {
    /// What it is in a language with all of these features.
    meaning: Option<(Kind, Vec<Feature>)>,
    reserved_since: (u16, u16),
}

#[derive(Default)]
struct Dictionary(HashMap<String, Word>);

impl Dictionary {
    fn define(&mut self, word: &str, kind: Kind, features: &[Feature]) {
        self.0.entry(word.to_owned()).or_default().meaning = Some((kind, features.to_vec()));
    }

    fn define_type(&mut self, basic: Basic, features: &[&[Feature]]) {
        self.define(&Type::from(basic).to_string(), Kind::Type(basic), &features.concat());
    }

    fn define_numerics(&mut self) {
        use Scalar::*;
        for (scalar, feature) in [(Float, Always), (Int, Always), (Bool, Always), (Uint, Integers), (Double, Doubles)] {
            (1..=4).for_each(|rows| self.define_type(Basic::Numeric(Numeric::vector(scalar, rows)), &[&[feature]]));
        }
        self.define_type(Basic::Numeric(Numeric::UINT), &[&[Glsl130]]);
        for (scalar, name, feature) in [(Float, "mat", Always), (Double, "dmat", Doubles)] {
            for (columns, rows) in (2..=4).flat_map(|columns| (2..=4).map(move |rows| (columns, rows))) {
                let matrix = Basic::Numeric(Numeric { scalar, columns, rows });
                self.define_type(matrix, &[&[feature]]);
                self.define(&format!("{name}{columns}x{rows}"), Kind::Type(matrix), &[feature, Glsl120]);
            }
        }
    }

    fn define_opaque_types(&mut self) {
        for &(shape, arrayed, multisampled, needs, shadow) in SHAPES {
            let texture = Texture { scalar: Scalar::Float, shape, arrayed, shadow: false, multisampled };
            // Desktop GLSL's images came in all shapes at once.
            let image_needs = match (shape, arrayed) {
                _ if multisampled => &[Desktop],
                (TextureShape::Buffer, _) | (TextureShape::Cube, true) => &[][..],
                _ => needs,
            };
            let integers = if shape == TextureShape::Rectangle { IntegerRectangles } else { Integers };
            for (scalar, feature) in [(Scalar::Float, Always), (Scalar::Int, integers), (Scalar::Uint, integers)] {
                self.define_type(Basic::Sampler(Texture { scalar, ..texture }), &[needs, &[feature]]);
                self.define_type(Basic::Image(Texture { scalar, ..texture }), &[image_needs, &[Images]]);
            }
            if let Some(more) = shadow {
                self.define_type(Basic::Sampler(Texture { shadow: true, ..texture }), &[needs, more]);
            }
        }
        let (scalar, shape) = (Scalar::Float, TextureShape::External);
        let external = Texture { scalar, shape, arrayed: false, shadow: false, multisampled: false };
        self.define_type(Basic::Sampler(external), &[&[ExternalSamplers]]);
        self.define_type(Basic::AtomicCounter, &[&[Counters]]);
    }
}

static DICTIONARY: LazyLock<Dictionary> = LazyLock::new(|| {
    let mut dictionary = Dictionary::default();
    for &(words, feature) in KEYWORDS {
        words.split(' ').for_each(|word| dictionary.define(word, Kind::Keyword, &[feature]));
    }
    QUALIFIERS.iter().for_each(|&(word, bit, feature)| dictionary.define(word, Kind::Qualifier(bit), &[feature]));
    dictionary.define_numerics();
    dictionary.define_opaque_types();
    for &(words, desktop, es) in RESERVED {
        words
            .split(' ')
            .for_each(|word| dictionary.0.entry(word.to_owned()).or_default().reserved_since = (desktop, es));
    }
    dictionary
});

/// ES has images of these two shapes only where it has the samplers.
fn lacks_image_shape(kind: Kind, language: &Language) -> bool {
    let feature = match kind {
        Kind::Type(Basic::Image(Texture { shape: TextureShape::Buffer, .. })) => BufferSamplers,
        Kind::Type(Basic::Image(Texture { shape: TextureShape::Cube, arrayed: true, .. })) => CubeArrays,
        _ => return false,
    };
    language.is_es() && !language.has(feature)
}

pub fn classify(text: &str, language: &Language) -> Kind {
    match DICTIONARY.0.get(text) {
        Some(Word { meaning: Some((kind, needs)), .. })
            if language.has_all(needs) && !lacks_image_shape(*kind, language) =>
        {
            *kind
        }
        Some(&Word { reserved_since: (desktop, es), .. }) if language.version.at_least(desktop, es) => Kind::Reserved,
        _ if is_reserved_for_a_time(text, language) => Kind::Reserved,
        _ => Kind::Name,
    }
}

/// A feature that this language lacks, and that would give the word a meaning.
pub fn missing_feature(text: &str, language: &Language) -> Option<Feature> {
    DICTIONARY.0.get(text)?.meaning.as_ref()?.1.iter().copied().find(|&feature| !language.has(feature))
}

/// The type that a keyword names in some version.
pub fn type_named(text: &str) -> Option<Basic> {
    match DICTIONARY.0.get(text)?.meaning {
        Some((Kind::Type(basic), _)) => Some(basic),
        _ => None,
    }
}
