//! The built-in functions that take a sampler. A name says what is done, and the signatures follow from the sampler.

use super::{Form, Operation, Overload};
use crate::Scalar::{self, Float, Int};
use crate::TextureShape::{self, *};
use crate::front::features::Feature::{self, *};
use crate::front::features::Language;
use crate::front::typed::Type;
use crate::{Basic, Numeric, Stage, Texture};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Lookup {
    /// Takes coordinates, a reference if they have no room for it, the detail, an offset, and perhaps a bias.
    Sample {
        projective: bool,
        detail: Detail,
        offset: bool,
    },
    /// Takes coordinates, a level or sample if there are several, and an offset.
    Fetch {
        offset: bool,
    },
    /// Takes coordinates, a reference, none, one or four offsets, and perhaps a component.
    Gather {
        offsets: u8,
    },
    Size,
    Lod,
    Levels,
    Samples,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Detail {
    Implicit,
    Level,
    Gradients,
}

const FUNCTIONS: &[(&str, Feature, Lookup)] = &[
    ("texelFetch", Glsl130, Lookup::Fetch { offset: false }),
    ("texelFetchOffset", Glsl130, Lookup::Fetch { offset: true }),
    ("textureGather", Gather, Lookup::Gather { offsets: 0 }),
    ("textureGatherOffset", Gather, Lookup::Gather { offsets: 1 }),
    ("textureGatherOffsets", FullGather, Lookup::Gather { offsets: 4 }),
    ("textureSize", Glsl130, Lookup::Size),
    ("textureSize", CubeArrays, Lookup::Size),
    ("textureQueryLod", QueryLod, Lookup::Lod),
    ("textureQueryLod", QueryLodArb, Lookup::Lod),
    ("textureQueryLOD", QueryLodArb, Lookup::Lod),
    ("textureQueryLevels", QueryLevels, Lookup::Levels),
    ("textureSamples", SampleCounts, Lookup::Samples),
];

/// How the older names spell a shape, and whether it is arrayed.
const SHAPES: &[(&str, TextureShape, bool)] = &[
    ("1DArray", Line, true),
    ("2DArray", Plane, true),
    ("2DRect", Rectangle, false),
    ("1D", Line, false),
    ("2D", Plane, false),
    ("3D", Volume, false),
    ("Cube", Cube, false),
    ("Buffer", Buffer, false),
];

impl Texture {
    /// The coordinates of a position, without its layer.
    pub(crate) fn axes(self) -> u8 {
        match self.shape {
            Line | Buffer => 1,
            Plane | Rectangle | External => 2,
            Volume | Cube => 3,
        }
    }

    pub(crate) fn has_levels(self) -> bool {
        !self.multisampled && !matches!(self.shape, Rectangle | Buffer)
    }

    /// Where a shadow lookup's coordinates hold its reference. At 4 it is an argument of its own.
    pub(crate) fn reference_position(self) -> u8 {
        (self.axes() + u8::from(self.arrayed)).max(2)
    }
}

pub(super) fn vector(scalar: Scalar, rows: u8) -> Form {
    Form::One(Basic::Numeric(Numeric::vector(scalar, rows)))
}

pub(super) fn size_type(texture: Texture) -> Type<'static> {
    Type::vector(Int, if texture.shape == Cube { 2 } else { texture.axes() } + u8::from(texture.arrayed))
}

fn take(rest: &mut &str, prefix: &str) -> bool {
    rest.strip_prefix(prefix).map(|after| *rest = after).is_some()
}

/// Reads `[Proj][Lod|Grad][Offset]`.
fn take_sampling(rest: &mut &str) -> Lookup {
    let projective = take(rest, "Proj");
    let details = [("Lod", Detail::Level), ("Grad", Detail::Gradients)];
    let detail = details.into_iter().find(|(word, _)| take(rest, word)).map_or(Detail::Implicit, |row| row.1);
    Lookup::Sample { projective, detail, offset: take(rest, "Offset") }
}

/// A function whose name leaves the type to the sampler.
fn generic(name: &str, language: &Language, stage: Stage) -> Option<Lookup> {
    if let Some(&(.., lookup)) = FUNCTIONS.iter().find(|row| row.0 == name && language.has(row.1)) {
        return (lookup != Lookup::Lod || stage == Stage::Fragment).then_some(lookup);
    }
    let mut rest = name.strip_prefix("texture").filter(|_| language.has_any(&[Glsl130, CubeArrays]))?;
    Some(take_sampling(&mut rest)).filter(|_| rest.is_empty())
}

/// A function such as `texture2DProj`, which names its sampler's shape.
struct Shaped {
    lookup: Lookup,
    shape: TextureShape,
    arrayed: bool,
    shadow: bool,
}

impl Shaped {
    fn parse(mut name: &str, language: &Language, stage: Stage) -> Option<Self> {
        let rest = &mut name;
        let verb = ["textureSize", "texelFetch", "texture", "shadow"].into_iter().find(|verb| take(rest, verb))?;
        let &(_, shape, arrayed) = SHAPES.iter().find(|row| take(rest, row.0))?;
        let lookup = match verb {
            "textureSize" => Lookup::Size,
            "texelFetch" => Lookup::Fetch { offset: take(rest, "Offset") },
            _ => take_sampling(rest),
        };
        Some(Self { lookup, shape, arrayed, shadow: verb == "shadow" }).filter(|it| it.exists(rest, language, stage))
    }

    fn exists(&self, vendor: &str, language: &Language, stage: Stage) -> bool {
        let has = |feature| language.has(feature);
        match (self.lookup, vendor) {
            (_, "") if has(GpuShader4) => true,
            _ if self.shadow && self.shape == Cube => false,
            (Lookup::Sample { detail, offset: false, .. }, _) => match (detail, vendor) {
                (Detail::Gradients, "ARB") => has(TextureLodArb) && !self.arrayed,
                (Detail::Implicit, "EXT") => self.shadow && has(ShadowSamplersExt),
                (_, "EXT") => !self.shadow && self.shape != Volume && has(TextureLodExt),
                (Detail::Level, "") if stage == Stage::Fragment && !has(Glsl130) && !has(TextureLodArb) => false,
                (Detail::Implicit | Detail::Level, "") => match self.shape {
                    _ if self.arrayed => has(TextureArrayExt),
                    Rectangle => has(Desktop),
                    _ => has(OldBuiltIns) && (has(Desktop) || !self.shadow),
                },
                _ => false,
            },
            _ => false,
        }
    }

    fn takes(&self, texture: Texture, language: &Language) -> bool {
        let shape = if texture.shape == External { Plane } else { texture.shape };
        (shape, texture.arrayed, texture.multisampled) == (self.shape, self.arrayed, false)
            && (texture.shadow == self.shadow || self.lookup == Lookup::Size)
            && (texture.scalar == Float || language.has(GpuShader4))
    }
}

pub fn exists(name: &str, language: &Language, stage: Stage) -> bool {
    generic(name, language, stage).is_some() || Shaped::parse(name, language, stage).is_some()
}

pub(super) fn overloads(name: &str, texture: Texture, language: &Language, stage: Stage) -> Vec<Overload> {
    let shaped = Shaped::parse(name, language, stage).filter(|shaped| shaped.takes(texture, language));
    let Some(lookup) = shaped.as_ref().map(|shaped| shaped.lookup).or(generic(name, language, stage)) else {
        return Vec::new();
    };
    // Desktop GLSL's old shadow functions give vectors.
    let is_scalar = texture.shadow && (shaped.is_none() || language.is_es());
    let result = match lookup {
        Lookup::Sample { .. } if is_scalar => Type::FLOAT,
        Lookup::Sample { .. } | Lookup::Fetch { .. } | Lookup::Gather { .. } => Type::vector(texture.scalar, 4),
        Lookup::Size => size_type(texture),
        Lookup::Lod => Type::vector(Float, 2),
        Lookup::Levels | Lookup::Samples => Type::INT,
    };
    let overload = |rest: Vec<Form>| {
        Overload::new(result, [Form::One(Basic::Sampler(texture))].into_iter().chain(rest), Operation::Texture(lookup))
    };
    parameters(lookup, texture, language, stage).into_iter().map(overload).collect()
}

/// Each list of parameters that may follow the sampler.
fn parameters(lookup: Lookup, texture: Texture, language: &Language, stage: Stage) -> Vec<Vec<Form>> {
    let Texture { shape, arrayed, shadow, multisampled, .. } = texture;
    let (axes, int) = (texture.axes(), vector(Int, 1));
    let (coordinates, offset_type) = (axes + u8::from(arrayed), vector(Int, axes));
    let is_filtered = !multisampled && shape != Buffer;
    let list = |forms: &[(bool, Form)]| forms.iter().filter(|form| form.0).map(|form| form.1).collect::<Vec<_>>();
    match lookup {
        Lookup::Sample { projective, detail, offset } if is_filtered => {
            sampling_parameters(texture, projective, detail, offset, language, stage)
        }
        Lookup::Fetch { offset } if !shadow && shape != Cube && (!offset || (is_filtered && shape != External)) => {
            let has_number = multisampled || texture.has_levels();
            vec![list(&[(true, vector(Int, coordinates)), (has_number, int), (offset, offset_type)])]
        }
        Lookup::Gather { offsets } => {
            let is_gathered = match shape {
                Plane => !multisampled,
                Cube => offsets == 0,
                Rectangle => language.has(GatherForms),
                _ => false,
            };
            let four = Form::Four(Basic::Numeric(Numeric::vector(Int, 2)));
            let plain = list(&[
                (true, vector(Float, coordinates)),
                (shadow, vector(Float, 1)),
                (offsets == 1, offset_type),
                (offsets == 4, four),
            ]);
            match (shadow, language.has(GatherForms)) {
                _ if !is_gathered => Vec::new(),
                (true, false) => Vec::new(),
                (false, true) => vec![[&plain[..], &[int]].concat(), plain],
                _ => vec![plain],
            }
        }
        Lookup::Size => vec![list(&[(texture.has_levels(), int)])],
        Lookup::Lod if texture.has_levels() => vec![vec![vector(Float, axes)]],
        Lookup::Levels if texture.has_levels() => vec![Vec::new()],
        Lookup::Samples if multisampled => vec![Vec::new()],
        _ => Vec::new(),
    }
}

fn sampling_parameters(
    texture: Texture,
    projective: bool,
    detail: Detail,
    offset: bool,
    language: &Language,
    stage: Stage,
) -> Vec<Vec<Form>> {
    let (Texture { shape, arrayed, shadow, .. }, axes, float) = (texture, texture.axes(), vector(Float, 1));
    // These fill their coordinates, and have fewer forms.
    let is_wide_shadow = shadow && texture.reference_position() >= 3 && !language.has(ShadowLod);
    let has_own_reference = shadow && texture.reference_position() == 4;
    let is_missing = (projective && (arrayed || shape == Cube))
        || (offset
            && (matches!(shape, Cube | External)
                || (is_wide_shadow && detail == Detail::Implicit && language.is_es())))
        || (detail == Detail::Level && (is_wide_shadow || matches!(shape, Rectangle | External)))
        || (detail == Detail::Gradients && (has_own_reference || shape == External));
    let widths = match (projective, shadow) {
        _ if is_missing => vec![],
        (true, false) if axes < 3 => vec![axes + 1, 4],
        (true, _) => vec![4],
        (false, true) => vec![(texture.reference_position() + 1).min(4)],
        (false, false) => vec![axes + u8::from(arrayed)],
    };
    let has_bias =
        detail == Detail::Implicit && stage == Stage::Fragment && shape != Rectangle && !(is_wide_shadow && arrayed);
    let mut lists = Vec::new();
    for width in widths {
        let mut list = vec![vector(Float, width)];
        list.extend(has_own_reference.then_some(float));
        match detail {
            Detail::Implicit => {}
            Detail::Level => list.push(float),
            Detail::Gradients => list.extend([vector(Float, axes); 2]),
        }
        list.extend(offset.then(|| vector(Int, axes)));
        lists.extend(has_bias.then(|| [&list[..], &[float]].concat()));
        lists.push(list);
    }
    lists
}
