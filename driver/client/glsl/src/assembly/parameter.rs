//! What a program's parameters can be bound to.

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Parameter {
    /// The bits of four floats.
    Constant([u32; 4]),
    Environment(u16),
    Local(u16),
    State(StateVector),
    Row {
        matrix: Matrix,
        inverted: bool,
        transposed: bool,
        row: u8,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Matrix {
    ModelView,
    Projection,
    ModelViewProjection,
    Texture(usize),
    Program(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Color {
    Ambient,
    Diffuse,
    Specular,
}

/// A side is 0 for the front and 1 for the back.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum StateVector {
    Material { side: usize, color: Color },
    Emission { side: usize },
    Shininess { side: usize },
    SceneColor { side: usize },
    Light { light: usize, color: Color },
    LightProduct { light: usize, side: usize, color: Color },
    LightPosition(usize),
    Attenuation(usize),
    SpotDirection(usize),
    HalfVector(usize),
    ModelAmbient,
    EyePlane { unit: usize, axis: usize },
    ObjectPlane { unit: usize, axis: usize },
    EnvironmentColor(usize),
    FogColor,
    FogParameters,
    ClipPlane(usize),
    PointSize,
    PointAttenuation,
    DepthRange,
}
