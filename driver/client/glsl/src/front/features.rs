//! The parts of the language that only some versions have. Extensions bring them earlier.

use std::fmt::Display;

use super::extensions::{EXTENSIONS, Extension};
use super::place::Place;
use super::version::{Profile, Version};
use crate::Result;

/// A row is a feature, then the first desktop version and the first ES version that have it; 0 stands for never.
macro_rules! features {
    ($($(#[$doc:meta])* $name:ident: $desktop:literal, $es:literal;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq)]
        pub enum Feature { $($(#[$doc])* $name),* }

        const FIRST_VERSIONS: &[(u16, u16)] = &[$(($desktop, $es)),*];
    };
}

features! {
    Always: 110, 100;
    Desktop: 110, 0;
    /// The built-ins of the fixed-function pipeline.
    Compatibility: 0, 0;
    /// `attribute` and `varying`, which ES 3.00 took away.
    OldStorage: 110, 0;
    /// `gl_FragColor`, `texture2D` and their kin, which ES 3.00 and the core profile of 4.20 took away.
    OldBuiltIns: 0, 0;
    Glsl120: 120, 300;
    Glsl130: 130, 300;
    Glsl140: 140, 300;
    Glsl150: 150, 300;
    /// What only EXT_gpu_shader4 has: `unsigned int`, `varying out`, and its names for functions.
    GpuShader4: 0, 0;
    /// Initialiser lists, swizzles of scalars, and local constants whose values are not known.
    Pack420: 420, 0;

    // Types and expressions.
    ArraysOfArrays: 430, 310;
    Conversions: 120, 0;
    Doubles: 400, 0;
    /// Of arrays of samplers and of uniform blocks.
    DynamicIndexing: 400, 320;
    /// Unsigned types, the bitwise operators, `%`, `flat`, and integers among inputs and outputs.
    Integers: 130, 300;
    MatrixFromMatrix: 120, 100;
    /// Among overloads that all need conversions, the best is chosen.
    RankedOverloads: 400, 0;
    ReturnConversions: 420, 0;
    SignConversions: 400, 0;
    Subroutines: 400, 0;
    VectorLength: 420, 310;

    // Qualifiers and blocks.
    AdvancedBlending: 0, 320;
    AttributeLocations: 330, 300;
    Bindings: 420, 310;
    Centroid: 120, 300;
    ConservativeDepth: 420, 0;
    CoordinateConventions: 150, 0;
    DoubleAttributes: 410, 0;
    EnhancedLayouts: 440, 0;
    /// In any order, and with several layouts.
    FreeQualifiers: 420, 310;
    InOut: 130, 300;
    InOutBlocks: 150, 320;
    Invariance: 120, 100;
    Layouts: 140, 300;
    MemoryQualifiers: 420, 310;
    NoPerspective: 130, 0;
    OutputIndices: 330, 0;
    Precise: 400, 320;
    Precisions: 130, 100;
    SampleInterpolation: 400, 320;
    StorageBlocks: 430, 310;
    UniformBlocks: 140, 300;
    UniformInitializers: 120, 0;
    UniformLocations: 430, 310;
    VaryingLocations: 410, 310;

    // Stages.
    ComputeShaders: 430, 310;
    GeometryInvocations: 400, 320;
    GeometryShaders: 150, 320;
    Streams: 400, 0;
    Tessellation: 400, 320;

    // Samplers, images and counters.
    ArraySamplers: 130, 300;
    BufferSamplers: 140, 320;
    CounterOperations: 460, 0;
    CounterOperationsArb: 0, 0;
    Counters: 420, 310;
    CubeArrays: 400, 320;
    CubeShadowSamplers: 130, 300;
    ExtendedFormats: 420, 0;
    ExternalSamplers: 0, 0;
    FloatImageExchange: 450, 320;
    /// Gathering with variable offsets, or with four.
    FullGather: 400, 320;
    Gather: 400, 310;
    /// Gathering any component, or comparisons.
    GatherForms: 400, 310;
    ImageAtomics: 420, 320;
    ImageSize: 430, 310;
    Images: 420, 310;
    IntegerRectangles: 140, 0;
    MultisampleArrays: 150, 320;
    MultisampleSamplers: 150, 310;
    QueryLevels: 430, 0;
    QueryLod: 400, 0;
    QueryLodArb: 0, 0;
    SampleCounts: 450, 0;
    ShadowLod: 0, 0;
    ShadowSamplers: 110, 300;
    ShadowSamplersExt: 0, 0;
    TextureArrayExt: 0, 0;
    TextureLodArb: 0, 0;
    TextureLodExt: 0, 0;
    VolumeSamplers: 110, 300;

    // Other functions.
    BitCasts: 330, 300;
    BitFunctions: 400, 310;
    DerivativeControl: 450, 0;
    Derivatives: 110, 300;
    FusedMultiplyAdd: 400, 320;
    IntegerMix: 450, 310;
    Pack2x16: 420, 300;
    Pack4x8: 400, 310;
    PackUnorm2x16: 400, 300;
    Votes: 460, 0;
    VotesArb: 0, 0;
    VotesExt: 0, 0;

    // Variables.
    BoundingBox: 0, 320;
    BoundingBoxExt: 0, 0;
    BoundingBoxOes: 0, 0;
    ClipDistances: 130, 0;
    CullDistances: 450, 0;
    DrawParameters: 460, 0;
    DrawParametersArb: 0, 0;
    FragmentDepth: 110, 300;
    FragmentDepthExt: 0, 0;
    FragmentLayer: 430, 320;
    FragmentViewport: 430, 0;
    GeometryPointSize: 150, 0;
    HelperInvocation: 450, 310;
    InstanceId: 140, 300;
    InstanceIdArb: 0, 0;
    InstanceIdExt: 0, 0;
    MaxSamples: 450, 320;
    SampleMaskIn: 400, 320;
    SampleVariables: 400, 320;
    PostDepthCoverage: 0, 0;
    StencilExport: 0, 0;
    TessellationPointSize: 150, 0;
    VertexLayer: 0, 0;
    VertexViewport: 0, 0;
    Viewports: 410, 0;
}

/// What one shader is written in.
#[derive(Clone, Copy)]
pub struct Language {
    pub version: Version,
    features: [bool; FIRST_VERSIONS.len()],
}

impl Language {
    pub fn new(mut version: Version, extensions: &[&Extension]) -> Self {
        let mut features = std::array::from_fn(|row| version.at_least(FIRST_VERSIONS[row].0, FIRST_VERSIONS[row].1));
        let mut add = |feature: Feature, has: bool| features[feature as usize] |= has;
        for &feature in extensions.iter().flat_map(|extension| extension.features) {
            add(feature, true);
            if feature == Feature::Compatibility {
                version.profile = Profile::Compatibility;
            }
        }
        let is_compatible = version.profile == Profile::Compatibility;
        add(Feature::Compatibility, is_compatible);
        add(Feature::OldStorage, !version.at_least(0, 300));
        add(Feature::OldBuiltIns, is_compatible || !version.at_least(420, 300));
        Self { version, features }
    }

    pub fn has(&self, feature: Feature) -> bool {
        self.features[feature as usize]
    }

    pub fn has_any(&self, features: &[Feature]) -> bool {
        features.iter().any(|&feature| self.has(feature))
    }

    pub fn has_all(&self, features: &[Feature]) -> bool {
        features.iter().all(|&feature| self.has(feature))
    }

    pub fn is_es(&self) -> bool {
        self.version.is_es()
    }

    /// Fails, saying what would allow `what`, unless the language has the feature.
    pub fn require(&self, feature: Feature, place: Place, what: impl Display) -> Result {
        if self.has(feature) { Ok(()) } else { Err(place.error(self.lacks(feature, &what))) }
    }

    #[cold]
    fn lacks(&self, feature: Feature, what: &dyn Display) -> String {
        let (desktop, es) = FIRST_VERSIONS[feature as usize];
        let first = Version { number: if self.is_es() { es } else { desktop }, ..self.version };
        let brings = |extension: &&Extension| extension.suits(self.version) && extension.features.contains(&feature);
        let mut remedies: Vec<_> = (first.number != 0).then(|| first.to_string()).into_iter().collect();
        remedies.extend(EXTENSIONS.iter().filter(brings).map(|extension| extension.name.to_owned()));
        match feature {
            Feature::Compatibility | Feature::OldBuiltIns if !self.is_es() => {
                format!("{what} needs the compatibility profile")
            }
            _ if remedies.is_empty() => format!("{what} is not part of {}", self.version),
            _ => format!("{what} needs {}", remedies.join(" or ")),
        }
    }
}
