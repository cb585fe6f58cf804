//! The built-in variables, and the structures of GL's state.

use crate::Limits;
use crate::Stage::{self, *};
use crate::front::declaration::Storage::{self, Input, Output, Uniform};
use crate::front::features::Feature::{self, *};
use crate::front::features::Language;

#[derive(Clone, Copy)]
pub enum Size {
    Single,
    Fixed(fn(&Limits) -> u32),
    /// The shader chooses, up to this.
    AtMost(fn(&Limits) -> u32),
}

#[derive(Clone, Copy)]
pub struct Row {
    /// Each follows `gl_`.
    names: &'static str,
    /// A keyword, or one of [`STRUCTURES`].
    pub ty: &'static str,
    pub size: Size,
    pub storage: Storage,
    stages: &'static [Stage],
    pub feature: Feature,
}

const fn row(
    storage: Storage,
    stages: &'static [Stage],
    ty: &'static str,
    names: &'static str,
    feature: Feature,
) -> Row {
    Row { names, ty, size: Size::Single, storage, stages, feature }
}

const fn state(ty: &'static str, names: &'static str) -> Row {
    row(Uniform, &Stage::ALL, ty, names, Compatibility)
}

const fn per_vertex(ty: &'static str, names: &'static str, feature: Feature) -> Row {
    row(Output, &[Vertex, TessEvaluation, Geometry], ty, names, feature)
}

impl Row {
    const fn times(self, count: fn(&Limits) -> u32) -> Self {
        Self { size: Size::Fixed(count), ..self }
    }

    const fn up_to(self, count: fn(&Limits) -> u32) -> Self {
        Self { size: Size::AtMost(count), ..self }
    }

    pub fn names(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.names.split(' ')
    }

    pub fn has(&self, name: &str) -> bool {
        name.strip_prefix("gl_").is_some_and(|name| self.names().any(|own| own == name))
    }
}

/// The members of `gl_PerVertex`.
pub const PER_VERTEX: &[Row] = &[
    per_vertex("vec4", "Position", Always),
    per_vertex("float", "PointSize", Always),
    per_vertex("float", "ClipDistance", ClipDistances).up_to(|limits| limits.clip_distances),
    per_vertex("float", "CullDistance", CullDistances).up_to(|limits| limits.cull_distances),
    per_vertex("vec4", "ClipVertex FrontColor BackColor FrontSecondaryColor BackSecondaryColor", Compatibility),
    per_vertex("vec4", "TexCoord", Compatibility).up_to(|limits| limits.texture_coordinates),
    per_vertex("float", "FogFragCoord", Compatibility),
];

/// The members of `gl_PerFragment`.
pub const PER_FRAGMENT: &[Row] = &[
    row(Input, &[Fragment], "vec4", "Color SecondaryColor", Compatibility),
    row(Input, &[Fragment], "vec4", "TexCoord", Compatibility).up_to(|limits| limits.texture_coordinates),
    row(Input, &[Fragment], "float", "FogFragCoord", Compatibility),
];

#[rustfmt::skip]
const OTHERS: &[Row] = &[
    row(Input, &[Vertex], "int", "VertexID", Integers),
    row(Input, &[Vertex], "int", "InstanceID", InstanceId),
    row(Input, &[Vertex], "int", "BaseVertex BaseInstance DrawID", DrawParameters),
    row(Input, &[Vertex], "vec4", "Vertex Color SecondaryColor", Compatibility),
    row(Input, &[Vertex], "vec4", "MultiTexCoord0 MultiTexCoord1 MultiTexCoord2 MultiTexCoord3", Compatibility),
    row(Input, &[Vertex], "vec4", "MultiTexCoord4 MultiTexCoord5 MultiTexCoord6 MultiTexCoord7", Compatibility),
    row(Input, &[Vertex], "vec3", "Normal", Compatibility),
    row(Input, &[Vertex], "float", "FogCoord", Compatibility),
    row(Output, &[Vertex, TessEvaluation], "int", "Layer", VertexLayer),
    row(Output, &[Vertex, TessEvaluation], "int", "ViewportIndex", VertexViewport),

    row(Input, &[TessControl, TessEvaluation], "int", "PatchVerticesIn PrimitiveID", Tessellation),
    row(Input, &[TessControl], "int", "InvocationID", Tessellation),
    row(Output, &[TessControl], "float", "TessLevelOuter", Tessellation).times(|_| 4),
    row(Output, &[TessControl], "float", "TessLevelInner", Tessellation).times(|_| 2),
    row(Output, &[TessControl], "vec4", "BoundingBox", BoundingBox).times(|_| 2),
    row(Input, &[TessEvaluation], "float", "TessLevelOuter", Tessellation).times(|_| 4),
    row(Input, &[TessEvaluation], "float", "TessLevelInner", Tessellation).times(|_| 2),
    row(Input, &[TessEvaluation], "vec3", "TessCoord", Tessellation),

    row(Input, &[Geometry], "int", "PrimitiveIDIn", GeometryShaders),
    row(Input, &[Geometry], "int", "InvocationID", GeometryInvocations),
    row(Output, &[Geometry], "int", "PrimitiveID Layer", GeometryShaders),
    row(Output, &[Geometry], "int", "ViewportIndex", Viewports),

    row(Input, &[Fragment], "vec4", "FragCoord", Always),
    row(Input, &[Fragment], "bool", "FrontFacing", Always),
    row(Input, &[Fragment], "vec2", "PointCoord", Always),
    row(Input, &[Fragment], "int", "PrimitiveID", GeometryShaders),
    row(Input, &[Fragment], "int", "PrimitiveID", Tessellation),
    row(Input, &[Fragment], "int", "PrimitiveID", GpuShader4),
    row(Input, &[Fragment], "int", "Layer", FragmentLayer),
    row(Input, &[Fragment], "int", "ViewportIndex", FragmentViewport),
    row(Input, &[Fragment], "int", "SampleID", SampleVariables),
    row(Input, &[Fragment], "vec2", "SamplePosition", SampleVariables),
    row(Input, &[Fragment], "int", "SampleMaskIn", SampleMaskIn).times(|_| 1),
    row(Input, &[Fragment], "bool", "HelperInvocation", HelperInvocation),
    row(Input, &[Fragment], "float", "ClipDistance", ClipDistances).up_to(|limits| limits.clip_distances),
    row(Input, &[Fragment], "float", "CullDistance", CullDistances).up_to(|limits| limits.cull_distances),
    row(Output, &[Fragment], "vec4", "FragColor", OldBuiltIns),
    row(Output, &[Fragment], "vec4", "FragData", OldBuiltIns).times(|limits| limits.draw_buffers),
    row(Output, &[Fragment], "vec4", "SecondaryFragColorEXT", OutputIndices),
    row(Output, &[Fragment], "vec4", "SecondaryFragDataEXT", OutputIndices).times(|limits| limits.dual_source_draw_buffers),
    row(Output, &[Fragment], "float", "FragDepth", FragmentDepth),
    row(Output, &[Fragment], "int", "SampleMask", SampleVariables).times(|_| 1),
    row(Output, &[Fragment], "int", "FragStencilRefARB", StencilExport),

    row(Input, &[Compute], "uvec3", "NumWorkGroups WorkGroupID LocalInvocationID GlobalInvocationID", Always),
    row(Input, &[Compute], "uint", "LocalInvocationIndex", Always),

    row(Uniform, &Stage::ALL, "gl_DepthRangeParameters", "DepthRange", Always),
    row(Uniform, &Stage::ALL, "int", "NumSamples", SampleVariables),
    state("mat4", "ModelViewMatrix ModelViewMatrixInverse ModelViewMatrixTranspose ModelViewMatrixInverseTranspose"),
    state("mat4", "ProjectionMatrix ProjectionMatrixInverse ProjectionMatrixTranspose ProjectionMatrixInverseTranspose"),
    state("mat4", "ModelViewProjectionMatrix ModelViewProjectionMatrixInverse"),
    state("mat4", "ModelViewProjectionMatrixTranspose ModelViewProjectionMatrixInverseTranspose"),
    state("mat4", "TextureMatrix TextureMatrixInverse").times(|limits| limits.texture_coordinates),
    state("mat4", "TextureMatrixTranspose TextureMatrixInverseTranspose").times(|limits| limits.texture_coordinates),
    state("mat3", "NormalMatrix"),
    state("float", "NormalScale"),
    state("vec4", "ClipPlane").times(|limits| limits.clip_distances),
    state("gl_PointParameters", "Point"),
    state("gl_MaterialParameters", "FrontMaterial BackMaterial"),
    state("gl_LightSourceParameters", "LightSource").times(|limits| limits.lights),
    state("gl_LightModelParameters", "LightModel"),
    state("gl_LightModelProducts", "FrontLightModelProduct BackLightModelProduct"),
    state("gl_LightProducts", "FrontLightProduct BackLightProduct").times(|limits| limits.lights),
    state("vec4", "TextureEnvColor").times(|limits| limits.fixed_texture_units),
    state("vec4", "EyePlaneS EyePlaneT EyePlaneR EyePlaneQ").times(|limits| limits.texture_coordinates),
    state("vec4", "ObjectPlaneS ObjectPlaneT ObjectPlaneR ObjectPlaneQ").times(|limits| limits.texture_coordinates),
    state("gl_FogParameters", "Fog"),
];

/// The names that extensions have for variables of later versions.
const ALIASES: &[(&str, Feature, &str)] = &[
    ("gl_InstanceIDARB", InstanceIdArb, "gl_InstanceID"),
    ("gl_InstanceIDEXT", InstanceIdExt, "gl_InstanceID"),
    ("gl_BaseVertexARB", DrawParametersArb, "gl_BaseVertex"),
    ("gl_BaseInstanceARB", DrawParametersArb, "gl_BaseInstance"),
    ("gl_DrawIDARB", DrawParametersArb, "gl_DrawID"),
    ("gl_BoundingBoxEXT", BoundingBoxExt, "gl_BoundingBox"),
    ("gl_BoundingBoxOES", BoundingBoxOes, "gl_BoundingBox"),
    ("gl_FragDepthEXT", FragmentDepthExt, "gl_FragDepth"),
];

/// Each has a type and the names of its members, for each run of members.
type Structure = (&'static str, Feature, &'static [(&'static str, &'static str)]);

pub const STRUCTURES: &[Structure] = &[
    ("gl_DepthRangeParameters", Always, &[("float", "near far diff")]),
    (
        "gl_PointParameters",
        Compatibility,
        &[
            ("float", "size sizeMin sizeMax fadeThresholdSize"),
            ("float", "distanceConstantAttenuation distanceLinearAttenuation distanceQuadraticAttenuation"),
        ],
    ),
    ("gl_MaterialParameters", Compatibility, &[("vec4", "emission ambient diffuse specular"), ("float", "shininess")]),
    (
        "gl_LightSourceParameters",
        Compatibility,
        &[
            ("vec4", "ambient diffuse specular position halfVector"),
            ("vec3", "spotDirection"),
            (
                "float",
                "spotExponent spotCutoff spotCosCutoff constantAttenuation linearAttenuation quadraticAttenuation",
            ),
        ],
    ),
    ("gl_LightModelParameters", Compatibility, &[("vec4", "ambient")]),
    ("gl_LightModelProducts", Compatibility, &[("vec4", "sceneColor")]),
    ("gl_LightProducts", Compatibility, &[("vec4", "ambient diffuse specular")]),
    ("gl_FogParameters", Compatibility, &[("vec4", "color"), ("float", "density start end scale")]),
];

/// A variable's own name and its row, with the feature that the shader needs for it.
pub fn find<'a>(name: &'a str, language: &Language, stage: Stage) -> Option<(&'a str, Row)> {
    let alias = ALIASES.iter().find(|alias| alias.0 == name);
    let name = alias.map_or(name, |alias| alias.2);
    let rows = [PER_VERTEX, PER_FRAGMENT, OTHERS].into_iter().flatten();
    let rows = rows.filter(|row| row.stages.contains(&stage) && row.has(name));
    let row = *rows.min_by_key(|row| !language.has(row.feature))?;
    Some((name, Row { feature: alias.map_or(feature_in(stage, name, &row), |alias| alias.1), ..row }))
}

/// ES has point sizes beyond the vertex stage only with extensions.
pub fn feature_in(stage: Stage, name: &str, row: &Row) -> Feature {
    match (name, stage) {
        ("gl_PointSize", Geometry) => GeometryPointSize,
        ("gl_PointSize", TessControl | TessEvaluation) => TessellationPointSize,
        _ => row.feature,
    }
}
